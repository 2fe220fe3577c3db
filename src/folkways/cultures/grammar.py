"""How languages inflect the names of cultures, read from `grammar.toml`."""

from functools import cache
from itertools import product
from typing import Literal

import regex

from folkways.cultures.words import folded, items, key_of
from folkways.resources import toml_resource

WordClass = Literal["names", "adjectives"]
UNLISTED = "und"


class Morphology:
    """One language's table. All of its words are keys."""

    def __init__(self, language: str | None) -> None:
        self._table = toml_resource("cultures/grammar.toml").get(language or "", {})
        self.listed = bool(self._table)
        self.ordinary, self.prefixes, self.speech, self.towards = (
            frozenset(map(key_of, items(self._table.get(name, ""))))
            for name in ("ordinary", "prefixes", "speech", "towards")
        )
        self._endings: dict[WordClass, regex.Pattern[str]] = {}

    def inflects(self, word_class: WordClass) -> bool:
        return word_class in self._table

    def without_prefix(self, key: str) -> list[str]:
        """The key as it is, and less any "in" or "and" that may be joined to it."""
        if not self.prefixes or len(key) < 4:
            return [key]
        forms = [key, *(key[size:] for size in (1, 2) if key[:size] in self.prefixes)]
        # Arabic's article loses its alif after "for".
        return forms + [f"ا{form[1:]}" for form in forms if form.startswith("لل")]

    def stems(self, key: str, word_class: WordClass) -> set[str]:
        """What a name is cut to before it takes an ending."""
        *earlier, last = key.split(" ")
        agreeing = self._table.get("agreeing", "") if len(earlier) <= 2 else ""
        words = [{word, *_changed(word, agreeing)} for word in earlier]
        words.append(_changed(last, self._table.get(word_class, {}).get("stems", "")))
        article = self._table.get("article", "")
        stems = {" ".join(parts).removeprefix(article) for parts in product(*words)}
        return stems | {article + stem for stem in stems}

    def takes(self, ending: str, word_class: WordClass) -> bool:
        """Whether a stem may end so."""
        if word_class not in self._endings:
            self._endings[word_class] = regex.compile(folded(self._table[word_class]["endings"]))
        return bool(self._endings[word_class].fullmatch(ending))


@cache
def grammar(language: str | None) -> Morphology:
    """The language's grammar, which is empty if we list none."""
    return Morphology(language)


def _changed(word: str, changes: str) -> set[str]:
    return {word.removesuffix(old) + new for old, new in _pairs(changes) if word.endswith(old)}


@cache
def _pairs(changes: str) -> list[tuple[str, str]]:
    return [change.partition(">")[::2] for change in items(folded(changes))]
