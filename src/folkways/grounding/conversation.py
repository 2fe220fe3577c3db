"""A caller's own list of chat messages: finding the turn to ground, and putting it back."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from folkways.cultures import Culture
from folkways.errors import InputError
from folkways.grounding.prompts import without_evidence
from folkways.grounding.question import Question, Turn

TEXT_PARTS = ("text", "input_text", "output_text")
MAPPINGS = (dict, Mapping)  # the first is several times as quick to check
LOOK_BACK = 100_000  # characters
MOST_TURNS = 200
END_OF_TURN = 10_000  # characters, in which its culture and its subject are looked for


class Conversation:
    def __init__(self, messages: Sequence[Any]) -> None:
        if not isinstance(messages, list | tuple):
            raise InputError('Pass a list of messages, such as [{"role": "user", "content": "…"}].')
        self._messages = list(messages)
        turns = [index for index, message in enumerate(messages) if is_turn(message)]
        self._last = turns[-1] if turns else None

    @property
    def last_turn(self) -> str:
        """The text of the last user turn, without any evidence that it was given before."""
        return "" if self._last is None else _own_words(self._messages[self._last])

    @property
    def text(self) -> str:
        return "\n".join(map(text_of, self._messages))

    def question(self, cultures: tuple[Culture, ...]) -> Question:
        """The last user turn, with the turns before it."""
        last = self.last_turn
        question = Question.parse(last) if len(last) <= LOOK_BACK else Question(last)
        return replace(question, cultures=cultures, earlier=tuple(self._earlier()))

    def _earlier(self) -> Iterator[Turn]:
        """Newest first. Each role has its own limits, so that long replies hide no short turn."""
        turns, length = Counter[str](), Counter[str]()
        for message in reversed(self._messages[: self._last or 0]):
            role = str(_role(message))
            if (
                turns[role] < MOST_TURNS
                and length[role] <= LOOK_BACK
                and (text := _own_words(message))
            ):
                turns[role] += 1
                length[role] += len(text)
                yield Turn(role, text[-END_OF_TURN:])

    def copy(self) -> list[Any]:
        """Each message is new, and shares its parts, which can be megabytes of images."""
        return [dict(turn) if isinstance(turn, dict) else turn for turn in self._messages]

    def rewritten(self, rewrite: Callable[[str], str]) -> list[Any]:
        """A copy in which the last text of the last user turn is rewritten, and nothing else."""
        messages = self.copy()
        if self._last is not None:
            turn = messages[self._last]
            messages[self._last] = with_text(turn, rewrite(last_text(turn)))
        return messages


def is_turn(message: Any) -> bool:
    """Whether the user speaks in it. Anthropic's API also gives that role to tools' results."""
    if _role(message) != "user":
        return False
    if not isinstance(parts := message.get("content"), (list, tuple)):
        return True
    is_result = any(isinstance(part, dict) and part.get("type") == "tool_result" for part in parts)
    return not is_result or bool(_text_parts(parts))


def text_of(message: Any) -> str:
    content = message.get("content") if isinstance(message, MAPPINGS) else None
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in _text_parts(content) if part["text"])


def last_text(turn: Mapping[str, Any]) -> str:
    parts = _text_parts(turn.get("content"))
    return str(parts[-1]["text"]) if parts else text_of(turn)


def with_text(turn: Mapping[str, Any], text: str) -> dict[str, Any]:
    """A copy of the turn, with this in place of its last text."""
    if not (parts := _text_parts(turn["content"])):
        return {**turn, "content": text}
    new = parts[-1] | {"text": text}
    return {**turn, "content": [new if part is parts[-1] else part for part in turn["content"]]}


def _role(message: Any) -> Any:
    # A history may also hold an SDK's own objects, which are the assistant's turns.
    return message.get("role") if isinstance(message, MAPPINGS) else None


def _own_words(message: Any) -> str:
    """An application may keep the messages that it sent as its history."""
    return without_evidence(text_of(message))


def _text_parts(content: Any) -> list[dict[str, Any]]:
    parts = content if isinstance(content, list | tuple) else ()
    return [
        part
        for part in parts
        if isinstance(part, dict)
        and part.get("type") in TEXT_PARTS
        and isinstance(part.get("text"), str)
    ]
