"""The error family. Every message names the cause and, where there is one, the fix."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

LONGEST_NAME = 200


class FolkwaysError(Exception):
    """The base of every error that Folkways raises on purpose."""


class InputError(FolkwaysError, ValueError):
    """A name, setting or file cannot be used as given."""


class MissingExtraError(FolkwaysError, ImportError):
    """A feature needs an optional package that is not installed."""


class WorkspaceError(FolkwaysError):
    """The workspace cannot be opened, read or written."""


class SearchError(FolkwaysError):
    """A web search engine is down or refuses us, which is not the same as finding nothing."""


class ModelError(FolkwaysError):
    """A model cannot be used: a bad key, a spent quota, an unknown name, no server."""


class CallError(ModelError):
    """One call failed, though others may succeed."""


class TransientError(CallError):
    """One call failed in a way that time may mend, such as a rate limit or an overload."""

    def __init__(
        self, message: str, *, retry_after: float | None = None, attempts: int | None = None
    ) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.attempts = attempts
        """How many are worth making in all, where that is fewer than usual."""


class Paused(FolkwaysError):
    """A run reached its budget or awaits batch replies. Repeating it goes on from there."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a misspelt name: it offers the nearest ones, or all if they are few."""
    if len(name) > LONGEST_NAME:  # comparing and echoing megabytes helps nobody
        name = f"{name[:LONGEST_NAME]}…"
    names = {candidate.casefold(): candidate for candidate in known}
    if nearest := get_close_matches(name.casefold(), names, n=3):
        hint = f" Did you mean {' or '.join(repr(names[match]) for match in nearest)}?"
    elif 0 < len(names) <= 20:
        hint = f" Choose from: {', '.join(names.values())}."
    else:
        hint = ""
    return InputError(f"Unknown {kind} {name!r}.{hint}")


def require_at_least(floor: int, **values: float | None) -> None:
    """Refuse a setting that is under the floor, or is NaN. One that is None is not set."""
    for name, value in values.items():
        if value is not None and not value >= floor:
            raise InputError(f"{name} must be at least {floor}, not {value}.")


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Wrap the import of an optional package, so that its absence names the fix."""
    try:
        yield
    except ImportError as error:
        raise MissingExtraError(
            f"{feature} needs the '{extra}' extra ({error}). "
            f"In the Folkways folder, run: pip install '.[{extra}]'"
        ) from error
