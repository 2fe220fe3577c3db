"""Who is let in. Every listener here is on loopback, whatever its `Access` says."""

import os
import signal
import socket
import subprocess
import sys

import httpx2
import pytest
from serving import served

from folkways.errors import InputError
from folkways.server.app import listen
from folkways.server.guards import Access

KEY = "a-long-random-secret"
GUARDED = ["/", "/ask", "/v1/models", "/api/graphs", "/openapi.json", "/static/site.css"]


@pytest.fixture
def keyed(ws):
    access = Access(key=KEY, names=("lab.example.org",), max_body=1000)
    with served(ws, access=access) as url, httpx2.Client(base_url=url) as http:
        yield http


@pytest.mark.parametrize("where", [{"host": "0.0.0.0"}, {"host": ""}, {"names": ("example.org",)}])
def test_beyond_loopback_a_key_is_needed(where):
    with pytest.raises(InputError, match="Set FOLKWAYS_ACCESS_KEY"):
        Access(**where)
    assert KEY not in repr(Access(key=KEY, **where))


def test_the_command_refuses_before_it_listens(cli, monkeypatch):
    monkeypatch.setattr("folkways.server.app.listen", lambda *_: pytest.fail("It listened."))
    result = cli("serve", "--host", "0.0.0.0")
    assert result.code == 1
    assert "needs an access key" in result.err


def test_a_port_in_use_is_one_line(cli):
    with listen("127.0.0.1", 0) as taken:
        result = cli("serve", "--port", taken.getsockname()[1])
    assert result.code == 1
    assert "Choose another --port" in result.err


def test_the_command_starts_with_no_model_and_stops_quietly():
    command = [sys.executable, "-m", "folkways", "serve", "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | {"FOLKWAYS_ACCESS_KEY": KEY}, **pipes) as run:
        try:
            url = run.stdout.readline().split()[-1]
            assert url.startswith("http://127.0.0.1:")
            assert httpx2.get(f"{url}/api/graphs", timeout=60).status_code == 401
        finally:
            run.send_signal(signal.SIGINT)
        errors = run.stderr.read()
    assert run.returncode == 0
    assert "serve --model" in errors
    assert "Traceback" not in errors
    assert KEY not in errors


def test_the_key_guards_every_route_but_health(keyed):
    assert keyed.get("/healthz").json() == {"status": "ok"}
    for path in [*GUARDED, "/missing", "/healthz/", "/rate"]:
        for wrong in (b"", b"Bearer wrong", b"Basic !", b"Basic \xe9", KEY.encode()):
            reply = keyed.get(path, headers={b"Authorization": wrong})
            assert (reply.status_code, reply.json()["error"]["code"]) == (401, "invalid_api_key")
    for path in GUARDED:
        assert keyed.get(path, headers={"Authorization": f"Bearer {KEY}"}).is_success
        assert keyed.get(path, auth=("anyone", KEY)).is_success


def test_raters_need_no_key_and_reach_nothing_else(keyed):
    for path in ("/rate/no-such-link", "/rate/%2e%2e/api/graphs", "/rate/..%2fstatic/site.css"):
        reply = keyed.get(path, headers={"Accept": "text/html"})
        assert reply.status_code == 404
        assert "/knowledge" not in reply.text


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8765"}, 200),
        ({"Host": "[::1]:8765"}, 200),
        ({"Host": "localhost.example.org"}, 403),
        ({"Host": "example.org@localhost"}, 403),
        ({"Host": "localhost:8765", "Origin": "http://localhost:8765"}, 200),
        ({"Host": "localhost:8765", "Origin": "http://localhost:3000"}, 403),
        ({"Origin": "https://example.org"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin_are_checked(http, headers, status):
    assert http.get("/v1/models", headers=headers).status_code == status


def test_a_named_host_is_answered_even_behind_a_proxy_that_renames_it(keyed):
    for headers in ({"Host": "Lab.example.org"}, {"Origin": "https://lab.example.org"}):
        assert keyed.get("/v1/models", headers=headers, auth=("", KEY)).is_success


def test_an_open_server_answers_to_addresses_and_its_own_name_only():
    access = Access(host="0.0.0.0", key=KEY)
    assert access.answers_to("192.0.2.7")
    assert access.answers_to(socket.gethostname().lower())
    assert not access.answers_to("example.org")


def test_a_large_body_gets_413_whether_or_not_it_states_its_size(keyed):
    for content in (b" " * 1001, iter([b" " * 600] * 2)):
        assert keyed.post("/api/ask", content=content, auth=("", KEY)).status_code == 413
    assert keyed.post("/api/ask", content=b" " * 1000, auth=("", KEY)).status_code == 400


def test_413_does_not_wait_for_the_body(http):
    with socket.create_connection(("127.0.0.1", http.base_url.port), timeout=30) as client:
        client.sendall(b"POST /ask HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999\r\n\r\n")
        assert client.recv(100).startswith(b"HTTP/1.1 413")
