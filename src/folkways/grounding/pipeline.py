"""The one grounding pipeline, which the commands, the library and the benchmarks all run.

question → cultures → query → retrieve → screen → check relevance → prompt → answer with citations
"""

import json
import logging
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import islice, tee
from pathlib import Path
from typing import Any

from folkways.cultures import Culture, Cultures
from folkways.cultures.languages import require_language
from folkways.errors import InputError
from folkways.graph.taxonomy import Taxonomy
from folkways.grounding.answering import answer
from folkways.grounding.conversation import LOOK_BACK, Conversation
from folkways.grounding.drafting import NO_EVIDENCE, Drafter, embedder_required
from folkways.grounding.question import Question
from folkways.grounding.relevance import check_relevance
from folkways.grounding.retrieval import Retriever
from folkways.grounding.stories import story_question
from folkways.grounding.strategies import Strategy
from folkways.grounding.trace import Answer, Trace
from folkways.grounding.web.search import Web, engine_settings
from folkways.knowledge.base import KnowledgeBase, listed
from folkways.knowledge.catalogue import Catalogue
from folkways.knowledge.documents import Hit
from folkways.knowledge.graphs import source_of
from folkways.knowledge.words import keywords
from folkways.models.calls import Caller
from folkways.models.chat import OnText
from folkways.models.limits import estimate_tokens
from folkways.progress import OnProgress

log = logging.getLogger(__name__)

LONGEST_QUESTION = 10_000  # characters
CHECKED_TOGETHER = 128  # questions
EMPTY = (
    "The knowledge base is empty. Fill it with `folkways graph starter`, `folkways kb add` or "
    "`folkways extract`."
)

Names = str | Sequence[str]


