"""Knowing a conversation again, so that its earlier turns reach the model as they did before.

A client sends back its own turns without the evidence that they were given. A provider's prompt
cache and Anthropic's thinking blocks both need the very same prefix, and grounding those turns anew
would take ever longer and follow every change to the knowledge base. So each addition is kept.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from folkways.grounding.conversation import is_turn, text_of
from folkways.server.memory import Memory
from folkways.server.proxy.apis import Json, objects

INSTRUCTING = ("system", "developer")


class Addition(NamedTuple):
    """What grounding made of a turn."""

    pieces: list[str] | None
    """The turn's new text is its own text between these. None if it was left alone."""
    notes: int
    """How many citation numbers it took."""
    report: str
    """As JSON, since it is seldom read again."""


@dataclass
class Said:
    """A reply, as far as a client sends it back unchanged: its words and its tool calls' IDs."""

    texts: list[str] = field(default_factory=list)
    calls: set[str] = field(default_factory=set)

    def add(self, messages: Iterable[Json]) -> None:
        for message in messages:
            self.texts.append(text_of(message))
            calls = [one for one in objects(message.get("content")) if "input" in one]
            ids = [one.get("id") for one in calls + objects(message.get("tool_calls"))]
            self.calls.update(str(id_) for id_ in [*ids, message.get("call_id")] if id_)

    @property
    def text(self) -> str:
        return "".join(self.texts)

    def digest(self) -> bytes:
        """Empty while nothing is said. Clients trim a reply, and join its parts as they like."""
        words = _encoded(self.text).translate(None, b" \r\n\t")
        return _digest(words, *map(_encoded, sorted(self.calls))) if words or self.calls else b""


@dataclass
class Turn:
    """One of the user's, with digests of what it can be known by."""

    at: int
    setting: bytes
    """The system prompt, and the request's choices."""
    talk: bytes
    """The conversation up to and including it."""
    text: bytes
    reply: Said = field(default_factory=Said)
    is_answered: bool = False

    def secrets(self) -> list[bytes]:
        """What it is filed under, the surest first.

        Two conversations may open alike and get different evidence; their replies tell them apart.
        But a client may also edit a reply, change its system prompt, or drop the oldest turns.
        """
        reply = self.reply.digest()
        whole = self.setting + self.talk
        return [reply and whole + reply, whole, reply and self.text + reply, self.talk]


class History:
    """A request's turns, and what each was given when it was new."""

    def __init__(self, memory: Memory, messages: Sequence[Json], setting: object) -> None:
        self._memory = memory
        self._awaits_more = bool(messages) and messages[-1].get("role") == "assistant"
        self.turns = list(_turns(messages, _encoded(json.dumps(setting))))

    def additions(self) -> dict[int, Addition]:
        """By the turn's place among the messages. A turn that is asked afresh has none."""
        found: dict[int, Addition] = {}
        for count, turn in enumerate(self.turns):
            exact, unedited, trimmed, reset = turn.secrets()
            if len(found) < count:  # "Yes" and "Good." recur, so a stranger's talk must not match
                trimmed = b""
            if turn is self.turns[-1]:
                if not turn.is_answered:
                    break
                # In a tool loop the turn goes on. A prefill only looks so, unless we saw it said.
                unedited, reset = b"" if self._awaits_more else unedited, b""
            if kept := self._memory.recall(filter(None, [exact, unedited, trimmed, reset])):
                found[turn.at] = Addition(*kept)
        return found

    def keep(self, addition: Addition, more: Said | None = None) -> None:
        """File the last turn's addition; once the model has said `more`, under its reply too."""
        turn = self.turns[-1]
        so_far = turn.reply
        reply = Said(so_far.texts + more.texts, so_far.calls | more.calls) if more else Said()
        self._memory.keep(filter(None, replace(turn, reply=reply).secrets()), addition)


def _turns(messages: Sequence[Json], setting: bytes) -> Iterator[Turn]:
    turn = None
    for at, message in enumerate(messages):
        role = message.get("role")
        if is_turn(message):
            text = _digest(_encoded(text_of(message)))
            talk = _digest(turn.talk, turn.reply.digest(), text) if turn else _digest(text)
            yield (turn := Turn(at, setting, talk, text))
        elif role in INSTRUCTING:
            setting = setting if turn else _digest(setting, _encoded(text_of(message)))
        elif turn:
            turn.is_answered = True
            turn.reply.add([message] if role in ("assistant", None) else [])


def _digest(*parts: bytes) -> bytes:
    return hashlib.sha256(b"\0".join(parts)).digest()


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")
