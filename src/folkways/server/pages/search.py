"""The one search, which every page has."""

from contextlib import suppress

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from folkways.cultures import Culture
from folkways.cultures.culture import narrowest
from folkways.errors import FolkwaysError, InputError
from folkways.knowledge.documents import Hit
from folkways.server.failures import or_not_found
from folkways.server.pages.links import culture_link
from folkways.server.pages.site import Site

HITS_SHOWN = 10


def router(site: Site) -> APIRouter:
    routes, ws = APIRouter(), site.ws

    def hits_of(query: str, culture: Culture | None) -> list[Hit]:
        return ws.search(query, culture, HITS_SHOWN) if site.has_knowledge else []

    @routes.get("/search")
    def search(request: Request, query: str = "", culture: str = "") -> Response:
        """`culture` is that of the page that was searched from. One in the query comes first."""
        with or_not_found():
            scope = ws.kb.require_culture(culture) if culture.strip() else None
        if not (query := query.strip()):
            return RedirectResponse(culture_link(scope) if scope else "/", 303)
        with suppress(InputError):
            return RedirectResponse(culture_link(ws.kb.require_culture(query)), 303)
        named = narrowest(ws.kb.find_cultures(query))
        scope = None if named else scope
        hits, elsewhere, problem = [], [], ""
        try:
            hits = hits_of(query, scope)
            elsewhere = hits_of(query, None) if scope and not hits else []
        except FolkwaysError as error:
            problem = str(error)
        return site.page(
            request,
            "search.html",
            query=query,
            scope=scope,
            cultures=[scope] if scope else named,
            meant=[] if named else site.atlas.named_like(query),
            respelt=(hits or elsewhere)
            and ws.pipeline.respelt(query, culture=scope if hits else None),
            hits=hits,
            elsewhere=elsewhere,
            problem=problem or site.service.impairment(site.service.default_strategy),
        )

    return routes
