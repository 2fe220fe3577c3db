"""Scoring the evidence itself: whether it holds an item's key fact, and if not, why not."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain

from folkways.cultures import Culture
from folkways.cultures.culture import ancestors
from folkways.evaluation.items import Item
from folkways.evaluation.patterns import holds
from folkways.evaluation.records import Cause, Record
from folkways.grounding.strategies import Strategy
from folkways.grounding.trace import Trace
from folkways.knowledge.base import KnowledgeBase
from folkways.knowledge.documents import BUNDLED, Document
from folkways.knowledge.policy import Policy
from folkways.models.limits import estimate_tokens


class EvidenceScorer:
    """For the items of one run. One that expects no fact should be left alone."""

    def __init__(self, items: Sequence[Item], kb: KnowledgeBase, policy: Policy) -> None:
        self._items, self._kb, self._policy = items, kb, policy
        self._known: dict[tuple[str, Culture], bool] = {}

    def scored(self, record: Record, item: Item, trace: Trace, strategy: Strategy) -> Record:
        """The record with the scores of its evidence, and with what explains them."""
        if trace.web:  # the provider does not show what its search found
            return record
        cultures = tuple(culture.name for culture in trace.cultures)
        record = replace(record, cultures=cultures, query=trace.query, abstained=trace.abstained)
        if not item.expect:
            return replace(record, scores={"changed": float(trace.messages != item.ungrounded)})
        found = any(holds(hit.text, item.expect, item=item.id) for hit in trace.evidence)
        scores = {
            "found": float(found),
            "tokens": float(sum(estimate_tokens(hit.text) for hit in trace.evidence)),
            "pieces": float(len(trace.evidence)),
        }
        miss = self._cause(item, trace) if strategy.retrieves and not found else None
        return replace(record, scores=scores, miss=miss)

    def _cause(self, item: Item, trace: Trace) -> Cause:
        """The first step at which the fact was out of reach."""
        if trace.abstained in ("not about customs", "asks origin"):
            return "gate"
        searched = {code for culture in trace.cultures for code in self._lineage(culture)}
        labelled = item.cultures or trace.cultures
        if not any(culture.code in searched for culture in labelled):
            return "culture"
        # In a comparison, the fact may lie with the side that was not found.
        knowing = {culture.code for culture in labelled if self._knows(culture, item)}
        if not knowing:
            return "knowledge"
        return "ranking" if knowing & searched else "culture"

    def _knows(self, culture: Culture, item: Item) -> bool:
        """Whether a usable document of the culture, its regions or its country has the fact."""
        if (item.id, culture) not in self._known:
            self._known[item.id, culture] = any(
                holds(document.text, item.expect, item=item.id)
                and not self._policy.objections(document)
                for other, documents in self._documents.items()
                if culture.code in self._lineage(other) or other.code in self._lineage(culture)
                for document in documents
            )
        return self._known[item.id, culture]

    @cached_property
    def _documents(self) -> dict[Culture, list[Document]]:
        """Read once, and where every item is labelled, kept only for the countries asked about."""
        labels = [item.cultures or () for item in self._items if item.expect]
        countries = {self._lineage(culture)[-1] for label in labels for culture in label}
        keeps_all, documents = not all(labels), defaultdict(list)
        for document in chain(self._kb.documents(), self._kb.documents(source=BUNDLED)):
            for culture in document.cultures:
                if keeps_all or self._lineage(culture)[-1] in countries:
                    documents[culture].append(document)
        return documents

    def _lineage(self, culture: Culture) -> list[str]:
        """Its code, and then those of the cultures that it lies within."""
        return [culture.code, *ancestors(culture, self._kb.cultures.get)]
