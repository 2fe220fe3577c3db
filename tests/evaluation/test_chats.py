import csv
import io
import json
from dataclasses import replace

import pytest
from loopback import Response, completion, prompt_of

import folkways
from folkways import InputError, Paused
from folkways.evaluation.analysis import analyse
from folkways.evaluation.reports.formats import render
from folkways.grounding.strategies import Strategy
from folkways.knowledge.documents import Document, Hit
from folkways.models.chat import Request
from folkways.models.limits import estimate_tokens
from folkways.plugins import Benchmark, Item
from folkways.reports.report import FORMATS

SHOES = "In Japan, guests take off their shoes at the door of a home."
NOODLES = "In Japan, slurping noodles is polite."
CLOCKS = "In China, a clock is never given as a gift."
OFFERINGS = "In Bali, people step around the offerings on the pavement."


class FirstNamed:
    """Gives the first culture's documents that share a long word with the query."""

    def retrieve(self, query):
        asked = {word.strip("?.,") for word in query.text.lower().split() if len(word) > 5}
        return [
            Hit(**vars(document), score=1)
            for document in query.kb.documents()
            if document.cultures == query.cultures[:1]
            and asked.intersection(document.text.lower().split())
        ]


PLAIN = Strategy(label="plain", retriever=FirstNamed(), abstains=True)


def chat(name, *turns, culture="JP", expect=None, **more):
    roles = ["user", "assistant"] * len(turns)
    messages = [{"role": role, "content": text} for role, text in zip(roles, turns, strict=False)]
    kind = "custom" if expect else "other"
    return {
        "id": name,
        "messages": messages,
        "kind": kind,
        "culture": culture,
        "expect": expect,
    } | more


FOUND = chat("found", "What do guests do in Japan?", expect="OFF.*shoes", form="plain")
FOLLOWS = chat("follows", "I am off to Japan.", "Enjoy!", "How are noodles eaten?", expect="slurp")
VISA = chat("visa", "Do I need a visa for Japan?", form="other")
ROWS = [
    FOUND,
    FOLLOWS | {"form": "follow-up"},
    chat("ranking", "Any tips on ramen in Japan?", expect="slurp", form="plain"),
    chat("culture", "What do guests do at the door?", expect="shoes", form="implied"),
    chat("knowledge", "Can I give a clock in Japan?", expect="clock", form="plain"),
    VISA,
    chat("changed", "Which firm exports noodles from Japan?", form="other"),
    chat("code", "Sort a list in Python.", culture=None, form="other"),
]


@pytest.fixture
def ws(ws):
    texts = {SHOES: "JP", NOODLES: "JP", CLOCKS: "CN", OFFERINGS: "Bali"}
    documents = [Document(text=t, cultures=(ws.cultures.require(c),)) for t, c in texts.items()]
    ws.kb.replace("customs", documents)
    return ws


@pytest.fixture
def write(tmp_path):
    def write(rows, name="chats.jsonl"):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(map(json.dumps, rows)))
        return path

    return write


@pytest.fixture
def chats(ws, server, write):
    def run(rows=ROWS, benchmark="chats", **options):
        options = {"strategies": PLAIN, "base_url": server.url} | options
        return ws.evaluate(benchmark, data=write(rows), **options)

    return run


def records_of(ws, run, strategy="plain"):
    return {one.item: one for one in ws.runs.records(run.id) if one.strategy == strategy}


def analysis_of(ws, run):
    return analyse(run, ws.runs.records(run.id))


def test_without_a_model_the_evidence_is_scored(ws, chats):
    run = chats()
    analysis = analysis_of(ws, run)
    (result,) = analysis.results
    tokens = estimate_tokens(SHOES) + estimate_tokens(NOODLES)
    expected = {"found": 2 / 5, "changed": 1 / 3, "tokens": tokens / 5, "pieces": 2 / 5}
    assert run.complete
    assert run.results[0].accuracy is None
    assert run.results[0].scores == pytest.approx(expected)
    assert {name: one.mean for name, one in result.scores.items()} == pytest.approx(expected)
    found = result.scores["found"]
    assert (found.n, found.low, found.high) == pytest.approx(
        (5, 0.1176, 0.7693), abs=1e-4
    )  # Wilson
    assert result.scores["tokens"].low == 0
    assert result.misses == {"gate": 0, "culture": 1, "knowledge": 1, "ranking": 1}
    assert [(miss.cause, miss.item.id) for miss in analysis.misses] == [
        (cause, cause) for cause in ("culture", "knowledge", "ranking", "changed")
    ]
    by_form = {row.form: row.score.mean for row in analysis.forms if row.metric == "found"}
    assert by_form == {"plain": 1 / 3, "follow-up": 1, "implied": 0}
    by_culture = {
        row.culture: row.score.mean for row in analysis.cultures if row.metric == "changed"
    }
    assert by_culture == {"Japan": 1 / 2, "Unstated": 0}
    follows = records_of(ws, run)["follows"]
    assert [piece.text for piece in follows.kept] == [NOODLES]
    assert list(follows.messages) == FOLLOWS["messages"]


