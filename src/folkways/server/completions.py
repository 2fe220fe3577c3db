"""A client's chat completion: what it asked for, the grounding it gets, and its reply's way out."""

import json
import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, NoReturn
from urllib.parse import unquote

from pydantic import BaseModel, ConfigDict, ValidationError
from starlette.datastructures import Headers
from starlette.types import Send

from folkways.errors import FolkwaysError, InputError, unknown_name
from folkways.grounding.trace import Citation, Trace
from folkways.models.calls import Caller
from folkways.server.failures import Failure
from folkways.server.service import Service

log = logging.getLogger(__name__)

Json = dict[str, Any]

FIELD = "folkways"
DONE = b"data: [DONE]\n\n"
MOST_VALUES = 500_000  # each takes tens of times its bytes in memory, and no model reads so many


class Choices(BaseModel):
    """The `folkways` field of a request."""

    model_config = ConfigDict(extra="forbid", strict=True)

    culture: str | None = None
    strategy: str | None = None
    cache: bool = False


@dataclass(frozen=True, kw_only=True)
class Completion:
    """A request that is ready for its model."""

    body: Json
    content: bytes
    """`body` as it goes upstream: the client's own bytes, if nothing in it had to change."""
    caller: Caller
    cache: bool
    trace: Trace
    failure: str | None
    """Why grounding failed, if it did."""

    @property
    def streams(self) -> bool:
        return bool(self.body.get("stream"))

    def report(self, citations: list[Citation] | None = None) -> Json:
        """The `folkways` field of the reply."""
        citations = self.trace.citations if citations is None else citations
        return {
            "grounded": bool(citations),
            "strategy": self.trace.strategy,
            "cultures": [asdict(culture) for culture in self.trace.cultures],
            # The model's text goes out untouched, so nobody has looked at which marks it holds.
            "citations": [_without(asdict(citation), "cited") for citation in citations],
            "notes": list(self.trace.notes),
            "error": self.failure,
        }


def prepare(service: Service, content: bytes, headers: Headers) -> Completion:
    """Check a request and ground it. Bad choices are refused; a failure to ground is not fatal."""
    sent = _parse(content)
    choices = _choices(sent.get(FIELD), headers)
    model, strategy = service.model(sent.get("model")), service.strategy(choices.strategy)
    caller = service.caller(model, cache=choices.cache)
    shaped = sent.get("response_format") not in (None, {"type": "text"})
    culture = service.ws.kb.require_culture(choices.culture) if choices.culture else None
    failure = None
    try:
        trace = service.ws.ground(
            sent["messages"], strategy=strategy, culture=culture, cite=not shaped, caller=caller
        )
    except Exception as error:
        failure = str(error) if isinstance(error, FolkwaysError) else repr(error)
        note = f"Grounding failed, so the answer is ungrounded. {failure}"
        log.warning("%s", note)
        trace = Trace(strategy=strategy.label, messages=sent["messages"], notes=(note,))
    body = _without(sent, FIELD) | {"model": model.bare_name, "messages": trace.messages}
    return Completion(
        body=body,
        content=content if body == sent else json.dumps(body).encode(),
        caller=caller,
        cache=choices.cache,
        trace=trace,
        failure=failure,
    )


def _parse(content: bytes) -> Json:
    if sum(map(content.count, b",[{")) > MOST_VALUES:  # quicker than any parser could count them
        message = f"The request has more than the limit of {MOST_VALUES:,} commas and brackets."
        raise Failure(413, message, code="request_too_large")
    try:
        body = json.loads(content, object_pairs_hook=_each_key_once, parse_constant=_no_constant)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The request is not valid JSON: {error}.") from error
    messages = body.get("messages") if isinstance(body, dict) else None
    if not (isinstance(messages, list) and messages and all(type(m) is dict for m in messages)):
        raise InputError(
            'The request needs `messages`, such as [{"role": "user", "content": "…"}].'
        )
    # OpenRouter takes further models in `models`, and servers written in Go ignore a key's case.
    if rivals := [key for key in body if key != "model" and key.casefold() in ("model", "models")]:
        raise InputError(f"A request chooses its model with `model` alone. Remove `{rivals[0]}`.")
    return dict(body)


def _each_key_once(pairs: list[tuple[str, Any]]) -> Json:
    """The upstream server might read the other of two values, which was never checked."""
    if len(table := dict(pairs)) < len(pairs):
        raise ValueError("an object has the same key twice")
    return table


def _no_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a number")


def _choices(field: Any, headers: Headers) -> Choices:
    """The body's choices, or else the headers', which may be in UTF-8 or percent-encoded."""
    try:
        chosen = Choices.model_validate({} if field is None else field)
    except ValidationError as invalid:
        first = invalid.errors()[0]
        if first["type"] == "extra_forbidden":
            raise unknown_name(
                "folkways option", str(first["loc"][0]), Choices.model_fields
            ) from None
        raise InputError(
            'Write `folkways` as in {"culture": "Egypt", "strategy": "auto", "cache": false}.'
        ) from None
    for name in ("culture", "strategy"):
        header = unquote(headers.get(f"x-folkways-{name}", "").encode("latin-1"))
        setattr(chosen, name, getattr(chosen, name) or header)
    return chosen


def _without(table: Json, key: str) -> Json:
    return {name: value for name, value in table.items() if name != key}


class Client:
    """Where a reply goes. Nothing is sent before its first part, so an error keeps its status."""

    def __init__(self, send: Send, report: Json) -> None:
        self.report = report
        self.headers: dict[str, str] = {}
        self.started = False
        self._reported = False
        self._send = send

    async def whole(self, body: Mapping[str, Any], status: int = 200) -> None:
        content = json.dumps({**body, FIELD: self.report} if status == 200 else body).encode()
        await self._start(status, "application/json", {"content-length": str(len(content))})
        await self._send({"type": "http.response.body", "body": content})

    async def chunk(self, chunk: Json, event: bytes | None = None) -> None:
        """The first chunk carries the report. Later ones go as their `event` came, if one did."""
        if not self._reported and not chunk.get("error"):
            chunk, event, self._reported = chunk | {FIELD: self.report}, None, True
        await self.event(event or f"data: {json.dumps(chunk)}\n\n".encode())

    async def event(self, event: bytes) -> None:
        if not self.started:
            await self._start(200, "text/event-stream", {"x-accel-buffering": "no"})
        await self._send({"type": "http.response.body", "body": event, "more_body": True})

    async def end(self) -> None:
        """End a stream."""
        await self._send({"type": "http.response.body", "body": b""})

    async def _start(self, status: int, media_type: str, more: Mapping[str, str]) -> None:
        self.started = True
        grounded = json.dumps(self.report["grounded"])
        own = {"content-type": media_type, "x-folkways-grounded": grounded}
        headers = Headers({**self.headers, **own, **more})
        await self._send({"type": "http.response.start", "status": status, "headers": headers.raw})

    async def as_stream(self, completion: Json) -> None:
        """Send a whole completion to a client that expects a stream."""
        choices = [
            _without(choice, "message") | {"delta": _delta(choice.get("message") or {})}
            for choice in completion["choices"]
        ]
        await self.chunk(completion | {"object": "chat.completion.chunk", "choices": choices})
        await self.event(DONE)
        await self.end()


def _delta(message: Json) -> Json:
    calls = [{"index": at, **call} for at, call in enumerate(message.get("tool_calls") or ())]
    return message | ({"tool_calls": calls} if calls else {})
