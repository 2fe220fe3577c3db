"""Following a conversation whose history stays upstream, as under `previous_response_id`."""

from collections.abc import Sequence
from typing import NamedTuple

from folkways.cultures import Culture
from folkways.grounding.conversation import MOST_TURNS, text_of
from folkways.grounding.prompts import without_evidence
from folkways.grounding.question import clipped
from folkways.knowledge.base import KnowledgeBase
from folkways.server.memory import Memory
from folkways.server.proxy.apis import Json, objects

RECENT = 12  # messages: as far back as a subject or a local term is looked for


class Recap(NamedTuple):
    """As much as the next turn can lean on. It does not grow with the conversation."""

    messages: Sequence[Json] = ()
    notes: int = 0
    """How many citation numbers are taken."""
    report: str = ""
    """The latest turn's, for the rest of a tool loop."""
    model: str = ""

    @classmethod
    def of(cls, id_: object, memory: Memory) -> "Recap":
        """That of a response or a conversation, and an empty one if it is not known here."""
        return cls(*memory.recall([secret_of(id_)]) or ()) if id_ else cls()


def secret_of(id_: object) -> bytes:
    """What a response's or a conversation's recap is filed under."""
    return f"recap {id_}".encode(errors="replace")


def past_of(body: Json) -> object:
    """The ID of what a request goes on from."""
    return body.get("previous_response_id") or conversation_of(body)


def conversation_of(body: Json) -> object:
    given = body.get("conversation")
    return next((one.get("id") for one in objects([given])), given)


def shortened(
    messages: Sequence[Json], cultures: Sequence[Culture], kb: KnowledgeBase
) -> list[Json]:
    """The latest messages, after one that keeps the cultures if none of those names them."""
    spoken = [
        {"role": message["role"], "content": clipped(without_evidence(text))}
        for message in messages[-MOST_TURNS:]
        if message.get("role") in ("user", "assistant") and (text := text_of(message))
    ]
    older, recent = spoken[:-RECENT], spoken[-RECENT:]
    for at in reversed(range(len(spoken) if cultures else 0)):
        role, text = spoken[at].values()
        if role == "user" and not set(cultures).isdisjoint(kb.find_cultures(text)):
            return older[at : at + 1] + recent
    # They came from a header, from instructions or from a local term, and none is sent again.
    names = ", ".join(culture.name for culture in cultures)
    return [{"role": "system", "content": f"The user asks about {names}."}] * bool(names) + recent
