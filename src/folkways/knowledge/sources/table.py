"""A plain table: a row for each document."""

import re
from collections.abc import Iterator

from folkways.cultures import CULTURE_ALIASES, Culture, Cultures
from folkways.cultures.languages import guess_language, require_language
from folkways.errors import InputError
from folkways.files import Row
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
_NAME_LENGTHS = range(4, 41)  # a shorter cell may be any code, such as a language's


def read_plain_table(files: SourceFiles) -> Iterator[Document]:
    required = ["text"] if files.culture or files.are_rules else ["text", "culture"]
    for row in files.rows(required=required, aliases=_ALIASES):
        yield _document(row, files)


def _document(row: Row, files: SourceFiles) -> Document:
    if isinstance(row["text"], list | dict):
        raise row.error("'text' should be text, not a list or a map.")
    text = row.text("text", "")
    cultures = [one for label in _labels(row, files) for one in files.cultures_of(label, text)]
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
    if files.culture or files.are_rules:
        _refuse_another_country(row, files.culture, files.cultures)
    return [""]


def _refuse_another_country(row: Row, given: Culture | None, cultures: Cultures) -> None:
    """A column such as `Region` may hold each row's culture, or may only add detail."""
    country, name = (given.country, given.name) if given else (None, "every culture")
    for column in filter(_PLACE_COLUMN.search, row):
        if len(cell := row.text(column, "")) not in _NAME_LENGTHS:
            continue
        codes = {one.code for one in cultures.resolve(cell, within=country)}
        if codes and country not in codes and all(len(code) == 2 for code in codes):
            raise row.error(
                f"{column!r} is {cell!r}, but the row would be filed under {name}. Rename "
                "that column to 'culture' to file rows by it, or to 'detail' to have it ignored."
            )


def _language(row: Row) -> str:
    name = row.text("language", "")
    try:
        return name and require_language(name)
    except InputError as error:
        raise row.error(str(error)) from error
