"""Reading a row's options and its right answer, in the forms that files hold them."""

import re
from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import Any

from folkways.errors import InputError
from folkways.files import Row
from folkways.text import fold

SEPARATORS = (r"[\r\n]+", r"\|", r"[;；؛]")  # not the comma, which so many options hold
QUOTED = re.compile(r"""["“„«‘'](.*)["”“»’']""", re.DOTALL)
IN_QUOTES = re.compile(r"""["“„«]([^"“”„«»]+)["”“»]""")


def read_options(row: Row, column: str) -> dict[str, str]:
    """Label to text, from a cell that holds a list or a map, or a list as people type one."""
    try:
        listed = row.nested(column)
    except InputError:
        if not (listed := _typed_list(row.text(column))):
            raise
    return as_options(listed, row, column)


def as_options(value: Mapping[Any, Any] | Sequence[Any], row: Row, column: str) -> dict[str, str]:
    """Label to text, from a map or from a list whose items may begin "A. "."""
    if isinstance(value, Mapping):
        options = {str(label).strip().upper(): _text(text) for label, text in value.items()}
    elif len(value) <= len(ascii_uppercase):
        options = _lettered([_text(text) for text in value])
    else:
        raise row.error(f"{column!r} has more options than there are letters.")
    if len(options) < 2 or not all(options.values()):
        raise row.error(f"{column!r} needs at least two options, and none may be blank.")
    return options


def read_answer(row: Row, given: str, options: Mapping[str, str]) -> str:
    """The right option's label, from that label or from the option's exact text."""
    if (label := given.strip("(). ").upper()) in options:
        return label
    named = [label for label, text in options.items() if fold(text) == fold(given)]
    # Among options such as 1, 2 and 3, a number could as well be a position.
    if len(named) == 1 and not (given.isdecimal() and int(given) <= len(options)):
        return named[0]
    raise row.error(f"the answer {given!r} is not one of the letters {', '.join(options)}.")


def _typed_list(text: str) -> list[str]:
    if text.startswith('{"'):  # broken JSON, whose lines are no options
        return []
    is_bracketed = text[:1] + text[-1:] == "[]"
    text = (text[1:-1] if is_bracketed else text).strip().rstrip(";|")
    if re.fullmatch(r"#(?:[\s,;；؛|]+#)+", IN_QUOTES.sub("#", text)):
        return IN_QUOTES.findall(text)
    # In brackets, or between quotes, a comma may be what parts the options.
    if (is_bracketed and "," in text) or re.search(r"""["”']\s*,\s*["“']""", text):
        return []
    for separator in SEPARATORS:
        if len(parts := re.split(separator, text)) > 1:
            return [_unquoted(part.strip()) for part in parts]
    return []


def _unquoted(text: str) -> str:
    return quoted[1] if (quoted := QUOTED.fullmatch(text)) else text


def _lettered(texts: list[str]) -> dict[str, str]:
    options = dict(zip(ascii_uppercase, texts, strict=False))
    marks = {label: re.match(rf"\(?{label}[.):]\s+", text, re.I) for label, text in options.items()}
    bare = {label: options[label][mark.end() :] for label, mark in marks.items() if mark}
    # One name among others, such as "A. R. Rahman", is not a label.
    return bare if len(bare) == len(options) else options


def _text(value: object) -> str:
    return "" if value is None else " ".join(str(value).split())
