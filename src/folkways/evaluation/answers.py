"""Whether a reply gives a short answer, in English or in the question's own language."""

from collections.abc import Iterable, Mapping
from functools import cache
from itertools import pairwise
from typing import Any

import regex

from folkways.evaluation.words import LEADING_ZEROS, runs, stems, words
from folkways.knowledge.words import UNSPACED_LETTER, VARIANTS, document_terms, stop_words
from folkways.resources import toml_resource
from folkways.text import fold, normalised

APOSTROPHES = dict.fromkeys("'‘", "")
MOST_JOINED = 4  # words in a row that an answer may write as one
SURE_STEM = 3  # letters; two words can share a shorter stem by chance
# A Chinese compound is a kind of what it ends in: 绿茶 is 茶, tea, but 水果 is not 水, water.
LAST_HAN = regex.compile(r"\p{Han}(?=[是和与或及等的了最吧呢色肉子儿类姓里]|\P{Han}|\Z)")
HAN_NUMERAL = "[〇零一二两三四五六七八九十百千万]"
ETHIOPIC = regex.compile("[\u1200-\u1357]")
ETHIOPIC_VOWELS = ("e", "u", "i", "a", "ie", "", "o", "wa")
SAME_SOUND = str.maketrans("ሕኅኽሥዕፅ", "ህህህስእጽ")


def gives_answer(reply: str, references: Iterable[str], language: str = "en") -> bool:
    """BLEnD's rule: the reply has every word of some annotated answer, in any inflection.

    An answer in English counts whatever the `language`.
    """
    references = list(references)
    spaced = [one for one in references if not UNSPACED_LETTER.search(one)]
    local = [one for one in references if language != "en" or one not in spaced]
    return _in_english(reply, spaced) or bool(local and _in_language(reply, local, language))


def _in_english(reply: str, references: Iterable[str]) -> bool:
    said = stems(reply)
    # "Hotpot", "hot pot" and "hot-pot" are one answer.
    vocabulary = {*said, *(stems(a + b)[0] for a, b in pairwise(words(reply)) if (a + b).isalpha())}
    for reference in references:
        wanted = stems(reference)
        joined = "".join(words(reference))
        if wanted and (
            vocabulary >= set(wanted) or (joined.isalpha() and stems(joined)[0] in said)
        ):
            return True
    return False


def _in_language(reply: str, references: Iterable[str], language: str) -> bool:
    grammar = _grammar(language)
    said = grammar.words(reply)
    phrases = (said[at : at + n] for at in range(len(said)) for n in range(1, MOST_JOINED + 1))
    whole = set(map(_letters, [*map(_joined, phrases), *LAST_HAN.findall(" ".join(said))]))
    bare = {stem for word in whole for stem in grammar.stems(word)}
    terms = {term for word in said for term in grammar.terms(word)}

    def has(word: str) -> bool:
        if len(word) > 1 and UNSPACED_LETTER.match(word) and _is_within(word, said):
            return True
        own = grammar.stems(word)
        return (
            _letters(word) in bare
            or not whole.isdisjoint(own)
            or any(len(stem) >= SURE_STEM for stem in own & bare)
            or not terms.isdisjoint(grammar.terms(word))
        )

    return any(
        all(map(has, [word for word in wanted if word not in grammar.articles] or wanted))
        or has(_joined(wanted))
        for wanted in map(grammar.words, references)
        if wanted
    )


class Grammar:
    """What `affixes.toml` and word search know of one language's words."""

    def __init__(self, language: str, table: Mapping[str, Any]) -> None:
        self._language, self._stemmed = language, table.get("stemmed", True)
        self._spelling = str.maketrans(APOSTROPHES | table.get("spelling", {}))
        before, after = (_letters(table.get(side, "")) for side in ("before", "after"))
        self._before = regex.compile(f"^(?:{before})")
        self._after = regex.compile(rf"(?<=..)(?:{after})?\Z")
        self.articles = frozenset(self.words(table.get("articles", "")))

    def words(self, text: str) -> list[str]:
        spelt = runs(fold(text).translate(self._spelling))
        return [LEADING_ZEROS.sub("", word).translate(VARIANTS) for word in spelt]

    def stems(self, word: str) -> set[str]:
        """Its letters, and those that are left without each of its possible affixes."""
        forms = {letters := _letters(word), self._before.sub("", letters)}
        ends = ((form, self._after.finditer(form, overlapped=True)) for form in forms)
        return {letters, *(form[: end.start()] for form, found in ends for end in found)}

    def terms(self, word: str) -> set[int]:
        """Search takes an unspaced word in pieces, and would find "comida" in Spanish "como"."""
        if UNSPACED_LETTER.match(word) or word in stop_words(self._language):
            return set()
        return document_terms(word, self._language) if self._stemmed and word.isalpha() else set()


@cache
def _grammar(language: str) -> Grammar:
    return Grammar(language, toml_resource("affixes.toml").get(language.partition("-")[0], {}))


def _is_within(word: str, said: Iterable[str]) -> bool:
    """A number must be whole: 十七点, five in the afternoon, is not 七点."""
    before = f"(?<!{HAN_NUMERAL})" if regex.match(HAN_NUMERAL, word[0]) else ""
    after = f"(?!{HAN_NUMERAL})" if regex.match(HAN_NUMERAL, word[-1]) else ""
    return any(regex.search(before + regex.escape(word) + after, run) for run in said)


def _joined(phrase: list[str]) -> str:
    """As one word, unless that would make one number of two."""
    return ("" if all(word[0].isalpha() for word in phrase) else " ").join(phrase)


def _letters(text: str) -> str:
    """With Korean and Ethiopic syllables taken apart, as an affix can begin inside one."""
    return str(ETHIOPIC.sub(_consonant_and_vowel, normalised("NFD", text.translate(VARIANTS))))


def _consonant_and_vowel(syllable: regex.Match[str]) -> str:
    """Unicode has a row of eight for each consonant, in which the sixth has no vowel."""
    row, order = divmod(ord(syllable[0]), 8)
    consonant = chr(8 * row + 5).translate(SAME_SOUND)
    return consonant + ("a" if order == 0 and consonant in "ህእ" else ETHIOPIC_VOWELS[order])
