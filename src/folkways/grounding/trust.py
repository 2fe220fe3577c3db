"""The retriever of `auto`: the most trusted documents that the person can read."""

from collections.abc import Iterator

from folkways.cultures import Culture
from folkways.cultures.culture import narrowest
from folkways.grounding.parts import Query
from folkways.grounding.retrievers import KnowledgeRetriever, in_turn
from folkways.knowledge.documents import GRAPH_KINDS, STATEMENT_KINDS, Hit
from folkways.knowledge.index import Collection


class TrustedRetriever(KnowledgeRetriever):
    """Searches the knowledge base by trust, in one ranking of every kind for each culture."""

    usual_kinds = STATEMENT_KINDS

    def kinds(self, query: Query) -> tuple[str, ...]:
        return query.settings.kind or self.usual_kinds + (("path",) if query.is_broad else ())

    def search(self, query: Query) -> Iterator[Hit]:
        if not (sides := _sides(query)):
            return super().search(query)
        rankings = (_ranked(_usable(self._held(one, query), query), one, query) for one in sides)
        return in_turn(list(map(_one_graph_language, rankings)))

    def _held(self, culture: Culture, query: Query) -> dict[Collection, bool]:
        """The culture's holdings that the settings allow."""
        kinds, languages = self.kinds(query), query.languages
        sources = query.settings.sources and query.kb.source_names(query.settings.sources)
        return {
            one: is_whole
            for one, is_whole in query.kb.holdings(culture).items()
            if one.kind in kinds and (not sources or one.source in sources)
            if not languages or one.is_in(languages)
        }


def _sides(query: Query) -> list[Culture]:
    """The cultures to search apart. The paper's ranking knows none."""
    return [] if query.settings.ranking == "paper" else narrowest(query.cultures)


def _usable(held: dict[Collection, bool], query: Query) -> list[Collection]:
    """Mined rows, and then other languages, serve only a culture that has nothing else.

    Neither a user's few rules nor the documents on one of its regions count as something else.
    """
    usable = [one for one in held if one.trust != "high"]
    if any(held[one] for one in usable if one.trust != "low"):
        usable = [one for one in usable if one.trust != "low"]
    readable = [one for one in usable if one.is_in([query.language, "en"])]
    return readable if any(map(held.get, readable)) and not query.settings.language else usable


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
