"""Turning a file's bytes into text. What is not UTF-8 is left to chardet."""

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
from folkways.files.limits import MB
from folkways.text import storable

log = logging.getLogger(__name__)

# What Windows and spreadsheets save. Among all that chardet knows, a few words fit too many.
_USUAL_ENCODINGS = (
    *("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
    *("cp874", "cp932", "cp949", "cp950", "gb18030", "mac-roman"),
)
_DECLARATION = re.compile(rb"""<meta[^<>]{0,200}charset=["']?+(?!utf)[^<>]*>""", re.IGNORECASE)
_CONTROLS = re.compile(rb"[\x00-\x08\x0e-\x19]")
_LINE = re.compile(rb"[^\r\n]{1,1000}[^\r\n ]*")  # a long one goes in pieces, cut at spaces
_WORD = re.compile(r"[A-Za-z]{0,12}[^\0-\x7f]\S{0,12}")
_SAMPLE = 64 * 1024
_WESTERN_ODDS = 1.2  # a few accents fit several Latin pages, and Windows-1252 is the commonest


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
    is_wide_or_binary = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, b"%PDF")) or len(
        _CONTROLS.findall(head)
    ) > max(4, len(head) // 20)
    if not is_wide_or_binary and not _first_bad_line(member, "utf-8"):
        return "utf-8-sig"
    sample = head if is_wide_or_binary else _lines_beyond_ascii(member)
    is_damaged = head.startswith(codecs.BOM_UTF8) or (not is_wide_or_binary and _is_utf8(sample))
    encoding = "utf-8" if is_damaged else _detect(sample, head)
    if encoding is None:
        raise InputError(f"{member.name} is not text. Save it as UTF-8 text, CSV or xlsx.")
    if line := _first_bad_line(member, encoding):
        raise InputError(
            f"{member.name}, line {line}: the file is {encoding.upper()}, but this line is "
            "damaged or in another encoding. Mend it and save the file as UTF-8."
        )
    if not encoding.startswith("utf"):
        words = dict.fromkeys(_WORD.findall(sample.decode(encoding, "replace")))
        log.warning(
            "%s is not UTF-8, and was read as code page %s (%r). "
            "If that looks wrong, save it as UTF-8.",
            member.name,
            encoding,
            " ".join(list(words)[:5]),
        )
    return encoding


def _detect(sample: bytes, head: bytes) -> str | None:
    import chardet

    declaration = _DECLARATION.search(head)  # a web page may name any encoding
    guesses = chardet.detect_all(
        declaration[0] + sample if declaration else sample,
        ignore_threshold=True,
        include_encodings=None if declaration else _USUAL_ENCODINGS,
        prefer_superset=True,
        compat_names=False,
    )
    encoding = max(
        guesses,
        key=lambda one: one["confidence"] * (_WESTERN_ODDS if one["encoding"] == "cp1252" else 1),
    )["encoding"]
    return "cp950" if encoding == "big5hkscs" else encoding  # chardet has one name for both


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


def _lines_beyond_ascii(member: Member) -> bytes:
    """The first such lines, wherever they lie: the others say nothing of the encoding."""
    sample = b""
    member.stream.seek(0)
    while len(sample) < _SAMPLE and (chunk := member.stream.read(MB) + member.stream.readline(MB)):
        sample += b"".join(b"\n" + line for line in _LINE.findall(chunk) if not line.isascii())
    return sample.translate(None, b"\0\v\x1a\x1b")  # chardet takes these for binary data


def _is_utf8(sample: bytes) -> bool:
    """Whether much of it is. A code page forms UTF-8 by chance, but hardly for whole lines."""
    text = sample.decode("utf-8", "replace")
    bad = text.count("\ufffd")
    good = len(text) - len(text.encode("ascii", "ignore")) - bad
    lines = text.split("\n")[1:]
    return good > 2 * bad or 3 * sum("\ufffd" not in line for line in lines) >= len(lines)
