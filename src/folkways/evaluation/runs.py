"""Evaluation runs: make, list, load and rescore them."""

import hashlib
import json
import logging
import platform
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from folkways.cultures import Cultures
from folkways.errors import InputError
from folkways.evaluation.answering import record_of
from folkways.evaluation.benchmarks import parse_benchmark
from folkways.evaluation.benchmarks.base import Benchmark, named_cultures
from folkways.evaluation.benchmarks.continuations import Continuations
from folkways.evaluation.benchmarks.graphs import GraphQuality
from folkways.evaluation.calls import Calls
from folkways.evaluation.dataset import load_dataset
from folkways.evaluation.grading import grade
from folkways.evaluation.items import Item, in_sample_order
from folkways.evaluation.job import Job
from folkways.evaluation.judge import CRITERIA
from folkways.evaluation.leaks import find_leaks
from folkways.evaluation.plans import NO_JUDGE, Plan, read_experiment
from folkways.evaluation.records import Record, Run
from folkways.evaluation.similarity import CompletionScorer
from folkways.evaluation.storage import RunStore
from folkways.grounding.pipeline import Pipeline
from folkways.grounding.strategies import Strategy
from folkways.knowledge.base import KnowledgeBase
from folkways.knowledge.graphs import Graphs
from folkways.models.calls import Caller
from folkways.models.limits import Limits
from folkways.progress import OnProgress
from folkways.resources import overrides_digest, package_digest
from folkways.store import Database

log = logging.getLogger(__name__)

PACKAGES = ("folkways", "openai", "onnxruntime", "torch", "transformers")
ID_LENGTH = 8


class Runs:
    def __init__(
        self,
        db: Database,
        pipeline: Pipeline,
        kb: KnowledgeBase,
        graphs: Graphs,
        cultures: Cultures,
        open_caller: Callable[..., Caller],
    ) -> None:
        self._store = RunStore(db)
        self._pipeline, self._kb, self._graphs, self._cultures = pipeline, kb, graphs, cultures
        self._open_caller = open_caller

    def evaluate(
        self,
        benchmark: str,
        *,
        base_url: str | None = None,
        limits: Limits | None = None,
        on_progress: OnProgress | None = None,
        **settings: Any,
    ) -> Run:
        """Cross `models` with `strategies` on a benchmark. `Plan` lists the settings.

        `Paused` means that the budget is reached or a batch is awaited. The same call then goes
        on with the same run.
        """
        calls = Calls(self._open_caller, base_url=base_url, limits=limits)
        run = self._carry_out(Plan.of(benchmark=benchmark, **settings), calls, on_progress)
        calls.finish()
        return run

    def experiment(
        self,
        path: Path | str,
        *,
        base_url: str | None = None,
        limits: Limits | None = None,
        on_progress: OnProgress | None = None,
        **settings: Any,
    ) -> Iterator[Run]:
        """Each run of an experiment's file as it finishes. The settings override the file's.

        A run that lacks something, such as its data, lets the others go on. Its error comes last.
        """
        calls = Calls(self._open_caller, base_url=base_url, limits=limits)
        plans = read_experiment(Path(path), settings)
        refusals = []
        for number, plan in enumerate(plans, 1):
            log.info("Run %d of %d: %s", number, len(plans), plan.benchmark)
            try:
                run = self._carry_out(plan, calls, on_progress)
            except InputError as error:
                log.warning("This run is left out. %s", error)
                refusals.append(f"{plan.benchmark}: {error}")
                continue
            if run.complete:
                yield run
        calls.finish()
        if refusals:
            raise InputError(
                f"Runs left out: {len(refusals)} of {len(plans)}. The first is {refusals[0]}"
            )

    def load(self, run_id: str | None = None) -> Run:
        """The run whose ID begins so, or with no ID the latest."""
        return self._store.load(self._store.find(run_id))

    def records(self, run_id: str | None = None) -> Iterator[Record]:
        return self._store.records(self._store.find(run_id))

    def rescore(self, run_id: str | None = None) -> Run:
        """Read every kept reply again with today's rules. It calls no model."""
        run = self.load(run_id)
        self._store.keep(run.id, (grade(record, run) for record in self.records(run.id)))
        return self.load(run.id)

    def _carry_out(self, plan: Plan, calls: Calls, on_progress: OnProgress | None) -> Run:
        benchmark = parse_benchmark(plan.benchmark)
        if isinstance(benchmark, GraphQuality):
            return self._rate_graphs(benchmark, plan, calls, on_progress)
        return self._put_questions(benchmark, plan, calls, on_progress)

    def _put_questions(
        self, benchmark: Benchmark, plan: Plan, calls: Calls, on_progress: OnProgress | None
    ) -> Run:
        strategies = [Strategy.parse(label) for label in plan.strategies]
        opened = (calls.caller(model, keep_web=plan.keep_web) for model in plan.models or [None])
        callers = list(dict.fromkeys(opened))
        judge = _story_judge(plan, callers[0], calls) if benchmark.kind == "judged" else None
        dataset = load_dataset(benchmark, plan, self._cultures)
        scorer = _completion_scorer(benchmark)
        items = dataset.items

        grounds = any(strategy.retrieves for strategy in strategies)
        warnings = [*dataset.warnings, *self._leak_warnings(items)]
        if judge in callers:
            warnings.append("The judge also wrote stories here, and models favour their own work.")
        run = _new_run(
            benchmark,
            plan,
            items,
            models=tuple(caller.model.name for caller in callers),
            strategies=plan.strategies,
            items=len(items),
            judge=judge.model.name if judge else None,
            metrics=CRITERIA["stories"] if judge else scorer.metrics if scorer else (),
            warnings=tuple(warnings),
            provenance={
                "data": dataset.hashes,
                "knowledge_base": self._kb.fingerprint(),
                "documents": self._kb.count(),
                "embedder": self._kb.embedder_name,
                "embedder_endpoint": getattr(self._kb.embedder, "endpoint", "") if grounds else "",
                "endpoints": _endpoints([*callers, *filter(None, [judge])]),
                "strategies": {one.label: self._pipeline.definition(one) for one in strategies},
                "contexts": {c.model.name: c.model.context for c in callers if grounds},
                "cultures": self._cultures.defined,
            },
        )
        job = Job(run, store=self._store, calls=calls, on_progress=on_progress)
        with job.kept(len(items) * len(callers) * len(strategies)):
            job.answer(
                items,
                callers=callers,
                strategies=strategies,
                pipeline=self._pipeline,
                scorer=scorer,
            )
            if judge:
                job.judge(judge)
        return job.run

    def _rate_graphs(
        self, benchmark: GraphQuality, plan: Plan, calls: Calls, on_progress: OnProgress | None
    ) -> Run:
        """Each graph stands where a model does in other runs, and the model is the judge."""
        judge = calls.caller(plan.judge or next(iter(plan.models), None), keep_web=plan.keep_web)
        if plan.split:
            raise InputError("A graph has no dev and test parts. Remove --split.")
        size = plan.limit or benchmark.sample_size
        wanted = named_cultures(benchmark.cultures, self._cultures)
        graphs = map(self._graphs.load, benchmark.names or self._graphs.names())
        narrator = self._graphs.narrator
        samples = {
            graph.name: in_sample_order(benchmark.texts(graph, narrator(graph)), plan.seed)[:size]
            for graph in graphs
            if not wanted or graph.culture in wanted
        }
        if not (texts := [item for sample in samples.values() for item in sample]):
            raise InputError(
                f"There are no {benchmark.unit} to rate. `folkways graph list` shows the graphs."
            )
        run = _new_run(
            benchmark,
            plan,
            texts,
            models=tuple(samples),
            strategies=(benchmark.unit,),
            items=max(map(len, samples.values())),
            judge=judge.model.name,
            metrics=CRITERIA[benchmark.unit],
            provenance={"endpoints": _endpoints([judge])},
        )
        job = Job(run, store=self._store, calls=calls, on_progress=on_progress)
        with job.kept(len(texts)):
            job.add(
                record_of(
                    item, model=name, strategy=benchmark.unit, reply=item.question, status="scored"
                )
                for name, sample in samples.items()
                for item in sample
            )
            job.judge(judge)
        return job.run

    def _leak_warnings(self, items: Iterable[Item]) -> Iterator[str]:
        secrets = (secret for item in items for secret in item.secrets)
        for source, count in find_leaks(secrets, self._kb.documents()).items():
            yield (
                f"The knowledge base holds this benchmark's own text, in {count:,} of the "
                f"documents of {source!r}. That leak can inflate grounded scores: remove the "
                "source, or leave it out with a strategy's source= setting."
            )

    def list(self) -> Sequence[Run]:
        """The latest first."""
        return [self._store.load(run_id) for run_id in self._store.ids()]


