"""What the plots of a run's page show."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from folkways.evaluation.analysis.findings import Analysis, EvidenceCounts, is_accuracy
from folkways.reports.page import Axis

SOURCE_COLOURS = 8
OTHER_SOURCES = "other sources"


def score_axis(analysis: Analysis, metric: str) -> Axis:
    """It takes in the best constant answer, so that a small gain cannot be made to look large."""
    scores = [result.scores[metric] for result in analysis.results if metric in result.scores]
    values = [end for score in scores for end in (score.low, score.mean, score.high)]
    if is_accuracy(analysis.run, metric):
        values += [row.best_constant.share for row in analysis.results if row.best_constant]
    return Axis.around(value for value in values if value is not None)


@dataclass(frozen=True)
class SourceBar:
    """A bar of documents, divided by source."""

    label: str
    counts: Counter[str]


def source_legend(retrievals: Sequence[EvidenceCounts]) -> list[str]:
    """The sources, largest first. Those for which no colour is left share the last one."""
    totals: Counter[str] = Counter()
    for retrieval in retrievals:
        totals.update({source: sum(fates.values()) for source, fates in retrieval.sources.items()})
    names = [source for source, _ in totals.most_common()]
    return names if len(names) <= SOURCE_COLOURS else [*names[: SOURCE_COLOURS - 1], OTHER_SOURCES]


def source_stacks(retrievals: Sequence[EvidenceCounts]) -> dict[str, list[SourceBar]]:
    """For each strategy, what was retrieved and what each model kept of it."""
    legend = source_legend(retrievals)
    stacks: defaultdict[str, list[SourceBar]] = defaultdict(list)
    for retrieval in retrievals:
        retrieved = SourceBar("Retrieved", Counter())
        kept = SourceBar(f"Kept for {retrieval.model}", Counter())
        for source, fates in retrieval.sources.items():
            name = source if source in legend else OTHER_SOURCES
            retrieved.counts[name] += sum(fates.values())
            kept.counts[name] += fates.get("kept", 0)
        # Models usually retrieve the same documents, and then share one bar.
        bars = stacks[retrieval.strategy]
        bars += [kept] if retrieved in bars[:1] else [retrieved, kept]
    return stacks
