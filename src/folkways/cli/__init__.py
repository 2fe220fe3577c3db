"""The command line: parse, call, show. Commands import what they need when they run."""

import logging
import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from folkways import __version__
from folkways.cli import (
    ask,
    demo,
    eval,
    extract,
    graph,
    guide,
    kb,
    report,
    serve,
    study,
    upkeep,
    verify,
)
from folkways.cli.shared import DEFAULT_WORKSPACE, WorkspaceOption, note, show
from folkways.errors import FolkwaysError, Paused
from folkways.registry import load_plugin

INTERRUPTED = 130

app = typer.Typer(
    help="Give a language model a culture's everyday knowledge, and measure whether it helped.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        show(f"folkways {__version__}")
        raise typer.Exit


@app.callback()
def options(
    workspace: WorkspaceOption = None,
    plugins: Annotated[
        list[str] | None,
        typer.Option(
            "--plugin",
            metavar="FILE_OR_MODULE",
            help="Python code that adds sources, strategies, engines, benchmarks or providers. "
            "Repeatable.",
        ),
    ] = None,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    DEFAULT_WORKSPACE.set(workspace)
    for plugin in plugins or ():
        load_plugin(plugin)


app.command()(demo.demo)
app.command()(extract.extract)
app.command()(ask.search)
app.command()(ask.ask)
app.command()(ask.story)
app.command()(serve.serve)
app.command()(serve.mcp)
app.command()(upkeep.doctor)
app.command()(upkeep.copy)
graph.app.command()(verify.verify)
eval.app.command()(report.report)
for name, group in {"graph": graph, "guide": guide, "kb": kb, "eval": eval, "study": study}.items():
    app.add_typer(group.app, name=name)


class Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        note(prefix + record.getMessage())


def run(arguments: Sequence[str] | None = None) -> int:
    """Run a command and give its exit status. An error that the user can mend is one line."""
    log, handler = logging.getLogger("folkways"), Warnings()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        app(arguments, prog_name="folkways")
    except SystemExit as end:
        return int(end.code or 0)
    except Paused as pause:
        note(pause)
    except FolkwaysError as error:
        note(f"Error: {error}")
        return 1
    except MemoryError:
        note("Error: Out of memory. Use a smaller file or model, or a machine with more.")
        return 1
    except OSError as error:
        note(
            f"Error: {error.strerror or error}" + (f": {error.filename}" if error.filename else "")
        )
        return 1
    finally:
        log.removeHandler(handler)
    return 0


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    status = run()
    if status == INTERRUPTED:
        note("Interrupted. The work so far is kept: repeat the command to go on.")
        os._exit(status)  # at once, without waiting for the calls in flight
    sys.exit(status)
