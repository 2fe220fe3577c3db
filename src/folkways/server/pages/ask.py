"""The Ask page."""

from typing import Annotated

import anyio
from fastapi import APIRouter, Form, Request, Response

from folkways.grounding.strategies import STRATEGIES
from folkways.server.pages.comparison import Asked, Comparison, compare
from folkways.server.pages.site import Site


def router(site: Site) -> APIRouter:
    routes, service, ws = APIRouter(), site.service, site.ws

    def page(request: Request, asked: Asked, comparison: Comparison) -> Response:
        strategies = dict.fromkeys([service.default_strategy.label, *STRATEGIES])
        return site.page(
            request,
            "ask.html",
            asked=asked,
            models=list(service.models),
            strategies=[name for name in strategies if not service.strategy(name).is_plain],
            is_empty=not (ws.kb.bundle.guides or ws.kb.count()),
            **vars(comparison),
        )

    @routes.get("/ask")
    def form(request: Request) -> Response:
        return page(request, Asked(), Comparison())

    @routes.post("/ask")
    async def ask(request: Request, asked: Annotated[Asked, Form()]) -> Response:
        """A POST, since it costs money, and a link on another site must not be able to do that."""
        return await anyio.to_thread.run_sync(page, request, asked, await compare(service, asked))

    return routes
