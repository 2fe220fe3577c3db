"""`folkways graph verify`."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from folkways.cli import shared
from folkways.cli.limits import with_limits
from folkways.cli.progress import progress
from folkways.cli.shared import note, show, show_json

if TYPE_CHECKING:
    from folkways.models.limits import Limits


@with_limits
def verify(
    name: Annotated[str, typer.Argument(help="The graph.")],
    model: shared.ModelOption = None,
    strategy: Annotated[
        str, typer.Option(help="How evidence is found: auto, kb or search, with any settings.")
    ] = "auto",
    base_url: shared.BaseUrlOption = None,
    timeout: shared.TimeoutOption = None,
    limits: "Limits | None" = None,
    workspace: shared.WorkspaceOption = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Check each assertion against independent documents or the web.

    A contradicted assertion stays in the graph, and is kept out of search and grounding.
    """
    from folkways.graph.verification import STATUSES

    with shared.open_workspace(workspace, timeout) as ws, progress() as report:
        graph = ws.verify(
            name, model, base_url=base_url, limits=limits, strategy=strategy, on_progress=report
        )
    found = Counter[str](verdict.status for verdict in graph.verdicts.values())
    counts = {status: found[status] for status in STATUSES.values()}
    counts["unchecked"] = len(graph.assertions) - len(graph.verdicts)
    if as_json:
        verdicts = [edge._asdict() | vars(verdict) for edge, verdict in graph.verdicts.items()]
        show_json({"graph": graph.name, **counts, "verdicts": verdicts})
        return
    for edge, verdict in graph.verdicts.items():
        if verdict.status == "contradicted":
            show(f"Contradicted: {edge.head} -{edge.relation}-> {edge.tail}")
            for passage in verdict.evidence:
                show(f"    {passage['text']} ({passage['address'] or passage['source']})")
    show(f"{graph.name}: " + ", ".join(f"{n:,} {status}" for status, n in counts.items() if n))
    note("The verdicts are model-labelled. --json lists each with its evidence.")
