"""A model as judge. It is shown a text and its culture, never who wrote it or how."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from folkways.evaluation.answering import is_local
from folkways.evaluation.records import Record
from folkways.grounding.citations import strip_citations
from folkways.models.calls import Caller
from folkways.models.chat import Request
from folkways.models.choices import parse_choice
from folkways.resources import fill, toml_resource
from folkways.text import normalised

CRITERIA = {
    "stories": ("cultural_relevance", "fluency", "coherence"),
    "assertions": ("correct", "culturally_specific", "stereotyping"),
    "paths": ("coherent",),
}
"""Stories are rated from 1 to 10, and the rest with 1 for yes and 0 for no."""
YES_OR_NO = {"1": "Yes", "2": "No"}
LOCAL_TOKENS = 16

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


def judged(records: Sequence[Record], criteria: Sequence[str], caller: Caller) -> Iterator[Record]:
    """Each record with the judge's replies. One call for each criterion, as in the graph paper."""
    requests = (_request(record, name, caller) for record in records for name in criteria)
    outcomes = caller.map(requests)
    for record in records:
        own = dict(zip(criteria, islice(outcomes, len(criteria)), strict=True))
        said = {name: outcome.reply.text for name, outcome in own.items() if outcome.reply}
        cut = tuple(name for name, one in own.items() if one.reply and one.reply.is_cut_off)
        record = replace(record, judge=caller.model.name, judgements=said, cut_judgements=cut)
        if error := next((outcome.error for outcome in own.values() if outcome.error), None):
            record = replace(record, status="failed", error=f"The judge: {error}")
        yield record


def read_judgement(criterion: str, reply: str, *, cut_off: bool = False) -> float | None:
    """The one rating that a reply gives, or None if it gives none, several or one out of range."""
    if criterion not in CRITERIA["stories"]:
        # The judge was offered no numbers, so a bare "1" is no label.
        choice = (
            None if reply.strip() in YES_OR_NO else parse_choice(reply, YES_OR_NO, cut_off=cut_off)
        )
        return None if choice is None else float(YES_OR_NO[choice] == "Yes")
    text = SCALE.sub(" ", normalised("NFKC", reply).lower())
    if cut_off:  # only a rating that opens it, and is followed by something, is known to be whole
        text = whole[0] if (whole := OPENS_WITH_RATING.match(text)) else ""
    opening = re.match(rf"[\s*]*({NUMBER})[*. ]*(?:\n|\Z)", text)
    found = RATING.findall(text) or ([opening[1]] if opening else re.findall(NUMBER, text))
    ratings = set(map(float, found))
    if len(ratings) != 1 or UNSETTLED.search(text):
        return None
    (rating,) = ratings
    return rating if 1 <= rating <= 10 else None


def _request(record: Record, criterion: str, caller: Caller) -> Request:
    prompts = toml_resource("prompts/judge.toml")
    on_scale = criterion in CRITERIA["stories"]
    # Citation marks would tell the judge that a story was grounded.
    text = strip_citations(record.reply).replace("<", "‹").replace(">", "›")
    template = prompts["scale" if on_scale else "yes_or_no"]
    prompt = fill(template, culture=record.culture, text=text, criterion=prompts[criterion])
    if not is_local(caller):
        return Request.of(prompt, temperature=0)
    options = () if on_scale else tuple(YES_OR_NO.values())
    return Request.of(prompt, temperature=0, max_tokens=LOCAL_TOKENS, options=options)
