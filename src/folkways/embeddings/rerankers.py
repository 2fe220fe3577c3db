"""The cross-encoder, which reads a query and a text together and says how well they match."""

import threading
from collections.abc import Sequence
from functools import cache

import numpy as np

from folkways.embeddings.onnx_cache import loading_encoder, max_tokens, prepared
from folkways.embeddings.onnx_encoder import Encoder, Floats, on_every_core

DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"


class Reranker:
    """Loads on first use, and is safe from any thread."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._encoder: Encoder | None = None
        self._lock = threading.Lock()

    def score(self, query: str, texts: Sequence[str]) -> Floats:
        """The log-odds that each text answers the query."""
        encoder = self._loaded()
        scores = on_every_core(lambda text: encoder.run(query, text)[-1], texts)
        return np.array(scores, dtype=np.float32)

    def _loaded(self) -> Encoder:
        with self._lock:
            if self._encoder is None:
                with loading_encoder(self.name):
                    folder = prepared(self.name, "reranking")
                    self._encoder = Encoder(folder, max_tokens=max_tokens(folder))
            return self._encoder


@cache
def load_reranker(name: str) -> Reranker:
    """The process's one reranker of that name."""
    return Reranker(name)
