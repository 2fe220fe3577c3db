"""Writing replies: each with its own sampling, JSON schema and length, many side by side."""

import json
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any

import llguidance.hf
import torch
from llguidance import LLMatcher
from torch import Tensor

from folkways.errors import CallError
from folkways.hub import first_line
from folkways.models.local.network import Network
from folkways.models.local.prompts import Tokens

JSON_MARKS = '{}[]":,'
FILLER = 0
"""What a finished row reads while the rest of its batch goes on."""


class Grammar:
    """The place that one reply has reached in its schema."""

    def __init__(self, matcher: LLMatcher) -> None:
        self._matcher = matcher

    @property
    def complete(self) -> bool:
        return self._matcher.is_stopped()

    def allowed(self) -> Tensor:
        bias = bytearray(self._matcher.compute_logit_bias())
        return torch.frombuffer(bias, dtype=torch.uint8) > 0

    def advance(self, tokens: Tokens) -> Tokens:
        """Take these tokens, and give those that must follow."""
        self._matcher.consume_tokens(tokens)
        forced = [] if self.complete else self._matcher.compute_ff_tokens()
        self._matcher.consume_tokens(forced)
        if self._matcher.is_error():
            cause = self._matcher.get_error().strip().partition("\n")[0]
            raise CallError(f"Cannot follow the JSON schema ({cause}). Simplify it.")
        return forced


class Grammars:
    """Starts a `Grammar` for any schema, in one model's vocabulary."""

    def __init__(self, tokenizer: Any, *, vocabulary_size: int, stops: Tokens) -> None:
        self._tokenizer = tokenizer
        self._vocabulary_size = vocabulary_size
        self._stops = stops

    def start(self, schema: Mapping[str, Any]) -> Grammar:
        marks = self._tokenizer.encode(JSON_MARKS, add_special_tokens=False)
        if self._tokenizer.decode(marks, skip_special_tokens=True).strip() != JSON_MARKS:
            raise CallError(
                "This model cannot write JSON: its vocabulary lacks the braces. "
                "Use a chat model, such as local:HuggingFaceTB/SmolLM2-1.7B-Instruct."
            )
        try:
            grammar = LLMatcher.grammar_from_json_schema(
                json.dumps(schema, default=dict), overrides={"whitespace_flexible": False}
            )
            return Grammar(LLMatcher(self._vocabulary, grammar, log_level=0))
        except ValueError as error:
            raise CallError(
                f"This model cannot be held to a schema ({first_line(error)}). Use another."
            ) from error

    @cached_property
    def _vocabulary(self) -> llguidance.LLTokenizer:
        return llguidance.hf.from_tokenizer(
            self._tokenizer, n_vocab=self._vocabulary_size, eos_token=self._stops
        )


@dataclass(frozen=True)
class Sampler:
    """One request's own settings and random numbers. `generate` has one set for a whole batch."""

    temperature: float
    top_k: int
    top_p: float
    generator: torch.Generator

    def pick(self, logits: Tensor) -> int:
        if self.temperature <= 0:
            return int(logits.argmax())
        best, tokens = logits.topk(min(self.top_k or len(logits), len(logits)))
        chances = ((best - best[0]) / self.temperature).softmax(-1)
        chances[chances.cumsum(-1) - chances > self.top_p] = 0
        # A race in which each token keeps its own luck whatever its rank, so that rounding
        # changes the winner only in a dead heat.
        luck = torch.rand(len(logits), generator=self.generator)[tokens]
        return int(tokens[(chances / -luck.log()).argmax()])


@dataclass
class Generation:
    """A reply that is being written."""

    prompt: Tokens
    limit: int
    stops: Container[int]
    sampler: Sampler
    grammar: Grammar | None
    tokens: Tokens = field(default_factory=list)
    finish: str | CallError | None = None

    @property
    def size(self) -> int:
        """The tokens that it holds in memory. Few replies come near a generous limit."""
        return len(self.prompt) + min(self.limit, 256)

    def token_at(self, step: int, logits: Tensor) -> int:
        """The token that the model reads next, unless the grammar has settled it already."""
        if not self.finish and step == len(self.tokens):
            self._choose(logits)
        return FILLER if self.finish else self.tokens[step]

    def _choose(self, logits: Tensor) -> None:
        if self.grammar:
            logits = logits.masked_fill(~self.grammar.allowed()[: len(logits)], -torch.inf)
        token = self.sampler.pick(logits)
        if token in self.stops:
            self.finish = "stop"
        else:
            self.extend([token])

    def extend(self, tokens: Tokens) -> None:
        """Add tokens, and any that the grammar then forces."""
        try:
            self.tokens += tokens + (self.grammar.advance(tokens) if self.grammar else [])
        except CallError as error:
            self.finish = error
            return
        if self.grammar and self.grammar.complete and len(self.tokens) <= self.limit:
            self.finish = "stop"
        elif len(self.tokens) >= self.limit:
            del self.tokens[self.limit :]
            self.finish = "length"


def generate(network: Network, jobs: Sequence[Generation], on_step: Callable[[], None]) -> None:
    """Finish the replies, calling `on_step` after each token."""
    steps = count()

    def choose(logits: Tensor) -> Tokens:
        step = next(steps)
        tokens = [job.token_at(step, row) for job, row in zip(jobs, logits, strict=True)]
        on_step()
        return tokens

    for job in jobs:
        job.extend([])  # a schema may force the first tokens
    network.generate(
        [job.prompt for job in jobs],
        choose=choose,
        is_done=lambda: all(job.finish for job in jobs),
        max_tokens=max(job.limit for job in jobs),
    )
