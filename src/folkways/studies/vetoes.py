"""What a study's raters rejected, and keeping it out of search and grounding.

A graph keeps the vetoes of its assertions. Those of a guide's statements are corrections.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from folkways.errors import InputError
from folkways.graph.graphs import Graphs
from folkways.graph.model import Edge
from folkways.knowledge.base import KnowledgeBase
from folkways.knowledge.corrections import entry_on
from folkways.knowledge.overlay import Entry
from folkways.studies.model import Assignment, Rater, Rule, Status, Study, StudyItem, progress_of
from folkways.studies.storage import StudyStore

log = logging.getLogger(__name__)

Votes = Mapping[int, Mapping[str, Assignment]]
"""By item, and then by rater."""


@dataclass(frozen=True)
class Veto:
    """An assertion or a statement that `against` of its `raters` rejected on one criterion."""

    graph: str
    text: str
    edges: Sequence[Edge]
    criterion: str
    against: int
    raters: int
    guide: str = ""
    id: str = ""
    """A statement's, for `kb.correct`."""
    reasons: Mapping[str, str] = field(default_factory=dict)
    """What raters wrote of it, by rater. No prompt ever holds these."""
    correction: str | None = None
    """Your own words for the statement, if the raters read others. Yours stay in use."""


@dataclass(frozen=True)
class Recount:
    """How a study's vetoes changed with its raters."""

    rule: Rule
    raters: int
    """How many count now."""
    lifted: Sequence[StudyItem]
    added: Sequence[StudyItem]


