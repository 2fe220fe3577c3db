from pathlib import Path

import pytest
from hypothesis import strategies as st
from properties.drawing import for_all

from folkways.graph.actions import action_key, same_action

CASES = [
    Path(__file__).parents[1] / "cases" / name
    for name in ["action_pairs.tsv", "action_pairs_dev.tsv", "action_pairs_held_out.tsv"]
]


def pairs(path, wanted):
    rows = (line.split("\t") for line in path.read_text(encoding="utf-8").splitlines()[1:])
    return [(language, a, b) for language, a, b, label in rows if label == wanted]


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_different_actions_never_match(path):
    different = pairs(path, "different")
    assert different
    assert [(a, b) for language, a, b in different if same_action(a, b, language=language)] == []


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_nine_in_ten_variants_match(path):
    variants = pairs(path, "variant")
    missed = [(a, b) for language, a, b in variants if not same_action(a, b, language=language)]
    assert variants
    assert len(missed) <= len(variants) / 10, missed


def test_a_regional_tag_uses_its_language():
    assert same_action("x bows", "bowing", language="en-GB")


def test_actions_with_no_words_stay_apart():
    assert not same_action("...", "?!")


@for_all(st.text().filter(str.isprintable), st.sampled_from(["en", "zh", "ja", "id", "ar", "sw"]))
def test_any_text_has_a_key(text, language):
    assert action_key(f"{text} 7", language)
