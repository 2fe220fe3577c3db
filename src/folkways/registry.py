"""One way to register a part. The built-in parts use it as a plug-in's do."""

import logging
import sys
import threading
from collections.abc import Iterator, Mapping
from importlib import import_module, util
from pathlib import Path
from typing import TypeVar

from folkways.errors import InputError, unknown_name

log = logging.getLogger(__name__)

Part = TypeVar("Part")
ENTRY_POINTS = "folkways"

_loading = threading.RLock()
_begun = threading.Event()  # a plug-in may look a part up while it loads


class Registry(Mapping[str, Part]):
    """The parts of one kind, by name.

    Installed plug-ins are imported when a name is missing or the names are listed, so a command
    that uses only built-in parts never waits for one.
    """

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self._parts: dict[str, Part] = {}

    def register(self, name: str, part: Part) -> None:
        """Make a part known by this name, on the command line too. A name is never taken twice."""
        if not name.replace("-", "").replace("_", "").isalnum():
            raise InputError(f"{name!r} cannot name a {self.kind}. Use letters, digits, - and _.")
        if self._parts.setdefault(name, part) is not part:
            raise InputError(f"There is already a {self.kind} named {name!r}. Choose another.")

    def require(self, name: str) -> Part:
        """The part of this name, or an error that offers the nearest names."""
        if name not in self:
            raise unknown_name(self.kind, name, self)
        return self[name]

    def __getitem__(self, name: str) -> Part:
        if name not in self._parts:
            _load_installed()
        return self._parts[name]

    def __iter__(self) -> Iterator[str]:
        _load_installed()
        return iter(list(self._parts))

    def __len__(self) -> int:
        return len(list(iter(self)))


def load_plugin(file_or_module: str) -> None:
    """Import a Python file or module, which registers its parts as it runs."""
    try:
        if file_or_module.endswith(".py"):
            _import_file(Path(file_or_module).expanduser().resolve())
        else:
            import_module(file_or_module)
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"Cannot load the plug-in {file_or_module}. {cause}") from error


def _import_file(path: Path) -> None:
    name = f"folkways_plugin_{path.stem}_{abs(hash(path))}"
    if name in sys.modules:
        return
    spec = util.spec_from_file_location(name, path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[name] = util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise


def _load_installed() -> None:
    """Each is tried once. One that is broken costs only its own parts."""
    from importlib import metadata  # slow to import

    with _loading:
        if _begun.is_set():
            return
        _begun.set()
        for entry in metadata.entry_points(group=ENTRY_POINTS):
            try:
                load_plugin(entry.module)
            except InputError as error:
                log.warning("%s", error)