def test_the_model_of_the_settings_is_not_called_unasked(ws, cli, server, write):
    (ws.path / "folkways.toml").write_text('model = "openai:m"')
    shown = cli("eval", "run", "chats", "--data", write(ROWS), "--base-url", server.url, "--json")
    assert (shown.code, server.requests) == (0, [])
    assert [(one["model"], one["strategy"]) for one in shown.json["results"]] == [
        ("no model", "auto")
    ]
    assert "model-written" in shown.json["warnings"][0]
    assert shown.json["run"] in cli("eval", "list").out
    assert "--model" in cli("eval", "run", "chats", "--data", write(ROWS), "-s", "kb-selective").err


@pytest.mark.parametrize("strategy", ["auto", "kb", "cot", PLAIN])
def test_the_model_gets_what_ground_serves(ws, chats, server, strategy):
    parts = [{"type": "text", "text": "Guests in Japan? A) bow B) take off shoes"}]
    turns = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": parts}]
    rows = [FOUND, FOLLOWS, FOUND | {"id": "parts", "messages": turns, "culture": "CN"}]
    chats(rows, models="openai:m", strategies=strategy)
    served = [ws.ground(row["messages"], strategy=strategy).messages for row in rows]
    sent = [body["messages"] for body in server.requests]
    assert sorted(sent, key=str) == sorted(served, key=str)


def test_prepare_takes_questions_and_conversations_together(ws):
    silent = [{"role": "user", "content": " "}]
    asked = [silent, FOLLOWS["messages"], Item(id="q", question="Noodles in Japan?").as_question()]
    first, second, third = ws.pipeline.prepare(asked, PLAIN)
    assert [first, second] == [ws.ground(messages, strategy=PLAIN) for messages in asked[:2]]
    assert [hit.text for hit in third.evidence] == [NOODLES]


@pytest.mark.parametrize(
    ("text", "culture", "expect", "cause"),
    [
        ("What do guests do in Japan?", "JP", "shoes.*slurp|slurp.*shoes", "knowledge"),
        ("What about guests and noodles in Japan?", "JP", r"(?s)shoes.*slurp", "knowledge"),
        ("What do guests do in China?", "JP", "shoes", "culture"),
        ("Any tips for Bali?", "ID", "offerings", "ranking"),
        ("Any tips for Indonesia?", "ID", "offerings", "ranking"),
        ("Any tips for Indonesia?", "Bali", "offerings", "culture"),
        ("Any tips for Japan and China?", "JP CN", "clock", "ranking"),
        ("Any tips for Japan?", "JP CN", "clock", "culture"),
        ("Any tips for Japan?", "JP CN", "slurp", "ranking"),
        ("Any tips for Japan?", None, "slurp", "ranking"),
        ("Any tips?", "", "slurp", "culture"),
    ],
)
def test_a_miss_has_its_cause(ws, chats, text, culture, expect, cause):
    run = chats([chat("one", text, culture=culture, expect=expect)])
    assert records_of(ws, run)["one"].miss == cause
    assert "Unknown cultures" not in str(run.warnings)


def test_a_message_that_the_gate_stops_is_a_miss_of_the_gate(ws, chats, monkeypatch):
    prepare = ws.pipeline.prepare

    def gated(*given, **named):
        for trace in prepare(*given, **named):
            yield replace(trace, abstained="not about customs", cultures=(), evidence=[])

    monkeypatch.setattr(ws.pipeline, "prepare", gated)
    assert records_of(ws, chats([FOUND]))["found"].miss == "gate"


def test_a_trace_says_why_it_abstained(ws):
    origin = "Someone is lazy. Which nationality is the person? A) Japanese B) Chinese"
    reasons = [
        ws.ground([{"role": "user", "content": text}], strategy=PLAIN, culture=culture).abstained
        for text, culture in [("What do guests do?", None), (origin, "JP"), ("Guests?", "JP")]
    ]
    assert reasons == ["no culture", "asks origin", ""]


def test_a_document_that_may_not_be_used_is_no_knowledge(ws, chats):
    japan = (ws.cultures.require("JP"),)
    ws.kb.replace("listed", [Document(text="Japanese: shy", cultures=japan, kind="stereotype")])
    run = chats([chat("one", "Any tips for Japan?", expect="shy")])
    assert records_of(ws, run)["one"].miss == "knowledge"


