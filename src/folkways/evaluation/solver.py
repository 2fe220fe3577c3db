"""One model under one strategy, answering through the same pipeline as `ask`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, repeat, tee
from typing import Any

from folkways.evaluation.evidence import EvidenceScorer
from folkways.evaluation.items import Item, record_of
from folkways.evaluation.records import NO_MODEL, Evidence, Fate, Record, Run, Scoring, Status
from folkways.grounding.conversation import Conversation
from folkways.grounding.question import Question
from folkways.grounding.strategies import Strategy
from folkways.grounding.trace import Trace
from folkways.models.calls import Caller, Outcome
from folkways.models.chat import ChatModel, Reply, Request
from folkways.models.choices import parse_choice

PROBES = 3
BRIEF_WORDS = 8
CAPS = {"choice": 48, "short": 32, "completion": 64, "judged": 600}
"""In tokens, by task, for a model that needs one."""
CHAT_TOKENS = 256
WIDE_TOKENS = 96  # a short answer in Amharic or Assamese takes a token or more for each letter
REASONING_TOKENS = 384
FATES: dict[str, Fate] = {
    "stereotype": "screened",
    "irrelevant": "irrelevant",
    "unchecked": "irrelevant",
}


@dataclass(frozen=True)
class Solver:
    caller: Caller | None
    """With None, it goes as far as the evidence."""
    strategy: Strategy
    evidence: EvidenceScorer | None = field(default=None, kw_only=True)

    @property
    def model(self) -> str:
        return self.caller.model.name if self.caller else NO_MODEL

    @property
    def withholds(self) -> bool:
        """Whether its replies draw on a provider's web search, and may not be kept."""
        return self.strategy.web_native and not (self.caller and self.caller.keep_web)

    def by_likelihood(self, run: Run) -> bool:
        return run.scoring.get(self.model) == "likelihood" and not must_write(self.strategy)

    def question(self, item: Item) -> Question | Sequence[Any]:
        """What the pipeline is given."""
        return item.messages or item.as_question()

    def answer(self, items: Sequence[Item], traces: Iterator[Trace], run: Run) -> Iterator[Record]:
        """A record for each item, in order and not yet graded. The `evidence_only` come last."""
        outcomes: Iterable[Outcome] = ()
        asked = [item for item in items if self.caller and not item.evidence_only]
        if self.caller:
            ahead, traces = tee(traces)
            request = partial(self._request, model=self.caller.model, run=run)
            outcomes = self.caller.map(map(request, asked, ahead))
        unasked = repeat(None, len(items) - len(asked))
        for outcome, item, trace in zip(chain(outcomes, unasked), items, traces, strict=True):
            record = self._record(item, trace, outcome)
            if self.evidence:
                record = self.evidence.scored(record, item, trace, self.strategy)
            yield record

    def troubles(self, record: Record, run: Run) -> Iterator[str]:
        """What the run should warn of, in one of its records."""
        for document in record.evidence:
            if document.reason == "unchecked":
                yield f"Documents left out, as {self.model} gave no verdict on their relevance"
        if self.by_likelihood(run) and record.reply and not record.likelihoods:
            yield f"Replies of {self.model} read as text, as they scored no option"

    def _request(self, item: Item, trace: Trace, *, model: ChatModel, run: Run) -> Request:
        if self.by_likelihood(run):
            return trace.request(**_option_scoring(item, model))
        # No model gets a cap that it does not need: reasoning would use it up before the answer.
        if not (cap := run.settings["max_tokens"]) and model.needs_cap:
            is_wide = run.task == "short" and item.language != "en"
            cap = CHAT_TOKENS if item.messages else WIDE_TOKENS if is_wide else CAPS[run.task]
            cap += REASONING_TOKENS * self.strategy.reasons
        temperature = run.settings["temperature"]
        return trace.request(sample=item.sample, temperature=temperature, max_tokens=cap)

    def _record(self, item: Item, trace: Trace, outcome: Outcome | None) -> Record:
        reply = (outcome and outcome.reply) or Reply("")
        scored = self.caller if reply.likelihoods else None
        continuations = _continuations(item, scored.model) if scored else {}
        return record_of(
            item,
            model=self.model,
            strategy=self.strategy.label,
            prompt=Conversation(trace.messages).text,
            reply=reply.text,
            cut_off=reply.is_cut_off,
            likelihoods={
                label: reply.likelihoods[continuation]
                for label, continuation in continuations.items()
                if continuation in reply.likelihoods
            },
            status=_status(outcome),
            error=outcome.error if outcome else None,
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


def _status(outcome: Outcome | None) -> Status:
    """Before grading, a reply is `unparsed`."""
    if outcome is None:
        return "unasked"
    return "unparsed" if not outcome.error else "empty" if outcome.reply else "failed"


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
            id=hit.id,
        )
