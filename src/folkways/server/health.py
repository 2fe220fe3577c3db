"""Whether the server can do its job."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import replace

from folkways.errors import FolkwaysError, InputError, WorkspaceError
from folkways.server.service import Service

log = logging.getLogger(__name__)

SECONDS_BETWEEN_TRIALS = 10  # anyone may ask for a check, and a served embedder charges for one
TRIAL = [{"role": "user", "content": "What is eaten at a wedding in Egypt?"}]


class Health:
    """The first check also loads what the first request would wait for."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._lock = threading.Lock()
        self._next_trial = 0.0
        self._failing: dict[str, str] = {}

    def failing(self) -> list[str]:
        """The parts that do not work. Only the log says why, since the check needs no key."""
        with self._lock:
            checks = {"workspace": self._workspace, "upstream key": self._keys}
            if time.monotonic() >= self._next_trial:
                checks |= {"embedder": self._embedder, "grounding": self._grounding}
                checks |= {"conversations": self._memory}
                self._next_trial = time.monotonic() + SECONDS_BETWEEN_TRIALS
            elif self._service.default_strategy.retrieves:
                checks |= {"embedder": self._service.ws.kb.check_embedder}
            for part, check in checks.items():
                self._run(part, check)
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

    def _embedder(self) -> None:
        kb = self._service.ws.kb
        if self._service.default_strategy.retrieves and kb.is_embedded():
            kb.check_embedder(afresh=True)

    def _grounding(self) -> None:
        """Ground a question as a request would, but with no call to a model or a search engine."""
        ws, strategy = self._service.ws, self._service.default_strategy
        if strategy.needs == "engine":
            if not ws.pipeline.web(strategy, lasting=False):
                raise InputError(f"The strategy {strategy.label} has no search engine.")
        elif not strategy.abstains or ws.kb.bundle.guides or ws.kb.count():
            alone = replace(strategy, check=False, rewrite=False, rewriter=None, web_native=False)
            ws.ground(TRIAL, strategy=replace(alone, thin=0))
            ws.kb.local_terms("", "en")

    def _memory(self) -> None:
        memory = self._service.memory
        memory.keep([b"a trial"], None)
        if memory.failure:
            raise WorkspaceError(f"The evidence of turns cannot be kept: {memory.failure}")