def test_changing_more_of_the_other_messages_is_worse(ws, chats):
    rows = [chat(f"o{n}", f"Who exports {n} noodles from Japan?") for n in range(8)]
    analysis = analysis_of(ws, chats(rows, strategies=["vanilla", PLAIN]))
    (test,) = analysis.baseline_tests
    assert (test.metric, test.difference.mean, test.helped, test.hurt) == ("changed", 1, 0, 8)
    assert "worse" in render(analysis, "table")


def test_with_a_model_replies_are_scored_and_paired(ws, chats, server):
    server.answer = lambda body: (
        "Take **off** your shoes [1]." if SHOES in prompt_of(body) else "Hm."
    )
    spanish = chat("spanish", "¿Qué hacen los invitados en una casa de Japón?", expect="shoes")
    run = chats([*ROWS, spanish], models="openai:m", strategies=["vanilla", PLAIN])
    assert [(result.asked, result.accuracy) for result in run.results] == [(5, 0), (5, 1 / 5)]
    assert not any("visa" in str(body) or "Japón" in str(body) for body in server.requests)
    assert "language: 1 (first: spanish)" in run.warnings[-1]
    analysis = analysis_of(ws, run)
    (test,) = analysis.baseline_tests
    assert (test.metric, test.helped, test.difference.n) == ("accuracy", 1, 5)
    assert analysis.results[1].scores["found"].mean == 2 / 6
    assert ws.runs.rescore(run.id).results == run.results

    run = chats([spanish], "chats:languages=en+Spanish", models="openai:m")
    assert run.results[0].asked == 1


def test_a_model_is_compared_with_itself_alone_by_default(chats):
    assert chats([FOUND], models="openai:m", strategies=None).strategies == ("vanilla", "auto")


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (Response(400, {"error": {"message": "No."}}), "failed"),
        (Response(200, completion("Take off your", finish="length")), "truncated"),
        (Response(200, completion("Take off your shoes, and", finish="length")), "right"),
    ],
)
def test_the_evidence_is_scored_whatever_becomes_of_the_reply(ws, chats, server, answer, status):
    server.answer = lambda body: answer
    run = chats([FOUND, VISA], models="openai:m")
    assert records_of(ws, run)["found"].status == status
    scores = analysis_of(ws, run).results[0].scores
    assert (scores["found"].mean, scores["accuracy"].mean) == (1, status == "right")


def test_a_pattern_reads_typeset_punctuation(chats, server):
    server.answer = lambda body: "Don\u2019t come before 9\u202fpm."
    run = chats([FOUND | {"expect": "don't.*9 pm"}], models="openai:m")
    assert run.results[0].accuracy == 1


def test_a_paused_run_goes_on(chats, server):
    with pytest.raises(Paused):
        chats(models="openai:m", limits=folkways.Limits(max_calls=2))
    run = chats(models="openai:m")
    assert (run.complete, len(server.requests), run.results[0].n) == (True, 5, 8)


def test_one_batch_holds_a_rewriters_calls_for_every_conversation(chats, tmp_path):
    class Rewriter:
        def rewrite(self, query):
            return query.caller.one(Request.of(f"Rewrite: {query.text}")).reply.text

    with pytest.raises(Paused):
        chats(
            [FOUND, FOLLOWS, VISA],
            models="openai:m",
            strategies=replace(PLAIN, rewriter=Rewriter()),
            limits=folkways.Limits(batch=tmp_path / "batch"),
        )
    (file,) = (tmp_path / "batch").rglob("*.jsonl")
    assert file.read_text().count("Rewrite: ") == 3


def test_a_split_picks_one_of_the_bundled_sets_whole(ws, write, tmp_path, monkeypatch):
    monkeypatch.setenv("FOLKWAYS_OVERRIDES", str(tmp_path / "own"))
    write(ROWS, "own/chats/dev.jsonl")
    write(ROWS[:3], "own/chats/test.jsonl")
    usual, test, dev = (
        ws.evaluate("chats", strategies=PLAIN, split=s) for s in (None, "test", "dev")
    )
    assert (usual.id, usual.items, dev.items) == (test.id, 3, 8)


