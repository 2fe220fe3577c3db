"""The Ask page. Only a POST costs money, since a link on another site must not be able to."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import RedirectResponse

from folkways.errors import FolkwaysError, InputError
from folkways.grounding.strategies import STRATEGIES, Strategy
from folkways.models.chat import ChatModel
from folkways.server.failures import Failure
from folkways.server.pages.inquiries import MOST_KEPT, Asked, Inquiries, Inquiry
from folkways.server.pages.markdown import to_html
from folkways.server.pages.site import Site
from folkways.server.service import Service

SEARCH_SECONDS = 1  # mostly enough for the page to open with its evidence
SETTING = re.compile(r"\w+=\w+")
EXPIRED = (
    f"This question is no longer kept. The server holds its last {MOST_KEPT} in memory, until it "
    "is stopped. Ask it again for new answers."
)


@dataclass(frozen=True)
class Choice:
    """A strategy, as the form offers it."""

    name: str
    description: str
    obstacles: dict[str, list[str]]
    """Each reason why it cannot work here, and the models with which it holds."""
    is_usable: bool
    mended: str | None = None
    """The same with a setting that would make it work."""

    @classmethod
    def of(cls, service: Service, name: str) -> "Choice":
        strategy, obstacles = service.strategy(name), dict[str, list[str]]()
        models: list[ChatModel | None] = [*service.models.values()] or [None]
        for model in models:
            if obstacle := service.obstacle(strategy, model):
                obstacles.setdefault(obstacle, []).append(model.name if model else "")
        is_usable = sum(map(len, obstacles.values())) < len(models)
        choice = cls(name, _description(name, strategy), obstacles, is_usable)
        # The form has no place for a setting that an obstacle suggests, but `serve` has.
        if ":" not in name and (setting := SETTING.search(" ".join(obstacles))):
            with suppress(InputError):  # it only looked like one
                mended = Strategy.parse(f"{name}:{setting[0]}")
                if not service.obstacle(mended, models[0]):
                    return replace(choice, mended=mended.label)
        return choice


def _description(name: str, strategy: Strategy) -> str:
    """A changed copy of a strategy has the original's description, which may not hold for it."""
    said = strategy.description
    original = next((key for key, one in STRATEGIES.items() if one.description == said), name)
    return f"A variant of {original}." if said and original != name else said


def router(site: Site) -> APIRouter:
    service, inquiries = site.service, Inquiries()
    site.templates.filters["markdown"] = to_html

    @asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[None]:
        yield
        inquiries.close()

    routes = APIRouter(prefix="/ask", lifespan=lifespan)

    def page(
        request: Request,
        asked: Asked,
        *,
        inquiry: Inquiry | None = None,
        failure: Failure | None = None,
    ) -> Response:
        own = [inquiry.strategy.label] if inquiry else []
        names = dict.fromkeys([service.default_strategy.label, *STRATEGIES, *own])
        return site.page(
            request,
            "ask.html",
            status=failure.status_code if failure else 200,
            asked=asked,
            models=list(service.models),
            choices=[Choice.of(service, name) for name in names],
            problem=failure and failure.detail,
            inquiry=inquiry,
            is_running=inquiry and inquiry.is_running,
        )

    def expired(request: Request) -> Response:
        return page(request, Asked(), failure=Failure(404, EXPIRED))

    def start(request: Request, asked: Asked, earlier: Inquiry | None = None) -> Response:
        try:
            inquiry = inquiries.start(Inquiry(service, asked, earlier))
        except (FolkwaysError, Failure) as error:
            return page(request, asked, failure=Failure.of(error))
        inquiry.searched.wait(SEARCH_SECONDS)
        return RedirectResponse(f"/ask/{inquiry.id}", 303)

    @routes.get("")
    def form(request: Request, asked: Annotated[Asked, Query()]) -> Response:
        return page(request, asked)

    @routes.post("")
    def ask(request: Request, asked: Annotated[Asked, Form()]) -> Response:
        return start(request, asked)

    @routes.get("/{id_}")
    def show(request: Request, id_: str) -> Response:
        inquiry = inquiries.get(id_)
        return page(request, inquiry.asked, inquiry=inquiry) if inquiry else expired(request)

    @routes.get("/{id_}/progress")
    def progress(request: Request, id_: str, shown: str = "") -> Response:
        """The part of the page that changes. It leaves out evidence that is already `shown`."""
        if not (inquiry := inquiries.get(id_)):
            raise Failure(404, EXPIRED)
        context = {"inquiry": inquiry, "is_running": inquiry.is_running, "shown": shown}
        return site.page(request, "inquiry.html", status=200, **context)

    @routes.post("/{id_}/stop")
    def stop(request: Request, id_: str) -> Response:
        if not (inquiry := inquiries.get(id_)):
            return expired(request)
        inquiry.stop()
        return RedirectResponse(f"/ask/{inquiry.id}", 303)

    @routes.post("/{id_}/again")
    def again(request: Request, id_: str) -> Response:
        earlier = inquiries.get(id_)
        return start(request, earlier.asked, earlier) if earlier else expired(request)

    return routes
