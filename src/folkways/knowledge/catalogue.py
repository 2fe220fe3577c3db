"""The documents and their sources, as SQLite keeps them."""

import hashlib
import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from typing import get_args

from folkways.cultures import Culture
from folkways.errors import InputError, unknown_name
from folkways.knowledge.documents import Document, Trust
from folkways.knowledge.writer import Change, Writer, after_removal, keep_cues
from folkways.store import Database

PAGE = 2000
DOCUMENTS = """
    SELECT d.id, text, cultures, language, c.kind, source, d.licence, address, topic, steps, cues,
        terms, trust
    FROM documents d CROSS JOIN collections c ON c.id = d.collection
        CROSS JOIN sources s ON s.name = source
"""
NEXT_PAGE = f"""
    {DOCUMENTS} WHERE collection = ?1 AND d.id > ?2 AND (
        ?3 IS NULL
        OR EXISTS (SELECT 1 FROM document_cultures WHERE culture = ?3 AND document = d.id)
    ) ORDER BY d.id LIMIT {PAGE}
"""


@dataclass(frozen=True, kw_only=True)
class SourceSummary:
    name: str
    kind: str
    """As given to `kb add`, or `graph` or `guide`."""
    origin: str
    licence: str
    documents: int
    embedded: int
    trust: Trust


@dataclass(frozen=True)
class Filing:
    """The `--licence` and `--culture` of a source, which hold when it is added again."""

    licence: str | None = None
    culture: Culture | None = None
    fallback: str = ""
    """For documents with no licence of their own, where it is not known whether one was given."""

    def under(self, newer: "Filing") -> "Filing":
        culture = newer.culture or self.culture
        if newer.licence is None:
            return Filing(self.licence, culture, self.fallback)
        return Filing(newer.licence, culture)


