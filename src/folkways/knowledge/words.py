"""Text analysis for word search: from text in any script to the terms that stand for it."""

import threading
import unicodedata
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache, lru_cache
from itertools import pairwise

import regex
import Stemmer

from folkways.resources import toml_resource
from folkways.text import normalised

SOUTHEAST_ASIAN = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}" + SOUTHEAST_ASIAN
RUN = regex.compile(
    rf"""(?P<han>\p{{Han}}+) | (?P<hiragana>\p{{Hiragana}}+) | (?P<hangul>\p{{Hangul}}+)
    | (?P<unspaced>[\p{{Katakana}}ー]+ | [[{SOUTHEAST_ASIAN}]--\p{{P}}]+)
    | (?P<spaced>[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]+)""",
    regex.VERBOSE | regex.VERSION1,
)
UNSPACED_LETTER = regex.compile(f"[{UNSPACED}]")
ASCII_WORD = regex.compile(r"[a-z0-9]+")
LETTER = regex.compile(r"\X")
INVISIBLE = regex.compile(r"[\u00ad\u200d\u2060\ufe00-\ufe0f\u0640ʻʼʾʿ]")
# Accents and vowel points that people leave out when they type. Indic vowel signs are letters.
OPTIONAL_MARKS = regex.compile(r"[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0670\u093c]")
VARIANTS = str.maketrans(
    dict(zip("øłđðıəħٱىیةۀک", "olddiehاييههك", strict=True)) | {"æ": "ae", "œ": "oe", "þ": "th"}
)
# Arabic and Hebrew join "and", "with", "the" and the like to the front of a word.
CLITICS = {
    "ARABIC": regex.compile(r"^(?:[وف]?(?:[بك]?ال|لل)(?=..)|[وفبل](?=...))"),
    "HEBREW": regex.compile(r"^ו?(?:[מש]?ה|[בכלמש])?(?=...)"),
}
ARABIC_ENDING = regex.compile(r"(?<=...)(?:هاي|ها|ات|ان|ون|ين|يه|ه|ي)$")
NASAL_PREFIX = regex.compile(r"[mp]e(m|ng|ny|n)([aeiou].{2,})")
SWALLOWED_BY_NASAL = {"m": "p", "n": "t", "ng": "k", "ny": "s"}

LATIN_STEMMERS = "ca cs da de en es et eu fi fr ga hu id it lt nl no pl pt ro sr sv tr".split()
SCRIPT_STEMMERS = {
    "ARMENIAN": "hy",
    "CYRILLIC": "ru",
    "DEVANAGARI": "hi",
    "GREEK": "el",
    "TAMIL": "ta",
}
CLOSE_LANGUAGES = {"ms": "id", "jv": "id", "su": "id", "nb": "no", "hr": "sr", "az": "tr"}

Weighted = Mapping[str, float]
"""A query in several parts, each with its weight up to 1. What is asked comes first."""

_stemming = threading.Lock()  # a Snowball stemmer keeps state


def keywords(text: str, language: str = "en") -> list[str]:
    """A text's words in lower case, less those that say nothing about its subject.

    Scripts without spaces give pairs of letters, and single letters where one can be a word.
    """
    skipped = stop_words(language) | stop_words("en") | stop_words("zh")
    return [word for word in words(text) if word not in skipped]


@cache
def stop_words(language: str) -> frozenset[str]:
    return frozenset(toml_resource("stop_words.toml").get(language.partition("-")[0], "").split())


def document_terms(text: str, language: str = "en") -> set[int]:
    """The terms under which a text is filed."""
    own, english = set(words(text)), stop_words("en")
    # It may be unlabelled. English stems serve most languages, but not one that has prefixes.
    stemmers = _stemmers([language, "id"] if language == "en" and not own & english else [language])
    return {term for word in own - english for term in _terms(word, stemmers)}


