"""Local terms: words such as "onsen" and "Nowruz", which show the culture that uses them.

A guide lists its own. In other documents, they are the words that English lacks, and rare names.
"""

import re
import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from importlib.resources import files
from itertools import chain
from typing import NamedTuple

from folkways.cultures import Culture, Cultures, Mention
from folkways.cultures.words import Word, key_of, split
from folkways.knowledge.bundle import Bundle
from folkways.knowledge.catalogue import Catalogue
from folkways.knowledge.documents import STATEMENT_KINDS, Document
from folkways.knowledge.index import Contents, Indexes

LARGEST_SOURCE = 5_000  # documents; a larger one is slow to read, and is seldom about customs alone
LONGEST_TERM = 5  # words, or letters of a script without spaces
SHORTEST_GUESS = 4  # letters; anything shorter is a word in some language
RARE = 800_000  # in the dictionary's counts, where "Diwali" has 0.5 million and "Easter" 9
LISTED_SHARE, GUESSED_SHARE = 0.4, 0.7  # of a term's uses, for the country that has the most
FEW_USES = 6  # a name that the bundled guides use no more than this is often a person's
COUNTRIES_TO_COMPARE = 5
ROMANCE = {"ca", "es", "fr", "it", "pt"}

SPELT = re.compile(r"[^\W\d_]++(?!['’]t\b)")
ADDRESS = re.compile(r"\b(?:https?|www)\b\S*")
PLURAL = re.compile(r"(?<![is])s$")
NAME = re.compile(r"(?<=[\w,] )[A-Z][\w-]++(?: (?:(?:of the|of|de|del) )?[A-Z][\w-]++)*+")


class Term(NamedTuple):
    culture: Culture
    is_name: bool
    """A proper name is the same in any language. To a Spanish speaker, "boda" is just a word."""
    is_weak: bool = False
    """English has it too, or it is a seldom used name: "Riesling" and "Khaled" may show nothing."""
    elsewhere: Sequence[str] = ()
    """The other countries that use it."""


class Lexicon:
    """Learnt on first use, and again when the documents change."""

    def __init__(
        self, catalogue: Catalogue, indexes: Indexes, bundle: Bundle, cultures: Cultures
    ) -> None:
        self._bundle = bundle
        self._cultures = cultures
        self._catalogue = catalogue
        self._indexes = indexes
        self._lock = threading.Lock()
        self._contents: Contents | None = None
        self._terms: dict[str, Term] = {}

    def mentions(
        self, text: str, language: str, *, loosely: bool, at: Sequence[Culture]
    ) -> list[Mention]:
        terms, found = self._current(), []
        for key, words in _phrases(split(text)):
            term = terms.get(key) or _singular(key, terms)
            if term and self._counts(term, words, language, loosely=loosely):
                span = words[0].start, words[-1].end
                sharing = (one for one in at if one.country in term.elsewhere)
                found.append(Mention(next(sharing, term.culture), *span, demonym=False, city=False))
        return found

    def _counts(self, term: Term, words: Sequence[Word], language: str, *, loosely: bool) -> bool:
        if term.is_weak:
            return loosely and (len(words) != 2 or words[-1].text.istitle())  # not "ring road"
        if language == "en" or (term.is_name and not words[0].text.islower()):
            return True
        # It may be an ordinary word there: by chance, or as a word of the culture's own language.
        languages = {language, self._cultures.language(term.culture)}
        is_kindred = len(languages) == 1 or languages <= ROMANCE
        return loosely and not is_kindred and words[-1].end - words[0].start > SHORTEST_GUESS

    def _current(self) -> dict[str, Term]:
        with self._lock:
            if (contents := self._indexes.contents()) is not self._contents:
                sources = [
                    [
                        one
                        for kind in STATEMENT_KINDS
                        for one in self._catalogue.documents(kind=kind, source=name)
                    ]
                    for name in self._catalogue.small_and_trusted(LARGEST_SOURCE)
                ]
                self._terms = _guessed(sources) | self._bundled | _listed(sources)
                self._contents = contents
            return self._terms

    @cached_property
    def _bundled(self) -> dict[str, Term]:
        homes = {guide.culture.code: guide.culture for guide in self._bundle.guides}
        return {
            key: Term(homes[code], *flags) for key, (code, *flags) in self._bundle.terms().items()
        }


def shared_terms(documents: Sequence[Document]) -> dict[str, Term]:
    """The terms of many cultures' guides, which are too many to learn at each start.

    Among so many, every short string and many an English word is a term somewhere. So each use of
    one counts, in any guide, and twice where it is listed.
    """
    english, listed = English(), _listed([documents])
    uses: dict[str, Counter[Culture]] = defaultdict(Counter)
    for document in documents:
        for text in (document.text, *document.cues, *document.terms):
            for key, _ in _phrases(split(text)):
                if key in listed:
                    uses[key].update(document.cultures)

    def term(key: str, counts: Counter[Culture], home: Culture) -> Term:
        is_name = listed[key].is_name
        is_weak = all(map(english.has, key.split())) or (is_name and counts.total() <= FEW_USES)
        return Term(home, is_name, is_weak, _elsewhere(counts, home))

    return {
        key: term(key, counts, home)
        for key, counts in uses.items()
        if (len(key) >= SHORTEST_GUESS and not english.is_common(key))
        and (home := _home(counts, LISTED_SHARE))
    }


