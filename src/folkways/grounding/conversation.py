"""A caller's own list of chat messages: finding the turn to ground, and putting it back."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from folkways.cultures import Culture
from folkways.errors import InputError
from folkways.grounding.question import Question
from folkways.knowledge.base import KnowledgeBase
from folkways.knowledge.words import keywords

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
        """The text of the last user turn."""
        return "" if self._last is None else _text(self._messages[self._last])

    @property
    def text(self) -> str:
        return "\n".join(map(_text, self._messages))

    def question(self, kb: KnowledgeBase, cultures: tuple[Culture, ...]) -> Question:
        """The last user turn, with what it leaves to the earlier turns filled in."""
        last = self.last_turn
        question = Question.parse(last) if len(last) <= LOOK_BACK else Question(last)
        asked = [turn[-END_OF_TURN:] for turn in [question.text, *self._earlier("user")]]
        others = [*self._earlier("system", "developer"), *self._earlier("assistant")]
        found = (kb.find_cultures(turn[-END_OF_TURN:]) for turn in [*asked, *others])
        cultures = cultures or tuple(next(filter(None, found), ()))

        # "And in Japan?" asks the question before it again.
        subject = next((turn for turn in asked if keywords(kb.cultures.strip(turn))), None)
        if subject and not question.text.endswith(subject):
            question = replace(question, text=f"{kb.cultures.strip(subject)} {question.text}")
        return replace(question, cultures=cultures)

    def _earlier(self, *roles: str) -> Iterator[str]:
        """What these roles said before the last user turn, newest first, up to the limits."""
        before = reversed(self._messages[: self._last or 0])
        said = (_text(message) for message in before if _role(message) in roles)
        length = 0
        for text in islice(said, MOST_TURNS):
            yield text
            if (length := length + len(text)) > LOOK_BACK:
                return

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


def _text_parts(content: Any) -> list[dict[str, Any]]:
    parts = content if isinstance(content, list | tuple) else ()
    return [
        part
        for part in parts
        if isinstance(part, dict)
        and part.get("type") in TEXT_PARTS
        and isinstance(part.get("text"), str)
    ]
