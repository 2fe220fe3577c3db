"""One SQLite file, shared safely between threads and processes."""

import logging
import shutil
import sqlite3
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

from filelock import FileLock

from folkways.errors import WorkspaceError

log = logging.getLogger(__name__)

MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))
FORMAT_VERSION = len(MIGRATIONS)
APPLICATION_ID = int.from_bytes(b"FOLK")
HEADER_BYTES = 100
PRIVATE = "folkways-upgraded-"
WRITER_PATIENCE_SECONDS = 600  # long enough to outwait another process loading a large dataset

ADVICE = {
    "SQLITE_FULL": "The disk is full. Free some space and repeat the command; the work is kept.",
    "SQLITE_IOERR": "The disk may be full. Free some space and repeat the command.",
    "SQLITE_BUSY": "Another process is writing to it. Repeat the command when that one is done.",
    "SQLITE_READONLY": "Make it writable, or choose another folder with --workspace.",
    "SQLITE_CANTOPEN": "Check the folder's permissions, or choose another with --workspace.",
    "SQLITE_CORRUPT": "It is damaged. Restore a copy, or choose another folder with --workspace.",
    "SQLITE_NOTADB": "It is damaged. Restore a copy, or choose another folder with --workspace.",
}

Parameters = Sequence[Any] | Mapping[str, Any]


