"""Ways in which real services depart from OpenAI's format, replayed on loopback."""

import json
import threading

import pytest
from loopback import Response, completion, delta, error, events, in_turn, requests

from folkways import ModelError, Workspace
from folkways.models import connection, failures
from folkways.models.chat import Request

SCHEMA = {"type": "object", "properties": {"dishes": {"type": "array", "minItems": 8}}}


def test_a_403_for_log_probabilities_drops_only_those(call, server):
    forbidden = error(403, "You are not allowed to request logprobs from this model")
    server.answer = lambda body: forbidden if "logprobs" in body else "B"
    assert call(options=["A", "B"]).value == "B"


@pytest.mark.parametrize(("reasoning", "value"), [('{"a": 1}', '{"a": 1}'), ("Hm, tea?", None)])
def test_json_that_lm_studio_files_as_reasoning_is_the_reply(caller, server, reasoning, value):
    message = {"content": "", "reasoning_content": reasoning}
    server.answer = lambda body: Response(200, completion("", message=message))
    (outcome,) = caller().map(requests(1, schema=SCHEMA))
    assert outcome.value == value


def test_an_unknown_model_at_openrouter_stops_the_run(caller, server):
    server.answer = lambda body: error(400, "a/b is not a valid model ID", code=400)
    with pytest.raises(ModelError, match="does not know"):
        list(caller("openrouter:a/b", concurrency=1).map(requests(9)))
    assert len(server.requests) == 1


def test_the_providers_own_error_is_read_from_behind_openrouters(call, server):
    def wrapped(message):
        raw = json.dumps({"error": {"message": message}})
        return error(400, "Provider returned error", metadata={"raw": raw})

    server.answer = lambda body: wrapped("No temperature." if "temperature" in body else "Rude.")
    with pytest.raises(ModelError, match="Rude"):
        call(temperature=0)
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    "permanent",
    [
        error(429, "Request too large for gpt-4o on tokens per min", code="rate_limit_exceeded"),
        Response(200, {"error": "Unexpected endpoint or method. Returning 200 anyway"}),
        Response(200, {"error": "The model has crashed."}),
    ],
)
def test_a_permanent_failure_is_tried_once(call, server, permanent):
    server.answer = lambda body: permanent
    with pytest.raises(ModelError):
        call()
    assert len(server.requests) == 1


def waits_after(headers):
    def attempt():
        raise failures.classify(429, {"error": {"message": "Slow down."}}, headers, model="m")

    waits = []
    with pytest.raises(ModelError):
        failures.with_retries(attempt, sleep=waits.append)
    return waits


def test_a_rate_limit_is_waited_out_to_the_millisecond_or_for_its_whole_minute():
    assert set(waits_after({"Retry-After-Ms": "250", "Retry-After": "1"})) == {0.25}
    assert sum(waits_after({})) > 60


def test_reasoning_with_only_a_closing_tag_is_never_streamed(ws, server):
    server.answer = lambda body: "Hm, tea? Or coffee?</think>Rice and beans."
    for question in ("First?", "Second?"):
        pieces = []
        caller = Workspace(ws.path).caller("openai:test", base_url=server.url)
        caller.one(Request.of(question), on_text=pieces.append)
        assert "".join(pieces) == "Rice and beans."


def test_a_model_that_answers_at_once_streams_from_its_second_reply(call):
    first, second = [], []
    call("First?", on_text=first.append)
    call("Second?", on_text=second.append)
    assert [[*filter(None, pieces)] for pieces in (first, second)] == [["Hello."], ["Hel", "lo."]]


def test_a_streamed_refusal_is_told(call, server):
    pieces = [{"choices": [{"delta": {"refusal": text}}]} for text in ("I will ", "not.")]
    server.answer = lambda body: events(*pieces, delta(finish="stop"))
    with pytest.raises(ModelError, match="declined to answer: I will not"):
        call(on_text=lambda text: None)


def test_an_answer_that_a_filter_cut_is_marked_and_not_kept(cli, server):
    server.answer = in_turn(events(delta("Guests bring"), delta(finish="content_filter")), "Cash.")
    command = ["ask", "Gifts?", "-m", "openai:test", "--base-url", server.url, "-s", "vanilla"]
    assert "cut off: the provider's content filter" in cli(*command).err
    assert cli(*command).out == "Cash.\n"


@pytest.mark.parametrize(
    ("host", "address"),
    [
        ("", "http://localhost:11434/v1"),
        (":11435", "http://localhost:11435/v1"),
        ("[::1]", "http://[::1]:11434/v1"),
        ("::1", "http://[::1]:11434/v1"),
        ("[::1]:80", "http://[::1]:80/v1"),
        ('"box"', "http://box:11434/v1"),
        ("https://box/ollama/", "https://box/ollama/v1"),
    ],
)
def test_ollamas_variable_is_read_as_ollama_reads_it(ws, monkeypatch, host, address):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert ws.providers.chat("ollama:qwen3").endpoint == address


def test_a_servers_context_can_be_stated(ws, server, monkeypatch):
    assert ws.providers.chat("ollama:qwen3").context == 4096
    monkeypatch.setenv("OLLAMA_CONTEXT_LENGTH", "32768")
    assert ws.providers.chat("ollama:qwen3").context == 32768
    settings = f'[servers.lab]\nbase_url = "{server.url}"\ncontext = 9000'
    (ws.path / "folkways.toml").write_text(settings)
    assert Workspace(ws.path).providers.chat("lab:big").context == 9000


def test_anthropic_gets_its_version_and_a_schema_that_it_takes(caller, server):
    caller("anthropic:claude").one(Request.of("Dishes?", schema=SCHEMA))
    schema = server.requests[0]["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["dishes"] == {"type": "array", "minItems": 1}
    assert server.headers[0]["anthropic-version"] == "2023-06-01"


def test_a_stalled_server_is_waited_for_aloud_and_then_given_up(cli, server, monkeypatch):
    monkeypatch.setattr(connection, "QUIET_SECONDS", 0.05)
    released = threading.Event()
    server.answer = lambda body: released.wait(60) and "Late."
    command = ["ask", "Tea?", "-m", "openai:test", "--base-url", server.url, "-s", "vanilla"]
    result = cli(*command, "--timeout", 0.5)
    released.set()
    assert (result.code, len(server.requests)) == (1, 2)
    assert "Waiting for openai:test" in result.err
    assert "raise --timeout" in result.err


def test_the_timeout_is_a_setting_that_the_command_overrides(ws):
    (ws.path / "folkways.toml").write_text("timeout = 30")
    assert Workspace(ws.path).providers.server("openai").timeout == 30
    assert Workspace(ws.path, timeout=5).providers.server("openai").timeout == 5
