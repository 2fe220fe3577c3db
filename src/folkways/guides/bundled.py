"""The bundled guides, in the same forms as a workspace's own."""

from folkways.guides.model import VERDICTS, Guide, GuideSummary, Statement
from folkways.knowledge.bundle import BundledGuide


def title(guide: BundledGuide) -> Guide:
    return Guide(guide.source, guide.culture, "en")


def summary(guide: BundledGuide) -> GuideSummary:
    verdicts = dict.fromkeys(VERDICTS, 0) | {"sound": guide.size}
    title = guide.source, guide.culture, "en"
    return GuideSummary(
        *title, guide.size, guide.situations, verdicts, (guide.model,), (guide.checker,)
    )


def statements(guide: BundledGuide) -> tuple[Statement, ...]:
    return tuple(
        Statement(**row, model=guide.model, verdict="sound", checker=guide.checker)
        for row in guide.rows()
    )
