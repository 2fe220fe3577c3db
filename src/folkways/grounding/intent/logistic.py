"""Logistic regression over named features, and over an embedding if there is one."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from folkways.knowledge.index import Floats

LEAST_USES = 2  # a feature that one example alone has would only memorise it


class Features(NamedTuple):
    named: Mapping[str, float]
    vector: Floats | None = None


@dataclass(frozen=True)
class Logistic:
    """Plain data, so that it can be kept as JSON."""

    bias: float
    named: dict[str, float]
    vector: list[float]

    def probability(self, features: Features) -> float:
        odds = self.bias + sum(self.named.get(name, 0) * x for name, x in features.named.items())
        if features.vector is not None:
            odds += float(self._vector @ features.vector)
        return (1 + math.tanh(odds / 2)) / 2

    @cached_property
    def _vector(self) -> Floats:
        return np.array(self.vector, np.float32)


def fit(examples: Sequence[tuple[Features, bool]], *, penalty: float) -> Logistic:
    """Minimise the log loss, plus `penalty` times half the squared weights."""
    from scipy import optimize, sparse, special

    uses = Counter(name for features, _ in examples for name in features.named)
    columns = {name: n for n, name in enumerate(sorted(n for n in uses if uses[n] >= LEAST_USES))}
    named = sparse.lil_array((len(examples), len(columns)))
    for row, (features, _) in enumerate(examples):
        for name in features.named.keys() & columns.keys():
            named[row, columns[name]] = features.named[name]
    vectors = np.array([() if one.vector is None else one.vector for one, _ in examples], float)
    # Some embedders put all texts close together. The penalty must mean the same for each.
    centre = vectors.mean(axis=0)
    spread = np.linalg.norm(vectors - centre) / math.sqrt(len(examples)) or 1
    matrix = sparse.hstack(
        [np.ones((len(examples), 1)), named, (vectors - centre) / spread]
    ).tocsr()
    signs = np.array([1 if label else -1 for _, label in examples])

    def loss(weights: Any) -> tuple[float, Any]:
        margins = signs * (matrix @ weights)
        slope = penalty * weights - matrix.T @ (signs * special.expit(-margins))
        return penalty * weights @ weights / 2 - special.log_expit(margins).sum(), slope

    weights = optimize.minimize(loss, np.zeros(matrix.shape[1]), jac=True, method="L-BFGS-B").x
    (bias,), by_name, by_dimension = np.split(weights, [1, 1 + len(columns)])
    return Logistic(
        bias=round(float(bias - by_dimension @ centre / spread), 3),
        named=dict(zip(columns, by_name.round(2).tolist(), strict=True)),
        vector=(by_dimension / spread).round(3).tolist(),
    )
