"""Search in memory: an index of terms and vectors for each culture, read on first use."""

import json
import threading
from array import array
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from sqlite3 import Connection, Cursor
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from folkways.cultures import Culture
from folkways.knowledge.catalogue import Catalogue
from folkways.knowledge.documents import EVERYWHERE
from folkways.store import Database

Floats = NDArray[np.float32]
Bytes = NDArray[np.int8]
Rows = NDArray[np.intp]
Ids = NDArray[np.int64]
Codes = tuple[str, ...]
"""The cultures whose documents share an index: one culture, or all the regions of a country."""

EVERYTHING: Codes = ()
FILED_UNDER = """
    SELECT document FROM document_cultures WHERE culture IN (SELECT value FROM json_each(:codes))
"""
RULES_FOR_ALL = """
    SELECT document FROM (
        SELECT d.id AS document, cultures FROM sources CROSS JOIN collections c ON source = name
        CROSS JOIN documents d ON collection = c.id WHERE trust = 'high'
    ) WHERE cultures = ''
"""
MEMORY_BYTES = 550 * 2**20  # beyond this, the indexes used least lately are let go
PAGE = 4096
CACHED_ROWS, CACHED_SIGNS = 256, 8192  # so many at a time stay in the processor's cache


class State(NamedTuple):
    """All that must be read to know whether an index is up to date."""

    embedder: str | None
    removals: int
    last_document: int
    last_vector: int


class Collection(NamedTuple):
    id: int
    source: str
    kind: str
    language: str
    trust: str
    cultures: str
    """The codes on its first document. A graph's documents all have the same."""

    def is_in(self, languages: Iterable[str]) -> bool:
        return not {self.language, self.language.partition("-")[0]}.isdisjoint(languages)


@dataclass(frozen=True)
class Contents:
    """What the knowledge base holds, in outline."""

    state: State = State(None, -1, 0, 0)  # noqa: RUF009
    collections: Sequence[Collection] = ()
    cultures: dict[str, Culture] = field(default_factory=dict)


def _none(dtype: type, *shape: int) -> Any:
    return field(default_factory=lambda: np.zeros((0, *shape), dtype))


