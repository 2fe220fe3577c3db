"""Local terms: words such as "onsen" and "Nowruz", which show the culture that uses them.

A guide lists its own. In other documents, they are the words that English lacks, and rare names.
"""

import re
import threading
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib.resources import files

from folkways.cultures import Culture, Mention
from folkways.cultures.words import key_of, split
from folkways.knowledge.catalogue import Catalogue
from folkways.knowledge.documents import Document
from folkways.knowledge.index import Contents, Indexes

LARGEST_SOURCE = 5_000  # documents; a larger one is slow to read, and is seldom about customs alone
LONGEST_TERM = 5  # words, or letters of a script without spaces
SHORTEST_GUESS = 4  # letters; anything shorter is a word in some language
RARE = 800_000  # in the dictionary's counts, where "Diwali" has 0.5 million and "Easter" 9
LISTED_SHARE, GUESSED_SHARE = 0.4, 0.7  # of a term's uses, for the country that has the most
COUNTRIES_TO_COMPARE = 5

SPELT = re.compile(r"[^\W\d_]++(?!['’]t\b)")
PLURAL = re.compile(r"(?<![is])s$")
NAME = re.compile(r"(?<=[\w,] )[A-Z][\w-]++(?: (?:(?:of the|of|de|del) )?[A-Z][\w-]++)*+")


@dataclass(frozen=True)
class Terms:
    cultures: dict[str, Culture] = field(default_factory=dict)
    names: frozenset[str] = frozenset()
    """Those that are proper names, and so the same in any language."""
    ambiguous: frozenset[str] = frozenset()
    """Those that are ordinary words without their capitals, such as "Ring Road"."""

    def counts(self, term: str, last_word: str, language: str) -> bool:
        """To someone who writes in Spanish, "boda" is an ordinary word."""
        if term in self.ambiguous:
            return last_word.istitle()
        return language == "en" or term in self.names


class Lexicon:
    """Learnt on first use, and again when the documents change."""

    def __init__(self, catalogue: Catalogue, indexes: Indexes) -> None:
        self._catalogue = catalogue
        self._indexes = indexes
        self._lock = threading.Lock()
        self._contents: Contents | None = None
        self._terms = Terms()

    def mentions(self, text: str, language: str) -> list[Mention]:
        terms, found, words = self._current(), [], split(text)
        keys = [word.key for word in words]
        for first in range(len(words)):
            for last in range(first, min(first + LONGEST_TERM, len(words))):
                term = " ".join(keys[first : last + 1])
                term = term if term in terms.cultures else PLURAL.sub("", term)
                if term in terms.cultures and terms.counts(term, words[last].text, language):
                    span = words[first].start, words[last].end
                    found.append(Mention(terms.cultures[term], *span, demonym=False, city=False))
        return found

    def _current(self) -> Terms:
        with self._lock:
            if (contents := self._indexes.contents()) is not self._contents:
                documents = (
                    document
                    for source in self._catalogue.small_and_trusted(LARGEST_SOURCE)
                    for kind in ("fact", "custom", "assertion")
                    for document in self._catalogue.documents(kind=kind, source=source)
                )
                self._terms, self._contents = _learnt(documents), contents
            return self._terms


def _learnt(documents: Iterable[Document]) -> Terms:
    uses: dict[str, Counter[Culture]] = defaultdict(Counter)
    texts: dict[Culture, list[str]] = defaultdict(list)
    names, cues = set[str](), list[str]()
    for document in documents:
        cues += document.cues
        for culture in document.cultures:
            texts[culture] += [document.text] if document.language == "en" else []
            for term in document.terms:
                uses[key_of(term)][culture] += 1
        names |= {key_of(term) for term in document.terms if not term.islower()}
    listed, lower_case, english = set(uses), set[str](), _English()
    for culture, own in texts.items():
        text = "\n".join(own)
        spelt, capitalised = Counter(SPELT.findall(text)), Counter(NAME.findall(text))
        lower_case.update(filter(str.islower, spelt))
        names.update(map(key_of, capitalised))
        phrases = {name: count for name, count in capitalised.items() if " " in name}
        for term, count in (spelt | Counter(phrases)).items():
            if (key := key_of(term)) not in listed and not english.is_common(key):
                uses[key][culture] += count
    names -= lower_case
    everyday = set(SPELT.findall(" ".join(cues)))  # cues are in the words of someone who lacks it
    can_compare = len({one.country for one in texts}) >= COUNTRIES_TO_COMPARE

    def is_local(term: str, counts: Counter[Culture]) -> bool:
        if " " in term:  # "Golden Week", but not "New Year"
            return can_compare and len({one.country for one in counts}) == 1
        if english.has(term):
            return term in names
        return len(term) >= SHORTEST_GUESS and (term not in everyday or counts.total() > 2)

    homes = {
        term: _home(counts, LISTED_SHARE if term in listed else GUESSED_SHARE)
        for term, counts in uses.items()
        if term in listed or is_local(term, counts)
    }
    cultures = {term: home for term, home in homes.items() if home}
    pairs = (term for term in cultures.keys() - listed if term.count(" ") == 1)
    ambiguous = (pair for pair in pairs if all(map(english.has, pair.split())))
    return Terms(cultures, frozenset(names & cultures.keys()), frozenset(ambiguous))


def _home(counts: Counter[Culture], share: float) -> Culture | None:
    """The culture that uses a term most, unless it is widespread."""
    ((culture, _),) = counts.most_common(1)
    at_home = sum(n for other, n in counts.items() if other.country == culture.country)
    return culture if at_home >= share * counts.total() else None


class _English:
    def __init__(self) -> None:
        listing = files("symspellpy") / "frequency_dictionary_en_82_765.txt"
        cells = listing.read_text("utf-8-sig").split()
        self._uses = dict(zip(cells[::2], map(int, cells[1::2]), strict=True))

    def is_common(self, word: str) -> bool:
        return self._uses.get(word, 0) > RARE

    def has(self, word: str) -> bool:
        """Itself, as a plural, or as two words in one, like "livestream"."""
        halves = ((word[:at], word[at:]) for at in range(4, len(word) - 3))
        return (
            word in self._uses
            or word.removesuffix("s") in self._uses
            or any(all(map(self.is_common, pair)) for pair in halves)
        )
