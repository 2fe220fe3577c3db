import csv
import gzip
import io
import json

import pytest
from hypothesis import strategies as st
from properties import examples, invariants
from properties.drawing import damaged, for_all, texts

from folkways.files import read_table

COLUMNS = ["id", "text", "culture"]
# An apostrophe before a formula is our own guard, and a mark that opens a line joins two files.
cells = texts.filter(lambda text: not text.startswith("'") and "\ufeff" not in text)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return list(examples.tables(tmp_path_factory.mktemp("tables")))


@for_all(data=st.data(), cases=150)
def test_a_damaged_table_is_refused_or_survives_a_copy(tmp_path, sound, data):
    (path := tmp_path / "table").write_bytes(data.draw(damaged(sound)))
    invariants.table_is_refused_or_survives_a_copy(path)


@for_all(
    pairs=st.lists(st.tuples(cells, cells), min_size=1, max_size=5),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
    title=st.sampled_from(["", "Customs; by country, 2024\r\n\r\n"]),
    pack=st.sampled_from([bytes, gzip.compress]),
)
def test_another_programs_csv_gives_its_cells_however_it_was_saved(
    tmp_path, pairs, separator, quoting, encoding, title, pack
):
    rows = [[str(number), *pair] for number, pair in enumerate(pairs)]
    csv.writer(text := io.StringIO(), delimiter=separator, quoting=quoting).writerows(
        [COLUMNS, *rows]
    )
    (path := tmp_path / "table").write_bytes(pack((title + text.getvalue()).encode(encoding)))
    found = [[row.text(column, "") for column in row] for row in read_table(path, required=COLUMNS)]
    assert found == [[cell.strip() for cell in row] for row in rows]


@for_all(
    number=st.decimals(-(10**9), 10**9, places=2),
    marks=st.sampled_from([",.", ".,", " ,", "\xa0,", "'."]),
    grouped=st.booleans(),
)
def test_a_number_is_the_same_in_each_countrys_spelling(tmp_path, number, marks, grouped):
    text = format(number, ",f" if grouped else "f").translate(str.maketrans(",.", marks))
    (path := tmp_path / "table").write_text(json.dumps({"n": text}))
    (row,) = read_table(path)
    assert row.number_in("n") == float(number)