class Pipeline:
    """Safe to share between threads. `search` is the `[search]` table of folkways.toml."""

    def __init__(self, kb: KnowledgeBase, cultures: Cultures, *, search: Mapping[str, Any]) -> None:
        self.kb = kb
        self.cultures = cultures
        self.retriever = Retriever(kb, cultures)
        self._search = search

    def search(
        self,
        query: str,
        *,
        culture: Culture | str | None = None,
        n: int = 5,
        retriever: str = "default",
        kind: Names = (),
        source: Names = (),
        graph: Names = (),
        language: Names = (),
    ) -> list[Hit]:
        """The best `n` documents that pass the stereotype screen. Each filter takes several."""
        _check_length(query)
        if n < 1:
            raise InputError(f"n must be at least 1, not {n}.")
        screened, kinds = retriever != "paper", listed(kind)
        question = Question.parse(query, self._given(culture))
        if not self.kb.count():
            raise InputError(EMPTY)
        if screened and "stereotype" not in kinds and self.retriever.asks_origin(question):
            log.warning("A query that asks for someone's origin from a trait gets no evidence.")
            return []
        hits = self.retriever.ranked(
            query,
            question.cultures or self.kb.find_cultures(query),
            n=n,
            retriever=retriever,
            kinds=kinds,
            sources=[*listed(source), *map(source_of, listed(graph))],
            languages=listed(language),
        )
        passed = (hit for hit in hits if not (screened and self.retriever.objection(hit)))
        return list(islice(passed, n))

    def prepare(
        self,
        questions: Iterable[Question],
        strategy: Strategy | str,
        caller: Caller | None = None,
        *,
        admits: Callable[[Hit], bool] = lambda hit: True,
        on_embedding: OnProgress | None = None,
    ) -> Iterator[Trace]:
        """Everything up to the answer, for each question in order.

        This is the way in for a run: the documents that it may search are embedded first, web
        results are kept for its replay, and an outage of the engine or the embedder stops it.
        A document that `admits` turns away is treated as if it did not exist.
        """
        drafter = self._drafter(Strategy.parse(strategy), caller, lasting=True)
        Catalogue(self.kb.db).named(drafter.strategy.sources)  # a slip fails before any call
        questions, ahead = tee(questions)
        if drafter.strategy.retrieves and (drafter.web or self.kb.count()):
            with embedder_required():
                self.kb.index_for(drafter.scopes(ahead), drafter.strategy.sources, on_embedding)
        return _prepared(questions, replace(drafter, admits=admits), caller)

    def definition(self, strategy: Strategy) -> dict[str, Any]:
        """What a strategy stands for here, as plain data: its settings and its search engine."""
        settings = {
            name: str(value) if value in (math.inf, -math.inf) else value
            for name, value in asdict(strategy).items()
        }
        engine = engine_settings(self._search, strategy) if strategy.may_search else {}
        address = re.sub(r"//[^/]*@", "//", engine.get("url") or "")  # without any password
        del settings["label"], settings["contact"]
        plain: dict[str, Any] = json.loads(json.dumps(settings))
        return plain | {"engine": engine.get("engine"), "url": address or None}

    def ground(
        self,
        messages: Sequence[Any],
        *,
        strategy: Strategy | str = "auto",
        culture: Culture | str | None = None,
        cite: bool = True,
        context: int | None = None,
        caller: Caller | None = None,
    ) -> Trace:
        """Ground the last user turn: send the result's `.messages`, and show its `.citations`.

        Turn `cite` off where the reply has a set shape, such as JSON. `context` is how many tokens
        the whole prompt may have. Only a strategy that checks relevance needs a `caller`.
        """
        conversation = Conversation(messages)
        if context is not None:
            context -= estimate_tokens(conversation.text) - estimate_tokens(conversation.question)
        drafter = self._drafter(Strategy.parse(strategy), caller, context=context)
        if not conversation.question.strip():
            notes = ("The last user turn has no text, so nothing was added.",)
            return Trace(strategy=drafter.strategy.label, messages=conversation.copy(), notes=notes)
        question = self._last_question(conversation, culture)
        if not cite:
            question = replace(question, prompt=conversation.question)
        (trace,) = _prepared(iter([question]), drafter, caller)

        def rewrite(text: str) -> str:
            own_prompt = None if question.prompt is None else text
            return drafter.prompt(replace(question, text=text, prompt=own_prompt), trace)

        return replace(trace, messages=conversation.rewritten(rewrite))

    def ask(
        self,
        question: str | Question,
        caller: Caller,
        *,
        strategy: Strategy | str = "auto",
        culture: Culture | str | None = None,
        on_text: OnText | None = None,
        **settings: Any,
    ) -> Answer:
        """Answer a question. `settings` are the request's: temperature, max_tokens and sample."""
        if isinstance(question, str):
            question = Question.parse(question)
        question = replace(question, cultures=self._given(culture) or question.cultures)
        _check_length(question.ungrounded, caller)
        drafter = self._drafter(Strategy.parse(strategy), caller)
        (trace,) = _prepared(iter([question]), drafter, caller)
        return answer(trace, caller, on_text=on_text, cites=not question.story, **settings)

    def story(
        self,
        subtopic: str,
        caller: Caller,
        *,
        culture: Culture | str,
        language: str = "en",
        taxonomy: str | Path = "extended",
        **options: Any,
    ) -> Answer:
        """Write a short story; `language` may be `native`. The other options are those of `ask`."""
        setting = self.kb.require_culture(culture)
        if language == "native":
            language = self.cultures.language(setting)
        subject = Taxonomy.load(taxonomy).require(subtopic)
        question = story_question(subject, setting, require_language(language), self.cultures)
        return self.ask(question, caller, **options)

    def web(self, strategy: Strategy, *, lasting: bool, keep: bool = False) -> Web | None:
        """The engine that a strategy or folkways.toml names, if either does."""
        settings = engine_settings(self._search, strategy) | ({"keep": True} if keep else {})
        if not settings.get("engine"):
            return None
        web = Web(self.kb, self.cultures, settings, lasting=lasting)
        if lasting and not web.keeps:
            log.warning(
                "Results from %s are not cached, so a resumed run searches again and may get other "
                "passages. If your plan's terms allow it, set keep = true under [search].",
                web.engine.name,
            )
        return web

    def _drafter(
        self,
        strategy: Strategy,
        caller: Caller | None,
        *,
        lasting: bool = False,
        context: int | None = None,
    ) -> Drafter:
        """Set the pipeline up, failing now for whatever would fail on every question."""
        if strategy.check and not caller:
            raise InputError(f"{strategy.label} has a model check relevance. Pass caller=.")
        if strategy.web_native:
            _require_own_search(caller)
        web = None
        if strategy.may_search:
            web = self.web(strategy, lasting=lasting, keep=bool(caller and caller.keep_web))
        if strategy.retrieves:
            self._require_knowledge(strategy, web)
            if context is None and caller:
                context = caller.model.context
        return Drafter(
            strategy=strategy,
            kb=self.kb,
            retriever=self.retriever,
            cultures=self.cultures,
            web=web,
            context=context,
            lasting=lasting,
        )

    def _require_knowledge(self, strategy: Strategy, web: Web | None) -> None:
        if strategy.name == "search":
            if not web:
                raise InputError(
                    'No search engine is set. Use search:engine=wikipedia, or set engine = "…" '
                    "under [search] in folkways.toml."
                )
        elif not self.kb.count():
            if strategy.name != "auto":
                raise InputError(EMPTY)
            if not web:
                log.warning("Going on without evidence. %s", EMPTY)
        elif strategy.name in ("assertions", "paths") and not self.retriever.holds(strategy.kind):
            raise InputError(
                f"The knowledge base has no {strategy.name}. Add a graph with "
                "`folkways graph starter` or `folkways extract`."
            )

    def _given(self, culture: Culture | str | None) -> tuple[Culture, ...]:
        return () if culture is None else (self.kb.require_culture(culture),)

    def _last_question(self, conversation: Conversation, culture: Culture | str | None) -> Question:
        """The last user turn, with what it leaves to the earlier turns filled in."""
        asked_last = conversation.question
        question = (
            Question.parse(asked_last) if len(asked_last) <= LOOK_BACK else Question(asked_last)
        )
        earlier = [*conversation.earlier("user"), *conversation.earlier("system", "developer")]
        turns = [question.text, *earlier, *conversation.earlier("assistant")]
        found = (self.kb.find_cultures(turn[-LONGEST_QUESTION:]) for turn in turns)
        cultures = self._given(culture) or tuple(next(filter(None, found), ()))
        # "And in Japan?" asks the question before it again.
        asked = (
            turn[-LONGEST_QUESTION:] for turn in [question.text, *conversation.earlier("user")]
        )
        subject = next((turn for turn in asked if keywords(self.cultures.strip(turn))), None)
        if subject and not question.text.endswith(subject):
            question = replace(question, text=f"{self.cultures.strip(subject)} {question.text}")
        return replace(question, cultures=cultures)


