"""Tags each word of an English text with its kinds, such as `trait`, `copula` or `person`."""

from collections import defaultdict
from collections.abc import Iterator, Set
from functools import cached_property, lru_cache
from itertools import pairwise

import regex

from folkways.errors import InputError
from folkways.resources import BUNDLED, read_toml, resource, toml_resource

_FILE = "screen/en.toml"
_TOKEN = regex.compile(r"\w+(?:-\w+|'t\b)*|'(?:s|re|ve|ll|d|m)\b|[^\w\s']")
_LONGEST_ENTRY = 5  # words
_REACH = 12  # words; a limit keeps the work linear in a passage's length
_BEFORE_IS = frozenset("he she it that there who what everyone everybody".split())
# Kinds that say nothing of a word's place in a sentence.
_ASIDE = frozenset({"ending", "prefix", "rearing", "addressing"})
_ADJECTIVE = regex.compile(r"\w{3}(?:ous|ive|ful|less|ish|ic|ical|(?<!m)[ae]nt|[ai]ble|ist)$")
_COMPARED = (("er", ""), ("est", ""), ("er", "e"), ("est", "e"), ("ier", "y"), ("iest", "y"))
_PLURALS = (("s", ""), ("es", ""), ("ies", "y"))
_ABSTRACT = (
    *(("ness", ""), ("iness", "y"), ("ity", ""), ("ity", "e"), ("ility", "le"), ("ism", "")),
    *(("ism", "ic"), ("ism", "istic"), ("ce", "t"), ("cy", "t")),
)


class TaggedWord:
    """A word or set phrase in its passage. Beyond either end of the passage lies a full stop."""

    __slots__ = ("after", "before", "kinds", "span", "text")

    def __init__(self, text: str, kinds: frozenset[str], span: tuple[int, int] = (0, 0)) -> None:
        self.text, self.kinds, self.span = text, kinds, span
        self.before: TaggedWord = self
        self.after: TaggedWord = self

    def is_a(self, *kinds: str) -> bool:
        return not self.kinds.isdisjoint(kinds)

    def previous(self, *past: str) -> "TaggedWord":
        """The nearest earlier word that is of none of these kinds."""
        return next((word for word in self.earlier(_REACH) if not word.is_a(*past)), _EDGE)

    def following(self, *past: str) -> "TaggedWord":
        """The nearest later word that is of none of these kinds."""
        return next((word for word in self.later(_REACH) if not word.is_a(*past)), _EDGE)

    def earlier(self, count: int) -> Iterator["TaggedWord"]:
        word = self
        for _ in range(count):
            yield (word := word.before)

    def later(self, count: int) -> Iterator["TaggedWord"]:
        word = self
        for _ in range(count):
            yield (word := word.after)


_EDGE = TaggedWord("", frozenset({"stop"}))


