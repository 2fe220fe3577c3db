from hypothesis import strategies as st
from properties import examples, invariants
from properties.drawing import damaged, for_all, texts
from properties.invariants import CULTURES

from folkways.cultures import Cultures
from folkways.cultures.cache import bundled
from folkways.knowledge.words import document_terms, keywords

sentences = damaged(examples.SENTENCES) | texts
cultures = st.deferred(lambda: st.sampled_from(sorted(bundled().entries))).map(CULTURES.get)
countries = st.deferred(
    lambda: st.sampled_from([code for code in sorted(bundled().entries) if len(code) == 2])
).map(CULTURES.get)


@for_all(sentences)
def test_a_text_is_found_by_its_own_words(text):
    invariants.text_is_found_by_its_own_words(text)


@for_all(sentences, sentences)
def test_a_sentence_keeps_its_words_beside_another(first, second):
    both = f"{first}. {second}"
    assert keywords(both) == keywords(f"{first}.") + keywords(f" {second}")
    assert document_terms(both, "fr") == document_terms(first, "fr") | document_terms(second, "fr")


@for_all(st.text("abcdeinrsté ", max_size=30))
def test_case_width_and_soft_hyphens_do_not_change_the_terms(text):
    wide = "".join(chr(ord(c) + 0xFEE0) if "a" <= c <= "z" else c for c in text)
    for spelling in (text.upper(), wide, "\xad".join(text)):
        assert document_terms(spelling) == document_terms(text)


@for_all(sentences, cases=200)
def test_what_is_found_mentioned_and_stripped_agrees(text):
    invariants.mentions_agree(text)


@for_all(cultures)
def test_a_culture_is_known_by_its_code_and_lies_within_a_known_one(culture):
    assert CULTURES.require(culture.code) == culture
    assert culture.parent is None or CULTURES.get(culture.parent)


@for_all(countries, st.sampled_from([str, str.upper, str.lower]), st.sampled_from(" _\xa0"))
def test_a_country_is_known_by_its_name_however_it_is_typed(country, case, space):
    assert CULTURES.require(f" {case(country.name).replace(' ', space)}\n") == country


@for_all(st.sampled_from(["¼", "ℍ", "\u0301"]) | texts)
def test_an_unknown_label_gets_a_code_under_which_it_can_be_defined(label):
    (culture,) = CULTURES.label(f"Zq {label}")
    if not CULTURES.get(culture.code):
        assert Cultures({culture.code: {"name": culture.name}}).require(culture.code) == culture
