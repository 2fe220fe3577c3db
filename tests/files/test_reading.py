import bz2
import gzip
import io
import json
import re
import sqlite3
import tarfile
import tracemalloc
import zipfile

import pytest
from openpyxl import Workbook

from folkways.errors import InputError
from folkways.files import json_files, limits, read_json, read_table, read_text

ROWS = [
    {"text": "Crème brûlée, then coffee.", "culture": "France"},
    {"text": "A piñata is broken.", "culture": "Mexico"},
]
CLEAN = 'text,culture\n"Crème brûlée, then coffee.",France\nA piñata is broken.,Mexico\n'
SEMICOLONS = "text;culture\nCrème brûlée, then coffee.;France\nA piñata is broken.;Mexico\n"
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)


@pytest.fixture
def save(tmp_path):
    def save(content, name="rows.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def read(path, **options):
    rows = read_table(path, required=["text", "culture"], **options)
    return [{"text": row["text"], "culture": row["culture"]} for row in rows]


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def workbook(sheets):
    book = Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


SAME_TABLE = {
    "mark.csv": CLEAN.encode("utf-8-sig"),
    "utf16.csv": CLEAN.encode("utf-16"),
    "utf16-unmarked.csv": CLEAN.encode("utf-16-be"),
    "utf32.csv": CLEAN.encode("utf-32"),
    "windows.csv": CLEAN.replace("\n", "\r\n").encode("cp1252") + b"\x1a",
    "mac.csv": CLEAN.replace("\n", "\r").encode("mac_roman"),
    "semicolons.csv": SEMICOLONS,
    "declared.csv": "sep=~\n" + SEMICOLONS.replace(";", "~"),
    "excel.txt": SEMICOLONS.replace(";", "\t").encode("utf-16"),
    "header.csv": CLEAN.replace("text,culture", " TEXT , Cul-ture"),
    "titled.csv": "Customs, by country\n,\n\n" + CLEAN.replace("France\n", "France\n\n , \n"),
    "padded.csv": CLEAN.replace("\n", ",,\n"),
    "joined.csv": CLEAN.replace("France\n", "France\n\ufefftext,culture\n"),
    "array.json": json.dumps(ROWS, indent=1),
    "held.json": json.dumps({"meta": {"v": [1]}, "tags": [{"a": 1}], "data": ROWS, "n": 2}),
    "edited.json": json.dumps(ROWS, indent=1).replace('"\n }', '",\n }').replace("}\n]", "},\n]"),
    "lines.jsonl": "\n" + LINES,
    "spread.json": "\n".join(json.dumps(row, indent=1) for row in ROWS),
    "lines.json": LINES.encode("utf-16"),
    "array.jsonl": json.dumps(ROWS),
    "misnamed.csv": LINES,
    "rows.csv.gz": gzip.compress(CLEAN.encode()),
    "rows.jsonl.bz2": bz2.compress(LINES.encode()),
    "rows.zip": zipped({"README.md": "# Hi", "__MACOSX/._a.csv": "\0", "data/a.csv": CLEAN}),
    "rows.tar.gz": tarred({"./._a.jsonl": b"\0\5\26\7", "./a.jsonl": LINES.encode()}),
    "nested.zip": zipped({"a.csv.gz": gzip.compress(CLEAN.encode())}),
}


@pytest.mark.parametrize("name", SAME_TABLE)
def test_each_way_of_saving_gives_the_same_rows(save, name):
    assert read(save(SAME_TABLE[name], name)) == ROWS


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("cp1250", "Na wigilię podaje się dwanaście potraw i łamie się opłatkiem"),
        ("cp1251", "Гостей встречают хлебом и солью"),
        ("cp1252", "Smørrebrød, crêpes, São João, Glühwein – it’s €5"),
        ("cp1253", "Το Πάσχα βάφουν κόκκινα αυγά"),
        ("cp1254", "Düğünde geline altın takılır ve çay içilir"),
        ("cp1255", "בערב שבת מדליקים נרות ואוכלים חלה"),
        ("cp1256", "تقدم القهوة للضيف باليد اليمنى"),
        ("cp874", "คนไทยทักทายกันด้วยการไหว้"),
        ("cp932", "玄関で靴を脱いでから家に上がります。"),
        ("gb18030", "春节的时候，家家户户都要包饺子。"),
        ("cp950", "過年的時候，長輩會給孩子紅包。"),
        ("cp949", "설날에는 가족이 모여 떡국을 먹는다"),
    ],
)
def test_a_code_page_is_recognised_and_named(save, caplog, page, text):
    padding = "Plain words;Somewhere\n" * 500
    assert read(save(f"text;culture\n{padding}{text};X\n".encode(page)))[-1]["text"] == text
    assert page in caplog.text


