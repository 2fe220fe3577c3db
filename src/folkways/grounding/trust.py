"""The retriever of `auto`: the most trusted documents that the person can read."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, takewhile

from folkways.cultures import Culture
from folkways.grounding.parts import Query
from folkways.grounding.retrievers import KnowledgeRetriever, in_turn, wanted_languages
from folkways.knowledge.documents import GRAPH_KINDS, Hit
from folkways.knowledge.index import Collection

KINDS = ("custom", "fact", "assertion")
BEARS_ON = 0.45  # the score from which a user's own rule comes first


class TrustedRetriever(KnowledgeRetriever):
    """Searches the knowledge base by trust, in one ranking of every kind for each culture."""

    def kinds(self, query: Query) -> tuple[str, ...]:
        return query.settings.kind or ((*KINDS, "path") if query.is_broad else KINDS)

    def search(self, query: Query) -> Iterator[Hit]:
        if query.settings.ranking == "paper" or not query.cultures:
            return super().search(query)
        parents = {culture.parent for culture in query.cultures}
        return in_turn([self._of(one, query) for one in query.cultures if one.code not in parents])

    def _of(self, culture: Culture, query: Query) -> Iterator[Hit]:
        held = _usable(query.kb.holdings(culture), query, self.kinds(query))
        rules = _ranked([one for one in held if one.trust == "high"], culture, query)
        rest = _ranked([one for one in held if one.trust != "high"], culture, query)
        return chain(
            takewhile(lambda rule: rule.score >= BEARS_ON, rules), _one_graph_language(rest)
        )


def _usable(held: Sequence[Collection], query: Query, kinds: Sequence[str]) -> list[Collection]:
    """Mined rows, and then other languages, serve only a culture that has nothing else."""
    sources = query.settings.sources and query.kb.source_names(query.settings.sources)
    languages = wanted_languages(query)
    held = [one for one in held if one.kind in kinds and (not sources or one.source in sources)]
    held = [one for one in held if not languages or one.is_in(languages)]
    held = _preferring(held, lambda one: one.trust != "low")
    return _preferring(held, lambda one: one.is_in(languages or [query.language, "en"]))


def _preferring(held: list[Collection], better: Callable[[Collection], bool]) -> list[Collection]:
    """A user's own rules always stay, and being few, they count as nothing else."""
    rules = [one for one in held if one.trust == "high"]
    others = [one for one in held if one.trust != "high"]
    return rules + (list(filter(better, others)) or others)


def _one_graph_language(hits: Iterator[Hit]) -> Iterator[Hit]:
    """A culture's graphs in several languages say much the same, so the first that answers does."""
    language = None
    for hit in hits:
        if hit.kind in GRAPH_KINDS:
            language = language or hit.language
        if hit.kind not in GRAPH_KINDS or hit.language == language:
            yield hit


def _ranked(collections: list[Collection], culture: Culture, query: Query) -> Iterator[Hit]:
    if not collections:
        return iter(())
    return query.kb.candidates(
        query.texts,
        cultures=[culture],
        n=2 * query.settings.n,
        retriever=query.settings.ranking,
        within=collections,
        varied=False,
        floor=query.settings.floor,
    )
