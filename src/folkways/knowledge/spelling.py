"""What a word or two in a search box stand for: a term as the documents spell it, or nothing.

An index keeps hashes of words, so there is no list to compare with. As in Norvig's corrector, each
nearby spelling is looked up instead. An embedder gives any string a vector, so a word that English
lacks is searched by meaning only if the embedder can put it into a word of what it finds.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from itertools import chain, combinations, islice, pairwise
from string import ascii_lowercase

import numpy as np
import regex

from folkways.cultures import Cultures
from folkways.cultures.languages import function_words, guess_language
from folkways.knowledge.documents import Document, Hit
from folkways.knowledge.index import Floats, Ids
from folkways.knowledge.lexicon import English
from folkways.knowledge.vectors import Vectors
from folkways.knowledge.words import filed_under, keywords, plain, query_terms, stop_words

LONGEST_TERM, MOST_LETTERS = 4, 32  # in words and in letters; anything longer is a question
SHORTEST_TYPO = 5  # letters; a shorter word is one slip from too many others
SURE_SLIP = 7  # letters
SURE_START = 8  # in a word of fewer letters, the first is taken to be right
MOST_READ = 500  # of the documents that have a spelling's words, to see which have the spelling
MOST_GLOSSES, MOST_KEPT = 60, 10_000  # words to compare a query with, and vectors of such words
# The least mean of a query's cosine with a gloss and its best score. Real words and invented ones
# overlap, so this loses a few of the one and lets through a few of the other.
UNDERSTOOD, UNDERSTOOD_ANYWHERE = 0.57, 0.65  # among all cultures, something always comes nearer
# What all unknown words have in common shows in the mean of these.
NONSENSE = "blorp tavuni skendro mofazi grelbun pikoda zunmar flivet ronsa dushkel vemo".split()
# The ways to romanise each sound.
SOUNDS = (
    "i ee y, u oo ou w, o ou ow oh oo eo oe, u ue uu eu, a aa ah ae, e eh ei ay, ai ay ei, "
    "k c q kh, k g, g gh, h kh ch, j dj zh dz, sh ch sch x, ch tch c q, ts tz c, s z, f ph, v w, "
    "b p, t d th"
)

WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")
Words = tuple[str, ...]


@dataclass(frozen=True)
class Spelling:
    query: str
    """As the documents spell it."""
    rows: frozenset[int] = frozenset()
    """The IDs, in their indexes, of the documents that have its term. These come first."""
    has_meaning: bool = True
    """Whether any others that a search finds are more than noise."""


class Meanings:
    """Vectors of single words, less what all unknown words have in common. Safe among threads."""

    def __init__(self, vectors: Vectors) -> None:
        self._vectors = vectors
        self._kept: dict[tuple[str, str], Floats] = {}

    def closest(self, text: str, words: Sequence[str]) -> float | None:
        """The text's highest cosine with any of these, or None if the embedder cannot be used."""
        name, kept = self._vectors.name, self._kept
        if len(kept) > MOST_KEPT:
            kept = self._kept = {}
        texts = [text, *words, *NONSENSE]
        if new := [one for one in texts if (name, one) not in kept]:
            if (made := self._vectors.of_documents([[one] for one in new])) is None:
                return None
            kept |= {(name, one): vector for one, vector in zip(new, made, strict=True)}
        own, nonsense = np.split(np.array([kept[name, one] for one in texts]), [len(words) + 1])
        noise = _unit(nonsense.mean(axis=0))
        own = _unit(own - np.outer(own @ noise, noise))
        return float((own[1:] @ own[0]).max())


