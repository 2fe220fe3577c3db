"""What export and import do to a recipe, so that an edited graph can still be added to."""

import math
from collections import defaultdict
from typing import Any

from folkways.graph.checkpoint import GraphCheckpoint, with_read
from folkways.graph.model import Graph


def exported_recipe(graph: Graph) -> dict[str, Any]:
    """The recipe for a file, from which any row may be deleted."""
    return with_read(graph.recipe, _replies_to_list(graph))


def imported_recipe(graph: Graph) -> dict[str, Any]:
    """A file's recipe, listing as read only the replies of which no row is left."""
    held = {assertion.reply for assertion in graph.assertions}
    return with_read(graph.recipe, GraphCheckpoint(graph).listed_as_read - held)


def inherit_recipe(graph: Graph, old: Graph) -> None:
    """Give a graph whose file held no recipe that of the graph that it was exported from.

    It may be an older export, so a round of which it has nothing is open to be drawn again.
    """
    checkpoint = GraphCheckpoint(old)
    shared = (GraphCheckpoint(graph).replies_read() & checkpoint.replies_read()) - {""}
    if graph.recipe or checkpoint.subtopics is None or not shared:
        return
    reached = _rounds_reached(graph)
    lost = [one for one in old.assertions if one.round >= reached[one.subtopic]]
    shortened, gone = {one.subtopic for one in lost}, {one.reply for one in lost}
    recipe = old.recipe | {
        "subtopics": [
            entry | {"rounds": min(reached[name], checkpoint.complete_rounds(name))}
            if (name := entry["name"]) in shortened
            else entry
            for entry in checkpoint.subtopics
        ]
    }
    if drafts := checkpoint.drafts:
        recipe["draft"] = {key: drafts[key] for key in drafts if key not in gone}
    held = {one.reply for one in graph.assertions}
    graph.recipe = with_read(recipe, _replies_to_list(old) - gone - held)
    kept = [r for r in old.rejects if r.subtopic not in shortened or r.round < reached[r.subtopic]]
    known = set(kept)
    graph.rejects = [*kept, *(reject for reject in graph.rejects if reject not in known)]


def _rounds_reached(graph: Graph) -> defaultdict[str, int]:
    """How many rounds each subtopic's assertions reach into."""
    reached: defaultdict[str, int] = defaultdict(int)
    for assertion in graph.assertions:
        for name in (assertion.subtopic, *assertion.also_in):
            reached[name] = max(reached[name], assertion.round + 1)
    return reached


def _replies_to_list(graph: Graph) -> set[str]:
    """The replies that would be read again if nothing were left of them."""
    checkpoint = GraphCheckpoint(graph)
    rounds = {e["name"]: checkpoint.complete_rounds(e["name"]) for e in checkpoint.subtopics or ()}
    open_ = {a.reply for a in graph.assertions if a.round >= rounds.get(a.subtopic, math.inf)}
    return (open_ - {"", *checkpoint.drafts}) | checkpoint.listed_as_read
