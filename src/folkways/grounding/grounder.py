"""The pipeline's steps in order, from a question to its prompt.

question → cultures → gate → query → candidates → screen → select → check relevance → prompt
"""

import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain, islice

from folkways.cultures import Culture
from folkways.cultures.languages import guess_language
from folkways.errors import InputError, ModelError, Paused, SearchError
from folkways.grounding import prompts
from folkways.grounding.intent import Intent
from folkways.grounding.parts import Query, Retriever
from folkways.grounding.question import Question, clipped
from folkways.grounding.relevance import check_relevance
from folkways.grounding.retrievers import merged
from folkways.grounding.rewriting import ModelRewriter
from folkways.grounding.selection import Selection, select
from folkways.grounding.strategies import Strategy
from folkways.grounding.trace import Abstention, Trace
from folkways.grounding.web.search import Web
from folkways.knowledge.base import KnowledgeBase
from folkways.knowledge.documents import Hit
from folkways.knowledge.policy import Policy
from folkways.models.calls import Caller
from folkways.models.limits import Usage, estimate_tokens
from folkways.progress import OnProgress
from folkways.registry import checked

log = logging.getLogger(__name__)

CHECKED_TOGETHER = 128  # questions
CONTEXT_SHARE = 0.85  # tokens are estimated, so some of a model's context is left spare
SMALL_CONTEXT = 2048  # below this, a model asked for citations tends to reply "[2]" and no more
LEFT_ALONE: dict[Abstention, str] = {
    "no culture": "The question names no culture, so nothing was added.",
    "not about customs": "The message does not seem to be about customs, so nothing was added.",
    "asks origin": "The question asks for someone's origin from a trait, so it gets no evidence.",
}
NO_EVIDENCE = "No good evidence was found, so nothing was added."
EMPTY = (
    "The knowledge base is empty. Fill it with `folkways graph starter`, or from a file of your "
    "own, as in `folkways kb add table facts.csv`."
)
GUIDES_UNSEEN = "This strategy sees the bundled guides only with kind=custom."


