"""The knowledge base: documents from any source, found by culture, meaning and words."""

import logging
import math
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from folkways.cultures import Culture, Cultures, Mention
from folkways.cultures.culture import narrowest
from folkways.cultures.languages import require_language
from folkways.embeddings.cluster import Cluster
from folkways.embeddings.embedders import Embedder
from folkways.errors import FolkwaysError, InputError, unknown_name
from folkways.knowledge.bundle import UNCHANGEABLE, Bundle, BundledGuide
from folkways.knowledge.catalogue import Catalogue, SourceSummary
from folkways.knowledge.documents import BUNDLED, GRAPH_KINDS, Document, Hit, require_kinds
from folkways.knowledge.index import Collection, Floats, Indexes
from folkways.knowledge.lexicon import Lexicon
from folkways.knowledge.overlay import Overlay
from folkways.knowledge.retrievers import PLAIN, RETRIEVERS, Retrievers, kin, without_names
from folkways.knowledge.spelling import Spelling
from folkways.knowledge.vectors import Vectors
from folkways.knowledge.words import Weighted
from folkways.knowledge.writer import Change
from folkways.progress import OnProgress
from folkways.store import Database

if TYPE_CHECKING:
    from folkways.knowledge.corrections import Correction, Corrections
    from folkways.knowledge.coverage import Coverage
    from folkways.knowledge.ingestion import Addition
    from folkways.knowledge.sources import Source

QUICK = 400_000  # characters, which two cores embed in about ten seconds
WIDENING = 4  # how much further each search looks, for a reader that wants more candidates

Names = str | Sequence[str] | None

logger = logging.getLogger(__name__)


