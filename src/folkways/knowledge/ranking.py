"""The order of a search's results: the best match first, then those that each add something."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from folkways.knowledge.documents import Document
from folkways.knowledge.index import Floats
from folkways.knowledge.scoring import Match
from folkways.knowledge.words import document_terms

KIN_PENALTY = 0.1  # a region's country, or a country's region, must match this much better
VARIETY = 0.25  # the cost of resembling a document that is already chosen
DETAIL = 0.06  # the gain from saying more, on a logarithmic scale
USUAL_COSINE = 0.5  # between two matches; assumed where one has no vector
NEGATIONS = document_terms("the no not never without cannot don doesn")


@dataclass(eq=False)
class Candidate:
    document: Document
    match: Match
    asked: str
    """The code of the question's culture that it was found for."""
    exact: bool
    """Whether it is about that very culture, and not its country or one of its regions."""
    score: float

    @cached_property
    def terms(self) -> set[int]:
        return document_terms(self.document.text)

    def repeats(self, other: "Candidate", cosine: float) -> bool:
        """Embedders put a custom very close to its opposite, so the words must agree too."""
        if self.match.id == other.match.id:
            return True
        by_words_alone = self.match.vector is None or other.match.vector is None
        if self.asked != other.asked or (cosine < 0.85 and not by_words_alone):
            return False
        if (self.terms ^ other.terms) & NEGATIONS:
            return False
        shared = len(self.terms & other.terms) / max(1, len(self.terms | other.terms))
        return shared >= (0.55 if cosine >= 0.93 else 0.8)


def merit(score: float, *, exact: bool) -> float:
    return score if exact else score - KIN_PENALTY


def by_merit(candidates: Sequence[Candidate], n: int) -> list[Candidate]:
    return sorted(candidates, key=lambda c: -merit(c.score, exact=c.exact))[:n]


def diversified(candidates: Sequence[Candidate], n: int) -> list[Candidate]:
    """Maximal marginal relevance (Carbonell and Goldstein 1998), without near-duplicates.

    The first choice is simply the best match, and each culture of a comparison gets one turn
    before any gets a second. The result has exact cultures first, then the higher scores.
    """
    merits = np.array([merit(c.score, exact=c.exact) for c in candidates])
    details = DETAIL * np.log1p([c.match.length for c in candidates])
    asked = np.array([c.asked for c in candidates])
    cosines = _cosines(candidates)
    left, unserved = np.ones((2, len(candidates)), np.bool_)
    resemblance = np.zeros(len(candidates))
    chosen: list[int] = []
    while len(chosen) < n and left.any():
        if (left & unserved).any():
            best = int(np.where(left & unserved, merits, -np.inf).argmax())
        else:
            best = int(np.where(left, merits + details - VARIETY * resemblance, -np.inf).argmax())
        left[best] = False
        if not any(candidates[best].repeats(candidates[i], cosines[best, i]) for i in chosen):
            chosen.append(best)
            unserved &= asked != asked[best]
            resemblance = np.maximum(resemblance, cosines[best])
    return sorted((candidates[i] for i in chosen), key=lambda c: (not c.exact, -c.score))


def _cosines(candidates: Sequence[Candidate]) -> Floats:
    cosines = np.full((len(candidates), len(candidates)), USUAL_COSINE, np.float32)
    embedded = {i: c.match.vector for i, c in enumerate(candidates) if c.match.vector is not None}
    if embedded:
        vectors, places = np.array(list(embedded.values())), list(embedded)
        cosines[np.ix_(places, places)] = np.einsum("id,jd->ij", vectors, vectors)
    return cosines
