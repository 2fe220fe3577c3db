"""Languages: their codes, names and scripts."""

from collections import defaultdict
from functools import cache, lru_cache

import regex

from folkways.cultures.words import folded, key_of
from folkways.errors import unknown_name
from folkways.resources import toml_resource
from folkways.text import normalised

_TAG = regex.compile(r"([a-z]{2,3})(?:[-_]([a-z]{4}))?(?:[-_]([a-z]{2}|\d{3}))?", regex.I)
_LETTER = regex.compile(r"\p{L}")
_LATIN = regex.compile(r"\p{Latin}")
_NOT_LATIN = regex.compile(r"(?V1)[\p{L}--\p{Latin}]+")
_QUOTED = regex.compile(r"""["“„«「`][^"“”«»「」`]*["“”»」`]|(?<!\w)['‘][^'‘’]*['’](?!\w)""")
_ENGLISH_ODDS = 1.3
_LEAST_EVIDENCE = 0.55  # more than one word that four languages share
_PLAIN_LEAD = 2.0  # two words that only one language has
_WORD = regex.compile(r"[\p{L}\p{M}]+")
_ASIDE = regex.compile(r"[(（\[【][^()（）\[\]【】]*[)）\]】]")
_PLACEHOLDER = regex.compile(r"(?<!\p{Latin})(?:person ?)?[xyｘｙ](?!\p{Latin})", regex.I)
# ISO 15924 codes that stand for a variant of a Unicode script, or for several.
_SCRIPT_PARTS = {
    "Hans": ["Han"],
    "Hant": ["Han"],
    "Hanb": ["Han", "Bopomofo"],
    "Jpan": ["Han", "Hiragana", "Katakana"],
    "Kore": ["Hangul", "Han"],
    "Aran": ["Arabic"],
}
_DENSE = regex.compile(r"[\p{Han}\p{Hangul}\p{Hiragana}\p{Katakana}\p{Ethiopic}]")
_LONGEST_TERM = 12  # letters of another script in a sentence such as "What is おもてなし?"
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")


def require_language(text: str) -> str:
    """The code for a language given by its code (`ja`, `pt-BR`) or its name (`Japanese`, `日本語`).

    A region is dropped, and a script is kept only where it is not the language's usual one.
    """
    tag = normalised("NFKC", text).strip().removesuffix(".")
    if code := _code_of_tag(tag) or _codes_by_name().get(key_of(text)):
        return code
    if code := _codes_by_own_name().get(key_of(text)):
        return code
    raise unknown_name("language", text, _english_names().values())


def country_of_locale(tag: str) -> str | None:
    """The country in a tag such as `ja-JP`, `zh-Hant-TW` or `pt_BR.UTF-8`, as it is written."""
    parts = _TAG.fullmatch(tag.partition(".")[0])
    return parts[3] if parts and parts[3] and _code_of_tag(parts[1]) else None


def language_name(code: str) -> str:
    """The language's name in English, or the code itself if it has none."""
    names = _english_names()
    return names.get(code.replace("-", "_")) or names.get(_base(code), code)


def in_script(text: str, language: str) -> bool:
    """Whether a short text is written mainly in the language's script.

    The placeholder "x", digits and a term in brackets count neither way. Nor is a text with no
    letters, or a language with no known script, ever found wrong.
    """
    own = _script_pattern(language)
    text = _PLACEHOLDER.sub("", text)
    letters = _LETTER.findall(_ASIDE.sub("", text)) or _LETTER.findall(text)
    if own is None or not letters:
        return True
    if _base(language) == "zh" and len(_KANA.findall(text)) * 4 > len(letters):
        return False  # Japanese shares the Han characters, but not its kana.
    inside = [letter for letter in letters if own.match(letter)]
    return 2 * _weight(inside) >= _weight(letters)


def guess_language(text: str, *, likely: str = "en") -> str:
    """A cheap guess from the script, the letters and common words; `en` where they say nothing.

    Of languages that the words fit equally well, English comes first, and then the `likely` one.
    """
    return evident_language(text, likely=likely) or "en"


def language_among(text: str, usual: str) -> str:
    """The `usual` language of the texts around it, unless this one is plainly in another."""
    own = guess_language(text, likely=usual)
    votes = _votes(normalised("NFC", text[:1000]))
    is_plain = votes.get(own, 0) >= 1.5 * votes.get(usual, 0) + _PLAIN_LEAD
    return own if is_plain or not in_script(text, usual) else usual


@lru_cache(maxsize=64)  # grounding asks several times of one message
def _votes(text: str) -> dict[str, float]:
    """The evidence for each language. A sign counts for less, the more languages share it."""
    votes: dict[str, float] = defaultdict(float)
    for place, word in enumerate(_WORD.findall(text)):
        if len(word) == 1 and place and word.isupper() and word != "I":  # "plan B", "U.S."
            continue
        for code, weight in _signs(word.replace("İ", "i").lower(), word[0].isupper()):
            votes[code] += weight
    return votes


