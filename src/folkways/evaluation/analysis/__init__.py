"""What a run's records show: scores, tests, evidence, and reasons for caution."""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b

import numpy as np

from folkways.evaluation.analysis.cautions import cautions
from folkways.evaluation.analysis.findings import ACCURACY, POOLED, Analysis, Condition, Flip
from folkways.evaluation.analysis.scores import Scores
from folkways.evaluation.analysis.tally import Tally
from folkways.evaluation.records import RIGHT_OR_WRONG, Record, Run
from folkways.stats.estimators import Estimate

__all__ = ["ACCURACY", "POOLED", "Analysis", "analyse"]

DEFAULT_BASELINE = "vanilla"
MOST_FLIPS = 1000


def analyse(run: Run, records: Iterable[Record]) -> Analysis:
    """Every statistic of a run, from one pass over its records, which may come in any order.

    The metrics are accuracy, if the run's task is right or wrong, and then those of `run.metrics`.
    """
    tally = Tally.of(run, records)
    baseline = DEFAULT_BASELINE if DEFAULT_BASELINE in run.strategies else run.strategies[0]
    names = (ACCURACY, *run.metrics) if run.task in RIGHT_OR_WRONG else run.metrics
    metrics = [Scores(run, tally, name, baseline) for name in dict.fromkeys(names)]
    results = tuple(own.summary(_estimates(key, metrics)) for key, own in tally.conditions.items())
    flips = list(_flips(tally, metrics[0], baseline)) if metrics else []
    return Analysis(
        run=run,
        metrics=tuple(scores.metric for scores in metrics),
        baseline=baseline,
        model_labelled=run.judge is not None,
        warnings=tuple(cautions(run, results)),
        results=results,
        pooled=tuple(row for scores in metrics for row in scores.pooled()),
        cultures=tuple(row for scores in metrics for row in scores.by_culture()),
        anova=tuple(row for scores in metrics for row in scores.anova()),
        strategy_tests=tuple(row for scores in metrics for row in scores.strategy_tests()),
        model_tests=tuple(row for scores in metrics for row in scores.model_tests()),
        retrieval=tuple(own.evidence() for own in tally.conditions.values() if own.sources),
        stereotypes=tuple(tally.stereotypes(baseline)),
        flips_total=len(flips),
        flips=tuple(sorted(flips, key=_lot)[:MOST_FLIPS]),
    )


def _estimates(condition: Condition, metrics: Sequence[Scores]) -> dict[str, Estimate]:
    return {scores.metric: found for scores in metrics if (found := scores.estimate(condition))}


def _flips(tally: Tally, scores: Scores, baseline: str) -> Iterator[Flip]:
    for (model, strategy), own in tally.conditions.items():
        [differences] = scores.differences((model, strategy), (model, baseline))
        for place in np.flatnonzero(np.nan_to_num(differences)).tolist():
            yield Flip(
                model=model,
                strategy=strategy,
                helped=bool(differences[place] > 0),
                item=tally.items[place],
                before=tally.conditions[model, baseline].answers[place],
                after=own.answers[place],
            )


def _lot(flip: Flip) -> bytes:
    """A random but repeatable order, blind to whether the flip helped."""
    return blake2b(ascii((flip.model, flip.strategy, flip.item.id)).encode()).digest()
