"""Pairs, intervals and the plot. Every rating is simulated."""

import re
import runpy
from itertools import product
from pathlib import Path

import pytest
from scipy import stats

from folkways.studies.report import render

ROOT = Path(__file__).parents[2]
CASES = ROOT / "tests" / "cases" / "files"
SIMULATION = runpy.run_path(str(ROOT / "benchmarks" / "rating_intervals.py"))


def row(rater, prompt, condition, rating, **more):
    usual = {"group": "Japan", "criterion": "fit", "item": f"{prompt} {condition}"}
    return (
        usual | {"rater": rater, "prompt": prompt, "condition": condition, "rating": rating} | more
    )


def texts(*ratings, column="model", prompts="pq", **more):
    """Two raters agree on each (condition, value of the column, rating), for each prompt."""
    return [
        row(rater, prompt, condition, rating, **{column: value}, **more)
        for rater, prompt, (condition, value, rating) in product("AB", prompts, ratings)
    ]


def gains(table, **more):
    """From each rater's gain on each prompt."""
    return [
        row(f"R{rater}", f"p{prompt}", condition, rating, **more)
        for rater, own in enumerate(table)
        for prompt, gain in enumerate(own)
        for condition, rating in [("vanilla", 1), ("search", 1 + gain)]
    ]


@pytest.fixture
def analyse(ws, write):
    return lambda rows, **options: ws.studies.analyse(write("r.csv", rows), **options)


def lifts(found, *fields):
    return {
        tuple(getattr(lift, field) for field in fields): (round(lift.difference, 6), lift.pairs)
        for lift in found.lifts
        if lift.group
    }


@pytest.mark.parametrize("table", ["no-language.csv", "model-per-condition.csv"])
def test_every_prompt_counts_in_its_cultures_lift(ws, cli, simulate, tmp_path, table):
    def answer(item, _):
        return 1 if item.condition == "vanilla" else 1 + int(item.prompt[-1])

    ws.studies.create("s", "familiarity", table=CASES / table, raters=2, simulated=True)
    for rater in ws.studies.raters("s"):
        simulate("s", rater.name, answer, reason="simulated " * 6)
    cli("study", "export", "s", "-o", file := tmp_path / "ratings.csv")
    for found in map(ws.studies.analyse, ["s", file]):
        assert [(lift.difference, lift.pairs) for lift in found.lifts] == [
            (1.5, 4),
            (1.5, 4),
            (1.5, 8),
        ]
        assert sorted(mean.mean for mean in found.means if mean.group) == [1, 1, 2.5, 2.5]
        assert found.unpaired == []


def test_a_wrong_language_splits_neither_the_lift_nor_the_means(analyse):
    rows = texts(("vanilla", "id", 1), ("search", "id", 2), column="language", prompts="p")
    rows += texts(("vanilla", "id", 1), ("search", "en", 3.5), column="language", prompts="q")
    found = analyse(rows)
    assert lifts(found, "group") == {("Japan",): (1.75, 4)}
    assert [mean.mean for mean in found.means] == [1, 2.75]
    assert "although their language differs" in " ".join(found.warnings)


@pytest.mark.parametrize("column", ["model", "language"])
def test_a_column_that_crosses_the_conditions_keeps_pairs_apart(analyse, column):
    design = [("vanilla", "en", 1), ("search", "en", 2), ("vanilla", "ja", 5), ("search", "ja", 8)]
    rows = texts(*design, column=column)
    rows += texts(design[0], design[3], column=column, prompts="r")  # each has lost its partner
    found = analyse(rows)
    assert lifts(found, column) == {("en",): (1, 4), ("ja",): (3, 4)}
    assert [(lost.group, lost.condition, lost.n) for lost in found.unpaired] == [
        ("Japan", "search", 4)
    ]
    assert "4 for search in Japan" in " ".join(found.warnings)


def test_languages_with_prompts_of_their_own_get_a_lift_each(analyse):
    rows = texts(("vanilla", "en", 1), ("search", "en", 2), column="language")
    rows += texts(("vanilla", "ja", 1), ("search", "ja", 4), column="language", prompts="rs")
    assert lifts(analyse(rows), "language") == {("en",): (1, 4), ("ja",): (3, 4)}


