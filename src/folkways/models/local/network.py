"""A transformers model, causal or encoder-decoder, that takes and gives rows of tokens."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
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
"""Parameters. A smaller model fits on a GPU as 32-bit floats, and loses more by rounding."""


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
        padded = torch.nn.utils.rnn.pad_sequence(
            [torch.tensor(row) for row in rows],
            batch_first=True,
            padding_value=-1,
            padding_side=side,
        ).to(self._model.device)
        return {"input_ids": padded.clamp(min=0), "attention_mask": (padded >= 0).long()}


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
    device = _best_device()
    dtype = "auto" if size >= LARGE and device != "cpu" else torch.float32
    return auto.from_pretrained(folder, dtype=dtype, trust_remote_code=False).to(device)


def _best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"
