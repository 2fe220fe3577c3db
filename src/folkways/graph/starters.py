"""The graphs that ship in the package."""

from collections.abc import Collection, Iterable
from pathlib import Path

from folkways.cultures import Culture, Cultures
from folkways.errors import InputError
from folkways.resources import BUNDLED

STARTERS = BUNDLED / "starter"


def starters() -> dict[str, list[Path]]:
    """The files, by their culture's code."""
    files: dict[str, list[Path]] = {}
    for file in sorted(STARTERS.glob("*.jsonl.gz")):
        files.setdefault(file.name.rpartition("-")[0], []).append(file)
    return files


def starter_files(wanted: Iterable[Culture | str], cultures: Cultures) -> list[Path]:
    """The files of these cultures in all their languages, or with none named every file."""
    if not (files := starters()):
        raise InputError("This installation has no starter graphs. Install Folkways again.")
    codes = [_nearest(culture, files, cultures) for culture in wanted]
    return [file for code in dict.fromkeys(codes or files) for file in files[code]]


def _nearest(wanted: Culture | str, codes: Collection[str], cultures: Cultures) -> str:
    """The culture's own code, or that of the nearest culture around it, that has a starter."""
    culture = wanted = cultures.require(wanted) if isinstance(wanted, str) else wanted
    while culture.code not in codes and culture.parent:
        culture = cultures.require(culture.parent)
    if culture.code in codes:
        return culture.code
    offered = ", ".join(sorted(cultures.require(code).name for code in codes))
    raise InputError(
        f"There is no starter graph for {wanted.name}, only for {offered}. "
        "Make one with `folkways extract`."
    )
