"""Writing a source's documents and their terms."""

import json
import sqlite3
import struct
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from folkways.cultures import Culture
from folkways.knowledge.documents import Document, text_hash
from folkways.knowledge.words import document_terms
from folkways.text import storable

NONE = "[]"


@dataclass(frozen=True, kw_only=True)
class Change:
    """What replacing a source's documents came to."""

    added: int = 0
    unchanged: int = 0
    removed: int = 0
    repeated: int = 0
    """Documents that the source gave more than once, and that are kept once."""


class Writer:
    """Streams a source's documents over its old ones, touching only those that differ."""

    def __init__(self, connection: sqlite3.Connection, source: str) -> None:
        self._connection = connection
        self._execute = connection.execute
        self._source = source
        self._execute("INSERT OR IGNORE INTO sources (name) VALUES (?)", [source])
        (self._last_old,) = self._execute("SELECT ifnull(max(id), 0) FROM documents").fetchone()
        self._collections: dict[tuple[str, str], int] = {}
        self._cultures: set[Culture] = set()
        self._kept: set[int] = set()
        self._added = self._repeated = self._digest = 0
        self._licence = ""
        self._rewritten = False
        added = self._execute("SELECT text_hash, cues FROM added_cues WHERE source = ?", [source])
        self._added_cues: dict[int, str] = dict(map(tuple, added))

    def write(self, document: Document) -> None:
        row = self._row(document)
        old = self._execute(
            "SELECT * FROM documents"
            " WHERE (text_hash, collection, cultures) = (:text_hash, :collection, :cultures)",
            row,
        ).fetchone()
        if old and (old["id"] > self._last_old or old["id"] in self._kept):
            self._repeated += 1
            return
        found_by = "" if row["cues"] == row["terms"] == NONE else row["cues"] + row["terms"]
        identity = row["text_hash"], row["cultures"], document.kind, document.language + found_by
        self._digest += text_hash(" ".join(map(str, identity)))
        self._licence = self._licence or document.licence
        self._name(document.cultures)
        if old is None:
            self._insert(row, document.language)
        elif (old["cues"], old["terms"]) != (row["cues"], row["terms"]):  # so it is indexed anew
            self._execute("DELETE FROM documents WHERE id = ?", [old["id"]])
            self._rewritten = True
            self._insert(row, document.language)
        else:
            self._kept.add(old["id"])
            if any(old[column] != row[column] for column in row):
                self._execute(
                    "UPDATE documents SET (licence, address, topic, steps)"
                    " = (:licence, :address, :topic, :steps) WHERE id = :id",
                    row | {"id": old["id"]},
                )

    def finish(self) -> Change:
        self._reuse_vectors()
        old = self._execute(
            "SELECT d.id FROM collections c JOIN documents d ON d.collection = c.id"
            " WHERE source = ? AND d.id <= ?",
            [self._source, self._last_old],
        )
        gone = [(id_,) for (id_,) in old if id_ not in self._kept]
        if gone or self._rewritten:
            self._connection.executemany("DELETE FROM documents WHERE id = ?", gone)
            after_removal(self._connection)
        total = self._added + len(self._kept)
        self._execute(
            "UPDATE sources SET documents = ?, digest = ?, licence = ? WHERE name = ?",
            [total, f"{self._digest % 2**64:016x}", self._licence, self._source],
        )
        self._execute("DELETE FROM sources WHERE name = ? AND documents = 0", [self._source])
        return Change(
            added=self._added, unchanged=len(self._kept), removed=len(gone), repeated=self._repeated
        )

    def _row(self, document: Document) -> dict[str, Any]:
        hashed = text_hash(document.text)
        return {
            "collection": self._collection(document),
            "text_hash": hashed,
            "cultures": " ".join(dict.fromkeys(culture.code for culture in document.cultures)),
            "text": storable(document.text),
            "licence": storable(document.licence),
            "address": storable(document.address),
            "topic": storable(document.topic),
            "steps": _json(document.steps),
            "cues": _json(document.cues) if document.cues else self._added_cues.get(hashed, NONE),
            "terms": _json(document.terms),
        }

    def _insert(self, row: dict[str, Any], language: str) -> None:
        insert = f"INSERT INTO documents ({', '.join(row)}) VALUES (:{', :'.join(row)})"
        id_ = self._execute(insert, row).lastrowid
        terms = document_terms(" ".join([row["text"], *json.loads(row["cues"])]), language)
        packed = struct.pack(f"<{len(terms)}I", *terms)
        self._execute(
            "INSERT INTO document_terms VALUES (?, ?, ?)", [id_, row["collection"], packed]
        )
        for code in row["cultures"].split():
            self._execute("INSERT INTO document_cultures VALUES (?, ?)", [code, id_])
        self._added += 1

    def _collection(self, document: Document) -> int:
        key = document.kind, document.language
        if key not in self._collections:
            row = [self._source, *key]
            self._execute("INSERT OR IGNORE INTO collections VALUES (NULL, ?, ?, ?)", row)
            (self._collections[key],) = self._execute(
                "SELECT id FROM collections WHERE source = ? AND kind = ? AND language = ?", row
            ).fetchone()
        return self._collections[key]

    def _name(self, cultures: Iterable[Culture]) -> None:
        for culture in set(cultures) - self._cultures:
            self._cultures.add(culture)
            self._execute(
                "INSERT OR REPLACE INTO document_labels VALUES (?, ?, ?)",
                [culture.code, storable(culture.name), culture.parent],
            )

    def _reuse_vectors(self) -> None:
        """A text that has a vector under another culture or source is not embedded again."""
        self._execute(
            """INSERT OR IGNORE INTO document_vectors
            SELECT NULL, new.id, scale, vector FROM documents new
            CROSS JOIN document_vectors v ON v.document = (
                SELECT document FROM documents old JOIN document_vectors ON document = old.id
                WHERE (old.text_hash, old.cues) = (new.text_hash, new.cues) AND old.id <= ?1
            ) WHERE new.id > ?1""",
            [self._last_old],
        )


def keep_cues(
    connection: sqlite3.Connection, source: str, cues: Mapping[str, Sequence[str]]
) -> None:
    """From now on, a document of the source that has one of these texts and no cues gets these."""
    rows = ((source, text_hash(text), _json(own)) for text, own in cues.items())
    connection.executemany("INSERT OR REPLACE INTO added_cues VALUES (?, ?, ?)", rows)


def after_removal(connection: sqlite3.Connection) -> None:
    """Drop what no document needs any more, and tell readers to forget what they hold."""
    for statement in (
        "DELETE FROM collections WHERE NOT EXISTS"
        " (SELECT 1 FROM documents WHERE collection = collections.id)",
        "DELETE FROM document_labels WHERE NOT EXISTS"
        " (SELECT 1 FROM document_cultures WHERE culture = code)",
        "DELETE FROM added_cues WHERE NOT EXISTS"
        " (SELECT 1 FROM documents WHERE text_hash = added_cues.text_hash)",
        "UPDATE knowledge_state SET removals = removals + 1,"
        " embedder = iif(EXISTS (SELECT 1 FROM document_vectors), embedder, NULL)",
    ):
        connection.execute(statement)


def _json(texts: Sequence[str]) -> str:
    return storable(json.dumps(texts, ensure_ascii=False)) if texts else NONE
