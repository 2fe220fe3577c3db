"""Asking a second model for a verdict on each statement. Only a plain "sound" passes one."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from folkways.cultures import Cultures
from folkways.guides.asking import (
    LABELLED,
    described,
    in_groups,
    labelled,
    lines_of,
    listing,
    request_for,
)
from folkways.guides.model import Guide, LeftOut, Statement
from folkways.models.chat import Reply, Request
from folkways.models.replies import UnreadableReply

STATEMENTS_PER_CALL = 40
TOKENS_EACH = 6
LONGEST_REASON = 300  # characters

_VERDICT = re.compile(
    r"sound[\s.|]*|(?P<fault>doubtful|stereotyp)\w*[\s|:.,–—-]*(?P<reason>.*?)[\s|]*", re.IGNORECASE
)


def is_same_model(a: str, b: str) -> bool:
    """Whoever serves it: `openai:gpt-4o` is `openrouter:openai/gpt-4o`."""

    def bare(name: str) -> str:
        return name.lower().split(":", 1)[-1].rpartition("/")[2].removesuffix(":latest")

    return bare(a) == bare(b)


def read_verdicts(reply: Reply) -> Reply:
    """Pass a reply that gives any verdict at all."""
    found = filter(None, map(LABELLED.match, lines_of(reply)[0]))
    if not any(_VERDICT.fullmatch(line[2]) for line in found):
        raise UnreadableReply("The reply has no line with a statement's label and a verdict.")
    return reply


@dataclass(frozen=True)
class Checklist:
    """The statements of a guide that one request asks about."""

    guide: Guide
    statements: Sequence[Statement]

    @property
    def _texts(self) -> dict[str, str]:
        return labelled([statement.text for statement in self.statements])

    def request(self, cultures: Cultures, *, max_tokens: int | None, sample: int) -> Request:
        culture = described(self.guide.culture, cultures)
        fields = {"culture": culture, "statements": listing(self._texts)}
        return request_for("check", fields, max_tokens=max_tokens, sample=sample)

    def read(self, reply: Reply, checker: str, left_out: list[LeftOut]) -> list[Statement]:
        """The statements that got a verdict, with it. The others are added to `left_out`."""
        said: dict[str, list[re.Match[str] | None]] = {label: [] for label in self._texts}
        for line in filter(None, map(LABELLED.match, lines_of(reply)[0])):
            said.get(line[1].lower(), []).append(_VERDICT.fullmatch(line[2]))
        checked = []
        for statement, verdicts in zip(self.statements, said.values(), strict=True):
            if fault := next((one for one in verdicts if one and one["fault"]), None):
                verdict = "doubtful" if fault["fault"].lower() == "doubtful" else "stereotyping"
                reason = fault["reason"][:LONGEST_REASON].strip()
            elif verdicts and all(verdicts):
                verdict, reason = "sound", ""
            else:
                left_out.append(LeftOut("no clear verdict", statement.text))
                continue
            checked.append(replace(statement, verdict=verdict, checker=checker, reason=reason))
        return checked


def checklists(guide: Guide, checker: str) -> Iterator[Checklist]:
    """Of the statements that no model has checked, and that this one did not write."""

    def is_due(statement: Statement) -> bool:
        return not statement.is_checked and not is_same_model(statement.model, checker)

    return (
        Checklist(guide, due) for due in in_groups(guide.statements, STATEMENTS_PER_CALL, is_due)
    )
