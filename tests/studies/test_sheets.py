"""Simulated raters, who fill in sheets and use the pages in every order."""

import codecs
import shutil
import subprocess
from itertools import count, permutations

import pytest
from openpyxl import load_workbook
from serving import served

from folkways.errors import InputError
from folkways.files import read_table, write_table

FIT = {"name": "fit", "question": "Does it fit?", "scale": "0 to 4"}
FLOW = {"name": "flow", "question": "Does it flow?", "scale": "0 to 4"}
OPENINGS = {"ar": "Ramadan هو شهر الصوم", "ja": "お茶をどうぞ", "en": "Have some tea"}
CULTURES = {"ar": "Egypt", "ja": "Japan", "en": "Ireland"}


@pytest.fixture
def create(ws, write):
    def create(texts=("One.", "Two.", "Three."), culture="Japan", **settings):
        rows = [{"culture": culture, "condition": "plain", "text": text} for text in texts]
        settings = {"criteria": [FIT], "reason": 1, "raters": 1, "assignment": "all"} | settings
        ws.studies.create("s", "familiarity", table=write("t.csv", rows), **settings)
        (rater,) = ws.studies.raters("s")
        ws.studies.desk(rater.token).enrol(eligible=True)
        return ws.studies.desk(rater.token)

    return create


@pytest.fixture
def desk(create):
    return create()


@pytest.fixture
def sheet(ws, tmp_path):
    """A newly written sheet, or with `of` a copy of one. Each edit is (number, fit, reason)."""
    names = count()

    def sheet(*edits, of=None, format="csv", stamps=True, criterion="fit"):
        folder = tmp_path / f"sheets-{next(names)}"
        of = of or ws.studies.write_sheets("s", folder, format=format)[0]
        rows = [dict(row) for row in read_table(of)]
        for number, rating, reason in edits:
            own = [row for row in rows if str(row["number"]) == str(number)]
            next(row for row in own if row["criterion"] == criterion)["rating"] = rating
            own[0]["reason"] = reason
        columns = [column for column in rows[0] if stamps or column != "stamp"]
        write_table(path := folder / f"back{of.suffix}", rows, columns=columns)
        return path

    return sheet


def rate(desk, number, fit, reason, **others):
    desk.rate(desk.card(number), {"fit": fit, **others}, reason)


def held(desk, number=1):
    card = desk.card(number)
    return (*card.answers.values(), card.reason)


@pytest.mark.parametrize("format", ["xlsx", "csv", "tsv"])
@pytest.mark.parametrize("replace", [False, True])
def test_an_untouched_row_overwrites_nothing(ws, desk, sheet, format, replace, caplog):
    rate(desk, 1, 1, "first thought")
    back = sheet((3, 2, "from the sheet"), format=format)
    rate(desk, 1, 4, "second thought")
    rate(desk, 2, 0, "only on the pages")
    outcomes = ws.studies.read_sheets("s", back, replace=replace)
    assert outcomes == {"outdated": 1, "blank": 1, "new": 1}
    assert [held(desk, n) for n in (1, 2, 3)] == [
        (4, "second thought"),
        (0, "only on the pages"),
        (2, "from the sheet"),
    ]
    assert "JP-1 has newer ratings than the sheet's, and they stay. Items: 1." in caplog.text


def test_a_row_changed_only_in_the_sheet_is_taken(ws, desk, sheet):
    rate(desk, 1, 1, "on the pages")
    assert ws.studies.read_sheets("s", sheet((1, 1, "better put")))["changed"] == 1
    assert held(desk) == (1, "better put")


