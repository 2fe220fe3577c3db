"""The steps that a strategy chooses. Each is any object with one method.

One that reads `query.settings` may list their names in an attribute `reads`, so that a strategy's
label can set them. A retriever may say that it `needs` "documents", a "graph" or an "engine", so
that their absence is an error before any question is asked.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

from folkways.cultures import Culture
from folkways.grounding.choices import are_verdicts
from folkways.grounding.intent import Intent
from folkways.grounding.intent.subject import asks_for, without_verdict
from folkways.grounding.question import Question, clipped
from folkways.grounding.rules import bearing_on
from folkways.grounding.settings import Settings
from folkways.grounding.trace import Dropped
from folkways.grounding.web.search import Web
from folkways.knowledge.base import KnowledgeBase
from folkways.knowledge.documents import STATEMENT_KINDS, Hit
from folkways.knowledge.words import Weighted
from folkways.models.calls import Caller
from folkways.models.limits import Usage


@dataclass(frozen=True, kw_only=True)
class Query:
    """What a gate, a rewriter, a retriever or a selector is given."""

    question: Question
    cultures: tuple[Culture, ...]
    subject: Weighted
    """What is asked, and then what that leans on, such as an earlier turn: each with its weight."""
    intent: Intent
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
    usage: list[Usage] = field(default_factory=list)
    """And what its calls to a model took."""

    @property
    def text(self) -> str:
        """What to search for, as one text."""
        return clipped(" ".join(reversed(list(self.texts))))

    @cached_property
    def is_broad(self) -> bool:
        """Whether it wants a whole occasion: a story, or the order of events."""
        return self.question.story or asks_for("order", next(iter(self.subject)))

    @cached_property
    def is_open(self) -> bool:
        """Whether it has many right answers, as "What is a popular snack?" has."""
        return not self.question.options and asks_for("usual", next(iter(self.subject)))

    @cached_property
    def is_yes_or_no(self) -> bool:
        """Whether its options are like "Yes" and "No"."""
        return are_verdicts(self.question.options, self.language)

    @property
    def languages(self) -> tuple[str, ...]:
        """Those that the settings ask the evidence to be in, if they do."""
        if (language := self.settings.language) == "native":
            return tuple(map(self.kb.cultures.language, self.cultures))
        return (language,) if language else ()

    @cached_property
    def rules(self) -> list[Hit]:
        """The user's own that bear on the question. A paper's ranking knows none."""
        if self.settings.as_in_paper:
            return []
        return bearing_on(
            self.subject,
            self.cultures,
            self.kb,
            about_customs=self.intent.about_customs,
            kinds=self.settings.kind or STATEMENT_KINDS,
            sources=self.settings.sources,
            languages=self.languages,
        )

    @cached_property
    def texts(self) -> Weighted:
        """What to search for, in the weighted parts that `kb.search` takes."""
        settings, options = self.settings, self.question.options
        texts = self.subject if settings.as_in_paper else without_verdict(self.subject)
        if not (settings.choices and options):
            return texts
        if self.is_yes_or_no and not settings.as_in_paper:
            return texts
        asked, *rest = texts.items()
        return dict([(clipped(replace(self.question, text=asked[0]).with_options), 1), *rest])


class Gate(Protocol):
    """Decides whether a question gets evidence at all."""

    def passes(self, query: Query) -> bool:
        """If not, the prompt is left exactly as it is."""


class Rewriter(Protocol):
    """Turns a question into what to search for."""

    def rewrite(self, query: Query) -> str:
        """What to search for in place of `query.text`. The prompt keeps the original."""


class Retriever(Protocol):
    """Finds candidates for a query."""

    def retrieve(self, query: Query) -> Iterable[Hit]:
        """Candidates, best first. They are read only as far as the selector needs."""


class Selector(Protocol):
    """Decides which candidates become evidence."""

    def select(self, query: Query, candidates: Iterator[Hit]) -> Iterable[Hit | Dropped]:
        """The evidence, in the prompt's order. A `Dropped` among it says why one was left out."""