def _prepared(
    questions: Iterator[Question], drafter: Drafter, caller: Caller | None
) -> Iterator[Trace]:
    strategy = drafter.strategy
    if not (strategy.retrieves or strategy.web_native):
        blank = Trace(strategy=strategy.label)
        for question in questions:
            messages = [{"role": "user", "content": drafter.prompt(question, blank)}]
            yield Trace(strategy=strategy.label, cultures=question.cultures, messages=messages)
        return
    checker = caller if strategy.check else None
    size = 1 if not checker else None if checker.limits.batch else CHECKED_TOGETHER
    while group := list(islice(questions, size)):
        traces = [drafter.draft(question) for question in group]
        if checker:
            traces = check_relevance(list(zip(group, traces, strict=True)), checker)
        for question, trace in zip(group, traces, strict=True):
            messages = [{"role": "user", "content": drafter.prompt(question, trace)}]
            notes = (
                (*trace.notes, NO_EVIDENCE) if trace.query and not trace.evidence else trace.notes
            )
            yield replace(trace, messages=messages, notes=notes)


def _require_own_search(caller: Caller | None) -> None:
    if not caller or not caller.model.searches_web:
        raise InputError(
            "search-native has the model's provider search, so it needs a gemini: or openrouter: "
            "model to answer. Otherwise use the strategy 'search'."
        )
    if caller.limits.batch:
        raise InputError("search-native needs live calls. Leave out --batch, or use 'search'.")


def _check_length(text: str, caller: Caller | None = None) -> None:
    if not text.strip():
        raise InputError("The question is empty. Write what you want to know.")
    if len(text) > LONGEST_QUESTION:
        raise InputError(
            f"The question is too long: {len(text):,} characters. "
            f"Shorten it to {LONGEST_QUESTION:,} or fewer."
        )
    if caller and (context := caller.model.context) and estimate_tokens(text) > context:
        raise InputError(
            f"The question is too long for {caller.model.name}, which reads {context:,} tokens. "
            "Shorten it, or use a model with a longer context."
        )
