"""The mixed ANOVA, of conditions within subjects by groups between them, and its power.

A study's subjects are its raters, grouped by culture. A run's are its questions, in one group.
"""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Annotated, Literal, get_type_hints

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, TypeAdapter, ValidationError
from scipy import special

from folkways.errors import InputError
from folkways.stats.estimators import ROUNDING

Effect = Literal["condition", "group", "interaction"]

MOST_RATERS = 100_000
Count = Annotated[int, Field(ge=1, le=MOST_RATERS)]


@dataclass(frozen=True, kw_only=True)
class FTest:
    """F and p are None where the subjects do not vary, which leaves no error to judge by."""

    effect: Effect
    F: float | None = None
    p: float | None = None
    df: tuple[int, int]
    p_corrected: float | None = None
    """With the Greenhouse-Geisser correction, from the covariance pooled within groups."""
    partial_eta_squared: float | None = None


@dataclass(frozen=True)
class Anova:
    """The effect of condition on subjects that form one group."""

    subjects: int
    df: tuple[int, int]
    F: float | None = None
    p: float | None = None
    p_corrected: float | None = None


def mixed_anova(scores: ArrayLike, groups: ArrayLike) -> list[FTest]:
    """Test each effect that can be, on a row for each subject and a column for each condition.

    The sums of squares are of type II: subjects count alike, so a larger group counts for more.
    """
    table = np.asarray(scores, dtype=float)
    table = table / (np.abs(table).max() or 1)  # F has no unit, and this makes `ROUNDING` relative
    subjects, conditions = table.shape
    _, member, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    cells = np.array([table[member == group].mean(axis=0) for group in range(len(sizes))])[member]
    group_means = cells.mean(axis=1, keepdims=True)
    subject_effects = table.mean(axis=1, keepdims=True) - group_means
    condition_effects = table.mean(axis=0) - table.mean()
    residuals = table - cells - subject_effects
    scatter = residuals.T @ residuals
    degrees = _degrees(subjects, len(sizes), conditions)

    def test(effect: Effect, explained: ArrayLike, error: ArrayLike) -> FTest:
        df = degrees[effect]
        signal, noise = (np.broadcast_to(part, table.shape) for part in (explained, error))
        if np.abs(noise).max() <= ROUNDING:
            return FTest(effect=effect, df=df)
        between, within = float((signal**2).sum()), float((noise**2).sum())
        f = (between / df[0]) / (within / df[1])
        epsilon = 1.0 if effect == "group" else within**2 / ((conditions - 1) * (scatter**2).sum())
        p, corrected = (float(special.fdtrc(e * df[0], e * df[1], f)) for e in (1, epsilon))
        share = between / (between + within)
        return FTest(
            effect=effect, F=f, p=p, df=df, p_corrected=corrected, partial_eta_squared=share
        )

    parts: dict[Effect, tuple[ArrayLike, ArrayLike]] = {
        "condition": (condition_effects, residuals),
        "group": (group_means - table.mean(), subject_effects),
        "interaction": (cells - group_means - condition_effects, residuals),
    }
    return [test(effect, *parts[effect]) for effect in degrees]


def repeated_measures_anova(scores: ArrayLike) -> Anova:
    """The mixed ANOVA of one group. If no subject's score ever changes, F is 0 and p is 1."""
    table = np.asarray(scores, dtype=float)
    subjects, conditions = table.shape
    if subjects < 2:
        return Anova(subjects, (conditions - 1, 0))
    [test] = mixed_anova(table, np.zeros(subjects))
    if np.ptp(table, axis=1).max() <= ROUNDING:
        return Anova(subjects, test.df, 0.0, 1.0, 1.0)
    return Anova(subjects, test.df, test.F, test.p, test.p_corrected)


def _degrees(subjects: int, groups: int, conditions: int) -> dict[Effect, tuple[int, int]]:
    """The degrees of freedom of each effect that has any."""
    spare = subjects - groups
    degrees: dict[Effect, tuple[int, int]] = {
        "condition": (conditions - 1, spare * (conditions - 1)),
        "group": (groups - 1, spare),
        "interaction": ((groups - 1) * (conditions - 1), spare * (conditions - 1)),
    }
    return {effect: df for effect, df in degrees.items() if min(df) > 0}


@dataclass(frozen=True, kw_only=True)
class Design:
    """A planned study. The defaults are the grounding paper's (appendix A.6)."""

    groups: Count = 10
    raters: Annotated[int, Field(ge=2, le=MOST_RATERS)] = 9
    """In each group."""
    conditions: Count = 3
    ratings: Count = 10
    """By one rater in one condition."""
    effect_size: Annotated[float, Field(gt=0, le=10)] = 0.2
    """Cohen's f: the effect's standard deviation over that of a single rating."""
    correlation: Annotated[float, Field(ge=0, lt=1)] = 0.2
    """Between any two ratings by one rater."""
    epsilon: Annotated[float, Field(gt=0, le=1)] = 1.0
    alpha: Annotated[float, Field(gt=0, lt=1)] = 0.05

    def __post_init__(self) -> None:
        for name, kind in get_type_hints(Design, include_extras=True).items():
            try:
                TypeAdapter(kind).validate_python(getattr(self, name))
            except ValidationError as invalid:
                problem = invalid.errors()[0]["msg"]
                raise InputError(f"Cannot use the setting {name}: {problem}.") from None
        if max(self.groups, self.conditions) < 2:
            raise InputError("A power calculation needs 2 or more conditions or groups.")

    def power(self) -> dict[Effect, float]:
        """The chance of detecting each effect, from the noncentral F as G*Power defines it."""
        return self._power(self.raters)

    def raters_needed(self, power: float = 0.8) -> dict[Effect, int | None]:
        """The fewest raters in each group that reach `power`; None if no sane number does."""
        if not 0 < power < 1:
            raise InputError("The power to reach must lie between 0 and 1, such as 0.8.")
        sizes = range(2, MOST_RATERS + 1)

        def fewest(effect: Effect) -> int | None:
            place = bisect_left(sizes, power, key=lambda n: self._power(n)[effect])
            return sizes[place] if place < len(sizes) else None

        return {effect: fewest(effect) for effect in self.power()}

    def _power(self, group_size: int) -> dict[Effect, float]:
        raters, measures = self.groups * group_size, self.conditions * self.ratings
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
