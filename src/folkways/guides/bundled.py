"""The bundled guides, in the same forms as a workspace's own."""

from folkways.cultures import Cultures
from folkways.guides.exchange import read_guides
from folkways.guides.model import VERDICTS, Guide, GuideSummary, Statement
from folkways.knowledge.bundle import BundledGuide


def title(guide: BundledGuide) -> Guide:
    return Guide(guide.source, guide.culture, "en")


def summary(guide: BundledGuide) -> GuideSummary:
    entry = guide.summary
    return GuideSummary(
        guide.source,
        guide.culture,
        "en",
        guide.size,
        entry["situations"],
        dict.fromkeys(VERDICTS, 0) | {"sound": guide.size},
        tuple(entry["models"]),
        tuple(entry["checkers"]),
    )


def statements(guide: BundledGuide, cultures: Cultures) -> tuple[Statement, ...]:
    (found,) = read_guides(guide.path, cultures, [], culture=None, language=None).values()
    return tuple(found)