def _story_judge(plan: Plan, first: Caller, calls: Calls) -> Caller | None:
    if not plan.keep_web and any(Strategy.parse(label).web_native for label in plan.strategies):
        raise InputError(
            "A story cannot be rated without being kept, and a provider's terms may forbid keeping "
            "what its search wrote. Check them and pass --keep-web, or use the strategy 'search'."
        )
    if plan.judge == NO_JUDGE:
        return None
    return calls.caller(plan.judge, keep_web=plan.keep_web) if plan.judge else first


def _completion_scorer(benchmark: Benchmark) -> CompletionScorer | None:
    if not isinstance(benchmark, Continuations) or benchmark.task != "completion":
        return None
    encoder = None if benchmark.bertscore == "none" else benchmark.bertscore
    return CompletionScorer(embedder=benchmark.similarity, encoder=encoder, layer=benchmark.layer)


def _new_run(benchmark: Benchmark, plan: Plan, asked: Sequence[Item], **known: Any) -> Run:
    """Its ID is a hash of all that decides the results, so a repeated command finds its run."""
    settings = plan.model_dump(exclude={"benchmark", "data", "models", "strategies", "judge"})
    if plan.temperature is None:
        settings["temperature"] = benchmark.temperature
    known["provenance"] |= {"package": package_digest(), "overrides": overrides_digest()}
    run = Run(
        id="",
        benchmark=plan.benchmark,
        task=benchmark.kind,
        settings=settings,
        complete=False,
        **known,
    )
    digest = hashlib.sha256(json.dumps(asdict(replace(run, warnings=()))).encode())
    for item in asked:
        digest.update(json.dumps([item.id, item.question, item.layout, item.options]).encode())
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
