"""A workspace's guides, kept in step with their documents in the knowledge base."""

import dataclasses
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from folkways.cultures import Culture, Cultures
from folkways.cultures.languages import require_language
from folkways.cultures.wording import default_name
from folkways.errors import FolkwaysError, InputError, require_at_least, unknown_name
from folkways.files import protect
from folkways.guides import bundled, checking, cueing, storage, writing
from folkways.guides.asking import ask_each, estimate
from folkways.guides.exchange import read_guides, write_guides
from folkways.guides.model import (
    SOURCE_PREFIX,
    Cueing,
    Guide,
    GuideChange,
    GuideSummary,
    Statement,
    situation_key,
)
from folkways.guides.revision import with_imported, with_verdict, with_written
from folkways.knowledge.base import KnowledgeBase, Names, listed
from folkways.knowledge.bundle import UNCHANGEABLE
from folkways.knowledge.documents import BUNDLED, Document
from folkways.knowledge.policy import Objection, Policy
from folkways.models.calls import Caller
from folkways.models.chat import ChatModel
from folkways.models.limits import Limits
from folkways.progress import OnProgress, silent, staged
from folkways.store import Database

log = logging.getLogger(__name__)

Wanted = Culture | str | Iterable[Culture | str]
"""One or more cultures, or names of guides."""

NO_GUIDES = "You have no guides yet. Run `folkways guide write` or `folkways guide import`."


