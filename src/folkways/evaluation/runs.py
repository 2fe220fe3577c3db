"""Evaluation runs: make, list, load and rescore them."""

import hashlib
import json
import logging
import platform
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any, Literal

from folkways.cultures import Cultures
from folkways.errors import InputError
from folkways.evaluation.benchmarks import parse_benchmark
from folkways.evaluation.benchmarks.base import Benchmark, named_cultures
from folkways.evaluation.controls import Controls
from folkways.evaluation.dataset import Dataset, sha256
from folkways.evaluation.evidence import EvidenceScorer
from folkways.evaluation.items import Item
from folkways.evaluation.job import Callers, Job
from folkways.evaluation.leaks import leak_warnings
from folkways.evaluation.records import EVIDENCE_METRICS, NO_MODEL, Record, Run, Scoring
from folkways.evaluation.scorers import Grader
from folkways.evaluation.settings import Evaluation, read_experiment
from folkways.evaluation.solver import Solver
from folkways.evaluation.storage import RunStore
from folkways.evaluation.wholes import parts_of
from folkways.graph.graphs import Graphs
from folkways.grounding.pipeline import Pipeline
from folkways.grounding.strategies import Strategy
from folkways.knowledge.base import KnowledgeBase
from folkways.knowledge.policy import Policy
from folkways.models.calls import Caller
from folkways.models.chat import ChatModel
from folkways.models.limits import Limits
from folkways.progress import OnProgress
from folkways.registry import checked
from folkways.resources import overrides_digest, package_digest, resource
from folkways.store import Database

log = logging.getLogger(__name__)

PACKAGES = ("folkways", "openai", "onnxruntime", "torch", "transformers")
ID_LENGTH = 8
NO_JUDGE = "none"

Models = str | ChatModel | Sequence[str | ChatModel]
Strategies = str | Strategy | Sequence[str | Strategy]


