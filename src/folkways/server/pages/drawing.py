"""A subtopic's graph in pixels: a box for each action, and an arrow for each assertion."""

import textwrap
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from folkways.graph.model import Assertion
from folkways.server.pages.layout import Cell, arrange, in_time

BOX_WIDTH = 160
COLUMN_GAP = 62
ROW_GAP = 18
LANE = 19  # between two rows, for an arrow that goes round boxes
MARGIN = 24
CORNER = 10
# These three follow the type of `.action` in the stylesheet.
LETTERS_PER_LINE = 20
LINE_HEIGHT = 17
PADDING = 16
MOST_LINES = 7

Point = complex


class Box(NamedTuple):
    action: str
    x: float
    y: float
    height: float


class Arrow(NamedTuple):
    outline: str
    """SVG path data."""
    label_x: float
    label_y: float


class Lane(NamedTuple):
    """The way above `row`, counted upwards."""

    row: int
    number: int


@dataclass(frozen=True)
class Drawing:
    width: float
    height: float
    boxes: list[Box]
    arrows: list[Arrow]
    """In the order of the assertions."""
    box_width: float = BOX_WIDTH


def draw(
    assertions: Sequence[Assertion], *, right_to_left: bool = False, narrow: bool = False
) -> Drawing:
    """Time runs in the direction of reading."""
    cells = arrange(assertions, narrow=narrow)
    links = [(cells[earlier], cells[later]) for earlier, later in map(in_time, assertions)]
    lanes = _lanes(links, occupied=set(cells.values()))
    sheet = _Sheet(cells, lanes, mirrored=right_to_left)
    arrows = [
        sheet.detour(*link, lanes[at]) if at in lanes else sheet.direct(*link)
        for at, link in enumerate(links)
    ]
    boxes = [sheet.box(action, cell) for action, cell in cells.items()]
    return Drawing(sheet.width, sheet.height, boxes, arrows)


def _lanes(links: list[tuple[Cell, Cell]], *, occupied: set[Cell]) -> dict[int, Lane]:
    """A lane for each link that has no clear way of its own. Short ones get the inner lanes."""
    lanes: dict[int, Lane] = {}
    used: dict[Lane, set[int]] = defaultdict(set)
    direct: set[tuple[Cell, Cell]] = set()
    lengths = [abs(end.column - start.column) for start, end in links]
    for at in sorted(range(len(links)), key=lengths.__getitem__):
        start, end = links[at]
        between = [Cell(column, start.row) for column in range(start.column + 1, end.column)]
        is_clear = not between or (start.row == end.row and occupied.isdisjoint(between))
        if start.column < end.column and is_clear and (start, end) not in direct:
            direct.add((start, end))
            continue
        first, last = sorted([start.column, end.column])
        span, lane = set(range(first, max(last, first + 1))), Lane(end.row, 0)
        while used[lane] & span:
            lane = Lane(end.row, lane.number + 1)
        used[lane] |= span
        lanes[at] = lane
    return lanes


class _Sheet:
    """The grid's measures. A row is as tall as its longest text, with its lanes above it."""

    def __init__(self, cells: dict[str, Cell], lanes: dict[int, Lane], *, mirrored: bool) -> None:
        self._mirrored = mirrored
        self._heights: dict[int, int] = defaultdict(int)
        for action, (_, row) in cells.items():
            self._heights[row] = max(self._heights[row], _lines(action) * LINE_HEIGHT + PADDING)
        self._tops: dict[int, int] = {}
        y = MARGIN
        for row, height in sorted(self._heights.items()):
            y += LANE * len({lane for lane in lanes.values() if lane.row == row})
            self._tops[row] = y
            y += height + ROW_GAP
        last = max((cell.column for cell in cells.values()), default=0)
        self.width = 2 * MARGIN + last * (BOX_WIDTH + COLUMN_GAP) + BOX_WIDTH
        self.height = y - ROW_GAP + MARGIN

    def box(self, action: str, cell: Cell) -> Box:
        x = self._shown(self._at(cell, 0.5, 0)).real - BOX_WIDTH / 2
        return Box(action, x, self._tops[cell.row], self._heights[cell.row])

    def direct(self, start: Cell, end: Cell) -> Arrow:
        source, target = self._at(start, 1, 0.5), self._at(end, 0, 0.5)
        bend = COLUMN_GAP * 0.6
        points = source, source + bend, target - bend, target - 6, target
        return self._arrow("M{} C{} {} {} L{}", points, label=(source + target) / 2 - 3)

    def detour(self, start: Cell, end: Cell, lane: Lane) -> Arrow:
        """Along its lane, and down into the top of the box where it ends."""
        level = 1j * (self._tops[lane.row] - LANE * (lane.number + 1))
        target = self._at(end, 0.3, 0)
        if start.row in (end.row, end.row - 1):
            lead = [self._at(start, 0.7, end.row - start.row)]
        else:
            side = self._at(start, 1, 0.8)
            lead = [side, side + CORNER]
        turns = [lead[-1].real + level, target.real + level]
        corners = [*lead, *turns, target]
        points = [corners[0]]
        for before, corner, after in zip(corners, corners[1:], corners[2:], strict=False):
            points += [_toward(corner, before), corner, _toward(corner, after)]
        outline = "M{}" + " L{} Q{} {}" * (len(corners) - 2) + " L{}"
        return self._arrow(outline, [*points, target], label=sum(turns) / 2)

    def _arrow(self, outline: str, points: Sequence[Point], *, label: Point) -> Arrow:
        pairs = (f"{point.real:.0f},{point.imag:.0f}" for point in map(self._shown, points))
        label = self._shown(label)
        return Arrow(outline.format(*pairs), round(label.real), round(label.imag))

    def _at(self, cell: Cell, across: float, down: float) -> Point:
        """A point on a cell's box, by shares of its width and height."""
        x = MARGIN + cell.column * (BOX_WIDTH + COLUMN_GAP) + across * BOX_WIDTH
        return complex(x, self._tops[cell.row] + down * self._heights[cell.row])

    def _shown(self, point: Point) -> Point:
        return complex(self.width - point.real, point.imag) if self._mirrored else point


def _toward(corner: Point, other: Point) -> Point:
    """Where a rounded corner ends."""
    distance = abs(other - corner)
    return corner + (other - corner) * min(CORNER / distance, 0.5) if distance else corner


def _lines(action: str) -> int:
    """An estimate, since it is the browser that wraps the text. A wide letter counts as two."""
    letters = "".join(
        letter * (2 if unicodedata.east_asian_width(letter) in "WF" else 1)
        for letter in action
        if not unicodedata.combining(letter)
    )
    return min(max(len(textwrap.wrap(letters, LETTERS_PER_LINE)), 2), MOST_LINES)
