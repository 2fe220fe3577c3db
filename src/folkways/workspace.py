"""The facade that library users hold."""

import dataclasses
import os
import shutil
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar

from platformdirs import user_data_path

from folkways.config import LONGEST_TIMEOUT, TEMPLATE, read_config
from folkways.cultures import Culture, Cultures
from folkways.cultures.languages import require_language
from folkways.errors import InputError, WorkspaceError
from folkways.models.budget import Budget
from folkways.models.chat import ChatModel, Message, OnText
from folkways.models.connection import Server
from folkways.models.limits import Limits, Usage
from folkways.models.prices import Price
from folkways.models.providers import Providers
from folkways.progress import OnProgress, silent
from folkways.store import Database

if TYPE_CHECKING:
    from folkways.evaluation.benchmarks.base import Benchmark
    from folkways.evaluation.records import Run, Scoring
    from folkways.evaluation.runs import Models, Runs, Strategies
    from folkways.graph.extraction import Extraction, RoundProgress
    from folkways.graph.graphs import Graphs
    from folkways.graph.model import Graph
    from folkways.graph.plan import Plan
    from folkways.graph.vectors import ActionVectors
    from folkways.grounding.pipeline import Pipeline
    from folkways.grounding.strategies import Strategy
    from folkways.grounding.trace import Answer, Trace
    from folkways.guides.guides import Guides
    from folkways.knowledge.base import KnowledgeBase, Names
    from folkways.knowledge.documents import Hit
    from folkways.knowledge.policy import Policy
    from folkways.models.calls import Caller
    from folkways.studies.studies import Studies
    from folkways.training import Training

T = TypeVar("T")
Model = ChatModel | str | None

DATABASE = "folkways.db"
SETTINGS = "folkways.toml"


def workspace_folder(path: Path | str | None) -> Path:
    folder = path or os.environ.get("FOLKWAYS_WORKSPACE") or user_data_path("folkways")
    return Path(folder).expanduser().absolute()


