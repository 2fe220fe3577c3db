"""A table of plain text, which every format shows, and how figures are written in its cells."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from operator import itemgetter
from typing import Self

NOTHING = "-"
Cells = Mapping[str, str]
"""One row, by column."""


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    columns: tuple[str, ...]
    numeric: tuple[bool, ...]
    """For each column, whether it holds figures. The others hold names."""
    rows: tuple[tuple[str, ...], ...]

    @classmethod
    def of(cls, title: str, note: str, rows: Iterable[Cells], *, names: Collection[str]) -> Self:
        """A table of the columns that some row fills. Those in `names` hold no figures."""
        listed = list(rows)
        offered = dict.fromkeys(column for row in listed for column in row)
        columns = tuple(column for column in offered if any(row.get(column) for row in listed))
        cells = tuple(tuple(row.get(column) or NOTHING for column in columns) for row in listed)
        return cls(title, note, columns, tuple(column not in names for column in columns), cells)

    def marked(self, marks: Sequence[str]) -> Self:
        """With caveats in its title, so that they travel with a copy of the table."""
        return replace(self, title=f"{self.title} ({', '.join(marks)})") if marks else self

    def select(self, places: Sequence[int]) -> Self:
        """With only the columns at these places."""
        return replace(
            self,
            columns=tuple(self.columns[place] for place in places),
            numeric=tuple(self.numeric[place] for place in places),
            rows=tuple(tuple(row[place] for place in places) for row in self.rows),
        )

    def sections(self) -> list[tuple[str, Self]]:
        """The rows under headings. A first column of models, whose names are long, gives those."""
        if self.columns[0] != "Model":
            return [("", self)]
        return [
            (model, replace(self, rows=tuple(rows)).select(range(1, len(self.columns))))
            for model, rows in groupby(self.rows, key=itemgetter(0))
        ]


@dataclass(frozen=True)
class Notation:
    """How one kind of figure is written. A figure that is unknown gives an empty cell."""

    places: int
    scale: int = 1

    def number(self, value: float | None, *, signed: bool = False) -> str:
        """The value, scaled and rounded, and never as minus zero."""
        sign = "+" if signed else ""
        return "" if value is None else f"{value * self.scale:{sign}z.{self.places}f}"

    def interval(self, low: float | None, high: float | None, *, signed: bool = False) -> str:
        """Both ends, such as `0.25 to 0.75`."""
        if low is None:
            return ""
        return f"{self.number(low, signed=signed)} to {self.number(high, signed=signed)}"


PERCENT = Notation(places=1, scale=100)
TWO_PLACES = Notation(places=2)
THREE_PLACES = Notation(places=3)


def p_value(p: float | None) -> str:
    """To three places, or as a power of ten where those would all be zero."""
    if p is None:
        return ""
    if p < 1e-99:
        return "<1e-99"
    return f"{p:.1e}" if p < 0.001 else f"{p:.3f}"


def f_test(df: tuple[int, int], f: float | None, p: float | None) -> Cells:
    """The columns that every ANOVA's table has."""
    return {"df": f"{df[0]}, {df[1]}", "F": TWO_PLACES.number(f) or NOTHING, "p": p_value(p)}


def one_line(text: str) -> str:
    """A cell's text without line breaks, which would end a row."""
    return " ".join(text.split())
