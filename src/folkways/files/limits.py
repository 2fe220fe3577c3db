"""What a file may hold. The limits lie far above real data, and stop a bad file early."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import regex

from folkways.errors import InputError
from folkways.text import storable

Item = TypeVar("Item")

MB = 2**20

MAX_FILE = 8192 * MB
MAX_ROW_CHARACTERS = 5_000_000
MAX_EMPTY_ROWS = 2**20  # in one run; a spreadsheet can pad a table with nearly as many
MAX_SKIPPED_CELLS = 50_000_000  # empty ones that a file does not spell out cost us, but not it
MAX_NESTING = 64
MAX_ACCENTS = 1000  # on one letter; normalising them takes quadratic time

_TOO_MANY_ACCENTS = regex.compile(rf"(?<![\p{{M}}ﾞﾟ])[\p{{M}}ﾞﾟ]{{{MAX_ACCENTS + 1}}}")


def check_unpacked(size: int, *, packed: int, name: str) -> None:
    """Refuse a bomb. Text packs by a factor of 3 to 30, and a run of one byte by 1,000."""
    if size > (limit := min(MAX_FILE, max(64 * MB, 200 * packed))):
        raise InputError(
            f"{name} unpacks to more than the limit of {limit // MB:,} MB for a file of its size. "
            "If you trust it, unpack it yourself or save it as CSV."
        )


def check_row(characters: int, where: str) -> None:
    if characters > MAX_ROW_CHARACTERS:
        raise InputError(
            f"{where} is larger than the limit of {MAX_ROW_CHARACTERS:,} characters for one row. "
            "Split it, or look for a quote that is never closed."
        )


def check_skipped(cells: int, name: str) -> None:
    if cells > MAX_SKIPPED_CELLS:
        raise InputError(
            f"{name} skips more than the limit of {MAX_SKIPPED_CELLS:,} cells. "
            "Remove the empty columns, and any stray cells far to the right."
        )


def without_empty(
    rows: Iterable[Item], is_empty: Callable[[Item], bool], name: str
) -> Iterator[Item]:
    """The rows that hold something. An endless run of others is refused."""
    run = 0
    for row in rows:
        if not is_empty(row):
            run = 0
            yield row
        elif (run := run + 1) > MAX_EMPTY_ROWS:
            raise InputError(f"{name} has over {MAX_EMPTY_ROWS:,} empty rows. Remove them.")


def nested_too_deeply(where: str) -> InputError:
    return InputError(f"{where} is nested deeper than the limit of {MAX_NESTING} levels.")


def checked(value: Any, where: str, depth: int = 0) -> Any:
    """A value whose strings are all storable. Deep nesting and piled accents are refused."""
    if isinstance(value, str):
        check_row(len(value), where)
        text = storable(value)
        if len(text) > MAX_ACCENTS and not text.isascii() and _TOO_MANY_ACCENTS.search(text):
            raise InputError(
                f"{where} has more than the limit of {MAX_ACCENTS:,} accents on one letter. "
                "Mend it."
            )
        return text
    if not isinstance(value, dict | list | tuple):
        return value
    if depth >= MAX_NESTING:
        raise nested_too_deeply(where)
    if isinstance(value, dict):
        return {
            checked(key, where, depth + 1): checked(item, where, depth + 1)
            for key, item in value.items()
        }
    return [checked(item, where, depth + 1) for item in value]
