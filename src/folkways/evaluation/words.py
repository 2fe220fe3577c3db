"""The words of a text, by which short answers are matched and leaks are found."""

import re
import threading
from functools import lru_cache

import regex
import Stemmer

from folkways.graph.english import ARTICLES
from folkways.knowledge.words import INVISIBLE, UNSPACED
from folkways.text import fold, without_accents

# A number is parted from a word of another script than Latin, as in "7시" and "በ7".
RUN = regex.compile(
    rf"""[0-9]+(?:[:./][0-9]+)+ | [\p{{Latin}}\p{{N}}]+ | [[{UNSPACED}]--[\p{{P}}\p{{N}}]]+
    | \p{{L}}[[\p{{L}}\p{{M}}]--[\p{{Latin}}{UNSPACED}]]*""",
    regex.VERBOSE | regex.VERSION1,
)
LETTERS_AS_WORDS = regex.compile(rf"(?V1)(?=[[{UNSPACED}]--\p{{Hangul}}])\X|.+")
OTHER_DIGIT = regex.compile(r"(?V1)[\d--0-9]")
SEPARATORS = str.maketrans("٫፡", ".:")
LEADING_ZEROS = re.compile(r"(?<![\d.:])0+(?=\d)")

_stemmer = Stemmer.Stemmer("english")
_stemming = threading.Lock()


def runs(text: str) -> list[str]:
    """What lies between spaces and punctuation, without case or accents, and with digits as 0 to 9.

    A time, a date or a decimal is one run.
    """
    plain = INVISIBLE.sub("", without_accents(fold(text))).translate(SEPARATORS)
    return list(RUN.findall(OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), plain)))


def words(text: str) -> list[str]:
    """Its runs, but in a script without spaces each letter is a word."""
    if text.isascii():
        return runs(text)
    return [word for run in runs(text) for word in LETTERS_AS_WORDS.findall(run)]


@lru_cache(maxsize=65_536)
def stems(text: str) -> tuple[str, ...]:
    """English words without their endings, and numbers without their leading zeros."""
    plain = [LEADING_ZEROS.sub("", word) for word in words(re.sub(r"['’]s\b", "s", text))]
    with _stemming:
        return tuple(_stemmer.stemWords([word for word in plain if word not in ARTICLES] or plain))
