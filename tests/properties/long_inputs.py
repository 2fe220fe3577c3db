"""Jobs whose work must grow no faster than their input. Each also checks its result.

`test_long_input.py` counts the lines of Python that they run. Work inside one call, such as a
regular expression's, shows only in time, which `benchmarks/long_input.py` measures.
"""

import tempfile
from pathlib import Path

from properties.invariants import CULTURES

from folkways.grounding.screen import Screen
from folkways.knowledge.sources.source import tidy
from folkways.knowledge.words import keywords
from folkways.models.replies import AnswerStream
from folkways.studies.ratings import read_ratings

SCREEN = Screen(CULTURES)


def accents(count):
    """Marks of two classes in turn, which Unicode's normal forms have to sort."""
    return "x" + "\u0301\u0316" * (count // 2)


def a_run_of_accents(size):
    text = accents(20 * size)
    assert sorted(tidy(text)) == sorted(text)
    assert keywords(f"tea {text}")[0] == "tea"
    assert [culture.code for culture in CULTURES.find(f"Japan, {text}")] == ["JP"]


def a_wide_gap_in_a_name(size):
    assert CULTURES.find("New" + " " * 50 * size + "! York") == []


def many_names_of_cultures(size):
    text = "Tea in Japan, Jordan and Peru. " * size
    assert len(CULTURES.mentions(text)) == 3 * size
    assert CULTURES.strip(text).count("Tea") == size


def a_claim_after_many_customs(size):
    assert SCREEN.reason(
        "In Peru it is rude, and very rude, to point " * size + ". Greeks are lazy."
    )


def a_question_with_many_traits(size):
    assert SCREEN.asks_origin("A man is " + "lazy, " * size + "and rude. Where is he from?")


def long_reasoning_in_a_stream(size):
    stream = AnswerStream((heard := []).append)
    for piece in ["<think>", *["a thought, <then more> " * 4] * 5 * size, "</thi", "nk> B"]:
        stream(piece)
    assert "".join(heard) == "B"


def many_names_spelt_in_two_ways(size):
    rows = [f"Ana,a,s{n},c,fit,1\nBo,a,S{n},c,fit,2\n" for n in range(size)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "ratings.csv")
        path.write_text("".join(["rater,group,item,condition,criterion,rating\n", *rows]))
        assert len({rating.item for rating in read_ratings(path)}) == size


JOBS = [
    a_run_of_accents,
    a_wide_gap_in_a_name,
    many_names_of_cultures,
    a_claim_after_many_customs,
    a_question_with_many_traits,
    long_reasoning_in_a_stream,
    many_names_spelt_in_two_ways,
]
