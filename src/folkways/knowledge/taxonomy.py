"""The parts of daily life that a graph covers (graph paper, Table 6)."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from folkways.errors import InputError, unknown_name
from folkways.files import read_json, read_table
from folkways.resources import read_toml, resource
from folkways.text import fold

BUNDLED = {"paper": ["paper"], "extended": ["paper", "daily-life"]}

# Table 6 lists wedding food twice, and has a slip of the pen.
PAPER_SPELLINGS = {"food at a wedding": "wedding food", "folks songs": "folk songs"}


@dataclass(frozen=True)
class Subtopic:
    """One part of daily life, such as breakfast, under a topic such as Food."""

    name: str
    topic: str
    translations: Mapping[str, str] = field(default_factory=dict, compare=False)

    def name_in(self, language: str) -> str:
        """Its name in a language, or as the taxonomy gives it where there is no translation."""
        return self.translations.get(language, self.name)


class Taxonomy:
    """Topics and their subtopics, in order. Names are matched however they are typed."""

    def __init__(self, subtopics: Iterable[Subtopic]) -> None:
        self._by_name: dict[str, Subtopic] = {}
        topics: dict[str, str] = {}  # the first spelling of each
        for typed in subtopics:
            topic = topics.setdefault(_key(typed.topic), " ".join(typed.topic.split()))
            subtopic = replace(typed, name=" ".join(typed.name.split()), topic=topic)
            if self._by_name.setdefault(_key(subtopic.name), subtopic).topic != subtopic.topic:
                raise InputError(
                    f"The subtopic {subtopic.name!r} stands under two topics. Rename one of them."
                )
        self.subtopics = list(self._by_name.values())
        self.topics = list(dict.fromkeys(subtopic.topic for subtopic in self.subtopics))

    @classmethod
    def load(cls, name_or_path: Path | str = "paper") -> "Taxonomy":
        """A bundled taxonomy; a table of `topic` and `subtopic`; or TOML or JSON of lists."""
        if isinstance(name_or_path, str) and name_or_path in BUNDLED:
            paths = [resource(f"taxonomies/{part}.tsv") for part in BUNDLED[name_or_path]]
        elif (path := Path(name_or_path)).is_file():
            paths = [path]
        else:
            raise InputError(
                f"There is no taxonomy {str(name_or_path)!r}. "
                f"Give a file's path, or one of: {', '.join(BUNDLED)}."
            )
        taxonomy = cls(subtopic for path in paths for subtopic in _read(path))
        if not taxonomy.subtopics:
            raise InputError(f"{name_or_path} lists no subtopic. Add one under each topic.")
        return taxonomy

    def require(self, name: str) -> Subtopic:
        """The subtopic of this name, in any of its languages, with or without its brackets."""
        wanted = _key(name)
        if found := self._by_name.get(wanted) or self._by_name.get(PAPER_SPELLINGS.get(wanted, "")):
            return found
        for subtopic in self.subtopics:
            names = [subtopic.name.partition("(")[0], *subtopic.translations.values()]
            if wanted in map(_key, names):
                return subtopic
        raise unknown_name("subtopic", name, [subtopic.name for subtopic in self.subtopics])

    def select(self, topics: Iterable[str] = (), subtopics: Iterable[str] = ()) -> list[Subtopic]:
        """Those topics and subtopics together, in the taxonomy's order; all if none is named."""
        chosen = {self.require(name) for name in subtopics}
        for topic in topics:
            members = {s for s in self.subtopics if _key(s.topic) == _key(topic)}
            if not members:
                raise unknown_name("topic", topic, self.topics)
            chosen |= members
        return [subtopic for subtopic in self.subtopics if subtopic in chosen or not chosen]


def _key(name: str) -> str:
    """`wedding_food` and "Wedding food." are one name."""
    return " ".join(fold(name).replace("_", " ").split()).removesuffix(".")


def _read(path: Path) -> Iterator[Subtopic]:
    if path.suffix.lower() == ".toml":
        yield from _from_lists(path, read_toml(path))
    elif path.suffix.lower() == ".json" and isinstance(topics := read_json(path), dict):
        yield from _from_lists(path, topics)
    else:
        yield from _from_table(path)


def _from_lists(path: Path, topics: Mapping[str, Any]) -> Iterator[Subtopic]:
    for topic, names in topics.items():
        if not isinstance(names, list) or not all(isinstance(n, str) and n.strip() for n in names):
            raise InputError(f'{path}: {topic!r} must be a list of subtopics, such as ["lunch"].')
        yield from (Subtopic(name, topic) for name in names)


def _from_table(path: Path) -> Iterator[Subtopic]:
    """A column named by a language's code holds the subtopic's name in that language."""
    topic = ""
    for row in read_table(path, required=["subtopic"]):
        name = row.text("subtopic")
        topic = row.text("topic", "") or topic  # people write a topic once, beside its first row
        codes = [column for column in row if len(column.strip()) == 2]
        translations = {c.strip().lower(): row.text(c) for c in codes if row.text(c, "")}
        yield Subtopic(
            name, topic or name, {c: t for c, t in translations.items() if not t.isdigit()}
        )
