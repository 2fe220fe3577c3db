"""The words of a text, by which short answers are matched and leaks are found."""

import re
import threading
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise

import Stemmer

from folkways.graph.english import ARTICLES
from folkways.text import fold, without_accents

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, kana and Han: a letter is a word
WORD = re.compile(rf"\d+(?:[:./]\d+)+|[{UNSPACED}]|[^\W_{UNSPACED}]+")
LEADING_ZEROS = re.compile(r"(?<![\d.:])0+(?=\d)")

_stemmer = Stemmer.Stemmer("english")
_stemming = threading.Lock()


def words(text: str) -> list[str]:
    """Without case, accents or punctuation. A time, a date or a decimal is one word."""
    return WORD.findall(without_accents(fold(text)))


@lru_cache(maxsize=65_536)
def stems(text: str) -> tuple[str, ...]:
    """English words without their endings, and numbers without their leading zeros."""
    plain = [LEADING_ZEROS.sub("", word) for word in words(re.sub(r"['’]s\b", "s", text))]
    with _stemming:
        return tuple(_stemmer.stemWords([word for word in plain if word not in ARTICLES] or plain))


def gives_answer(reply: str, references: Iterable[str]) -> bool:
    """BLEnD's rule: the reply has every word of some annotated answer, in any inflection."""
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
