"""Reading CSV and TSV, whichever separator they really use."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import TextIO

from folkways.errors import InputError
from folkways.files.grids import HEAD_ROWS, Record, find_header, grid_rows, is_blank
from folkways.files.limits import (
    MAX_COLUMNS,
    MAX_EMPTY_ROWS,
    MAX_ROW_CHARACTERS,
    row_too_large,
    too_many_empty_rows,
)
from folkways.files.rows import Columns, Row
from folkways.text import storable

# A spreadsheet runs a cell that begins so. The writer puts an apostrophe before it, and one more
# before text that already has some, so that taking one off always gives back what was written.
FORMULA = re.compile(r"'*\s*[=+\-@\t\r＝＋－＠]")

_SEPARATORS = ",;\t|"
_DECLARATION = re.compile(r'"?sep=([^"\r\n\0])"?[,;\t]*\s*', re.IGNORECASE)

csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))


def delimited_rows(text: TextIO, name: str, columns: Columns) -> Iterator[Row]:
    separator = _separator(text, name, columns)
    # Spreadsheets quote cells in TSV, but programs write quotes there as ordinary characters.
    quoted = separator != "\t" or _is_well_quoted(text, name)
    return grid_rows(_records(text, name, separator, quoted=quoted), columns, where=name)


def _separator(text: TextIO, name: str, columns: Columns) -> str:
    """The separator under which the top of the file looks most like the table we want."""
    text.seek(0)
    if declared := _DECLARATION.fullmatch(text.readline(100)):
        return declared[1]

    def fit(separator: str) -> tuple[int, float, int]:
        head: list[Record] = []
        with suppress(InputError):  # reading for real will report it
            records = _records(text, name, separator, quoted=True, strict=False)
            head.extend(islice(records, HEAD_ROWS))
        if not head:
            return -len(columns.required), 0, 0
        table = head[find_header(head, columns) :]
        width = len(table[0].cells)
        even = sum(len(record.cells) == width for record in table) / len(head)
        return -len(columns.missing(table[0].names)), even * (width > 1), width

    return max(_SEPARATORS, key=fit)


def _is_well_quoted(text: TextIO, name: str) -> bool:
    try:
        for _ in _records(text, name, "\t", quoted=True):
            pass
    except InputError:
        return False
    return True


def _records(
    text: TextIO, name: str, separator: str, *, quoted: bool, strict: bool = True
) -> Iterator[Record]:
    number, line, size, last_filled = 1, 1, 0, 0

    def where() -> str:
        # A cell with line breaks makes a spreadsheet and a text editor count differently.
        return f"{name}, row {number}" + (f" (line {line})" if line != number else "")

    def lines() -> Iterator[str]:
        nonlocal size
        while chunk := text.readline(MAX_ROW_CHARACTERS + 1):
            if (size := size + len(chunk)) > MAX_ROW_CHARACTERS:
                raise row_too_large(where())
            # Ctrl-Z alone is how DOS programs end a file; a mark opens each of joined files.
            is_noise = chunk == "\x1a" or (number == 1 and _DECLARATION.fullmatch(chunk))
            yield "" if is_noise else storable(chunk).removeprefix("\ufeff")

    text.seek(0)
    reader = csv.reader(
        lines(),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=separator != " ",
        strict=strict,
    )
    try:
        for cells in reader:
            if strict and len(cells) > MAX_COLUMNS:
                raise InputError(f"{where()} has more than the limit of {MAX_COLUMNS:,} cells.")
            if cells and not is_blank(cells):
                last_filled = number
                yield Record(number, where(), [_unguarded(cell) for cell in cells[:MAX_COLUMNS]])
            elif number - last_filled > MAX_EMPTY_ROWS:
                raise too_many_empty_rows(name)
            number, line, size = number + 1, reader.line_num + 1, 0
    except csv.Error as error:
        raise InputError(
            f"{where()} has a quote that is not closed where its cell ends. "
            'Close it, and write a quote inside a quoted cell twice ("").'
        ) from error


def _unguarded(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell
