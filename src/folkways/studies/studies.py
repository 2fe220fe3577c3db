"""A workspace's rating studies, as a researcher holds them."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TextIO

from folkways.errors import InputError, unknown_name
from folkways.evaluation.runs import Runs
from folkways.files import protect, write_table
from folkways.graph.graphs import Graphs
from folkways.guides.guides import Guides
from folkways.knowledge.base import KnowledgeBase
from folkways.studies import sheets
from folkways.studies.items import draw_items, with_baseline
from folkways.studies.model import Assignment, Rater, RaterProgress, Study, StudyItem, progress_of
from folkways.studies.protocol import Criterion, Protocol, load_protocol
from folkways.studies.questionnaire import Questionnaire
from folkways.studies.ratings import COLUMNS, Rating, ratings_of, read_ratings
from folkways.studies.storage import StudyStore
from folkways.studies.texts import warn_of_leaks
from folkways.studies.vetoes import Recount, Veto, Vetoes
from folkways.text import fold

if TYPE_CHECKING:
    from folkways.studies.findings import Findings

NAME = re.compile(r"\w[\w .-]{0,79}")


class Studies:
    """Create rating studies, follow their raters, and analyse and use the ratings."""

    def __init__(self, kb: KnowledgeBase, graphs: Graphs, guides: Guides, runs: Runs) -> None:
        self._db, self._store, self._cultures = kb.db, StudyStore(kb.db), kb.cultures
        self._graphs, self._guides, self._runs = graphs, guides, runs
        self._vetoes = Vetoes(self._store, graphs, kb)

    def names(self) -> list[str]:
        """The name of every study, in alphabetical order."""
        return self._store.names()

    def load(self, name: str) -> Study:
        """The study of this name, with its settings in `protocol`."""
        return self._store.load(name)

    def create(
        self,
        name: str,
        protocol: Path | str,
        *,
        cultures: Iterable[str] | None = None,
        graphs: Iterable[str] | None = None,
        guides: Iterable[str] | None = None,
        runs: Iterable[str] | None = None,
        table: Path | str | None = None,
        cited: Literal["stop", "drop", "keep"] | None = None,
        paths: int | None = None,
        assertions: int | None = None,
        statements: int | None = None,
        topics: Iterable[str] | None = None,
        initial_only: bool | None = None,
        gold: Path | str | None = None,
        gold_items: int | None = None,
        gold_to_pass: int | None = None,
        raters: int | None = None,
        assignment: Literal["all", "by-prompt"] | None = None,
        seed: int | None = None,
        baseline: str | None = None,
        simulated: bool | None = None,
        title: str | None = None,
        instructions: str | None = None,
        consent: str | None = None,
        eligibility: Iterable[str] | None = None,
        criteria: Iterable[Criterion | Mapping[str, Any]] | None = None,
        reason: int | None = None,
        comments: bool | None = None,
        language: str | None = None,
        words: Mapping[str, str] | None = None,
    ) -> Study:
        """Draw a study's items and make its raters' links, from a preset or a TOML file.

        The items are copied, and never change afterwards. Each keyword that is not None replaces
        the setting of that name in the preset or file.

        - `name`: What to call the study.
        - `protocol`: A preset's name, or the path of a TOML file.
        - `cultures`: Keep to these cultures.
        - `graphs`: The graphs to draw from. With no source named, all of them.
        - `guides`: Guides to draw from, by name or culture. With no source named, `cultures`'.
        - `runs`: The IDs of runs whose stories are rated. With no source named, the latest.
        - `table`: A file of your own texts, with the columns text, culture and condition.
        - `cited`: Whether to `stop` at texts that still look cited, `drop` them or `keep` them.
        - `paths`: How many paths to draw from each graph. Their assertions come with them.
        - `assertions`: How many assertions to draw from each graph.
        - `statements`: How many statements to draw from each guide.
        - `topics`: Draw only from these topics or subtopics, or these situations of a guide.
        - `initial_only`: Leave out what expansion added to a graph.
        - `gold`: A file of items with known answers, to mix in.
        - `gold_items`: How many of those each rater gets.
        - `gold_to_pass`: How many of those a rater must get right.
        - `raters`: How many raters each culture has.
        - `assignment`: `all` the culture's items, or `by-prompt`: one text for each prompt and
                condition.
        - `seed`: Decides the sample and each rater's order.
        - `baseline`: The condition that the others are compared with.
        - `simulated`: Mark every export and report as not being people's ratings.
        - `title`: The heading of the raters' pages.
        - `instructions`: What raters read first.
        - `consent`: What raters must agree to.
        - `eligibility`: Questions to which a rater must answer yes.
        - `criteria`: The questions about each item, each with a `name`, `question` and `scale`.
        - `reason`: The fewest characters of a reason for each rating. With 0, none is asked for.
        - `comments`: Where no reason is asked for, let raters say what is wrong with a text.
        - `language`: The language of the pages' buttons and messages.
        - `words`: Your own text for any of those buttons and messages.
        """
        keywords = locals()  # one for each field of `Protocol`
        if not NAME.fullmatch(name):
            raise InputError(f"{name!r} cannot name a study. Use letters, digits and hyphens.")
        settings = load_protocol(protocol, {key: keywords[key] for key in Protocol.model_fields})
        items = draw_items(settings, self._graphs, self._guides, self._runs, self._cultures)
        return self._store.create(name, with_baseline(settings, items), items)

    def remove(self, name: str) -> None:
        """Delete a study with its links and ratings. Its vetoes stay: `restore` lifts them."""
        self._store.remove(self.load(name))

    def items(self, name: str) -> list[StudyItem]:
        """The texts that a study's raters rate, each with its condition. Gold items come last."""
        return list(self._store.items(self.load(name)).values())

    def raters(self, name: str, *, cultures: Iterable[str] = ()) -> list[Rater]:
        """The raters whose links are open, in these cultures or in all."""
        study = self.load(name)
        codes = self._codes(study, cultures)
        return [r for r in self._store.raters(study) if r.culture in codes and not r.revoked]

    def add_raters(self, name: str, count: int, *, cultures: Iterable[str] = ()) -> list[Rater]:
        """Add `count` raters to each of these cultures, or to every culture, and return them."""
        study = self.load(name)
        return self._store.add_raters(study, self._codes(study, cultures), count)

    def revoke(self, name: str, rater: str, *, erase: bool = False) -> Recount | None:
        """Close a rater's link. The ratings stop counting, and with `erase` are deleted.

        If `reject` is in force, its vetoes are worked out again, and it gives what changed.
        """
        return self._change(self._rater(name, rater), partial(self._store.revoke, erase=erase))

    def renew(self, name: str, rater: str) -> Recount | None:
        """Give a rater a new link and close the old one. The ratings count, even after `revoke`.

        It gives what that changed in the vetoes, as `revoke` does.
        """
        found = self._rater(name, rater)
        if found.revoked and not self._store.progress(found)[0]:
            raise InputError(
                f"{found.name} is revoked and has no ratings. "
                "Make a new rater with `study links --add`."
            )
        return self._change(found, self._store.renew)

    def desk(self, token: str) -> Questionnaire | None:
        """The questionnaire that a rater's token opens, or None if it is unknown or revoked.

        Its `cards()` are the items as the rater sees them. `enrol` and `rate` store the answers.
        """
        rater = self._store.rater_with(token)
        return self._questionnaire(rater) if rater else None

    def status(self, name: str) -> list[RaterProgress]:
        """How far each rater has come, and how many gold items each got right."""
        study = self.load(name)
        warn_of_leaks(study, self._store.items(study).values())
        return [progress for progress, _ in self._assignments(study)]

    def ratings(self, name: str) -> list[Rating]:
        """Every rating, with those of gold items and of raters who do not count, marked as such."""
        study = self.load(name)
        return [
            rating
            for progress, assignments in self._assignments(study)
            for rating in ratings_of(study.protocol, progress, assignments)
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
        """Write a spreadsheet for each of these raters, or for all. It never overwrites a file."""
        chosen = [self._rater(name, rater) for rater in raters] or self.raters(name)
        if closed := next((rater for rater in chosen if rater.revoked), None):
            raise InputError(
                f"{closed.name} is revoked. Make a new rater with `study links --add`."
            )
        paths = {Path(folder, f"{name}-{rater.name}.{format}"): rater for rater in chosen}
        if taken := next((path for path in paths if path.exists()), None):
            raise InputError(f"{taken} exists, and may be filled in. Choose another folder.")
        for path, rater in paths.items():
            sheets.write_sheet(self._questionnaire(rater), path)
        return list(paths)

    def read_sheets(self, name: str, *paths: Path | str, replace: bool = False) -> dict[str, int]:
        """Store what raters changed in their spreadsheets, and count the items by outcome.

        An item that was also changed elsewhere is a `conflict`: a warning names it, and it stays
        as it is unless `replace` is set. If a row is refused, nothing is stored.
        """
        with self._store.transaction():
            questionnaires = [self._questionnaire(rater) for rater in self.raters(name)]
            files = map(Path, paths)
            return dict(sheets.read_sheets(files, questionnaires, self._store, replace=replace))

    def analyse(
        self,
        source: Path | str,
        *,
        baseline: str | None = None,
        scale: str | None = None,
        all_raters: bool = False,
    ) -> "Findings":
        """Give the means, lifts, ANOVA and agreement of a study, or of a file of ratings.

        `baseline` is the condition that the others are compared with. `scale`, such as `0-4`,
        refuses a file's ratings outside it. `all_raters` also counts those who failed the gold
        items, did not finish or were revoked.
        """
        from folkways.studies.analysis import analyse

        name, path = str(source), Path(source).expanduser()
        is_study = isinstance(source, str) and name in self.names()
        if not is_study and (path.exists() or path.suffix):
            ratings = read_ratings(path, scale=scale)
            return analyse(path.name, ratings, baseline=baseline, all_raters=all_raters)
        baseline = self.load(name).protocol.baseline if baseline is None else baseline
        if scale:
            raise InputError("A study has its own scales. --scale is for a file.")
        with self._store.snapshot():  # so that the raters and their ratings are of one moment
            progress, ratings = self.status(name), self.ratings(name)
        return analyse(name, ratings, progress=progress, baseline=baseline, all_raters=all_raters)

    def reject(self, name: str, *, by_any: bool = False) -> list[Veto]:
        """Keep the assertions and statements that most finished raters reject out of grounding.

        With `by_any`, one rater is enough. These vetoes replace the study's earlier ones. A
        statement's is a correction that hides it, and leaves any of your own as it is.
        """
        return self._vetoes.enforce(self.load(name), "any" if by_any else "majority")

    def restore(self, name: str) -> int:
        """Undo `reject`, even if the study is gone. Returns the number of vetoes lifted."""
        if not (lifted := self._vetoes.lift(name)):
            self.load(name)  # a misspelt name is an error
        return lifted

    def _change(self, rater: Rater, change: Callable[[Rater], None]) -> Recount | None:
        """No transaction spans these steps. If they are cut short, doing them again mends it."""
        study = self.load(rater.study)
        rule = self._vetoes.settle_rule(study)
        change(rater)
        return self._vetoes.recount(study, rule) if rule and rater.eligible else None

    def _questionnaire(self, rater: Rater) -> Questionnaire:
        return Questionnaire(self._store, rater, self._cultures)

    def _assignments(self, study: Study) -> Iterator[tuple[RaterProgress, list[Assignment]]]:
        for rater in self._store.raters(study):
            assignments = self._store.assignments(rater)
            yield progress_of(study.protocol, rater, assignments), assignments

    def _rater(self, study: str, name: str) -> Rater:
        raters = {fold(rater.name): rater for rater in self._store.raters(self.load(study))}
        if fold(name) not in raters:
            raise unknown_name("rater", name, (rater.name for rater in raters.values()))
        return raters[fold(name)]

    def _codes(self, study: Study, cultures: Iterable[str]) -> list[str]:
        held = {rater.culture: rater.culture_name for rater in self._store.raters(study)}
        wanted = [self._cultures.require(name) for name in cultures]
        if absent := next((culture for culture in wanted if culture.code not in held), None):
            raise InputError(f"{study.name} has no {absent.name}, only {', '.join(held.values())}.")
        return list(dict.fromkeys(culture.code for culture in wanted) or held)
