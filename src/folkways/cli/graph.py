"""`folkways graph`: look at graphs, and move them in and out."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from folkways.cli.progress import progress
from folkways.cli.shared import (
    JsonOption,
    WorkspaceOption,
    file_or_stdout,
    note,
    open_workspace,
    show,
    show_json,
    show_table,
)
from folkways.progress import staged

if TYPE_CHECKING:
    from folkways.graph.stats import Stats
    from folkways.workspace import Workspace

app = typer.Typer(help="List, inspect, import and export graphs.", no_args_is_help=True)

NO_GRAPHS = "There are no graphs yet. Run `folkways graph starter` or `folkways extract`."

NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="The graph.")]
LimitOption = Annotated[int, typer.Option(min=1, help="The most paths to find for each subtopic.")]
DEFAULT_LIMIT = 10_000


@app.command("list")
def list_graphs(workspace: WorkspaceOption = None, as_json: JsonOption = False) -> None:
    """List the graphs in the workspace."""
    graphs = open_workspace(workspace).graphs.summaries()
    if as_json:
        show_json(graphs)
    elif graphs:
        show_table(
            ["Graph", "Culture", "Language", "Assertions", "Subtopics", "Models"],
            (
                (g.name, g.culture.name, g.language, g.assertions, g.subtopics, ", ".join(g.models))
                for g in graphs
            ),
        )
    else:
        note(NO_GRAPHS)


@app.command()
def stats(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="Default: every graph.")
    ] = None,
    limit: LimitOption = DEFAULT_LIMIT,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Count nodes, paths, assertions, relations and rejects, for graphs side by side."""
    graphs = open_workspace(workspace).graphs
    columns = [graphs.stats(name, limit=limit) for name in names or graphs.names()]
    if as_json:
        show_json(columns)
    elif columns:
        show_table(["", *(column.name for column in columns)], _stats_rows(columns))
    else:
        note(NO_GRAPHS)


def _stats_rows(columns: Sequence["Stats"]) -> Iterator[list[object]]:
    for field in ("culture", "language", "nodes", "assertions", "subtopics"):
        yield [field.capitalize(), *(getattr(column, field) for column in columns)]
    yield ["Simple paths", *(one.simple_paths for one in columns)]
    yield ["Simple paths: mean length", *(f"{one.mean_simple_path_length:.2f}" for one in columns)]
    yield ["Maximal paths", *(one.paths for one in columns)]
    yield ["Maximal paths: mean length", *(f"{one.mean_path_length:.2f}" for one in columns)]
    for field in ("relations", "steps", "merges", "rejects", "verdicts"):
        tallies = [getattr(column, field) for column in columns]
        for kind in dict.fromkeys(kind for tally in tallies for kind in tally):
            yield [f"{field.capitalize()}: {kind}", *(tally.get(kind, 0) for tally in tallies)]