class Runs:
    """A workspace's evaluation runs."""

    def __init__(
        self,
        db: Database,
        pipeline: Pipeline,
        kb: KnowledgeBase,
        policy: Policy,
        graphs: Graphs,
        cultures: Cultures,
        open_caller: Callable[..., Caller],
    ) -> None:
        self._store = RunStore(db)
        self._pipeline, self._kb, self._graphs, self._cultures = pipeline, kb, graphs, cultures
        self._policy, self._open_caller = policy, open_caller

    def evaluate(
        self,
        benchmark: str | Benchmark,
        *,
        data: Path | str | None = None,
        models: Models = (),
        strategies: Strategies | None = None,
        split: Literal["dev", "test"] | None = None,
        limit: int | None = None,
        seed: int = 0,
        shuffle: bool = False,
        scoring: Scoring | None = None,
        temperature: float | None = None,
        max_tokens: int | None = None,
        judge: str | ChatModel | None = None,
        keep_web: bool = False,
        controls: bool = False,
        base_url: str | None = None,
        limits: Limits | None = None,
        on_progress: OnProgress | None = None,
    ) -> Run:
        """Put a benchmark to every model under every strategy, and keep the run.

        - `benchmark`: A name with any settings, such as `normad:context=country`, or an object.
        - `data`: The benchmark's file, or a folder that holds it. By default it is downloaded.
        - `models`: Names or objects. By default, the model of `folkways.toml`, but a benchmark
          that scores the evidence, such as `chats`, then calls none.
        - `strategies`: Labels or objects. No two may have the same label. By default `vanilla` and
          `auto`, or with no model `auto` alone.
        - `split`: Ask only `dev`, a fixed third of the questions, or only `test`, the rest. Of the
          sets that come with `chats`, it picks one: by default `test`.
        - `limit`: Ask only a stratified sample of this size.
        - `seed`: Decides the sample and the shuffle.
        - `shuffle`: Put each question's options in another order.
        - `scoring`: `likelihood` or `generate`. By default, whichever each model supports.
        - `temperature`: By default 0, and 0.5 for stories.
        - `max_tokens`: The cap on each reply.
        - `judge`: Rates stories and graphs. By default the first model; `none` rates nothing.
        - `keep_web`: Keep the replies of `search-native`, which a provider's terms may forbid.
        - `controls`: Add the rows `wrong-culture` and `evidence-only` to a multiple-choice run.
        - `base_url`: The server of the models that are given by name.
        - `limits`: The budget and the rate, for all of the models together.
        - `on_progress`: Called as the run advances.

        `Paused` means that the budget is reached or a batch is awaited. The same call then goes
        on with the same run.
        """
        choices = {
            "benchmark": benchmark,
            "data": data,
            "models": models,
            "strategies": strategies,
            "split": split,
            "limit": limit,
            "seed": seed,
            "shuffle": shuffle,
            "scoring": scoring,
            "temperature": temperature,
            "max_tokens": max_tokens,
            "judge": judge,
            "keep_web": keep_web,
            "controls": controls,
        }
        callers = Callers(self._open_caller, base_url=base_url, limits=limits)
        run = self._carry_out(Evaluation.of(choices), callers, on_progress)
        callers.finish()
        return run

    def experiment(
        self,
        path: Path | str,
        *,
        benchmark: str | Benchmark | None = None,
        data: Path | str | None = None,
        models: Models | None = None,
        strategies: Strategies | None = None,
        split: Literal["dev", "test"] | None = None,
        limit: int | None = None,
        seed: int | None = None,
        shuffle: bool | None = None,
        scoring: Scoring | None = None,
        temperature: float | None = None,
        max_tokens: int | None = None,
        judge: str | ChatModel | None = None,
        keep_web: bool | None = None,
        controls: bool | None = None,
        base_url: str | None = None,
        limits: Limits | None = None,
        on_progress: OnProgress | None = None,
    ) -> Iterator[Run]:
        """Carry out the runs of an experiment's file, and yield each as it finishes.

        The keywords are those of `evaluate`, and one that is given overrides the file in every
        run. But `data` is the folder in which each run looks for its own files.

        A run that lacks something, such as its data, lets the others go on. Its error comes last.
        """
        overrides = {
            "benchmark": benchmark,
            "data": data,
            "models": models,
            "strategies": strategies,
            "split": split,
            "limit": limit,
            "seed": seed,
            "shuffle": shuffle,
            "scoring": scoring,
            "temperature": temperature,
            "max_tokens": max_tokens,
            "judge": judge,
            "keep_web": keep_web,
            "controls": controls,
        }
        callers = Callers(self._open_caller, base_url=base_url, limits=limits)
        evaluations = read_experiment(Path(path), overrides)
        refusals = []
        for number, evaluation in enumerate(evaluations, 1):
            log.info("Run %d of %d: %s", number, len(evaluations), evaluation.label)
            try:
                run = self._carry_out(evaluation, callers, on_progress)
            except InputError as error:
                log.warning("This run is left out. %s", error)
                refusals.append(f"{evaluation.label}: {error}")
                continue
            if run.complete:
                yield run
        callers.finish()
        if refusals:
            raise InputError(
                f"Runs left out: {len(refusals)} of {len(evaluations)}. The first is {refusals[0]}"
            )

    def load(self, run_id: str | None = None) -> Run:
        """The run whose ID begins with `run_id`, or else the latest."""
        return self._store.load(self._store.find(run_id))

    def records(self, run_id: str | None = None) -> Iterator[Record]:
        """Every answer of a run, with its prompt, evidence and score. By default, the latest's."""
        return self._store.records(self._store.find(run_id))

    def rescore(self, run_id: str | None = None, *, benchmark: Benchmark | None = None) -> Run:
        """Score a run's kept replies again with its benchmark's scorer. No chat model is called.

        Pass the `benchmark` if the run was made with an object that no name stands for.
        """
        run = self.load(run_id)
        grader = Grader((benchmark or _benchmark_of(run)).scorer, run.evidence_metrics)
        changed, has_options = [], True
        for record in self.records(run.id):  # a scorer that fails halfway changes nothing
            has_options &= bool(record.options)
            if (graded := grader.grade(record)) != record:
                changed.append(graded)
        self._store.keep(run.id, changed)
        if run.judge is None and not grader.ask_judge and grader.metrics != run.metrics:
            self._store.set_metrics(run.id, grader.task(has_options=has_options), grader.metrics)
        return self.load(run.id)

    def list(self) -> Sequence[Run]:
        """Every run, the latest first."""
        return [self._store.load(run_id) for run_id in self._store.ids()]

    def _carry_out(
        self, evaluation: Evaluation, callers: Callers, on_progress: OnProgress | None
    ) -> Run:
        carry_out = self._ask if evaluation.benchmark.asks_models else self._rate
        return carry_out(evaluation, callers, on_progress)

    def _ask(self, evaluation: Evaluation, callers: Callers, on_progress: OnProgress | None) -> Run:
        """Have the models answer the benchmark's items, and score what they say."""
        benchmark, keep_web = evaluation.benchmark, evaluation.settings.keep_web
        opened = (callers.open(model, keep_web=keep_web) for model in evaluation.models)
        models = list(dict.fromkeys(opened))
        if not models and (needy := [one for one in evaluation.strategies if one.calls_model]):
            label, task = needy[0].label, needy[0].calls_model
            raise InputError(f"{label} has a model {task}. Name one with --model.")
        dataset = self._dataset(evaluation)
        items = dataset.select(checked(benchmark.items(dataset), Item, benchmark))
        solvers = self._solvers(evaluation, models, items)
        strategies = list({one.strategy.label: one.strategy for one in solvers}.values())
        evidence_metrics = EVIDENCE_METRICS if benchmark.scores_evidence else ()
        grader = Grader(benchmark.scorer, evidence_metrics)
        judge = _judge(evaluation, models[0], callers) if models and grader.ask_judge else None

        warnings = [*filter(None, [benchmark.caveat]), *dataset.remarks]
        warnings += leak_warnings(items, self._kb.documents())
        unread = [item.id for item in items if item.evidence_only and item.expect]
        if models and unread and not all(item.evidence_only for item in items):
            warnings.append(
                f"Items not put to a model, as their patterns could not read a reply in their "
                f"language: {len(unread):,} (first: {unread[0]}). Their evidence is scored."
            )
        if judge in models:
            warnings.append("The judge also wrote texts here, and models favour their own work.")
        run = _new_run(
            evaluation,
            map(_content, items),
            task=grader.task(has_options=all(item.options for item in parts_of(items))),
            models=tuple(caller.model.name for caller in models) or (NO_MODEL,),
            strategies=tuple(strategy.label for strategy in strategies),
            items=len(items),
            judge=judge.model.name if judge else None,
            metrics=grader.metrics if judge or not grader.ask_judge else (),
            shares=grader.shares,
            evidence_metrics=evidence_metrics,
            warnings=tuple(warnings),
            provenance=self._provenance(dataset, models, strategies, judge),
        )
        job = Job(run, grader, store=self._store, callers=callers, on_progress=on_progress)
        with job.kept(len(items) * len(solvers)):
            job.answer(items, solvers, self._pipeline)
            job.judge(judge)
        return job.run

    def _solvers(
        self, evaluation: Evaluation, models: Sequence[Caller], items: Sequence[Item]
    ) -> Sequence[Solver]:
        """For each model, if there is any, one for each strategy and control."""
        settings, evidence, controls = evaluation.settings, None, None
        if evaluation.benchmark.scores_evidence:
            evidence = EvidenceScorer(items, self._kb, self._policy)
        if settings.controls:
            controls = Controls(parts_of(items), self._kb, settings.seed)
        callers: Sequence[Caller | None] = models or [None]
        solvers = []
        for caller in callers:
            solvers += [Solver(caller, one, evidence=evidence) for one in evaluation.strategies]
            solvers += controls.solvers(caller) if controls else []
        return solvers

    def _rate(
        self, evaluation: Evaluation, callers: Callers, on_progress: OnProgress | None
    ) -> Run:
        """Have a judge rate texts that are already written. Their authors stand for the models."""
        model = evaluation.judge or evaluation.models[0]
        judge = callers.open(model, keep_web=evaluation.settings.keep_web)
        dataset = self._dataset(evaluation)
        records = evaluation.benchmark.written(dataset)
        grader = Grader(evaluation.benchmark.scorer)
        authors = Counter(record.model for record in records)
        run = _new_run(
            evaluation,
            ([record.item, record.reply] for record in records),
            task="judged",
            models=tuple(authors),
            strategies=(records[0].strategy,),
            items=max(authors.values()),
            judge=judge.model.name,
            metrics=grader.metrics,
            shares=grader.shares,
            warnings=tuple(dataset.remarks),
            provenance={"endpoints": _endpoints([judge])},
        )
        job = Job(run, grader, store=self._store, callers=callers, on_progress=on_progress)
        with job.kept(len(records)):
            job.add(records)
            job.judge(judge)
        return job.run

    def _dataset(self, evaluation: Evaluation) -> Dataset:
        benchmark, settings = evaluation.benchmark, evaluation.settings
        wanted, split = named_cultures(benchmark.cultures, self._cultures), settings.split
        data = settings.data and settings.data.expanduser()
        if benchmark.bundled and not data:  # the file is the split
            data, split = resource(benchmark.bundled.format(split=split)), None
        return Dataset(
            wanted=wanted,
            files=benchmark.locate(data),
            cultures=self._cultures,
            graphs=self._graphs,
            split=split,
            limit=settings.limit,
            seed=settings.seed,
            shuffle=settings.shuffle or benchmark.shuffles,
        )

    def _provenance(
        self,
        dataset: Dataset,
        models: Sequence[Caller],
        strategies: Sequence[Strategy],
        judge: Caller | None,
    ) -> dict[str, Any]:
        grounds = any(strategy.retrieves for strategy in strategies)
        return {
            "data": {name: sha256(path) for name, path in dataset.files.items()},
            "knowledge_base": self._kb.fingerprint(),
            "documents": self._kb.count(),
            "embedder": self._kb.embedder_name,
            "embedder_endpoint": getattr(self._kb.embedder, "endpoint", "") if grounds else "",
            "endpoints": _endpoints([*models, *filter(None, [judge])]),
            "strategies": {one.label: self._pipeline.definition(one) for one in strategies},
            "contexts": {c.model.name: c.model.context for c in models if grounds},
            "cultures": self._cultures.defined,
        }


