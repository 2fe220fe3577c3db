"""How much extraction asks for, and that what was paid for under `fixed` is not paid for again."""

import hashlib
import json
import shutil
from dataclasses import replace

import pytest
from loopback import Response, completion, prompt_of
from one_of_everything import STORED
from test_stored import opened
from writer import assertions, expansion, field_of, kind_of, write

from folkways import InputError, Limits, Workspace

ENTER, SIT = "a guest enters the house", "the guest sits on a floor cushion"
FIRST = assertions((ENTER, "xNext", SIT))
NATIVE = {
    "en": (ENTER, SIT),
    "id": ("tamu duduk lesehan", "ibu menyajikan lalapan"),
    "zh": ("客人进门", "主人倒茶"),
    "ja": ("客が靴を脱ぐ", "主人がお茶を出す"),
    "ar": ("يدخل الضيف البيت", "تقدم الأم الشاي"),
}

pytestmark = pytest.mark.usefixtures("quick_embedder")


@pytest.fixture
def extract(ws, server):
    def run(initial=None, expanded=None, *, call=ws.extract, **settings):
        scripts = {"initial": initial, "expansion": expanded}
        server.answer = lambda body: scripts.get(kind_of(body)) or write(body)
        server.requests.clear()
        settings = {"subtopics": ["dinner"], "depth": 2} | settings
        return call("Japan", "openai:gpt-4o", base_url=server.url, **settings)

    return run


def ask(extract, server, language, amount):
    """The initial request and the expansion's."""
    head, tail = NATIVE[language]
    settings = {"language": language, "amount": amount, "graph": amount, "merge": "paper"}
    extract(assertions((head, "xNext", tail)), expansion(), **settings)
    return server.requests[:]


def bounds(body, name):
    array = body["response_format"]["json_schema"]["schema"]["properties"][name]
    return array["minItems"], array.get("maxItems")


@pytest.mark.parametrize("language", NATIVE)
def test_every_language_may_say_none_and_may_lift_the_caps(extract, server, language):
    capped, selective = ask(extract, server, language, "selective")
    uncapped, paper = ask(extract, server, language, "paper")
    assert [bounds(body, "assertions") for body in (capped, uncapped)] == [(8, 8), (1, None)]
    assert ["8" in prompt_of(body) for body in (capped, uncapped)] == [True, False]
    for name in ("between", "next"):
        assert [bounds(body, name) for body in (selective, paper)] == [(0, 3), (0, None)]
    assert prompt_of(selective) != prompt_of(paper)
    for body in (selective, paper):
        assert "[]" in prompt_of(body)
    for body in (uncapped, selective, paper):
        assert ("Subtopic" in prompt_of(body) or "Under" in prompt_of(body)) == (language == "en")


@pytest.mark.parametrize(
    "reply",
    [
        json.dumps(expansion()),
        "{}",
        "[]",
        '{"between": null, "tail_relation": null, "next": null}',
        '{"between": "None.", "next": ["N/A"]}',
        json.dumps(expansion(["none"], ["Nothing"])),
    ],
)
def test_an_empty_answer_ends_its_branch_and_is_no_reject(extract, server, reply):
    run = extract(FIRST, reply, depth=3, merge="paper")
    assert (len(run.graph.assertions), run.graph.rejects, len(server.requests)) == (1, [], 2)
    assert extract(depth=4, merge="paper").usage.calls == 0


@pytest.mark.parametrize("reply", ["{}", "[]", '{"between": "None.", "next": null}'])
def test_under_fixed_a_loose_nothing_is_asked_for_again_and_rejected(extract, server, reply):
    (reject,) = extract(FIRST, reply, amount="fixed", merge="paper").graph.rejects
    assert (reject.reason, len(server.requests)) == ("unreadable reply", 3)


@pytest.mark.parametrize(
    "limits", [None, Limits(max_calls=2, concurrency=1)], ids=["fail", "pause"]
)
def test_an_export_of_a_half_done_round_keeps_its_empty_answers(ws, server, tmp_path, limits):
    first = assertions((ENTER, "xNext", SIT), ("an aunt boils rice", "oNext", "a child lays bowls"))
    settings = {"subtopics": ["dinner"], "depth": 1, "merge": "paper", "base_url": server.url}

    def answer(body):
        if kind_of(body) == "initial":
            return first
        return expansion() if ENTER in field_of(body, "Head") else ""

    server.answer = answer
    ws.extract("Japan", "openai:gpt-4o", limits=limits, **settings)
    ws.graphs.export("japan-en", tmp_path / "japan-en.jsonl")
    (tmp_path / "other").mkdir()
    shutil.copy(ws.path / "folkways.toml", tmp_path / "other")
    other = Workspace(tmp_path / "other")
    other.graphs.import_(tmp_path / "japan-en.jsonl")
    server.answer = lambda body: expansion()
    run = other.extract("Japan", "openai:gpt-4o", **settings)
    assert (run.usage.calls, "read" in run.graph.recipe) == (1, False)


