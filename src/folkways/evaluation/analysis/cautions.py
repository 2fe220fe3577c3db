"""What a reader must know before believing a score."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from folkways.evaluation.analysis.design import Design
from folkways.evaluation.analysis.findings import ACCURACY, UNANSWERED, ConditionSummary
from folkways.evaluation.joining.run import JoinedRun
from folkways.evaluation.records import EVIDENCE_ONLY, Run

NEARLY_ALWAYS = 0.85
ENOUGH_ANSWERS = 10
"""Fewer answers than this can all be the same by chance."""

Caution = tuple[str, str]
"""What is wrong with a model, and the figure that shows it under one strategy."""


def cautions(run: Run, design: Design, results: Sequence[ConditionSummary]) -> Iterator[str]:
    """The warnings that every report of the run carries, a sentence or two each."""
    if isinstance(run, JoinedRun):
        for part in (part for part in run.parts if not part.complete):
            yield (
                f"Run {part.id} is unfinished, so the scores may cover different questions. "
                "Repeat its command to finish it."
            )
    elif not run.complete:
        done, planned = sum(result.n for result in results), run.items * len(results)
        yield (
            f"This run is unfinished: it has {done:,} of {planned:,} answers, so its scores may "
            "cover different questions. Repeat its command to finish it."
        )
    if run.judge:
        yield f"These scores are model-labelled: {run.judge} gave them, not people."
    elif run.task == "judged" and not run.metrics:
        yield "This run had no judge, so no text is rated."
    yield from run.warnings
    constants = [result.best_constant for result in results if result.best_constant]
    if constants and all(constant.share == 1 for constant in constants):
        yield (
            f"Every right answer is “{constants[0].answer}”, so a model that always gives it "
            "scores 100%. These scores alone cannot show that a model reads the question."
        )
    # A control is meant to do badly, and one of them asks no model.
    tried = [result for result in results if not design.is_control(result.strategy)]
    for check in (_one_answer, _no_better_than_constant):
        yield from _by_model(tried, check)
    replies = [result for result in results if design.typed(result.strategy) != EVIDENCE_ONLY]
    for model in run.models:
        yield from _unanswered(model, replies)


def _by_model(
    results: Sequence[ConditionSummary], check: Callable[[ConditionSummary], Caution | None]
) -> Iterator[str]:
    """One sentence for each model and fault, however many strategies have it."""
    found: defaultdict[str, list[str]] = defaultdict(list)
    for result in results:
        if caution := check(result):
            fault, figure = caution
            found[f"{result.model} {fault}"].append(f"{result.strategy} ({figure})")
    return (f"{fault} under {', '.join(strategies)}." for fault, strategies in found.items())


def _one_answer(result: ConditionSummary) -> Caution | None:
    given, constant = result.commonest, result.best_constant
    answers = result.asked - result.unanswered
    if not given or given.share < NEARLY_ALWAYS or answers < ENOUGH_ANSWERS:
        return None
    if constant and constant.answer == given.answer and constant.share >= NEARLY_ALWAYS:
        return None  # It is nearly always right to.
    return f"nearly always gives one answer, “{given.answer}”,", f"{given.share:.0%}"


def _no_better_than_constant(result: ConditionSummary) -> Caution | None:
    constant = result.best_constant
    if not constant or constant.share == 1:
        return None
    score = result.scores[ACCURACY]
    rival = f"the best constant answer (always “{constant.answer}”, {constant.share:.1%})"
    if score.mean <= constant.share:
        return f"does not beat {rival}", f"{score.mean:.1%}"
    if score.low is not None and score.low <= constant.share:
        return f"is within its margin of error of {rival}", f"{score.mean:.1%}"
    return None


def _unanswered(model: str, results: Sequence[ConditionSummary]) -> Iterator[str]:
    own = [result for result in results if result.model == model]
    totals = {status: sum(result.counts[status] for result in own) for status in UNANSWERED}
    if counts := [f"{count:,} {status}" for status, count in totals.items() if count]:
        effect = "count as wrong" if "right" in own[0].counts else "are left out of its means"
        asked = sum(result.asked for result in own)
        yield f"{model} has missing answers, which {effect}: {', '.join(counts)} of {asked:,}."
