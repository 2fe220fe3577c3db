"""`folkways kb export-training`."""

from pathlib import Path
from typing import Annotated

import typer

from folkways.cli.progress import progress
from folkways.cli.shared import (
    JsonOption,
    WorkspaceOption,
    file_or_stdout,
    note,
    open_workspace,
    show_json,
)
from folkways.errors import InputError


def export_training(
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="JSON Lines. Default: print them."),
    ] = None,
    culture: Annotated[
        list[str] | None, typer.Option(help="Only this culture, with its regions and its country.")
    ] = None,
    source: Annotated[
        list[str] | None,
        typer.Option(help="Only this source: a name from `kb list`, or `bundled`."),
    ] = None,
    graph: Annotated[list[str] | None, typer.Option(help="Only this graph.")] = None,
    kind: Annotated[
        list[str] | None, typer.Option(help="Only fact, custom, assertion or path.")
    ] = None,
    language: Annotated[list[str] | None, typer.Option(help="Only this language.")] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write guides, graphs and other sources as chats to fine-tune on. Filters can be repeated."""
    target = file_or_stdout(output)
    if as_json and target is not output:
        raise InputError("--json prints the counts, so name a file for the examples with --output.")
    with open_workspace(workspace) as ws, progress() as report:
        export = ws.training.export(
            target,
            culture=culture,
            source=source,
            graph=graph,
            kind=kind,
            language=language,
            on_progress=report,
        )
    if as_json:
        show_json(export)
        return
    where = f" to {output}" if target is output else ""
    note(f"Wrote {export.examples:,} examples from {export.documents:,} documents{where}.")
    if export.left_out:
        note(f"Documents left out: {export.reasons}.")
    if export.screened_questions:
        note(f"Questions screened out: {export.screened_questions:,}.")
    for remark in export.notes:
        note(remark)
    for licence, sources in export.licences.items():
        note(f"Licence of {', '.join(sources)}: {licence or 'not stated'}.")
