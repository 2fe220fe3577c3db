"""Small verdicts asked of a model, such as the grounding paper's relevance check."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

from folkways.grounding.citations import strip_citations
from folkways.models.calls import Caller, Outcome
from folkways.models.chat import Reply, Request
from folkways.models.choices import parse_choice
from folkways.models.replies import UnreadableReply

YES_OR_NO = {"1": "Yes", "2": "No"}


def judge(
    caller: Caller, asked: Iterable[str], verdicts: Mapping[str, str], *, scored: Sequence[str]
) -> Iterator[Outcome]:
    """Put each prompt to the model, concurrently. An outcome's value is one of the verdicts.

    `verdicts` are under their labels in the prompt. A small model in process often ignores a
    format, so its likelihoods of `scored` are read instead: the labels, or verdicts of one token.
    """
    options = scored if caller.model.scores_options else ()
    requests = (Request.of(prompt, options=options, temperature=0) for prompt in asked)
    return caller.map(requests, partial(_read_verdict, verdicts))


def _read_verdict(verdicts: Mapping[str, str], reply: Reply) -> str:
    if reply.likelihoods:
        likeliest = max(reply.likelihoods, key=reply.likelihoods.__getitem__)
        return verdicts.get(likeliest, likeliest)
    if label := parse_choice(strip_citations(reply.text), verdicts, cut_off=reply.is_cut_off):
        return verdicts[label]
    raise UnreadableReply(f"The reply says none of: {', '.join(verdicts.values())}.")
