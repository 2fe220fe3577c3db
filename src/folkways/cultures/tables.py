"""Where names come from: our own tables, Babel's names in every language and ISO's subdivisions."""

import csv
import gettext
import pickle
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import pycountry
import regex
from babel import Locale, UnknownLocaleError, localedata
from babel.core import get_global

from folkways.cultures.gazetteer import Entry, Gazetteer, Kind, Sense
from folkways.cultures.words import items, key_of, word_list
from folkways.resources import resource

_ASIDE = regex.compile(r"\s*[(\[（].*?[)\]）]")
_ACCENTED = regex.compile(r"(?V1)[\p{Latin}--\p{ASCII}]")
_ALPHABETIC = regex.compile(r"[\p{Latin}\p{Cyrillic}\p{Greek}\p{Armenian}\p{Georgian} ]+")
_INFLECTED = regex.compile(r"(?:[aeiouyаяеиыоьіαηοა]|ος|ი|\p{M})$")
_UNIT = regex.compile(r" (?:Sheng|Shi|Zizhiqu|oblast'?|län|kraj|Region|Province|County)$")


def build_gazetteer() -> Gazetteer:
    """Every built-in culture, under every name that any of the sources gives it."""
    builder = _GazetteerBuilder()
    builder.add_countries()
    builder.add_rows()
    builder.add_derived_demonyms()
    builder.add_foreign_names()
    builder.add_subdivisions()
    for phrase in word_list("phrases"):
        for key in (phrase, f"{phrase}s"):
            builder.senses[key] = {"": Sense("", Kind.PHRASE)}
    return builder.packed()


@cache
def rows(name: str) -> list[dict[str, str]]:
    """One of our tables. A row may leave out its last cells."""
    with resource(f"cultures/{name}.tsv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", restval="", quoting=csv.QUOTE_NONE))


def vetted_names() -> Iterator[str]:
    """The names in our own tables, as they are spelt there."""
    for row in [*rows("countries"), *rows("regions"), *rows("peoples")]:
        yield from items(",".join(row.get(cell, "") for cell in ("demonyms", "aliases", "cities")))
        if row["name"]:
            yield row["name"]


@lru_cache(maxsize=4096)
def translated_name(code: str, language: str) -> str | None:
    """A name from our table, else Babel's countries and continents, else ISO's subdivisions."""
    locale = language.replace("-", "_")
    if locale.partition("_")[0] == "en":
        return None
    ours = next((row.get(locale) for row in rows("translations") if row["code"] == code), None)
    return ours or _territory(code, locale) or _subdivision(code, locale)


def _territory(code: str, locale: str) -> str | None:
    area = next((row["area"] for row in rows("peoples") if row["code"] == code), code)
    try:
        name: str | None = Locale.parse(locale).territories.get(area)
    except (UnknownLocaleError, ValueError):
        return None
    return name


def _subdivision(code: str, locale: str) -> str | None:
    region = next((region for region in pycountry.subdivisions if region.code == code), None)
    if region is None:
        return None
    folder = {"zh": "zh_CN", "zh_Hant": "zh_TW"}.get(locale, locale)
    names = gettext.translation("iso3166-2", pycountry.LOCALES_DIR, [folder], fallback=True)
    name = names.gettext(region.name)
    return name if name != region.name else None


