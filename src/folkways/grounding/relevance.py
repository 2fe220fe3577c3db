"""The grounding paper's relevance check."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from folkways.grounding import prompts
from folkways.grounding.judge import YES_OR_NO, judge
from folkways.grounding.question import Question
from folkways.grounding.trace import Dropped, Trace
from folkways.models.calls import Caller, Outcome
from folkways.models.limits import Usage
from folkways.resources import fill


def check_relevance(drafts: Sequence[tuple[Question, Trace]], caller: Caller) -> list[Trace]:
    """Drop from each trace the evidence that the model finds of no use for its question."""
    template = prompts.template("relevance", "prompt")
    asked = (
        fill(template, question=_request(question), text=prompts.as_data(hit.text))
        for question, trace in drafts
        for hit in trace.evidence
    )
    outcomes = iter(list(judge(caller, asked, YES_OR_NO, scored=("Yes", "No"))))
    return [_sifted(trace, list(islice(outcomes, len(trace.evidence)))) for _, trace in drafts]


def _request(question: Question) -> str:
    return question.ungrounded if question.story else question.with_options


def _sifted(trace: Trace, outcomes: Sequence[Outcome]) -> Trace:
    kept, dropped, usage = [], list(trace.dropped), trace.usage
    for hit, outcome in zip(trace.evidence, outcomes, strict=True):
        usage += Usage.of(outcome.reply, cached=outcome.cached)
        if outcome.error:
            dropped.append(Dropped(hit, "unchecked", str(outcome.error)))
        elif outcome.value == "Yes":
            kept.append(hit)
        else:
            dropped.append(Dropped(hit, "irrelevant"))
    return replace(trace, evidence=kept, dropped=dropped, usage=usage)
