"""The real SDK against a loopback server that behaves as the real ones do."""

import socket
import threading
import time

import pytest
from loopback import Response, completion, delta, error, events, in_turn, prompt_of

from folkways import InputError, Limits, ModelError, Workspace
from folkways.models import failures
from folkways.models.chat import Request

SCHEMA = {"type": "object", "properties": {"dish": {"type": "string"}}}


@pytest.fixture(autouse=True)
def quick_backoff(monkeypatch):
    monkeypatch.setattr(failures, "LONGEST_BACKOFF_SECONDS", 0.001)


def test_a_plain_request_carries_nothing_optional(call, server):
    assert call().value == "Hello."
    assert server.requests == [{"model": "test", "messages": [{"role": "user", "content": "Hi"}]}]


def test_falls_back_from_schema_to_json_mode_to_text_and_remembers(call, server):
    server.answer = lambda body: (
        error(400, "response_format is not supported")
        if "response_format" in body
        else {"dish": "pho"}
    )
    call("first", schema=SCHEMA)
    call("second", schema=SCHEMA)
    formats = [body.get("response_format", {}).get("type") for body in server.requests]
    assert formats == ["json_schema", "json_object", None, None]
    assert '"dish"' in prompt_of(server.requests[-1])


def test_learns_the_cap_and_temperature_that_a_reasoning_model_takes(call, server):
    def answer(body):
        if "max_tokens" in body:
            return error(400, "Unsupported: 'max_tokens'. Use 'max_completion_tokens' instead.")
        if "temperature" in body:
            return error(400, "Unsupported value.", param="temperature", code="unsupported_value")
        return "Fine."

    server.answer = answer
    for prompt in ("first", "second"):
        call(prompt, max_tokens=50, temperature=0.5, schema=SCHEMA)
    assert len(server.requests) == 4
    assert set(server.requests[-1]) == {
        "model",
        "messages",
        "max_completion_tokens",
        "response_format",
    }
    assert server.requests[-1]["response_format"]["type"] == "json_schema"


@pytest.mark.parametrize(
    "message", ["That prompt is forbidden.", "max_tokens exceeds the context length"]
)
def test_one_refused_prompt_teaches_nothing(call, server, message):
    server.answer = lambda body: error(400, message) if "bad" in prompt_of(body) else "Fine."
    with pytest.raises(ModelError, match=message):
        call("bad", schema=SCHEMA, max_tokens=9)
    call("good", schema=SCHEMA, max_tokens=9)
    assert server.requests[-1]["response_format"]["type"] == "json_schema"
    assert server.requests[-1]["max_tokens"] == 9


def test_requests_that_fill_a_shared_context_take_turns(ws, server, caplog):
    together, alone = threading.Barrier(4, timeout=10), threading.Lock()
    full = error(500, "Context size has been exceeded.", code=500, type="server_error")

    def answer(body):
        if len(server.requests) <= 4:
            together.wait()
            return full
        if not alone.acquire(blocking=False):
            return full
        time.sleep(0.02)
        alone.release()
        return "Fine."

    server.answer = answer
    caller = ws.caller("openai:test", base_url=server.url, limits=Limits(concurrency=4))
    outcomes = caller.map(Request.of(str(number)) for number in range(8))
    assert [outcome.value for outcome in outcomes] == ["Fine."] * 8
    assert len(server.requests) == 4 + 8
    assert caplog.text.count("--ctx-size") == 1


@pytest.mark.parametrize("text", ["<think>Hm, tea?</think>\n\nRice.", "Hm, tea?</think>Rice."])
def test_reasoning_is_stripped(call, server, text):
    server.answer = lambda body: text
    assert call().value == "Rice."


def test_a_stream_holds_back_reasoning_and_is_cached(call, server):
    server.answer = lambda body: "<think>Tea?</think> Rice and <b>beans</b>."
    pieces, replayed = [], []
    outcome = call(on_text=pieces.append)
    call(on_text=replayed.append)
    assert len(pieces) > 1
    assert "".join(pieces) == "".join(replayed) == "Rice and <b>beans</b>."
    assert outcome.reply.output_tokens == 20
    assert len(server.requests) == 1


