"""Folkways against a real model server: llama.cpp's, on loopback, with a small model.

    micromamba create --yes --prefix build/llama --channel conda-forge 'llama.cpp=*=cpu*'
    .venv/bin/python -m pip install --no-deps --target build/gguf gguf
    export PATH=$PATH:build/llama/bin PYTHONPATH=build/gguf
    .venv/bin/python -m pytest checks/llama_server.py

The model is too small to be right, so these check that requests and replies are understood.
"""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import suppress

import anthropic
import httpx2
import openai
import pytest
from serving import served

import folkways
from checks.gguf_file import gguf_file
from folkways.cli import run
from folkways.models.chat import Request
from folkways.models.replies import read_json

HUB_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODEL = "openai:smol"
CONTEXT = 1024
TOO_LONG = "Is this about Japan? " + "tea " * CONTEXT
QUESTION = "What do guests do with their shoes in Japan?"
FACT = "In Japan, guests take off their shoes at the genkan."
FOODS = {"Japan": "sushi", "Mexico": "tacos", "Italy": "pizza"}


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    if not shutil.which("llama-server"):
        pytest.fail("llama-server is not on PATH. The top of this file says how to install it.")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log = tmp_path_factory.mktemp("llama") / "server.log"
    flags = f"--host 127.0.0.1 --port {port} --ctx-size {CONTEXT} --seed 0"
    threads = ["--threads", os.environ.get("OMP_NUM_THREADS", "-1")]
    command = ["llama-server", "--model", gguf_file(HUB_MODEL), *flags.split(), *threads]
    with log.open("w") as out, subprocess.Popen(command, stdout=out, stderr=out) as server:
        try:
            while not is_ready(f"http://127.0.0.1:{port}/health"):
                assert server.poll() is None, log.read_text()
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def is_ready(health):
    with suppress(httpx2.TransportError):
        return httpx2.get(health).is_success


