"""`folkways kb`: fill the knowledge base, embed it, and see what it covers."""

import shlex
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from folkways.cli import corrections, shared, training
from folkways.cli.limits import with_limits
from folkways.cli.progress import progress
from folkways.cli.shared import (
    JsonOption,
    WorkspaceOption,
    note,
    open_workspace,
    show,
    show_json,
    show_table,
)
from folkways.cli.work import IndexOption, show_estimate, show_work, work_as_json
from folkways.progress import staged

if TYPE_CHECKING:
    from folkways.knowledge.base import KnowledgeBase
    from folkways.knowledge.coverage import Coverage
    from folkways.knowledge.ingestion import Addition
    from folkways.models.limits import Limits
    from folkways.workspace import Workspace

app = typer.Typer(help="Fill and inspect the knowledge base.", no_args_is_help=True)

KINDS = "table, text, cultureatlas, cube, culturebank, seegull, mango, candle"
EMPTY = "You have added no documents. Add some with `folkways kb add` or `folkways graph starter`."
NAMES_SHOWN = 8


@app.command()
def add(
    kind: Annotated[str, typer.Argument(metavar="KIND", help=f"{KINDS}, or a plug-in's.")],
    path: Annotated[
        Path | None,
        typer.Argument(metavar="[PATH]", help="A file or folder. Default: the official download."),
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="The source's name. One of that name is replaced.")
    ] = None,
    culture: Annotated[str | None, typer.Option(help="For entries that name none.")] = None,
    licence: Annotated[
        str | None, typer.Option("--licence", "--license", help="Kept with each document.")
    ] = None,
    trust: Annotated[
        str | None,
        typer.Option(
            metavar="high|normal|low",
            help="high: your own rules. low: mined, and used only where there is nothing else.",
        ),
    ] = None,
    index: Annotated[
        bool | None,
        typer.Option("--index/--no-index", help="Embed now. Default: if that takes seconds."),
    ] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add a dataset or your own files. Adding a changed file again replaces its documents."""
    from folkways.knowledge.ingestion import source_of_kind

    source = source_of_kind(kind)
    if source.credit:
        note(f"{source.credit}. Licence: {source.licence}. {source.homepage}")
    kb = (ws := open_workspace(workspace)).kb
    with progress() as report:
        addition = kb.add(
            kind, path, name=name, culture=culture, licence=licence, trust=trust, on_progress=report
        )
    if name and name != addition.source:
        note(f"The source {addition.source!r} has these very documents, so {name!r} was not made.")
    if as_json:
        show_json(addition)
    else:
        _show_addition(addition, ws)
    with progress() as report:
        if index:
            kb.index(source=addition.source, on_progress=report)
        elif index is None:
            kb.index_if_small(on_progress=report)


def _show_addition(addition: "Addition", ws: "Workspace") -> None:
    show(
        f"{addition.source}: {addition.added:,} added, {addition.unchanged:,} unchanged, "
        f"{addition.removed:,} removed."
    )
    if addition.skipped:
        show(f"Skipped: {_counts(addition.skipped)}.")
    if addition.unresolved:
        show(f"Unresolved cultures, kept under their own names: {_counts(addition.unresolved)}.")
    sources = ws.kb.sources() if ws.kb.has_rules() else []  # which counts every vector
    if any(one.name == addition.source and one.trust == "high" for one in sources):
        _show_rules(addition.source, ws)
    elif addition.without_culture:
        show(
            f"With no culture: {addition.without_culture:,}. Only a search that names none finds "
            "these; give them one with --culture."
        )


def _show_rules(source: str, ws: "Workspace") -> None:
    from folkways.knowledge.documents import EVERYWHERE

    rules = list(ws.kb.documents(source=source))
    places = Counter(one.name for rule in rules for one in rule.cultures or [EVERYWHERE])
    show(f"Rules, by where they hold: {_counts(dict(places.most_common()))}.")
    for rule in rules:
        if objection := ws.policy.objection_to_hit(rule, ()):
            note(
                f"The stereotype screen holds back {rule.text!r}: it {objection.detail}. Reword it."
            )
    if not all(rule.cues for rule in rules):
        note(
            "A rule is found far more often if it has cues: messages on which it bears. Put them "
            f"in a column `cues`, or run: folkways kb cue {shlex.quote(source)} --model MODEL"
        )


def _counts(counts: dict[str, int]) -> str:
    shown = [f"{name} ({count:,})" for name, count in list(counts.items())[:NAMES_SHOWN]]
    more = len(counts) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more, which --json lists" if more else "")


@app.command("list")
def list_sources(workspace: WorkspaceOption = None, as_json: JsonOption = False) -> None:
    """List the sources, and how much of each is embedded."""
    kb = open_workspace(workspace).kb
    sources = kb.sources()
    if as_json:
        show_json(sources)
    elif not sources:
        note(EMPTY)
    else:
        show_table(
            ["Source", "Kind", "Trust", "Documents", "Embedded", "Licence", "From"],
            (
                [
                    s.name,
                    s.kind,
                    s.trust,
                    f"{s.documents:,}",
                    f"{s.embedded:,}",
                    s.licence,
                    s.origin,
                ]
                for s in sources
            ),
        )
        note(f"Embedder: {kb.embedder_name}")
        if pending := sum(source.documents - source.embedded for source in sources):
            note(f"{pending:,} documents are not embedded yet. Run: folkways kb index")
    if not as_json:
        _note_bundle(kb)


def _note_bundle(kb: "KnowledgeBase") -> None:
    if guides := len(kb.bundle.guides):
        note(f"Searches also see {guides} bundled guides, which `folkways guide list` shows.")


@app.command()
def index(
    culture: Annotated[
        list[str] | None, typer.Option(help="Only this culture, with its regions or its country.")
    ] = None,
    source: Annotated[
        str | None, typer.Option(help="Only this source, or `bundled` for the bundled guides.")
    ] = None,
    rebuild: Annotated[
        bool,
        typer.Option("--rebuild", help="Drop every vector, and use the embedder in folkways.toml."),
    ] = False,
    ray: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Embed on this Ray cluster: host:port, or auto."),
    ] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Embed the documents that have no vector yet. If it is stopped, repeat it to go on."""
    kb = open_workspace(workspace).kb
    embedded = 0
    with progress() as report:
        for turn, one in enumerate([kb.require_culture(name) for name in culture or ()] or [None]):
            label = f"Embedding {one.name}" if one else "Embedding"
            embedded += kb.index(
                source=source,
                culture=one,
                rebuild=rebuild and turn == 0,
                ray=ray,
                on_progress=staged(report, label),
            )
    pending = sum(source.documents - source.embedded for source in kb.sources())
    if as_json:
        show_json({"embedded": embedded, "pending": pending, "embedder": kb.embedder_name})
    elif not (embedded or kb.count()):
        note(EMPTY)
    else:
        show(f"Embedded {embedded:,} documents with {kb.embedder_name}; {pending:,} are left.")


