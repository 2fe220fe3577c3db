"""What a researcher does with simulated ratings: status, export, analysis, sheets and vetoes."""

import csv
import io
import json
from dataclasses import replace

import pytest
from openpyxl import load_workbook
from scipy import stats

from folkways.errors import InputError
from folkways.files import read_table
from folkways.graph.model import Verdict

DOUBTFUL = "the host does breakfast step 01"
REASON = "=HYPERLINK(1), simulated\nand long enough to count as a reason: نعم"


def careful(item, criterion):
    doubtful = item.gold or (item.edges and item.edges[0].tail == DOUBTFUL)
    return "no" if criterion == "correct" and doubtful else "yes"


def slips(count):
    wrong = iter(["yes"] * count)
    return lambda item, name: next(wrong, "no") if name in item.gold else careful(item, name)


@pytest.fixture
def quality(ws, add_graph, gold, simulate):
    add_graph("japan")
    ws.studies.create("quality", "graph-quality", gold=gold, raters=5, simulated=True)
    simulate("quality", "JP-1", careful)
    simulate("quality", "JP-2", slips(1))
    simulate("quality", "JP-3", slips(2))
    simulate("quality", "JP-4", careful, upto=3)


def test_raters_who_failed_gold_or_did_not_finish_are_listed_and_not_counted(cli, quality):
    statuses = ["finished", "finished", "failed gold", "unfinished", "not started"]
    assert [row["status"] for row in cli("study", "status", "--json").json] == statuses
    found = cli("study", "analyse", "quality", "--json").json
    assert [row["counted"] for row in found["raters"]] == [True, True, False, False, False]
    assert "Not counted, failed gold: JP-3." in found["warnings"]
    means = {row["criterion"]: (row["mean"], row["n"]) for row in found["means"]}
    assert means == {
        "correct": (23 / 24, 48),
        "cultural_relevance": (1, 48),
        "path_coherence": (1, 16),
    }
    everyone = cli("study", "analyse", "quality", "--all-raters", "--json").json
    assert "Counted, though failed gold: JP-3." in everyone["warnings"]
    assert "95.8 (" in cli("study", "analyse", "quality").out


def test_two_raters_of_two_languages_get_no_repeated_rows_and_a_caution(
    ws, cli, add_graph, simulate
):
    add_graph("english")
    add_graph("japanese", language="ja")
    ws.studies.create("languages", "graph-quality", simulated=True)
    for rater in ("JP-1", "JP-2"):
        simulate("languages", rater, careful)
    report = cli("study", "analyse", "languages").out
    means = report.partition("With 95% intervals")[0]
    assert (means.split().count("Japan"), means.count("All")) == (2, 0)
    assert report.count("An ANOVA of only 2 raters") == 1


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "xlsx"])
def test_an_export_is_analysed_as_its_study_is(ws, cli, quality, tmp_path, suffix):
    cli("study", "export", "quality", "-o", file := tmp_path / f"ratings.{suffix}")
    study, exported = ws.studies.analyse("quality"), ws.studies.analyse(file)
    assert (exported.means, exported.agreement) == (study.means, study.agreement)
    assert len(exported.means) == len(exported.agreement) == 3
    assert exported.simulated
    assert [rater.status for rater in exported.raters] == [r.status for r in study.raters[:4]]


def test_the_audit_gives_the_share_of_each_answer(ws, cli, add_graph, simulate):
    add_graph("japan")
    ws.studies.create("audit", "stereotype-audit", simulated=True)
    assert "2 not started" in cli("study", "analyse", "audit").err
    simulate("audit", "JP-1", lambda item, _: "no")
    simulate("audit", "JP-2", lambda item, _: "yes" if item.prompt == "mourning" else "unsure")
    assert ws.studies.analyse("audit").means[0].shares == {"no": 0.5, "yes": 0.25, "unsure": 0.25}
    assert ws.studies.reject("audit") == []
    assert len(ws.studies.reject("audit", by_any=True)) == 6


def grounded(ws):
    return " ".join(document.text for document in ws.kb.documents())


def test_rejected_assertions_stay_out_of_grounding_until_it_is_undone(ws, quality, tmp_path):
    before, unvetoed = grounded(ws), ws.graphs.load("japan")
    (veto,) = ws.studies.reject("quality")
    assert (veto.criterion, veto.against, veto.raters) == ("correct", 2, 2)
    head = veto.edges[0].head
    assert head in before
    assert head not in grounded(ws)

    ws.graphs.save(replace(unvetoed, verdicts={veto.edges[0]: Verdict("supported")}))
    assert head not in grounded(ws)
    ws.graphs.export("japan", tmp_path / "copy.csv")
    ws.graphs.import_(tmp_path / "copy.csv")
    assert ws.graphs.load("copy").vetoes == {veto.edges[0]: ("quality",)}
    assert head not in grounded(ws)

    ws.graphs.remove("copy")
    ws.studies.remove("quality")
    assert ws.studies.restore("quality") == 1
    assert sorted(grounded(ws)) == sorted(before)


