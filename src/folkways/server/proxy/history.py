"""Knowing a conversation again, so that its earlier turns reach the model as they did before.

A client sends back its own turns without the evidence that they were given. A provider's prompt
cache and Anthropic's thinking blocks both need the very same prefix, and grounding those turns anew
would take ever longer and follow every change to the knowledge base. So each addition is kept.
"""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from itertools import chain, groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

from folkways.grounding.conversation import is_turn, text_of
from folkways.server.memory import Memory
from folkways.server.proxy.apis import Api, Json, objects

INSTRUCTING = ("system", "developer")
TELLING = 24  # bytes; a shorter reply, such as "Yes, it is.", recurs in strangers' conversations
MOST_TURNS = 2_000


class Addition(NamedTuple):
    """What grounding made of a turn."""

    pieces: list[str] | None
    """What `Api.grounded` puts around the turn's own text. None if it was left alone."""
    notes: int
    """How many citation numbers it took."""
    report: str
    """As JSON, since it is seldom read again."""


UNSEEN = Addition(None, 0, "")


class Turn(NamedTuple):
    """One of the user's, with what it can be known by."""

    at: int
    text: bytes
    talk: bytes
    """A digest of the conversation up to and including it."""
    reply: bytes


class Secrets(NamedTuple):
    """What a turn is filed under, the surest first. One that does not apply is empty.

    Two conversations may open alike and get different evidence, so a turn is best known by its
    reply. The others are for a client that has reworked its history.
    """

    exact: bytes
    by_telling_reply: bytes
    if_reply_is_edited: bytes
    if_setting_changed: bytes
    if_start_is_dropped: bytes


class History:
    """A request's turns, and what each was given when it was new.

    `setting` is what else decides the evidence, such as the system prompt.
    """

    def __init__(
        self, memory: Memory, api: Api, messages: Sequence[Json], setting: object, *, cite: bool
    ) -> None:
        self._memory = memory
        self._messages = messages
        self.turns = list(_turns(messages, api.name.encode()))
        opening = map(text_of, messages[: self.turns[0].at if self.turns else 0])
        self._setting = sha256(ascii([setting, *opening]).encode()).digest()
        self._cite = bytes([cite])
        self._unsure: list[tuple[Turn, Addition]] = []

    def additions(self) -> dict[int, Addition]:
        """By the turn's place among the messages. A turn that is asked afresh has none."""
        found: dict[int, Addition] = {}
        is_known = True
        for turn in self.turns[-MOST_TURNS:-1]:
            if not (addition := self._recall(*self._sure(turn))):
                secrets = self._secrets(turn)
                dropped = secrets.if_start_is_dropped if is_known else b""
                guess = self._recall(
                    secrets.if_reply_is_edited, secrets.if_setting_changed, dropped
                )
                self._unsure.append((turn, addition := guess or UNSEEN))
            found[turn.at], is_known = addition, addition != UNSEEN
        if self.turns and (addition := self._going_on(self.turns[-1])):
            found[self.turns[-1].at] = addition
        return found

    def keep(self, addition: Addition, said: Sequence[Json]) -> None:
        """File the last turn's addition; once the model has `said` something, under that too."""
        turn = self.turns[-1]
        whole = _reply(said) and _reply([*self._messages[turn.at + 1 :], *said])
        items = (
            _reply([{"type": "item_reference", "id": one["id"]}]) for one in said if "id" in one
        )
        secrets = (self._secrets(turn._replace(reply=reply)) for reply in (whole, *items))
        self._memory.keep(set(chain(*secrets)), addition)
        # What the earlier turns got this time, they must get from now on.
        unsure, self._unsure = self._unsure, []
        for same, run in groupby(unsure, itemgetter(1)):
            self._memory.keep([one for earlier, _ in run for one in self._sure(earlier)], same)

    def _going_on(self, turn: Turn) -> Addition | None:
        """A turn goes on after a tool's result, or after a reply that was seen. Not a prefill."""
        roles = (one.get("role") for one in reversed(self._messages[turn.at + 1 :]))
        latest = next((role for role in roles if role not in INSTRUCTING), "assistant")
        edited = b"" if latest == "assistant" else self._secrets(turn).if_reply_is_edited
        addition = self._recall(*self._sure(turn), edited)
        return None if addition == UNSEEN else addition

    def _recall(self, *secrets: bytes) -> Addition | None:
        kept = self._memory.recall(secrets)
        return Addition._make(kept) if kept else None

    def _sure(self, turn: Turn) -> tuple[bytes, bytes]:
        _, text, talk, reply = turn
        is_telling = len(reply) >= TELLING
        return (
            reply and self._setting + self._cite + talk + reply,
            text + reply if is_telling else b"",
        )

    def _secrets(self, turn: Turn) -> Secrets:
        _, text, talk, reply = turn
        brief = reply if len(reply) < TELLING else b""
        return Secrets(
            *self._sure(turn),
            if_reply_is_edited=self._setting + talk,
            if_setting_changed=brief and talk + brief,
            if_start_is_dropped=brief and self._setting + text + brief,
        )


def _turns(messages: Sequence[Json], api: bytes) -> Iterator[Turn]:
    starts = [at for at, message in enumerate(messages) if is_turn(message)]
    talk = reply = b""
    for at, end in pairwise([*starts, len(messages)]):
        text = b"%b\0%b\0" % (api, text_of(messages[at]).encode(errors="replace"))
        talk, reply = sha256(talk + reply + text).digest(), _reply(messages[at + 1 : end])
        yield Turn(at, text, talk, reply)


def _reply(messages: Iterable[Json]) -> bytes:
    """What the model said, as far as clients send it back alike: its words and its calls' IDs.

    A telling one is given as its digest.
    """
    words = calls = ""
    for message in messages:
        if (kind := message.get("type")) == "item_reference":  # all that Vercel's SDK sends back
            return sha256(ascii(message.get("id")).encode()).digest()
        if message.get("role") in ("assistant", None):
            words += text_of(message)
            calls += str(message.get("call_id")) if kind == "function_call" else ""
            if isinstance(parts := message.get("tool_calls") or message.get("content"), list):
                own = (one for one in objects(parts) if "input" in one or "function" in one)
                calls += "".join(str(one.get("id") or "") for one in own)
    # Clients trim a reply, and join its parts as they like.
    said = (words + calls).encode(errors="replace").translate(None, b" \r\n\t")
    return sha256(said).digest() if len(said) >= TELLING else said
