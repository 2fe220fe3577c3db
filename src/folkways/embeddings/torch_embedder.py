"""Embedding under sentence-transformers: on a GPU, or for a model with layers of its own."""

import threading
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from folkways.embeddings.onnx_cache import downloaded, settings
from folkways.errors import needs_extra

GPU_BATCH = 32


def has_cuda() -> bool:
    import torch

    return bool(torch.cuda.is_available())


def _source(name: str) -> str:
    """Its folder if that has every layer, since the hub's cache may hold the encoder alone."""
    if (folder := downloaded(name)) and (layers := settings(folder, "modules.json")):
        needed = [layer["path"] for layer in layers if not layer["type"].endswith("Normalize")]
        if all((folder / path).is_dir() for path in needed):
            return str(folder)
    return name


class TorchRuntime:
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
