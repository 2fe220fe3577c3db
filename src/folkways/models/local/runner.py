"""A loaded model: it sorts requests into batches, then scores or writes each batch."""

import hashlib
import json
import logging
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from time import monotonic

import torch
from transformers import AutoTokenizer

from folkways.errors import CallError, ModelError
from folkways.hub import first_line
from folkways.models.chat import OnText, Reply, Request
from folkways.models.local.generation import Generation, Grammars, Sampler, generate
from folkways.models.local.network import Network
from folkways.models.local.prompts import Prompter, Tokens
from folkways.models.local.scoring import OptionSet, score
from folkways.models.replies import AnswerStream, strip_reasoning

log = logging.getLogger(__name__)

DEFAULT_MAX_TOKENS = 1024
DEFAULT_TOP_K = 50
RELATIVE_POSITIONS_REACH = 4
"""T5 has no table of positions to run out of. It may read this many times its nominal length."""
CPU_SCORING_TOKENS = 1024
"""A CPU is at full speed by now. More at once only adds padding and misses its cache."""
CPU_WRITING_TOKENS = 4096
GPU_BATCH_TOKENS = 16384
MAX_PADDING = 0.15
LONGEST_SILENCE = 15  # seconds


class Runner:
    """Answers requests with the model in a folder. Threads take turns."""

    def __init__(self, name: str, folder: Path, *, context: int | None) -> None:
        self._name = name
        self._network = network = Network(folder)
        self._tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        self._tokenizer.model_max_length = 10**9  # lengths are checked here, without its warning
        self._prompter = Prompter(self._tokenizer, causal=network.is_causal)
        stated = network.defaults.eos_token_id
        stops = [*(stated if isinstance(stated, list) else [stated]), self._tokenizer.eos_token_id]
        self._stops = [token for token in dict.fromkeys(stops) if token is not None]
        size = max(network.config.get_text_config().vocab_size, len(self._tokenizer))
        self._grammars = Grammars(self._tokenizer, vocabulary_size=size, stops=self._stops)
        relative = hasattr(network.config, "relative_attention_num_buckets")
        self._reach = (context or 10**9) * (RELATIVE_POSITIONS_REACH if relative else 1)
        self._scoring_tokens = CPU_SCORING_TOKENS if network.on_cpu else GPU_BATCH_TOKENS
        self._writing_tokens = CPU_WRITING_TOKENS if network.on_cpu else GPU_BATCH_TOKENS
        self._lock = threading.RLock()

    def complete(
        self, requests: Sequence[Request], on_text: OnText | None
    ) -> list[Reply | CallError]:
        results: dict[int, Reply | CallError] = {}
        to_score: dict[int, OptionSet] = {}
        to_write: dict[int, Generation] = {}
        on_text = on_text if len(requests) == 1 else None
        with self._lock, torch.inference_mode():
            for index, request in enumerate(requests):
                try:
                    if request.options:
                        to_score[index] = self._option_set(request)
                    else:
                        to_write[index] = self._generation(request)
                except CallError as error:
                    results[index] = error
            with self._running():
                for batch in self._batches(to_score, self._scoring_tokens, MAX_PADDING):
                    scored = score(self._network, [to_score[index] for index in batch])
                    results.update(zip(batch, scored, strict=True))
                # Writing repays more padding: it is read once, and then rows share many steps.
                for batch in self._batches(to_write, self._writing_tokens, 2 * MAX_PADDING):
                    written = self._write([to_write[index] for index in batch], on_text)
                    results.update(zip(batch, written, strict=True))
        return [results[index] for index in range(len(requests))]

    def _option_set(self, request: Request) -> OptionSet:
        options = list(dict.fromkeys(request.options))
        prompt, endings = self._prompter.prompt_and_options(request.messages, options)
        if not prompt or not all(endings) or len(set(map(tuple, endings))) < len(options):
            raise CallError(
                f"{self._name} cannot score these options: one is empty, or its vocabulary "
                "cannot tell two apart. Use a model that knows their script."
            )
        self._room(prompt, needed=max(map(len, endings)))
        return OptionSet(prompt, dict(zip(options, endings, strict=True)))

    def _generation(self, request: Request) -> Generation:
        prompt = self._prompter.prompt(request.messages)
        limit = min(request.max_tokens or DEFAULT_MAX_TOKENS, self._room(prompt, needed=1))
        grammar = None if request.schema is None else self._grammars.start(request.schema)
        return Generation(prompt, limit, self._stops, self._sampler(request), grammar)

    def _room(self, prompt: Tokens, *, needed: int) -> int:
        """How many tokens may follow the prompt."""
        most = self._reach - needed if self._network.is_causal else self._reach
        if len(prompt) > most:
            raise CallError(
                f"The prompt has {len(prompt):,} tokens, and {self._name} reads at most "
                f"{most:,}. Use less evidence, or a model with a longer context."
            )
        return self._reach - len(prompt) if self._network.is_causal else self._reach

    def _sampler(self, request: Request) -> Sampler:
        defaults = self._network.defaults
        usual = (defaults.temperature or 1.0) if defaults.do_sample else 0.0
        identity = json.dumps([request.messages, request.sample], sort_keys=True, default=dict)
        seed = int.from_bytes(hashlib.sha256(identity.encode()).digest()[:7])
        return Sampler(
            temperature=usual if request.temperature is None else request.temperature,
            top_k=DEFAULT_TOP_K if defaults.top_k is None else defaults.top_k,
            top_p=defaults.top_p or 1.0,
            generator=torch.Generator().manual_seed(seed),
        )

    def _batches(
        self, jobs: Mapping[int, OptionSet | Generation], max_tokens: int, max_padding: float
    ) -> Iterator[list[int]]:
        """Jobs of like length, as many together as fit."""
        batch: list[int] = []
        for index in sorted(jobs, key=lambda index: len(jobs[index].prompt)):
            grown = [jobs[member] for member in [*batch, index]]
            width = len(jobs[index].prompt)
            padding = 1 - sum(len(job.prompt) for job in grown) / (len(grown) * width)
            # Every row runs until the last one ends, so the longest prompt needs room for that.
            room = self._reach - width if self._network.is_causal else self._reach
            fits = max(job.limit for job in grown) <= room and padding <= max_padding
            if batch and not (fits and sum(job.size for job in grown) <= max_tokens):
                yield batch
                batch = []
            batch.append(index)
        if batch:
            yield batch

    def _write(self, jobs: list[Generation], on_text: OnText | None) -> list[Reply | CallError]:
        on_step = self._streamer(jobs[0], AnswerStream(on_text)) if on_text else _heartbeat(jobs)
        generate(self._network, jobs, on_step)
        return [self._reply(job) for job in jobs]

    def _streamer(self, job: Generation, on_text: OnText) -> Callable[[], None]:
        shown = 0

        def show_new_text() -> None:
            nonlocal shown
            text = self._text(job)
            # Until the end, an unreadable character may be the first bytes of a good one.
            settled = text if job.finish else text.rstrip("\ufffd").rstrip()
            if len(settled) > shown:
                on_text(settled[shown:])
                shown = len(settled)

        return show_new_text

    def _reply(self, job: Generation) -> Reply | CallError:
        if isinstance(job.finish, CallError):
            return job.finish
        text = self._text(job)
        return Reply(
            text if job.grammar else strip_reasoning(text),
            finish=str(job.finish),
            input_tokens=len(job.prompt),
            output_tokens=len(job.tokens),
            cost=0.0,
        )

    def _text(self, job: Generation) -> str:
        text: str = self._tokenizer.decode(
            job.tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
        return text.strip()

    @contextmanager
    def _running(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise ModelError(
                f"{self._name} failed as it ran ({first_line(error)}). If memory ran out, use a "
                "smaller model. Otherwise serve it with vLLM or Ollama, and pass --base-url."
            ) from error


def _heartbeat(jobs: Sequence[Generation]) -> Callable[[], None]:
    """On a CPU a batch can take minutes, which must not look like a hang."""
    spoke = monotonic()

    def speak_if_due() -> None:
        nonlocal spoke
        if monotonic() - spoke >= LONGEST_SILENCE:
            spoke = monotonic()
            log.info("Still writing: %d tokens so far.", sum(len(job.tokens) for job in jobs))

    return speak_if_due
