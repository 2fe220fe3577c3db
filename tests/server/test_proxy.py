"""The proxy, between the real `openai` SDK and a loopback upstream."""

import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import openai
import pytest
from loopback import Response, completion, delta, events, prompt_of
from serving import served

from folkways import Workspace
from folkways.server.guards import Access

WEDDING = "What do guests drink at a wedding in Egypt?"
PATH = "/v1/chat/completions"
STREAM_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
TOOLS = [{"type": "function", "function": {"name": "look", "parameters": {"type": "object"}}}]
TOOL_CALL = {"id": "c1", "type": "function", "function": {"name": "look", "arguments": "{}"}}


def user(content):
    return {"role": "user", "content": content}


def chat(sdk, text=WEDDING, **options):
    return sdk.chat.completions.create(**{"model": "test", "messages": [user(text)]} | options)


def sdk_for(url, key="none"):
    return openai.OpenAI(base_url=f"{url}/v1", api_key=key, max_retries=0)


def text_of(chunks):
    return "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)


def event(chunk):
    return f"data: {json.dumps(chunk, ensure_ascii=False)}\r\n\r\n".encode()


def test_the_last_turn_is_grounded_and_its_citations_come_back(sdk, upstream):
    upstream.answer = lambda body: "Sharbat [1]."
    reply = chat(sdk, model="openai:test")
    (sent,) = upstream.requests
    assert sent["model"] == "test"
    assert "sharbat" in prompt_of(sent)
    assert prompt_of(sent).endswith(WEDDING)
    assert (reply.choices[0].message.content, reply.usage.total_tokens) == ("Sharbat [1].", 120)
    first = reply.folkways["citations"][0]
    assert (first["number"], first["source"]) == (1, "notes")
    assert reply.folkways["grounded"]


def test_a_stream_has_its_citations_first_and_its_usage_last(sdk, upstream):
    upstream.answer = lambda body: "شربات, of course [1]."
    chunks = list(chat(sdk, stream=True, stream_options={"include_usage": True}))
    assert text_of(chunks) == "شربات, of course [1]."
    assert "sharbat" in chunks[0].folkways["citations"][0]["text"]
    assert not any(chunk.model_extra for chunk in chunks[1:])
    assert chunks[-1].usage.total_tokens == 120


@pytest.mark.parametrize(
    "way",
    [
        {"extra_body": {"folkways": {"culture": "EG"}}},
        {"extra_headers": {"X-Folkways-Culture": "Egypt"}},
        {"extra_headers": {"X-Folkways-Culture": "%D9%85%D8%B5%D8%B1"}},
        {
            "extra_headers": {"X-Folkways-Culture": "JP"},
            "extra_body": {"folkways": {"culture": "EG"}},
        },
        {"messages": [user("I am off to Cairo."), user("What do guests drink at a wedding?")]},
    ],
)
def test_each_way_to_give_the_culture(sdk, upstream, way):
    reply = chat(sdk, "What do guests drink at a wedding?", **way)
    assert [culture["code"] for culture in reply.folkways["cultures"]] == ["EG"]
    assert "sharbat" in prompt_of(upstream.requests[0])
    assert "folkways" not in upstream.requests[0]


def test_a_request_picks_its_strategy(sdk, upstream):
    chat(sdk, extra_body={"folkways": {"strategy": "vanilla"}})
    assert upstream.requests == [{"model": "test", "messages": [user(WEDDING)]}]
    reply = chat(sdk, extra_headers={"X-Folkways-Strategy": "kb:n=1"})
    assert (reply.folkways["strategy"], len(reply.folkways["citations"])) == ("kb:n=1", 1)


def test_all_but_the_last_users_text_passes_unchanged_both_ways(http, upstream):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    body = {
        "model": "test",
        "messages": [
            {"role": "system", "content": "Be brief. \ud83d"},
            user([image, {"type": "text", "text": WEDDING}]),
            {"role": "assistant", "content": None, "tool_calls": [TOOL_CALL]},
            {"role": "tool", "tool_call_id": "c1", "content": "Nothing on Japan."},
        ],
        "tools": TOOLS,
        "response_format": {"type": "json_object"},
        "future_field": {"deep": [1, None]},
    }
    answer = completion('{"drinks": [1]}', logprobs={"content": []}) | {"novel": True}
    upstream.answer = lambda _: Response(200, answer, {"X-Request-Id": "r1", "Set-Cookie": "a=b"})
    reply = http.post(PATH, content=json.dumps(body))

    (sent,) = upstream.requests
    part = sent["messages"][1]["content"][1]
    assert "sharbat" in part["text"]
    assert "square brackets" not in part["text"]  # a reply with a set shape has no room for marks
    part["text"] = WEDDING
    assert sent == body
    assert {key: reply.json()[key] for key in answer} == answer
    assert (reply.headers["x-request-id"], reply.headers.get("set-cookie")) == ("r1", None)


