"""The mixed ANOVA of conditions within raters by groups between them, and its power."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from folkways.errors import InputError
from folkways.stats.estimators import ROUNDING

Effect = Literal["condition", "group", "interaction"]

MOST_RATERS = 100_000


@dataclass(frozen=True, kw_only=True)
class Test:
    """F and p are None where the raters do not vary, which leaves no error to judge by."""

    effect: Effect
    F: float | None = None
    p: float | None = None
    df: tuple[int, int]
    p_corrected: float | None = None
    """With the Greenhouse-Geisser correction, from the covariance pooled within groups."""
    partial_eta_squared: float | None = None


def mixed_anova(scores: ArrayLike, groups: ArrayLike) -> list[Test]:
    """The effects that a table can test, which has a row for each rater and a column a condition.

    The sums of squares are of type II: every rater counts alike, so a larger group counts for more.
    """
    table = np.asarray(scores, dtype=float)
    table = table / (np.abs(table).max() or 1)  # F has no unit, and this makes `ROUNDING` relative
    raters, conditions = table.shape
    _, member, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    cells = np.array([table[member == group].mean(axis=0) for group in range(len(sizes))])[member]
    group_means = cells.mean(axis=1, keepdims=True)
    rater_effects = table.mean(axis=1, keepdims=True) - group_means
    condition_effects = table.mean(axis=0) - table.mean()
    residuals = table - cells - rater_effects
    scatter = residuals.T @ residuals
    degrees = _degrees(raters, len(sizes), conditions)

    def test(effect: Effect, explained: ArrayLike, error: ArrayLike) -> Test:
        df = degrees[effect]
        signal, noise = (np.broadcast_to(part, table.shape) for part in (explained, error))
        if np.abs(noise).max() <= ROUNDING:
            return Test(effect=effect, df=df)
        between, within = float((signal**2).sum()), float((noise**2).sum())
        f = (between / df[0]) / (within / df[1])
        epsilon = 1.0 if effect == "group" else within**2 / ((conditions - 1) * (scatter**2).sum())
        p, corrected = (float(special.fdtrc(e * df[0], e * df[1], f)) for e in (1, epsilon))
        share = between / (between + within)
        return Test(
            effect=effect, F=f, p=p, df=df, p_corrected=corrected, partial_eta_squared=share
        )

    parts: dict[Effect, tuple[ArrayLike, ArrayLike]] = {
        "condition": (condition_effects, residuals),
        "group": (group_means - table.mean(), rater_effects),
        "interaction": (cells - group_means - condition_effects, residuals),
    }
    return [test(effect, *parts[effect]) for effect in degrees]


def _degrees(raters: int, groups: int, conditions: int) -> dict[Effect, tuple[int, int]]:
    """The degrees of freedom of each effect that has any."""
    spare = raters - groups
    degrees: dict[Effect, tuple[int, int]] = {
        "condition": (conditions - 1, spare * (conditions - 1)),
        "group": (groups - 1, spare),
        "interaction": ((groups - 1) * (conditions - 1), spare * (conditions - 1)),
    }
    return {effect: df for effect, df in degrees.items() if min(df) > 0}


@dataclass(frozen=True, kw_only=True)
class Design:
    """A planned study. The defaults are the grounding paper's (appendix A.6)."""

    groups: int = 10
    raters: int = 9
    """In each group."""
    conditions: int = 3
    ratings: int = 10
    """By one rater in one condition."""
    effect_size: float = 0.2
    """Cohen's f: the effect's standard deviation over that of a single rating."""
    correlation: float = 0.2
    """Between any two ratings by one rater."""
    epsilon: float = 1.0
    alpha: float = 0.05

    def __post_init__(self) -> None:
        counts = (self.groups, self.raters, self.conditions, self.ratings)
        needs = {
            "at least 2 raters in a group": self.raters >= 2,
            f"counts from 1 to {MOST_RATERS:,}": all(1 <= n <= MOST_RATERS for n in counts),
            "2 or more conditions or groups": max(self.groups, self.conditions) >= 2,
            "an effect size above 0, and up to 10": 0 < self.effect_size <= 10,
            "a correlation from 0 to below 1": 0 <= self.correlation < 1,
            "an epsilon above 0, and up to 1": 0 < self.epsilon <= 1,
            "an alpha between 0 and 1": 0 < self.alpha < 1,
        }
        if unmet := [need for need, met in needs.items() if not met]:
            raise InputError(f"A power calculation needs {unmet[0]}.")

    def power(self) -> dict[Effect, float]:
        """The chance of detecting each effect, from the noncentral F as G*Power defines it."""
        raters, measures = self.groups * self.raters, self.conditions * self.ratings
        signal = self.effect_size**2 * raters * measures
        chances = {}
        for effect, df in _degrees(raters, self.groups, self.conditions).items():
            if effect == "group":
                epsilon, noise = 1.0, 1 + (measures - 1) * self.correlation
            else:
                epsilon, noise = self.epsilon, 1 - self.correlation
            above, below = epsilon * df[0], epsilon * df[1]
            critical = special.fdtri(above, below, 1 - self.alpha)
            missed = special.ncfdtr(above, below, epsilon * signal / noise, critical)
            chances[effect] = 1 - float(np.nan_to_num(missed))  # NaN is a tail too far out to sum
        return chances

    def raters_needed(self, power: float = 0.8) -> dict[Effect, int | None]:
        """The fewest raters in each group that reach `power`; None if no sane number does."""
        if not 0 < power < 1:
            raise InputError("The power to reach must lie between 0 and 1, such as 0.8.")
        sizes = range(2, MOST_RATERS + 1)

        def fewest(effect: Effect) -> int | None:
            place = bisect_left(sizes, power, key=lambda n: replace(self, raters=n).power()[effect])
            return sizes[place] if place < len(sizes) else None

        return {effect: fewest(effect) for effect in self.power()}
