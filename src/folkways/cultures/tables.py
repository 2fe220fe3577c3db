"""Where names come from: our own tables, Babel's names in every language and ISO's subdivisions."""

import csv
import gettext
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache

import pycountry
import regex
from babel import Locale, UnknownLocaleError
from babel.core import get_global

from folkways.cultures.foreign import (
    ForeignName,
    from_babel,
    from_iso,
    from_our_list,
    without_asides,
)
from folkways.cultures.gazetteer import Entry, Gazetteer, Kind, Sense, paged
from folkways.cultures.grammar import UNLISTED, grammar
from folkways.cultures.languages import guess_language, in_script
from folkways.cultures.words import items, key_of, word_list
from folkways.resources import resource

_ACCENTED = regex.compile(r"(?V1)[\p{Latin}--\p{ASCII}]")
_INFLECT_PLACES = ("az", "cs", "de", "et", "eu", "fi", "hr", "hu", "pl", "sk", "sl", "tr")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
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
            builder.senses[key] = {("", ""): Sense("", Kind.PHRASE)}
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
        # A key has one English sense for a code, and one foreign sense of each kind.
        self.senses: dict[str, dict[tuple[str, str], Sense]] = defaultdict(dict)
        self.demonyms: dict[str, str] = {}  # the keys of countries' demonyms, with their codes
        self.places: dict[str, str] = {}  # the keys of vetted regions and cities, with their codes

    def add(self, name: str, code: str, kind: Kind) -> None:
        # Some datasets have lost their accented letters: "M ori".
        damaged = _ACCENTED.sub(" ", name) if regex.match(r"[A-Z].*[a-z]$", name) else name
        for key in {key_of(name), key_of(damaged)} - {""}:
            self.senses[key].setdefault((code, ""), Sense(code, kind))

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
                if len(code) == 2 or demonym == "English":
                    self.demonyms.setdefault(key_of(demonym), code)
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
        found: dict[tuple[str, str, Kind], set[str]] = defaultdict(set)
        for name in self._foreign_names():
            if len(name.key) < (3 if name.key.isascii() else 2):
                continue
            for key, kind in _forms(name):
                # Our own name for one place is never another's: "Granada" is not Grenada.
                if key not in self.senses or (name.code, "") in self.senses[key]:
                    found[key, name.code, kind].add(name.language)
        for (key, code, kind), language in self._stems_of_places():
            found[key, code, kind].add(language)
        # Where sources disagree over a name, our list comes first, and then the majority.
        ours = {(name.key, name.code) for name in from_our_list()}
        for key, code, kind in sorted(
            found, key=lambda row: ((row[0].rstrip("-"), row[1]) not in ours, -len(found[row]), row)
        ):
            self.senses[key][code, kind] = Sense(code, kind, tuple(sorted(found[key, code, kind])))

    def _foreign_names(self) -> Iterator[ForeignName]:
        areas = {row["area"]: row["code"] for row in rows("peoples")}
        territories = {code: code for code in self.entries} | areas
        yield from from_babel(territories, self.places, self.demonyms)
        ours = (region for region in pycountry.subdivisions if region.code in self.entries)
        yield from from_iso({region.code: region.name for region in ours})
        yield from from_our_list()
        for row in rows("countries") + rows("regions"):  # so that these inflect too
            for name in items(f"{row['aliases']},{row['cities']}"):
                if not in_script(name, "en"):
                    yield ForeignName(key_of(name), row["code"], Kind.FOREIGN, guess_language(name))

    def _stems_of_places(self) -> Iterator[tuple[tuple[str, str, Kind], str]]:
        """A city that keeps its English name still takes the language's endings: "w Berlinie"."""
        doubtful = word_list("ordinary") | word_list("personal")
        for place, code in self.places.items():
            if len(place) >= 6 and place.isascii() and place not in doubtful:
                for language in _INFLECT_PLACES:
                    for stem in grammar(language).stems(place, "names"):
                        yield (f"{stem}-", code, Kind.FOREIGN), language

    def add_subdivisions(self) -> None:
        english = gettext.translation("iso3166-2", pycountry.LOCALES_DIR, ["en"], fallback=True)
        # Where a name repeats, the larger unit comes first.
        for region in sorted(pycountry.subdivisions, key=lambda r: (bool(r.parent_code), r.code)):
            names = [_plain(english.gettext(region.name)), _plain(region.name)]
            self.entries.setdefault(region.code, Entry(names[0], region.country_code))
            for key in map(key_of, names):
                if len(key) > 2 and not word_list("generic").issuperset(key.split()):
                    self.senses[key].setdefault((region.code, ""), Sense(region.code, Kind.REGION))

    def packed(self) -> Gazetteer:
        entries = {code: entry.packed() for code, entry in self.entries.items()}
        names = {
            key: ";".join(sense.packed() for sense in senses.values())
            for key, senses in sorted(self.senses.items())
        }
        return Gazetteer(entries, paged(names))


def _forms(name: ForeignName) -> Iterator[tuple[str, Kind]]:
    """The keys to file a name under. That of a stem ends in a hyphen."""
    rules = grammar(name.language)
    if name.kind is Kind.FOREIGN:
        if len(name.key) > 3 or rules.listed or not name.key.isascii():
            yield name.key, Kind.FOREIGN
        if rules.listed:
            yield from ((f"{stem}-", Kind.FOREIGN) for stem in rules.stems(name.key, "names"))
        elif not _UNSPACED.search(name.key):
            stem = min(grammar(UNLISTED).stems(name.key, "names"), key=len)
            if len(stem) >= (4 if stem.upper() != stem else 6):
                yield f"{stem}-", Kind.STEM
        return
    stems = {stem for stem in rules.stems(name.key, "adjectives") if len(stem) >= 3}
    if name.kind is Kind.DEMONYM:  # a word for a person may be its own stem: "Inder"
        stems = stems or {name.key}
    yield from ((f"{stem}-", Kind.DEMONYM) for stem in stems)
    # "Japanisch" may be the nationality or the language, but "Japonca" is only the language.
    endings = [name.key.removeprefix(stem) for stem in stems if name.key.startswith(stem)]
    if name.kind is Kind.LANGUAGE and any(rules.takes(end, "adjectives") for end in endings):
        yield name.key, Kind.LANGUAGE


def _plain(name: str) -> str:
    """A subdivision's name without ISO's notes: "Madrid, Comunidad de" is Madrid."""
    return str(_UNIT.sub("", without_asides(name).partition(",")[0]).strip(" †*"))
