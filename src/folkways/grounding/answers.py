"""The last step: the model answers a prepared prompt, and its citations are checked."""

import logging
from dataclasses import replace

from folkways.grounding.citations import CitationFilter, clean, from_provider
from folkways.grounding.trace import Answer, Trace
from folkways.models.calls import Caller
from folkways.models.chat import CUT_OFF, OnText, Reply, Request
from folkways.models.limits import Usage

log = logging.getLogger(__name__)

TERMS = (
    "A provider's terms may forbid storing what its search finds. Read them first: "
    "https://ai.google.dev/gemini-api/terms and https://openrouter.ai/terms"
)


def answer(
    trace: Trace, request: Request, caller: Caller, *, on_text: OnText | None, cites: bool
) -> Answer:
    """Send the trace's request. The pieces that `on_text` receives add up to the answer's text."""
    if trace.web and caller.keep_web:
        log.warning("This reply will be cached. %s", TERMS)
    # Where no evidence was even sought, brackets in an answer are the model's own business.
    supplied = (len(trace.evidence) if cites else 0) if trace.query else None
    marks = CitationFilter(supplied)

    def stream(piece: str) -> None:
        if on_text:
            on_text(marks.feed(piece))

    # A provider says what it cited only at the end, and the marks belong inside the text.
    streams = on_text and not trace.web
    outcome = caller.one(request, on_text=stream if streams else None)
    reply = outcome.reply or Reply("")
    if trace.web:
        text, citations = from_provider(reply.text, reply.search or {}, caller.model.name)
    else:
        text, citations = clean(reply.text, trace.citations, supplied)
    if on_text and (rest := marks.finish() if streams else text):
        on_text(rest)
    if cause := CUT_OFF.get(reply.finish):
        trace = replace(trace, notes=(*trace.notes, f"The answer was cut off: {cause}."))
    usage = trace.usage + Usage.of(reply, cached=outcome.cached)
    return Answer(text=text, citations=citations, trace=trace, usage=usage, search=reply.search)
