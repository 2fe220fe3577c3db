"""Which strategies each model of a run has, and what each of them is set against."""

from itertools import combinations

from folkways.evaluation.analysis.findings import POOLED, Condition
from folkways.evaluation.joining.run import origins_of
from folkways.evaluation.records import CONTROLS, Run

DEFAULT_BASELINE = "vanilla"
CONTROLLED = "auto"
"""The strategy that the controls are controls for."""


class Design:
    """In a joined run, a model may lack a strategy, or have it several times under other tags."""

    def __init__(self, run: Run) -> None:
        origins = origins_of(run)
        self._typed = {origin.strategy: origin.typed for origin in origins}
        self._tags = {origin.strategy: set(origin.tags) for origin in origins}
        self._runs = {(origin.model, origin.strategy): set(origin.runs) for origin in origins}
        ordered = sorted(run.strategies, key=self.is_control)
        self.strategies = {
            model: [strategy for strategy in ordered if (model, strategy) in self._runs]
            for model in run.models
        }
        """By model, with the controls last. Only those that every model has are pooled."""
        self.conditions = [(model, one) for model, own in self.strategies.items() for one in own]
        if len(run.models) > 1:
            grid = list(self.strategies.values())
            self.strategies[POOLED] = [one for one in ordered if all(one in own for own in grid)]
        self.baseline = min(ordered, key=self._is_not_vanilla)

    def typed(self, strategy: str) -> str:
        """The label without its tags."""
        return self._typed[strategy]

    def is_control(self, strategy: str) -> bool:
        return self.typed(strategy) in CONTROLS

    def pairs(self, model: str) -> list[tuple[str, str]]:
        """Every two of its strategies: one, and then the one that it is set against."""
        own = sorted(self.strategies[model], key=self._is_not_vanilla)
        pairs = [(later, first) for first, later in combinations(own, 2)]
        return [pair[::-1] if self._is_checked(*pair) else pair for pair in pairs]

    def baseline_pairs(self, model: str) -> list[tuple[str, str]]:
        """Each strategy with its baseline."""
        pairs = ((one, self.baseline_of((model, one))) for one in self.strategies[model])
        return [
            (one, baseline) for one, baseline in pairs if self.typed(one) != self.typed(baseline)
        ]

    def rival_pairs(self, model: str) -> list[tuple[str, str]]:
        """Every two that had the same label in their own runs."""
        pairs = (pair for pair in self.pairs(model) if not self.is_control(pair[0]))
        return [(one, other) for one, other in pairs if self.typed(one) == self.typed(other)]

    def baseline_of(self, condition: Condition) -> str:
        """The model's `vanilla`, or else its first strategy. Of several, the one most like this.

        For one of those several, it is the first of them.
        """
        model, strategy = condition
        first = min(self.strategies[model], key=self._is_not_vanilla)
        if self.typed(strategy) == self.typed(first):
            return first
        return self._nearest(condition, self.typed(first)) or first

    def control_pairs(self, model: str) -> list[tuple[str, str]]:
        """Each control, after the `auto` that it was run with."""
        controls = filter(self.is_control, self.strategies[model])
        return [(own, one) for one in controls if (own := self._nearest((model, one), CONTROLLED))]

    def _nearest(self, condition: Condition, typed: str) -> str | None:
        model, strategy = condition

        def likeness(other: str) -> tuple[bool, int]:
            runs = self._runs.get(condition, set()) & self._runs.get((model, other), set())
            return bool(runs), len(self._tags[strategy] & self._tags[other])

        candidates = (other for other in self.strategies[model] if self.typed(other) == typed)
        return max(candidates, key=likeness, default=None)

    def _is_checked(self, later: str, first: str) -> bool:
        """Whether the question is how far `first` is ahead of a control."""
        return self.is_control(later) and self.typed(first) == CONTROLLED

    def _is_not_vanilla(self, strategy: str) -> bool:
        return self.typed(strategy) != DEFAULT_BASELINE
