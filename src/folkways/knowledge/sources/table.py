"""A plain table: a row for each document."""

from collections.abc import Iterator

from folkways.cultures import CULTURE_ALIASES
from folkways.cultures.languages import guess_language, require_language
from folkways.errors import InputError
from folkways.files import Row
from folkways.files.rows import Columns
from folkways.knowledge.documents import Document
from folkways.knowledge.sources.source import Reading

_ALIASES = {
    **CULTURE_ALIASES,
    "lang": "language",
    "license": "licence",
    "url": "address",
    "title": "topic",
}


def read_plain_table(reading: Reading) -> Iterator[Document]:
    required = ["text"] if reading.culture else ["text", "culture"]
    for file, row in reading.rows(Columns(required, _ALIASES)):
        yield _document(row, reading, address=file.path.name)


def _document(row: Row, reading: Reading, *, address: str) -> Document:
    if isinstance(row["text"], list | dict):
        raise row.error("'text' should be text, not a list or a map.")
    text = row.text("text", "")
    listed = row.get("culture")
    labels = (
        listed if isinstance(listed, list) and listed else [row.text("culture", "").strip("[]")]
    )
    cultures = [one for label in labels for one in reading.filed_under(str(label), text)]
    is_stereotype = row.text("kind", "").lower() in ("stereotype", "stereotypes")
    return Document(
        text=text,
        cultures=tuple(dict.fromkeys(cultures)),
        language=_language(row) or guess_language(text),
        kind="stereotype" if is_stereotype else "fact",
        licence=row.text("licence", ""),
        address=row.text("address", address),
        topic=row.text("attribute" if is_stereotype else "topic", ""),
    )


def _language(row: Row) -> str:
    name = row.text("language", "")
    try:
        return name and require_language(name)
    except InputError as error:
        raise row.error(str(error)) from error
