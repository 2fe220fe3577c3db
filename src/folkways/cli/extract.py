"""`folkways extract`."""

import shlex
from collections import Counter
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from folkways.cli.limits import with_limits
from folkways.cli.progress import progress
from folkways.cli.shared import (
    BaseUrlOption,
    DryRunOption,
    JsonOption,
    MaxTokensOption,
    ModelOption,
    SampleOption,
    TimeoutOption,
    WorkspaceOption,
    note,
    open_workspace,
    show,
    show_json,
)
from folkways.cli.work import show_estimate

if TYPE_CHECKING:
    from folkways.graph.extraction import Extraction
    from folkways.models.limits import Limits


@with_limits
def extract(
    culture: Annotated[str, typer.Argument(help="A country, a region, or a people you define.")],
    model: ModelOption = None,
    graph: Annotated[
        str | None, typer.Option(metavar="NAME", help="The graph's name. Default: like japan-en.")
    ] = None,
    language: Annotated[str, typer.Option(help="A code, a name, or `native`.")] = "en",
    topic: Annotated[list[str] | None, typer.Option(help="Only this topic. Repeatable.")] = None,
    subtopic: Annotated[
        list[str] | None, typer.Option(help="Only this subtopic. Repeatable.")
    ] = None,
    taxonomy: Annotated[str, typer.Option(help="`paper`, `extended`, or a file.")] = "paper",
    depth: Annotated[int, typer.Option(min=0, help="Rounds of expansion.")] = 3,
    amount: Annotated[
        str | None,
        typer.Option(
            help="`selective`: up to three steps, or none. `fixed`: always some. `paper`: as many "
            "assertions and steps as the model will give. Default: the graph's own, or `selective`."
        ),
    ] = None,
    assertions: Annotated[
        int | None,
        typer.Option(
            min=1, help="How many to ask for a subtopic. Default: 8, except with --amount paper."
        ),
    ] = None,
    expand: Annotated[
        int | None,
        typer.Option(min=0, help="How many to expand a subtopic and round. Default: all."),
    ] = None,
    merge: Annotated[str, typer.Option(help="`guarded` or `paper`.")] = "guarded",
    embedder: Annotated[
        str | None, typer.Option(help="For merging: a model, or `paper`. Default: the workspace's.")
    ] = None,
    temperature: Annotated[float, typer.Option(min=0, help="For sampling.")] = 1.0,
    max_tokens: MaxTokensOption = None,
    sample: SampleOption = 0,
    replace: Annotated[
        bool, typer.Option("--replace", help="Start the graph afresh. Default: add to it.")
    ] = False,
    dry_run: DryRunOption = False,
    limits: "Limits | None" = None,
    base_url: BaseUrlOption = None,
    timeout: TimeoutOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Draw an if-then graph of a culture's customs out of a model."""
    ws = open_workspace(workspace, timeout)
    settings: dict[str, Any] = {
        "base_url": base_url,
        "graph": graph,
        "language": language,
        "topics": topic or (),
        "subtopics": subtopic or (),
        "taxonomy": taxonomy,
        "depth": depth,
        "amount": amount,
        "assertions": assertions,
        "expand": expand,
        "merge": merge,
        "embedder": embedder,
        "temperature": temperature,
        "max_tokens": max_tokens,
        "sample": sample,
        "replace": replace,
    }
    if dry_run:
        show_estimate(ws.estimate(culture, model, **settings), as_json)
        return
    with progress() as report:
        extraction = ws.extract(culture, model, limits=limits, on_progress=report, **settings)
    _show_extraction(extraction, as_json)


def _show_extraction(extraction: "Extraction", as_json: bool) -> None:
    graph = extraction.graph
    rejects = Counter(reject.reason for reject in graph.rejects)
    if as_json:
        show_json(
            {
                "graph": graph.name,
                "culture": graph.culture.code,
                "language": graph.language,
                "assertions": len(graph.assertions),
                "merges": len(graph.merges),
                "rejects": rejects,
                "complete": not extraction.paused and not extraction.failed_calls,
                "paused": extraction.paused,
                "failed_calls": extraction.failed_calls,
                **asdict(extraction.usage),
            }
        )
    elif graph.assertions:
        so_far = " so far" if extraction.paused else ""
        merges = f"{len(graph.merges):,} merges"
        show(f"{graph.name}: {len(graph.assertions):,} assertions{so_far}, {merges}")
        if rejects:
            show("Rejected: " + ", ".join(f"{n:,} {reason}" for reason, n in rejects.most_common()))
        show(f"Used: {extraction.usage}")
    note(extraction.paused or f"See it with: folkways graph paths {shlex.quote(graph.name)}")
