"""A report across several runs."""

import csv
import gzip
import io
import json
import re
from dataclasses import replace

import pytest
from loopback import prompt_of
from made_up_runs import answers, record, run_of, store_run, with_controls
from one_of_everything import STORED

from folkways import Workspace
from folkways.errors import InputError
from folkways.evaluation.analysis import POOLED, analyse
from folkways.evaluation.joining import join
from folkways.evaluation.records import Evidence
from folkways.evaluation.reports.formats import as_text, render
from folkways.files import write_table
from folkways.knowledge.documents import Document
from folkways.reports.report import FORMATS

KEY = "ABCD" * 10
HALF = KEY[:20] + "BADC" * 5


def together(ws, *runs):
    return analyse(*join(runs, ws.runs.records))


def made_up(*runs):
    """Each run is its records, or its records and its fields. They are named r0, r1 and so on."""
    pairs = [run if isinstance(run, tuple) else (run, {}) for run in runs]
    records = {f"r{place}": own for place, (own, _) in enumerate(pairs)}
    described = [run_of(own, id=f"r{place}", **more) for place, (own, more) in enumerate(pairs)]
    return analyse(*join(described, records.__getitem__))


def rows(analysis):
    return [(result.strategy, result.n, result.accuracy) for result in analysis.results]


def pairs(tests):
    return [(test.strategy, test.against_strategy) for test in tests]


def differing(analysis):
    return {one.setting: list(one.runs) for one in analysis.run.differences}


def test_a_run_for_each_strategy_gives_the_figures_of_one_run():
    plain, grounded = (
        [replace(one, question_id=one.item[:5]) for one in answers(given, KEY, strategy=strategy)]
        for given, strategy in [(HALF, "vanilla"), (KEY, "auto")]
    )
    whole, joined = analyse(run_of(plain + grounded), plain + grounded), made_up(plain, grounded)
    assert whole.strategy_tests[0].difference.clusters == 10
    assert replace(joined, run=whole.run) == whole


def test_another_knowledge_base_stays_apart_and_vanilla_counts_once(ws, evaluate, server):
    server.answer = lambda body: "B" if "green" in prompt_of(body) else "A"
    morocco, runs = (ws.cultures.require("Morocco"),), []
    for source, text in [("graphs", "is poured cocoa"), ("guides", "is poured green mint tea")]:
        ws.kb.replace("graphs", [])
        ws.kb.replace(source, [Document(text=f"A guest in Morocco {text}.", cultures=morocco)])
        ws.kb.index()
        runs.append(evaluate(strategies=["vanilla", "kb"]))
    analysis = together(ws, *runs)
    assert rows(analysis) == [("vanilla", 6, 0), ("kb [kb=graphs]", 6, 0), ("kb [kb=guides]", 6, 1)]
    assert pairs(analysis.run_tests) == [("kb [kb=guides]", "kb [kb=graphs]")]
    assert (analysis.run_tests[0].helped, len(analysis.strategy_tests)) == (6, 3)
    assert differing(analysis) == {"kb": ["graphs", "guides"]}
    table = csv.DictReader(io.StringIO(render(analysis, "csv")))
    assert [row["run"] for row in table] == [analysis.run.id, runs[0].id, runs[1].id]


def test_another_temperature_stays_apart_even_if_the_replies_are_the_same(ws, evaluate):
    analysis = together(ws, evaluate(), evaluate(temperature=0.7))
    assert pairs(analysis.run_tests) == [("vanilla [temperature=0.7]", "vanilla [temperature=0]")]
    assert "The runs differ in temperature." in analysis.warnings[0]


def test_a_seed_sets_runs_apart_only_if_it_changes_their_prompts(ws, evaluate):
    assert rows(together(ws, evaluate(), evaluate(seed=1))) == [("vanilla", 6, 1)]
    analysis = together(ws, evaluate(shuffle=True), evaluate(shuffle=True, seed=1))
    assert [row[:2] for row in rows(analysis)] == [("vanilla [seed=0]", 6), ("vanilla [seed=1]", 6)]
    assert re.search(r"There, B was <bdi>(cocoa|cider|mint tea)", render(analysis, "html"))


@pytest.mark.parametrize(
    ("provenance", "labels"),
    [
        ({"embedder": "e5"}, ["auto [embedder=minilm]", "auto [embedder=e5]"]),
        ({"knowledge_base": "0123456789-b"}, [r"auto \[kb=\w{6}]"] * 2),
        ({"package": "new"}, ["auto"]),
    ],
)
def test_other_knowledge_stays_apart_even_if_it_finds_the_same(provenance, labels):
    found = (Evidence(text="Tea.", source="cube", kind="fact"),)
    records = answers(KEY, KEY, strategy="auto", evidence=found)
    usual = {"knowledge_base": "0123456789-a", "embedder": "minilm", "package": "old"}
    analysis = made_up(*((records, {"provenance": one}) for one in (usual, usual | provenance)))
    for strategy, label in zip(analysis.run.strategies, labels, strict=True):
        assert strategy == label or re.fullmatch(label, strategy)


