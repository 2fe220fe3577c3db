"""Tables as plain text that fits a terminal, with no figure cut short."""

import io
from collections.abc import Iterator, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Column
from rich.table import Table as Grid

from folkways.reports.tables import Table, one_line

UNLIMITED = 1_000_000
GAP = 2


def text_of(title: str, tables: Sequence[Table], warnings: Sequence[str], width: int | None) -> str:
    """The tables, then the warnings. With no `width`, as in a pipe, each row is one line."""
    text = io.StringIO()
    console = Console(
        file=text,
        width=width or UNLIMITED,
        force_terminal=False,
        force_jupyter=False,
        markup=False,
        emoji=False,
        highlight=False,
    )
    console.print(one_line(title))
    for table in tables:
        console.print(f"\n{one_line(table.title)}")
        for place, (heading, part) in enumerate(_parts(table, console.width)):
            console.line(1 if place else 0)
            if heading:
                console.print(one_line(heading))
            console.print(_grid(part))
        if table.note:
            console.print(one_line(table.note))
    for warning in warnings:
        console.print(f"\nWarning: {one_line(warning)}")
    return "".join(f"{line.rstrip()}\n" for line in text.getvalue().splitlines())


def _grid(table: Table) -> Grid:
    columns = (
        Column(one_line(name), justify="right" if numeric else "left", overflow="fold")
        for name, numeric in zip(table.columns, table.numeric, strict=True)
    )
    grid = Grid(*columns, box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, GAP - 1))
    for row in table.rows:
        grid.add_row(*map(one_line, row))
    return grid


def _parts(table: Table, width: int) -> Iterator[tuple[str, Table]]:
    """Rich would fold the figures of a wide table, so it gets parts that each repeat the names."""
    if sum(_widths(table)) <= width or not any(table.numeric):
        yield "", table
        return
    for heading, section in table.sections():
        widths = _widths(section)
        names = list(range(max(section.numeric.index(True), 1)))
        places = names
        for place in range(len(names), len(widths)):
            if places != names and sum(widths[one] for one in (*places, place)) > width:
                yield heading, section.select(places)
                places = names
            places = [*places, place]
        yield heading, section.select(places)


def _widths(table: Table) -> list[int]:
    columns = zip(table.columns, *table.rows, strict=True)
    return [GAP + max(cell_len(one_line(cell)) for cell in column) for column in columns]
