"""Responses and Messages beside Chat Completions, under the clients that people use."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import anthropic
import httpx2
import openai
import pytest
from loopback import Response
from pydantic import BaseModel
from serving import served
from three_apis import CALL, message_events, message_reply, named, response_events, response_reply

from folkways import Workspace
from folkways.server.guards import Access

WEDDING = "What do guests drink at a wedding in Egypt?"
BREAKFAST = "What is a common breakfast there?"
MARKS = "square brackets"
PATHS = {"chat": "/v1/chat/completions", "responses": "/v1/responses", "messages": "/v1/messages"}


def user(content):
    return {"role": "user", "content": content}


def post(clients, api, turns, **fields):
    body = {"model": "test", "input" if api == "responses" else "messages": turns, **fields}
    return httpx2.post(clients.url + PATHS[api], json=body)


@pytest.mark.parametrize("stream", [False, True])
def test_each_api_is_grounded_on_its_own_route(clients, api, stream):
    clients.upstream.script = ["شربات [1]."]
    report = clients.say(api, history := [user(WEDDING)], stream=stream)
    assert clients.sent.path == PATHS[api]
    assert "sharbat" in report["citations"][0]["text"]
    assert report["citations"][0]["text"] in str(clients.sent.turns)
    assert "شربات [1]." in str(history[-1])


def test_a_string_stays_a_string_and_instructions_may_name_the_culture(clients):
    question, setting = "What do guests drink at a wedding?", "The user lives in Egypt."
    clients.openai.responses.create(model="test", input=question, instructions=setting)
    assert clients.sent.body["input"].endswith(question)
    assert "sharbat" in clients.sent.body["input"]
    assert clients.sent.body["instructions"] == setting
    system = [{"type": "text", "text": setting}]
    assert clients.say("messages", [user(question)], system=system)["grounded"]
    assert clients.sent.body["system"] == system


def test_in_messages_the_evidence_follows_the_clients_blocks_and_changes_none(clients):
    image = {"type": "image", "source": {"type": "url", "url": "https://example.org/a.png"}}
    blocks = [image, {"type": "text", "text": WEDDING, "cache_control": {"type": "ephemeral"}}]
    post(clients, "messages", [user(blocks), {"role": "assistant", "content": "They"}], novel=[1])
    *own, added = clients.sent.turns[0]["content"]
    assert (own, set(added)) == (blocks, {"type", "text"})
    assert "sharbat" in added["text"]
    assert WEDDING not in added["text"]
    assert (clients.sent.turns[1]["content"], clients.sent.body["novel"]) == ("They", [1])


def test_in_responses_only_the_users_text_changes(clients):
    text = {"type": "input_text", "text": WEDDING, "prompt_cache_breakpoint": {"mode": "explicit"}}
    items = [
        {"type": "reasoning", "encrypted_content": "xyz", "summary": []},
        {"role": "assistant", "phase": "final_answer", "content": "Hello."},
        {"type": "message", **user([text, {"type": "input_image", "image_url": "data:,"}])},
    ]
    post(clients, "responses", items, prompt_cache_key="k")
    sent = clients.sent.body
    assert "sharbat" in sent["input"][2]["content"][0]["text"]
    sent["input"][2]["content"][0]["text"] = WEDDING
    assert sent == {"model": "test", "input": items, "prompt_cache_key": "k"}


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("responses", '"input": "2+2? é"'),
        ("responses", '"prompt": {"id": "p1"}'),
        (
            "responses",
            '"input": [{"type": "function_call_output", "call_id": "c", "output": "Egypt"}]',
        ),
        ("messages", '"messages": [{"role": "user", "content": "2+2? é"}]'),
        ("messages", '"messages": [{"role": "user", "content": [{"type": "image"}]}]'),
        ("messages", '"messages": [{"role": "user"}]'),
        ("messages/count_tokens", f'"messages": [{json.dumps(user(WEDDING))}]'),
        ("responses/input_tokens", f'"input": "{WEDDING}"'),
        ("embeddings", f'"input": "{WEDDING}"'),
    ],
)
def test_with_nothing_to_add_the_body_is_the_clients_own(clients, path, fields):
    content = f'{{ {fields},\n"model":"test","x":1.50}}'.encode()
    assert httpx2.post(f"{clients.url}/v1/{path}", content=content).is_success
    assert (clients.sent.path, clients.sent.content) == (f"/v1/{path}", content)


@pytest.mark.parametrize(
    ("api", "fields", "cites"),
    [
        ("chat", {"tool_choice": "auto"}, True),
        ("chat", {"tool_choice": "required"}, False),
        ("chat", {"tool_choice": {"type": "function", "function": {"name": "look"}}}, False),
        ("chat", {"tool_choice": {"allowed_tools": {"mode": "auto"}, "type": "allowed"}}, True),
        ("chat", {"function_call": {"name": "look"}}, False),
        ("chat", {"folkways": {"cite": False}}, False),
        ("responses", {"text": {"format": {"type": "text"}, "verbosity": "low"}}, True),
        ("responses", {"text": {"format": {"type": "json_schema"}}}, False),
        ("responses", {"tool_choice": {"type": "allowed_tools", "mode": "required"}}, False),
        ("messages", {"tool_choice": {"type": "auto"}, "output_config": {"effort": "low"}}, True),
        ("messages", {"tool_choice": {"type": "any"}, "folkways": {"cite": True}}, False),
        ("messages", {"output_config": {"format": {"type": "json_schema"}}}, False),
    ],
)
def test_marks_are_asked_for_only_where_the_reply_has_room_for_them(clients, api, fields, cites):
    assert post(clients, api, [user(WEDDING)], **fields).json()["folkways"]["citations"]
    assert (MARKS in str(clients.sent.turns)) is cites


def test_a_header_turns_marks_off(clients):
    clients.say("chat", [user(WEDDING)], extra_headers={"X-Folkways-Cite": "false"})
    assert MARKS not in str(clients.sent.turns)


def test_a_streams_events_pass_as_they_came_but_for_the_report(clients):
    for api, events in (
        ("responses", response_events(response_reply(1, "Hi"))),
        ("messages", message_events(message_reply(1, "Hi"))),
    ):
        clients.upstream.script = [stream := named(*events)]
        got = post(clients, api, [user(WEDDING)], stream=True).text.split("\n\n")
        pairs = list(zip(got, stream.body.split("\n\n"), strict=True))
        assert all(ours.partition("\n")[0] == its.partition("\n")[0] for ours, its in pairs)
        changed = [ours.partition("\n")[0] for ours, its in pairs if ours != its]
        assert changed in (
            ["event: response.created", "event: response.completed"],
            ["event: message_start"],
        )


def test_a_stream_that_breaks_off_raises_in_each_sdk(clients):
    clients.upstream.script = [
        named(*response_events(response_reply(1, "Hi"))[:-1]),
        named(*message_events(message_reply(1, "Hi"))[:-1]),
    ]
    with pytest.raises(openai.APIError, match="broke off"):
        list(clients.openai.responses.create(model="test", input="Hi", stream=True))
    with pytest.raises(anthropic.APIError, match="broke off"):
        clients.say("messages", [user("Hi")], stream=True)


def test_an_upstreams_own_error_event_ends_the_stream(clients):
    failed = {"type": "error", "code": "server_error", "message": "No.", "sequence_number": 1}
    clients.upstream.script = [named(response_events(response_reply(1, "Hi"))[0], failed)]
    *_, last = clients.openai.responses.create(model="test", input="Hi", stream=True)
    assert last.to_dict() == failed


def test_errors_come_in_anthropics_shape_where_it_is_spoken(clients):
    overloaded = {"type": "error", "error": {"type": "overloaded_error"}, "request_id": "req_1"}
    clients.upstream.script = [
        Response(529, overloaded, {"request-id": "req_1", "retry-after": "3"}),
        Response(404, "<h1>No such route</h1>"),
    ]
    raised = []
    for model in ("test", "test", "dearer"):
        with pytest.raises(anthropic.APIStatusError) as caught:
            clients.say("messages", [user("Hi")], model=model)
        raised.append(caught.value)
    assert (raised[0].status_code, raised[0].body, raised[0].request_id) == (
        529,
        overloaded,
        "req_1",
    )
    for error, words in zip(raised[1:], ("No such route", "not served"), strict=True):
        assert (error.body["type"], error.body["error"]["type"]) == ("error", "not_found_error")
        assert words in error.body["error"]["message"]


def test_anthropics_key_version_and_betas(proxied, stocked, monkeypatch):
    monkeypatch.setenv("LAB_KEY", "the-operators-key")
    (stocked.path / "folkways.toml").write_text(
        f'[servers.anthropic]\nbase_url = "{proxied.upstream.url}"\nkey_variable = "LAB_KEY"\n'
    )
    with proxied(
        Workspace(stocked.path), "anthropic:test", Access(key="the-access-key")
    ) as clients:
        sdk, asked = clients.anthropic, {"model": "test", "messages": [user("Hi")]}
        sdk.beta.messages.create(**asked, max_tokens=9, betas=["one", "two"])
        sent = clients.sent
        assert [model.display_name for model in sdk.models.list()] == ["anthropic:test"]
        older = [
            httpx2.post(f"{clients.url}/v1/messages", json=asked, headers={"X-Api-Key": key})
            for key in (clients.key, "wrong")
        ]
    assert sent.headers["anthropic-beta"] == "one,two"
    assert sent.headers["anthropic-version"] == sdk.default_headers["anthropic-version"]
    assert sent.headers["x-api-key"] == "the-operators-key"
    assert clients.key not in str([seen.headers.items() for seen in clients.upstream.seen])
    assert older[0].is_success
    assert older[1].json()["error"]["type"] == "authentication_error"


def test_the_other_routes_of_such_clients_pass_through(clients):
    sdk = clients.openai
    clients.upstream.script = [Response(200, {"data": [{"embedding": [0.5], "index": 0}]})]
    assert sdk.embeddings.create(model="openai:embedder", input="tea").data[0].embedding == [0.5]
    assert clients.sent.body["model"] == "embedder"
    sdk.responses.retrieve("resp_1")
    sdk.responses.input_items.list("resp_1", limit=2)
    sdk.responses.cancel("resp_1")
    sdk.responses.delete("resp_1")
    sdk.conversations.create()
    assert [(seen.method, seen.path) for seen in clients.upstream.seen[1:]] == [
        ("GET", "/v1/responses/resp_1"),
        ("GET", "/v1/responses/resp_1/input_items?limit=2"),
        ("POST", "/v1/responses/resp_1/cancel"),
        ("DELETE", "/v1/responses/resp_1"),
        ("POST", "/v1/conversations"),
    ]
    clients.upstream.script = [named(*response_events(response_reply(1, "Hi")))]
    assert list(sdk.responses.retrieve("resp_1", stream=True))[-1].type == "response.completed"


def test_a_response_is_fetched_from_the_server_that_made_it(proxied, stocked, server):
    (stocked.path / "folkways.toml").write_text(f'[servers.b]\nbase_url = "{proxied.upstream.url}"')
    with served(Workspace(stocked.path), "openai:a", "b:test", base_url=server.url) as url:
        sdk = openai.OpenAI(base_url=f"{url}/v1", api_key="none")
        made = sdk.responses.create(model="test", input="Hi")
        sdk.responses.retrieve(made.id)
    assert (proxied.upstream.seen[-1].path, server.headers) == (f"/v1/responses/{made.id}", [])


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("POST", "/v1/images/generations"),
        ("GET", "/v1/responses"),
        ("POST", "/v1/v1/messages"),
        ("POST", "/responses"),
        ("GET", "/v1/responses/..%2Ffiles"),
    ],
)
def test_any_other_route_says_what_is_served(clients, method, path):
    reply = httpx2.request(method, clients.url + path)
    assert reply.status_code in (404, 405)
    assert all(served in reply.json()["error"]["message"] for served in PATHS.values())
    assert not clients.upstream.seen


def test_an_id_cannot_lead_to_another_route(clients):
    assert httpx2.get(f"{clients.url}/v1/responses/%2E%2E/input_items").status_code == 404
    assert not clients.upstream.seen


def test_what_folkways_calls_itself_is_not_translated(clients):
    reply = post(clients, "responses", "Hi", folkways={"cache": True})
    assert (reply.status_code, clients.upstream.seen) == (400, [])
    assert "/v1/chat/completions" in reply.json()["error"]["message"]


@pytest.fixture
def environment(clients, monkeypatch):
    """All that a user of these frameworks has to change."""
    monkeypatch.setenv("OPENAI_BASE_URL", f"{clients.url}/v1")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", clients.url)
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(name, "unused")
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")  # or it reports to OpenAI itself


def look() -> str:
    """Look it up."""
    return "Nothing found."


def is_stable(seen):
    """Whether each request begins with the whole of the one before."""
    pairs = pairwise(seen)
    return len(seen) > 1 and all(b.turns[: len(a.turns)] == a.turns for a, b in pairs)


@pytest.fixture
def elsewhere():
    """Runs a coroutine in a thread, since Playwright may have left an event loop in this one."""
    with ThreadPoolExecutor(1) as pool:
        yield lambda coroutine: pool.submit(asyncio.run, coroutine).result()


def test_the_agents_sdk(clients, environment, elsewhere):
    from agents import Agent, Runner, function_tool

    async def talk():
        agent = Agent(name="Guide", model="test", tools=[function_tool(look)])
        first = await Runner.run(agent, WEDDING)
        second = Runner.run_streamed(agent, [*first.to_input_list(), user(BREAKFAST)])
        async for _ in second.stream_events():
            pass
        return first.final_output, second.final_output

    clients.upstream.script = [CALL, "Sharbat [1].", "Ful [2]."]
    assert elsewhere(talk()) == ("Sharbat [1].", "Ful [2].")
    assert {seen.path for seen in clients.upstream.seen} == {"/v1/responses"}
    assert is_stable(clients.upstream.seen)
    assert "sharbat" in str(clients.sent.turns[0])
    assert "Ful medames" in str(clients.sent.turns[-1])


@pytest.mark.parametrize(
    ("provider", "route"), [("openai", "responses"), ("anthropic", "messages")]
)
def test_pydantic_ai(clients, environment, elsewhere, provider, route):
    from pydantic_ai import Agent

    class Dish(BaseModel):
        name: str

    async def talk():
        agent = Agent(f"{provider}:test", tools=[look])
        first = await agent.run(WEDDING)
        history = first.all_messages()
        second = await agent.run(BREAKFAST, message_history=history, output_type=Dish)
        return first.output, second.output

    dish = {"name": "final_result", "arguments": '{"name": "ful"}'}
    clients.upstream.script = [CALL, "Sharbat [1].", dish]
    assert elsewhere(talk()) == ("Sharbat [1].", Dish(name="ful"))
    assert clients.sent.path.startswith(f"/v1/{route}")
    assert is_stable(clients.upstream.seen)
    assert MARKS in str(clients.sent.turns[0])
    assert "Ful medames" in str(clients.sent.turns[-1])
    assert MARKS not in str(clients.sent.turns[-1])
