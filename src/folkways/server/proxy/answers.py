"""A completion answered through the call layer: by a model with no server, the cache or a search.

That layer knows text, a schema, a temperature and a length, so the reply is composed here.
"""

import secrets
import time
from typing import Any, Literal

import anyio
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from folkways.errors import CallError, InputError
from folkways.grounding.answers import answer
from folkways.models.chat import OnText, Reply
from folkways.server.failures import Failure
from folkways.server.proxy.apis import Json
from folkways.server.proxy.client import Client
from folkways.server.proxy.exchange import Exchange
from folkways.server.report import report_of
from folkways.server.service import stop_if_left, with_a_model


class Schema(BaseModel):
    shape: Json = Field(alias="schema")


class ResponseFormat(BaseModel):
    type: Literal["text", "json_object", "json_schema"] = "text"
    json_schema: Schema | None = None


class ChatFields(BaseModel):
    """The fields of a request that have an effect here. Any other is named in the reply's notes."""

    model_config = ConfigDict(extra="allow")

    model: str
    messages: list[Json]
    stream: bool | None = None
    stream_options: Json | None = None
    temperature: float | None = Field(None, ge=0)
    max_tokens: int | None = Field(None, ge=1)
    max_completion_tokens: int | None = Field(None, ge=1)
    seed: int | None = None
    n: Literal[1] | None = None
    response_format: ResponseFormat | None = None

    @classmethod
    def of(cls, body: Json) -> "ChatFields":
        if body.get("tools") or body.get("functions"):
            raise InputError("Tools cannot be used with a local model, `cache` or search-native.")
        try:
            return cls.model_validate(body)
        except ValidationError as invalid:
            first = invalid.errors()[0]
            raise InputError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}.") from None

    def for_request(self, *, cache: bool) -> dict[str, Any]:
        form = self.response_format or ResponseFormat()
        schema = form.json_schema.shape if form.json_schema else {"type": "object"}
        draw = 0 if cache else secrets.randbits(31)
        return {
            "schema": None if form.type == "text" else schema,
            "temperature": self.temperature,
            "max_tokens": self.max_completion_tokens or self.max_tokens,
            "sample": draw if self.seed is None else self.seed,
        }


async def compose(exchange: Exchange, body: Json, client: Client) -> None:
    settings = ChatFields.of(body)
    if ignored := settings.model_extra:
        exchange.report["notes"].append(f"These fields had no effect: {', '.join(ignored)}.")
    heading = {
        "id": f"chatcmpl-{secrets.token_hex(12)}",
        "object": "chat.completion.chunk" if exchange.streams else "chat.completion",
        "created": int(time.time()),
        "model": exchange.caller.model.bare_name,
    }

    async def say(text: str, finish: str | None = None) -> None:
        delta = {"content": text} | ({} if client.started else {"role": "assistant"})
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        await client.chunk(heading | {"choices": [choice]})

    def on_text(text: str) -> None:
        stop_if_left(text)
        if text and exchange.streams:
            anyio.from_thread.run(say, text)

    request = settings.for_request(cache=exchange.cache)
    reply = await with_a_model(lambda: _call(exchange, request, on_text))
    if not exchange.streams:
        message = {"role": "assistant", "content": reply.text}
        choice = {"index": 0, "message": message, "finish_reason": reply.finish}
        await client.whole(heading | {"choices": [choice], "usage": _usage(reply)})
        return
    await say("", reply.finish)
    if (settings.stream_options or {}).get("include_usage"):
        await client.chunk(heading | {"choices": [], "usage": _usage(reply)})
    await client.done()
    await client.end()


def _call(exchange: Exchange, request: Json, on_text: OnText) -> Reply:
    trace, caller = exchange.trace, exchange.caller
    if trace.web:  # its citations are known only at the end, and have to go out first
        found = answer(trace, trace.request(**request), caller, on_text=None, cites=True)
        exchange.report |= report_of(trace, found.citations, None) | {
            "notes": exchange.report["notes"]
        }
        on_text(found.text)
        used = found.usage
        return Reply(found.text, input_tokens=used.input_tokens, output_tokens=used.output_tokens)
    try:
        return caller.one(trace.request(**request), on_text=on_text).reply or Reply("")
    except CallError as error:
        # A model in this process is never overloaded: what it cannot do lies in the request.
        raise Failure(502 if "://" in caller.model.endpoint else 400, str(error)) from error


def _usage(reply: Reply) -> Json | None:
    if reply.input_tokens is None or reply.output_tokens is None:
        return None
    return {
        "prompt_tokens": reply.input_tokens,
        "completion_tokens": reply.output_tokens,
        "total_tokens": reply.input_tokens + reply.output_tokens,
    }
