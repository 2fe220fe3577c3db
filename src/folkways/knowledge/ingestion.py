"""Reading a file into the knowledge base: under which name, and what came of it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path
from sqlite3 import Connection

from folkways.cultures import Culture, Cultures
from folkways.errors import InputError
from folkways.knowledge.catalogue import Catalogue, Filing, check_trust
from folkways.knowledge.documents import Document
from folkways.knowledge.sources import SOURCES, Source
from folkways.knowledge.writer import Change
from folkways.progress import OnProgress, Progress

OFFICIAL = "official download"  # the origin of a dataset that was added with no path
FILE_ENDINGS = {".gz", ".zip", ".tar", ".tgz", ".bz2", ".xz"}
NAME_BREAKERS = ",+="  # these part a strategy's settings, so `kb:source=NAME` could not hold them


@dataclass(frozen=True, kw_only=True)
class Addition:
    """What `KnowledgeBase.add` did."""

    source: str
    added: int
    unchanged: int
    removed: int
    skipped: dict[str, int]
    """Entries that gave no document, by reason."""
    unresolved: dict[str, int]
    """Names of cultures that the resolver does not know, each with its number of documents."""
    without_culture: int


class _AlreadyThere(Exception):
    def __init__(self, name: str) -> None:
        self.name = name


def source_of_kind(kind: Source | str) -> Source:
    if isinstance(kind, Source):
        return kind
    return SOURCES.require(kind if kind in SOURCES else kind.lower())


def add(
    catalogue: Catalogue,
    cultures: Cultures,
    kind: Source,
    path: Path | None,
    *,
    name: str | None,
    culture: Culture | None,
    licence: str | None,
    trust: str | None,
    on_progress: OnProgress | None,
) -> Addition:
    """Read a source in one transaction, so that a failure changes nothing."""
    _check_name(name)
    check_trust(trust)
    files = [path] if path else kind.fetch()
    origin = str(path.resolve()).encode(errors="replace").decode() if path else OFFICIAL
    tally = _Tally(cultures, on_progress)
    try:
        with catalogue.all_or_nothing() as connection:
            is_new, name = _name(connection, kind, origin, name)
            filing = catalogue.filing(name, origin).under(Filing(licence, culture))
            fallback = filing.fallback or kind.licence
            are_rules = (trust or _trust(connection, name, kind)) == "high"
            documents = (
                replace(document, licence=filing.licence or document.licence or fallback)
                for file in files
                for document in kind.read(
                    file, cultures, culture=filing.culture, skip=tally.skip, are_rules=are_rules
                )
            )
            change = catalogue.replace(name, tally.counted(documents))
            catalogue.keep_filing(name, filing)
            if is_new and (twin := _twin(connection, name)):
                raise _AlreadyThere(twin)
            connection.execute(
                "UPDATE sources SET trust = iif(kind = ?1, trust, ?4), kind = ?1, origin = ?2"
                " WHERE name = ?3",
                [kind.name, origin, name, kind.trust],
            )
            catalogue.set_trust(name, trust)
    except _AlreadyThere as twin_source:
        name, change = twin_source.name, Change(unchanged=change.added, repeated=change.repeated)
        _follow_move(catalogue, name, origin)
        catalogue.set_trust(name, trust)
    return tally.report(name, change)


class _Tally:
    """Counts what passes on its way into the knowledge base, and what is left out."""

    def __init__(self, cultures: Cultures, on_progress: OnProgress | None) -> None:
        self._cultures = cultures
        self._on_progress = on_progress
        self._skipped: Counter[str] = Counter()
        self._by_culture: Counter[Culture | None] = Counter()

    def skip(self, reason: str) -> None:
        self._skipped[reason] += 1

    def counted(self, documents: Iterable[Document]) -> Iterator[Document]:
        for done, document in enumerate(documents, 1):
            self._by_culture.update(document.cultures or [None])
            if self._on_progress and done % 5000 == 0:
                self._on_progress(Progress("Reading", done))
            yield document

    def report(self, source: str, change: Change) -> Addition:
        unresolved: Counter[str] = Counter()
        for culture, documents in self._by_culture.items():
            if culture and self._cultures.get(culture.code) is None:
                unresolved[culture.name] += documents
        return Addition(
            source=source,
            added=change.added,
            unchanged=change.unchanged,
            removed=change.removed,
            skipped=dict((self._skipped + Counter(duplicate=change.repeated)).most_common()),
            unresolved=dict(unresolved.most_common()),
            without_culture=self._by_culture[None],
        )


def _check_name(name: str | None) -> None:
    if name is None:
        return
    for prefix, owners in {"graph:": "graphs", "guide:": "guides", "bundled:": "guides"}.items():
        if name.startswith(prefix):
            raise InputError(
                f"Names that begin with {prefix!r} are kept for {owners}. Choose another."
            )
    if not name.strip() or not name.isprintable() or set(name) & set(NAME_BREAKERS):
        raise InputError(f"A source's name must be one line, with none of {NAME_BREAKERS} in it.")


def _name(
    connection: Connection, kind: Source, origin: str, chosen: str | None
) -> tuple[bool, str]:
    """Whether the source is new, and its name. A file keeps the name that it was first given."""
    rows = connection.execute("SELECT name, kind, origin FROM sources").fetchall()
    taken = {row["name"] for row in rows}
    same_file = (row["name"] for row in rows if (row["kind"], row["origin"]) == (kind.name, origin))
    name = chosen or next(same_file, None)
    name = name or next(name for name in _names(kind, Path(origin)) if name not in taken)
    return name not in taken, name


def _names(kind: Source, path: Path) -> Iterator[str]:
    """Names for a new source, the plainest first."""
    while path.suffix.lower() in FILE_ENDINGS:
        path = path.with_suffix("")
    blanks = str.maketrans(NAME_BREAKERS + ":", "----")
    stem, folder = (path.stem or kind.name).translate(blanks), path.parent.name.translate(blanks)
    is_dataset = bool(kind.homepage)
    plain = [kind.name, f"{kind.name}/{stem}"] if is_dataset else [stem, f"{folder}/{stem}"]
    return chain(plain, (f"{plain[-1]}-{number}" for number in count(2)))


def _trust(connection: Connection, name: str, kind: Source) -> str:
    """What the source has if none is given."""
    query = "SELECT trust FROM sources WHERE (name, kind) = (?, ?)"
    return str((connection.execute(query, [name, kind.name]).fetchone() or [kind.trust])[0])


def _twin(connection: Connection, name: str) -> str | None:
    """Another source with the very same documents."""
    row = connection.execute(
        "SELECT name FROM sources WHERE kind != '' AND name != ?1"
        " AND digest = (SELECT digest FROM sources WHERE name = ?1)",
        [name],
    ).fetchone()
    return row["name"] if row else None


def _follow_move(catalogue: Catalogue, name: str, origin: str) -> None:
    """If the file was moved rather than copied, later changes to it replace this source."""
    with catalogue.all_or_nothing() as connection, suppress(OSError):
        (old,) = connection.execute("SELECT origin FROM sources WHERE name = ?", [name]).fetchone()
        if old != OFFICIAL and not Path(old).exists():
            connection.execute("UPDATE sources SET origin = ? WHERE name = ?", [origin, name])
