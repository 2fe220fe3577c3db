"""Web search against loopback stand-ins, for what the real servers at hand cannot be made to do."""

import json
import time
from dataclasses import replace
from urllib.parse import parse_qsl, urlsplit

import httpx2
import pytest
from loopback import ChatServer, Handler, Response

import folkways
from folkways.errors import InputError, SearchError
from folkways.grounding.question import Question
from folkways.plugins import Engine, Strategy

WEDDING = "What do guests drink at a wedding in Egypt?"
SHERBET = "Wedding guests in Egypt drink a rose sherbet & sing."


class SearchHandler(Handler):
    def do_GET(self):  # noqa: N802
        address = urlsplit(self.path)
        self.server.requests.append({"path": address.path, **dict(parse_qsl(address.query))})
        self.server.headers.append(self.headers)
        response = self.server.answer(self.server.requests[-1])
        data = response.body if isinstance(response.body, str) else json.dumps(response.body)
        self.send_response(response.status)
        for name, value in {**response.headers, "Content-Length": len(data.encode())}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data.encode())


@pytest.fixture
def engine(monkeypatch):
    """Answers as SearXNG and as Brave at once."""
    monkeypatch.setenv("BRAVE_API_KEY", "secret-key")
    with ChatServer() as engine:
        engine.RequestHandlerClass = SearchHandler
        engine.url = engine.url.removesuffix("/v1")
        marked = "Wedding <strong>guests</strong> in Egypt drink a rose sherbet &amp; sing."
        page = {"url": f"{engine.url}/page", "content": marked, "description": marked}
        others = [{"url": "javascript:alert(1)", "content": "Egypt has ports."}, {"url": None}]
        body = {"results": [*others, page], "web": {"results": [page]}}
        engine.answer = lambda query: Response(200, body)
        yield engine


def ground(ws, engine, name, question=WEDDING, strategy="search"):
    messages = [{"role": "user", "content": question}]
    (ws.path / "folkways.toml").write_text(f'[search]\nengine = "{name}"\nurl = "{engine.url}"')
    return folkways.Workspace(ws.path).ground(messages, strategy=strategy)


def test_results_are_reranked_and_no_page_is_fetched(ws, engine):
    trace = ground(ws, engine, "searxng")
    assert [(hit.text, hit.address) for hit in trace.evidence] == [
        (SHERBET, f"{engine.url}/page"),
        ("Egypt has ports.", ""),
    ]
    assert [(query["path"], query["language"], query["q"]) for query in engine.requests] == [
        ("/search", "en-EG", "Egypt guests drink wedding"),
        ("/search", "ar-EG", "مصر guests drink wedding"),
    ]
    assert (ws.kb.count(), ws.db.query("SELECT * FROM replies")) == (0, [])


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("在中国，人们早餐一般吃什么？", "中国 早餐 吃"),
        ("日本の結婚式では何を飲みますか？", "日本 結婚式 飲"),
    ],
)
def test_a_question_without_spaces_becomes_keywords(ws, engine, question, words):
    ground(ws, engine, "searxng", question)
    assert [query["q"] for query in engine.requests] == [words]


@pytest.mark.parametrize(
    ("place", "sent"),
    [
        ("Japan", [("JP", "en"), ("JP", "jp")]),
        ("Ethiopia", [("ALL", "en")]),
        ("Bali", [("ID", "en")]),
    ],
)
def test_brave_gets_only_the_regions_and_languages_that_it_knows(ws, engine, place, sent):
    trace = ground(ws, engine, "brave", f"What do guests drink in {place}?")
    assert [(query["country"], query["search_lang"]) for query in engine.requests] == sent
    assert engine.headers[0]["X-Subscription-Token"] == "secret-key"
    assert [hit.text for hit in trace.evidence] == [SHERBET]