def query_terms(
    query: str, language: str = "en", *, among: Collection[str] = LATIN_STEMMERS
) -> list[frozenset[int]]:
    """For each of a query's words, the terms that it may be filed under, `among` some languages."""
    own, stemmers = keywords(query, language) or keywords(query), _stemmers([*among, "id"])
    return list({_terms(word, ("en",)): _terms(word, stemmers) for word in own}.values())


def filed_under(word: str) -> frozenset[int]:
    """The terms that a document has for this very word, whatever its language."""
    return _terms(word, ("en",))


@lru_cache(maxsize=50_000)
def plain(word: str) -> str:
    """A word in lower case, and without the marks that people leave out when they type."""
    return "".join(map(_fold, words(word)))


def telling(query: str) -> float:
    """What one of its terms is worth, since a script without spaces gives several for a word."""
    return (
        0.3 if not query.isascii() and 2 * len(UNSPACED_LETTER.findall(query)) > len(query) else 1
    )


def _stemmers(languages: Iterable[str]) -> tuple[str, ...]:
    bases = (language.partition("-")[0] for language in languages)
    wanted = {"en", *(CLOSE_LANGUAGES.get(base, base) for base in bases)}
    return tuple(sorted(wanted.intersection(LATIN_STEMMERS)))


def words(text: str) -> Iterable[str]:
    """All of a text's words, in lower case."""
    if text.isascii():
        return ASCII_WORD.findall(text.lower())  # type: ignore[no-any-return]
    text = INVISIBLE.sub("", normalised("NFKC", text).casefold())
    return [word for run in RUN.finditer(text) for word in _split(run[0], run.lastgroup)]


def _split(run: str, script: str | None) -> Iterator[str]:
    letters = [run] if script == "spaced" else LETTER.findall(run)
    yield from map("".join, pairwise(letters))
    if script == "han":
        yield from letters
    elif script == "hangul" or (len(letters) == 1 and script != "hiragana"):
        yield letters[0]  # a Korean word can be one syllable and a particle; one kana is a particle


@lru_cache(maxsize=100_000)
def _terms(word: str, latin_stemmers: tuple[str, ...]) -> frozenset[int]:
    """Stems are kept apart by language, or one language's stem would match another's word."""
    plain = _fold(word)
    script = unicodedata.name(word[0], "").partition(" ")[0]
    if script in CLITICS:
        bare = {plain, CLITICS[script].sub("", plain)}
        stems = bare | {ARABIC_ENDING.sub("", form) for form in bare}
    elif script in SCRIPT_STEMMERS:
        stems = {plain, _fold(_stem(word, SCRIPT_STEMMERS[script]))}
    elif script == "LATIN":
        stems = {
            f"{code} {_fold(_stem(spelling, code))}"
            for code in latin_stemmers
            for spelling in {word, plain, *(_unprefixed(plain) if code == "id" else ())}
        }
    else:
        stems = {"".join(str(unicodedata.decimal(letter, letter)) for letter in plain)}
    return frozenset(zlib.crc32(stem.encode()) for stem in stems)


def _unprefixed(word: str) -> Iterator[str]:
    """The roots that Snowball misses: Indonesian "mem-akan" may hide "pakan" or be "me-makan"."""
    if parts := NASAL_PREFIX.fullmatch(word):
        nasal, rest = parts.groups()
        yield nasal + rest
        yield SWALLOWED_BY_NASAL[nasal] + rest


def _fold(word: str) -> str:
    if word.isascii():
        return word
    return str(OPTIONAL_MARKS.sub("", normalised("NFD", word))).translate(VARIANTS)


def _stem(word: str, language: str) -> str:
    with _stemming:
        stemmer = _stemmer(language)
        return str(stemmer.stemWord(word)) if stemmer else word


@cache
def _stemmer(language: str) -> Stemmer.Stemmer | None:
    try:
        return Stemmer.Stemmer(language, 0)
    except KeyError:  # an older Snowball
        return None