class Catalogue:
    def __init__(self, db: Database) -> None:
        self._db = db

    def replace(self, source: str, documents: Iterable[Document]) -> Change:
        with self.all_or_nothing() as connection:
            writer = Writer(connection, source)
            for document in documents:
                writer.write(document)
            return writer.finish()

    def add_cues(self, source: str, cues: Mapping[str, Sequence[str]]) -> Change:
        with self.all_or_nothing() as connection:
            keep_cues(connection, source, cues)
            return self.replace(source, list(self.documents(kind=None, source=source)))

    def remove(self, source: str) -> None:
        with self._db.transaction() as connection:
            connection.execute("DELETE FROM sources WHERE name = ?", [source])
            self._db.set(f"filing of {source}", None)
            after_removal(connection)
        self._db.scrub()

    def filing(self, source: str, origin: str) -> Filing:
        """As it was given before. Another file under the same name starts afresh."""
        if not self._db.query(
            "SELECT 1 FROM sources WHERE (name, origin) = (?, ?)", [source, origin]
        ):
            return Filing()
        if kept := self._db.setting(f"filing of {source}"):
            licence, culture, fallback = json.loads(kept)
            return Filing(licence, culture and Culture(*culture), fallback)
        # With no record, a licence that all of its documents share was most likely given.
        licences = self._db.query(
            f"SELECT DISTINCT licence FROM ({DOCUMENTS} WHERE source = ?)", [source]
        )
        return Filing(fallback=licences[0][0] if len(licences) == 1 else "")

    def keep_filing(self, source: str, filing: Filing) -> None:
        self._db.set(f"filing of {source}", json.dumps(astuple(filing)))

    def set_trust(self, source: str, trust: str | None) -> None:
        check_trust(trust)
        with self._db.transaction() as connection:
            change = "UPDATE sources SET trust = ?1 WHERE name = ?2 AND trust != ?1"
            if connection.execute(change, [trust, source]).rowcount:
                after_removal(connection)  # which has readers look at the sources again

    @contextmanager
    def all_or_nothing(self) -> Iterator[sqlite3.Connection]:
        """A transaction that is undone on failure, even inside one that goes on."""
        with self._db.transaction() as connection:
            connection.execute("SAVEPOINT documents")
            try:
                yield connection
            except BaseException:
                if connection.in_transaction:  # a full disk has undone it all already
                    connection.execute("ROLLBACK TO documents")
                raise
            finally:
                if connection.in_transaction:
                    connection.execute("RELEASE documents")

    def sources(self) -> list[SourceSummary]:
        rows = self._db.query("""
            SELECT name,
                iif(kind = '' AND substr(name, 1, 6) IN ('graph:', 'guide:'),
                    substr(name, 1, 5), kind) AS kind,
                origin, licence, documents, trust, (
                    SELECT count(*) FROM collections c
                    JOIN documents d ON d.collection = c.id
                    JOIN document_vectors v ON v.document = d.id WHERE c.source = name
                ) AS embedded
            FROM sources ORDER BY name""")
        return [SourceSummary(**row) for row in rows]

    def names(self) -> list[str]:
        return [name for (name,) in self._db.query("SELECT name FROM sources ORDER BY name")]

    def small_and_trusted(self, documents: int) -> list[str]:
        query = "SELECT name FROM sources WHERE trust != 'low' AND documents <= ? ORDER BY name"
        return [name for (name,) in self._db.query(query, [documents])]

    def named(self, wanted: Sequence[str], *, besides: Sequence[str] = ()) -> list[str]:
        """The sources that these names mean. A kind, such as `mango`, means all of its files.

        An unknown name is an error, unless it is among `besides`.
        """
        rows = self._db.query("SELECT name, kind FROM sources")
        known = [word for row in rows for word in row if word]
        for name in wanted:
            if name not in known and name not in besides:
                raise _absent(name, known)
        return [name for name, kind in rows if name in wanted or kind in wanted]

    def count(self) -> int:
        return int(self._db.query("SELECT total(documents) FROM sources")[0][0])

    def fingerprint(self) -> str:
        rows = self._db.query("""
            SELECT name, digest || iif(trust = 'normal', '', trust) FROM sources ORDER BY name""")
        return hashlib.sha256(repr([tuple(row) for row in rows]).encode()).hexdigest()[:16]

    def cultures(self) -> dict[str, Culture]:
        rows = self._db.query("SELECT code, name, parent FROM document_labels")
        return {row["code"]: Culture(*row) for row in rows}

    def tally(self) -> dict[tuple[Culture, str, str], int]:
        with self._db.snapshot():
            cultures = self.cultures()
            rows = self._db.query("""
                SELECT culture, source, kind, count(*) FROM document_cultures
                JOIN documents d ON d.id = document JOIN collections c ON c.id = collection
                GROUP BY culture, c.id""")
        counts = Counter[tuple[Culture, str, str]]()
        for code, source, kind, count in rows:
            counts[cultures[code], source, kind] += count
        return counts

    def documents(
        self, *, kind: str | None, source: str | None, culture: Culture | None = None
    ) -> Iterator[Document]:
        """A page at a time, so that the reader may write in between."""
        cultures, code = self.cultures(), culture.code if culture else None
        for (collection,) in self._db.query(
            "SELECT id FROM collections"
            " WHERE kind = ifnull(?, kind) AND source = ifnull(?, source) ORDER BY id",
            [kind, source],
        ):
            last = 0
            while rows := self._db.query(NEXT_PAGE, [collection, last, code]):
                for row in rows:
                    yield _document(row, cultures)
                last = rows[-1]["id"]

    def fetch(self, ids: Sequence[int], cultures: dict[str, Culture]) -> dict[int, Document]:
        """The documents with these IDs, less any removed since."""
        rows = self._db.query(
            f"{DOCUMENTS} WHERE d.id IN (SELECT value FROM json_each(?))", [json.dumps(ids)]
        )
        return {row["id"]: _document(row, cultures) for row in rows}

    def with_text_of(self, document_id: str) -> list[Document]:
        """The documents that have the text which this ID was made from, on whatever cultures."""
        start = bytes.fromhex(document_id.partition("-")[2])[:5]
        bounds = [int.from_bytes(start + end * 3, signed=True) for end in (b"\0", b"\xff")]
        rows = self._db.query(f"{DOCUMENTS} WHERE text_hash BETWEEN ? AND ? ORDER BY +d.id", bounds)
        cultures = self.cultures() if rows else {}
        return [_document(row, cultures) for row in rows]


def check_trust(trust: str | None) -> None:
    if trust is not None and trust not in get_args(Trust):
        raise unknown_name("trust", trust, get_args(Trust))


def _absent(name: str, known: Sequence[str]) -> InputError:
    from folkways.knowledge.sources import SOURCES  # a search need not import the file readers

    if name in SOURCES and SOURCES[name].homepage:
        return InputError(f"The knowledge base has no {name}. Run: folkways kb add {name}")
    return unknown_name("source", name, known)


def _document(row: sqlite3.Row, cultures: dict[str, Culture]) -> Document:
    codes = row["cultures"].split()
    return Document(
        text=row["text"],
        cultures=tuple(cultures.get(code) or Culture(code, code) for code in codes),
        language=row["language"],
        kind=row["kind"],
        source=row["source"],
        licence=row["licence"],
        address=row["address"],
        topic=row["topic"],
        steps=tuple(json.loads(row["steps"])),
        cues=tuple(json.loads(row["cues"])),
        terms=tuple(json.loads(row["terms"])),
        trust=row["trust"],
    )
