"""What the classifiers see of a text."""

import math
from collections.abc import Sequence
from itertools import pairwise

import regex

from folkways.cultures import Cultures, Mention
from folkways.grounding.intent.logistic import Features
from folkways.knowledge.words import UNSPACED, Weighted, words
from folkways.resources import toml_resource

WORDS_WEIGHT = 1.5  # against the embedding's 1
CLASS_WEIGHT = 4.0  # so that the penalty favours a class of wordings over each of them
NEAR = 60  # characters on either side of a mention
MOST_MENTIONS = 12  # to compare one with
SELF = regex.compile(
    r"\b(?:i[’']?m|i am|we[’']?re|we are)\b(?:[^.?!]*\bfrom)?(?: an?| the)? $"
    r"|(?:^|[.?!] )as an? $",
    regex.I,
)
TOKEN = regex.compile(rf"[{UNSPACED},.?:，。？]|[[\p{{L}}\p{{M}}]--[{UNSPACED}]]+", regex.VERSION1)


def of_words(texts: Weighted, cultures: Cultures) -> dict[str, float]:
    """Words and pairs of words. Small ones stay in: "should I" says more here than a noun does."""
    singles: dict[str, float] = {}
    pairs: dict[str, float] = {}
    for text, weight in texts.items():
        own = list(words(_masked(text, cultures)))
        singles = dict.fromkeys([*own, "?"] if "?" in text else own, weight) | singles
        pairs = dict.fromkeys(map(" ".join, pairwise(["^", *own])), weight) | pairs
    return _of_length(WORDS_WEIGHT, singles) | _of_length(1, pairs)


def _masked(text: str, cultures: Cultures) -> str:
    """Which country is named must not matter, but "in" some country makes a question local."""
    for mention in reversed(cultures.mentions(text)):
        text = f"{text[: mention.start]} some{_kind(mention)} {text[mention.end :]}"
    return text


def _of_length(length: float, weights: dict[str, float]) -> dict[str, float]:
    norm = math.hypot(*weights.values())
    return {name: weight * length / norm for name, weight in weights.items()}


def of_mention(text: str, mention: Mention, among: Sequence[Mention]) -> Features:
    """The words around a culture's name, which tell "I'm American" from "my American boss"."""
    before, after, kind = (
        _before(text, mention),
        _tokens(text[mention.end : mention.end + NEAR]),
        _kind(mention),
    )
    third, second, left = before[-3:]
    right, next_, *_ = [*after, "$", "$"]
    names = [kind, f"{third} {second} {left} _", f"{second} {left} _", f"{second} * _"]
    names += [f"{left} {kind}", f"{kind} {right}", f"{left} _ {right}", f"_ {right} {next_}"]
    names += [f"{word} …_" for word in before[-5:]] + [f"_… {word}" for word in after[:4]]
    if all(one.culture.country == mention.culture.country for one in among):
        names += [f"alone {name}" for name in names]
    for other in among[:MOST_MENTIONS]:
        if other.culture.country == mention.culture.country:
            names += ["named again"] * (other != mention)
            continue
        order = "before" if mention.start < other.start else "after"
        *_, its_second, its_left = _before(text, other)
        names += [order, f"{kind} {order} {_kind(other)}", f"{left} {kind} {order}"]
        names += [f"other: {its_left} {_kind(other)}", f"other: {its_second} {its_left} _"]
        between = text[min(mention.end, other.end) : max(mention.start, other.start)]
        if _kind(other) == kind and len(link := _tokens(between[:NEAR])) <= 4:  # "Peru or Chile"
            names += ["a pair", *(f"joined by {word}" for word in link)]
    classes = {
        "somebody's nationality": mention.demonym and not _people().isdisjoint(after[:2]),
        "the speaker's own": SELF.search(text, max(mention.start - NEAR, 0), mention.start)
        or (second in ("^", ".", "?") and left == "in" and {"we", "our"} & {right, next_}),
    }
    found = {name: CLASS_WEIGHT for name, is_so in classes.items() if is_so}
    return Features(dict.fromkeys(names, 1.0) | found)


def _people() -> set[str]:
    return set(toml_resource("chats/wording.toml")["people"].split())


def _kind(mention: Mention) -> str:
    return "people" if mention.demonym else "city" if mention.city else "place"


def _before(text: str, mention: Mention) -> list[str]:
    return ["^", "^", "^", *_tokens(text[max(mention.start - NEAR, 0) : mention.start])]


def _tokens(text: str) -> list[str]:
    """Words and the marks that end a clause."""
    return list(TOKEN.findall(text.lower().replace("'", "").replace("’", "").replace("-", "")))
