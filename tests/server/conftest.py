import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Queue
from select import select

import anthropic
import httpx2
import openai
import pytest
from browsing import KEY, LAPTOP, PATIENCE
from loopback import ChatServer
from sample_graphs import tea_graph
from serving import served
from three_apis import ThreeApis

import folkways

FACTS = [
    "At Egyptian weddings, guests drink sharbat, a sweet rose syrup.",
    "Ful medames, a dish of stewed fava beans, is a common breakfast.",
]


def stock(ws):
    egypt = (ws.cultures.require("Egypt"),)
    ws.kb.replace("notes", [folkways.Document(text=text, cultures=egypt) for text in FACTS])
    ws.graphs.save(tea_graph())
    return ws


@pytest.fixture
def stocked(ws):
    return stock(ws)


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """One workspace, upstream and server for the tests of a module that only read."""
    with (
        folkways.Workspace(tmp_path_factory.mktemp("served")) as ws,
        ChatServer() as upstream,
        served(stock(ws), "openai:test", base_url=upstream.url) as url,
        httpx2.Client(base_url=url, timeout=60) as http,
        openai.OpenAI(base_url=f"{url}/v1", api_key="the-clients-own", max_retries=0) as sdk,
    ):
        yield ws, upstream, http, sdk


@pytest.fixture
def upstream(running):
    server = running[1]
    server.answer = lambda body: "Hello."
    server.requests.clear()
    server.headers.clear()
    return server


@pytest.fixture
def http(running, upstream):
    return running[2]


@pytest.fixture
def sdk(running, upstream):
    return running[3]


@pytest.fixture
def visit(browser, url):
    """Opens a page with the key, and fails if it errs, breaks its policy or asks another host.

    The test's module gives the fixture `url`.
    """
    from playwright.sync_api import expect

    faults, contexts = [], []

    def open_page(path, size=LAPTOP, *, url=url, **options):
        context = browser.new_context(
            base_url=url,
            viewport={"width": size[0], "height": size[1]},
            http_credentials={"username": "", "password": KEY},
            **options,
        )
        contexts.append(context)
        context.set_default_timeout(PATIENCE * 1000)
        context.on("weberror", lambda raised: faults.append(raised.error))
        context.on("console", lambda said: is_refusal(said, url) or faults.append(said.text))
        context.on("request", lambda request: request.url.startswith(url) or faults.append(request))
        page = context.new_page()
        page.goto(path)
        return page

    expect.set_options(timeout=PATIENCE * 1000)
    yield open_page
    expect.set_options(timeout=None)
    for context in contexts:
        context.close()
    assert not faults


def is_refusal(said, url):
    """Of a page, which a test may ask for. That of a script or a stylesheet is a fault."""
    return "status of 4" in said.text and not said.location["url"].startswith(f"{url}/static/")


class Scripted(BaseHTTPRequestHandler):
    """Writes exact bytes, and then repeats those it `holds` with until the other side hangs up."""

    def do_POST(self):
        self.server.bodies.put(self.rfile.read(int(self.headers["Content-Length"])))
        self.wfile.write(self.server.reply)
        if self.server.holds is not None:
            with suppress(ConnectionError):
                while not select([self.connection], [], [], 0.01)[0]:
                    self.wfile.write(self.server.holds)
            self.server.hung_up.set()

    def log_message(self, *_):
        pass


@pytest.fixture
def scripted(ws):
    """Gives the URL of a proxy, and the upstream behind it that sends `reply`."""

    @contextmanager
    def start(reply=b"", *, holds=None, **options):
        with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as raw:
            raw.reply, raw.holds = reply, holds
            raw.bodies, raw.hung_up = Queue(), threading.Event()
            threading.Thread(target=raw.serve_forever, args=[0.01], daemon=True).start()
            base_url = f"http://127.0.0.1:{raw.server_port}/v1"
            with served(ws, "openai:test", base_url=base_url, **options) as url:
                yield url, raw
            raw.shutdown()

    return start


@dataclass
class Clients:
    """The real SDKs, with a proxy and a `ThreeApis` behind them."""

    url: str
    upstream: ThreeApis
    key: str = "the-clients-own"

    def __post_init__(self):
        options = {"api_key": self.key, "max_retries": 0}
        self.openai = openai.OpenAI(base_url=f"{self.url}/v1", **options)
        self.anthropic = anthropic.Anthropic(base_url=self.url, **options)

    @property
    def sent(self):
        return self.upstream.seen[-1]

    def say(self, api, history, *, stream=False, **options):
        """Send a conversation, add the reply to it as an application would, and give the report."""
        options = {"model": "test"} | options
        if api == "responses":
            reply = self._reply(self.openai.responses, stream, "response", input=history, **options)
            history += [item.to_dict() for item in reply.output]
        elif api == "messages":
            options |= {"messages": history, "max_tokens": 99}
            reply = self._reply(self.anthropic.messages, stream, "message", **options)
            history.append({"role": "assistant", "content": [b.to_dict() for b in reply.content]})
        else:
            chat = self.openai.chat.completions
            reply = self._reply(chat, stream, "completion", messages=history, **options)
            history.append(reply.choices[0].message.to_dict())
        return reply.folkways

    def _reply(self, resource, stream, noun, **options):
        if not stream:
            return resource.create(**options)
        with resource.stream(**options) as events:
            return getattr(events, f"get_final_{noun}")()


@pytest.fixture
def proxied(stocked):
    """Starts a proxy, as often as a test likes, before one upstream."""
    with ThreeApis() as upstream:

        @contextmanager
        def start(ws=stocked, model="openai:test", access=None):
            with served(ws, model, base_url=upstream.url, access=access) as url:
                yield Clients(url, upstream, *filter(None, [access and access.key]))

        start.upstream = upstream
        yield start


@pytest.fixture
def clients(proxied):
    with proxied() as started:
        yield started


@pytest.fixture(params=["chat", "responses", "messages"])
def api(request):
    return request.param
