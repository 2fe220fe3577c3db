"""What delimited text and spreadsheets share: a header somewhere near the top, then rows."""

import logging
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from folkways.errors import InputError
from folkways.files.limits import check_skipped, checked
from folkways.files.rows import Columns, NoTableError, Row, as_text, column_key

log = logging.getLogger(__name__)

HEAD_ROWS = 50  # the header is among this many filled rows


class GridRow(NamedTuple):
    """A line of cells, before it is known whether it is a title, the header or data."""

    number: int
    where: str
    cells: list[Any]
    hidden: bool = False

    @property
    def names(self) -> list[str]:
        return [as_text(cell).strip().strip("\ufeff") for cell in self.cells]


def is_blank(cells: Sequence[Any]) -> bool:
    return not any(not isinstance(cell, str) or cell.strip() for cell in cells)


def find_header(head: Sequence[GridRow], columns: Columns) -> int:
    """Which row is the header: the one with most required columns, and no mere title."""
    missing = [len(columns.missing(row.names)) for row in head]
    filled = [sum(map(bool, row.names)) for row in head]
    usual = sorted(filled)[len(filled) // 2]
    return min(range(len(head)), key=lambda i: (missing[i], 2 * filled[i] <= usual))


def grid_rows(
    grid: Iterator[GridRow], columns: Columns, *, where: str, sheet: str | None = None
) -> Iterator[Row]:
    """The rows under the header. The grid holds no blank ones."""
    head = list(islice(grid, HEAD_ROWS))
    if not head:
        raise NoTableError(f"{where} is empty.")
    start = find_header(head, columns)
    names = head[start].names
    columns.check(names, where)
    header = columns.header(
        [name if column_key(name) else f"(column {i})" for i, name in enumerate(names, 1)],
        head[start].where,
    )
    width = len(names)
    required = [header.positions[column_key(name)] for name in columns.required]
    needed = max(required, default=0) + 1
    warned, skipped = False, 0
    for row in chain(head[start + 1 :], grid):
        cells = row.cells
        if width > 1 and cells == head[start].cells:
            continue  # files joined end to end repeat their header
        if sheet and required and all(cells[i : i + 1] == [head[start].cells[i]] for i in required):
            continue  # the lower half of a header with merged cells
        if len(cells) != width and sheet is None:  # a sheet's cells cannot slip between columns
            _refuse_ragged(row, width=width, needed=needed)
            if len(cells) < width and not warned:
                log.warning("%s is short. Missing last cells are taken as empty.", row.where)
                warned = True
        check_skipped(skipped := skipped + max(width - len(cells), 0), where)
        if not is_blank(cells := cells[:width]):
            checked(" ".join(map(str, cells)), row.where)
            cells += [""] * (width - len(cells))
            number, place, _, hidden = row
            yield Row(header, cells, where=place, number=number, sheet=sheet, hidden=hidden)


def _refuse_ragged(row: GridRow, *, width: int, needed: int) -> None:
    count = len(row.cells)
    if count < needed or not is_blank(row.cells[width:]):
        fix = "Quote any cell that holds the separator" if count > width else "Fill in or remove it"
        raise InputError(f"{row.where} has {count} cell(s), but the header has {width}. {fix}.")