@pytest.mark.parametrize("stamps", [True, False])
@pytest.mark.parametrize("rated_before", [True, False])
def test_a_row_changed_in_both_is_named_and_can_be_settled(cli, desk, sheet, stamps, rated_before):
    if rated_before:
        rate(desk, 1, 0, "at first")
    back = sheet((1, 2, "in the sheet"), (2, 3, "no quarrel"), stamps=stamps)
    rate(desk, 1, 4, "on the pages")
    first = cli("study", "import", "s", back, "--json")
    assert first.json == {"conflict": 1, "new": 1, "blank": 1}
    for words in ["item 1 of JP-1", "fit 2 ('in the sheet')", "fit 4 ('on the", "--replace"]:
        assert words in first.err
    assert cli("study", "import", "s", back, "--json").json["conflict"] == 1
    assert (held(desk, 1), held(desk, 2)) == ((4, "on the pages"), (3, "no quarrel"))
    assert cli("study", "import", "s", back, "--replace", "--json").json["changed"] == 1
    assert held(desk) == (2, "in the sheet")


@pytest.mark.parametrize("stamps", [True, False])
def test_a_sheet_is_corrected_then_revised_on_the_pages(ws, desk, sheet, stamps):
    first = sheet((1, 1, "a slip"), stamps=stamps)
    second = sheet((1, 2, "mended"), of=first)
    ws.studies.read_sheets("s", first)
    assert ws.studies.read_sheets("s", second)["changed"] == 1
    assert ws.studies.read_sheets("s", first)["outdated"] == 1
    assert held(desk) == (2, "mended")
    rate(desk, 1, 4, "revised")
    assert ws.studies.read_sheets("s", second, replace=True)["outdated"] == 1
    assert ws.studies.read_sheets("s", sheet((1, 0, "unaware"), of=second))["conflict"] == 1
    assert held(desk) == (4, "revised")


def test_versions_imported_in_the_wrong_order_can_be_put_right(ws, desk, sheet):
    older = sheet((1, 1, "older"))
    newer = sheet((1, 2, "newer"), of=older)
    ws.studies.read_sheets("s", newer)
    ws.studies.read_sheets("s", older)
    ws.studies.read_sheets("s", newer, replace=True)
    assert held(desk) == (2, "newer")


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_the_order_of_files_in_one_command_decides_nothing(ws, desk, sheet, order):
    first = sheet((1, 1, "imported already"))
    ws.studies.read_sheets("s", first)
    second = sheet((1, 2, "mended"), (2, 0, "one way"), of=first)
    third = sheet((2, 4, "another way"), (3, 3, "only here"), of=first)
    files = [(first, second, third)[place] for place in order]
    assert ws.studies.read_sheets("s", *files) == {"changed": 1, "conflict": 1, "new": 1}
    assert [held(desk, n) for n in (1, 2, 3)] == [(2, "mended"), ("",), (3, "only here")]


def test_a_sheet_knows_nothing_of_what_another_sheet_changed(ws, desk, sheet):
    one, other = sheet((1, 1, "in one")), sheet((1, 2, "in the other"))
    ws.studies.read_sheets("s", one)
    assert ws.studies.read_sheets("s", other)["conflict"] == 1
    assert held(desk) == (1, "in one")


def test_an_items_questions_merge_one_by_one(ws, create, sheet):
    desk = create(criteria=[FIT, FLOW], reason=0)
    rate(desk, 1, 1, "", flow=1)
    back = sheet((1, 2, ""))
    rate(desk, 1, 1, "", flow=3)
    ws.studies.read_sheets("s", back)
    assert held(desk) == (2, 3, "")


def test_a_sheet_without_its_reason_column_erases_no_reason(ws, create, sheet, write):
    rate(desk := create(reason=0), 1, 1, "a remark")
    rows = [dict(row) for row in read_table(sheet((1, 2, "")))]
    for row in rows:
        del row["reason"]
    ws.studies.read_sheets("s", write("narrow.csv", rows))
    assert held(desk) == (2, "a remark")


def test_a_refused_import_leaves_no_trace(ws, desk, sheet):
    bad = sheet((1, 1, "good"), (2, 9, "off the scale"))
    with pytest.raises(InputError, match="Nothing was stored"):
        ws.studies.read_sheets("s", bad)
    assert ws.studies.read_sheets("s", sheet((2, 4, "on it"), of=bad)) == {"new": 2, "blank": 1}


