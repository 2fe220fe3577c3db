"""Knowing a conversation again, so that its earlier turns reach the model as they did before.

A client sends back its own turns without the evidence that they were given. A provider's prompt
cache and Anthropic's thinking blocks both need the very same prefix, and grounding those turns anew
would take ever longer and follow every change to the knowledge base. So each addition is kept.
"""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from itertools import pairwise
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


class Turn(NamedTuple):
    """One of the user's, with what it can be known by."""

    at: int
    text: bytes
    talk: bytes
    """A digest of the conversation up to and including it."""
    reply: bytes
    """And of what the model said to it, if anything."""


class History:
    """A request's turns, and what each was given when it was new.

    `setting` is what else decides the evidence, such as the system prompt.
    """

    def __init__(self, memory: Memory, messages: Sequence[Json], setting: Sequence[object]) -> None:
        self._memory = memory
        self._messages = messages
        self.turns = list(_turns(messages))
        opening = map(text_of, messages[: self.turns[0].at if self.turns else 0])
        self._setting = sha256(ascii([*setting, *opening]).encode()).digest()

    def additions(self) -> dict[int, Addition]:
        """By the turn's place among the messages. A turn that is asked afresh has none."""
        found: dict[int, Addition] = {}
        for count, turn in enumerate(self.turns):
            exact, edited, trimmed, reset = self._secrets(turn)
            if len(found) < count:  # "Yes" and "Good." recur, so a stranger's talk must not match
                trimmed = b""
            if turn is self.turns[-1]:
                # It goes on after a tool's result, or after a reply that was seen. Not a prefill.
                roles = (one.get("role") for one in reversed(self._messages[turn.at + 1 :]))
                latest = next((role for role in roles if role not in INSTRUCTING), "assistant")
                edited, reset = b"" if latest == "assistant" else edited, b""
            if kept := self._memory.recall((exact, edited, trimmed, reset)):
                found[turn.at] = Addition._make(kept)
        return found

    def keep(self, addition: Addition, said: Sequence[Json]) -> None:
        """File the last turn's addition; once the model has `said` something, under that too."""
        turn = self.turns[-1]
        reply = _digest(said) and _digest([*self._messages[turn.at + 1 :], *said])
        self._memory.keep(self._secrets(turn._replace(reply=reply)), addition)

    def _secrets(self, turn: Turn) -> tuple[bytes, ...]:
        """What a turn is filed under, the surest first.

        Two conversations may open alike and get different evidence; their replies tell them apart.
        But a client may also edit a reply, drop the oldest turns, or change its system prompt.
        """
        _, text, talk, reply = turn
        whole = self._setting + talk
        return reply and whole + reply, whole, reply and reply + b":" + text, talk


def _turns(messages: Sequence[Json]) -> Iterator[Turn]:
    starts = [at for at, message in enumerate(messages) if is_turn(message)]
    talk = reply = b""
    for at, end in pairwise([*starts, len(messages)]):
        text = text_of(messages[at]).encode(errors="replace")
        talk, reply = sha256(talk + reply + text).digest(), _digest(messages[at + 1 : end])
        yield Turn(at, text, talk, reply)


def _digest(messages: Iterable[Json]) -> bytes:
    """Of what the model said, as far as clients send it back alike: its words and calls' IDs."""
    words = calls = ""
    for message in messages:
        if message.get("role") in ("assistant", None):
            words += text_of(message)
            if message.get("type") == "function_call":
                calls += str(message.get("call_id"))
            if isinstance(parts := message.get("tool_calls") or message.get("content"), list):
                own = (one for one in objects(parts) if "input" in one or "function" in one)
                calls += "".join(str(one.get("id") or "") for one in own)
    # Clients trim a reply, and join its parts as they like.
    said = (words + calls).encode(errors="replace").translate(None, b" \r\n\t")
    return said and sha256(said).digest()
