"""Benchmarks, scorers and models that a user brings."""

import re
import subprocess
import sys

import pytest
from loopback import Response, completion, prompt_of

from folkways.errors import InputError
from folkways.evaluation.analysis import analyse
from folkways.evaluation.benchmarks.base import Benchmark
from folkways.evaluation.benchmarks.stories import Stories
from folkways.evaluation.items import Item, lay_out
from folkways.knowledge.documents import Document
from folkways.models.chat import ChatModel, Reply

DRINKS = {"A": "cocoa", "B": "mint tea"}
PLUGIN = """
from folkways.evaluation.benchmarks import BENCHMARKS
from folkways.evaluation.benchmarks.base import Benchmark
from folkways.evaluation.items import Item

class Length:
    metrics = ("words",)

    def score(self, record):
        return len(record.reply.split())

class Greetings(Benchmark):
    hour: int = 9
    scorer = Length()

    def items(self, dataset):
        for place in ("Iran", "MX"):
            yield Item(id=place, question=f"Greet me at {self.hour} in {place}.", culture=place)

BENCHMARKS.register("greetings", Greetings)
"""
# A registered name lasts as long as its process, so the plug-in gets one of its own.
WITH_PLUGIN = """
import sys
from folkways.cli import run
from folkways.evaluation.benchmarks import BENCHMARKS
from folkways.registry import load_plugin

load_plugin(sys.argv[1])
assert run(["eval", "run", "greetings:hour=7", "-m", "openai:m", "--base-url", sys.argv[2]]) == 0
type(BENCHMARKS["greetings"].scorer).score = lambda self, record: 1
sys.exit(run(["eval", "rescore"]))
"""


class Says:
    """A scorer that gives whatever a function does."""

    def __init__(self, score, *metrics):
        self.score, self.metrics = score, metrics


def benchmark_of(*items, scorer=Benchmark.scorer):
    members = {"items": lambda self, dataset: items, "scorer": scorer, "__module__": __name__}
    return type("Own", (Benchmark,), members)()


def asking(*questions, scorer):
    return benchmark_of(*(Item(id=text, question=text) for text in questions), scorer=scorer)


@pytest.fixture
def evaluate(ws, server):
    server.answer = lambda body: "Mint tea."
    defaults = {"models": "openai:m", "strategies": "vanilla", "scoring": "generate"}
    return lambda benchmark, **more: ws.evaluate(benchmark, base_url=server.url, **defaults | more)


def test_a_plugins_run_is_rescored_with_it_and_reported_without_it(ws, cli, server, tmp_path):
    (plugin := tmp_path / "greetings.py").write_text(PLUGIN)
    server.answer = lambda body: "Good morning to you."
    command = [sys.executable, "-c", WITH_PLUGIN, plugin, server.url]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert re.search(r"words.*4\.0.*words.*1\.0", done.stdout, re.DOTALL | re.IGNORECASE)
    assert "Greet me at 7 in MX." in map(prompt_of, server.requests)
    assert {record.culture for record in ws.runs.records()} == {"Iran", "Mexico"}

    assert "greetings:hour=7" in cli("eval", "list").out
    assert cli("eval", "report", "--json").json["results"][0]["scores"]["words"]["mean"] == 1
    refused = cli("eval", "rescore")
    assert (refused.code, "--plugin" in refused.err) == (1, True)


def test_items_with_an_answer_need_no_scorer_and_are_grounded_and_checked_for_leaks(ws, evaluate):
    question = "What is a guest offered first?"
    morocco = (ws.cultures.require("Morocco"),)
    ws.kb.replace("notes", [Document(text=f"{question} Hosts pour it.", cultures=morocco)])
    choice = Item(id="1", question=question, culture="MA", options=DRINKS, answer="A")
    short = Item(id="2", question=question, culture="MA", references=("tea",))
    for item, task, status in [(choice, "choice", "wrong"), (short, "short", "right")]:
        run = evaluate(benchmark_of(item), strategies="kb")
        (record,) = ws.runs.records()
        assert (run.benchmark, run.task, record.status) == ("Own", task, status)
        assert ("Hosts pour" in record.prompt, "B. mint" in record.prompt) == (True, item is choice)
        assert "documents of 'notes'" in run.warnings[0]


def test_a_benchmark_reads_the_users_file_into_a_prompt_of_its_own(ws, evaluate, data):
    class Echo(Benchmark):
        def items(self, dataset):
            for row in dataset.rows("id", "question"):
                layout = lay_out("{evidence}Q: {text}\nA:", text=(text := row.text("question")))
                yield Item(id=row.text("id"), question=text, layout=layout, references=("tea",))

    run = evaluate(Echo(), data=data, limit=2)
    assert (run.items, run.results[0].accuracy, [*run.provenance["data"]]) == (2, 1, [data.name])
    assert re.fullmatch(r"Q: What is .*\?\nA:", next(ws.runs.records()).prompt)
    with pytest.raises(InputError, match="needs --data: a table with the columns id, question"):
        evaluate(Echo())


def test_a_scorer_is_told_which_option_was_chosen(ws, evaluate):
    item = Item(id="1", question="Which?", options=DRINKS)
    credit = Says(lambda record: {"credit": {"A": 0, "B": 0.5}[record.choice]}, "credit", "other")
    assert evaluate(benchmark_of(item, scorer=credit)).results[0].scores == {"credit": 0.5}


