"""Calls that someone waits for, as at a page, and may give up on. A job's calls have nobody."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import httpx2


class Attendant:
    """Whoever waits for a caller's replies. They hear of an outage at once, and may leave."""

    def __init__(self, *, sees_drafts: bool = False) -> None:
        self.sees_drafts = sees_drafts
        """Whether they may be sent text that later proves to have been the model's reasoning."""
        self.has_left = False
        self._stops: list[Callable[[], None]] = []
        self._lock = threading.Lock()

    def leave(self) -> None:
        """Stop the calls in flight, from any thread, and let no more begin."""
        with self._lock:
            self.has_left = True
            while self._stops:
                self._stops.pop()()

    def on_leaving(self, stop: Callable[[], None]) -> None:
        with self._lock:
            self._stops.append(stop)
        if self.has_left:
            self.leave()

    @contextmanager
    def attending(self) -> Iterator[None]:
        """Meanwhile, leaving hangs up any connection that this thread opens `interruptible`."""
        lines = ExitStack()
        token = _call.set((self, lines))
        try:
            yield
        finally:
            _call.reset(token)
            with self._lock:
                lines.close()


_call: ContextVar[tuple[Attendant, ExitStack] | None] = ContextVar("call", default=None)


def attendant() -> Attendant | None:
    """Who waits for the call that this thread is making."""
    return call[0] if (call := _call.get()) else None


def interruptible() -> dict[str, Any]:
    """Options for an HTTP client. It reuses no connection, since only a new one can be traced."""
    import httpx2

    limits = httpx2.Limits(max_keepalive_connections=0)
    return {"limits": limits, "event_hooks": {"request": [_trace]}}


def _trace(request: "httpx2.Request") -> None:
    request.extensions = {**request.extensions, "trace": _hold_line}


def _hold_line(event: str, info: dict[str, Any]) -> None:
    """Only shutting its socket down wakes a thread that waits on a silent server."""
    if not (event.endswith("connect_tcp.complete") and (call := _call.get())):
        return
    waiting, lines = call
    # A duplicate, because TLS takes the original's descriptor away.
    line = lines.enter_context(info["return_value"].get_extra_info("socket").dup())

    def hang_up() -> None:
        with suppress(OSError):  # the call is over
            line.shutdown(socket.SHUT_RDWR)

    waiting.on_leaving(hang_up)
