"""What a benchmark makes its items from."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from folkways.cultures import Culture, Cultures
from folkways.errors import InputError
from folkways.evaluation.items import EVIDENCE, Item, in_sample_order, lay_out, split_of
from folkways.files import Row, read_table
from folkways.graph.graphs import Graphs
from folkways.resources import toml_resource

Files = Mapping[str, Path]
"""A benchmark's files, by their own names."""


class Remarks:
    """Things that may happen many times in a run, each of which deserves one warning."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._first: dict[str, str] = {}

    def add(self, finding: str, example: str) -> None:
        self._counts[finding] += 1
        self._first.setdefault(finding, example)

    def __iter__(self) -> Iterator[str]:
        for finding, count in self._counts.items():
            yield f"{finding}: {count:,} (first: {self._first[finding].rstrip('.')})."


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """What a benchmark is given to make its items from, and which of them the user wants."""

    files: Files
    cultures: Cultures
    graphs: Graphs
    wanted: Sequence[Culture] = ()
    """If empty, every culture is."""
    split: str | None = None
    limit: int | None = None
    seed: int = 0
    shuffle: bool = False
    remarks: Remarks = field(default_factory=Remarks)
    """These become the run's warnings."""
    prompts: Mapping[str, Any] = field(
        default_factory=lambda: toml_resource("prompts/benchmarks.toml")
    )
    _places: dict[str, tuple[str, tuple[Culture, ...]]] = field(default_factory=dict)

    def rows(self, *columns: str, aliases: Mapping[str, str] = {}) -> Iterator[Row]:
        """The rows of its files, which must have these columns or their `aliases`."""
        if not self.files:
            listed = f" with the columns {', '.join(columns)}" if columns else ""
            raise InputError(f"This benchmark needs --data: a table{listed}.")
        for path in self.files.values():
            yield from read_table(path, required=columns, aliases=aliases)

    def usable(self, rows: Iterable[Row], make: Callable[[Row], Item | None]) -> Iterator[Item]:
        """A published file's items. Its users cannot mend it, so a bad row is only left out."""
        for row in rows:
            try:
                if item := make(row):
                    yield item
            except InputError as error:
                self.remarks.add("Unusable rows left out", str(error))

    def place(self, label: str) -> tuple[str, tuple[Culture, ...]]:
        """The name to report, and the culture to retrieve for, from a file's spelling of one."""
        if label not in self._places:
            coded = self._coded(label)
            found = coded or (tuple(self.cultures.label(label)) if label else ())
            self._places[label] = (", ".join(one.name for one in found) or "Unstated", found)
            if label and not coded and not self.cultures.resolve(label):
                self.remarks.add("Unknown cultures, kept under their own names", label)
        return self._places[label]

    def wants(self, label: str) -> bool:
        """Whether the user asked for the culture that is spelt so."""
        return not self.wanted or not set(self.wanted).isdisjoint(self.place(label)[1])

    def select(self, items: Iterable[Item]) -> list[Item]:
        """The very items that will be asked, out of all that a benchmark has."""
        whole = (self._with_defaults(item) for item in items if self.wants(item.culture))
        chosen = list(self._uniquely_named(whole))
        if not chosen:
            about = " or ".join(culture.name for culture in self.wanted)
            where = next(iter(self.files.values())) if len(self.files) == 1 else "the benchmark"
            problem = f"Found no questions{about and ' about '}{about} in {where}."
            raise InputError(" ".join([problem, *self.remarks]))
        if self.wanted:
            self._note_absent_cultures(chosen)
        if self.split:
            chosen = [item for item in chosen if split_of(item.question_id) == self.split]
            if not chosen:
                raise InputError(f"No question falls in the {self.split} split. Remove --split.")
        chosen = in_sample_order(chosen, self.seed)[: self.limit]
        return [item.shuffled(self.seed) for item in chosen] if self.shuffle else chosen

    def _coded(self, label: str) -> tuple[Culture, ...]:
        """The cultures of a list of codes, such as "JP KR"."""
        listed = [self.cultures.get(code) for code in re.split(r"[\s,;+]+", label.upper())]
        return tuple(dict.fromkeys(filter(None, listed))) if listed[1:] and all(listed) else ()

    def _with_defaults(self, item: Item) -> Item:
        if item.cultures is None:
            name, cultures = self.place(item.culture)
            item = replace(item, culture=name, cultures=cultures)
        if item.parts:
            own = [replace(part, culture=part.culture or item.culture) for part in item.parts]
            return replace(item, parts=tuple(map(self._with_defaults, own)))
        if item.layout:
            return item
        if item.options:
            return replace(item, layout=lay_out(self.prompts["mcq"], question=item.question))
        return replace(item, layout=EVIDENCE + item.question)

    def _uniquely_named(self, items: Iterable[Item]) -> Iterator[Item]:
        seen: Counter[str] = Counter()
        for item in items:
            name = item.id
            while seen[name]:
                seen[item.id] += 1
                name = f"{item.id}#{seen[item.id]}"
            seen[name] = 1
            if name != item.id:
                finding = "Rows that repeat an ID, taken as variants of one question"
                self.remarks.add(finding, item.id)
            yield item if name == item.id else replace(item, id=name)

    def _note_absent_cultures(self, items: Sequence[Item]) -> None:
        present = {one for name in {item.culture for item in items} for one in self.place(name)[1]}
        for culture in self.wanted:
            if culture not in present:
                self.remarks.add("Cultures asked for that have no questions here", culture.name)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
