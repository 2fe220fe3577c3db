"""The list of evaluation runs, and their reports."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse
from markupsafe import Markup

from folkways.evaluation.reports.formats import RunReport
from folkways.reports.page import Frame
from folkways.server.api import analysis_of
from folkways.server.pages.site import Site
from folkways.server.rendering import STATIC

# A report states its own policy, with the hash of its script. Only a header can forbid framing.
REPORT_POLICY = {"Content-Security-Policy": "frame-ancestors 'none'"}


def router(site: Site) -> APIRouter:
    routes = APIRouter()

    @routes.get("/runs")
    def runs(request: Request) -> Response:
        return site.page(request, "runs.html", runs=site.ws.runs.list())

    @routes.get("/runs/{run_id}")
    def report(run_id: str) -> Response:
        frame = Frame(
            bar=Markup(site.templates.get_template("bar.html").render(section="Runs")),
            style=Markup((STATIC / "bar.css").read_text(encoding="utf-8")),
            documents="" if site.ws.db.read_only else "/documents/",
        )
        page = RunReport(analysis_of(site.ws, run_id), frame).render("html")
        return HTMLResponse(page, headers=REPORT_POLICY)

    return routes
