"""The one reader of tables: it tells the format from the bytes, and yields rows."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from folkways.errors import InputError, needs_extra
from folkways.files.archives import Member, file_errors, members
from folkways.files.delimited import delimited_rows
from folkways.files.encodings import decoded
from folkways.files.json_files import LINE_SUFFIXES, json_rows
from folkways.files.limits import check_row, check_unpacked, checked
from folkways.files.rows import Columns, NoTableError, Row, as_text
from folkways.files.workbooks import sheet_tables

log = logging.getLogger(__name__)

_SUFFIXES = {".csv", ".tsv", ".tab", ".json", ".xlsx", ".xlsm", ".parquet", *LINE_SUFFIXES}

_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*[{\[\]])')
_PAGE_START = re.compile(r"\s*<(!doctype|html|\?xml)", re.IGNORECASE)


def read_table(
    path: Path | str, *, required: Sequence[str] = (), aliases: Mapping[str, str] = {}
) -> Iterator[Row]:
    """Stream the rows of a CSV, TSV, JSON, JSONL, xlsx or Parquet file, packed or not.

    `aliases` maps other names of a column to the caller's name for it. Of several sheets, or
    several files in an archive, every one that has the `required` columns is read.
    """
    return table_rows(members(path), str(path), Columns(required, aliases))


def table_rows(files: Iterable[Member], name: str, columns: Columns) -> Iterator[Row]:
    """The rows of every table that has the columns. At least one must."""
    refusals: list[NoTableError] = []
    found = False
    tables = ((file, table) for file in files for table in _tables(file, columns))
    with file_errors(name):
        for file, table in tables:
            try:
                first = list(islice(table, 1))
            except NoTableError as refusal:
                refusals.append(refusal)
                continue
            found = True
            file_name = file.path.name
            for row in chain(first, table):
                row.file = file_name
                yield row
    if not found:
        raise refusals[0] if refusals else NoTableError(f"{name} holds no table.")
    for reason in refusals:
        log.warning("Passed over: %s", reason)


def _tables(member: Member, columns: Columns) -> Iterator[Iterator[Row]]:
    if not may_be_table(member, columns):
        return
    magic = member.head(4)
    if magic == b"PK\x03\x04":
        yield from sheet_tables(member, columns)
    elif magic == b"PAR1":
        yield _parquet_rows(member, columns)
    elif magic == b"\xd0\xcf\x11\xe0":
        raise InputError(
            f"{member.name} is an old .xls workbook, or has a password. Save it as xlsx or CSV."
        )
    else:
        yield _text_rows(member, columns)


def may_be_table(member: Member, columns: Columns) -> bool:
    """Spreadsheets save tables as .txt too, but only the columns can tell one from a note."""
    if not member.among_others:
        return True
    if member.path.stem.lower() in ("readme", "license", "licence"):
        return False
    return member.suffix in _SUFFIXES or (member.suffix == ".txt" and bool(columns.required))


def _text_rows(member: Member, columns: Columns) -> Iterator[Row]:
    with decoded(member) as text:
        start = text.read(4096).lstrip("\ufeff")
        if not start.strip() and len(start) < 4096:
            raise NoTableError(f"{member.name} is empty.")
        if start.startswith("version https://git-lfs"):
            raise InputError(f"{member.name} is a Git LFS pointer, not the data. Run: git lfs pull")
        if _PAGE_START.match(start):
            raise NoTableError(f"{member.name} is a web page or XML. Download the raw file.")
        if member.suffix in (".json", *LINE_SUFFIXES) or _JSON_START.match(start):
            yield from json_rows(text, member, columns)
        else:
            yield from delimited_rows(text, member.name, columns)


def _parquet_rows(member: Member, columns: Columns) -> Iterator[Row]:
    with needs_extra("parquet", "Reading Parquet"):
        import pyarrow
        from pyarrow.parquet import ParquetFile
    check = partial(check_unpacked, packed=member.stream.seek(0, 2), name=member.name)

    def records(file: ParquetFile) -> Iterator[dict[str, Any]]:
        unpacked = 0  # the size that a file states counts a repeated value only once
        for batch in file.iter_batches(batch_size=32, use_threads=False):
            check(unpacked := unpacked + batch.nbytes + len(batch))
            yield from batch.to_pylist()

    try:
        file = ParquetFile(member.stream)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check(sum(group.total_byte_size for group in groups))
        columns.check(names := checked(file.schema_arrow.names, member.name), member.name)
        header = columns.header(names, member.name)
        for number, record in enumerate(records(file), 1):
            where, cells = f"{member.name}, row {number}", list(record.values())
            check_row(sum(len(as_text(cell)) for cell in cells), where)
            yield Row(header, checked(cells, where), where=where, number=number)
    except (pyarrow.ArrowException, UnicodeDecodeError, OverflowError) as error:
        problem = str(error).partition("\n")[0]
        raise InputError(f"{member.name} cannot be read as Parquet: {problem}") from error