class _GazetteerBuilder:
    """The gazetteer as it grows. Names are added from the most trusted to the least."""

    def __init__(self) -> None:
        self.entries: dict[str, Entry] = {}
        self.senses: dict[str, dict[str, Sense]] = defaultdict(dict)
        self.places: dict[str, str] = {}  # the keys of vetted regions and cities, with their codes

    def add(self, name: str, code: str, kind: Kind) -> None:
        # Some datasets have lost their accented letters: "M ori".
        damaged = _ACCENTED.sub(" ", name) if regex.match(r"[A-Z].*[a-z]$", name) else name
        for key in {key_of(name), key_of(damaged)} - {""}:
            self.senses[key].setdefault(code, Sense(code, kind))

    def add_countries(self) -> None:
        english = Locale("en").territories
        for code in [*sorted(country.alpha_2 for country in pycountry.countries), "XK"]:
            likely = get_global("likely_subtags").get(f"und_{code}", "en").partition("_")[0]
            name = english[code].replace("&", "and")
            self.entries[code] = Entry(name, language="en" if likely == "und" else likely)
            self.add(name, code, Kind.NAME)
        for country in pycountry.countries:
            for field in ("name", "official_name", "common_name"):
                if (name := getattr(country, field, "")) and name != "Congo":
                    self.add(name, country.alpha_2, Kind.NAME)

    def add_rows(self) -> None:
        languages = {*map(key_of, Locale("en").languages.values()), "bengali", "flemish", "scots"}
        for row in [*rows("countries"), *rows("regions"), *rows("peoples")]:
            code, demonyms = row["code"], items(row["demonyms"])
            known = self.entries.get(code, Entry(code))
            name = row["name"] or known.name
            parent = row.get("parent", code[:2] if "-" in code else "")
            language = row["language"] or known.language
            self.entries[code] = Entry(name, parent, language, "".join(demonyms[:1]))
            if code.isupper() or name not in demonyms:
                self.add(name, code, Kind.NAME)
            for demonym in demonyms:
                self.add(
                    demonym, code, Kind.LANGUAGE if key_of(demonym) in languages else Kind.DEMONYM
                )
                if not demonym.endswith(("s", "sh", "ese", "men", "ic")):
                    self.add(f"{demonym}s", code, Kind.DEMONYM)
            for alias in items(row["aliases"]):
                self.add(alias, code, Kind.NAME)
            for city in items(row.get("cities", "")):
                self.add(city, code, Kind.CITY)
                self.places[key_of(city)] = code
            if code.isupper() and parent:
                self.places.setdefault(key_of(name), code)
        for row in rows("translations"):
            for language in row.keys() - {"code"}:
                self.add(row[language], row["code"], Kind.NAME)

    def add_derived_demonyms(self) -> None:
        """Londoners, Torontonians, Seattleites. Forms that nobody uses do no harm."""
        for place, code in self.places.items():
            if not place.isascii() or len(place) < 5:
                continue
            if place[-1] in "aeiouy":
                forms = [place + ending for ending in ("an", "nian", "ite")]
                forms += [place[:-1] + ending for ending in ("an", "ian")]
            else:
                forms = [place + ending for ending in ("er", "ian", "ite")]
            for form in forms:
                # A short singular may well be a word: "mainan" is Indonesian for a toy.
                for name in (form, f"{form}s") if len(form) >= 8 else (f"{form}s",):
                    if name not in self.senses:
                        self.add(name, code, Kind.DEMONYM)

    def add_foreign_names(self) -> None:
        found: dict[tuple[Kind, str, str], set[str]] = defaultdict(set)
        for language, name, code in self._foreign_names():
            key = key_of(_ASIDE.sub("", name))
            if len(key) < (4 if key.isascii() else 2):
                continue
            if key not in self.senses:
                found[Kind.FOREIGN, key, code].add(language)
            stem = _INFLECTED.sub("", key)
            if len(stem) >= 4 or not _ALPHABETIC.fullmatch(stem):
                found[Kind.STEM, f"{stem}-", code].add(language)
        # Where languages disagree over a name, the majority comes first.
        for (kind, key, code), languages in sorted(found.items(), key=lambda row: -len(row[1])):
            self.senses[key][code] = Sense(code, kind, tuple(sorted(languages)))

    def _foreign_names(self) -> Iterator[tuple[str, str, str]]:
        areas = {row["area"]: row["code"] for row in rows("peoples")}
        codes = {code: code for code in self.entries} | areas
        cities = {
            zone: code
            for zone in get_global("zone_territories")
            if (code := self.places.get(key_of(zone.rpartition("/")[2])))
        }
        for locale in sorted(localedata.locale_identifiers()):
            language, _, variant = locale.partition("_")
            if language in ("en", "root") or (
                variant and not regex.match(r"[A-Z][a-z]+$", variant)
            ):
                continue
            data = _locale_data(locale)
            for territory, name in data.get("territories", {}).items():
                if territory in codes:
                    yield language, name, codes[territory]
            for zone, names in data.get("time_zones", {}).items():
                if zone in cities and "city" in names:
                    yield language, names["city"], cities[zone]
        for row in rows("countries") + rows("regions"):  # so that these inflect too
            for alias in items(row["aliases"]):
                if not _ALPHABETIC.fullmatch(alias) or regex.match(r"\p{Cyrillic}", alias):
                    yield "und", alias, row["code"]

    def add_subdivisions(self) -> None:
        english = gettext.translation("iso3166-2", pycountry.LOCALES_DIR, ["en"], fallback=True)
        # Where a name repeats, the larger unit comes first.
        for region in sorted(pycountry.subdivisions, key=lambda r: (bool(r.parent_code), r.code)):
            names = [_plain(english.gettext(region.name)), _plain(region.name)]
            self.entries.setdefault(region.code, Entry(names[0], region.country_code))
            for key in map(key_of, names):
                if len(key) > 2 and not word_list("generic").issuperset(key.split()):
                    self.senses[key].setdefault(region.code, Sense(region.code, Kind.REGION))

    def packed(self) -> Gazetteer:
        entries = {code: entry.packed() for code, entry in self.entries.items()}
        names = {
            key: ";".join(sense.packed() for sense in senses.values())
            for key, senses in sorted(self.senses.items())
        }
        return Gazetteer(entries, names)


def _plain(name: str) -> str:
    """A subdivision's name without ISO's notes: "Madrid, Comunidad de" is Madrid."""
    return str(_UNIT.sub("", _ASIDE.sub("", name).partition(",")[0]).strip(" †*"))


def _locale_data(locale: str) -> dict[str, Any]:
    """Babel's own file. `localedata.load` would keep all of some 400 in memory for good."""
    with Path(localedata.resolve_locale_filename(locale)).open("rb") as file:
        data: dict[str, Any] = pickle.load(file)
    return data
