"""How much the workspace knows of each culture."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Literal

from folkways.cultures import Culture
from folkways.cultures.culture import ancestors
from folkways.guides.model import SOURCE_PREFIX
from folkways.guides.world import tiles
from folkways.knowledge.base import KnowledgeBase
from folkways.knowledge.documents import BUNDLED, GRAPH_KINDS
from folkways.text import fold

THIN = 200  # documents; every bundled guide has more
NEAR = 0.75  # how alike a misspelt name is to the right one, as "Keyna" is to Kenya

Depth = Literal["none", "thin", "covered", "graphed"]


def is_guide(source: str) -> bool:
    return source.startswith((f"{BUNDLED}:", SOURCE_PREFIX))


@dataclass
class Holding:
    """The documents that are filed under a culture. Stereotypes are no knowledge of it."""

    culture: Culture
    statements: int = 0
    in_graphs: int = 0
    sources: Counter[str] = field(default_factory=Counter)
    """The rest, by source."""

    @property
    def size(self) -> int:
        return self.statements + self.in_graphs + self.sources.total()

    @property
    def depth(self) -> Depth:
        if self.size < THIN:
            return "thin" if self.size else "none"
        return "graphed" if self.in_graphs else "covered"


class Atlas:
    """The countries on the map, and every other culture that has a document."""

    def __init__(self, kb: KnowledgeBase) -> None:
        self._get = kb.cultures.get
        self._held: dict[str, Holding] = {}
        self.tiles = [(tile, self._holding(kb.require_culture(tile.code))) for tile in tiles()]
        for (culture, source, kind), count in kb.tally().items():
            if is_guide(source):
                self._holding(culture).statements += count
            elif kind in GRAPH_KINDS and source.startswith("graph:"):
                self._holding(culture).in_graphs += count
            elif kind != "stereotype":
                self._holding(culture).sources[source] += count
        self._within = defaultdict(list)
        for one in sorted(self, key=lambda one: -one.size):
            for code in ancestors(one.culture, self._get):
                self._within[code].append(one)

    def __iter__(self) -> Iterator[Holding]:
        """By name."""
        return iter(sorted(self._held.values(), key=lambda one: fold(one.culture.name)))

    def of(self, culture: Culture) -> Holding:
        return self._held.get(culture.code) or Holding(culture)

    def within(self, culture: Culture) -> list[Holding]:
        """Its regions and peoples, the best known first."""
        return self._within.get(culture.code, [])

    def around(self, culture: Culture) -> list[Holding]:
        """The cultures that it lies within, the nearest first."""
        return [self.of(one) for one in map(self._get, ancestors(culture, self._get)) if one]

    def named_like(self, name: str) -> list[Culture]:
        names = {fold(one.culture.name): one.culture for one in self._held.values()}
        return [names[match] for match in get_close_matches(fold(name), names, cutoff=NEAR)]

    def _holding(self, culture: Culture) -> Holding:
        return self._held.setdefault(culture.code, Holding(culture))
