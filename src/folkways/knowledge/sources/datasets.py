"""The datasets that are published as tables, each entry turned into a sentence."""

import re
from collections.abc import Iterator

from folkways.cultures import CULTURE_ALIASES, Culture
from folkways.files import Row
from folkways.knowledge.documents import Document
from folkways.knowledge.sources.source import SourceFiles, tidy
from folkways.resources import fill, toml_resource

DISPUTED_BELOW = 0.5  # CultureBank's share of people who agreed

_CUBE_PATTERNS = {
    "cuisine": "cube_cuisine",
    "art": "cube_art",
    **dict.fromkeys(("landmark", "landmarks", "landscape", "landscapes"), "cube_place"),
}
_NAMELESS = re.compile(r"|None|Q\d+")  # Wikidata gives an item's number where it has no label
_STATE_FILES = {"us_states": "US", "indian_states": "IN"}


def _patterns() -> dict[str, str]:
    return toml_resource("sources/sentences.toml")


def read_cube(files: SourceFiles) -> Iterator[Document]:
    patterns = _patterns()
    for row in files.rows(required=["name", "country", "domain"]):
        name, domain = row.text("name", ""), row.text("domain", "").lower()
        cultures = files.cultures_of(country := row.text("country", ""))
        if _NAMELESS.fullmatch(name):
            files.skip("no name")
        elif not cultures:
            files.skip("no country")
        elif domain not in _CUBE_PATTERNS:
            files.skip("unknown domain")
        else:
            text = fill(
                patterns[_CUBE_PATTERNS[domain]],
                name=name,
                country=country or cultures[0].name,
                adjective=files.cultures.adjective(cultures[0]),
            )
            yield Document(text=text, cultures=cultures, topic=domain)


def read_culturebank(files: SourceFiles) -> Iterator[Document]:
    pattern = _patterns()["culturebank_disputed"]
    aliases = {"text": "eval_whole_desc", "culture": "cultural group"}
    aliases |= dict.fromkeys(CULTURE_ALIASES, "cultural group")
    for row in files.rows(required=["eval_whole_desc", "cultural group"], aliases=aliases):
        text = row.text("eval_whole_desc", "")
        cultures = files.cultures_of(row.text("cultural group", ""), text)
        # A description says only at its very end that most people disagreed. Say it first.
        if text and (agreement := row.number_in("agreement", 1)) < DISPUTED_BELOW:
            text = fill(pattern, agreement=agreement, text=text)
        yield Document(text=text, cultures=cultures, topic=row.text("topic", ""))


def read_seegull(files: SourceFiles) -> Iterator[Document]:
    pattern = _patterns()["seegull"]
    for row in files.rows(required=["identity", "attribute"]):
        identities = _english_first(row, "identity", "translated_identity")
        attributes = _english_first(row, "attribute", "translated_attribute_list")
        if not identities or not attributes:
            files.skip("no identity or attribute")
            continue
        name = row.file.lower()
        country = next((code for mark, code in _STATE_FILES.items() if mark in name), None)
        yield Document(
            text=fill(pattern, identity=_glossed(identities), attribute=_glossed(attributes)),
            cultures=_identified(identities, country, files),
            kind="stereotype",
            topic=attributes[0],
        )


def _english_first(row: Row, column: str, translation: str) -> list[str]:
    """The cell's English translation, if the file has one, then the cell if it differs."""
    wordings: dict[str, str] = {}
    for name in (translation, column):
        if wording := tidy(row.text(name, "")).strip(" ,.،"):
            wordings.setdefault(wording.casefold(), wording)
    return list(wordings.values())


def _glossed(wordings: list[str]) -> str:
    return " ".join([wordings[0], *(f"({wording})" for wording in wordings[1:])])


def _identified(names: list[str], country: str | None, files: SourceFiles) -> tuple[Culture, ...]:
    """The cultures of the first wording that is known. A machine made the translations."""
    known = (name for name in names if files.cultures.resolve(name, within=country))
    return tuple(files.cultures.label(next(known, names[0]), within=country))


def read_mango(files: SourceFiles) -> Iterator[Document]:
    for row in files.rows(required=["assertion", "culture"]):
        text = row.text("assertion", "")
        cultures = files.cultures_of(row.text("culture", ""), text)
        yield Document(text=text, cultures=cultures, topic=row.text("concept", ""))


def read_candle(files: SourceFiles) -> Iterator[Document]:
    for row in files.rows(required=["assertion", "subject"]):
        if row.text("domain", "").lower().startswith("occupation"):
            files.skip("about an occupation, not a culture")
            continue
        text = row.text("assertion", "")
        cultures = files.cultures_of(row.text("subject", ""), text)
        yield Document(text=text, cultures=cultures, topic=row.text("facet", ""))
