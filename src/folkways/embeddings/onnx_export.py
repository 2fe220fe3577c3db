"""Exports an encoder from PyTorch to ONNX, for a model that is published without it."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from folkways.embeddings.onnx_encoder import open_session
from folkways.errors import needs_extra

TOLERANCE = 0.2  # of the output's length; a cosine of about 0.98 for each token
TRACED = "A guest knocks.", "The host opens the door."
CHECKED = (
    "What do people bring to a wedding?",
    "Trains run on time, and the streets are swept daily.",
)

logger = logging.getLogger(__name__)


def export(
    name: str, task: str, target: Path, scratch: Path, *, folder: Path | None = None
) -> Path | None:
    """Write the tokenizer into `target`, and into `scratch` a network that agrees with PyTorch's.

    It is int8 if that is close enough, else float32. Some architectures yield neither.
    Without the model's `folder`, its weights are downloaded.
    """
    with needs_extra("local", f"{name} has no ONNX file, and exporting one"):
        import onnx  # noqa: F401
        import torch
        import transformers

    logger.info("Converting %s for ONNX Runtime. This happens once, in about a minute.", name)
    transformers.utils.logging.disable_progress_bar()
    source = folder or name
    loader = transformers.AutoModelForSequenceClassification
    if task == "embedding":
        loader = transformers.AutoModelForTextEncoding  # of T5, for one, only the encoder
        if type(transformers.AutoConfig.from_pretrained(source)) not in loader._model_mapping:
            loader = transformers.AutoModel
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    tokenizer.backend_tokenizer.save(str(target / "tokenizer.json"))
    model = loader.from_pretrained(source, attn_implementation="eager", dtype=torch.float32)
    # Texts run one at a time and unpadded, so the network needs no attention mask.
    traced, checked = (
        tokenizer(*pair, return_tensors="pt", return_attention_mask=False)
        for pair in (TRACED, CHECKED)
    )
    with torch.no_grad():
        expected = model(**checked)[0].numpy()
    feed = {key: tensor.numpy() for key, tensor in checked.items()}
    try:
        exact = _trace(model, traced, scratch)
        networks = quantise(exact, scratch), exact
        return next((one for one in networks if _agrees(one, feed, expected)), None)
    except (OSError, MemoryError):
        raise  # the machine's trouble, not the model's
    except Exception:
        logger.debug("Cannot export %s.", name, exc_info=True)
        return None


def _trace(model: Any, sample: Any, scratch: Path) -> Path:
    import torch

    class FirstOutput(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, *tensors: Any) -> Any:
            return self.model(**dict(zip(sample, tensors, strict=True)))[0]

    with _quietly():
        torch.onnx.export(
            FirstOutput().eval(),
            tuple(sample.values()),
            str(scratch / "float32.onnx"),
            input_names=list(sample),
            dynamic_axes={key: {1: "tokens"} for key in sample},
            opset_version=17,
            dynamo=False,
        )
    return scratch / "float32.onnx"


def _agrees(network: Path, feed: dict[str, Any], expected: Any) -> bool:
    session = open_session(network)
    output = session.run(None, {node.name: feed[node.name] for node in session.get_inputs()})[0]
    return bool(np.linalg.norm(output - expected) <= TOLERANCE * np.linalg.norm(expected))


def quantise(network: Path, scratch: Path) -> Path:
    """Make the weights int8, with a scale for each column."""
    from onnxruntime.quantization import QuantType, quantize_dynamic

    with _quietly():
        quantize_dynamic(
            network,
            scratch / "int8.onnx",
            per_channel=True,
            weight_type=QuantType.QInt8,
            reduce_range=True,  # without VNNI, x86 overflows on sums of full 8-bit products
        )
    return scratch / "int8.onnx"


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter and the quantiser give much advice that only their own users can act on."""
    root = logging.getLogger()
    level, handlers = root.level, root.handlers[:]
    root.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        root.setLevel(level)
        root.handlers[:] = handlers
