"""A source, and what every source does to its entries: tidy, file, and count what is left out."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from folkways.cultures import Culture, Cultures
from folkways.errors import InputError
from folkways.files import Row, download
from folkways.files.archives import Member, file_errors, members_under
from folkways.files.rows import Columns
from folkways.files.tables import may_be_table, table_rows
from folkways.knowledge.documents import EVERYWHERE, Document, Trust, fits_a_prompt
from folkways.knowledge.sources.passages import passages
from folkways.knowledge.sources.places import labelled, named_in
from folkways.registry import checked
from folkways.text import normalised, storable

LONGEST_ENTRY = 10_000  # characters; a longer one is cut into passages

_INVISIBLE = re.compile(
    "\x1b\\[[0-9;]*[A-Za-z]"  # a terminal's colour codes
    "|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u2060\ufeff]"
)


@dataclass(frozen=True)
class SourceFiles:
    """What a source's reader is handed: the user's file or folder, and help in reading it."""

    path: Path
    """The file or folder that the user named, or a file that was downloaded."""
    cultures: Cultures
    """Turns names into cultures."""
    culture: Culture | None
    """The culture that the user gave for entries that name none."""
    skip: Callable[[str], None]
    """Call it with a short reason for each entry that you leave out. The user sees the counts."""
    are_rules: bool = False
    """Whether they are of high trust, so that an entry on no culture holds in all."""

    def rows(
        self,
        *,
        required: Sequence[str] = (),
        aliases: Mapping[str, str] = {},
        members: Iterable[Member] | None = None,
    ) -> Iterator[Row]:
        """The rows of every table under the path that has the `required` columns.

        `aliases` maps other names of a column to yours. `members` narrows it to some of the files.
        """
        columns = Columns(required, aliases)
        tables = self._tables(columns, members or self.members())
        for row in table_rows(tables, str(self.path), columns):
            if row.hidden:  # whoever hid it would not want it shown in an answer
                self.skip("hidden row")
            else:
                yield row

    def members(self) -> Iterator[Member]:
        """Each file under the path, with archives unpacked: its `name` and its open `stream`."""
        return members_under(self.path)

    def cultures_of(self, label: str, text: str = "") -> tuple[Culture, ...]:
        """The cultures of an entry: those of its label, else the user's, else any in its text."""
        if self.are_rules:
            own = labelled(label, self.cultures) if (label := tidy(label)) else ()
            own = own or (self.culture and (self.culture,)) or named_in(text, self.cultures)
            return own or (EVERYWHERE,)
        if label and (found := self.cultures.label(tidy(label))):
            return tuple(found)
        return (self.culture,) if self.culture else tuple(self.cultures.find(text))

    def _tables(self, columns: Columns, members: Iterable[Member]) -> Iterator[Member]:
        for member in members:
            if may_be_table(member, columns):
                yield member
            else:
                self.skip("file that is not a table")


@dataclass(frozen=True, kw_only=True)
class Source:
    """A kind of file that documents come from. Only `name` and `reader` are required."""

    name: str
    """The KIND of `folkways kb add KIND PATH`."""
    reader: Callable[[SourceFiles], Iterable[Document]]
    """Yields the documents of a file or folder. It need not tidy them or drop duplicates."""
    licence: str = ""
    """The licence of documents that state none."""
    trust: Trust = "normal"
    """`low` for what was mined from the web or social media. A user may give another."""
    credit: str = ""
    """Whom to cite, such as "CUBE (Kannen et al. 2024)"."""
    homepage: str = ""
    """Where a published dataset lives. It is the address of documents that have none."""
    downloads: tuple[str, ...] = ()
    """The addresses of the official files, which are fetched when the user gives no path."""
    by_hand: str = ""
    """How a user gets the file when it cannot be downloaded, such as "ask the authors for it"."""

    def fetch(self) -> list[Path]:
        """The official files, downloaded once for each user."""
        where = f" from {self.homepage}" if self.homepage else ""
        advice = self.by_hand or ("download it" if self.homepage else "name its file or folder")
        by_hand = f"{advice}{where}, and run `folkways kb add {self.name} PATH`"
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
        are_rules: bool = False,
    ) -> Iterator[Document]:
        """Stream the distinct documents of a file or a folder.

        `culture` files the entries that name none. `skip` hears why each other entry is left out.
        """
        seen: set[int] = set()
        reasons: Counter[str] = Counter()

        def counted(reason: str) -> None:
            reasons[reason] += 1
            skip(reason)

        files = SourceFiles(Path(path).expanduser(), cultures, culture, counted, are_rules)
        with file_errors(str(path)):
            for entry in checked(self.reader(files), Document, self.reader):
                if not any(map(str.isalnum, text := tidy(entry.text))):
                    counted("no text")
                    continue
                filed = tuple(entry.cultures) or files.cultures_of("", text)
                filed = () if EVERYWHERE in filed else filed
                address, topic = tidy(entry.address) or self.homepage, tidy(entry.topic)
                cues, terms = (tuple(map(tidy, own)) for own in (entry.cues, entry.terms))
                entry = replace(entry, cues=cues, terms=terms) if cues or terms else entry
                is_long = not fits_a_prompt(text) if are_rules else len(text) > LONGEST_ENTRY
                for part in passages(text) if is_long else [text]:
                    key = hash((part, entry.kind, *(one.code for one in filed)))
                    if key in seen:
                        skip("duplicate")
                        continue
                    seen.add(key)
                    yield replace(entry, text=part, cultures=filed, address=address, topic=topic)
        if not seen:  # most likely a failed export, which should not replace a good one
            skipped = ", ".join(f"{reason} ({n:,})" for reason, n in reasons.most_common())
            why = f"All were skipped: {skipped}." if skipped else "It has no entries at all."
            raise InputError(f"{path} has no entry with text that {self.name!r} can use. {why}")


def tidy(text: str) -> str:
    """Text on one line, in Unicode's composed form, without characters that show nothing."""
    return " ".join(_INVISIBLE.sub("", normalised("NFC", storable(text))).split())
