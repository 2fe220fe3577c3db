"""The package's data files: prompts, taxonomies and name tables.

A file at the same relative path under the folder `$FOLKWAYS_OVERRIDES` takes the place of ours.
"""

import hashlib
import json
import os
import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from folkways.errors import InputError

BUNDLED = Path(__file__).parent / "data"


def resource(name: str) -> Path:
    """The path of a data file such as `prompts/extraction/en.toml`, the user's copy first."""
    folder = os.environ.get("FOLKWAYS_OVERRIDES")
    if folder and (override := Path(folder, name)).is_file():
        return override
    return BUNDLED / name


def toml_resource(name: str) -> dict[str, Any]:
    """A TOML data file. An override needs only the top-level keys that it changes."""
    own = resource(name) if os.environ.get("FOLKWAYS_OVERRIDES") else None
    return _layered(name, own, edited=own.stat().st_mtime_ns if own and own.is_file() else 0)


@cache
def package_digest() -> str:
    """A hash of the code and the data files, which tells apart two builds of one version."""
    package = BUNDLED.parent
    return _digest(package, [*package.rglob("*.py"), *_files(BUNDLED)])


def overrides_digest() -> str | None:
    """A hash of the user's own data files, if there are any."""
    if not (folder := os.environ.get("FOLKWAYS_OVERRIDES")):
        return None
    places = [Path(folder, entry.name) for entry in BUNDLED.iterdir()]
    files = [file for place in places for file in _files(place)]
    return _digest(Path(folder), files) if files else None


def _files(place: Path) -> list[Path]:
    """A file, or those in a folder that are not hidden."""
    return [path for path in (place, *place.rglob("[!.]*")) if path.is_file()]


def _digest(folder: Path, files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for file in sorted(files):
        digest.update(os.fsencode(file.relative_to(folder).as_posix()) + b"\0" + file.read_bytes())
    return digest.hexdigest()[:16]


@cache
def _layered(name: str, own: Path | None, *, edited: int) -> dict[str, Any]:
    """`edited` is only part of the cache's key, so that a notebook sees a changed override."""
    paths = dict.fromkeys([BUNDLED / name, own])
    tables = [read_toml(path) for path in paths if path and path.is_file()]
    return {key: value for table in tables for key, value in table.items()}


def read_toml(path: Path) -> dict[str, Any]:
    """Read TOML in UTF-8, or in the other forms of Unicode that Windows editors save."""
    try:
        data = path.read_bytes()
        return tomllib.loads(data.decode(json.detect_encoding(data)))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except ValueError as error:  # bad syntax, or a number of thousands of digits
        raise InputError(f"{path} is not valid TOML: {error}.") from error
    except RecursionError:
        raise InputError(f"{path} is not valid TOML: its brackets nest too deeply.") from None


def fill(template: str, **fields: object) -> str:
    """Fill a prompt's `{fields}`. A user may have edited it, so a slip gets a clear error."""
    try:
        return template.format(**fields).strip()
    except (KeyError, IndexError, ValueError, AttributeError) as error:
        raise InputError(
            f"The prompt that begins {template.strip()[:40]!r} has a bad field ({error}). "
            f"Its fields are {', '.join(fields)}; write a literal brace twice."
        ) from error


def cache_folder() -> Path:
    """Where downloads and exported models are kept: once for each user, outside any workspace."""
    return Path(os.environ.get("FOLKWAYS_CACHE") or user_cache_path("folkways"))
