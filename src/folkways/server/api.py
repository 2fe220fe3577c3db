"""`/api`: the library's own results, as JSON."""

import json
import time
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from folkways.cultures import Culture
from folkways.errors import InputError
from folkways.evaluation.analysis import Analysis, analyse
from folkways.evaluation.records import Run
from folkways.evaluation.reports.formats import as_json
from folkways.graph.model import Assertion, Graph, Merge, Verdict
from folkways.graph.paths import MAX_PATHS
from folkways.graph.storage import Summary
from folkways.grounding.trace import Answer
from folkways.knowledge.documents import Hit
from folkways.knowledge.policy import Objection
from folkways.models.replies import well_formed
from folkways.server.failures import or_not_found
from folkways.server.proxy.parsing import parse
from folkways.server.report import report_of
from folkways.server.service import MOST_DOCUMENTS, Service
from folkways.workspace import Workspace

Many = Annotated[list[str], Query(default_factory=list, description="Can be repeated.")]


class Asking(BaseModel):
    model_config = ConfigDict(extra="forbid")

    question: Annotated[str, AfterValidator(well_formed)]
    culture: str | None = Field(None, description="Default: the cultures that the question names.")
    strategy: str | None = Field(None, description="Default: the server's.")
    model: str | None = Field(None, description="One of /v1/models. Default: the first.")
    cache: bool = Field(False, description="Use the workspace's reply cache, and add to it.")


class Grounding(BaseModel):
    model_config = ConfigDict(extra="forbid")

    messages: list[dict[str, Any]] = Field(min_length=1, description="In any of the three APIs.")
    culture: str | None = Field(None, description="Default: the conversation's.")
    strategy: str | None = Field(None, description="Default: the server's.")
    cite: bool = Field(True, description="Whether the prompt asks for citation marks.")
    context: int | None = Field(None, ge=1, description="The most tokens in the whole prompt.")
    model: str | None = Field(None, description="For a strategy that calls one of /v1/models.")


# A conversation can be large, so it is read as the proxy reads one, and not by FastAPI.
_CONTENT = {"application/json": {"schema": Grounding.model_json_schema()}}
GROUNDING = {"requestBody": {"required": True, "content": _CONTENT}}


class Problem(BaseModel):
    message: str
    type: str
    param: str | None
    code: str


class Error(BaseModel):
    error: Problem


@dataclass(frozen=True, kw_only=True)
class CheckedAssertion(Assertion):
    verdict: Verdict | None
    vetoes: tuple[str, ...]
    """The studies whose raters rejected it."""
    objections: list[Objection]
    """Why grounding does without it, if it does."""


@dataclass(frozen=True)
class WholeGraph:
    name: str
    culture: Culture
    language: str
    assertions: list[CheckedAssertion]
    merges: list[Merge]
    recipe: dict[str, Any]

    @classmethod
    def of(cls, ws: Workspace, graph: Graph) -> "WholeGraph":
        objections = ws.graphs.objections(graph, graph.assertions)
        checked = [
            CheckedAssertion(
                **vars(one),
                verdict=graph.verdicts.get(one.edge),
                vetoes=graph.vetoes.get(one.edge, ()),
                objections=objections[one.edge],
            )
            for one in graph.assertions
        ]
        return cls(graph.name, graph.culture, graph.language, checked, graph.merges, graph.recipe)


@dataclass(frozen=True)
class ToldPath:
    subtopic: str
    actions: tuple[str, ...]
    relations: tuple[str, ...]
    text: str


def router(service: Service) -> APIRouter:
    ws = service.ws
    errors: dict[int | str, dict[str, Any]] = {"4XX": {"model": Error}, "5XX": {"model": Error}}
    routes = APIRouter(prefix="/api", tags=["api"], responses=errors)

    @routes.get("/search")
    def search(
        query: str,
        kind: Many,
        source: Many,
        graph: Many,
        language: Many,
        culture: str | None = None,
        n: Annotated[int, Query(ge=1, le=MOST_DOCUMENTS)] = 5,
        retriever: str = "default",
    ) -> list[Hit]:
        """The best documents about `culture`, or about the cultures that the query names."""
        return ws.search(
            query,
            culture or None,
            n,
            retriever,
            kind=kind,
            source=source,
            graph=graph,
            language=language,
        )

    @routes.post("/ground", openapi_extra=GROUNDING)
    async def ground(request: Request) -> Response:
        """The `messages` with evidence in the last user turn, and its `citations`."""
        content, began = await request.body(), time.perf_counter()
        report = await service.in_turn(lambda: _grounded(service, parse(content)))
        service.metrics.count_grounding("ground", report, time.perf_counter() - began)
        return Response(json.dumps(report), media_type="application/json")

    @routes.post("/ask")
    async def ask(asking: Asking) -> Answer:
        """An answer with its citations, and a trace of what was retrieved and dropped."""
        return await service.ask(**asking.model_dump())

    @routes.get("/graphs")
    def graphs() -> list[Summary]:
        """Each graph's name, culture, language, size and models."""
        return ws.graphs.summaries()

    @routes.get("/graphs/{name:path}/paths")
    def paths(
        name: str, subtopic: Many, limit: Annotated[int, Query(ge=1, le=MAX_PATHS)] = 100
    ) -> list[ToldPath]:
        """Maximal paths, up to `limit` for each subtopic, as `graph paths` gives them."""
        with or_not_found():
            graph = ws.graphs.load(name)
        narrator = ws.graphs.narrator(graph)
        return [
            ToldPath(path.subtopic, path.actions, path.relations, narrator.path(path))
            for path in ws.graphs.paths(name, subtopics=subtopic, limit=limit)
        ]

    @routes.get("/graphs/{name:path}")
    def graph(name: str) -> WholeGraph:
        """Every assertion, with its origin, any verdict, and any reason why it is not used."""
        with or_not_found():
            return WholeGraph.of(ws, ws.graphs.load(name))

    @routes.get("/runs")
    def runs() -> list[Run]:
        """The evaluation runs, the latest first."""
        return list(ws.runs.list())

    @routes.get("/runs/{run_id}", response_model=dict[str, Any])
    def run(run_id: str) -> Response:
        """A run's report, as `folkways eval report --json` prints it."""
        report = as_json(analysis_of(ws, run_id)).encode(errors="replace")
        return Response(report, media_type="application/json")

    return routes


def _grounded(service: Service, body: dict[str, Any]) -> dict[str, Any]:
    try:
        asked = Grounding.model_validate(body)
    except ValidationError as invalid:
        raise RequestValidationError(invalid.errors()) from None
    strategy = service.strategy(asked.strategy)
    if strategy.web_native:
        raise InputError(f"{strategy.label} has the model search as it answers. Use the proxy.")
    model = service.model(asked.model) if strategy.calls_model or asked.model else None
    trace = service.ws.ground(
        asked.messages,
        strategy=strategy,
        culture=asked.culture or None,
        cite=asked.cite,
        context=asked.context,
        caller=service.caller(model, cache=False) if model else None,
    )
    report = report_of(trace, trace.citations, service.impairment(strategy))
    return {"messages": trace.messages, **report}


def analysis_of(ws: Workspace, run_id: str) -> Analysis:
    with or_not_found():
        run = ws.runs.load(run_id)
    return analyse(run, ws.runs.records(run.id))
