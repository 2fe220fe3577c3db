"""`folkways eval`: run benchmarks, list the runs, and score them again."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from folkways.cli.limits import with_limits
from folkways.cli.progress import progress
from folkways.cli.shared import (
    BaseUrlOption,
    JsonOption,
    TimeoutOption,
    WorkspaceOption,
    note,
    open_workspace,
    show,
    show_json,
    show_table,
)
from folkways.errors import FolkwaysError, ModelError

if TYPE_CHECKING:
    from folkways.evaluation.records import Run
    from folkways.models.limits import Limits
    from folkways.workspace import Workspace

app = typer.Typer(help="Measure whether grounding helps.", no_args_is_help=True)


@app.command("run")
@with_limits
def run_benchmark(
    benchmark: Annotated[
        str,
        typer.Argument(
            help="blend, blend-short, culturalbench, normad, stereotypes, indoculture, "
            "arabculture, stories, graphs, chats, mcq or a plug-in's, with any settings after a "
            "colon; or an experiment's .toml file."
        ),
    ],
    data: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="The benchmark's file or folder. Default: download it."),
    ] = None,
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model", "-m", help="Repeatable. Default: `model` in folkways.toml; for chats, none."
        ),
    ] = None,
    strategies: Annotated[
        list[str] | None,
        typer.Option(
            "--strategy", "-s", help="Repeatable. Default: vanilla and auto; with no model, auto."
        ),
    ] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, help="Ask only a seeded, stratified sample of this size.")
    ] = None,
    split: Annotated[
        str | None,
        typer.Option(
            metavar="dev|test", help="A third to tune on, or the rest. For chats, which set."
        ),
    ] = None,
    seed: Annotated[int | None, typer.Option(help="For samples and shuffles. Default: 0.")] = None,
    shuffle: Annotated[bool, typer.Option("--shuffle", help="Shuffle the options.")] = False,
    controls: Annotated[
        bool, typer.Option("--controls", help="Add the rows wrong-culture and evidence-only.")
    ] = False,
    scoring: Annotated[
        str | None,
        typer.Option(metavar="likelihood|generate", help="Default: what each model supports."),
    ] = None,
    temperature: Annotated[
        float | None, typer.Option(min=0, help="Default: 0, and 0.5 for stories.")
    ] = None,
    max_tokens: Annotated[int | None, typer.Option(min=1, help="The cap on each reply.")] = None,
    judge: Annotated[
        str | None,
        typer.Option(metavar="MODEL|none", help="Rates stories. Default: the first model."),
    ] = None,
    keep_web: Annotated[
        bool, typer.Option("--keep-web", help="Keep search-native's replies, if its terms allow.")
    ] = False,
    base_url: BaseUrlOption = None,
    timeout: TimeoutOption = None,
    limits: "Limits | None" = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Cross models with strategies on a benchmark. Repeat the command to resume it."""
    ws = open_workspace(workspace, timeout)
    options: dict[str, Any] = {
        "data": data,
        "models": models or None,
        "strategies": strategies or None,
        "limit": limit,
        "split": split,
        "seed": seed,
        "shuffle": shuffle or None,
        "controls": controls or None,
        "scoring": scoring,
        "temperature": temperature,
        "max_tokens": max_tokens,
        "judge": judge,
        "keep_web": keep_web or None,
        "base_url": base_url,
        "limits": limits,
    }
    if benchmark.lower().endswith(".toml") and "=" not in Path(benchmark).name:
        _run_experiment(ws, benchmark, options, as_json=as_json)
        return
    with progress() as report:
        run = ws.runs.evaluate(benchmark, on_progress=report, **options)
    _show_run(ws, run, as_json=as_json)
    _require_replies(run)


def _run_experiment(ws: "Workspace", path: str, options: dict[str, Any], *, as_json: bool) -> None:
    """The runs that finished are shown, whatever stops the others."""
    runs: list[Run] = []
    stop = None
    try:
        with progress() as report:
            for run in ws.runs.experiment(path, on_progress=report, **options):
                runs.append(run)
    except FolkwaysError as error:
        stop = error
    if not as_json:
        for run in runs:
            _show_run(ws, run, as_json=False)
    elif runs:
        results = [_as_json(ws, run) for run in runs]
        show_json({"experiment": path, "complete": stop is None, "runs": results})
    if stop:
        raise stop
    for run in runs:
        _require_replies(run)


@app.command("list")
def list_runs(as_json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """List the runs, the latest first."""
    runs = open_workspace(workspace).runs.list()
    if as_json:
        show_json([{"run": run.id, **vars(run)} for run in runs])
    elif not runs:
        note("There are no runs yet. Make one with `folkways eval run`.")
    else:
        columns = ["Run", "Started", "Benchmark", "Items", "Models", "Strategies", "State"]
        show_table(columns, map(_summary, runs))


@app.command()
def rescore(
    run_id: Annotated[
        str | None, typer.Argument(metavar="[RUN]", help="Default: the latest run.")
    ] = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Score a run's kept replies again with its benchmark's scorer. No chat model is called."""
    ws = open_workspace(workspace)
    _show_run(ws, ws.runs.rescore(run_id), as_json=as_json)


def _show_run(ws: "Workspace", run: "Run", *, as_json: bool) -> None:
    from folkways.cli.report import show_analysis
    from folkways.evaluation.analysis import analyse

    if as_json:
        show_json(_as_json(ws, run))
    else:
        show_analysis(analyse(run, ws.runs.records(run.id)))
        show()


def _as_json(ws: "Workspace", run: "Run") -> dict[str, Any]:
    """Whoever pipes this to a program still sees the analysis's warnings, on standard error."""
    from folkways.evaluation.analysis import analyse

    analysis = analyse(run, ws.runs.records(run.id))
    for warning in analysis.warnings:
        if warning not in run.warnings:  # those were given as it ran
            note(f"Warning: {warning}")
    return {"run": run.id, **vars(run), "results": analysis.results, "warnings": analysis.warnings}


def _require_replies(run: "Run") -> None:
    asked = [result for result in run.results if result.asked]
    if asked and all(result.counts["failed"] == result.asked for result in asked):
        raise ModelError(f"Every call of run {run.id} failed, so it measured nothing.")


def _summary(run: "Run") -> list[object]:
    failed = sum(result.counts["failed"] for result in run.results)
    state = "unfinished" if not run.complete else f"{failed:,} failed" if failed else "finished"
    started = run.created[:16].replace("T", " ")
    models, strategies = " ".join(run.models), " ".join(run.strategies)
    return [run.id, started, run.benchmark, f"{run.items:,}", models, strategies, state]
