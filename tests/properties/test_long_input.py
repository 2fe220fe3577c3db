"""Input that once took quadratic time. Each now takes a moment, and would have taken minutes."""

import pytest
from properties.invariants import CULTURES

from folkways.errors import InputError
from folkways.files import read_table
from folkways.knowledge.sources.source import tidy
from folkways.knowledge.words import keywords
from folkways.models.replies import AnswerStream
from folkways.studies.ratings import read_ratings

ACCENTS = "x" + "\u0301\u0316" * 150_000


def test_a_run_of_accents_is_kept_whole():
    assert sorted(tidy(ACCENTS)) == sorted(ACCENTS)
    assert keywords(f"tea {ACCENTS}")[0] == "tea"
    assert [culture.code for culture in CULTURES.find(f"Japan, {ACCENTS}")] == ["JP"]


@pytest.mark.parametrize("table", ["n\n%s\n", '{"n": ["%s"]}'])
def test_a_run_of_accents_in_a_table_has_a_limit(tmp_path, table):
    (path := tmp_path / "table").write_text(table % ACCENTS[:1001], encoding="utf-8")
    (row,) = read_table(path, required=["n"])
    assert ACCENTS[:1001] in row.text("n")
    for over in (ACCENTS[:1002], ACCENTS):
        path.write_text(table % over, encoding="utf-8")
        with pytest.raises(InputError, match="limit of 1,000 accents"):
            list(read_table(path, required=["n"]))


def test_a_wide_gap_parts_a_name():
    assert CULTURES.find("New" + " " * 300_000 + "! York") == []


def test_endless_padding_is_no_name():
    assert CULTURES.resolve("the " * 50_000) == []
    with pytest.raises(InputError, match="too long for a culture"):
        CULTURES.require("the " * 50_000)


def test_long_reasoning_streams():
    stream = AnswerStream((heard := []).append)
    for piece in ["<think>", *["a thought, <then more> " * 4] * 50_000, "</thi", "nk> B"]:
        stream(piece)
    assert "".join(heard) == "B"


def test_many_names_are_respelt(tmp_path, caplog):
    caplog.set_level("ERROR")
    rows = [f"Ana,a,s{n},c,fit,1\nBo,a,S{n},c,fit,2\n" for n in range(5000)]
    path = tmp_path / "ratings.csv"
    path.write_text("".join(["rater,group,item,condition,criterion,rating\n", *rows]))
    assert len({rating.item for rating in read_ratings(path)}) == 5000
