"""`folkways eval report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from folkways.cli.formats import Format, chosen_format, terminal_width, write_report
from folkways.cli.shared import JsonOption, WorkspaceOption, open_workspace, show
from folkways.errors import InputError

if TYPE_CHECKING:
    from folkways.evaluation.analysis import Analysis


def report(
    run_id: Annotated[
        str | None, typer.Argument(metavar="[RUN]", help="A run's ID. Default: the latest run.")
    ] = None,
    format: Annotated[
        Format | None,
        typer.Option(
            "--format",
            "-f",
            case_sensitive=False,
            help="Default: by --output's suffix, else table.",
        ),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write to this file.")
    ] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show a run's scores, tests and evidence. No model is called."""
    from folkways.evaluation.analysis import analyse
    from folkways.evaluation.dataset import sha256
    from folkways.evaluation.reports.formats import render

    format = chosen_format(format, output, as_json=as_json)
    ws = open_workspace(workspace)
    run = ws.runs.load(run_id)
    analysis = analyse(run, ws.runs.records(run.id))
    if output:
        if output.is_file() and sha256(output) in run.provenance.get("data", {}).values():
            raise InputError(f"{output} holds this run's questions. Name another file to write to.")
        write_report(render(analysis, format), output, inputs=ws.db.files)
    elif format is Format.table:
        show_analysis(analysis, brief=False)
    else:
        show(render(analysis, format), end="")


def show_analysis(analysis: "Analysis", *, brief: bool = True) -> None:
    """Print the scores, what each strategy changed and the warnings, or else every table."""
    from folkways.evaluation.reports.formats import as_text

    show(as_text(analysis, brief=brief, width=terminal_width()), end="")
