"""What the commands have in common: options, and the ways to show a result."""

import dataclasses
import json
import re
import sys
from collections.abc import Iterable, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer

if TYPE_CHECKING:
    from folkways.workspace import Workspace

WorkspaceOption = Annotated[
    Path | None,
    typer.Option(
        "--workspace",
        metavar="DIR",
        help="The workspace. Default: $FOLKWAYS_WORKSPACE, else your data directory.",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]
ModelOption = Annotated[
    str | None,
    typer.Option("--model", "-m", help="provider:name. Default: `model` in folkways.toml."),
]
BaseUrlOption = Annotated[
    str | None,
    typer.Option("--base-url", metavar="URL", help="Point openai: at any compatible server."),
]
TimeoutOption = Annotated[
    float | None,
    typer.Option(
        metavar="SECONDS",
        help="How long a server may stay silent. Default: folkways.toml's, or 600.",
    ),
]
DryRunOption = Annotated[
    bool, typer.Option("--dry-run", help="Only estimate the calls, tokens and cost.")
]
MaxTokensOption = Annotated[int | None, typer.Option(min=1, help="A cap on each reply.")]
SampleOption = Annotated[int, typer.Option(min=0, help="Another number draws afresh.")]

DEFAULT_WORKSPACE: ContextVar[Path | None] = ContextVar("workspace", default=None)
"""The `--workspace` that stood before the command, if any."""

CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def open_workspace(folder: Path | None, timeout: float | None = None) -> "Workspace":
    from folkways.workspace import Workspace

    return Workspace(folder or DEFAULT_WORKSPACE.get(), timeout=timeout)


def file_or_stdout(output: Path | None) -> Path | TextIO:
    """Where an `--output` goes."""
    return sys.stdout if output is None or output == Path("-") else output


def printable(text: object) -> str:
    """A model's or a file's text, without the codes that would steer a terminal."""
    return CONTROL_CHARACTERS.sub("", str(text))


def show(text: object = "", *, end: str = "\n") -> None:
    """Print a result."""
    print(printable(text), end=end, flush=True)


def note(text: object) -> None:
    """Print a remark that is not part of the result."""
    print(printable(text), file=sys.stderr, flush=True)


def show_json(value: object) -> None:
    print(json.dumps(value, ensure_ascii=False, indent=2, default=_plain))


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return str(value)


def show_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    headers = (Column(Text(printable(column)), overflow="fold") for column in columns)
    table = Table(*headers, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    # A pipe has no width to fit, and `grep` wants each row on one line.
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)
