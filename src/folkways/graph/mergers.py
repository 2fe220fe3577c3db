"""Deciding which wordings are the same action.

The paper joins a forward action to any known one whose embedding is close. But "eats with the
right hand" and "eats with the left hand" are as close as two sentences get, so by default
similarity only proposes a merge, and the extracting model decides.
"""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from folkways.errors import MissingExtraError, ModelError
from folkways.graph.actions import action_key
from folkways.graph.drafts import Draft
from folkways.graph.model import Graph, Merge
from folkways.graph.vectors import ActionVectors

log = logging.getLogger(__name__)

SIMILAR = 0.8
# How similar an action's nearest and second nearest must be for the model to be asked. The first is
# low, since a wrong proposal costs only tokens. The second finds a paraphrase behind an opposite.
ASK_ABOVE = (0.7, SIMILAR)
BLOCK = 512  # rows of similarities in memory at once

Confirm = Callable[[Sequence[tuple[str, str]]], Sequence[bool]]


class Merger(ABC):
    """The actions of one graph. It is shown each round's drafts in order, whenever they came."""

    def __init__(self, vectors: ActionVectors) -> None:
        self.merges: list[Merge] = []
        self._vectors = vectors
        self._actions: list[str] = []
        self._action_of: dict[str, str] = {}

    def __getitem__(self, wording: str) -> str:
        """The action that a wording stands for."""
        return self._action_of[wording]

    def resume(self, graph: Graph) -> None:
        """Take a graph's actions and merges as settled."""
        for action in dict.fromkeys(end for a in graph.assertions for end in (a.head, a.tail)):
            self._admit(action)
        actions = set(self._actions)
        self._action_of = {
            m.wording: m.into for m in graph.merges if m.into in actions
        } | self._action_of

    def prefetch(self, draft: Draft) -> None:
        """Start to embed the actions of a draft that `add` will be given."""
        self._vectors.prefetch(draft.actions())

    @abstractmethod
    def add(self, drafts: Sequence[Draft]) -> None:
        """Make each new wording an action of its own, or join it to one."""

    def _admit(self, wording: str) -> None:
        self._actions.append(wording)
        self._action_of[wording] = wording

    def _join(self, merge: Merge) -> None:
        self.merges.append(merge)
        self._action_of[merge.wording] = merge.into


class PaperMerger(Merger):
    """Algorithm 1: a forward action joins its most similar known action above 0.8."""

    def add(self, drafts: Sequence[Draft]) -> None:
        wordings = [wording for draft in drafts for wording in draft.actions()]
        if not wordings:
            return
        # The known actions come first, and each admitted wording overwrites the next row.
        known = self._vectors.of(self._actions + wordings)
        for draft in drafts:
            actions = draft.actions()
            for place, wording in enumerate(actions):
                if wording in self._action_of:
                    continue
                (vector,) = self._vectors.of([wording])
                if place >= len(actions) - len(draft.forward):
                    scores = known[: len(self._actions)] @ vector
                    if (score := _rounded(scores.max())) > SIMILAR:
                        self._join(
                            Merge(wording, self._actions[scores.argmax()], score, "similarity")
                        )
                        continue
                known[len(self._actions)] = vector
                self._admit(wording)


class Proposal(NamedTuple):
    """`wording` is similar enough to `other` to ask the model whether they are one action."""

    wording: str
    other: str
    score: float


class GuardedMerger(Merger):
    """Normalised text first; then what similarity proposes and the model confirms."""

    def __init__(self, vectors: ActionVectors, language: str, confirm: Confirm) -> None:
        super().__init__(vectors)
        self._language = language
        self._confirm = confirm
        self._first_with_key: dict[str, str] = {}
        self._embedder_works = True

    def resume(self, graph: Graph) -> None:
        super().resume(graph)
        for wording in self._action_of:
            self._first_with_key.setdefault(action_key(wording, self._language), wording)

    def prefetch(self, draft: Draft) -> None:
        try:
            if self._embedder_works:
                super().prefetch(draft)
        except (ModelError, MissingExtraError) as error:
            self._do_without_embedder(error)

    def add(self, drafts: Sequence[Draft]) -> None:
        originals = {
            wording: self._first_with_key.setdefault(action_key(wording, self._language), wording)
            for draft in drafts
            for wording in draft.actions()
            if wording not in self._action_of
        }
        confirmed = self._confirmed(
            [wording for wording in originals if originals[wording] == wording]
        )
        for wording, original in originals.items():
            if original != wording:
                self._join(Merge(wording, self[original], 1.0, "text"))
            elif proposal := confirmed.get(wording):
                self._join(Merge(wording, self[proposal.other], proposal.score, "confirmed"))
            else:
                self._admit(wording)

    def _confirmed(self, fresh: list[str]) -> dict[str, Proposal]:
        """For each fresh wording that has one, the closest earlier one that means the same."""
        try:
            proposals = list(self._proposals(fresh)) if fresh and self._embedder_works else []
        except (ModelError, MissingExtraError) as error:
            self._do_without_embedder(error)
            return {}
        verdicts = self._confirm([(proposal.wording, proposal.other) for proposal in proposals])
        agreed = [proposal for proposal, same in zip(proposals, verdicts, strict=True) if same]
        return {proposal.wording: proposal for proposal in reversed(agreed)}

    def _proposals(self, fresh: list[str]) -> Iterator[Proposal]:
        wordings = self._actions + fresh
        vectors = self._vectors.of(wordings)
        for start in range(len(self._actions), len(wordings), BLOCK):
            block = vectors[start : start + BLOCK] @ vectors[: start + BLOCK].T
            for index, scores in enumerate(block, start):
                close = np.flatnonzero(scores[:index] > ASK_ABOVE[0])
                nearest = close[np.argsort(-scores[close], kind="stable")]
                for other, floor in zip(nearest, ASK_ABOVE, strict=False):
                    if scores[other] > floor:
                        yield Proposal(wordings[index], wordings[other], _rounded(scores[other]))

    def _do_without_embedder(self, error: Exception) -> None:
        self._embedder_works = False
        log.warning("Actions are merged by their text alone. %s", error)


def _rounded(score: np.floating) -> float:
    return min(round(float(score), 4), 1.0)
