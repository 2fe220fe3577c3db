"""Passing a request to the same route of the model's server, and its reply back as it came."""

import json
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from functools import lru_cache
from typing import Any

import httpx2
from starlette.requests import Request

from folkways import __version__
from folkways.errors import ModelError
from folkways.models.connection import CONNECT_SECONDS, Server
from folkways.server.failures import Failure
from folkways.server.proxy.apis import CHAT, MESSAGES, Json, objects
from folkways.server.proxy.client import Client

PASSED_ON = (
    *("anthropic-version", "anthropic-beta", "openai-beta"),  # they choose the API's dialect
    *("traceparent", "tracestate", "b3", "x-b3-", "x-amzn-trace-id", "x-cloud-trace-context"),
    *("x-request-id", "x-client-request-id", "x-correlation-id", "request-id"),
)
PASSED_BACK = (
    *("retry-after", "x-should-retry", "x-ratelimit-", "anthropic-ratelimit-", "openai-"),
    *("x-request-id", "request-id", "traceresponse"),
)
END_OF_EVENT = re.compile(rb"\r\n\r\n|\n\r?\n|\r\r")
DATA = re.compile(rb"(?:\A|(?<=[\r\n]))data: ?([^\r\n]*)")


def connect() -> httpx2.AsyncClient:
    """Connections are not limited here, since the guards limit requests."""
    return httpx2.AsyncClient(
        limits=httpx2.Limits(max_connections=None, keepalive_expiry=4),  # servers often allow 5
        headers={"Content-Type": "application/json", "User-Agent": f"folkways/{__version__}"},
    )


async def relay(
    http: httpx2.AsyncClient, server: Server, request: Request, content: bytes, client: Client
) -> None:
    """One attempt, with the server's own key: retrying is the client's business."""
    try:
        key = server.key(server.address)
    except ModelError as error:
        raise Failure(503, str(error), code="no_upstream_key") from error
    url = _url(server.base_url, request.scope["path"], request.scope["query_string"])
    headers = dict(server.headers) | _among(request.headers, PASSED_ON)
    if key:  # some servers of Anthropic's API read the one, and some the other
        headers["authorization"] = f"Bearer {key}"
        headers |= {"x-api-key": key} if client.api is MESSAGES else {}
    timeout = httpx2.Timeout(server.timeout, connect=min(server.timeout, CONNECT_SECONDS))
    try:
        async with http.stream(
            request.method, url, content=content, headers=headers, timeout=timeout
        ) as reply:
            client.headers |= _among(reply.headers, PASSED_BACK)
            if reply.is_success and "event-stream" in reply.headers.get("content-type", ""):
                await _pass_stream(reply, client, key)
            else:
                await _pass_whole(reply, client, key)
    except httpx2.HTTPError as error:
        raise Failure(
            504 if isinstance(error, httpx2.TimeoutException) else 502,
            f"No complete reply came from {server.address} ({str(error) or type(error).__name__}).",
        ) from error


@lru_cache(maxsize=16)
def _url(base_url: str, path: str, query: bytes) -> httpx2.URL:
    base = httpx2.URL(base_url)
    return base.copy_with(
        path=base.path.rstrip("/") + path.removeprefix("/v1"),
        params=httpx2.QueryParams(query.decode("latin-1")).merge(base.params) or None,
    )


def _among(headers: Any, names: tuple[str, ...]) -> dict[str, str]:
    return {
        name: value
        for name, value in headers.items()
        if name.startswith(names) and value.isascii() and value.isprintable()
    }


async def _pass_whole(reply: httpx2.Response, client: Client, key: str | None) -> None:
    content = await reply.aread()
    if reply.is_success and not client.exchange:
        await client.body(content, reply.status_code)
    elif not (reply.is_success and client.api.is_reply(body := _json_object(content))):
        await _pass_error(reply.status_code, _without_key(content, key), client)
    elif not (client.exchange and client.exchange.streams):
        await client.whole(body)
    elif client.api is CHAT:
        await client.as_stream(body)
    else:
        raise Failure(502, "The model's server sent a whole reply where a stream was asked for.")


async def _pass_error(status: int, content: bytes, client: Client) -> None:
    body = _json_object(content)
    error = body.get("error")
    if status < 400:  # a redirect, or an error inside a 200, which an SDK would take for an answer
        code = error.get("code") if isinstance(error, dict) else None
        status = code if isinstance(code, int) and 400 <= code < 600 else 502
    if not isinstance(error, dict):
        said = error or body.get("message") or content.decode(errors="replace").strip()[:500]
        message = f"The model's server sent no completion, but: {said or 'an empty reply'}"
        body = client.api.error_body(Failure(status, message, code="upstream_error"))
    elif client.api is MESSAGES:  # llama.cpp's server, for one, fails in OpenAI's shape
        body = {"type": "error", **body}
    client.upstream_error = str(status)
    await client.body(json.dumps(body).encode(), status)


async def _pass_stream(reply: httpx2.Response, client: Client, key: str | None) -> None:
    """An SDK takes a stream that breaks off for a whole one, so its end has to be checked."""
    finished: dict[str, bool] = {}
    ended = False
    with suppress(httpx2.TransportError):
        async with aclosing(_events(reply)) as events:
            async for event in events:
                data = b"\n".join(DATA.findall(event))
                chunk = _json_object(data)
                if chunk.get("error") or chunk.get("type") in ("error", "response.failed"):
                    ended, client.upstream_error = True, "stream"
                    await client.event(_without_key(event, key))
                elif data.strip() == b"[DONE]" and (ended or client.api is CHAT):
                    ended = True
                    await client.done()
                else:
                    ended = ended or client.api.is_last(chunk)
                    await (client.chunk(chunk, event) if chunk else client.event(event))
                for choice in objects(chunk.get("choices")):
                    index = str(choice.get("index"))
                    finished[index] = finished.get(index) or bool(choice.get("finish_reason"))
        if not ended and finished and all(finished.values()):
            ended = True
            await client.done()
    if not ended:
        raise Failure(502, "The model's reply broke off before its end.", code="stream_broken")
    await client.end()


async def _events(reply: httpx2.Response) -> AsyncGenerator[bytes, None]:
    """Whole server-sent events. Half of one would spoil the error that has to follow it."""
    pending = b""
    async for piece in reply.aiter_bytes():
        *events, pending = END_OF_EVENT.split(pending + piece)
        for event in events:
            yield event + b"\n\n"
    data = b"\n".join(DATA.findall(pending))
    if data.strip() == b"[DONE]" or _json_object(data):  # it lacks only its blank line
        yield pending.rstrip() + b"\n\n"


def _json_object(content: bytes) -> Json:
    value: Any = None
    with suppress(ValueError, RecursionError):
        value = json.loads(content)
    if isinstance(value, list) and value:  # Gemini wraps its errors in an array
        value = value[0]
    return value if isinstance(value, dict) else {}


def _without_key(content: bytes, key: str | None) -> bytes:
    """Servers quote a wrong key back. A short one is a placeholder, and may be an ordinary word."""
    return content.replace(key.encode(), b"***") if key and len(key) > 7 else content
