"""Turning drafts into a graph's assertions, with every edge that is not kept accounted for."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from folkways.graph.drafts import Draft, Link
from folkways.graph.growth import Growth, add_assertion
from folkways.graph.mergers import Merger
from folkways.graph.model import NEXT_RELATIONS, Assertion, Edge, Graph, Reject, Step
from folkways.knowledge.taxonomy import Subtopic

MOST_BRANCHES = 6  # new forward actions of one tail that go on to the next round (Algorithm 1)


@dataclass(frozen=True)
class Task:
    """One call's work: a subtopic's initial generation, or the expansion of an edge."""

    subtopic: Subtopic
    round: int = 0
    edge: Edge | None = None


@dataclass(frozen=True)
class TaskResult:
    """What a task's call gave. `reply` is the key of the cached reply."""

    task: Task
    draft: Draft
    reply: str


class GraphBuilder:
    """Goes on from what `graph` holds. All that it adds is in `growth`."""

    def __init__(self, graph: Graph, growth: Growth, merger: Merger) -> None:
        self._growth, self._plan = growth, growth.plan
        self._merger = merger
        self._assertions = {assertion.edge: assertion for assertion in graph.assertions}
        self._fallen = graph.fallen
        merger.resume(graph)

    def __len__(self) -> int:
        return len(self._assertions)

    def tasks(self, round_: int, subtopics: Sequence[Subtopic]) -> list[Task]:
        """A round's work on these subtopics, which follows from the round before it."""
        if round_ == 0:
            return [Task(subtopic) for subtopic in subtopics]
        named = {subtopic.name: subtopic for subtopic in subtopics}
        taken: Counter[str] = Counter()
        tasks = []
        for assertion in self._to_expand(round_ - 1):
            name = assertion.subtopic
            if name in named and taken[name] != self._plan.recipe.expand:
                taken[name] += 1
                tasks.append(Task(named[name], round_, assertion.edge))
        return tasks

    def add_round(self, results: Sequence[TaskResult]) -> None:
        """Merge a round's actions, then keep or reject each of its edges."""
        merger = self._merger
        merger.add([result.draft for result in results])
        for result in results:
            draft, expanded = result.draft, result.task.edge
            for reason, text in draft.rejects:
                self._reject(result, reason, text)
            if expanded is None:
                for head, relation, tail in draft.initial:
                    self._add(result, Edge(merger[head], relation, merger[tail]), "initial")
            else:
                self._add_between(result, expanded)
                for relation, wording in draft.forward:
                    self._add(result, Edge(expanded.tail, relation, merger[wording]), "forward")

    def _to_expand(self, round_: int) -> Iterator[Assertion]:
        """A round's initial "what happens next", and its forward steps that reach a new action."""
        actions: set[str] = set()
        branches: Counter[str] = Counter()
        for one in self._assertions.values():
            if one.round == round_ and one.edge not in self._fallen:
                if one.step == "initial" and one.relation in NEXT_RELATIONS:
                    yield one
                elif one.step == "forward" and one.tail not in actions:
                    branches[one.head] += 1
                    if branches[one.head] <= MOST_BRANCHES:
                        yield one
            actions |= {one.head, one.tail}

    def _add_between(self, result: TaskResult, edge: Edge) -> None:
        between: list[Link] = []
        for relation, wording in result.draft.between:
            action = self._merger[wording]
            if action in (edge.head, edge.tail, *(link.action for link in between)):
                self._reject(result, "self-loop", wording)
            else:
                between.append(Link(relation, action))
        for step in result.draft.chain(edge, between):
            self._add(result, step, "intermediate")

    def _add(self, result: TaskResult, edge: Edge, step: Step) -> None:
        if edge.head == edge.tail:
            self._reject(result, "self-loop", _shown(edge))
            return
        assertion = Assertion(
            *edge,
            subtopic=result.task.subtopic.name,
            topic=result.task.subtopic.topic,
            round=result.task.round,
            step=step,
            model=self._plan.recipe.model,
            reply=result.reply,
        )
        self._growth.assertions.append(assertion)
        if not add_assertion(self._assertions, assertion):
            self._reject(result, "duplicate", _shown(edge))

    def _reject(self, result: TaskResult, reason: str, text: str) -> None:
        task = result.task
        reject = Reject(reason, text, task.subtopic.name, task.round, result.reply)
        self._growth.rejects.append(reject)


def _shown(edge: Edge) -> str:
    return f"{edge.head} --{edge.relation}--> {edge.tail}"
