"""One way to fold text, so that what people type differently compares as equal."""

import re
import unicodedata
from collections import Counter
from typing import Literal

import regex

_MANY_MARKS = regex.compile(r"([\p{M}ﾞﾟ]{64})")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f\u0670]")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def normalised(form: Literal["NFC", "NFD", "NFKC", "NFKD"], text: str) -> str:
    """Unicode's normal form. Long runs of accents go in pieces: sorting them is quadratic."""
    if text.isascii():
        return text
    return "".join(unicodedata.normalize(form, piece) for piece in _MANY_MARKS.split(text))


def fold(text: str) -> str:
    """The text without differences of case, width, spacing or the kind of apostrophe."""
    return " ".join(normalised("NFKC", text).casefold().replace("’", "'").split())


def without_accents(text: str) -> str:
    """Without the accents and vowel points that people leave out when they type.

    Indic vowel signs are letters, and stay.
    """
    return normalised("NFC", _ACCENTS.sub("", normalised("NFKD", text)))


def direction_of(text: str) -> Literal["rtl", "ltr"]:
    """The way that most of the letters run. A browser goes by the first, which may be a name."""
    letters = Counter(map(unicodedata.bidirectional, text))
    return "rtl" if letters["R"] + letters["AL"] > letters["L"] else "ltr"


def storable(text: str) -> str:
    """The text without NULs, and with U+FFFD for lone surrogates: SQLite takes neither."""
    return _UNSTORABLE.sub(lambda match: "" if match[0] == "\0" else "\ufffd", text)
