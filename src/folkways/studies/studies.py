"""A workspace's rating studies, as a researcher holds them."""

import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from folkways.cultures import Cultures
from folkways.errors import InputError, unknown_name
from folkways.evaluation.runs import Runs
from folkways.files import protect, write_table
from folkways.graph.model import Edge
from folkways.knowledge.graphs import Graphs
from folkways.store import Database
from folkways.studies import sheets
from folkways.studies.desk import Desk
from folkways.studies.model import Item, Rater, Standing, Status, Study, Task, standing
from folkways.studies.protocol import load_protocol
from folkways.studies.ratings import COLUMNS, Rating, ratings_of, read_ratings
from folkways.studies.sources import draw_items
from folkways.studies.storage import Store
from folkways.studies.vetoes import Veto, find_vetoes

if TYPE_CHECKING:
    from folkways.studies.findings import Findings

log = logging.getLogger(__name__)

NAME = re.compile(r"\w[\w .-]{0,79}")


class Studies:
    def __init__(self, db: Database, graphs: Graphs, runs: Runs, cultures: Cultures) -> None:
        self._store, self._graphs, self._runs, self._cultures = Store(db), graphs, runs, cultures
        self._db = db

    def names(self) -> list[str]:
        return self._store.names()

    def load(self, name: str) -> Study:
        return self._store.load(name)

    def create(self, name: str, protocol: Path | str, **changes: Any) -> Study:
        """Draw the items and make the raters' links, from a preset or a TOML file.

        `changes` are fields of `Protocol`. The items are copied, and never change afterwards.
        """
        if not NAME.fullmatch(name):
            raise InputError(f"{name!r} cannot name a study. Use letters, digits and hyphens.")
        settings = load_protocol(protocol, **changes)
        items = draw_items(settings, self._graphs, self._runs, self._cultures)
        return self._store.create(name, settings, items)

    def remove(self, name: str) -> None:
        """Delete a study with its links and ratings. What it kept out of grounding stays out."""
        self._store.remove(self.load(name))

    def items(self, name: str) -> list[Item]:
        return list(self._store.items(self.load(name)).values())

    def raters(self, name: str, *, cultures: Iterable[str] = ()) -> list[Rater]:
        """Those whose links are open, in these cultures or in all."""
        study = self.load(name)
        codes = self._codes(study, cultures)
        return [r for r in self._store.raters(study) if r.culture in codes and not r.revoked]

    def add_raters(self, name: str, count: int, *, cultures: Iterable[str] = ()) -> list[Rater]:
        """Make `count` more links for each of these cultures, or for each of all."""
        study = self.load(name)
        return self._store.add_raters(study, self._codes(study, cultures), count)

    def revoke(self, name: str, rater: str, *, erase: bool = False) -> None:
        """Close a rater's link. The ratings stay, unless they are to be erased."""
        self._store.revoke(self._rater(name, rater), erase=erase)

    def desk(self, token: str) -> Desk | None:
        """What a link opens: nothing, if it is unknown or revoked."""
        rater = self._store.holder(token)
        return Desk(self._store, rater, self._cultures) if rater else None

    def status(self, name: str) -> list[Standing]:
        return [own for own, _ in self._work(self.load(name))]

    def ratings(self, name: str) -> list[Rating]:
        """Every rating, with those of gold items and of raters who do not count, marked as such."""
        study = self.load(name)
        return [
            r for own, tasks in self._work(study) for r in ratings_of(study.protocol, own, tasks)
        ]

    def export(self, name: str, target: Path | str | TextIO, *, format: str | None = None) -> None:
        """Write the ratings as csv, tsv, jsonl or xlsx: by default what the suffix says."""
        rows = [asdict(rating) for rating in self.ratings(name)]
        target = Path(target) if isinstance(target, str) else target
        if isinstance(target, Path):
            protect(self._db.files, target)
        write_table(target, rows, columns=COLUMNS, format=format)

    def write_sheets(
        self, name: str, folder: Path | str, *, raters: Iterable[str] = (), format: str = "xlsx"
    ) -> list[Path]:
        """A spreadsheet for each of these raters, or for all. It never writes over a file."""
        chosen = [self._rater(name, rater) for rater in raters] or self.raters(name)
        if closed := next((rater for rater in chosen if rater.revoked), None):
            raise InputError(
                f"{closed.name} is revoked. Make a new rater with `study links --add`."
            )
        paths = {Path(folder, f"{name}-{rater.name}.{format}"): rater for rater in chosen}
        if taken := next((path for path in paths if path.exists()), None):
            raise InputError(f"{taken} exists, and may be filled in. Choose another folder.")
        for path, rater in paths.items():
            sheets.write_sheet(Desk(self._store, rater, self._cultures), path)
        return list(paths)

    def read_sheets(self, name: str, *paths: Path | str) -> dict[str, int]:
        """Store filled-in spreadsheets, all or nothing. It counts their items by outcome."""
        with self._store.transaction():
            desks = [Desk(self._store, rater, self._cultures) for rater in self.raters(name)]
            return dict(sheets.read_sheets(map(Path, paths), desks))

    def analyse(
        self,
        source: Path | str,
        *,
        baseline: str | None = None,
        scale: str | None = None,
        all_raters: bool = False,
    ) -> "Findings":
        """Analyse the study of this name, or else this file, whose ratings must lie on `scale`."""
        from folkways.studies.analysis import analyse

        name, path = str(source), Path(source).expanduser()
        if (isinstance(source, Path) or name not in self.names()) and (
            path.exists() or path.suffix
        ):
            ratings = read_ratings(path, scale=scale)
            return analyse(path.name, ratings, baseline=baseline, all_raters=all_raters)
        baseline = self.load(name).protocol.baseline if baseline is None else baseline
        if scale:
            raise InputError("A study has its own scales. --scale is for a file.")
        with self._store.snapshot():  # so that the raters and their ratings are of one moment
            standings, ratings = self.status(name), self.ratings(name)
        return analyse(name, ratings, standings=standings, baseline=baseline, all_raters=all_raters)

    def reject(self, name: str, *, by_any: bool = False) -> list[Veto]:
        """Keep out of grounding the assertions that most finished raters reject, or that any does.

        This takes the place of what the study kept out before.
        """
        study = self.load(name)
        work = self._work(study)
        finished = [task for own, tasks in work if own.status == Status.FINISHED for task in tasks]
        items = self._store.items(study)
        vetoes = list(find_vetoes(study, items, finished, by_any=by_any))
        present = set(self._graphs.names())
        for gone in {veto.graph for veto in vetoes} - present:
            log.warning("The graph %r is no longer here, so nothing is kept out of it.", gone)
            vetoes = [veto for veto in vetoes if veto.graph != gone]
        # An imported graph may hold the vetoes of another study that had this name.
        rated = {item.graph for item in items.values()} & present
        edges: dict[str, list[Edge]] = {graph: [] for graph in rated}
        for veto in vetoes:
            edges[veto.graph] += veto.edges
        self._graphs.veto(name, edges)
        return vetoes

    def restore(self, name: str) -> int:
        """Undo `reject`, even if the study is gone. It gives the number of vetoes lifted."""
        if not (lifted := self._graphs.veto(name, dict.fromkeys(self._graphs.names(), ()))):
            self.load(name)  # a misspelt name is an error
        return lifted

    def _work(self, study: Study) -> Iterator[tuple[Standing, list[Task]]]:
        for rater in self._store.raters(study):
            tasks = self._store.tasks(rater)
            yield standing(study.protocol, rater, tasks), tasks

    def _rater(self, study: str, name: str) -> Rater:
        raters = {rater.name.casefold(): rater for rater in self._store.raters(self.load(study))}
        if name.casefold() not in raters:
            raise unknown_name("rater", name, (rater.name for rater in raters.values()))
        return raters[name.casefold()]

    def _codes(self, study: Study, cultures: Iterable[str]) -> list[str]:
        held = {rater.culture: rater.culture_name for rater in self._store.raters(study)}
        wanted = [self._cultures.require(name) for name in cultures]
        if absent := next((culture for culture in wanted if culture.code not in held), None):
            raise InputError(f"{study.name} has no {absent.name}, only {', '.join(held.values())}.")
        return list(dict.fromkeys(culture.code for culture in wanted) or held)
