"""Corrections as a search sees them. They lie over the documents, and change none.

A corrected text is found wherever the original would have been, and by its own words too. What
a study's raters rejected lies over a user's own corrections in turn, and changes none of those.
"""

import hashlib
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

import numpy as np

from folkways.cultures import Culture
from folkways.knowledge.bundle import Bundle, BundledGuide
from folkways.knowledge.catalogue import Catalogue
from folkways.knowledge.documents import Document, document_id, text_hash
from folkways.knowledge.index import Bytes, Contents, Index, Indexes
from folkways.knowledge.vectors import Vectors, quantised
from folkways.knowledge.words import document_terms
from folkways.store import Database

D = TypeVar("D", bound=Document)

FIRST_ROW = -(2**62)  # below the bundle's IDs
REWORDED = 0.5  # the share of their words that two wordings of one statement have in common


class Entry(NamedTuple):
    text: str | None
    source: str
    wording: str = ""
    """The original, if it is a bundled statement. No other is kept, lest it outlast its source."""
    stored_as: str = ""
    """The ID that it was made under, if an upgrade has since reworded the statement."""
    studies: tuple[str, ...] = ()
    """Those whose raters rejected it, if that is why it is hidden."""


class _Read(NamedTuple):
    changes: int
    own: dict[str, Entry]
    entries: dict[str, Entry]
    digest: str


@dataclass
class _Rewritten:
    """The corrected documents by their rows' IDs, and the indexes that were made of them."""

    entries: dict[str, Entry] | None = None
    contents: Contents | None = None
    documents: dict[int, Document] = field(default_factory=dict)
    indexes: dict[tuple[int, ...], Index] = field(default_factory=dict)


