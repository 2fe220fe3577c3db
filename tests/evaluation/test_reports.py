import csv
import io
import json
from dataclasses import replace

import pytest
from made_up_runs import answers, record, run_of, store_run, with_controls
from markdown_it import MarkdownIt

from folkways.evaluation.analysis import analyse
from folkways.evaluation.records import Evidence
from folkways.evaluation.reports.formats import as_text, render
from folkways.reports.report import FORMATS

KEY = "ABCD" * 10
MARKUP = '=1|<img src=x onerror="document.title=1">\n[red]*a* 5% \\input{x}_\x1b[2J</script>'
ARABIC = "ماذا يُقدَّم للضيوف في مصر؟"


def grounded_records():
    found = (Evidence(text="Guests are given saffron tea.", source="cube", kind="fact"),)
    records = answers("A" * 40, KEY)
    records += answers(KEY[:36] + "BBBB", KEY, strategy="kb:choices=true", evidence=found)
    return [replace(one, question=ARABIC) if one.item == "item1" else one for one in records]


def marked_up_records():
    found = (Evidence(text=MARKUP, source=MARKUP, kind="fact"),)
    text = dict.fromkeys(["model", "culture", "question", "reply"], MARKUP)
    text["options"] = {"A": MARKUP, "B": "rice"}
    return answers("AA", "AB", **text) + answers(
        "AB", "AB", strategy=MARKUP, evidence=found, **text
    )


def report(records, format, **fields):
    return render(analyse(run_of(records, **fields), records), format)


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def rated(strategy, *ratings):
    return [
        record(
            n, strategy=strategy, status="scored", reply=f"Story {n}", scores={"fluency": rating}
        )
        for n, rating in enumerate(ratings)
    ]


