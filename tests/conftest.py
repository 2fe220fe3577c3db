import json
import shutil
from dataclasses import dataclass
from functools import cache

import httpcore2
import pytest
import typer
from loopback import ChatServer, prompt_of

import folkways
from folkways.cli import run
from folkways.models.chat import Request
from folkways.resources import resource

OUTSIDE_SETTINGS = [
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_BASE_URL",
    "BRAVE_API_KEY",
    "FOLKWAYS_ACCESS_KEY",
    "FOLKWAYS_OVERRIDES",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "OLLAMA_CONTEXT_LENGTH",
    "OLLAMA_HOST",
    "OPENAI_API_KEY",
    "OPENAI_BASE_URL",
    "OPENROUTER_API_KEY",
]
# Otherwise Chromium calls its maker's servers as it starts.
QUIET_BROWSER = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """No test can spend the developer's money or touch their workspace."""
    for name in OUTSIDE_SETTINGS:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("FOLKWAYS_WORKSPACE", str(tmp_path / "workspace"))


@pytest.fixture(scope="session", autouse=True)
def no_bundled_guides(tmp_path_factory):
    """In this process a test sees only the documents that it adds, unless it asks for `bundled`."""
    (contents := tmp_path_factory.mktemp("guides") / "contents.json").write_text("{}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("folkways.knowledge.bundle.resource", lambda name: contents)
        yield


@pytest.fixture
def bundled(monkeypatch):
    monkeypatch.setattr("folkways.knowledge.bundle.resource", resource)


@pytest.fixture(scope="session", autouse=True)
def built_once():
    """A command does each of these once, but this process runs a thousand commands."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(typer.main, "get_command", cache(typer.main.get_command))
        patch.setattr(httpcore2, "default_ssl_context", cache(httpcore2.default_ssl_context))
        yield


@pytest.fixture
def ws(tmp_path):
    with folkways.Workspace(tmp_path / "workspace") as workspace:
        yield workspace


@pytest.fixture
def server():
    with ChatServer() as server:
        yield server


@pytest.fixture(scope="session")
def embedder():
    from folkways.embeddings.embedders import DEFAULT_EMBEDDER, load_embedder

    return load_embedder(DEFAULT_EMBEDDER)


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET_BROWSER)


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(ws, capsys):
    """Runs a command in this process, on the workspace `ws`."""

    def invoke(*arguments):
        capsys.readouterr()
        code = run([str(argument) for argument in arguments])
        return Result(code, *capsys.readouterr())

    return invoke


@pytest.fixture
def caller(ws, server):
    server.answer = lambda body: prompt_of(body).upper()
    return lambda model="openai:test", **limits: ws.caller(
        model, base_url=server.url, limits=folkways.Limits(**limits)
    )


@pytest.fixture
def call(ws, server):
    caller = ws.caller("openai:test", base_url=server.url)
    return lambda prompt="Hi", on_text=None, **settings: caller.one(
        Request.of(prompt, **settings), on_text=on_text
    )
