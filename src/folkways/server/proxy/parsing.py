"""Reading a client's request, and what it chooses of Folkways."""

import json
from typing import Any, NoReturn
from urllib.parse import unquote

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import PydanticSerializationError, to_json
from starlette.datastructures import Headers

from folkways.errors import InputError, unknown_name
from folkways.server.failures import Failure
from folkways.server.proxy.apis import Json

FIELD = "folkways"
MOST_VALUES = 500_000  # each takes tens of times its bytes in memory, and no model reads so many


class Choices(BaseModel):
    """The `folkways` field of a request."""

    model_config = ConfigDict(extra="forbid", strict=True)

    culture: str | None = None
    strategy: str | None = None
    cite: bool = True
    cache: bool = False

    @classmethod
    def of(cls, body: Json, headers: Headers) -> "Choices":
        """The body's, or else the headers', which may be in UTF-8 or percent-encoded."""
        try:
            chosen = cls.model_validate({} if body.get(FIELD) is None else body[FIELD])
        except ValidationError as invalid:
            first = invalid.errors()[0]
            if first["type"] == "extra_forbidden":
                raise unknown_name(
                    "folkways option", str(first["loc"][0]), cls.model_fields
                ) from None
            raise InputError(
                'Write `folkways` as in {"culture": "Egypt", "strategy": "auto", "cite": false}.'
            ) from None
        for name in ("culture", "strategy"):
            header = unquote(headers.get(f"x-folkways-{name}", "").encode("latin-1"))
            setattr(chosen, name, getattr(chosen, name) or header)
        if "cite" not in chosen.model_fields_set:
            if (cite := headers.get("x-folkways-cite", "true").lower()) not in ("true", "false"):
                raise InputError("X-Folkways-Cite is true or false.")
            chosen.cite = cite == "true"
        return chosen


def parse(content: bytes) -> Json:
    # Quicker than any parser could count them.
    if len(content) > MOST_VALUES and sum(map(content.count, b",[{")) > MOST_VALUES:
        message = f"The request has more than the limit of {MOST_VALUES:,} commas and brackets."
        raise Failure(413, message, code="request_too_large")
    try:
        body = json.loads(content, object_pairs_hook=_each_key_once, parse_constant=_no_constant)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The request is not valid JSON: {error}.") from error
    if not isinstance(body, dict):
        raise InputError("The request must be a JSON object.")
    # OpenRouter takes further models in `models`, and servers written in Go ignore a key's case.
    if rivals := [key for key in body if key != "model" and key.casefold() in ("model", "models")]:
        raise InputError(f"A request chooses its model with `model` alone. Remove `{rivals[0]}`.")
    return body


def encoded(body: Json, sent: Json, content: bytes) -> bytes:
    """The client's own bytes, if nothing in them had to change."""
    if body == sent:
        return content
    try:
        return to_json(body)  # a third of the time, which tells in a long conversation
    except PydanticSerializationError:  # half of an emoji, as JavaScript's `slice` leaves one
        return json.dumps(body).encode()


def without(table: Json, key: str) -> Json:
    return {name: value for name, value in table.items() if name != key}


def _each_key_once(pairs: list[tuple[str, Any]]) -> Json:
    """The upstream server might read the other of two values, which was never checked."""
    if len(table := dict(pairs)) < len(pairs):
        raise ValueError("an object has the same key twice")
    return table


def _no_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a number")
