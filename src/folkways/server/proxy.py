"""`/v1`: OpenAI's Chat Completions, with the last user turn grounded on its way to the model."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial

import anyio
from fastapi import APIRouter, FastAPI, Request, Response
from starlette.types import Receive, Scope, Send

from folkways.models.chat import ChatModel
from folkways.server.answers import compose
from folkways.server.completions import Client, Completion, Json, prepare
from folkways.server.failures import Failure
from folkways.server.relay import connect, relay
from folkways.server.service import Service

log = logging.getLogger(__name__)

GROUNDED_AT_ONCE = 12  # each thread keeps a database connection, and so costs memory

# The body passes through unread, so FastAPI cannot describe it.
_OBJECT = {"application/json": {"schema": {"type": "object"}}}
UNTYPED = {
    "requestBody": {"required": True, "content": _OBJECT},
    "responses": {
        "200": {"content": _OBJECT | {"text/event-stream": {}}},
        "default": {"description": "An error, in OpenAI's shape.", "content": _OBJECT},
    },
}

Writer = Callable[[Completion, Client], Awaitable[None]]


def router(service: Service) -> APIRouter:
    http, threads = connect(), anyio.CapacityLimiter(GROUNDED_AT_ONCE)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with http:
            yield

    routes = APIRouter(prefix="/v1", tags=["proxy"], lifespan=lifespan)

    @routes.post("/chat/completions", openapi_extra=UNTYPED)
    async def chat_completions(request: Request) -> Response:
        """OpenAI's request and reply, each with an optional `folkways` field."""
        grounding = partial(prepare, service, await request.body(), request.headers)
        completion = await anyio.to_thread.run_sync(grounding, limiter=threads)
        server = service.server(completion.caller.model)
        if server is None or completion.cache or completion.trace.web:
            return Written(compose, completion)
        return Written(partial(relay, http, server), completion)

    @routes.get("/models")
    async def models() -> Json:
        """The models that this server was started with."""
        return {"object": "list", "data": [_described(model) for model in service.models.values()]}

    @routes.get("/models/{name:path}")
    async def model(name: str) -> Json:
        """One of those models, by its name with or without the provider."""
        return _described(service.model(name))

    return routes


class Written(Response):
    """A reply that is written as it comes. If it fails midway, its last event says so."""

    def __init__(self, write: Writer, completion: Completion) -> None:
        super().__init__()
        self._write = write
        self._completion = completion

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        client = Client(send, self._completion.report())
        try:
            await self._write(self._completion, client)
        except Exception as error:
            if not client.started:
                raise
            log.warning("A streamed reply failed: %s", error)
            await client.chunk(Failure.of(error).body)
            await client.end()


def _described(model: ChatModel) -> Json:
    provider = model.name.partition(":")[0]
    return {"id": model.name, "object": "model", "created": 0, "owned_by": provider}
