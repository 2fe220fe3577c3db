"""Which countries have a guide, on a map that gives each country one tile."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from folkways.guides.model import GuideSummary
from folkways.resources import resource

TILE = re.compile("[A-Z]{2}")


class Tile(NamedTuple):
    code: str
    column: int
    row: int


def tiles() -> list[Tile]:
    lines = enumerate(_layout().splitlines())
    return [
        Tile(one[0], one.start() // 3, row) for row, line in lines for one in TILE.finditer(line)
    ]


def _layout() -> str:
    """The countries' codes, laid out roughly as they lie. The smallest are left out."""
    return resource("world.txt").read_text(encoding="utf-8")


def coverage_map(guides: Sequence[GuideSummary]) -> str:
    covered = {guide.culture.code for guide in guides}
    drawn = TILE.sub(lambda tile: tile[0] if tile[0] in covered else "··", _layout())
    return f"{drawn}\n{caption(guides)} A country that has none is shown as ··"


def caption(guides: Sequence[GuideSummary]) -> str:
    statements = sum(guide.statements for guide in guides)
    return f"{len(guides)} guides, with {statements:,} model-written statements."
