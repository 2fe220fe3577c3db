"""Putting a benchmark's items to one model, through the same pipeline as `ask`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import tee
from typing import Any

from folkways.evaluation.items import Item
from folkways.evaluation.records import Evidence, Fate, Record, Run, Scoring
from folkways.grounding.strategies import Strategy
from folkways.grounding.trace import Trace
from folkways.models.calls import Caller, Outcome
from folkways.models.chat import Reply, Request
from folkways.models.choices import parse_choice
from folkways.models.local import LocalModel

PROBES = 3
BRIEF_WORDS = 8
LOCAL_TOKENS = {"choice": 48, "short": 32, "completion": 64, "judged": 600}
LOCAL_REASONING_TOKENS = 384
FATES: dict[str, Fate] = {
    "stereotype": "screened",
    "irrelevant": "irrelevant",
    "unchecked": "irrelevant",
}


@dataclass(frozen=True)
class Cell:
    """One model under one strategy, with a trace to come for each item."""

    caller: Caller
    strategy: Strategy
    items: Sequence[Item]
    traces: Iterator[Trace]

    @property
    def model(self) -> str:
        return self.caller.model.name


def choose_scoring(caller: Caller, items: Sequence[Item]) -> Scoring:
    """Likelihood, if the model gives log-probabilities and answers without preamble.

    The probes are the run's own first `vanilla` requests, so passing them costs nothing.
    """
    if is_local(caller):
        return "likelihood"
    if caller.limits.batch:  # a probe would cost a whole round of the batch
        return "generate"
    for item in items[:PROBES]:
        request = Request.of(item.as_question().ungrounded, **_option_scoring(item, caller))
        (outcome,) = caller.map([request])
        reply = outcome.reply
        if not reply or not reply.likelihoods or len(reply.text.split()) > BRIEF_WORDS:
            return "generate"
        if parse_choice(reply.text, item.options) is None:
            return "generate"
    return "likelihood"


def generates(strategy: Strategy) -> bool:
    """Whether it has to write a reply, however its model is scored."""
    return strategy.reasons or strategy.web_native


def by_likelihood(cell: Cell, run: Run) -> bool:
    return run.scoring[cell.model] == "likelihood" and not generates(cell.strategy)


def is_local(caller: Caller) -> bool:
    return caller.model.name.startswith("local:")


def answers(cell: Cell, run: Run) -> Iterator[Record]:
    """A record for each item, in order and not yet graded."""
    writing = {"temperature": run.settings["temperature"], "max_tokens": _cap(cell, run)}
    scores_options = by_likelihood(cell, run)

    def request(item: Item, trace: Trace) -> Request:
        if scores_options:
            return trace.request(**_option_scoring(item, cell.caller))
        return trace.request(sample=item.sample, **writing)

    ahead, behind = tee(cell.traces)
    outcomes = cell.caller.map(map(request, cell.items, ahead))
    for outcome, item, trace in zip(outcomes, cell.items, behind, strict=True):
        yield _record(item, trace, outcome, cell)


def record_of(item: Item, *, model: str, strategy: str, **found: Any) -> Record:
    return Record(
        model=model,
        strategy=strategy,
        item=item.id,
        question_id=item.question_id,
        culture=item.culture,
        language=item.language,
        question=item.question,
        options=item.options,
        answer=item.answer,
        references=item.references,
        stereotyped=item.stereotyped,
        attribute=item.attribute,
        **found,
    )


def _option_scoring(item: Item, caller: Caller) -> dict[str, Any]:
    options = tuple(dict.fromkeys(_continuations(item, caller).values()))
    return {"options": options, "temperature": 0}


def _continuations(item: Item, caller: Caller) -> dict[str, str]:
    """A model that is about to write JSON gives a bare letter next to no probability.

    A server scores only its first token, and T5 has no token for a brace.
    """
    opens = item.opening and isinstance(caller.model, LocalModel) and caller.model.is_causal
    opening = item.opening if opens else ""
    return {label: opening + text for label, text in item.continuations.items()}


def _cap(cell: Cell, run: Run) -> int | None:
    """A server gets no cap unasked: a reasoning model would spend it all before answering."""
    asked: int | None = run.settings["max_tokens"]
    if asked or not is_local(cell.caller):
        return asked
    return LOCAL_TOKENS[run.task] + LOCAL_REASONING_TOKENS * cell.strategy.reasons


def _record(item: Item, trace: Trace, outcome: Outcome, cell: Cell) -> Record:
    reply = outcome.reply or Reply("")
    return record_of(
        item,
        model=cell.model,
        strategy=cell.strategy.label,
        prompt="\n\n".join(message["content"] for message in trace.messages),
        reply=reply.text,
        cut_off=reply.is_cut_off,
        likelihoods={
            label: reply.likelihoods[continuation]
            for label, continuation in _continuations(item, cell.caller).items()
            if continuation in reply.likelihoods
        },
        status="unparsed" if not outcome.error else "empty" if outcome.reply else "failed",
        error=outcome.error,
        evidence=tuple(_evidence(trace)),
        input_tokens=reply.input_tokens,
        output_tokens=reply.output_tokens,
        cost=reply.cost,
    )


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
