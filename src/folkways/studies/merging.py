"""A three-way merge of a rater's sheets with what is stored, which may have changed since.

Each row of a sheet has a stamp, which ends in a digest of what the row held when it was written.
The workspace adds a digest at each import. So a row's history is known without any clock.
"""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from folkways.errors import InputError
from folkways.studies.cells import unguarded
from folkways.studies.model import Rater
from folkways.studies.questionnaire import Card, Questionnaire
from folkways.studies.scales import Answer, some

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One item's rows in one file."""

    where: str
    answers: Mapping[str, Answer]
    reason: str
    stamps: Mapping[str, str]
    """Each row's, by criterion. It is empty where the sheet has none."""


def digest(rater: Rater, card: Card, criterion: str, rating: Card | Entry | None) -> str:
    """Stands for one row's answer with its item's reason. It owes nothing to the item's source."""
    answer, reason = (rating.answers.get(criterion), rating.reason) if rating else (None, "")
    parts = rater.sheet_key, card.number, criterion, answer, *unguarded(reason).split()
    return hashlib.sha256(" ".join(map(str, parts)).encode()).hexdigest()[:10]


class Merge:
    """Stores what one rater changed in sheets, and notes what it has to leave."""

    def __init__(
        self, questionnaire: Questionnaire, imports: dict[str, list[str]], *, replace: bool
    ) -> None:
        self._questionnaire, self._replace = questionnaire, replace
        self.rater, self.imports = questionnaire.rater, imports
        self.outdated: list[int] = []
        self.conflicts: list[str] = []

    def add(self, card: Card, entries: Sequence[Entry]) -> str:
        """Merge one item, as each file has it, and give the outcome."""
        if not (entries := [entry for entry in entries if entry.answers or entry.reason]):
            return "blank"
        rows = [(entry, name) for entry in entries for name in entry.stamps]
        differing = [(e, n) for e, n in rows if self._of(card, n, e) != self._of(card, n, card)]
        edited = [(entry, name) for entry, name in differing if self._is_edited(card, name, entry)]
        if self._clash(card, edited):
            self.conflicts.append(self._described(card, [entry for entry, _ in edited]))
            return "conflict"
        if edited:
            self._store(card, edited)
        for entry, name in [row for row in rows if row not in differing] + edited:
            if (now := self._of(card, name, entry)) != self._history(card, name, entry)[-1]:
                self.imports.setdefault(self._stamp(card, name, entry), []).append(now)
        if edited:
            return "changed" if card.answers else "new"
        if differing:
            self.outdated.append(card.number)
        return "outdated" if differing else "unchanged"

    def _is_edited(self, card: Card, name: str, entry: Entry) -> bool:
        """A row that is as it was at an earlier import is from an older copy of the sheet."""
        now, history = self._of(card, name, entry), self._history(card, name, entry)
        return now not in ((history[0], history[-1]) if self._replace else history)

    def _clash(self, card: Card, edited: Sequence[tuple[Entry, str]]) -> bool:
        """Whether two files changed a row differently, or it was changed in the workspace too."""
        versions = {(name, self._of(card, name, entry)) for entry, name in edited}
        if len(versions) > len(dict(versions)) or len({entry.reason for entry, _ in edited}) > 1:
            return True
        if self._replace or not card.answers:
            return False
        return any(self._of(card, n, card) != self._history(card, n, e)[-1] for e, n in edited)

    def _store(self, card: Card, edited: Sequence[tuple[Entry, str]]) -> None:
        answers = {**card.answers, **{name: entry.answers.get(name) for entry, name in edited}}
        first, _ = edited[0]
        try:
            self._questionnaire.rate(card, answers, first.reason)
        except InputError as problem:
            raise InputError(f"{first.where}: item {card.number}: {problem}") from None

    def _history(self, card: Card, name: str, entry: Entry) -> list[str]:
        """What the row held when it was written, and then at each import."""
        stamp = self._stamp(card, name, entry)
        return [stamp.rpartition("-")[2], *self.imports.get(stamp, [])]

    def _stamp(self, card: Card, name: str, entry: Entry) -> str:
        """A row with none counts as written blank, so it cannot pass for a change to a rating."""
        return entry.stamps[name] or self._of(card, name, None)

    def _of(self, card: Card, name: str, rating: Card | Entry | None) -> str:
        return digest(self.rater, card, name, rating)

    def _described(self, card: Card, entries: Sequence[Entry]) -> str:
        sides: dict[str, Card | Entry] = {entry.where: entry for entry in entries}
        if card.answers:
            sides["the workspace"] = card
        held = "; ".join(f"{where} has {_shown(rating)}" for where, rating in sides.items())
        return f"Conflict in item {card.number} of {self.rater.name}: {held}."


def warn_of_what_was_left(merges: Sequence[Merge]) -> None:
    """Name each item that a sheet has otherwise than the workspace, and say what to do."""
    for merge in merges:
        if merge.outdated:
            log.warning(
                "%s has newer ratings than the sheet's, and they stay. Items: %s. "
                "To go back to an earlier rating, give it on the pages or in a new sheet.",
                merge.rater.name,
                some(map(str, sorted(merge.outdated))),
            )
        for conflict in merge.conflicts:
            log.warning("%s", conflict)
    if any(merge.conflicts for merge in merges):
        log.warning(
            "Items in conflict stay as they were, and the rest is stored. To take a sheet's side, "
            "import that file alone with --replace, after emptying any rating and reason in it "
            "that should not count."
        )


def _shown(rating: Card | Entry) -> str:
    answers = ", ".join(f"{name} {answer}" for name, answer in rating.answers.items())
    reason = f" ({rating.reason[:80]!r}{'…' * (len(rating.reason) > 80)})" if rating.reason else ""
    return (answers or "no rating") + reason
