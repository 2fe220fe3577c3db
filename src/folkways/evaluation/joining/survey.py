"""A first pass over a run's records, which keeps only what is needed to match it with others."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Self

from folkways.errors import InputError
from folkways.evaluation.benchmarks import parse_benchmark, split_label
from folkways.evaluation.records import Record, Run

RETRIED = ("failed", "empty")
"""A later run may have an answer in place of these, and still be the same."""


@dataclass
class Survey:
    run: Run
    benchmark: dict[str, object]
    """Its name under `benchmark`, and then its settings."""
    questions: dict[str, bytes] = field(default_factory=dict)
    """By item, a hash of what was asked."""
    clusters: dict[str, str] = field(default_factory=dict)
    """By item, its question's ID."""
    answers: defaultdict[tuple[str, str], dict[str, bytes]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    """By model and strategy, and then by item, a hash of the prompt and of what came of it."""
    retrieving: set[str] = field(default_factory=set)
    """The strategies that seek evidence."""
    sources: set[str] = field(default_factory=set)
    kinds: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, run: Run, records: Iterable[Record]) -> Self:
        survey = cls(run, _benchmark(run.benchmark))
        definitions = run.provenance.get("strategies", {})
        survey.retrieving.update(
            label for label, one in definitions.items() if one.get("retriever")
        )
        for record in records:
            survey._add(record)
        if not survey.questions:
            raise InputError(f"Run {run.id} has no answers yet. Repeat its command to finish it.")
        return survey

    def _add(self, record: Record) -> None:
        if record.item not in self.questions:
            self.questions[record.item] = _question(record)
            self.clusters[record.item] = record.question_id
        if record.status not in RETRIED:
            outcome = (record.reply, record.choice, record.status, sorted(record.scores.items()))
            self.answers[record.model, record.strategy][record.item] = _hash(record.prompt, outcome)
        if record.evidence:
            self.retrieving.add(record.strategy)
        for document in record.kept:
            self.sources.add(document.source)
            self.kinds.add(document.kind)


def _benchmark(label: str) -> dict[str, object]:
    """With its defaults filled in, so that `normad` is seen to be `normad:context=country`."""
    name, settings = split_label(label)
    try:
        return {"benchmark": name.lower(), **dict(parse_benchmark(label))}
    except InputError:  # its plug-in is not loaded, or it was an object
        return {"benchmark": name, **dict(settings)}


def _question(record: Record) -> bytes:
    """Blind to the order of the options."""
    asked = (record.culture, record.question, record.messages, sorted(record.options.values()))
    right = (record.options.get(record.answer or ""), sorted(record.references), record.expect)
    return _hash(asked, right)


def _hash(*parts: object) -> bytes:
    return blake2b(ascii(parts).encode(), digest_size=16).digest()
