"""The workspace's own sources: what they cover, and each one's documents."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import count, islice
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from folkways.knowledge.catalogue import SourceSummary
from folkways.knowledge.coverage import Coverage
from folkways.knowledge.documents import Document
from folkways.server.failures import Failure, or_not_found
from folkways.server.pages.site import Site

PAGE = 50  # documents


def router(site: Site) -> APIRouter:
    routes, ws = APIRouter(), site.ws

    @lru_cache(maxsize=1)
    def coverage(_contents: tuple[str, tuple[SourceSummary, ...]]) -> list[Coverage]:
        return ws.kb.coverage()

    @routes.get("/knowledge")
    def knowledge(request: Request) -> Response:
        sources = tuple(ws.kb.sources())
        return site.page(
            request,
            "knowledge.html",
            sources=sources,
            guides=ws.kb.bundle.guides,
            coverage=coverage((ws.kb.fingerprint(), sources)),
            corrections=len(ws.kb.overlay.entries()),
        )

    @routes.get("/source")
    def source(
        request: Request,
        name: str,
        culture: str = "",
        at: str = "",
        page: Annotated[int, Query(ge=1)] = 1,
    ) -> Response:
        """A page of its documents: that of the number, or the one that has the document `at`."""
        with or_not_found():
            ws.kb.require_source(name)
            scope = ws.kb.require_culture(culture) if culture else None
            page, documents, has_more = _page(ws.kb.documents(source=name, culture=scope), page, at)
        shown = [
            one for one in documents if one.id == at or not ws.policy.objection_to_hit(one, ())
        ]
        return site.page(
            request,
            "source.html",
            source=next(one for one in ws.kb.sources() if one.name == name),
            scope=scope,
            documents=shown,
            screened=len(documents) - len(shown),
            page=page,
            has_more=has_more,
        )

    return routes


def _page(documents: Iterable[Document], wanted: int, at: str) -> tuple[int, list[Document], bool]:
    """Its number, its documents, and whether any follow."""
    rest = iter(documents)
    for number in count(1):
        page = list(islice(rest, PAGE))
        if any(one.id == at for one in page) if at else number == wanted:
            return number, page, next(rest, None) is not None
        if not page:
            break
    raise Failure(404, f"This source has no {'such document' if at else 'such page'} any more.")