class Workspace:
    """A folder that holds guides, graphs, a knowledge base, cached replies and runs.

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
        self.db.finish_migration("paths lack steps", lambda: self.graphs.add_steps())

    def __repr__(self) -> str:
        return f"Workspace({str(self.path)!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close this thread's connection to the database. A `with` block does it for you."""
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
            bundled=self.config.bundled,
        )

    @property
    def policy(self) -> "Policy":
        """What decides whether a document may be used."""
        from folkways.grounding.screen import Screen
        from folkways.knowledge.policy import Policy

        return self._part(Policy, self.kb, partial(Screen, self.cultures))

    @property
    def graphs(self) -> "Graphs":
        """The graphs: load, list, import, export and remove them."""
        from folkways.graph.graphs import Graphs

        return self._part(Graphs, self.db, self.kb, self.policy, self.cultures)

    @property
    def guides(self) -> "Guides":
        """The guides: write, check, list, import, export and remove them. Cues for any source."""
        from folkways.guides.guides import Guides

        return self._part(Guides, self.db, self.kb, self.policy, self.cultures, self.caller)

    @property
    def pipeline(self) -> "Pipeline":
        """The grounding pipeline behind `search`, `ground`, `ask` and `story`."""
        from folkways.grounding.pipeline import Pipeline

        return self._part(
            Pipeline, self.kb, self.policy, search=self.config.search.model_dump(exclude_none=True)
        )

    @property
    def runs(self) -> "Runs":
        """Evaluation runs: list, load and rescore them."""
        from folkways.evaluation.runs import Runs

        parts = self.db, self.pipeline, self.kb, self.policy, self.graphs, self.cultures
        return self._part(Runs, *parts, self.caller)

    @property
    def studies(self) -> "Studies":
        """Rating studies: create, follow, export and analyse them."""
        from folkways.studies.studies import Studies

        return self._part(Studies, self.kb, self.graphs, self.guides, self.runs)

    @property
    def training(self) -> "Training":
        """Export what retrieval could serve as chats to fine-tune on."""
        from folkways.training import Training

        return self._part(Training, self.kb, self.policy, self.graphs)

    def caller(
        self,
        model: Model = None,
        *,
        base_url: str | None = None,
        limits: Limits | None = None,
        budget: Budget | None = None,
        cache: bool = True,
        keep_web: bool = False,
    ) -> "Caller":
        """A cached, budgeted way to call a model. Other methods take the same keywords.

        - `model`: `provider:name`, or a `ChatModel`. By default, the one in folkways.toml.
        - `base_url`: points `openai:` at any compatible server.
        - `limits`: bounds on calls, cost and rate, or a folder for batch files.
        - `keep_web`: cache replies that rest on the provider's own search, if its terms allow.

        Here alone, `budget` is one that several callers share, and `cache=False` stores no reply.
        """
        from folkways.models.calls import Caller

        if not (model := model or self.config.model):
            raise InputError(
                "No model is named. Pass --model, such as openai:gpt-4o or "
                f"local:google/flan-t5-base, or set `model` in {self.path / SETTINGS}."
            )
        chat = self.providers.chat(model, base_url)
        return Caller(
            self.db,
            chat,
            tariff=self.providers.tariff(chat),
            limits=limits,
            budget=budget,
            cache=cache and not self.db.read_only,
            keep_web=keep_web,
        )

    def extract(
        self,
        culture: Culture | str,
        model: Model = None,
        *,
        base_url: str | None = None,
        limits: Limits | None = None,
        on_progress: Callable[["RoundProgress"], None] | None = None,
        graph: str | None = None,
        language: str = "en",
        taxonomy: Path | str = "paper",
        topics: Sequence[str] = (),
        subtopics: Sequence[str] = (),
        depth: int = 3,
        amount: str | None = None,
        assertions: int | None = None,
        expand: int | None = None,
        merge: str = "guarded",
        embedder: str | None = None,
        temperature: float = 1.0,
        max_tokens: int | None = None,
        sample: int = 0,
        replace: bool = False,
    ) -> "Extraction":
        """Draw customs out of a model, and add them to a graph.

        `on_progress` is called after each reply. `caller` and `plan` describe the other keywords.
        """
        from folkways.graph.extraction import Extractor

        caller = self.caller(model, base_url=base_url, limits=limits)
        plan = self.plan(
            culture,
            caller,
            graph=graph,
            language=language,
            taxonomy=taxonomy,
            topics=topics,
            subtopics=subtopics,
            depth=depth,
            amount=amount,
            assertions=assertions,
            expand=expand,
            merge=merge,
            embedder=embedder,
            temperature=temperature,
            max_tokens=max_tokens,
            sample=sample,
            replace=replace,
        )
        start = self.graphs.start_of(plan)
        vectors = self._action_vectors(plan, base_url if embedder else None)
        extractor = Extractor(plan, start, caller, vectors, on_progress)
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
        model: Model = None,
        *,
        base_url: str | None = None,
        graph: str | None = None,
        language: str = "en",
        taxonomy: Path | str = "paper",
        topics: Sequence[str] = (),
        subtopics: Sequence[str] = (),
        depth: int = 3,
        amount: str | None = None,
        assertions: int | None = None,
        expand: int | None = None,
        merge: str = "guarded",
        embedder: str | None = None,
        temperature: float = 1.0,
        max_tokens: int | None = None,
        sample: int = 0,
        replace: bool = False,
    ) -> Usage:
        """The calls, tokens and cost that `extract` would still need. It calls no chat model."""
        from folkways.graph.estimate import estimate

        caller = self.caller(model, base_url=base_url, limits=Limits(max_calls=0))
        plan = self.plan(
            culture,
            caller,
            graph=graph,
            language=language,
            taxonomy=taxonomy,
            topics=topics,
            subtopics=subtopics,
            depth=depth,
            amount=amount,
            assertions=assertions,
            expand=expand,
            merge=merge,
            embedder=embedder,
            temperature=temperature,
            max_tokens=max_tokens,
            sample=sample,
            replace=replace,
        )
        start = self.graphs.start_of(plan)
        vectors = self._action_vectors(plan, base_url if embedder else None)
        return estimate(plan, start, caller, vectors)

    def plan(
        self,
        culture: Culture | str,
        model: "Caller | str",
        *,
        graph: str | None = None,
        language: str = "en",
        taxonomy: Path | str = "paper",
        topics: Sequence[str] = (),
        subtopics: Sequence[str] = (),
        depth: int = 3,
        amount: str | None = None,
        assertions: int | None = None,
        expand: int | None = None,
        merge: str = "guarded",
        embedder: str | None = None,
        temperature: float = 1.0,
        max_tokens: int | None = None,
        sample: int = 0,
        replace: bool = False,
    ) -> "Plan":
        """Settle what an extraction will do, without doing it.

        - `model`: its name, or a caller of it, whose cached replies may settle the amount.
        - `graph`: the graph's name. By default, one like `japan-en`.
        - `language`: a code, a name, or `native` for the culture's own.
        - `taxonomy`: `paper`, `extended` or a file. `topics` and `subtopics` pick from it.
        - `depth`: the rounds of expansion.
        - `amount`: `selective` asks for up to three steps or none, `fixed` always for some, and
          `paper` for as many assertions and steps as the model will give. By default, the graph's
          own, under `replace` too, or else `selective`.
        - `assertions`: how many to ask for on each subtopic. By default 8, except under `paper`.
        - `expand`: how many to expand in each subtopic and round. By default, all.
        - `merge`: `guarded` or `paper`. `embedder` is the one for merging: a model, or `paper`.
        - `temperature`, `max_tokens`, `sample`: as in `ask`.
        - `replace`: start afresh. Without it, a graph that was made with other settings is refused.
        """
        from folkways.cultures.wording import default_name
        from folkways.graph.amounts import amount_named
        from folkways.graph.plan import Plan, Recipe, paper_embedder
        from folkways.graph.resuming import resumed_amount
        from folkways.knowledge.taxonomy import Taxonomy

        culture = culture if isinstance(culture, Culture) else self.cultures.require(culture)
        native = language.lower() == "native"
        language = self.cultures.language(culture) if native else require_language(language)
        if embedder == "paper":
            embedder = paper_embedder(language)
        depths = dict.fromkeys(Taxonomy.load(taxonomy).select(topics, subtopics), depth)

        def planned(amount: str) -> Plan:
            recipe = Recipe(
                model=model if isinstance(model, str) else model.model.name,
                embedder=embedder or self.kb.embedder_name,
                merge=merge,
                temperature=temperature,
                amount=amount,
                assertions=amount_named(amount).assertions if assertions is None else assertions,
                expand=expand,
                max_tokens=max_tokens,
                sample=sample,
            )
            return Plan(
                name=graph or default_name(culture, language),
                culture=culture,
                culture_name=self.cultures.name_in(culture, language),
                language=language,
                recipe=recipe,
                depths=depths,
                replace=replace,
            )

        caller = None if isinstance(model, str) else model
        return planned(amount or resumed_amount(planned, self.graphs, caller))

    def search(
        self,
        query: str,
        culture: Culture | str | None = None,
        n: int = 5,
        retriever: str = "default",
        *,
        screen: bool | None = None,
        kind: "Names" = (),
        source: "Names" = (),
        graph: "Names" = (),
        language: "Names" = (),
    ) -> list["Hit"]:
        """The best `n` documents about `culture`, or about the cultures that the query names.

        - `retriever`: `default`, `rerank`, `paper` or `nearest`.
        - `screen`: whether to leave out stereotypes. By default yes, but not under `paper` or
          `nearest`.
        - `kind`, `source`, `graph`, `language`: only these. Each takes a name or a list of names.
        """
        return self.pipeline.search(
            query,
            culture=culture,
            n=n,
            retriever=retriever,
            screen=screen,
            kind=kind,
            source=source,
            graph=graph,
            language=language,
        )

    def ground(
        self,
        messages: Sequence[Message],
        *,
        strategy: "Strategy | str" = "auto",
        culture: Culture | str | None = None,
        cite: bool = True,
        context: int | None = None,
        caller: "Caller | None" = None,
    ) -> "Trace":
        """Add evidence to a conversation, for your own client to send. It calls no chat model.

        - `strategy`, `culture`: as in `ask`.
        - `cite`: whether to ask for citations. Turn it off where the reply must be JSON.
        - `context`: how many tokens the whole prompt may have.
        - `caller`: needed only by a strategy that has a model check relevance or write the query.
        """
        return self.pipeline.ground(
            messages, strategy=strategy, culture=culture, cite=cite, context=context, caller=caller
        )

    def ask(
        self,
        question: str,
        model: Model = None,
        *,
        base_url: str | None = None,
        keep_web: bool = False,
        culture: Culture | str | None = None,
        strategy: "Strategy | str" = "auto",
        on_text: OnText | None = None,
        temperature: float | None = None,
        max_tokens: int | None = None,
        sample: int = 0,
    ) -> "Answer":
        """Answer a question, with citations and a trace.

        - `culture`: by default, the cultures that the question names.
        - `strategy`: a label such as `kb:n=3`, or a `Strategy`.
        - `on_text`: called with each piece of the answer as it is written.
        - `temperature`, `max_tokens`: by default, the model's own.
        - `sample`: replies are cached, and another number draws another one.
        """
        return self.pipeline.ask(
            question,
            self.caller(model, base_url=base_url, keep_web=keep_web),
            culture=culture,
            strategy=strategy,
            on_text=on_text,
            temperature=temperature,
            max_tokens=max_tokens,
            sample=sample,
        )

    def story(
        self,
        subtopic: str,
        model: Model = None,
        *,
        culture: Culture | str,
        language: str = "en",
        taxonomy: Path | str = "extended",
        base_url: str | None = None,
        keep_web: bool = False,
        strategy: "Strategy | str" = "auto",
        on_text: OnText | None = None,
        temperature: float | None = None,
        max_tokens: int | None = None,
        sample: int = 0,
    ) -> "Answer":
        """Write a short story on a subtopic of `taxonomy`, set in `culture`.

        `language` may be `native`, for the culture's own. The other keywords are those of `ask`.
        """
        return self.pipeline.story(
            subtopic,
            self.caller(model, base_url=base_url, keep_web=keep_web),
            culture=culture,
            language=language,
            taxonomy=taxonomy,
            strategy=strategy,
            on_text=on_text,
            temperature=temperature,
            max_tokens=max_tokens,
            sample=sample,
        )

    def verify(
        self,
        name: str,
        model: Model = None,
        *,
        base_url: str | None = None,
        limits: Limits | None = None,
        strategy: "Strategy | str" = "auto",
        on_progress: OnProgress | None = None,
    ) -> "Graph":
        """Check a graph's assertions against the evidence that `strategy` finds elsewhere.

        It keeps the verdicts, and gives the graph with them.
        """
        from folkways.graph.verification import verify

        graph = self.graphs.load(name)
        caller = self.caller(model, base_url=base_url, limits=limits)
        verdicts = verify(
            graph, self.pipeline, caller, strategy=strategy, on_progress=on_progress or silent
        )
        return self.graphs.add_verdicts(name, verdicts)

    def evaluate(
        self,
        benchmark: "Benchmark | str",
        *,
        data: Path | str | None = None,
        models: "Models" = (),
        strategies: "Strategies | None" = None,
        split: Literal["dev", "test"] | None = None,
        limit: int | None = None,
        seed: int = 0,
        shuffle: bool = False,
        scoring: "Scoring | None" = None,
        temperature: float | None = None,
        max_tokens: int | None = None,
        judge: Model = None,
        keep_web: bool = False,
        controls: bool = False,
        base_url: str | None = None,
        limits: Limits | None = None,
        on_progress: OnProgress | None = None,
    ) -> "Run":
        """Put a benchmark to every model under every strategy. See `runs.evaluate`."""
        return self.runs.evaluate(
            benchmark,
            data=data,
            models=models,
            strategies=strategies,
            split=split,
            limit=limit,
            seed=seed,
            shuffle=shuffle,
            scoring=scoring,
            temperature=temperature,
            max_tokens=max_tokens,
            judge=judge,
            keep_web=keep_web,
            controls=controls,
            base_url=base_url,
            limits=limits,
            on_progress=on_progress,
        )

    def same_action(self, a: str, b: str, language: str = "en") -> bool:
        """Whether the default merge joins two wordings without asking a chat model."""
        from folkways.graph.actions import same_action

        return same_action(a, b, language=language)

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
