"""The likelihood of a request's options."""

from collections.abc import Sequence
from dataclasses import dataclass

from folkways.models.chat import Reply
from folkways.models.local.network import Network
from folkways.models.local.prompts import Tokens


@dataclass(frozen=True)
class OptionSet:
    """A prompt, and the tokens of each option that may follow it."""

    prompt: Tokens
    options: dict[str, Tokens]

    @property
    def stems(self) -> list[tuple[int, ...]]:
        """What the model has to read. Options that differ only in their last token share one."""
        return list(dict.fromkeys(tuple(tokens[:-1]) for tokens in self.options.values()))

    @property
    def limit(self) -> int:
        """The most tokens that follow the prompt."""
        return max(map(len, self.options.values()))

    @property
    def size(self) -> int:
        """The tokens that it holds in memory."""
        return len(self.stems) * (len(self.prompt) + self.limit)


def score(network: Network, jobs: Sequence[OptionSet]) -> list[Reply]:
    """For each job, its likeliest option and the summed log-probability of every option."""
    rows = [(index, stem) for index, job in enumerate(jobs) for stem in job.stems]
    logits = network.logits([job.prompt for job in jobs], [(i, list(stem)) for i, stem in rows])
    logits_of = dict(zip(rows, logits, strict=True))

    def likelihood(index: int, tokens: Tokens) -> float:
        steps = logits_of[index, tuple(tokens[:-1])].float().log_softmax(-1)
        return float(steps[range(len(tokens)), tokens].sum())

    return [
        _reply(job, {option: likelihood(index, tokens) for option, tokens in job.options.items()})
        for index, job in enumerate(jobs)
    ]


def _reply(job: OptionSet, likelihoods: dict[str, float]) -> Reply:
    best = max(likelihoods, key=likelihoods.__getitem__)
    return Reply(
        best,
        likelihoods=likelihoods,
        input_tokens=len(job.prompt),
        output_tokens=len(job.options[best]),
        cost=0.0,
    )
