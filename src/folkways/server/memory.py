"""What the proxy keeps between the turns of a conversation, and across restarts.

Each value is filed and encrypted under a secret that only the conversation's parties have: its own
text, or a response's ID. The secret is never stored, so the file alone shows nothing of either.
"""

import hashlib
import json
import logging
import secrets
import sqlite3
import threading
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from folkways.resources import cache_folder
from folkways.workspace import Workspace

log = logging.getLogger(__name__)

FILE = "conversations.db"  # not the workspace's database, which a writer can hold for minutes
DAYS_KEPT = 30  # since it was last used. OpenAI keeps a response for as long
SWEPT_AT_ONCE = 16  # expired rows, with each write, so that no request waits for a whole day's
AT_HAND_BYTES = 16_000_000  # every request of a conversation asks for all of its turns again
NONCE_BYTES = 12
SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS kept (id BLOB PRIMARY KEY, day INTEGER, value BLOB);
    CREATE INDEX IF NOT EXISTS kept_by_day ON kept (day);
"""


class Memory:
    """Safe to share between threads and processes. A fault of the disk costs no one a reply."""

    def __init__(self, path: Path | str) -> None:
        self.failure: str | None = None
        """Why the last write failed, if it did."""
        self.is_stopgap = False
        """Whether it stands in for a file that should have worked."""
        self._path = path
        self._lock = threading.Lock()
        self._at_hand: dict[bytes, tuple[int, Any]] = {}
        self._room = AT_HAND_BYTES
        self._db = sqlite3.connect(path, check_same_thread=False)
        self._db.executescript(SCHEMA)

    @classmethod
    def of(cls, ws: Workspace) -> "Memory":
        """In the workspace. The servers of a read-only copy share one in the user's cache."""
        path = ws.path / FILE
        if ws.db.read_only:
            name = hashlib.sha256(bytes(ws.path.resolve())).hexdigest()[:16]
            path = cache_folder() / "conversations" / f"{name}.db"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            return cls(path)
        except (OSError, sqlite3.Error) as error:
            log.warning(
                "Cannot use %s (%s), so the evidence of earlier turns will be lost at a restart. "
                "Delete that file, or set FOLKWAYS_CACHE to a folder that can be written to.",
                path,
                error,
            )
            memory = cls(":memory:")
            memory.is_stopgap = not ws.db.read_only  # a read-only disk is the operator's own choice
            return memory

    def keep(self, under: Iterable[bytes], value: Any) -> None:
        """Under each of these secrets that is not empty."""
        under = list(filter(None, under))
        plain, today = zlib.compress(json.dumps(value).encode(), 1), _today()
        rows = []
        for id_, cipher in map(_derived, under):
            nonce = secrets.token_bytes(NONCE_BYTES)
            rows.append((id_, today, nonce + AESGCM(cipher).encrypt(nonce, plain, None)))
        with self._using() as db:
            db.executemany("INSERT OR REPLACE INTO kept VALUES (?, ?, ?)", rows)
            db.execute(
                "DELETE FROM kept WHERE rowid IN (SELECT rowid FROM kept WHERE day < ? LIMIT ?)",
                [today - DAYS_KEPT, SWEPT_AT_ONCE],
            )
            db.commit()
            for secret in under:
                self._at_hand.pop(secret, None)
            self.failure = None

    def forget(self, secret: bytes) -> None:
        with self._using() as db:
            db.execute("DELETE FROM kept WHERE id = ?", [_derived(secret)[0]])
            self._at_hand.pop(secret, None)

    def recall(self, under: Iterable[bytes]) -> Any:
        """The value under the first of these secrets that has one, or None. Do not change it."""
        for secret in filter(None, under):
            day, value = self._at_hand.get(secret, (0, None))
            if day == _today() or (value := self._read(secret)) is not None:
                return value
        return None

    def _read(self, secret: bytes) -> Any:
        id_, cipher = _derived(secret)
        with self._using() as db:
            for day, sealed in db.execute("SELECT day, value FROM kept WHERE id = ?", [id_]):
                packed = AESGCM(cipher).decrypt(sealed[:NONCE_BYTES], sealed[NONCE_BYTES:], None)
                if day < (today := _today()):
                    db.execute("UPDATE kept SET day = ? WHERE id = ?", [today, id_])
                plain = zlib.decompress(packed)
                if (size := len(secret) + len(plain)) > self._room:
                    self._at_hand, self._room = {}, AT_HAND_BYTES
                self._at_hand[secret] = today, (value := json.loads(plain))
                self._room -= size
                return value
        return None

    @contextmanager
    def _using(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._db:
                yield self._db
        except (sqlite3.Error, InvalidTag) as error:
            if not self.failure:
                log.warning("Cannot use %s: %r", self._path, error)
            self.failure = repr(error)


def _derived(secret: bytes) -> tuple[bytes, bytes]:
    """A row's ID and its key. The one does not give away the other."""
    digest = hashlib.sha384(secret).digest()
    return digest[:16], digest[16:]


def _today() -> int:
    return int(time.time() // 86_400)
