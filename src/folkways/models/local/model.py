"""The `local:` provider. Nothing heavy is imported until a reply is needed."""

import gc
import hashlib
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import TYPE_CHECKING, Any

from folkways import hub
from folkways.errors import CallError, ModelError, needs_extra
from folkways.models.chat import ChatModel, OnText, Reply, Request
from folkways.models.prices import FREE

if TYPE_CHECKING:
    from folkways.models.local.runner import Runner

LENGTH_KEYS = ["max_position_embeddings", "n_positions", "max_seq_len", "seq_length"]
T5_TRAINING_LENGTH = 512
SUPPORTED = (
    "It must be a causal or encoder-decoder model that transformers runs with no code of the "
    "model's own."
)

_runners: dict[tuple[str, str], "Runner"] = {}
_runners_lock = threading.Lock()


class LocalModel(ChatModel):
    """A causal or encoder-decoder model, named by its Hugging Face id or its folder."""

    batch_size = 16
    scores_options = needs_cap = True
    tariff = FREE
    extra = "local"

    def __init__(self, name: str) -> None:
        self.name = f"local:{name}"
        self.endpoint = _endpoint(name)

    @cached_property
    def context(self) -> int | None:  # type: ignore[override]
        with self._loading():
            config = self._config.get("text_config") or self._config
            stated = (int(config[key]) for key in LENGTH_KEYS if config.get(key))
            is_t5 = "relative_attention_num_buckets" in config
            return next(stated, T5_TRAINING_LENGTH if is_t5 else None)

    @cached_property
    def is_causal(self) -> bool:  # type: ignore[override]
        with self._loading():
            return not self._config.get("is_encoder_decoder")

    def complete(
        self, requests: Sequence[Request], on_text: OnText | None = None
    ) -> Sequence[Reply | CallError]:
        if any(request.web for request in requests):
            raise ModelError(
                f"{self.name} has no web search of its own. Use the strategy 'search' instead."
            )
        return self._runner().complete(requests, on_text) if requests else []

    def unload(self) -> None:
        with _runners_lock:
            if _runners.pop((self.name, self.endpoint), None):
                gc.collect()  # a network refers to itself

    @cached_property
    def _config(self) -> Any:
        """Its configuration, without waiting for its weights."""
        folder = hub.on_disk(self.bare_name) or hub.download(self.bare_name, [hub.CONFIG])
        if not (folder / hub.CONFIG).is_file():
            raise ModelError(
                f"{folder} has no {hub.CONFIG}. Name a folder written by save_pretrained()."
            )
        return hub.read_settings(folder, hub.CONFIG)

    def _runner(self) -> "Runner":
        key = self.name, self.endpoint
        with _runners_lock:
            if key not in _runners:
                with needs_extra("local", self.name):
                    from folkways.models.local.runner import Runner

                context = self.context
                with self._loading(), hub.quietly():
                    _runners[key] = Runner(self.name, hub.fetch(self.bare_name), context=context)
            return _runners[key]

    def _loading(self) -> AbstractContextManager[None]:
        return hub.loading(self.name, SUPPORTED)


def _endpoint(name: str) -> str:
    """Changes when a folder's model is trained again, so that no old reply is replayed."""
    if (folder := hub.own_folder(name)) is None:
        return "local"
    files = [
        (file.name, file.stat().st_size, file.stat().st_mtime_ns)
        for stem, suffix in hub.WEIGHTS
        for file in sorted(folder.glob(f"{stem}*{suffix}"))
    ]
    return f"local:{hashlib.sha256(repr(files).encode()).hexdigest()[:16]}"