def test_replacing_a_graph_keeps_its_amount_unless_another_is_named(extract):
    extract(amount="paper")
    run = extract(replace=True)
    assert (run.graph.recipe["amount"], run.usage.calls) == ("paper", 0)
    assert extract(replace=True, amount="selective").graph.recipe["assertions"] == 8


def test_replacing_a_graph_that_has_no_recipe_takes_the_default(ws, extract):
    ws.graphs.save(replace(extract(amount="paper").graph, recipe={}))
    assert extract(replace=True).graph.recipe["amount"] == "selective"


def test_a_trial_of_fixed_does_not_change_the_default(ws, extract):
    extract(amount="fixed", graph="trial")
    assert extract(call=ws.estimate).calls
    assert extract().graph.recipe["amount"] == "selective"


def test_an_answer_to_something_else_is_not_an_empty_one(extract):
    (reject,) = extract(FIRST, {"steps": ["the host bows"]}).graph.rejects
    assert reject.reason == "unreadable reply"


def test_a_branch_goes_on_with_no_step_between(extract):
    graph = extract(FIRST, expansion([], ["the host pours barley tea"]), depth=1).graph
    assert ([one.step for one in graph.assertions], graph.rejects) == (["initial", "forward"], [])


def test_an_uncapped_reply_that_is_cut_off_loses_only_its_last_step(extract):
    text = json.dumps(expansion(["the host bows"], ["tea is poured", "an aunt sings a song"]))[:-9]
    cut = Response(200, completion(text, finish="length"))
    graph = extract(FIRST, cut, depth=1, amount="paper").graph
    assert [one.tail for one in graph.assertions[1:]] == ["the host bows", SIT, "tea is poured"]
    assert [reject.reason for reject in graph.rejects] == ["cut off"]
    assert len(extract(FIRST, cut, depth=1, graph="capped").graph.assertions) == 1


def test_the_amount_is_estimated_kept_exported_and_checked(ws, extract, server, cli, tmp_path):
    capped, uncapped = (extract(call=ws.estimate, amount=one) for one in (None, "paper"))
    assert uncapped.calls > capped.calls
    assert uncapped.cost > capped.cost
    command = ["extract", "Japan", "-m", "openai:gpt-4o", "--base-url", server.url, "--depth", 1]
    assert cli(*command, "--subtopic", "lunch", "--amount", "paper").code == 0
    ws.graphs.export("japan-en", tmp_path / "copy.jsonl")
    ws.graphs.import_(tmp_path / "copy.jsonl")
    recipe = extract(graph="copy").graph.recipe
    assert (recipe["amount"], recipe["assertions"]) == ("paper", None)
    assert bounds(server.requests[0], "assertions") == (1, None)
    with pytest.raises(InputError, match="--amount paper"):
        extract(amount="selective")
    with pytest.raises(InputError, match="Did you mean 'paper'"):
        extract(amount="papper")


@pytest.mark.parametrize(
    ("language", "digest"),
    [
        ("en", "026d2790459c"),
        ("id", "54bdf976177c"),
        ("zh", "4d8d635e5dbe"),
        ("ja", "d819b58eb989"),
        ("ar", "a9f7ace7c01b"),
    ],
)
def test_fixed_asks_exactly_as_release_3ba2826_did(extract, server, language, digest):
    asked = [[b["messages"], b["response_format"]] for b in ask(extract, server, language, "fixed")]
    assert hashlib.sha256(json.dumps(asked).encode()).hexdigest()[:12] == digest


def test_an_old_graph_is_replaced_as_fixed(ws, extract):
    graph = extract(amount="fixed", depth=0).graph
    del graph.recipe["amount"]
    ws.graphs.save(graph)
    assert extract(replace=True).graph.recipe["amount"] == "fixed"


def test_a_graph_whose_recipe_names_no_amount_goes_on_as_fixed(ws, extract, server):
    graph = extract(amount="fixed", limits=Limits(max_calls=2)).graph
    del graph.recipe["amount"]
    ws.graphs.save(graph)
    resumed = extract()
    whole = extract(amount="fixed", graph="whole")
    assert (resumed.graph.assertions, whole.usage.calls) == (whole.graph.assertions, 0)
    assert resumed.graph.recipe["amount"] == "fixed"


def test_replies_that_no_graph_holds_are_used_unless_another_amount_is_named(tmp_path, caplog):
    caplog.set_level("INFO", "folkways")
    ws = opened(STORED / "format-5", tmp_path)
    paid = ws.graphs.load("egypt-en").assertions
    ws.graphs.remove("egypt-en")
    settings = {"subtopics": ["breakfast"], "depth": 1, "expand": 1}
    assert ws.estimate("Egypt", "lab:test", amount="selective", **settings).calls
    assert not ws.estimate("Egypt", "lab:test", **settings).calls
    run = ws.extract("Egypt", "lab:test", limits=Limits(max_calls=0), **settings)
    assert (run.paused, run.graph.assertions) == (None, paid)
    assert "--amount selective" in caplog.text
