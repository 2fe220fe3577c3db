"""What a run's records show: scores, tests, evidence, and reasons for caution."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import blake2b
from typing import get_args

import numpy as np

from folkways.evaluation.analysis.cautions import cautions
from folkways.evaluation.analysis.design import Design
from folkways.evaluation.analysis.findings import (
    ACCURACY,
    POOLED,
    Analysis,
    Condition,
    Flip,
    Miss,
    PairedComparison,
)
from folkways.evaluation.analysis.scores import Scores
from folkways.evaluation.analysis.tally import Tally
from folkways.evaluation.records import RIGHT_OR_WRONG, Cause, Record, Run
from folkways.stats.estimators import Estimate

__all__ = ["ACCURACY", "POOLED", "Analysis", "analyse"]

MOST_FLIPS = MOST_MISSES = 1000
CAUSES = (*get_args(Cause), "changed")


def analyse(run: Run, records: Iterable[Record]) -> Analysis:
    """Every statistic of a run, from one pass over its records, which may come in any order.

    The metrics are accuracy, if the run's task is right or wrong, and then those of `run.metrics`
    and `run.evidence_metrics`.
    """
    design = Design(run)
    tally = Tally.of(run, design, records)
    names = (ACCURACY, *run.metrics) if run.task in RIGHT_OR_WRONG else run.metrics
    names = (*(names if run.has_replies else ()), *run.evidence_metrics)
    metrics = [Scores(run, design, tally, name) for name in dict.fromkeys(names)]
    tested = [scores for scores in metrics if scores.is_tested]
    of_replies = [scores for scores in metrics if scores.metric not in run.evidence_metrics]
    misses = list(tally.misses())
    results = tuple(own.summary(_estimates(key, metrics)) for key, own in tally.conditions.items())
    flips = list(_flips(tally, metrics[0], design)) if metrics else []
    tests = tuple(row for scores in tested for row in scores.strategy_tests())
    headline = {scores.metric for scores in of_replies or tested}
    main = [test for test in tests if test.metric in headline]
    return Analysis(
        run=run,
        metrics=tuple(scores.metric for scores in metrics),
        baseline=design.baseline,
        controls=tuple(filter(design.is_control, run.strategies)),
        model_labelled=run.judge is not None,
        warnings=tuple(cautions(run, design, results)),
        results=results,
        pooled=tuple(row for scores in metrics for row in scores.pooled()),
        cultures=tuple(row for scores in metrics for row in scores.by_culture()),
        forms=tuple(row for scores in metrics for row in scores.by_form()),
        anova=tuple(row for scores in of_replies or tested for row in scores.anova()),
        strategy_tests=tests,
        baseline_tests=_among(main, design.baseline_pairs),
        control_tests=_among(main, design.control_pairs),
        run_tests=_among(main, design.rival_pairs),
        model_tests=tuple(row for scores in of_replies for row in scores.model_tests()),
        retrieval=tuple(own.evidence() for own in tally.conditions.values() if own.sources),
        stereotypes=tuple(tally.stereotypes(design)),
        flips_total=len(flips),
        flips=tuple(sorted(flips, key=_lot)[:MOST_FLIPS]),
        misses_total=len(misses),
        misses=tuple(sorted(sorted(misses, key=_lot)[:MOST_MISSES], key=_by_cause)),
    )


def _estimates(condition: Condition, metrics: Sequence[Scores]) -> dict[str, Estimate]:
    return {scores.metric: found for scores in metrics if (found := scores.estimate(condition))}


def _among(
    tests: Sequence[PairedComparison], pairs: Callable[[str], list[tuple[str, str]]]
) -> tuple[PairedComparison, ...]:
    """Those of the `pairs` of strategies that each model has, in the order of the pairs."""
    by_pair = {(t.metric, t.model, t.strategy, t.against_strategy): t for t in tests}
    families = dict.fromkeys((test.metric, test.model) for test in tests)
    wanted = ((metric, model, *pair) for metric, model in families for pair in pairs(model))
    return tuple(by_pair[key] for key in wanted if key in by_pair)


def _flips(tally: Tally, scores: Scores, design: Design) -> Iterator[Flip]:
    for (model, strategy), own in tally.conditions.items():
        if design.is_control(strategy):
            continue
        baseline = design.baseline_of((model, strategy))
        [differences] = scores.differences((model, strategy), (model, baseline))
        for place in np.flatnonzero(np.nan_to_num(differences)).tolist():
            yield Flip(
                model=model,
                strategy=strategy,
                against_strategy=baseline,
                helped=bool(differences[place] > 0),
                item=tally.items[place],
                before=tally.conditions[model, baseline].answers[place],
                after=own.answers[place],
            )


def _by_cause(miss: Miss) -> tuple[int, str, str, str]:
    return CAUSES.index(miss.cause), miss.model, miss.strategy, miss.item.id


def _lot(flip: Flip | Miss) -> bytes:
    """A random but repeatable order, blind to whether the flip helped."""
    return blake2b(ascii((flip.model, flip.strategy, flip.item.id)).encode()).digest()
