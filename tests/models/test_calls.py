"""The call layer: cache, rate limits and concurrency."""

import threading
from types import SimpleNamespace

import pytest
from loopback import ChatServer, Response, completion, prompt_of, requests

from folkways import ModelError
from folkways.models import failures
from folkways.models.chat import Request
from folkways.models.replies import UnreadableReply, read_json


def test_the_cache_tells_apart_everything_that_changes_a_reply(ws, caller, server):
    settings = [{}, {"temperature": 0}, {"temperature": 1}, {"max_tokens": 9}, {"sample": 1}]
    settings += [{"schema": {"type": "object"}}, {"options": ["A"]}]
    distinct = [Request.of("q", **each) for each in settings]
    for _ in range(2):
        list(caller().map(distinct))
        caller("openai:other").one(distinct[0])
    assert len(server.requests) == len(distinct) + 1
    with ChatServer() as elsewhere:
        assert not ws.caller("openai:test", base_url=elsewhere.url).one(distinct[0]).cached


@pytest.mark.parametrize(
    "bad",
    [
        Response(400, {"error": {"message": "No."}}),
        Response(200, completion(None, finish="length")),
        Response(200, completion("<think>Never finished")),
        Response(200, {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}),
    ],
)
def test_a_failed_or_empty_reply_costs_only_itself_and_is_not_cached(caller, server, bad):
    server.answer = lambda body: bad if prompt_of(body) == "q1" else "Fine."
    assert [outcome.value for outcome in caller().map(requests(3))] == ["Fine.", None, "Fine."]
    server.answer = lambda body: "Mended."
    assert [outcome.value for outcome in caller().map(requests(3))] == ["Fine.", "Mended.", "Fine."]


def test_an_unreadable_reply_is_drawn_again_once(caller, server):
    replies = ["Sorry!", '{"dish": "pho"}']
    server.answer = lambda body: replies.pop(0)
    for _ in range(2):
        (outcome,) = caller().map(requests(1), lambda reply: read_json(reply.text))
        assert outcome.value == {"dish": "pho"}
    assert len(server.requests) == 2


def test_web_replies_are_cached_only_on_request(ws, server):
    for keep_web, calls in [(False, 1), (False, 2), (True, 3), (True, 3)]:
        caller = ws.caller("openrouter:a/b", base_url=server.url, keep_web=keep_web)
        caller.one(Request.of("q", web=True))
        assert len(server.requests) == calls


def test_cost_is_the_list_price_or_unknown(caller, ws):
    known, unknown = caller("openai:gpt-4o"), caller("openai:test")
    for each in (known, unknown):
        list(each.map(requests(2)))
    assert known.usage.cost == pytest.approx(2 * (100 * 2.5 + 20 * 10) / 1e6)
    assert unknown.usage.cost is None
    assert str(unknown.usage) == "2 calls, 240 tokens, cost unknown"
    stored = ws.db.query(
        "SELECT DISTINCT input_tokens, cost FROM replies WHERE model = 'openai:test'"
    )
    assert [tuple(row) for row in stored] == [(100, None)]


def test_calls_overlap_up_to_the_concurrency_and_come_back_in_order(caller, server):
    together, room = threading.Barrier(4, timeout=20), threading.Semaphore(4)

    def answer(body):
        assert room.acquire(blocking=False)
        together.wait()
        room.release()
        return prompt_of(body)

    server.answer = answer
    outcomes = caller(concurrency=4).map(requests(12))
    assert [outcome.value for outcome in outcomes] == [f"q{n}" for n in range(12)]


@pytest.mark.parametrize("limit", [{"requests_per_minute": 600}, {"tokens_per_minute": 120_000}])
def test_rate_limits_space_the_calls(caller, limit, monkeypatch):
    waits = []
    monkeypatch.setattr("folkways.models.limits.time", SimpleNamespace(monotonic=lambda: 0.0))
    monkeypatch.setattr(
        "folkways.models.calls.Halt.sleep", lambda _, seconds: waits.append(seconds)
    )
    list(caller(**limit).map(requests(5, max_tokens=199)))
    assert sorted(waits) == pytest.approx([0, 0.1, 0.2, 0.3, 0.4])


def test_a_spent_quota_stops_the_calls_that_wait(caller, server):
    server.answer = lambda body: Response(429, {"error": {"type": "insufficient_quota"}})
    with pytest.raises(ModelError, match="spent"):
        list(caller(concurrency=2).map(requests(50)))
    assert len(server.requests) <= 2


def test_a_server_that_stays_down_stops_the_run(caller, server, monkeypatch):
    monkeypatch.setattr(failures, "LONGEST_BACKOFF_SECONDS", 0.001)
    server.answer = lambda body: Response(500, "Down")
    with pytest.raises(ModelError, match="in a row"):
        list(caller(concurrency=1).map(requests(50)))
    assert len({prompt_of(body) for body in server.requests}) == 5


@pytest.mark.parametrize(
    "text",
    [
        '{"a": [1]}',
        'Sure [see below]:\n```json\n{"a": [1]}\n```\nEnjoy!',
        'Here it is: {"a": [1]} I hope {that} helps.',
        "{'a': [1,],}",
        '{"a": [1',
    ],
)
def test_json_is_found_in_untidy_replies(text):
    assert read_json(text) == {"a": [1]}


@pytest.mark.parametrize("text", ["", "I cannot help [sorry].", "42", "[" * 100_000])
def test_text_without_json_is_unreadable(text):
    with pytest.raises(UnreadableReply):
        read_json(text)
