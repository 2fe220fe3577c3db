from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from folkways.errors import InputError
from folkways.files import download, downloads
from folkways.knowledge.sources import SOURCES

BODY = b"text,culture\nTea first.,Iran\n"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.send_response({"/absent": 404, "/moved": 302}.get(self.path.partition(".")[0], 200))
        self.send_header("Location", "/a.csv")
        self.send_header("Content-Type", "text/html" if "login" in self.path else "text/csv")
        self.send_header("Content-Length", str(len(BODY) + 5 * ("cut" in self.path)))
        self.end_headers()
        self.wfile.write(BODY)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("FOLKWAYS_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_file_is_fetched_once(server):
    paths = [download(f"{server.url}/{folder}/a.csv", by_hand="") for folder in "xxy"]
    assert [(path.name, path.read_bytes()) for path in paths] == [("a.csv", BODY)] * 3
    assert server.asked == ["/x/a.csv", "/y/a.csv"]


def test_a_redirect_is_followed(server):
    assert download(f"{server.url}/moved.csv", by_hand="").read_bytes() == BODY
    assert server.asked == ["/moved.csv", "/a.csv"]


def test_a_download_has_a_limit(server, monkeypatch):
    monkeypatch.setattr(downloads, "MAX_FILE", 10)
    with pytest.raises(InputError, match="larger than the limit"):
        download(f"{server.url}/a.csv", by_hand="")


def test_only_web_addresses_are_fetched(server, tmp_path):
    (path := tmp_path / "a.csv").write_bytes(BODY)
    with pytest.raises(InputError, match="Cannot download file:"):
        download(path.as_uri(), by_hand="")


@pytest.mark.parametrize(
    ("name", "cause"), [("absent", "404"), ("login", "web page"), ("cut", "ended before")]
)
def test_a_failure_keeps_nothing_and_says_where_else_to_look(server, tmp_path, name, cause):
    with pytest.raises(InputError, match=f"{cause}.*by hand: ask the authors"):
        download(f"{server.url}/{name}.csv", by_hand="ask the authors")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_source_fetches_its_files(server):
    (path,) = replace(SOURCES["mango"], downloads=(f"{server.url}/a.csv",)).fetch()
    assert path.read_bytes() == BODY
    with pytest.raises(InputError, match=r"cultural-csk/mango.*kb add mango PATH"):
        replace(SOURCES["mango"], downloads=(f"{server.url}/absent",)).fetch()
