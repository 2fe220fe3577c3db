"""Hiding and correcting documents, and taking that work from one workspace to another."""

import re
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from folkways.errors import InputError
from folkways.files import Row, protect, read_table, write_table
from folkways.knowledge.catalogue import Catalogue
from folkways.knowledge.documents import BUNDLED, LONGEST_PIECE, WEB, fits_a_prompt
from folkways.knowledge.overlay import Entry, Overlay
from folkways.knowledge.sources.source import tidy
from folkways.store import Database

ID = re.compile(r"[a-z]{2,3}-[0-9a-f]{12}")
COLUMNS = ("id", "action", "text", "original", "source")


@dataclass(frozen=True, kw_only=True)
class Correction:
    id: str
    text: str | None
    """What the document now says, or None if it is hidden."""
    original: str | None
    """What it said, or None if this workspace has no such document at present."""
    source: str
    studies: tuple[str, ...] = field(default=(), compare=False)
    """Those whose raters rejected it, if that is why it is hidden."""

    @property
    def action(self) -> str:
        return "hide" if self.text is None else "correct"


class Corrections:
    """The latest word on a document stands: to hide a corrected one drops its correction.

    Studies' rejections are kept apart, so that making or lifting one loses nobody else's word.
    """

    def __init__(self, db: Database, catalogue: Catalogue, overlay: Overlay) -> None:
        self._catalogue = catalogue
        self._db = db
        self._overlay = overlay

    def put(self, id_: str, text: str | None) -> Correction:
        id_ = _id(id_)
        if originals := self._overlay.originals(id_):
            entry = entry_on(originals[-1].source, originals[-1].text)
        elif id_.startswith(f"{WEB}-"):  # a passage from the web is stored nowhere
            entry = Entry(None, WEB)
        elif earlier := self._overlay.entries().get(id_):
            entry = earlier
        else:
            raise InputError(f"No document has the ID {id_}. A search shows each hit's ID.")
        entry = entry._replace(text=None if text is None else _text(text), studies=())
        with self._db.transaction():
            self._write({id_: entry})
            if entry.text:
                self._overrule(id_, entry.text)
        return self._described(id_, entry)

    def drop(self, id_: str) -> Correction:
        """Undo the word that is in force, which may uncover another."""
        if (entry := self._overlay.entries().get(id_ := _id(id_))) is None:
            raise InputError(
                f"{id_} is neither hidden nor corrected. `folkways kb corrections list` shows "
                "those that are."
            )
        if entry.studies:
            own = self._overlay.own().get(id_)
            self._overrule(id_, own.text if own else None)
        else:
            self._write({id_: None})
        return self._described(id_, entry)

    def reject(self, study: str, id_: str, rated: Entry) -> None:
        """Hide a statement on its raters' word. The entry's text is any correction they read."""
        row = study, id_, rated.text, rated.source, rated.wording
        with self._changing() as connection:
            connection.execute("INSERT OR REPLACE INTO rejections VALUES (?, ?, ?, ?, ?, 0)", row)

    def rejected_by(self, study: str) -> set[str]:
        """The IDs as they were given to `reject`, even where the user has overruled it."""
        rows = self._db.query("SELECT id FROM rejections WHERE study = ?", [study])
        return {id_ for (id_,) in rows}

    def lift(self, study: str, ids: Iterable[str]) -> None:
        """Take back these of a study's rejections."""
        with self._changing() as connection:
            rows = ((study, id_) for id_ in ids)
            connection.executemany("DELETE FROM rejections WHERE study = ? AND id = ?", rows)

    def export(self, target: Path | str | TextIO, *, format: str | None = None) -> None:
        """Write them all as jsonl, csv, tsv or xlsx: by default, what the file's suffix says."""
        if isinstance(target, str | Path):
            protect(self._db.files, target := Path(target))
        rows = (vars(one) | {"action": one.action} for one in self.list())
        widths = {"text": 60, "original": 60}
        write_table(target, rows, columns=COLUMNS, format=format, widths=widths)

    def import_(self, path: Path | str, *, replace: bool = False) -> list[Correction]:
        """Add those of an exported file, all or nothing. One may await its document's source.

        Where this workspace has another correction of a document, that needs `replace`.
        """
        read: dict[str, Entry] = {}
        for row in read_table(Path(path).expanduser(), required=["id", "action"]):
            id_, entry = self._overlay.placed(*_entry(row))
            if read.setdefault(id_, entry).text != entry.text:
                raise row.error(f"an earlier row says something else of {id_}. Remove one.")
        with self._db.transaction():
            own = self._overlay.own()
            clashes = [id_ for id_ in read if own.get(id_, read[id_]).text != read[id_].text]
            if clashes and not replace:
                raise InputError(
                    f"This workspace has other corrections of {', '.join(clashes[:10])}. Nothing "
                    "was imported. Add --replace to take the file's, or remove those rows."
                )
            self._write(read)
        return [self._described(*pair) for pair in read.items()]

    @contextmanager
    def following(self) -> Iterator[None]:
        """Meanwhile a corrected text may be filed under other cultures, and so get another ID."""
        entries, texts = self._overlay.own(), self._catalogue.with_text_of
        before = {id_: {(one.source, one.id) for one in texts(id_)} for id_ in entries}
        yield
        moved: dict[str, Entry | None] = {}
        for id_, old in before.items():
            new = {(one.source, one.id) for one in texts(id_)}
            left = {source for source, own in old - new if own == id_}
            moved |= {own: entries[id_] for source, own in new - old if source in left}
        if moved := {id_: entry for id_, entry in moved.items() if id_ not in entries}:
            self._write(moved)

    def get(self, id_: str) -> Correction | None:
        """That of the document with this ID, if it has one."""
        entry = self._overlay.entries().get(id_)
        return entry and self._described(id_, entry)

    def list(self) -> list[Correction]:
        """Your own, the oldest first, and then what studies have rejected."""
        return [self._described(*pair) for pair in self._overlay.entries().items()]

    def _described(self, id_: str, entry: Entry) -> Correction:
        original = next((one.text for one in self._overlay.originals(id_)), None)
        return Correction(
            id=id_, text=entry.text, original=original, source=entry.source, studies=entry.studies
        )

    def _overrule(self, id_: str, text: str | None) -> None:
        """The rows stay, lest counting the raters again bring the rejections back."""
        with self._changing() as connection:
            for rejected, entry in self._overlay.rejections():
                if (rejected, entry.text) == (id_, text):
                    connection.execute(
                        "UPDATE rejections SET overruled = 1 WHERE study = ? AND id = ?",
                        (*entry.studies, entry.stored_as or id_),
                    )

    def _write(self, entries: Mapping[str, Entry | None]) -> None:
        with self._changing() as connection:
            own = self._overlay.own()
            for id_, entry in entries.items():
                ids = id_, own[id_].stored_as if id_ in own else ""
                connection.execute("DELETE FROM corrections WHERE id IN (?, ?)", ids)
                if entry:
                    row = id_, entry.text, entry.source, entry.wording
                    connection.execute("INSERT INTO corrections VALUES (?, ?, ?, ?)", row)

    @contextmanager
    def _changing(self) -> Iterator[sqlite3.Connection]:
        """A transaction after which every process reads the corrections anew."""
        with self._db.transaction() as connection:
            yield connection
            connection.execute("UPDATE knowledge_state SET corrections = corrections + 1")