@pytest.mark.parametrize("ending", [[], [{"error": {"code": 502, "message": "upstream fell"}}]])
def test_a_broken_stream_is_an_error_and_is_not_repeated(call, server, ending):
    call("Until a model has answered once, its stream is held back.")
    server.answer = lambda body: events(delta("Half a"), *ending, done=False)
    pieces = []
    with pytest.raises(ModelError, match=r"broke off|upstream fell"):
        call(on_text=pieces.append)
    assert (pieces, len(server.requests)) == (["Half a"], 2)


def test_a_server_that_cannot_stream_still_answers(call, server):
    server.answer = lambda body: Response(200, completion("All at once."))
    pieces = []
    call(on_text=pieces.append)
    assert pieces == ["All at once."]


@pytest.mark.parametrize(
    "passing",
    [
        error(429, "Slow down", code="rate_limit_exceeded"),
        error(529, "Overloaded"),
        error(402, "In-flight budget", {"Retry-After": "0"}),
        Response(502, "<html>Bad gateway</html>", {"Content-Type": "text/html"}),
        Response(200, {"error": {"code": 502, "message": "Provider returned error"}}),
        Response(200, completion("Half", finish="error")),
        Response(200, ""),
    ],
)
def test_passing_failures_are_retried(call, server, passing):
    server.answer = in_turn(passing, "Fine.")
    assert call().value == "Fine."


GEMINI_MINUTE = {"code": 429, "message": "Check your billing.", "details": [{"retryDelay": "0.3s"}]}
GEMINI_DAY = {"code": 429, "details": [{"violations": [{"quotaId": "RequestsPerDayPerModel"}]}]}


@pytest.mark.parametrize(
    "busy", [error(429, "Wait", {"Retry-After": "0.3"}), Response(429, [{"error": GEMINI_MINUTE}])]
)
def test_waits_as_long_as_the_server_asks(call, server, busy):
    times = []
    answer = in_turn(busy, "Fine.")
    server.answer = lambda body: times.append(time.monotonic()) or answer(body)
    call()
    assert times[1] - times[0] >= 0.3


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (error(429, "No more", type="insufficient_quota"), "spent"),
        (error(429, "No more", code="project_spend_limit_exceeded"), "spent"),
        (Response(429, [{"error": GEMINI_DAY}]), "spent"),
        (error(402, "No credit"), "spent"),
        (error(400, "Your credit balance is too low"), "spent"),
        (error(401, "Who?"), "OPENAI_API_KEY"),
        (error(404, "No such model"), "Check the model's name"),
        (error(429, "Later", {"Retry-After": "7200"}), "120 minutes"),
        (Response(200, "<html>Sign in</html>", {"Content-Type": "text/html"}), "base URL"),
    ],
)
def test_hopeless_failures_stop_at_once(call, server, response, message):
    server.answer = lambda body: response
    with pytest.raises(ModelError, match=message):
        call()
    assert len(server.requests) == 1


def test_a_key_is_sent_but_never_shown_or_stored(cli, ws, server, monkeypatch):
    key = "sk-not-a-real-key-123"
    monkeypatch.setenv("OPENAI_API_KEY", key)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    server.answer = in_turn("Fine.", error(401, f"Incorrect API key provided: {key}"))
    model = ["--model", "openai:test", "--base-url", server.url, "--strategy", "vanilla"]
    assert cli("ask", "One?", *model).code == 0
    refused = cli("ask", "Two?", *model)
    assert server.headers[0]["Authorization"] == f"Bearer {key}"
    assert refused.code == 1
    assert key not in refused.err
    assert all(key.encode() not in path.read_bytes() for path in ws.path.iterdir())


@pytest.mark.parametrize("provider", ["openai", "openrouter", "anthropic", "gemini"])
def test_a_missing_key_is_named(ws, provider):
    with pytest.raises(ModelError, match=f"Set {provider.upper()}_API_KEY"):
        ws.caller(f"{provider}:some-model").one(Request.of("Hi"))


