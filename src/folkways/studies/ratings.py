"""Ratings as rows: what a study exports, and what an analysis reads from it or from any file."""

import logging
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar

from folkways.cultures import CULTURE_ALIASES
from folkways.errors import InputError
from folkways.files import Row, read_table
from folkways.studies.model import Assignment, RaterProgress
from folkways.studies.protocol import Protocol
from folkways.studies.scales import (
    Answer,
    RowErrors,
    Scale,
    lacks,
    read_answer,
    some,
    variants,
)
from folkways.text import fold

log = logging.getLogger(__name__)

NAMES = ("rater", "group", "item", "condition", "criterion")
ALIASES = {"annotator": "rater", "strategy": "condition", "score": "rating"} | dict.fromkeys(
    ["culture", *CULTURE_ALIASES], "group"
)
LARGEST = 1e9

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")


@dataclass(frozen=True, kw_only=True, slots=True)
class Rating:
    """One rater's answer to one question about one item."""

    rater: str
    group: str
    item: str
    condition: str
    criterion: str
    rating: Answer
    reason: str = ""
    scale: str = ""
    rater_status: str = ""
    gold_answer: str = ""
    """Set on every row of a gold item, which says how a rater did and is no part of the results."""
    judge_rating: float | None = None
    prompt: str = ""
    model: str = ""
    language: str = ""
    text: str = ""
    rated: str = ""
    simulated: bool = False

    @property
    def value(self) -> float:
        """The number, or 1 for a yes and 0 for anything else."""
        return float(self.rating == "yes") if isinstance(self.rating, str) else self.rating


Ratings = Sequence[Rating]
COLUMNS = tuple(field.name for field in fields(Rating))

identity = attrgetter(*NAMES, "model", "language")


def grouped(rows: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """Ratings or their pairs under their keys, in the order in which those first come."""
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return dict(groups)


def ratings_of(
    protocol: Protocol, progress: RaterProgress, assignments: Sequence[Assignment]
) -> Iterator[Rating]:
    """One rater's ratings so far."""
    scales = {criterion.name: criterion.scale for criterion in protocol.criteria}
    for assignment in assignments:
        item = assignment.item
        for criterion, answer in assignment.answers.items():
            right = " or ".join(map(str, item.gold.get(criterion, ["any"])))
            yield Rating(
                rater=progress.rater,
                group=progress.group,
                item=f"{item.unit}-{assignment.item_id}",
                condition=item.condition,
                criterion=criterion,
                rating=answer,
                reason=assignment.reason,
                scale=scales[criterion],
                rater_status=progress.status,
                gold_answer=right if item.gold else "",
                judge_rating=item.judge.get(criterion),
                prompt=item.prompt,
                model=item.model,
                language=item.language,
                text=item.text,
                rated=assignment.rated or "",
                simulated=protocol.simulated,
            )


def read_ratings(path: Path | str, *, scale: str | None = None) -> list[Rating]:
    """A file's ratings. They must lie on `scale`, or on their own row's, if either is given."""
    declared = _scale(scale) if scale else None
    ratings, blank, errors = [], [], RowErrors()
    in_words: dict[str, bool] = {}
    for row in read_table(path, required=[*NAMES, "rating"], aliases=ALIASES):
        if lacks(row, "rating"):
            blank.append(str(row.number))
            continue
        with errors.noted():
            rating = _rating(row, declared)
            if abs(rating.value) > LARGEST:
                raise row.error(f"the rating {rating.value:g} is beyond any scale.")
            is_word = isinstance(rating.rating, str)
            if in_words.setdefault(rating.criterion, is_word) != is_word:
                raise row.error(f"{rating.criterion!r} is rated both in words and in numbers.")
            ratings.append(rating)
    errors.check("Mend the file and analyse it again.")
    if not ratings:
        raise InputError(f"{path} holds no ratings.")
    if blank:
        log.warning("%s: rows with no rating are left out: %s.", path, some(blank))
    for column in NAMES:
        ratings = _respelt(ratings, column)
    return ratings


_scale = lru_cache(maxsize=100)(Scale.parse)


def _respelt(ratings: list[Rating], column: str) -> list[Rating]:
    """Names that differ only as typing slips do take the commonest spelling.

    Where that would make one rating of two, they are different names after all, and stay apart.
    """
    places = defaultdict(list)
    for place, rating in enumerate(ratings):
        places[getattr(rating, column)].append(place)
    respelt = list(ratings)
    for usual, *slips in variants(map(attrgetter(column), ratings)):
        change: dict[str, Any] = {column: usual}
        apart = {place: ratings[place] for name in (usual, *slips) for place in places[name]}
        joined = {place: replace(rating, **change) for place, rating in apart.items()}
        if len(set(map(identity, joined.values()))) == len(set(map(identity, apart.values()))):
            log.warning("The %s %s is read as %r.", column, some(map(repr, slips)), usual)
            for place, rating in joined.items():
                respelt[place] = rating
    return respelt


def _rating(row: Row, scale: Scale | None) -> Rating:
    if not scale and (own := row.text("scale", "")):
        try:
            scale = _scale(own)
        except InputError as problem:
            raise row.error(str(problem)) from None
    return Rating(
        rater=row.text("rater"),
        group=row.text("group"),
        item=row.text("item"),
        condition=row.text("condition"),
        criterion=row.text("criterion"),
        rating=scale.read(row, "rating", whole=False) if scale else read_answer(row, "rating"),
        scale=str(scale or ""),
        rater_status=fold(row.text("rater_status", "")),
        gold_answer=row.text("gold_answer", ""),
        judge_rating=None if lacks(row, "judge_rating") else row.number_in("judge_rating"),
        prompt=row.text("prompt", ""),
        model=row.text("model", ""),
        language=row.text("language", ""),
        simulated=fold(row.text("simulated", "")) in ("true", "yes", "1"),
    )
