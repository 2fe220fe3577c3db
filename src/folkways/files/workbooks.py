"""Reading and writing xlsx."""

import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from math import isfinite
from typing import IO, Any
from xml.parsers import expat

from folkways.errors import InputError
from folkways.files.archives import Member
from folkways.files.grids import GridRow, grid_rows, is_blank
from folkways.files.limits import check_row, check_skipped
from folkways.files.rows import Columns, NoTableError, Row, as_text
from folkways.text import direction_of, storable

_MAX_CELL = 32_767
_MAX_ROWS = 1_048_576
_MAX_TITLE = 31

# The format spells a character that XML cannot hold as _xHHHH_.
_ESCAPED = re.compile(r"_x([0-9A-Fa-f]{4})_")
_TO_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def sheet_tables(member: Member, columns: Columns) -> Iterator[Iterator[Row]]:
    """The rows of each sheet that is not empty. A hidden one holds no table."""
    from openpyxl.reader.excel import ExcelReader

    if b"application/vnd.oasis.opendocument" in member.head(128):
        raise InputError(
            f"{member.name} is an OpenDocument file, which is not read. "
            'In LibreOffice, choose File > Save As and the type "Excel 2007-365 (.xlsx)".'
        )
    with _opening(member.name), warnings.catch_warnings(action="ignore"):  # about styles
        reader = ExcelReader(member.stream, read_only=True, data_only=True, keep_links=False)
        reader.read()
        parts = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
    with closing(reader.wb) as book:
        for sheet in sorted(book.worksheets, key=lambda sheet: sheet.sheet_state != "visible"):
            where = f"{member.name}, sheet {sheet.title!r}"
            if sheet.sheet_state != "visible":
                yield _hidden(where)
            elif any(_grid(sheet, where)):
                with _opening(where), reader.archive.open(parts[sheet.title]) as xml:
                    layout = _Layout(xml)
                grid = _laid_out(_grid(sheet, where), layout)
                yield grid_rows(grid, columns, where=where, sheet=sheet.title)


def _hidden(where: str) -> Iterator[Row]:
    yield from ()  # like any table, it says so when its first row is asked for
    raise NoTableError(f"{where} is hidden. Unhide it to have it read.")


class _Layout:
    """What openpyxl does not read from a sheet that it streams."""

    def __init__(self, xml: IO[bytes]) -> None:
        self.merged: dict[int, dict[int, int]] = {}
        """The last row of each merged cell, by its first row and column."""
        self.hidden: set[int] = set()
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._note
        parser.ParseFile(xml)

    def _note(self, tag: str, attributes: dict[str, str]) -> None:
        match tag.rpartition(":")[2], attributes:
            case "mergeCell", {"ref": cells}:
                from openpyxl.utils import range_boundaries

                left, top, _, bottom = range_boundaries(cells)
                self.merged.setdefault(top, {})[left - 1] = bottom
            case "row", {"r": number, "hidden": "1" | "true"}:
                if attributes.get("outlineLevel", "0") == "0":
                    self.hidden.add(int(number))
            case "filterColumn", _:  # it follows the rows, and does not say which it hid
                self.hidden.clear()


def _laid_out(grid: Iterator[GridRow], layout: _Layout) -> Iterator[GridRow]:
    """A cell that spans several rows belongs to each. One that spans columns is only wide."""
    spans: dict[int, tuple[int, Any]] = {}
    for row in grid:
        cells = row.cells
        spans = {column: span for column, span in spans.items() if row.number <= span[0]}
        for column, (_, value) in spans.items():
            cells += [""] * (column + 1 - len(cells))
            cells[column] = value
        for column, bottom in layout.merged.get(row.number, {}).items():
            if column < len(cells):
                spans[column] = bottom, cells[column]
        yield row._replace(hidden=row.number in layout.hidden)