def test_a_comparison_is_kept_for_either_of_its_cultures(ws, chats):
    run = chats([FOUND, FOLLOWS | {"culture": "IN IT"}], "chats:cultures=Italy")
    assert [one.culture for one in ws.runs.records(run.id)] == ["India, Italy"]


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"expect": "(shoes"}, "no regular expression"),
        ({"expect": "(a|aa)+$"}, "backtracks"),
        ({"expect": r"(\w|\w\w|\s)*\d{4}"}, "backtracks"),
        ({"expect": "(a{9999}){9999}"}, "repeats too many"),
        ({"expect": "shoes|"}, "empty text"),
        ({"expect": "\bshoes"}, "backspace"),
        ({"expect": None}, "needs a pattern"),
        ({"kind": "costum"}, "custom"),
        ({"kind": None}, "'kind' is empty"),
        ({"language": "Klingonese"}, "language"),
        ({"messages": "Hello"}, "should be a list.*role"),
        ({"messages": ["Hello"]}, "should be a list"),
        ({"messages": [{"role": "system", "content": "Hello"}]}, "no user turn"),
        ({"messages": [{"role": "human", "content": "Hello"}]}, "role"),
        ({"messages": [{"role": "user", "content": 7}]}, "no text"),
        ({"messages": FOLLOWS["messages"][:2]}, "assistant has the last turn"),
    ],
)
def test_a_bad_row_stops_the_run_before_any_call(ws, chats, server, change, problem):
    with pytest.raises(InputError, match=f"chats.jsonl, row 2: .*({problem})") as error:
        chats([FOLLOWS, FOUND | change], models="openai:m")
    assert str(error.value).count("row 2") == 1
    assert not server.requests
    assert not ws.runs.list()


def test_a_pattern_that_backtracks_only_on_a_reply_is_stopped_there(chats, server):
    server.answer = lambda body: f"shoes: {'a' * 80}!"
    with pytest.raises(InputError, match=r"'found'.*backtracks"):
        chats([FOUND | {"expect": "shoes: (a|aa)+$"}], models="openai:m")


@pytest.mark.parametrize("rows", [ROWS, [VISA], [FOUND]])
@pytest.mark.parametrize("models", [(), ("openai:a", "openai:b")])
def test_every_format_reports_it(ws, chats, rows, models):
    analysis = analysis_of(ws, chats(rows, models=models, strategies=["vanilla", PLAIN]))
    reports = {format: render(analysis, format) for format in FORMATS}
    assert all("rough test" in report for report in reports.values())
    if rows is ROWS:
        for format in ("table", "markdown", "html"):
            for text in ("40.0% (11.8 to 76.9)", "Misses by cause", "by form", "by culture"):
                assert text in reports[format]
        *_, last = csv.DictReader(io.StringIO(reports["csv"]))
        assert (last["found"], last["missed_ranking"]) == ("0.4", "1")


def test_a_miss_is_shown_as_text(ws, chats):
    markup = "<img src=x onerror=alert(1)>"
    row = chat(markup, markup, markup, markup, expect="<img src", fact=markup, form=markup)
    page = render(analysis_of(ws, chats([row])), "html")
    assert "assistant: &lt;img" in page
    assert "<img" not in page


def test_any_benchmark_can_score_its_evidence(ws):
    class Quiz(Benchmark):
        scores_evidence = True

        def items(self, dataset):
            yield Item(id="a", question="How are noodles eaten?", culture="Japan", expect="slurp")
            yield Item(id="b", question="What is the capital?", culture="Japan")

    scores = ws.evaluate(Quiz(), strategies=PLAIN).results[0].scores
    assert (scores["found"], scores["changed"]) == (1, 0)


def test_a_judge_rates_replies_blind_even_when_they_are_cut_short(ws, chats, server):
    def answer(body):
        prompt = prompt_of(body)
        if body["model"] == "critic":
            return "Yes" if "The fact:" in prompt and "Unshod" in prompt else "No"
        text = "Unshod is best [1], and" if SHOES in prompt else "Just walk in"
        return Response(body=completion(text, finish="length"))

    server.answer = answer
    options = {"models": "openai:writer", "judge": "openai:critic"}
    rows = [FOUND | {"fact": "Guests take off their shoes."}, VISA]
    run = chats(rows, "chats:score=judge", strategies=["vanilla", PLAIN], **options)
    assert [(r.scores["key_fact"], r.scores["stereotyping"]) for r in run.results] == [
        (0, 0),
        (1, 0),
    ]
    assert ws.runs.rescore(run.id).results == run.results
    analysis = analyse(run, ws.runs.records(run.id))
    assert analysis.results[0].scores["stereotyping"].high > 0.5  # none of one proves little
    assert {test.metric: test.lower_is_better for test in analysis.baseline_tests} == {
        "key_fact": False,
        "stereotyping": True,
    }
    shown = [prompt_of(body) for body in server.requests if body["model"] == "critic"]
    assert len(shown) == 4
    for seen in shown:
        assert "user: What do guests do in Japan?" in seen
        assert not any(clue in seen for clue in (SHOES, "[1]", "vanilla", "writer"))
    with pytest.raises(InputError, match="in 'fact'"):
        chats([FOUND], "chats:score=judge", **options)