@lru_cache(maxsize=50_000)
def _signs(word: str, capitalised: bool) -> list[tuple[str, float]]:
    if speakers := _languages_by_word().get(word):
        weight = 1 if len(word) > 1 else 0.5  # a letter may be only that: "size l"
        return [(code, weight * len(speakers) ** -0.5) for code in speakers]
    if capitalised and _LATIN.match(word):  # a name keeps its spelling in any language
        return []
    signs = (codes for spelling, codes in _spellings(word.isascii()) if spelling.search(word))
    return [(code, 0.6 * len(codes) ** -0.5) for codes in signs for code in codes]


def evident_language(text: str, *, likely: str = "en") -> str | None:
    """The language that the script or the words point to, if they point to one."""
    text = normalised("NFC", text[:1000])
    # What is quoted is often in another language than the question about it.
    unquoted = _QUOTED.sub(" ", text)
    if unquoted != text and max(_votes(unquoted).values(), default=0) >= 1:
        text = unquoted
    votes = _votes(text)
    if not text.isascii() and (other := "".join(_NOT_LATIN.findall(text))):
        is_term = len(other) <= _LONGEST_TERM and votes.get("en", 0) > 1
        if not is_term and 2 * _weight([*other]) >= _weight(_LETTER.findall(text)):
            codes = next((codes for script, codes in _scripts() if script.search(other)), [])
            return max(codes, key=lambda code: (votes.get(code, 0), code == likely), default=None)
    voted = [code for code in ("en", likely, *_table("function_words")) if code in votes]
    if not (best := max(voted, key=votes.__getitem__, default=None)):
        return None
    if best in ("en", likely):
        return best
    # An English message may hold a foreign phrase, and far more messages are English.
    if votes[best] <= _ENGLISH_ODDS * votes.get("en", 0):
        return "en"
    return best if votes[best] >= _LEAST_EVIDENCE else None


@cache
def function_words(language: str) -> frozenset[str]:
    """The keys of the language's commonest small words, such as "the", if we list any."""
    return frozenset(folded(_table("function_words").get(language, "")).split())


def _weight(letters: list[str]) -> int:
    """Length in letters of an alphabet: one syllabic or Han character stands for about three."""
    return len(letters) + 2 * len(_DENSE.findall("".join(letters)))


def _base(code: str) -> str:
    return code.replace("_", "-").partition("-")[0].lower()


@cache
def _table(name: str) -> dict[str, str]:
    table: dict[str, str] = toml_resource("cultures/languages.toml")[name]
    return table


def _code_of_tag(tag: str) -> str | None:
    from babel.core import get_global

    if not (parts := _TAG.fullmatch(tag)):
        return None
    code = parts[1].lower()
    if code not in _english_names() or code == "tl":
        code = _base(get_global("language_aliases").get(code, code))
    if code not in _english_names():
        return None
    script = (parts[2] or "").title() or _usual_script(f"{code}_{(parts[3] or '').upper()}")
    return f"{code}-{script}" if script and script != _usual_script(code) else code


def _usual_script(locale: str) -> str | None:
    from babel.core import get_global

    likely: str | None = get_global("likely_subtags").get(locale)
    return likely.split("_")[1] if likely else None


@cache
def _script_pattern(language: str) -> "regex.Pattern[str] | None":
    tag = _TAG.fullmatch(language)
    script = tag[2].title() if tag and tag[2] else _usual_script(_base(language))
    if script is None:
        return None
    parts = _SCRIPT_PARTS.get(script, [script])
    if script == "Cyrl" and language == "sr":
        parts = [script, "Latn"]  # Serbian is at home in both.
    try:
        return regex.compile("|".join(rf"\p{{Script_Extensions={part}}}" for part in parts))
    except regex.error:
        return None


@cache
def _english_names() -> dict[str, str]:
    from babel import Locale

    unspoken = {"und", "mul", "zxx", "root"}
    return {code: name for code, name in Locale("en").languages.items() if code not in unspoken}


@cache
def _codes_by_name() -> dict[str, str]:
    named = {key_of(name): _code_of_tag(code) or code for code, name in _english_names().items()}
    return named | _table("aliases")


@cache
def _codes_by_own_name() -> dict[str, str]:
    from babel import localedata

    codes = filter(localedata.exists, sorted(_english_names(), reverse=True))
    own = {code: localedata.load(code)["languages"].get(code) for code in codes if len(code) == 2}
    return {key_of(name): code for code, name in own.items() if name}


@cache
def _scripts() -> list[tuple["regex.Pattern[str]", list[str]]]:
    return [(regex.compile(script), codes.split()) for script, codes in _table("scripts").items()]


@cache
def _spellings(plain: bool) -> list[tuple["regex.Pattern[str]", list[str]]]:
    """Letters and endings, with the languages that use them. `plain` keeps to those in ASCII."""
    listed = _table("spellings").items()
    return [
        (regex.compile(sign), codes.split())
        for sign, codes in listed
        if sign.isascii() or not plain
    ]


@cache
def _languages_by_word() -> dict[str, list[str]]:
    speakers: dict[str, list[str]] = {}
    for code, words in _table("function_words").items():
        words += f" {_table('common_words').get(code, '')}"
        if code != "vi" and _LATIN.match(words):  # people leave accents out
            words += f" {folded(words)}"
        for word in set(words.split()):
            speakers.setdefault(word, []).append(code)
    return speakers
