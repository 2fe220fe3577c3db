"""CulturalBench, on model-written rows in the format of its two files."""

import csv
from collections import Counter

import pytest
from loopback import prompt_of

from folkways import InputError
from folkways.evaluation.analysis import analyse

OPTIONS = ["Mint tea", "Cocoa", "Cider", "Kvass"]


def write(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def asked(number):
    question = f"In Morocco, what is guest {number} offered first?"
    return {"question_idx": number, "prompt_question": question, "country": "Morocco"}


def easy(count, options=OPTIONS):
    columns = dict(zip((f"prompt_option_{letter}" for letter in "abcd"), options, strict=True))
    return [{"data_idx": n, **asked(n), **columns, "answer": "A"} for n in range(count)]


def hard(count):
    return [
        {"data_idx": 4 * n + place, **asked(n), "prompt_option": option, "answer": place == 0}
        for n in range(count)
        for place, option in enumerate(OPTIONS)
    ]


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "CulturalBench-Easy.csv", easy(100))
    write(tmp_path / "CulturalBench-Hard.csv", hard(6))
    return tmp_path


@pytest.fixture
def evaluate(ws, server, folder):
    defaults = {"models": "openai:m", "strategies": "vanilla", "scoring": "generate"}
    defaults |= {"data": folder, "base_url": server.url}
    return lambda benchmark, **more: ws.evaluate(benchmark, **defaults | more)


@pytest.mark.parametrize("shuffle", [False, True])
def test_easy_is_shuffled_so_that_always_a_does_not_pay(ws, evaluate, server, shuffle):
    server.answer = lambda body: "A"
    run = evaluate("culturalbench", shuffle=shuffle)
    records = list(ws.runs.records(run.id))
    assert {record.options[record.answer] for record in records} == {"Mint tea"}
    assert max(Counter(record.answer for record in records).values()) < 40
    assert evaluate("culturalbench:order=published").results[0].accuracy == 1


@pytest.mark.parametrize(
    ("last", "stays"),
    [
        ("None of the above.", True),
        ("Both A and B", True),
        ("Raise it above the head", False),
        ("Vitamins A and C in syrup", False),
    ],
)
def test_options_that_point_at_others_keep_their_order(ws, evaluate, folder, last, stays):
    data = write(folder / "own.csv", easy(8, [*OPTIONS[:3], last]))
    run = evaluate("culturalbench", data=data)
    assert all(record.options["D"] == last for record in ws.runs.records(run.id)) == stays


def test_a_hard_question_is_right_only_if_all_four_verdicts_are(ws, evaluate, server):
    def answer(body):
        prompt = prompt_of(body)
        slips = "Cocoa" in prompt and ("guest 0" in prompt or "guest 1" in prompt)
        return "True." if "Mint tea" in prompt or slips else "false"

    server.answer = answer
    run = evaluate("culturalbench:level=hard")
    (result,) = run.results
    assert (run.task, run.complete, result.n, result.accuracy) == ("choice", True, 6, 4 / 6)
    assert len(server.requests) == 24
    assert all(sum(one in prompt_of(body) for one in OPTIONS) == 1 for body in server.requests)
    slip = next(record for record in ws.runs.records(run.id) if record.item == "0")
    assert [part.status for part in slip.parts] == ["right", "wrong", "right", "right"]
    assert "Cocoa: True" in slip.reply
    assert slip.input_tokens == sum(part.input_tokens for part in slip.parts)
    assert ws.runs.rescore(run.id).results == run.results


def test_always_false_scores_nothing(ws, evaluate, server, folder):
    server.answer = lambda body: "False"
    run = evaluate("culturalbench", data=folder / "CulturalBench-Hard.csv")
    assert (run.items, run.results[0].accuracy) == (6, 0)
    (result,) = analyse(run, ws.runs.records(run.id)).results
    assert (result.best_constant, result.commonest.answer) == (None, "F")


def test_a_limit_counts_whole_questions_wherever_their_rows_are(evaluate, server, folder):
    data = write(folder / "sorted.csv", sorted(hard(6), key=lambda row: row["prompt_option"]))
    assert evaluate("culturalbench", data=data, limit=2).items == 2
    assert len(server.requests) == 8


def test_a_question_with_a_bad_or_missing_row_is_left_out_whole(evaluate, folder):
    rows = hard(3)[1:]
    rows[4]["answer"] = "maybe"
    run = evaluate("culturalbench", data=write(folder / "own.csv", rows))
    assert run.items == 1
    assert "unusable or missing row: 2" in run.warnings[0]


def test_the_wrong_file_for_a_level_names_the_missing_column(evaluate, folder):
    with pytest.raises(InputError, match="no column 'prompt_option'"):
        evaluate("culturalbench:level=hard", data=folder / "CulturalBench-Easy.csv")