def test_ratings_are_not_removed_by_accident_but_can_be_erased(ws, cli, quality):
    assert "--yes" in cli("study", "remove", "quality").err
    assert cli("study", "revoke", "quality", "jp-1", "--erase").code == 0
    assert cli("study", "revoke", "quality", "JP-2").code == 0
    assert {rating.rater for rating in ws.studies.ratings("quality")} == {"JP-2", "JP-3", "JP-4"}
    (new,) = cli(
        "study", "links", "quality", "--add", 1, "--url", "https://a.example/", "--json"
    ).json
    assert new["rater"] == "JP-6"
    assert new["link"].startswith("https://a.example/rate/")
    assert "JP-1" not in cli("study", "links", "quality").out
    assert cli("study", "remove", "quality", "--yes").code == 0
    assert ws.db.query("SELECT * FROM rating_tasks") == []


@pytest.fixture
def familiar(ws, stories):
    ws.studies.create("familiar", "familiarity", table=stories, raters=2, simulated=True)


def test_a_raters_text_is_no_formula_in_an_export(cli, familiar, simulate):
    simulate("familiar", "EG-1", lambda *_: 0, reason=REASON)
    rows = list(csv.DictReader(io.StringIO(cli("study", "export", "familiar").out)))
    assert {(row["rating"], row["reason"]) for row in rows} == {("0", f"'{REASON}")}
    lines = cli("study", "export", "familiar", "--format", "jsonl").out.splitlines()
    assert [json.loads(line)["reason"] for line in lines] == [REASON] * 4


def filled(ws, tmp_path, format="csv"):
    (sheet,) = ws.studies.write_sheets("familiar", tmp_path, raters=["EG-2"], format=format)
    rows = [dict(row) for row in read_table(sheet)]
    for row in rows[1:]:
        row |= {"rating": "Yes"} if str(row["number"]) == "0" else {"rating": 3, "reason": REASON}
    return rows


@pytest.mark.parametrize("format", ["xlsx", "csv"])
def test_a_sheet_goes_out_blind_and_comes_back_once(ws, cli, familiar, write, tmp_path, format):
    rows = filled(ws, tmp_path, format)
    secrets = ["vanilla", "kb-selective", "secret-writer", "[1]", "Haruto"]
    secrets += [rater.token for rater in ws.studies.raters("familiar")]
    assert not [secret for secret in secrets if secret in str(rows)]
    file = write("back.csv", rows[::-1])
    assert cli("study", "import", "familiar", file, "--json").json == {"new": 4}
    assert cli("study", "import", "familiar", file, "--json").json == {"unchanged": 4}
    assert [(r.rater, r.rating) for r in ws.studies.ratings("familiar")] == [("EG-2", 3)] * 4
    assert "may be filled in" in cli("study", "sheets", "familiar", tmp_path, "-f", format).err


def test_a_workbook_is_fit_to_read_a_story_in(ws, familiar, tmp_path):
    sheet = load_workbook(ws.studies.write_sheets("familiar", tmp_path)[0]).active
    assert (sheet["C1"].value, sheet.column_dimensions["C"].width) == ("text", 70)
    assert sheet["C5"].alignment.wrap_text


