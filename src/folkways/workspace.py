"""The facade that library users hold."""

import dataclasses
import os
import shutil
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from platformdirs import user_data_path

from folkways.config import LONGEST_TIMEOUT, TEMPLATE, read_config
from folkways.cultures import Culture, Cultures
from folkways.cultures.languages import require_language
from folkways.errors import InputError, WorkspaceError
from folkways.models.budget import Budget
from folkways.models.chat import Message
from folkways.models.connection import Server
from folkways.models.limits import Limits, Usage
from folkways.models.prices import Price
from folkways.models.providers import Providers
from folkways.store import Database

if TYPE_CHECKING:
    from folkways.evaluation.records import Run
    from folkways.evaluation.runs import Runs
    from folkways.graph.extraction import Extraction, RoundProgress
    from folkways.graph.model import Graph
    from folkways.graph.plan import Plan
    from folkways.graph.vectors import ActionVectors
    from folkways.grounding.pipeline import Pipeline
    from folkways.grounding.trace import Answer, Trace
    from folkways.knowledge.base import KnowledgeBase
    from folkways.knowledge.documents import Hit
    from folkways.knowledge.graphs import Graphs
    from folkways.models.calls import Caller
    from folkways.studies.studies import Studies

T = TypeVar("T")

DATABASE = "folkways.db"
SETTINGS = "folkways.toml"


def workspace_folder(path: Path | str | None) -> Path:
    folder = path or os.environ.get("FOLKWAYS_WORKSPACE") or user_data_path("folkways")
    return Path(folder).expanduser().absolute()