def test_with_nothing_to_add_the_clients_own_bytes_go_upstream(scripted, stocked):
    content = (
        '{ "messages":[{"role":"user","content":"2+2? é"}],\n"model":"test","x":1.50}'.encode()
    )
    with scripted(b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps(completion("4")).encode()) as (url, raw):
        reply = httpx2.post(url + PATH, content=content)
    assert raw.bodies.get_nowait() == content
    assert reply.headers["x-folkways-grounded"] == "false"
    assert "no culture" in reply.json()["folkways"]["notes"][0]


def test_only_the_operators_key_goes_upstream_and_it_never_comes_back(ws, server, monkeypatch):
    access = Access(key="the-access-key")
    with served(ws, "openai:test", base_url=server.url, access=access) as url:
        sdk = sdk_for(url, access.key)
        chat(sdk, extra_headers={"Cookie": "a=b"})
        assert not {"Authorization", "Cookie"} & {name.title() for name in server.headers[0]}
    monkeypatch.setenv("OPENAI_API_KEY", "sk-the-operators")
    with served(ws, "openai:test", base_url=server.url) as url:
        chat(sdk_for(url, "any"))
    assert "Authorization" not in server.headers.pop()
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    server.answer = lambda _: Response(401, {"error": {"message": "Bad key sk-the-operators."}})
    with (
        served(ws, "openai:test", base_url=server.url, access=access) as url,
        pytest.raises(openai.AuthenticationError, match=r"Bad key \*\*\*"),
    ):
        chat(sdk_for(url, access.key))
    assert server.headers[1]["Authorization"] == "Bearer sk-the-operators"


def test_nothing_is_kept_unless_the_request_asks(running, sdk, upstream):
    def stored():
        return len(running[0].db.query("SELECT * FROM replies"))

    upstream.answer = lambda body: "Yes"
    chat(sdk, extra_body={"folkways": {"strategy": "kb-selective"}})
    upstream.requests.clear()
    chat(sdk)
    chat(sdk)
    assert (len(upstream.requests), stored()) == (2, 0)
    cached = {"extra_body": {"folkways": {"cache": True}}, "top_p": 0.5}
    assert "top_p" in chat(sdk, **cached).folkways["notes"][-1]
    assert text_of(chat(sdk, stream=True, **cached)) == "Yes"
    assert (len(upstream.requests), stored()) == (3, 1)
    with pytest.raises(openai.BadRequestError, match="Tools cannot"):
        chat(sdk, tools=TOOLS, **cached)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("sent", "status", "message"),
    [
        (Response(429, {"error": {"message": "Slow down."}}, {"Retry-After": "7"}), 429, "Slow"),
        (Response(400, [{"error": {"code": 400, "message": "In an array."}}]), 400, "an array"),
        (Response(404, {"error": "A bare string."}), 404, "A bare string"),
        (Response(503, "<h1>Down</h1>", {"Content-Type": "text/html"}), 503, "Down"),
        (Response(200, {"error": {"code": 402, "message": "No credit."}}), 402, "No credit"),
        (Response(200, ""), 502, "an empty reply"),
        (Response(307, "", {"Location": "/elsewhere"}), 502, "no completion"),
    ],
)
def test_upstream_errors_keep_their_status_in_openais_shape(
    sdk, upstream, stream, sent, status, message
):
    upstream.answer = lambda body: sent
    with pytest.raises(openai.APIStatusError) as raised:
        chat(sdk, stream=stream)
    assert raised.value.status_code == status
    assert message in raised.value.body["message"]
    assert raised.value.response.headers.get("retry-after") == sent.headers.get("Retry-After")
    assert len(upstream.requests) == 1


def test_an_upstream_that_hangs_up_is_a_502(scripted):
    with scripted(b"") as (url, _), pytest.raises(openai.InternalServerError, match="No complete"):
        chat(sdk_for(url))


@pytest.mark.parametrize(
    ("head", "ending", "message"),
    [
        (b"\r\n", b"", "broke off"),
        (b"\r\n", b'data: {"choices": [{"del', "broke off"),
        (b"Content-Length: 9999\r\n\r\n", b"", "broke off"),
        (b"\r\n", event({"error": {"message": "Overloaded."}}), "Overloaded"),
    ],
)
def test_a_broken_stream_ends_with_an_error(scripted, head, ending, message):
    with scripted(STREAM_HEAD + head + event(delta("Sha")) + ending) as (url, _):
        stream = chat(sdk_for(url), stream=True)
        assert next(stream).choices[0].delta.content == "Sha"
        with pytest.raises(openai.APIError, match=message):
            next(stream)


