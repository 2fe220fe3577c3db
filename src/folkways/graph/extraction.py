"""Drawing a graph out of a model (graph paper, section 3.2, Algorithm 1).

A run goes on from the graph as it is stored. If it is killed, it has stored nothing, and the next
one gets from the call layer's cache whatever was asked before.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from folkways.errors import ModelError, Paused
from folkways.graph.builder import GraphBuilder, Task, TaskResult
from folkways.graph.checkpoint import (
    EMPTY_REPLY,
    FAILED_CALL,
    UNANSWERED,
    GraphCheckpoint,
    without_drafts,
)
from folkways.graph.drafts import Draft, read_verdicts
from folkways.graph.growth import Growth
from folkways.graph.mergers import GuardedMerger, Merger, PaperMerger
from folkways.graph.model import Edge, Graph
from folkways.graph.paths import by_subtopic
from folkways.graph.plan import Plan
from folkways.graph.prompts import Prompts
from folkways.graph.vectors import ActionVectors
from folkways.knowledge.taxonomy import Subtopic
from folkways.models.calls import Caller, Outcome, Reader
from folkways.models.chat import Request
from folkways.models.limits import Usage, dollars
from folkways.progress import Progress, silent

log = logging.getLogger(__name__)

PAIRS_PER_CALL = 50


@dataclass(frozen=True, kw_only=True)
class RoundProgress(Progress):
    """Where an extraction stands among a round's calls, as it starts and after each reply."""

    round: int
    depth: int
    assertions: int
    """Those kept in earlier rounds, and those proposed so far in this one."""
    usage: Usage
    proposed: Sequence[Edge] = ()
    """What the latest reply proposed, before merging."""


@dataclass(frozen=True)
class Extraction:
    """The result of an extraction: the graph, what it cost, and whether it is finished."""

    graph: Graph
    usage: Usage
    failed_calls: int
    """Calls that gave no reply. Repeating the run makes them again."""
    paused: str | None
    """Why the run stopped early and how to go on; None if it ran to its end."""


