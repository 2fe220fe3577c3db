"""Several runs as one, on the questions that they share, for the analysis and reports to read."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from folkways.errors import InputError
from folkways.evaluation.joining.conditions import Condition, distinct, named
from folkways.evaluation.joining.questions import shared_items
from folkways.evaluation.joining.run import Difference, JoinedRun, Origin, Part, origins_of
from folkways.evaluation.joining.settings import OF_THE_SAMPLE, Setups, differences
from folkways.evaluation.joining.survey import Survey
from folkways.evaluation.records import Record, Run, Task
from folkways.models.limits import Usage

__all__ = ["join"]

TASKS: Mapping[Task, str] = {
    "choice": "multiple choice",
    "short": "short answers",
    "completion": "numeric scores",
    "judged": "a judge's ratings",
}


def join(
    runs: Iterable[Run], records: Callable[[str], Iterable[Record]]
) -> tuple[Run, Iterable[Record]]:
    """One run and its records, to pass to `analyse`. Nothing is stored.

    `records` gives a run's records by its ID, as `ws.runs.records` does. One run stays as it is.
    """
    runs = list({run.id: run for run in runs}.values())
    if not runs:
        raise InputError("Name at least one run.")
    if len(runs) == 1:
        return runs[0], records(runs[0].id)
    if len({run.task for run in runs}) > 1:
        listed = "; ".join(f"{run.id} ({run.benchmark}) has {TASKS[run.task]}" for run in runs)
        raise InputError(f"These runs' scores cannot be compared: {listed}.")

    surveys = [Survey.of(run, records(run.id)) for run in runs]
    shared = dict(zip((run.id for run in runs), shared_items(surveys), strict=True))
    conditions = list(_conditions(surveys, shared))
    differing = differences((one.runs[0], one.setup) for one in conditions)
    joined = _joined(runs, named(distinct(conditions)), differing, len(shared[runs[0].id]))
    labels = {(one.runs[0], one.model, one.typed): one.strategy for one in joined.origins}

    def relabelled(run: Run) -> Iterator[Record]:
        for record in records(run.id):
            item = shared[run.id].get(record.item)
            label = labels.get((run.id, record.model, record.strategy))
            if item is not None and label is not None:
                cluster = surveys[0].clusters[item]
                yield replace(record, strategy=label, item=item, question_id=cluster)

    return joined, chain.from_iterable(map(relabelled, runs))


def _conditions(
    surveys: Sequence[Survey], shared: Mapping[str, Mapping[str, str]]
) -> Iterator[Condition]:
    setups = Setups(surveys)
    for survey in surveys:
        items = shared[survey.run.id]
        for origin in origins_of(survey.run):
            answers = survey.answers[origin.model, origin.strategy]
            yield Condition(
                model=origin.model,
                strategy=origin.strategy,
                runs=origin.runs,
                setup=setups.of(survey, origin.model, origin.strategy),
                answers={items[own]: answers[own] for own in items if own in answers},
            )


def _joined(
    runs: Sequence[Run], origins: Sequence[Origin], differing: Sequence[Difference], items: int
) -> JoinedRun:
    models = _each(run.models for run in runs)
    typed = _each(run.strategies for run in runs)
    strategies = _each([one.strategy for one in origins if one.typed == label] for label in typed)
    parts = tuple(
        Part(
            id=run.id,
            benchmark=run.benchmark,
            created=run.created,
            complete=run.complete,
            items=run.items,
            left_out=max(run.items - items, 0),
            settings=run.settings,
            provenance=run.provenance,
        )
        for run in runs
    )
    return JoinedRun(
        id="+".join(run.id for run in runs),
        benchmark=" and ".join(_each([run.benchmark] for run in runs)),
        task=runs[0].task,
        metrics=_each(run.metrics for run in runs),
        shares=_each(run.shares for run in runs),
        evidence_metrics=_each(run.evidence_metrics for run in runs),
        judge=" and ".join(_each([run.judge] for run in runs if run.judge)) or None,
        models=models,
        strategies=strategies,
        scoring=_common([run.scoring for run in runs]),
        items=items,
        settings=_common([run.settings for run in runs]),
        provenance=_common([run.provenance for run in runs]),
        warnings=(*_caveats(parts, differing, items), *_warnings(runs)),
        complete=all(run.complete for run in runs),
        usage=sum((run.usage for run in runs), Usage()),
        parts=parts,
        differences=tuple(differing),
        origins=tuple(
            sorted(
                origins, key=lambda one: (models.index(one.model), strategies.index(one.strategy))
            )
        ),
    )


def _caveats(parts: Sequence[Part], differing: Sequence[Difference], items: int) -> Iterator[str]:
    if cuts := [f"{p.left_out:,} of {p.items:,} in run {p.id}" for p in parts if p.left_out]:
        left_out = ", ".join(cuts)
        yield f"Only the items that every run has are counted: {items:,}. Left out: {left_out}."
    if settings := [one.setting for one in differing if one.setting not in OF_THE_SAMPLE]:
        yield (
            f"The runs differ in {', '.join(settings)}. A change between rows from different runs "
            "may be due to that."
        )


def _warnings(runs: Sequence[Run]) -> Iterator[str]:
    """Each once, and with its runs unless it is true of them all."""
    for warning in _each(run.warnings for run in runs):
        own = [run.id for run in runs if warning in run.warnings]
        yield warning if len(own) == len(runs) else f"In {' and '.join(own)}: {warning}"


def _each(groups: Iterable[Iterable[str]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(chain.from_iterable(groups)))


def _common(mappings: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The entries that no run contradicts."""
    return {
        name: value
        for mapping in mappings
        for name, value in mapping.items()
        if all(other.get(name, value) == value for other in mappings)
    }