@dataclass(frozen=True, kw_only=True)
class Grounder:
    """The pipeline, set up for one strategy and one model.

    Making one fails for whatever would fail on every question.
    """

    strategy: Strategy
    kb: KnowledgeBase
    policy: Policy
    web: Web | None
    caller: Caller | None
    context: int | None
    """How many tokens the prompt may have, where that is known."""
    measuring: bool
    """A measurement must stop at an outage, instead of working round it."""
    admits: Callable[[Hit], bool]

    def __post_init__(self) -> None:
        if (task := self.strategy.calls_model) and not self.caller:
            raise InputError(f"{self.strategy.label} has a model {task}. Pass caller=.")
        if self.strategy.web_native:
            self._require_own_search()
        self._require_knowledge()

    def traces(self, questions: Iterator[Question]) -> Iterator[Trace]:
        """Everything up to the answer, for each question in order."""
        checker = self.caller if self.strategy.check else None
        size = None if self._batches else CHECKED_TOGETHER if checker else 1
        while group := list(islice(questions, size)):
            traces = self._all_with_evidence(group)
            if checker:
                traces = check_relevance(list(zip(group, traces, strict=True)), checker)
            for question, trace in zip(group, traces, strict=True):
                messages = [{"role": "user", "content": self.prompt(question, trace)}]
                yield replace(trace, messages=messages, notes=(*trace.notes, *self._gaps(trace)))

    def prompt(self, question: Question, trace: Trace) -> str:
        prompt = question.ungrounded
        if trace.evidence:
            prompt = self._laid_out(question, trace.cultures, trace.evidence)
        return prompts.reasoning(prompt, story=question.story) if self.strategy.reasons else prompt

    def index_for(self, questions: Iterable[Question], on_progress: OnProgress | None) -> None:
        """Embed the documents that these questions may be searched against."""
        self.kb.source_names(self.strategy.sources)
        if self.strategy.retrieves and (self.web or self._has_documents):
            with _embedder_required():
                self.kb.index_for(self._scopes(questions), self.strategy.sources, on_progress)

    @property
    def _batches(self) -> bool:
        return bool(self.caller and self.caller.limits.batch)

    @property
    def _has_documents(self) -> bool:
        return bool((self.strategy.sees_guides and self.kb.bundle.guides) or self.kb.count())

    def _gaps(self, trace: Trace) -> list[str]:
        """What to say of a search that came to nothing."""
        if trace.evidence or not trace.query:
            return []
        return [
            NO_EVIDENCE,
            *self.kb.missing_guides(trace.cultures if self.strategy.sees_guides else ()),
        ]

    def _all_with_evidence(self, questions: Sequence[Question]) -> list[Trace]:
        """If a part calls the model, one batch holds its calls for all of the questions."""
        traces, awaited = [], None
        for question in questions:
            try:
                traces.append(self._with_evidence(question))
            except Paused as pause:
                if not self._batches:
                    raise
                awaited = pause
        if awaited:
            raise awaited
        return traces

    def _with_evidence(self, question: Question) -> Trace:
        strategy = self.strategy
        if not (strategy.retrieves or strategy.web_native):
            return Trace(strategy=strategy.label, cultures=question.cultures)
        trace = Trace(strategy=strategy.label, cultures=self._cultures(question))
        is_unplaced = strategy.abstains and not trace.cultures
        as_query = cache(partial(self._query, question, trace.cultures))
        # A rule for every country holds where the talk names none.
        if is_unplaced and not (self._sees_rules and as_query().rules):
            return _left_alone(trace, "no culture")
        if strategy.screened and self.policy.asks_origin(clipped(question.text), question.options):
            return _left_alone(trace, "asks origin")
        trace = replace(trace, web=strategy.web_native)
        if not strategy.retriever:
            return trace

        query = as_query()
        leans = question.earlier and query.text != clipped(question.text)  # "Or Italian?"
        if strategy.screened and leans and self.policy.asks_origin(query.text, question.options):
            return _left_alone(trace, "asks origin")
        if strategy.gate and not strategy.gate.passes(query):
            self._require_embedder()
            return _left_alone(trace, "not about customs")
        query = self._rewritten(query)
        candidates = query.rules if is_unplaced else _candidates(strategy.retriever, query)
        chosen = self._select(query, candidates)
        is_thin = len(chosen.evidence) < strategy.thin and not is_unplaced
        if is_thin and strategy.fallback and (more := self._fall_back(strategy.fallback, query)):
            chosen = self._select(query, merged([chosen.retrieved, more], query.cultures))
        self._require_embedder()
        usage = sum(query.usage, Usage())
        return replace(
            trace, query=query.text, notes=tuple(query.notes), usage=usage, **vars(chosen)
        )

    @property
    def _intent(self) -> Intent:
        return Intent(self.kb, web=bool(self.web))

    @property
    def _sees_rules(self) -> bool:
        return self.strategy.needs == "documents" and self.kb.has_rules()

    def _cultures(self, question: Question) -> tuple[Culture, ...]:
        return question.cultures or self._intent.cultures(question)

    def _query(self, question: Question, cultures: tuple[Culture, ...]) -> Query:
        as_it_is = self.strategy.as_in_paper and not question.earlier
        return Query(
            question=question,
            cultures=cultures,
            subject={clipped(question.text): 1} if as_it_is else self._intent.subject(question),
            intent=self._intent,
            language=question.language or guess_language(clipped(question.text)),
            tokens=self._room(question, cultures),
            settings=self.strategy,
            kb=self.kb,
            web=self.web,
            caller=self.caller,
        )

    def _rewritten(self, query: Query) -> Query:
        strategy = self.strategy
        if not (rewriter := strategy.rewriter or (strategy.rewrite and ModelRewriter())):
            return query
        # The options join the query afterwards, so the rewriter's `query.text` is without them.
        text = rewriter.rewrite(replace(query, settings=replace(strategy, choices=False)))
        if not (isinstance(text, str) and text.strip()):
            name = type(rewriter).__name__
            raise InputError(f"{name} must return the text to search for, but gave {text!r:.80}.")
        return replace(
            query, question=replace(query.question, text=text), subject={clipped(text): 1}
        )

    def _require_embedder(self) -> None:
        if self.measuring:
            with _embedder_required():
                self.kb.check_embedder()

    def _select(self, query: Query, candidates: Iterable[Hit]) -> Selection:
        return select(query, candidates, self.strategy.selector, self.policy, self.admits)

    def _fall_back(self, retriever: Retriever, query: Query) -> Iterator[Hit] | None:
        try:
            hits = _candidates(retriever, query)
            best = next(hits, None)
        except SearchError as outage:
            if self.measuring:
                raise
            log.warning("%s Going on with local evidence alone.", outage)
            query.notes.append(str(outage))
            return None
        return chain([best], hits) if best else None

    def _room(self, question: Question, cultures: Sequence[Culture]) -> float:
        """How many tokens the evidence may take."""
        budget = self.strategy.budget or math.inf
        if self.context is None:
            return budget
        taken = estimate_tokens(self._laid_out(question, cultures, []))
        return min(budget, self.context * CONTEXT_SHARE - taken)

    def _laid_out(
        self, question: Question, cultures: Sequence[Culture], evidence: Sequence[Hit]
    ) -> str:
        if self.context is not None and self.context < SMALL_CONTEXT:
            question = replace(question, prompt=question.ungrounded)  # so: no call for citations
        language = (question.story and question.language) or "en"
        names = ", ".join(self.kb.cultures.name_in(culture, language) for culture in cultures)
        return prompts.grounded(question, evidence, layout=self.strategy.layout, culture=names)

    def _scopes(self, questions: Iterable[Question]) -> Iterator[tuple[Culture, ...]]:
        """The cultures of each search of the knowledge base to come; none stands for all."""
        strategy = self.strategy
        if strategy.needs == "engine" and not strategy.fallback:
            return
        if strategy.ranking == "paper":
            yield ()
            return
        for cultures in map(self._cultures, questions):
            if cultures or not strategy.abstains:
                yield cultures

    def _require_knowledge(self) -> None:
        strategy = self.strategy
        if strategy.needs == "engine" and not self.web:
            raise InputError(
                'No search engine is set. Use search:engine=wikipedia, or set engine = "…" '
                "under [search] in folkways.toml."
            )
        if strategy.needs in ("documents", "graph") and not self._has_documents:
            if not strategy.abstains:
                could_see = self.kb.bundle.guides and "kind" in strategy.adjustable
                raise InputError(f"{EMPTY} {GUIDES_UNSEEN}" if could_see else EMPTY)
            if not self.web:
                log.warning("Going on without evidence. %s", EMPTY)
        elif strategy.needs == "graph" and not self.kb.holds(strategy.kind):
            raise InputError(
                f"The knowledge base has no {' or '.join(f'{kind}s' for kind in strategy.kind)}. "
                "Add graphs with `folkways graph starter`, or draw one, as in "
                "`folkways extract Kenya --model MODEL`."
            )

    def _require_own_search(self) -> None:
        label = self.strategy.label
        if not self.caller or not self.caller.model.searches_web:
            raise InputError(
                f"{label} has the model's provider search, so it needs a gemini: or openrouter: "
                "model to answer. Otherwise use the strategy 'search'."
            )
        if self.caller.limits.batch:
            raise InputError(f"{label} needs live calls. Leave out --batch, or use 'search'.")


def _left_alone(trace: Trace, reason: Abstention) -> Trace:
    return replace(trace, abstained=reason, notes=(LEFT_ALONE[reason],))


def _candidates(retriever: Retriever, query: Query) -> Iterator[Hit]:
    """Corrections hold for the web and for a plug-in's finds too."""
    return query.kb.overlay.applied(checked(retriever.retrieve(query), Hit, retriever))


@contextmanager
def _embedder_required() -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        raise ModelError(
            f"{error} A measurement cannot go on without its embedder: searching by words alone "
            "would give other results."
        ) from error