@contextmanager
def _opening(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever its parsers raise
        raise InputError(
            f"{name} cannot be read as an xlsx workbook ({error}). Save it again as xlsx or CSV."
        ) from error


def _grid(sheet: Any, name: str) -> Iterator[GridRow]:
    sheet.reset_dimensions()  # some programs state a wrong size
    skipped = 0
    with _opening(name):
        for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
            if number > _MAX_ROWS:
                raise InputError(f"{name} has more than a sheet's limit of {_MAX_ROWS:,} rows.")
            check_skipped(skipped := skipped + values.count(None), name)
            where = f"{name}, row {number}"
            check_row(sum(len(value) for value in values if isinstance(value, str)), where)
            if not is_blank(cells := [_read_cell(value) for value in values]):
                yield GridRow(number, where, cells)


def _read_cell(value: Any) -> Any:
    if isinstance(value, str):
        return storable(_ESCAPED.sub(lambda match: chr(int(match[1], 16)), value))
    return "" if value is None else value


def write_workbook(
    file: IO[bytes],
    rows: Iterable[Mapping[str, Any]],
    columns: Sequence[str],
    sheet_by: str | None,
    widths: Mapping[str, int],
    *,
    right_to_left: bool,
) -> None:
    """Write the rows to one sheet, or to a sheet for each value of the column `sheet_by`."""
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    add_sheet = partial(_SheetWriter, book, columns, widths, right_to_left=right_to_left)
    sheets: dict[str, _SheetWriter] = {}
    try:
        for row in rows:
            group = as_text(row.get(sheet_by)) if sheet_by else ""
            if group not in sheets:
                sheets[group] = add_sheet(group)
            sheets[group].append([row.get(column) for column in columns])
        if not sheets:
            add_sheet("")
    finally:
        book.save(file)  # also what closes and removes openpyxl's temporary files


class _SheetWriter:
    def __init__(
        self,
        book: Any,
        columns: Sequence[str],
        widths: Mapping[str, int],
        name: str,
        *,
        right_to_left: bool,
    ) -> None:
        from openpyxl.styles import Alignment
        from openpyxl.utils import get_column_letter

        self._sheet = book.create_sheet(_title(name, book.sheetnames))
        self._sheet.freeze_panes = "A2"
        self._sheet.sheet_view.rightToLeft = right_to_left
        self._for_people = bool(widths)
        wrapped = partial(Alignment, wrap_text=True, vertical="top")
        self._alignments = {
            None: wrapped(),  # it follows what is typed
            "ltr": wrapped(horizontal="left", readingOrder=1),
            "rtl": wrapped(horizontal="right", readingOrder=2),
        }
        for place, column in enumerate(columns, 1):
            if column in widths:
                self._sheet.column_dimensions[get_column_letter(place)].width = widths[column]
        self._rows = 0
        self.append(columns)

    def append(self, values: Sequence[Any]) -> None:
        self._rows += 1
        if self._rows > _MAX_ROWS:
            raise InputError(f"An xlsx sheet holds {_MAX_ROWS:,} rows. Write CSV or JSONL instead.")
        cells = [self._cell(value) for value in values]
        for cell in cells:
            if self._for_people and hasattr(cell, "alignment"):
                self._style(cell)
        self._sheet.append(cells)

    def _style(self, cell: Any) -> None:
        text = cell.value if cell.data_type == "s" else None
        cell.alignment = self._alignments[direction_of(text) if text else None]
        if text is not None:
            cell.number_format = "@"  # what is typed over it is no formula, date or number either

    def _cell(self, value: Any) -> Any:
        from openpyxl.cell import WriteOnlyCell

        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, int | float) and abs(value) < 1e15 and isfinite(value):
            cell = WriteOnlyCell(self._sheet, str(value))  # openpyxl would drop the last digit
            cell.data_type = "n"
            return cell
        text = _TO_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", storable(as_text(value)))
        if len(text) > _MAX_CELL:
            raise InputError(
                f"Row {self._rows} has a cell of {len(text):,} characters, and xlsx holds "
                f"{_MAX_CELL:,}. Write CSV or JSONL instead."
            )
        cell = WriteOnlyCell(self._sheet, text)
        cell.data_type = "s"  # never a formula, whatever it begins with
        return cell


def _title(name: str, taken: Sequence[str]) -> str:
    """A name that Excel accepts for a sheet, and that no other sheet has."""
    base = re.sub(r"[\\/*?:\[\]\x00-\x1f]", " ", storable(name))[:_MAX_TITLE].strip(" '") or "Sheet"
    title, copies = base, 1
    while title.lower() in map(str.lower, taken):
        copies += 1
        title = f"{base[: _MAX_TITLE - len(str(copies)) - 1]} {copies}"
    return title