def test_languages_cross_while_each_condition_has_its_own_model(analyse):
    rows = texts(("vanilla", "a", 1), ("search", "b", 2), language="en")
    rows += texts(("vanilla", "a", 5), ("search", "b", 8), language="ja")
    assert lifts(analyse(rows), "language", "model") == {("en", None): (1, 4), ("ja", None): (3, 4)}


def test_models_cross_while_one_texts_language_is_wrong(analyse):
    design = [("vanilla", "a", 1), ("search", "a", 2), ("vanilla", "b", 5), ("search", "b", 8)]
    rows = texts(*design, language="ja")
    for one in rows:
        if (one["prompt"], one["rating"]) == ("q", 8):
            one["language"] = "zh"
    found = analyse(rows)
    assert lifts(found, "model") == {("a",): (1, 4), ("b",): (3, 4)}
    assert found.unpaired == []


def test_models_that_each_write_one_language_keep_both_names(analyse):
    rows = texts(("vanilla", "a", 1), ("search", "a", 2), language="en")
    rows += texts(("vanilla", "b", 5), ("search", "b", 8), language="ja")
    found = analyse(rows)
    assert lifts(found, "language", "model") == {("en", "a"): (1, 4), ("ja", "b"): (3, 4)}
    assert {mean.language for mean in found.means if mean.group} == {"en", "ja"}


def test_each_condition_and_group_is_paired_by_its_own_design(analyse):
    rows = texts(("vanilla", "a", 1), ("vanilla", "b", 3), ("kb", "a", 2), ("kb", "b", 7))
    rows += texts(("search", "c", 9), ("tuned", "a", 4), ("web", "a", 6), ("web", "b-web", 5))
    rows += texts(("vanilla", "a", 1), ("kb", "b", 2), group="Peru")
    found = analyse(rows)
    assert lifts(found, "group", "condition", "model") == {
        ("Japan", "kb", "a"): (1, 4),
        ("Japan", "kb", "b"): (4, 4),
        ("Japan", "search", "c"): (7, 4),
        ("Japan", "tuned", "a"): (3, 4),
        ("Japan", "web", "a"): (5, 4),
        ("Japan", "web", "b-web"): (2, 4),
        ("Peru", "kb", None): (1, 4),
    }
    assert [(u.condition, u.n) for u in found.unpaired if u.group == "Japan"] == [("tuned", 4)]


def test_a_group_paired_by_rater_alone_counts_in_the_total(analyse):
    rows = gains([[1, 1], [1, 1]])
    rows += [one | {"prompt": "", "group": "Peru"} for one in gains([[4, 4], [4, 4]])]
    assert [(lift.group, lift.difference, lift.pairs) for lift in analyse(rows).lifts] == [
        ("Japan", 1, 4),
        ("Peru", pytest.approx(4), 2),
        (None, pytest.approx(2), 6),
    ]


def test_raters_who_each_saw_one_condition_are_said_to_give_no_lift(analyse):
    found = analyse([one | {"rater": one["condition"]} for one in gains([[1, 2, 3]])])
    assert (found.lifts, [lost.n for lost in found.unpaired]) == ([], [6])


def test_raters_or_prompts_that_differ_each_give_at_least_their_own_t_interval(analyse):
    by_rater = [[gain] * 20 for gain in (-1, 1, 3)]
    expected = stats.ttest_1samp([-1, 1, 3], 0).confidence_interval()
    for table in (by_rater, zip(*by_rater, strict=True)):
        (lift,) = analyse(gains(table)).lifts
        assert (lift.low, lift.high) == pytest.approx(expected)


def test_items_that_conditions_do_not_share_widen_the_lifts_interval(analyse):
    (lift,) = analyse([one | {"prompt": ""} for one in gains([[-2, 4, 1]] * 8)]).lifts
    assert lift.low < 0 < lift.difference


UNANIMOUS = {
    "crossing": [
        row(r, p, "a", n) for (r, p), n in zip(product("AB", "pq"), (1, 3, 4, 2), strict=True)
    ],
    "at the top": gains([[3] * 3] * 3, scale="1 to 4"),
    "no change": gains([[0] * 2] * 2) + gains([[0] * 2] * 2, group="Peru"),
    "fine steps": [*gains([[0.001] * 30] * 6)],
    "in words": texts(("vanilla", "", "no"), ("search", "", "yes")),
}