class Extractor:
    """One run of a plan, on the graph that it adds to."""

    def __init__(
        self,
        plan: Plan,
        graph: Graph,
        caller: Caller,
        vectors: ActionVectors,
        on_progress: Callable[[RoundProgress], None] | None = None,
    ) -> None:
        self.plan = plan
        complete = GraphCheckpoint(graph).complete_rounds
        self.growth = Growth(plan, {one: complete(one.name) for one in plan.depths})
        self.tasks: list[Task] = []
        """Those of the round under way."""
        self._graph, settled = graph, without_drafts(graph)
        self._read = GraphCheckpoint(settled).replies_read()
        self._caller = caller
        self._on_progress = on_progress or silent
        self._prompts = Prompts(plan)
        self._reader = self._prompts.reader()
        self._merger: Merger = (
            PaperMerger(vectors)
            if plan.recipe.merge == "paper"
            else GuardedMerger(vectors, plan.language, self._confirm)
        )
        self._builder = GraphBuilder(settled, self.growth, self._merger)
        self._failures: list[str] = []
        self._first: Outcome | None = None
        self._paused: str | None = None

    def run(self) -> Extraction:
        """Run each round that is due, until the last or a pause. It stores nothing."""
        for round_ in range(self.plan.depth + 1):
            if not self._paused:
                self._run_round(round_)
        graph = self.growth.added_to(self._graph)
        found_nothing = (
            by_subtopic(graph.assertions).keys().isdisjoint(s.name for s in self.plan.depths)
        )
        if self._first and found_nothing and not self._paused:
            raise self._nothing_usable(self._first)
        if failures := self._failures:
            log.warning(
                "%d of the calls failed, and repeating the command makes them again. The first: %s",
                *(len(failures), failures[0]),
            )
        return Extraction(graph, self._caller.usage, len(failures), self._paused)

    def tasks_to_come(self) -> list[Task]:
        """After a pause: those of its round, and the first of each subtopic that is further on."""
        rounds, now = self.growth.rounds, self.tasks[0].round
        ahead = (
            self._open_tasks(round_, [one for one in self._due(round_) if rounds[one] == round_])
            for round_ in range(now + 1, self.plan.depth + 1)
        )
        return [task for tasks in (self.tasks, *ahead) for task in tasks]

    def request(self, task: Task) -> Request:
        """What the model is asked for a task."""
        if task.edge is None:
            return self._prompts.initial(task.subtopic)
        return self._prompts.expansion(task.subtopic, task.edge)

    def reader(self, task: Task) -> Reader:
        """What turns the reply to a task into a draft."""
        return self._reader.expansion if task.edge else self._reader.initial

    def _run_round(self, round_: int) -> None:
        growth, subtopics = self.growth, self._due(round_)
        self.tasks = self._open_tasks(round_, subtopics)
        results = self._results() if self.tasks else []
        self._builder.add_round(results)
        for result in results:
            growth.replies |= self._caller.keys(self.request(result.task))
        growth.empty |= {
            one.reply: (one.task.subtopic, round_) for one in results if one.draft.is_empty
        }
        if self._paused:
            unanswered = {r.reply for r in growth.rejects if r.reason in UNANSWERED}
            growth.drafts = {result.reply for result in results} - unanswered - set(growth.empty)
            return
        growth.merges = list(self._merger.merges)
        failed = {reject.subtopic for reject in growth.rejects if reject.reason in UNANSWERED}
        growth.rounds |= {one: round_ + 1 for one in subtopics if one.name not in failed}

    def _due(self, round_: int) -> list[Subtopic]:
        depths, rounds = self.plan.depths, self.growth.rounds
        return [subtopic for subtopic in depths if rounds[subtopic] <= round_ <= depths[subtopic]]

    def _open_tasks(self, round_: int, subtopics: Sequence[Subtopic]) -> list[Task]:
        return [
            task
            for task in self._builder.tasks(round_, subtopics)
            if not self._read or self._read.isdisjoint(self._caller.keys(self.request(task)))
        ]

    def _results(self) -> list[TaskResult]:
        """This round's results in the order of its tasks: all of them, or those before a pause."""
        tasks, count = self.tasks, len(self._builder)
        results: list[TaskResult] = []

        def report(proposed: Sequence[Edge] = ()) -> None:
            round_, usage = tasks[0].round, self._caller.usage
            progress = RoundProgress(
                stage=f"Round {round_} of {self.plan.depth}",
                done=len(results),
                total=len(tasks),
                detail=f"{count:,} assertions, {usage.calls:,} calls, {dollars(usage.cost)}",
                round=round_,
                depth=self.plan.depth,
                assertions=count,
                usage=usage,
                proposed=proposed,
            )
            self._on_progress(progress)

        report()
        try:
            outcomes = self._caller.map(map(self.request, tasks), self.reader(tasks[0]))
            for task, outcome in zip(tasks, outcomes, strict=True):
                draft = self._draft(outcome)
                results.append(TaskResult(task, draft, outcome.key))
                proposed = draft.edges(task.edge)
                count += len(proposed)
                report(proposed)
                self._merger.prefetch(draft)
        except Paused as pause:
            self._paused = str(pause)
        return results

    def _draft(self, outcome: Outcome) -> Draft:
        if self._first is None or self._first.reply is None:
            self._first = outcome
        if outcome.error is None:
            draft: Draft = outcome.value
            return draft
        if outcome.reply and not outcome.reply.is_empty:
            return Draft(rejects=[("unreadable reply", outcome.reply.text)])
        self._failures.append(outcome.error)
        return Draft(rejects=[(EMPTY_REPLY if outcome.reply else FAILED_CALL, outcome.error)])

    def _confirm(self, pairs: Sequence[tuple[str, str]]) -> list[bool]:
        """Whether the model takes each pair for one action. With no verdict, they stay apart."""
        chunks = [pairs[at : at + PAIRS_PER_CALL] for at in range(0, len(pairs), PAIRS_PER_CALL)]
        verdicts: list[bool] = []
        if self._paused or not chunks:
            return [False] * len(pairs)
        try:
            outcomes = self._caller.map(map(self._prompts.confirmation, chunks), read_verdicts)
            for chunk, outcome in zip(chunks, outcomes, strict=True):
                if outcome.error or len(outcome.value) != len(chunk):
                    problem = outcome.error or f"it gave {len(outcome.value)} verdicts"
                    log.warning("%d pairs of actions stay unmerged: %s", len(chunk), problem)
                    verdicts += [False] * len(chunk)
                else:
                    verdicts += outcome.value
        except Paused as pause:
            self._paused = str(pause)
        return verdicts + [False] * (len(pairs) - len(verdicts))

    def _nothing_usable(self, first: Outcome) -> ModelError:
        model = self.plan.recipe.model
        if first.reply is None or first.reply.is_empty:
            return ModelError(f"No assertion came from {model}. {self._failures[0]}")
        reasons = ", ".join(dict.fromkeys(reject.reason for reject in self.growth.rejects))
        return ModelError(
            f"No assertion came from {model} ({reasons or 'it listed none'}). Try a larger model, "
            f"or draw again with --sample {self.plan.recipe.sample + 1}. "
            f"It replied: {first.reply.text[:500]!r}"
        )
