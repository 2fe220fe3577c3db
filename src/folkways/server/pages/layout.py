"""Where each action stands on a grid: a column is a moment, and a row is a run of events.

A general layered layout minimises crossings. This one keeps each story on a straight line instead,
and is the same every time.
"""

from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

import networkx

from folkways.graph.model import Assertion

LEAST_COLUMNS = 5


class Cell(NamedTuple):
    column: int
    row: int


def in_time(assertion: Assertion) -> tuple[str, str]:
    """Its actions in the order that they happen. What is needed comes before what needs it."""
    head, relation, tail = assertion.edge
    return (tail, head) if relation == "xNeed" else (head, tail)


def arrange(assertions: Iterable[Assertion], *, narrow: bool = False) -> dict[str, Cell]:
    """A cell for each action. The largest connected group comes first.

    For a `narrow` frame, every group starts in the first column, where it can be seen.
    """
    order = networkx.DiGraph()
    for earlier, later in map(in_time, assertions):
        order.add_nodes_from([earlier, later])
        if not networkx.has_path(order, later, earlier):  # a cycle has to be cut somewhere
            order.add_edge(earlier, later)
    grid = _Grid(order)
    groups = sorted(networkx.weakly_connected_components(order), key=len, reverse=True)
    return _packed([grid.cells([a for a in order if a in group]) for group in groups], narrow)


def _packed(groups: list[dict[str, Cell]], narrow: bool) -> dict[str, Cell]:
    """Small groups share their rows, with an empty column between them."""
    widths = [1 + max(cell.column for cell in group.values()) for group in groups]
    cells: dict[str, Cell] = {}
    left = top = 0
    for group, width in zip(groups, widths, strict=True):
        if left and (narrow or left + width > max(LEAST_COLUMNS, *widths)):
            left, top = 0, 1 + max(cell.row for cell in cells.values())
        cells |= {action: Cell(left + c.column, top + c.row) for action, c in group.items()}
        left += width + 1
    return cells


class _Grid:
    def __init__(self, order: networkx.DiGraph) -> None:
        self._order = order
        self._columns = _steps_from_the_start(order)
        self._steps_left = _steps_from_the_start(order.reverse())
        for action in order:
            if not order.pred[action] and order.succ[action]:  # a late start stands late
                self._columns[action] = min(map(self._columns.__getitem__, order.succ[action])) - 1

    def cells(self, group: list[str]) -> dict[str, Cell]:
        """The longest run first, then each branch in the free row nearest to where it joins."""
        rows: dict[str, int] = {}
        taken: set[Cell] = set()
        pending = [(max(group, key=self._steps_left.__getitem__), 0)]
        for action, near in pending:
            if action in rows:
                continue
            run = self._run_through(action, placed=rows)
            span = range(self._columns[run[0]], self._columns[run[-1]] + 1)
            row = next(r for r in _outward(near) if taken.isdisjoint(Cell(c, r) for c in span))
            taken.update(Cell(column, row) for column in span)
            rows |= dict.fromkeys(run, row)
            pending += [(n, row) for step in run for n in networkx.all_neighbors(self._order, step)]
        top = min(rows.values())
        return {action: Cell(self._columns[action], row - top) for action, row in rows.items()}

    def _run_through(self, action: str, *, placed: dict[str, int]) -> list[str]:
        run = [action]
        while onward := [a for a in self._order.succ[run[-1]] if a not in placed]:
            run.append(max(onward, key=self._steps_left.__getitem__))
        while back := [a for a in self._order.pred[run[0]] if a not in placed]:
            run.insert(0, max(back, key=self._columns.__getitem__))
        return run


def _steps_from_the_start(order: networkx.DiGraph) -> dict[str, int]:
    generations = enumerate(networkx.topological_generations(order))
    return {action: steps for steps, actions in generations for action in actions}


def _outward(row: int) -> Iterator[int]:
    for distance in count():
        yield from (row + distance, row - distance)
