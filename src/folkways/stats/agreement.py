"""How far raters agree.

A table has a row for each rater and a column for each item, with NaN for gaps.
A figure between two raters is taken over the items that both rated, and averaged over all pairs.
What the data cannot tell, such as the agreement of raters who never vary, is None.
"""

from typing import NamedTuple

import numpy as np

from folkways.stats.estimators import Floats

FLAT = 1e-9
"""A variance smaller than this comes from floating point, not from the data."""
MOST_CATEGORIES = 101


def matching(table: Floats) -> float | None:
    """The share of items on which two raters gave the very same answer."""
    chances = _chances(table)
    return _over_pairs(chances[0], np.ones_like(chances[0]), table) if chances else None


def cohen_kappa(table: Floats) -> float | None:
    """Unweighted. Its mean over more than one pair is known as Light's kappa."""
    if not (chances := _chances(table)):
        return None
    observed, expected = chances
    return _over_pairs(observed - expected, 1 - expected, table)


def weighted_kappa(table: Floats) -> float | None:
    """Cohen's kappa with quadratic weights, so that a near miss counts as nearly agreeing."""
    means, variances, covariances = _moments(table)
    return _over_pairs(2 * covariances, variances + variances.T + (means - means.T) ** 2, table)


def pearson(table: Floats) -> float | None:
    """Two points always lie on a line, so a pair needs three items."""
    _, variances, covariances = _moments(table)
    spreads = np.sqrt(np.where(variances > FLAT, variances, 0))
    return _over_pairs(covariances, spreads * spreads.T, table, fewest=3)


def krippendorff_alpha(table: Floats, *, nominal: bool) -> float | None:
    """For nominal or for interval data, over every item that has two ratings or more."""

    def disagreement(values: Floats) -> float:
        """Summed over all ordered pairs of the values, and divided by one fewer than they are."""
        if nominal:
            differing = len(values) ** 2 - (np.unique(values, return_counts=True)[1] ** 2).sum()
        else:
            differing = 2 * len(values) ** 2 * values.var()
        return float(differing) / (len(values) - 1)

    rated = (column[~np.isnan(column)] for column in table.T)
    units = [values for values in rated if len(values) > 1]
    if not units or (expected := disagreement(np.concatenate(units))) <= FLAT:
        return None
    return 1 - sum(map(disagreement, units)) / expected


class Moments(NamedTuple):
    """At [a, b], of rater a's ratings of the items that b rated too."""

    means: Floats
    variances: Floats
    covariances: Floats


def _moments(table: Floats) -> Moments:
    rated, values = _rated(table), np.nan_to_num(table - np.nanmean(table))
    shared = np.maximum(rated @ rated.T, 1)
    means = values @ rated.T / shared
    variances = values**2 @ rated.T / shared - means**2
    return Moments(means, variances, values @ values.T / shared - means * means.T)


def _chances(table: Floats) -> tuple[Floats, Floats] | None:
    """How often each pair agrees, and how often it would by chance. Measurements have neither."""
    rated, categories = _rated(table), np.unique(table[~np.isnan(table)])
    if len(categories) > MOST_CATEGORIES:
        return None
    shared = np.maximum(rated @ rated.T, 1)
    observed, expected = np.zeros_like(shared), np.zeros_like(shared)
    for category in categories:
        chose = (table == category).astype(float)
        shares = chose @ rated.T / shared
        observed += chose @ chose.T / shared
        expected += shares * shares.T
    return observed, expected


def _over_pairs(above: Floats, below: Floats, table: Floats, *, fewest: int = 1) -> float | None:
    """The mean ratio, over the pairs for which it is defined."""
    rated = _rated(table)
    pairs = np.triu((rated @ rated.T >= fewest) & (below > FLAT), k=1)
    return float((above[pairs] / below[pairs]).mean()) if pairs.any() else None


def _rated(table: Floats) -> Floats:
    return (~np.isnan(table)).astype(float)
