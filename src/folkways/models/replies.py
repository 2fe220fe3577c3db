"""Reading what a model wrote: leaving out its reasoning, and finding the JSON."""

import json
import re
from contextlib import suppress
from typing import Any

from folkways.files.limits import MAX_NESTING
from folkways.models.chat import OnText

OPENING_TAGS = ("<think>", "<thinking>", "<thought>", "<reasoning>")
CLOSING_TAG = re.compile(r"</(?:think|thinking|thought|reasoning)>", re.IGNORECASE)
TAG_ROOM = 20  # characters; more than any of those tags has
FENCED = re.compile(r"```(?:json)?(.*?)```", re.DOTALL | re.IGNORECASE)
JSON_START = re.compile(r"""\{\s*["'\w]|\[\s*[{"']""")
LONGEST_REPAIR = 50_000  # characters; repairing is slow on text that is not JSON at all


class UnreadableReply(ValueError):
    """A reply is not what was asked for. Raised by a reader, it earns the request one more draw."""


def strip_reasoning(text: str) -> str:
    """The answer alone. Some templates open the tag in the prompt, so only its end is trusted."""
    answer = CLOSING_TAG.split(text)[-1].strip()
    return "" if answer.lower().startswith(OPENING_TAGS) else answer


def well_formed(text: str) -> str:
    """Text that can be stored: JSON can carry half of a surrogate pair, and UTF-8 cannot."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def reasons_untagged(text: str) -> bool:
    """Whether a reply closes reasoning that its template, and not the reply, had opened."""
    return bool(CLOSING_TAG.search(text)) and not text.lstrip().lower().startswith(OPENING_TAGS)


class AnswerStream:
    """Passes a streamed reply on, holding back the reasoning that it may begin with.

    If that may be `untagged`, only a closing tag or the reply's end shows what the answer is.
    """

    def __init__(self, on_text: OnText, *, untagged: bool = False) -> None:
        self._on_text = on_text
        self._untagged = untagged
        self._held: list[str] | None = []
        self._start = self._end = ""  # reasoning can run to megabytes, and only its tags matter

    def __call__(self, piece: str) -> None:
        if self._held is None:
            self._on_text(piece)
            return
        *reasoning, rest = CLOSING_TAG.split(self._end + piece)
        if reasoning:
            self._untagged, self._held, self._start, piece = False, [], "", rest
        self._held.append(piece)
        self._start = start = (self._start + piece).lstrip()[:TAG_ROOM].lower()
        self._end = rest[-TAG_ROOM:]
        may_be_tag = any(tag.startswith(start) or start.startswith(tag) for tag in OPENING_TAGS)
        if self._untagged or may_be_tag:
            self._on_text("")
        else:
            answer, self._held = "".join(self._held).lstrip(), None
            self._on_text(answer)

    def finish(self) -> None:
        """Pass on what was held back and has turned out to be the answer."""
        if answer := strip_reasoning("".join(self._held or ())):
            self._on_text(answer)


def read_json(text: str) -> Any:
    """The object or list in a reply, whether it is fenced, wrapped in prose or slightly broken."""
    level = [value := _found(text)]
    for _ in range(MAX_NESTING):
        groups = [one.values() if isinstance(one, dict) else one for one in level]
        level = [one for group in groups for one in group if isinstance(one, dict | list)]
    if level:  # Python may just manage to read it, and then fail to write it out
        raise UnreadableReply("the reply's JSON is nested too deeply")
    return value


def _found(text: str) -> Any:
    for candidate in (text, *FENCED.findall(text)):
        with suppress(ValueError, RecursionError):
            if isinstance(value := json.loads(candidate), dict | list):
                return value
    if start := JSON_START.search(text):
        with suppress(ValueError, RecursionError):
            return json.JSONDecoder().raw_decode(text, start.start())[0]
        if value := _repaired(text[start.start() :][:LONGEST_REPAIR]):
            return value
    raise UnreadableReply("the reply holds no JSON")


def _repaired(text: str) -> Any:
    import json_repair

    with suppress(ValueError, RecursionError):
        if isinstance(value := json_repair.loads(text), dict | list):
            return value
    return None
