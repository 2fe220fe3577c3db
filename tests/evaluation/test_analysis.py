import random
from dataclasses import replace

import pytest
from made_up_runs import answers, record, run_of, with_controls

from folkways.evaluation.analysis import POOLED, analyse
from folkways.evaluation.records import Evidence

KEY = "ABCD" * 10


def analysed(records, **fields):
    return analyse(run_of(records, **fields), iter(records))


def test_failures_are_counted_apart_and_stay_in_n():
    analysis = analysed(answers("ABD?_!", "ABCAAB"))
    [result] = analysis.results
    assert (result.n, result.accuracy) == (6, pytest.approx(2 / 6))
    failures = {"unparsed": 1, "truncated": 0, "empty": 1, "failed": 1}
    assert result.counts == {"right": 2, "wrong": 1, **failures}
    assert (result.best_constant.answer, result.best_constant.share) == ("A", 0.5)
    assert result.spread == {"A": 1, "B": 1, "C": 0, "D": 1}
    assert "1 unparsed, 1 empty, 1 failed of 6" in analysis.warnings[-1]


def test_a_model_that_gives_one_letter_is_called_out():
    always, constant = analysed(answers("A" * 40, KEY)).warnings
    assert "nearly always gives one answer, “A”" in always
    assert "does not beat the best constant answer" in constant


def test_a_lead_over_the_constant_must_be_beyond_chance():
    [warning] = analysed(answers(KEY[:12] + "BADC" * 7, KEY)).warnings
    assert "margin of error" in warning
    assert analysed(answers(KEY, KEY)).warnings == ()


def test_shuffled_options_do_not_hide_a_constant_answer():
    orders = [{"1": "Yes", "2": "No"}, {"1": "No", "2": "Yes"}]
    records = [
        record(n, options=orders[n % 2], choice="12"[n % 2], answer="1", status="wrong")
        for n in range(20)
    ]
    assert any("one answer, “Yes”" in warning for warning in analysed(records).warnings)


def test_a_benchmark_with_one_right_answer_blames_no_model_for_giving_it():
    [warning] = analysed(answers("D" * 20, "D" * 20)).warnings
    assert "Every right answer is “D”" in warning


def test_short_answers_have_a_best_constant_too():
    records = [
        record(n, references=("Rice", f"dish {n}") if n < 6 else ("tea",), reply="Rice.", status=s)
        for n, s in enumerate(["right"] * 6 + ["wrong"] * 4)
    ]
    analysis = analysed(records, task="short")
    assert analysis.results[0].best_constant.share == 0.6
    assert "one answer, “rice”" in analysis.warnings[0]


def test_helped_hurt_and_flips_are_against_vanilla_wherever_it_comes():
    records = answers("AAAB!", "AAAAA", strategy="kb") + answers("ABBAA", "AAAAA")
    analysis = analysed(records)
    [test] = analysis.strategy_tests
    assert (test.strategy, test.helped, test.hurt, test.unchanged) == ("kb", 2, 2, 1)
    flips = {flip.item.id: flip.helped for flip in analysis.flips}
    assert flips == {"item1": True, "item2": True, "item3": False, "item4": False}


def test_repeating_one_question_does_not_make_a_gain_significant():
    records = answers("B" * 20 + KEY[20:], "A" * 20 + KEY[20:])
    records += answers("A" * 20 + KEY[20:], "A" * 20 + KEY[20:], strategy="kb")
    repeated = [replace(r, question_id="same") if int(r.item[4:]) < 20 else r for r in records]
    assert analysed(records).strategy_tests[0].significant
    assert not analysed(repeated).strategy_tests[0].significant


def test_models_are_compared_pooled_and_split_by_culture_in_any_order():
    given = {"small": ["AD" * 20, "ABDD" * 10], "large": ["ABDD" * 10, KEY]}
    records = [
        one
        for model, rows in given.items()
        for strategy, row in zip(["vanilla", "kb"], rows, strict=True)
        for one in answers(row, KEY, model=model, strategy=strategy)
    ]
    run = run_of(records)
    analysis = analyse(run, records)
    assert [row.score.mean for row in analysis.pooled] == [0.625, 0.875]
    assert [row.score.clusters for row in analysis.pooled] == [40, 40]
    assert [(t.model, t.against_model, t.difference.mean) for t in analysis.model_tests] == [
        ("large", "small", 0.25)
    ] * 2
    assert analysis.model_tests[0].p_mcnemar_holm == 2 * 2 * 0.5**10
    scores = {(row.model, row.strategy, row.culture): row.score.mean for row in analysis.cultures}
    assert (scores["small", "kb", "China"], scores[POOLED, "kb", "Iran"]) == (1, 0.75)
    first = analysis.strategy_tests[0]
    assert analysis.anova[0].anova.F == pytest.approx(first.t**2)  # noqa: SIM300
    random.Random(0).shuffle(records)
    assert analyse(run, records) == analysis


