"""What a guide is made of, and what a change to guides comes to."""

from collections import Counter
from dataclasses import dataclass, field

from folkways.cultures import Culture
from folkways.cultures.words import key_of
from folkways.knowledge.documents import BUNDLED, BUNDLED_LICENCE, MODEL_WRITTEN, Document
from folkways.knowledge.policy import Review
from folkways.models.limits import Usage
from folkways.text import fold

TYPES = ("norm", "usual", "variation")
CHECKED = ("sound", "doubtful", "stereotyping")
"""The verdicts that a checker gives."""
VERDICTS = (*CHECKED, "unchecked", "own")
"""Before it is checked, a model's statement is `unchecked`, and a user's is their `own` word."""
SOURCE_PREFIX = "guide:"


@dataclass(frozen=True)
class Statement:
    """One sentence that stands alone, with what it is found by and who vouches for it."""

    text: str
    situation: str = ""
    type: str = ""
    cues: tuple[str, ...] = ()
    terms: tuple[str, ...] = ()
    model: str = ""
    """The one that wrote it, if any did."""
    verdict: str = "own"
    checker: str = ""
    reason: str = ""
    """Why the checker did not find it sound."""

    @property
    def key(self) -> str:
        """What makes a statement itself. A guide holds each once."""
        return fold(self.text).rstrip(".。")

    @property
    def is_checked(self) -> bool:
        return self.verdict in CHECKED

    @property
    def review(self) -> Review:
        return Review(self.verdict)


@dataclass(frozen=True)
class Guide:
    """The statements on one culture, in one language."""

    name: str
    culture: Culture
    language: str
    statements: tuple[Statement, ...] = ()

    @property
    def is_bundled(self) -> bool:
        return self.name.startswith(f"{BUNDLED}:")

    @property
    def source(self) -> str:
        """The source under which its documents are found."""
        return self.name if self.is_bundled else SOURCE_PREFIX + self.name

    def document(self, statement: Statement) -> Document:
        licence = BUNDLED_LICENCE if self.is_bundled else MODEL_WRITTEN
        return Document(
            text=statement.text,
            cultures=(self.culture,),
            language=self.language,
            kind="custom",
            source=self.source,
            licence=licence if statement.model else "",
            topic=statement.situation,
            cues=statement.cues,
            terms=statement.terms,
        )


@dataclass(frozen=True)
class GuideSummary:
    """What can be said of a guide without loading it."""

    name: str
    culture: Culture
    language: str
    statements: int
    situations: int
    verdicts: dict[str, int]
    models: tuple[str, ...]
    checkers: tuple[str, ...]


@dataclass(frozen=True)
class LeftOut:
    """Something in a reply or a file that was not kept."""

    reason: str
    text: str


@dataclass(kw_only=True)
class Work:
    """What a job cost, what it left out, and whether it is finished."""

    usage: Usage = field(default_factory=Usage)
    """After a dry run, what the job would still need."""
    left_out: list[LeftOut] = field(default_factory=list)
    failed_calls: int = 0
    """Calls that gave no reply, or none that could be read."""
    paused: str | None = None
    """Why the job stopped early and how to go on; None if it ran to its end."""

    @property
    def rejects(self) -> dict[str, int]:
        """What was left out, counted by reason."""
        return dict(Counter(one.reason for one in self.left_out).most_common())


@dataclass(kw_only=True)
class GuideChange(Work):
    """The guides as a job left them, and what it did to their statements."""

    guides: list[GuideSummary] = field(default_factory=list)
    added: int = 0
    changed: int = 0
    """By a check, those that it gave a verdict."""
    unchanged: int = 0
    removed: int = 0


@dataclass(kw_only=True)
class Cueing(Work):
    """How many of a source's texts were given cues, and how many still have none."""

    source: str
    cued: int = 0
    left: int = 0


def situation_key(name: str) -> str:
    """So that "Wedding" and "weddings" are one situation."""
    return key_of(name).removesuffix("s")
