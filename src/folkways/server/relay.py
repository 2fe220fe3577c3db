"""Passing a completion to an OpenAI-compatible server, and its reply back as it came."""

import json
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Any

import httpx2

from folkways import __version__
from folkways.errors import ModelError
from folkways.models.connection import CONNECT_SECONDS, Server
from folkways.server.completions import DONE, Client, Completion, Json
from folkways.server.failures import Failure

PASSED_BACK = ("retry-after", "x-request-id", "x-should-retry", "x-ratelimit-", "openai-")
END_OF_EVENT = re.compile(rb"\r\n\r\n|\n\r?\n|\r\r")
DATA = re.compile(rb"(?:\A|(?<=[\r\n]))data: ?([^\r\n]*)")


def connect() -> httpx2.AsyncClient:
    """Connections are not limited here, since the guards limit requests."""
    return httpx2.AsyncClient(
        limits=httpx2.Limits(max_connections=None, keepalive_expiry=4),  # servers often allow 5
        headers={"Content-Type": "application/json", "User-Agent": f"folkways/{__version__}"},
    )


async def relay(
    http: httpx2.AsyncClient, server: Server, completion: Completion, client: Client
) -> None:
    """One attempt, with none of the client's headers: retrying is the client's own business."""
    model = completion.caller.model.name
    try:
        key = server.key(model)
    except ModelError as error:
        raise Failure(503, str(error), code="no_upstream_key") from error
    base = httpx2.URL(server.base_url)
    url = base.copy_with(path=f"{base.path.rstrip('/')}/chat/completions")
    headers = {**server.headers, **({"Authorization": f"Bearer {key}"} if key else {})}
    timeout = httpx2.Timeout(server.timeout, connect=min(server.timeout, CONNECT_SECONDS))
    try:
        async with http.stream(
            "POST", url, content=completion.content, headers=headers, timeout=timeout
        ) as reply:
            client.headers |= {
                name: value
                for name, value in reply.headers.items()
                if name.startswith(PASSED_BACK) and value.isascii()
            }
            if reply.is_success and "event-stream" in reply.headers.get("content-type", ""):
                await _pass_stream(reply, client, key)
            else:
                await _pass_whole(reply, client, key, streams=completion.streams)
    except httpx2.HTTPError as error:
        raise Failure(
            504 if isinstance(error, httpx2.TimeoutException) else 502,
            f"No complete reply came from {server.address} for {model} "
            f"({str(error) or type(error).__name__}).",
        ) from error


async def _pass_whole(
    reply: httpx2.Response, client: Client, key: str | None, *, streams: bool
) -> None:
    body = _json_object(await reply.aread())
    if reply.is_success and _choices(body):
        await (client.as_stream(body) if streams else client.whole(body))
    else:
        await _pass_error(reply.status_code, _without_key(reply.content, key), client)


async def _pass_error(status: int, content: bytes, client: Client) -> None:
    body = _json_object(content)
    error = body.get("error")
    if status < 400:  # a redirect, or an error inside a 200, which an SDK would take for an answer
        code = error.get("code") if isinstance(error, dict) else None
        status = code if isinstance(code, int) and 400 <= code < 600 else 502
    if not isinstance(error, dict):
        said = error or body.get("message") or content.decode(errors="replace").strip()[:500]
        message = f"The model's server sent no completion, but: {said or 'an empty reply'}"
        body = Failure(status, message, code="upstream_error").body
    await client.whole(body, status)


async def _pass_stream(reply: httpx2.Response, client: Client, key: str | None) -> None:
    """An SDK takes a stream that breaks off for a whole one, so its end has to be checked."""
    finished: dict[str, bool] = {}
    ended = False
    with suppress(httpx2.TransportError):
        async with aclosing(_events(reply)) as events:
            async for event in events:
                data = b"\n".join(DATA.findall(event))
                chunk = _json_object(data)
                ended = ended or data.strip() == b"[DONE]" or bool(chunk.get("error"))
                for choice in _choices(chunk):
                    index = str(choice.get("index"))
                    finished[index] = finished.get(index) or bool(choice.get("finish_reason"))
                event = _without_key(event, key) if chunk.get("error") else event
                await (client.chunk(chunk, event) if chunk else client.event(event))
        if not ended and finished and all(finished.values()):
            ended = True
            await client.event(DONE)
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


def _choices(body: Json) -> list[Json]:
    choices = body.get("choices")
    return [c for c in choices if isinstance(c, dict)] if isinstance(choices, list) else []


def _without_key(content: bytes, key: str | None) -> bytes:
    """Servers quote a wrong key back. A short one is a placeholder, and may be an ordinary word."""
    return content.replace(key.encode(), b"***") if key and len(key) > 7 else content