def test_other_replies_with_no_known_cause_are_named_by_their_run():
    analysis = made_up(answers(HALF, KEY), answers(KEY, KEY))
    assert rows(analysis) == [("vanilla [run r0]", 40, 0.5), ("vanilla [run r1]", 40, 1)]


def test_a_call_that_failed_in_one_run_is_taken_from_the_other():
    assert rows(made_up(answers("A!", "AB"), answers("AB", "AB"))) == [("vanilla", 2, 1)]


def test_only_shared_questions_count_and_every_format_says_so(ws, evaluate):
    whole, few = evaluate(), evaluate(strategies="cot", limit=4)
    analysis = together(ws, whole, few)
    assert rows(analysis) == [("vanilla", 4, 1), ("cot", 4, 1)]
    assert [part.left_out for part in analysis.run.parts] == [2, 0]
    for format in FORMATS:
        assert f"Left out: 2 of 6 in run {whole.id}" in render(analysis, format)
    assert max(map(len, as_text(analysis, width=30).splitlines())) <= 30


def test_between_files_a_question_is_known_by_its_text_and_not_its_id(ws, server, tmp_path):
    server.answer = lambda body: "A"

    def run(strategy, *questions):
        table = [
            {"question": text, "options": "tea|rice", "answer": answer, "culture": "Iran"}
            for text, answer in questions
        ]
        write_table(path := tmp_path / "own.csv", table, columns=[*table[0]])
        settings = {"models": "openai:m", "scoring": "generate", "base_url": server.url}
        return ws.evaluate("mcq", data=path, strategies=strategy, **settings)

    first = run("vanilla", ("Drink?", "A"), ("Lunch?", "B"), ("Gift?", "A"))
    analysis = together(ws, first, run("cot", ("Lunch?", "B"), ("Snack?", "A"), ("Gift?", "B")))
    assert rows(analysis) == [("vanilla", 1, 0), ("cot", 1, 0)]
    assert analysis.strategy_tests[0].difference.n == 1
    with pytest.raises(InputError, match="No question is in every one"):
        together(ws, first, run("cot", ("Supper?", "A")))


def test_other_benchmark_settings_are_paired_each_with_its_own_baseline(ws, server, tmp_path):
    server.answer = lambda body: "Yes" if "Bow" in prompt_of(body) else "No"
    usual = {"Country": "japan", "Gold Label": "yes", "Rule-of-Thumb": "Bow to a host."}
    table = [{"ID": n, "Story": f"Ken bowed {n} times. Was that fine?", **usual} for n in range(3)]
    write_table(path := tmp_path / "normad.csv", table, columns=[*table[0]])
    settings = {"models": "openai:m", "scoring": "generate", "base_url": server.url}
    runs = [
        ws.evaluate(label, data=path, strategies=["vanilla", "cot"], **settings)
        for label in ("normad", "normad:context=rule-of-thumb")
    ]
    analysis = together(ws, *runs)
    assert differing(analysis) == {"context": ["country", "rule-of-thumb"]}
    assert pairs(analysis.baseline_tests) == [
        ("cot [context=country]", "vanilla [context=country]"),
        ("cot [context=rule-of-thumb]", "vanilla [context=rule-of-thumb]"),
    ]
    assert [test.helped for test in analysis.run_tests] == [3, 3]


def test_a_plug_ins_ids_are_not_trusted_if_its_files_are_unknown():
    one, other = (answers("A", "A", question=text) for text in ("Tea?", "Rice?"))
    with pytest.raises(InputError, match="No question"):
        made_up((one, {"benchmark": "own:file=a"}), (other, {"benchmark": "own:file=b"}))


def test_a_grid_with_holes_compares_and_pools_only_what_is_there():
    small = answers(HALF, KEY) + answers(KEY, KEY, strategy="auto")
    large = answers(HALF, KEY, model="large", strategy="auto")
    analysis = made_up(small, large + answers(KEY, KEY, model="large", strategy="kb"))
    assert [result.n for result in analysis.results] == [40] * 4
    assert pairs(analysis.baseline_tests) == [("auto", "vanilla"), ("kb", "auto")]
    assert [(test.strategy, test.hurt) for test in analysis.model_tests] == [("auto", 20)]
    assert [(row.strategy, row.score.mean) for row in analysis.pooled] == [("auto", 0.75)]
    assert POOLED not in {test.model for test in analysis.strategy_tests}
    assert [effect.model for effect in analysis.anova] == ["small", "large"]
    assert {flip.against_strategy for flip in analysis.flips if flip.model == "large"} == {"auto"}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("format", FORMATS)
