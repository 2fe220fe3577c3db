"""How many documents each culture has on each topic of a taxonomy."""

import json
from collections import Counter
from dataclasses import dataclass

import numpy as np

from folkways.cultures import Culture, Cultures
from folkways.knowledge.index import PAGE, Index, Indexes
from folkways.knowledge.retrievers import within
from folkways.knowledge.taxonomy import Taxonomy
from folkways.knowledge.vectors import Vectors
from folkways.knowledge.words import query_terms
from folkways.store import Database

LEAST_COSINE = 0.4  # with the nearest subtopic's name; below it a document is on no topic


@dataclass(frozen=True)
class Coverage:
    """A culture's documents, with its regions' and without stereotypes, each counted once."""

    culture: Culture
    topics: dict[str, int]
    other: int

    def thin(self, below: int) -> list[str]:
        return [topic for topic, documents in self.topics.items() if documents < below]


class Survey:
    """A document's topic is the one it states, else the nearest by meaning, else by words."""

    def __init__(
        self, db: Database, indexes: Indexes, vectors: Vectors, taxonomy: Taxonomy
    ) -> None:
        self._indexes = indexes
        self._taxonomy = taxonomy
        self._contents = indexes.contents()
        self._evidence = [c.id for c in self._contents.collections if c.kind != "stereotype"]
        names = [subtopic.name for subtopic in taxonomy.subtopics]
        self._words = [query_terms(name.partition("(")[0]) for name in names]
        embedded = map(vectors.query, names) if self._contents.state.embedder else []
        meanings = [vector for vector in embedded if vector is not None]
        self._meanings = np.array(meanings).T if len(meanings) == len(names) else None
        topics = {topic.lower(): topic for topic in taxonomy.topics}
        topics |= {subtopic.name.lower(): subtopic.topic for subtopic in taxonomy.subtopics}
        stated = db.query(
            "SELECT id, lower(topic) FROM documents"
            " WHERE lower(topic) IN (SELECT value FROM json_each(?))",
            [json.dumps(list(topics))],
        )
        self._stated = {id_: topics[name] for id_, name in stated}

    def of_countries(self, cultures: Cultures) -> list[Coverage]:
        """Every country that has a document, the best covered first."""
        codes = {one.parent or one.code for one in self._contents.cultures.values()}
        countries = [cultures.get(code) for code in sorted(codes) if len(code) == 2]
        rows = [self.of(country) for country in countries if country]
        totals = {row.culture: sum(row.topics.values()) + row.other for row in rows}
        return sorted(
            (row for row in rows if totals[row.culture]), key=lambda r: -totals[r.culture]
        )

    def of(self, culture: Culture) -> Coverage:
        (index,) = self._indexes.open([(culture.code, *within(culture, self._contents.cultures))])
        counts = Counter(self._topics(index))
        return Coverage(culture, {t: counts[t] for t in self._taxonomy.topics}, counts[None])

    def _topics(self, index: Index) -> list[str | None]:
        nearest = np.full(len(index.ids), -1)
        for number, words in sorted(enumerate(self._words), key=lambda pair: len(pair[1])):
            if words:  # the longest name that a document has in full wins
                matched = np.bincount(np.concatenate(index.containing(words)))
                nearest[np.flatnonzero(matched == len(words))] = number
        embedded = np.flatnonzero(~np.isnan(index.scales))
        for at in range(0, len(embedded), PAGE):
            if self._meanings is not None:
                rows = embedded[at : at + PAGE]
                cosines = index.vectors[rows] * index.scales[rows, None] @ self._meanings
                clear = cosines.max(axis=1) >= LEAST_COSINE
                nearest[rows[clear]] = cosines.argmax(axis=1)[clear]
        names = [*(subtopic.topic for subtopic in self._taxonomy.subtopics), None]
        counted = np.isin(index.collections, self._evidence)
        pairs = zip(index.ids[counted].tolist(), nearest[counted].tolist(), strict=True)
        return [self._stated.get(id_, names[number]) for id_, number in pairs]
