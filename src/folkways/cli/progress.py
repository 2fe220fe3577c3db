"""Two ways to show how far a long job has come."""

import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta
from typing import Self

from folkways.cli.shared import note, printable
from folkways.progress import OnProgress, Progress

SECONDS_BETWEEN_LINES = 10


@contextmanager
def progress() -> Iterator[OnProgress]:
    """Show progress and time left on standard error: a bar in a terminal, else sparse lines."""
    with Bar() if sys.stderr.isatty() else Lines() as display:
        yield display.report


class Bar(AbstractContextManager["Bar"]):
    """For a terminal."""

    def __init__(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, TextColumn, TimeRemainingColumn
        from rich.progress import Progress as Display

        self._progress = Display(
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=16),
            MofNCompleteColumn(),
            TextColumn("{task.fields[detail]}", markup=False),
            TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=Console().is_terminal,
        )
        self._task = self._progress.add_task("", total=None, detail="")
        self._label = ""

    def __enter__(self) -> Self:
        self._progress.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._progress.stop()

    def report(self, now: Progress) -> None:
        label, done, total, detail = now.stage, now.done, now.total, now.detail
        if label != self._label:
            self._label = label
            self._progress.reset(self._task, description=printable(label), detail="")
        self._progress.update(self._task, completed=done, total=total, detail=printable(detail))


class Lines(AbstractContextManager["Lines"]):
    """For a log: a line as each stage starts, and one every few seconds within it."""

    def __init__(self) -> None:
        self._label = ""
        self._started = self._printed = 0.0

    def __exit__(self, *_: object) -> None:
        pass

    def report(self, state: Progress) -> None:
        label, done, total, detail = state.stage, state.done, state.total, state.detail
        now = time.monotonic()
        if label != self._label:
            self._label, self._started = label, now
        elif now - self._printed < SECONDS_BETWEEN_LINES:
            return
        self._printed = now
        parts = [f"{label}: {done:,}" + (f"/{total:,}" if total else ""), detail]
        if total and done and now > self._started:
            left = (now - self._started) * (total - done) / done
            parts.append(f"{timedelta(seconds=round(left))} left")
        note(", ".join(filter(None, parts)))