class Workspace:
    """A folder that holds graphs, a knowledge base, cached replies and runs.

    It is `path`, else `$FOLKWAYS_WORKSPACE`, else the user's data directory, and is made on first
    use. One object may be shared by any number of threads. `timeout` takes the place of the one
    in folkways.toml: the seconds that a model's server may stay silent.
    """

    def __init__(self, path: Path | str | None = None, *, timeout: float | None = None) -> None:
        if timeout is not None and not 0 < timeout <= LONGEST_TIMEOUT:
            raise InputError(f"timeout must be above 0 and at most {LONGEST_TIMEOUT:,} seconds.")
        self.path = workspace_folder(path)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise WorkspaceError(
                f"Cannot make the workspace {self.path}: {error.strerror}. "
                "Choose another folder with --workspace."
            ) from error
        self.db = Database(self.path / DATABASE)
        settings = self.path / SETTINGS
        with suppress(OSError), settings.open("x", encoding="utf-8") as file:
            file.write(TEMPLATE)
        self.config = config = read_config(settings)
        self.cultures = Cultures(config.cultures)
        self.providers = Providers(
            self.db,
            {name: Server(**vars(server)) for name, server in config.servers.items()},
            {name: Price(p.input, p.output) for name, p in config.prices.items()},
            timeout=timeout or config.timeout,
        )
        self._parts: dict[str, Any] = {}
        self._lock = threading.RLock()

    def __repr__(self) -> str:
        return f"Workspace({str(self.path)!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.db.close()

    def copy(self, folder: Path | str, *, writable: bool = False) -> "Workspace":
        """Copy the workspace as it is now, even while it is in use.

        Any number of servers can share a read-only copy, from a read-only disk too.
        """
        folder = Path(folder).expanduser()
        partial = folder / ".partial"  # what a killed copy leaves is no reason to refuse the next
        if folder.exists() and (folder.is_file() or set(folder.iterdir()) - {partial}):
            raise InputError(f"{folder} is not empty. Name a new folder for the copy.")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        try:
            self.db.copy_to(partial / DATABASE, read_only=not writable)
            if (self.path / SETTINGS).exists():
                shutil.copyfile(self.path / SETTINGS, partial / SETTINGS)
            for file in sorted(partial.iterdir()):
                file.replace(folder / file.name)
        finally:
            shutil.rmtree(partial)
        return Workspace(folder)

    @property
    def kb(self) -> "KnowledgeBase":
        """The knowledge base: add, index, list and remove sources."""
        from folkways.knowledge.base import KnowledgeBase

        return self._part(
            KnowledgeBase,
            self.db,
            self.cultures,
            embedder=self.config.embedder,
            open_embedder=self.providers.embedder,
        )

    @property
    def graphs(self) -> "Graphs":
        """The graphs: load, list, import, export and remove them."""
        from folkways.knowledge.graphs import Graphs

        return self._part(Graphs, self.db, self.kb, self.cultures, self._objection)

    @property
    def pipeline(self) -> "Pipeline":
        """The grounding pipeline behind `search`, `ground`, `ask` and `story`."""
        from folkways.grounding.pipeline import Pipeline

        return self._part(Pipeline, self.kb, self.cultures, search=self.config.search)

    @property
    def runs(self) -> "Runs":
        """Evaluation runs: list, load and rescore them."""
        from folkways.evaluation.runs import Runs

        parts = self.db, self.pipeline, self.kb, self.graphs, self.cultures
        return self._part(Runs, *parts, self.caller)

    @property
    def studies(self) -> "Studies":
        """Rating studies: create, follow, export and analyse them."""
        from folkways.studies.studies import Studies

        return self._part(Studies, self.db, self.graphs, self.runs, self.cultures)

    def caller(
        self,
        model: str | None = None,
        *,
        base_url: str | None = None,
        limits: Limits | None = None,
        budget: Budget | None = None,
        cache: bool = True,
        keep_web: bool = False,
    ) -> "Caller":
        """A cached, budgeted way to call `model`, or the default model of `folkways.toml`."""
        from folkways.models.calls import Caller

        name = model or self.config.model
        if not name:
            raise InputError(
                "No model is named. Pass --model, such as openai:gpt-4o or "
                f"local:google/flan-t5-base, or set `model` in {self.path / SETTINGS}."
            )
        chat, tariff = self.providers.chat(name, base_url), self.providers.tariff(name)
        cache = cache and not self.db.read_only
        return Caller(
            self.db,
            chat,
            tariff=tariff,
            limits=limits,
            budget=budget,
            cache=cache,
            keep_web=keep_web,
        )

    def extract(
        self,
        culture: Culture | str,
        model: str | None = None,
        *,
        base_url: str | None = None,
        limits: Limits | None = None,
        on_progress: Callable[["RoundProgress"], None] | None = None,
        **settings: Any,
    ) -> "Extraction":
        """Draw customs out of a model, and add them to a graph. `settings` are those of `plan`."""
        from folkways.graph.extraction import Extractor

        caller = self.caller(model, base_url=base_url, limits=limits)
        plan = self.plan(culture, caller.model.name, **settings)
        vectors = self._action_vectors(plan, base_url if settings.get("embedder") else None)
        extractor = Extractor(plan, self.graphs.start_of(plan), caller, vectors, on_progress)
        extraction, growth = extractor.run(), extractor.growth
        if extraction.paused and plan.replace and plan.name in self.graphs:
            waiting = f"The stored {plan.name!r} stays as it is until the new one is complete."
            return dataclasses.replace(extraction, paused=f"{extraction.paused} {waiting}")
        if not (growth.replies and extraction.graph.assertions):
            return extraction
        return dataclasses.replace(extraction, graph=self.graphs.grow(growth))

    def estimate(
        self,
        culture: Culture | str,
        model: str | None = None,
        *,
        base_url: str | None = None,
        **settings: Any,
    ) -> Usage:
        """The calls, tokens and cost that `extract` would still need. It calls no chat model."""
        from folkways.graph.estimate import estimate

        caller = self.caller(model, base_url=base_url, limits=Limits(max_calls=0))
        plan = self.plan(culture, caller.model.name, **settings)
        vectors = self._action_vectors(plan, base_url if settings.get("embedder") else None)
        return estimate(plan, self.graphs.start_of(plan), caller, vectors)

    def plan(
        self,
        culture: Culture | str,
        model: str,
        *,
        graph: str | None = None,
        language: str = "en",
        taxonomy: Path | str = "paper",
        topics: Sequence[str] = (),
        subtopics: Sequence[str] = (),
        depth: int = 3,
        embedder: str | None = None,
        replace: bool = False,
        **recipe: Any,
    ) -> "Plan":
        """Settle what an extraction will do. `recipe` holds the other fields of `Recipe`.

        A graph that was made with other settings is refused, unless `replace` discards it.
        """
        from folkways.graph.plan import Plan, Recipe, default_name, paper_embedder
        from folkways.graph.taxonomy import Taxonomy

        culture = culture if isinstance(culture, Culture) else self.cultures.require(culture)
        native = language.lower() == "native"
        language = self.cultures.language(culture) if native else require_language(language)
        if embedder == "paper":
            embedder = paper_embedder(language)
        return Plan(
            name=graph or default_name(culture, language),
            culture=culture,
            culture_name=self.cultures.name_in(culture, language),
            language=language,
            recipe=Recipe(model=model, embedder=embedder or self.kb.embedder_name, **recipe),
            depths=dict.fromkeys(Taxonomy.load(taxonomy).select(topics, subtopics), depth),
            replace=replace,
        )

    def search(
        self,
        query: str,
        culture: Culture | str | None = None,
        n: int = 5,
        retriever: str = "default",
        **filters: Any,
    ) -> list["Hit"]:
        """The best `n` documents about `culture`, or about the cultures that the query names."""
        return self.pipeline.search(query, culture=culture, n=n, retriever=retriever, **filters)

    def ground(self, messages: Sequence[Message], **options: Any) -> "Trace":
        """Add evidence to a conversation, for your own client to send. It calls no chat model."""
        return self.pipeline.ground(messages, **options)

    def ask(
        self,
        question: str,
        model: str | None = None,
        *,
        base_url: str | None = None,
        keep_web: bool = False,
        **options: Any,
    ) -> "Answer":
        """Answer a question under a `strategy`, with citations and a trace."""
        caller = self.caller(model, base_url=base_url, keep_web=keep_web)
        return self.pipeline.ask(question, caller, **options)

    def story(
        self,
        subtopic: str,
        model: str | None = None,
        *,
        base_url: str | None = None,
        keep_web: bool = False,
        **options: Any,
    ) -> "Answer":
        """Write a short story on a subtopic in a `culture`, under a `strategy`."""
        caller = self.caller(model, base_url=base_url, keep_web=keep_web)
        return self.pipeline.story(subtopic, caller, **options)

    def verify(
        self,
        name: str,
        model: str | None = None,
        *,
        base_url: str | None = None,
        limits: Limits | None = None,
        **options: Any,
    ) -> "Graph":
        """Check a graph's assertions against independent evidence, and keep the verdicts."""
        from folkways.grounding.verify import verify

        graph = self.graphs.load(name)
        caller = self.caller(model, base_url=base_url, limits=limits)
        return self.graphs.add_verdicts(name, verify(graph, self.pipeline, caller, **options))

    def evaluate(self, benchmark: str, **options: Any) -> "Run":
        """Cross `models` with `strategies` on a benchmark."""
        return self.runs.evaluate(benchmark, **options)

    def same_action(self, a: str, b: str, language: str = "en") -> bool:
        """Whether the default merge joins two wordings without asking a chat model."""
        from folkways.graph.wording import same_action

        return same_action(a, b, language=language)

    def _objection(self, hit: "Hit") -> str | None:
        return self.pipeline.retriever.objection(hit)

    def _action_vectors(self, plan: "Plan", base_url: str | None) -> "ActionVectors":
        """`base_url` moves an `openai:` embedder. One of another provider has its own server."""
        from folkways.graph.vectors import ActionVectors

        name = plan.recipe.embedder
        moved = base_url if name.startswith("openai:") else None
        return ActionVectors(self.db, self.providers.embedder(name, moved))

    def _part(self, make: Callable[..., T], *arguments: Any, **options: Any) -> T:
        """Each part is made once, on first use, so that a command imports only what it needs."""
        with self._lock:
            if make.__name__ not in self._parts:
                self._parts[make.__name__] = make(*arguments, **options)
            part: T = self._parts[make.__name__]
            return part
