"""Runs and records written out in full, for the tests of analyses and reports."""

from folkways.evaluation.records import Record, Run
from folkways.evaluation.storage import RunStore

OPTIONS = {"A": "tea", "B": "rice", "C": "bread", "D": "soup"}
STATUSES = {"?": "unparsed", "_": "empty", "!": "failed"}


def record(number, **fields):
    usual = {
        "model": "small",
        "strategy": "vanilla",
        "item": f"item{number}",
        "question_id": f"question{number}",
        "culture": ["Iran", "China"][number % 2],
        "question": f"What is served at meal {number}?",
    }
    return Record(**usual | fields)


def answers(given, key, **fields):
    """A record for each letter of `given`, where ? is unparsed, _ is empty and ! is failed."""
    return [
        record(
            number,
            **{"options": OPTIONS, "reply": letter} | fields,
            answer=right,
            choice=None if letter in STATUSES else letter,
            status=STATUSES.get(letter, "right" if letter == right else "wrong"),
        )
        for number, (letter, right) in enumerate(zip(given, key, strict=True))
    ]


def run_of(records, **fields):
    usual = {
        "id": "abc123",
        "benchmark": "mcq",
        "models": tuple(dict.fromkeys(record.model for record in records)),
        "strategies": tuple(dict.fromkeys(record.strategy for record in records)),
        "items": len({record.item for record in records}),
    }
    return Run(**usual | fields)


def store_run(ws, records, **fields):
    store, run = RunStore(ws.db), run_of(records, **fields)
    store.save(run)
    store.keep(run.id, records)


def with_controls(key):
    """`auto` is always right. The controls come first, and would each earn a caution."""
    given = {
        "wrong-culture": "A" * len(key),
        "evidence-only": "?" + key[1:],
        "auto": key,
        "vanilla": key[: len(key) // 2].ljust(len(key), "B"),
    }
    return [one for label, own in given.items() for one in answers(own, key, strategy=label)]
