"""The steps that a strategy chooses. Each is any object with one method.

One that reads `query.settings` may list their names in an attribute `reads`, so that a strategy's
label can set them. A retriever may say that it `needs` "documents", a "graph" or an "engine", so
that their absence is an error before any question is asked.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Protocol

from folkways.cultures import Culture
from folkways.grounding.question import Question
from folkways.grounding.settings import Settings
from folkways.grounding.trace import Dropped
from folkways.grounding.web.search import Web
from folkways.knowledge.base import KnowledgeBase
from folkways.knowledge.documents import Hit
from folkways.models.calls import Caller

LONGEST_QUERY = 2000  # characters


@dataclass(frozen=True, kw_only=True)
class Query:
    """What a rewriter, a retriever or a selector is given."""

    question: Question
    cultures: tuple[Culture, ...]
    language: str
    """The one that the question is in."""
    tokens: float
    """How many the evidence may take."""
    settings: Settings
    kb: KnowledgeBase
    web: Web | None
    """The search engine, if one is set and the strategy has a use for it."""
    caller: Caller | None
    """The model that will answer, if the pipeline was given one."""
    notes: list[str] = field(default_factory=list)
    """A step may add remarks for the trace."""

    @property
    def text(self) -> str:
        """What to search for."""
        return clipped(self.question.with_options if self.settings.choices else self.question.text)


class Rewriter(Protocol):
    """Turns a question into what to search for."""

    def rewrite(self, query: Query) -> str:
        """What to search for in place of `query.question.text`. The prompt keeps the original."""


class Retriever(Protocol):
    """Finds candidates for a query."""

    def retrieve(self, query: Query) -> Iterable[Hit]:
        """Candidates, best first. They are read only as far as the selector needs."""


class Selector(Protocol):
    """Decides which candidates become evidence."""

    def select(self, query: Query, candidates: Iterator[Hit]) -> Iterable[Hit | Dropped]:
        """The evidence, in the prompt's order. A `Dropped` among it says why one was left out."""


def clipped(text: str) -> str:
    """A long message asks its question at the start or at the end."""
    half = LONGEST_QUERY // 2 - 1
    return text if len(text) <= LONGEST_QUERY else f"{text[:half]}\n{text[-half:]}"
