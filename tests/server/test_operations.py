"""`/api/ground`, other sites' pages, the health check, metrics and trace IDs."""

import json
import socket
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest
from loopback import ChatServer, Response, error
from prometheus_client.parser import text_string_to_metric_families
from serving import served

from folkways import InputError, Workspace
from folkways.server.guards import Access

WEDDING = "What do guests drink at a wedding in Egypt?"
ASKED = [{"role": "user", "content": WEDDING}]
SITE = "https://app.example.org"


def test_ground_gives_what_the_library_does_and_needs_no_model(stocked):
    image = {"type": "image_url", "image_url": {"url": "data:," + "A" * 2_000_000}}
    messages = [
        {"role": "user", "content": [image, {"type": "text", "text": "Drinks at weddings?"}]}
    ]
    options = {"culture": "Egypt", "cite": False, "strategy": "kb:n=1", "context": 4000}
    with served(stocked) as url:
        got = httpx2.post(f"{url}/api/ground", json={"messages": messages, **options}).json()
    expected = stocked.ground(messages, **options)
    assert got["messages"] == expected.messages != messages
    assert [(c["number"], c["id"]) for c in got["citations"]] == [(1, expected.evidence[0].id)]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({}, "messages"),
        ({"messages": ["Hi"]}, "messages.0"),
        ({"messages": ASKED, "cultur": "Egypt"}, "cultur"),
        ({"messages": ASKED, "culture": "Egyppt"}, "Egypt"),
        ({"messages": ASKED, "strategy": "auto:url=x"}, "cannot choose"),
        ({"messages": ASKED, "strategy": "search-native"}, "Use the proxy"),
    ],
)
def test_ground_names_what_is_wrong(http, body, words):
    reply = http.post("/api/ground", json=body)
    assert reply.status_code == 400
    assert words in reply.json()["error"]["message"]


def test_only_a_named_site_may_call_and_only_the_routes_for_programs(stocked):
    access = Access(key="the-access-key", origins=("HTTPS://App.Example.org:443/",))
    with served(stocked, access=access) as url, httpx2.Client(base_url=url) as http:

        def ask(path, origin, key=access.key):
            headers = {"Origin": origin, "Authorization": f"Bearer {key}"}
            reply = http.get(path, headers=headers)
            return reply.status_code, reply.headers.get("access-control-allow-origin")

        assert ask("/api/graphs", SITE) == (200, SITE)
        assert ask("/api/graphs", SITE, "wrong") == (401, SITE)
        assert ask("/api/graphs", "http://app.example.org") == (403, None)
        assert ask("/knowledge", SITE)[0] == 403


@pytest.mark.parametrize(
    "origin", ["*", "null", "app.example.org", f"{SITE}/chat", "https://*.a.b"]
)
def test_an_origin_is_one_site(origin):
    with pytest.raises(InputError, match="is not an origin"):
        Access(origins=(origin,))


def test_a_page_in_a_browser_can_call_it_once_it_is_named(stocked, browser, tmp_path):
    fetch = """async ([url, messages]) => {
        const headers = {"Content-Type": "application/json", Authorization: "Bearer the-key"};
        const request = {method: "POST", headers, body: JSON.stringify({messages})};
        return fetch(url, request).then(r => r.json()).then(r => r.citations[0].text, () => "shut");
    }"""

    def empty(*arguments):
        return SimpleHTTPRequestHandler(*arguments, directory=tmp_path)

    with ThreadingHTTPServer(("127.0.0.1", 0), empty) as site, browser.new_page() as page:
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        page.goto(origin := f"http://127.0.0.1:{site.server_port}")
        for origins, expected in (((), "shut"), ((origin,), "sharbat")):
            with served(stocked, access=Access(key="the-key", origins=origins)) as url:
                assert expected in page.evaluate(fetch, [f"{url}/api/ground", ASKED])
        site.shutdown()


def vectors(body):
    data = [{"index": n, "embedding": [1.0, len(t) % 7]} for n, t in enumerate(body["input"])]
    return Response(200, {"data": data, "model": "e"})


@pytest.mark.parametrize(
    ("models", "options", "part"),
    [(["openai:gpt-4o"], {}, "upstream key"), ([], {"strategy": "search"}, "grounding")],
)
def test_a_server_that_could_answer_no_request_fails_its_check(stocked, models, options, part):
    with served(stocked, *models, **options) as url:
        assert failing(url) == [part]


