"""What a message is about: what it asks, and as much of what came before as that leans on."""

import re
from collections.abc import Callable, Sequence
from typing import Literal

from folkways.grounding.question import Turn
from folkways.knowledge.words import Weighted, keywords, words
from folkways.models.limits import estimate_tokens
from folkways.resources import toml_resource
from folkways.text import fold

Follows = Callable[[str], float]
"""How likely it is that a text needs what came before it, as "How much should I give?" does."""

BRIEF = 60  # tokens; in a longer text, an embedding loses the question
OFFER = 12  # tokens at the end of a reply, where it offers what "yes" then asks for
BACKGROUND, EARLIER = 0.5, 0.7  # the weights of the rest of a story, and of earlier turns
ENOUGH_WORDS, LEAST = 5, 0.025  # for a follow-up to count in full; the weight of a bare "yes"
STANDS_ALONE, LEANS_WHOLLY = 0.15, 0.45  # probabilities that it follows
MOST_TURNS = 3  # of the user's, to go back through "yes" and "tell me more"

SENTENCE_END = re.compile(r"(?<=[.!?؟…।])\s+|(?<=[。！？])|\n+")
QUESTION_MARK = re.compile("[?？؟]")


def subject(text: str, earlier: Sequence[Turn], follows: Follows) -> Weighted:
    """`earlier` has the newest turn first."""
    asked, background = _story(text, follows)
    before = [turn.text for turn in earlier if turn.role == "user"][:MOST_TURNS]
    latest = next((turn for turn in earlier if turn.role in ("user", "assistant")), None)
    reply = latest.text if latest and latest.role == "assistant" else ""
    leans = _between(STANDS_ALONE, LEANS_WHOLLY, follows(asked)) if before or reply else 0
    # The fewer words a follow-up has, the less they count, and the more does what was offered.
    terse = 1 - _between(1, ENOUGH_WORDS, len(list(words(asked))) if _is_telling(asked) else 0)
    parts = [(asked, max(1 - leans * terse, LEAST)), (background, BACKGROUND)]
    if leans and before:
        parts.append((_thread(before, follows), EARLIER * leans))
    if leans and reply:
        parts.append((_offer(reply), EARLIER * leans * (1 + terse) / 2))
    weights: dict[str, float] = {}
    for part, weight in parts:
        weights[part] = max(weights.get(part, 0), weight)
    most = max(weights.values())
    return {part: weight / most for part, weight in weights.items() if part} or {text: 1}


def without_verdict(texts: Weighted) -> Weighted:
    """A subject without the likes of "Was that rude?", which would match any note on manners."""
    kept: dict[str, float] = {}
    for text, weight in texts.items():
        sentences = _sentences(text)
        if sentences and asks_for("verdict", sentences[-1]):
            text = text[: text.rindex(sentences[-1])].strip()
        if text:
            kept.setdefault(text, weight)
    return {text: weight / max(kept.values()) for text, weight in kept.items()} or texts


def asks_for(what: Literal["order", "usual", "verdict"], text: str) -> bool:
    """Whether the question is the order of events, which things are usual, or only a verdict."""
    patterns = (one for own in toml_resource("chats/wording.toml")[what].values() for one in own)
    return bool(re.search("|".join(patterns), fold(text)))


def _thread(asked: list[str], follows: Follows) -> str:
    """The user's turns since the subject came up."""
    turns = [_story(asked[0], follows)[0]]
    for older in asked[1:]:
        if follows(turns[0]) < STANDS_ALONE:
            break
        turns.insert(0, _story(older, follows)[0])
    return " ".join(turns)


def _offer(reply: str) -> str:
    """How a reply ends, apart from the likes of "Let me know if you have more questions"."""
    return " ".join(_ending(list(filter(_is_telling, _sentences(reply[-2000:]))), OFFER))


def _is_telling(sentence: str) -> bool:
    pleasantries = toml_resource("chats/wording.toml")["pleasantries"].split()
    return not set(keywords(sentence)).issubset(pleasantries)


def _between(low: float, high: float, value: float) -> float:
    """How far the value is from the one to the other, from 0 to 1."""
    return min(max((value - low) / (high - low), 0), 1)


def _story(text: str, follows: Follows) -> tuple[str, str]:
    """What a long text asks, with the sentences that lead up to it if need be; and the rest."""
    if estimate_tokens(text) <= BRIEF or len(sentences := _sentences(text)) < 2:
        return text, ""
    questions = [n for n, sentence in enumerate(sentences) if QUESTION_MARK.search(sentence)]
    end = questions[-1] + 1 if questions else len(sentences)
    asked = sentences[end - 1 : end]
    if follows(asked[0]) >= STANDS_ALONE:
        asked = _ending(sentences[:end], BRIEF)
    rest = [*sentences[: end - len(asked)], *sentences[end:]]
    return " ".join(asked), " ".join(_ending(rest, 2 * BRIEF))


def _sentences(text: str) -> list[str]:
    return [sentence for sentence in map(str.strip, SENTENCE_END.split(text)) if sentence]


def _ending(sentences: list[str], tokens: int) -> list[str]:
    """The fewest last sentences that come to so many tokens."""
    start = len(sentences)
    while start and tokens > 0:
        start -= 1
        tokens -= estimate_tokens(sentences[start])
    return sentences[start:]
