"""A transformers model, causal or encoder-decoder, that takes and gives rows of tokens."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    GenerationConfig,
    LogitsProcessorList,
    StoppingCriteriaList,
)

from folkways.errors import ModelError
from folkways.models.local.prompts import Tokens

LARGE = 1_000_000_000
"""Parameters. A smaller model fits in memory as 32-bit floats, and loses more by rounding."""
NARROW = 256
"""Layers with fewer outputs, such as routers, cost little and are easily upset by rounding."""
SLICE = 512
"""Rows of weights widened at a time: few enough to stay in the processor's cache."""


class Network:
    def __init__(self, folder: Path) -> None:
        self._model = model = _load(folder)
        self.config = model.config
        self.is_causal = not model.config.is_encoder_decoder
        self.on_cpu = model.device.type == "cpu"
        self.defaults = defaults = model.generation_config
        """How its makers would have it sample, and where its replies end."""
        opening = [defaults.decoder_start_token_id, defaults.forced_bos_token_id]
        self._opening = [token for token in opening if token is not None]
        # Otherwise `generate` would add the makers' beams and penalties to every request.
        model.generation_config = GenerationConfig(
            decoder_start_token_id=defaults.decoder_start_token_id
        )

    def logits(self, prompts: Sequence[Tokens], rows: Sequence[tuple[int, Tokens]]) -> list[Tensor]:
        """For each row, the logits after its prompt and after each token of its ending.

        A row is the index of a prompt, and an ending.
        """
        if self.is_causal:
            inputs = self._padded([prompts[index] + ending for index, ending in rows], "left")
            positions = (inputs["attention_mask"].cumsum(1) - 1).clamp(min=0)
            keep = 1 + max(len(ending) for _, ending in rows)
            output = self._model(
                **inputs, position_ids=positions, logits_to_keep=keep, use_cache=False
            )
            pairs = zip(output.logits, rows, strict=True)
            return [logits[-1 - len(ending) :] for logits, (_, ending) in pairs]
        inputs, owners = self._padded(prompts, "right"), [index for index, _ in rows]
        encoded = self._model.get_encoder()(**inputs).last_hidden_state
        endings = self._padded([self._opening + ending for _, ending in rows], "right")
        output = self._model(
            encoder_outputs=(encoded[owners],),
            attention_mask=inputs["attention_mask"][owners],
            decoder_input_ids=endings["input_ids"],
            use_cache=False,
        )
        pairs = zip(output.logits[:, len(self._opening) - 1 :], rows, strict=True)
        return [logits[: 1 + len(ending)] for logits, (_, ending) in pairs]

    def generate(
        self,
        prompts: Sequence[Tokens],
        *,
        choose: Callable[[Tensor], Tokens],
        is_done: Callable[[], bool],
        max_tokens: int,
    ) -> None:
        """Go on from each prompt with the token that `choose` picks from its row of logits."""

        def only_the_chosen(_: Tensor, logits: Tensor) -> Tensor:
            forced = torch.full_like(logits, -torch.inf)
            forced[range(len(logits)), choose(logits.cpu())] = 0
            return forced

        inputs = self._padded(prompts, "left" if self.is_causal else "right")
        if not self.is_causal:
            openings = self._padded([self._opening] * len(prompts), "right")
            inputs["decoder_input_ids"] = openings["input_ids"]
        self._model.generate(
            **inputs,
            max_new_tokens=max_tokens,
            logits_processor=LogitsProcessorList([only_the_chosen]),
            stopping_criteria=StoppingCriteriaList([lambda *_, **__: is_done()]),
        )

    def _padded(self, rows: Sequence[Tokens], side: str) -> dict[str, Tensor]:
        padded = nn.utils.rnn.pad_sequence(
            [torch.tensor(row) for row in rows],
            batch_first=True,
            padding_value=-1,
            padding_side=side,
        ).to(self._model.device)
        return {"input_ids": padded.clamp(min=0), "attention_mask": (padded >= 0).long()}


class HalfLinear(nn.Module):  # type: ignore[misc]
    """A layer of a 32-bit model on a CPU, whose weights stay in the 16 bits of their file.

    The demo's model then takes under half the memory, and writes a batch faster, since every
    weight is fetched for every token. Prompts and options are still read in 32 bits.
    """

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.bias = layer.bias
        self._weight = layer.weight.detach()  # not a parameter, so `model.float()` passes it by

    def forward(self, inputs: Tensor) -> Tensor:
        is_writing = inputs.dim() == 3 and inputs.shape[1] == 1  # one new token in each row
        if is_writing:
            outputs = linear(inputs.to(self._weight.dtype), self._weight).float()
        else:
            parts = self._weight.split(SLICE)
            outputs = torch.cat([linear(inputs, part.float()) for part in parts], dim=-1)
        return outputs if self.bias is None else outputs + self.bias


def _load(folder: Path) -> Any:
    config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    auto = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
    if any(name.endswith(("ForMaskedLM", "Classification")) for name in config.architectures or ()):
        raise ModelError(
            f"This model ({config.architectures[0]}) does not write text. "
            "Name one that does, such as local:google/flan-t5-base."
        )
    with torch.device("meta"):
        size = auto.from_config(config, trust_remote_code=False).num_parameters()
    dtype = "auto" if size >= LARGE else torch.float32
    model = auto.from_pretrained(folder, dtype=dtype, trust_remote_code=False)
    if (device := _best_device()) != "cpu":
        return model.to(device)
    if model.dtype != torch.float32 and not config.is_encoder_decoder:
        last = model.get_output_embeddings()  # ranking the next token takes all 32 bits
        for name, layer in list(model.named_modules()):
            if type(layer) is nn.Linear and layer is not last and layer.out_features >= NARROW:
                model.set_submodule(name, HalfLinear(layer))
    return model.float()


def _best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"
