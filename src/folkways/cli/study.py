"""`folkways study`: holding a study, from its links to its ratings."""

import shlex
import sys
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

import typer

from folkways.cli import findings, vetoes
from folkways.cli.shared import (
    JsonOption,
    WorkspaceOption,
    note,
    open_workspace,
    show,
    show_json,
    show_table,
)
from folkways.errors import InputError
from folkways.text import fold

app = typer.Typer(help="Hold rating studies with people from a culture.", no_args_is_help=True)

LOCAL_SERVER = "http://127.0.0.1:8765"

Name = Annotated[str, typer.Argument(metavar="NAME", help="The study.")]
Cultures = Annotated[list[str] | None, typer.Option("--culture", "-c", help="Keep to these.")]


@app.command()
def create(
    name: Name,
    preset: Annotated[
        str,
        typer.Option(
            "--preset",
            "--file",
            metavar="PRESET|FILE",
            help="graph-quality, stereotype-audit, stories, familiarity, guide-review, or your own "
            "TOML file.",
        ),
    ],
    graphs: Annotated[list[str] | None, typer.Option("--graph", help="Default: all.")] = None,
    guides: Annotated[
        list[str] | None,
        typer.Option("--guide", metavar="NAME|CULTURE", help="Default: those of --culture."),
    ] = None,
    runs: Annotated[
        list[str] | None, typer.Option("--run", help="A run of stories. Default: the latest.")
    ] = None,
    table: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own: text, culture, condition.")
    ] = None,
    cited: Annotated[
        Literal["stop", "drop", "keep"] | None,
        typer.Option(help="What to do with texts that still look cited. Default: stop."),
    ] = None,
    gold: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Items with known answers, to mix in.")
    ] = None,
    cultures: Cultures = None,
    raters: Annotated[int | None, typer.Option(help="For each culture.")] = None,
    paths: Annotated[
        int | None, typer.Option(help="From each graph, with their assertions.")
    ] = None,
    assertions: Annotated[int | None, typer.Option(help="From each graph, across topics.")] = None,
    statements: Annotated[
        int | None, typer.Option(help="From each guide, across situations.")
    ] = None,
    topics: Annotated[
        list[str] | None, typer.Option("--topic", help="Or a subtopic, or a guide's situation.")
    ] = None,
    initial_only: Annotated[
        bool, typer.Option("--initial-only", help="Leave out what expansion added to a graph.")
    ] = False,
    baseline: Annotated[str | None, typer.Option(help="Default: vanilla, if it is there.")] = None,
    seed: Annotated[int | None, typer.Option(help="For the sample and each rater's order.")] = None,
    simulated: Annotated[
        bool, typer.Option("--simulated", help="Mark the ratings as not being people's.")
    ] = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Draw a study's items, and make a private link for each rater."""
    studies = open_workspace(workspace).studies
    studies.create(
        name,
        preset,
        graphs=graphs,
        guides=guides,
        runs=runs,
        table=table,
        cited=cited,
        gold=gold,
        cultures=cultures,
        raters=raters,
        paths=paths,
        assertions=assertions,
        statements=statements,
        topics=topics,
        initial_only=initial_only or None,
        baseline=baseline,
        seed=seed,
        simulated=simulated or None,
    )
    counts = Counter((item.culture_name, item.condition, item.unit) for item in studies.items(name))
    rows, progress = [(*cell, n) for cell, n in sorted(counts.items())], studies.status(name)
    if as_json:
        columns = ("group", "condition", "unit", "items")
        items = [dict(zip(columns, row, strict=True)) for row in rows]
        show_json({"study": name, "items": items, "raters": progress})
        return
    show_table(["Culture", "Condition", "Unit", "Items"], rows)
    most = max(rater.assigned or 0 for rater in progress)
    command = f"folkways study links {shlex.quote(name)}"
    note(f"Raters: {len(progress)}, up to {most:,} items each. See {command}")


