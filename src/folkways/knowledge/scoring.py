"""Scoring the documents in some indexes against a query, by meaning and by words."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from folkways.knowledge.index import Floats, Ids, Index, Rows, union

EXACT_UP_TO = 15_000  # documents in an index; a larger one gets a rough first pass
SHORTLIST = 2_000  # what that pass keeps

WORD_WEIGHT = 0.04
FULL_MATCH = 25.0  # so much rarity, or five telling words, counts as all of a longer query
LEAST_SHARE = 0.25  # of the query's words, for a document that is found by them alone
CLEAR_SHARE = 0.6  # so much of them makes a document relevant, whatever its cosine
PRIOR_DOCUMENTS = 20  # keeps the rarity of words sensible in a very small index
LEEWAY = 0.15  # once one document is relevant, others may fall this far short of chance level
LEAST_SCORE = 0.1


@dataclass(frozen=True)
class EncodedQuery:
    vector: Floats | None
    words: Mapping[frozenset[int], float]
    """The terms of each word, and its weight."""
    collections: frozenset[int]
    """Those that the filters let through."""
    open_ended: bool = False
    """It names a culture and no subject, so every document is relevant."""
    only: frozenset[int] = frozenset()
    """If there are any, the IDs of the only documents that are let through."""


@dataclass(frozen=True)
class Match:
    id: int
    score: float
    vector: Floats | None
    length: int
    """In distinct terms."""


@dataclass(frozen=True)
class _Scored:
    rows: Rows
    scores: Floats
    by_words: NDArray[np.bool_]
    """The rows that their words alone show to be relevant."""


def nearest(index: Index, query: EncodedQuery, limit: int) -> list[Match]:
    """Plain dense search, exact at any size."""
    if query.vector is None:
        return []
    rows = np.flatnonzero(_allowed(index, query) & ~np.isnan(index.scales))
    return _best(index, rows, index.similarities(query.vector, rows), limit)


def relevant(indexes: Sequence[Index], query: EncodedQuery, limit: int) -> list[list[Match]]:
    """Each index's best `limit` documents; none if even the best could be there by chance."""
    allowed = [_allowed(index, query) for index in indexes]
    scored = list(_scored(indexes, allowed, query, limit))
    chance = chance_level(sum(map(np.count_nonzero, allowed)))
    if query.open_ended:
        floor = 0.0
    elif any(one.by_words.any() or (one.scores >= chance).any() for one in scored):
        floor = max(LEAST_SCORE, chance - LEEWAY)
    else:
        return [[] for _ in indexes]
    kept = [one.by_words | (one.scores >= floor) for one in scored]
    return [
        _best(index, one.rows[keep], one.scores[keep], limit)
        for index, one, keep in zip(indexes, scored, kept, strict=True)
    ]


def best(indexes: Sequence[Index], query: EncodedQuery, limit: int) -> list[Match]:
    """Each index's best `limit` documents, however poor."""
    scored = _scored(indexes, [_allowed(index, query) for index in indexes], query, limit)
    return [
        match
        for index, one in zip(indexes, scored, strict=True)
        for match in _best(index, one.rows, one.scores, limit)
    ]


def scores_in(index: Index, query: EncodedQuery) -> Floats:
    """Those of all its documents, whatever the query's filters. The index must be a small one."""
    (scored,) = _scored([index], [np.ones(len(index.ids), np.bool_)], query, len(index.ids))
    return scored.scores


def having(
    indexes: Sequence[Index], words: Sequence[frozenset[int]], collections: frozenset[int]
) -> list[Ids]:
    """For each word, the documents of these collections that have it."""
    found: list[list[Ids]] = [[np.zeros(0, np.int64)] for _ in words]
    for index in indexes:
        allowed = _allowed(index, EncodedQuery(None, {}, collections))
        for own, rows in zip(found, index.containing(words), strict=True):
            if len(rows):
                own.append(index.ids[rows[allowed[rows]]])
    return [np.concatenate(own) for own in found]


