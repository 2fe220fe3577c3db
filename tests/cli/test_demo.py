import re

import pytest
from loopback import prompt_of

from folkways import Workspace
from folkways.cli import demo
from folkways.graph.model import Assertion, Graph

CUSTOMS = {
    "breakfast": [
        ("a cook fries tortilla pieces", "the family eats chilaquiles"),
        ("a commuter stops at a street stall", "the commuter drinks atole"),
        ("a child walks to the bakery", "the child carries conchas home"),
        ("a grandmother boils cinnamon", "she pours café de olla"),
    ],
    "lunch": [
        ("a clerk leaves the office at two", "the clerk orders the comida corrida"),
        ("a waiter brings noodle soup", "the diner squeezes a lime"),
        ("a host fills a jug", "guests sip agua de jamaica"),
        ("a neighbour passes the table", "the neighbour says provecho"),
    ],
}
STEPS = {
    "a cook fries tortilla pieces": ("green salsa is ladled on top", "dishes get washed"),
    "a commuter stops at a street stall": ("coins change hands", "the bus arrives"),
    "a clerk leaves the office at two": ("colleagues pick a fonda", "flan ends the meal"),
    "a waiter brings noodle soup": ("chopped chilli goes round", "rice follows"),
}


def customs(body):
    prompt = prompt_of(body)
    if "response_format" not in body:
        return "Chilaquiles [1]." if "[1]" in prompt else "Toast."
    fields = body["response_format"]["json_schema"]["schema"]["properties"]
    if "same" in fields:
        return {"same": [False] * fields["same"]["minItems"]}
    if "assertions" in fields:
        pairs = CUSTOMS["breakfast" if "breakfast" in prompt else "lunch"]
        return {"assertions": [{"head": h, "relation": "xNext", "tail": t} for h, t in pairs]}
    [(between, after)] = [steps for head, steps in STEPS.items() if head in prompt]
    return {
        "between": [{"relation": "xNext", "action": between}],
        "tail_relation": "xNext",
        "next": [{"relation": "oNext", "action": after}],
    }


@pytest.fixture(autouse=True)
def starters(monkeypatch, tmp_path):
    """An empty folder in place of the bundled graphs, which take a while to embed."""
    folder = tmp_path / "starters"
    folder.mkdir()
    monkeypatch.setattr("folkways.graph.starters.STARTERS", folder)
    return folder


@pytest.fixture
def run(cli, server):
    server.answer = customs
    return lambda model="openai:large": cli("demo", "--model", model, "--base-url", server.url)


@pytest.fixture
def kept(ws):
    """The graphs of the demo's own workspace."""
    return lambda: Workspace(ws.path / "demo-served").graphs


def own_graph(ws, name):
    assertion = Assertion("a baker opens at dawn", "oNext", "people buy bolillos", "breakfast")
    return Graph(name, ws.cultures.require("Mexico"), assertions=[assertion])


def test_it_extracts_shows_paths_and_answers_both_ways(run, kept):
    result = run()
    assert result.code == 0
    assert len(kept().load("demo").assertions) == 10
    in_order = [
        "a cook fries tortilla pieces  --xNext-->  the family eats chilaquiles",
        "(3 steps) In Mexico, if a cook fries tortilla pieces",
        "Without grounding",
        "Toast.",
        "Grounded in the graph just extracted",
        "Chilaquiles [1].",
        "[1] In Mexico, if",
        "make demo MODEL=",
    ]
    assert re.search(".*".join(map(re.escape, in_order)), result.out, re.DOTALL)


def test_it_then_answers_from_a_starter_graph_and_says_which_is_which(run, ws, starters):
    ws.graphs.save(own_graph(ws, "bundled"))
    ws.graphs.export("bundled", starters / "MX-en.jsonl.gz", format="jsonl")
    ws.graphs.remove("bundled")
    live, starter = run().out.split("Grounded in a starter graph")
    assert "bolillos" in starter
    assert "bolillos" not in live


def test_a_second_run_makes_no_call_and_no_second_graph(run, kept, server):
    first = run()
    server.requests.clear()
    assert run().out == first.out
    assert (server.requests, kept().names()) == ([], ["demo"])


def test_it_changes_no_later_answer_and_overwrites_no_graph(run, ws, starters):
    ws.graphs.save(own := own_graph(ws, "demo"))
    ws.graphs.export("demo", starters / "MX-en.jsonl.gz", format="jsonl")
    before = ws.kb.fingerprint(), ws.search(demo.QUESTION)
    assert [run(model).code for model in ("openai:large", "openai:larger")] == [0, 0]
    assert (ws.graphs.names(), ws.graphs.load("demo")) == (["demo"], own)
    assert (ws.kb.fingerprint(), ws.search(demo.QUESTION)) == before


def test_a_thin_first_subtopic_is_followed_by_another(run, kept, monkeypatch):
    monkeypatch.setitem(CUSTOMS, "breakfast", CUSTOMS["breakfast"][:1])
    assert run().code == 0
    assert {a.subtopic for a in kept().load("demo").assertions} == {"breakfast", "lunch"}


def test_a_model_that_gives_too_little_fails(run, monkeypatch):
    for subtopic in CUSTOMS:
        monkeypatch.setitem(CUSTOMS, subtopic, CUSTOMS["breakfast"][2:3])
    monkeypatch.setitem(STEPS, "a child walks to the bakery", ("tongs are fetched", "milk boils"))
    result = run()
    assert result.code == 1
    assert "try a larger model" in result.err


@pytest.mark.parametrize("arguments", [(), ("--model", "")])
def test_nothing_in_the_settings_is_paid_for(cli, ws, server, monkeypatch, arguments):
    pytest.importorskip("torch", reason="needs the 'local' extra")
    (ws.path / "folkways.toml").write_text(
        f'model = "paid:large"\nembedder = "paid:small"\n[servers.paid]\nbase_url = "{server.url}"'
    )
    monkeypatch.setattr(demo, "SMALL_MODEL", "local:google/flan-t5-small")
    result = cli("demo", *arguments)
    assert "local:google/flan-t5-small" in result.out
    assert "may cost money" in result.err
    assert "cannot write JSON" in result.err
    assert server.requests == []


def test_a_server_needs_its_model(cli, server):
    result = cli("demo", "--base-url", server.url)
    assert result.code == 1
    assert "--model openai:NAME" in result.err
