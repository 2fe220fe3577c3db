"""What an analysis of ratings finds."""

from dataclasses import dataclass

from folkways.stats.anova import FTest
from folkways.studies.model import RaterProgress


@dataclass(frozen=True, kw_only=True)
class Scope:
    """The ratings behind a figure. A group of None stands for them all."""

    criterion: str
    group: str | None = None
    language: str | None = None
    model: str | None = None


@dataclass(frozen=True, kw_only=True)
class Mean(Scope):
    """A mean rating, or a share of yes from 0 to 1, with its 95% interval."""

    condition: str
    mean: float
    low: float | None
    high: float | None
    n: int
    raters: int
    shares: dict[str, float]
    """Of each answer, where they are words."""
    caveat: str | None
    """`one rater` or `one item`, of which alone the interval speaks. With both there is none."""


@dataclass(frozen=True, kw_only=True)
class Lift(Scope):
    """A condition less the baseline, paired by rater and prompt, with its 95% interval."""

    condition: str
    baseline_mean: float
    difference: float
    low: float | None
    high: float | None
    lift: float | None
    """The difference as a share of the baseline's mean."""
    pairs: int
    caveat: str | None
    """As for a mean."""


@dataclass(frozen=True, kw_only=True)
class Unpaired(Scope):
    """How many ratings, of a condition or of the baseline, that condition's lift leaves out."""

    condition: str
    n: int


@dataclass(frozen=True, kw_only=True)
class Agreement(Scope):
    raters: int
    items: int
    matching: float | None
    kappa: float | None
    weighted_kappa: float | None
    alpha: float | None
    """Nominal for words, and interval for numbers."""
    pearson: float | None
    judge_pearson: float | None
    """Between the model judge and the raters' mean for an item."""


@dataclass(frozen=True, kw_only=True)
class AnovaRow(FTest):
    criterion: str
    raters: int


@dataclass(frozen=True, kw_only=True)
class RaterRow(RaterProgress):
    counted: bool


@dataclass(frozen=True, kw_only=True)
class Findings:
    """What an analysis finds. As JSON, this is the output of `study analyse`."""

    name: str
    simulated: bool
    baseline: str | None
    anova: list[AnovaRow]
    means: list[Mean]
    lifts: list[Lift]
    unpaired: list[Unpaired]
    agreement: list[Agreement]
    raters: list[RaterRow]
    warnings: list[str]
