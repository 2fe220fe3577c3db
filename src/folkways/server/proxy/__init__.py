"""`/v1`: three chat APIs, with the last user turn grounded on its way to the model."""

import logging
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial

from fastapi import APIRouter, FastAPI, Request, Response
from starlette.types import Receive, Scope, Send

from folkways.errors import InputError
from folkways.models.chat import ChatModel
from folkways.models.connection import Server
from folkways.server.failures import Failure, speaks_anthropic
from folkways.server.proxy.answers import compose
from folkways.server.proxy.apis import APIS, CHAT, MESSAGES, RESPONSES, Api, Json
from folkways.server.proxy.client import Client
from folkways.server.proxy.exchange import Exchange
from folkways.server.proxy.parsing import encoded, parse
from folkways.server.proxy.recap import Recap, secret_of
from folkways.server.proxy.relay import connect, relay
from folkways.server.service import Service, provider_of

log = logging.getLogger(__name__)

# These read a conversation and give no answer, so they get its earlier evidence and nothing new.
READING = {
    "/messages/count_tokens": MESSAGES,
    "/responses/input_tokens": RESPONSES,
    "/responses/compact": RESPONSES,
}
STORED = {
    "/responses/{id}": ["GET", "DELETE"],
    "/responses/{id}/cancel": ["POST"],
    "/responses/{id}/input_items": ["GET"],
    "/conversations": ["POST"],
    "/conversations/{id}": ["GET", "POST", "DELETE"],
    "/conversations/{id}/items": ["GET", "POST"],
    "/conversations/{id}/items/{item}": ["GET", "DELETE"],
}
PLAIN_ID = re.compile(r"\w[\w.:=+-]*", re.ASCII)  # with more, it could lead to another route
SERVED = (
    "This server has POST /v1/chat/completions, /v1/responses and /v1/messages, which it grounds, "
    f"and GET /v1/models. It passes on /v1{', /v1'.join(['/embeddings', *READING, *STORED])}. "
    "An OpenAI client's base URL ends in /v1, and an Anthropic client's does not. "
    "/openapi.json lists the routes under /api."
)

# The body passes through unread, so FastAPI cannot describe it.
_OBJECT = {"application/json": {"schema": {"type": "object"}}}
UNTYPED = {
    "requestBody": {"required": True, "content": _OBJECT},
    "responses": {
        "200": {"content": _OBJECT | {"text/event-stream": {}}},
        "default": {"description": "An error, in the API's own shape.", "content": _OBJECT},
    },
}

Handler = Callable[[Request], Awaitable[Response]]
Writer = Callable[[Client], Awaitable[None]]


def router(service: Service) -> APIRouter:
    http = connect()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with http:
            yield

    routes = APIRouter(prefix="/v1", tags=["proxy"], lifespan=lifespan)

    def grounding(api: Api) -> Handler:
        async def answer(request: Request) -> Response:
            """The API's own request and reply, each with an optional `folkways` field."""
            sent, began = await request.body(), time.perf_counter()

            def prepare() -> tuple[Exchange, Json, bytes]:
                exchange = Exchange(service, api, sent, request.headers)
                exchange.ground()
                return exchange, *exchange.outgoing()

            exchange, body, content = await service.in_turn(prepare)
            write: Writer = partial(compose, exchange, body)
            if exchange.upstream:
                write = partial(relay, http, exchange.upstream, request, content)
            return Written(service, api, write, exchange, time.perf_counter() - began)

        return answer

    def reading(api: Api) -> Handler:
        async def read(request: Request) -> Response:
            def prepare() -> tuple[Server, bytes]:
                exchange = Exchange(service, api, sent, request.headers)
                return _upstream(service, exchange.caller.model.name), exchange.outgoing()[1]

            sent = await request.body()
            server, content = await service.in_turn(prepare)
            return Written(service, api, partial(relay, http, server, request, content))

        return read

    async def stored(request: Request) -> Response:
        if not all(map(PLAIN_ID.fullmatch, request.path_params.values())):
            raise Failure(404, "No response or conversation has such an ID.")
        recap = await service.in_turn(
            partial(Recap.of, request.path_params.get("id"), service.memory)
        )
        server = _upstream(service, recap.model)
        if request.method == "DELETE" and list(named := request.path_params) == ["id"]:
            await service.in_turn(partial(service.memory.forget, secret_of(named["id"])))
        return Written(
            service, RESPONSES, partial(relay, http, server, request, await request.body())
        )

    async def embeddings(request: Request) -> Response:
        content = await request.body()
        sent = await service.in_turn(partial(parse, content))
        name = str(sent.get("model"))
        provider, _, bare_name = name.partition(":")
        if provider in map(provider_of, service.models):
            content = encoded(sent | {"model": bare_name}, sent, content)
        server = _upstream(service, name)
        return Written(service, CHAT, partial(relay, http, server, request, content))

    for api in APIS:
        routes.post(f"/{api.path}", name=api.name, openapi_extra=UNTYPED)(grounding(api))
    passed_on = partial(routes.add_api_route, include_in_schema=False)
    passed_on("/embeddings", embeddings, methods=["POST"])
    for path, its_api in READING.items():
        passed_on(path, reading(its_api), methods=["POST"])
    for path, methods in STORED.items():
        passed_on(path, stored, methods=methods)

    @routes.get("/models")
    async def models(request: Request) -> Json:
        """The models that this server was started with."""
        listed = [_described(model, request) for model in service.models.values()]
        more = {"has_more": False} if speaks_anthropic(request) else {"object": "list"}
        return more | {"data": listed}

    @routes.get("/models/{name:path}")
    async def model(name: str, request: Request) -> Json:
        """One of those models, by its name with or without the provider."""
        return _described(service.model(name), request)

    return routes


class Written(Response):
    """A reply that is written as it comes. If it fails midway, its last event says so."""

    def __init__(
        self,
        service: Service,
        api: Api,
        write: Writer,
        exchange: Exchange | None = None,
        added: float = 0,
    ) -> None:
        super().__init__()
        self._metrics = service.metrics
        self._client = partial(Client, api=api, exchange=exchange)
        self._write = write
        self._added = added

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        client = self._client(send)
        try:
            await self._write(client)
        except Exception as error:
            failure = Failure.of(error)
            if failure.status_code in (502, 504):
                client.upstream_error = "stream" if client.started else str(failure.status_code)
            if not client.started:
                raise
            log.warning("A streamed reply failed: %s", error)
            await client.fail(failure)
        finally:
            if exchange := client.exchange:
                report = exchange.report if exchange.is_new else None
                self._metrics.count_grounding(client.api.name, report, self._added)
            if client.upstream_error:
                self._metrics.count_upstream_error(client.api.name, client.upstream_error)
            await client.keep()


def _upstream(service: Service, name: str) -> Server:
    """That of the served model or provider with this name, or else the first that could do."""
    default = service.model(None)

    def preference(model: ChatModel) -> tuple[bool, ...]:
        provider = provider_of(model.name)  # Anthropic has neither embeddings nor responses
        return name != model.bare_name, provider != provider_of(name), provider == "anthropic"

    for model in sorted(service.models.values(), key=preference):
        if server := service.server(model):
            return server
    raise InputError(f"{default.name} has no server that this request could be passed to.")


def _described(model: ChatModel, request: Request) -> Json:
    if speaks_anthropic(request):
        made = "1970-01-01T00:00:00Z"
        return {"id": model.name, "type": "model", "display_name": model.name, "created_at": made}
    return {"id": model.name, "object": "model", "created": 0, "owned_by": provider_of(model.name)}