@app.command()
def links(
    name: Name,
    url: Annotated[str, typer.Option(help="Where raters reach `folkways serve`.")] = LOCAL_SERVER,
    add: Annotated[int, typer.Option(min=0, max=1000, help="Make more, for each culture.")] = 0,
    renew: Annotated[
        list[str] | None,
        typer.Option(metavar="RATER", help="Replace a link. The ratings count, even if revoked."),
    ] = None,
    cultures: Cultures = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the raters' private links. Send each to one person."""
    if not url.lower().startswith(("http://", "https://")):
        raise InputError(f"--url {url} should begin with https:// or http://.")
    studies = open_workspace(workspace).studies
    old = studies.raters(name, cultures=cultures or ()) if add or renew else []
    for rater in renew or ():
        vetoes.show_recount(studies.renew(name, rater))
    if add:
        studies.add_raters(name, add, cultures=cultures or ())
    raters = [one for one in studies.raters(name, cultures=cultures or ()) if one not in old]
    rows = [{"rater": r.name, "group": r.culture_name, "link": r.link(url)} for r in raters]
    if as_json:
        show_json(rows)
        return
    for row in rows:  # not a table, which would fold a link in a narrow terminal
        show("  ".join(row.values()))
    note("The links work while `folkways serve` runs.")


@app.command()
def revoke(
    name: Name,
    rater: Annotated[str, typer.Argument(metavar="RATER", help="Such as JP-2.")],
    erase: Annotated[bool, typer.Option("--erase", help="Delete the ratings too.")] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Close a rater's link for good, and stop counting the ratings."""
    studies = open_workspace(workspace).studies
    recount = studies.revoke(name, rater, erase=erase)
    (closed,) = (one for one in studies.status(name) if fold(one.rater) == fold(rater))
    note(f"Closed the link of {closed.rater}.{' The ratings are erased.' * erase}")
    if closed.rated:
        study = shlex.quote(name)
        note(
            "The ratings are kept and marked, but no longer count in results or vetoes.\n"
            "If you only meant to close or replace the link, this counts them again, under a new "
            f"link that you need not send:\n  folkways study links {study} --renew {closed.rater}\n"
            f"To count every rater in one analysis:\n  folkways study analyse {study} --all-raters"
        )
    vetoes.show_recount(recount)


@app.command()
def status(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Default: all.")] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show how far each rater has come."""
    studies = open_workspace(workspace).studies
    found = [
        (one, row) for one in ([name] if name else studies.names()) for row in studies.status(one)
    ]
    if as_json:
        show_json([{"study": study, **vars(row)} for study, row in found])
    elif found:
        show_table(
            ["Study", "Rater", "Culture", "Status", "Rated", "Gold right"],
            (
                (
                    study,
                    row.rater,
                    row.group,
                    row.status + ", revoked" * (row.revoked and row.status != "revoked"),
                    f"{row.rated} of {row.assigned}",
                    f"{row.gold_right} of {row.gold_rated}" if row.gold_rated else "-",
                )
                for study, row in found
            ),
        )
    else:
        note("There are no studies yet. Run `folkways study create`.")


@app.command()
def export(
    name: Name,
    format: Annotated[
        str | None,
        typer.Option(
            "--format", "-f", help="csv, tsv, jsonl or xlsx. Default: by suffix, else csv."
        ),
    ] = None,
    output: findings.OutputOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Write every rating, a row each."""
    open_workspace(workspace).studies.export(name, output or sys.stdout, format=format)
    if output:
        note(f"Wrote {output}.")


@app.command()
def sheets(
    name: Name,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write them.")],
    raters: Annotated[list[str] | None, typer.Option("--rater", help="Default: all.")] = None,
    format: Annotated[str, typer.Option("--format", "-f", help="xlsx, csv or tsv.")] = "xlsx",
    workspace: WorkspaceOption = None,
) -> None:
    """Write each rater's items as a spreadsheet, to be filled in without a server."""
    studies = open_workspace(workspace).studies
    for path in studies.write_sheets(name, folder, raters=raters or (), format=format):
        show(path)


@app.command("import")
def import_(
    name: Name,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="From `study sheets`.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Take the sheet's side in a conflict.")
    ] = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Store filled-in spreadsheets. If a row is refused, nothing is stored."""
    outcomes = open_workspace(workspace).studies.read_sheets(name, *files, replace=replace)
    if as_json:
        show_json(outcomes)
    else:
        show("Items: " + (", ".join(f"{n:,} {what}" for what, n in outcomes.items()) or "none"))


app.command()(findings.analyse)
app.command("analyze", hidden=True)(findings.analyse)
app.command()(findings.power)
app.command()(vetoes.reject)


@app.command()
def remove(
    name: Name,
    yes: Annotated[bool, typer.Option("--yes", help="Even if it holds ratings.")] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Delete a study, with its links and ratings."""
    studies = open_workspace(workspace).studies
    if not yes and any(rater.rated for rater in studies.status(name)):
        raise InputError(
            f"{name} holds ratings, which cannot be had again. Export them; add --yes."
        )
    studies.remove(name)
    note(f"Removed {name}.")
