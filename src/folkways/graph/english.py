"""Just enough English grammar to find the verb of a short clause and to inflect it."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache

from folkways.resources import toml_resource

ARTICLES = frozenset({"a", "an", "the"})
DETERMINERS = ARTICLES | {"their", "his", "her", "its", "each", "every", "this", "these", "both"}
LINKS = frozenset({"and", "or", "to", "of", "for", "with", "in", "on", "at", "from", "by"})
ADVERB = re.compile(r"not|never|always|often|also|then|(?!family|elderly|assembly|supply)\w{4,}ly")
SHORT_SYLLABLE = re.compile(r"(?:qu|[^aeiou])*[aeiou][^aeiouwxy]")
IRREGULAR = {"be": "is", "have": "has"}
IRREGULAR_STEMS = {"is": "be", "are": "be", "has": "have"}
LONGEST_SUBJECT = 4


def third_person(verb: str) -> str:
    """`wash` becomes `washes`."""
    if re.search(r"[^aeiou]y$", verb):
        return verb[:-1] + "ies"
    return IRREGULAR.get(verb) or verb + ("es" if re.search(r"([sxzo]|[cs]h)$", verb) else "s")


def verb_stem(word: str) -> str:
    """What `serve`, `serves` and `serving` share.

    A general stemmer would also join `designs` to `designates`, so only these endings go.
    """
    if word in IRREGULAR_STEMS:
        return IRREGULAR_STEMS[word]
    if gerund := re.fullmatch(r"(.*[aeiouy].*)ing", word):
        stem = gerund[1]
        if re.search(r"([bgmnprt])\1$", stem):
            return stem[:-1]
        if re.fullmatch(r"[^aeiou]y", stem):
            return stem[0] + "ie"
        word = stem + "e" if SHORT_SYLLABLE.fullmatch(stem) else stem
    elif len(word) > 4 and word.endswith("ies"):
        word = word[:-3] + "y"
    elif word.endswith(("oes", "xes")):
        word = word[:-2]
    elif word.endswith("s") and not word.endswith("ss"):
        word = word[:-1]
    # The silent e of a short word is all that tells `hope` from `hop`.
    if re.search(r"..[^e]e$", word) and not SHORT_SYLLABLE.fullmatch(word[:-1]):
        return word[:-1]
    return word


@lru_cache(maxsize=1 << 16)
def base_form(word: str) -> str | None:
    """The common verb that `word` is a present form of, if any."""
    return _verbs().get(verb_stem(word))


def find_verb(words: Sequence[str]) -> int | None:
    """Where the verb stands among a clause's lower-case words, if it is a common one."""
    for place, word in enumerate(words[: LONGEST_SUBJECT + 1]):
        if word in LINKS:
            break
        if base_form(word) and not (place and words[place - 1] in DETERMINERS):
            return place
    return None


def may_be_noun(word: str) -> bool:
    nouns = toml_resource("wording/verbs.toml")["also_nouns"].split()
    return word.endswith("ing") or base_form(word) in nouns


def skip_adverbs(words: Sequence[str]) -> int:
    """The place of the first word that is no adverb."""
    return next((place for place, word in enumerate(words) if not ADVERB.fullmatch(word)), 0)


@cache
def _verbs() -> dict[str, str]:
    return {verb_stem(verb): verb for verb in toml_resource("wording/verbs.toml")["verbs"].split()}
