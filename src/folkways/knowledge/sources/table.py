"""A plain table: a row for each document."""

import re
from collections.abc import Iterator

from folkways.cultures import CULTURE_ALIASES, Culture, Cultures
from folkways.cultures.groups import business_region
from folkways.cultures.languages import guess_language, require_language
from folkways.errors import InputError
from folkways.files import Row
from folkways.files.rows import column_key
from folkways.knowledge.documents import Document, Kind
from folkways.knowledge.sources.source import SourceFiles

_ALIASES = {
    **CULTURE_ALIASES,
    "lang": "language",
    "license": "licence",
    "url": "address",
    "title": "topic",
    "cue": "cues",
}
_KINDS: dict[str, Kind] = {"stereotype": "stereotype", "custom": "custom"}
_PLACE_COLUMN = re.compile(r"countr|\bnation|cultur|region|locale|location|place", re.IGNORECASE)
_SCOPE_COLUMN = re.compile(rf"{_PLACE_COLUMN.pattern}|appl|market|scope|office|juris|geo", re.I)
_OWN_COLUMNS = {"text", "language", "topic", "cues", "terms", "address", "licence", "detail"}
_NAME_LENGTHS = range(4, 41)  # a shorter cell may be any code, such as a language's


def read_plain_table(files: SourceFiles) -> Iterator[Document]:
    required = ["text"] if files.culture or files.are_rules else ["text", "culture"]
    for row in files.rows(required=required, aliases=_ALIASES):
        yield _document(row, files)


def _document(row: Row, files: SourceFiles) -> Document:
    if isinstance(row["text"], list | dict):
        raise row.error("'text' should be text, not a list or a map.")
    text = row.text("text", "")
    labels = _labels(row, files)
    try:
        cultures = [one for label in labels for one in files.cultures_of(label, text)]
    except InputError as error:
        raise row.error(str(error)) from None
    kind = _KINDS.get(row.text("kind", "").lower().removesuffix("s"), "fact")
    return Document(
        text=text,
        cultures=tuple(dict.fromkeys(cultures)),
        language=_language(row) or guess_language(text),
        kind=kind,
        licence=row.text("licence", ""),
        address=row.text("address", row.file),
        topic=row.text("attribute" if kind == "stereotype" else "topic", ""),
        cues=row.texts("cues"),
        terms=row.texts("terms"),
    )


def _labels(row: Row, files: SourceFiles) -> list[str]:
    for column in ("culture", *CULTURE_ALIASES):
        if isinstance(listed := row.get(column), list) and listed:
            return list(map(str, listed))
        if column in row and (label := row.text(column, "").strip("[]")):
            return [label]
    if given := files.culture:
        _refuse_another_country(row, given, files.cultures)
    elif files.are_rules and not any(column in row for column in ("culture", *CULTURE_ALIASES)):
        _refuse_a_place(row, files.cultures)
        if row.sheet and len(row.sheet) > 3 and _is_a_place(row.sheet, files.cultures):
            return [row.sheet]
    return [""]


def _refuse_a_place(row: Row, cultures: Cultures) -> None:
    """Or a rule for one market would hold in all. "IT" and "HR" are also countries' codes."""
    for column in row:
        cell = row.text(column, "") if column_key(column) not in _OWN_COLUMNS else ""
        could_be = len(cell) in _NAME_LENGTHS or _SCOPE_COLUMN.search(column)
        if cell and could_be and _is_a_place(cell[:40], cultures):
            raise row.error(
                f"{column!r} is {cell!r}, but the rule would hold everywhere. Rename that column "
                "to 'culture' to file rules by it, or to 'detail' to have it ignored."
            )


def _is_a_place(name: str, cultures: Cultures) -> bool:
    """A country or a group of them. Some district or other has nearly every name."""
    return bool(business_region(name)) or any(not one.parent for one in cultures.resolve(name))


def _refuse_another_country(row: Row, given: Culture, cultures: Cultures) -> None:
    """A column such as `Region` may hold each row's culture, or may only add detail."""
    country = given.country
    for column in filter(_PLACE_COLUMN.search, row):
        if len(cell := row.text(column, "")) not in _NAME_LENGTHS:
            continue
        codes = {one.code for one in cultures.resolve(cell, within=country)}
        if codes and country not in codes and all(len(code) == 2 for code in codes):
            raise row.error(
                f"{column!r} is {cell!r}, but the row would be filed under {given.name}. Rename "
                "that column to 'culture' to file rows by it, or to 'detail' to have it ignored."
            )


def _language(row: Row) -> str:
    name = row.text("language", "")
    try:
        return name and require_language(name)
    except InputError as error:
        raise row.error(str(error)) from error
