"""A caller's own list of chat messages: finding the turn to ground, and putting it back."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from folkways.cultures import Culture
from folkways.errors import InputError
from folkways.grounding.prompts import without_evidence
from folkways.grounding.question import Question, Turn

TEXT_PARTS = ("text", "input_text")
LOOK_BACK = 100_000  # characters
MOST_TURNS = 200
END_OF_TURN = 10_000  # characters, in which its culture and its subject are looked for


class Conversation:
    def __init__(self, messages: Sequence[Any]) -> None:
        if not isinstance(messages, list | tuple):
            raise InputError('Pass a list of messages, such as [{"role": "user", "content": "…"}].')
        self._messages = list(messages)
        turns = [index for index, message in enumerate(messages) if _role(message) == "user"]
        self._last = turns[-1] if turns else None

    @property
    def last_turn(self) -> str:
        """The text of the last user turn, without any evidence that it was given before."""
        return "" if self._last is None else _own_words(self._messages[self._last])

    @property
    def text(self) -> str:
        return "\n".join(map(_text, self._messages))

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
            turn = messages[self._last] = dict(messages[self._last])
            if isinstance(turn["content"], str):
                turn["content"] = rewrite(turn["content"])
            else:
                last = _text_parts(turn["content"])[-1]
                new = last | {"text": rewrite(last["text"])}
                turn["content"] = [new if part is last else part for part in turn["content"]]
        return messages


def _role(message: Any) -> Any:
    # A history may also hold an SDK's own objects, which are the assistant's turns.
    return message.get("role") if isinstance(message, Mapping) else None


def _text(message: Any) -> str:
    content = message.get("content") if isinstance(message, Mapping) else None
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in _text_parts(content))


def _own_words(message: Any) -> str:
    """An application may keep the messages that it sent as its history."""
    return without_evidence(_text(message))


def _text_parts(content: Any) -> list[dict[str, Any]]:
    parts = content if isinstance(content, list | tuple) else ()
    return [
        part
        for part in parts
        if isinstance(part, dict)
        and part.get("type") in TEXT_PARTS
        and isinstance(part.get("text"), str)
    ]
