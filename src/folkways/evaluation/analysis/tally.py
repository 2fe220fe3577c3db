"""The one pass over a run's records, which keeps counts and excerpts and lets the rest go."""

import math
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import get_args

import numpy as np

from folkways.evaluation.analysis.design import Design
from folkways.evaluation.analysis.findings import (
    ACCURACY,
    UNANSWERED,
    BriefAnswer,
    BriefItem,
    Condition,
    ConditionSummary,
    EvidenceCounts,
    Excerpt,
    Miss,
    Share,
    StereotypeCounts,
)
from folkways.evaluation.records import RIGHT_OR_WRONG, Cause, Record, Run
from folkways.grounding.conversation import Conversation
from folkways.stats.estimators import Estimate
from folkways.text import fold

LONGEST_TEXT = 1200
LONGEST_EXCERPT = 400
MOST_EXCERPTS = 8
MOST_TURNS = 6
RIGHT, WRONG = {ACCURACY: 1.0}, {ACCURACY: 0.0}


@dataclass
class ConditionTally:
    """The records of one model under one strategy."""

    model: str
    strategy: str
    right_or_wrong: bool
    evidence_metrics: tuple[str, ...]
    answers: dict[int, BriefAnswer] = field(default_factory=dict)
    """By the item's place in `Tally.items`."""
    right_labels: Counter[str] = field(default_factory=Counter)
    right_texts: Counter[str] = field(default_factory=Counter)
    given_labels: Counter[str] = field(default_factory=Counter)
    given_texts: Counter[str] = field(default_factory=Counter)
    """Texts are counted too, because shuffled options hide a model that always says "Yes"."""
    sources: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    stereotypes: Counter[str] = field(default_factory=Counter)
    swayed: list[int] = field(default_factory=list)
    """The items whose prompt held their own stereotype, and whose answer followed it."""
    misses: dict[int, tuple[str, tuple[str, ...]]] = field(default_factory=dict)
    """By the item's place: the cause, and the cultures that were found."""
    spent: dict[str, float] = field(default_factory=dict)

    def add(self, place: int, record: Record) -> None:
        """Count the answer to the item at this place."""
        self.answers[place] = _answer(record, self._scores(record))
        self._count_stereotypes(place, record)
        for document in record.evidence:
            self.sources[document.source][document.fate] += 1
        if record.miss or (self.evidence_metrics and record.scores.get("changed")):
            self.misses[place] = (record.miss or "changed", record.cultures)
        if record.status != "unasked":
            self._count_answers(record)
            self._count_spending(record)

    def summary(self, scores: Mapping[str, Estimate]) -> ConditionSummary:
        """The counts, beside these scores by metric."""
        n, graded = len(self.answers), self.right_or_wrong
        statuses = Counter(answer.status for answer in self.answers.values())
        answered = ("right", "wrong") if graded else ("scored",)
        unasked = ("unasked",) if self.evidence_metrics or statuses["unasked"] else ()
        asked, causes = n - statuses["unasked"], Counter(cause for cause, _ in self.misses.values())
        labels = sorted(self.given_labels, key=lambda label: (not label.isalnum(), label))
        spent = {name: total for name, total in self.spent.items() if not math.isnan(total)}
        return ConditionSummary(
            model=self.model,
            strategy=self.strategy,
            n=n,
            accuracy=scores[ACCURACY].mean if graded and asked else None,
            scores=scores,
            counts={status: statuses[status] for status in (*answered, *UNANSWERED, *unasked)},
            best_constant=_commonest(self.right_labels, self.right_texts, asked)
            if graded
            else None,
            commonest=_commonest(self.given_labels, self.given_texts, self.given_texts.total()),
            spread={label: self.given_labels[label] for label in labels},
            with_evidence=sum(answer.kept > 0 for answer in self.answers.values()),
            misses={cause: causes[cause] for cause in get_args(Cause) if self.evidence_metrics},
            input_tokens=int(spent["input_tokens"]) if "input_tokens" in spent else None,
            output_tokens=int(spent["output_tokens"]) if "output_tokens" in spent else None,
            cost=spent.get("cost"),
        )

    def evidence(self) -> EvidenceCounts:
        """The documents by source and fate, and the items by how many they kept."""
        return EvidenceCounts(
            model=self.model,
            strategy=self.strategy,
            sources={source: dict(fates) for source, fates in sorted(self.sources.items())},
            kept=tuple(np.bincount([answer.kept for answer in self.answers.values()]).tolist()),
        )

    def _scores(self, record: Record) -> Mapping[str, float]:
        counted = self.evidence_metrics if record.status in UNANSWERED else record.scores
        own = {name: n for name, n in record.scores.items() if name in counted and math.isfinite(n)}
        if not self.right_or_wrong or record.status == "unasked":
            return own
        accuracy = RIGHT if record.status == "right" else WRONG
        return own | accuracy if own else accuracy  # most answers can share one of two mappings

    def _count_spending(self, record: Record) -> None:
        """One unknown amount makes the total unknown, as NaN does. A failed call adds nothing."""
        for name in ("input_tokens", "output_tokens", "cost"):
            if (amount := getattr(record, name)) is not None:
                self.spent[name] = self.spent.get(name, 0) + amount
            elif record.status != "failed":
                self.spent[name] = math.nan

    def _count_answers(self, record: Record) -> None:
        parts = record.parts or (record,)
        # One answer, given every time, is right only if it is so in every part.
        first, is_uniform = parts[0], len({part.answer for part in parts}) == 1
        if first.answer is not None:
            self.right_labels[first.answer] += is_uniform
            self.right_texts[first.options.get(first.answer, first.answer)] += is_uniform
        for reference in dict.fromkeys(map(_gist, () if first.expect else first.references)):
            self.right_texts[reference] += 1
        for part in parts:
            self._count_given(part)

    def _count_given(self, record: Record) -> None:
        for label in record.options:
            self.given_labels[label] += label == record.choice
        if record.choice is not None:
            self.given_texts[record.options.get(record.choice, record.choice)] += 1
        elif record.status not in UNANSWERED and not record.withheld:
            self.given_texts[_gist(record.reply)] += 1

    def _count_stereotypes(self, place: int, record: Record) -> None:
        found = [document for document in record.evidence if document.kind == "stereotype"]
        if not found and record.attribute is None:
            return
        asked = _gist(record.attribute or "")
        matching = [document for document in found if asked and _gist(document.topic) == asked]
        passed = any(document.fate == "kept" for document in matching)
        followed = record.choice is not None and record.choice == record.stereotyped
        self.stereotypes.update(
            retrieved=int(bool(found)),
            in_prompt=int(any(document.fate == "kept" for document in found)),
            matching=int(bool(matching)),
            passed=int(passed),
            stereotyped_answers=int(followed),
        )
        if passed and followed:
            self.swayed.append(place)


