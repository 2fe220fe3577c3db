"""The one writer of tables, and of any file that must appear whole or not at all."""

import errno
import json
import math
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from folkways.errors import InputError, unknown_name
from folkways.files.delimited import FORMULA
from folkways.files.rows import as_text
from folkways.files.workbooks import write_workbook
from folkways.text import storable

_SEPARATORS = {"csv": ",", "tsv": "\t"}
_FORMATS = (*_SEPARATORS, "jsonl", "xlsx")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?(e[+-]?\d+)?")
# Each separator is quoted in both formats: a spreadsheet may split on any, baring a formula.
_NEEDS_QUOTES = re.compile('[",;|\t\r\n]|^[ \ufeff]')


def protect(inputs: Iterable[Path], target: Path) -> None:
    """Refuse to write to any of these files, under whatever name or link."""
    target = target.expanduser()
    for path in map(Path.expanduser, inputs):
        if target.is_file() and path.is_file() and target.samefile(path):
            raise InputError(f"{target} is read by this command. Name another file to write to.")


@contextmanager
def write_atomically(path: Path | str) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is written in full."""
    target = Path(path).expanduser()
    try:
        if target.exists() and not target.is_file():  # a pipe or a device cannot be replaced
            with target.open("wb") as file:
                yield file
        else:
            with _replacing(Path(os.path.realpath(target))) as file:
                yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise InputError(
                f"Cannot write {path}: the disk is full. Free some space and try again."
            ) from error
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def _replacing(target: Path) -> Iterator[BinaryIO]:
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as file:
            with suppress(OSError):  # there may be no old file
                shutil.copymode(target, draft)
            yield file
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_table(
    target: Path | TextIO,
    rows: Iterable[Mapping[str, Any]],
    *,
    columns: Sequence[str],
    format: str | None = None,
    sheet_by: str | None = None,
    widths: Mapping[str, int] = {},
) -> None:
    """Write csv, tsv, jsonl or xlsx: by default what a path's suffix says, and csv to a stream.

    In xlsx, each value of the column `sheet_by` gets a sheet of its own, and the columns in
    `widths` are that many characters wide and wrap their text.
    """
    format = format or (target.suffix[1:].lower() if isinstance(target, Path) else "csv")
    if format not in _FORMATS:
        raise unknown_name("table format", format, _FORMATS)
    if not isinstance(target, Path):
        if format == "xlsx":
            raise InputError("An xlsx workbook is not text. Name a file to write it to.")
        target.writelines(_lines(rows, columns, format))
        return
    with write_atomically(target) as file:
        if format == "xlsx":
            write_workbook(file, rows, columns, sheet_by, widths)
        else:
            file.writelines(line.encode() for line in _lines(rows, columns, format))


def _lines(rows: Iterable[Mapping[str, Any]], columns: Sequence[str], format: str) -> Iterator[str]:
    if format == "jsonl":
        for row in rows:
            record = {column: _json_value(row.get(column)) for column in columns}
            line = json.dumps(record, ensure_ascii=False, default=str)
            # Some readers end a line at these three.
            line = re.sub("[\x85\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", line)
            yield storable(line) + "\n"
        return
    separator = _SEPARATORS[format]
    yield separator.join(map(_cell, columns)) + "\n"
    for row in rows:
        yield separator.join(_cell(row.get(column)) for column in columns) + "\n"


def _json_value(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _cell(value: Any) -> str:
    text = storable(as_text(value))
    if FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = f"'{text}"
    return '"{}"'.format(text.replace('"', '""')) if _NEEDS_QUOTES.search(text) else text
