"""What sets the three chat APIs apart. A request is never translated from one to another."""

import json
from typing import Any

from folkways.errors import InputError
from folkways.grounding.conversation import last_text, with_text
from folkways.server.failures import Failure

Json = dict[str, Any]


class Api:
    name: str
    path: str
    """Under `/v1`, here and upstream."""
    field = "messages"
    system: str | None = None
    """The field that holds the system prompt, if that is not among the messages."""

    def messages(self, body: Json) -> list[Json]:
        messages = body.get(self.field)
        if not (isinstance(messages, list) and messages and objects(messages) == messages):
            raise InputError(
                f'The request needs `{self.field}`, such as [{{"role": "user", "content": "…"}}].'
            )
        return messages

    def with_messages(self, body: Json, messages: list[Json]) -> Json:
        return body | {self.field: messages}

    def with_room(self, turn: Json) -> Json:
        """A user's turn, such that evidence belongs in its last text."""
        return turn

    def grounded(self, turn: Json, pieces: list[str]) -> Json:
        """The turn, with its own last text between these."""
        return with_text(turn, last_text(turn).join(pieces))

    def is_reply(self, body: Json) -> bool:
        raise NotImplementedError

    def said(self, part: Json) -> list[Json]:
        """What a reply, or one event of it, says: as messages, or as pieces of one."""
        raise NotImplementedError

    def is_last(self, event: Json) -> bool:
        """Whether a stream that ends here is whole."""
        return False

    def error_body(self, failure: Failure) -> Json:
        return failure.body

    def error_event(self, failure: Failure, after: Json) -> Json:
        return self.error_body(failure)


class ChatCompletions(Api):
    name, path = "chat", "chat/completions"

    def is_reply(self, body: Json) -> bool:
        return bool(objects(body.get("choices")))

    def said(self, part: Json) -> list[Json]:
        first = [choice for choice in objects(part.get("choices")) if not choice.get("index")]
        return objects([choice.get("message") or choice.get("delta") for choice in first])


class Responses(Api):
    name, path, field, system = "responses", "responses", "input", "instructions"

    def messages(self, body: Json) -> list[Json]:
        if isinstance(given := body.get(self.field), str):
            return [{"role": "user", "content": given}]
        return [] if given in (None, []) else super().messages(body)

    def with_messages(self, body: Json, messages: list[Json]) -> Json:
        if isinstance(body.get(self.field), str):
            return body | {self.field: messages[0]["content"]}
        return super().with_messages(body, messages) if messages else body

    def is_reply(self, body: Json) -> bool:
        return body.get("object") == "response" or isinstance(body.get("output"), list)

    def said(self, part: Json) -> list[Json]:
        if part.get("type") == "response.output_text.delta":
            return [{"content": part.get("delta")}]
        if part.get("type") == "response.output_item.added":
            return [item | {"content": None} for item in objects([part.get("item")])]
        return objects(part.get("output"))

    def is_last(self, event: Json) -> bool:
        return event.get("type") in ("response.completed", "response.incomplete")

    def error_event(self, failure: Failure, after: Json) -> Json:
        # The API's own error event is flat, but the SDK raises only on one with an `error`.
        last = after.get("sequence_number")
        place = {"type": "error", "sequence_number": last + 1 if isinstance(last, int) else 0}
        return {**failure.body["error"], **failure.body, **place}


class Messages(Api):
    name, path, system = "messages", "messages", "system"

    def with_room(self, turn: Json) -> Json:
        """The pipeline puts evidence in an empty last text without the user's words."""
        return self.grounded(turn, [])

    def grounded(self, turn: Json, pieces: list[str]) -> Json:
        """A block of its own at the end, so that none with a cache mark, or before one, changes."""
        content = turn.get("content")
        blocks = content if isinstance(content, list) else [{"type": "text", "text": content}]
        return turn | {"content": [*blocks, {"type": "text", "text": "".join(pieces)}]}

    def is_reply(self, body: Json) -> bool:
        return isinstance(body.get("content"), list)

    def said(self, part: Json) -> list[Json]:
        if deltas := objects([part.get("delta")]):
            return [{"content": deltas[0].get("text")}]
        return [{"content": part.get("content") or [part.get("content_block")]}]

    def is_last(self, event: Json) -> bool:
        return event.get("type") == "message_stop"

    def error_body(self, failure: Failure) -> Json:
        return failure.anthropic_body


CHAT, RESPONSES, MESSAGES = APIS = ChatCompletions(), Responses(), Messages()


def has_set_shape(body: Json) -> bool:
    """Whether the reply must be JSON or a tool call, which has no place for citation marks."""
    forms = [body.get("response_format"), body.get("output_format")]
    forms += [one.get("format") for one in objects([body.get("text"), body.get("output_config")])]
    if any(form.get("type") != "text" for form in objects(forms)):
        return True
    choice = body.get("tool_choice") or body.get("function_call") or "auto"
    if isinstance(choice, dict):
        (allowed, *_) = objects([choice.get("allowed_tools"), choice])
        choice = allowed.get("mode") or choice.get("type")
    return choice not in ("auto", "none")


def as_event(data: Json) -> bytes:
    """A server-sent event. Anthropic's SDK skips one that has no name."""
    name = f"event: {data['type']}\n" if str(data.get("type", "\n")).isprintable() else ""
    return f"{name}data: {json.dumps(data)}\n\n".encode()


def objects(values: Any) -> list[Json]:
    """The objects in what should be an array of them."""
    return [value for value in values if type(value) is dict] if isinstance(values, list) else []
