"""Embedders: any sentence-transformers model, by name or folder, run in this process."""

import shutil
import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from folkways.embeddings.onnx_cache import full_name, loading_encoder, max_tokens, prepared
from folkways.embeddings.onnx_encoder import NETWORK, Encoder, on_every_core
from folkways.embeddings.pooling import Head, UnknownLayer
from folkways.errors import needs_extra
from folkways.hub import downloaded, read_settings

DEFAULT_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
GPU_BATCH = 32
CUES_WEIGHT = 1.4  # of all its cues together, against a document's own text; half, for only one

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
                with loading_encoder(self.name):
                    self._runtime = self._load()
            return self._runtime

    def _load(self) -> Runtime:
        if self._gpu and _has_cuda():
            return TorchRuntime(self.name, device="cuda")
        if ((folder := prepared(self.name, "embedding")) / NETWORK).is_file():
            with suppress(UnknownLayer):
                return OnnxRuntime(folder)
        return TorchRuntime(self.name, device="cpu")


class OnnxRuntime:
    """The exported encoder, then the model's pooling. It needs no torch."""

    def __init__(self, folder: Path) -> None:
        self._head = Head.load(folder)
        self._encoder = Encoder(folder, max_tokens=max_tokens(folder))
        self._lower_case = read_settings(folder, "sentence_bert_config.json").get("do_lower_case")
        config = read_settings(folder, "config_sentence_transformers.json")
        self.prompts: dict[str, str] = config.get("prompts") or {}
        self.default_prompt = self.prompts.get(config.get("default_prompt_name"), "")

    def embed(self, texts: Sequence[str], prompt: str) -> NDArray[np.float32]:
        skipped = self._encoder.length(prompt) if prompt and not self._head.pools_prompt else 0

        def embed_one(text: str) -> NDArray[np.float32]:
            text = (prompt + text).strip()
            tokens = self._encoder.run(text.lower() if self._lower_case else text)
            return self._head(tokens[min(skipped, len(tokens) - 1) :])

        return np.stack(on_every_core(embed_one, texts))


class TorchRuntime:
    """sentence-transformers itself: on a GPU, or for a model with layers of its own."""

    def __init__(self, name: str, *, device: str, batch: int | None = None) -> None:
        with needs_extra("local", f"The embedder {name}"):
            from sentence_transformers import SentenceTransformer

        self._model = SentenceTransformer(_source(name), device=device)
        self._batch = batch or (1 if device == "cpu" else GPU_BATCH)
        self._lock = threading.Lock()
        self.prompts: dict[str, str] = self._model.prompts
        self.default_prompt = self.prompts.get(self._model.default_prompt_name, "")

    def embed(self, texts: Sequence[str], prompt: str) -> NDArray[np.float32]:
        """Kernels round differently for each shape, so a text always meets the same one: a full
        batch of texts with its own number of tokens."""
        vectors: dict[str, NDArray[np.float32]] = {}
        with self._lock:
            for group in self._of_equal_length(texts, prompt):
                filled = group + group[:1] * (-len(group) % self._batch)
                rows = self._model.encode(
                    filled,
                    prompt=prompt,
                    batch_size=self._batch,
                    normalize_embeddings=True,
                    show_progress_bar=False,
                )
                vectors.update(zip(group, rows, strict=False))
        return np.array([vectors[text] for text in texts], dtype=np.float32)

    def _of_equal_length(self, texts: Sequence[str], prompt: str) -> list[list[str]]:
        if self._batch == 1:
            return [list(texts)]
        groups = defaultdict(list)
        for text in texts:
            tokens = self._model.tokenizer((prompt + text).strip(), truncation=True)
            groups[len(tokens["input_ids"])].append(text)
        return list(groups.values())


@cache
def load_embedder(name: str) -> Embedder:
    """The process's one embedder of that name. It returns at once, and loads on first use."""
    return LocalEmbedder(name)


def embed_as(role: Role, embedder: Embedder, texts: Sequence[str]) -> NDArray[np.float32]:
    """Embed for search, with the prompt that the model asks for before a query or a document."""
    if isinstance(embedder, LocalEmbedder):
        return embedder.embed(texts, role=role)
    return embedder.embed(texts)


def embed_cued(embedder: Embedder, documents: Sequence[Sequence[str]]) -> NDArray[np.float32]:
    """A unit row for each document, given as its text and then any cues."""
    vectors = embed_as("document", embedder, [text for texts in documents for text in texts])
    if len(vectors) == len(documents):
        return vectors
    groups = np.split(vectors, np.cumsum([len(texts) for texts in documents[:-1]]))
    sums = np.array(
        [own[0] + CUES_WEIGHT * own[1:].sum(0) / max(len(own) - 1, 2) for own in groups]
    )
    return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True), np.float32)


def for_bulk(embedder: Embedder) -> Embedder:
    """The same model on a GPU if there is one. Only a long job repays the import of torch."""
    may_have_gpu = shutil.which("nvidia-smi") and find_spec("sentence_transformers")
    if isinstance(embedder, LocalEmbedder) and may_have_gpu:
        return LocalEmbedder(embedder.name, gpu=True)
    return embedder


def _has_cuda() -> bool:
    import torch

    return bool(torch.cuda.is_available())


def _source(name: str) -> str:
    """Its folder if that has every layer, since the hub's cache may hold the encoder alone."""
    folder = downloaded(full_name(name))
    if folder and (layers := read_settings(folder, "modules.json")):
        needed = [layer["path"] for layer in layers if not layer["type"].endswith("Normalize")]
        if all((folder / path).is_dir() for path in needed):
            return str(folder)
    return name
