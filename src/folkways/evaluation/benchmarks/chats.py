"""Conversations as people type them. Some need a custom, and the rest should be left alone."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal

from pydantic import field_validator

from folkways.cultures import CULTURE_ALIASES
from folkways.cultures.languages import evident_language, require_language
from folkways.errors import InputError, unknown_name
from folkways.evaluation.benchmarks.base import Benchmark
from folkways.evaluation.dataset import Dataset
from folkways.evaluation.items import Item
from folkways.evaluation.patterns import holds
from folkways.evaluation.scorers import AnswerScorer, JudgeScorer, Scorer
from folkways.files import Row
from folkways.grounding.conversation import Conversation

KINDS = ("custom", "other")
ROLES = ("system", "developer", "user", "assistant", "tool")
ALIASES = {**CULTURE_ALIASES, "conversation": "messages", "pattern": "expect", "lang": "language"}


class Chats(Benchmark):
    languages: tuple[str, ...] = ("en",)
    """Those that the patterns can read. A model is not asked to reply in any other."""
    replies: bool = True
    """If not, a model serves only the strategies that call one: only evidence is scored."""

    score: Literal["pattern", "judge"] = "pattern"
    """What reads a reply. The evidence is always read by the pattern."""

    scores_evidence = True
    bundled = "chats/{split}.jsonl"
    patterns = ("chats*.jsonl*", "messages*.jsonl*")
    caveat = (
        "The messages and patterns that come with Folkways are model-written. Any pattern is a "
        "rough test: it can miss a fact in other words, and match a text that gets the fact wrong."
    )

    @property
    def scorer(self) -> Scorer:  # type: ignore[override]
        if self.score == "judge":
            return JudgeScorer(("key_fact", "stereotyping"), "yes_or_no")
        return AnswerScorer()

    @field_validator("languages")
    @classmethod
    def _as_codes(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(map(require_language, names))

    def items(self, dataset: Dataset) -> Iterator[Item]:
        # The file is the user's to mend, so a bad row stops the run before anything is spent.
        for number, row in enumerate(dataset.rows("messages", "kind", aliases=ALIASES), 1):
            name, kind = row.text("id", str(number)), row.text("kind").casefold()
            try:
                yield self._item(name, kind, row, dataset)
            except InputError as error:
                raise row.error(str(error)) from None

    def _item(self, name: str, kind: str, row: Row, dataset: Dataset) -> Item:
        if kind not in KINDS:
            raise unknown_name("kind", kind, KINDS)
        expect, fact = (row.text(key, "") if kind == "custom" else "" for key in ("expect", "fact"))
        if kind == "custom" and not expect:
            raise InputError("A custom message needs a pattern for its key fact, in 'expect'.")
        if kind == "custom" and not fact and self.score == "judge":
            raise InputError("The judge needs a custom message's key fact in words, in 'fact'.")
        messages = _messages(row)
        language = require_language(row.text("language", "") or _language(messages))
        item = Item(
            id=name,
            question=Conversation(messages).last_turn,
            messages=tuple(messages),
            culture=(culture := row.text("culture", "")),
            form=row.text("form", "").casefold(),
            language=language,
            expect=expect,
            references=(fact,) if fact else (),
            evidence_only=not (self.replies and expect and language in self.languages),
            strata=(kind, dataset.place(culture)[0]),
        )
        if fact and not holds(fact, expect, item=name):
            dataset.remarks.add("Patterns that do not match their own fact", name)
        return item


def _messages(row: Row) -> list[dict[str, Any]]:
    given = None
    with suppress(InputError):  # its own example, a list of texts, would mislead
        given = row.nested("messages")
    if not isinstance(given, list) or not all(isinstance(one, dict) for one in given):
        raise InputError(
            '\'messages\' should be a list such as [{"role": "user", "content": "…"}].'
        )
    messages = [one | {"role": str(one.get("role", "")).strip().casefold()} for one in given]
    for message in messages:
        if message["role"] not in ROLES:
            raise unknown_name("role", message["role"], ROLES)
        if not isinstance(message.get("content"), str | list) and "tool_calls" not in message:
            raise InputError(f"A turn of the {message['role']} has no text as its 'content'.")
    if not Conversation(messages).last_turn.strip():
        raise InputError("There is no user turn, or the last one has no text.")
    if messages[-1]["role"] == "assistant":
        raise InputError("The assistant has the last turn, so there is nothing to reply to.")
    return messages


def _language(messages: list[dict[str, Any]]) -> str:
    """That of the latest user turn which shows one, since "ok" shows none."""
    turns = (Conversation([message]).last_turn for message in reversed(messages))
    return next(filter(None, map(evident_language, turns)), "en")
