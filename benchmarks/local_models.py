"""A local model against plain transformers in 32-bit floats: the speed, and what it changes.

Options are scored on BLEnD questions. A causal model also writes one reply, and plain
transformers says how many of its tokens it would have chosen too.
"""

import argparse
import csv
import resource
import sys
import time
from pathlib import Path

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from folkways import hub
from folkways.models.chat import Request
from folkways.models.local import LocalModel

LETTERS = ("A", "B", "C", "D")
ESSAY = "Describe a traditional Javanese wedding, step by step."


class Plain:
    """One prompt at a time. Every option here is a single token."""

    def __init__(self, name: str) -> None:
        folder = hub.fetch(name)
        self.causal = not AutoConfig.from_pretrained(folder).is_encoder_decoder
        auto = AutoModelForCausalLM if self.causal else AutoModelForSeq2SeqLM
        self.model = auto.from_pretrained(folder, dtype=torch.float32)
        self.tokenizer = AutoTokenizer.from_pretrained(folder)

    def tokens(self, prompt: str) -> list[int]:
        if not self.causal:
            return self.tokenizer.encode(prompt)
        turns = [{"role": "user", "content": prompt}]
        return self.tokenizer.apply_chat_template(turns, add_generation_prompt=True).input_ids

    def score(self, prompt: str) -> torch.Tensor:
        how = {"logits_to_keep": 1} if self.causal else {"decoder_input_ids": torch.tensor([[0]])}
        logits = self.model(torch.tensor([self.tokens(prompt)]), **how).logits[0, -1]
        letters = [self.tokenizer.encode(x, add_special_tokens=False)[0] for x in LETTERS]
        return logits.log_softmax(-1)[letters]

    def write(self, prompt: str, length: int) -> None:
        tokens = torch.tensor([self.tokens(prompt)])
        self.model.generate(tokens, max_new_tokens=length, do_sample=False)

    def agreement(self, prompt: str, reply: str) -> float:
        start, written = self.tokens(prompt), self.tokenizer.encode(reply, add_special_tokens=False)
        choices = self.model(torch.tensor([start + written])).logits[0, len(start) - 1 : -1]
        return float((choices.argmax(-1) == torch.tensor(written)).float().mean())


def timed(job):
    """A job's result, and the processor time that it took."""
    start = time.process_time()
    return job(), time.process_time() - start


@torch.inference_mode()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder with blend/")
    parser.add_argument("--model", default="google/flan-t5-base")
    parser.add_argument("--questions", type=int, default=64)
    parser.add_argument("--tokens", type=int, default=100)
    args = parser.parse_args()
    with (args.data / "blend" / "mcq_836.csv").open(encoding="utf-8") as file:
        prompts = [row["prompt"] for row in csv.DictReader(file)]
    prompts = prompts[:: len(prompts) // args.questions][: args.questions]

    model = LocalModel(args.model)
    model.complete([Request.of("Hello", max_tokens=1)])
    requests = [Request.of(prompt, options=LETTERS) for prompt in prompts]
    batches = [requests[i : i + model.batch_size] for i in range(0, len(prompts), model.batch_size)]
    replies, scoring = timed(lambda: [r for batch in batches for r in model.complete(batch)])
    essay = Request.of(ESSAY, temperature=0, max_tokens=args.tokens)
    [written], writing = timed(lambda: model.complete([essay]))
    unit = 1 if sys.platform == "darwin" else 1024
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9:.1f} GB")

    plain = Plain(args.model)
    plain.score("Hello")
    expected, plain_scoring = timed(lambda: torch.stack([plain.score(p) for p in prompts]))
    found = torch.tensor([list(reply.likelihoods.values()) for reply in replies])
    print(
        f"Scoring: {scoring / len(prompts):.2f} CPU s a question, {plain_scoring / scoring:.2f}x "
        f"as fast; {int((found.argmax(1) == expected.argmax(1)).sum())} of {len(prompts)} answers "
        f"the same; log-probabilities within {float((found - expected).abs().max()):.2g}"
    )
    if plain.causal:
        _, plain_writing = timed(lambda: plain.write(ESSAY, written.output_tokens))
        print(
            f"Writing: {writing / written.output_tokens:.2f} CPU s a token, "
            f"{plain_writing / writing:.2f}x as fast; "
            f"{plain.agreement(ESSAY, written.text):.0%} of {written.output_tokens} tokens the same"
        )


if __name__ == "__main__":
    main()