@pytest.mark.parametrize("case", [*UNANIMOUS, "file"])
def test_no_interval_has_zero_width(ws, analyse, case):
    file = CASES / "zero-width.csv"
    found = ws.studies.analyse(file) if case == "file" else analyse(UNANIMOUS[case])
    assert all(one.low < one.high for one in [*found.means, *found.lifts])
    for format in ("table", "html"):
        ends = re.findall(r"(-?\d+\.\d+) to (-?\d+\.\d+)", render(found, format, width=200))
        assert ends
        assert all(float(low) < float(high) for low, high in ends)


def test_intervals_keep_to_the_scale(ws):
    found = ws.studies.analyse(CASES / "zero-width.csv", scale="0-4")
    assert (min(m.low for m in found.means), max(m.high for m in found.means)) == (0, 4)
    assert (min(m.low for m in found.lifts), max(m.high for m in found.lifts)) == (-4, 4)
    assert "See --scale" in ws.studies.analyse(CASES / "zero-width.csv").warnings[-1]


@pytest.mark.parametrize(
    ("table", "caveat", "cell"),
    [
        ([[1, 2, 1]], "one rater", ", one rater)"),
        ([[1], [2], [1]], "one item", ", one item)"),
        ([[1]], "one rater and one item", "+1.00 (no interval)"),
    ],
)
def test_an_interval_that_lacks_raters_or_items_says_so(analyse, table, caveat, cell):
    found = analyse(gains(table))
    assert {one.caveat for one in [*found.means, *found.lifts]} == {caveat}
    assert cell in render(found, width=200)
    assert caveat in " ".join(found.warnings).lower()


@pytest.mark.parametrize(
    ("world", "raters", "prompts"),
    [("0 to 4", 2, 20), ("0 to 4", 3, 2), ("0 to 4, no shared prompt", 6, 4), ("yes/no", 3, 15)],
)
def test_intervals_hold_the_truth(world, raters, prompts):
    figures = SIMULATION["measure"](SIMULATION["WORLDS"][world], raters, prompts, studies=100)
    assert min(figures["mean held"], figures["lift held"]) >= 0.92
    assert figures["mean of no width"] == figures["lift of no width"] == 0


def test_a_revoked_rater_is_named_and_counts_only_on_request(ws, cli, stories, simulate, tmp_path):
    ws.studies.create("s", "familiarity", table=stories, raters=2, simulated=True)
    simulate("s", "JP-1", lambda *_: 1, reason="simulated " * 6)
    simulate("s", "JP-2", lambda *_: 3, reason="simulated " * 6)
    cli("study", "revoke", "s", "JP-2")
    cli("study", "export", "s", "-o", file := tmp_path / "ratings.csv")
    for source in ("s", file):
        assert {mean.mean for mean in ws.studies.analyse(source).means} == {1}
        for format in ("table", "json", "html"):
            report = cli("study", "analyse", source, "--format", format).out
            assert "Not counted, revoked: JP-2." in report
            assert "--all-raters counts" in report
        everyone = ws.studies.analyse(source, all_raters=True)
        assert {mean.mean for mean in everyone.means} == {2}
        assert "Counted, though revoked: JP-2." in everyone.warnings


def test_the_plot_colours_only_what_is_sure_and_leaves_nothing_out(analyse, browser):
    groups = {
        "Agreed": gains([[2, 3, 2, 2, 3]] * 6),
        "Disagreed": gains([[gain] * 20 for gain in (-1, 1, 3)]),
        "Lone": gains([[2, 3] * 10]),
        "Lost": gains([[-1] * 6] * 6),
        "Nought": [one | {"rating": one["rating"] - 1} for one in gains([[3] * 6] * 6)],
    }
    rows = [one | {"group": group} for group, own in groups.items() for one in own]
    page = browser.new_page(viewport={"width": 390, "height": 844})
    page.set_content(render(analyse(rows, scale="0-4"), "html"))
    assert page.locator(".place").all_inner_texts() == [*groups, "All"]
    bars = page.locator("#lift svg[role=img]").all()
    verdicts = [bar.get_attribute("class") for bar in bars]
    assert verdicts[:5] == ["better", "muted", "muted", "worse", "better"]
    assert "(one rater)" in page.locator("#lift").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    for title in ("Mean ratings", "Against vanilla"):
        table = page.get_by_role("region", name=title)
        assert table.evaluate("box => box.scrollWidth <= box.clientWidth")
