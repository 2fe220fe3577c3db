"""An upstream on loopback that speaks Chat Completions, Responses and Messages."""

import json
from dataclasses import dataclass
from itertools import count

from loopback import ChatServer, Handler, Response, completion, delta, events

CALL = {"name": "look", "arguments": "{}"}


@dataclass
class Seen:
    method: str
    path: str
    headers: object
    content: bytes

    @property
    def body(self):
        return json.loads(self.content)

    @property
    def turns(self):
        given = self.body.get("messages") or self.body["input"]
        return [{"role": "user", "content": given}] if isinstance(given, str) else given


def named(*parts):
    body = "".join(f"event: {part['type']}\ndata: {json.dumps(part)}\n\n" for part in parts)
    return Response(200, body, {"Content-Type": "text/event-stream"})


def chat_reply(number, said):
    if isinstance(said, str):
        return completion(said)
    reply = completion(None, finish="tool_calls")
    call = {"id": f"call_{number}", "type": "function", "function": said}
    reply["choices"][0]["message"]["tool_calls"] = [call]
    return reply


def chat_events(reply):
    message = reply["choices"][0]["message"]
    calls = [{"index": 0, **call} for call in message.get("tool_calls", [])]
    first = {"choices": [{"index": 0, "delta": {"role": "assistant", "tool_calls": calls}}]}
    chunks = [first, *map(delta, message["content"] or ""), delta(finish="stop")]
    return events(*(reply | {"object": "chat.completion.chunk"} | chunk for chunk in chunks))


def response_reply(number, said):
    if isinstance(said, str):
        text = {"type": "output_text", "text": said, "annotations": []}
        item = {"type": "message", "role": "assistant", "content": [text]}
    else:
        item = {"type": "function_call", "call_id": f"call_{number}", **said}
    return {
        "id": f"resp_{number}",
        "object": "response",
        "created_at": 0,
        "model": "test",
        "status": "completed",
        "error": None,
        "output": [{"id": f"item_{number}", "status": "completed", **item}],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
    }


def response_events(reply):
    (item,) = reply["output"]
    at = {"output_index": 0, "content_index": 0, "item_id": item["id"]}
    opened = item | {"content": []} if "content" in item else item
    parts = [
        ("created", {"response": reply | {"status": "in_progress", "output": []}}),
        ("output_item.added", {"item": opened}),
    ]
    for part in item.get("content", []):
        parts.append(("content_part.added", {"part": part | {"text": ""}}))
        parts += [("output_text.delta", {"delta": one, "logprobs": []}) for one in part["text"]]
    parts += [("output_item.done", {"item": item}), ("completed", {"response": reply})]
    return [
        {"type": f"response.{kind}", "sequence_number": n, **at, **fields}
        for n, (kind, fields) in enumerate(parts)
    ]


def message_reply(number, said):
    thinking = {"type": "thinking", "thinking": "Hm.", "signature": f"sig_{number}"}
    if isinstance(said, str):
        block = {"type": "text", "text": said}
    else:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": said["name"]}
        block["input"] = json.loads(said["arguments"])
    return {
        "id": f"msg_{number}",
        "type": "message",
        "role": "assistant",
        "model": "test",
        "content": [thinking, block],
        "stop_reason": "end_turn" if isinstance(said, str) else "tool_use",
        "usage": {"input_tokens": 100, "output_tokens": 20},
    }


def message_events(reply):
    parts = [{"type": "ping"}, {"type": "message_start", "message": reply | {"content": []}}]
    for index, block in enumerate(reply["content"]):
        opened = block | {"text": ""} if "text" in block else block
        parts.append({"type": "content_block_start", "index": index, "content_block": opened})
        deltas = ({"type": "text_delta", "text": letter} for letter in block.get("text", ""))
        parts += [{"type": "content_block_delta", "index": index, "delta": one} for one in deltas]
        parts.append({"type": "content_block_stop", "index": index})
    stop = {"delta": {"stop_reason": reply["stop_reason"]}, "usage": {"output_tokens": 20}}
    return [*parts, {"type": "message_delta", **stop}, {"type": "message_stop"}]


FORMS = {
    "/v1/chat/completions": (chat_reply, chat_events),
    "/v1/responses": (response_reply, lambda reply: named(*response_events(reply))),
    "/v1/messages": (message_reply, lambda reply: named(*message_events(reply))),
}


class ThreeApis(ChatServer):
    """`script` has what to say next: text, a tool call such as `CALL`, or a `Response`."""

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = AnyRoute
        self.script, self.seen, self.numbers = [], [], count(1)


class AnyRoute(Handler):
    def answer(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(seen := Seen(self.command, self.path, self.headers, content))
        number = next(self.server.numbers)
        said = self.server.script.pop(0) if self.server.script else f"Reply {number}."
        if isinstance(said, Response):
            self.send(said)
        elif form := FORMS.get(self.path.partition("?")[0]):
            reply = form[0](number, said)
            self.send(form[1](reply) if seen.body.get("stream") else Response(200, reply))
        else:
            self.send(Response(200, {"id": f"other_{number}", "input_tokens": 7}))

    do_GET = do_POST = do_DELETE = answer  # noqa: N815
