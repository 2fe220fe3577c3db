"""The one search, which every page has."""

import re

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
LONGEST_CODE = 3  # of a country


def router(site: Site) -> APIRouter:
    routes, ws = APIRouter(), site.ws

    def hits_of(query: str, culture: Culture | None) -> list[Hit]:
        return [] if ws.kb.is_empty() else ws.search(query, culture, HITS_SHOWN)

    def culture_called(query: str) -> Culture | None:
        try:
            return ws.kb.require_culture(query)
        except InputError:
            return None

    def is_a_word(name: str, scope: Culture | None) -> bool:
        """As "gin" is, though GIN is Guinea, and "turkey" on the page of a place that eats it."""
        if len(name) <= LONGEST_CODE and not name.isupper() and not ws.kb.find_cultures(name):
            return True
        hits = hits_of(name, scope) if scope and name.islower() else []
        return any(name in re.findall(r"\w+", hit.text) for hit in hits)

    @routes.get("/search")
    def search(request: Request, query: str = "", culture: str = "") -> Response:
        """`culture` is that of the page that was searched from. One in the query comes first."""
        with or_not_found():
            scope = ws.kb.require_culture(culture) if culture.strip() else None
        if not (query := query.strip()):
            return RedirectResponse(culture_link(scope) if scope else "/", 303)
        if (namesake := culture_called(query)) and not is_a_word(query, scope):
            return RedirectResponse(culture_link(namesake), 303)
        if not namesake and ws.kb.find_cultures(query):
            scope = None
        hits, elsewhere, respelt, problem = [], [], None, ""
        try:
            hits = hits_of(query, scope)
            elsewhere = hits_of(query, None) if scope and not hits else []
            if hits or elsewhere:
                respelt = ws.pipeline.respelt(query, culture=scope if hits else None)
        except FolkwaysError as error:
            problem = str(error)
        cultures = [scope] if scope else narrowest(ws.kb.find_cultures(respelt or query))
        alike = site.atlas.named_like(query) if respelt or not hits else []
        return site.page(
            request,
            "search.html",
            query=query,
            scope=scope,
            cultures=cultures,
            meant=[one for one in ([namesake] if namesake else alike) if one not in cultures],
            respelt=respelt,
            hits=hits,
            elsewhere=elsewhere,
            problem=problem or site.service.impairment(site.service.default_strategy),
        )

    return routes
