"""The three retrievers: from a query and its cultures to scored candidates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from heapq import nlargest
from itertools import chain
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np

from folkways.cultures import Culture, Cultures
from folkways.cultures.culture import ancestors, are_kin, narrowest
from folkways.cultures.groups import groups_of
from folkways.cultures.languages import guess_language
from folkways.embeddings.rerankers import DEFAULT_RERANKER, load_reranker
from folkways.errors import ModelError
from folkways.knowledge.bundle import Bundle, BundledGuide
from folkways.knowledge.catalogue import Catalogue
from folkways.knowledge.documents import EVERYWHERE, Document, Hit
from folkways.knowledge.index import EVERYTHING, Codes, Collection, Contents, Index, Indexes
from folkways.knowledge.overlay import Overlay
from folkways.knowledge.precedents import Precedents
from folkways.knowledge.ranking import KIN_PENALTY, Candidate, by_merit, diversified, merit
from folkways.knowledge.scoring import EncodedQuery, Match, best, having, nearest, relevant
from folkways.knowledge.spelling import Meanings, Speller
from folkways.knowledge.vectors import Vectors
from folkways.knowledge.words import Weighted, keywords, query_terms, telling

PLAIN = ("paper", "nearest")
"""The papers' own, which take the nearest to the whole question however far they are."""
RETRIEVERS = ("default", "rerank", *PLAIN)

LONGEST_QUERY = 2_000  # characters; an embedder reads fewer than that
SPARE = 35  # candidates beyond those asked for, among which to find variety
RERANKER_WEIGHT = 0.06
RULES_WEIGHED = 40
# These put rules with cues and without on one scale. They were chosen with benchmarks/rules.py.
CUED = 0.14  # cues bring a rule this much closer to any message
DIRECT, OVERLAP = 0.55, 0.09  # without, the weights of its own score and of its precedents'


@dataclass(frozen=True)
class Target:
    """An index to search for one of the question's cultures: its own, or that of its kin."""

    index: Index
    asked: str
    exact: bool


