"""Names and nationality adjectives in other languages, from Babel, ISO and our list."""

import gettext
import pickle
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pycountry
import regex
from babel import Locale, localedata
from babel.core import get_global

from folkways.cultures.gazetteer import Kind
from folkways.cultures.grammar import grammar
from folkways.cultures.words import items, key_of, split
from folkways.resources import toml_resource

_ASIDE = regex.compile(r"\s*[(\[（].*?[)\]）]")
_SCRIPT_VARIANT = regex.compile(r"[A-Z][a-z]+")
_REGIONS_IN = "bg de es fr he hr hu it ja ko lt nl pl ro ru sv th tr uk vi zh_CN zh_TW"


class ForeignName(NamedTuple):
    """A name, the adjective of a nationality, or that of a language."""

    key: str
    code: str
    kind: Kind
    language: str


def without_asides(name: str) -> str:
    return str(_ASIDE.sub("", name))


def from_babel(
    territories: Mapping[str, str], places: Mapping[str, str], demonyms: Mapping[str, str]
) -> Iterator[ForeignName]:
    """Each mapping gives our code: for Babel's, and for the key of an English place or demonym.

    Babel lists no nationalities, but its names of languages and currencies hold most of them.
    """
    cities = {
        zone: code
        for zone in get_global("zone_territories")
        if (code := places.get(key_of(zone.rpartition("/")[2])))
    }
    english = Locale("en")
    tongues = {tag: demonyms.get(key_of(name)) for tag, name in english.languages.items()}
    currencies = {
        currency: currency[:2]
        for currency, name in english.currencies.items()
        if demonyms.get(key_of(without_asides(name).rpartition(" ")[0])) == currency[:2]
    }
    for locale in sorted(localedata.locale_identifiers()):
        language, _, variant = locale.partition("_")
        if language in ("en", "root") or (variant and not _SCRIPT_VARIANT.fullmatch(variant)):
            continue
        data = _locale_data(locale)
        countries = data.get("territories", {})
        named = [(name, territories.get(area), Kind.FOREIGN) for area, name in countries.items()]
        for zone, names in data.get("time_zones", {}).items():
            named.append((names.get("city"), cities.get(zone), Kind.FOREIGN))
        if grammar(language).inflects("adjectives"):
            for tag, name in data.get("languages", {}).items():
                named.append((name, tongues.get(tag), Kind.LANGUAGE))
            for currency, name in data.get("currency_names", {}).items():
                if (code := currencies.get(currency)) and code in countries:
                    named.append((_adjective(name, countries[code]), code, Kind.DEMONYM))
        for name, code, kind in named:
            if name and code:
                yield ForeignName(key_of(without_asides(name)), code, kind, language)


def from_iso(regions: Mapping[str, str]) -> Iterator[ForeignName]:
    """The translations of ISO's names for these regions, given by code."""
    for folder in _REGIONS_IN.split():
        names = gettext.translation("iso3166-2", pycountry.LOCALES_DIR, [folder], fallback=True)
        for code, name in regions.items():
            if (translated := names.gettext(name)) != name:
                key = key_of(without_asides(translated).partition(";")[0])
                yield ForeignName(key, code, Kind.FOREIGN, folder[:2])


def from_our_list() -> Iterator[ForeignName]:
    """What the libraries lack."""
    table = toml_resource("cultures/foreign.toml")
    for section, kind in (("places", Kind.FOREIGN), ("peoples", Kind.DEMONYM)):
        for language, listing in table[section].items():
            for group in listing.split(";"):
                code, _, names = " ".join(group.split()).partition(" ")
                for name in items(names):
                    yield ForeignName(key_of(name), code, kind, language)


def _adjective(currency: str, country: str) -> str | None:
    """The word in "peso mexicano" that begins as "México" does, if any."""
    opening = key_of(country).removeprefix("ال")[:3]
    words = [word for word in key_of(without_asides(currency)).split() if opening in word[:5]]
    return max(words, key=len) if words and len(split(country)) == 1 else None


def _locale_data(locale: str) -> dict[str, Any]:
    """Babel's own file. `localedata.load` would keep all of some 400 in memory for good."""
    with Path(localedata.resolve_locale_filename(locale)).open("rb") as file:
        data: dict[str, Any] = pickle.load(file)
    return data
