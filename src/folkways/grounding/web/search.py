"""A question becomes keywords, and an engine's results become ranked passages."""

import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple, replace

import numpy as np

from folkways.cultures import Culture
from folkways.embeddings.embedders import embed_as
from folkways.embeddings.rerankers import DEFAULT_RERANKER, load_reranker
from folkways.errors import (
    FolkwaysError,
    ModelError,
    SearchError,
)
from folkways.grounding.web.engine import Engine, Snippet, WebQuery, is_web_address
from folkways.grounding.web.keywords import keywords
from folkways.knowledge.base import KnowledgeBase
from folkways.knowledge.documents import Hit
from folkways.knowledge.index import Floats
from folkways.knowledge.retrievers import RERANKER_WEIGHT
from folkways.knowledge.words import document_terms, query_terms
from folkways.models.cache import ReplyCache
from folkways.models.chat import Reply, Request
from folkways.models.failures import with_retries
from folkways.registry import checked

log = logging.getLogger(__name__)

MOST_KEYWORDS = 8
LONGEST_QUERY = 250  # characters; Wikipedia takes 300 and Brave 400
MOST_PASSAGES = 80


class Web:
    """Searching with one engine.

    With `keeps`, results are cached so that a replay gets the same. With `measuring`, a failing
    embedder is an error.
    """

    def __init__(self, engine: Engine, kb: KnowledgeBase, *, keeps: bool, measuring: bool) -> None:
        self.engine, self.keeps = engine, keeps
        self.name, self.endpoint = f"search:{engine.name}", engine.url
        self._measuring = measuring
        self._kb = kb
        self._cultures = kb.cultures
        self._cache = ReplyCache(kb.db, self)

    def search(
        self,
        text: str,
        cultures: Sequence[Culture],
        *,
        language: str,
        only: str | None,
        rerank: bool,
    ) -> tuple[list[Hit], list[WebQuery]]:
        """Passages on `text`, which is in `language`, best first; and the queries sent.

        `only` keeps the search to one language, or with `native` to each culture's own.
        """
        words = keywords(self._cultures.strip(text), language)
        found: dict[str, Hit] = {}
        sent: list[WebQuery] = []
        for culture, spoken in self._places(cultures, language, only):
            name = self._cultures.name_in(culture, spoken) if culture else ""
            for terms in self._attempts(words, name):
                sent.append(query := WebQuery(terms, spoken, self._country(culture)))
                if results := self._fetch(query):
                    about = (culture,) if culture else ()
                    for hit in self._passages(results, about, spoken):
                        found.setdefault(hit.text, hit)
                    break
        return self._ranked(list(found.values()), text, language, rerank=rerank), sent

    def _places(
        self, cultures: Sequence[Culture], asked_in: str, only: str | None
    ) -> Iterator[tuple[Culture | None, str]]:
        """Each culture, to be searched in the question's language and then in its own."""
        if not cultures:
            yield None, asked_in if only in (None, "native") else str(only)
        for culture in cultures[:3]:
            own = self._cultures.language(culture)
            native = own if self.engine.speaks(own) else asked_in
            wanted = {None: [asked_in, native], "native": [native]}.get(only, [str(only)])
            yield from ((culture, language) for language in dict.fromkeys(wanted))

    def _country(self, culture: Culture | None) -> str | None:
        """The country of a region or of a people; a slug is in lower case, and has none itself."""
        while culture and culture.parent and not culture.code.isupper():
            culture = self._cultures.get(culture.parent)
        return culture.code[:2] if culture and culture.code.isupper() else None

    def _attempts(self, words: list[str], name: str) -> list[str]:
        """The keywords; then ever fewer of them, for an engine that needs every word to match."""
        by_length = sorted(words, key=len, reverse=True)  # a longer word tends to say more
        counts = (MOST_KEYWORDS, 3, 2, 1) if self.engine.needs_every_word else (MOST_KEYWORDS,)
        attempts = (
            " ".join([name, *(word for word in words if word in by_length[:count])]).strip()
            for count in counts
        )
        return [terms[:LONGEST_QUERY] for terms in dict.fromkeys(attempts) if terms]

    def _fetch(self, query: WebQuery) -> list[Snippet]:
        if not self.keeps:
            return self._ask(query)
        request = Request.of(json.dumps(asdict(query)), web=True)
        key = self._cache.key(request)
        if not (kept := self._cache.get(key)):
            results = json.dumps(list(map(astuple, self._ask(query))))
            kept = self._cache.keep(key, request, Reply(results))
        return [Snippet(*result) for result in json.loads(kept.text)]

    def _ask(self, query: WebQuery) -> list[Snippet]:
        try:
            return with_retries(
                lambda: list(checked(self.engine.search(query), Snippet, self.engine))
            )
        except ModelError as error:
            raise SearchError(str(error)) from error

    def _passages(
        self, results: list[Snippet], cultures: tuple[Culture, ...], language: str
    ) -> list[Hit]:
        from folkways.knowledge.sources.passages import passages  # brings every source's parser

        hits = [
            Hit(
                text=passage,
                cultures=cultures,
                language=language,
                kind="web",
                source=self.engine.name,
                licence=self.engine.licence,
                address=result.address if is_web_address(result.address) else "",
                score=0,
            )
            for result in results
            for passage in passages(" ".join(result.text.split()))
        ]
        return hits[:MOST_PASSAGES]

    def _ranked(self, hits: list[Hit], question: str, language: str, *, rerank: bool) -> list[Hit]:
        if not hits:
            return []
        texts = [hit.text for hit in hits]
        subject = self._cultures.strip(question) or question
        scores = self._similarities(texts, question, subject, language)
        english = [at for at, hit in enumerate(hits) if hit.language == language == "en"]
        if rerank and english:  # the cross-encoder reads nothing else
            odds = load_reranker(DEFAULT_RERANKER).score(question, [texts[at] for at in english])
            scores[english] += RERANKER_WEIGHT * (odds - odds.mean())
        scored = zip(hits, scores.tolist(), strict=True)
        ranked = sorted(scored, key=lambda pair: -pair[1])
        return [replace(hit, score=round(score, 4)) for hit, score in ranked]

    def _similarities(self, texts: list[str], question: str, subject: str, language: str) -> Floats:
        """To the question and to its subject alone, or any mention of the culture would do."""
        try:
            queries = embed_as("query", self._kb.embedder, [question, subject])
            return np.asarray(embed_as("document", self._kb.embedder, texts) @ queries.mean(axis=0))
        except FolkwaysError as error:
            if self._measuring:
                raise
            log.warning("Ranking web passages by their words alone. %s", error)
        words = query_terms(question, language) or [frozenset()]
        found = (document_terms(text, language) for text in texts)
        shares = [sum(not word.isdisjoint(terms) for word in words) / len(words) for terms in found]
        return np.array(shares, np.float32)
