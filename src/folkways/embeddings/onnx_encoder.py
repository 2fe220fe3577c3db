"""Runs a transformer encoder on the CPU with ONNX Runtime, in int8."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
T = TypeVar("T")

NETWORK = "model.onnx"
CHARACTERS_PER_TOKEN = 40  # far above the truth: only a guard against tokenising megabytes

# Its official builds report usage to their maker, unless told otherwise before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


class Encoder:
    """The network and tokenizer in a folder that `onnx_cache.prepared` made.

    Each text gets a run of its own, on one thread. Dynamic quantisation picks one scale for a
    whole run, so texts that shared a run would change each other's results. Nothing is padded
    either, which makes this faster than batching.
    """

    def __init__(self, folder: Path, *, max_tokens: int) -> None:
        self._session = open_session(folder / NETWORK)
        self._inputs = [node.name for node in self._session.get_inputs()]
        self._output = self._session.get_outputs()[0].name
        self._max_characters = max_tokens * CHARACTERS_PER_TOKEN
        self._tokenizer = _tokenizer(folder, max_tokens)

    def run(self, *texts: str) -> Floats:
        """The network's first output for one text, or for one pair of texts."""
        tokens = self._tokenizer.encode(*map(self._readable, texts))
        ids, segments = tokens.ids, tokens.type_ids
        inputs = {
            "input_ids": ids or [0],
            "token_type_ids": segments or [0],
            "attention_mask": [1] * (len(ids) or 1),
            "position_ids": range(len(ids) or 1),
        }
        feed = {name: np.array([inputs[name]], dtype=np.int64) for name in self._inputs}
        output: Floats = self._session.run([self._output], feed)[0][0]
        return output

    def length(self, prefix: str) -> int:
        """How many of a text's first tokens `prefix` takes up."""
        ids, frame = (self._tokenizer.encode(text).ids for text in (prefix.strip(), ""))
        return len(ids) - int(ids[-1:] == frame[-1:])

    def _readable(self, text: str) -> str:
        """The tokenizer refuses half of a surrogate pair, which JSON can carry."""
        return text[: self._max_characters].encode(errors="replace").decode()


def open_session(network: Path, *, optimised_into: Path | None = None) -> Any:
    """`optimised_into` gets a copy with its operators fused and its weights in a file apart.

    ONNX Runtime maps that file into memory, so the copy opens ten times as fast.
    """
    import onnxruntime

    levels, options = onnxruntime.GraphOptimizationLevel, onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # no pool of its own, so no thread that spins
    options.log_severity_level = 4
    options.graph_optimization_level = levels.ORT_DISABLE_ALL
    if optimised_into:
        options.graph_optimization_level = levels.ORT_ENABLE_EXTENDED
        options.optimized_model_filepath = str(optimised_into / NETWORK)
        options.add_session_config_entry(
            "session.optimized_model_external_initializers_file_name", "weights.bin"
        )
    return onnxruntime.InferenceSession(str(network), options, providers=["CPUExecutionProvider"])


def _tokenizer(folder: Path, max_tokens: int) -> Any:
    from tokenizers import Tokenizer, models

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(max_tokens)
    # Stored vectors depend on this: a Unigram model reads the likes of <s> in a text as text.
    tokenizer.encode_special_tokens = isinstance(tokenizer.model, models.Unigram)
    return tokenizer


def on_every_core(work: Callable[[str], T], texts: Sequence[str]) -> list[T]:
    """Map in order. ONNX Runtime releases the interpreter's lock, so threads run in parallel."""
    threads = min(_cores(), len(texts))
    if threads <= 1:
        return [work(text) for text in texts]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, texts))


def _cores() -> int:
    """Ray and other schedulers give a process its share of a machine in OMP_NUM_THREADS."""
    if (share := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return int(share)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
