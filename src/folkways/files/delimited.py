"""CSV and TSV. The reader finds out which separator a file really uses."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, TextIO

from folkways.errors import InputError
from folkways.files.grids import HEAD_ROWS, GridRow, find_header, grid_rows, is_blank
from folkways.files.limits import MAX_ROW_CHARACTERS, check_row, without_empty
from folkways.files.rows import Columns, Row, as_text
from folkways.text import storable

# A spreadsheet runs a cell that begins so. The writer puts an apostrophe before it, and one more
# before text that already has some, so that taking one off always gives back what was written.
_FORMULA = re.compile(r"'*\s*[=+\-@\t\r＝＋－＠]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?(e[+-]?\d+)?")

_MAX_COLUMNS = 16_384  # as in a spreadsheet
_BLANK = GridRow(0, "", [])
_SEPARATORS = ",;\t|"
_DECLARATION = re.compile(r'"?sep=([^"\r\n\0])"?[,;\t]*\s*', re.IGNORECASE)

csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))


def delimited_rows(text: TextIO, name: str, columns: Columns) -> Iterator[Row]:
    separator = _separator(text, name, columns)
    # Spreadsheets quote cells in TSV, but programs write quotes there as ordinary characters.
    quoted = separator != "\t" or _is_well_quoted(text, name)
    return grid_rows(_grid(text, name, separator, quoted=quoted), columns, where=name)


def _separator(text: TextIO, name: str, columns: Columns) -> str:
    """The separator under which the top of the file looks most like the table we want."""
    text.seek(0)
    if declared := _DECLARATION.fullmatch(text.readline(100)):
        return declared[1]

    def fit(separator: str) -> tuple[int, float, int, bool]:
        head: list[GridRow] = []
        with suppress(InputError):  # reading for real will report it
            head.extend(islice(_grid(text, name, separator, quoted=True, strict=False), HEAD_ROWS))
        if not head:
            return -len(columns.required), 0, 0, False
        table = head[find_header(head, columns) :]
        width = len(table[0].cells)
        even = sum(len(row.cells) == width for row in table) / len(head)
        is_named = separator == "\t" and name.lower().endswith(".tsv")  # decides for one column
        return -len(columns.missing(table[0].names)), even * (width > 1), width, is_named

    return max(_SEPARATORS, key=fit)


def _is_well_quoted(text: TextIO, name: str) -> bool:
    try:
        for _ in _grid(text, name, "\t", quoted=True):
            pass
    except InputError:
        return False
    return True


def _grid(
    text: TextIO, name: str, separator: str, *, quoted: bool, strict: bool = True
) -> Iterator[GridRow]:
    """The rows that are not blank."""
    rows = _all_rows(text, name, separator, quoted=quoted, strict=strict)
    return without_empty(rows, lambda row: row is _BLANK, name)


def _all_rows(
    text: TextIO, name: str, separator: str, *, quoted: bool, strict: bool
) -> Iterator[GridRow]:
    number, line, size = 1, 1, 0

    def where() -> str:
        # A cell with line breaks makes a spreadsheet and a text editor count differently.
        return f"{name}, row {number}" + (f" (line {line})" if line != number else "")

    def lines() -> Iterator[str]:
        nonlocal size
        while chunk := text.readline(MAX_ROW_CHARACTERS + 1):
            if (size := size + len(chunk)) > MAX_ROW_CHARACTERS:
                check_row(size, where())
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
            if strict and len(cells) > _MAX_COLUMNS:
                raise InputError(f"{where()} has more than the limit of {_MAX_COLUMNS:,} cells.")
            if cells and not is_blank(cells):
                yield GridRow(number, where(), [_unguarded(cell) for cell in cells[:_MAX_COLUMNS]])
            else:
                yield _BLANK
            number, line, size = number + 1, reader.line_num + 1, 0
    except csv.Error as error:
        raise InputError(
            f"{where()} has a quote that is not closed where its cell ends. "
            'Close it, and write a quote inside a quoted cell twice ("").'
        ) from error


def write_delimited(file: TextIO, rows: Iterable[Sequence[Any]], separator: str) -> None:
    plain = csv.writer(file, delimiter=separator, lineterminator="\n")
    quoted = csv.writer(file, delimiter=separator, lineterminator="\n", quoting=csv.QUOTE_ALL)
    # A spreadsheet may split on another separator, baring a formula. A reader trims a first space.
    needs_quotes = re.compile(f"[{_SEPARATORS.replace(separator, '')}\r]|^[ \ufeff]").search
    for row in rows:
        cells = [_guarded(storable(as_text(value))) for value in row]
        (quoted if any(map(needs_quotes, cells)) else plain).writerow(cells)


def _guarded(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def _unguarded(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell
