"""What the Explore page shows: a subtopic of one graph, or of two side by side."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from fastapi import APIRouter, Request, Response

from folkways.cultures.languages import language_name
from folkways.errors import InputError
from folkways.graph.model import Assertion, Graph, Merge, Verdict
from folkways.graph.paths import GraphPath, by_subtopic, sample_paths
from folkways.graph.storage import Summary
from folkways.knowledge.policy import Objection
from folkways.server.failures import or_not_found
from folkways.server.pages.drawing import Arrow, Drawing, draw
from folkways.server.pages.site import Site
from folkways.server.rendering import direction
from folkways.workspace import Workspace

MOST_ASSERTIONS = 500  # in one drawing; the page says so when there are more
MOST_STORIES = 12

RELATIONS = {
    "xNext": "they do next",
    "oNext": "another does next",
    "xEffect": "effect on them",
    "oEffect": "effect on another",
    "xNeed": "needed first",
}
STEPS = {
    "initial": "First generation",
    "intermediate": "Steps filled in between two actions",
    "forward": "Asked what happens next",
}


@dataclass(frozen=True)
class Shown:
    """An assertion, with all that its card tells."""

    assertion: Assertion
    arrow: Arrow
    sentence: str
    merges: list[Merge]
    verdict: Verdict | None
    objections: list[Objection]
    """Why grounding does without it, if it does."""


@dataclass(frozen=True)
class Story:
    path: GraphPath
    text: str
    steps: list[int]
    """The places of its assertions in the pane's."""


@dataclass(frozen=True)
class Pane:
    graph: Graph
    drawing: Drawing
    shown: list[Shown]
    stories: list[Story]
    left_out: int

    @classmethod
    def of(cls, ws: Workspace, graph: Graph, subtopic: str, *, narrow: bool) -> "Pane":
        every = by_subtopic(graph.assertions).get(subtopic, [])
        assertions = every[:MOST_ASSERTIONS]
        drawing = draw(assertions, right_to_left=direction(graph.language) == "rtl", narrow=narrow)
        narrator = ws.graphs.narrator(graph)
        merged = defaultdict(list)
        for merge in graph.merges:
            merged[merge.into].append(merge)
        objections = ws.graphs.objections(graph, assertions)
        shown = [
            Shown(
                assertion,
                arrow,
                narrator.assertion(assertion),
                merges=merged[assertion.head] + merged[assertion.tail],
                verdict=graph.verdicts.get(assertion.edge),
                objections=objections[assertion.edge],
            )
            for assertion, arrow in zip(assertions, drawing.arrows, strict=True)
        ]
        standing = [one.assertion for one in shown if not one.objections]
        stories = [
            Story(path, narrator.path(path), [assertions.index(step) for step in path.assertions])
            for path in ws.graphs.uncorrected(graph, sample_paths(standing, each=MOST_STORIES))
            if path.subtopic == subtopic
        ]
        top = {box.action: box.y for box in drawing.boxes}
        stories.sort(key=lambda story: [top[action] for action in story.path.actions])
        return cls(graph, drawing, shown, stories, len(every) - len(assertions))


def pick_graph(ws: Workspace, summaries: Sequence[Summary], *, culture: str, graph: str) -> str:
    """The named graph; but if the reader has just changed culture, its like in that culture."""
    named = next((summary for summary in summaries if summary.name == graph), None)
    if graph and not (named and culture):
        return graph
    code = ws.kb.require_culture(culture).code if culture else summaries[0].culture.code
    if not (own := [summary for summary in summaries if summary.culture.code == code]):
        raise InputError(f"There is no graph of {culture!r}. Make one with `folkways extract`.")
    language = named.language if named else "en"
    return max(own, key=lambda summary: (summary == named, summary.language == language)).name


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


def router(site: Site) -> APIRouter:
    routes, ws = APIRouter(), site.ws

    @routes.get("/explore")
    def explore_page(
        request: Request, culture: str = "", graph: str = "", subtopic: str = "", beside: str = ""
    ) -> Response:
        summaries = sorted(ws.graphs.summaries(), key=lambda summary: summary.culture.name)
        if not summaries:
            return site.page(request, "explore.html", panes=[])
        with or_not_found():
            name = pick_graph(ws, summaries, culture=culture, graph=graph)
            beside = "" if beside == name else beside  # the reader has moved to that culture
            graphs = [ws.graphs.load(one) for one in (name, beside) if one]
        topics = subtopics_by_topic(graphs)
        subtopics = [one for group in topics.values() for one in group]
        chosen = subtopic or next(iter(subtopics), "")
        return site.page(
            request,
            "explore.html",
            summaries=summaries,
            labels=graph_labels(summaries),
            topics=topics if chosen in subtopics else {"Not in this graph": [chosen], **topics},
            subtopic=chosen,
            beside=beside,
            panes=[Pane.of(ws, one, chosen, narrow=bool(beside)) for one in graphs],
            relations=RELATIONS,
            steps=STEPS,
        )

    return routes
