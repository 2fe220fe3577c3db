"""One model under one strategy, answering through the same pipeline as `ask`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import tee
from typing import Any

from folkways.evaluation.items import Item, record_of
from folkways.evaluation.records import Evidence, Fate, Record, Run, Scoring
from folkways.grounding.strategies import Strategy
from folkways.grounding.trace import Trace
from folkways.models.calls import Caller, Outcome
from folkways.models.chat import ChatModel, Reply, Request
from folkways.models.choices import parse_choice

PROBES = 3
BRIEF_WORDS = 8
CAPS = {"choice": 48, "short": 32, "completion": 64, "judged": 600}
"""In tokens, by task, for a model that needs one."""
REASONING_TOKENS = 384
FATES: dict[str, Fate] = {
    "stereotype": "screened",
    "irrelevant": "irrelevant",
    "unchecked": "irrelevant",
}


@dataclass(frozen=True)
class Solver:
    caller: Caller
    strategy: Strategy

    @property
    def model(self) -> str:
        return self.caller.model.name

    @property
    def withholds(self) -> bool:
        """Whether its replies draw on a provider's web search, and may not be kept."""
        return self.strategy.web_native and not self.caller.keep_web

    def by_likelihood(self, run: Run) -> bool:
        return run.scoring[self.model] == "likelihood" and not must_write(self.strategy)

    def answer(self, items: Sequence[Item], traces: Iterator[Trace], run: Run) -> Iterator[Record]:
        """A record for each item, in order and not yet graded."""
        writing = {"temperature": run.settings["temperature"], "max_tokens": self._cap(run)}
        by_likelihood = self.by_likelihood(run)

        def request(item: Item, trace: Trace) -> Request:
            if by_likelihood:
                return trace.request(**_option_scoring(item, self.caller.model))
            return trace.request(sample=item.sample, **writing)

        ahead, behind = tee(traces)
        outcomes = self.caller.map(map(request, items, ahead))
        for outcome, item, trace in zip(outcomes, items, behind, strict=True):
            yield self._record(item, trace, outcome)

    def _cap(self, run: Run) -> int | None:
        """No model gets one that it does not need: reasoning would use it up before the answer."""
        asked: int | None = run.settings["max_tokens"]
        if asked or not self.caller.model.needs_cap:
            return asked
        return CAPS[run.task] + REASONING_TOKENS * self.strategy.reasons

    def _record(self, item: Item, trace: Trace, outcome: Outcome) -> Record:
        reply = outcome.reply or Reply("")
        continuations = _continuations(item, self.caller.model) if reply.likelihoods else {}
        return record_of(
            item,
            model=self.model,
            strategy=self.strategy.label,
            prompt="\n\n".join(message["content"] for message in trace.messages),
            reply=reply.text,
            cut_off=reply.is_cut_off,
            likelihoods={
                label: reply.likelihoods[continuation]
                for label, continuation in continuations.items()
                if continuation in reply.likelihoods
            },
            status="unparsed" if not outcome.error else "empty" if outcome.reply else "failed",
            error=outcome.error,
            evidence=tuple(_evidence(trace)),
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
            cost=reply.cost,
        )


def choose_scoring(caller: Caller, items: Sequence[Item]) -> Scoring:
    """Likelihood, if the model gives log-probabilities and answers without preamble.

    The probes are the run's own first `vanilla` requests, so passing them costs nothing.
    """
    if caller.model.scores_options:
        return "likelihood"
    if caller.limits.batch:  # a probe would cost a whole round of the batch
        return "generate"
    for item in items[:PROBES]:
        request = Request.of(item.as_question().ungrounded, **_option_scoring(item, caller.model))
        (outcome,) = caller.map([request])
        reply = outcome.reply
        if not reply or not reply.likelihoods or len(reply.text.split()) > BRIEF_WORDS:
            return "generate"
        if parse_choice(reply.text, item.options) is None:
            return "generate"
    return "likelihood"


def must_write(strategy: Strategy) -> bool:
    """Whether it needs a written reply, however its model is scored."""
    return strategy.reasons or strategy.web_native


def _option_scoring(item: Item, model: ChatModel) -> dict[str, Any]:
    options = tuple(dict.fromkeys(_continuations(item, model).values()))
    return {"options": options, "temperature": 0}


def _continuations(item: Item, model: ChatModel) -> dict[str, str]:
    """A model that is about to write JSON gives a bare letter next to no probability.

    A server scores only its first token, and T5 has no token for a brace.
    """
    opening = item.opening if item.opening and model.is_causal else ""
    return {label: opening + text for label, text in item.continuations.items()}


def _evidence(trace: Trace) -> Iterator[Evidence]:
    fates = [(hit, "") for hit in trace.evidence] + [(d.hit, d.reason) for d in trace.dropped]
    for hit, reason in sorted(fates, key=lambda pair: -pair[0].score):
        yield Evidence(
            text=hit.text,
            source=hit.source,
            kind=hit.kind,
            score=round(hit.score, 4),
            fate=FATES.get(reason, "unused") if reason else "kept",
            reason=reason,
            topic=hit.topic,
            cultures=tuple(culture.name for culture in hit.cultures),
            address=hit.address,
        )