class Retrievers:
    def __init__(
        self,
        catalogue: Catalogue,
        indexes: Indexes,
        bundle: Bundle,
        overlay: Overlay,
        vectors: Vectors,
        cultures: Cultures,
    ) -> None:
        self._catalogue = catalogue
        self._indexes = indexes
        self._bundle = bundle
        self._overlay = overlay
        self._precedents = Precedents(vectors)
        self._meanings = Meanings(vectors)
        self._vectors = vectors
        self._cultures = cultures

    def paper(
        self, text: str, collections: Sequence[Collection], n: int, *, cultures: Sequence[Culture]
    ) -> list[Hit]:
        """The grounding paper's: the nearest `n` to the whole question, of any culture or kind.

        Of the bundled guides it sees only those of `cultures`, since no other is embedded.
        """
        scope = self._own([]) + (self._bundled(cultures, collections) if cultures else [])
        return self._nearest(text, collections, n, scope + self._corrected([]))

    def nearest(
        self, text: str, collections: Sequence[Collection], n: int, *, cultures: Sequence[Culture]
    ) -> list[Hit]:
        """The graph paper's: the same, among the documents of these cultures."""
        if not cultures:
            return self.paper(text, collections, n, cultures=())
        scope = self._scope(cultures, collections)
        return self._nearest(text, collections, n, scope) if scope else []

    def _nearest(
        self, text: str, collections: Sequence[Collection], n: int, scope: list[Target]
    ) -> list[Hit]:
        query = self._query({text[:LONGEST_QUERY]: 1}, scope, collections)
        indexes = [target.index for target in scope]
        if query.vector is None:
            found = relevant(indexes, query, n)
        else:
            found = [nearest(index, query, n) for index in indexes]
        if query.vector is not None and _awaits_embedding(scope):
            self._vectors.warn_once(
                "The paper's retriever searches by meaning, and some documents are not embedded "
                "yet. Run: folkways kb index"
            )
        once = {match.id: match for match in chain(*found)}
        matches = nlargest(n, once.values(), attrgetter("score"))
        documents = self._fetch([match.id for match in matches])
        return [_hit(documents[m.id], m.score) for m in matches if m.id in documents]

    def default(
        self,
        texts: Weighted,
        collections: Sequence[Collection],
        n: int,
        *,
        cultures: Sequence[Culture],
        rerank: bool,
        varied: bool,
        only: frozenset[int],
    ) -> list[Hit]:
        scope = self._scope(cultures, collections)
        texts = {text[:LONGEST_QUERY]: weight for text, weight in texts.items()}
        subject = without_names(texts, self._cultures) if cultures else texts
        limit = n + SPARE if varied or rerank else n
        if cultures and not any(keywords(self._cultures.strip(text)) for text in texts):
            candidates = self._on_a_name(" ".join(texts), scope, collections, limit)
        elif scope:
            query = self._query(subject, scope, collections, self._others(texts, cultures))
            query = replace(query, only=only, open_ended=bool(only))
            candidates = self._candidates(query, scope, limit)
            self._favour_places(next(iter(texts)), candidates)
            if rerank:
                _rerank(" ".join(subject), candidates)
        else:
            return []
        order = diversified if varied else by_merit
        return [_hit(one.document, one.score) for one in order(candidates, n)]

    def rules(
        self, texts: Weighted, collections: Sequence[Collection], cultures: Sequence[Culture]
    ) -> list[Hit]:
        """The closest of these rules that hold in these cultures or everywhere."""
        sides = [*cultures, EVERYWHERE]
        scope = self._own(sides) + self._corrected(sides)
        groups = dict.fromkeys(group for one in cultures for group in groups_of(one.country))
        for group in filter(None, map(self._cultures.get, groups)):  # Europe's, not all its parts'
            scope += [one for one in self._own([group]) + self._corrected([group]) if one.exact]
        texts = {text[:LONGEST_QUERY]: weight for text, weight in texts.items()}
        query = self._query(without_names(texts, self._cultures), scope, collections)
        matches = best([target.index for target in scope], query, RULES_WEIGHED)
        documents = self._fetch([match.id for match in matches])
        precedents = cache(partial(self._precedents.of, query))

        def closeness(rule: Document, match: Match) -> float:
            if rule.cues:
                return match.score - CUED
            overlap = self._precedents.overlap(precedents(), rule.text, match.vector)
            return DIRECT * match.score + OVERLAP * overlap

        once = {match.id: match for match in matches}.values()
        found = ((documents[match.id], match) for match in once if match.id in documents)
        hits = (_hit(rule, closeness(rule, match)) for rule, match in found)
        return sorted(hits, key=attrgetter("score"), reverse=True)

    def speller(
        self,
        collections: Sequence[Collection],
        cultures: Sequence[Culture],
        search: Callable[[str], list[Hit]],
        *,
        by_meaning: bool,
    ) -> Speller:
        """One that sees what a search of these would."""
        scope = cache(lambda: [one.index for one in self._scope(cultures, collections)])
        wanted = frozenset(one.id for one in collections)

        def read(ids: Sequence[int]) -> dict[int, Document]:
            documents = self._fetch(ids)
            standing = {one.id: one for one in self._overlay.applied(documents.values())}
            return {row: standing[one.id] for row, one in documents.items() if one.id in standing}

        return Speller(
            cultures=self._cultures,
            meanings=self._meanings if by_meaning else None,
            in_a_culture=bool(cultures),
            having=lambda words: having(scope(), words, wanted),
            read=read,
            search=search,
        )

    def holdings(self, culture: Culture) -> dict[Collection, bool]:
        contents, held = self._indexes.contents(), dict[int, bool]()
        scope, regions = _codes(culture, contents), set(within(culture, contents.cultures))
        for codes, index in zip(scope, self._indexes.open(scope), strict=True):
            is_whole = not regions.issuperset(codes)
            held |= {id_: is_whole or held.get(id_, False) for id_ in index.held}
        own = {one: held[one.id] for one in contents.collections if one.id in held}
        return own | {guide.collection: True for guide in self.guides(culture)}

    def guides(self, culture: Culture) -> list[BundledGuide]:
        """A region's bundled guide and its country's. A country does without its regions'."""
        return self._bundle.of([culture.code, *ancestors(culture, self._cultures.get)])

    def _scope(self, cultures: Sequence[Culture], among: Sequence[Collection]) -> list[Target]:
        return self._own(cultures) + self._bundled(cultures, among) + self._corrected(cultures)

    def _own(self, cultures: Sequence[Culture]) -> list[Target]:
        """The workspace's indexes for these cultures, or with none its index of everything."""
        if not cultures:
            return [Target(self._indexes.open([EVERYTHING])[0], asked="", exact=True)]
        contents, targets = self._indexes.contents(), []
        for culture in narrowest(cultures):
            scope = _codes(culture, contents)
            for codes, index in zip(scope, self._indexes.open(scope), strict=True):
                targets.append(Target(index, culture.code, exact=codes == (culture.code,)))
        return targets

    def _bundled(
        self, cultures: Sequence[Culture], collections: Sequence[Collection]
    ) -> list[Target]:
        """With no culture, every guide: by its words alone, whether or not it is embedded yet."""
        wanted = set(collections)
        if not cultures:
            guides = (guide for guide in self._bundle.guides if guide.collection in wanted)
            return [Target(guide.words, asked="", exact=False) for guide in guides]
        return [
            Target(self._bundle.index(guide), one.code, exact=guide.culture.code == one.code)
            for one in narrowest(cultures)
            for guide in self.guides(one)
            if guide.collection in wanted
        ]

    def _corrected(self, cultures: Sequence[Culture]) -> list[Target]:
        get = self._cultures.get

        def on(asked: Culture, exact: bool, own: Sequence[Culture]) -> bool:
            own = own or [EVERYWHERE]
            return any(one.code == asked.code if exact else are_kin(one, asked, get) for one in own)

        if not cultures:
            index = self._overlay.index(lambda own: True)
            return [Target(index, asked="", exact=True)] if index else []
        return [
            Target(index, one.code, exact)
            for one in narrowest(cultures)
            for exact in (True, False)
            if (index := self._overlay.index(partial(on, one, exact)))
        ]

    def _fetch(self, ids: Sequence[int]) -> dict[int, Document]:
        own = self._catalogue.fetch(ids, self._indexes.contents().cultures)
        return own | self._bundle.fetch(ids) | self._overlay.fetch(ids)

    def _others(self, texts: Weighted, cultures: Sequence[Culture]) -> str:
        """Another culture's name is part of the subject: "Mexican food", asked of the US."""
        asked = {code for culture in cultures for code in (culture.code, culture.parent)}
        text = next(iter(texts))
        others = (one for one in self._cultures.mentions(text) if one.culture.code not in asked)
        return " ".join(text[one.start : one.end] for one in others) if cultures else ""

    def _on_a_name(
        self, name: str, scope: list[Target], collections: Sequence[Collection], limit: int
    ) -> list[Candidate]:
        """Anything about the culture; or, if there is nothing, whatever has that very name."""
        query = self._query({name: 1}, scope, collections)
        if scope and (found := self._candidates(replace(query, open_ended=True), scope, limit)):
            return found
        return self._candidates(replace(query, vector=None), self._own([]), limit)

    def _favour_places(self, text: str, candidates: list[Candidate]) -> None:
        """A document about a whole country may still name the very city or region in question."""
        for mention in self._cultures.mentions(text):
            if mention.city or mention.culture.parent:
                place = query_terms(text[mention.start : mention.end])
                for one in candidates:
                    wider = mention.city or not one.exact
                    if place and wider and all(word & one.terms for word in place):
                        one.score += KIN_PENALTY

    def _query(
        self,
        texts: Weighted,
        scope: list[Target],
        collections: Sequence[Collection],
        more_words: str = "",
    ) -> EncodedQuery:
        vector = None
        if self._indexes.contents().state.embedder or any(t.index.vectors.size for t in scope):
            vector = self._vectors.blend(texts)
        elif _awaits_embedding(scope):
            self._vectors.warn_of_words("Nothing is embedded yet. Run: folkways kb index")
        languages = {one.language for one in collections}
        words = {
            word: weight * telling(text)
            for text, weight in sorted([*texts.items(), (more_words, 1)], key=itemgetter(1))
            for word in query_terms(text, guess_language(text), among=languages)
        }
        return EncodedQuery(vector, words, frozenset(one.id for one in collections))

    def _candidates(self, query: EncodedQuery, scope: list[Target], limit: int) -> list[Candidate]:
        """The best `limit` for each culture that was asked about."""
        found: dict[str, list[tuple[Match, bool]]] = {}
        if query.vector is not None and _awaits_embedding(scope):
            self._vectors.warn_once(
                "Some of these documents are not embedded yet, and are found by their words "
                "alone. Run: folkways kb index"
            )
        by_index = relevant([target.index for target in scope], query, limit)
        for target, matches in zip(scope, by_index, strict=True):
            found.setdefault(target.asked, []).extend((match, target.exact) for match in matches)
        chosen = [
            (match, asked, exact)
            for asked, pairs in found.items()
            for match, exact in nlargest(limit, pairs, lambda p: merit(p[0].score, exact=p[1]))
        ]
        documents = self._fetch([match.id for match, *_ in chosen])
        return [
            Candidate(documents[match.id], match, asked, exact, match.score)
            for match, asked, exact in chosen
            if match.id in documents
        ]


