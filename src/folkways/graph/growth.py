"""Adding a run's work to a graph, which may have been edited, checked or added to meanwhile.

Extraction only appends. The graph's recipe says how many `rounds` of each subtopic are complete,
and those are never read again: what a user corrected or deleted there stays so.

A run that is paused leaves its last round as a `draft`, since its merges are not yet confirmed.
The next run reads those replies afresh, but not one whose assertions were edited or judged.

Of any other round that is not complete, it reads only the replies that have left no trace. So
that deleting a reply's rows from a file leaves one, the recipe lists such replies as `read`.
"""

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterable, Set
from dataclasses import asdict, astuple, dataclass, field, replace
from typing import Any

from folkways.errors import InputError
from folkways.graph.model import Assertion, Edge, Graph, Merge, Reject
from folkways.graph.plan import Plan, subtopic_entries
from folkways.graph.taxonomy import Subtopic

FAILED_CALL, EMPTY_REPLY = UNANSWERED = "failed call", "empty reply"


@dataclass
class Growth:
    """What one run of a plan has drawn."""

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

    def __post_init__(self) -> None:
        self._rounds_at_start = dict(self.rounds)

    def added_to(self, graph: Graph) -> Graph:
        if any(complete_rounds(graph, one.name) < n for one, n in self._rounds_at_start.items()):
            raise InputError(
                f"The graph {graph.name!r} was replaced or removed while this ran, so nothing was "
                "added to it. Repeat the command: the replies are kept."
            )
        graph = without_drafts(graph, among=self.replies)
        read = replies_read(graph)
        assertions = {assertion.edge: assertion for assertion in graph.assertions}
        for assertion in self.assertions:
            if assertion.reply not in read:
                hold(assertions, assertion)
        merged = {merge.wording for merge in graph.merges}
        rejects = (r for r in graph.rejects if r.reply in read or r.reply not in self.replies)
        grown = replace(
            graph,
            assertions=list(assertions.values()),
            merges=[*graph.merges, *(m for m in self.merges if m.wording not in merged)],
            rejects=[*rejects, *(r for r in self.rejects if r.reply not in read)],
        )
        entries = self._entries(graph)
        recipe = asdict(self.plan.recipe) | {"subtopics": entries}
        grown.recipe = _with_read(recipe, _listed_as_read(graph))
        drafts = _drafts(graph) | _digests(grown, self.drafts - read)
        if drafts and any(entry.get("rounds", 0) <= entry["depth"] for entry in entries):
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


def hold(assertions: dict[Edge, Assertion], assertion: Assertion) -> bool:
    """Whether the assertion is new. If not, its subtopic is noted on the first with its edge."""
    first = assertions.setdefault(assertion.edge, assertion)
    if assertion.subtopic not in (first.subtopic, *first.also_in):
        assertions[first.edge] = replace(first, also_in=(*first.also_in, assertion.subtopic))
    return first is assertion


def complete_rounds(graph: Graph, name: str) -> int:
    """Where the recipe does not say, the last round that left a trace may have been paused."""
    entry = next((e for e in subtopic_entries(graph) or () if e["name"] == name), {"rounds": 0})
    if "rounds" in entry:
        return int(entry["rounds"])
    last = max((a.round for a in graph.assertions if a.subtopic == name), default=0)
    failed = (r.round for r in graph.rejects if r.subtopic == name and r.reason in UNANSWERED)
    return min([last, *failed])


def replies_read(graph: Graph) -> set[str]:
    """The keys of the replies that the graph has taken in."""
    rejected = (reject.reply for reject in graph.rejects if reject.reason not in UNANSWERED)
    held = (assertion.reply for assertion in graph.assertions)
    return {*held, *rejected, *_drafts(graph), *_listed_as_read(graph)}


def recipe_to_edit(graph: Graph) -> dict[str, Any]:
    """The recipe for a file, from which any row may be deleted."""
    return _with_read(graph.recipe, _to_list_as_read(graph))


