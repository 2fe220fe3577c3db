import gzip
from pathlib import Path

import pytest
from openpyxl import Workbook

from folkways import Culture
from folkways.errors import InputError
from folkways.knowledge.documents import Document

CASES = Path(__file__).parent.parent / "cases" / "files"
TEA, RICE, FUL = "Tea is poured for guests,Japan", "Rice is steamed,Bali", "Ful is stewed,Egypt"


@pytest.fixture
def table(tmp_path):
    def write(name, *rows, header="text,culture"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text("\n".join([header, *rows]), encoding="utf-8")
        return path

    return write


def sizes(kb):
    return {source.name: source.documents for source in kb.sources()}


def test_it_reports_what_it_kept_and_what_it_left_out(ws, table):
    file = table("a.csv", TEA, TEA, ",Japan", "Sledges are common,Frostlanders", "People nap,")
    addition = ws.kb.add("table", file, licence="CC0")
    assert (addition.source, addition.added, addition.without_culture) == ("a", 3, 1)
    assert addition.skipped == {"duplicate": 1, "no text": 1}
    assert addition.unresolved == {"Frostlanders": 1}
    assert {(d.source, d.licence) for d in ws.kb.documents()} == {("a", "CC0")}


def test_the_same_content_twice_adds_nothing(ws, table, tmp_path):
    file = table("a.csv", TEA, RICE)
    ws.kb.add("table", file)
    fingerprint = ws.kb.fingerprint()
    (tmp_path / "packed.csv.gz").write_bytes(gzip.compress(file.read_bytes()))
    for again in (file, table("reordered.csv", RICE, TEA), tmp_path / "packed.csv.gz"):
        addition = ws.kb.add("table", again)
        assert (addition.source, addition.added, addition.unchanged) == ("a", 0, 2)
    assert (sizes(ws.kb), ws.kb.fingerprint()) == ({"a": 2}, fingerprint)


def test_a_changed_file_replaces_its_old_rows(ws, table):
    ws.kb.add("table", table("a.csv", TEA, RICE), name="mine")
    fingerprint = ws.kb.fingerprint()
    assert ws.kb.search("rice")
    addition = ws.kb.add("table", table("a.csv", TEA, FUL))
    assert (addition.source, addition.added, addition.unchanged, addition.removed) == (
        "mine",
        1,
        1,
        1,
    )
    assert not ws.kb.search("rice")
    assert ws.kb.fingerprint() != fingerprint


def test_a_file_that_was_moved_is_still_the_same_source(ws, table, tmp_path):
    ws.kb.add("table", file := table("a.csv", TEA))
    ws.kb.add("table", file.rename(tmp_path / "b.csv"))
    ws.kb.add("table", table("b.csv", RICE, FUL))
    assert sizes(ws.kb) == {"a": 2}


def test_files_that_share_a_name_or_a_kind_do_not_replace_each_other(ws, table, tmp_path):
    ws.kb.add("table", table("x/notes.csv", TEA))
    ws.kb.add("table", table("y/notes.csv", RICE))
    for dish in ("sushi", "ramen"):
        file = tmp_path / f"{dish}.json"
        file.write_text(f'[{{"name": "{dish}", "country": "Japan", "domain": "cuisine"}}]')
        ws.kb.add("cube", file)
    assert sizes(ws.kb) == {"notes": 1, "y/notes": 1, "cube": 1, "cube/ramen": 1}
    assert ws.kb.search("ramen", sources=["cube"])[0].source == "cube/ramen"


def test_a_file_with_no_documents_changes_nothing(ws, table):
    ws.kb.add("table", table("a.csv", TEA))
    with pytest.raises(InputError, match="no entry with text"):
        ws.kb.add("table", table("a.csv", ",Japan"))
    assert sizes(ws.kb) == {"a": 1}


def test_a_failed_load_changes_nothing_even_inside_a_transaction(ws):
    def breaking():
        yield Document(text="new")
        raise InputError("A bad row.")

    with ws.db.transaction():
        ws.kb.replace("a", [Document(text="old")])
        with pytest.raises(InputError):
            ws.kb.replace("a", breaking())
    assert [document.text for document in ws.kb.documents()] == ["old"]


def test_removing_leaves_no_trace_in_the_workspace(ws, table):
    ws.kb.add("table", table("kept.csv", TEA))
    before = ws.kb.fingerprint()
    rows = [f"Quuxberry pie number {n} is baked,Xyzzylanders" for n in range(40)]
    ws.kb.add("table", table("secretive.csv", *rows))
    ws.kb.index()
    assert ws.kb.search("quuxberry")
    ws.kb.remove("secretive")
    assert not any(hit.source == "secretive" for hit in ws.kb.search("pie", retriever="paper"))
    assert ws.kb.fingerprint() == before
    assert ws.db.query("SELECT count(*) FROM document_vectors")[0][0] == 1
    on_disk = b"".join(file.read_bytes() for file in ws.path.iterdir()).lower()
    assert not any(word in on_disk for word in (b"quuxberry", b"xyzzy", b"secretive"))


def test_the_commands_from_adding_to_removing(cli, table):
    assert "no documents" in cli("kb", "list").err
    file = table("a.csv", "Breakfast is rice and miso soup,Japan", "People nap after lunch,")
    assert "a: 2 added" in cli("kb", "add", "table", file, "--culture", "Spain", "--no-index").out
    assert "folkways kb index" in cli("kb", "list").err
    assert cli("kb", "index", "--culture", "Spain", "--json").json["pending"] == 1
    assert cli("kb", "add", "table", table("b.csv", FUL), "--json").json["added"] == 1
    assert [(s["name"], s["embedded"]) for s in cli("kb", "list", "--json").json] == [
        ("a", 2),
        ("b", 1),
    ]
    assert "2 documents" in cli("kb", "remove", "a").out


@pytest.mark.parametrize("embedded", [True, False])
def test_coverage_names_the_command_for_each_thin_cell(cli, ws, embedded):
    japan, bali = (ws.cultures.get("JP"),), (ws.cultures.get("ID-BA"),)
    documents = [
        Document(text="Breakfast is rice and miso soup.", cultures=japan),
        Document(text="X hands over an envelope.", cultures=japan, topic="wedding food"),
        Document(text="They all love breakfast.", cultures=japan, kind="stereotype"),
        Document(text="Compilers unroll loops.", cultures=bali),
    ]
    ws.kb.replace("a", documents)
    if embedded:
        ws.kb.index()
    first, second = cli("kb", "coverage", "--thin", 1, "--json").json
    assert {topic: n for topic, n in first["topics"].items() if n} == {"Food": 1, "Wedding": 1}
    assert first["command"].startswith("folkways extract JP --topic")
    assert "Food" not in first["command"]
    assert (second["culture"]["code"], second["other"]) == ("ID", 1)
    assert "folkways extract PE --model MODEL" in cli("kb", "coverage", "--culture", "Peru").out


def test_a_people_is_not_covered_by_documents_on_its_regions_country(ws):
    osing = Culture("osing", "Osing", "ID-JI")
    cultures = [osing, ws.cultures.get("ID-JI"), ws.cultures.get("ID")]
    ws.kb.replace("a", [Document(text="Compilers unroll loops.", cultures=(c,)) for c in cultures])
    assert [row.other for row in ws.kb.coverage(cultures)] == [1, 2, 3]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["add", "tabel", "a.csv"], "Did you mean 'table'"),
        (["add", "table"], "needs a path"),
        (["add", "table", "absent.csv"], "absent.csv"),
        (["add", "table", "a.csv", "--name", "graph:a"], "kept for graphs"),
        (["add", "table", "a.csv", "--culture", "Japn"], "Japan"),
        (["index", "--source", "absent"], "Unknown source"),
        (["remove", "absent"], "Unknown source"),
        (["remove", "graph:a"], "folkways graph remove a"),
    ],
)
def test_bad_input_gets_one_line(cli, arguments, message):
    result = cli("kb", *arguments)
    assert result.code == 1
    assert message in result.err
    assert result.err.count("\n") == 1