class Guides:
    """A guide is named like `japan-en`. Its culture's name stands for it in every language.

    A bundled one is named like `bundled:japan-en`, and `bundled` stands for them all. They can be
    read but not changed, and a culture's name means its bundled guide only if you have no other.
    Every change reads and writes a guide in one transaction, so that none undoes another.
    """

    def __init__(
        self,
        db: Database,
        kb: KnowledgeBase,
        policy: Policy,
        cultures: Cultures,
        open_caller: Callable[..., Caller],
    ) -> None:
        self._db, self._kb, self._policy, self._cultures = db, kb, policy, cultures
        self._open_caller = open_caller

    def names(self, guides: Wanted = ()) -> list[str]:
        """The names of these guides, or of all."""
        return [guide.name for guide in self._find(guides)]

    def summaries(self, guides: Wanted = ()) -> list[GuideSummary]:
        """The size, verdicts and models of these guides, or of all, without loading them."""
        names = self.names(guides)
        shipped = map(bundled.summary, self._kb.bundle.named(names))
        return [*shipped, *storage.summaries(self._db, names)]

    def load(self, guide: Culture | str, *, situations: Names = ()) -> Guide:
        """One guide with its statements on these situations or on all, whatever their verdicts."""
        first, *others = found = self._find([guide])
        if others:
            names = " or ".join(one.name for one in found)
            raise InputError(f"{first.culture.name} has several guides. Name one: {names}.")
        whole = self._filled(first)
        held = {situation_key(one.situation): one.situation for one in whole.statements}
        for name in listed(situations):
            if situation_key(name) not in held:
                raise unknown_name("situation", name, filter(None, held.values()))
        keys = set(map(situation_key, listed(situations))) or held
        own = (one for one in whole.statements if situation_key(one.situation) in keys)
        return dataclasses.replace(whole, statements=tuple(own))

    def objections(self, guide: Guide) -> dict[Statement, list[Objection]]:
        """For each statement, every reason why search and grounding do without it."""
        return {
            one: self._policy.objections(guide.document(one), one.review)
            for one in guide.statements
        }

    def served(self, guide: Guide) -> dict[Statement, Document]:
        """The statements that search and grounding use, each as they give it, with corrections."""
        return {
            one: now
            for one in guide.statements
            for now in self._kb.overlay.applied([guide.document(one)])
            if not self._policy.objections(now, one.review)
        }

    def write(
        self,
        cultures: Wanted,
        model: ChatModel | str | None = None,
        *,
        language: str | None = None,
        situations: Names = (),
        statements: int = 7,
        replace: bool = False,
        temperature: float | None = None,
        max_tokens: int | None = None,
        sample: int = 0,
        dry_run: bool = False,
        base_url: str | None = None,
        limits: Limits | None = None,
        on_progress: OnProgress | None = None,
    ) -> GuideChange:
        """Have a model add statements to these cultures' guides. None is used before `check`.

        - `language`: a code, a name, or `native` for each culture's own. By default, English.
        - `situations`: only these, which may be your own. By default, all that are listed.
        - `statements`: the most to ask for on each situation.
        - `replace`: drop what models wrote before on each situation that gets statements now.
          A statement that is written again keeps its verdict, and your own are never dropped.
        - `temperature`, `max_tokens`, `sample`: as in `Workspace.ask`.
        - `dry_run`: call and change nothing, and give as `usage` what the job would need.
        - `base_url`, `limits`: as in `Workspace.caller`.
        """
        require_at_least(1, statements=statements)
        if not (titles := dict.fromkeys(self._to_write(one, language) for one in _each(cultures))):
            raise InputError("Name at least one culture to write a guide for.")
        wanted = writing.situations(listed(situations))
        caller = self._caller(model, base_url, limits, dry_run=dry_run)
        chapters = [
            chapter
            for title in titles
            for chapter in writing.chapters(Guide("", *title), wanted, self._cultures)
        ]
        requests = [
            one.request(statements, temperature=temperature, max_tokens=max_tokens, sample=sample)
            for one in chapters
        ]
        if dry_run:
            sizes = (len(one.situations) * statements * writing.TOKENS_EACH for one in chapters)
            return GuideChange(usage=estimate(caller, requests, sizes, writing.read_page))

        change = GuideChange()
        replies = ask_each(caller, requests, writing.read_page, change, "Writing", on_progress)
        written: dict[tuple[Culture, str], list[Statement]] = defaultdict(list)
        renewed: dict[tuple[Culture, str], set[str]] = defaultdict(set)
        for chapter, reply in zip(chapters, replies, strict=True):
            if reply and (new := chapter.read(reply, caller.model.name, change.left_out)):
                written[title := (chapter.guide.culture, chapter.guide.language)] += new
                unfinished = {new[-1].situation} if reply.is_cut_off else set()
                if replace:
                    renewed[title] |= {one.situation for one in new} - unfinished
        for title, new in written.items():
            with self._db.transaction():
                guide = self._of(*title)
                self._store(guide, with_written(guide, new, renewed[title], change))
        if not change.paused and (bare := [one.name for one, _ in titles.keys() - written.keys()]):
            log.warning("No statement came for %s.", ", ".join(sorted(bare)))
        change.guides = storage.summaries(self._db, [self._of(*one).name for one in written])
        return change

    def check(
        self,
        guides: Wanted,
        model: ChatModel | str | None = None,
        *,
        max_tokens: int | None = None,
        sample: int = 0,
        index: bool = True,
        dry_run: bool = False,
        base_url: str | None = None,
        limits: Limits | None = None,
        on_progress: OnProgress | None = None,
    ) -> GuideChange:
        """Have a second model mark each statement sound, doubtful or stereotyping.

        It is asked about those that no model has checked, and never about what it wrote itself.
        `index` embeds the statements that may now be used. The other keywords are those of `write`.
        """
        if not (wanted := _each(guides)):
            raise InputError("Name at least one guide to check.")
        found = [self._filled(_own(one)) for one in self._find(wanted)]
        caller = self._caller(model, base_url, limits, dry_run=dry_run)
        checker = caller.model.name
        lists = [one for guide in found for one in checking.checklists(guide, checker)]
        waiting = sum(not one.is_checked for guide in found for one in guide.statements)
        if its_own := waiting - sum(len(one.statements) for one in lists):
            problem = (
                f"{checker} wrote {its_own:,} of the statements to check, and cannot check its own "
                "work. Name a second model with --model."
            )
            if not lists:
                raise InputError(problem)
            log.warning("%s", problem)
        requests = [
            one.request(self._cultures, max_tokens=max_tokens, sample=sample) for one in lists
        ]
        if dry_run:
            sizes = (len(one.statements) * checking.TOKENS_EACH for one in lists)
            return GuideChange(usage=estimate(caller, requests, sizes, checking.read_verdicts))

        change = GuideChange()
        replies = ask_each(
            caller, requests, checking.read_verdicts, change, "Checking", on_progress
        )
        verdicts: dict[str, dict[str, Statement]] = defaultdict(dict)
        for checklist, reply in zip(lists, replies, strict=True):
            for one in checklist.read(reply, checker, change.left_out) if reply else ():
                verdicts[checklist.guide.name][one.key] = one
        for guide in found:
            with self._db.transaction():
                now, own = self._filled(guide), verdicts[guide.name]
                judged = [with_verdict(one, own.get(one.key)) for one in now.statements]
                self._store(now, judged)
            changed = len(set(judged) - set(now.statements))
            change.changed += changed
            change.unchanged += len(judged) - changed
        change.guides = storage.summaries(self._db, [guide.name for guide in found])
        if index and (change.changed or not change.paused):
            self._embed([guide.source for guide in found], on_progress)
        return change

    def cue(
        self,
        source: str,
        model: ChatModel | str | None = None,
        *,
        max_tokens: int | None = None,
        sample: int = 0,
        index: bool = True,
        dry_run: bool = False,
        base_url: str | None = None,
        limits: Limits | None = None,
        on_progress: OnProgress | None = None,
    ) -> Cueing:
        """Have a model write two cues for each document that has none, in any source.

        Listed stereotypes and paths get none. The keywords are those of `check`.
        """
        self._kb.require_source(source)
        caller = self._caller(model, base_url, limits, dry_run=dry_run)
        sheets = list(cueing.cue_sheets(self._kb.documents(source=source)))
        requests = [sheet.request(max_tokens=max_tokens, sample=sample) for sheet in sheets]
        work = Cueing(source=source, left=sum(len(sheet.texts) for sheet in sheets))
        if dry_run:
            sizes = (len(sheet.texts) * cueing.TOKENS_EACH for sheet in sheets)
            work.usage = estimate(caller, requests, sizes, cueing.read_cues)
            return work

        replies = ask_each(caller, requests, cueing.read_cues, work, "Writing cues", on_progress)
        cues: dict[str, tuple[str, ...]] = {}
        for sheet, reply in zip(sheets, replies, strict=True):
            cues |= sheet.read(reply, work.left_out) if reply else {}
        if cues:
            self._add_cues(source, cues)
        work.cued, work.left = len(cues), work.left - len(cues)
        if index and (cues or not work.paused):
            self._embed([source], on_progress)
        return work

    def export(
        self, guides: Wanted, target: Path | str | TextIO, *, format: str | None = None
    ) -> None:
        """Write these guides, or with none named all of your own, as jsonl, csv, tsv or xlsx.

        `format` is by default what the file's suffix says. A further `.gz` packs the file.
        """
        target = Path(target) if isinstance(target, str) else target
        if isinstance(target, Path):
            protect(self._db.files, target)
        with self._db.snapshot():
            named = self._find(guides) if _each(guides) else storage.titles(self._db)
            found = [self._filled(one) for one in named]
        if not found:
            raise InputError(NO_GUIDES)
        write_guides(found, target, format)

    def import_(
        self,
        path: Path | str,
        *,
        culture: Culture | str | None = None,
        language: str | None = None,
        replace: bool = False,
        index: bool = True,
        on_progress: OnProgress | None = None,
    ) -> GuideChange:
        """Add a table's statements to their cultures' guides, all or nothing.

        A statement with no verdict is your own word, and is used at once.

        - `culture`, `language`: for rows that name none. By default, the language is guessed.
        - `replace`: make each guide that the file has hold just the file's statements. Without
          it, a file that would change a stored statement is refused.
        - `index`: embed the statements that may be used.
        """
        change = GuideChange()
        found = read_guides(
            Path(path).expanduser(),
            self._cultures,
            change.left_out,
            culture=self._cultures.require(culture) if isinstance(culture, str) else culture,
            language=language and require_language(language),
        )
        guides = []
        with self._db.transaction():
            for title, statements in found.items():
                guides.append(guide := self._of(*title))
                self._store(guide, with_imported(guide, statements, change, replacing=replace))
        change.guides = storage.summaries(self._db, [guide.name for guide in guides])
        if index:
            self._embed([guide.source for guide in guides], on_progress)
        return change

    def remove(self, guide: Culture | str) -> Guide:
        """Remove a guide and its documents, and give what it held. Cached replies stay."""
        with self._db.transaction():
            self._store(found := _own(self.load(guide)), ())
        return found

    def _find(self, wanted: Wanted) -> list[Guide]:
        """These guides, or all, without their statements."""
        stored = [*map(bundled.title, self._kb.bundle.guides), *storage.titles(self._db)]
        found: list[Guide] = []
        for name in _each(wanted):
            if not stored:
                raise InputError(NO_GUIDES)
            if not (own := _named(name, stored)):
                try:
                    culture, language = self._parsed(name)
                except InputError:
                    raise unknown_name("guide", str(name), (one.name for one in stored)) from None
                own = _named(
                    culture.code, [one for one in stored if language in ("", one.language)]
                )
                if not own:
                    flag = language and f" --language {language}"
                    raise InputError(
                        f"{culture.name} has no {'such ' * bool(language)}guide. "
                        f"Run: folkways guide write {culture.code}{flag} --model MODEL"
                    )
            found += own
        return list(dict.fromkeys(found)) or stored

    def _to_write(self, name: Culture | str, language: str | None) -> tuple[Culture, str]:
        """The culture and language that a culture or a guide's name stands for."""
        named = [one for one in storage.titles(self._db) if name in (one.name, one.source)]
        if named:
            culture, own = named[0].culture, named[0].language
        else:
            culture, own = self._parsed(name)
        if language is None:
            return culture, own or "en"
        native = language.lower() == "native"
        code = self._cultures.language(culture) if native else require_language(language)
        if own and own != code:
            raise InputError(f"{name!r} is in {own!r}, not {code!r}. Name its culture instead.")
        return culture, code

    def _parsed(self, name: Culture | str) -> tuple[Culture, str]:
        """A culture, and a language too if the name is like `turkey-en`."""
        if isinstance(name, Culture):
            return name, ""
        try:
            return self._cultures.require(name), ""
        except InputError:
            place, _, language = name.rpartition("-")
            with suppress(InputError):
                if require_language(language) == language:
                    return self._cultures.require(place), language
            raise

    def _of(self, culture: Culture, language: str) -> Guide:
        """The stored guide, or an empty one under a name that is free."""
        stored = storage.titles(self._db)
        for one in stored:
            if (one.culture.code, one.language) == (culture.code, language):
                return self._filled(one)
        name = default_name(culture, language)
        if any(one.name == name for one in stored):  # Georgia is a country, and a state
            name = f"{name.removesuffix(language)}{culture.code.lower()}-{language}"
        return Guide(name, culture, language)

    def _filled(self, guide: Guide) -> Guide:
        if shipped := self._kb.bundle.named([guide.name]):
            statements = bundled.statements(shipped[0])
        else:
            statements = storage.load_statements(self._db, guide.name)
        return dataclasses.replace(guide, statements=statements)

    def _store(self, guide: Guide, statements: Sequence[Statement]) -> None:
        if tuple(statements) == guide.statements:
            return
        storage.save_guide(self._db, dataclasses.replace(guide, statements=tuple(statements)))
        usable = (guide.document(one) for one in statements if not one.review.objections)
        self._kb.replace(guide.source, usable)

    def _add_cues(self, source: str, cues: Mapping[str, tuple[str, ...]]) -> None:
        """A guide's go into its statements, so that an export has them."""
        if not source.startswith(SOURCE_PREFIX):
            self._kb.add_cues(source, cues)
            return
        with self._db.transaction():
            guide = self.load(source)
            cued = [
                dataclasses.replace(one, cues=one.cues or cues.get(one.text, ()))
                for one in guide.statements
            ]
            self._store(guide, cued)

    def _caller(
        self,
        model: ChatModel | str | None,
        base_url: str | None,
        limits: Limits | None,
        *,
        dry_run: bool,
    ) -> Caller:
        if not dry_run:
            with self._db.transaction():  # a read-only copy fails here, before anything is paid
                pass
        return self._open_caller(model, base_url=base_url, limits=None if dry_run else limits)

    def _embed(self, sources: Sequence[str], on_progress: OnProgress | None) -> None:
        held = {one.name for one in self._kb.sources()}
        try:
            for source in filter(held.__contains__, sources):
                report = staged(on_progress or silent, f"Embedding {source}")
                self._kb.index(source=source, on_progress=report)
        except FolkwaysError as error:
            log.warning("Search will go by words until `folkways kb index` has run. %s", error)


def _each(wanted: Wanted) -> list[Culture | str]:
    return [wanted] if isinstance(wanted, Culture | str) else list(wanted)


def _named(name: Culture | str, stored: Sequence[Guide]) -> list[Guide]:
    """By a guide's name or source, or by its culture's code, which needs no definition."""
    if name == BUNDLED:
        return [one for one in stored if one.is_bundled]
    found = [one for one in stored if name in (one.name, one.source, one.culture.code)]
    return [one for one in found if not one.is_bundled] or found


def _own(guide: Guide) -> Guide:
    if guide.is_bundled:
        raise InputError(f"You have no guide of your own to {guide.culture.name}. {UNCHANGEABLE}")
    return guide