def without_names(texts: Weighted, cultures: Cultures) -> Weighted:
    """A query without names of cultures, which would favour the documents that repeat them."""
    stripped = {cultures.strip(text): weight for text, weight in texts.items()}
    return {text: weight for text, weight in stripped.items() if text} or texts


def _rerank(subject: str, candidates: list[Candidate]) -> None:
    """Move each score by the cross-encoder's verdict. It reads English alone."""
    readable = [candidate for candidate in candidates if candidate.document.language == "en"]
    if not readable or guess_language(subject) != "en":
        return
    try:
        odds = load_reranker(DEFAULT_RERANKER).score(subject, [c.document.text for c in readable])
    except ModelError as error:
        raise ModelError(f"{error} Or use the default retriever.") from error
    scores = np.array([candidate.score for candidate in readable])
    moved = scores + RERANKER_WEIGHT * (odds - odds.mean())
    for candidate, score in zip(readable, moved.tolist(), strict=True):
        candidate.score = score


def kin(culture: Culture, among: dict[str, Culture]) -> list[str]:
    """The codes of the cultures that lie within this one, and of those that it lies within."""
    return [code for code in ancestors(culture, among.get) if code in among] + within(
        culture, among
    )


def within(culture: Culture, among: dict[str, Culture]) -> list[str]:
    """The codes of the cultures that lie within this one."""
    return [
        one.code
        for one in among.values()
        if one.parent and culture.code in ancestors(one, among.get)
    ]


def _codes(culture: Culture, contents: Contents) -> list[Codes]:
    """The culture and then its kin, as far as the workspace has documents on either."""
    own = (culture.code,) if culture.code in contents.cultures or culture == EVERYWHERE else ()
    return [codes for codes in (own, tuple(sorted(kin(culture, contents.cultures)))) if codes]


def _awaits_embedding(scope: Sequence[Target]) -> bool:
    """Whether any of the workspace's own documents does."""
    return any(not one.index.complete and one.index.ids[0] > 0 for one in scope)


def _hit(document: Document, score: float) -> Hit:
    fields: dict[str, Any] = vars(document) | {"cues": ()}
    return Hit(**fields, score=round(min(score, 1.0), 4))
