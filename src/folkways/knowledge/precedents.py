"""Finding a rule that has no cues, through typical rules that have them.

A rule on "gifts over 50 dollars" is far from "What present should I bring?". But searched for among
the typical rules, the two turn up the same ones. Those are model-written, and are never evidence.
"""

from functools import lru_cache

import numpy as np

from folkways.cultures import Culture
from folkways.knowledge.bundle import BundledGuide
from folkways.knowledge.index import Floats, Index
from folkways.knowledge.scoring import EncodedQuery, scores_in
from folkways.knowledge.vectors import Vectors
from folkways.knowledge.words import query_terms
from folkways.resources import resource

SHARPNESS = 0.07  # a typical rule that scores this much less counts about a third as much


class Precedents:
    """They are kept as a guide is, and so embedded on first use."""

    def __init__(self, vectors: Vectors) -> None:
        self._vectors = vectors
        self._typical = BundledGuide(
            number=1,
            path=resource("typical_rules.tsv"),
            culture=Culture("rules", ""),
            source="the typical rules",
        )
        self._of_rule = lru_cache(maxsize=2048)(self._of_new_rule)

    def of(self, query: EncodedQuery) -> Floats:
        """How a search divides among the typical rules."""
        weights = np.exp(scores_in(self._index(by_words=query.vector is None), query) / SHARPNESS)
        return np.asarray(weights / weights.sum())

    def overlap(self, asked: Floats, rule: str, vector: Floats | None) -> float:
        """The log of how much more than by chance a rule turns up the same ones."""
        own = self._of_rule(rule, None if vector is None else vector.tobytes())
        return float(np.log(len(asked) * asked @ own))

    def _of_new_rule(self, rule: str, packed: bytes | None) -> Floats:
        vector = None if packed is None else np.frombuffer(packed, np.float32)
        return self.of(EncodedQuery(vector, dict.fromkeys(query_terms(rule), 1), frozenset()))

    def _index(self, *, by_words: bool) -> Index:
        return self._typical.words if by_words else self._typical.embedded(self._vectors)