@dataclass(frozen=True)
class Index:
    """Arrays with a row for each of a culture's documents, in the order of their IDs."""

    state: State = State(None, -1, 0, 0)  # noqa: RUF009
    ids: NDArray[np.int64] = _none(np.int64)  # noqa: RUF009
    collections: NDArray[np.int64] = _none(np.int64)  # noqa: RUF009
    lengths: NDArray[np.int32] = _none(np.int32)  # noqa: RUF009
    postings: NDArray[np.uint64] = _none(np.uint64)  # noqa: RUF009
    """Sorted. Each has a term in its high half and a row in its low half."""
    vectors: Bytes = _none(np.int8, 0)  # noqa: RUF009
    scales: Floats = _none(np.float32)  # noqa: RUF009
    """NaN for a document that is not embedded yet."""
    signs: NDArray[np.uint64] = _none(np.uint64, 0)  # noqa: RUF009
    """A bit for each dimension. A column for each document, since that scans faster."""
    priors: Floats | None = None
    """What is added to each row's score, where some are known to be asked about more."""

    @classmethod
    def of_terms(cls, first_id: int, collection: int, terms: Sequence[set[int]]) -> "Index":
        """For documents that are in no database, given by the terms of each."""
        rows, lengths = np.arange(len(terms)), np.array(list(map(len, terms)), np.int32)
        hashes = np.fromiter(chain.from_iterable(terms), np.uint64)
        return cls(
            ids=first_id + rows,
            collections=np.full(len(terms), collection),
            lengths=lengths,
            postings=np.sort(hashes << 32 | np.repeat(rows, lengths).astype(np.uint64)),
            vectors=np.zeros((len(terms), 0), np.int8),
            scales=np.full(len(terms), np.nan, np.float32),
        )

    def with_vectors(self, vectors: Bytes) -> "Index":
        return replace(self, vectors=vectors, scales=scales_of(vectors), signs=_signs(vectors))

    def similarities(self, query: Floats, rows: Rows) -> Floats:
        """The cosine of each row with the query; NaN where there is no vector."""
        dots = np.zeros(len(rows), np.float32)
        for at in range(0, len(rows) if self.vectors.size else 0, CACHED_ROWS):
            part = slice(at, at + CACHED_ROWS)
            np.vecdot(self.vectors[rows[part]].astype(np.float32), query, out=dots[part])
        return dots * self.scales[rows]

    def likely_nearest(self, query: Floats, allowed: NDArray[np.bool_], about: int) -> Rows:
        """About so many rows whose signs agree most with the query's: a fast, rough first pass."""
        candidates = allowed & ~np.isnan(self.scales)
        if np.count_nonzero(candidates) <= about:
            return np.flatnonzero(candidates)
        distances = np.zeros(len(self.ids), np.uint16)
        wanted = _signs(query[None])
        for at in range(0, len(distances), CACHED_SIGNS):
            part = slice(at, at + CACHED_SIGNS)
            np.bitwise_count(self.signs[:, part] ^ wanted).sum(0, np.uint16, distances[part])
        sample = np.sort(distances[::8][candidates[::8]], kind="stable")
        limit = sample[about // 8] if len(sample) > about // 8 else distances.max()
        return np.flatnonzero(candidates & (distances <= limit))

    def containing(self, words: Sequence[frozenset[int]]) -> list[Rows]:
        """For each word, the rows filed under any of its terms."""
        terms = np.array([term for word in words for term in word], np.uint64) << 32
        owners = np.repeat(np.arange(len(words)), [len(word) for word in words])
        starts = self.postings.searchsorted(terms)
        ends = self.postings.searchsorted(terms | 0xFFFFFFFF)
        found = [np.zeros(0, np.intp)] * len(words)
        for at in np.flatnonzero(ends > starts):
            rows = self.postings[starts[at] : ends[at]].view(np.int64) & 0xFFFFFFFF
            earlier = found[owners[at]]
            found[owners[at]] = union(earlier, rows) if len(earlier) else rows
        return found

    @cached_property
    def held(self) -> frozenset[int]:
        """The collections that it has documents of."""
        return frozenset(np.unique(self.collections).tolist())

    @property
    def complete(self) -> bool:
        """Whether every document has its vector."""
        return not np.isnan(self.scales).any()

    @property
    def size(self) -> int:
        return self.postings.nbytes + self.vectors.nbytes + self.signs.nbytes + 24 * len(self.ids)


class Indexes:
    """Keeps indexes up to date with the file, whichever process writes to it."""

    def __init__(self, db: Database, catalogue: Catalogue) -> None:
        self._db = db
        self._catalogue = catalogue
        self._contents = Contents()
        self._indexes: OrderedDict[Codes, Index] = OrderedDict()
        self._lock = threading.Lock()

    def contents(self) -> Contents:
        contents = self._contents
        with self._db.snapshot() as connection:
            state = _state(connection)
            if state._replace(last_vector=0) != contents.state._replace(last_vector=0):
                rows = connection.execute("""
                    SELECT id, source, c.kind, language, trust,
                        (SELECT cultures FROM documents WHERE collection = c.id LIMIT 1)
                    FROM collections c JOIN sources ON name = source""")
                collections = [Collection(*row) for row in rows]
                contents = self._contents = Contents(state, collections, self._catalogue.cultures())
        return contents

    def open(self, wanted: Sequence[Codes]) -> list[Index]:
        """These indexes, as the file stands now."""
        with self._lock, self._db.snapshot() as connection:
            state = _state(connection)
            if any(index.state.removals != state.removals for index in self._indexes.values()):
                self._indexes.clear()
            for codes in wanted:
                index = self._indexes.pop(codes, None) or Index()
                if index.state != state:
                    index = _with_new_documents(index, codes, connection)
                    index = replace(_with_new_vectors(index, codes, state, connection), state=state)
                    self._make_room(index.size, keep=wanted)
                self._indexes[codes] = index
            return [self._indexes[codes] for codes in wanted]

    def _make_room(self, size: int, *, keep: Sequence[Codes]) -> None:
        excess = size + sum(index.size for index in self._indexes.values()) - MEMORY_BYTES
        for codes in list(self._indexes):
            if excess > 0 and codes not in keep:
                excess -= self._indexes.pop(codes).size


def scales_of(vectors: Bytes) -> Floats:
    """What makes each a unit vector."""
    return np.asarray(1 / np.linalg.norm(vectors.astype(np.float32), axis=1).clip(min=1))


def union(*rows: Rows) -> Rows:
    """`np.union1d`, several times as fast on rows that are sorted already."""
    merged = np.sort(np.concatenate(rows), kind="stable")
    return merged[np.diff(merged, prepend=-1) > 0]


def _state(connection: Connection) -> State:
    row = connection.execute("""
        SELECT embedder, removals, (SELECT ifnull(max(id), 0) FROM documents),
            (SELECT ifnull(max(id), 0) FROM document_vectors)
        FROM knowledge_state""").fetchone()
    return State(*row)


def _filed_under(codes: Codes) -> str:
    return RULES_FOR_ALL if codes == (EVERYWHERE.code,) else FILED_UNDER


def _with_new_documents(index: Index, codes: Codes, connection: Connection) -> Index:
    new_ones = f"IN ({_filed_under(codes)} AND document > :last)" if codes else "> :last"
    cursor = connection.execute(
        f"SELECT * FROM document_terms WHERE document {new_ones} ORDER BY document",
        {"last": index.state.last_document, "codes": json.dumps(codes)},
    )
    ids, collections, lengths, postings = array("q"), array("q"), array("i"), bytearray()
    for page in _pages(cursor):
        page_ids, page_collections, terms = zip(*page, strict=True)
        page_lengths = [len(packed) // 4 for packed in terms]
        rows = np.arange(len(page), dtype=np.uint64) + len(index.ids) + len(ids)
        hashes = np.frombuffer(b"".join(terms), "<u4").astype(np.uint64)
        postings += (hashes << 32 | np.repeat(rows, page_lengths)).data
        ids.extend(page_ids)
        collections.extend(page_collections)
        lengths.extend(page_lengths)
    if not ids:
        return index
    new, old = np.frombuffer(postings, np.uint64), index.postings
    new.sort()
    return Index(
        state=index.state,
        ids=np.concatenate([index.ids, ids]),
        collections=np.concatenate([index.collections, collections]),
        lengths=np.concatenate([index.lengths, lengths]),
        postings=np.insert(old, old.searchsorted(new), new) if len(old) else new,
        vectors=np.pad(index.vectors, [(0, len(ids)), (0, 0)]),
        scales=np.pad(index.scales, (0, len(ids)), constant_values=np.nan),
        signs=np.pad(index.signs, [(0, 0), (0, len(ids))]),
    )


def _with_new_vectors(index: Index, codes: Codes, state: State, connection: Connection) -> Index:
    """Fills rows in place. A search that is under way ignores a row until its scale is set."""
    if index.complete:
        return index
    if not codes:
        new_ones = "id > :last"
    elif state.last_vector - index.state.last_vector < len(index.ids):  # scan whichever are fewer
        new_ones = f"id > :last AND EXISTS ({_filed_under(codes)} AND document = v.document)"
    else:
        new_ones = f"+id > :last AND document IN ({_filed_under(codes)})"
    cursor = connection.execute(
        f"SELECT document, scale, vector FROM document_vectors v WHERE {new_ones}",
        {"last": index.state.last_vector, "codes": json.dumps(codes)},
    )
    for page in _pages(cursor):
        ids, scales, packed = zip(*page, strict=True)
        vectors = np.frombuffer(b"".join(packed), np.int8).reshape(len(page), -1)
        signs, rows = _signs(vectors), index.ids.searchsorted(ids)
        if not index.vectors.size:
            index = replace(
                index,
                vectors=np.zeros((len(index.ids), vectors.shape[1]), np.int8),
                signs=np.zeros((len(signs), len(index.ids)), np.uint64),
                scales=index.scales.copy(),
            )
        index.vectors[rows], index.signs[:, rows], index.scales[rows] = vectors, signs, scales
    return index


def _pages(cursor: Cursor) -> Iterator[list[Any]]:
    cursor.row_factory = None  # plain tuples are faster
    return iter(lambda: cursor.fetchmany(PAGE), [])


def _signs(vectors: NDArray[Any]) -> NDArray[np.uint64]:
    bits = np.pad(vectors > 0, [(0, 0), (0, -vectors.shape[1] % 64)])
    return np.packbits(bits, axis=1).view(np.uint64).T
