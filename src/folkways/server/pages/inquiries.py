"""The questions of the Ask page. They run apart from any request, and are kept in memory alone."""

import logging
import secrets
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import BaseModel

from folkways.errors import FolkwaysError, InputError, ModelError
from folkways.grounding.answers import answer
from folkways.grounding.trace import Answer, Citation, Trace
from folkways.models.attendant import Attendant
from folkways.models.calls import Caller
from folkways.models.replies import strip_reasoning
from folkways.server.failures import Failure
from folkways.server.service import Service

log = logging.getLogger(__name__)

MOST_KEPT = 200
MOST_RUNNING = 16
PARTING_SECONDS = 1  # for stopped threads to end, when the server does
THREAD = "inquiry"


class Asked(BaseModel):
    """The page's form."""

    question: str = ""
    culture: str = ""
    strategy: str = ""
    model: str = ""


@dataclass
class Side:
    """One of an inquiry's answers, as far as it has come."""

    trace: Trace
    draft: str = ""
    answer: Answer | None = None
    has_failed: bool = False

    @property
    def text(self) -> str:
        return self.answer.text if self.answer else strip_reasoning(self.draft)

    @property
    def kind(self) -> Literal["grounded", "searched", "plain"]:
        return "grounded" if self.trace.evidence else "searched" if self.trace.web else "plain"

    @property
    def citations(self) -> list[Citation]:
        return (self.answer or self.trace).citations

    @property
    def notes(self) -> Sequence[str]:
        """What answering added to the trace's notes, such as that the answer was cut off."""
        return self.answer.trace.notes[len(self.trace.notes) :] if self.answer else ()


class Inquiry:
    """A question's evidence, and then its answers without and with that, both at once.

    Making one refuses what cannot work. An `earlier` try lends it the answers that were finished.
    """

    def __init__(self, service: Service, asked: Asked, earlier: "Inquiry | None" = None) -> None:
        self.id, self.asked = secrets.token_urlsafe(16), asked
        self._service, self._attendant = service, Attendant(sees_drafts=True)
        self._culture = asked.culture.strip() or None
        self._plain = service.ws.pipeline.trace(
            asked.question, strategy="vanilla", culture=self._culture
        )
        self.strategy = service.strategy(asked.strategy)
        self._model = service.model(asked.model) if service.models else None
        if obstacle := service.obstacle(self.strategy, self._model):
            raise InputError(obstacle)
        self._paid = [side for side in earlier.sides if side.answer] if earlier else []

        self.trace: Trace | None = None
        self.is_provisional = False
        """Whether the trace is from before the model had its say in the evidence."""
        self.sides: list[Side] = []
        self.problems: list[str] = []
        self.searched = threading.Event()
        self.thread = threading.Thread(target=self._run, name=THREAD, daemon=True)

    @property
    def is_stopped(self) -> bool:
        return self._attendant.has_left

    @property
    def is_running(self) -> bool:
        return self.thread.is_alive() and not self.is_stopped

    def stop(self) -> None:
        if self.is_running:
            self._attendant.leave()

    def _run(self) -> None:
        try:
            self._inquire()
        except Exception as error:
            self._report(error)
        finally:
            self.searched.set()

    def _inquire(self) -> None:
        if not self._model:
            self._search(None)
            return
        caller = self._service.caller(self._model, cache=False, attendant=self._attendant)
        if self.strategy.calls_model:  # which may be slow or down, and must not hide the evidence
            self._search(None, is_provisional=True)
        try:
            trace = self._search(caller)
        except ModelError:  # such as a local one that cannot say how much it reads
            if not self.trace:
                self._search(None)
            raise
        traces = [self._plain, trace] if trace.evidence or trace.web else [trace]
        self.sides = [self._side(one) for one in traces]
        threads = [
            threading.Thread(target=self._answer, args=[side, caller], daemon=True)
            for side in self.sides
            if not side.answer
        ]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()

    def _search(self, caller: Caller | None, *, is_provisional: bool = False) -> Trace:
        service, strategy = self._service, self.strategy
        if is_provisional:
            strategy = replace(strategy, check=False, rewrite=False)
        trace = service.ws.pipeline.trace(
            self.asked.question, caller, strategy=strategy, culture=self._culture
        )
        if impairment := service.impairment(strategy):
            trace = replace(trace, notes=(*trace.notes, impairment))
        if not (self.is_stopped and self.trace):  # a check that was cut short has judged nothing
            self.trace, self.is_provisional = trace, is_provisional
        self.searched.set()
        return trace

    def _side(self, trace: Trace) -> Side:
        if self._culture and not trace.evidence:  # or the model would never hear of that field
            prompt = f"Culture: {self._plain.cultures[0].name}\n\n{trace.messages[-1]['content']}"
            trace = replace(trace, messages=[{"role": "user", "content": prompt}])
        paid = (side for side in self._paid if side.trace.request() == trace.request())
        return next(paid, Side(trace))

    def _answer(self, side: Side, caller: Caller) -> None:
        def hear(text: str) -> None:
            side.draft += text

        request = side.trace.request(max_tokens=self._service.max_tokens)
        try:
            side.answer = answer(side.trace, request, caller, on_text=hear, cites=True)
        except Exception as error:
            side.has_failed = not self.is_stopped
            self._report(error)

    def _report(self, error: Exception) -> None:
        if self.is_stopped:  # whatever the call made of being hung up on
            return
        if not isinstance(error, FolkwaysError):
            log.error("An inquiry failed. %r", error, exc_info=error)
        self.problems.append(Failure.of(error).detail)


class Inquiries:
    """The latest ones, by ID."""

    def __init__(self) -> None:
        self._kept: dict[str, Inquiry] = {}
        self._lock = threading.Lock()

    def get(self, id_: str) -> Inquiry | None:
        return self._kept.get(id_)

    def start(self, inquiry: Inquiry) -> Inquiry:
        """Start it, or give its twin that is running, so that a double click pays once."""
        with self._lock:
            alive = [one for one in self._kept.values() if one.thread.is_alive()]
            for one in alive:
                if one.is_running and one.asked == inquiry.asked:
                    return one
            if len(alive) >= MOST_RUNNING:
                busy = f"The server is already answering {MOST_RUNNING} questions. Ask again soon."
                raise Failure(429, busy)
            if len(self._kept) >= MOST_KEPT:
                del self._kept[next(id_ for id_, one in self._kept.items() if one not in alive)]
            self._kept[inquiry.id] = inquiry
            inquiry.thread.start()
        return inquiry

    def close(self) -> None:
        with self._lock:
            kept = list(self._kept.values())
        for inquiry in kept:
            inquiry.stop()
        deadline = time.monotonic() + PARTING_SECONDS
        for inquiry in kept:
            inquiry.thread.join(max(deadline - time.monotonic(), 0))


def unfinished() -> list[threading.Thread]:
    """Their threads. A stopped one lives on while a local model loads or takes a step."""
    return [thread for thread in threading.enumerate() if thread.name == THREAD]
