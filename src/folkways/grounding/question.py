"""What the pipeline is asked."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from folkways.cultures import Culture

Form = Literal["open", "choice", "task", "story"]
"""What kind of reply is wanted. Only an open question is asked for citations."""

LONGEST_QUERY = 2000  # characters
OPTION_LABEL = re.compile(r"(?<!\S)\(?([A-Ha-h1-8])[.)]\s")


class Turn(NamedTuple):
    role: str
    text: str


@dataclass(frozen=True)
class Question:
    text: str
    """What is asked. It drives retrieval."""
    options: Mapping[str, str] = field(default_factory=dict)
    cultures: tuple[Culture, ...] = ()
    """If empty, they are found in `text`."""
    prompt: str | None = None
    """The whole ungrounded prompt, where it is more than the text and the options."""
    slot: int | None = None
    """The offset in `prompt` where the grounding paper puts evidence. By default, its end."""
    language: str | None = None
    story: bool = False
    """Whether it asks for a story."""
    earlier: tuple[Turn, ...] = ()
    """The turns of a conversation that came before it, the newest first."""
    first_number: int = 1
    """That of its first piece of evidence. Earlier turns may have taken some."""

    @classmethod
    def parse(cls, message: str, cultures: tuple[Culture, ...] = ()) -> "Question":
        """A user's message, with any list of choices in it told apart from what is asked."""
        labels = _run_of_labels(message)
        if not labels or not (text := message[: labels[0].start()].strip()):
            return cls(message, cultures=cultures)
        ends = [label.start() for label in labels[1:]] + [len(message)]
        options = {
            label[1]: message[label.end() : end].strip().partition("\n")[0]
            for label, end in zip(labels, ends, strict=True)
        }
        # A numbered list of further questions or of steps is no set of choices.
        if labels[0][1] == "1" and ("?" not in text or "?" in "".join(options.values())):
            return cls(message, cultures=cultures)
        return cls(text, options, cultures, prompt=message)

    @property
    def form(self) -> Form:
        if self.options:
            return "choice"
        if self.story:
            return "story"
        return "open" if self.prompt is None else "task"

    @property
    def with_options(self) -> str:
        return "\n".join([self.text, *(f"{key}. {text}" for key, text in self.options.items())])

    @property
    def ungrounded(self) -> str:
        """The prompt as it goes to a model when nothing is added."""
        return self.with_options if self.prompt is None else self.prompt


def clipped(text: str) -> str:
    """A long message asks its question at the start or at the end."""
    half = LONGEST_QUERY // 2 - 1
    return text if len(text) <= LONGEST_QUERY else f"{text[:half]}\n{text[-half:]}"


def _run_of_labels(message: str) -> list[re.Match[str]]:
    """The first run of two or more labels that count up from A, a or 1."""
    run: list[re.Match[str]] = []
    for label in OPTION_LABEL.finditer(message):
        if run and ord(label[1]) == ord(run[-1][1]) + 1:
            run.append(label)
        elif label[1] in "Aa1" and len(run) < 2 and _may_open_a_list(label):
            run = [label]
    return run if len(run) > 1 else []


def _may_open_a_list(label: re.Match[str]) -> bool:
    """In the middle of a sentence, "A." is more likely someone's initial."""
    before = label.string[max(0, label.start() - 8) : label.start()].rstrip(" ")
    return ")" in label[0] or not before[-1:].isalnum()
