"""The bundled gazetteer, which takes seconds to build and so is kept in the user's cache."""

import hashlib
import json
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from folkways.cultures.gazetteer import Gazetteer
from folkways.resources import BUNDLED, cache_folder, resource

_loading = threading.Lock()


def bundled() -> Gazetteer:
    """Every built-in culture and name, loaded once for each process."""
    with _loading:
        return _load()


@cache
def _load() -> Gazetteer:
    return cached_gazetteer(cache_folder() / "cultures", _build)


def cached_gazetteer(folder: Path, build: Callable[[], Gazetteer]) -> Gazetteer:
    """The gazetteer that `folder` holds for today's tables, or else a new one, saved there."""
    path = folder / f"{_fingerprint()}.json"
    with suppress(OSError, ValueError, TypeError):  # absent or damaged: build it again
        return Gazetteer(**json.loads(path.read_bytes()))
    gazetteer = build()
    with suppress(OSError):  # the cache only saves time
        _save(gazetteer, path)
    return gazetteer


def _build() -> Gazetteer:
    from folkways.cultures.tables import build_gazetteer  # Babel is slow to import

    return build_gazetteer()


def _save(gazetteer: Gazetteer, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    content = {"entries": gazetteer.entries, "pages": gazetteer.pages}
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")
        draft.replace(path)


def _fingerprint() -> str:
    """Changes with anything that the table is built from: our data and code, Babel, pycountry."""
    data = [resource(f"cultures/{path.name}") for path in sorted(BUNDLED.glob("cultures/*"))]
    modules = ("tables", "foreign", "gazetteer", "grammar", "languages", "words")
    code = [Path(__file__).with_name(f"{name}.py") for name in modules]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in data + code))
    for spec in map(find_spec, ("babel", "pycountry")):
        if spec and spec.origin:
            digest.update(str(Path(spec.origin).stat().st_mtime_ns).encode())
    return digest.hexdigest()[:16]
