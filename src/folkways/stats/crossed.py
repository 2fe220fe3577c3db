"""95% intervals for ratings, which vary both with the rater and with the item.

Student's margin is taken three times: with the ratings clustered by rater, by item, and by both.
The first two add in squares, less the third, which each of them holds. That is the two-way
clustering of Cameron, Gelbach and Miller (2011), except that each margin keeps its own degrees
of freedom, so that many items cannot make up for few raters. `benchmarks/rating_intervals.py`
measures how often the intervals hold the truth.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from folkways.stats.estimators import UPPER_QUANTILE, Bounds, Floats, wilson


@dataclass(frozen=True)
class Sample:
    """Ratings, each with its rater, its item and its weight in their mean."""

    values: Sequence[float]
    raters: Sequence[Hashable]
    items: Sequence[Hashable]
    weights: Sequence[float]

    @property
    def mean(self) -> float:
        """The weighted mean."""
        return float(np.average(self.values, weights=self.weights))


@dataclass(frozen=True)
class Interval:
    centre: float
    low: float | None
    high: float | None
    caveat: str | None
    """`one rater` or `one item`, of which alone the interval speaks. With both there is none."""


def mean(sample: Sample, *, step: float, bounds: Bounds) -> Interval:
    """The mean on a scale whose points lie `step` apart, from one of `bounds` to the other."""
    return _around(sample.mean, [(1, sample)], step, bounds)


def difference(before: Sample, after: Sample, *, step: float, bounds: Bounds) -> Interval:
    """One mean less another. The effect of a rater or an item that is in both cancels."""
    width = bounds[1] - bounds[0]
    return _around(after.mean - before.mean, [(-1, before), (1, after)], step, (-width, width))


def share(sample: Sample) -> Interval:
    """Wilson's interval for zeros and ones, at the sample size that would give their margin."""
    centre = sample.mean
    # In units of their own deviation, the answers of an even split lie 2 apart.
    deviation = math.sqrt(centre * (1 - centre)) or 1
    scaled = replace(sample, values=[value / deviation for value in sample.values])
    margin, caveat = _margin([(1, scaled)], step=2)
    if margin is None:
        return Interval(centre, None, None, caveat)
    design_effect = len(sample.values) * (margin / special.ndtri(UPPER_QUANTILE)) ** 2
    return Interval(centre, *wilson(centre, len(sample.values), design_effect), caveat)


Terms = Sequence[tuple[int, Sample]]
"""Means to be added up, each with its sign."""


def _around(centre: float, terms: Terms, step: float, bounds: Bounds) -> Interval:
    margin, caveat = _margin(terms, step)
    if margin is None:
        return Interval(centre, None, None, caveat)
    low, high = max(centre - margin, bounds[0]), min(centre + margin, bounds[1])
    return Interval(centre, low, high, caveat)


def _margin(terms: Terms, step: float) -> tuple[float | None, str | None]:
    by_rater = _clustered(terms, [sample.raters for _, sample in terms], step)
    by_item = _clustered(terms, [sample.items for _, sample in terms], step)
    if by_rater is None:
        return by_item, "one rater" if by_item else "one rater and one item"
    if by_item is None:
        return by_rater, "one item"
    cells = [list(zip(sample.raters, sample.items, strict=True)) for _, sample in terms]
    by_both = _clustered(terms, cells, step) or 0
    # Raters and items can only add to the noise, though by chance they may seem to lessen it.
    added = sum(max(margin**2 - by_both**2, 0) for margin in (by_rater, by_item))
    return math.sqrt(by_both**2 + added), None


def _clustered(terms: Terms, labels: Sequence[Sequence[Hashable]], step: float) -> float | None:
    """Student's margin from the cluster-robust (CR2) variance, if each mean has two clusters.

    Clusters of unequal weight count as fewer. Ratings that agree may do so only because they
    were rounded to the scale, so the variance is at least that of rounding.
    """
    places: dict[Hashable, int] = {}
    indexes = [[places.setdefault(label, len(places)) for label in own] for own in labels]
    if any(len(set(index)) < 2 for index in indexes):
        return None
    residuals: Floats = np.zeros(len(places))
    shares, rounding = [], 0.0
    for (sign, sample), index in zip(terms, indexes, strict=True):
        weights = np.divide(sample.weights, sum(sample.weights))
        errors = np.subtract(sample.values, sample.mean)
        residuals += sign * np.bincount(index, weights * errors, len(places))
        shares.append(np.bincount(index, weights, len(places)))
        rounding += step**2 / 12 * float(weights @ weights)
    variance = float(np.sum(residuals**2 / (1 - np.max(shares, axis=0))))
    clusters = max(min(1 / float(own @ own) for own in shares), 2)
    return float(special.stdtrit(clusters - 1, UPPER_QUANTILE)) * math.sqrt(max(variance, rounding))
