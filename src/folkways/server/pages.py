"""The pages. Each is rendered whole on the server, and works without JavaScript."""

from functools import lru_cache
from typing import Annotated

import anyio
from fastapi import APIRouter, Form, Response
from fastapi.responses import HTMLResponse

from folkways.errors import FolkwaysError
from folkways.evaluation.reports.formats import render as report_as
from folkways.grounding.strategies import STRATEGIES
from folkways.knowledge.catalogue import SourceSummary
from folkways.knowledge.coverage import Coverage
from folkways.server import explore
from folkways.server.api import analysis_of
from folkways.server.comparison import Asked, Comparison, compare
from folkways.server.failures import or_not_found
from folkways.server.rendering import render
from folkways.server.service import Service

HITS_SHOWN = 10
CULTURES_SHOWN = 20
# A report states its own policy, with the hash of its script. Only a header can forbid framing.
REPORT_POLICY = {"Content-Security-Policy": "frame-ancestors 'none'"}


def router(service: Service) -> APIRouter:
    routes = APIRouter()
    ws = service.ws

    @routes.get("/")
    def explore_page(
        culture: str = "", graph: str = "", subtopic: str = "", beside: str = ""
    ) -> Response:
        summaries = sorted(ws.graphs.summaries(), key=lambda summary: summary.culture.name)
        if not summaries:
            return render("explore.html", panes=[])
        with or_not_found():
            name = explore.pick_graph(ws, summaries, culture=culture, graph=graph)
            beside = "" if beside == name else beside  # the reader has moved to that culture
            graphs = [ws.graphs.load(one) for one in (name, beside) if one]
        topics = explore.subtopics_by_topic(graphs)
        subtopics = [one for group in topics.values() for one in group]
        chosen = subtopic or next(iter(subtopics), "")
        return render(
            "explore.html",
            summaries=summaries,
            labels=explore.graph_labels(summaries),
            topics=topics if chosen in subtopics else {"Not in this graph": [chosen], **topics},
            subtopic=chosen,
            beside=beside,
            panes=[explore.Pane.of(ws, one, chosen, narrow=bool(beside)) for one in graphs],
            relations=explore.RELATIONS,
            steps=explore.STEPS,
        )

    def ask_page(asked: Asked, comparison: Comparison) -> Response:
        strategies = dict.fromkeys([service.default_strategy.label, *STRATEGIES])
        return render(
            "ask.html",
            asked=asked,
            models=list(service.models),
            strategies=[name for name in strategies if not service.strategy(name).is_plain],
            is_empty=not (ws.kb.bundle.guides or ws.kb.count()),
            **vars(comparison),
        )

    @routes.get("/ask")
    def ask_form() -> Response:
        return ask_page(Asked(), Comparison())

    @routes.post("/ask")
    async def ask(asked: Annotated[Asked, Form()]) -> Response:
        """A POST, since it costs money, and a link on another site must not be able to do that."""
        return await anyio.to_thread.run_sync(ask_page, asked, await compare(service, asked))

    @lru_cache(maxsize=1)
    def coverage(_contents: tuple[str, tuple[SourceSummary, ...]]) -> list[Coverage]:
        return ws.kb.coverage()

    @routes.get("/knowledge")
    def knowledge(query: str = "", culture: str = "", every: bool = False) -> Response:
        sources, hits, problem = tuple(ws.kb.sources()), None, ""
        if query.strip():
            try:
                hits = ws.search(query, culture.strip() or None, HITS_SHOWN)
            except FolkwaysError as error:
                problem = str(error)
        rows = [] if query.strip() else coverage((ws.kb.fingerprint(), sources))
        return render(
            "knowledge.html",
            query=query,
            culture=culture,
            hits=hits,
            problem=problem,
            sources=sources,
            guides=ws.kb.bundle.guides,
            coverage=rows if every else rows[:CULTURES_SHOWN],
            countries=len(rows),
        )

    @routes.get("/runs")
    def runs() -> Response:
        return render("runs.html", runs=ws.runs.list())

    @routes.get("/runs/{run_id}")
    def report(run_id: str) -> Response:
        return HTMLResponse(report_as(analysis_of(ws, run_id), "html"), headers=REPORT_POLICY)

    return routes
