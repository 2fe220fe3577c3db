"""A table of cultures and their names, and the places in a text that spell one of those names."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from enum import StrEnum
from itertools import chain
from typing import NamedTuple

import regex

from folkways.cultures.grammar import UNLISTED, WordClass, grammar
from folkways.cultures.words import Word

_JOINER = regex.compile(r"[^\S\n]*+[-_‐‑–'’ʻʼ・·\u200c]?[^\S\n]*")
_LONGEST_ENDING = 12


class Kind(StrEnum):
    """What sort of name this is, which decides how much context it needs to count."""

    NAME = "n"
    CITY = "c"
    DEMONYM = "d"
    LANGUAGE = "l"  # a demonym that also names a language
    REGION = "r"  # one of ISO's thousands of subdivisions, which nobody has vetted
    FOREIGN = "f"  # a name in a language other than English
    STEM = "s"  # what may be a foreign name with an ending, in a language whose endings we lack
    PHRASE = "p"  # "French fries": no culture at all


class Sense(NamedTuple):
    """One thing that a name can mean. `languages` are those in which it does, unless English."""

    code: str
    kind: Kind
    languages: tuple[str, ...] = ()

    @property
    def vetted(self) -> bool:
        """Whether this is an English name from our own tables."""
        return not self.languages and self.kind not in (Kind.REGION, Kind.PHRASE)

    def packed(self) -> str:
        return " ".join([self.code, self.kind, *self.languages])


class Entry(NamedTuple):
    """What is known of a culture. An empty field is unknown."""

    name: str
    parent: str = ""
    language: str = ""
    adjective: str = ""

    def packed(self) -> str:
        return "\t".join(self)


class Gazetteer:
    """Cultures by code, and senses by the key of a name.

    Both stay packed in strings until they are asked for, so that loading takes no time to speak of.
    `pages` hold the names, a page for each two letters that keys begin with.
    """

    def __init__(self, entries: Mapping[str, str], pages: Mapping[str, str]) -> None:
        self.entries = entries
        self.pages = pages
        self._opened: dict[str, dict[str, str]] = {}

    def entry(self, code: str) -> Entry | None:
        packed = self.entries.get(code)
        return Entry(*packed.split("\t")) if packed else None

    def senses(self, key: str) -> list[Sense]:
        """What a name can mean, the likeliest first."""
        return _unpacked(self.page(key).get(key, ""))

    def page(self, key: str) -> Mapping[str, str]:
        """The packed senses of the names that begin as this one does.

        The first words of a longer name are there too, followed by a space.
        """
        heading = _heading(key)
        if (page := self._opened.get(heading)) is not None:
            return page
        if heading not in self.pages:
            return {}
        cells = iter(self.pages[heading].split("\t"))
        return self._opened.setdefault(heading, dict(zip(cells, cells, strict=True)))


def paged(names: Mapping[str, str]) -> dict[str, str]:
    """A gazetteer's pages, from packed senses by key."""
    pages: dict[str, dict[str, str]] = defaultdict(dict)
    for key, senses in names.items():
        page = pages[_heading(key)]
        page[key] = senses
        page.update({key[: place + 1]: "" for place, letter in enumerate(key) if letter == " "})
    return {heading: "\t".join(chain(*page.items())) for heading, page in pages.items()}


def _heading(key: str) -> str:
    return key[:2].rstrip()


def _unpacked(packed: str) -> list[Sense]:
    if not packed:
        return []
    rows = (sense.split(" ") for sense in packed.split(";"))
    return [Sense(code, Kind(kind), tuple(languages)) for code, kind, *languages in rows]


class NameMatch(NamedTuple):
    """The words `first` to `last`, inclusive, spell the name `key`, whatever it means there."""

    first: int
    last: int
    key: str
    senses: list[Sense]


def match_names(
    text: str,
    words: Sequence[Word],
    gazetteers: Sequence[Gazetteer],
    *,
    language: str | None,
    ignored: Container[str] = (),
) -> Iterator[NameMatch]:
    """The longest name at each place, left to right. Of equals, the earlier gazetteer's wins.

    Unless the text's `language` is English, each word is also tried without its affixes.
    """
    first = 0
    while first < len(words):
        best = None
        for gazetteer in gazetteers:
            for found in _names_from(first, text, words, gazetteer, language):
                if found.key not in ignored and (best is None or found.last > best.last):
                    best = found
        if best:
            yield best
        first = (best.last if best else first) + 1


def _names_from(
    first: int, text: str, words: Sequence[Word], gazetteer: Gazetteer, language: str | None
) -> Iterator[NameMatch]:
    for key in grammar(language).without_prefix(words[first].key):
        last, page = first, gazetteer.page(key)
        while True:
            name, senses = key, _unpacked(page.get(key, ""))
            if language != "en" or not key.isascii():
                for stem, sense in _without_ending(key, page):
                    name = name if senses else stem
                    senses.append(sense)
            if senses:
                yield NameMatch(first, last, name, senses)
            if last + 1 == len(words) or f"{key} " not in page:
                break
            if not _joined(text, words[last], words[last + 1]):
                break
            last += 1
            key = f"{key} {words[last].key}"


def _joined(text: str, word: Word, following: Word) -> bool:
    gap = text[word.end : following.start]
    if len(word.text) <= 2:  # "U.S.", "St. Lucia"
        gap = gap.removeprefix(".")
    if following.key in ("d", "dc"):  # "Washington, D.C."
        gap = gap.removeprefix(",")
    return gap == " " or bool(_JOINER.fullmatch(gap))


def _without_ending(key: str, page: Mapping[str, str]) -> Iterator[tuple[str, Sense]]:
    """Each stem that the key begins with, in the languages where the rest is an ending."""
    shortest = max(len(key) - _LONGEST_ENDING, key.rfind(" ") + 2, 2)
    for cut in range(len(key), shortest - 1, -1):
        if not (packed := page.get(key[:cut] + "-")):
            continue
        for sense in _unpacked(packed):
            word_class: WordClass = "adjectives" if sense.kind is Kind.DEMONYM else "names"
            languages = tuple(
                language
                for language in sense.languages
                if grammar(UNLISTED if sense.kind is Kind.STEM else language).takes(
                    key[cut:], word_class
                )
            )
            if languages:
                yield key[:cut], sense._replace(languages=languages)
