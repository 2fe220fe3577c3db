"""Embedders: any sentence-transformers model, by name or folder, run in this process."""

import shutil
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from folkways.embeddings.onnx_cache import loading, max_tokens, prepared, settings
from folkways.embeddings.onnx_encoder import NETWORK, Encoder, on_every_core
from folkways.embeddings.pooling import Head, UnknownLayer

DEFAULT_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

Role = Literal["query", "document"]
PROMPT_NAMES = {"query": ["query"], "document": ["document", "passage", "corpus"]}


class Embedder(Protocol):
    name: str

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A unit row for each text, the same however texts are batched. Safe from any thread."""
        ...


class Runtime(Protocol):
    prompts: dict[str, str]
    default_prompt: str

    def embed(self, texts: Sequence[str], prompt: str) -> NDArray[np.float32]: ...


class LocalEmbedder:
    """Loads on first use: under ONNX Runtime where it can, else under sentence-transformers."""

    def __init__(self, name: str, *, gpu: bool = False) -> None:
        self.name = name
        self._gpu = gpu
        self._runtime: Runtime | None = None
        self._lock = threading.Lock()

    def embed(self, texts: Sequence[str], *, role: Role | None = None) -> NDArray[np.float32]:
        runtime = self._loaded()
        if not texts:
            return runtime.embed([""], "")[:0]
        names = PROMPT_NAMES[role] if role else []
        prompts = (runtime.prompts[name] for name in names if runtime.prompts.get(name))
        return runtime.embed(texts, next(prompts, runtime.default_prompt))

    def _loaded(self) -> Runtime:
        with self._lock:
            if self._runtime is None:
                with loading(self.name):
                    self._runtime = self._load()
            return self._runtime

    def _load(self) -> Runtime:
        from folkways.embeddings.torch_embedder import TorchRuntime, has_cuda

        if self._gpu and has_cuda():
            return TorchRuntime(self.name, device="cuda")
        if ((folder := prepared(self.name, "embedding")) / NETWORK).is_file():
            with suppress(UnknownLayer):
                return OnnxRuntime(folder)
        return TorchRuntime(self.name, device="cpu")


class OnnxRuntime:
    def __init__(self, folder: Path) -> None:
        self._head = Head.load(folder)
        self._encoder = Encoder(folder, max_tokens=max_tokens(folder))
        self._lower_case = settings(folder, "sentence_bert_config.json").get("do_lower_case")
        config = settings(folder, "config_sentence_transformers.json")
        self.prompts: dict[str, str] = config.get("prompts") or {}
        self.default_prompt = self.prompts.get(config.get("default_prompt_name"), "")

    def embed(self, texts: Sequence[str], prompt: str) -> NDArray[np.float32]:
        skipped = self._encoder.length(prompt) if prompt and not self._head.pools_prompt else 0

        def embed_one(text: str) -> NDArray[np.float32]:
            text = (prompt + text).strip()
            tokens = self._encoder.run(text.lower() if self._lower_case else text)
            return self._head(tokens[min(skipped, len(tokens) - 1) :])

        return np.stack(on_every_core(embed_one, texts))


@cache
def load_embedder(name: str) -> Embedder:
    """The process's one embedder of that name. It returns at once, and loads on first use."""
    return LocalEmbedder(name)


def embed_as(role: Role, embedder: Embedder, texts: Sequence[str]) -> NDArray[np.float32]:
    """Embed for search, with the prompt that the model asks for before a query or a document."""
    if isinstance(embedder, LocalEmbedder):
        return embedder.embed(texts, role=role)
    return embedder.embed(texts)


def for_bulk(embedder: Embedder) -> Embedder:
    """The same model on a GPU if there is one. Only a long job repays the import of torch."""
    may_have_gpu = shutil.which("nvidia-smi") and find_spec("sentence_transformers")
    if isinstance(embedder, LocalEmbedder) and may_have_gpu:
        return LocalEmbedder(embedder.name, gpu=True)
    return embedder
