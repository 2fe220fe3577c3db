"""`--controls`: another culture's evidence, and the evidence with no model."""

import json
from dataclasses import replace

import pytest
from loopback import prompt_of

from folkways import InputError
from folkways.knowledge.documents import Document
from folkways.plugins import STRATEGIES

DRINKS = {"Morocco": "mint tea", "Ethiopia": "coffee", "Mongolia": "salted milk"}
OPTIONS = ["cocoa", *DRINKS.values()]


def stock(ws, drinks):
    documents = [
        Document(
            text=f"In {place}, a guest is offered {drink} first.",
            cultures=(ws.cultures.require(place),),
        )
        for place, drink in drinks.items()
    ]
    ws.kb.replace("drinks", documents)


def quiz(path, questions):
    rows = (
        {"question": f"What drink is guest {n} offered first in {where}?", "options": OPTIONS}
        | {"answer": drink, "culture": label}
        for n in range(4)
        for where, label, drink in questions
    )
    path.write_text("\n".join(map(json.dumps, rows)))


@pytest.fixture
def drinks(ws, data, server, evaluate):
    """A reader that picks whatever its notes name, and otherwise A."""

    def answer(body):
        said = (f"offered {drink} first" in prompt_of(body) for drink in OPTIONS)
        return next((letter for letter, has in zip("ABCD", said, strict=True) if has), "A")

    stock(ws, DRINKS)
    quiz(data, [(place, place, drink) for place, drink in DRINKS.items()])
    server.answer = answer


def rows(ws, run, strategy):
    return [record for record in ws.runs.records(run.id) if record.strategy == strategy]


def test_the_controls_tell_knowledge_from_any_text(ws, evaluate, drinks):
    run = evaluate(strategies=["vanilla", "auto"], controls=True)
    scores = {result.strategy: result.accuracy for result in run.results}
    assert scores == {"vanilla": 0, "auto": 1, "wrong-culture": 0, "evidence-only": 1}
    assert run.complete
    assert not run.warnings
    for record in rows(ws, run, "wrong-culture"):
        (piece,) = record.kept
        assert record.culture not in piece.cultures
    assert ws.runs.rescore(run.id).results == run.results


def test_evidence_only_calls_no_model(ws, evaluate, server, drinks):
    run = evaluate(controls=True)
    assert len(server.requests) == 2 * run.items  # vanilla's and wrong-culture's
    assert {record.cost for record in rows(ws, run, "evidence-only")} == {0}


def test_without_evidence_it_guesses_by_the_seed_and_not_always_a(ws, evaluate, data, drinks):
    quiz(data, [(place, place, "cocoa") for place in ("Peru", "Chile", "Cuba", "Fiji")])

    def guesses(seed):
        run = evaluate(controls=True, seed=seed)
        return {record.item: record.choice for record in rows(ws, run, "evidence-only")}

    assert "Guesses of evidence-only" in " ".join(evaluate(controls=True).warnings)
    assert len(set(guesses(0).values())) > 2
    assert guesses(0) == guesses(0) != guesses(1)


@pytest.mark.parametrize("label", ["Morocco", "Fez", ""])
def test_a_run_on_one_culture_borrows_from_the_workspace(ws, evaluate, data, drinks, label):
    quiz(data, [("Morocco", label, "mint tea")])
    records = rows(ws, evaluate(controls=True), "wrong-culture")
    used = {culture for record in records for piece in record.kept for culture in piece.cultures}
    assert used
    assert "Morocco" not in used


def test_with_no_other_culture_it_says_so_before_any_call(ws, evaluate, server):
    stock(ws, {"Morocco": "mint tea"})
    with pytest.raises(InputError, match="another country's documents"):
        evaluate(controls=True)
    assert not server.requests


def test_the_command_names_both_rows_for_each_model(command, drinks):
    result = command("-m", "openai:a", "-m", "openai:b", "-s", "auto", "--controls", "--json")
    assert [(row["model"], row["strategy"]) for row in result.json["results"]] == [
        (model, strategy)
        for model in ("openai:a", "openai:b")
        for strategy in ("auto", "wrong-culture", "evidence-only")
    ]


def test_only_multiple_choice_has_controls(ws, server):
    with pytest.raises(InputError, match="multiple-choice"):
        ws.evaluate("stories", models="openai:m", base_url=server.url, controls=True)


@pytest.mark.parametrize("own", ["wrong-culture", replace(STRATEGIES["kb"], label="evidence-only")])
def test_a_strategy_cannot_pass_for_a_control(evaluate, own):
    with pytest.raises(InputError, match="--controls"):
        evaluate(strategies=[own])
