"""`folkways kb hide`, `correct`, `restore` and `corrections`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from folkways.cli.shared import (
    JsonOption,
    WorkspaceOption,
    file_or_stdout,
    note,
    open_workspace,
    show,
    show_json,
)
from folkways.reports.tables import one_line

if TYPE_CHECKING:
    from folkways.knowledge.corrections import Correction

app = typer.Typer(help="List, export and import what is hidden or corrected.", no_args_is_help=True)

IdArgument = Annotated[
    str, typer.Argument(metavar="ID", help="As a search result or a citation gives it.")
]
NONE = "Nothing is hidden or corrected."


def hide(id: IdArgument, workspace: WorkspaceOption = None, as_json: JsonOption = False) -> None:
    """Keep a document out of searches and answers, whatever its source."""
    _show_one(open_workspace(workspace).kb.hide(id), as_json)


def correct(
    id: IdArgument,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="What it should say.")],
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Put your own words in place of a document's, whatever its source."""
    ws = open_workspace(workspace)
    _show_one(correction := ws.kb.correct(id, text), as_json)
    for objection in ws.policy.objections_to_correction(correction.id):
        note(f"The stereotype screen holds the new text back: it {objection.detail}.")


def restore(id: IdArgument, workspace: WorkspaceOption = None, as_json: JsonOption = False) -> None:
    """Undo `kb hide` or `kb correct`, or a study's rejection of one statement."""
    kb = open_workspace(workspace).kb
    undone = kb.restore(id)
    if as_json:
        show_json(undone)
    else:
        show(f"Restored {undone.id}: {one_line(undone.original or undone.source)}")
    if beneath := kb.corrections.get(undone.id):
        studies = ", ".join(beneath.studies)
        word = f"The rejection by raters of {studies}" if studies else "Your own correction"
        note(f"{word} now holds. To undo that too, run this again.")


@app.command("list")
def list_corrections(workspace: WorkspaceOption = None, as_json: JsonOption = False) -> None:
    """List your own, the oldest first, and then what studies have rejected."""
    corrections = open_workspace(workspace).kb.corrections.list()
    if as_json:
        show_json(corrections)
        return
    for correction in corrections:
        _show_one(correction, as_json=False)
    if not corrections:
        note(NONE)


@app.command()
def export(
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="jsonl, csv, tsv or xlsx. Default: print CSV."
        ),
    ] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Write them out, a row for each."""
    target = file_or_stdout(output)
    open_workspace(workspace).kb.corrections.export(target)
    if target is output:
        note(f"Wrote {output}.")


@app.command("import")
def import_(
    path: Annotated[Path, typer.Argument(metavar="FILE", help="From `kb corrections export`.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Where both correct a document, take the file's.")
    ] = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add another workspace's corrections to this one's."""
    imported = open_workspace(workspace).kb.corrections.import_(path, replace=replace)
    if as_json:
        show_json(imported)
        return
    hidden = sum(one.text is None for one in imported)
    show(f"Imported: {hidden:,} hidden, {len(imported) - hidden:,} corrected.")
    if absent := sum(one.original is None for one in imported):
        note(f"{absent:,} are of documents that are not here. They will apply if those are added.")


def _show_one(correction: "Correction", as_json: bool) -> None:
    if as_json:
        show_json(correction)
        return
    done = "Hidden" if correction.text is None else "Corrected"
    show(f"{done}: {correction.id} ({one_line(correction.source)})")
    show(f"  was: {one_line(correction.original or '(not in this workspace)')}")
    if correction.text:
        show(f"  now: {correction.text}")
    if correction.studies:
        show(f"  rejected by raters of: {', '.join(correction.studies)}")
