"""One metric's scores as a grid of models, strategies and items, and the statistics on it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from folkways.evaluation.analysis.design import Design
from folkways.evaluation.analysis.findings import (
    POOLED,
    Breakdown,
    Condition,
    PairedComparison,
    StrategyEffect,
    is_lower_better,
    is_share,
)
from folkways.evaluation.analysis.tally import Tally
from folkways.evaluation.records import Run
from folkways.stats import estimators
from folkways.stats.anova import repeated_measures_anova
from folkways.stats.estimators import Bounds, Estimate, Floats

Places = list[int] | slice
ALL = slice(None)

SHARES, COSINES, RATINGS = (0.0, 1.0), (-1.0, 1.0), (1.0, 10.0)
AMOUNTS = (0.0, np.inf)


class Scores:
    def __init__(self, run: Run, design: Design, tally: Tally, metric: str) -> None:
        self.metric = metric
        self._is_share = is_share(run, metric)
        is_of_evidence = metric in run.evidence_metrics
        self.is_tested = self._is_share or not is_of_evidence
        """The size of the evidence is not, as neither more nor less of it is better."""
        self._sign = -1 if is_lower_better(run, metric) else 1
        self.models = run.models
        self._design, self.groups = design, tuple(design.strategies)
        questions = [item.question_id for item in tally.items]
        _, self._clusters = np.unique(questions, return_inverse=True)
        self._cultures: defaultdict[str, list[int]] = defaultdict(list)
        self._forms: defaultdict[str, list[int]] = defaultdict(list)
        for place, item in enumerate(tally.items):
            self._cultures[item.culture].append(place)
            self._forms[item.form or "unstated"].append(place)

        # A row for each model and a column for each item, with NaN where there is no score.
        shape = (len(run.models), len(tally.items))
        self._grids = {strategy: np.full(shape, np.nan) for strategy in run.strategies}
        for (model, strategy), own in tally.conditions.items():
            scores = [answer.scores.get(metric, np.nan) for answer in own.answers.values()]
            self._grids[strategy][run.models.index(model), list(own.answers)] = scores
        scales = (SHARES, RATINGS) if run.task == "judged" else (SHARES, COSINES)
        self._bounds = _scale(
            np.array(list(self._grids.values())), scales if self.is_tested else (AMOUNTS,)
        )

    def estimate(self, condition: Condition, places: Places = ALL) -> Estimate | None:
        """The mean over the items at these places, if any of them has a score."""
        values = self._rows(condition)[:, places]
        known = ~np.isnan(values)
        if not known.any():
            return None
        clusters = self._clusters_of(known, places)
        if self._is_share:
            return estimators.proportion(values[known], clusters)
        return estimators.mean(values[known], clusters, bounds=self._bounds)

    def pooled(self) -> Iterator[Breakdown]:
        """Each strategy over all models, if there are several."""
        if POOLED in self.groups:
            yield from self._breakdowns(POOLED, ALL)

    def by_culture(self) -> Iterator[Breakdown]:
        """Each model and strategy within each culture."""
        for model in self.groups:
            for culture, places in sorted(self._cultures.items()):
                yield from self._breakdowns(model, places, culture=culture)

    def by_form(self) -> Iterator[Breakdown]:
        """Each model and strategy within each form, if the items have any."""
        for model in self.groups if self._forms.keys() - {"unstated"} else ():
            for form, places in sorted(self._forms.items()):
                yield from self._breakdowns(model, places, form=form)

    def anova(self) -> Iterator[StrategyEffect]:
        """For each model, on the items that have a score under every strategy but the controls."""
        for model in self.groups:
            rows = [self._rows((model, strategy)) for strategy in self._tried(model)]
            if len(rows) < 2:
                continue
            table = np.stack(rows, axis=-1)
            known = ~np.isnan(table.sum(axis=-1))
            if known.any():
                means = estimators.cluster_means(table[known], self._clusters_of(known))
                anova = repeated_measures_anova(means)
                yield StrategyEffect(model=model, metric=self.metric, anova=anova)

    def strategy_tests(self) -> Iterator[PairedComparison]:
        """Every pair of strategies. One model's pairs are a family for Holm's correction."""
        for model in self.groups:
            pairs = self._design.pairs(model)
            yield from self._family(((model, one), (model, other)) for one, other in pairs)

    def model_tests(self) -> list[PairedComparison]:
        """Every pair of models under each strategy but the controls, all in one family."""
        return self._family(
            ((later, strategy), (first, strategy))
            for first, later in combinations(self.models, 2)
            for strategy in self._tried(first)
        )

    def differences(self, condition: Condition, against: Condition) -> Floats:
        """Each item's change in score, with NaN where either side has none."""
        return self._rows(condition) - self._rows(against)

    def _tried(self, model: str) -> list[str]:
        return [one for one in self._design.strategies[model] if not self._design.is_control(one)]

    def _rows(self, condition: Condition) -> Floats:
        model, strategy = condition
        grid = self._grids[strategy]
        return grid if model == POOLED else grid[[self.models.index(model)]]

    def _clusters_of(self, known: NDArray[np.bool_], places: Places = ALL) -> NDArray[np.intp]:
        return np.broadcast_to(self._clusters[places], known.shape)[known]

    def _breakdowns(self, model: str, places: Places, **group: str) -> Iterator[Breakdown]:
        for strategy in self._design.strategies[model]:
            if score := self.estimate((model, strategy), places):
                yield Breakdown(
                    model=model, strategy=strategy, metric=self.metric, score=score, **group
                )

    def _family(self, pairs: Iterable[tuple[Condition, Condition]]) -> list[PairedComparison]:
        tests = [test for pair in pairs if (test := self._compare(*pair))]
        t_tests = estimators.holm([test.p for test in tests])
        mcnemars = estimators.holm([test.p_mcnemar for test in tests])
        return [
            replace(test, p_holm=p, p_mcnemar_holm=p_mcnemar)
            for test, p, p_mcnemar in zip(tests, t_tests, mcnemars, strict=True)
        ]

    def _compare(self, condition: Condition, against: Condition) -> PairedComparison | None:
        grid = self.differences(condition, against)
        known = ~np.isnan(grid)
        if not known.any():
            return None
        differences, clusters = grid[known], self._clusters_of(known)
        width = self._bounds[1] - self._bounds[0]
        test = estimators.paired_t(differences, clusters, bounds=(-width, width))
        return PairedComparison(
            metric=self.metric,
            model=condition[0],
            strategy=condition[1],
            against_model=against[0],
            against_strategy=against[1],
            difference=test.difference,
            helped=int((self._sign * differences > 0).sum()),
            hurt=int((self._sign * differences < 0).sum()),
            unchanged=int((differences == 0).sum()),
            t=test.t,
            p=test.p,
            p_mcnemar=estimators.mcnemar(differences, clusters) if self._is_share else None,
            lower_is_better=self._sign < 0,
        )


def _scale(scores: Floats, scales: tuple[Bounds, ...]) -> Bounds:
    """The first that holds every score. No interval leaves it."""
    fitting = (scale for scale in scales if not ((scores < scale[0]) | (scores > scale[1])).any())
    return next(fitting, estimators.UNBOUNDED)