def test_a_missing_server_is_named(ws):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
        with pytest.raises(ModelError, match="Start the server"):
            ws.caller("openai:test", base_url=url).one(Request.of("Hi"))


@pytest.mark.parametrize(
    ("model", "url", "message"),
    [
        ("gpt-4o", None, "provider:name"),
        ("opnai:gpt-4o", None, "Did you mean 'openai'"),
        ("openai:test", "localhost:8000", "not a base URL"),
        (None, None, "Pass --model"),
    ],
)
def test_bad_model_names_are_explained(ws, model, url, message):
    with pytest.raises(InputError, match=message):
        ws.caller(model, base_url=url)


def test_a_named_server_is_a_provider_with_its_own_key_and_price(ws, server, monkeypatch):
    monkeypatch.setenv("LAB_KEY", "lab-key")
    monkeypatch.setenv("OPENAI_API_KEY", "another-key")
    (ws.path / "folkways.toml").write_text(
        'model = "lab:big:7b"\n'
        f'[servers.lab]\nbase_url = "{server.url}"\nkey_variable = "LAB_KEY"\n'
        '[prices."lab:big:7b"]\ninput = 10\noutput = 50\n'
    )
    reply = Workspace(ws.path).caller().one(Request.of("Hi")).reply
    assert server.requests[0]["model"] == "big:7b"
    assert server.headers[0]["Authorization"] == "Bearer lab-key"
    assert reply.cost == pytest.approx(0.002)


def test_ollama_is_found_by_its_variable_and_given_the_cap_it_reads(ws, server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{server.server_port}")
    assert ws.caller("ollama:qwen3").one(Request.of("Hi", max_tokens=5)).reply.cost == 0
    assert server.requests[0]["max_tokens"] == 5


def test_options_are_scored_from_log_probabilities(call, server):
    top = [("B", -0.5), (" B", -1.5), ("A", -2.0), ("The", -3.0), ("C", -9999.0)]
    position = {"token": "B", "top_logprobs": [{"token": t, "logprob": p} for t, p in top]}
    logprobs = {"content": [{"token": "**", "top_logprobs": []}, position]}
    server.answer = lambda body: Response(200, completion("**B", logprobs=logprobs))
    scores = call(options=["A", "B", "C", "D"]).reply.likelihoods
    assert scores["B"] == pytest.approx(-0.1867, abs=1e-3)
    assert sorted(scores, key=scores.get) == ["C", "A", "B"]


def test_embeddings_come_in_order_and_in_small_requests(ws, server):
    def answer(body):
        rows = [{"index": i, "embedding": [len(t), 1.0]} for i, t in enumerate(body["input"])]
        return Response(200, {"data": rows[::-1]})

    server.answer = answer
    vectors = ws.providers.embedder("openai:small", server.url).embed(
        ["a" * n for n in range(1, 151)]
    )
    assert [len(body["input"]) for body in server.requests] == [100, 50]
    assert vectors[:, 0] / vectors[:, 1] == pytest.approx(range(1, 151))
    assert (vectors**2).sum(axis=1) == pytest.approx(1)


def test_fused_embeddings_are_refused(ws, server):
    server.answer = lambda body: Response(200, {"data": [{"index": 0, "embedding": [1.0, 0.0]}]})
    with pytest.raises(ModelError, match="1 vectors for 2 texts"):
        ws.providers.embedder("openai:small", server.url).embed(["tea", "rice"])


def test_a_base_url_that_does_not_apply_is_reported(tmp_path, server, caplog):
    (tmp_path / "folkways.toml").write_text(f'[servers.lab]\nbase_url = "{server.url}"')
    ws = Workspace(tmp_path)
    ws.caller("lab:small")
    assert not caplog.text
    assert ws.caller("lab:small", base_url=f"{server.url}/other").model.endpoint == server.url
    assert "--base-url does not apply to lab:small" in caplog.text
