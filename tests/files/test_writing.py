import csv
import errno
import io
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook

from folkways.errors import InputError
from folkways.files import read_table, write_atomically, write_table

FORMATS = ["csv", "tsv", "jsonl", "xlsx"]
FORMULAS = ["=1+1", "+SUM(A1)", "-A1", "@cmd", "\t=1", " =1"]
AWKWARD = [*FORMULAS, "'=1", "''-5", "-5", "'tis", "a\r\nb", ' "a", ', "_x000D_", "\v", "#N/A"]

pieces = st.sampled_from([*AWKWARD, *",;|\t\n\r\"' ", "\u2028", "\x85", "茶", "😀"])
cells = st.lists(pieces, max_size=4).map("".join)


@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=25, deadline=None)
@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=8))
def test_what_is_written_is_read_back(tmp_path_factory, format, pairs):
    path = tmp_path_factory.getbasetemp() / f"round-trip.{format}"
    rows = [{"a": a, "id": f"n{n}", "b": b} for n, (a, b) in enumerate(pairs)]
    write_table(path, rows, columns=["a", "id", "b"])
    assert [dict(row) for row in read_table(path)] == rows


@pytest.mark.parametrize("format", FORMATS)
def test_numbers_and_lists_come_back(tmp_path, format):
    path = tmp_path / f"a.{format}"
    write_table(path, [{"n": -0.1 - 0.2, "list": ["茶", 1]}], columns=["n", "list", "absent"])
    (row,) = read_table(path)
    assert (row.number_in("n"), row.nested("list")) == (-0.1 - 0.2, ["茶", 1])
    assert row.text("absent", "") == ""


def test_a_formula_stays_text(tmp_path):
    rows = [{"a": formula} for formula in FORMULAS]
    write_table(stream := io.StringIO(), rows, columns=["a"])
    written = list(csv.reader(io.StringIO(stream.getvalue())))
    assert written[1:] == [[f"'{formula}"] for formula in FORMULAS]
    write_table(path := tmp_path / "a.xlsx", rows, columns=["a"])
    assert {cell.data_type for cell in load_workbook(path).active["A"]} == {"s"}


@pytest.mark.parametrize("separator", ",;|\t")
@pytest.mark.parametrize("format", ["csv", "tsv"])
def test_no_separator_can_bare_a_formula(format, separator):
    write_table(stream := io.StringIO(), [{"a": f"x{separator}=1"}], columns=["a"], format=format)
    assert stream.getvalue() == f'a\n"x{separator}=1"\n'


def test_sheets_get_names_that_excel_accepts(tmp_path):
    places = ["Iran", "A/B", "A:B", "x" * 40, "x" * 41, "Iran"]
    rows = [{"place": place} for place in places]
    write_table(path := tmp_path / "a.xlsx", rows, columns=["place"], sheet_by="place")
    assert load_workbook(path).sheetnames == ["Iran", "A B", "A B 2", "x" * 31, "x" * 29 + " 2"]
    assert sorted(row["place"] for row in read_table(path)) == sorted(places)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "a.xlsx").write_text("old")
    with pytest.raises(InputError, match="Row 2 has a cell of 40,000 characters"):
        write_table(path, [{"a": "x" * 40_000}], columns=["a"])
    with pytest.raises(InputError, match="the disk is full"), write_atomically(path):
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_link_is_written_through(tmp_path):
    (real := tmp_path / "real").touch(0o600)
    (link := tmp_path / "link").symlink_to(real)
    with write_atomically(link) as file:
        file.write(b"new")
    assert (real.read_text(), real.stat().st_mode & 0o777) == ("new", 0o600)


def test_a_target_that_cannot_be_written_is_refused(tmp_path):
    with pytest.raises(InputError, match="Unknown table format 'pdf'"):
        write_table(Path("a.pdf"), [], columns=["a"])
    with pytest.raises(InputError, match="Name a file"):
        write_table(io.StringIO(), [], columns=["a"], format="xlsx")
    with pytest.raises(InputError, match="Cannot write"):
        write_table(tmp_path, [], columns=["a"], format="csv")
