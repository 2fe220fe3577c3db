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
    run_ids: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[RUN]...",
            help="Runs' IDs. Several are paired on the questions they share. Default: the latest.",
        ),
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
    """Show the scores, tests and evidence of one run, or of several. No model is called."""
    from folkways.evaluation.analysis import analyse
    from folkways.evaluation.dataset import sha256
    from folkways.evaluation.joining import join
    from folkways.evaluation.reports.formats import render

    format = chosen_format(format, output, as_json=as_json)
    ws = open_workspace(workspace)
    runs = [ws.runs.load(run_id) for run_id in run_ids] if run_ids else [ws.runs.load()]
    analysis = analyse(*join(runs, ws.runs.records))
    if output:
        data = {digest for run in runs for digest in run.provenance.get("data", {}).values()}
        if output.is_file() and sha256(output) in data:
            raise InputError(f"{output} holds a run's questions. Name another file to write to.")
        write_report(render(analysis, format), output, inputs=ws.db.files)
    elif format is Format.table:
        show_analysis(analysis, brief=False)
    else:
        show(render(analysis, format), end="")


def show_analysis(analysis: "Analysis", *, brief: bool = True) -> None:
    """Print the scores, what each strategy changed and the warnings, or else every table."""
    from folkways.evaluation.reports.formats import as_text

    show(as_text(analysis, brief=brief, width=terminal_width()), end="")