class KnowledgeBase:
    """Safe to share among threads. It sees what other processes write as soon as they commit.

    `embedder` is the one named in folkways.toml, if any. With `bundled`, searches also see the
    guides that come with Folkways, which are neither counted nor listed with your own sources.
    """

    def __init__(
        self,
        db: Database,
        cultures: Cultures,
        *,
        embedder: str | None,
        open_embedder: Callable[[str], Embedder],
        bundled: bool = True,
    ) -> None:
        self.db = db
        self.cultures = cultures
        self._catalogue = Catalogue(db)
        self._indexes = Indexes(db, self._catalogue)
        self._vectors = Vectors(db, configured=embedder, open_embedder=open_embedder)
        self.bundle = Bundle(self._vectors, wanted=bundled)
        parts = self._catalogue, self._indexes, self.bundle
        self._lexicon = Lexicon(*parts, cultures)
        self.overlay = Overlay(db, *parts, self._vectors)
        self._retrievers = Retrievers(*parts, self.overlay, self._vectors, cultures)

    @property
    def embedder(self) -> Embedder:
        """The one that made the stored vectors, else that of folkways.toml, else the default."""
        return self._vectors.embedder

    @property
    def embedder_name(self) -> str:
        """Its name, which needs neither the model nor a server's key."""
        return self._vectors.name

    def add(
        self,
        kind: "Source | str",
        path: Path | str | None = None,
        *,
        name: str | None = None,
        culture: Culture | str | None = None,
        licence: str | None = None,
        trust: str | None = None,
        on_progress: OnProgress | None = None,
    ) -> "Addition":
        """Read a file or folder, or with no path a dataset's official files. It embeds nothing.

        Adding a file again replaces its old documents, as does adding under a `name` that exists.
        `culture` files the entries that name none. `trust` is `high` for your own rules, `normal`,
        or `low` for what was mined. These and `licence` hold until others are given.
        """
        from folkways.knowledge.ingestion import add, source_of_kind

        with self.corrections.following():
            return add(
                self._catalogue,
                self.cultures,
                source_of_kind(kind),
                None if path is None else Path(path).expanduser(),
                name=name,
                culture=None if culture is None else self.require_culture(culture),
                licence=licence,
                trust=trust,
                on_progress=on_progress,
            )

    def replace(
        self, source: str, documents: Iterable[Document], *, trust: str | None = None
    ) -> Change:
        """Make these the source's documents, all or nothing. Unchanged texts keep their vectors.

        `trust` is the source's, as in `add`.
        """
        with self._catalogue.all_or_nothing():
            change = self._catalogue.replace(source, documents)
            self._catalogue.set_trust(source, trust)
        return change

    def add_cues(self, source: str, cues: Mapping[str, Sequence[str]]) -> Change:
        """Give cues, by text, to those of a source's documents that have none. It embeds nothing.

        They are kept when the source is added again.
        """
        return self._catalogue.add_cues(self.require_source(source), cues)

    def remove(self, source: str) -> None:
        """Remove a source, and rewrite the file so that no trace of its text is left."""
        self._catalogue.remove(self.require_source(source))

    def hide(self, id: str) -> "Correction":
        """Keep the document with this `id` out of searches and answers, whatever its source."""
        return self.corrections.put(id, None)

    def correct(self, id: str, text: str) -> "Correction":
        """Have the document with this `id` say `text` instead. It keeps its ID."""
        return self.corrections.put(id, text or "")

    def restore(self, id: str) -> "Correction":
        """Undo `hide` or `correct`, and give what was undone."""
        return self.corrections.drop(id)

    @property
    def corrections(self) -> "Corrections":
        """What is hidden or corrected: `list()`, `export(file)` and `import_(file)`."""
        from folkways.knowledge.corrections import Corrections

        return Corrections(self.db, self._catalogue, self.overlay)

    def require_source(self, source: str) -> str:
        """The name, unless none of your own sources has exactly that one."""
        if source in (names := self._catalogue.names()):
            return source
        raise (
            InputError(UNCHANGEABLE)
            if self.bundle.named([source])
            else unknown_name("source", source, names)
        )

    def index(
        self,
        *,
        source: str | None = None,
        culture: Culture | str | None = None,
        rebuild: bool = False,
        ray: str | None = None,
        on_progress: OnProgress | None = None,
    ) -> int:
        """Embed the documents that have no vector yet, and return their number.

        A culture includes its regions and its country. `rebuild` first drops every vector, so
        that the embedder of folkways.toml takes over. `ray` is the address of a Ray cluster to
        do the work on. The bundled guides are left until they are needed, unless `source` is
        `bundled` or one of them.
        """
        cluster = None if ray is None else Cluster(ray)
        codes = None
        if culture is not None:
            culture = self.require_culture(culture)
            codes = [culture.code, *kin(culture, self._catalogue.cultures())]
        sources = self.source_names([source]) if source else self._catalogue.names()
        if rebuild:
            self._vectors.forget()
        guides = self.bundle.guides if culture is None else self._retrievers.guides(culture)
        done = self.bundle.embed([one for one in guides if one.source in sources], on_progress)
        pending = self._vectors.pending(sources, codes)
        return done + self._vectors.embed(list(pending), on_progress, cluster)

    def index_for(
        self,
        cultures: Iterable[Sequence[Culture]],
        sources: Sequence[str],
        on_progress: OnProgress | None = None,
    ) -> None:
        """Make ready for searches that must not fall back on words, or raise the embedder's error.

        `cultures` has those of each search, and none for one that covers all.
        """
        self._vectors.try_out()
        names = self.source_names(sources) if sources else self._catalogue.names()
        if not (pending := self._vectors.pending(names)):
            return
        if all(asked := {tuple(own) for own in cultures}):
            held = self._catalogue.cultures()
            codes = {code for own in asked for one in own for code in (one.code, *kin(one, held))}
            pending = self._vectors.pending(names, sorted(codes))
        self._vectors.embed(list(pending), on_progress)

    def check_embedder(self, *, afresh: bool = False) -> None:
        """Raise the embedder's error, if the last searches had to go by words.

        With `afresh` it is tried now, and the outcome holds for the searches to come.
        """
        if afresh:
            self._vectors.try_out()
        self._vectors.check()

    def index_if_small(self, *, on_progress: OnProgress | None = None) -> int:
        """Embed what takes seconds, the smallest sources first, and say how to embed the rest."""
        by_source = [self._vectors.pending([name]) for name in self._catalogue.names()]
        quick: dict[int, int] = {}
        for pending in sorted(by_source, key=len):
            if sum(quick.values()) + sum(pending.values()) <= QUICK:
                quick |= pending
        try:
            done = self._vectors.embed(list(quick), on_progress)
        except FolkwaysError as error:
            self._vectors.warn_of_words(str(error))
            return 0
        if left := sum(map(len, by_source)) - len(quick):
            logger.warning(
                f"{left:,} documents are found by their words alone. "
                "To find them by meaning too, run: folkways kb index"
            )
        return done

    def sources(self) -> list[SourceSummary]:
        """Each source, with its number of documents and how many of them are embedded."""
        return self._catalogue.sources()

    def documents(
        self, *, kind: str | None = None, source: str | None = None, culture: Culture | None = None
    ) -> Iterator[Document]:
        """Your documents, of one kind, source or culture or of all, unscreened and uncorrected.

        The bundled guides' come only by name: `bundled`, or the likes of `bundled:japan-en`.
        """
        guides = self._guides([source]) if kind in (None, "custom") else []
        guides = [guide for guide in guides if culture in (None, guide.culture)]
        own = self._catalogue.documents(kind=kind, source=source, culture=culture)
        return chain(own, chain.from_iterable(guide.documents for guide in guides))

    def count(self) -> int:
        """The number of your own documents."""
        return self._catalogue.count()

    def is_empty(self) -> bool:
        """Whether there is nothing to search, not even a bundled guide."""
        return not (self.bundle.guides or self.count())

    def tally(self) -> dict[tuple[Culture, str, str], int]:
        """The number of documents by culture, source and kind, with the bundled guides'."""
        bundled = {(one.culture, one.source, "custom"): one.size for one in self.bundle.guides}
        return bundled | self._catalogue.tally()

    def holds(self, kinds: Sequence[str]) -> bool:
        """Whether there is any document of one of these kinds."""
        return any(one.kind in kinds for one in self._collections())

    def has_rules(self) -> bool:
        """Whether any source is of high trust."""
        return any(one.trust == "high" for one in self._indexes.contents().collections)

    def holdings(self, culture: Culture) -> dict[Collection, bool]:
        """The sources, kinds and languages that have documents on a culture or its kin.

        Each says whether it speaks of the whole culture, and not only of regions within it.
        """
        return self._retrievers.holdings(culture)

    def missing_guides(self, cultures: Sequence[Culture]) -> list[str]:
        """For each of these that no guide covers, a remark that says how to write one."""
        return [
            f"There is no guide to {one.name}. To write one, run: "
            f"folkways guide write {shlex.quote(one.code)} --model MODEL"
            for one in narrowest(cultures)
            if self.cultures.get(one.code)  # a group that only documents name can have none
            and not any(held.kind == "custom" for held in self.holdings(one))
        ]

    def is_embedded(self) -> bool:
        """Whether any document has a vector, or gets one as soon as it is searched."""
        return bool(self.bundle.guides or self._indexes.contents().state.embedder)

    def vector(self, query: Weighted) -> Floats | None:
        """A query's vector as a search makes it, or None if the embedder cannot be used."""
        return self._vectors.blend(without_names(query, self.cultures))

    def local_terms(
        self, text: str, language: str, *, loosely: bool = False, at: Sequence[Culture] = ()
    ) -> list[Mention]:
        """Where a text has a term, such as "onsen", that the documents tie to one culture.

        `loosely` adds those that might be ordinary words of the text's language. A term that
        several cultures use goes to the one that the talk is `at`, if that is among them.
        """
        return self._lexicon.mentions(text, language, loosely=loosely, at=at)

    def graph_languages(self, cultures: Sequence[Culture], sources: Sequence[str]) -> set[str]:
        """The languages in which there is a graph of these cultures, or of their countries."""
        contents = self._indexes.contents()
        codes = {code for culture in cultures for code in (culture.code, culture.parent) if code}
        near = {one.code for one in contents.cultures.values() if {one.code, one.parent} & codes}
        return {
            collection.language
            for collection in contents.collections
            if collection.kind in GRAPH_KINDS and (not sources or collection.source in sources)
            if not cultures or collection.cultures in near
        }

    def source_names(self, names: Sequence[str]) -> list[str]:
        """The sources that these names or kinds mean. An unknown one is an error."""
        guides = [guide.source for guide in self._guides(names)]
        return self._catalogue.named(names, besides=[BUNDLED, *guides] if guides else []) + guides

    def fingerprint(self) -> str:
        """A hash of the corrections and of every source's documents, embedded or not."""
        return self._catalogue.fingerprint() + self.bundle.digest[:8] + self.overlay.digest()

    def coverage(
        self, cultures: Sequence[Culture | str] = (), *, taxonomy: str = "paper"
    ) -> list["Coverage"]:
        """Documents on each topic for these cultures, or for every country that has any."""
        from folkways.knowledge.coverage import Survey
        from folkways.knowledge.taxonomy import Taxonomy

        asked = [self.require_culture(culture) for culture in cultures]
        survey = Survey(self.db, self._indexes, self._vectors, Taxonomy.load(taxonomy))
        return [survey.of(one) for one in asked] or survey.of_countries(self.cultures)

    def require_culture(self, name: Culture | str) -> Culture:
        """The culture that a user named: a known one, or a group that only documents name."""
        if isinstance(name, Culture):
            return name
        try:
            return self.cultures.require(name)
        except InputError:
            stored = self._indexes.contents().cultures
            labelled = self.cultures.label(name)
            if (
                len(labelled) == 1
                and labelled[0].code in stored
                and not self.cultures.resolve(name)
            ):
                return stored[labelled[0].code]
            raise

    def find_cultures(self, text: str) -> list[Culture]:
        """The cultures that a text mentions; failing that, groups that only documents name.

        Such a label can be any word, so it counts only with a capital inside a sentence.
        """
        if found := self.cultures.find(text):
            return found
        stored = self._indexes.contents().cultures
        names = re.findall(r"(?<=[\w,] )[A-Z][\w-]+(?: [A-Z][\w-]+)*", text)
        labels = (label for name in names for label in self.cultures.label(name))
        codes = dict.fromkeys(one.code for one in labels if not self.cultures.get(one.code))
        return [stored[code] for code in codes if code in stored]

    def search(
        self,
        query: str | Weighted,
        *,
        cultures: Sequence[Culture] | None = None,
        n: int = 5,
        retriever: str = "default",
        kinds: Sequence[str] = (),
        sources: Sequence[str] = (),
        languages: Sequence[str] = (),
        within: Sequence[Collection] | None = None,
        varied: bool = True,
        only: frozenset[int] = frozenset(),
    ) -> list[Hit]:
        """The best `n` documents, or fewer if fewer are relevant.

        `cultures` is None to find them in the query, and empty to search them all. Stereotypes
        are left out unless `kinds` names them. The retriever `paper` heeds neither rule.
        A query in several parts maps each text to its weight. With `varied`, each hit after the
        first is chosen to add something; without, they are simply the best matches. `within`
        is for Folkways' own retrievers, which choose the collections themselves, and `only` for
        the `rows` of a `spelling`.
        """
        if retriever not in RETRIEVERS:
            raise unknown_name("retriever", retriever, RETRIEVERS)
        if n < 1:
            raise InputError(f"Ask for at least one hit, not {n}.")
        texts = {query: 1} if isinstance(query, str) else query
        if not (query := " ".join(texts)).strip():
            raise InputError("The query is empty. Say what to search for.")
        wanted = self._searched(retriever, kinds, sources) if within is None else within
        if not (wanted := self._filtered(wanted, sources, languages)):
            return []
        cultures = self.find_cultures(query) if cultures is None else cultures
        retrieve = partial(
            self._retrievers.default, texts, rerank=retriever == "rerank", varied=varied, only=only
        )
        if retriever in PLAIN:
            plain = self._retrievers.paper if retriever == "paper" else self._retrievers.nearest
            retrieve = partial(plain, query)
        depth = n
        while True:  # what is hidden leaves its place to the next
            found = retrieve(wanted, depth, cultures=cultures)
            if len(hits := list(self.overlay.applied(found))) >= n or len(found) < depth:
                return hits[:n]
            depth *= WIDENING

    def candidates(
        self,
        query: str | Weighted,
        *,
        cultures: Sequence[Culture] | None = None,
        n: int = 5,
        retriever: str = "default",
        kinds: Sequence[str] = (),
        sources: Sequence[str] = (),
        languages: Sequence[str] = (),
        within: Sequence[Collection] | None = None,
        varied: bool = True,
        only: frozenset[int] = frozenset(),
        floor: float = -math.inf,
    ) -> Iterator[Hit]:
        """The hits of `search`, and then further ones for as long as they are read.

        It looks no further once a score has fallen below `floor`.
        """
        seen: set[tuple[str, str, tuple[Culture, ...]]] = set()
        while True:
            hits = self.search(
                query,
                cultures=cultures,
                n=n,
                retriever=retriever,
                kinds=kinds,
                sources=sources,
                languages=languages,
                within=within,
                varied=varied,
                only=only,
            )
            for hit in hits:
                if (key := (hit.text, hit.source, hit.cultures)) not in seen:
                    seen.add(key)
                    yield hit
            if len(hits) < n or min(hit.score for hit in hits) < floor:
                return
            n *= WIDENING

    def spelling(
        self,
        query: str,
        *,
        cultures: Sequence[Culture] | None = None,
        kinds: Sequence[str] = (),
        sources: Sequence[str] = (),
        languages: Sequence[str] = (),
    ) -> Spelling:
        """A query of a few words as the documents spell it, among those that `search` would see."""
        wanted = self._filtered(self._searched("default", kinds, sources), sources, languages)
        cultures = self.find_cultures(query) if cultures is None else cultures
        search = partial(self.search, cultures=cultures, within=wanted)
        speller = self._retrievers.speller(wanted, cultures, search, by_meaning=self.is_embedded())
        return speller.spell(query)

    def rules(
        self,
        query: Weighted,
        cultures: Sequence[Culture],
        *,
        kinds: Sequence[str],
        sources: Sequence[str],
        languages: Sequence[str],
    ) -> list[Hit]:
        """The closest documents of high trust, on these cultures or on none, however far."""
        trusted = [one for one in self._indexes.contents().collections if one.trust == "high"]
        if not (wanted := self._filtered(_of_kinds(trusted, kinds), sources, languages)):
            return []
        return list(self.overlay.applied(self._retrievers.rules(query, wanted, cultures)))

    def _searched(
        self, retriever: str, kinds: Sequence[str], sources: Sequence[str]
    ) -> Sequence[Collection]:
        if kinds:
            return _of_kinds(self._collections(), listed(kinds))
        if retriever == "paper" and not sources:
            return self._indexes.contents().collections
        return [c for c in self._collections() if c.kind != "stereotype" or retriever == "paper"]

    def _filtered(
        self, collections: Sequence[Collection], sources: Sequence[str], languages: Sequence[str]
    ) -> Sequence[Collection]:
        if languages:
            codes = {require_language(language) for language in listed(languages)}
            collections = [one for one in collections if one.is_in(codes)]
        if sources:
            names = self.source_names(listed(sources))
            collections = [one for one in collections if one.source in names]
        return collections

    def _guides(self, names: Iterable[str | None]) -> list[BundledGuide]:
        """A source of the user's own keeps its name, even if that is `bundled`."""
        return self.bundle.named(set(names).difference(self._catalogue.names()))

    def _collections(self) -> list[Collection]:
        return [*self._indexes.contents().collections, *self.bundle.collections]


def _of_kinds(collections: Iterable[Collection], kinds: Sequence[str]) -> list[Collection]:
    require_kinds(kinds)
    return [collection for collection in collections if collection.kind in kinds]


def listed(names: Names) -> Sequence[str]:
    """A string is a sequence too, but whoever passes one means one name."""
    return [names] if isinstance(names, str) else names or ()
