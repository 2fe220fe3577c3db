"""The front page, with the world's coverage, and each culture's own page."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from fastapi import APIRouter, Request, Response

from folkways.cultures import Culture
from folkways.graph.starters import starters
from folkways.guides.model import Guide, Statement, situation_key
from folkways.guides.writing import situations
from folkways.knowledge.documents import Document
from folkways.server.failures import or_not_found
from folkways.server.pages.site import Site
from folkways.workspace import Workspace

MOST_PEOPLES = 36  # on the front page; a dataset can name thousands
AMENDED = {"hidden", "corrected"}


@dataclass
class Chapter:
    situation: str
    statements: dict[str, tuple[Statement, Document]] = field(default_factory=dict)
    """By ID, since two guides may say the same."""


@dataclass(frozen=True)
class Reading:
    """All of a culture's guides as one, by situation."""

    guides: list[Guide]
    chapters: list[Chapter]
    left_out: Counter[str]
    """By reason. What the user has hidden is still shown, so that it can be restored."""
    gaps: list[str]
    """The listed situations that it lacks. None if it lacks most: it may go by its own list."""

    @property
    def writers(self) -> set[str]:
        return {
            one.model for guide in self.guides for one in guide.statements if not one.is_checked
        }

    @classmethod
    def of(cls, ws: Workspace, culture: Culture) -> "Reading":
        names = [one.name for one in ws.guides.summaries() if one.culture.code == culture.code]
        guides = [ws.guides.load(name) for name in names]
        listed = {situation_key(name): name for name in situations()}
        chapters: dict[str, Chapter] = {}
        left_out = Counter[str]()
        for guide in guides:
            for statement, objections in ws.guides.objections(guide).items():
                if reasons := [one.reason for one in objections if one.reason not in AMENDED]:
                    left_out[reasons[0]] += 1
                    continue
                key, document = situation_key(statement.situation), guide.document(statement)
                chapter = chapters.setdefault(key, Chapter(statement.situation or "other"))
                chapter.statements.setdefault(document.id, (statement, document))
        place = defaultdict(lambda: len(listed), {key: n for n, key in enumerate(listed)})
        in_order = [chapters[key] for key in sorted(chapters, key=place.__getitem__)]
        gaps = [name for key, name in listed.items() if key not in chapters]
        return cls(guides, in_order, left_out, gaps if len(gaps) < len(listed) / 2 else [])


def router(site: Site) -> APIRouter:
    routes, ws = APIRouter(), site.ws

    @routes.get("/")
    def world(request: Request) -> Response:
        atlas = site.atlas
        countries = [one for one in atlas if _is_country(one.culture)]
        others = [one for one in atlas if not _is_country(one.culture)]
        others.sort(key=lambda one: (not site.is_defined(one.culture), -one.statements, -one.size))
        return site.page(
            request, "world.html", atlas=atlas, countries=countries, peoples=others[:MOST_PEOPLES]
        )

    @routes.get("/cultures/{name:path}")
    def culture(request: Request, name: str) -> Response:
        with or_not_found():
            found = ws.kb.require_culture(name)
        return site.page(
            request,
            "culture.html",
            scope=found,
            holding=site.atlas.of(found),
            reading=Reading.of(ws, found),
            graphs=[one for one in ws.graphs.summaries() if one.culture.code == found.code],
            has_starter=found.code in starters(),
            sources={one.name: one for one in ws.kb.sources()},
        )

    return routes


def _is_country(culture: Culture) -> bool:
    return len(culture.code) == 2 and culture.code.isupper()