def filed(ws):
    return sorted(culture.code for one in ws.kb.documents() for culture in one.cultures)


@pytest.mark.parametrize("flags", [(), ("--culture", "Japan")])
def test_a_country_column_files_each_row(ws, cli, flags):
    assert cli("kb", "add", "table", CASES / "country-column.csv", *flags).code == 0
    assert filed(ws) == ["CN", "MA"]


def test_a_merged_cell_holds_for_each_row_and_a_hidden_sheet_stays_out(ws, cli):
    result = cli("kb", "add", "table", CASES / "merged-hidden.xlsx")
    assert filed(ws) == ["JP"] * 3
    assert "is hidden" in result.err


def test_a_locale_is_its_country(ws, table):
    ws.kb.add("table", table("a.csv", "Tea is poured,ja-JP", "Rice is steamed,pt_BR"))
    assert filed(ws) == ["BR", "JP"]


def test_adding_again_keeps_the_licence_and_the_culture_until_others_are_given(ws, table):
    def add(*rows, **filing):
        ws.kb.add("table", table("a.csv", *rows), **filing)
        return {(one.licence, one.cultures[0].code) for one in ws.kb.documents()}

    assert add("People nap,", licence="CC0", culture="Spain") == {("CC0", "ES")}
    assert add("People nap,", "Dinner is late,") == {("CC0", "ES")}
    assert add("People nap,", licence="MIT") == {("MIT", "ES")}
    ws.kb.remove("a")
    assert add(TEA) == {("", "JP")}


