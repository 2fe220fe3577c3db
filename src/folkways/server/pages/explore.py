"""The Explore page: which graph it shows, which beside it, and which subtopic."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel

from folkways.cultures import Culture
from folkways.cultures.languages import language_name
from folkways.graph.model import Assertion, Graph
from folkways.graph.starters import starters
from folkways.graph.storage import Summary
from folkways.server.failures import or_not_found
from folkways.server.pages.extending import extension
from folkways.server.pages.pane import RELATIONS, STEPS, Pane, Sought
from folkways.server.pages.site import CHANGED, Site
from folkways.workspace import Workspace


class Choice(BaseModel):
    """What the address asks for. The lists send a new `culture` with the old `graph`."""

    culture: str = ""
    graph: str = ""
    subtopic: str = ""
    beside: str = ""
    last: str = ""
    """The last graph on the page that the lists were on, which tells whether `beside` is new."""
    at: str = ""
    """The ID of the document to mark: an assertion's, or a path's."""


def router(site: Site) -> APIRouter:
    routes, ws = APIRouter(), site.ws

    @routes.get("/explore")
    def explore_page(request: Request, choice: Annotated[Choice, Query()]) -> Response:
        summaries = sorted(ws.graphs.summaries(), key=lambda summary: summary.culture.name)
        with or_not_found():
            culture = culture_named(ws, choice.culture, summaries) if choice.culture else None
            names = pick_graphs(summaries, culture, choice)
            graphs = [ws.graphs.load(name) for name in names]
        if not graphs:
            starter = culture is None or culture.code in starters()
            return site.page(
                request,
                "explore/no_graph.html",
                culture=culture,
                starter=starter,
                others=len(summaries),
            )
        sought = ws.graphs.told_by(graphs[0], choice.at) if choice.at else None
        topics = subtopics_by_topic(graphs)
        subtopics = [one for group in topics.values() for one in group]
        subtopic = subtopic_of(sought, choice.subtopic) or next(iter(subtopics), "")
        return site.page(
            request,
            "explore.html",
            summaries=summaries,
            labels=graph_labels(summaries),
            topics=topics if subtopic in subtopics else {"Not in this graph": [subtopic], **topics},
            subtopic=subtopic,
            panes=[
                Pane.of(ws, graph, subtopic, own, narrow=len(graphs) > 1)
                for graph, own in zip(graphs, (sought, None), strict=False)
            ],
            sought=sought,
            amended=request.query_params.get(CHANGED, ""),
            is_gone=bool(choice.at and not sought),
            extension=partial(extension, site, subtopic=subtopic),
            relations=RELATIONS,
            steps=STEPS,
        )

    return routes


def culture_named(ws: Workspace, name: str, summaries: Sequence[Summary]) -> Culture:
    """An imported graph may be of a people that the workspace does not define."""
    own = (summary.culture for summary in summaries if summary.culture.code == name)
    return next(own, None) or ws.kb.require_culture(name)


def pick_graphs(summaries: Sequence[Summary], culture: Culture | None, choice: Choice) -> list[str]:
    """The names of the graphs to show, which are none for a culture that has no graph.

    When the reader changes culture, each graph of the old one gives way to its like in the new.
    A second graph of another culture stays, as does one that the reader has only just chosen.
    """
    known = {summary.name: summary for summary in summaries}
    first, second = known.get(choice.graph), known.get(choice.beside)
    names = [choice.graph, choice.beside]
    if not choice.graph or (first and culture and first.culture.code != culture.code):
        culture = culture or next((summary.culture for summary in summaries), None)
        own = [one for one in summaries if culture and one.culture.code == culture.code]
        if not own:
            return []
        names[0] = _most_like(first.language if first else "en", own)
        is_left_over = choice.last in ("", choice.beside)
        if first and second and is_left_over and second.culture.code == first.culture.code:
            names[1] = _most_like(second.language, [one for one in own if one.name != names[0]])
    return list(dict.fromkeys(filter(None, names)))


def _most_like(language: str, summaries: Sequence[Summary]) -> str:
    """Failing the same language, one culture's own stands in for another's."""

    def likeness(summary: Summary) -> tuple[bool, bool]:
        return summary.language == language, summary.language != "en"

    return max(summaries, key=likeness).name if summaries else ""


def subtopic_of(sought: Sought, asked: str) -> str:
    """The one that was asked for, unless it lacks what is sought."""
    if sought is None or (isinstance(sought, Assertion) and asked in sought.also_in):
        return asked
    return sought.subtopic


def graph_labels(summaries: Sequence[Summary]) -> dict[str, str]:
    """Each graph's language, with its name only where a culture has two in that language."""
    alike = Counter((one.culture.code, one.language) for one in summaries)
    return {
        one.name: language_name(one.language)
        + (f" · {one.name}" if alike[one.culture.code, one.language] > 1 else "")
        for one in summaries
    }


def subtopics_by_topic(graphs: Sequence[Graph]) -> dict[str, list[str]]:
    topics: dict[str, str] = {}
    for assertion in (assertion for graph in graphs for assertion in graph.assertions):
        topics[assertion.subtopic] = topics.get(assertion.subtopic) or assertion.topic
        for subtopic in assertion.also_in:
            topics.setdefault(subtopic, "")
    grouped = defaultdict(list)
    for subtopic, topic in topics.items():
        grouped[topic or "Subtopics"].append(subtopic)
    return dict(grouped)
