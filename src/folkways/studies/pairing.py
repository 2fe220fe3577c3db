"""Which ratings of a condition are compared with which of the baseline.

Texts are paired by prompt, and by language and model only where those cross the conditions.
A column may instead follow the condition, as when search has a model of its own, or vary by
accident, as when a short text's language was guessed wrongly.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

from folkways.studies.ratings import Rating, Ratings, grouped

FACETS = ("language", "model")
CLOSEST_FIRST = (("language", "model"), ("model",), ("language",), ())
"""The columns in which texts must agree, at each try. A language may be only a guess."""

Key = Callable[[Rating], Hashable]


@dataclass(frozen=True)
class Pair:
    """One rater's ratings of texts that answer to each other, and the row that they count in."""

    before: Ratings
    after: Ratings
    group: str
    language: str
    model: str

    def differs_in(self, column: str) -> bool:
        """Whether the two sides have other languages, or other models."""
        return _values(self.before, column) != _values(self.after, column)


def prompt_of(rating: Rating) -> Hashable:
    """What a text shares with those of other conditions: the prompt, or else the item's name."""
    return rating.group, rating.prompt or rating.item


def paired(before: Ratings, after: Ratings) -> list[Pair]:
    """One group's pairs: by rater and prompt, or by rater alone where that gives none."""
    return list(_pairs(before, after, prompt_of)) or list(_pairs(before, after, _any_prompt))


def without_accidents(ratings: Ratings) -> list[Rating]:
    """The ratings, less a language or model that varies in a group, but not by design."""
    kept = []
    for own in grouped(ratings, attrgetter("group")).values():
        blank: dict[str, Any] = {
            column: ""
            for column in FACETS
            if _varies(own, column, _setting(column)) and not _is_factor(own, column, prompt_of)
        }
        kept += [replace(rating, **blank) for rating in own] if blank else own
    return kept


def _any_prompt(rating: Rating) -> None:
    return None


def _pairs(before: Ratings, after: Ratings, prompt: Key) -> Iterator[Pair]:
    prompts = _common(before, after, prompt)
    crossed = {column: _crossed(prompts, column) for column in FACETS}
    both = [*before, *after]
    factors = [column for column in FACETS if crossed[column] or _is_factor(both, column, prompt)]
    for texts in prompts:
        for old, new in _matches(*texts, crossed):
            row = dict.fromkeys(FACETS, "")
            for column in factors:
                values = _values([*old, *new], column) & crossed[column] or _values(new, column)
                row[column] = values.pop() if len(values) == 1 else ""
            for earlier, later in _common(old, new, attrgetter("rater")):
                yield Pair(earlier, later, group=new[0].group, **row)


def _matches(
    before: Ratings, after: Ratings, crossed: dict[str, set[str]]
) -> Iterator[tuple[Ratings, Ratings]]:
    """One prompt's texts, like with like, and then what is left on both sides.

    Two `crossed` values never meet: each has lost its own partner, and the other is no substitute.
    """
    for columns in CLOSEST_FIRST:
        waived = [column for column in FACETS if column not in columns]
        for old, new in _common(before, after, _by(columns)):
            if not any(_values([*old, *new], column) <= crossed[column] for column in waived):
                yield old, new
                before, after = _without(before, old), _without(after, new)


def _crossed(prompts: Iterable[tuple[Ratings, Ratings]], column: str) -> set[str]:
    """The values that some prompt has side by side under both conditions."""
    shared = (_values(old, column) & _values(new, column) for old, new in prompts)
    return {value for values in shared if len(values) > 1 for value in values}


def _is_factor(ratings: Ratings, column: str, prompt: Key) -> bool:
    """Whether it tells apart one condition's texts for a prompt, or never varies in a prompt."""
    setting = _setting(column)
    within = _varies(ratings, column, lambda rating: (prompt(rating), setting(rating)))
    return within or not _varies(ratings, column, prompt)


def _setting(column: str) -> Key:
    """What tells texts apart before the column is needed. A model is surer than a language."""
    return _by(["condition", "model"] if column == "language" else ["condition"])


def _varies(ratings: Ratings, column: str, within: Key) -> bool:
    return any(len(_values(own, column)) > 1 for own in grouped(ratings, within).values())


def _values(ratings: Ratings, column: str) -> set[str]:
    return set(map(attrgetter(column), ratings))


def _by(columns: Sequence[str]) -> Key:
    return lambda rating: tuple(getattr(rating, column) for column in columns)


def _common(before: Ratings, after: Ratings, key: Key) -> list[tuple[Ratings, Ratings]]:
    old, new = grouped(before, key), grouped(after, key)
    return [(old[cell], new[cell]) for cell in new if cell in old]


def _without(ratings: Ratings, taken: Ratings) -> Ratings:
    gone = set(map(_by(FACETS), taken))
    return [rating for rating in ratings if _by(FACETS)(rating) not in gone]