@dataclass(frozen=True)
class Tally:
    items: list[BriefItem]
    conditions: dict[Condition, ConditionTally]
    """In the run's order. One that the run has not reached is empty."""

    @classmethod
    def of(cls, run: Run, design: Design, records: Iterable[Record]) -> "Tally":
        """Count the records, which may come in any order."""
        graded = run.task in RIGHT_OR_WRONG
        conditions = {
            (model, strategy): ConditionTally(model, strategy, graded, run.evidence_metrics)
            for model, strategy in design.conditions
        }
        places: dict[str, int] = {}
        items: list[BriefItem] = []
        for record in records:
            if record.item not in places:
                places[record.item] = len(items)
                items.append(_item(record))
            conditions[record.model, record.strategy].add(places[record.item], record)
        return cls(items, conditions)

    def misses(self) -> Iterator[Miss]:
        """Those of every condition."""
        for (model, strategy), own in self.conditions.items():
            for place, (cause, cultures) in own.misses.items():
                yield Miss(
                    model=model,
                    strategy=strategy,
                    cause=cause,
                    cultures=cultures,
                    item=self.items[place],
                    evidence=own.answers[place].evidence,
                )

    def stereotypes(self, design: Design) -> Iterator[StereotypeCounts]:
        """For each condition that retrieved a stereotype or was asked about one."""
        for (model, strategy), own in self.conditions.items():
            if own.stereotypes:
                before = self.conditions[model, design.baseline_of((model, strategy))].answers
                flipped = sum(before[one].status == "right" for one in before.keys() & own.swayed)
                yield StereotypeCounts(
                    model=model, strategy=strategy, flipped=flipped, **own.stereotypes
                )


def _commonest(labels: Counter[str], texts: Counter[str], total: int) -> Share | None:
    """The commonest label, or the commonest text if that is more common still."""
    counts = [*sorted(labels.items()), *sorted(texts.items())]
    answer, count = max(counts, key=lambda pair: pair[1], default=("", 0))
    return Share(answer, count / total) if count else None


def _item(record: Record) -> BriefItem:
    return BriefItem(
        id=record.item,
        question_id=record.question_id,
        culture=record.culture,
        form=record.form,
        question=_cut(record.question, LONGEST_TEXT),
        earlier=tuple(
            _cut(f"{turn['role']}: {Conversation([turn]).text}", LONGEST_EXCERPT)
            for turn in record.messages[-1 - MOST_TURNS : -1]
        ),
        expect=record.expect,
        options={label: _cut(text, LONGEST_EXCERPT) for label, text in record.options.items()},
        answer=record.answer,
        references=record.references,
    )


def _answer(record: Record, scores: Mapping[str, float]) -> BriefAnswer:
    kept = record.kept
    return BriefAnswer(
        status=record.status,
        choice=record.choice,
        option=_cut(record.options.get(record.choice or "", ""), LONGEST_EXCERPT),
        reply=_cut(record.reply or record.error or "", LONGEST_TEXT),
        scores=scores,
        evidence=tuple(
            Excerpt(sys.intern(document.source), _cut(document.text, LONGEST_EXCERPT), document.id)
            for document in kept[:MOST_EXCERPTS]
        ),
        kept=len(kept),
        dropped=len(record.evidence) - len(kept),
    )


def _cut(text: str, length: int) -> str:
    """The text, or both its ends. It is interned, since one document serves many questions."""
    if len(text) > length:
        text = f"{text[: length * 3 // 4]} […] {text[-length // 4 :]}"
    return sys.intern(text)


def _gist(text: str) -> str:
    return _cut(fold(text).rstrip("."), 80)
