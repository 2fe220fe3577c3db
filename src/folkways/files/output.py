"""The one writer of tables, and of any file that must appear whole or not at all."""

import codecs
import errno
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, TextIO, cast

from folkways.errors import InputError, unknown_name
from folkways.files.delimited import write_delimited
from folkways.files.json_files import write_json_lines
from folkways.files.workbooks import write_workbook

_SEPARATORS = {"csv": ",", "tsv": "\t"}
_FORMATS = (*_SEPARATORS, "jsonl", "xlsx")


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
    right_to_left: bool = False,
    byte_order_mark: bool = False,
) -> None:
    """Write csv, tsv, jsonl or xlsx: by default what a path's suffix says, and csv to a stream.

    In xlsx, each value of the column `sheet_by` gets a sheet of its own, and the columns in
    `widths` are that many characters wide and wrap their text, each cell in its own direction.
    `right_to_left` puts the first column on the right.

    A `byte_order_mark` opens a csv or tsv file, and never a stream. Excel needs one to see that
    the file is UTF-8, but many programs take it for part of the first column's name.
    """
    format = format or (target.suffix[1:].lower() if isinstance(target, Path) else "csv")
    if format not in _FORMATS:
        raise unknown_name("table format", format, _FORMATS)
    if not isinstance(target, Path):
        if format == "xlsx":
            raise InputError("An xlsx workbook is not text. Name a file to write it to.")
        _write_text(target, rows, columns, format)
        return
    with write_atomically(target) as file:
        if format == "xlsx":
            write_workbook(file, rows, columns, sheet_by, widths, right_to_left=right_to_left)
        else:
            if byte_order_mark and format in _SEPARATORS:
                file.write(codecs.BOM_UTF8)
            _write_text(cast(TextIO, codecs.getwriter("utf-8")(file)), rows, columns, format)


def _write_text(
    file: TextIO, rows: Iterable[Mapping[str, Any]], columns: Sequence[str], format: str
) -> None:
    if format == "jsonl":
        write_json_lines(file, ({column: row.get(column) for column in columns} for row in rows))
    else:
        cells = ([row.get(column) for column in columns] for row in rows)
        write_delimited(file, chain([columns], cells), _SEPARATORS[format])
