"""Guides in the workspace's tables."""

import json
import sqlite3
from collections.abc import Collection
from dataclasses import fields
from typing import Any

from folkways.cultures import Culture
from folkways.guides.model import VERDICTS, Guide, GuideSummary, Statement
from folkways.store import Database

FIELDS = [field.name for field in fields(Statement)]
LISTS = ("cues", "terms")


def titles(db: Database) -> list[Guide]:
    """Every guide, without its statements."""
    return [
        Guide(row["name"], _culture(row), row["language"])
        for row in db.query("SELECT * FROM guides ORDER BY name")
    ]


def summaries(db: Database, names: Collection[str]) -> list[GuideSummary]:
    counts = ", ".join(f"sum(verdict = '{verdict}') AS {verdict}" for verdict in VERDICTS)
    rows = db.query(
        f"""
        SELECT guides.*, count(*) AS statements, {counts},
            count(DISTINCT nullif(situation, '')) AS situations,
            json_group_array(DISTINCT model) AS models,
            json_group_array(DISTINCT checker) AS checkers
        FROM guides JOIN statements ON guide = name
        WHERE name IN (SELECT value FROM json_each(?)) GROUP BY name ORDER BY name
        """,
        [json.dumps([*names])],
    )
    return [
        GuideSummary(
            row["name"],
            _culture(row),
            row["language"],
            row["statements"],
            row["situations"],
            {verdict: row[verdict] for verdict in VERDICTS},
            _named(row["models"]),
            _named(row["checkers"]),
        )
        for row in rows
    ]


def load_statements(db: Database, name: str) -> tuple[Statement, ...]:
    rows = db.query(
        f"SELECT {', '.join(FIELDS)} FROM statements WHERE guide = ? ORDER BY position", [name]
    )
    return tuple(map(_statement, rows))


def save_guide(db: Database, guide: Guide) -> None:
    """Store the guide in place of any that has its name. With no statements, there is none."""
    culture = guide.culture
    rows = (
        [guide.name, position, *(_cell(getattr(statement, name)) for name in FIELDS)]
        for position, statement in enumerate(guide.statements)
    )
    with db.transaction() as connection:
        connection.execute("DELETE FROM guides WHERE name = ?", [guide.name])
        if guide.statements:
            connection.execute(
                "INSERT INTO guides VALUES (?, ?, ?, ?, ?)",
                [guide.name, culture.code, culture.name, culture.parent, guide.language],
            )
            marks = ", ?" * len(FIELDS)
            connection.executemany(f"INSERT INTO statements VALUES (?, ?{marks})", rows)


def _statement(row: sqlite3.Row) -> Statement:
    cells: dict[str, Any] = {column: tuple(json.loads(row[column])) for column in LISTS}
    return Statement(**dict(row) | cells)


def _cell(value: str | tuple[str, ...]) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _culture(row: sqlite3.Row) -> Culture:
    return Culture(row["culture"], row["culture_name"], row["culture_parent"])


def _named(models: str) -> tuple[str, ...]:
    return tuple(sorted(filter(None, json.loads(models))))