@pytest.mark.parametrize(("limits", "left"), [("1, 2000", "0, 900"), ("50, 0", "0, 0")])
def test_brave_waits_out_its_limit_for_the_second(ws, engine, limits, left):
    good = engine.answer
    headers = {"Limit": limits, "Remaining": left, "Reset": "0, 99999"}
    busy = Response(429, {}, {f"X-RateLimit-{name}": value for name, value in headers.items()})
    engine.answer = lambda query: good(query) if engine.requests[1:] else busy
    assert ground(ws, engine, "brave").evidence


def test_brave_may_find_nothing_and_needs_a_key(ws, engine, monkeypatch):
    engine.answer = lambda query: Response(200, {"type": "search"})
    assert ground(ws, engine, "brave").retrieved == []
    monkeypatch.delenv("BRAVE_API_KEY")
    with pytest.raises(InputError, match="Set BRAVE_API_KEY"):
        ground(ws, engine, "brave")


@pytest.mark.parametrize(
    ("name", "response", "cause"),
    [
        ("searxng", Response(403), "search.formats"),
        ("searxng", Response(429), "limiter"),
        ("searxng", Response(302, "", {"Location": "/elsewhere"}), "redirects"),
        ("searxng", Response(200, "<html>"), "not JSON"),
        ("searxng", Response(200, {"results": [7]}), "expected fields"),
        ("wikipedia", Response(200, {"error": {"code": "busy", "info": "Later"}}), "reports busy"),
        ("wikipedia", Response(429, "", {"Retry-After": "600"}), "in 600 s"),
        ("brave", Response(422, {"error": {"code": "VALIDATION"}}), "Check the key"),
        ("brave", Response(429, {"error": {"code": "QUOTA_LIMITED"}}), "quota is spent"),
        ("brave", Response(429, {}, {"X-RateLimit-Remaining": "1, 0"}), "quota is spent"),
    ],
)
def test_an_outage_is_reported_as_one(ws, engine, name, response, cause):
    engine.answer = lambda query: response
    with pytest.raises(SearchError, match=cause) as outage:
        ground(ws, engine, name)
    assert len(engine.requests) == 1
    assert "secret-key" not in str(outage.value)


@pytest.mark.parametrize(
    "hiccup",
    [
        Response(503),
        Response(200, {"error": {"code": "cirrussearch-too-busy-error", "info": "Later"}}),
        None,  # silence
    ],
)
def test_a_hiccup_is_an_outage_only_the_third_time(ws, engine, monkeypatch, hiccup):
    monkeypatch.setattr("folkways.grounding.web.engine._client", lambda: httpx2.Client(timeout=0.5))
    monkeypatch.setattr("folkways.models.failures.LONGEST_BACKOFF_SECONDS", 0)
    found = Response(200, {"query": {"pages": [{"title": "Sherbet", "extract": SHERBET}]}})

    def fail():
        return hiccup or time.sleep(0.8) or found

    engine.answer = lambda query: found if engine.requests[1:] else fail()
    assert ground(ws, engine, "wikipedia").evidence
    engine.requests.clear()
    engine.answer = lambda query: fail()
    with pytest.raises(SearchError):
        ground(ws, engine, "wikipedia")
    assert len(engine.requests) == 3


@pytest.mark.parametrize(("place", "edition"), [("the Philippines", "tl"), ("Norway", "no")])
def test_an_edition_is_asked_by_wikimedias_name_for_it(ws, engine, place, edition):
    engine.url += "/{language}"
    ground(ws, engine, "wikipedia", f"What do guests drink in {place}?")
    assert {query["path"] for query in engine.requests} == {"/en/api.php", f"/{edition}/api.php"}


def test_braves_key_does_not_follow_a_strategys_address(ws, engine):
    ws.ground(
        [{"role": "user", "content": WEDDING}], strategy=f"search:engine=brave,url={engine.url}"
    )
    assert "X-Subscription-Token" not in engine.headers[0]