JUDGED = {"task": "judged", "judge": "big", "metrics": ("fluency",)}
EDGES = {
    "one item": (answers("A", "A") + answers("B", "A", strategy="kb"), {}),
    "identical": (answers(KEY, KEY) + answers(KEY, KEY, strategy="kb"), {}),
    "all failed": (answers("!!", "AB") + answers("!!", "AB", strategy="kb"), {}),
    "no records": ([], {"models": ("a", "b"), "strategies": ("vanilla", "kb"), "complete": False}),
    "no variance": (rated("vanilla", 7, 7) + rated("paths", 8, 8), JUDGED),
    "not a number": (rated("vanilla", float("nan"), 7), JUDGED),
    "no judge": ([record(0, status="scored", reply="A story")], {"task": "judged"}),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", EDGES)
def test_degenerate_runs_read_sensibly_in_every_format(case):
    records, fields = EDGES[case]
    assert strict_json(report(records, "json", **fields))["results"]
    for format in FORMATS:
        assert not {"nan", "nan%", "inf", "None"} & set(report(records, format, **fields).split())


@pytest.mark.parametrize("format", FORMATS)
def test_no_format_drops_a_warning(format):
    assert "nearly always gives one answer" in report(grounded_records(), format)
    assert "unfinished" in report(grounded_records(), format, complete=False)
    assert "model-labelled" in report(rated("vanilla", 3, 9), format, **JUDGED)


def test_text_stays_text():
    records = marked_up_records()
    assert strict_json(report(records, "json"))["results"][0]["model"] == MARKUP
    assert next(csv.DictReader(io.StringIO(report(records, "csv"))))["model"].startswith("'=1|")
    table = report(records, "table")
    assert "[red]*a*" in table
    assert "\x1b" not in table
    page = MarkdownIt().enable("table").render(report(records, "markdown"))
    assert "<td>=1|&lt;img src=x onerror=&quot;document.title=1&quot;&gt; [red]*a* 5%" in page
    assert "<img" not in page
    latex = report(records, "latex")
    assert r"5\% \textbackslash{}input\{x\}\_" in latex
    assert r"\input" not in latex


def test_a_narrow_terminal_loses_no_figure():
    records = grounded_records()
    analysis = analyse(run_of(records), records)
    wide, narrow = as_text(analysis), as_text(analysis, width=60)
    assert max(map(len, narrow.splitlines())) <= 60 < max(map(len, wide.splitlines()))
    assert set(wide.replace("─", "").split()) <= set(narrow.split())


def test_a_pipe_gets_each_row_on_one_line():
    lines = [line.split() for line in report(grounded_records(), "table").splitlines()]
    assert ["small", "kb:choices=true", "40", "92.5%", "80.1", "to", "97.4"] in [
        w[:7] for w in lines
    ]


@pytest.mark.parametrize("format", FORMATS)
def test_a_report_does_not_depend_on_the_name_of_a_benchmark_or_a_strategy(format):
    def named(benchmark, strategy):
        records = answers("A" * 40, KEY) + answers(KEY, KEY, strategy=strategy)
        analysis = analyse(run_of(records, benchmark=benchmark), records)
        return render(replace(analysis, flips=()), format)  # names seed the order of the flips

    assert named("blend", "auto") == named("zzzzz", "qqqq").replace("zzzzz", "blend").replace(
        "qqqq", "auto"
    )


@pytest.mark.parametrize("format", ["table", "markdown", "html"])
def test_only_right_answers_are_shown_as_percentages(format):
    both = [replace(one, scores={"overlap": 0.25}) for one in answers("AB", "AA")]
    text = report(both, format, metrics=("overlap",))
    assert ("50.0%" in text, "0.250" in text, "25.0%" in text) == (True, True, False)
    rating = [record(0, status="scored", scores={"accuracy": 7})]
    text = report(rating, format, task="judged", metrics=("accuracy",))
    assert ("7.000" in text, "700" in text) == (True, False)


def test_the_brief_report_sets_auto_against_each_control_and_says_what_they_are():
    records = with_controls(KEY)
    brief = as_text(analyse(run_of(records), records), brief=True)
    lines = [line.split()[:4] for line in brief.splitlines()]
    assert ["small", "auto", "wrong-culture", "+75.0"] in lines
    assert ["small", "auto", "evidence-only", "+2.5"] in lines
    alone = [one for one in records if one.strategy != "auto"]
    for text in (brief, report(records, "html"), report(alone, "table")):
        assert "evidence-only calls no model" in text


class TestCommand:
    @pytest.fixture(autouse=True)
    def stored(self, ws):
        store_run(ws, answers("AB", "AB"), id="older")
        store_run(ws, grounded_records(), id="newer")

    def test_the_latest_run_is_the_default(self, cli):
        assert "92.5%" in cli("eval", "report").out
        assert cli("eval", "report", "--json").json["run"] == "newer"
        assert cli("eval", "report", "older", "--format", "json").json["results"][0]["n"] == 2

    def test_a_files_suffix_picks_the_format(self, cli, tmp_path):
        result = cli("eval", "report", "--output", tmp_path / "new" / "scores.CSV")
        rows = csv.DictReader(io.StringIO((tmp_path / "new" / "scores.CSV").read_text("utf-8")))
        assert (result.code, result.out) == (0, "")
        assert [float(row["accuracy"]) for row in rows] == [0.25, 0.925]

    @pytest.mark.parametrize(
        ("arguments", "message"),
        [
            (["nowhere"], "Unknown run"),
            (["--json", "--format", "csv"], "disagree"),
            (["--output", "report.pdf"], "Give --format"),
            (["--output", "."], "Cannot write"),
        ],
    )
    def test_mistakes_get_one_line(self, cli, arguments, message):
        result = cli("eval", "report", *arguments)
        assert result.code == 1
        assert message in result.err


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report on a phone's screen, and fails if it errs or asks for another file."""
    page = browser.new_page(viewport={"width": 360, "height": 740})
    file, faults = tmp_path / "report.html", []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.url == file.as_uri() or faults.append(request.url))

    def open_report(records):
        file.write_text(report(records, "html"), encoding="utf-8")
        page.goto(file.as_uri())
        return page

    yield open_report
    page.close()
    assert faults == []


def test_flips_can_be_filtered_paged_and_opened(visit):
    page = visit(grounded_records())
    shown = page.locator(".flip:visible")
    assert page.get_by_role("status").inner_text() == "Showing 12 of 29."
    page.get_by_role("button", name="Show more").click()
    assert shown.count() == 29
    page.select_option("[name=effect]", "hurt")
    assert shown.count() == 1
    shown.locator("summary").click()
    assert shown.get_by_text("Guests are given saffron tea.").is_visible()
    page.select_option("[name=effect]", "")
    page.fill("[name=text]", "يقدم")
    assert shown.locator(".question").evaluate("e => getComputedStyle(e).direction") == "rtl"


def test_the_page_shows_markup_as_text_and_fits_a_phone(visit):
    page = visit(marked_up_records())
    page.evaluate("document.querySelectorAll('details').forEach(e => e.open = true)")
    assert page.locator("img").count() == 0
    assert "<img src=x" in page.locator(".flip .question").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_huge_run_gives_a_small_page_that_says_what_it_leaves_out():
    key, long = "AB" * 1500, "word " * 2000
    records = answers("A" * 3000, key) + answers("B" * 3000, key, strategy="kb", reply=long)
    page = report(records, "html")
    assert "1,000 of the 3,000 flips" in page
    assert 450 < page.count('data-effect="hurt"') < 550
    assert len(page) < 3_000_000
