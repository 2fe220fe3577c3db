"""What a graph is made of (graph paper, section 3.1)."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from folkways.cultures import Culture
from folkways.knowledge.policy import Review

RELATIONS = ("xNext", "oNext", "xEffect", "oEffect", "xNeed")
"""x is whoever acts in the head, and o is anyone else."""
NEXT_RELATIONS = ("xNext", "oNext")
"""The relations that mean "what happens next", which are the ones that extraction expands."""

Step = Literal["initial", "intermediate", "forward"]


class Edge(NamedTuple):
    """What makes an assertion itself. A graph holds each edge once."""

    head: str
    relation: str
    tail: str


@dataclass(frozen=True)
class Assertion:
    """If `head`, then `tail`; with where that came from."""

    head: str
    relation: str
    tail: str
    subtopic: str
    topic: str = ""
    round: int = 0
    step: Step = "initial"
    model: str = ""
    reply: str = ""
    """The key of the cached reply that it was read from."""
    also_in: tuple[str, ...] = ()
    """Other subtopics that gave the same edge. Their paths run through it too."""

    @property
    def edge(self) -> Edge:
        return Edge(self.head, self.relation, self.tail)


@dataclass(frozen=True)
class Merge:
    """`wording` was taken to be the action `into`."""

    wording: str
    into: str
    score: float
    rule: Literal["text", "confirmed", "similarity"]


@dataclass(frozen=True)
class Reject:
    """Something that a model wrote and the graph does not hold."""

    reason: str
    text: str
    subtopic: str
    round: int
    reply: str = ""


@dataclass(frozen=True)
class Verdict:
    """What checking an assertion against independent evidence showed."""

    status: Literal["supported", "contradicted", "unverified"]
    model: str = ""
    evidence: tuple[dict[str, str], ...] = ()
    """Each with its `text`, `source` and `address`."""


@dataclass
class Graph:
    """The customs of one culture, in one language."""

    name: str
    culture: Culture
    language: str = "en"
    assertions: list[Assertion] = field(default_factory=list)
    merges: list[Merge] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)
    verdicts: dict[Edge, Verdict] = field(default_factory=dict)
    vetoes: dict[Edge, tuple[str, ...]] = field(default_factory=dict)
    """The rating studies whose raters rejected an assertion."""
    recipe: dict[str, Any] = field(default_factory=dict)
    """The settings that it was extracted with, as plain JSON data; empty if they are unknown."""

    def review(self, edge: Edge) -> Review:
        verdict = self.verdicts.get(edge)
        return Review(verdict.status if verdict else None, self.vetoes.get(edge, ()))

    @property
    def fallen(self) -> set[Edge]:
        """What did not pass its review. No document or path holds it."""
        return {edge for edge in (*self.verdicts, *self.vetoes) if self.review(edge).objections}

    def add_verdicts(self, verdicts: Mapping[Edge, Verdict]) -> None:
        """Those on its own assertions. Finding no evidence undoes no earlier finding."""
        edges = {assertion.edge for assertion in self.assertions}
        for edge, verdict in verdicts.items():
            earlier = self.verdicts.get(edge, verdict)
            if edge in edges and (verdict.status != "unverified" or earlier.status == "unverified"):
                self.verdicts[edge] = verdict
