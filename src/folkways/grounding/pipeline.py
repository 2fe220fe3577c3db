"""The ways into the one grounding pipeline, which commands, library and benchmarks all share."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice, tee
from pathlib import Path
from typing import Any

from folkways.cultures import Culture
from folkways.cultures.languages import require_language
from folkways.errors import InputError, require_at_least
from folkways.grounding.answers import answer
from folkways.grounding.conversation import Conversation
from folkways.grounding.grounder import EMPTY, Grounder
from folkways.grounding.prompts import story_question, template, without_evidence
from folkways.grounding.question import Question
from folkways.grounding.retrievers import ahead
from folkways.grounding.rules import bearing_on
from folkways.grounding.strategies import Strategy
from folkways.grounding.trace import Answer, Trace
from folkways.grounding.web.engine import Engine
from folkways.grounding.web.engines import ENGINES
from folkways.grounding.web.search import Web
from folkways.knowledge.base import KnowledgeBase, Names, listed
from folkways.knowledge.documents import STATEMENT_KINDS, Hit, graph_source
from folkways.knowledge.policy import Policy
from folkways.knowledge.retrievers import PLAIN
from folkways.knowledge.spelling import Spelling
from folkways.knowledge.taxonomy import Taxonomy
from folkways.models.calls import Caller
from folkways.models.chat import OnText
from folkways.models.limits import estimate_tokens
from folkways.progress import OnProgress

log = logging.getLogger(__name__)

LONGEST_QUESTION = 10_000  # characters
NO_TEXT = "The last user turn has no text, so nothing was added."

Asked = tuple[Question, Conversation | None] | tuple[None, Conversation]
"""A question and the conversation that it ends, if any; or a conversation that asks nothing."""


class Pipeline:
    """Safe to share between threads. `search` is the `[search]` table of folkways.toml."""

    def __init__(self, kb: KnowledgeBase, policy: Policy, *, search: Mapping[str, Any]) -> None:
        self.kb = kb
        self._policy = policy
        self._search = search

    def search(
        self,
        query: str,
        *,
        culture: Culture | str | None = None,
        n: int = 5,
        retriever: str = "default",
        screen: bool | None = None,
        kind: Names = (),
        source: Names = (),
        graph: Names = (),
        language: Names = (),
    ) -> list[Hit]:
        """The best `n` documents that pass the stereotype screen. Each filter takes several."""
        _check_length(query)
        require_at_least(1, n=n)
        screened, kinds = Strategy(ranking=retriever, screen=screen).screened, listed(kind)
        given = self._given(culture)
        if self.kb.is_empty():
            raise InputError(EMPTY)
        sources = [*listed(source), *map(graph_source, listed(graph))]
        spelling = Spelling(query)
        if retriever not in PLAIN:
            spelling = self._spelling(query, given, kind, sources, language)
        query = spelling.query
        question = Question.parse(query, given)
        guarded = screened and "stereotype" not in kinds
        if guarded and self._policy.asks_origin(question.text, question.options):
            log.warning("A query that asks for someone's origin from a trait gets no evidence.")
            return []
        candidates = partial(
            self.kb.candidates,
            query,
            cultures=question.cultures or None,
            n=n,
            retriever=retriever,
            kinds=kinds,
            sources=sources,
            languages=listed(language),
        )
        hits = candidates() if spelling.has_meaning else iter(())
        if spelling.rows:
            hits = _each_once(chain(candidates(only=spelling.rows), hits))
        if retriever not in PLAIN and self.kb.has_rules():
            rules = bearing_on(
                {query: 1},
                question.cultures or self.kb.find_cultures(query),
                self.kb,
                about_customs=lambda _: 1,  # or it would not be searched for here
                kinds=kinds or STATEMENT_KINDS,
                sources=sources,
                languages=listed(language),
            )
            hits = ahead(rules, hits)
        if screened:
            hits = (hit for hit in hits if not self._policy.objection_to_hit(hit, kinds))
        if not (found := list(islice(hits, n))):
            for gap in self.kb.missing_guides(question.cultures or self.kb.find_cultures(query)):
                log.warning("%s", gap)
        return found

    def respelt(
        self,
        query: str,
        *,
        culture: Culture | str | None = None,
        kind: Names = (),
        source: Names = (),
        graph: Names = (),
        language: Names = (),
    ) -> str | None:
        """What `search` looks for in place of this query, if the documents spell it another way."""
        _check_length(query)
        sources = [*listed(source), *map(graph_source, listed(graph))]
        spelt = self._spelling(query, self._given(culture), kind, sources, language).query
        return None if spelt == query else spelt

    def prepare(
        self,
        questions: Iterable[Question | Sequence[Any]],
        strategy: Strategy | str,
        caller: Caller | None = None,
        *,
        admits: Callable[[Hit], bool] = lambda hit: True,
        on_embedding: OnProgress | None = None,
    ) -> Iterator[Trace]:
        """The evidence and the prompt for each question in order, as a benchmark needs them.

        A list of messages in place of a question is treated as `ground` treats it.

        The documents that it may search are embedded first, web results are kept for its replay,
        and an outage of the engine or the embedder stops it. A document that `admits` turns away
        is treated as if it did not exist.
        """
        grounder = self._grounder(strategy, caller, measuring=True, admits=admits)
        asked, ahead = tee(
            (one, None) if isinstance(one, Question) else self._asked_in(Conversation(one))
            for one in questions
        )
        grounder.index_for((question for question, _ in ahead if question), on_embedding)
        return _traces(grounder, asked)

    def definition(self, strategy: Strategy) -> dict[str, Any]:
        """What a strategy stands for here, as plain data: its settings and its search engine."""
        table = self._search_table(strategy) if strategy.uses_engine else {}
        engine = table.get("engine")
        name, url = (engine.name, engine.url) if isinstance(engine, Engine) else (engine, None)
        address = re.sub(r"//[^/]*@", "//", url or table.get("url") or "")  # without any password
        return strategy.as_data() | {"engine": name, "url": address or None}

    def ground(
        self,
        messages: Sequence[Any],
        *,
        strategy: Strategy | str = "auto",
        culture: Culture | str | None = None,
        cite: bool = True,
        context: int | None = None,
        caller: Caller | None = None,
        first_number: int = 1,
    ) -> Trace:
        """Ground the last user turn: send the result's `.messages`, and show its `.citations`.

        The prompt numbers its notes from `first_number`.
        """
        conversation = Conversation(messages)
        if context is not None:
            context -= estimate_tokens(conversation.text) - estimate_tokens(conversation.last_turn)
        grounder = self._grounder(strategy, caller, context=context)
        asked = self._asked_in(conversation, culture, cite=cite, first_number=first_number)
        (trace,) = _traces(grounder, [asked])
        return trace

    def ask(
        self,
        question: str | Question,
        caller: Caller,
        *,
        strategy: Strategy | str = "auto",
        culture: Culture | str | None = None,
        on_text: OnText | None = None,
        temperature: float | None = None,
        max_tokens: int | None = None,
        sample: int = 0,
    ) -> Answer:
        """As `Workspace.ask`, with a caller of your own, which may have a budget."""
        trace = self.trace(question, caller, strategy=strategy, culture=culture)
        request = trace.request(temperature=temperature, max_tokens=max_tokens, sample=sample)
        cites = isinstance(question, str) or not question.story
        return answer(trace, request, caller, on_text=on_text, cites=cites)

    def trace(
        self,
        question: str | Question,
        caller: Caller | None = None,
        *,
        strategy: Strategy | str = "auto",
        culture: Culture | str | None = None,
    ) -> Trace:
        """All that `ask` does before the model answers."""
        if isinstance(question, str):
            question = Question.parse(question)
        question = replace(question, cultures=self._given(culture) or question.cultures)
        _check_length(question.ungrounded, caller)
        (trace,) = self._grounder(strategy, caller).traces(iter([question]))
        return trace

    def require(self, strategy: Strategy, caller: Caller | None) -> None:
        """Raise whatever would make a strategy fail on every question. No model is loaded."""
        self._grounder(strategy, caller, context=0)

    def story(
        self,
        subtopic: str,
        caller: Caller,
        *,
        culture: Culture | str,
        language: str = "en",
        taxonomy: str | Path = "extended",
        strategy: Strategy | str = "auto",
        on_text: OnText | None = None,
        temperature: float | None = None,
        max_tokens: int | None = None,
        sample: int = 0,
    ) -> Answer:
        """As `Workspace.story`, with a caller of your own, which may have a budget."""
        cultures, setting = self.kb.cultures, self.kb.require_culture(culture)
        language = cultures.language(setting) if language == "native" else language
        subject = Taxonomy.load(taxonomy).require(subtopic)
        return self.ask(
            story_question(subject, setting, require_language(language), cultures),
            caller,
            strategy=strategy,
            on_text=on_text,
            temperature=temperature,
            max_tokens=max_tokens,
            sample=sample,
        )

    def web(self, strategy: Strategy, *, lasting: bool, keep: bool = False) -> Web | None:
        """The search engine that a strategy or folkways.toml names, if either does.

        With `lasting` its results are cached where its terms allow, and with `keep` in any case.
        """
        table = self._search_table(strategy)
        if not (engine := table.get("engine")):
            return None
        if isinstance(engine, str):
            engine = ENGINES.require(engine)(
                url=table.get("url"),
                contact=table.get("contact"),
                paired=strategy.url in (None, self._search.get("url")),
            )
        keeps = lasting and (keep or table.get("keep", engine.may_keep))
        if lasting and not keeps:
            log.warning(
                "Results from %s are not cached, so a resumed run searches again and may get other "
                "passages. If your plan's terms allow it, set keep = true under [search].",
                engine.name,
            )
        return Web(engine, self.kb, keeps=keeps, measuring=lasting)

    def _spelling(
        self, query: str, given: Sequence[Culture], kind: Names, source: Names, language: Names
    ) -> Spelling:
        return self.kb.spelling(
            query,
            cultures=given or None,
            kinds=listed(kind),
            sources=listed(source),
            languages=listed(language),
        )

    def _search_table(self, strategy: Strategy) -> dict[str, Any]:
        """The `[search]` table of folkways.toml, under a strategy's own settings."""
        table = self._search
        if strategy.engine not in (None, table.get("engine")):
            table = {"contact": table.get("contact")}  # the rest belongs to the other engine
        own = {"engine": strategy.engine, "url": strategy.url, "contact": strategy.contact}
        return {**table, **{key: value for key, value in own.items() if value}}

    def _grounder(
        self,
        strategy: Strategy | str,
        caller: Caller | None,
        *,
        measuring: bool = False,
        context: int | None = None,
        admits: Callable[[Hit], bool] = lambda hit: True,
    ) -> Grounder:
        strategy, web = Strategy.parse(strategy), None
        if strategy.uses_engine:
            web = self.web(strategy, lasting=measuring, keep=bool(caller and caller.keep_web))
        if strategy.retrieves and context is None and caller:
            context = caller.model.context
        return Grounder(
            strategy=strategy,
            kb=self.kb,
            policy=self._policy,
            web=web,
            caller=caller,
            context=context,
            measuring=measuring,
            admits=admits,
        )

    def _asked_in(
        self,
        conversation: Conversation,
        culture: Culture | str | None = None,
        *,
        cite: bool = True,
        first_number: int = 1,
    ) -> Asked:
        if not conversation.last_turn.strip():
            return None, conversation
        question = replace(conversation.question(self._given(culture)), first_number=first_number)
        return question if cite else replace(question, prompt=conversation.last_turn), conversation

    def _given(self, culture: Culture | str | None) -> tuple[Culture, ...]:
        return () if culture is None else (self.kb.require_culture(culture),)


def _each_once(hits: Iterable[Hit]) -> Iterator[Hit]:
    seen = set[str]()
    for hit in hits:
        if hit.id not in seen:
            seen.add(hit.id)
            yield hit


def _traces(grounder: Grounder, asked: Iterable[Asked]) -> Iterator[Trace]:
    """The grounder gets the questions as one stream, so that it can batch its parts' calls."""
    asked, ahead = tee(asked)
    traces = grounder.traces(question for question, _ in ahead if question)
    for question, conversation in asked:
        if conversation is None:
            yield next(traces)
        elif question is None:
            label = grounder.strategy.label
            yield Trace(strategy=label, messages=conversation.copy(), notes=(NO_TEXT,))
        else:
            yield _put_back(next(traces), question, conversation, grounder)


def _put_back(
    trace: Trace, question: Question, conversation: Conversation, grounder: Grounder
) -> Trace:
    def rewrite(text: str) -> str:
        if trace.evidence:  # an empty last part asks for the evidence apart from the user's words
            text = without_evidence(text) or template("apart", "prompt")
        own_prompt = None if question.prompt is None else text
        return grounder.prompt(replace(question, text=text, prompt=own_prompt), trace)

    return replace(trace, messages=conversation.rewritten(rewrite))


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
