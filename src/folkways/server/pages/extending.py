"""Which command gives a graph more. Extraction refuses many a graph, so the plan is tried first."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from folkways.cultures.wording import default_name
from folkways.errors import InputError
from folkways.graph.checkpoint import GraphCheckpoint
from folkways.graph.model import Graph
from folkways.knowledge.taxonomy import BUNDLED, Taxonomy
from folkways.server.pages.site import Site


class Extension(NamedTuple):
    graph: str
    """The graph that gets the subtopic."""
    command: list[str]
    """Empty if that graph has had it already."""


def extension(site: Site, graph: Graph, subtopic: str) -> Extension | None:
    """How the server's model can write a subtopic: into this graph, or else into one beside it.

    None if no command can, or if this graph has had all that one would ask for.
    """
    ws, model, code, language = site.ws, site.commands.model, graph.culture.code, graph.language
    if not (taxonomy := _taxonomy_with(subtopic)):
        return None
    words = ["extract", code, "--subtopic", subtopic, "--language", language]
    if taxonomy != "paper":
        words += ["--taxonomy", taxonomy]
    for name in _names(graph):
        try:
            plan = ws.plan(
                code,
                model[1],
                graph=name,
                language=language,
                taxonomy=taxonomy,
                subtopics=[subtopic],
            )
        except InputError:  # an imported graph may be of a people that is not defined here
            return None
        with suppress(InputError):
            if GraphCheckpoint(ws.graphs.start_of(plan)).complete_rounds(subtopic) > plan.depth:
                return None if name == graph.name else Extension(name, [])
            return Extension(name, [*words, "--graph", name, *model])
    return None


def _taxonomy_with(subtopic: str) -> str | None:
    for name in BUNDLED:
        if any(one.name == subtopic for one in Taxonomy.load(name).subtopics):
            return name
    return None


def _names(graph: Graph) -> Iterator[str]:
    usual = default_name(graph.culture, graph.language)
    yield from (graph.name, usual)
    yield from (f"{usual}-{number}" for number in count(2))