def test_metrics_count_what_happened_and_hold_no_ones_words(proxied):
    with proxied(access=Access(key="the-access-key")) as clients:
        for api in ("chat", "messages"):
            clients.say(api, [{"role": "user", "content": f"I am Quillfeather. {WEDDING}"}])
        clients.upstream.script = [error(500, "Quillfeather broke it.")]
        with httpx2.Client(base_url=clients.url, auth=("", clients.key)) as http:
            http.post("/v1/responses", json={"input": "2+2?"})
            http.get("/v1/Quillfeather")
            text = http.get("/metrics").text
        assert httpx2.get(f"{clients.url}/metrics").status_code == 401
    values = {
        (sample.name.removeprefix("folkways_"), *sorted(sample.labels.values())): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    expected = {
        ("requests_total", "/v1/messages", "200"): 1,
        ("requests_total", "/v1/*", "404"): 1,
        ("turns_total", "chat", "grounded"): 1,
        ("turns_total", "responses", "unchanged"): 1,
        ("cultures_total", "EG"): 2,
        ("added_seconds_count", "messages"): 1,
        ("upstream_errors_total", "500", "responses"): 1,
    }
    assert expected.items() <= values.items()
    assert "Quillfeather" not in text


def test_trace_and_request_ids_go_both_ways(clients):
    ids = {"traceparent": f"00-{'a' * 32}-{'b' * 16}-01", "tracestate": "a=1", "x-request-id": "r1"}
    headers, content = ids | {"Cookie": "a=b"}, json.dumps({"messages": ASKED})
    reply = httpx2.post(f"{clients.url}/v1/messages", content=content, headers=headers)
    assert {name: clients.sent.headers[name] for name in ids} == ids
    assert (clients.sent.headers["Cookie"], reply.headers["x-request-id"]) == (None, "r1")


def test_a_server_that_would_call_itself_does_not_start(cli, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://localhost:{port}/v1")
    assert "this very server" in cli("serve", "--model", "openai:test", "--port", port).err


@pytest.fixture
def embedding(proxied, stocked, monkeypatch):
    """A healthy proxy, and the server of its embedder."""
    monkeypatch.setattr("folkways.server.health.SECONDS_BETWEEN_TRIALS", 0)
    with ChatServer(vectors) as embedder:
        (stocked.path / "folkways.toml").write_text(
            f'embedder = "lab:e"\n[servers.lab]\nbase_url = "{embedder.url}"\n'
        )
        (ws := Workspace(stocked.path)).kb.index(rebuild=True)
        with proxied(ws) as clients:
            assert failing(clients.url) == []
            yield clients, embedder


def failing(url):
    reply = httpx2.get(f"{url}/healthz", timeout=120)
    assert (reply.status_code == 503) == ("failing" in reply.json())
    return reply.json().get("failing", [])


def test_a_server_without_its_embedder_fails_its_check_and_says_so(embedding, caplog):
    clients, embedder = embedding
    embedder.answer = lambda body: error(400, f"Invalid input: {body['input']}")
    secret = [{"role": "user", "content": "I am Quillfeather. What do I drink in Egypt?"}]
    assert "words alone" in clients.say("chat", secret)["error"]
    grounded = httpx2.post(f"{clients.url}/api/ground", json={"messages": ASKED})
    assert "words alone" in grounded.json()["error"]
    assert "Quillfeather" not in grounded.text + caplog.text
    assert failing(clients.url) == ["embedder"]
    embedder.answer = vectors
    assert failing(clients.url) == []
    assert clients.say("chat", list(ASKED))["error"] is None


def test_a_silent_embedder_does_not_hold_up_the_check(embedding, monkeypatch):
    monkeypatch.setattr("folkways.server.health.PATIENCE_SECONDS", 0.1)
    clients, embedder = embedding
    released = threading.Event()
    embedder.answer = lambda body: released.wait(60) and vectors(body)
    assert [failing(clients.url), failing(clients.url)] == [["stalled"]] * 2
    released.set()


def test_a_damaged_file_of_conversations_fails_the_check(proxied, stocked):
    (stocked.path / "conversations.db").write_text("Not a database. " * 100)
    with proxied() as clients:
        assert failing(clients.url) == ["conversations"]
        assert clients.say("chat", list(ASKED))["grounded"]
