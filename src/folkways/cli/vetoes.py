"""`folkways study reject`, and what becomes of its vetoes when the raters change."""

from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING, Annotated

import typer

from folkways.cli.shared import JsonOption, WorkspaceOption, note, open_workspace, show, show_json
from folkways.reports.tables import one_line

if TYPE_CHECKING:
    from folkways.studies.vetoes import Recount, Veto


def reject(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The study.")],
    by_any: Annotated[bool, typer.Option("--any", help="One rater's word is enough.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Let them back in.")] = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Keep the assertions and statements that most raters rejected out of search and grounding."""
    studies = open_workspace(workspace).studies
    if undo:
        lifted = studies.restore(name)
        show_json({"lifted": lifted}) if as_json else show(f"Vetoes lifted: {lifted:,}")
        return
    vetoes = studies.reject(name, by_any=by_any)
    if as_json:
        show_json(vetoes)
        return
    texts = [list(own) for _, own in groupby(vetoes, attrgetter("graph", "id", "text"))]
    for own in texts:
        _show_rejected(own)
    if assertions := sum(bool(first.graph) for first, *_ in texts):
        note(
            f"Assertions kept out of grounding: {assertions:,}. "
            "They stay in their graphs; see --undo."
        )
    if statements := sum(bool(first.id and not first.correction) for first, *_ in texts):
        note(
            f"Statements hidden: {statements:,}; see --undo. "
            "To put one right instead: folkways kb correct ID TEXT"
        )
    if not texts:
        note("Nothing was rejected." if by_any else "Nothing was rejected by most raters.")


def _show_rejected(vetoes: "list[Veto]") -> None:
    """One text, with its veto on each criterion."""
    first = vetoes[0]
    counts = ", ".join(f"{one.criterion}: {one.against} of {one.raters}" for one in vetoes)
    show(f"{first.id or first.graph}: {one_line(first.text)} ({counts})")
    for rater, reason in first.reasons.items():
        show(f"  {rater}: {one_line(reason)}")
    if first.correction:
        show(f"  Your own correction stays in use: {first.correction}")


def show_recount(recount: "Recount | None") -> None:
    if recount is None:
        return
    if recount.raters:
        rule = "one is enough" if recount.rule == "any" else "by majority"
        how = f"Worked the vetoes out again (raters who count: {recount.raters:,}, {rule})"
    else:
        how = "No rater who counts is left, so no veto is"
    note(f"{how}: {len(recount.lifted):,} lifted, {len(recount.added):,} added.")
    for change, items in (("Lifted", recount.lifted), ("Added", recount.added)):
        for item in items:
            note(f"  {change}: {item.document or item.graph}: {one_line(item.text)}")
