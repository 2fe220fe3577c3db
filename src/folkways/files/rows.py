"""A table's columns and rows, with messages that say where a bad cell is."""

import ast
import json
import math
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import regex

from folkways.errors import InputError
from folkways.files.limits import MAX_ROW_CHARACTERS, checked, nested_too_deeply
from folkways.text import fold, normalised

_LONGEST_LABEL = 1000  # longer text is no column's name, and is not worth normalising
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?P<mark>[,. '])\d{3}((?P=mark)\d{3})*(?P<rest>[,.]\d+)?")
_LIST = re.compile(r"""\[\s*["'“„‘«\[{\]]|\[.*\]$|\{""")
# A word processor's quotes around an item. Those inside one are its own.
_CURLY = regex.compile(r"(?<=[\[{,:]\s{0,9})[“”„‘’«»]|[“”‘’«»](?=\s{0,9}[\]},:])")


class NoTableError(InputError):
    """A file or sheet is not the table that was asked for, though another beside it may be."""


def column_key(name: str) -> str:
    """What is left of a column's name without case, spaces, `_` and `-`. `_id` is not `id`."""
    return name if len(name) > _LONGEST_LABEL else _key(name)


@lru_cache(maxsize=4096)
def _key(name: str) -> str:
    name = fold(name)
    return name[:1] * name.startswith("_") + re.sub(r"[\s_\-\ufeff\u200b-\u200f]", "", name)


@dataclass(frozen=True)
class Columns:
    """The columns that a caller needs, and other names under which they may come."""

    required: Sequence[str]
    aliases: Mapping[str, str]

    def renamed(self, names: Sequence[str]) -> list[str]:
        """The names, where the first alias of each absent column has taken that column's name."""
        renamed, keys = list(names), [column_key(name) for name in names]
        for alias, column in self.aliases.items():
            if column_key(alias) in keys and column_key(column) not in keys:
                position = keys.index(column_key(alias))
                renamed[position], keys[position] = column, column_key(column)
        return renamed

    def missing(self, names: Sequence[str]) -> list[str]:
        keys = {column_key(name) for name in self.renamed(names)}
        return [column for column in self.required if column_key(column) not in keys]

    def check(self, names: Sequence[str], where: str) -> None:
        if missing := self.missing(names):
            found = ", ".join(repr(name[:40]) for name in names[:30] if name) or "none"
            raise NoTableError(
                f"{where} has no column {' or '.join(map(repr, missing))}. Columns found: {found}."
            )

    def header(self, names: Sequence[str], where: str) -> "Header":
        names = self.renamed(names)
        positions: dict[str, int] = {}
        for position, name in enumerate(names):
            if positions.setdefault(column_key(name), position) != position:
                raise InputError(f"{where}: the column {name!r} is repeated. Rename or remove one.")
        return Header(names, positions)


@dataclass(frozen=True)
class Header:
    names: Sequence[str]
    positions: Mapping[str, int]  # by `column_key`


class Row(Mapping[str, Any]):
    """One row. A column is found whatever the case, spaces, `_` and `-` in its name."""

    __slots__ = ("_cells", "_header", "file", "hidden", "number", "sheet", "where")

    def __init__(
        self,
        header: Header,
        cells: Sequence[Any],
        *,
        where: str,
        number: int,
        sheet: str | None = None,
        hidden: bool = False,
    ) -> None:
        self._header, self._cells = header, cells
        self.where = where  # such as "ratings.xlsx, sheet 'Iran', row 7"
        self.file = ""  # the name alone, such as "ratings.xlsx"
        self.number = number
        self.sheet = sheet
        self.hidden = hidden  # in a sheet, and by neither a filter nor a folded group

    def __getitem__(self, column: str) -> Any:
        return self._cells[self._header.positions[column_key(column)]]

    def __iter__(self) -> Iterator[str]:
        return iter(self._header.names)

    def __len__(self) -> int:
        return len(self._header.names)

    def __repr__(self) -> str:
        return f"Row({dict(self)!r})"

    def error(self, problem: str) -> InputError:
        """An error about this row, for the caller to raise."""
        return InputError(f"{self.where}: {problem}")

    def text(self, column: str, default: str | None = None) -> str:
        """The cell as stripped text. An empty cell is an error unless there is a default."""
        value = self.get(column)
        if isinstance(value, float):
            value = None if math.isnan(value) else int(value) if value.is_integer() else value
        if text := as_text(value).strip():
            return text
        if default is None:
            raise self.error(f"the column {column!r} is empty. Fill it in or remove the row.")
        return default

    def number_in(self, column: str, default: float | None = None) -> float:
        """The cell as a finite number, written with a decimal point or a decimal comma."""
        if default is not None and not self.text(column, ""):
            return default
        text = self.text(column)
        if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
            raise self.error(
                f"{column!r} is {text!r}, which could be {text.replace(',', '')} or "
                f"{text.replace(',', '.')}. Write one of those."
            )
        if not math.isfinite(number := _number(text)):
            raise self.error(f"{column!r} should be a number, but is {text[:40]!r}.")
        return number

    def texts(self, column: str) -> tuple[str, ...]:
        """The cell as any number of texts: a list, or one to a line, or parted by `|`."""
        cell = self.text(column, "")
        items = self.nested(column) if _LIST.match(cell) else re.split(r"[|\r\n]", cell)
        if isinstance(items, dict) or any(isinstance(item, list | dict) for item in items):
            raise self.error(f'{column!r} should be a list of texts, such as ["tea", "rice"].')
        return tuple(dict.fromkeys(filter(None, (as_text(item).strip() for item in items))))

    def nested(self, column: str) -> Any:
        """The cell as a list or a map, which it may hold as JSON or as a Python literal."""
        value = self.get(column)
        if not isinstance(value, list | dict):
            text = self.text(column)
            try:
                value = checked(_literal(text), self.where)
            except (RecursionError, MemoryError) as error:
                raise nested_too_deeply(self.where) from error
            if not isinstance(value, list | dict):
                raise self.error(
                    f'{column!r} should be a list or a map, such as ["tea", "rice"], '
                    f"but is {text[:40]!r}."
                )
        return value


def as_text(value: Any) -> str:
    """How a value stands in a cell that can only hold text."""
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value)


def _number(text: str) -> float:
    """The number that the text spells, or NaN."""
    text = normalised("NFKC", text).replace("−", "-").replace("٫", ".")
    scale = 100 if text.endswith("%") else 1
    text = text.removesuffix("%").strip()
    grouped = _GROUPED.fullmatch(text)
    if grouped and not (grouped["mark"] == "." and text.count(".") == 1 and not grouped["rest"]):
        text = text.replace(grouped["mark"], "")
    try:
        return math.nan if "_" in text else float(text.replace(",", ".")) / scale
    except ValueError:
        return math.nan


def _literal(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        pass
    if len(text) > MAX_ROW_CHARACTERS // 10:  # Python's parser takes far more memory than JSON's
        return None
    try:
        with warnings.catch_warnings(action="ignore"):  # about a backslash before a letter
            return json.loads(json.dumps(ast.literal_eval(text)))  # no sets, bytes or the like
    except (ValueError, SyntaxError, TypeError):
        straight, curly = _CURLY.subn('"', text)
        return _literal(straight) if curly else None