@pytest.mark.parametrize(
    ("place", "change", "message"),
    [
        (4, {"rating": 5}, "row 6 .*: the rating '5' is not on the scale 0 to 4"),
        (4, {"rating": "2,5"}, "'2,5' is not on the scale"),
        (4, {"reason": "Fine."}, "at least 50 characters"),
        (4, {"rating": ""}, "answer every question"),
        (4, {"number": 99}, "no item 99"),
        (4, {"number": 1, "rating": 1}, "another rating"),
        (4, {"sheet": "EG-2-00000000"}, "another study"),
        (1, {"rating": "no"}, "must consent"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_stored(
    ws, familiar, write, tmp_path, place, change, message
):
    rows = filled(ws, tmp_path)
    rows[place] |= change
    with pytest.raises(InputError, match=message):
        ws.studies.read_sheets("familiar", write("back.csv", rows))
    assert {(row.status, row.rated) for row in ws.studies.status("familiar")} == {
        ("not started", 0)
    }


def rows_of(ratings, **constant):
    """From each condition's ratings by one rater, an item each."""
    usual = {"rater": "simulated", "group": "Iran", "criterion": "fluency"} | constant
    return [
        usual | {"item": item, "condition": condition, "rating": rating}
        for condition, own in ratings.items()
        for item, rating in enumerate(own)
    ]


def test_the_lift_and_its_interval_are_those_of_the_paired_t_test(ws, write):
    before, after = [4, 6, 5, 7, 3], [6, 6, 8, 8, 4.5]
    findings = ws.studies.analyse(write("r.csv", rows_of({"paths": after, "Vanilla": before})))
    (lift,) = findings.lifts
    assert (lift.difference, lift.lift) == pytest.approx((1.5, 0.3))
    assert (lift.low, lift.high) == pytest.approx(
        stats.ttest_rel(after, before).confidence_interval()
    )
    interval = stats.ttest_1samp(before, 0).confidence_interval()
    assert (findings.means[0].low, findings.means[0].high) == pytest.approx(interval)
    assert findings.anova == []
    assert "No ANOVA of fluency" in findings.warnings[0]


def test_conditions_that_share_no_item_are_paired_by_rater(ws, write):
    rows = [
        row | {"item": row["condition"]}
        for rater, gain in enumerate([1, 2, 4])
        for row in rows_of({"a": [3], "b": [3 + gain]}, rater=rater)
    ]
    (lift,) = ws.studies.analyse(write("r.csv", rows), baseline="a").lifts
    assert (lift.low, lift.high) == pytest.approx(
        stats.ttest_1samp([1, 2, 4], 0).confidence_interval()
    )


def test_a_files_bad_rows_are_all_named(cli, write):
    file = write("r.csv", rows_of({"a": [1, 7, "", 2.5, -1]}))
    assert "no rating are left out: 4" in cli("study", "analyse", file).err
    error = cli("study", "analyse", file, "--scale", "0-4").err
    assert " 3: the rating '7'" in error
    assert " 6: the rating '-1'" in error
    assert "2.5" not in error
    for rating, message in [("good", "a number"), ("yes", "in words and in"), (1e200, "any scale")]:
        assert message in cli("study", "analyse", write("r.csv", rows_of({"a": [1, rating]}))).err


def test_a_slip_in_a_name_is_mended_but_two_names_stay_two(ws, write, caplog):
    rows = rows_of({"a": [1, 2, 3], "A": [2, 3, 4]})
    rows[0] |= {"rater": "Simulated.", "group": "ＩＲＡＮ"}
    means = ws.studies.analyse(write("r.csv", rows)).means
    found = [(row.group, row.condition, row.raters, row.mean) for row in means]
    assert found == [("Iran", "A", 1, 3), ("Iran", "a", 1, 2)]
    assert "The rater 'Simulated.' is read as 'simulated'" in caplog.text


def test_what_is_odd_in_a_file_is_said(ws, write):
    rows = rows_of({"a": [1, 2], "A": [2, 3]}) + rows_of({"a": [1]}, group="Peru")
    rows += [rows[0], *rows_of({"a": [2]}, rater="late")]
    warnings = " ".join(ws.studies.analyse(write("r.csv", rows)).warnings)
    for said in ["1 ratings repeat", "several people", "incomplete: late"]:
        assert said in warnings


@pytest.mark.parametrize("format", ["table", "csv", "markdown", "latex", "html"])
def test_every_report_says_simulated_and_keeps_text_as_text(cli, write, format):
    rows = rows_of({"vanilla": [4, 5, 6], "<i>\x1b[31m": [6, 6, 9]}, rater="A", simulated="true")
    report = cli("study", "analyse", write("r.csv", rows), "--format", format).out
    assert "These ratings are simulated" in report
    assert format == "csv" or "Mean ratings (simulated)" in report
    assert "\x1b" not in report
    assert format in ("table", "csv") or "<i>" not in report
    assert format == "csv" or "+40.0" in report


def test_a_baseline_is_matched_whatever_its_case(ws, write):
    rows = [
        {"rater": rater, "group": "Japan", "item": "tea", "criterion": "familiarity"}
        | {"condition": condition, "rating": rating}
        for rater in "AB"
        for condition, rating in [("plain", 1), ("search", 3)]
    ]
    found = ws.studies.analyse(write("ratings.csv", rows), baseline="Plain")
    assert (found.baseline, [lift.difference for lift in found.lifts]) == ("plain", [2])