def test_a_wiki_is_told_who_calls_and_may_lack_an_edition(ws, engine, caplog):
    pages = [{"title": "Sherbet", "extract": SHERBET, "index": 1}]
    found = Response(200, {"query": {"pages": pages}})
    engine.answer = lambda query: found if query["path"] == "/en/api.php" else Response(404)
    strategy = f"search:engine=wikivoyage,url={engine.url}/{{language}},contact=me@example.org"
    assert ws.ground([{"role": "user", "content": WEDDING}], strategy=strategy).evidence
    assert engine.headers[0]["User-Agent"] == f"Folkways/{folkways.__version__} (me@example.org)"
    assert caplog.text.count("no edition in the language 'ar'") == 1


def test_auto_turns_to_the_web_only_when_local_evidence_is_thin(stocked, engine):
    assert ground(stocked, engine, "searxng", strategy="auto").evidence
    assert engine.requests == []
    trace = ground(stocked, engine, "searxng", "Is there singing at weddings in Peru?", "auto")
    assert engine.requests
    assert {hit.kind for hit in trace.retrieved} == {"web"}
    assert "Egypt has ports." not in [hit.text for hit in trace.evidence]


def test_auto_works_round_an_outage_and_says_so_but_a_run_stops(ws, add, engine, caplog):
    add("facts", "Egypt", ["Wedding guests drink sharbat."])
    engine.answer = lambda query: Response(500)
    strategy = f"auto:thin=2,engine=searxng,url={engine.url}"
    trace = ws.ground([{"role": "user", "content": WEDDING}], strategy=strategy)
    assert len(trace.evidence) == 1
    assert "unavailable" in trace.notes[0]
    assert "unavailable" in caplog.text
    with pytest.raises(SearchError):
        list(ws.pipeline.prepare([Question(WEDDING)], strategy))


@pytest.mark.parametrize(
    ("table", "kept"),
    [
        ('engine = "searxng"', True),
        ('engine = "brave"', False),
        ('engine = "brave"\nkeep = true', True),
    ],
)
def test_a_resumed_run_gets_the_same_passages_or_says_why_not(ws, engine, caplog, table, kept):
    (ws.path / "folkways.toml").write_text(f'[search]\nurl = "{engine.url}"\n{table}')

    def run():
        with folkways.Workspace(ws.path) as again:
            return list(again.pipeline.prepare([Question(WEDDING)], "search"))

    first = run()
    engine.answer = lambda query: Response(200, {"results": []})
    assert (run() == first) == kept
    assert ("may get other passages" in caplog.text) != kept


def test_results_that_format_5_kept_are_still_found(ws):
    key = "c8a84db25abe7978117fa747cd8813fb"  # as that release made it
    results = json.dumps([[SHERBET, "https://example.org/sherbet"]])
    ws.db.execute(
        "INSERT INTO replies (key, model, request, text, finish, likelihoods, search)"
        " VALUES (?, 'search:almanac', '{}', ?, 'stop', '{}', 'null')",
        [key, results],
    )

    class Almanac(Engine):
        name, default_url = "almanac", "http://127.0.0.1/almanac"

        def search(self, query):
            return []

    strategy = replace(Strategy.parse("search:language=en"), engine=Almanac())
    (trace,) = ws.pipeline.prepare([Question(WEDDING)], strategy)
    assert [hit.text for hit in trace.evidence] == [SHERBET]


@pytest.mark.parametrize(
    ("table", "fix"),
    [
        ('engin = "brave"', "Did you mean 'engine'"),
        ('engine = "searxng"', "Set `url`"),
        ('engine = "searxng"\nurl = "localhost:8888"', "http://"),
        ('engine = "searxng"\nkeep = "yes"', "true or false"),
    ],
)
def test_a_bad_search_table_names_its_fix(ws, cli, flags, table, fix):
    (ws.path / "folkways.toml").write_text(f"[search]\n{table}")
    result = cli("ask", WEDDING, "--strategy", "search", *flags)
    assert result.code == 1
    assert fix in result.err