@pytest.mark.parametrize("ending", [b"", b"data: [DONE]"])
def test_a_finished_stream_in_an_odd_dialect_is_whole(scripted, ending):
    body = b": waiting\n\n" + event(delta("a\u2028b")) + event(delta("c", "stop")) + ending
    with scripted(STREAM_HEAD + b"\r\n" + body) as (url, _):
        assert text_of(chat(sdk_for(url), stream=True)) == "a\u2028bc"
        raw = httpx2.post(url + PATH, json={"messages": [user("Hi")], "stream": True}).text
    assert raw.startswith(": waiting\n\n")
    assert raw.count("data: [DONE]\n\n") == 1


def test_tool_calls_stream_whether_or_not_the_upstream_does(sdk, upstream):
    piece = {"index": 0, "delta": {"tool_calls": [{"index": 0, **TOOL_CALL}]}}
    whole = completion(None, finish="tool_calls")
    whole["choices"][0]["message"]["tool_calls"] = [TOOL_CALL]
    for sent in (events({"choices": [piece]}, delta(finish="tool_calls")), Response(200, whole)):
        upstream.answer = lambda body, sent=sent: sent
        first, *_ = chat(sdk, tools=TOOLS, stream=True)
        (call,) = first.choices[0].delta.tool_calls
        assert (call.index, call.function.name) == (0, "look")


@pytest.mark.parametrize(
    ("fields", "begun", "then"),
    [
        ({}, b"", b""),
        ({"stream": True}, STREAM_HEAD + b"\r\n" + event(delta("Sha")), b""),
        ({"folkways": {"cache": True}}, STREAM_HEAD + b"\r\n", event(delta("la"))),
    ],
)
def test_a_client_that_leaves_cancels_its_upstream_call(scripted, fields, begun, then):
    body = json.dumps({"messages": [user("Hi")], **fields})
    head = f"POST {PATH} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
    with scripted(begun, holds=then, access=Access(max_requests=1)) as (url, raw):
        with socket.create_connection(("127.0.0.1", httpx2.URL(url).port)) as client:
            client.sendall((head + body).encode())
            raw.bodies.get(timeout=60)
            assert "stream" not in fields or b"200 OK" in client.recv(1000)
            refused = httpx2.get(f"{url}/v1/models")
            assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
            assert httpx2.get(f"{url}/healthz").is_success
            assert not raw.hung_up.is_set()
        assert raw.hung_up.wait(60)
        assert sdk_for(url).with_options(max_retries=3).models.list().data  # its place is free


def test_when_retrieval_fails_the_answer_goes_out_ungrounded_and_says_so(stocked, server):
    with served(stocked, "openai:test", base_url=server.url) as url:
        stocked.db.execute("ALTER TABLE documents RENAME TO lost")
        reply = chat(sdk_for(url))
    assert server.requests[0]["messages"] == [user(WEDDING)]
    assert reply.choices[0].message.content == "Hello."
    assert not reply.folkways["grounded"]
    assert "no such table" in reply.folkways["error"]


@pytest.mark.parametrize(
    ("fields", "status", "message"),
    [
        ('"model": "openai:dearer"', 404, "Choose from: openai:test"),
        ('"model": "local:some/folder"', 404, "not served"),
        ('"model": ["test"]', 404, "not served"),
        ('"model": "dearer", "model": "test"', 400, "same key twice"),
        ('"model": "test", "Model": "dearer"', 400, "Remove `Model`"),
        ('"models": ["dearer"]', 400, "Remove `models`"),
        ('"folkways": {"strategy": "search:engine=searxng,url=UPSTREAM"}', 400, "cannot choose"),
        ('"folkways": {"base_url": "UPSTREAM"}', 400, "Unknown folkways option"),
        ('"folkways": {"strategy": "kb:n=1000000"}', 400, "100 documents or fewer"),
        ('"folkways": {"strategy": "atuo"}', 400, "Did you mean 'auto'"),
        ('"folkways": {"culture": "Egyppt"}', 400, "Egypt"),
        ('"folkways": "Egypt"', 400, "Write `folkways` as in"),
        ('"temperature": NaN', 400, "not valid JSON"),
    ],
)
def test_what_a_request_may_not_choose(http, upstream, fields, status, message):
    fields = fields.replace("UPSTREAM", upstream.url)
    reply = http.post(PATH, content=f'{{"messages": {json.dumps([user(WEDDING)])}, {fields}}}')
    assert reply.status_code == status
    assert message in reply.json()["error"]["message"]
    assert not upstream.requests


