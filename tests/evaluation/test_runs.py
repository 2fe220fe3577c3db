"""Runs: how answers are scored and kept, and how a run stops and goes on."""

import hashlib
import json
import re
import subprocess
import sys
from dataclasses import replace

import pytest
from loopback import ChatServer, Response, completion, error, prompt_of

from folkways import Workspace
from folkways.errors import InputError, Paused
from folkways.grounding.strategies import Strategy
from folkways.knowledge.documents import Document
from folkways.models.limits import Limits

QUESTIONS = 6  # in `data`


def guest(body):
    return int(re.search(r"guest (\d)", prompt_of(body))[1])


def scored(text, **chances):
    top = [{"token": token, "logprob": chance} for token, chance in chances.items()]
    logprobs = {"content": [{"token": text.split()[0], "logprob": -0.1, "top_logprobs": top}]}
    return Response(200, completion(text, logprobs=logprobs))


def learn(ws, source, *texts, **fields):
    morocco = (ws.cultures.require("Morocco"),)
    ws.kb.replace(source, [Document(text=text, cultures=morocco, **fields) for text in texts])
    ws.kb.index()


def test_wrong_unparsed_empty_and_failed_are_counted_apart(command, server):
    refusal = Response(400, {"error": {"message": "Not this one.", "code": "content_filter"}})
    replies = ["**B**", "mint tea", "A", "Who can say?", "", refusal]
    server.answer = lambda body: replies[guest(body)]
    output = command("-m", "openai:m", "-s", "vanilla", "--scoring", "generate", "--json")
    (result,) = output.json["results"]
    assert (result["model"], result["strategy"], result["n"]) == ("openai:m", "vanilla", 6)
    assert result["accuracy"] == pytest.approx(2 / 6)
    assert "Failed calls" in output.err
    assert "Empty replies" in output.err


def test_data_may_lie_under_a_tilde(ws, server, data, monkeypatch):
    monkeypatch.setenv("HOME", str(data.parent))
    settings = {"models": "openai:m", "strategies": "vanilla", "base_url": server.url}
    assert ws.evaluate("mcq", data=f"~/{data.name}", **settings).items == QUESTIONS


def test_a_repeat_retries_only_what_failed(evaluate, server):
    replies = ["B", "B", "A", "Who can say?", "", Response(400, {"error": {"message": "No."}})]
    server.answer = lambda body: replies[guest(body)]
    first = evaluate()
    counts = {"right": 2, "wrong": 1, "unparsed": 1, "empty": 1, "failed": 1}
    assert first.results[0].counts == counts | {"scored": 0, "truncated": 0}

    server.answer = lambda body: "B"
    server.requests.clear()
    second = evaluate()
    assert sorted(map(guest, server.requests)) == [4, 5]
    assert (second.id, second.results[0].counts["right"], second.warnings) == (first.id, 4, ())


def test_a_server_with_log_probabilities_is_scored_by_them_at_no_extra_cost(ws, evaluate, server):
    server.answer = lambda body: scored("A", A=-2.0, B=-0.2, the=-0.1)
    run = evaluate(scoring=None)
    assert run.scoring == {"openai:m": "likelihood"}
    assert run.results[0].accuracy == 1
    assert next(ws.runs.records()).likelihoods == pytest.approx({"A": -2.0, "B": -0.2})
    assert len(server.requests) == QUESTIONS


def test_a_local_model_scores_every_option_even_unseen(ws, tmp_path):
    pytest.importorskip("torch")
    options = ["A. zxqv kjw plgh", "B. Paris"]
    context = "The capital of France is"
    row = {"id": 1, "province": "Aceh", "context": context, "options": options, "answer": "B"}
    (path := tmp_path / "test.jsonl").write_text(json.dumps(row))
    model = "local:google/flan-t5-small"
    run = ws.evaluate("indoculture:score=text", data=path, models=model, strategies="vanilla")
    (record,) = ws.runs.records()
    assert run.scoring == {model: "likelihood"}
    assert record.likelihoods["A"] < record.likelihoods["B"] < 0
    assert (record.status, "Paris" in record.prompt) == ("right", False)


def test_an_article_is_not_taken_for_the_letter_a(evaluate, server):
    server.answer = lambda body: scored("A guest gets mint tea.", A=-0.1, B=-3.0)
    assert evaluate(scoring="likelihood").results[0].accuracy == 1