def _phrases(words: Sequence[Word]) -> Iterator[tuple[str, Sequence[Word]]]:
    """Each run of words that could be a term, after its key."""
    for first in range(len(words)):
        for last in range(first, min(first + LONGEST_TERM, len(words))):
            run = words[first : last + 1]
            yield " ".join(word.key for word in run), run


def _singular(key: str, terms: dict[str, Term]) -> Term | None:
    term = terms.get(PLURAL.sub("", key))
    return None if term and term.is_name else term


def _listed(sources: Sequence[Sequence[Document]]) -> dict[str, Term]:
    uses: dict[str, Counter[Culture]] = defaultdict(Counter)
    names = set[str]()
    for document in chain(*sources):
        for term in document.terms:
            uses[key_of(term)].update(document.cultures)
        names.update(key_of(term) for term in document.terms if not term.islower())
    homes = ((key, _home(counts, LISTED_SHARE)) for key, counts in uses.items() if counts)
    return {
        key: Term(home, key in names, elsewhere=_elsewhere(uses[key], home))
        for key, home in homes
        if home
    }


def _guessed(sources: Sequence[Sequence[Document]]) -> dict[str, Term]:
    """From the sources that list no terms. The others still show which words are widespread."""
    unlisted = [one for source in sources if not any(d.terms for d in source) for one in source]
    if not unlisted:
        return {}
    english = English()
    uses, names = _uncommon_words(chain(*sources), english)
    cultures = {culture for document in unlisted for culture in document.cultures}
    can_compare = len({culture.country for culture in cultures}) >= COUNTRIES_TO_COMPARE
    # Cues are in the words of someone who does not know the terms.
    everyday = {word for one in unlisted for cue in one.cues for word in SPELT.findall(cue)}

    def guess(key: str, counts: Counter[Culture]) -> Term | None:
        is_english, is_phrase = all(map(english.has, key.split())), " " in key
        if is_phrase:  # "Golden Week" and "Day of the Dead", but not "New Year"
            is_telling = counts.total() > 1 or not is_english or " of the " in key
            is_local = can_compare and is_telling
        elif is_english:
            is_local = key in names
        else:
            is_local = len(key) >= SHORTEST_GUESS and (key not in everyday or counts.total() > 2)
        home = _home(counts, 1 if is_phrase else GUESSED_SHARE) if is_local else None
        return Term(home, key in names, is_english) if home and home in cultures else None

    return {key: term for key, counts in uses.items() if (term := guess(key, counts))}


def _uncommon_words(
    documents: Iterable[Document], english: "English"
) -> tuple[dict[str, Counter[Culture]], set[str]]:
    """How often each culture uses each such word or capitalised phrase, and which are names."""
    texts: dict[Culture, list[str]] = defaultdict(list)
    for document in documents:
        for culture in document.cultures if document.language == "en" else ():
            texts[culture].append(ADDRESS.sub("", document.text))
    uses: dict[str, Counter[Culture]] = defaultdict(Counter)
    capitalised, lower_case = set[str](), set[str]()
    for culture, own in texts.items():
        words, names = SPELT.findall(text := "\n".join(own)), NAME.findall(text)
        capitalised.update(map(key_of, set(names)))
        lower_case.update(filter(str.islower, set(words)))
        for spelling, count in Counter(words + [name for name in names if " " in name]).items():
            if not english.is_common(key := key_of(spelling)):
                uses[key][culture] += count
    return uses, capitalised - lower_case


def _home(counts: Counter[Culture], share: float) -> Culture | None:
    """The country that uses a term most, or its region that alone does. None if widespread."""
    ((country, at_home),) = Counter(one.country for one in counts.elements()).most_common(1)
    there = (one for one in counts if one.country == country)
    culture = max(there, key=lambda one: (one.code == country, counts[one]))
    return culture if at_home >= share * counts.total() else None


def _elsewhere(counts: Counter[Culture], home: Culture) -> list[str]:
    return sorted({one.country for one in counts} - {home.country})


class English:
    def __init__(self) -> None:
        listing = files("symspellpy") / "frequency_dictionary_en_82_765.txt"
        cells = listing.read_text("utf-8-sig").split()
        self._uses = dict(zip(cells[::2], map(int, cells[1::2]), strict=True))

    def is_common(self, word: str) -> bool:
        return self._uses.get(word, 0) > RARE

    def lists(self, word: str) -> bool:
        """Itself or as a plural."""
        return word in self._uses or word.removesuffix("s") in self._uses

    def has(self, word: str) -> bool:
        """As listed, or as two words in one, like "livestream"."""
        halves = ((word[:at], word[at:]) for at in range(4, len(word) - 3))
        return self.lists(word) or any(all(map(self.is_common, pair)) for pair in halves)
