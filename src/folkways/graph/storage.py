"""Graphs in the workspace's tables."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from folkways.cultures import Culture
from folkways.errors import InputError, unknown_name
from folkways.graph.model import Assertion, Edge, Graph, Merge, Reject, Verdict
from folkways.store import Database
from folkways.text import storable

ADD_VETO = "INSERT OR IGNORE INTO vetoes VALUES (?, ?, ?, ?, ?)"


@dataclass(frozen=True)
class Summary:
    """What can be said of a graph without loading it."""

    name: str
    culture: Culture
    language: str
    assertions: int
    subtopics: int
    models: tuple[str, ...]


def check_name(name: str) -> None:
    if not name.strip() or not name.isprintable():
        raise InputError(f"{name!r} cannot name a graph. Use one line of visible text.")


def graph_names(db: Database) -> list[str]:
    return [row["name"] for row in db.query("SELECT name FROM graphs ORDER BY name")]


def summaries(db: Database) -> list[Summary]:
    rows = db.query(
        """
        SELECT graphs.*, count(head) AS assertions, count(DISTINCT subtopic) AS subtopics,
            json_group_array(DISTINCT model) AS models
        FROM graphs LEFT JOIN assertions ON graph = name GROUP BY name ORDER BY name
        """
    )
    return [
        Summary(
            row["name"],
            _culture(row),
            row["language"],
            row["assertions"],
            row["subtopics"],
            tuple(sorted(filter(None, json.loads(row["models"])))),
        )
        for row in rows
    ]


def save_graph(db: Database, graph: Graph) -> None:
    """Store the graph in place of any that has its name. Vetoes are added, and never lifted."""
    check_name(graph.name)
    culture = graph.culture
    parts: dict[str, list[Sequence[Any]]] = {
        "assertions": [
            (*a.edge, a.subtopic, a.topic, a.round, a.step, a.model, a.reply, _json(a.also_in))
            for a in graph.assertions
        ],
        "merges": [(m.wording, m.into, float(m.score), m.rule) for m in graph.merges],
        "rejects": [
            (r.reason, storable(r.text), r.subtopic, r.round, r.reply) for r in graph.rejects
        ],
        "verdicts": [
            (*edge, v.status, v.model, _json(v.evidence)) for edge, v in graph.verdicts.items()
        ],
    }
    with db.transaction() as connection:
        connection.execute("DELETE FROM graphs WHERE name = ?", [graph.name])
        connection.execute(
            "INSERT INTO graphs VALUES (?, ?, ?, ?, ?, ?)",
            (
                graph.name,
                culture.code,
                culture.name,
                culture.parent,
                graph.language,
                _json(graph.recipe),
            ),
        )
        for table, rows in parts.items():
            if rows:
                connection.executemany(
                    f"INSERT INTO {table} VALUES (?, ?{', ?' * len(rows[0])})",
                    ((graph.name, position, *row) for position, row in enumerate(rows)),
                )
        for edge, studies in graph.vetoes.items():
            for study in studies:
                connection.execute(ADD_VETO, (graph.name, *edge, study))


def load_graph(db: Database, name: str) -> Graph:
    def rows(table: str) -> list[tuple[Any, ...]]:
        found = db.query(f"SELECT * FROM {table} WHERE graph = ? ORDER BY position", [name])
        return [row[2:] for row in found]

    with db.snapshot():
        _require(db, name)
        (own,) = db.query("SELECT * FROM graphs WHERE name = ?", [name])
        return Graph(
            name,
            _culture(own),
            own["language"],
            assertions=[_assertion(*row) for row in rows("assertions")],
            merges=[Merge(*row) for row in rows("merges")],
            rejects=[Reject(*row) for row in rows("rejects")],
            verdicts={
                Edge(*edge): Verdict(status, model, tuple(json.loads(evidence)))
                for *edge, status, model, evidence in rows("verdicts")
            },
            vetoes=load_vetoes(db, name),
            recipe=json.loads(own["recipe"]),
        )


def load_vetoes(db: Database, name: str) -> dict[Edge, tuple[str, ...]]:
    vetoes: dict[Edge, tuple[str, ...]] = {}
    for _, *cells, study in db.query("SELECT * FROM vetoes WHERE graph = ? ORDER BY study", [name]):
        vetoes[Edge(*cells)] = (*vetoes.get(Edge(*cells), ()), study)
    return vetoes


def replace_vetoes(db: Database, study: str, name: str, edges: Iterable[Edge]) -> int:
    """Set a study's vetoes in a graph. It gives the number that the study had there before."""
    with db.transaction() as connection:
        _require(db, name)
        old = connection.execute("DELETE FROM vetoes WHERE study = ? AND graph = ?", [study, name])
        connection.executemany(ADD_VETO, ((name, *edge, study) for edge in edges))
    return old.rowcount


def delete_graph(db: Database, name: str) -> None:
    with db.transaction() as connection:
        _require(db, name)
        connection.execute("DELETE FROM graphs WHERE name = ?", [name])
        connection.execute("DELETE FROM vetoes WHERE graph = ?", [name])


def _require(db: Database, name: str) -> None:
    if not (names := graph_names(db)):
        raise InputError(
            f"Unknown graph {name!r}: this workspace has none yet. "
            "`folkways graph starter` adds the bundled ones."
        )
    if name not in names:
        raise unknown_name("graph", name, names)


def _assertion(*cells: Any) -> Assertion:
    fields: list[Any] = [*cells[:-1], tuple(json.loads(cells[-1]))]
    return Assertion(*fields)


def _culture(row: sqlite3.Row) -> Culture:
    return Culture(row["culture"], row["culture_name"], row["culture_parent"])


def _json(value: object) -> str:
    return storable(json.dumps(value, ensure_ascii=False))
