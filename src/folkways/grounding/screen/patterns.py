"""Files of regular expressions, for the text that the screen does not read word by word."""

from functools import cache, cached_property
from itertools import groupby
from typing import Any

import regex

from folkways.errors import InputError
from folkways.resources import toml_resource

_PART = regex.compile(r"(?<!\\p)\{([a-z_]+)\}")


class PatternFile:
    """A file of patterns under `data/screen/`. A pattern is compiled when it is first used.

    A name that the file does not define is looked up in the one that it `borrows` from.
    """

    def __init__(self, name: str, borrows: "PatternFile | None" = None) -> None:
        self._borrows = borrows
        self._file = f"screen/{name}.toml"
        self.compile = cache(self._compile)

    @cached_property
    def _sections(self) -> dict[str, dict[str, Any]]:
        return toml_resource(self._file)

    def __getitem__(self, section: str) -> dict[str, Any]:
        return self._sections[section]

    def named(self, name: str) -> "regex.Pattern[str]":
        """The pattern, or the list of words, that the file has under this name."""
        return self.compile(f"{{{name}}}")

    def _compile(self, source: str) -> "regex.Pattern[str]":
        try:
            return regex.compile(self._expand(source))
        except (regex.error, KeyError, RecursionError) as error:
            raise InputError(f"{self._file} has a bad pattern ({error}): {source[:60]}") from error

    def _expand(self, source: str) -> str:
        def part(found: "regex.Match[str]") -> str:
            name = found[1]
            if name in self["words"]:
                return _any_of(self["words"][name])
            if self._borrows and name not in self["patterns"]:
                return self._borrows._expand(found[0])
            return f"(?:{self._expand(self['patterns'][name])})"

        return str(_PART.sub(part, source.replace("\n", "")))


def _any_of(listing: str) -> str:
    """A pattern for any word of a list, longest first, and grouped by initial to match faster."""
    words = sorted({" ".join(word.split()) for word in listing.split(",")} - {""}, reverse=True)
    groups = (
        f"{_literal(initial)}(?:{'|'.join(_literal(word[1:]) for word in group)})"
        for initial, group in groupby(words, key=lambda word: word[0])
    )
    return f"(?:{'|'.join(groups)})"


def _literal(text: str) -> str:
    return str(regex.escape(text, literal_spaces=True))
