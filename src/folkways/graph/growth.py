"""Adding a run's work to a graph, which may have been edited, checked or added to meanwhile."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from folkways.errors import InputError
from folkways.graph.checkpoint import GraphCheckpoint, digests, with_read, without_drafts
from folkways.graph.model import Assertion, Edge, Graph, Merge, Reject
from folkways.graph.plan import Plan
from folkways.knowledge.taxonomy import Subtopic


@dataclass
class Growth:
    """What one run of a plan has extracted. It is only ever appended to a graph."""

    plan: Plan
    rounds: dict[Subtopic, int]
    """How many of each subtopic's are complete."""
    assertions: list[Assertion] = field(default_factory=list)
    """With those that repeat an edge, which then belongs to their subtopic too."""
    merges: list[Merge] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)
    replies: set[str] = field(default_factory=set)
    """The keys of all that it asked for."""
    drafts: set[str] = field(default_factory=set)
    """The keys of the replies in the round that was paused."""
    empty: dict[str, tuple[Subtopic, int]] = field(default_factory=dict)
    """The subtopic and round of each reply that gave nothing, and so leaves no trace."""

    def __post_init__(self) -> None:
        self._rounds_at_start = dict(self.rounds)

    def added_to(self, graph: Graph) -> Graph:
        """A copy of the graph as it is now, with this run's work appended."""
        complete = GraphCheckpoint(graph).complete_rounds
        if any(complete(one.name) < rounds for one, rounds in self._rounds_at_start.items()):
            raise InputError(
                f"The graph {graph.name!r} was replaced or removed while this ran, so nothing was "
                "added to it. Repeat the command: the replies are kept."
            )
        graph = without_drafts(graph, among=self.replies)
        checkpoint = GraphCheckpoint(graph)
        read = checkpoint.replies_read()
        assertions = {assertion.edge: assertion for assertion in graph.assertions}
        for assertion in self.assertions:
            if assertion.reply not in read:
                add_assertion(assertions, assertion)
        merged = {merge.wording for merge in graph.merges}
        rejects = (r for r in graph.rejects if r.reply in read or r.reply not in self.replies)
        grown = replace(
            graph,
            assertions=list(assertions.values()),
            merges=[*graph.merges, *(m for m in self.merges if m.wording not in merged)],
            rejects=[*rejects, *(r for r in self.rejects if r.reply not in read)],
        )
        entries = self._entries(graph)
        grown.recipe = asdict(self.plan.recipe) | {"subtopics": entries}
        if any(entry.get("rounds", 0) <= entry["depth"] for entry in entries):
            empty = {key for key, (one, round_) in self.empty.items() if round_ >= self.rounds[one]}
            grown.recipe = with_read(grown.recipe, checkpoint.listed_as_read | empty)
            if drafts := checkpoint.drafts | digests(grown, self.drafts - read):
                grown.recipe["draft"] = drafts
        return grown

    def _entries(self, graph: Graph) -> list[dict[str, Any]]:
        entries = {entry["name"]: entry for entry in graph.recipe.get("subtopics", ())}
        for subtopic, depth in self.plan.depths.items():
            earlier = entries.get(subtopic.name, {})
            entries[subtopic.name] = asdict(subtopic) | {
                "depth": max(depth, earlier.get("depth", 0)),
                "rounds": max(self.rounds[subtopic], earlier.get("rounds", 0)),
            }
        return list(entries.values())


def add_assertion(assertions: dict[Edge, Assertion], assertion: Assertion) -> bool:
    """Add an assertion, and say if it is new. If not, the earlier one gains its subtopic."""
    first = assertions.setdefault(assertion.edge, assertion)
    if assertion.subtopic not in (first.subtopic, *first.also_in):
        assertions[first.edge] = replace(first, also_in=(*first.also_in, assertion.subtopic))
    return first is assertion
