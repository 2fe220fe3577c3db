"""Patterns that find a key fact in a text. They are a user's, so none may run for ever."""

import math
import re
from functools import lru_cache

import regex

from folkways.errors import InputError

PATIENCE = 1.0  # seconds of the processor, for one text
MOST_REPEATS = 100_000  # the engine writes each one out
PROSE = "In many homes, 2 or 3 guests leave their shoes at the door before the host pours the tea"
RUN = 50
AS_TYPED = str.maketrans("‘’“”\u00a0\u202f\u2011", "''\"\"  -")  # models typeset what patterns type
BACKTRACKS = "backtracks for too long. Take out any repeat within a repeat, such as (a|aa)+"


def holds(text: str, pattern: str, *, item: str) -> bool:
    """Whether the pattern matches anywhere in the text, in any case. An error names the item."""
    try:
        return bool(_compiled(pattern).search(text.translate(AS_TYPED), timeout=PATIENCE))
    except TimeoutError:
        raise InputError(f"In the item {item!r}, the pattern {BACKTRACKS}.") from None


@lru_cache(maxsize=4096)
def fault_of(pattern: str) -> str | None:
    """What is wrong with a pattern, as far as that shows before any call is paid for."""
    if "\b" in pattern:
        return r"holds a backspace. In JSON, write \b as \\b"
    try:
        if math.prod(int(n) or 1 for n in re.findall(r"\{(\d+)", pattern)) > MOST_REPEATS:
            return "repeats too many times"
        compiled = _compiled(pattern)
    except (regex.error, ValueError, OverflowError, RecursionError) as error:
        return f"is no regular expression: {error}"
    if compiled.search(""):
        return "matches an empty text, so it tests nothing"
    # Backtracking shows on a long run of what the pattern repeats, which then fails to match.
    runs = dict.fromkeys([*re.findall(r"\w+", pattern), *pattern, "1", " "])
    try:
        for text in (PROSE, *(piece * (RUN // len(piece) + RUN // 2) for piece in runs)):
            compiled.search(f"{text}\0", timeout=PATIENCE)
    except TimeoutError:
        return BACKTRACKS
    return None


@lru_cache(maxsize=4096)
def _compiled(pattern: str) -> regex.Pattern[str]:
    return regex.compile(pattern.translate(AS_TYPED), regex.IGNORECASE)