class Vocabulary:
    """Tells each English word's kinds, from `data/screen/en.toml` and from its shape."""

    def __init__(self) -> None:
        self._kinds = lru_cache(maxsize=50_000)(self._kinds_of)

    @cached_property
    def _entries(self) -> dict[str, frozenset[str]]:
        entries = defaultdict(set, {"DEM": {"demonym"}, "DEMS": {"nation"}, "PLACE": {"place"}})
        for kind, listing in _word_lists().items():
            for entry in listing.split(","):
                entries[entry_key(entry)].add(kind)
        return {entry: frozenset(kinds) for entry, kinds in entries.items()}

    @cached_property
    def _openings(self) -> frozenset[str]:
        return frozenset(entry.split()[0] for entry in self._entries if " " in entry)

    def tag(self, text: str, listed: Set[str] = frozenset()) -> list[TaggedWord]:
        """Cut a text into words, the longest entry first. `listed` adjectives are mild traits."""
        tokens = list(_TOKEN.finditer(text))
        texts = [token[0] for token in tokens]
        words: list[TaggedWord] = []
        at = 0
        while at < len(texts):
            entry, size = self._entry(texts[at : at + _LONGEST_ENTRY], listed)
            if entry == "'s" and at and texts[at - 1] in _BEFORE_IS:
                entry = "is"
            kinds = self._kinds(entry)
            if entry in listed:
                known = frozenset({"mild"}) if "adjective" in kinds else kinds - {"unknown"}
                kinds = known | {"listed"}
            words.append(
                TaggedWord(entry, kinds, (tokens[at].start(), tokens[at + size - 1].end()))
            )
            at += size
        for first, second in pairwise(
            [TaggedWord("", _EDGE.kinds), *words, TaggedWord("", _EDGE.kinds)]
        ):
            first.after, second.before = second, first
        return words

    def _entry(self, texts: list[str], listed: Set[str]) -> tuple[str, int]:
        """The entry that these words begin with, and how many of them it takes."""
        if listed or texts[0] in self._openings:
            for size in range(len(texts), 1, -1):
                phrase = " ".join(texts[:size])
                if phrase in listed or phrase in self._entries:
                    return phrase, size
                if phrase.endswith("s") and "label" in self._entries.get(phrase[:-1], ()):
                    return phrase, size
        compound = len(texts) > 1 and "ending" in self._kinds(texts[1])
        if compound and self._kinds(texts[0]) & {"trait", "mild", "thing"}:
            return " ".join(texts[:2]), 2
        return texts[0].replace("-", " ").strip() or "-", 1

    def _kinds_of(self, entry: str) -> frozenset[str]:
        if kinds := self._entries.get(entry, frozenset()) | self._plural(entry):
            return kinds if kinds - _ASIDE else kinds | {"unknown"}
        return frozenset(self._guess(entry).split())

    def _plural(self, entry: str) -> frozenset[str]:
        return self._of_stems(entry, _PLURALS) & {
            "person",
            "label",
            "bearing",
            "naming",
        }

    def _of_stems(self, entry: str, endings: tuple[tuple[str, str], ...]) -> frozenset[str]:
        stems = (entry.removesuffix(old) + new for old, new in endings if entry.endswith(old))
        return frozenset(kind for stem in stems for kind in self._entries.get(stem, ()))

    def _guess(self, entry: str) -> str:
        """The kinds of a word that is in no list."""
        if not entry[-1].isalpha():
            return "number" if entry[-1].isdigit() else "stop" if entry in ".!?;" else "pause"
        if "ending" in self._entries.get(entry.rpartition(" ")[2], ()):
            return "trait"
        for kind in ("trait", "mild"):
            if kind in self._of_stems(entry, _ABSTRACT):
                return "quality"
            if kind in self._of_stems(entry, _COMPARED) or kind in self._of_roots(entry):
                return kind
        if entry.endswith("ly"):
            return "adverb"
        return "unknown adjective" if _ADJECTIVE.search(entry) else "unknown"

    def _of_roots(self, entry: str) -> Iterator[str]:
        yield from self._entries.get(entry.replace(" ", ""), ())
        for cut in range(2, min(6, len(entry) - 3)):
            if "prefix" in self._entries.get(entry[:cut], ()):
                yield from self._entries.get(entry[cut:].strip(), ())


def _word_lists() -> dict[str, str]:
    """A user's list under a name that no rule knows would weaken the screen without a sign."""
    lists: dict[str, str] = toml_resource(_FILE)["words"]
    if unknown := lists.keys() - read_toml(BUNDLED / _FILE)["words"].keys():
        raise InputError(
            f"{resource(_FILE)} has lists that the screen does not know: "
            f"{', '.join(sorted(unknown))}. Name each as {BUNDLED / _FILE} does."
        )
    return lists


def entry_key(entry: str) -> str:
    """An entry as `Vocabulary.tag` will meet it."""
    return " ".join(_TOKEN.findall(entry.replace("-", " ")))
