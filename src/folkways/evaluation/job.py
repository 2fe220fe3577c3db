"""Carrying out one run. It is resumed by replay: what was answered comes from the cache."""

import logging
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import product

from folkways.errors import InputError, Paused
from folkways.evaluation.answering import (
    Cell,
    answers,
    by_likelihood,
    choose_scoring,
    generates,
    is_local,
)
from folkways.evaluation.calls import Calls
from folkways.evaluation.grading import grade
from folkways.evaluation.items import OPTIONS, Item
from folkways.evaluation.judge import judged
from folkways.evaluation.records import Record, Run, Scoring
from folkways.evaluation.remarks import Remarks
from folkways.evaluation.similarity import CompletionScorer
from folkways.evaluation.storage import RunStore
from folkways.grounding.pipeline import Pipeline
from folkways.grounding.strategies import Strategy
from folkways.models.calls import Caller
from folkways.models.limits import Usage
from folkways.models.local import LocalModel
from folkways.progress import OnProgress, Progress

log = logging.getLogger(__name__)


class Job:
    def __init__(
        self, run: Run, *, store: RunStore, calls: Calls, on_progress: OnProgress | None
    ) -> None:
        self.run = run
        self._store, self._calls, self._on_progress = store, calls, on_progress
        self._troubles = Remarks()
        self._to_judge: list[Record] = []
        self._unsaved = Usage()
        self._counting = threading.Lock()

    @contextmanager
    def kept(self, planned: int) -> Iterator[None]:
        """Put the run on record now, each call as it lands, and its results however it ends."""
        if self.run.id in self._store.ids():
            earlier = self._store.load(self.run.id)
            carried = ("created", "scoring", "complete")
            self.run = replace(self.run, **{name: getattr(earlier, name) for name in carried})
        self._store.save(self.run)
        for warning in self.run.warnings:
            log.warning(warning)
        try:
            with self._calls.budget.reporting_to(self._spend):
                yield
        except BaseException as error:
            self._close(planned)
            if not isinstance(error, Paused):  # a bad key leaves no run for reports to default to
                self._store.remove_if_empty(self.run.id)
            raise
        self._close(planned)

    def answer(
        self,
        items: Sequence[Item],
        *,
        callers: Sequence[Caller],
        strategies: Sequence[Strategy],
        pipeline: Pipeline,
        scorer: CompletionScorer | None,
    ) -> None:
        # Traces are made lazily, but a strategy that cannot work fails here, before any call.
        cells = [self._cell(items, *pair, pipeline) for pair in product(callers, strategies)]
        for caller in callers:
            self._choose_scoring(caller, items, strategies)
        for cell in cells:
            with self._calls.stage(cell.model):
                label = f"{cell.model}, {cell.strategy.label}"
                self.add(self._watched(self._graded(cell, scorer), label, len(cell.items)))
            if len(callers) > 1 and cell.strategy is strategies[-1]:
                _make_room(cell.caller)

    def add(self, records: Iterable[Record]) -> None:
        """Keep records, or set them aside if a judge has yet to rate them."""
        self._store.keep(self.run.id, self._unless_to_judge(records))

    def judge(self, caller: Caller) -> None:
        with self._calls.stage(caller.model.name):
            records = judged(self._to_judge, self.run.metrics, caller)
            records = (grade(record, self.run) for record in records)
            label = f"{caller.model.name}, judging"
            self._store.keep(self.run.id, self._watched(records, label, len(self._to_judge)))

    def _cell(
        self, items: Sequence[Item], caller: Caller, strategy: Strategy, pipeline: Pipeline
    ) -> Cell:
        if _withholds(caller, strategy):  # with no cached replies, it resumes from its records
            done = self._store.answered(self.run.id, caller.model.name, strategy.label)
            items = [item for item in items if item.id not in done]
        traces = pipeline.prepare(
            map(Item.as_question, items), strategy, caller, on_embedding=self._on_progress
        )
        return Cell(caller, strategy, items, traces)

    def _graded(self, cell: Cell, scorer: CompletionScorer | None) -> Iterator[Record]:
        had_evidence = False
        for record in answers(cell, self.run):
            had_evidence |= bool(record.kept)
            for document in record.evidence:
                if document.reason == "unchecked":
                    finding = (
                        f"Documents left out, as {cell.model} gave no verdict on their relevance"
                    )
                    self._troubles.add(finding, f"for {record.item}")
            if record.reply and not record.likelihoods and by_likelihood(cell, self.run):
                finding = f"Replies of {cell.model} read as text, as they scored no option"
                self._troubles.add(finding, record.item)
            record = grade(record, self.run)
            if scorer:
                record = scorer.scored(record)
            if _withholds(cell.caller, cell.strategy):
                record = replace(record, reply="", withheld=True)
            yield record
        if cell.strategy.retrieves and not had_evidence:
            finding = "Strategies that gave a model no evidence for any question"
            self._troubles.add(finding, f"{cell.strategy.label} for {cell.model}")

    def _choose_scoring(
        self, caller: Caller, items: Sequence[Item], strategies: Sequence[Strategy]
    ) -> None:
        """Once for each model, so that its strategies are compared on equal terms."""
        model = caller.model.name
        scoring: Scoring = "generate"
        written = [generates(strategy) for strategy in strategies]
        if self.run.task == "choice" and not all(written):
            settled = self.run.scoring.get(model) or self.run.settings["scoring"]
            scoring = settled or choose_scoring(caller, items)
        hides_options = self.run.task == "choice" and OPTIONS not in items[0].layout
        if hides_options and (not is_local(caller) or scoring == "generate" or any(written)):
            raise InputError(
                "score=text hides the options, so it needs a local: model scored by likelihood, "
                "and neither cot nor search-native. Use score=letter."
            )
        self.run = replace(self.run, scoring={**self.run.scoring, model: scoring})
        self._store.save(self.run)

    def _spend(self, usage: Usage) -> None:
        """Replies from the cache come too fast to be written down one by one."""
        if usage.calls:
            self._store.spend(self.run.id, usage + self._take_unsaved())
        else:
            with self._counting:
                self._unsaved += usage

    def _take_unsaved(self) -> Usage:
        with self._counting:
            unsaved, self._unsaved = self._unsaved, Usage()
        return unsaved

    def _note_refused_temperature(self, callers: Sequence[Caller]) -> None:
        """Its settings must not claim a temperature that no model used."""
        refusing = [c.model.name for c in callers if "temperature" in c.quirks.known()]
        for model in refusing:
            finding = "Models that take no temperature, and sampled at their server's default"
            self._troubles.add(finding, model)
        if set(self.run.models) <= set(refusing):
            self.run = replace(self.run, settings={**self.run.settings, "temperature": None})

    def _close(self, planned: int) -> None:
        self._store.spend(self.run.id, self._take_unsaved())
        self._note_refused_temperature(self._calls.of([*self.run.models, self.run.judge]))
        results = self._store.results(self.run)
        self.run = replace(
            self.run,
            results=results,
            complete=sum(result.n for result in results) == planned,
            usage=self._store.load(self.run.id).usage,
            warnings=(*self.run.warnings, *self._troubles),
        )
        self._store.save(self.run)
        for warning in self._troubles:
            log.warning(warning)

    def _unless_to_judge(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            if self.run.judge and record.status == "scored":
                self._to_judge.append(record)
            else:
                yield record

    def _watched(self, records: Iterable[Record], label: str, total: int) -> Iterator[Record]:
        self._report(label, 0, total)
        for done, record in enumerate(records, 1):
            if record.error:
                trouble = "Empty replies" if record.status == "empty" else "Failed calls"
                self._troubles.add(f"{trouble}, which a repeat tries again", record.error)
            yield record
            self._report(label, done, total)

    def _report(self, label: str, done: int, total: int | None) -> None:
        if self._on_progress:
            self._on_progress(Progress(label, done, total, str(self._calls.budget.usage)))


def _make_room(caller: Caller) -> None:
    """A grid's local models would not all fit in memory."""
    if isinstance(caller.model, LocalModel):
        caller.model.unload()


def _withholds(caller: Caller, strategy: Strategy) -> bool:
    return strategy.web_native and not caller.keep_web
