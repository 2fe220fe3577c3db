"""A key goes to its own provider, or where its owner has sent it, and nowhere else."""

import pytest
from loopback import ChatServer, Response, error

from folkways import ModelError, Workspace
from folkways.models.chat import Request

SECRETS = [
    *("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENROUTER_API_KEY"),
    *("ANTHROPIC_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY"),
]


@pytest.fixture(autouse=True)
def secrets(monkeypatch):
    for name in SECRETS:
        monkeypatch.setenv(name, f"secret-{name}")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway-Token: secret-gateway")


def sent(server):
    assert server.headers
    return {value for headers in server.headers for value in headers.values() if "secret" in value}


@pytest.mark.parametrize("provider", ["openai", "openrouter", "anthropic", "gemini", "ollama"])
def test_no_key_follows_a_base_url(caller, server, provider):
    caller(f"{provider}:test").one(Request.of("Hi"))
    assert sent(server) == set()


def test_nor_to_an_embedder_or_the_doctor(ws, cli, server):
    server.answer = lambda body: Response(200, {"data": [{"index": 0, "embedding": [1.0]}]})
    ws.providers.embedder("openai:small", server.url).embed(["tea"])
    cli("doctor", "--base-url", server.url)
    assert (len(server.headers), sent(server)) == (2, set())


def test_nor_to_a_search_of_geminis_own(caller, server):
    pytest.importorskip("google.genai", reason="needs the gemini extra")
    server.answer = lambda _: Response(
        200, {"candidates": [{"content": {"parts": [{"text": "a"}]}}]}
    )
    caller("gemini:flash").one(Request.of("Hi", web=True))
    assert sent(server) == set()


def test_the_paired_address_gets_the_key_and_another_does_not(ws, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/")
    with ChatServer() as other:
        for number, url in enumerate([None, server.url, other.url]):
            ws.caller("openai:test", base_url=url).one(Request.of(str(number)))
    keys = [headers["Authorization"] for headers in server.headers]
    assert (keys, sent(other)) == (["Bearer secret-OPENAI_API_KEY"] * 2, set())


def test_a_named_server_gets_only_its_own_key(ws, server, monkeypatch):
    monkeypatch.setenv("LAB_KEY", "secret-lab")
    settings = f'[servers.lab]\nbase_url = "{server.url}"\nkey_variable = "LAB_KEY"'
    (ws.path / "folkways.toml").write_text(settings)
    Workspace(ws.path).caller("lab:big").one(Request.of("Hi"))
    assert sent(server) == {"Bearer secret-lab"}


def test_a_server_that_wants_a_key_learns_how_to_get_one(call, server):
    server.answer = lambda body: error(401, "Who?")
    with pytest.raises(ModelError, match=r"No key was sent.*key_variable.*OPENAI_BASE_URL"):
        call()
