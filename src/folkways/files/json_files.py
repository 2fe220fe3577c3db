"""JSON and JSON Lines. A large array or a long file of lines is never held whole."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from folkways.errors import InputError
from folkways.files.archives import Member, only_member
from folkways.files.encodings import decoded
from folkways.files.grids import HEAD_ROWS
from folkways.files.limits import (
    MAX_NESTING,
    MAX_ROW_CHARACTERS,
    MB,
    check_row,
    checked,
    nested_too_deeply,
    without_empty,
)
from folkways.files.rows import Columns, Header, NoTableError, Row
from folkways.text import storable

LINE_SUFFIXES = {".jsonl", ".ndjson"}
STREAMED_FROM = 4 * MB  # characters; fewer than a row may have, so a smaller file needs no check

_NESTING = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
# Joined files have a byte-order mark each, and DOS programs end a file with Ctrl-Z.
_GAP = re.compile(r"[\s,\ufeff\0\x1a]*")
_SPARE_COMMA = re.compile(r",(?=\s*+[\]}])")  # hand-edited lists often end with one
_STRING_OR_SPARE_COMMA = re.compile(rf'("(?:[^"\\]++|\\.)*+"?)|{_SPARE_COMMA.pattern}')


class _Value(NamedTuple):
    number: int  # of its line, or of its place in an array
    content: Any


class _Object(dict[str, Any]):
    """Refuses a repeated key, of which a plain dict would silently keep the last."""

    def __init__(self, pairs: Iterable[tuple[str, Any]] = ()) -> None:
        for key, value in pairs:
            self[key] = value

    def __setitem__(self, key: str, value: Any) -> None:
        if key in self:
            raise ValueError(f"the key {key!r} is repeated")
        super().__setitem__(key, value)


_DECODER = json.JSONDecoder(object_pairs_hook=_Object, strict=False)


def read_json(path: Path | str) -> Any:
    """A whole JSON file, in any encoding that `read_text` knows."""
    with only_member(path) as member:
        return json_of(member)


def json_of(member: Member) -> Any:
    with decoded(member, newline=None) as text:
        return checked(_only(_parsed(text.read(), member.name), member.name), member.name)


def write_json_lines(file: TextIO, rows: Iterable[Mapping[str, Any]]) -> None:
    for row in rows:
        finite = {
            key: None if isinstance(value, float) and not math.isfinite(value) else value
            for key, value in row.items()
        }
        line = json.dumps(finite, ensure_ascii=False, default=str)
        # Some readers end a line at these three.
        line = re.sub("[\x85\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", line)
        file.write(storable(line) + "\n")


def json_rows(text: TextIO, member: Member, columns: Columns) -> Iterator[Row]:
    """The objects of an array, of the array that an object holds, or of one line each."""
    name = member.name
    values = without_empty(_values(text, member, columns), lambda v: v.content in (None, {}), name)
    objects = (_as_object(value, f"{name}, row {value.number}") for value in values)
    head = list(islice(objects, HEAD_ROWS))
    if head:  # some writers leave out a key whose value is null, so no one object decides
        columns.check(list(dict.fromkeys(key for _, fields in head for key in fields)), name)
    keys: list[str] | None = None
    header = Header([], {})
    for number, fields in chain(head, objects):
        where = f"{name}, row {number}"
        if (own := list(fields)) != keys:
            keys, header = own, columns.header(own + columns.missing(own), where)
        cells = [*fields.values(), *[None] * (len(header.names) - len(own))]
        yield Row(header, cells, where=where, number=number)


def _as_object(value: _Value, where: str) -> _Value:
    if not isinstance(value.content, dict):
        raise NoTableError(f'{where} should be an object, such as {{"text": "..."}}.')
    return _Value(value.number, checked(value.content, where))


def _values(text: TextIO, member: Member, columns: Columns) -> Iterator[_Value]:
    text.seek(0)
    start = text.read(STREAMED_FROM)
    is_large = len(start) == STREAMED_FROM
    text.seek(0)
    if start.lstrip("\ufeff \t\r\n").startswith("["):
        elements = _streamed(text, member.name) if is_large else _array(text, member.name)
        return map(_Value._make, enumerate(elements, 1))
    if is_large and _is_by_line(start, member.suffix):
        return _lines(text, member.name)
    values = list(_parsed(text.read(), member.name))
    if len(values) == 1 and member.suffix not in LINE_SUFFIXES:
        rows = _held_rows(values[0].content, columns, member.name)
        values = values if rows is None else list(map(_Value._make, enumerate(rows, 1)))
    return iter(values)


def _is_by_line(start: str, suffix: str) -> bool:
    first, newline, _ = start.lstrip().partition("\n")
    try:
        return bool(_DECODER.raw_decode(first))
    except (ValueError, RecursionError):  # one object spread over many lines, or a very long line
        return suffix in LINE_SUFFIXES and not newline


def _lines(text: TextIO, name: str) -> Iterator[_Value]:
    lines = enumerate(iter(lambda: text.readline(MAX_ROW_CHARACTERS + 1), ""), 1)
    for number, line in without_empty(lines, lambda line: line[1].isspace(), name):
        check_row(len(line), f"{name}, row {number}")
        yield from _parsed(line.rstrip(), name, line=number)


def _array(text: TextIO, name: str) -> list[Any]:
    text.seek(0)
    return list(_only(_parsed(text.read(), name), name))


def _streamed(text: TextIO, name: str) -> Iterator[Any]:
    import ijson

    feed, row, depth = _Feed(text, name), ijson.ObjectBuilder(_Object), 0
    try:
        # Not `ijson.items`, whose memory grows with the square of the nesting.
        for event, value in islice(ijson.basic_parse(feed, use_float=True), 1, None):
            if (depth := depth + _NESTING.get(event, 0)) > MAX_NESTING:
                raise nested_too_deeply(feed.where)
            if depth >= 0:  # all but the array's own closing bracket
                row.event(event, value)
            if depth == 0:
                feed.rows, feed.pending = feed.rows + 1, 0
                yield row.value
    except InputError:
        raise
    except (ijson.JSONError, ValueError):
        # ijson refuses the NaN that Python writes, and cannot say on which line a fault lies.
        yield from _array(text, name)[feed.rows :]


class _Feed:
    """Hands text to ijson as UTF-8, and stops it from building a row of any size."""

    def __init__(self, text: TextIO, name: str) -> None:
        self._text, self._name = text, name
        self.rows = 0
        self.pending = 0  # characters handed over since the last row

    @property
    def where(self) -> str:
        return f"{self._name}, row {self.rows + 1}"

    def read(self, size: int) -> bytes:
        check_row(self.pending, self.where)
        self.pending += len(chunk := self._text.read(size))
        return chunk.encode()


def _held_rows(value: Any, columns: Columns, name: str) -> list[Any] | None:
    """The list in which a top-level object keeps the rows, unless it is a row itself."""
    if not isinstance(value, dict) or (columns.required and not columns.missing(list(value))):
        return None
    lists = {
        key: [column for row in rows[:HEAD_ROWS] if isinstance(row, dict) for column in row]
        for key, rows in value.items()
        if isinstance(rows, list) and any(isinstance(row, dict) for row in rows[:HEAD_ROWS])
    }
    fitting = [key for key, names in lists.items() if not columns.missing(names)]
    if len(fitting) > 1:
        raise InputError(
            f"{name} holds several lists of rows ({', '.join(map(repr, fitting[:5]))}). "
            "Keep one to a file."
        )
    return next((value[key] for key in chain(fitting, lists)), None)


def _parsed(text: str, name: str, *, line: int = 1) -> Iterator[_Value]:
    """Each of the values that stand one after another in a text, which begins on `line`."""
    if _SPARE_COMMA.search(text):
        text = _STRING_OR_SPARE_COMMA.sub(r"\1", text)
    start = end = 0
    while (gap := _GAP.match(text, end)) and gap.end() < len(text):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        try:
            content, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            problem = re.sub(r" (starting )?at$", "", error.msg[:1].lower() + error.msg[1:])
            raise _invalid(name, line + text.count("\n", start, error.pos), problem) from error
        except ValueError as error:  # a repeated key, or a number of thousands of digits
            raise _invalid(name, line, str(error).partition(":")[0]) from error
        except RecursionError as error:
            raise nested_too_deeply(f"{name}, line {line}") from error
        yield _Value(line, content)


def _only(values: Iterator[_Value], name: str) -> Any:
    if (first := next(values, None)) is None:
        raise _invalid(name, 1, "it is empty")
    if second := next(values, None):
        raise _invalid(name, second.number, "more follows the end of the data")
    return first.content


def _invalid(name: str, line: int, problem: str) -> InputError:
    return InputError(
        f"{name}, line {line} is not valid JSON: {problem}. Mend it, or get a new copy."
    )
