"""One run as it is carried out. It is resumed by replay: what was answered comes from the cache."""

import logging
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from folkways.errors import InputError, Paused
from folkways.evaluation.dataset import Remarks
from folkways.evaluation.items import OPTIONS, Item
from folkways.evaluation.records import Record, Run, Scoring
from folkways.evaluation.scorers import Grader
from folkways.evaluation.solver import Solver, choose_scoring, must_write
from folkways.evaluation.storage import RunStore
from folkways.evaluation.wholes import parts_of, wholes
from folkways.grounding.pipeline import Pipeline
from folkways.grounding.strategies import Strategy
from folkways.grounding.trace import Trace
from folkways.models.budget import Budget
from folkways.models.calls import Caller
from folkways.models.chat import ChatModel
from folkways.models.limits import Limits, Usage
from folkways.progress import OnProgress, Progress

log = logging.getLogger(__name__)


class Callers:
    """The callers of one command. They share a budget, however many models and runs there are."""

    def __init__(
        self, open_caller: Callable[..., Caller], *, base_url: str | None, limits: Limits | None
    ) -> None:
        self._open_caller, self._base_url = open_caller, base_url
        self._limits = limits or Limits()
        self._opened: dict[tuple[str, bool], Caller] = {}
        self._awaited: dict[str, Paused] = {}
        self.budget = Budget(self._limits)

    def open(self, model: str | ChatModel | None, *, keep_web: bool) -> Caller:
        new = self._open_caller(
            model,
            base_url=self._base_url,
            limits=self._limits,
            keep_web=keep_web,
            budget=self.budget,
        )
        caller = self._opened.setdefault((new.model.name, keep_web), new)
        is_other_object = isinstance(model, ChatModel) and model != caller.model
        if is_other_object or new.model.endpoint != caller.model.endpoint:
            raise InputError(f"Two models are named {new.model.name!r}. Give each its own name.")
        return caller

    def of(self, models: Collection[str | None]) -> list[Caller]:
        """One caller for each of these models that has been opened."""
        return list({name: c for (name, _), c in self._opened.items() if name in models}.values())

    @contextmanager
    def stage(self, model: str) -> Iterator[None]:
        """A stage that awaits a batch does not hold up the others: they add to its file."""
        try:
            yield
        except Paused as pause:
            if not self._limits.batch:
                raise
            self._awaited[model] = pause

    def finish(self) -> None:
        if self._awaited:
            raise Paused("\n".join(map(str, self._awaited.values())))


class Job:
    def __init__(
        self,
        run: Run,
        grader: Grader,
        *,
        store: RunStore,
        callers: Callers,
        on_progress: OnProgress | None,
    ) -> None:
        self.run = run
        self._grader, self._store, self._callers = grader, store, callers
        self._on_progress = on_progress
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
            with self._callers.budget.reporting_to(self._spend):
                yield
        except BaseException as error:
            self._close(planned)
            if not isinstance(error, Paused):  # a bad key leaves no run for reports to default to
                self._store.remove_if_empty(self.run.id)
            raise
        self._close(planned)

    def answer(self, items: Sequence[Item], solvers: Sequence[Solver], pipeline: Pipeline) -> None:
        """Put the items to every solver. Those of one model come together."""
        last = {solver.caller: solver for solver in solvers if solver.caller}
        items = sorted(items, key=lambda item: item.evidence_only)
        # Traces are made lazily, but a strategy that cannot work fails here, before any call.
        prepared = [self._prepare(solver, items, pipeline) for solver in solvers]
        for caller in last:
            self._choose_scoring(caller, parts_of(items), [one.strategy for one in solvers])
        for solver, (asked, traces) in zip(solvers, prepared, strict=True):
            with self._callers.stage(solver.model):
                records = self._graded(solver, solver.answer(parts_of(asked), traces, self.run))
                label = f"{solver.model}, {solver.strategy.label}"
                self.add(self._watched(wholes(asked, records), label, len(asked)))
            if solver.caller and len(last) > 1 and solver is last[solver.caller]:
                solver.caller.model.unload()  # a grid's local models would not all fit in memory

    def add(self, records: Iterable[Record]) -> None:
        """Keep graded records, or set them aside if a judge has yet to rate them."""
        self._store.keep(self.run.id, self._unless_to_judge(records))

    def judge(self, caller: Caller | None) -> None:
        """Have the records that were set aside rated, and keep them."""
        if not (caller and self._grader.ask_judge):
            return
        with self._callers.stage(caller.model.name):
            records = map(self._grader.grade, self._grader.ask_judge(self._to_judge, caller))
            label = f"{caller.model.name}, judging"
            self._store.keep(self.run.id, self._watched(records, label, len(self._to_judge)))

    def _prepare(
        self, solver: Solver, items: Sequence[Item], pipeline: Pipeline
    ) -> tuple[Sequence[Item], Iterator[Trace]]:
        if solver.withholds:  # with no cached replies, it resumes from its records
            done = self._store.answered(self.run.id, solver.model, solver.strategy.label)
            items = [item for item in items if item.id not in done]
        questions = map(solver.question, parts_of(items))
        return items, pipeline.prepare(
            questions, solver.strategy, solver.caller, on_embedding=self._on_progress
        )

    def _graded(self, solver: Solver, records: Iterable[Record]) -> Iterator[Record]:
        model, label, had_evidence = solver.model, solver.strategy.label, False
        for record in records:
            had_evidence |= bool(record.kept)
            for finding in solver.troubles(record, self.run):
                self._troubles.add(finding, record.item)
            record = self._grader.grade(record)
            yield replace(record, reply="", withheld=True) if solver.withholds else record
        if solver.strategy.retrieves and not had_evidence:
            finding = "Strategies that gave a model no evidence for any question"
            self._troubles.add(finding, f"{label} for {model}" if solver.caller else label)

    def _choose_scoring(
        self, caller: Caller, items: Sequence[Item], strategies: Sequence[Strategy]
    ) -> None:
        """Once for each model, so that its strategies are compared on equal terms."""
        model, is_choice = caller.model, self.run.task == "choice"
        scoring: Scoring = "generate"
        written = [must_write(strategy) for strategy in strategies]
        if is_choice and not all(written):
            settled = self.run.scoring.get(model.name) or self.run.settings["scoring"]
            scoring = settled or choose_scoring(caller, items)
        hides_options = is_choice and OPTIONS not in items[0].layout
        if hides_options and (not model.scores_options or scoring == "generate" or any(written)):
            raise InputError(
                "These prompts hide the options, as score=text does. That needs a local: model "
                "scored by likelihood, and neither cot nor search-native. Use score=letter, or in "
                "a benchmark of your own put {options} in the layout."
            )
        self.run = replace(self.run, scoring={**self.run.scoring, model.name: scoring})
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
        self._note_refused_temperature(self._callers.of([*self.run.models, self.run.judge]))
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
            self._on_progress(Progress(label, done, total, str(self._callers.budget.usage)))