def entry_on(source: str, original: str) -> Entry:
    return Entry(None, source, wording=original if source.startswith(f"{BUNDLED}:") else "")


def _entry(row: Row) -> tuple[str, Entry]:
    action, text = row.text("action", "").lower(), row.text("text", "")
    try:
        if action not in ("hide", "correct"):
            raise InputError(f"'action' is hide or correct, not {action!r:.40}.")
        if action == "hide" and text:
            raise InputError("it has a text but says hide. Make it correct, or clear the text.")
        entry = entry_on(tidy(row.text("source", "")), tidy(row.text("original", "")))
        return _id(row.text("id", "")), entry._replace(
            text=None if action == "hide" else _text(text)
        )
    except InputError as error:
        raise row.error(str(error)) from None


def _id(typed: str) -> str:
    if not ID.fullmatch(id_ := tidy(str(typed)).lower()):
        raise InputError(
            f"{typed!r:.60} is not a document's ID. One looks like jp-3f9a2c71d04e, and comes "
            "with each search result and citation."
        )
    return id_


def _text(typed: str) -> str:
    if not any(map(str.isalnum, text := tidy(typed))):
        raise InputError("The corrected text is empty. To leave the document out, hide it.")
    if not fits_a_prompt(text):
        raise InputError(f"Shorten the corrected text to {LONGEST_PIECE} tokens, to fit a prompt.")
    return text