def test_an_unfinished_run_is_named_and_one_with_no_answers_is_refused(format):
    fields = {"strategies": ("vanilla", "auto"), "items": 40, "complete": False}
    large = answers(KEY, KEY, model="large", strategy="kb")
    analysis = made_up(large, (answers("AB", "AB"), fields))
    assert rows(analysis) == [("kb", 2, 1), ("vanilla", 2, 1), ("auto", 0, None)]
    assert "Run r1 is unfinished" in render(analysis, format)
    with pytest.raises(InputError, match="Run r1 has no answers yet"):
        made_up(large, ([], fields))


def test_each_auto_is_set_against_the_controls_of_its_own_run():
    found = (Evidence(text="Tea.", source="cube", kind="fact"),)
    records = [
        one if one.strategy == "vanilla" else replace(one, evidence=found)
        for one in with_controls(KEY)
    ]
    setups = ({"knowledge_base": "same", "embedder": name} for name in "ab")
    analysis = made_up(*((records, {"provenance": setup}) for setup in setups))
    assert pairs(analysis.control_tests) == [
        (f"auto [embedder={name}]", f"{control} [embedder={name}]")
        for control in ("wrong-culture", "evidence-only")
        for name in "ab"
    ]
    assert analysis.anova[0].anova.df[0] == 2


def test_each_judge_gets_its_own_row():
    def rated(judge, rating):
        records = [record(n, status="scored", scores={"fluency": rating + n}) for n in range(3)]
        return records, {"task": "judged", "judge": judge, "metrics": ("fluency",)}

    analysis = made_up(rated("kind", 7), rated("stern", 2))
    assert pairs(analysis.run_tests) == [("vanilla [judge=stern]", "vanilla [judge=kind]")]
    assert "model-labelled: kind and stern" in analysis.warnings[0]


def test_a_run_of_the_first_release_joins_one_of_today(server, tmp_path):
    stored = gzip.decompress((STORED / "format-5" / "folkways.db.gz").read_bytes())
    (tmp_path / "folkways.db").write_bytes(stored)
    server.answer = lambda body: "B"
    with Workspace(tmp_path) as ws:
        old = ws.runs.load()
        asked = next(ws.runs.records(old.id))
        row = {name: getattr(asked, name) for name in ("question", "options", "answer", "culture")}
        (data := tmp_path / "again.jsonl").write_text(json.dumps(row))
        settings = {"strategies": "vanilla", "scoring": "generate", "base_url": server.url}
        analysis = together(ws, old, ws.evaluate("mcq", data=data, models="openai:m", **settings))
    assert [(test.model, test.hurt) for test in analysis.model_tests] == [("openai:m", 1)]
    assert "version" in differing(analysis)


class TestCommand:
    @pytest.fixture(autouse=True)
    def stored(self, ws):
        store_run(ws, answers(HALF, KEY), id="plain")
        store_run(ws, answers(KEY, KEY, strategy="auto"), id="grounded")
        store_run(ws, [record(0, status="right")], id="short", task="short")

    def test_runs_are_named_by_the_start_of_their_ids(self, cli):
        report = cli("eval", "report", "gro", "pla", "--json").json
        assert [part["id"] for part in report["parts"]] == ["grounded", "plain"]
        assert [test["helped"] for test in report["baseline_tests"]] == [20]

    def test_a_run_that_is_named_twice_is_one_run(self, cli):
        assert cli("eval", "report", "plain", "pl").out == cli("eval", "report", "plain").out

    def test_unlike_tasks_and_splits_are_refused(self, cli, evaluate):
        assert "short (mcq) has short answers" in cli("eval", "report", "plain", "short").err
        result = cli("eval", "report", evaluate(split="dev").id, evaluate(split="test").id)
        assert (result.code, "both the dev and the test" in result.err) == (1, True)

    def test_no_runs_questions_are_written_over(self, cli, evaluate, data):
        asked = data.read_text()
        (other := data.with_name("other.jsonl")).write_text(asked + "\n")
        first = evaluate()
        data.write_text(asked + "\n")
        result = cli("eval", "report", first.id, evaluate().id, "-f", "json", "-o", other)
        assert (result.code, other.read_text()) == (1, asked + "\n")


def test_a_setting_that_made_no_difference_to_one_model_is_not_named_for_another():
    def both(model, auto):
        return [*answers(KEY, KEY, model=model), *answers(KEY, auto, model=model, strategy="auto")]

    analysis = made_up(
        (both("a", KEY) + both("b", KEY), {"settings": {"seed": 0}}),
        (both("a", HALF), {"settings": {"seed": 1}}),
    )
    assert {row.strategy for row in analysis.pooled} == {"vanilla", "auto [seed=0]"}
