"""Long input costs work in proportion to its length, or is refused."""

import gc
import sys
import unicodedata

import pytest
import regex
from properties.invariants import CULTURES
from properties.long_inputs import JOBS, a_run_of_accents, accents

from folkways.errors import InputError
from folkways.files import read_table


def lines_run(job, size):
    count = 0

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    debugger = sys.gettrace()
    gc.disable()  # or the finalisers of other tests' objects would be counted
    sys.settrace(trace)
    try:
        job(size)
    finally:
        sys.settrace(debugger)
        gc.enable()
    return count


def is_linear(job):
    """Whether 100 more items cost twice what 50 more do. Fixed costs cancel out."""
    job(201)  # loads tables and compiles patterns, but caches no answer for the sizes below
    short, longer, longest = (lines_run(job, size) for size in (50, 100, 200))
    return longest - longer <= 2.05 * (longer - short) + 100


@pytest.mark.parametrize("job", JOBS)
def test_work_grows_no_faster_than_the_input(job, caplog):
    caplog.set_level("ERROR")
    assert is_linear(job)


def test_a_small_quadratic_step_shows_beside_much_linear_work():
    assert not is_linear(lambda size: [-n for n in range(500 * size + size**2)])


def test_accents_are_normalised_a_few_at_a_time(monkeypatch):
    """Sorting them is quadratic, and happens inside one call, where no line is counted."""
    normalize, runs = unicodedata.normalize, []

    def watched(form, text):
        runs.extend(map(len, regex.findall(r"\p{M}+", text)))
        return normalize(form, text)

    monkeypatch.setattr(unicodedata, "normalize", watched)
    a_run_of_accents(1000)
    assert 0 < max(runs) < 200


@pytest.mark.parametrize("table", ["n\n%s\n", '{"n": ["%s"]}'])
def test_a_run_of_accents_in_a_table_has_a_limit(tmp_path, table):
    (path := tmp_path / "table").write_text(table % accents(1000), encoding="utf-8")
    (row,) = read_table(path, required=["n"])
    assert accents(1000) in row.text("n")
    for over in (accents(1000) + "\u0301", accents(300_000)):
        path.write_text(table % over, encoding="utf-8")
        with pytest.raises(InputError, match="limit of 1,000 accents"):
            list(read_table(path, required=["n"]))


def test_endless_padding_is_no_name():
    assert CULTURES.resolve("the " * 50 + "Peru") == [CULTURES.require("Peru")]
    assert CULTURES.resolve("the " * 50_000 + "Peru") == []
    with pytest.raises(InputError, match="too long for a culture"):
        CULTURES.require("the " * 50_000)
