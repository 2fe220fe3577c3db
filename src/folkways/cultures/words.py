"""Text as words, folded so that case, accents and spelling variants do not matter."""

from functools import cache, lru_cache
from typing import NamedTuple

import regex

from folkways.resources import toml_resource
from folkways.text import without_accents

# Scripts without spaces give one word a character, so that one matcher serves every script.
# A run of katakana stays whole: タイ is Thailand, but タイプ is "type".
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(
    rf"[{_UNSPACED}]\p{{M}}*|[\p{{Katakana}}ーｰﾞﾟ]+|&"
    rf"|[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}\p{{Katakana}}ʻʼ]]+",
    regex.VERSION1,
)
_ASCII_WORD = regex.compile(r"[A-Za-z0-9]+|&")
_SLUG_PART = regex.compile(r"[\p{L}\p{M}\p{N}]+")
_LETTERS = str.maketrans("ıøłđىیکة", "ioldييكه")
_SHORT_FORMS = {"&": "and", "st": "saint"}


class Word(NamedTuple):
    """A word as written, its folded form, and its place in the text."""

    text: str
    key: str
    start: int
    end: int


def split(text: str) -> list[Word]:
    """The words of a text in any script."""
    pattern = _ASCII_WORD if text.isascii() else _WORD
    return [Word(found[0], _word_key(found[0]), *found.span()) for found in pattern.finditer(text)]


def key_of(name: str) -> str:
    """The form under which a name is looked up."""
    return " ".join(word.key for word in split(name))


def slug(name: str) -> str:
    """A code for a group that has none: "Dog owners" is `dog-owners`."""
    for _ in range(2):  # folding can bring out punctuation and capitals, as in ¼ and ℍ
        name = "-".join(filter(None, map(_word_key, _SLUG_PART.findall(name))))
    return name


@lru_cache(maxsize=50_000)
def _word_key(word: str) -> str:
    """Stored slugs are made of these keys, so any change here changes a culture's code."""
    key = folded(word)
    return _SHORT_FORMS.get(key, key)


def folded(text: str) -> str:
    """The text in the letters that keys are made of."""
    return without_accents(text.casefold()).translate(_LETTERS)


def items(listing: str) -> list[str]:
    """The entries of a comma-separated list in a data file."""
    return [item.strip() for item in listing.split(",") if item.strip()]


@cache
def word_list(*path: str) -> frozenset[str]:
    """The keys of a list in `words.toml`, such as `word_list("cues", "place")`."""
    table = toml_resource("cultures/words.toml")
    for name in path[:-1]:
        table = table[name]
    return frozenset(map(key_of, items(table.get(path[-1], ""))))
