"""Whether the server can do its job."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from folkways.errors import FolkwaysError, InputError, WorkspaceError
from folkways.server.service import Service

log = logging.getLogger(__name__)

SECONDS_BETWEEN_TRIALS = 10  # anyone may ask for a check, and a served embedder charges for one
PATIENCE_SECONDS = 4


class Health:
    """One check runs at a time. The first also loads what the first request would wait for."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._thread = ThreadPoolExecutor(1, "health")
        self._running: Future[list[str]] | None = None
        self._trials = 0
        self._next_trial = 0.0
        self._failing: dict[str, str] = {}

    async def failing(self) -> list[str]:
        """The parts that do not work. Only the log says why, since the check needs no key."""
        if not self._running or self._running.done():
            self._running = self._thread.submit(self.check)
        check = asyncio.wrap_future(self._running)
        done, _ = await asyncio.wait([check], timeout=PATIENCE_SECONDS if self._trials else None)
        return check.result() if done else ["stalled"]

    def check(self) -> list[str]:
        is_due = time.monotonic() >= self._next_trial
        self._run("workspace", self._workspace)
        self._run("upstream key", self._keys)
        self._run("embedder", partial(self._embedder, afresh=is_due))
        if is_due:
            self._run("grounding", self._grounding)
            self._run("conversations", self._memory)
            self._trials += 1
            self._next_trial = time.monotonic() + SECONDS_BETWEEN_TRIALS
        return sorted(self._failing)

    def _run(self, part: str, check: Callable[[], None]) -> None:
        try:
            check()
            self._failing.pop(part, None)
        except Exception as error:
            cause = str(error) if isinstance(error, FolkwaysError) else repr(error)
            if self._failing.get(part) != cause:
                log.warning("The health check fails. %s", cause)
            self._failing[part] = cause

    def _workspace(self) -> None:
        self._service.ws.kb.count()

    def _keys(self) -> None:
        for model in self._service.models.values():
            if server := self._service.server(model):
                server.key(model.name)

    def _embedder(self, *, afresh: bool) -> None:
        kb = self._service.ws.kb
        if self._service.default_strategy.retrieves and kb.is_embedded():
            kb.check_embedder(afresh=afresh)

    def _grounding(self) -> None:
        """Ground a question as a request would, but with no call to a model or a search engine."""
        ws, strategy = self._service.ws, self._service.default_strategy
        if strategy.needs == "engine":
            if not ws.pipeline.web(strategy, lasting=False):
                raise InputError(f"The strategy {strategy.label} has no search engine.")
        elif not strategy.abstains or not ws.kb.is_empty():
            alone = replace(strategy, check=False, rewrite=False, rewriter=None, web_native=False)
            asked = f"What is eaten at a wedding in Egypt? ({self._trials})"  # so no cache answers
            ws.ground([{"role": "user", "content": asked}], strategy=replace(alone, thin=0))
            ws.kb.local_terms("", "en")  # which a question that names its culture does not load

    def _memory(self) -> None:
        memory = self._service.memory
        memory.keep([b"a trial"], None)
        if memory.failure or memory.is_stopgap:
            raise WorkspaceError(f"Earlier turns cannot be kept. {memory.failure or ''}")
