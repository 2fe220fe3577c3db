"""One way to register a part. The built-in parts use it as a plug-in's do."""

import logging
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from importlib import import_module, util
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

from folkways.errors import InputError, unknown_name

log = logging.getLogger(__name__)

Part = TypeVar("Part")
Value = TypeVar("Value")
ENTRY_POINTS = "folkways"

_loading = threading.RLock()
_begun = threading.Event()  # a plug-in may look a part up while it loads


class Registry(Mapping[str, Part]):
    """The parts of one kind, by name.

    Installed plug-ins are imported when a name is missing or the names are listed, so a command
    that uses only built-in parts never waits for one.
    """

    def __init__(self, kind: str, holds: Any) -> None:
        """`holds` is the parts' type, such as `Strategy` or `type[Engine]`."""
        self.kind = kind
        self._holds = holds
        self._parts: dict[str, Part] = {}

    def register(self, name: str, part: Part) -> None:
        """Make a part known by this name, on the command line too. A name is never taken twice."""
        if not name.replace("-", "").replace("_", "").isalnum():
            raise InputError(f"{name!r} cannot name a {self.kind}. Use letters, digits, - and _.")
        if get_origin(self._holds) is type:
            (base,) = get_args(self._holds)
            fits, wanted = isinstance(part, type) and issubclass(part, base), "subclass of"
        else:
            base = self._holds
            fits, wanted = isinstance(part, base), "instance of"
        if not fits:
            raise InputError(f"Cannot register {part!r:.80}: it is no {wanted} {base.__name__}.")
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


def checked(
    values: Iterable[Value], wanted: type | tuple[type, ...], part: object
) -> Iterator[Value]:
    """What a part returned, one by one. A slip is blamed on the part, where it was made."""
    name = getattr(part, "__name__", type(part).__name__)
    kind = (wanted[0] if isinstance(wanted, tuple) else wanted).__name__
    slip = f"{name} must return a list of {kind}s, but gave"
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InputError(f"{slip} {values!r:.80}.")
    for value in values:
        if not isinstance(value, wanted):
            raise InputError(f"{slip} {value!r:.80}.")
        yield value


def load_plugin(file_or_module: str) -> None:
    """Import a file or module that registers parts as it runs, or call `module:function`."""
    try:
        if file_or_module.endswith(".py"):
            _import_file(Path(file_or_module).expanduser().resolve())
        else:
            name, _, function = file_or_module.partition(":")
            module = import_module(name.strip())
            if function:
                getattr(module, function.strip())()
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
                load_plugin(entry.value)
            except InputError as error:
                log.warning("%s", error)
