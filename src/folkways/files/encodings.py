"""Turning a file's bytes into text: Unicode in its forms, or else a Windows code page."""

import codecs
import io
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from folkways.errors import InputError
from folkways.files.archives import Member, only_member
from folkways.files.code_pages import likely_code_pages
from folkways.files.limits import MB
from folkways.text import storable

log = logging.getLogger(__name__)

_MARKS = {  # UTF-32's little-endian mark begins with UTF-16's, so it comes first
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_CONTROLS = re.compile(rb"[\x00-\x08\x0e-\x19]")
_SAMPLE = 64 * 1024


def read_text(path: Path | str) -> str:
    """A whole text file, whatever its encoding, with "\\n" at the ends of its lines."""
    with only_member(path) as member:
        return text_of(member)


def text_of(member: Member) -> str:
    with decoded(member, newline=None) as text:
        return storable(text.read())


@contextmanager
def decoded(member: Member, *, newline: str | None = "") -> Iterator[TextIO]:
    """The member as a stream of text, all of which is known to decode."""
    encoding = _encoding(member)
    member.stream.seek(0)
    text = io.TextIOWrapper(member.stream, encoding, newline=newline)
    try:
        yield text
    finally:
        if not member.stream.closed:
            text.detach()


def _encoding(member: Member) -> str:
    head = member.head(4096)
    declared = next((name for mark, name in _MARKS.items() if head.startswith(mark)), None)
    declared = declared or _unmarked_utf16(head)
    is_binary = head.startswith(b"%PDF") or len(_CONTROLS.findall(head)) > max(4, len(head) // 20)
    if is_binary and not declared:
        raise InputError(f"{member.name} is not text. Save it as UTF-8 text, CSV or xlsx.")
    encoding = declared or "utf-8"
    if (line := _first_bad_line(member, encoding)) is None:
        return encoding
    if (stated := _stated_by_page(head)) and not _first_bad_line(member, stated):
        return stated
    sample = b"" if declared else _unusual_lines(member)
    if declared or _is_partly_utf8(sample):
        raise InputError(
            f"{member.name}, line {line}: the file is {encoding.upper().removesuffix('-SIG')}, "
            "but this line is damaged or in another encoding. Mend it and save the file as UTF-8."
        )
    return _code_page(member, sample, line)


def _code_page(member: Member, sample: bytes, line: int) -> str:
    pages = [page for page in likely_code_pages(sample) if not _first_bad_line(member, page)]
    readings = [f"{page} ({_excerpt(sample.decode(page))!r})" for page in pages]
    if len(pages) != 1:
        doubt = f": it could be {' or '.join(readings[:3])}" if pages else ""
        raise InputError(
            f"{member.name}, line {line}: the text is not UTF-8, and its encoding is uncertain"
            f"{doubt}. Save it as UTF-8 (in Excel, 'CSV UTF-8')."
        )
    log.warning(
        "%s is not UTF-8, and was read as code page %s. If that looks wrong, save it as UTF-8.",
        member.name,
        readings[0],
    )
    return pages[0]


def _stated_by_page(head: bytes) -> str | None:
    """The encoding that an HTML page names. Browsers take Latin-1 to mean Windows-1252."""
    match = re.search(rb"(?i)<meta[^<>]{0,200}charset=\W?([\w-]+)", head)
    name = match[1].decode().lower() if match else ""
    try:
        b"a".decode(name)
    except (LookupError, ValueError):
        return None
    return "cp1252" if codecs.lookup(name).name == "iso8859-1" else name


def _unmarked_utf16(head: bytes) -> str | None:
    """UTF-16 shows itself by the zero half of each space, comma and line end."""
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) < max(3, len(head) // 20) or min(even, odd) * 4 > max(even, odd):
        return None
    return "utf-16-le" if odd > even else "utf-16-be"


def _first_bad_line(member: Member, encoding: str) -> int | None:
    decoder, line = codecs.getincrementaldecoder(encoding)(), 1
    member.stream.seek(0)
    try:
        while chunk := member.stream.read(MB):
            line += decoder.decode(chunk).count("\n")
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        return line + error.object[: error.start].count(b"\n")
    return None


def _unusual_lines(member: Member) -> bytes:
    """The first lines that are not plain ASCII, wherever in the file they lie."""
    sample = bytearray()
    member.stream.seek(0)
    while len(sample) < _SAMPLE and (line := member.stream.readline(MB)):
        if not line.isascii():
            # Cut a long line at a space, which is never half of a two-byte character.
            sample += line if len(line) < MB else line.rpartition(b" ")[0]
    return bytes(sample)


def _is_partly_utf8(sample: bytes) -> bool:
    """A code page forms UTF-8 by chance here and there, but hardly ever for whole lines."""
    lines = [line.decode("utf-8", "replace") for line in sample.splitlines() if not line.isascii()]
    text = "".join(lines)
    bad = text.count("\ufffd")
    good = len(text) - len(text.encode("ascii", "ignore")) - bad
    return good > 2 * bad or 3 * sum("\ufffd" not in line for line in lines) >= len(lines) > 0


def _excerpt(text: str) -> str:
    match = re.search(r"[A-Za-z]{0,12}[^\0-\x7f]\S{0,12}", text)
    return match[0] if match else ""
