"""What the pipeline gives back: the prompt or the answer, and an account of how it came about."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from folkways.cultures import Culture
from folkways.knowledge.documents import Document, Hit
from folkways.models.chat import Request
from folkways.models.limits import Usage

Reason = Literal["stereotype", "weak", "duplicate", "budget", "surplus", "irrelevant", "unchecked"]
Abstention = Literal["", "no culture", "not about customs", "asks origin"]


@dataclass(frozen=True)
class Dropped:
    """A document that was retrieved and kept from the model."""

    hit: Hit
    reason: Reason
    detail: str = ""


@dataclass(frozen=True, kw_only=True)
class Citation(Document):
    """A document under the number by which an answer can point to it."""

    number: int
    cited: bool = False
    """Whether the answer does point to it."""


@dataclass(frozen=True, kw_only=True)
class Trace:
    """Everything up to the answer. Each retrieved document is either evidence or dropped."""

    strategy: str
    cultures: tuple[Culture, ...] = ()
    query: str = ""
    retrieved: list[Hit] = field(default_factory=list)
    dropped: list[Dropped] = field(default_factory=list)
    evidence: list[Hit] = field(default_factory=list)
    abstained: Abstention = ""
    """Why no evidence was sought, if the strategy chose to seek none."""
    notes: tuple[str, ...] = ()
    """What else a reader should know, such as why nothing was added."""
    messages: list[Any] = field(default_factory=list)
    """The final prompt."""
    web: bool = False
    """Whether the model's provider is asked to search the web."""
    usage: Usage = field(default_factory=Usage)
    """What rewriting and the relevance checks took."""

    @property
    def citations(self) -> list[Citation]:
        """The evidence, numbered as it is in the prompt."""
        names = [entry.name for entry in fields(Document)]
        return [
            Citation(number=number, **{name: getattr(hit, name) for name in names})
            for number, hit in enumerate(self.evidence, 1)
        ]

    def request(
        self,
        *,
        temperature: float | None = None,
        max_tokens: int | None = None,
        sample: int = 0,
        schema: Mapping[str, Any] | None = None,
        options: Sequence[str] = (),
    ) -> Request:
        """The request that puts this prompt to a model. The keywords are `Request`'s."""
        return Request(self.messages, schema, options, temperature, max_tokens, sample, self.web)


@dataclass(frozen=True, kw_only=True)
class Answer:
    text: str
    citations: list[Citation]
    trace: Trace
    usage: Usage
    """What the relevance checks and the answer took together."""
    search: Mapping[str, Any] | None = None
    """Under `search-native`: whether the provider `searched`, its `queries` and `suggestions`."""
