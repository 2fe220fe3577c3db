"""What a message is about: what it asks, and as much of what came before as that leans on."""

import re
from collections.abc import Callable, Sequence

from folkways.grounding.question import Turn
from folkways.knowledge.words import Weighted, words
from folkways.models.limits import estimate_tokens
from folkways.resources import toml_resource
from folkways.text import fold

Follows = Callable[[str], float]
"""How likely it is that a text needs what came before it, as "How much should I give?" does."""

BRIEF = 60  # tokens; in a longer text, an embedding loses the question
OFFER = 12  # tokens at the end of a reply, where it offers what "yes" then asks for
BACKGROUND, EARLIER = 0.5, 0.7  # the weights of the rest of a story, and of earlier turns
ENOUGH_WORDS = 4  # beyond the first; the fewer a follow-up has, the more the offer counts instead
STANDS_ALONE, LEANS_WHOLLY = 0.15, 0.45  # probabilities that it follows
MOST_TURNS = 3  # of the user's, to go back through "yes" and "tell me more"

SENTENCE_END = re.compile(r"(?<=[.!?؟…।])\s+|(?<=[。！？])|\n+")
QUESTION_MARK = re.compile("[?？؟]")


def subject(text: str, earlier: Sequence[Turn], follows: Follows) -> Weighted:
    """`earlier` has the newest turn first."""
    asked, background = _story(text, follows)
    parts = [(asked, 1.0), (background, BACKGROUND)]
    if before := [turn.text for turn in earlier if turn.role == "user"][:MOST_TURNS]:
        leaning = min(max(follows(asked) - STANDS_ALONE, 0) / (LEANS_WHOLLY - STANDS_ALONE), 1)
        says = min(max(len(list(words(asked))) - 1, 0.1) / ENOUGH_WORDS, 1)
        parts[0] = asked, 1 - leaning * (1 - says)
        if leaning:
            reply = earlier[0].text if earlier[0].role == "assistant" else ""
            offer = " ".join(_ending(_sentences(reply), OFFER))
            parts.append((_thread(before, follows), EARLIER * leaning))
            parts.append((offer, EARLIER * leaning * (1 - says / 2)))
    weights: dict[str, float] = {}
    for part, weight in parts:
        weights[part] = max(weights.get(part, 0), weight)
    return {part: weight for part, weight in weights.items() if part} or {text: 1}


def asks_for_order(text: str) -> bool:
    """Whether the order of events is the question."""
    patterns = (one for own in toml_resource("order_words.toml").values() for one in own)
    return bool(re.search("|".join(patterns), fold(text)))


def _thread(asked: list[str], follows: Follows) -> str:
    """The user's turns since the subject came up."""
    turns = [_story(asked[0], follows)[0]]
    for older in asked[1:]:
        if follows(turns[0]) < STANDS_ALONE:
            break
        turns.insert(0, _story(older, follows)[0])
    return " ".join(turns)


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