@dataclass(frozen=True)
class Speller:
    """For one search: `having` and `search` see the documents of its cultures and filters alone."""

    cultures: Cultures
    meanings: Meanings | None
    """None where nothing is embedded."""
    in_a_culture: bool
    having: Callable[[Sequence[frozenset[int]]], list[Ids]]
    read: Callable[[Sequence[int]], dict[int, Document]]
    search: Callable[[str], list[Hit]]

    def spell(self, query: str) -> Spelling:
        subject = self.cultures.strip(query)
        if not _is_a_term(subject):
            return Spelling(query)
        typed = WORD.findall(subject)
        if (whole := _as_a_phrase(typed).search(query)) and (term := self._term(whole[0])):
            terms = {whole[0]: term}
        else:
            terms = self._each(typed)
            is_as_typed = all(word == term.query for word, term in terms.items())
            if is_as_typed and self._is_understood(subject):
                return Spelling(query)
        spelt = query
        for old, term in terms.items():
            spelt = term.query.join(_as_a_phrase(WORD.findall(old)).split(spelt))
        local = [term for term in terms.values() if not _is_ordinary(term.query)]
        if terms and not local:
            return Spelling(spelt)
        rows = frozenset(row for term in local for row in term.rows)
        return Spelling(spelt, rows, bool(rows) and spelt == query and self._is_understood(subject))

    def _each(self, typed: Sequence[str]) -> dict[str, Spelling]:
        """Those of several words that English lacks, if the documents have them all."""
        strange = [word for word in typed if len(typed) > 1 and not _is_english(word)]
        terms = {word: term for word in strange if (term := self._term(word))}
        return terms if terms.keys() == set(strange) else {}

    def _term(self, typed: str) -> Spelling | None:
        """The nearest spelling that any document has."""
        words = _words(typed)
        letters, is_one_word = "".join(words), len(words) == 1
        if is_one_word and _is_english(typed):
            return None
        if found := self._commonest([words]):
            return Spelling(typed, found.rows)
        if _is_ordinary(typed):
            return self._commonest([(letters,)])
        if found := self._commonest(chain(*map(_spacings, {letters, letters.removesuffix("s")}))):
            return found
        # A short word of another language is often one slip from something; a long one seldom is.
        is_short = is_one_word and len(letters) < SURE_SLIP
        if all(map(_is_english, words)) or (is_short and self._is_understood(typed)):
            return None
        near = [spacing for one in _romanisations(letters) for spacing in _spacings(one, most=3)]
        if found := self._commonest(near) or self._commonest(_typos(" ".join(words))):
            return found
        if not is_one_word or self._is_understood(typed):
            return None
        inflected = self.having(query_terms(typed))[0][:MOST_READ].tolist()
        return Spelling(typed, rows) if (rows := frozenset(self.read(inflected))) else None

    def _commonest(self, spellings: Iterable[Words]) -> Spelling | None:
        """Of these, the one that most documents have, as most of them write it."""
        filed = {one: set(one) - stop_words("en") for one in sorted(set(spellings))}
        words = list(set(chain(*filed.values())))
        held = dict(zip(words, self.having(list(map(filed_under, words))), strict=True))
        found = []
        for spelling, own in filed.items():
            rows = sorted((held[word] for word in own), key=len)
            if rows and len(rows[0]):
                documents = self.read(reduce(np.intersect1d, rows)[:MOST_READ].tolist())
                forms = {row: _as_written(spelling, one) for row, one in documents.items()}
                if forms := {row: form for row, form in forms.items() if form}:
                    ((form, _),) = Counter(forms.values()).most_common(1)
                    found.append(Spelling(form, frozenset(forms)))
        return max(found, key=lambda one: len(one.rows), default=None)

    def _is_understood(self, text: str) -> bool:
        """Whether it is plain English or a sentence, or means the same as a word that it finds."""
        words = _words(text)
        # A syllable of a term may be in the dictionary by chance, like the last of "hong bao".
        short = " ".join(word for word in words if len(words) > 1 and len(word) < SHORTEST_TYPO)
        if all(map(_is_english, words)) and _is_ordinary(short):
            return True
        if len(words) > 2 and function_words(guess_language(text)).intersection(words):
            return True
        hits = self.search(text)
        glosses = (
            word
            for hit in hits
            for word in keywords(hit.text, hit.language)
            if plain(word) not in words and (hit.language != "en" or _english().is_common(word))
        )
        if not (wanted := list(islice(dict.fromkeys(glosses), MOST_GLOSSES))):
            return False
        cosine = self.meanings.closest(text, wanted) if self.meanings else None
        if cosine is None:  # with no embedder, its words found them
            return True
        least = UNDERSTOOD if self.in_a_culture else UNDERSTOOD_ANYWHERE
        return (cosine + max(hit.score for hit in hits)) / 2 >= least


def _is_a_term(text: str) -> bool:
    """Whether it is a few words in Latin letters, or a question about one such word."""
    words = _words(text)
    letters = "".join(words)
    is_short = len(words) <= LONGEST_TERM and "?" not in text
    is_latin = regex.fullmatch(r"[\p{Latin}0-9]+", letters) and len(letters) <= MOST_LETTERS
    return bool(is_latin) and (is_short or len(keywords(text)) == 1)


@cache
def _english() -> English:
    return English()


def _is_english(word: str) -> bool:
    return _is_ordinary(word) or _english().lists(plain(word))


def _is_ordinary(text: str) -> bool:
    """Whether it has only numbers and common English words."""
    words = set(_words(text)) - stop_words("en")
    return all(word.isdigit() or _english().is_common(word) for word in words)


def _as_a_phrase(words: Sequence[str]) -> re.Pattern[str]:
    return re.compile(r"(?<!\w)" + r"\W+".join(map(re.escape, words)) + r"(?!\w)")


def _words(text: str) -> Words:
    return tuple(filter(None, map(plain, WORD.findall(text))))


def _as_written(spelling: Words, document: Document) -> str | None:
    """Its words in a document, where the last may be a plural."""
    forms = spelling, (*spelling[:-1], f"{spelling[-1]}s")
    for text in (document.text, *document.cues):
        found = list(WORD.finditer(text))
        words = tuple(plain(word[0]) for word in found)
        for at, word in enumerate(words):
            if word.startswith(spelling[0]) and words[at : at + len(spelling)] in forms:
                return text[found[at].start() : found[at + len(spelling) - 1].end()]
    return None


def _spacings(letters: str, most: int = LONGEST_TERM) -> Iterator[Words]:
    """These letters as one word, and as each run of up to `most`."""
    for count in range(most):
        for cuts in combinations(range(1, len(letters)), count):
            yield tuple(letters[start:end] for start, end in pairwise((0, *cuts, len(letters))))


def _romanisations(letters: str) -> set[str]:
    """With one sound written another way."""
    return {
        letters[: found.start()] + other + letters[found.end() :]
        for sound in map(str.split, SOUNDS.split(","))
        for way in sound
        for found in re.finditer(way, letters)
        for other in sound
        if len(letters) >= SHORTEST_TYPO and other != way
    }


def _typos(text: str) -> Iterator[Words]:
    """With one letter left out, added, changed, or swapped with the next."""
    for at in range(len(text) < SURE_START, len(text) + 1) if len(text) >= SHORTEST_TYPO else ():
        start, rest = text[:at], text[at:]
        ends = [rest[1:], rest[1:2] + rest[:1] + rest[2:]]
        ends += [letter + end for letter in ascii_lowercase for end in (rest, rest[1:])]
        yield from (tuple((start + end).split()) for end in ends)


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-9))
