"""Where the built-in strategies get their candidates: the knowledge base, its graphs, the web."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, zip_longest

from folkways.cultures import Culture
from folkways.grounding import choices
from folkways.grounding.parts import Query
from folkways.knowledge.documents import GRAPH_KINDS, Hit
from folkways.knowledge.ranking import merit

CANDIDATES_FOR_A_PLACE = 3


class KnowledgeRetriever:
    """Searches the knowledge base."""

    reads: tuple[str, ...] = ("retriever", "language", "kind", "source", "graph", "by_choice")
    needs = "documents"
    usual_kinds: tuple[str, ...] = ("fact", *GRAPH_KINDS)
    """The papers had no guides, so their strategies see one only when asked to."""

    def retrieve(self, query: Query) -> Iterable[Hit]:
        return ahead(query.rules, self.naming_a_choice(query) or self.search(query))

    def kinds(self, query: Query) -> tuple[str, ...]:
        return query.settings.kind or self.usual_kinds

    def search(self, query: Query) -> Iterator[Hit]:
        if query.settings.ranking == "paper":  # which has one ranking of every kind
            kinds = query.settings.kind or (*self.kinds(query), "stereotype")
            return _candidates(query, kinds, query.languages)
        return _by_kind(query, self.kinds(query))

    def naming_a_choice(self, query: Query) -> list[Hit]:
        """Under `by_choice`, the best documents that name one of a question's options."""
        settings, options = query.settings, query.question.options
        if not (settings.by_choice and choices.are_names(options, query.language)):
            return []
        if not (kinds := tuple(kind for kind in self.kinds(query) if kind != "path")):
            return []
        wider = replace(settings, n=choices.CANDIDATES, kind=kinds, choices=False)
        asked = replace(query, settings=wider)

        def search(choice: str) -> Iterator[Hit]:
            hits = self.search(replace(asked, subject={f"{asked.text} {choice}": 1}))
            return (hit for hit in islice(hits, 2 * wider.n) if hit.score >= wider.floor)

        return choices.naming_a_choice(options, query.language, search)


class GraphRetriever(KnowledgeRetriever):
    """The graph paper's: it needs a graph, and keeps to one culture and language."""

    reads = ("retriever", "language", "graph")
    needs = "graph"

    def search(self, query: Query) -> Iterator[Hit]:
        if query.settings.ranking == "paper":  # which here means the graph paper
            query = replace(query, settings=replace(query.settings, ranking="nearest"))
        return _by_kind(query, self.kinds(query))


class WebRetriever:
    """Searches with the engine of the strategy or of folkways.toml, if either names one."""

    reads = ("retriever", "language", "engine", "url", "contact")
    needs = "engine"

    def retrieve(self, query: Query) -> list[Hit]:
        if not (web := query.web):
            return []
        hits, sent = web.search(
            query.text,
            query.cultures,
            language=query.language,
            only=query.settings.language,
            rerank=query.settings.ranking == "rerank",
        )
        queries = ", ".join(f"{one.words!r} ({one.language})" for one in sent)
        query.notes.append(f"Searched {web.engine.name} for {queries or 'nothing: no keywords'}.")
        return hits


def merged(rankings: Iterable[Iterable[Hit]], cultures: Sequence[Culture]) -> Iterator[Hit]:
    """One ranking. As in each, a hit on a culture's country or region must match better."""

    def rank(hit: Hit) -> float:
        return merit(hit.score, exact=not set(cultures).isdisjoint(hit.cultures))

    return iter(heapq.merge(*rankings, key=rank, reverse=True))


def ahead(first: Sequence[Hit], ranking: Iterable[Hit]) -> Iterator[Hit]:
    """These, and then the rest of the ranking."""
    ids = {hit.id for hit in first}
    return chain(first, (hit for hit in ranking if hit.id not in ids))


def in_turn(rankings: Sequence[Iterable[Hit]]) -> Iterator[Hit]:
    """The first of each ranking, then the second of each: a comparison needs both sides."""
    return (hit for hits in zip_longest(*rankings) for hit in hits if hit)


def _by_kind(query: Query, kinds: Sequence[str]) -> Iterator[Hit]:
    """Each kind is ranked apart, so that a graph's many paths cannot crowd out the rest."""
    settings = query.settings
    rankings = [_of_kind(query, kind) for kind in kinds]
    hits = merged(rankings, query.cultures)
    if len(query.cultures) < 2:
        return hits
    # A comparison needs evidence on each side, even where one side's matches are all better.
    head = list(islice(hits, CANDIDATES_FOR_A_PLACE * settings.n))
    leaders = [next((hit for hit in head if one in hit.cultures), None) for one in query.cultures]
    return chain(sorted(head, key=lambda hit: hit not in leaders), hits)


def _of_kind(query: Query, kind: str) -> Iterator[Hit]:
    """A culture's graphs in several languages say much the same, so the first that answers does."""
    preferences = [query.languages]
    if kind in GRAPH_KINDS and not preferences[0]:
        held = query.kb.graph_languages(query.cultures, query.settings.sources)
        readable = [(code,) for code in dict.fromkeys([query.language, "en"]) if code in held]
        preferences = [*readable] or preferences
    places = query.settings.paths if kind == "path" else None
    for languages in preferences:
        hits = _candidates(query, [kind], languages)
        hits = hits if places is None else islice(hits, CANDIDATES_FOR_A_PLACE * places)
        if best := next(hits, None):
            yield from chain([best], hits)
            return


def _candidates(query: Query, kinds: Sequence[str], languages: Sequence[str]) -> Iterator[Hit]:
    settings = query.settings
    return query.kb.candidates(
        query.text if settings.as_in_paper else query.texts,
        cultures=query.cultures,
        n=settings.n,
        retriever=settings.ranking,
        kinds=kinds,
        sources=settings.sources,
        languages=languages,
        floor=settings.floor,
    )
