"""The vectors of a graph's actions, each computed once and kept in the workspace."""

import json
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from folkways.embeddings.embedders import Embedder
from folkways.models.server import ServerEmbedder
from folkways.store import Database

BATCH = 100
STORED = np.dtype("<f2")


class ActionVectors:
    """Embeds actions in batches, and asks the workspace for each before it asks the embedder."""

    def __init__(self, db: Database, embedder: Embedder) -> None:
        self._db = db
        self._embedder = embedder
        # Two servers may each have their own model of one name.
        place = f" at {embedder.endpoint}" if isinstance(embedder, ServerEmbedder) else ""
        self._name = embedder.name + place
        self._known: dict[str, bytes] = {}
        self._waiting: dict[str, None] = {}

    def prefetch(self, actions: Iterable[str]) -> None:
        """Embed while other replies are still on their way, and not after the last has come."""
        self._waiting |= {action: None for action in actions if action not in self._known}
        if len(self._waiting) >= BATCH:
            self._fetch()

    def of(self, actions: Sequence[str]) -> NDArray[np.float32]:
        """A unit row for each action, always as stored, so that a replay sees the same numbers."""
        self.prefetch(actions)
        self._fetch()
        rows = np.frombuffer(b"".join(self._known[action] for action in actions), STORED)
        return rows.reshape(len(actions), -1).astype(np.float32)

    def _fetch(self) -> None:
        name, waiting = self._name, list(self._waiting)
        stored = self._db.query(
            "SELECT text, vector FROM embeddings"
            " WHERE embedder = ? AND text IN (SELECT value FROM json_each(?))",
            [name, json.dumps(waiting, ensure_ascii=False)],
        )
        self._known |= {row["text"]: row["vector"] for row in stored}
        if new := [action for action in waiting if action not in self._known]:
            vectors = [row.tobytes() for row in self._embedder.embed(new).astype(STORED)]
            self._known |= zip(new, vectors, strict=True)
            with self._db.transaction() as connection:
                connection.executemany(
                    "INSERT OR IGNORE INTO embeddings VALUES (?, ?, ?)",
                    [(name, action, self._known[action]) for action in new],
                )
        self._waiting = {}
