"""`folkways guide`: write guides, check them, and move them in and out."""

import shlex
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from folkways.cli import shared
from folkways.cli.limits import with_limits
from folkways.cli.progress import progress
from folkways.cli.shared import file_or_stdout, note, open_workspace, show, show_json, show_table
from folkways.cli.work import IndexOption, show_estimate, show_work, work_as_json

if TYPE_CHECKING:
    from folkways.guides.model import GuideChange, Statement
    from folkways.knowledge.policy import Objection
    from folkways.models.limits import Limits

app = typer.Typer(help="Write, check, import and export guides.", no_args_is_help=True)

GUIDE = "A culture, or a guide's name such as japan-en."
CulturesArgument = Annotated[list[str], typer.Argument(metavar="CULTURE...", help=GUIDE)]
CultureArgument = Annotated[str, typer.Argument(metavar="CULTURE", help=GUIDE)]
AnyCulturesArgument = Annotated[
    list[str] | None,
    typer.Argument(metavar="[CULTURE]...", help=f"{GUIDE} Or `bundled`. Default: all of your own."),
]
OWN_WORD = "your own word"


@app.command()
@with_limits
def write(
    cultures: CulturesArgument,
    model: shared.ModelOption = None,
    language: Annotated[
        str | None, typer.Option(help="A code, a name, or `native`. Default: English.")
    ] = None,
    situation: Annotated[
        list[str] | None, typer.Option(help="Only this situation, listed or not. Repeatable.")
    ] = None,
    statements: Annotated[int, typer.Option(min=1, help="The most to ask for a situation.")] = 7,
    replace: Annotated[
        bool,
        typer.Option("--replace", help="Drop what models wrote before on these situations."),
    ] = False,
    temperature: Annotated[
        float | None, typer.Option(min=0, help="For sampling. Default: the model's own.")
    ] = None,
    max_tokens: shared.MaxTokensOption = None,
    sample: shared.SampleOption = 0,
    dry_run: shared.DryRunOption = False,
    limits: "Limits | None" = None,
    base_url: shared.BaseUrlOption = None,
    timeout: shared.TimeoutOption = None,
    workspace: shared.WorkspaceOption = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Have a model write down what is expected and usual in each culture.

    No statement is used until `guide check` finds it sound.
    """
    with open_workspace(workspace, timeout) as ws, progress() as report:
        change = ws.guides.write(
            cultures,
            model,
            language=language,
            situations=situation,
            statements=statements,
            replace=replace,
            temperature=temperature,
            max_tokens=max_tokens,
            sample=sample,
            dry_run=dry_run,
            base_url=base_url,
            limits=limits,
            on_progress=report,
        )
    if dry_run:
        show_estimate(change.usage, as_json)
        return
    _show_change(change, ["added", "unchanged", "removed"], as_json=as_json)
    if not change.paused:
        batch = limits.batch if limits else None
        _ask_for_check(change, workspace, {"--base-url": base_url, "--batch": batch})


@app.command()
@with_limits
def check(
    cultures: CulturesArgument,
    model: shared.ModelOption = None,
    max_tokens: shared.MaxTokensOption = None,
    sample: shared.SampleOption = 0,
    index: IndexOption = True,
    dry_run: shared.DryRunOption = False,
    limits: "Limits | None" = None,
    base_url: shared.BaseUrlOption = None,
    timeout: shared.TimeoutOption = None,
    workspace: shared.WorkspaceOption = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Have a second model mark each statement sound, doubtful or stereotyping.

    Only sound ones are used. The others stay in the guide, with the checker's reason.
    """
    with open_workspace(workspace, timeout) as ws, progress() as report:
        change = ws.guides.check(
            cultures,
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
        show_estimate(change.usage, as_json)
        return
    left = sum(guide.verdicts["unchecked"] + guide.verdicts["own"] for guide in change.guides)
    if as_json:
        counts = {"guides": change.guides, "checked": change.changed, "left": left}
        show_json(counts | work_as_json(change, left=left))
    else:
        _show_guides(change)
        show(f"Statements: {change.changed:,} checked now, {left:,} left.")
        show_work(change)
    if change.paused:
        note(change.paused)
    elif change.left_out:
        note(f"To ask again about the rest, repeat this with --sample {sample + 1}.")
    elif change.changed:
        command = _command(["show", change.guides[0].name], workspace)
        note(f"The verdicts are model-labelled. Read them with: {command}")


def _show_change(change: "GuideChange", counted: Sequence[str], *, as_json: bool) -> None:
    counts = {name: getattr(change, name) for name in counted}
    if as_json:
        show_json({"guides": change.guides} | counts | work_as_json(change))
    else:
        _show_guides(change)
        if change.guides:
            show("Statements: " + ", ".join(f"{n:,} {name}" for name, n in counts.items()) + ".")
        show_work(change)
    if change.paused:
        note(change.paused)


def _show_guides(change: "GuideChange") -> None:
    for guide in change.guides:
        counts = [f"{n:,} {_in_words(verdict)}" for verdict, n in guide.verdicts.items() if n]
        plural = "s" * (guide.statements != 1)
        show(f"{guide.name}: {guide.statements:,} statement{plural} ({', '.join(counts)})")


def _ask_for_check(
    change: "GuideChange", workspace: Path | None, flags: dict[str, Path | str | None]
) -> None:
    if names := [guide.name for guide in change.guides if guide.verdicts["unchecked"]]:
        given = [str(word) for flag, value in flags.items() if value for word in (flag, value)]
        note(
            "An unchecked statement is not used until a second model finds it sound. Run:\n  "
            + _command(["check", *names, *given], workspace)
            + " --model ANOTHER_MODEL"
        )


def _command(words: Sequence[str], workspace: Path | None) -> str:
    folder = workspace or shared.DEFAULT_WORKSPACE.get()
    where = ["--workspace", str(folder)] if folder else []
    return shlex.join(["folkways", "guide", *words, *where])


def _in_words(verdict: str) -> str:
    return OWN_WORD if verdict == "own" else verdict


@app.command("list")
def list_guides(
    workspace: shared.WorkspaceOption = None, as_json: shared.JsonOption = False
) -> None:
    """List the bundled guides and then your own, with how many statements have each verdict."""
    from folkways.guides.guides import NO_GUIDES
    from folkways.guides.model import VERDICTS

    guides = open_workspace(workspace).guides.summaries()
    if as_json:
        show_json(guides)
    elif guides:
        show_table(
            ["Guide", "Situations", *map(str.capitalize, VERDICTS), "Written by", "Checked by"],
            (
                (
                    g.name,
                    g.situations,
                    *g.verdicts.values(),
                    *map(", ".join, (g.models, g.checkers)),
                )
                for g in guides
            ),
        )
    else:
        note(NO_GUIDES)


@app.command("show")
def show_guide(
    culture: CultureArgument,
    situation: Annotated[
        list[str] | None, typer.Option(help="Only this situation. Repeatable.")
    ] = None,
    unused: Annotated[
        bool, typer.Option("--unused", help="Only the statements that are kept out of use.")
    ] = False,
    cues: Annotated[bool, typer.Option("--cues", help="With cues and local terms.")] = False,
    workspace: shared.WorkspaceOption = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Show a guide's statements by situation, each with its verdict."""
    guides = open_workspace(workspace).guides
    guide = guides.load(culture, situations=situation)
    found = {one: why for one, why in guides.objections(guide).items() if why or not unused}
    ids = {one: guide.document(one).id for one in found}
    if as_json:
        show_json(
            [
                vars(one) | {"id": ids[one], "used": not why, "objections": why}
                for one, why in found.items()
            ]
        )
        return
    by_situation = defaultdict(list)
    for one in found:
        by_situation[one.situation].append(one)
    for name, statements in by_situation.items():
        show(name or "(no situation)")
        for one in statements:
            show(f"  - [{_standing(one, found[one])}] {one.text} ({ids[one]})")
            for line in [f"Cue: {cue}" for cue in one.cues] if cues else ():
                show(f"      {line}")
            if cues and one.terms:
                show(f"      Local terms: {', '.join(one.terms)}")
    used = len(guide.statements) - sum(map(bool, found.values()))
    note(f"{guide.name}: {used:,} of {len(guide.statements):,} statements are used.")


def _standing(statement: "Statement", objections: Sequence["Objection"]) -> str:
    verdict = _in_words(statement.verdict) + (f": {statement.reason}" if statement.reason else "")
    labels = {"stereotype": "held back: it ", "hidden": "hidden", "corrected": "corrected to: "}
    held = [labels[one.reason] + one.detail for one in objections if one.reason in labels]
    return "; ".join([", ".join(filter(None, (statement.type, verdict))), *held])


@app.command()
def export(
    cultures: AnyCulturesArgument = None,
    format: Annotated[
        str | None,
        typer.Option(help="jsonl, csv, tsv or xlsx. Default: the file's suffix, else jsonl."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Default: standard output."),
    ] = None,
    workspace: shared.WorkspaceOption = None,
) -> None:
    """Write guides out, a row for each statement. Every format keeps everything."""
    target = file_or_stdout(output)
    was_there = isinstance(target, Path) and target.is_file()
    open_workspace(workspace).guides.export(cultures or (), target, format=format)
    if target is output:
        note(f"Wrote {output}{', in place of the file that was there' * was_there}.")


@app.command("import")
def import_(
    path: Annotated[Path, typer.Argument(metavar="FILE", help="A table with text and culture.")],
    culture: Annotated[str | None, typer.Option(help="The culture of rows that name none.")] = None,
    language: Annotated[
        str | None, typer.Option(help="The language of rows that name none. Default: a guess.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Make each guide hold just what the file has.")
    ] = False,
    index: IndexOption = True,
    workspace: shared.WorkspaceOption = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Add statements from an export, or your own. One with no verdict is used at once."""
    with open_workspace(workspace) as ws, progress() as report:
        change = ws.guides.import_(
            path,
            culture=culture,
            language=language,
            replace=replace,
            index=index,
            on_progress=report,
        )
    _show_change(change, ["added", "changed", "unchanged", "removed"], as_json=as_json)
    _ask_for_check(change, workspace, {})


@app.command()
def remove(
    culture: CultureArgument,
    workspace: shared.WorkspaceOption = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Remove a guide and its documents. Cached replies stay, so writing it again is free."""
    guide = open_workspace(workspace).guides.remove(culture)
    if as_json:
        show_json({"guide": guide.name, "removed": len(guide.statements)})
    else:
        show(f"Removed {guide.name}: {len(guide.statements):,} statements.")