def test_a_reasoning_model_generates_and_gets_no_cap(evaluate, server):
    def answer(body):
        capped = "max_tokens" in body or "max_completion_tokens" in body
        return Response(200, completion("", finish="length")) if capped else "<think>A?</think>B"

    server.answer = answer
    run = evaluate(scoring=None)
    assert (run.scoring, run.results[0].accuracy) == ({"openai:m": "generate"}, 1)
    assert len(server.requests) == QUESTIONS + 1
    evaluate(scoring=None)
    assert len(server.requests) == QUESTIONS + 1  # not even the probe is repeated


def test_cot_generates_whatever_the_model_is_scored_by(evaluate, server):
    server.answer = lambda body: scored("B", B=-0.1) if "logprobs" in body else "Not A.\nAnswer: C"
    run = evaluate(scoring=None, strategies=["vanilla", "cot"])
    assert [result.accuracy for result in run.results] == [1, 0]
    assert run.results[1].counts["wrong"] == QUESTIONS


def test_forcing_likelihood_on_a_server_without_it_is_reported(evaluate):
    assert "read as text" in evaluate(scoring="likelihood").warnings[0]


def test_one_budget_spans_the_models_and_a_repeat_finishes_the_same_run(ws, evaluate, server):
    models = ["openai:m", "openai:n"]
    with pytest.raises(Paused, match="--max-calls 8"):
        evaluate(models=models, limits=Limits(max_calls=8))
    paused = ws.runs.load()
    assert (len(server.requests), paused.complete, paused.results[0].n) == (8, False, QUESTIONS)

    run = evaluate(models=models, limits=Limits(max_calls=8))
    assert (run.id, run.complete, run.usage.calls) == (paused.id, True, 2 * QUESTIONS)
    assert len(server.requests) == 2 * QUESTIONS
    assert ws.runs.list() == [run]


def test_one_batch_holds_every_strategy(evaluate, server, tmp_path):
    folder = tmp_path / "batch"
    settings = {"strategies": ["vanilla", "cot"], "scoring": None, "limits": Limits(batch=folder)}
    with pytest.raises(Paused, match="12 requests"):
        evaluate(**settings)
    (requests,) = folder.iterdir()
    replies = (
        {"custom_id": json.loads(line)["custom_id"], "response": {"body": completion("B")}}
        for line in requests.read_text().splitlines()
    )
    (folder / "replies.jsonl").write_text("\n".join(map(json.dumps, replies)))
    assert [result.accuracy for result in evaluate(**settings).results] == [1, 1]
    assert not server.requests


def test_native_search_leaves_only_the_choice_on_disk_and_still_resumes(ws, evaluate, server):
    def on_disk():
        return b"".join(path.read_bytes() for path in ws.path.glob("folkways.db*"))

    server.answer = lambda body: "Answer: B. So says the Zanzibar Bugle."
    settings = {"models": "openrouter:m", "strategies": "search-native"}
    with pytest.raises(Paused):
        evaluate(**settings, limits=Limits(max_calls=4, concurrency=1))
    run = evaluate(**settings, limits=Limits(max_calls=4))
    assert len(server.requests) == QUESTIONS
    assert ws.runs.rescore(run.id).results[0].accuracy == 1
    assert b"Bugle" not in on_disk()
    evaluate(**settings, keep_web=True)
    assert b"Bugle" in on_disk()


def test_every_document_is_kept_with_its_fate(ws, evaluate, server):
    learn(ws, "notes", "Hosts pour mint tea for a guest.", "Guests sit on low couches.")

    def answer(body):
        prompt = prompt_of(body)
        if "Passage:" in prompt:
            return "Yes" if "Hosts pour" in prompt else "No"
        return "B" if "Hosts pour" in prompt else "A"

    server.answer = answer
    run = evaluate(strategies=["vanilla", "kb-selective:retriever=paper"])
    assert [result.accuracy for result in run.results] == [0, 1]
    record = list(ws.runs.records())[-1]
    fates = [(one.text.split()[0], one.source, one.fate) for one in record.evidence]
    assert sorted(fates) == [("Guests", "notes", "irrelevant"), ("Hosts", "notes", "kept")]
    assert record.prompt in map(prompt_of, server.requests)
    assert record.prompt.index("C. cider") < record.prompt.index("Hosts pour")
    assert record.prompt.endswith("Answer:")


def test_a_strategy_that_came_to_nothing_is_reported(ws, evaluate, server):
    learn(ws, "notes", "Hosts pour mint tea for a guest.")
    assert evaluate(strategies="kb").warnings == ()
    (warning,) = evaluate(strategies=["vanilla", "kb:language=fr"]).warnings
    assert re.search("no evidence for any question.*kb:language=fr", warning)

    server.answer = lambda body: "Hard to say." if "Passage:" in prompt_of(body) else "B"
    assert "no verdict on their relevance: 6" in evaluate(strategies="kb-selective").warnings[0]


