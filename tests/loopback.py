"""An OpenAI-compatible server on loopback, whose replies a test chooses."""

import json
import re
import sys
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from folkways.models.chat import Request


@dataclass
class Response:
    """An exact HTTP response. A body that is not a string is sent as JSON."""

    status: int = 200
    body: object = ""
    headers: dict = field(default_factory=dict)


def completion(content, *, finish="stop", usage=None, **choice):
    """The body of a chat completion."""
    message = {"role": "assistant", "content": content}
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "model": "test",
        "choices": [{"index": 0, "message": message, "finish_reason": finish, **choice}],
        "usage": usage or {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120},
    }


def events(*chunks, done=True):
    """A stream of server-sent events."""
    lines = [json.dumps(chunk) for chunk in chunks] + ["[DONE]"] * done
    body = "".join(f"data: {line}\n\n" for line in lines)
    return Response(200, body, {"Content-Type": "text/event-stream"})


def delta(content=None, finish=None):
    return {"choices": [{"index": 0, "delta": {"content": content}, "finish_reason": finish}]}


def error(status, message, headers=None, **fields):
    return Response(status, {"error": {"message": message, **fields}}, headers or {})


def in_turn(*responses):
    remaining = list(responses)
    return lambda body: remaining.pop(0)


def requests(count, **settings):
    return [Request.of(f"q{n}", **settings) for n in range(count)]


def prompt_of(body):
    """The last turn of a request."""
    return body["messages"][-1]["content"]


class ChatServer(ThreadingHTTPServer):
    """`answer(body)` gives text, a dict or list to send as JSON text, or a `Response`."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, answer=lambda body: "Hello."):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer = answer
        self.requests = []
        self.headers = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # tests do kill their clients
            super().handle_error(request, client_address)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        self.server.headers.append(self.headers)
        response = self.server.answer(body)
        if not isinstance(response, Response):
            text = response if isinstance(response, str) else json.dumps(response)
            response = (
                self.streamed(text) if body.get("stream") else Response(200, completion(text))
            )
        self.send(response)

    def send(self, response):
        data = response.body if isinstance(response.body, str) else json.dumps(response.body)
        headers = {"Content-Type": "application/json", **response.headers}
        self.send_response(response.status)
        for name, value in {**headers, "Content-Length": len(data.encode())}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data.encode())

    def do_GET(self):
        self.server.headers.append(self.headers)
        self.send(Response(200, {"object": "list", "data": [{"id": "test", "object": "model"}]}))

    def streamed(self, text):
        pieces = [delta(piece) for piece in re.findall(".{1,3}", text, re.DOTALL)]
        usage = {"choices": [], "usage": completion(text)["usage"]}
        return events(*pieces, delta(finish="stop"), usage)

    def log_message(self, *_):
        pass
