"""Opening a file, or the files packed inside it."""

import bz2
import gzip
import lzma
import re
import tarfile
import zipfile
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath, PurePosixPath
from tempfile import TemporaryFile
from typing import IO, Any

from folkways.errors import InputError
from folkways.files.limits import MAX_FILE, MB, check_unpacked
from folkways.text import storable

_MAX_DEPTH = 3
# By first bytes, since a pipe has no suffix and a browser may unpack a download but keep its name.
_COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini"}


@dataclass(frozen=True)
class Member:
    """A file on disk or in an archive. Its stream can seek, and is open until the next is read."""

    name: str  # as messages show it, such as "data.zip/rows.csv"
    stream: IO[bytes]
    among_others: bool = False  # found in an archive or a folder, not named by the user

    @cached_property
    def path(self) -> PurePosixPath:
        """The name without the suffix of its compression."""
        return PurePosixPath(re.sub(r"(?i)\.(gz|bz2|xz)$", "", self.name.replace("\\", "/")))

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    def head(self, size: int) -> bytes:
        """The first bytes, with the stream left at its start."""
        self.stream.seek(0)
        data = self.stream.read(size)
        self.stream.seek(0)
        return data


def members(path: Path | str, *, among_others: bool = False) -> Generator[Member]:
    """The file itself, or each file in it, through gzip, bzip2, xz, zip and tar."""
    name = storable(str(path))
    with file_errors(name), ExitStack() as stack:
        stream: IO[bytes] = stack.enter_context(Path(path).expanduser().open("rb"))
        if not stream.seekable():  # a pipe
            stream = stack.enter_context(_Unpacker(name, MAX_FILE).copy(stream))
        try:
            yield from _Unpacker(name, stream.seek(0, 2)).unpack(Member(name, stream, among_others))
        except (InputError, OSError):
            raise
        except Exception as error:  # zipfile and tarfile let through whatever a bad header causes
            raise InputError(
                f"{name} is damaged or cut short ({error}). Get a new copy."
            ) from error


def members_under(path: Path) -> Iterator[Member]:
    """The members of a file, or of every file in a folder and the folders below it."""
    if not path.is_dir():
        yield from members(path)
        return
    for file in sorted(path.rglob("*")):
        if file.is_file() and not _is_clutter(file.relative_to(path)):
            yield from members(file, among_others=True)


@contextmanager
def only_member(path: Path | str) -> Iterator[Member]:
    """The one file that a path holds."""
    with closing(members(path)) as found, file_errors(str(path)):
        if (first := next(found, None)) is None:
            raise InputError(f"{path} is an empty archive.")
        yield first
        if next(found, None):
            raise InputError(f"{path} holds several files. Unpack it and name one of them.")


@contextmanager
def file_errors(name: str) -> Iterator[None]:
    """Turn what can go wrong in opening and reading into one line."""
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{name} does not exist. Check the path.") from error
    except IsADirectoryError as error:
        raise InputError(f"{name} is a folder. Name a file in it.") from error
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror or error}.") from error


def _is_clutter(path: PurePath) -> bool:
    """Whether a system or an editor left this file, such as macOS's `._` and Office's `~$`."""
    return any(
        part.lower() in _CLUTTER or (part.startswith((".", "~$")) and part != "..")
        for part in path.parts
    )


class _Unpacker:
    """Unpacks to nameless temporary files, so no name in an archive ever becomes a path."""

    def __init__(self, name: str, size: int) -> None:
        self._name, self._size, self._unpacked = name, size, 0

    def unpack(self, member: Member, depth: int = 0) -> Iterator[Member]:
        packed = self._contents(member)
        if packed is None:
            member.stream.seek(0)
            yield member
            return
        if depth == _MAX_DEPTH:
            raise InputError(
                f"{self._name} holds archives nested deeper than the limit of {_MAX_DEPTH}."
            )
        for inner in packed:
            with inner.stream, self.copy(inner.stream) as copy:
                yield from self.unpack(Member(inner.name, copy, inner.among_others), depth + 1)

    @contextmanager
    def copy(self, stream: IO[bytes]) -> Iterator[IO[bytes]]:
        with TemporaryFile() as copy:
            while chunk := stream.read(MB):
                self._check(len(chunk))
                self._unpacked += copy.write(chunk)
            yield copy

    def _check(self, more: int) -> None:
        check_unpacked(self._unpacked + more, packed=self._size, name=self._name)

    def _contents(self, member: Member) -> Iterator[Member] | None:
        head = member.head(512)
        for magic, decompress in _COMPRESSIONS.items():
            if re.match(magic, head):
                return iter([Member(member.name, decompress(member.stream), member.among_others)])
        if head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in head[:257]:
            return _tar_members(member)
        if not head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            return None
        archive = zipfile.ZipFile(member.stream)
        self._check(sum(entry.file_size for entry in archive.infolist()))
        is_office_file = {"[Content_Types].xml", "mimetype"} & set(archive.namelist())
        return None if is_office_file else _zip_members(member, archive)


def _zip_members(member: Member, archive: zipfile.ZipFile) -> Iterator[Member]:
    for entry in sorted(archive.infolist(), key=lambda entry: entry.filename):
        if entry.is_dir() or _is_clutter(PurePosixPath(entry.filename)):
            continue
        try:
            stream = archive.open(entry)
        except RuntimeError as error:
            raise InputError(
                f"{member.name} has a password or an unusual compression. Unpack it first."
            ) from error
        yield Member(f"{member.name}/{entry.filename}", stream, among_others=True)


def _tar_members(member: Member) -> Iterator[Member]:
    with tarfile.open(fileobj=member.stream, mode="r:") as archive:
        for entry in archive:
            path = PurePosixPath(storable(entry.name))
            if entry.isfile() and not _is_clutter(path) and (stream := archive.extractfile(entry)):
                yield Member(f"{member.name}/{path}", stream, among_others=True)
