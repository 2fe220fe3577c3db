"""Intervals and tests for scores that come in clusters.

A benchmark may ask one question many times with other distractors. Its answers are then not
independent, so each estimator takes `clusters`: for each value, a label of its question.
What the data cannot tell, such as a variance from one cluster, is None and never NaN.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

Floats = NDArray[np.float64]
Bounds = tuple[float, float]

UNBOUNDED = (-math.inf, math.inf)
UPPER_QUANTILE = 0.975
ROUNDING = 1e-12
"""A spread smaller than this comes from floating point, not from the data."""


@dataclass(frozen=True)
class Estimate:
    """A mean of `n` values, with its 95% interval."""

    mean: float
    low: float | None
    high: float | None
    n: int
    clusters: int


@dataclass(frozen=True)
class PairedTest:
    difference: Estimate
    t: float | None
    p: float | None


def proportion(successes: ArrayLike, clusters: ArrayLike) -> Estimate:
    """Wilson's score interval at the effective sample size, `n` over Kish's design effect.

    The design effect is the cluster-robust variance over the ordinary one, and at least 1. Where
    it cannot be estimated, as at 0% or 100%, a cluster is taken to be one answer repeated.
    """
    values = np.asarray(successes, dtype=float)
    n, share = len(values), float(values.mean())
    sums, sizes = _totals(values, clusters)
    if 0 < share < 1 and len(sizes) > 1:
        design_effect = _standard_error(sums, sizes) ** 2 / (share * (1 - share) / (n - 1))
    else:
        design_effect = float(sizes @ sizes) / n
    return Estimate(share, *wilson(share, n, design_effect), n, len(sizes))


def wilson(share: float, n: int, design_effect: float) -> Bounds:
    """The ends of the score interval. A design effect under 1 is taken to be chance."""
    weight = float(special.ndtri(UPPER_QUANTILE)) ** 2 * max(design_effect, 1) / n
    centre = (share + weight / 2) / (1 + weight)
    margin = math.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    low = centre - margin if share > 0 else 0.0
    high = centre + margin if share < 1 else 1.0
    return low, high


def mean(values: ArrayLike, clusters: ArrayLike, *, bounds: Bounds = UNBOUNDED) -> Estimate:
    """Student's interval from the cluster-robust (CR1) standard error, cut off at `bounds`.

    The degrees of freedom are one fewer than the clusters.
    """
    sums, sizes = _totals(values, clusters)
    n = int(sizes.sum())
    centre = float(sums.sum()) / n
    if len(sizes) < 2:
        return Estimate(centre, None, None, n, len(sizes))
    margin = float(special.stdtrit(len(sizes) - 1, UPPER_QUANTILE)) * _standard_error(sums, sizes)
    low, high = max(centre - margin, bounds[0]), min(centre + margin, bounds[1])
    return Estimate(centre, low, high, n, len(sizes))


def paired_t(
    differences: ArrayLike, clusters: ArrayLike, *, bounds: Bounds = UNBOUNDED
) -> PairedTest:
    """The two-sided paired t-test, with the standard error and degrees of freedom of `mean`.

    If every cluster differs by the same amount, t is infinite, and p is the sign test's.
    """
    difference = mean(differences, clusters, bounds=bounds)
    if difference.clusters < 2:
        return PairedTest(difference, None, None)
    error = _standard_error(*_totals(differences, clusters))
    if error > ROUNDING:
        t = difference.mean / error
        return PairedTest(difference, t, 2 * float(special.stdtr(difference.clusters - 1, -abs(t))))
    if abs(difference.mean) <= ROUNDING:
        return PairedTest(difference, 0.0, 1.0)
    return PairedTest(difference, None, 0.5 ** (difference.clusters - 1))


def mcnemar(differences: ArrayLike, clusters: ArrayLike) -> float:
    """The two-sided p of McNemar's exact test, for differences of -1, 0 and 1.

    Whole clusters change sign under the null hypothesis, which makes it the exact sign-flip
    permutation test. With one item to a cluster, that is the usual binomial test.
    """
    nets = np.rint(_totals(differences, clusters)[0]).astype(int)
    smaller_side = int(min(nets[nets > 0].sum(), -nets[nets < 0].sum()))
    # chances[k] is the chance that the clusters which fall on one side add up to k.
    chances = np.zeros(smaller_side + 1)
    chances[0] = 1.0
    for size in np.abs(nets[nets != 0]):
        chances /= 2
        chances[size:] += chances[:-size].copy()
    return min(2 * float(chances.sum()), 1.0)


def cluster_means(scores: ArrayLike, clusters: ArrayLike) -> Floats:
    """A table with a row for each cluster, which is the mean of that cluster's rows."""
    totals = [_totals(column, clusters) for column in np.asarray(scores, dtype=float).T]
    return np.column_stack([sums / sizes for sums, sizes in totals])


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's step-down adjustment. A test that could not be made is not one of the family."""
    ranked = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, index) in enumerate(ranked):
        adjusted[index] = highest = min(max(highest, p * (len(ranked) - rank)), 1.0)
    return adjusted


def _totals(values: ArrayLike, clusters: ArrayLike) -> tuple[Floats, Floats]:
    """Each cluster's sum and size."""
    _, index = np.unique(clusters, return_inverse=True)
    sums = np.bincount(index, weights=np.asarray(values, dtype=float))
    return sums.astype(float), np.bincount(index).astype(float)


def _standard_error(sums: Floats, sizes: Floats) -> float:
    residuals = sums - sizes * sums.sum() / sizes.sum()
    return math.sqrt(len(sizes) / (len(sizes) - 1) * (residuals @ residuals)) / float(sizes.sum())
