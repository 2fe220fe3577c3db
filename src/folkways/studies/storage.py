"""Studies in the workspace's tables."""

import json
import secrets
import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from folkways.errors import InputError, unknown_name
from folkways.graph.model import Edge
from folkways.store import Database
from folkways.studies.model import Assignment, Rater, Rule, Study, StudyItem, assign
from folkways.studies.protocol import Protocol
from folkways.studies.scales import Answer
from folkways.text import storable

TOKEN_BYTES = 20
ASSIGNMENTS = """
    SELECT number, rating_tasks.item AS id, study_items.item, answers, reason, rated
    FROM rating_tasks JOIN study_items ON study = :study AND id = rating_tasks.item
    WHERE rater = :rater
"""


class StudyStore:
    def __init__(self, db: Database) -> None:
        self._db = db
        self.transaction, self.snapshot = db.transaction, db.snapshot

    def names(self) -> list[str]:
        """Every study's name, in alphabetical order."""
        return [row["name"] for row in self._db.query("SELECT name FROM studies ORDER BY name")]

    def load(self, name: str) -> Study:
        """The study of this name."""
        for row in self._db.query("SELECT * FROM studies WHERE name = ?", [storable(name)]):
            protocol = Protocol.model_validate_json(row["protocol"])
            return Study(name, protocol, row["created"], row["rejects_by"])
        if names := self.names():
            raise unknown_name("study", name, names)
        raise InputError(f"Unknown study {name!r}: there is none yet. Run `folkways study create`.")

    def create(self, name: str, protocol: Protocol, items: Sequence[StudyItem]) -> Study:
        """Store a study with its items and its first raters, all or nothing."""
        study = Study(name, protocol, _now())
        with self._db.transaction() as connection:
            if name in self.names():
                raise InputError(f"There is already a study named {name!r}. Choose another name.")
            row = (name, protocol.model_dump_json(), study.created)
            connection.execute("INSERT INTO studies VALUES (?, ?, ?, NULL)", row)
            connection.executemany(
                "INSERT INTO study_items VALUES (?, ?, ?)",
                ((name, id, _json(asdict(item))) for id, item in enumerate(items, 1)),
            )
            cultures = dict.fromkeys(item.culture for item in items)
            self.add_raters(study, list(cultures), protocol.raters)
        return study

    def remove(self, study: Study) -> None:
        """Delete a study. Its items, raters and ratings go with it."""
        with self._db.transaction() as connection:
            for rater in self.raters(study):
                self.keep_imports(rater, {})
            connection.execute("DELETE FROM studies WHERE name = ?", [study.name])
        self._db.scrub()

    def set_rule(self, study: Study, rule: Rule | None) -> None:
        """Keep the rule by which the study's vetoes are in force, or that none are."""
        self._db.execute("UPDATE studies SET rejects_by = ? WHERE name = ?", [rule, study.name])

    def items(self, study: Study) -> dict[int, StudyItem]:
        """The study's items, by id."""
        rows = self._db.query("SELECT * FROM study_items WHERE study = ? ORDER BY id", [study.name])
        return {row["id"]: _item(row["item"]) for row in rows}

    def add_raters(self, study: Study, cultures: Sequence[str], count: int) -> list[Rater]:
        """Make `count` raters for each of these culture codes, and assign their items."""
        with self._db.transaction() as connection:
            items, before = self.items(study), self.raters(study)
            names = {item.culture: item.culture_name for item in items.values()}
            for culture in cultures:
                first = 1 + sum(rater.culture == culture for rater in before)
                for name in (f"{culture}-{number}" for number in range(first, first + count)):
                    rater = connection.execute(
                        "INSERT INTO raters (study, name, culture, culture_name, token)"
                        " VALUES (?, ?, ?, ?, ?)",
                        (study.name, name, culture, names[culture], secrets.token_hex(TOKEN_BYTES)),
                    ).lastrowid
                    order = assign(items, study.protocol, rater=name, culture=culture)
                    connection.executemany(
                        "INSERT INTO rating_tasks (rater, number, item) VALUES (?, ?, ?)",
                        ((rater, number, item) for number, item in enumerate(order, 1)),
                    )
            return self.raters(study)[len(before) :]

    def raters(self, study: Study) -> list[Rater]:
        """Every rater, revoked or not, the oldest first."""
        rows = self._db.query("SELECT * FROM raters WHERE study = ? ORDER BY id", [study.name])
        return [_rater(row) for row in rows]

    def rater_with(self, token: str) -> Rater | None:
        """The rater whose link this is, unless it is revoked."""
        rows = self._db.query("SELECT * FROM raters WHERE token = ? AND NOT revoked", [token])
        return _rater(rows[0]) if rows else None

    def revoke(self, rater: Rater, *, erase: bool) -> None:
        """Close the rater's link, and delete the ratings if they are to be erased."""
        with self._db.transaction() as connection:
            connection.execute("UPDATE raters SET revoked = 1 WHERE id = ?", [rater.id])
            if erase:
                connection.execute(
                    "UPDATE rating_tasks SET answers = NULL, reason = '', rated = NULL"
                    " WHERE rater = ?",
                    [rater.id],
                )
                self.keep_imports(rater, {})
        if erase:
            self._db.scrub()

    def renew(self, rater: Rater) -> None:
        """Give the rater an open link in place of the old one."""
        self._db.execute(
            "UPDATE raters SET token = ?, first_token = ?, revoked = 0 WHERE id = ?",
            [secrets.token_hex(TOKEN_BYTES), rater.sheet_key, rater.id],
        )

    def enrol(self, rater: Rater, *, eligible: bool) -> None:
        """Only the first time counts, so that nobody can try other answers."""
        self._db.execute(
            "UPDATE raters SET consented = ?, eligible = ? WHERE id = ? AND consented IS NULL",
            [_now(), eligible, rater.id],
        )

    def assignments(self, rater: Rater) -> list[Assignment]:
        """The rater's items, in the rater's order."""
        found = {"study": rater.study, "rater": rater.id}
        return [_assignment(row) for row in self._db.query(f"{ASSIGNMENTS} ORDER BY number", found)]

    def assignment(self, rater: Rater, number: int) -> Assignment:
        """The rater's item of this number."""
        found = {"study": rater.study, "rater": rater.id, "number": number}
        return _assignment(self._db.query(f"{ASSIGNMENTS} AND number = :number", found)[0])

    def progress(self, rater: Rater) -> tuple[int, int, int | None]:
        """How many assignments are rated, how many there are, and the first that is not rated."""
        ((rated, assigned, first),) = self._db.query(
            "SELECT count(answers), count(*), min(number) FILTER (WHERE answers IS NULL)"
            " FROM rating_tasks WHERE rater = ?",
            [rater.id],
        )
        return rated, assigned, first

    def rate(self, rater: Rater, number: int, answers: Mapping[str, Answer], reason: str) -> None:
        """An assignment has one row, so a rating sent twice is stored once.

        One that was on its way while its rater was revoked is not stored.
        """
        self._db.execute(
            "UPDATE rating_tasks SET answers = ?, reason = ?, rated = ?"
            " WHERE rater = (SELECT id FROM raters WHERE id = ? AND NOT revoked) AND number = ?",
            [_json(answers), storable(reason), _now(), rater.id, number],
        )

    def imports(self, rater: Rater) -> dict[str, list[str]]:
        """Digests of what each row of the rater's sheets held at each import, by its stamp."""
        return dict(json.loads(self._db.setting(f"imports of rater {rater.id}") or "{}"))

    def keep_imports(self, rater: Rater, imports: Mapping[str, Sequence[str]]) -> None:
        """Replace the rater's `imports`."""
        self._db.set(f"imports of rater {rater.id}", _json(imports) if imports else None)


def _item(text: str) -> StudyItem:
    fields = json.loads(text)
    return StudyItem(**fields | {"edges": [Edge(*edge) for edge in fields["edges"]]})


def _rater(row: sqlite3.Row) -> Rater:
    eligible = None if row["eligible"] is None else bool(row["eligible"])
    fields: dict[str, Any] = {**row, "revoked": bool(row["revoked"]), "eligible": eligible}
    return Rater(**fields)


def _assignment(row: sqlite3.Row) -> Assignment:
    return Assignment(
        number=row["number"],
        item_id=row["id"],
        item=_item(row["item"]),
        answers=json.loads(row["answers"] or "{}"),
        reason=row["reason"],
        rated=row["rated"],
    )


def _json(value: object) -> str:
    return storable(json.dumps(value, ensure_ascii=False))


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
