"""The steps from a question to its evidence: cultures, query, retrieve, screen, select."""

import heapq
import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice

from folkways.cultures import Culture, Cultures
from folkways.cultures.languages import guess_language
from folkways.errors import ModelError, SearchError
from folkways.grounding import naming, prompts
from folkways.grounding.question import Question
from folkways.grounding.retrieval import Retriever
from folkways.grounding.selection import Selection, select
from folkways.grounding.strategies import Strategy
from folkways.grounding.trace import Trace
from folkways.grounding.web.search import Web
from folkways.knowledge.base import KnowledgeBase
from folkways.knowledge.choosing import merit
from folkways.knowledge.documents import Hit
from folkways.models.limits import estimate_tokens

log = logging.getLogger(__name__)

GRAPH_KINDS = ("assertion", "path")
LONGEST_QUERY = 2000  # characters
CONTEXT_SHARE = 0.85  # tokens are estimated, so some of a model's context is left spare
SMALL_CONTEXT = 2048  # below this, a model asked for citations tends to reply "[2]" and no more

NO_CULTURE = "The question names no culture, so nothing was added."
ASKS_ORIGIN = "The question asks for someone's origin from a trait, so it gets no evidence."
NO_EVIDENCE = "No good evidence was found, so nothing was added."


@dataclass(frozen=True, kw_only=True)
class Drafter:
    """The pipeline, set up for one strategy and one model."""

    strategy: Strategy
    kb: KnowledgeBase
    retriever: Retriever
    cultures: Cultures
    web: Web | None
    context: int | None
    """How many tokens the prompt may have, where that is known."""
    lasting: bool
    """Whether this is a measurement, which must stop at an outage instead of working round it."""
    admits: Callable[[Hit], bool] = lambda hit: True

    def scopes(self, questions: Iterable[Question]) -> Iterator[tuple[Culture, ...]]:
        """The cultures of each search of the knowledge base to come; none stands for all."""
        if self.strategy.name == "search":
            return
        if self.strategy.retriever == "paper":
            yield ()
            return
        for cultures in map(self._cultures_of, questions):
            if cultures or self.strategy.name != "auto":
                yield cultures

    def draft(self, question: Question) -> Trace:
        """A trace with its evidence chosen, and no prompt yet."""
        strategy = self.strategy
        asked = _clipped(question.text)
        cultures = self._cultures_of(question)
        trace = Trace(strategy=strategy.label, cultures=cultures)
        if strategy.name == "auto" and not cultures:
            return replace(trace, notes=(NO_CULTURE,))
        if strategy.screened and self.retriever.asks_origin(replace(question, text=asked)):
            return replace(trace, notes=(ASKS_ORIGIN,))
        if strategy.web_native:
            return replace(trace, web=True)

        query = _clipped(question.with_options if strategy.choices else question.text)
        trace = replace(trace, query=query)
        language = question.language or guess_language(asked)
        tokens = self._room(question, cultures)
        local: Iterable[Hit] = self._by_choice(question, cultures, language)
        if not local and strategy.name != "search":
            local = self._local(query, cultures, language)
        chosen = self._select(local, tokens)
        if self.web and (strategy.name == "search" or len(chosen.evidence) < strategy.thin):
            hits, note = self._from_web(self.web, trace, language)
            chosen = self._select(_best_first([chosen.retrieved, hits], cultures), tokens)
            trace = replace(trace, notes=(note,))
        if self.lasting:
            with embedder_required():
                self.kb.check_embedder()
        return replace(trace, **vars(chosen))

    def prompt(self, question: Question, trace: Trace) -> str:
        if self.strategy.reasons:
            return prompts.reasoning(question)
        if not trace.evidence:
            return question.ungrounded
        return self._laid_out(question, trace.cultures, trace.evidence)

    def _cultures_of(self, question: Question) -> tuple[Culture, ...]:
        return question.cultures or tuple(self.kb.find_cultures(_clipped(question.text)))

    def _laid_out(
        self, question: Question, cultures: Sequence[Culture], evidence: Sequence[Hit]
    ) -> str:
        if self.context is not None and self.context < SMALL_CONTEXT:
            question = replace(question, prompt=question.ungrounded)  # so: no call for citations
        language = (question.story and question.language) or "en"
        names = ", ".join(self.cultures.name_in(culture, language) for culture in cultures)
        return prompts.grounded(question, evidence, layout=self.strategy.layout, culture=names)

    def _room(self, question: Question, cultures: Sequence[Culture]) -> float:
        """How many tokens the evidence may take."""
        budget = self.strategy.budget or math.inf
        if self.context is None:
            return budget
        taken = estimate_tokens(self._laid_out(question, cultures, []))
        return min(budget, self.context * CONTEXT_SHARE - taken)

    def _select(self, candidates: Iterable[Hit], tokens: float) -> Selection:
        return select(filter(self.admits, candidates), self.strategy, self.retriever, tokens=tokens)

    def _by_choice(
        self, question: Question, cultures: Sequence[Culture], asked_in: str
    ) -> list[Hit]:
        strategy = self.strategy
        kinds = tuple(kind for kind in strategy.kind or ("fact", "assertion") if kind != "path")
        if not (strategy.by_choice and kinds and naming.are_names(question.options, asked_in)):
            return []
        wider = replace(self, strategy=replace(strategy, n=naming.CANDIDATES, kind=kinds))

        def search(choice: str) -> Iterator[Hit]:
            hits = wider._local(_clipped(f"{question.text} {choice}"), cultures, asked_in)
            return (hit for hit in islice(hits, naming.CANDIDATES) if hit.score >= strategy.floor)

        return naming.naming_a_choice(question.options, asked_in, search)

    def _local(self, query: str, cultures: Sequence[Culture], asked_in: str) -> Iterable[Hit]:
        """Each kind is ranked apart, so that a graph's many paths cannot crowd out the rest."""
        strategy = self.strategy
        ranked = partial(
            self.retriever.ranked,
            query,
            cultures,
            n=strategy.n,
            retriever=strategy.retriever,
            sources=strategy.sources,
            floor=strategy.floor,
        )
        languages = self._languages(cultures)
        if not strategy.screened and strategy.name not in ("assertions", "paths"):
            return ranked(kinds=strategy.kind, languages=languages)

        # A culture may have a graph in each of several languages, which say much the same.
        held = self.retriever.graph_languages(cultures, strategy.sources)
        readable = [(code,) for code in dict.fromkeys([asked_in, "en"]) if code in held]
        streams = []
        for kind in strategy.kind or ("fact", *GRAPH_KINDS):
            free = kind in GRAPH_KINDS and readable and not languages
            preferences = readable if free else [languages]
            stream = _first_with_any([ranked(kinds=[kind], languages=each) for each in preferences])
            capped = kind == "path" and strategy.paths is not None
            streams.append(islice(stream, 3 * (strategy.paths or 0)) if capped else stream)
        return _each_culture_first(_best_first(streams, cultures), cultures, among=3 * strategy.n)

    def _languages(self, cultures: Sequence[Culture]) -> tuple[str, ...]:
        if self.strategy.language == "native":
            return tuple(map(self.cultures.language, cultures))
        return (self.strategy.language,) if self.strategy.language else ()

    def _from_web(self, web: Web, trace: Trace, language: str) -> tuple[list[Hit], str]:
        try:
            hits, sent = web.search(
                trace.query, trace.cultures, language=language, strategy=self.strategy
            )
        except SearchError as outage:
            if self.lasting or self.strategy.name == "search":
                raise
            log.warning("%s Going on with local evidence alone.", outage)
            return [], str(outage)
        queries = ", ".join(f"{query.words!r} ({query.language})" for query in sent)
        return hits, f"Searched {web.engine.name} for {queries or 'nothing: no keywords'}."


