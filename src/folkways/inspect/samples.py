"""One Inspect sample's messages, as questions for the pipeline and back again."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import anyio.to_thread
from inspect_ai.model import ChatMessage, Model
from inspect_ai.solver import TaskState

from folkways.cultures import Culture
from folkways.errors import InputError
from folkways.grounding.conversation import Conversation, last_text
from folkways.grounding.question import Question
from folkways.grounding.strategies import Strategy
from folkways.grounding.trace import Trace
from folkways.inspect.wording import split
from folkways.models.calls import Caller
from folkways.workspace import Workspace, workspace_folder

STORE_KEY = "folkways"


@dataclass(frozen=True)
class Setup:
    """What all of a run's samples share."""

    ws: Workspace
    strategy: Strategy
    cultures: tuple[Culture, ...]
    caller: Caller | None
    _indexing: threading.Lock = field(default_factory=threading.Lock)

    @classmethod
    def of(
        cls,
        strategy: Strategy | str,
        culture: str | None,
        workspace: Path | str | None,
        model: str | None,
    ) -> Self:
        """It fails for whatever would fail on every sample."""
        if not isinstance(strategy, Strategy):
            strategy = Strategy.parse(_as_typed("strategy", strategy) or "auto")
        if strategy.web_native:
            raise InputError(
                f"{strategy.label} has the model's provider search, which is for the task to ask "
                "of Inspect. Use the strategy 'search'."
            )
        folder = _as_typed("workspace", workspace)
        if folder and not workspace_folder(folder).is_dir():  # a new one would give a score too
            raise InputError(f"There is no workspace at {workspace_folder(folder)}.")
        ws, culture = Workspace(folder), _as_typed("culture", culture)
        if strategy.calls_model and not (model or ws.config.model):
            raise InputError(
                f"{strategy.label} has a model {strategy.calls_model}. Name one with "
                "-S model=PROVIDER:NAME, or set `model` in folkways.toml."
            )
        caller = ws.caller(model) if model or strategy.calls_model else None
        ws.pipeline.prepare([], strategy, caller)
        return cls(ws, strategy, (ws.kb.require_culture(culture),) if culture else (), caller)

    def trace(self, question: Question) -> Trace:
        """As in a benchmark, an outage is an error and not a reason to go on without."""
        with self._indexing:  # or samples on one culture would each embed its documents
            traces = self.ws.pipeline.prepare([question], self.strategy, self.caller)
        return next(traces)


class GroundedSample:
    """Only what is sent has the evidence. The solver and the scorers see their own messages."""

    def __init__(self, setup: Setup, state: TaskState, *, prevails: bool) -> None:
        self.prevails = prevails
        self._setup = setup
        self._model = str(state.model)
        self._choices = state.choices
        self._store = state.store
        self._metadata = state.metadata
        given = state.input
        text = given if isinstance(given, str) else Conversation(_plain(given)).last_turn
        self._input = text.strip()
        self._sent: dict[tuple[str | None, str], ChatMessage] = {}

    @property
    def was_asked(self) -> bool:
        return bool(self._sent)

    def evaluates(self, model: Model) -> bool:
        return str(model) == self._model and model.role is None

    async def grounded(self, messages: Sequence[ChatMessage]) -> list[ChatMessage]:
        """The last user turn is grounded once, and keeps its evidence in every later call."""
        turns = [index for index, one in enumerate(messages) if one.role == "user"]
        if turns and _key(last := messages[turns[-1]]) not in self._sent:
            self._sent[_key(last)] = await self._ground(messages[: turns[-1] + 1])
        return [self._sent.get(_key(one), one) for one in messages]

    async def _ground(self, messages: Sequence[ChatMessage]) -> ChatMessage:
        turn, plain = messages[-1], _plain(messages)
        if not turn.text.strip():
            return turn
        question = replace(self._question(plain), prompt=last_text(plain[-1]))
        trace = await anyio.to_thread.run_sync(self._setup.trace, question)
        self._store.set(STORE_KEY, [*self._store.get(STORE_KEY, []), _record(turn, trace)])
        prompt = trace.messages[-1]["content"]
        return turn if prompt == question.prompt else _with_text(turn, prompt)

    def _question(self, messages: Sequence[dict[str, Any]]) -> Question:
        """That of `Workspace.ground`, with what a template adds taken as a system message."""
        cultures, whole = self._setup.cultures, Conversation(messages)
        if not self._input or self._input not in whole.last_turn:
            return whole.question(cultures)
        choices, shown = [one.value for one in self._choices], whole.text
        asked, setting = split(whole.last_turn, self._input, self._metadata, choices)
        parted = [{"role": "system", "content": setting}, {"role": "user", "content": asked}]
        question = Conversation([*messages[:-1], *parted]).question(cultures)
        # Choices that the model is not shown would tell the search the answer.
        if choices and all(choice in shown for choice in choices):
            options = {chr(ord("A") + number): text for number, text in enumerate(choices)}
            question = replace(question, options=options)
        return question


def _as_typed(name: str, value: object) -> str | None:
    """Inspect reads a `-S` value as YAML, and splits it at commas."""
    if isinstance(value, list):
        return ",".join(map(str, value))
    if not isinstance(value, str | Path | None):
        raise InputError(f"Inspect read the {name} as {value!r}. Write: -S '{name}=\"…\"'")
    return None if value is None else str(value)


def _key(message: ChatMessage) -> tuple[str | None, str]:
    """A solver may reword a message, or change its images, between two calls."""
    return message.id, message.model_dump_json(include={"role", "content"})


def _plain(messages: Sequence[ChatMessage]) -> list[dict[str, Any]]:
    return [one.model_dump(include={"role", "content"}) for one in messages]


def _with_text(turn: ChatMessage, text: str) -> ChatMessage:
    """A copy with this in place of its last text. Inspect's own setter drops the other texts."""
    if isinstance(turn.content, str):
        return turn.model_copy(update={"content": text})
    parts = list(turn.content)
    last = max(index for index, part in enumerate(parts) if part.type == "text")
    parts[last] = parts[last].model_copy(update={"text": text})
    return turn.model_copy(update={"content": parts})


def _record(turn: ChatMessage, trace: Trace) -> dict[str, Any]:
    return {
        "message": turn.id,
        "strategy": trace.strategy,
        "cultures": [culture.name for culture in trace.cultures],
        "query": trace.query,
        "evidence": [
            {"id": hit.id, "text": hit.text, "source": hit.source, "score": round(hit.score, 4)}
            for hit in trace.evidence
        ],
        "dropped": [{"id": one.hit.id, "reason": one.reason} for one in trace.dropped],
        "notes": list(trace.notes),
    }