class Vetoes:
    """The rule is stored before the vetoes, so doing it again mends what was cut short."""

    def __init__(self, store: StudyStore, graphs: Graphs, kb: KnowledgeBase) -> None:
        self._store, self._graphs, self._kb = store, graphs, kb

    def enforce(self, study: Study, rule: Rule) -> list[Veto]:
        """Put what the finished raters reject in place of the study's earlier vetoes."""
        items = self._items(study)
        if not any(_grounds(study, item) for item in items.values()):
            raise InputError(
                f"{study.name} asks nothing that could reject a graph's assertion or a guide's "
                "statement."
            )
        if not (votes := self._votes(study, self._store.raters(study))):
            raise InputError(
                f"No rater has finished {study.name} and passed its checks yet. "
                "Revoked raters do not count."
            )
        rejected = _rejected(study, items, votes, rule)
        for gone in {items[id].graph for id in rejected} - {"", *self._graphs.names()}:
            log.warning("The graph %r is no longer here, so nothing is kept out of it.", gone)
        rejected &= (items := self._present(items)).keys()
        self._store.set_rule(study, rule)
        self._keep_out(study, items, rejected, anew=rejected)
        return [one for id in sorted(rejected) for one in self._told(study, items[id], votes[id])]

    def settle_rule(self, study: Study) -> Rule | None:
        """The rule in force, if any is. Call it before the raters change.

        Older formats did not store it, so for those it is the one that best explains the vetoes.
        """
        if study.rejects_by != "unknown":
            return study.rejects_by
        items = self._present(self._items(study))
        as_counted_then = [replace(one, revoked=False) for one in self._store.raters(study)]
        votes, held = self._votes(study, as_counted_then), self._held(study, items)
        rules: list[Rule] = ["majority", "any"]
        rule = min(rules, key=lambda rule: len(_rejected(study, items, votes, rule) ^ held))
        self._store.set_rule(study, rule)
        return rule

    def recount(self, study: Study, rule: Rule) -> Recount:
        """Work the vetoes out again, from the raters who count now."""
        items = self._present(self._items(study))
        votes, held = self._votes(study, self._store.raters(study)), self._held(study, items)
        rejected = _rejected(study, items, votes, rule)
        if rejected != held:
            self._keep_out(study, items, rejected, anew=rejected - held)
        return Recount(
            rule,
            raters=len({rater for own in votes.values() for rater in own}),
            lifted=[items[id] for id in sorted(held - rejected)],
            added=[items[id] for id in sorted(rejected - held)],
        )

    def lift(self, name: str) -> int:
        """Lift all the vetoes of a study, which may be gone, and give their number."""
        if name in self._store.names():
            self._store.set_rule(self._store.load(name), None)
        self._kb.corrections.lift(name, statements := self._kb.corrections.rejected_by(name))
        return len(statements) + self._graphs.veto(name, dict.fromkeys(self._graphs.names(), ()))

    def _items(self, study: Study) -> dict[int, StudyItem]:
        """Those that stand for an assertion or a statement."""
        return {id: one for id, one in self._store.items(study).items() if one.edges or one.guide}

    def _present(self, items: Mapping[int, StudyItem]) -> dict[int, StudyItem]:
        """A correction can wait for its guide to come back, but a veto needs its graph."""
        graphs = set(self._graphs.names())
        return {id: item for id, item in items.items() if item.guide or item.graph in graphs}

    def _votes(self, study: Study, raters: Sequence[Rater]) -> Votes:
        """Those of the raters who finished, and passed the checks."""
        votes: dict[int, dict[str, Assignment]] = defaultdict(dict)
        for rater in raters:
            assignments = self._store.assignments(rater)
            if progress_of(study.protocol, rater, assignments).status == Status.FINISHED:
                for assignment in assignments:
                    votes[assignment.item_id][rater.name] = assignment
        return votes

    def _held(self, study: Study, items: Mapping[int, StudyItem]) -> set[int]:
        """The items that have a veto of this study now."""
        statements = self._kb.corrections.rejected_by(study.name)
        vetoes = {name: self._graphs.load(name).vetoes for name in _graphs_of(items)}
        return {
            id
            for id, item in items.items()
            if item.document in statements
            or any(study.name in vetoes[item.graph].get(edge, ()) for edge in item.edges)
        }

    def _keep_out(
        self, study: Study, items: Mapping[int, StudyItem], rejected: set[int], *, anew: set[int]
    ) -> None:
        """Only a statement that is rejected `anew` is hidden in spite of an earlier `kb restore`.

        Nothing that the study did not rate is touched: another may once have had its name.
        """
        corrections = self._kb.corrections
        with self._store.transaction():
            corrections.lift(study.name, (items[id].document for id in items.keys() - rejected))
            for item in (items[id] for id in anew if items[id].guide):
                corrections.reject(study.name, item.document, _as_rated(item))
        if edges := {
            graph: [edge for id in rejected if items[id].graph == graph for edge in items[id].edges]
            for graph in _graphs_of(items)
        }:
            self._graphs.veto(study.name, edges)

    def _told(
        self, study: Study, item: StudyItem, votes: Mapping[str, Assignment]
    ) -> Iterator[Veto]:
        id_, correction = self._standing(item) if item.guide else ("", None)
        reasons = {rater: one.reason for rater, one in votes.items() if one.reason}
        for criterion, answer in _grounds(study, item).items():
            if against := sum(one.answers[criterion] == answer for one in votes.values()):
                counts = criterion, against, len(votes)
                yield Veto(
                    item.graph, item.text, item.edges, *counts, item.guide, id_, reasons, correction
                )

    def _standing(self, item: StudyItem) -> tuple[str, str | None]:
        """A statement's ID in this release, and the user's own words if those are served."""
        overlay = self._kb.overlay
        id_, _ = overlay.placed(item.document, _as_rated(item))
        entry = overlay.entries().get(id_)
        return id_, entry.text if entry else None


def _as_rated(statement: StudyItem) -> Entry:
    entry = entry_on(statement.guide, statement.original or statement.text)
    return entry._replace(text=statement.text if statement.original else None)


def _graphs_of(items: Mapping[int, StudyItem]) -> set[str]:
    return {item.graph for item in items.values() if item.graph}


def _grounds(study: Study, item: StudyItem) -> dict[str, str]:
    """By criterion, the answer that rejects this item."""
    asked = study.protocol.criteria_for(item.unit)
    return {one.name: one.rejects_on for one in asked if one.rejects_on}


def _rejected(study: Study, items: Mapping[int, StudyItem], votes: Votes, rule: Rule) -> set[int]:
    """Raters need not agree on why: one may find a text false, and another unfair."""

    def is_rejected(id: int) -> bool:
        grounds = _grounds(study, items[id]).items()
        against = sum(bool(grounds & one.answers.items()) for one in votes[id].values())
        return against > (0 if rule == "any" else len(votes[id]) / 2)

    return set(filter(is_rejected, items.keys() & votes.keys()))
