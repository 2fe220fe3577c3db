"""What a study is made of: its items, its raters, and which rater gets which item."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from folkways.evaluation.items import draw
from folkways.graph.model import Edge
from folkways.studies.protocol import Protocol, Unit
from folkways.studies.scales import Answer

Rule = Literal["majority", "any"]
"""How many of an item's raters it takes to reject it."""


class Status(StrEnum):
    NOT_STARTED = "not started"
    INELIGIBLE = "ineligible"
    UNFINISHED = "unfinished"
    FAILED_GOLD = "failed gold"
    FINISHED = "finished"
    REVOKED = "revoked"


@dataclass(frozen=True, kw_only=True)
class StudyItem:
    """A text to rate. A rater sees the text, and a story's prompt: never the rest."""

    culture: str
    """Its code."""
    culture_name: str
    unit: Unit
    text: str
    language: str
    condition: str
    prompt: str = ""
    """What a story was asked to be, the subtopic of an assertion or path, or a statement's
    situation."""
    model: str = ""
    """The one that wrote a story."""
    judge: Mapping[str, float] = field(default_factory=dict)
    """A model judge's scores, by criterion."""
    graph: str = ""
    edges: Sequence[Edge] = ()
    """The graph's assertions that read as this text."""
    guide: str = ""
    """A statement's source."""
    document: str = ""
    """A statement's ID."""
    original: str = ""
    """What the guide says, if the text is a correction of that."""
    steps: Sequence[str] = ()
    """The text of a graph's path, step by step."""
    gold: Mapping[str, Sequence[Answer]] = field(default_factory=dict)
    """For a gold item, the answers that count as right, by criterion."""


@dataclass(frozen=True, kw_only=True)
class Rater:
    """One person's place in a study, which a private link opens."""

    id: int
    study: str
    name: str
    """Such as `JP-2`. Who that is, only the researcher knows."""
    culture: str
    culture_name: str
    token: str = field(repr=False)
    revoked: bool
    consented: str | None
    eligible: bool | None
    first_token: str | None = field(default=None, repr=False)
    """If the link has been renewed."""

    @property
    def sheet_key(self) -> str:
        """The secret that ties sheets to this rater. It outlasts a link."""
        return self.first_token or self.token

    def link(self, server: str) -> str:
        """The rater's private address on this server."""
        return f"{server.rstrip('/')}/rate/{self.token}"


@dataclass(frozen=True, kw_only=True)
class Assignment:
    """One item, given to one rater."""

    number: int
    """Its place in the rater's order, from 1."""
    item_id: int
    item: StudyItem
    answers: Mapping[str, Answer]
    """By criterion; empty until it is rated."""
    reason: str
    rated: str | None


@dataclass(frozen=True, kw_only=True)
class RaterProgress:
    """How far a rater has come."""

    rater: str
    group: str
    status: str
    rated: int
    assigned: int | None = None
    gold_right: int | None = None
    gold_rated: int | None = None
    revoked: bool = False


@dataclass(frozen=True)
class Study:
    name: str
    protocol: Protocol
    created: str
    rejects_by: Rule | Literal["unknown"] | None = None
    """The rule of the `reject` that is in force, if one is. Older formats did not store it."""


def assign(
    items: Mapping[int, StudyItem], protocol: Protocol, *, rater: str, culture: str
) -> list[int]:
    """The ids of the rater's items, in the rater's own order, with any gold items among them.

    The study's seed and the rater's name decide.
    """

    def lot(*key: object) -> float:
        return draw(protocol.seed, rater, *key)

    own = sorted((id for id, item in items.items() if item.culture == culture), key=lot)
    if protocol.assignment == "all":
        return own
    chosen: dict[object, int] = {}
    for id in own:
        item = items[id]
        cell = (item.prompt, item.language, item.model, item.condition)
        chosen.setdefault(id if item.gold else cell, id)
    # New lots, or the condition with the most texts to choose from would tend to come first.
    return sorted(
        chosen.values(), key=lambda id: (lot("prompt", items[id].prompt or id), lot(id, 2))
    )


def progress_of(
    protocol: Protocol, rater: Rater, assignments: Sequence[Assignment]
) -> RaterProgress:
    """A rater has failed as soon as too many gold items are wrong for the rest to make up."""
    rated = [one for one in assignments if one.answers]
    marks = [
        all(one.answers[name] in right for name, right in one.item.gold.items())
        for one in rated
        if one.item.gold
    ]
    if rater.eligible is None:
        status = Status.NOT_STARTED
    elif rater.revoked:
        status = Status.REVOKED
    elif not rater.eligible:
        status = Status.INELIGIBLE
    elif marks.count(False) > protocol.gold_items - protocol.gold_to_pass:
        status = Status.FAILED_GOLD
    else:
        status = Status.FINISHED if len(rated) == len(assignments) else Status.UNFINISHED
    return RaterProgress(
        rater=rater.name,
        group=rater.culture_name,
        status=status,
        rated=len(rated),
        assigned=len(assignments),
        gold_right=sum(marks) if protocol.gold else None,
        gold_rated=len(marks) if protocol.gold else None,
        revoked=rater.revoked,
    )