@contextmanager
def embedder_required() -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        raise ModelError(
            f"{error} A measurement cannot go on without its embedder: searching by words alone "
            "would give other results."
        ) from error


def _best_first(streams: Iterable[Iterable[Hit]], cultures: Sequence[Culture]) -> Iterator[Hit]:
    """As in the knowledge base, a hit on a culture's country or region must match better."""

    def rank(hit: Hit) -> float:
        return merit(hit.score, exact=not set(cultures).isdisjoint(hit.cultures))

    return iter(heapq.merge(*streams, key=rank, reverse=True))


def _first_with_any(streams: Iterable[Iterator[Hit]]) -> Iterator[Hit]:
    for stream in streams:
        if best := next(stream, None):
            yield from chain([best], stream)
            return


def _each_culture_first(
    hits: Iterator[Hit], cultures: Sequence[Culture], *, among: int
) -> Iterator[Hit]:
    """A comparison needs evidence on each side, even where one side's matches are all better."""
    if len(cultures) < 2:
        return hits
    head = list(islice(hits, among))
    leaders = [next((hit for hit in head if one in hit.cultures), None) for one in cultures]
    return chain(sorted(head, key=lambda hit: hit not in leaders), hits)


def _clipped(text: str) -> str:
    """A long message asks its question at the start or at the end."""
    half = LONGEST_QUERY // 2 - 1
    return text if len(text) <= LONGEST_QUERY else f"{text[:half]}\n{text[-half:]}"