def test_stamps_tell_no_two_items_apart(ws, stories, tmp_path):
    ws.studies.create("s", "familiarity", table=stories, raters=2)
    sheets = [list(read_table(path)) for path in ws.studies.write_sheets("s", tmp_path / "out")]
    stamps = [row["stamp"] for rows in sheets for row in rows if row["number"]]
    assert len({stamp.split("-")[1] for stamp in stamps}) == len(stamps) == 16
    assert len({len(stamp) for stamp in stamps}) == 1


def test_a_revision_in_a_browser_outlasts_an_earlier_sheet(ws, cli, desk, sheet, browser):
    def submit(rating, reason):
        page.get_by_role("radio").nth(rating).check(force=True)
        page.get_by_role("textbox").fill(reason)
        with page.expect_navigation():
            page.get_by_role("button").click()

    with served(ws) as url:
        page = browser.new_page()
        page.goto(desk.rater.link(url))
        submit(1, "At first sight,\nodd.")
        back = sheet((2, 2, "From the sheet."), format="xlsx")
        page.get_by_role("link", name="Back").click()
        submit(4, "On reflection, just right.")
        assert cli("study", "import", "s", back).code == 0
        page.goto(desk.rater.link(url) + "?item=1")
        assert page.get_by_role("radio").nth(4).is_checked()
        assert page.get_by_role("textbox").input_value() == "On reflection, just right."
        page.goto(desk.rater.link(url) + "?item=2")
        assert page.get_by_role("textbox").input_value() == "From the sheet."
        submit(3, "Revised after the import.")
        assert cli("study", "import", "s", back, "--json").json == {"outdated": 2, "blank": 1}
        page.context.close()
    assert held(desk, 2) == (3, "Revised after the import.")


@pytest.mark.parametrize(
    ("text", "language", "mirrored", "order"),
    [("ar", "ar", True, 2), ("ar", "en", True, 2), ("en", "ar", True, 1), ("ja", "en", False, 1)],
)
def test_a_workbook_runs_the_way_it_is_read(ws, create, tmp_path, text, language, mirrored, order):
    create([OPENINGS[text]], "Egypt", language=language)
    page = load_workbook(ws.studies.write_sheets("s", tmp_path)[0]).active
    assert page.sheet_view.rightToLeft is mirrored
    cells = {head.value: cell for head, cell in zip(page[1], page[page.max_row], strict=True)}
    assert (cells["text"].value, cells["text"].alignment.readingOrder) == (OPENINGS[text], order)
    assert (cells["reason"].number_format, cells["reason"].alignment.readingOrder) == ("@", 0)


def test_only_a_sheet_has_a_byte_order_mark(ws, cli, desk, tmp_path):
    for format in ["csv", "tsv"]:
        (path,) = ws.studies.write_sheets("s", tmp_path, format=format)
        assert path.read_bytes().startswith(codecs.BOM_UTF8 + b"number")
    ws.studies.export("s", export := tmp_path / "ratings.csv")
    assert export.read_bytes()[:1].isalpha()
    assert cli("study", "export", "s").out[0].isalpha()


def test_a_scales_ends_name_the_culture(create, sheet):
    create(criteria=[FIT | {"low": "Foreign to {culture}", "high": "Typical of {culture}"}])
    *_, last = read_table(sheet())
    assert last["answers"] == "0 to 4 (Foreign to Japan – Typical of Japan)"


@pytest.mark.parametrize(
    ("reason", "message"),
    [("#NAME?", "taken for a formula"), ("Err:509", "a formula"), ("??? ?????", "CSV UTF-8")],
)
def test_what_a_program_made_of_a_reason_is_refused(ws, desk, sheet, reason, message):
    with pytest.raises(InputError, match=f"row 5.*{message}"):
        ws.studies.read_sheets("s", sheet((1, 1, reason)))


def test_a_reason_may_ask_questions(ws, desk, sheet):
    ws.studies.read_sheets("s", sheet((1, 1, "Tea at a wake??? Who does that?"), (2, 1, "?")))
    assert (held(desk, 1), held(desk, 2)) == ((1, "Tea at a wake??? Who does that?"), (1, "?"))


