"""A source, and what every source does to its entries: tidy, file, and count what is left out."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from folkways.cultures import Culture, Cultures
from folkways.errors import InputError
from folkways.files import Row, download
from folkways.files.archives import Member, members_under, reading
from folkways.files.rows import Columns
from folkways.files.tables import may_be_table, table_rows
from folkways.knowledge.documents import Document
from folkways.knowledge.sources.passages import passages
from folkways.text import normalised, storable

LONGEST_ENTRY = 10_000  # characters; a longer one is cut into passages

_INVISIBLE = re.compile(
    "\x1b\\[[0-9;]*[A-Za-z]"  # a terminal's colour codes
    "|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u2060\ufeff]"
)


@dataclass(frozen=True)
class Reading:
    """One pass over a file or a folder."""

    path: Path
    cultures: Cultures
    culture: Culture | None  # for entries that name none
    skip: Callable[[str], None]

    def files(self) -> Iterator[Member]:
        return members_under(self.path)

    def rows(
        self, columns: Columns, files: Iterable[Member] | None = None
    ) -> Iterator[tuple[Member, Row]]:
        """Each row, with its file, of the tables that have the columns."""
        tables = self._tables(columns, files or self.files())
        for file, row in table_rows(tables, str(self.path), columns):
            if row.hidden:  # whoever hid it would not want it shown in an answer
                self.skip("hidden row")
            else:
                yield file, row

    def filed_under(self, label: str, text: str = "") -> tuple[Culture, ...]:
        """The cultures of an entry: those of its label, else the user's, else any in its text."""
        if label and (labelled := self.cultures.label(tidy(label))):
            return tuple(labelled)
        return (self.culture,) if self.culture else tuple(self.cultures.find(text))

    def _tables(self, columns: Columns, files: Iterable[Member]) -> Iterator[Member]:
        for file in files:
            if may_be_table(file, columns):
                yield file
            else:
                self.skip("file that is not a table")


@dataclass(frozen=True, kw_only=True)
class Source:
    """A kind of file that documents come from. A user's own files have no licence or homepage."""

    name: str
    reader: Callable[[Reading], Iterator[Document]]
    licence: str = ""
    credit: str = ""
    homepage: str = ""
    downloads: tuple[str, ...] = ()
    by_hand: str = "download it"

    def fetch(self) -> list[Path]:
        """The official files, downloaded once for each user."""
        where = f" from {self.homepage}" if self.homepage else ""
        by_hand = f"{self.by_hand}{where}, and run `folkways kb add {self.name} PATH`"
        if not self.downloads:
            raise InputError(f"The source {self.name!r} needs a path: {by_hand}.")
        return [download(url, by_hand=by_hand) for url in self.downloads]

    def read(
        self,
        path: Path,
        cultures: Cultures,
        *,
        culture: Culture | None = None,
        skip: Callable[[str], None],
    ) -> Iterator[Document]:
        """Stream the distinct documents of a file or a folder.

        `culture` files the entries that name none. `skip` hears why each other entry is left out.
        """
        seen: set[int] = set()
        reasons: Counter[str] = Counter()

        def counted(reason: str) -> None:
            reasons[reason] += 1
            skip(reason)

        with reading(str(path)):
            for entry in self.reader(Reading(Path(path).expanduser(), cultures, culture, counted)):
                if not any(map(str.isalnum, text := tidy(entry.text))):
                    counted("no text")
                    continue
                for part in passages(text) if len(text) > LONGEST_ENTRY else [text]:
                    key = hash((part, entry.kind, *(one.code for one in entry.cultures)))
                    if key in seen:
                        skip("duplicate")
                        continue
                    seen.add(key)
                    address = tidy(entry.address) or self.homepage
                    yield replace(entry, text=part, topic=tidy(entry.topic), address=address)
        if not seen:  # most likely a failed export, which should not replace a good one
            skipped = ", ".join(f"{reason} ({n:,})" for reason, n in reasons.most_common())
            why = f"All were skipped: {skipped}." if skipped else "It has no entries at all."
            raise InputError(f"{path} has no entry with text that {self.name!r} can use. {why}")


def tidy(text: str) -> str:
    """Text on one line, in Unicode's composed form, without characters that show nothing."""
    return " ".join(_INVISIBLE.sub("", normalised("NFC", storable(text))).split())