def _scored(
    indexes: Sequence[Index], allowed: Sequence[NDArray[np.bool_]], query: EncodedQuery, limit: int
) -> Iterator[_Scored]:
    found = [index.containing(list(query.words)) for index in indexes]
    rarities = _rarities(found, sum(len(index.ids) for index in indexes))
    weights = rarities * np.array(list(query.words.values()), np.float32)
    for index, mask, rows_by_word in zip(indexes, allowed, found, strict=True):
        matched = np.zeros(len(index.ids), np.float32)
        for rows, weight in zip(rows_by_word, weights, strict=True):
            matched[rows] += weight
        shares = matched / (min(weights.sum(), FULL_MATCH) or 1)
        rows = _candidates(index, mask, shares, query, limit)
        yield _score(index, rows, matched[rows], shares[rows].clip(max=1), query)


def chance_level(documents: int) -> float:
    """The score that the best of so many documents reaches on a subject that none is about."""
    return min(max(0.07 + 0.04 * math.log(documents or 1), 0.18), 0.45)


def _score(
    index: Index, rows: Rows, matched: Floats, shares: Floats, query: EncodedQuery
) -> _Scored:
    """Scores on the scale of cosine similarity.

    `matched` is the summed rarity of the query's words that a document has, which is BM25 for
    texts that seldom repeat a word. It closes part of the gap between the cosine and 1. The same
    as a share of the query stands in for a cosine that is missing.
    """
    cosines = np.full(len(rows), np.nan, np.float32)
    if query.vector is not None:
        cosines = index.similarities(query.vector, rows).clip(0, 1)
    lengths, missing = index.lengths[rows], np.isnan(cosines)
    # A query of a word or two has little rarity to sum, and then its share counts instead.
    by_both = 1 - (1 - cosines) * np.minimum(np.exp(-WORD_WEIGHT * matched), 1 - shares**2 / 2)
    wordiness = lengths / (lengths + 50)  # of two texts with the same words, the shorter wins
    # Beside cosines, a part of the words must count as little as it does for an embedded text.
    credit = shares if query.vector is None else shares**2
    stand_in = (shares >= LEAST_SHARE) * (0.15 + credit * (0.7 - 0.2 * wordiness))
    scores = np.where(missing, stand_in, by_both).astype(np.float32)
    if index.priors is not None:
        scores += index.priors[rows]
    return _Scored(rows, scores, shares >= np.where(missing, LEAST_SHARE, CLEAR_SHARE))


def _rarities(found: Sequence[Sequence[Rows]], documents: int) -> Floats:
    """Each word's inverse document frequency in these indexes, as in BM25."""
    counts = np.array([[len(rows) for rows in by_word] for by_word in found]).sum(axis=0)
    return np.asarray(np.log1p((documents + PRIOR_DOCUMENTS) / (counts + 1)), np.float32)


def _candidates(
    index: Index, allowed: NDArray[np.bool_], shares: Floats, query: EncodedQuery, limit: int
) -> Rows:
    if np.count_nonzero(allowed) <= EXACT_UP_TO:
        return np.flatnonzero(allowed)
    most = max(SHORTLIST, limit)
    by_words = np.flatnonzero(allowed & (shares >= (0 if query.open_ended else LEAST_SHARE)))
    if len(by_words) > most:
        by_words = np.sort(by_words[np.argpartition(-shares[by_words], most)[:most]])
    if query.vector is None:
        return by_words
    return union(by_words, index.likely_nearest(query.vector, allowed, most))


def _allowed(index: Index, query: EncodedQuery) -> NDArray[np.bool_]:
    if query.only:
        return np.isin(index.ids, list(query.only))
    if index.held <= query.collections:
        return np.ones(len(index.ids), np.bool_)
    # Twenty times as quick as `np.isin`. The bundle's IDs are negative, and count from the end.
    wanted = np.zeros(2 * max(map(abs, index.held)) + 1, np.bool_)
    wanted[list(index.held & query.collections)] = True
    return wanted.take(index.collections)


def _best(index: Index, rows: Rows, scores: Floats, limit: int) -> list[Match]:
    """Equal scores keep the order of IDs, so that the best five begin the best ten."""
    if len(rows) > limit:
        contenders = scores >= np.partition(scores, -limit)[-limit]
        rows, scores = rows[contenders], scores[contenders]
    order = np.argsort(-scores, kind="stable")[:limit]
    rows = rows[order]
    scales = index.scales[rows]
    vectors = index.vectors[rows] * scales[:, None]
    columns = index.ids[rows], scores[order], np.isnan(scales), index.lengths[rows]
    return [
        Match(id_, score, None if missing else vector, length)
        for vector, id_, score, missing, length in zip(
            vectors, *(column.tolist() for column in columns), strict=True
        )
    ]
