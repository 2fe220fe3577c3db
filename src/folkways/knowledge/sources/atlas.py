"""CultureAtlas: pages nested under country, topic and subtopic, or a table of statements."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

from folkways.cultures import CULTURE_ALIASES
from folkways.errors import InputError
from folkways.files.archives import Member
from folkways.files.encodings import decoded
from folkways.files.json_files import json_of
from folkways.files.limits import MAX_NESTING, nested_too_deeply
from folkways.files.pickles import plain_pickle
from folkways.files.rows import Row, as_text
from folkways.knowledge.documents import Document
from folkways.knowledge.sources.source import SourceFiles, tidy

_NOT_COUNTRIES = ("metadata", "ethnic_and_religious_groups")
# In its benchmark form, `negative_sample` is false on purpose, and is never read.
_TEXTS = {"positive_sample": "text", "summ": "text"}
_ALIASES = {**_TEXTS, **CULTURE_ALIASES, "title": "topic", "tit": "topic"}


def read_cultureatlas(files: SourceFiles) -> Iterator[Document]:
    summaries: dict[str, Document] = {}

    def tables() -> Iterator[Member]:
        """The files that are tables. The pages of the others go to `summaries`."""
        for file in files.members():
            if _is_pickle(file):
                _collect(plain_pickle(file), file.name, summaries, files)
            elif _is_export(file):
                _collect(json_of(file), file.name, summaries, files)
            elif not file.among_others or file.suffix not in ("", ".md", ".txt"):
                yield file

    others = tables()
    if (first := next(others, None)) or not summaries:
        members = chain([first] if first else [], others)
        for row in files.rows(required=["text"], aliases=_ALIASES, members=members):
            for text in _statements(row):
                yield Document(
                    text=text,
                    cultures=files.cultures_of(row.text("culture", ""), text),
                    address=row.text("url", ""),
                    topic=row.text("topic", ""),
                )
    yield from summaries.values()


def _statements(row: Row) -> list[str]:
    with suppress(InputError):
        if row.text("text", "").startswith("["):
            return list(map(as_text, row.nested("text")))
    return [row.text("text", "")]


def _is_pickle(file: Member) -> bool:
    has_protocol = file.head(2) in (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")
    return has_protocol or file.suffix in (".pkl", ".pickle")


def _is_export(file: Member) -> bool:
    """Whether this is one JSON object of countries, and not rows that have a culture each."""
    if file.suffix != ".json":
        return False
    with decoded(file) as text:
        start = text.read(4096).lstrip().lower()
    if not start.startswith("{") or '_sample"' in start:
        return False
    return '"summ"' in start or '"text"' not in start


def _collect(atlas: Any, name: str, summaries: dict[str, Document], files: SourceFiles) -> None:
    """Add each distinct summary once, filed under every country that lists its page."""
    found = False
    for country, topic, page in _pages(atlas, name):
        found = True
        text = _field(page, "summ")
        if country in _NOT_COUNTRIES:
            files.skip("not listed under a country")
        elif not text:
            files.skip("no text")
        elif earlier := summaries.get(text):
            files.skip("duplicate")
            cultures = dict.fromkeys(earlier.cultures + files.cultures_of(country))
            summaries[text] = replace(earlier, cultures=tuple(cultures))
        else:
            summaries[text] = Document(
                text=text,
                cultures=files.cultures_of(country),
                address=_field(page, "url"),
                topic=topic.replace("_", " "),
            )
    if not found:
        raise InputError(
            f"{name} is not CultureAtlas: it has no pages with a 'summ' under countries and topics."
        )


def _field(page: dict[Any, Any], key: str) -> str:
    return tidy(value) if isinstance(value := page.get(key), str) else ""


def _pages(atlas: Any, name: str) -> Iterator[tuple[str, str, dict[Any, Any]]]:
    def under(node: Any, topic: str, depth: int) -> Iterator[tuple[str, dict[Any, Any]]]:
        # A pickle can share one part many times over, or hold itself.
        if not isinstance(node, dict | list | tuple) or id(node) in visited:
            return
        if depth > MAX_NESTING:
            raise nested_too_deeply(name)
        visited.add(id(node))
        if not isinstance(node, dict):
            for child in node:
                yield from under(child, topic, depth + 1)
        elif "summ" in node:
            yield topic, node
        else:
            for key, child in node.items():
                yield from under(child, topic or str(key), depth + 1)

    for country, topics in atlas.items() if isinstance(atlas, dict) else ():
        visited: set[int] = set()
        yield from ((str(country), topic, page) for topic, page in under(topics, "", 1))