class Overlay:
    """Safe to share between threads. It sees another process's corrections at once."""

    def __init__(
        self, db: Database, catalogue: Catalogue, indexes: Indexes, bundle: Bundle, vectors: Vectors
    ) -> None:
        self._db = db
        self._catalogue = catalogue
        self._indexes = indexes
        self._bundle = bundle
        self._vectors = vectors
        self._lock = threading.Lock()
        self._read = _Read(-1, {}, {}, "")
        self._rewritten = _Rewritten()
        self._embedded: dict[tuple[str, ...], Bytes] = {}

    def entries(self) -> dict[str, Entry]:
        """All that are in force, by document ID: the user's own, oldest first, then studies'."""
        return self._latest().entries

    def own(self) -> dict[str, Entry]:
        """The user's own, even where a study's rejection lies over one."""
        return self._latest().own

    def rejections(self) -> Iterator[tuple[str, Entry]]:
        """Each study's, with the corrected text that its raters read, or None for the original."""
        rows = self._db.query("SELECT * FROM rejections WHERE NOT overruled ORDER BY study, id")
        for study, id_, text, source, wording, _ in rows:
            yield self.placed(id_, Entry(text, source, wording, studies=(study,)))

    def digest(self) -> str:
        return self._latest().digest

    def applied(self, documents: Iterable[D]) -> Iterator[D]:
        """Without what is hidden, and with each corrected text once, in its original's place."""
        entries, seen = self.entries(), set[str]()
        for document in documents:
            if (entry := entries.get(document.id)) is None:
                if not (entries and _has_step_among(document, entries)):
                    yield document
            elif entry.text is not None and document.id not in seen:
                seen.add(document.id)
                yield replace(document, text=entry.text, steps=(), corrected=True)

    def originals(self, id_: str) -> list[Document]:
        """The document with this ID, from each source that has it."""
        own = [one for one in self._catalogue.with_text_of(id_) if one.id == id_]
        return own + list(filter(None, [self._bundle.by_id(id_)]))

    def id_of(self, text: str, source: str) -> str | None:
        """That of the source's document which has these words, or is corrected to them."""
        stored = self._catalogue.with_text_of(document_id(text, ()))
        known: list[tuple[str, Document | Entry]] = [
            *((one.id, one) for one in stored),
            *self.entries().items(),
        ]
        return next((id_ for id_, one in known if (one.text, one.source) == (text, source)), None)

    def placed(self, id_: str, entry: Entry) -> tuple[str, Entry]:
        """Under the ID that its statement has in this release."""
        if not entry.wording or self._bundle.by_id(id_) or not (guide := self._guide(entry)):
            return id_, entry
        old = document_terms(entry.wording)

        def shared(statement: Document) -> float:
            return len(old & (new := document_terms(statement.text))) / len(old | new)

        nearest = max(guide.documents, key=shared)
        is_same = shared(nearest) >= REWORDED
        return (nearest.id, entry._replace(stored_as=id_)) if is_same else (id_, entry)

    def index(self, about: Callable[[Sequence[Culture]], bool]) -> Index | None:
        """That of the corrected documents whose cultures are wanted, if there are any."""
        with self._lock:
            now = self._current()
            rows = tuple(row for row, one in now.documents.items() if about(one.cultures))
            if rows and not (rows in now.indexes and now.indexes[rows].complete):
                now.indexes[rows] = self._index_of({row: now.documents[row] for row in rows})
            return now.indexes.get(rows)

    def fetch(self, rows: Iterable[int]) -> dict[int, Document]:
        documents = self._rewritten.documents
        return {row: documents[row] for row in rows if row in documents}

    def _latest(self) -> _Read:
        ((changes,),) = self._db.query("SELECT corrections FROM knowledge_state")
        if changes != (read := self._read).changes:
            rows = self._db.query("SELECT * FROM corrections ORDER BY rowid")
            own = dict(self.placed(id_, Entry(*rest)) for id_, *rest in rows)
            entries = own | _hidden_by(self.rejections(), own)
            texts = repr(sorted((id_, entry.text) for id_, entry in entries.items()))
            digest = hashlib.sha256(texts.encode()).hexdigest()[:8] if entries else ""
            read = self._read = _Read(changes, own, entries, digest)
        return read

    def _current(self) -> _Rewritten:
        entries = self.entries()
        contents = self._indexes.contents() if entries else None
        if self._rewritten.entries is not entries or self._rewritten.contents is not contents:
            documents = {
                _row(id_, one): replace(one, id=id_, text=entry.text, steps=(), corrected=True)
                for id_, entry in entries.items()
                if entry.text
                for one in self.originals(id_) or self._dropped(entry)
            }
            self._rewritten = _Rewritten(entries, contents, dict(sorted(documents.items())))
        return self._rewritten

    def _dropped(self, entry: Entry) -> list[Document]:
        """An upgrade may drop a bundled statement. What a user wrote in its place still holds."""
        guide = self._guide(entry)
        return [replace(guide.documents[0], cues=(), terms=(), topic="")] if guide else []

    def _guide(self, entry: Entry) -> BundledGuide | None:
        return next((one for one in self._bundle.guides if one.source == entry.source), None)

    def _index_of(self, documents: dict[int, Document]) -> Index:
        contents = self._indexes.contents()
        collections = {
            (one.source, one.kind, one.language): one.id
            for one in (*contents.collections, *self._bundle.collections)
        }
        own = list(documents.values())
        terms = [document_terms(" ".join([one.text, *one.cues]), one.language) for one in own]
        filed = [collections.get((one.source, one.kind, one.language), 0) for one in own]
        index = Index.of_terms(0, 0, terms)
        index = replace(index, ids=np.array(list(documents)), collections=np.array(filed))
        if not (contents.state.embedder or self._bundle.guides):
            return index
        keys = [(self._vectors.name, one.text, *one.cues) for one in own]
        if new := [key for key in keys if key not in self._embedded]:
            if (made := self._vectors.of_documents([key[1:] for key in new])) is None:
                return index
            self._embedded |= dict(zip(new, quantised(made), strict=True))
        return index.with_vectors(np.array([self._embedded[key] for key in keys]))


def _hidden_by(rejections: Iterable[tuple[str, Entry]], own: dict[str, Entry]) -> dict[str, Entry]:
    """A rejection is of the words that raters read, and holds while those would be served."""
    hidden: dict[str, Entry] = {}
    for id_, rated in rejections:
        if (rated.text and rated.text == own[id_].text) if id_ in own else not rated.text:
            others = hidden[id_].studies if id_ in hidden else ()
            hidden[id_] = rated._replace(text=None, studies=others + rated.studies)
    return hidden


def _row(id_: str, original: Document) -> int:
    """Its ID in an index."""
    return FIRST_ROW + text_hash(f"{id_} {original.source}") % 2**60


def _has_step_among(path: Document, entries: dict[str, Entry]) -> bool:
    """A path tells its assertions in words of its own, so a wrong one cannot be put right there."""
    return any(document_id(step, path.cultures) in entries for step in path.steps)