@pytest.mark.parametrize("line_end", ["\r", " "])
def test_a_late_accent_in_one_long_line_decides_the_code_page(save, line_end):
    text = f"Plain words{line_end}" * 30_000 + "Гостей встречают хлебом и солью"
    assert read_text(save(text.encode("cp1251"), "a.txt")).endswith("хлебом и солью")


def test_a_guess_shows_the_words_to_check(save, caplog):
    read(save(CLEAN.encode("cp1252")))
    assert "cp1252 ('Crème brûlée, piñata')" in caplog.text


REFUSED = {
    "mixed.csv": (CLEAN.encode() + "Café,Y\n".encode("cp1252"), "line 4.*another encoding"),
    "long.csv": (CLEAN + "Tea, then rice,Japan\n", "row 4 has 3 cell.*Quote"),
    "short.csv": (CLEAN + "Tea\n", "row 4 has 1 cell"),
    "quote.csv": (CLEAN + '"Tea,Japan\nRice,China\n', "row 4 has a quote that is not closed"),
    "wrapped.csv": ('text,culture\n"a\nb",X\nc\n', r"row 3 \(line 4\)"),
    "twice.csv": ("text,culture,Text\na,b,c\n", "row 1: the column 'Text' is repeated"),
    "twice.jsonl": ('{"text": "a", "culture": "b", "text": "c"}', "'text' is repeated"),
    "twice.json": (json.dumps(ROWS)[:-2] + ', "text": "c"}]', "'text' is repeated"),
    "missing.csv": ("A title\ntext,country\na,b\n", "no column 'culture'.*'text', 'country'"),
    "missing.jsonl": ('{"text": "a"}', "no column 'culture'"),
    "empty.csv": ("\n", "is empty"),
    "cut.jsonl": (LINES + '{"text": "a', "line 3 is not valid JSON"),
    "cut.json": (json.dumps(ROWS)[:-1], "not valid JSON"),
    "scalar.jsonl": (LINES + "7\n", "row 3 should be an object"),
    "two.json": (json.dumps({"train": ROWS, "test": ROWS}), "several lists"),
    "cut.csv.gz": (gzip.compress(CLEAN.encode())[:-12], "damaged or cut short"),
    "cut.xlsx": (zipped({"[Content_Types].xml": "<"}), "cannot be read as an xlsx"),
    "old.xls": (b"\xd0\xcf\x11\xe0" + bytes(600), "old .xls"),
    "picture.csv": (bytes(range(256)) * 4, "not text"),
    "page.csv": ("<!DOCTYPE html><p>Sign in", "web page"),
    "pointer.csv": ("version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    "pictures.zip": (zipped({"a.png": "x"}), "holds no table"),
    "deep.jsonl": ('{"text": ' + "[" * 100 + "]" * 100 + "}", "limit of 64 levels"),
    "name.zip": (zipped({"é.csv": CLEAN}).replace("é".encode(), b"\xff\xff"), "damaged"),
    "version.zip": (re.sub(b"(PK\1\2..).", b"\\1c", zipped({"a.csv": CLEAN})), "damaged"),
    "wide.csv": ("text,culture" + "," * 16_383, "row 1 has more than the limit of 16,384 cells"),
    "sparse.csv": ("text,culture" + "," * 16_382 + "\na,b" * 3100, "limit of 50,000,000 cells"),
    "deeper.json": ("[" * 200_000, "limit of 64 levels"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(save, name):
    content, cause = REFUSED[name]
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read(save(content, name))


def test_a_path_that_is_no_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="is a folder"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("a.csv", "text,culture\n%s,X\n"),
        ("a.jsonl", '{"text": "%s", "culture": "X"}'),
        ("a.json", '[{"text": "%s", "culture": "X"}]'),
    ],
)
def test_a_row_has_a_limit(save, name, pattern):
    assert len(read(save(pattern % ("a" * 1_000_000), name))[0]["text"]) == 1_000_000
    with pytest.raises(InputError, match="limit of 5,000,000 characters"):
        read(save(pattern % ("a" * 5_000_001), name))


def test_a_declared_encoding_cannot_let_in_half_a_surrogate_pair(save):
    (row,) = read_table(save(b"<meta charset=unicode_escape>\n\\ud800\xe9"))
    assert list(row.values()) == ["\\ud800é"]


def test_a_row_may_reach_its_limit(save):
    row = '{"text": "%s", "culture": "X"}'
    assert len(read(save(f"[{row % ('a' * (5_000_002 - len(row)))}]"))) == 1


@pytest.mark.parametrize(("content", "empty"), [("text\n%sa\n", "\n"), ('[%s{"a": 1}]', "{},")])
def test_a_run_of_empty_rows_has_a_limit(save, monkeypatch, content, empty):
    monkeypatch.setattr(limits, "MAX_EMPTY_ROWS", 10)  # a million would take seconds
    assert len(list(read_table(save(content % (empty * 10))))) == 1
    with pytest.raises(InputError, match="empty rows"):
        list(read_table(save(content % (empty * 11))))


def test_the_cells_that_a_sheet_skips_have_a_limit(save, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SKIPPED_CELLS", 100)
    with pytest.raises(InputError, match="far to the right"):
        read(save(workbook({"a": [["text", "culture"], *[["a", "b", *[None] * 60, "c"]] * 2]})))


def test_a_value_that_parquet_repeats_counts_each_time(tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet")
    import pyarrow

    texts = pyarrow.DictionaryArray.from_arrays([0] * 700, [b"a" * 100_000])
    parquet.write_table(pyarrow.table({"text": texts}), tmp_path / "a", store_schema=False)
    with pytest.raises(InputError, match="limit of 64 MB"):
        max(row.number for row in read_table(tmp_path / "a"))


@pytest.mark.parametrize(
    "text", ["{(1, 2): 3}", "[{'\\0'}]", "[b'a', ...]", f"[0x{'f' * 4000}]"], ids=len
)
def test_a_literal_that_json_could_not_hold_is_refused(save, text):
    (row,) = read_table(save(json.dumps({"list": text})))
    with pytest.raises(InputError, match="should be a list or a map"):
        row.nested("list")


def test_unpacking_has_limits(save):
    with pytest.raises(InputError, match="unpacks to more than the limit of 64 MB"):
        read(save(gzip.compress(b"\n" * 2**20) * 70, "a.csv.gz"))
    packed = CLEAN.encode()
    for _ in range(4):
        packed = gzip.compress(packed)
    with pytest.raises(InputError, match="archives nested deeper"):
        read(save(packed))


@pytest.fixture
def streamed(monkeypatch):
    """Even a small file counts as a large one."""
    monkeypatch.setattr(json_files, "STREAMED_FROM", 100)


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_a_large_file_is_never_held_whole(save, streamed, name):
    rows = [{"text": f"{n} " + "é" * 2000, "culture": 1.5 * n} for n in range(1000)]
    lines = [json.dumps(row) for row in rows]
    path = save("\n".join(lines) if name == "a.jsonl" else f"[{','.join(lines)}]", name)
    tracemalloc.start()
    try:
        found = read_table(path)
        assert all(dict(row) == wanted for row, wanted in zip(found, rows, strict=True))
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 2
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", [name for name in SAME_TABLE if "json" in name])
def test_large_json_gives_the_same_rows(save, streamed, name):
    assert read(save(SAME_TABLE[name], name)) == ROWS


@pytest.mark.parametrize("name", [name for name in REFUSED if "json" in name])
def test_large_json_gets_the_same_refusals(save, streamed, name):
    content, cause = REFUSED[name]
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read(save(content, name))


def test_a_large_array_may_hold_what_python_writes(save, streamed):
    numbers = [*range(8000), float("inf"), 10**30, 1]
    path = save(json.dumps([{"n": number} for number in numbers]), "a.json")
    assert [row["n"] for row in read_table(path)] == numbers


def test_a_comma_in_text_is_never_taken_for_a_spare_one(save):
    assert read_json(save('["a, ]", "b\\", }",]')) == ["a, ]", 'b", }']


def test_every_sheet_with_the_columns_is_read(save, caplog):
    sheets = {
        "Notes": [["Collected in spring"]],
        "Iran": [["Customs"], [], ["Text", "Culture", "n"], ["Tea first.", "Iran", 3]],
        "Blank": [],
        "Peru": [["culture", "text"], ["Peru", "Soup first."]],
    }
    rows = list(read_table(save(workbook(sheets), "a.xlsx"), required=["text"]))
    assert [(row.sheet, row.number, row["text"]) for row in rows] == [
        ("Iran", 4, "Tea first."),
        ("Peru", 2, "Soup first."),
    ]
    assert rows[0]["n"] == 3
    assert "sheet 'Notes' has no column 'text'" in caplog.text


def test_parquet_keeps_its_types(tmp_path, save):
    pyarrow = pytest.importorskip("pyarrow")
    from pyarrow import parquet

    rows = [{"id": 1, "options": {"text": ["a", "b"]}}]
    parquet.write_table(pyarrow.Table.from_pylist(rows), path := tmp_path / "a.parquet")
    assert [dict(row) for row in read_table(path)] == rows
    with pytest.raises(InputError, match="cannot be read as Parquet"):
        read(save(path.read_bytes()[:-20]))


def test_parquets_column_names_can_be_stored(tmp_path):
    pyarrow = pytest.importorskip("pyarrow")
    from pyarrow import parquet

    parquet.write_table(pyarrow.table({"te\0xt": ["Tea"]}), path := tmp_path / "a.parquet")
    assert [dict(row) for row in read_table(path)] == [{"text": "Tea"}]


def test_a_title_is_passed_over_with_no_required_columns(save):
    assert [dict(row) for row in read_table(save("Customs\n\n" + SEMICOLONS))] == ROWS


def test_quotes_in_raw_tsv_are_text(save):
    path = save('text\tculture\n"Hello" is said.\tUS\n', "a.tsv")
    assert read(path)[0]["text"] == '"Hello" is said.'


def test_optional_last_cells_may_be_left_off(save, caplog):
    (row,) = read_table(save("text,note\nTea\n"), required=["text"])
    assert row["note"] == ""
    assert "row 2 is short" in caplog.text


def test_an_alias_stands_in_only_for_an_absent_column(save):
    aliases = {"country": "culture"}
    assert read(save("text,Country\na,b\n"), aliases=aliases)[0]["culture"] == "b"
    assert read(save("text,country,culture\na,b,c\n"), aliases=aliases)[0]["culture"] == "c"


def test_what_is_read_can_be_stored(save):
    (row,) = read_table(save(r'{"text": "a\ud800b\u0000c", "more": ["\udfff"]}', "a.jsonl"))
    (stored,) = sqlite3.connect(":memory:").execute("select ?", [row["text"]]).fetchone()
    assert (stored, row["more"]) == ("a\ufffdbc", ["\ufffd"])
    assert read(save("text,culture\na\0b,X\n"))[0]["text"] == "ab"


def test_whole_files(save):
    assert read_text(save("Grüße\r\nTschüss".encode("utf-16"))) == "Grüße\nTschüss"
    value = {"a": [1, 2.5, None, {"b": "é"}], "c": {}}
    assert read_json(save(gzip.compress(json.dumps(value).encode("utf-8-sig")))) == value
    with pytest.raises(InputError, match="line 2 is not valid JSON"):
        read_json(save("{}\n{}"))
    with pytest.raises(InputError, match="nested deeper"):
        read_json(save("[" * 5000))
    with pytest.raises(InputError, match="several files"):
        read_text(save(zipped({"a.txt": "a", "b.txt": "b"})))


@pytest.fixture
def cell(save):
    def cell(value):
        (row,) = read_table(save(json.dumps({"Gold Label": value}), "a.jsonl"))
        return row

    return cell


def test_a_cell_as_text(cell):
    assert cell(" yes ").text("gold_label") == "yes"
    assert cell(7.0).text("GOLD-LABEL") == "7"
    assert cell(float("nan")).text("gold label", "none") == "none"
    with pytest.raises(InputError, match=r"a\.jsonl, row 1: the column 'Gold Label' is empty"):
        cell(" ").text("Gold Label")


@pytest.mark.parametrize(
    ("text", "number"),
    [
        *[(4, 4), ("3,5", 3.5), ("0,875", 0.875), ("1.234", 1.234), ("−2", -2), ("٣٫٥", 3.5)],
        *[("1.234,5", 1234.5), ("1,234.5", 1234.5), ("1\xa0234", 1234), ("80 %", 0.8), ("", 9)],
    ],
)
def test_a_cell_as_a_number(cell, text, number):
    assert cell(text).number_in("gold label", 9) == number


@pytest.mark.parametrize("text", ["1,234", "four", "nan", "1e999", "1_0", "1,2,3", True, ""])
def test_a_doubtful_number_is_refused(cell, text):
    with pytest.raises(InputError, match="row 1"):
        cell(text).number_in("gold label")


def test_a_cell_as_a_list(cell):
    for value in (["a", "b"], '["a", "b"]', "['a', 'b']", "('a', 'b')"):
        assert cell(value).nested("gold label") == ["a", "b"]
    for value in ("a, b", "7", "[print(1)]", "[" * 9000):
        with pytest.raises(InputError, match="row 1"):
            cell(value).nested("gold label")