def test_a_source_with_every_row_skipped_says_why(ws, table):
    with pytest.raises(InputError, match=r"All were skipped: no text \(2\)"):
        ws.kb.add("table", table("a.csv", ",Japan", "-,Peru"))


@pytest.mark.parametrize(
    ("header", "cells", "codes"),
    [
        ("Country of origin", "Morocco", ["MA"]),
        ("culture,country", ",Morocco", ["MA"]),
        ("culture", '"ko-KR, pt-BR"', ["BR", "KR"]),
        ("locale", "ar", ["JP"]),
        ("Region", "Hokkaido", ["JP"]),
    ],
)
def test_a_row_is_filed_by_its_own_culture_and_else_by_the_users(ws, table, header, cells, codes):
    ws.kb.add(
        "table", table("a.csv", f"Tea is hot,{cells}", header=f"text,{header}"), culture="Japan"
    )
    assert filed(ws) == codes


@pytest.mark.parametrize("header", ["Region", "Country (in English)"])
def test_a_row_that_names_another_country_is_not_filed_under_the_users(ws, table, header):
    path = table("a.csv", "Tea is poured,Morocco", header=f"text,{header}")
    with pytest.raises(InputError, match=r"'Morocco', but the row would be filed under Japan"):
        ws.kb.add("table", path, culture="Japan")


def licences(ws):
    return sorted(one.licence for one in ws.kb.documents())


def test_another_file_under_the_same_name_does_not_take_its_licence(ws, table):
    ws.kb.add("table", table("a.csv", TEA), name="notes", licence="CC0")
    ws.kb.add("table", table("b.csv", "People nap,Spain"), name="notes")
    assert licences(ws) == [""]


def test_a_licence_with_no_record_of_who_gave_it_yields_to_a_rows_own(ws, table):
    header = "text,culture,licence"
    ws.kb.add("table", table("a.csv", f"{TEA},", header=header), licence="CC0")
    with ws.db.transaction() as connection:
        connection.execute("DELETE FROM settings WHERE name LIKE 'filing of %'")
    for _ in range(2):
        ws.kb.add("table", table("a.csv", f"{TEA},", "People nap,Spain,MIT", header=header))
        assert licences(ws) == ["CC0", "MIT"]


def workbook(tmp_path, rows, arrange):
    sheet = (book := Workbook()).active
    for row in rows:
        sheet.append(row)
    arrange(sheet)
    book.save(path := tmp_path / "a.xlsx")
    return path


def test_a_header_merged_over_two_rows_is_no_document(ws, tmp_path):
    rows = [["text", "culture", "source"], [None, None, "page"], ["Guests bow", "Japan", 3]]
    path = workbook(tmp_path, rows, lambda sheet: [*map(sheet.merge_cells, ["A1:A2", "B1:B2"])])
    ws.kb.add("table", path)
    assert filed(ws) == ["JP"]


@pytest.mark.parametrize(("filtered", "skipped"), [(False, {"hidden row": 1}), (True, {})])
def test_a_hidden_row_stays_out_unless_a_filter_hid_it(ws, tmp_path, filtered, skipped):
    def hide(sheet):
        sheet.row_dimensions[3].hidden = True
        if filtered:
            sheet.auto_filter.ref = "A1:B3"
            sheet.auto_filter.add_filter_column(1, ["Japan"])

    rows = [["text", "culture"], ["Guests bow", "Japan"], ["People nap", "Spain"]]
    added = ws.kb.add("table", workbook(tmp_path, rows, hide))
    assert (added.added, added.skipped) == (2 - len(skipped), skipped)