def _benchmark_of(run: Run) -> Benchmark:
    try:
        return parse_benchmark(run.benchmark)
    except InputError as error:
        raise InputError(
            f"Cannot rescore run {run.id} without its benchmark. {error} If a plug-in brings it, "
            "load that with --plugin. If it was an object, pass it to `rescore` as benchmark=."
        ) from None


def _judge(evaluation: Evaluation, first: Caller, callers: Callers) -> Caller | None:
    keep_web = evaluation.settings.keep_web
    if not keep_web and any(strategy.web_native for strategy in evaluation.strategies):
        raise InputError(
            "A story cannot be rated without being kept, and a provider's terms may forbid keeping "
            "what its search wrote. Check them and pass --keep-web, or use the strategy 'search'."
        )
    if evaluation.judge == NO_JUDGE:
        return None
    return callers.open(evaluation.judge, keep_web=keep_web) if evaluation.judge else first


def _content(item: Item) -> list[object]:
    asked: list[object] = [item.id, item.question, item.layout, dict(item.options), item.ungrounded]
    asked += map(_content, item.parts)
    return [*asked, item.answer, item.references, item.expect, item.evidence_only]


def _new_run(evaluation: Evaluation, contents: Iterable[object], **known: Any) -> Run:
    """Its ID is a hash of all that decides the results, so a repeated command finds its run."""
    settings = evaluation.settings.model_dump(exclude={"data"})
    if settings["temperature"] is None:
        settings["temperature"] = evaluation.benchmark.temperature
    known["provenance"] |= {"package": package_digest(), "overrides": overrides_digest()}
    run = Run(id="", benchmark=evaluation.label, settings=settings, complete=False, **known)
    digest = hashlib.sha256(json.dumps(asdict(replace(run, warnings=()))).encode())
    for content in contents:
        digest.update(json.dumps(content).encode())
    return replace(
        run,
        id=digest.hexdigest()[:ID_LENGTH],
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        provenance={**run.provenance, "versions": _versions()},
    )


def _endpoints(callers: Iterable[Caller]) -> dict[str, str]:
    return {caller.model.name: caller.model.endpoint for caller in callers}


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for package in PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return versions