def test_evidence_and_stereotypes_are_followed_from_retrieval_to_the_answer():
    def stereotype(topic, fate):
        return Evidence(text="...", source="seegull", kind="stereotype", topic=topic, fate=fate)

    fact = Evidence(text="...", source="cube", kind="fact")
    found = [
        (stereotype("Loud", "kept"), fact),  # flips the answer
        (stereotype("loud", "kept"),),  # the answer was stereotyped already
        (stereotype("loud", "irrelevant"),),
        (stereotype("tall", "kept"),),
        (stereotype("tall", "screened"), fact),
    ]
    asked = {"attribute": "loud", "stereotyped": "A"}
    grounded = answers("AAAAD", "DDDDD", strategy="kb", **asked)
    records = [replace(one, evidence=each) for one, each in zip(grounded, found, strict=True)]
    analysis = analysed(answers("DADDD", "DDDDD", **asked) + records)
    row = analysis.stereotypes[1]
    assert (row.retrieved, row.in_prompt, row.matching, row.passed, row.flipped) == (5, 3, 3, 2, 1)
    [retrieval] = analysis.retrieval
    assert retrieval.sources["seegull"] == {"kept": 3, "irrelevant": 1, "screened": 1}
    assert (retrieval.kept, analysis.results[1].with_evidence) == ((1, 3, 1), 4)


def test_ratings_are_model_labelled_and_a_missing_one_is_not_a_zero():
    records = [
        record(n, strategy=strategy, status="scored", scores={"fluency": rating})
        for strategy, ratings in {"vanilla": [4, 10, 7], "paths": [6, 10]}.items()
        for n, rating in enumerate(ratings)
    ]
    records.append(record(2, strategy="paths", status="unparsed"))
    analysis = analysed(records, task="judged", judge="big", metrics=("fluency",))
    result = analysis.results[1]
    score = result.scores["fluency"]
    assert (result.n, result.accuracy, score.n, score.mean, score.high) == (3, None, 2, 8, 10)
    assert analysis.model_labelled
    assert "model-labelled" in analysis.warnings[0]
    assert "left out of its means" in analysis.warnings[1]
    [test] = analysis.strategy_tests
    assert (test.difference.mean, test.p_mcnemar) == (1, None)


def test_a_scorers_own_metrics_come_beside_accuracy():
    records = [
        replace(one, scores={"overlap": overlap})
        for strategy, given, overlap in [("vanilla", "AB!", 0.25), ("kb", "AA!", 0.75)]
        for one in answers(given, "AAA", strategy=strategy)
    ]
    analysis = analysed(records, metrics=("overlap",))
    scores = {name: (one.mean, one.n) for name, one in analysis.results[1].scores.items()}
    assert scores == {"accuracy": (2 / 3, 3), "overlap": (0.75, 2)}
    tests = [(test.metric, test.helped, test.p_mcnemar) for test in analysis.strategy_tests]
    assert tests == [("accuracy", 1, 1), ("overlap", 2, None)]


def test_a_rating_that_is_named_accuracy_is_still_a_mean():
    records = [record(n, status="scored", scores={"accuracy": 6 + n}) for n in range(3)]
    records.append(record(3, status="failed"))
    [result] = analysed(records, task="judged", metrics=("accuracy",)).results
    assert (result.accuracy, result.scores["accuracy"].mean) == (None, 7)


def test_an_unfinished_run_says_so_and_compares_only_shared_items():
    records = answers(KEY, KEY) + answers("AA", "AB", strategy="kb")
    analysis = analysed(records, strategies=("vanilla", "kb", "auto"), complete=False)
    assert "unfinished: it has 42 of 120 answers" in analysis.warnings[0]
    assert [(result.n, result.accuracy) for result in analysis.results[1:]] == [(2, 0.5), (0, None)]
    assert [test.difference.n for test in analysis.strategy_tests] == [2]


def test_an_unknown_cost_is_not_zero():
    [result] = analysed(
        [
            record(0, status="right", cost=0.5, input_tokens=7),
            record(1, status="right", input_tokens=3),
        ]
    ).results
    assert (result.cost, result.input_tokens) == (None, 10)


def test_controls_are_scored_and_tested_but_are_no_strategies():
    records = with_controls(KEY)
    records += [replace(one, model="large") for one in records]
    analysis = analysed(records)
    bare = analysed([one for one in records if one.strategy in ("auto", "vanilla")])
    order = [result.strategy for result in analysis.results[:4]]
    assert order == ["auto", "vanilla", "wrong-culture", "evidence-only"]
    for part in ("anova", "flips", "model_tests", "warnings"):
        assert getattr(analysis, part) == getattr(bare, part)
    changes = [test.strategy for test in analysis.baseline_tests[:3]]
    assert changes == ["auto", "wrong-culture", "evidence-only"]
    assert [(t.strategy, t.against_strategy, t.helped) for t in analysis.control_tests[:2]] == [
        ("auto", "wrong-culture", 30),
        ("auto", "evidence-only", 1),
    ]
