"""Embedding documents and queries, always with the one embedder that the workspace remembers."""

import json
import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import lru_cache

import numpy as np

from folkways.embeddings.cluster import Cluster
from folkways.embeddings.embedders import DEFAULT_EMBEDDER, Embedder, embed_as, embed_cued, for_bulk
from folkways.errors import FolkwaysError, ModelError, WorkspaceError
from folkways.knowledge.index import Bytes, Floats, scales_of
from folkways.knowledge.words import Weighted
from folkways.progress import OnProgress, Progress, silent
from folkways.store import Database

BATCH = 256  # the most that a kill can lose
BULK = 20_000  # so many documents repay starting a GPU
SECONDS_BEFORE_RETRY = 60

logger = logging.getLogger(__name__)


class Vectors:
    def __init__(
        self, db: Database, *, configured: str | None, open_embedder: Callable[[str], Embedder]
    ) -> None:
        self._db = db
        self._configured = configured
        self._open = lru_cache(maxsize=None)(open_embedder)
        self._embed_query = lru_cache(maxsize=256)(self._embed_new_query)
        self._retry_at = 0.0
        self._failure = ""
        self._warned: set[str] = set()
        self._lock = threading.Lock()

    @property
    def name(self) -> str:
        """The embedder of the stored vectors, else that of folkways.toml, else the default."""
        remembered = self._remembered()
        if remembered and self._configured not in (None, remembered):
            self.warn_once(
                f"folkways.toml names the embedder {self._configured}, but this workspace was "
                f"embedded with {remembered}, which stays in use. "
                "To switch, run: folkways kb index --rebuild"
            )
        return remembered or self._configured or DEFAULT_EMBEDDER

    @property
    def embedder(self) -> Embedder:
        return self._open(self.name)

    def query(self, text: str) -> Floats | None:
        """A query's vector, or None, after one warning, if the embedder cannot be used."""
        return self._attempt(lambda name: self._embed_query(name, text))

    def of_documents(self, documents: Sequence[Sequence[str]]) -> Floats | None:
        """The same for documents that are not stored, each given as its text and its cues."""
        return self._attempt(lambda name: embed_cued(self._open(name), documents))

    def blend(self, texts: Weighted) -> Floats | None:
        """One vector for a query in several parts."""
        vectors = {text: vector for text in texts if (vector := self.query(text)) is not None}
        return blended(texts, vectors) if len(vectors) == len(texts) else None

    def try_out(self) -> None:
        """Raise the embedder's error, unless it works now."""
        try:
            self._embed_new_query(self.name, "a trial")
        except FolkwaysError as error:
            self._rest_after(error)
            raise
        self._retry_at = 0.0

    def check(self) -> None:
        """Raise the embedder's error, if queries have lately had to do without it."""
        if time.monotonic() < self._retry_at:
            raise ModelError(self._failure)

    def pending(
        self, sources: Sequence[str], cultures: Sequence[str] | None = None
    ) -> dict[int, int]:
        """The documents that have no vector yet: each one's length, by its ID."""
        rows = self._db.query(
            """SELECT d.id, length(text) + length(cues)
            FROM collections c JOIN documents d ON d.collection = c.id
            WHERE source IN (SELECT value FROM json_each(?1))
                AND NOT EXISTS (SELECT 1 FROM document_vectors WHERE document = d.id)
                AND (?2 IS NULL OR d.id IN (SELECT document FROM document_cultures
                    WHERE culture IN (SELECT value FROM json_each(?2))))
            ORDER BY d.id""",
            [json.dumps(sources), None if cultures is None else json.dumps(cultures)],
        )
        return dict(map(tuple, rows))

    def embed(
        self,
        ids: Sequence[int],
        on_progress: OnProgress | None = None,
        cluster: Cluster | None = None,
    ) -> int:
        """Embed these documents, committing as it goes. Returns how many that was."""
        if not ids:
            return 0
        name, done = self.name, 0
        report = on_progress or silent
        report(Progress("Embedding", 0, len(ids)))
        if cluster:
            embedded = cluster.embed(self._open(name), self._batches(ids))
        else:
            embedder = for_bulk(self._open(name)) if len(ids) >= BULK else self._open(name)
            embedded = (
                ([*texts], embed_cued(embedder, [*texts.values()])) for texts in self._batches(ids)
            )
        with closing(embedded):
            for batch, vectors in embedded:
                self._store(name, batch, vectors)
                done += len(batch)
                report(Progress("Embedding", done, len(ids)))
        return done

    def forget(self) -> None:
        """Drop every vector, once the embedder that will replace them has shown that it works."""
        self._open(self._configured or DEFAULT_EMBEDDER).embed(["a trial"])
        with self._db.transaction() as connection:
            connection.execute("DELETE FROM document_vectors")
            connection.execute(
                "UPDATE knowledge_state SET embedder = NULL, removals = removals + 1"
            )

    def warn_of_words(self, cause: str) -> None:
        self.warn_once(f"Searching by words alone. {cause}", subject="words")

    def warn_once(self, message: str, *, subject: str = "") -> None:
        with self._lock:
            if (subject or message) not in self._warned:
                self._warned.add(subject or message)
                logger.warning("%s", message)

    def _attempt(self, embed: Callable[[str], Floats]) -> Floats | None:
        if time.monotonic() < self._retry_at:
            return None
        name = self.name
        try:
            return embed(name)
        except FolkwaysError as error:
            self._rest_after(error)
            self.warn_of_words(str(error))
            return None

    def _rest_after(self, error: FolkwaysError) -> None:
        self._retry_at, self._failure = time.monotonic() + SECONDS_BEFORE_RETRY, str(error)

    def _batches(self, ids: Sequence[int]) -> Iterator[dict[int, list[str]]]:
        """Each text and its cues by ID, unless another process has embedded or removed it."""
        for at in range(0, len(ids), BATCH):
            rows = self._db.query(
                """SELECT id, text, cues FROM documents d
                WHERE id IN (SELECT value FROM json_each(?))
                AND NOT EXISTS (SELECT 1 FROM document_vectors WHERE document = d.id)""",
                [json.dumps(ids[at : at + BATCH])],
            )
            if rows:
                yield {id_: [text, *json.loads(cues)] for id_, text, cues in rows}

    def _remembered(self) -> str | None:
        name: str | None = self._db.query("SELECT embedder FROM knowledge_state")[0][0]
        return name

    def _embed_new_query(self, name: str, text: str) -> Floats:
        try:
            vector: Floats = embed_as("query", self._open(name), [text])[0]
        except ModelError as error:  # a server may quote its input, and this is logged
            error.args = (str(error).replace(text, "…") if len(text) > 7 else str(error),)
            raise
        self._check_width(name, len(vector))
        return vector

    def _store(self, name: str, ids: list[int], vectors: Floats) -> None:
        codes = quantised(vectors)
        with self._db.transaction() as connection:
            if (remembered := self._remembered()) not in (None, name):
                raise WorkspaceError(
                    f"Another process has switched the embedder to {remembered}. "
                    "Repeat the command to go on with that one."
                )
            self._check_width(name, vectors.shape[1])
            connection.execute("UPDATE knowledge_state SET embedder = ?", [name])
            connection.executemany(
                "INSERT OR IGNORE INTO document_vectors"
                " SELECT NULL, id, ?, ? FROM documents WHERE id = ?",
                zip(scales_of(codes).tolist(), map(bytes, codes), ids, strict=True),
            )

    def _check_width(self, name: str, width: int) -> None:
        for (stored,) in self._db.query("SELECT length(vector) FROM document_vectors LIMIT 1"):
            if stored != width:
                raise ModelError(
                    f"{name} now gives vectors of {width} numbers, and those stored have {stored}. "
                    "To embed everything again, run: folkways kb index --rebuild"
                )


def quantised(vectors: Floats) -> Bytes:
    """As int8, which moves a cosine by about 0.0004 and takes a quarter of the room."""
    peaks = np.abs(vectors).max(axis=1, keepdims=True).clip(min=1e-9)
    return np.asarray(np.rint(vectors / peaks * 127), np.int8)


def blended(texts: Weighted, vectors: Mapping[str, Floats]) -> Floats:
    total = np.sum([weight * vectors[text] for text, weight in texts.items()], axis=0)
    return np.asarray(total / (np.linalg.norm(total) or 1), np.float32)
