"""In which format a report comes, and where it goes: the same for a run and for a study."""

import shutil
import sys
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path

from folkways.cli.shared import note
from folkways.errors import InputError


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"
    markdown = "markdown"
    latex = "latex"
    html = "html"


SUFFIXES = {f".{format}": format for format in Format} | {
    ".txt": Format.table,
    ".md": Format.markdown,
    ".tex": Format.latex,
    ".htm": Format.html,
}


def chosen_format(format: Format | None, output: Path | None, *, as_json: bool) -> Format:
    if as_json and format not in (None, Format.json):
        raise InputError(f"--json and --format {format} disagree. Give one of them.")
    if as_json:
        return Format.json
    suffix = output.suffix.lower() if output else ""
    if not format and suffix and suffix not in SUFFIXES:
        raise InputError(
            f"No report is written as {suffix}. Give --format, or a name that ends in "
            ".html, .md, .tex, .csv, .json or .txt."
        )
    return format or SUFFIXES.get(suffix, Format.table)


def write_report(text: str, output: Path, *, inputs: Iterable[Path]) -> None:
    from folkways.files import protect, write_atomically

    protect(inputs, output)
    with write_atomically(output) as file:
        file.write(text.encode())
    note(f"Wrote {output}.")


def terminal_width() -> int | None:
    """A pipe has no width to fit, and `grep` wants each row on one line."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None