class Database:
    """Opens the file, and makes or upgrades its tables. Each thread gets its own connection."""

    def __init__(self, path: Path) -> None:
        self.path = self._file = path
        self._local = threading.local()
        self._writer = threading.RLock()  # threads queue here far faster than SQLite polls
        version = 0 if self._is_blank() else self._version()
        if version < FORMAT_VERSION:
            if version and self.setting("read_only"):
                self._go_private()
            self._migrate()
        self.read_only = self.setting("read_only") is not None

    @property
    def files(self) -> list[Path]:
        """This file, SQLite's own beside it, and the workspace's settings."""
        return [self.path.with_suffix(end) for end in (".db", ".db-wal", ".db-shm", ".toml")]

    def query(self, sql: str, parameters: Parameters = ()) -> list[sqlite3.Row]:
        """Every row of a read. Inside a transaction, it sees that transaction's writes."""
        with self._explained():
            return self._connection.execute(sql, parameters).fetchall()

    def execute(self, sql: str, parameters: Parameters = ()) -> None:
        """A single write."""
        with self.transaction() as connection:
            connection.execute(sql, parameters)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Write all or nothing. A transaction inside another is part of the outer one."""
        if self.read_only:
            raise WorkspaceError(
                f"{self.path.parent} is a read-only copy. Change the original, or make a copy "
                "that can be changed with: folkways copy DIR --writable"
            )
        with self._writer, self._begun("BEGIN IMMEDIATE") as connection:
            yield connection

    def scrub(self) -> None:
        """Wipe what was deleted or overwritten, which lingers in free pages and in the log.

        It does nothing inside a transaction, whose deletions may yet be undone.
        """
        if self._connection.in_transaction:
            return
        with self._writer:
            self.query("VACUUM")
            ((busy, _, _),) = self.query("PRAGMA wal_checkpoint(TRUNCATE)")
        if busy:
            log.warning(
                "What was deleted stays in the files of %s until every program has closed it.",
                self.path.parent,
            )

    def finish_migration(self, mark: str, work: Callable[[], bool]) -> None:
        """Do what SQL could not, if a migration left the setting `mark`, until `work` succeeds."""
        if not self.setting(mark):
            return
        read_only, self.read_only = self.read_only, False  # such a copy is our private one by now
        with self.transaction():
            if self.setting(mark) and work():
                self.set(mark, None)
        self.read_only = read_only

    @contextmanager
    def snapshot(self) -> Iterator[sqlite3.Connection]:
        """Several reads that see one state of the file, whatever others write meanwhile."""
        with self._begun("BEGIN") as connection:
            yield connection

    def setting(self, name: str) -> str | None:
        rows = self.query("SELECT value FROM settings WHERE name = ?", [name])
        return rows[0]["value"] if rows else None

    def set(self, name: str, value: str | None) -> None:
        """Keep a setting, or with None forget it."""
        if value is None:
            self.execute("DELETE FROM settings WHERE name = ?", [name])
        else:
            self.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", [name, value])

    def copy_to(self, path: Path, *, read_only: bool) -> None:
        """Write the file as it is at one moment, while others go on using it."""
        if damage := self.problems():  # a backup copies pages without reading what is in them
            raise WorkspaceError(f"{self.path} is damaged ({damage[0]}), so nothing was copied.")
        with self._explained(path), closing(sqlite3.connect(path, isolation_level=None)) as copy:
            self._connection.backup(copy)
            copy.execute("DELETE FROM settings WHERE name = 'read_only'")
            if read_only:
                copy.execute("INSERT INTO settings VALUES ('read_only', 'true')")
            # Without a write-ahead log, readers need no file of their own beside it.
            copy.execute(f"PRAGMA journal_mode = {'DELETE' if read_only else 'WAL'}")

    def problems(self) -> list[str]:
        """What SQLite finds wrong with the file, after reading all of it."""
        found = (" ".join(row[0].split()) for row in self.query("PRAGMA integrity_check(5)"))
        damage = [problem for problem in found if problem != "ok"]
        orphans = {row["table"] for row in self.query("PRAGMA foreign_key_check")}
        return damage + [f"rows of {table} refer to rows that are gone" for table in orphans]

    def close(self) -> None:
        """Close this thread's connection. Those of other threads close as the threads end."""
        if connection := self._local.__dict__.pop("connection", None):
            connection.close()

    @property
    def _connection(self) -> sqlite3.Connection:
        connection: sqlite3.Connection | None = getattr(self._local, "connection", None)
        if connection is None:
            connection = sqlite3.connect(
                self._file, timeout=WRITER_PATIENCE_SECONDS, isolation_level=None
            )
            connection.row_factory = sqlite3.Row
            connection.execute("PRAGMA foreign_keys = ON")
            connection.execute("PRAGMA synchronous = NORMAL")
            self._local.connection = connection
        return connection

    @contextmanager
    def _begun(self, begin: str) -> Iterator[sqlite3.Connection]:
        with self._explained():
            connection = self._connection
            if connection.in_transaction:
                yield connection
                return
            connection.execute(begin)
            with connection:
                yield connection

    @contextmanager
    def _explained(self, path: Path | None = None) -> Iterator[None]:
        """Translate the failures that a user can mend. Any other is a bug, and stays as it is."""
        try:
            yield
        except sqlite3.DatabaseError as error:
            family = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
            if family not in ADVICE:
                raise
            problem = f"Cannot use {path or self.path}: {error}."
            raise WorkspaceError(f"{problem} {ADVICE[family]}") from error

    def _is_blank(self) -> bool:
        """SQLite would take such a file for a new database, and delete the log beside it."""
        return _size(self.path) < HEADER_BYTES

    def _version(self) -> int:
        ((version, application, tables),) = self.query(
            "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_user_version, pragma_application_id"
        )
        if tables and application != APPLICATION_ID:
            raise WorkspaceError(
                f"{self.path} is another program's database. Choose another --workspace."
            )
        if version > FORMAT_VERSION:
            raise WorkspaceError(
                f"{self.path} has format {version}, and this Folkways reads up to "
                f"{FORMAT_VERSION}. Upgrade Folkways; the workspace is untouched."
            )
        return int(version)

    def _go_private(self) -> None:
        """Turn to a temporary copy. Older replicas may share this one, on a read-only disk too."""
        log.warning(
            "%s is a read-only copy in an older format, so each start upgrades a temporary copy. "
            "To save that time and space, make a new one with `folkways copy`.",
            self.path.parent,
        )
        _remove_abandoned_copies()
        self._folder = TemporaryDirectory(prefix=PRIVATE, ignore_cleanup_errors=True)
        self._in_use = FileLock(Path(self._folder.name, "in-use"), thread_local=False)
        self._in_use.acquire()
        private = Path(self._folder.name, "private.db")
        self.copy_to(private, read_only=True)
        self.close()
        self._file = private

    def _migrate(self) -> None:
        with FileLock(f"{self._file}.lock"), self._explained():
            # Under the lock, no other process is halfway through making the file.
            if self._is_blank() and (self.path.exists() or _size(Path(f"{self.path}-wal"))):
                raise WorkspaceError(
                    f"{self.path} has lost its contents, perhaps to a failed copy or a full disk. "
                    f"Restore a copy, or delete {self.path.name}* there to start afresh."
                )
            connection = self._connection
            connection.execute("PRAGMA journal_mode = WAL")
            for done in range(self._version(), FORMAT_VERSION):
                with connection:  # rolls back a migration that fails halfway
                    connection.executescript(
                        f"BEGIN IMMEDIATE; {MIGRATIONS[done].read_text(encoding='utf-8')}\n"
                        f"PRAGMA application_id = {APPLICATION_ID};"
                        f"PRAGMA user_version = {done + 1}; COMMIT;"
                    )


def _remove_abandoned_copies() -> None:
    """A server that is stopped by a signal cannot remove its own."""
    for file in Path(gettempdir()).glob(f"{PRIVATE}*/private.db"):
        with suppress(OSError), FileLock(file.with_name("in-use"), timeout=0):
            shutil.rmtree(file.parent)


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