@pytest.mark.parametrize("content", [b"", b"\xff", b"[]", b'{"messages": ["hi"]}', b"[" * 5000])
def test_a_malformed_body_is_a_400(http, content):
    assert http.post(PATH, content=content).status_code == 400


def test_only_the_served_models_are_listed(sdk):
    assert [model.id for model in sdk.models.list()] == ["openai:test"]
    assert sdk.models.retrieve("test").id == "openai:test"


def test_with_no_model_the_proxy_says_how_to_set_one(ws):
    with served(ws) as url, pytest.raises(openai.InternalServerError, match="serve --model"):
        chat(sdk_for(url))


def test_a_providers_own_search_is_cited(ws, server):
    cited = {"type": "url_citation", "url_citation": {"url": "https://example.org/sharbat"}}
    answer = completion("Sharbat.")
    answer["choices"][0]["message"]["annotations"] = [cited]
    server.answer = lambda body: Response(200, answer)
    with served(ws, "openrouter:test", base_url=server.url, strategy="search-native") as url:
        chunks = list(chat(sdk_for(url), stream=True))
    assert text_of(chunks).startswith("Sharbat")
    assert chunks[0].folkways["citations"][0]["address"] == "https://example.org/sharbat"


def test_concurrent_streams_keep_apart(sdk, upstream):
    upstream.answer = prompt_of
    texts = [f"Say the number {number}." * 3 for number in range(32)]
    with ThreadPoolExecutor(32) as pool:
        assert list(pool.map(lambda t: text_of(chat(sdk, t, stream=True)), texts)) == texts


def test_new_documents_are_found_without_a_restart(stocked, server, cli, tmp_path):
    question = "What is eaten at Nowruz in Iran?"
    (table := tmp_path / "new.csv").write_text(
        "text,culture\nSabzi polo is eaten at Nowruz.,Iran\n"
    )
    with served(stocked, "openai:test", base_url=server.url) as url:
        assert not chat(sdk_for(url), question).folkways["grounded"]
        assert cli("kb", "add", "table", table).code == 0  # through a connection of its own
        assert "Sabzi" in chat(sdk_for(url), question).folkways["citations"][0]["text"]


def test_a_local_model_is_served(stocked):
    pytest.importorskip("transformers", reason="needs the 'local' extra")
    asked = {"model": "google/flan-t5-small", "max_tokens": 12, "temperature": 0}
    with served(stocked, "local:google/flan-t5-small") as url:
        sdk = sdk_for(url)
        reply = chat(sdk, **asked)
        chunks = list(chat(sdk, stream=True, stream_options={"include_usage": True}, **asked))
        with pytest.raises(openai.BadRequestError, match="reads only text"):
            chat(sdk, [{"type": "image_url", "image_url": {"url": "data:,"}}], **asked)
    assert text_of(chunks) == reply.choices[0].message.content != ""
    assert chunks[0].choices[0].delta.role == "assistant"
    assert chunks[0].folkways["grounded"]
    assert chunks[-1].usage == reply.usage
    assert not stocked.db.query("SELECT * FROM replies")


def test_a_locale_names_a_culture(sdk):
    reply = chat(
        sdk, "What do wedding guests drink?", extra_headers={"X-Folkways-Culture": "ar-EG"}
    )
    assert "sharbat" in reply.folkways["citations"][0]["text"]


def test_a_request_of_countless_values_is_refused_unread(http, upstream):
    body = {"model": "test", "messages": [user(WEDDING)], "metadata": [{}] * 300_000}
    reply = http.post(PATH, json=body)
    assert (reply.status_code, upstream.requests) == (413, [])
    assert "limit of 500,000" in reply.json()["error"]["message"]


@pytest.mark.parametrize(("turns", "text"), [(300, "Go on."), (3, "Go on. " * 10_000)])
def test_a_long_conversation_goes_upstream_whole_and_only_its_end_is_read(
    sdk, upstream, turns, text
):
    messages = [user("I am in Egypt."), *[user(text)] * turns, user("What do guests drink?")]
    assert chat(sdk, messages=messages).folkways["cultures"] == []
    assert upstream.requests[0]["messages"] == messages
    assert chat(sdk, messages=[messages[0], *messages[-2:]]).folkways["cultures"] != []


def test_a_stalled_upstream_is_given_up_at_the_timeout(ws, server):
    released = threading.Event()
    server.answer = lambda body: released.wait(60) and "Late."
    with served(Workspace(ws.path, timeout=0.2), "openai:test", base_url=server.url) as url:
        reply = httpx2.post(url + PATH, json={"model": "test", "messages": [user("Hi")]})
    released.set()
    assert reply.status_code == 504