AWKWARD = [
    *("=1+1", "+1 for this", "- one\n- two", "@home", "'=quoted", "'tis so", '"So", she said; no'),
    *("007", "+5", "1.50", "1e5", "50%", "1/2", "2024-01-05", "10:30", "March 5", "true", "(3)"),
    "First line,\n\nthird\tline",
]
# A CSV filter's options: separator, quote, encoding (76 is UTF-8), first row, formats, locale,
# whether quoted cells are text, and whether dates and the like are detected.
OPEN_CSV = "CSV:44,34,76,1,,1033,false,true"
SAVE_AS = {
    "xlsx": "xlsx",
    "commas": "csv:Text - txt - csv (StarCalc):44,34,76",
    "semicolons": "csv:Text - txt - csv (StarCalc):59,34,76,1,,1031,true",
    "utf-16": "csv:Text - txt - csv (StarCalc):9,34,65535",
}


@pytest.fixture(scope="module")
def libreoffice(tmp_path_factory):
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not installed")
    profile = tmp_path_factory.mktemp("profile").as_uri()

    def save_as(path, filter):
        folder = tmp_path_factory.mktemp("saved")
        opening = [f"--infilter={OPEN_CSV}"] if path.suffix == ".csv" else []
        command = ["soffice", "--headless", f"-env:UserInstallation={profile}", *opening]
        subprocess.run([*command, "--convert-to", filter, "--outdir", folder, path], check=True)
        (saved,) = folder.iterdir()
        return saved

    return save_as


@pytest.mark.parametrize("format", ["xlsx", "csv"])
@pytest.mark.parametrize("language", OPENINGS)
def test_a_round_trip_through_libreoffice(ws, create, libreoffice, format, language):
    words = [*AWKWARD, OPENINGS[language], f"={OPENINGS[language]}\n{OPENINGS[language]}"]
    texts = [*words, OPENINGS[language] + "."]
    desk = create(texts, CULTURES[language], language=language)
    for number, reason in enumerate(words, 1):
        rate(desk, number, 1, reason)
    (written,) = ws.studies.write_sheets("s", ws.db.path.parent / "out", format=format)
    for filter in SAVE_AS.values():
        saved = libreoffice(written, filter)
        assert ws.studies.read_sheets("s", saved) == {"unchanged": len(words), "blank": 1}
        shown = [row.text("text").lstrip("'") for row in read_table(saved) if row.text("stamp", "")]
        assert shown == [card.text.lstrip("'") for card in desk.cards()]

    book = load_workbook(libreoffice(written, "xlsx"))
    page, column = book.active, {cell.value: cell.column - 1 for cell in book.active[1]}
    for row in page.iter_rows(min_row=page.max_row - len(words)):
        row[column["rating"]].value = 3
    page[page.max_row][column["reason"]].value = OPENINGS[language]
    book.save(filled := written.with_name("filled.xlsx"))
    saved = libreoffice(filled, SAVE_AS["commas"] if format == "csv" else "xlsx")
    assert ws.studies.read_sheets("s", saved) == {"changed": len(words), "new": 1}
    reasons = [*(word.replace("'=", "=") for word in words), OPENINGS[language]]
    assert [held(desk, n) for n in range(1, len(texts) + 1)] == [(3, one) for one in reasons]


def test_what_libreoffice_should_not_have_saved_it_as(ws, create, sheet, libreoffice):
    desk = create([OPENINGS["ar"]], "Egypt")
    rate(desk, 1, 1, "The word for it is رمضان, as everyone knows.")
    back = sheet(format="xlsx")
    with pytest.raises(InputError, match=r"OpenDocument.*Save As.*xlsx"):
        ws.studies.read_sheets("s", libreoffice(back, "ods"))
    with pytest.raises(InputError, match="question marks stand in the place of letters"):
        ws.studies.read_sheets("s", libreoffice(back, "csv:Text - txt - csv (StarCalc):44,34,1"))