@pytest.fixture
def ws(tmp_path, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setenv("FOLKWAYS_WORKSPACE", str(tmp_path))
    (tmp_path / "folkways.toml").write_text("bundled = false\n")
    (tmp_path / "facts.csv").write_text(f'text,culture\n"{FACT}",Japan\n')
    assert run(["kb", "add", "table", str(tmp_path / "facts.csv")]) == 0
    with folkways.Workspace(tmp_path) as workspace:
        yield workspace


@pytest.fixture
def cli(ws, url, capsys):
    """Runs a command against the server, and gives what it printed."""

    def invoke(*arguments, status=0):
        capsys.readouterr()
        code = run([*map(str, arguments), "--base-url", url])
        printed = capsys.readouterr()
        assert code == status, printed
        return printed

    return invoke


@pytest.fixture
def proxy(ws, url):
    with served(ws, MODEL, base_url=url) as address:
        yield openai.OpenAI(base_url=f"{address}/v1", api_key="none", max_retries=0)


@pytest.fixture
def claude(proxy):
    address = str(proxy.base_url).removesuffix("v1/")
    return anthropic.Anthropic(base_url=address, api_key="none", max_retries=0)


def evaluate(cli, ws, *flags, extra=()):
    options = list(FOODS.values())
    asked = [(f"Which dish comes from {culture}?", culture) for culture in FOODS] + [*extra]
    rows = [
        {"id": n, "question": text, "options": options, "answer": "ABC"[n % 3], "culture": culture}
        for n, (text, culture) in enumerate(asked)
    ]
    data = ws.path / "questions.jsonl"
    data.write_text("\n".join(map(json.dumps, rows)))
    printed = cli("eval", "run", "mcq", "--data", data, "-m", MODEL, "--json", *flags)
    return list(ws.runs.records(json.loads(printed.out)["run"]))


def test_the_server_keeps_to_a_schema(ws, url):
    drink = {"enum": ["matcha", "sake"]}
    drinks = {"type": "array", "items": drink, "minItems": 2, "maxItems": 2}
    schema = {"type": "object", "properties": {"drinks": drinks}, "required": ["drinks"]}
    request = Request.of("Hello.", schema=schema | {"additionalProperties": False})
    reply = read_json(ws.caller(MODEL, base_url=url).one(request).value)
    assert [name in drink["enum"] for name in reply["drinks"]] == [True, True]


def test_extraction_makes_a_graph_and_is_then_replayed(cli):
    command = f"extract Japan -m {MODEL} --subtopic breakfast --depth 1 --assertions 3 --expand 2"
    first, again = (json.loads(cli(*command.split(), "--json").out) for _ in range(2))
    assert first["complete"]
    assert first["assertions"] > 0
    assert first["output_tokens"] > 0
    assert (again["calls"], again["assertions"]) == (0, first["assertions"])


def test_likelihoods_agree_with_the_same_model_in_process(cli, ws):
    local = f"local:{HUB_MODEL}"
    records = evaluate(cli, ws, "-m", local, "-s", "vanilla", "--scoring", "likelihood")
    expected = {record.item: record.likelihoods for record in records if record.model == local}
    found = {record.item: record.likelihoods for record in records if record.model == MODEL}
    assert len(found) == len(FOODS)
    for item, likelihoods in found.items():
        assert likelihoods == pytest.approx(expected[item], abs=0.5)  # 8-bit weights


def test_evaluation_by_generation_reads_the_replies(cli, ws):
    records = evaluate(cli, ws, "--scoring", "generate", "--max-tokens", 24)
    assert {record.strategy for record in records} == {"vanilla", "auto"}
    assert all(record.reply and record.output_tokens <= 24 for record in records)
    assert any(record.status in ("right", "wrong") for record in records)


def test_ask_streams_a_grounded_answer(cli, ws, url):
    ws.ask("Say hello.", MODEL, base_url=url, strategy="vanilla")  # shows that it does not reason
    pieces = []
    answer = ws.ask(QUESTION, MODEL, base_url=url, max_tokens=24, on_text=pieces.append)
    pieces = list(filter(None, pieces))
    assert len(pieces) > 1
    assert "".join(pieces).strip() == answer.text
    assert answer.usage.output_tokens >= len(pieces)
    assert FACT in cli("ask", QUESTION, "-m", MODEL, "--max-tokens", 24, "--sample", 1).out


def test_the_proxy_gives_the_same_answer_whole_and_streamed(proxy):
    messages = [{"role": "user", "content": QUESTION}]
    request = {"model": MODEL, "messages": messages, "temperature": 0, "max_tokens": 16}
    whole = proxy.chat.completions.create(**request)
    usage = {"include_usage": True}
    chunks = list(proxy.chat.completions.create(**request, stream=True, stream_options=usage))
    text = "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)
    assert text == whole.choices[0].message.content != ""
    assert chunks[-1].usage.total_tokens == whole.usage.total_tokens
    assert chunks[0].folkways == whole.folkways
    assert whole.folkways["citations"][0]["text"] == FACT


def test_responses_whole_and_streamed(proxy):
    request = {"model": MODEL, "input": QUESTION, "temperature": 0, "max_output_tokens": 16}
    whole = proxy.responses.create(**request)
    events = list(proxy.responses.create(**request, stream=True))
    text = "".join(event.delta for event in events if event.type == "response.output_text.delta")
    assert text == whole.output_text != ""
    assert events[0].folkways == events[-1].response.folkways == whole.folkways
    assert whole.folkways["citations"][0]["text"] == FACT


def test_messages_whole_and_streamed(claude):
    request = {"model": MODEL, "messages": [{"role": "user", "content": QUESTION}]}
    settled = request | {"max_tokens": 16, "extra_body": {"temperature": 0, "top_k": 1}}
    claude.messages.create(**settled)  # a prompt that is read from its cache rounds differently
    whole = claude.messages.create(**settled)
    with claude.messages.stream(**settled) as events:
        streamed = events.get_final_message()
    assert streamed.content[0].text == whole.content[0].text != ""
    assert streamed.folkways == whole.folkways
    assert whole.folkways["citations"][0]["text"] == FACT
    assert claude.messages.count_tokens(**request).input_tokens > 0


def test_the_servers_prompt_cache_holds_a_grounded_turn(proxy):
    messages = [{"role": "user", "content": QUESTION}]
    first = proxy.chat.completions.create(model=MODEL, messages=messages, max_tokens=8)
    messages += [first.choices[0].message, {"role": "user", "content": "Thanks!"}]
    second = proxy.chat.completions.create(model=MODEL, messages=messages, max_tokens=8)
    assert first.folkways["grounded"]
    assert second.usage.prompt_tokens_details.cached_tokens >= first.usage.prompt_tokens


def test_its_refusals_reach_each_sdk(proxy, claude):
    with pytest.raises(openai.BadRequestError, match="context size"):
        proxy.responses.create(model=MODEL, input=TOO_LONG, stream=True)
    with pytest.raises(anthropic.BadRequestError, match="context size"):
        claude.messages.create(
            model=MODEL, messages=[{"role": "user", "content": TOO_LONG}], max_tokens=8
        )
    with pytest.raises(openai.APIStatusError, match="--embeddings"):  # it was started without
        proxy.embeddings.create(model="smol", input="tea")


def test_an_overlong_prompt_fails_by_itself(cli, ws):
    assert "too long" in cli("ask", TOO_LONG, "-m", MODEL, status=1).err
    records = evaluate(cli, ws, "-s", "vanilla", "--max-tokens", 8, extra=[(TOO_LONG, "Japan")])
    (failed,) = (record for record in records if record.status == "failed")
    assert "too long" in failed.error


def test_prompts_that_only_fit_one_at_a_time_are_all_answered(ws, url, caplog):
    prompts = [
        f"{food} " * (CONTEXT * 3 // 5) + "Tell a story." for food in ("tea", "rice", "fish")
    ]
    outcomes = ws.caller(MODEL, base_url=url).map(Request.of(p, max_tokens=16) for p in prompts)
    assert [outcome.error for outcome in outcomes if outcome.reply is None] == []
    assert "one at a time" in caplog.text


@pytest.mark.parametrize("stream", [False, True])
def test_the_proxy_passes_on_the_refusal_of_an_overlong_prompt(proxy, stream):
    messages = [{"role": "user", "content": TOO_LONG}]
    with pytest.raises(openai.BadRequestError, match="context size"):
        proxy.chat.completions.create(model=MODEL, messages=messages, stream=stream)


def test_doctor_finds_the_server(cli, url):
    findings = {finding["subject"]: finding for finding in json.loads(cli("doctor", "--json").out)}
    assert findings["server openai"]["status"] == "ok"
    assert url in findings["server openai"]["detail"]
