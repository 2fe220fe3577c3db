"""What sentence-transformers does after the transformer: pooling and dense layers, in NumPy."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from folkways.embeddings.onnx_encoder import Floats
from folkways.hub import read_settings

Step = Callable[[Floats], Floats]

# Each mode under its name today, with the flag that older models set, in the order of joining.
POOLINGS: dict[str, tuple[str, Step]] = {
    "cls": ("cls_token", lambda tokens: tokens[0]),
    "max": ("max_tokens", lambda tokens: tokens.max(axis=0)),
    "mean": ("mean_tokens", lambda tokens: tokens.mean(axis=0)),
    "mean_sqrt_len_tokens": ("mean_sqrt_len_tokens", lambda t: t.sum(axis=0) / len(t) ** 0.5),
    "weightedmean": ("weightedmean_tokens", lambda t: np.average(t, 0, np.arange(len(t)) + 1)),
    "lasttoken": ("lasttoken", lambda tokens: tokens[-1]),
}
ACTIVATIONS: dict[str, Step] = {"Identity": lambda vector: vector, "Tanh": np.tanh}


class UnknownLayer(Exception):
    """The model has a part that only sentence-transformers itself can run."""


@dataclass(frozen=True)
class Head:
    """Turns the vectors of a text's tokens into one unit vector."""

    steps: tuple[Step, ...]
    pools_prompt: bool

    @classmethod
    def load(cls, folder: Path) -> Self:
        steps: list[Step] = []
        pools_prompt = True
        modules = read_settings(folder, "modules.json") or [{"type": "Pooling", "path": "none"}]
        for module in modules:
            config = read_settings(folder, f"{module['path'] or '.'}/config.json")
            match module["type"].rpartition(".")[2]:
                case "Transformer":
                    pass
                case "Pooling":
                    steps.append(_pooling(config))
                    pools_prompt = config.get("include_prompt", True)
                case "Dense":
                    steps.append(_dense(config, folder / module["path"] / "model.safetensors"))
                case "Normalize":
                    steps.append(unit)
                case other:
                    raise UnknownLayer(other)
        return cls((*steps, unit), pools_prompt)

    def __call__(self, tokens: Floats) -> Floats:
        for step in self.steps:
            tokens = step(tokens)
        return tokens


def unit(vector: Floats) -> Floats:
    length = np.sqrt(np.square(vector).sum())
    return (vector / (length or 1)).astype(np.float32)


def _pooling(config: dict[str, Any]) -> Step:
    flagged = [mode for mode, (flag, _) in POOLINGS.items() if config.get(f"pooling_mode_{flag}")]
    modes = config.get("pooling_mode") or flagged or "mean"
    pools = [POOLINGS[mode][1] for mode in ([modes] if isinstance(modes, str) else modes)]
    return lambda tokens: np.concatenate([pool(tokens) for pool in pools])


def _dense(config: dict[str, Any], file: Path) -> Step:
    from safetensors.numpy import load_file

    activation = ACTIVATIONS.get(config.get("activation_function", "Tanh").rpartition(".")[2])
    if activation is None or config.get("use_residual") or not file.is_file():
        raise UnknownLayer("Dense")
    weights = load_file(file)
    matrix, bias = weights["linear.weight"], weights.get("linear.bias", 0)
    return lambda vector: activation(np.einsum("ij,j->i", matrix, vector) + bias)