def test_provenance_tells_runs_apart_and_a_leak_is_named(ws, evaluate, data):
    learn(ws, "notes", "What is poured for a guest varies.")
    clean = evaluate()
    assert clean.provenance["data"] == {"own.jsonl": hashlib.sha256(data.read_bytes()).hexdigest()}
    assert "folkways" in clean.provenance["versions"]
    assert clean.warnings == ()

    learn(ws, "crib", "Q: what is poured for guest 3 in MOROCCO - A: mint tea")
    leaky = evaluate()
    assert leaky.id != clean.id
    assert leaky.provenance["knowledge_base"] != clean.provenance["knowledge_base"]
    assert "1 of the documents of 'crib'" in leaky.warnings[0]


def test_rescoring_reads_the_kept_replies_again_with_no_model(cli, evaluate, server, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr("folkways.evaluation.scorers.parse_choice", lambda *_, **__: None)
        run = evaluate()
    assert run.results[0].accuracy == 0
    server.requests.clear()
    assert cli("eval", "rescore", run.id[:4], "--json").json["results"][0]["accuracy"] == 1
    assert not server.requests


def test_runs_are_shown_and_listed(cli, command):
    assert "no runs" in cli("eval", "rescore").err
    shown = command("-m", "openai:m", "-s", "vanilla", "-s", "cot", "--limit", "3")
    assert (shown.code, "cot" in shown.out) == (0, True)
    (listed,) = cli("eval", "list", "--json").json
    assert re.search(rf"{listed['run']} .* mcq +3 .* finished", cli("eval", "list").out)


def test_a_run_that_never_got_going_is_not_listed(ws, command, server):
    server.answer = lambda body: Response(401, {"error": {"message": "Bad key."}})
    assert command("-m", "openai:m", "-s", "vanilla").code == 1
    assert ws.runs.list() == []


def test_a_run_in_which_every_call_failed_is_a_failure(command, server):
    server.answer = lambda body: Response(400, {"error": {"message": "No."}})
    assert command("-m", "openai:m", "-s", "vanilla", "--limit", "2").code == 1


@pytest.mark.parametrize(
    "slip",
    [
        ("-s", "vanila"),
        ("-s", "kb"),
        ("-m", "opnai:m"),
        ("--split", "train"),
        ("--scoring", "guess"),
    ],
)
def test_a_slip_anywhere_in_the_command_costs_no_call(command, server, slip):
    output = command("-m", "openai:m", "-s", "vanilla", *slip)
    assert (output.code, output.err.count("\n"), server.requests) == (1, 1, [])


@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        ("kb:source=note", "Did you mean 'notes'"),
        ("auto:graph=tea", "graph:tea"),
        ("kb:source=mango", "folkways kb add mango"),
    ],
)
def test_an_absent_source_costs_no_call(ws, command, server, strategy, message):
    ws.kb.replace("notes", [Document(text="Hosts pour mint tea.")])
    output = command("-m", "openai:m", "-s", "vanilla", "-s", strategy)
    assert (output.code, message in output.err, server.requests) == (1, True, [])


def test_json_has_the_analysiss_warnings_and_so_has_standard_error(command, server):
    server.answer = lambda body: "Who can say?"
    output = command("-m", "openai:m", "-s", "vanilla", "--json")
    assert "6 unparsed of 6" in output.json["warnings"][-1]
    assert output.err.count("6 unparsed of 6") == 1


def test_a_report_is_not_written_over_the_runs_questions(cli, evaluate, data):
    evaluate()
    before = data.read_bytes()
    assert cli("eval", "report", "--format", "csv", "-o", data).code == 1
    assert data.read_bytes() == before


def test_another_embedding_server_makes_another_run(ws, server, data, monkeypatch):
    (ws.path / "folkways.toml").write_text("embedder = 'openai:e'")
    ids = set()

    def vectors(body):
        rows = [{"index": n, "embedding": [1.0, len(text)]} for n, text in enumerate(body["input"])]
        return Response(200, {"data": rows})

    for _ in range(2):
        with ChatServer() as embedding:
            embedding.answer = vectors
            monkeypatch.setenv("OPENAI_BASE_URL", embedding.url)
            monkeypatch.setenv("OPENAI_API_KEY", "unused")
            learn(own := Workspace(ws.path), "notes", "Hosts pour mint tea for a guest.")
            settings = {"data": data, "base_url": server.url, "strategies": ["auto"], "limit": 1}
            ids.add(own.evaluate("mcq", models=["openai:m"], **settings).id)
    assert len(ids) == 2


