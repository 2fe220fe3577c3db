"""The guides that ship in the package, searched beside a workspace's own documents.

Nothing of them is written to a workspace, so a read-only one has them too, and a newer package
brings newer ones. A guide is read, and embedded, when its culture is first asked about.
"""

import csv
import hashlib
import json
import logging
import threading
import zipfile
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from folkways.cultures import Culture
from folkways.embeddings.embedders import CUES_WEIGHT
from folkways.errors import InputError
from folkways.files import write_atomically
from folkways.knowledge.documents import BUNDLED, BUNDLED_LICENCE, Document, id_prefix
from folkways.knowledge.index import Bytes, Collection, Floats, Index
from folkways.knowledge.vectors import Vectors, quantised
from folkways.knowledge.words import document_terms
from folkways.progress import OnProgress, Progress, silent
from folkways.resources import cache_folder, resource

log = logging.getLogger(__name__)

CONTENTS, TERMS = "guides/contents.json", "terms.json"
LISTS = ("cues", "terms")  # the columns whose items are parted by |
MOST_STATEMENTS = 2**20  # in one guide
PRECEDENCE = 0.015  # of a score, over the next statement on the same situation
PROBE = "a trial"  # its vector tells apart two embedders that go by one name
SAME_EMBEDDER = 0.999  # the least cosine between two of its vectors; a server's vary a little
UNCHANGEABLE = (
    "The bundled guides are part of the package, and cannot be changed. To do without them, "
    "set bundled = false in folkways.toml."
)


@dataclass(eq=False, kw_only=True)
class BundledGuide:
    """Its collection and its documents have negative IDs, which no workspace gives out."""

    number: int
    path: Path
    culture: Culture
    source: str
    size: int = 0
    situations: int = 0
    model: str = ""
    checker: str = ""
    digest: str = ""
    _lock: threading.Lock = field(default_factory=threading.Lock)
    _embedded: dict[str, Index] = field(default_factory=dict)

    @cached_property
    def collection(self) -> Collection:
        return Collection(-self.number, self.source, "custom", "en", "normal", self.culture.code)

    def rows(self) -> Iterator[dict[str, Any]]:
        with self.path.open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file, dialect=csv.excel_tab):
                yield row | {n: tuple(filter(None, row.get(n, "").split("|"))) for n in LISTS}

    @cached_property
    def documents(self) -> list[Document]:
        return [
            Document(
                text=row["text"],
                cultures=(self.culture,),
                kind="custom",
                source=self.source,
                licence=BUNDLED_LICENCE,
                topic=row.get("situation", ""),
                cues=row["cues"],
                terms=row["terms"],
            )
            for row in self.rows()
        ]

    @cached_property
    def words(self) -> Index:
        """Its index without vectors."""
        terms = [document_terms(" ".join([one.text, *one.cues])) for one in self.documents]
        index = Index.of_terms(-self.number * MOST_STATEMENTS, self.collection.id, terms)
        return replace(index, priors=_priors(self.documents))

    def embedded(self, vectors: Vectors) -> Index:
        """Its whole index, or while the embedder cannot be used, that of its words."""
        name = vectors.name
        if name not in self._embedded:
            with self._lock:
                if name not in self._embedded and (found := self._vectors(vectors)) is not None:
                    self._embedded[name] = self.words.with_vectors(found)
        return self._embedded.get(name) or self.words

    def _vectors(self, vectors: Vectors) -> Bytes | None:
        """From the user's cache if they are there. Without a cache, each process makes its own."""
        if (probe := vectors.query(PROBE)) is None:
            return None
        recipe = f"{vectors.name} {CUES_WEIGHT}".encode() + self.path.read_bytes()
        name = f"{self.culture.code}-{hashlib.sha256(recipe).hexdigest()[:16]}.npz"
        path = cache_folder() / "guides" / name
        lock = FileLock(cache_folder() / "locks" / name)
        with suppress(OSError):
            lock.acquire()
        try:
            if (kept := _kept(path, probe)) is not None:
                return kept
            log.info("Embedding %s. That is done once.", self.source)
            made = vectors.of_documents([[one.text, *one.cues] for one in self.documents])
            if made is None:
                return None
            codes = quantised(made)
            with suppress(InputError), write_atomically(path) as file:
                np.savez(file, codes=codes, probe=probe)
            return codes
        finally:
            lock.release()


class Bundle:
    """Safe to share between threads. One that is not `wanted` has no guides."""

    def __init__(self, vectors: Vectors, *, wanted: bool) -> None:
        self._vectors = vectors
        self._folder = (contents := resource(CONTENTS)).parent
        table = contents.read_bytes() if wanted else b"{}"
        self.guides = [
            BundledGuide(
                number=number,
                path=self._folder / file,
                culture=Culture(*entry.pop("culture")),
                **entry,
            )
            for number, (file, entry) in enumerate(json.loads(table).items(), 1)
        ]
        self.collections = [guide.collection for guide in self.guides]
        self.digest = hashlib.sha256(table).hexdigest() if self.guides else ""
        self._by_code = {guide.culture.code: guide for guide in self.guides}

    def named(self, names: Container[str | None]) -> list[BundledGuide]:
        """By their sources, of which `bundled` stands for all."""
        return [one for one in self.guides if BUNDLED in names or one.source in names]

    def of(self, codes: Iterable[str]) -> list[BundledGuide]:
        return [self._by_code[code] for code in codes if code in self._by_code]

    def index(self, guide: BundledGuide) -> Index:
        return guide.embedded(self._vectors)

    def embed(self, guides: Sequence[BundledGuide], on_progress: OnProgress | None) -> int:
        """Embed these ahead of need, and return the number of their statements."""
        done, total = 0, sum(guide.size for guide in guides)
        for guide in guides:
            if not self.index(guide).complete:
                self._vectors.check()
            done += guide.size
            (on_progress or silent)(Progress("Embedding", done, total))
        return done

    def fetch(self, ids: Sequence[int]) -> dict[int, Document]:
        """Those of these documents that are the bundle's."""
        places = {id_: divmod(id_, MOST_STATEMENTS) for id_ in ids}
        return {
            id_: self.guides[-number - 1].documents[row]
            for id_, (number, row) in places.items()
            if -len(self.guides) <= number < 0
        }

    def by_id(self, id_: str) -> Document | None:
        guides = (one for one in self.guides if id_.startswith(f"{id_prefix(one.culture.code)}-"))
        return next((one for guide in guides for one in guide.documents if one.id == id_), None)

    def terms(self) -> dict[str, list[Any]]:
        """The guides' local terms, as `Lexicon` learnt them when they were packed."""
        return json.loads((self._folder / TERMS).read_bytes()) if self.guides else {}


def _priors(documents: Sequence[Document]) -> Floats:
    """A situation begins with its best-known customs. On average, a statement gains nothing."""
    situations = groupby(documents, lambda one: one.topic or one.id)
    places = np.array([n for _, own in situations for n, _ in enumerate(own)], np.float32)
    return np.asarray(PRECEDENCE * (places.mean() - places), np.float32)


def _kept(path: Path, probe: Floats) -> Bytes | None:
    with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile), np.load(path) as kept:
        if kept["probe"].shape == probe.shape and kept["probe"] @ probe >= SAME_EMBEDDER:
            return np.asarray(kept["codes"])
    return None
