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
        self._began: list[float] = []  # of each call in flight, the earliest first
        self._is_watched = False
        self._lock = threading.Lock()

    def broken(self) -> None:
        self._heard = time.monotonic()

    @contextmanager
    def watched(self) -> Iterator[None]:
        with self._lock:
            self._began.append(began := time.monotonic())
            if not self._is_watched:  # one thread for all: one for each call would slow a run
                self._is_watched = True
                threading.Thread(target=self._watch, daemon=True).start()
        try:
            yield
        finally:
            self.broken()
            with self._lock:
                self._began.remove(began)

    def _watch(self) -> None:
        while True:
            time.sleep(QUIET_SECONDS / 10)
            with self._lock:
                if not self._began:
                    self._is_watched = False
                    return
                now = time.monotonic()
                seconds = now - max(self._began[0], self._heard)
                if seconds >= QUIET_SECONDS and now >= self._next_notice:
                    self._next_notice = now + SECONDS_BETWEEN_NOTICES
                    log.info("Waiting for %s: no reply for %.0f s.", self._name, seconds)