def recipe_once_edited(graph: Graph) -> dict[str, Any]:
    """Less the replies that the graph's own assertions show to be read."""
    return _with_read(graph.recipe, _listed_as_read(graph) - {a.reply for a in graph.assertions})


def inherit_recipe(graph: Graph, old: Graph) -> None:
    """Let a file that holds no recipe grow on like the graph that it was exported from.

    It may be an older export, so a round of which it has nothing is open to be drawn again.
    """
    entries = subtopic_entries(old)
    if graph.recipe or entries is None or not (replies_read(graph) & replies_read(old)) - {""}:
        return
    reached: defaultdict[str, int] = defaultdict(int)
    for one in graph.assertions:
        for name in (one.subtopic, *one.also_in):
            reached[name] = max(reached[name], one.round + 1)
    lost = [one for one in old.assertions if one.round >= reached[one.subtopic]]
    shortened, gone = {one.subtopic for one in lost}, {one.reply for one in lost}
    recipe = old.recipe | {
        "subtopics": [
            entry | {"rounds": min(reached[name], complete_rounds(old, name))}
            if (name := entry["name"]) in shortened
            else entry
            for entry in entries
        ]
    }
    if drafts := _drafts(old):
        recipe["draft"] = {key: drafts[key] for key in drafts if key not in gone}
    held = {one.reply for one in graph.assertions}
    graph.recipe = _with_read(recipe, _to_list_as_read(old) - gone - held)
    kept = [r for r in old.rejects if r.subtopic not in shortened or r.round < reached[r.subtopic]]
    known = set(kept)
    graph.rejects = [*kept, *(reject for reject in graph.rejects if reject not in known)]


def without_drafts(graph: Graph, *, among: Set[str] | None = None) -> Graph:
    """The graph less the drafts that nobody has touched: all, or those `among` some replies."""
    drafts = _drafts(graph)
    judged = {
        a.reply for a in graph.assertions if a.edge in graph.verdicts or a.edge in graph.vetoes
    }
    wanted = drafts.keys() if among is None else drafts.keys() & among
    gone = {key for key, now in _digests(graph, wanted - judged).items() if now == drafts[key]}
    return replace(
        graph,
        assertions=[assertion for assertion in graph.assertions if assertion.reply not in gone],
        rejects=[reject for reject in graph.rejects if reject.reply not in gone],
        recipe=graph.recipe | {"draft": {key: drafts[key] for key in drafts if key not in gone}},
    )


def _drafts(graph: Graph) -> dict[str, str]:
    drafts = graph.recipe.get("draft")
    return drafts if isinstance(drafts, dict) else {}


def _listed_as_read(graph: Graph) -> set[str]:
    keys = graph.recipe.get("read")
    return set(map(str, keys)) if isinstance(keys, list) else set()


def _to_list_as_read(graph: Graph) -> set[str]:
    """The replies that would be read again if nothing were left of them."""
    rounds = {e["name"]: complete_rounds(graph, e["name"]) for e in subtopic_entries(graph) or ()}
    open_ = {a.reply for a in graph.assertions if a.round >= rounds.get(a.subtopic, math.inf)}
    return (open_ - {"", *_drafts(graph)}) | _listed_as_read(graph)


def _with_read(recipe: dict[str, Any], keys: Set[str]) -> dict[str, Any]:
    rest = {name: value for name, value in recipe.items() if name != "read"}
    return rest | {"read": sorted(keys)} if keys else rest


def _digests(graph: Graph, replies: Iterable[str]) -> dict[str, str]:
    """A hash of each reply's assertions, as the graph has them now."""
    own = defaultdict(list)
    for assertion in graph.assertions:
        own[assertion.reply].append(assertion)
    texts = {key: ascii([*map(astuple, own[key])]) for key in sorted(replies)}
    return {key: hashlib.sha256(text.encode()).hexdigest()[:12] for key, text in texts.items()}