def test_a_reply_with_no_score_is_unparsed_or_truncated(ws, evaluate, server):
    cut = Response(200, completion("Well,", finish="length"))
    server.answer = lambda body: {"cut": cut, "whole": "Well.", "empty": ""}[prompt_of(body)]
    evaluate(asking("cut", "whole", "empty", scorer=Says(lambda record: None)))
    statuses = {record.item: record.status for record in ws.runs.records()}
    assert statuses == {"cut": "truncated", "whole": "unparsed", "empty": "empty"}


def test_rescoring_follows_a_scorer_whose_metrics_have_changed(ws, cli, evaluate):
    first = evaluate(asking("a", "b", scorer=Says(lambda record: record.item == "a")))
    latest = evaluate(asking("c", scorer=Says(lambda record: True)))
    assert first.results[0].accuracy == 0.5
    length = asking(scorer=Says(lambda record: len(record.reply), "length"))
    (result,) = ws.runs.rescore(first.id, benchmark=length).results
    assert (result.accuracy, result.scores) == (None, {"length": 9})
    assert cli("eval", "report", first.id, "--json").json["metrics"] == ["length"]
    assert ws.runs.load() == latest


def test_a_scorer_that_fails_halfway_leaves_the_run_as_it_was(ws, evaluate):
    run = evaluate(asking("a", "b", scorer=Says(lambda record: True)))
    scores = iter([False, "good"])
    with pytest.raises(InputError, match="gave 'good'"):
        ws.runs.rescore(benchmark=asking(scorer=Says(lambda record: next(scores))))
    assert ws.runs.load() == run


@pytest.mark.parametrize(
    ("score", "metrics", "hint"),
    [
        (0.5, (), "True or False, unless it lists its `metrics`"),
        ({"other": 1}, ("words",), "numbers named words"),
        (float("nan"), ("words",), "finite"),
        ("3", ("words",), "finite"),
        (3, ("words", "lines"), "named words, lines"),
        (1, ("accuracy",), "No metric may be named 'accuracy'"),
    ],
)
def test_a_score_must_be_what_its_scorer_declared(evaluate, score, metrics, hint):
    with pytest.raises(InputError, match=hint):
        evaluate(asking("a", scorer=Says(lambda record: score, *metrics)))


@pytest.mark.parametrize(
    ("fields", "hint"),
    [
        ({"id": 1}, "must be text"),
        ({"options": ["tea", "rice"]}, "map labels to texts"),
        ({"answer": "tea"}, "goes in references"),
        ({"references": "tea"}, "tuple of texts"),
        ({}, "no answer and no references"),
        ({"options": DRINKS, "answer": "A", "layout": "Which?"}, "put {options} in the layout"),
    ],
)
def test_an_item_that_cannot_be_scored_says_why(evaluate, fields, hint):
    with pytest.raises(InputError, match=hint):
        evaluate(benchmark_of(Item(**{"id": "1", "question": "Which?"} | fields)))


def test_a_built_in_benchmark_is_the_same_run_by_name_or_as_an_object(evaluate):
    run = evaluate(Stories(cultures=["Iran", "Peru"], subtopics=1), judge="none")
    assert run.benchmark == "stories:cultures=Iran+Peru,subtopics=1"
    assert evaluate(run.benchmark, judge="none").id == run.id


def test_an_object_may_not_pass_for_a_registered_benchmark(evaluate):
    with pytest.raises(InputError, match="Another benchmark is named 'Blend'"):
        evaluate(type("Blend", (Benchmark,), {"__module__": __name__})())


class Small(ChatModel):
    """It prefers the last option, and otherwise says 7."""

    scores_options = needs_cap = True

    def __init__(self, name="own:small"):
        self.name, self.requests, self.unloaded = name, [], False

    def complete(self, requests, on_text=None):
        self.requests += requests
        ranks = ({option: n - 9.0 for n, option in enumerate(one.options)} for one in requests)
        return [Reply([*rank, "7"][max(len(rank) - 1, 0)], likelihoods=rank) for rank in ranks]

    def unload(self):
        self.unloaded = True


@pytest.fixture
def runs(ws):
    return ws.runs


def test_a_model_is_treated_by_what_it_declares(runs, data):
    small, other = Small(), Small("own:other")
    other.needs_cap = False
    run = runs.evaluate("mcq", data=data, models=[small, other], strategies=["vanilla", "cot"])
    assert run.scoring == {"own:small": "likelihood", "own:other": "likelihood"}
    asked = [{(one.options, one.max_tokens) for one in model.requests} for model in (small, other)]
    scored = (("A", "B", "C"), None)
    assert asked == [{scored, ((), 432)}, {scored, ((), None)}]
    assert small.unloaded


def test_a_judge_may_be_an_object(runs):
    writer, critic = Small(), Small("own:critic")
    run = runs.evaluate("stories", models=writer, judge=critic, strategies="vanilla", limit=1)
    assert (run.judge, run.results[0].scores["fluency"]) == ("own:critic", 7)
    assert [request.max_tokens for request in critic.requests] == [16] * 3


def test_two_models_may_not_share_a_name(runs, data):
    with pytest.raises(InputError, match="Two models are named 'own:small'"):
        runs.evaluate("mcq", data=data, models=[Small(), Small()])


def test_a_count_is_not_taken_for_a_rating_out_of_ten(ws, evaluate):
    class Letters:
        metrics = ("letters",)

        def score(self, record):
            return len(record.question)

    run = evaluate(asking("abc", "abcdefghi", "abcdefghij", scorer=Letters()))
    (result,) = analyse(run, ws.runs.records(run.id)).results
    assert result.scores["letters"].high > 10
