"""A table of cultures and their names, and the places in a text that spell one of those names."""

from bisect import bisect_left
from collections.abc import Container, Iterator, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

import regex

from folkways.cultures.words import Word, word_list

_JOINER = regex.compile(r"[^\S\n]*+[-_‐‑–'’ʻʼ・·\u200c]?[^\S\n]*")
_ARABIC = regex.compile(r"\p{Arabic}")
_LONGEST_ENDING = 5


class Kind(StrEnum):
    """What sort of name this is, which decides how much context it needs to count."""

    NAME = "n"
    CITY = "c"
    DEMONYM = "d"
    LANGUAGE = "l"  # a demonym that also names a language
    REGION = "r"  # one of ISO's thousands of subdivisions, which nobody has vetted
    FOREIGN = "f"  # a name in a language other than English
    STEM = "s"  # a foreign name less its ending, for languages that inflect
    PHRASE = "p"  # "French fries": no culture at all


class Sense(NamedTuple):
    """One thing that a name can mean. `languages` are those in which a foreign name means it."""

    code: str
    kind: Kind
    languages: tuple[str, ...] = ()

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

    Both stay packed in strings until they are asked for, which makes loading several times faster.
    """

    def __init__(self, entries: Mapping[str, str], names: Mapping[str, str]) -> None:
        self.entries = entries
        self.names = names
        self._keys = sorted(names)

    def entry(self, code: str) -> Entry | None:
        packed = self.entries.get(code)
        return Entry(*packed.split("\t")) if packed else None

    def senses(self, key: str) -> list[Sense]:
        """What a name can mean, the likeliest first."""
        if (packed := self.names.get(key)) is None:
            return []
        rows = (sense.split(" ") for sense in packed.split(";"))
        return [Sense(code, Kind(kind), tuple(languages)) for code, kind, *languages in rows]

    def continues(self, key: str) -> bool:
        """Whether some longer name begins with these words."""
        opening = key + " "
        place = bisect_left(self._keys, opening)
        return place < len(self._keys) and self._keys[place].startswith(opening)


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
    inflected: bool,
    ignored: Container[str] = (),
) -> Iterator[NameMatch]:
    """The longest name at each place, left to right. Of equals, the earlier gazetteer's wins.

    `inflected` also tries each word without the affixes that other languages join to a name.
    """
    first = 0
    while first < len(words):
        best = None
        for gazetteer in gazetteers:
            for found in _names_from(first, text, words, gazetteer, inflected):
                if found.key not in ignored and (best is None or found.last > best.last):
                    best = found
        if best:
            yield best
        first = (best.last if best else first) + 1


def _names_from(
    first: int, text: str, words: Sequence[Word], gazetteer: Gazetteer, inflected: bool
) -> Iterator[NameMatch]:
    openings = _without_prefix(words[first].key) if inflected else [words[first].key]
    for key in openings:
        last = first
        while True:
            if senses := gazetteer.senses(key):
                yield NameMatch(first, last, key, senses)
            elif inflected and (found := _without_ending(key, gazetteer)):
                yield NameMatch(first, last, *found)
            if last + 1 == len(words) or not gazetteer.continues(key):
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


def _without_prefix(key: str) -> list[str]:
    """Arabic, Hebrew and Amharic join "in" and "and" to the next word."""
    if key.isascii() or len(key) < 4:
        return [key]
    prefixes = word_list("affixes", "prefixes")
    forms = [key, *(key[size:] for size in (1, 2) if key[:size] in prefixes)]
    if key.startswith("لل"):  # the article loses its alif after "for"
        forms.append(f"ا{key[1:]}")
    return forms


def _without_ending(key: str, gazetteer: Gazetteer) -> tuple[str, list[Sense]] | None:
    if len(key.rpartition(" ")[2]) < 3:
        return None
    if _ARABIC.match(key):
        return _arabic_demonym(key, gazetteer)
    cased = key.upper() != key
    for cut in range(len(key) - 1, max(len(key) - _LONGEST_ENDING, 2) - 1, -1):
        stem, ending = key[:cut], key[cut:]
        # A short stem opens many words. Without a capital to go by, it needs a known ending.
        plausible = cut >= (4 if cased else 6) or ending in word_list("affixes", "endings")
        if plausible and " " not in ending and (senses := gazetteer.senses(f"{stem}-")):
            return stem, senses
    return None


def _arabic_demonym(key: str, gazetteer: Gazetteer) -> tuple[str, list[Sense]] | None:
    """المصريون is built on مصر, الصيني on الصين, and السوري on سوريا."""
    for ending in word_list("affixes", "arabic_demonym"):
        plural = len(ending) > 2
        if not key.endswith(ending) or not (plural or key.startswith("ال")):
            continue
        stem = key.removesuffix(ending).removeprefix("ال")
        for name in (stem, f"ال{stem}", f"{stem}ا", f"{stem}يا", f"ال{stem}يه"):
            senses = [sense for sense in gazetteer.senses(name) if sense.kind is not Kind.PHRASE]
            if senses and len(stem) >= 3 and (plural or name not in word_list("ordinary")):
                kind = Kind.LANGUAGE if ending == "يه" else Kind.DEMONYM
                return key, [Sense(senses[0].code, kind)]
    return None