@app.command()
def paths(
    name: NameArgument,
    subtopics: Annotated[
        list[str] | None, typer.Option("--subtopic", help="Only this subtopic. Can be repeated.")
    ] = None,
    every: Annotated[
        bool, typer.Option("--all", help="Also the paths that lie inside a longer one.")
    ] = False,
    limit: LimitOption = DEFAULT_LIMIT,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show a graph's paths in words."""
    graphs = open_workspace(workspace).graphs
    found = graphs.paths(name, subtopics=subtopics or (), maximal=not every, limit=limit)
    narrator = graphs.narrator(graphs.load(name))
    if as_json:
        fields = ("subtopic", "actions", "relations")
        show_json([{f: getattr(p, f) for f in fields} | {"text": narrator.path(p)} for p in found])
        return
    for subtopic, group in groupby(found, key=lambda path: path.subtopic):
        show("\n".join([subtopic, *(f"  - {narrator.path(path)}" for path in group)]))
    if not found:
        note("There are no paths: no assertion that stands has the step 'initial'.")


@app.command()
def merges(
    name: NameArgument, workspace: WorkspaceOption = None, as_json: JsonOption = False
) -> None:
    """List the wordings that were merged into another action, with their scores."""
    found = open_workspace(workspace).graphs.load(name).merges
    if as_json:
        show_json(found)
    elif found:
        rows = ((m.wording, m.into, f"{m.score:.2f}", m.rule) for m in found)
        show_table(["Wording", "Merged into", "Score", "Rule"], rows)
    else:
        note("Nothing was merged.")


@app.command()
def rejects(
    name: NameArgument, workspace: WorkspaceOption = None, as_json: JsonOption = False
) -> None:
    """List what was left out of a graph, and why."""
    found = open_workspace(workspace).graphs.load(name).rejects
    if as_json:
        show_json(found)
    elif found:
        rows = ((r.reason, r.subtopic, r.round, " ".join(r.text.split())) for r in found)
        show_table(["Reason", "Subtopic", "Round", "Text"], rows)
    else:
        note("Nothing was rejected.")


@app.command()
def export(
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help="The graphs.")],
    format: Annotated[
        str | None,
        typer.Option(help="jsonl, csv, graphml or xlsx. Default: the file's suffix, else jsonl."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Default: standard output."),
    ] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Write graphs out, a row for each assertion. JSONL keeps everything."""
    target = file_or_stdout(output)
    open_workspace(workspace).graphs.export(names, target, format=format)
    if target is output:
        note(f"Wrote {output}.")


@app.command("import")
def import_(
    path: Annotated[Path, typer.Argument(metavar="FILE", help="JSONL, CSV or xlsx.")],
    name: Annotated[
        str | None,
        typer.Option("--graph", "--name", metavar="NAME", help="Default: the file's name."),
    ] = None,
    culture: Annotated[
        str | None, typer.Option(help="The culture of rows that name none. Others are passed over.")
    ] = None,
    language: Annotated[
        str | None, typer.Option(help="The language of rows that name none. Default: a guess.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Overwrite a graph of the same name.")
    ] = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add graphs from an export, the graph paper's workbook, or a head, relation, tail table."""
    ws = open_workspace(workspace)
    graphs = ws.graphs.import_(path, name=name, culture=culture, language=language, replace=replace)
    _report(ws, dict.fromkeys((graph.name for graph in graphs), "Imported"), as_json=as_json)


@app.command()
def starter(
    cultures: Annotated[
        list[str] | None, typer.Argument(metavar="[CULTURE]...", help="Default: all of them.")
    ] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Install the bundled graphs, which a large model wrote."""
    from folkways.errors import ModelError
    from folkways.knowledge.documents import graph_source

    ws = open_workspace(workspace)
    installed = ws.graphs.install_starter(cultures or ())
    try:
        with progress() as report:
            for name in installed:
                ws.kb.index(source=graph_source(name), on_progress=staged(report, name))
    except ModelError as error:
        note(f"Warning: search will go by words until `folkways kb index` has run. {error}")
    outcomes = {name: "Installed" if new else "Already had" for name, new in installed.items()}
    _report(ws, outcomes, as_json=as_json)


def _report(ws: "Workspace", outcomes: dict[str, str], *, as_json: bool) -> None:
    graphs = [graph for graph in ws.graphs.summaries() if graph.name in outcomes]
    if as_json:
        show_json(graphs)
        return
    for graph in graphs:
        show(
            f"{outcomes[graph.name]} {graph.name}: {graph.assertions:,} "
            f"assertion{'s' * (graph.assertions != 1)} ({graph.culture.name}, {graph.language})."
        )


@app.command()
def remove(name: NameArgument, workspace: WorkspaceOption = None) -> None:
    """Remove a graph and its documents. Cached replies stay, so extracting it again is free."""
    open_workspace(workspace).graphs.remove(name)
    note(f"Removed {name}.")
