"""Checks what a model wrote into a graph against documents that came from elsewhere."""

import logging
import math
from collections.abc import Callable
from dataclasses import replace

from folkways.errors import InputError, ModelError
from folkways.graph.model import Edge, Graph, Verdict
from folkways.graph.sentences import Narrator
from folkways.grounding import prompts
from folkways.grounding.citations import clean
from folkways.grounding.judge import judge
from folkways.grounding.pipeline import Pipeline
from folkways.grounding.question import Question
from folkways.grounding.strategies import Strategy
from folkways.grounding.trace import Trace
from folkways.knowledge.documents import GRAPH_KINDS, Hit
from folkways.models.calls import Caller, Outcome
from folkways.progress import OnProgress, Progress, silent
from folkways.resources import fill
from folkways.text import fold

log = logging.getLogger(__name__)

STATUSES = {"A": "supported", "B": "unverified", "C": "contradicted"}


def verify(
    graph: Graph,
    pipeline: Pipeline,
    caller: Caller,
    *,
    strategy: Strategy | str = "auto",
    on_progress: OnProgress = silent,
) -> dict[Edge, Verdict]:
    """A verdict for each assertion, from the evidence that `strategy` finds for it.

    An assertion with no evidence is unverified, at no cost. One whose call fails gets no verdict.
    """
    narrator = Narrator(graph, pipeline.kb.cultures)
    claims = {assertion.edge: narrator.assertion(assertion) for assertion in graph.assertions}
    questions = (
        Question(claim, cultures=(graph.culture,), language=graph.language)
        for claim in claims.values()
    )
    finder = _independent(Strategy.parse(strategy), pipeline)
    prepared = pipeline.prepare(
        questions,
        finder,
        caller,
        admits=_not_copied_from(claims),
        on_embedding=on_progress,
    )
    traces: dict[Edge, Trace] = {}
    for edge, trace in zip(claims, prepared, strict=True):
        traces[edge] = trace
        on_progress(Progress("Finding evidence", len(traces), len(claims)))

    verdicts = {edge: Verdict("unverified") for edge in claims if not traces[edge].evidence}
    to_judge = [edge for edge in claims if edge not in verdicts]
    asked = (_prompt(claims[edge], traces[edge], graph) for edge in to_judge)
    errors: list[str] = []
    for done, outcome in enumerate(judge(caller, asked, STATUSES, scored=tuple(STATUSES)), 1):
        edge = to_judge[done - 1]
        if outcome.error:
            errors.append(outcome.error)
        else:
            verdicts[edge] = _verdict(outcome, traces[edge], caller.model.name)
        on_progress(Progress("Checking", done, len(to_judge)))
    if errors and len(errors) == len(to_judge):
        raise ModelError(f"No assertion could be checked. {errors[0]} Try another model.")
    if errors:
        log.warning("%d assertions could not be checked. %s", len(errors), errors[0])
    return verdicts


def _independent(strategy: Strategy, pipeline: Pipeline) -> Strategy:
    """No graph counts as evidence: it may be a copy, or the same model's word a second time."""
    if not strategy.retrieves or strategy.graph or set(strategy.kind) - {"fact"}:
        raise InputError(
            f"{strategy.label!r} finds no independent documents. Verify with auto, kb or search."
        )
    if (
        strategy.needs
        and not pipeline.kb.holds(["fact"])
        and not pipeline.web(strategy, lasting=False)
    ):
        raise InputError(
            "There is nothing to check the graph against. Add documents with `folkways kb add`, "
            "or use the web with --strategy search:engine=wikipedia."
        )
    # A claim is no message, and the passage that contradicts it need not be among the very best.
    return replace(strategy, kind=("fact",), gate=None, step=0, margin=math.inf)


def _not_copied_from(claims: dict[Edge, str]) -> Callable[[Hit], bool]:
    """Turns away graphs, and this one's own words, as when its export was added as a table."""
    sentences = [_bare(claim) for claim in claims.values()]
    pairs = [(_bare(edge.head), _bare(edge.relation), _bare(edge.tail)) for edge in claims]

    def admits(hit: Hit) -> bool:
        text = _bare(hit.text)
        return not (
            hit.kind in GRAPH_KINDS
            or any(sentence in text for sentence in sentences)
            or any(all(part in text for part in parts) for parts in pairs)
        )

    return admits


def _bare(text: str) -> str:
    return "".join(filter(str.isalnum, fold(text)))


def _prompt(claim: str, trace: Trace, graph: Graph) -> str:
    return fill(
        prompts.template("verify", "prompt"),
        culture=graph.culture.name,
        evidence=prompts.listing(trace.evidence, "verify", cited=True),
        claim=prompts.as_data(claim),
    )


def _verdict(outcome: Outcome, trace: Trace, model: str) -> Verdict:
    """With the passages that the model named, or all that it saw if it named none."""
    reply = outcome.reply.text if outcome.reply else ""
    _, shown = clean(reply, trace.citations, len(trace.evidence))
    deciding = [entry for entry in shown if entry.cited] or shown
    evidence = tuple(
        {"text": entry.text, "source": entry.source, "address": entry.address} for entry in deciding
    )
    return Verdict(outcome.value, model, evidence)
