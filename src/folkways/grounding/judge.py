"""A model as judge: of a document's relevance, a graph's assertions or a benchmark's stories."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from folkways.grounding.citations import strip_citations
from folkways.models.calls import Caller, Outcome
from folkways.models.chat import Reply, Request
from folkways.models.choices import parse_choice
from folkways.models.replies import UnreadableReply
from folkways.text import normalised

YES_OR_NO = {"1": "Yes", "2": "No"}

NUMBER = r"(?<![\w.])-?\d+(?:\.\d+)?(?!\w)"
SCALE = re.compile(
    r"\b(?:from |between )?1 ?(?:\([^)]*\) ?)?(?:to|and|[-–]) ?10\b|(?:/ ?|out of )10\b"
)
RATING = re.compile(rf"(?:rating|score)\W{{0,6}}?(?:is |of )?({NUMBER})")
OPENS_WITH_RATING = re.compile(
    r"(?!\W*1[*.:)]+ +\S)"  # the first point of a list
    rf"\W*(?:(?:rating|score)\W*(?:is |of )?)?{NUMBER}(?= *[*,:;(\n]| *\.\s| +[-–—] +[^\W\d])"
)
UNSETTLED = re.compile(r"\d ?(?:/|out of|or|to|[-–]) ?\d")  # another scale, or a range


def judge(
    caller: Caller,
    asked: Iterable[str],
    verdicts: Mapping[str, str] | None = None,
    *,
    scored: Sequence[str] = (),
    cap: int | None = None,
) -> Iterator[Outcome]:
    """Put each prompt to the model, concurrently.

    Given `verdicts`, under their labels in the prompt, an outcome's value is one of them, and a
    reply that gives none is asked for again. Otherwise it is the reply, to be read later.

    A small model often ignores a format. So one that can score options gives its likelihoods of
    `scored`, which are the labels or verdicts of one token, and one that may never stop is held
    to `cap` tokens.
    """
    options = scored if caller.model.scores_options else ()
    cap = cap if caller.model.needs_cap else None
    requests = (Request.of(text, options=options, temperature=0, max_tokens=cap) for text in asked)
    return caller.map(requests, (lambda reply: _verdict(reply, verdicts)) if verdicts else None)


def read_verdict(text: str, verdicts: Mapping[str, str], *, cut_off: bool = False) -> str | None:
    """The one verdict that a reply gives, or None if it gives none or several."""
    label = parse_choice(strip_citations(text), verdicts, cut_off=cut_off)
    return verdicts[label] if label else None


def read_rating(text: str, *, cut_off: bool = False) -> float | None:
    """The one rating from 1 to 10 that a reply gives, or None if it gives none or several."""
    text = SCALE.sub(" ", normalised("NFKC", text).lower())  # not folded: its lines matter
    if cut_off:  # only a rating that opens it, and is followed by something, is known to be whole
        text = whole[0] if (whole := OPENS_WITH_RATING.match(text)) else ""
    opening = re.match(rf"[\s*]*({NUMBER})[*. ]*(?:\n|\Z)", text)
    found = RATING.findall(text) or ([opening[1]] if opening else re.findall(NUMBER, text))
    ratings = set(map(float, found))
    if len(ratings) != 1 or UNSETTLED.search(text):
        return None
    (rating,) = ratings
    return rating if 1 <= rating <= 10 else None


def _verdict(reply: Reply, verdicts: Mapping[str, str]) -> str:
    if reply.likelihoods:
        likeliest = max(reply.likelihoods, key=reply.likelihoods.__getitem__)
        return verdicts.get(likeliest, likeliest)
    if verdict := read_verdict(reply.text, verdicts, cut_off=reply.is_cut_off):
        return verdict
    raise UnreadableReply(f"The reply says none of: {', '.join(verdicts.values())}.")
