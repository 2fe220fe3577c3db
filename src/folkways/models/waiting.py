"""Telling the user that a command is waiting, and not hung."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)

QUIET_SECONDS = 10
SECONDS_BETWEEN_NOTICES = 30


class Silence:
    """Speaks up when none of the calls to one server has heard from it for a while."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._heard = 0.0
        self._next_notice = 0.0
        self._lock = threading.Lock()

    def broken(self) -> None:
        self._heard = time.monotonic()

    @contextmanager
    def watched(self) -> Iterator[None]:
        done = threading.Event()
        threading.Thread(target=self._watch, args=[time.monotonic(), done], daemon=True).start()
        try:
            yield
        finally:
            self.broken()
            done.set()

    def _watch(self, began: float, done: threading.Event) -> None:
        while not done.wait(QUIET_SECONDS):
            with self._lock:
                now = time.monotonic()
                seconds = now - max(began, self._heard)
                if seconds >= QUIET_SECONDS and now >= self._next_notice:
                    self._next_notice = now + SECONDS_BETWEEN_NOTICES
                    log.info("Waiting for %s: no reply for %.0f s.", self._name, seconds)
