"""How far extraction has got with a graph. It is kept in the graph's recipe, under three keys.

`subtopics` gives each one's number of complete `rounds`. Those are never read again, so what a user
corrected or deleted there stays so.

`draft` holds the replies of a round that was paused before its merges were confirmed, each with a
hash of its assertions. The next run reads them afresh, unless they were edited or judged since.

Of any other round that is not complete, a run reads only the replies that left no trace in the
graph. `read` lists those whose rows were deleted from an export, so that they stay deleted, and
those that gave no step, so that another workspace does not pay for them again.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Set
from dataclasses import astuple, replace
from typing import Any

from folkways.graph.model import Graph

FAILED_CALL, EMPTY_REPLY = UNANSWERED = "failed call", "empty reply"
"""The reasons of the rejects whose calls the next run makes again."""


class GraphCheckpoint:
    """A file may hold any recipe, or none, so a key that is malformed counts as absent."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        subtopics, drafts, read = map(graph.recipe.get, ("subtopics", "draft", "read"))
        self.subtopics: list[dict[str, Any]] | None = (
            subtopics if isinstance(subtopics, list) and all(map(_is_entry, subtopics)) else None
        )
        """None if extraction cannot go on from this graph."""
        self.drafts: dict[str, str] = drafts if isinstance(drafts, dict) else {}
        self.listed_as_read = set(map(str, read)) if isinstance(read, list) else set()

    def complete_rounds(self, subtopic: str) -> int:
        """How many rounds of a subtopic need no more work."""
        entry = next((e for e in self.subtopics or () if e["name"] == subtopic), {"rounds": 0})
        if "rounds" in entry:
            return int(entry["rounds"])
        # The recipe does not say, and the last round that left a trace may have been paused.
        assertions, rejects = self._graph.assertions, self._graph.rejects
        last = max((a.round for a in assertions if a.subtopic == subtopic), default=0)
        failed = (r.round for r in rejects if r.subtopic == subtopic and r.reason in UNANSWERED)
        return min([last, *failed])

    def replies_read(self) -> set[str]:
        """The keys of the replies that the graph has taken in."""
        rejected = (r.reply for r in self._graph.rejects if r.reason not in UNANSWERED)
        held = (assertion.reply for assertion in self._graph.assertions)
        return {*held, *rejected, *self.drafts, *self.listed_as_read}


def without_drafts(graph: Graph, *, among: Set[str] | None = None) -> Graph:
    """The graph less the drafts that nobody has touched: all, or those `among` some replies."""
    drafts = GraphCheckpoint(graph).drafts
    judged = {
        a.reply for a in graph.assertions if a.edge in graph.verdicts or a.edge in graph.vetoes
    }
    wanted = drafts.keys() if among is None else drafts.keys() & among
    gone = {key for key, now in digests(graph, wanted - judged).items() if now == drafts[key]}
    return replace(
        graph,
        assertions=[assertion for assertion in graph.assertions if assertion.reply not in gone],
        rejects=[reject for reject in graph.rejects if reject.reply not in gone],
        recipe=graph.recipe | {"draft": {key: drafts[key] for key in drafts if key not in gone}},
    )


def with_read(recipe: dict[str, Any], replies: Set[str]) -> dict[str, Any]:
    """The recipe, with just these replies listed as read."""
    rest = {name: value for name, value in recipe.items() if name != "read"}
    return rest | {"read": sorted(replies)} if replies else rest


def digests(graph: Graph, replies: Iterable[str]) -> dict[str, str]:
    """A hash of each reply's assertions, as the graph has them now."""
    own = defaultdict(list)
    for assertion in graph.assertions:
        own[assertion.reply].append(assertion)
    texts = {key: ascii([*map(astuple, own[key])]) for key in sorted(replies)}
    return {key: hashlib.sha256(text.encode()).hexdigest()[:12] for key, text in texts.items()}


def _is_entry(entry: object) -> bool:
    return (
        isinstance(entry, dict)
        and isinstance(entry.get("name"), str)
        and type(entry.get("depth")) is type(entry.get("rounds", 0)) is int
    )
