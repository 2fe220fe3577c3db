"""The one resolver of names of cultures, for sources, benchmarks and questions."""

from collections.abc import Mapping
from functools import cached_property, lru_cache
from types import MappingProxyType
from typing import Any

import regex

from folkways.cultures.cache import bundled
from folkways.cultures.culture import Culture, Mention
from folkways.cultures.disambiguation import Disambiguator, Reference
from folkways.cultures.gazetteer import Entry, Gazetteer, Kind
from folkways.cultures.languages import country_of_locale
from folkways.cultures.words import key_of, slug, split, word_list
from folkways.errors import InputError, unknown_name

_LONGEST_LABEL = 10_000  # characters; room to list every country
_LOOSE_PUNCTUATION = regex.compile(
    r"^[\s,，、:;]+|\s+(?=[,.?!;:؟،])|[,，、]\s*(?=[,.?!，。？]|$)|\(\s*\)|(?<=\s)\s+"
)


class Cultures:
    """Countries, regions, peoples and groups of countries, under their many names.

    `defined` adds the user's own peoples by slug, each with a `name` and perhaps a `parent`, a
    `language` and `aliases`. Their names win over ours. An instance is safe to share among threads.
    """

    def __init__(self, defined: Mapping[str, Mapping[str, Any]] = MappingProxyType({})) -> None:
        self.defined = dict(defined)
        self._defined: list[Gazetteer] = []
        if defined:
            from folkways.cultures.definitions import define  # pydantic is slow to import

            self._defined.append(define(defined, Cultures().require))
        self._resolved = lru_cache(maxsize=20_000)(self._resolve)  # a dataset repeats its labels
        self._scanned = lru_cache(maxsize=64)(self._scan)  # grounding rereads its question

    @cached_property
    def _gazetteers(self) -> list[Gazetteer]:
        return [*self._defined, bundled()]

    def find(self, text: str) -> list[Culture]:
        """The cultures that running text mentions, in order, each once."""
        references = _places_first(self._scanned(text)[1])
        return list(dict.fromkeys(self._culture(found.sense.code) for found in references))

    def mentions(self, text: str) -> list[Mention]:
        """Every mention in running text, with its place. Unlike `find`, it never omits a faith."""
        disambiguator, references = self._scanned(text)
        return [
            Mention(
                self._culture(found.sense.code),
                disambiguator.words[found.first].start,
                disambiguator.words[found.last].end,
                demonym=found.sense.kind in (Kind.DEMONYM, Kind.LANGUAGE),
                city=found.sense.kind is Kind.CITY,
            )
            for found in references
        ]

    def strip(self, text: str) -> str:
        """The text without its mentions and their leftover "in the", as a query for retrieval."""
        disambiguator, references = self._scanned(text)
        if not (references := _places_first(references)):
            return text
        kept: list[str] = []
        position = 0
        for found in references:
            start, end = disambiguator.extent(found)
            between = text[position : max(start, position)]
            if not kept or key_of(between) not in ("and", "or", "vs", "versus", ""):
                kept.append(between)
            position = max(end, position)
        kept.append(text[position:])
        return str(_LOOSE_PUNCTUATION.sub("", "".join(kept))).strip()

    def resolve(self, label: str, *, within: str | None = None) -> list[Culture]:
        """The cultures in a label that is known to name a group, or none if it is unknown.

        `within` is a country whose parts the labels name: within `US`, "Georgian" is `US-GA`.
        """
        return list(self._resolved(label, within)) if len(label) <= _LONGEST_LABEL else []

    def label(self, label: str, *, within: str | None = None) -> list[Culture]:
        """As `resolve`, but an unknown group is kept under its own name."""
        if cultures := self.resolve(label, within=within):
            return cultures
        name = " ".join(label[:_LONGEST_LABEL].replace("_", " ").split())
        return [Culture(slug(name), name)] if slug(name) else []

    def require(self, name: str) -> Culture:
        """The one culture that a user named. A near miss is an error, never a guess."""
        if len(name) > _LONGEST_LABEL:
            raise InputError(f"{name[:40]!r}… is too long for a culture. Give its name or code.")
        if culture := self._named(name):
            return culture
        place, _, country = name.rpartition(",")  # "Punjab, Pakistan"
        if (outer := self._named(country)) and (inner := self._named(place, outer.code[:2])):
            if inner.code[:2] == outer.code[:2]:
                return inner
            raise InputError(f"{name!r} names more than one culture. Name one at a time.")
        error = unknown_name("culture", name, self._usual_names())
        raise InputError(
            f"{error} To define a people of your own, add [cultures.{slug(name) or 'SLUG'}] "
            'with name = "..." to folkways.toml.'
        )

    def get(self, code: str) -> Culture | None:
        """The culture with exactly this code, if there is one."""
        entry = self._entry(code)
        return Culture(code, entry.name, entry.parent or None) if entry else None

    def language(self, culture: Culture) -> str:
        """The code of the culture's main language: its own, else its parent's, else English."""
        entry = self._entry(culture.code)
        if entry and entry.language:
            return entry.language
        parent = self.get(culture.parent) if culture.parent else None
        return self.language(parent) if parent else "en"

    def name_in(self, culture: Culture, language: str) -> str:
        """The culture's name in a language, or in English where none is known."""
        from folkways.cultures.tables import translated_name

        own = any(culture.code in gazetteer.entries for gazetteer in self._defined)
        return (None if own else translated_name(culture.code, language)) or culture.name

    def adjective(self, culture: Culture) -> str:
        """The culture's adjective, such as "Brazilian", or its name if it has none."""
        entry = self._entry(culture.code)
        return (entry.adjective if entry else "") or culture.name

    def _scan(self, text: str) -> tuple[Disambiguator, list[Reference]]:
        disambiguator = Disambiguator(text, self._gazetteers)
        return disambiguator, disambiguator.references()

    def _entry(self, code: str) -> Entry | None:
        return next(filter(None, (gazetteer.entry(code) for gazetteer in self._gazetteers)), None)

    def _culture(self, code: str) -> Culture:
        return self.get(code) or Culture(code, code)

    def _resolve(self, label: str, within: str | None) -> tuple[Culture, ...]:
        if culture := self._named(label, within):
            return (culture,)
        tags = label.replace(",", " ").replace(";", " ").split()
        if all(map(country_of_locale, tags)):
            return tuple(dict.fromkeys(filter(None, map(self._of_locale, tags))))
        # Labels come in any case, and capitals are what the disambiguator trusts.
        text = label.replace("_", " ")
        text = text.title() if "_" in label and label.islower() else text
        references = Disambiguator(text, self._gazetteers, label=True).references()
        return tuple(dict.fromkeys(self._culture(found.sense.code) for found in references))

    def _named(self, name: str, within: str | None = None) -> Culture | None:
        """The culture for which this, give or take some padding, is a whole name or a code."""
        name = name.strip()
        if culture := self.get(name) or self._of_locale(name):
            return culture
        keys = [word.key for word in split(name)]
        while keys:
            if culture := self._with_key(" ".join(keys), within):
                return culture
            if keys[-1] in word_list("cues", "padding"):
                keys.pop()
            elif keys[0] in word_list("cues", "padding"):
                keys.pop(0)
            else:
                break
        return self._with_code(name)

    def _of_locale(self, tag: str) -> Culture | None:
        """Only case tells a locale from a region's code: `es-AR` is Argentina, `ES-AR` Aragon."""
        if not (code := country_of_locale(tag)) or not (country := self.get(code.upper())):
            return None
        region = self.get(tag.replace("_", "-").upper())
        if region is None or (tag[0].islower() and code.isupper()):
            return country
        from babel.localedata import exists

        locale = f"{tag[:2].lower()}_{country.code}"
        if tag.isupper() or not exists(locale):
            return region
        raise InputError(
            f"{tag!r} could be the locale of {country.name} or the code of {region.name}. "
            f"Write {locale.replace('_', '-')} or {region.code}."
        )

    def _with_key(self, key: str, within: str | None) -> Culture | None:
        senses = [sense for gazetteer in self._gazetteers for sense in gazetteer.senses(key)]
        if not senses or not senses[0].code:
            return None
        if not senses[0].vetted and (coded := self._with_code(key)):
            return coded
        local = (sense for sense in senses if sense.code.startswith(f"{within}-"))
        return self._culture(next(local, senses[0]).code)

    def _with_code(self, text: str) -> Culture | None:
        code = text.replace("_", "-")
        if len(code) == 3 and code.isascii():
            import pycountry

            if country := pycountry.countries.get(alpha_3=code):
                code = country.alpha_2
        return self.get(code.upper()) or self.get(code.lower())

    def _usual_names(self) -> list[str]:
        """Names worth offering for a misspelling: the vetted ones, in their own spelling."""
        from folkways.cultures.tables import vetted_names

        own = [self._culture(code).name for known in self._defined for code in known.entries]
        countries = [self._culture(code).name for code in bundled().entries if len(code) == 2]
        return [*vetted_names(), *countries, *own]


def _places_first(references: list[Reference]) -> list[Reference]:
    """A faith counts only where nothing else is named: "a Hindu wedding in Bali" is about Bali."""
    places = [found for found in references if found.sense.code not in word_list("faiths")]
    return places or references


_DEFAULT = Cultures()


def find_cultures(text: str) -> list[Culture]:
    """The cultures that a text mentions, in order, each once."""
    return _DEFAULT.find(text)
