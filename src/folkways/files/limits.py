"""What a file may hold. The limits lie far above real data, and stop a bad file early."""

from typing import Any

import regex

from folkways.errors import InputError
from folkways.text import storable

MB = 2**20

MAX_ROW_CHARACTERS = 5_000_000
MAX_EMPTY_ROWS = 2**20  # in one run; a spreadsheet can pad a table with nearly as many
MAX_COLUMNS = 16_384  # as in a spreadsheet
MAX_SKIPPED_CELLS = 50_000_000  # empty ones that a file does not spell out cost us, but not it
MAX_ACCENTS = 1000  # on one letter; normalising them takes quadratic time
MAX_NESTING = 64
MAX_ARCHIVE_DEPTH = 3
MAX_UNPACKED = 8192 * MB
MAX_PACKING_RATIO = 200  # text packs by 3 to 30; a run of one byte, by 1,000
ALWAYS_UNPACKED = 64 * MB

_TOO_MANY_ACCENTS = regex.compile(rf"(?<![\p{{M}}ﾞﾟ])[\p{{M}}ﾞﾟ]{{{MAX_ACCENTS + 1}}}")


def unpacking_limit(packed: int) -> int:
    """How many bytes an archive of this size may unpack to."""
    return min(MAX_UNPACKED, max(ALWAYS_UNPACKED, MAX_PACKING_RATIO * packed))


def row_too_large(where: str) -> InputError:
    return InputError(
        f"{where} is larger than the limit of {MAX_ROW_CHARACTERS:,} characters for one row. "
        "Split it, or look for a quote that is never closed."
    )


def too_many_empty_rows(name: str) -> InputError:
    return InputError(f"{name} has over {MAX_EMPTY_ROWS:,} empty rows. Remove them.")


def too_many_skipped_cells(name: str) -> InputError:
    return InputError(
        f"{name} skips more than the limit of {MAX_SKIPPED_CELLS:,} cells. "
        "Remove the empty columns, and any stray cells far to the right."
    )


def nested_too_deeply(where: str) -> InputError:
    return InputError(f"{where} is nested deeper than the limit of {MAX_NESTING} levels.")


def check_accents(text: str, where: str) -> None:
    if len(text) > MAX_ACCENTS and not text.isascii() and _TOO_MANY_ACCENTS.search(text):
        raise InputError(
            f"{where} has more than the limit of {MAX_ACCENTS:,} accents on one letter. Mend it."
        )


def checked(value: Any, where: str, depth: int = 0) -> Any:
    """A value whose strings are all storable. Deep nesting and piled accents are refused."""
    if isinstance(value, str):
        check_accents(text := storable(value), where)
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
