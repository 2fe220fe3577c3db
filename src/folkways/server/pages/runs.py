"""The list of evaluation runs, and their reports."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from folkways.evaluation.reports.formats import render
from folkways.server.api import analysis_of
from folkways.server.pages.site import Site

# A report states its own policy, with the hash of its script. Only a header can forbid framing.
REPORT_POLICY = {"Content-Security-Policy": "frame-ancestors 'none'"}


def router(site: Site) -> APIRouter:
    routes = APIRouter()

    @routes.get("/runs")
    def runs(request: Request) -> Response:
        return site.page(request, "runs.html", runs=site.ws.runs.list())

    @routes.get("/runs/{run_id}")
    def report(run_id: str) -> Response:
        return HTMLResponse(render(analysis_of(site.ws, run_id), "html"), headers=REPORT_POLICY)

    return routes