@app.command()
@with_limits
def cue(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="A name from `kb list`.")],
    model: shared.ModelOption = None,
    max_tokens: shared.MaxTokensOption = None,
    sample: shared.SampleOption = 0,
    index: IndexOption = True,
    dry_run: shared.DryRunOption = False,
    limits: "Limits | None" = None,
    base_url: shared.BaseUrlOption = None,
    timeout: shared.TimeoutOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Have a model write two cues for each document that has none, so that chat finds it."""
    with open_workspace(workspace, timeout) as ws, progress() as report:
        work = ws.guides.cue(
            source,
            model,
            max_tokens=max_tokens,
            sample=sample,
            index=index,
            dry_run=dry_run,
            base_url=base_url,
            limits=limits,
            on_progress=report,
        )
    if dry_run:
        show_estimate(work.usage, as_json)
        return
    if as_json:
        counts = {"source": source, "cued": work.cued, "left": work.left}
        show_json(counts | work_as_json(work, left=work.left))
    else:
        show(f"{source}: {work.cued:,} documents got cues, {work.left:,} are left.")
        show_work(work)
    if work.paused or work.left_out:
        note(work.paused or f"To ask again for the rest, repeat this with --sample {sample + 1}.")


@app.command()
def coverage(
    culture: Annotated[
        list[str] | None, typer.Option(help="Default: every country that has documents.")
    ] = None,
    thin: Annotated[int, typer.Option(min=1, help="Fewer documents than this is thin.")] = 5,
    taxonomy: Annotated[str, typer.Option(help="paper, extended, or your own file.")] = "paper",
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Count your documents by culture and topic, with the command that fills each thin cell."""
    ws = open_workspace(workspace)
    rows = ws.kb.coverage(culture or (), taxonomy=taxonomy)
    extra = [] if ws.config.model else ["--model", "MODEL"]
    extra += [] if taxonomy == "paper" else ["--taxonomy", taxonomy]
    commands = [_filling(row, thin, extra) for row in rows]
    if as_json:
        show_json(
            [
                {**vars(row), "thin": row.thin(thin), "command": command}
                for row, command in zip(rows, commands, strict=True)
            ]
        )
    elif not rows:
        note(EMPTY if not ws.kb.count() else "No document is about a country. Name a --culture.")
    else:
        _show_coverage(rows, thin)
        if any(commands):
            show("\nTo fill the thin cells:\n" + "\n".join(f"  {c}" for c in commands if c))
    if not as_json:
        _note_bundle(ws.kb)


def _show_coverage(rows: list["Coverage"], thin: int) -> None:
    """Topics are numbered, since a dozen names do not fit across a terminal."""
    topics = list(rows[0].topics)
    show_table(
        ["Culture", *map(str, range(1, len(topics) + 1)), "Other"],
        (
            [row.culture.name, *(f"{n}{'*' * (n < thin)}" for n in row.topics.values()), row.other]
            for row in rows
        ),
    )
    legend = ", ".join(f"{number} {topic}" for number, topic in enumerate(topics, 1))
    show(f"\n{legend}. * is thin: under {thin}.")


def _filling(row: "Coverage", thin: int, extra: list[str]) -> str | None:
    topics = row.thin(thin)
    if not topics:
        return None
    flags = [word for topic in topics for word in ("--topic", topic)]
    wanted = flags if len(topics) < len(row.topics) else []
    return shlex.join(["folkways", "extract", row.culture.code, *wanted, *extra])


@app.command()
def remove(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="A name from `kb list`.")],
    workspace: WorkspaceOption = None,
) -> None:
    """Remove a source, leaving no trace of it in the knowledge base."""
    from folkways.errors import InputError

    kb = open_workspace(workspace).kb
    kind, _, name = source.partition(":")
    # An older release let a user's own source have a name that begins with "guide:".
    added = [one.name for one in kb.sources() if one.kind != kind]
    if kind in ("graph", "guide") and name and source not in added:
        raise InputError(
            f"That source is a {kind}. Run: folkways {kind} remove {shlex.quote(name)}"
        )
    before = kb.count()
    kb.remove(source)
    show(f"Removed {source}: {before - kb.count():,} documents.")


for command in (corrections.hide, corrections.correct, corrections.restore):
    app.command()(command)
app.command()(training.export_training)
app.add_typer(corrections.app, name="corrections")
