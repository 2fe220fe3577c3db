"""The `local:` provider. Nothing heavy is imported until a reply is needed."""

import gc
import threading
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from folkways.errors import CallError, ModelError, needs_extra
from folkways.models.chat import ChatModel, OnText, Reply, Request
from folkways.models.local.checkpoint import Checkpoint

if TYPE_CHECKING:
    from folkways.models.local.engine import Engine

_engines: dict[str, "Engine"] = {}
_loading = threading.Lock()


class LocalModel(ChatModel):
    """A causal or encoder-decoder model, named by its Hugging Face id or its folder."""

    batch_size = 16
    scores_options = needs_cap = True

    def __init__(self, name: str) -> None:
        self.name = f"local:{name}"
        self._checkpoint = Checkpoint(name)
        self.endpoint = self._checkpoint.origin()
        self._key = f"{self.name} {self.endpoint}"

    @cached_property
    def context(self) -> int | None:  # type: ignore[override]
        return self._checkpoint.context()

    @cached_property
    def is_causal(self) -> bool:  # type: ignore[override]
        return self._checkpoint.is_causal()

    def complete(
        self, requests: Sequence[Request], on_text: OnText | None = None
    ) -> Sequence[Reply | CallError]:
        if any(request.web for request in requests):
            raise ModelError(
                f"{self.name} has no web search of its own. Use the strategy 'search' instead."
            )
        return self._engine().complete(requests, on_text) if requests else []

    def unload(self) -> None:
        """Give its memory back. The next request loads it again."""
        with _loading:
            if _engines.pop(self._key, None):
                gc.collect()  # a network refers to itself

    def _engine(self) -> "Engine":
        with _loading:
            if self._key not in _engines:
                with needs_extra("local", self.name):
                    from folkways.models.local.engine import Engine

                _engines[self._key] = Engine(self._checkpoint)
            return _engines[self._key]
