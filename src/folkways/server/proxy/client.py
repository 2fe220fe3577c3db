"""A reply's way out."""

import json
from collections.abc import Mapping

import anyio
from starlette.datastructures import Headers
from starlette.types import Send

from folkways.server.failures import Failure
from folkways.server.proxy.apis import Api, Json, as_event, objects
from folkways.server.proxy.exchange import Exchange
from folkways.server.proxy.parsing import FIELD, without

DONE = b"data: [DONE]\n\n"


class Client:
    """Nothing is sent before a reply's first part, so that an error keeps its status.

    `exchange` is None where the reply is no model's answer, and so gets no report.
    """

    def __init__(self, send: Send, api: Api, exchange: Exchange | None) -> None:
        self.api = api
        self.exchange = exchange
        self.headers: dict[str, str] = {}
        self.started = False
        self.upstream_error: str | None = None
        """The status of the upstream's failure, or `stream`."""
        self._send = send
        self._latest: Json = {}
        self._unkept = False

    async def whole(self, reply: Json) -> None:
        self._hear(reply)
        self.upstream_error = "200" if reply.get("status") == "failed" else None
        await self.keep()
        await self.body(json.dumps(self._reported(reply)).encode())

    async def body(self, content: bytes, status: int = 200) -> None:
        await self._start(status, "application/json", {"content-length": str(len(content))})
        await self._send({"type": "http.response.body", "body": content})

    async def chunk(self, chunk: Json, event: bytes | None = None) -> None:
        """The first and the last may carry the report. Others go as their `event` came."""
        is_first = not self._latest and chunk.get("type") != "ping"
        is_last = self.api.is_last(chunk)
        self._hear(chunk)
        if is_first or self._latest:
            self._latest = chunk
        if is_last:
            await self.keep()
        # An SDK builds its final result from the reply inside one of these.
        inner = [name for name in ("response", "message") if objects([chunk.get(name)])]
        if self.exchange and (is_first or (is_last and inner)):
            chunk = chunk | {name: self._reported(chunk[name]) for name in inner}
            chunk, event = self._reported(chunk) if is_first else chunk, None
        await self.event(event or as_event(chunk))
        if is_first:  # for a client that cuts the reply short and goes on at once
            await self.keep()

    async def event(self, event: bytes) -> None:
        if not self.started:
            await self._start(200, "text/event-stream", {"x-accel-buffering": "no"})
        await self._send({"type": "http.response.body", "body": event, "more_body": True})

    async def done(self) -> None:
        """Say that a chat completion's stream is whole."""
        await self.keep()
        await self.event(DONE)

    async def fail(self, failure: Failure) -> None:
        """End a stream with an error."""
        await self.event(as_event(self.api.error_event(failure, self._latest)))
        await self.end()

    async def end(self) -> None:
        await self._send({"type": "http.response.body", "body": b""})

    async def as_stream(self, completion: Json) -> None:
        """Send a whole chat completion to a client that expects a stream."""
        choices = [
            without(choice, "message") | {"delta": _delta(choice.get("message") or {})}
            for choice in objects(completion["choices"])
        ]
        await self.chunk(completion | {"object": "chat.completion.chunk", "choices": choices})
        await self.done()
        await self.end()

    async def keep(self) -> None:
        """Before a reply's end goes out, since the next turn may follow at once."""
        if self.exchange and self._unkept:
            self._unkept = False
            with anyio.CancelScope(shield=True):  # a client that leaves may keep half a reply
                await anyio.to_thread.run_sync(self.exchange.keep)

    def _hear(self, part: Json) -> None:
        if self.exchange:
            self.exchange.hear(part)
            self._unkept = True

    def _reported(self, part: Json) -> Json:
        return part | {FIELD: self.exchange.report} if self.exchange else part

    async def _start(self, status: int, media_type: str, more: Mapping[str, str]) -> None:
        self.started = True
        own = {"content-type": media_type}
        if self.exchange:
            own["x-folkways-grounded"] = "true" if self.exchange.report["grounded"] else "false"
        headers = Headers({**self.headers, **own, **more})
        await self._send({"type": "http.response.start", "status": status, "headers": headers.raw})


def _delta(message: Json) -> Json:
    calls = [{"index": at, **call} for at, call in enumerate(message.get("tool_calls") or ())]
    return message | ({"tool_calls": calls} if calls else {})