def test_a_refused_temperature_is_not_on_record_as_used(evaluate, server):
    refusal = error(400, "Unsupported value.", param="temperature")
    server.answer = lambda body: refusal if "temperature" in body else "B"
    for run in (evaluate(), evaluate()):
        assert (run.results[0].accuracy, run.settings["temperature"]) == (1, None)
        assert "take no temperature" in run.warnings[0]


def test_overrides_make_another_run(ws, evaluate, tmp_path, monkeypatch):
    first = evaluate()
    monkeypatch.setenv("FOLKWAYS_OVERRIDES", str(tmp_path / "own"))
    (prompts := tmp_path / "own" / "prompts" / "benchmarks.toml").parent.mkdir(parents=True)
    for wording in ("Pick one.", "Choose well."):
        prompts.write_text(f'mcq = "{wording} {{question}} {{options}}"')
        evaluate()
    assert len(ws.runs.list()) == 3
    assert ws.runs.load(first.id) == first


def test_other_examples_for_the_classifiers_make_another_run(evaluate, tmp_path, monkeypatch):
    monkeypatch.setenv("FOLKWAYS_OVERRIDES", str(tmp_path / "own"))
    (chats := tmp_path / "own" / "chats").mkdir(parents=True)
    first = evaluate(strategies="vanilla")
    (chats / ".DS_Store").write_bytes(b"\0")
    assert evaluate(strategies="vanilla").id == first.id
    (chats / "train.jsonl").write_text('{"messages": [], "kind": "other"}')
    assert evaluate(strategies="vanilla").id != first.id


def test_a_strategys_definition_makes_another_run(ws, evaluate):
    learn(ws, "notes", "Hosts pour mint tea for a guest.")
    first = evaluate(strategies="kb")
    assert evaluate(strategies=Strategy.parse("kb")).id == first.id
    assert evaluate(strategies=replace(Strategy.parse("kb:n=1"), label="kb")).id != first.id


def test_a_repeated_strategy_runs_once_but_two_may_not_share_a_label(evaluate):
    assert evaluate(strategies=["cot", "vanilla", "cot"]).strategies == ("cot", "vanilla")
    with pytest.raises(InputError, match="Two different strategies have the label 'vanilla'"):
        evaluate(strategies=["vanilla", replace(Strategy.parse("cot"), label="vanilla")])


@pytest.mark.parametrize(
    "setting", [{"strategies": []}, {"models": [3]}, {"judge": True}, {"limit": 0}]
)
def test_a_setting_that_cannot_be_used_is_named(evaluate, setting):
    with pytest.raises(InputError, match=f"Cannot use the setting {next(iter(setting))}"):
        evaluate(**setting)


def test_a_run_embeds_the_documents_that_it_may_search_and_no_others(ws, evaluate):
    for name in ("Morocco", "Peru"):
        cultures = (ws.cultures.require(name),)
        ws.kb.replace(name, [Document(text="Hosts pour mint tea for a guest.", cultures=cultures)])
    first = evaluate(strategies="auto")
    records = list(ws.runs.records())
    assert any(record.evidence for record in records)
    assert {source.name: source.embedded for source in ws.kb.sources()} == {"Morocco": 1, "Peru": 0}
    ws.kb.index()
    assert evaluate(strategies="auto").id == first.id
    assert [record.evidence for record in ws.runs.records()] == [r.evidence for r in records]


def test_a_run_stops_if_its_embedder_cannot_load(ws, command, server, tmp_path):
    (ws.path / "folkways.toml").write_text(f"embedder = '{tmp_path}'")
    ws.kb.replace("notes", [Document(text="Hosts pour mint tea for a guest.")])
    result = command("-m", "openai:m", "-s", "vanilla", "-s", "auto")
    assert (result.code, server.requests) == (1, [])
    assert "cannot go on without its embedder" in result.err


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_a_killed_and_resumed_run_counts_every_call(bundled, ws, evaluate, server, data):
    def answer(body):
        if len(server.requests) == 5:
            process.kill()
            process.wait()
        return "B"

    server.answer = answer
    flags = ["-m", "openai:m", "-s", "vanilla", "--scoring", "generate", "--concurrency", "1"]
    command = ["folkways", "eval", "run", "mcq", "--data", data, "--base-url", server.url, *flags]
    process = subprocess.Popen([sys.executable, "-m", *command])
    assert process.wait(120) != 0
    usage = evaluate().usage
    assert (usage.calls, usage.input_tokens) == (QUESTIONS, 100 * QUESTIONS)
