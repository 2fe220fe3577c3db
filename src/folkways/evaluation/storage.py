"""Runs and their records in the workspace's database."""

import json
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, fields, replace
from sqlite3 import Row
from typing import Any, get_args

from folkways.errors import InputError, unknown_name
from folkways.evaluation.records import RIGHT_OR_WRONG, Evidence, Record, Result, Run, Status, Task
from folkways.models.limits import Usage
from folkways.store import Database

PAGE = 1000
SECONDS_BETWEEN_WRITES = 1.0
COLUMNS = ("model", "strategy", "item", "status")
DETAILS = tuple(field.name for field in fields(Record) if field.name not in (*COLUMNS, "scores"))


class RunStore:
    def __init__(self, db: Database) -> None:
        self._db = db

    def ids(self) -> list[str]:
        """The latest first."""
        return [row["id"] for row in self._db.query("SELECT id FROM runs ORDER BY position DESC")]

    def find(self, prefix: str | None) -> str:
        """The one run whose ID begins so, or with no prefix the latest."""
        if not (ids := self.ids()):
            example = "folkways eval run blend --limit 200 --model MODEL"
            raise InputError(f"This workspace has no runs. To make one, run: {example}")
        found = [run for run in ids if run.startswith(prefix)] if prefix else ids[:1]
        if len(found) > 1:
            raise InputError(f"Several runs begin {prefix!r}: {', '.join(found)}. Name one.")
        if not found:
            raise unknown_name("run", str(prefix), ids)
        return found[0]

    def load(self, run_id: str) -> Run:
        ((text,),) = self._db.query("SELECT description FROM runs WHERE id = ?", [run_id])
        plain = json.loads(text)
        values: dict[str, Any] = _tuples(plain) | {"usage": Usage(**plain["usage"])}
        run = Run(**values)
        return replace(run, results=self.results(run))

    def save(self, run: Run) -> None:
        """All but its usage, which only `spend` changes."""
        self._db.execute(
            "INSERT INTO runs VALUES (?, (SELECT coalesce(max(position), 0) + 1 FROM runs), ?)"
            " ON CONFLICT (id) DO UPDATE"
            " SET position = excluded.position, description ="
            " json_set(excluded.description, '$.usage', json_extract(description, '$.usage'))",
            [run.id, json.dumps(asdict(replace(run, results=())))],
        )

    def set_metrics(self, run_id: str, task: Task, metrics: Sequence[str]) -> None:
        """Say how its records are now scored. It keeps its place in the list."""
        self._db.execute(
            "UPDATE runs SET description = json_set(description, '$.task', ?, '$.metrics', json(?))"
            " WHERE id = ?",
            [task, json.dumps(metrics), run_id],
        )

    def spend(self, run_id: str, usage: Usage) -> None:
        """Add to what a run has used. An unknown cost is NULL, and makes the sum unknown."""
        sums = ", ".join(
            f"'$.usage.{name}', json_extract(description, '$.usage.{name}') + :{name}"
            for name in vars(usage)
        )
        self._db.execute(
            f"UPDATE runs SET description = json_set(description, {sums}) WHERE id = :id",
            {"id": run_id, **vars(usage)},
        )

    def remove_if_empty(self, run_id: str) -> None:
        """Unless it has a record, or has used any token."""
        self._db.execute(
            "DELETE FROM runs WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM records WHERE run = ?1)"
            " AND NOT json_extract(description, '$.usage.input_tokens')",
            [run_id],
        )

    def records(self, run_id: str) -> Iterator[Record]:
        last = 0
        while page := self._db.query(
            "SELECT rowid, * FROM records WHERE run = ? AND rowid > ? ORDER BY rowid LIMIT ?",
            [run_id, last, PAGE],
        ):
            last = page[-1]["rowid"]
            yield from map(_record, page)

    def answered(self, run_id: str, model: str, strategy: str) -> set[str]:
        rows = self._db.query(
            "SELECT item FROM records WHERE run = ? AND model = ? AND strategy = ?"
            " AND status NOT IN ('failed', 'empty')",
            [run_id, model, strategy],
        )
        return {row["item"] for row in rows}

    def keep(self, run_id: str, records: Iterable[Record]) -> None:
        """Write records as they come, and all that came even if their source then fails."""
        waiting: list[tuple[str, ...]] = []
        written = time.monotonic()
        try:
            for record in records:
                waiting.append((run_id, *_row(record)))
                if len(waiting) >= PAGE or time.monotonic() - written > SECONDS_BETWEEN_WRITES:
                    self._write(waiting)
                    waiting, written = [], time.monotonic()
        finally:
            self._write(waiting)

    def results(self, run: Run) -> tuple[Result, ...]:
        statuses = [one for one in get_args(Status) if one != "unasked" or run.evidence_metrics]
        counts: dict[tuple[str, str], dict[str, int]] = {
            (model, strategy): dict.fromkeys(statuses, 0)
            for model in run.models
            for strategy in run.strategies
        }
        for model, strategy, status, count in self._db.query(
            "SELECT model, strategy, status, count(*) FROM records WHERE run = ? GROUP BY 1, 2, 3",
            [run.id],
        ):
            counts[model, strategy][status] = count
        means = self._mean_scores(run) if run.metrics or run.evidence_metrics else {}
        has_key = run.task in RIGHT_OR_WRONG
        return tuple(
            Result(
                model=model,
                strategy=strategy,
                n=(n := sum(found.values())),
                accuracy=found["right"] / asked
                if has_key and (asked := n - found.get("unasked", 0))
                else None,
                counts=found,
                scores=means.get((model, strategy), {}),
            )
            for (model, strategy), found in counts.items()
        )

    def _mean_scores(self, run: Run) -> dict[tuple[str, str], dict[str, float]]:
        means: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
        for model, strategy, metric, mean in self._db.query(
            "SELECT model, strategy, key, avg(value) FROM records, json_each(scores)"
            " WHERE run = ? GROUP BY 1, 2, 3",
            [run.id],
        ):
            means[model, strategy][metric] = mean
        return means

    def _write(self, rows: list[tuple[str, ...]]) -> None:
        with self._db.transaction() as connection:
            connection.executemany(
                "INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?)"
                " ON CONFLICT (run, model, strategy, item) DO UPDATE SET status = excluded.status,"
                " scores = excluded.scores, details = excluded.details",
                rows,
            )


_encode = json.JSONEncoder(
    ensure_ascii=False,
    default=lambda inner: {name: getattr(inner, name) for name in inner.__slots__},
).encode


def _row(record: Record) -> tuple[str, ...]:
    details = {name: getattr(record, name) for name in DETAILS}
    return (*(getattr(record, name) for name in COLUMNS), _encode(record.scores), _encode(details))


def _record(row: Row) -> Record:
    columns = {name: row[name] for name in COLUMNS} | {"scores": json.loads(row["scores"])}
    return _from_plain(columns | json.loads(row["details"]))


def _from_plain(plain: dict[str, Any]) -> Record:
    plain["evidence"] = [Evidence(**_tuples(one)) for one in plain["evidence"]]
    plain["parts"] = [_from_plain(part) for part in plain.get("parts", ())]
    return Record(**_tuples(plain))


def _tuples(plain: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if type(value) is list else value for name, value in plain.items()}
