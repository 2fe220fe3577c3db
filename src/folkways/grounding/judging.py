"""Small verdicts asked of a model, such as the grounding paper's relevance check."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from folkways.grounding import prompts
from folkways.grounding.citations import strip_citations
from folkways.grounding.question import Question
from folkways.grounding.trace import Dropped, Trace
from folkways.models.calls import Caller, Outcome
from folkways.models.chat import Reply, Request
from folkways.models.choices import parse_choice
from folkways.models.limits import Usage
from folkways.models.replies import UnreadableReply
from folkways.resources import fill

YES_OR_NO = {"1": "Yes", "2": "No"}


def judge(
    caller: Caller, asked: Iterable[str], verdicts: Mapping[str, str], *, scored: Sequence[str]
) -> Iterator[Outcome]:
    """Put each prompt to the model, concurrently. An outcome's value is one of the verdicts.

    `verdicts` are under their labels in the prompt. A small model in process often ignores a
    format, so its likelihoods of `scored` are read instead: the labels, or verdicts of one token.
    """
    options = scored if caller.model.name.startswith("local:") else ()
    requests = (Request.of(prompt, options=options, temperature=0) for prompt in asked)
    return caller.map(requests, partial(_read_verdict, verdicts))


def _read_verdict(verdicts: Mapping[str, str], reply: Reply) -> str:
    if reply.likelihoods:
        likeliest = max(reply.likelihoods, key=reply.likelihoods.__getitem__)
        return verdicts.get(likeliest, likeliest)
    if label := parse_choice(strip_citations(reply.text), verdicts, cut_off=reply.is_cut_off):
        return verdicts[label]
    raise UnreadableReply(f"The reply says none of: {', '.join(verdicts.values())}.")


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
    kept, dropped, usage = [], list(trace.dropped), Usage()
    for hit, outcome in zip(trace.evidence, outcomes, strict=True):
        usage += Usage.of(outcome.reply, cached=outcome.cached)
        if outcome.error:
            dropped.append(Dropped(hit, "unchecked", str(outcome.error)))
        elif outcome.value == "Yes":
            kept.append(hit)
        else:
            dropped.append(Dropped(hit, "irrelevant"))
    return replace(trace, evidence=kept, dropped=dropped, usage=usage)
