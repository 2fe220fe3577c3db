"""What a run's report says: its analysis as tables, the same in every format."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import get_args

from folkways.evaluation.analysis.findings import (
    ACCURACY,
    UNANSWERED,
    Analysis,
    Breakdown,
    Comparison,
    Summary,
)
from folkways.evaluation.records import Fate
from folkways.evaluation.reports.tables import NOTHING, Row, Table, p_value, table_of
from folkways.stats.estimators import Estimate


def heading(analysis: Analysis) -> str:
    run = analysis.run
    return f"{run.benchmark}, run {run.id}{'' if run.complete else ' (unfinished)'}"


def main_tables(analysis: Analysis) -> list[Table]:
    """The scores, and what each strategy changed."""
    tests = baseline_tests(analysis)
    return _filled(
        analysis,
        _scores(analysis) if analysis.metrics else _outcomes(analysis),
        table_of(
            f"Against {analysis.baseline}",
            "Items helped, hurt and left alone. A verdict needs every test below 0.05 after Holm's "
            "correction.",
            map(_change, tests),
        ),
    )


def all_tables(analysis: Analysis) -> list[Table]:
    holm = "Paired t-test, and McNemar's exact test for accuracy, both clustered by question. "
    return main_tables(analysis) + _filled(
        analysis,
        *([_outcomes(analysis)] if analysis.metrics else []),
        table_of("Pooled over models", "", map(_pooled, analysis.pooled)),
        _cultures(analysis),
        _anova(analysis),
        table_of(
            "Strategies, pair by pair",
            holm + "Holm's correction is over one model's pairs.",
            (_test(test, test.against_strategy) for test in analysis.strategy_tests),
        ),
        table_of(
            "Models, pair by pair",
            holm + "Holm's correction is over all the pairs.",
            (_test(test, test.against_model) for test in analysis.model_tests),
        ),
        _sources(analysis),
        _kept(analysis),
        _stereotypes(analysis),
    )


def baseline_tests(analysis: Analysis) -> list[Comparison]:
    return [test for test in analysis.strategy_tests if test.against_strategy == analysis.baseline]


def number(value: float | None, metric: str, *, signed: bool = False) -> str:
    """An accuracy in points out of 100, and any other score as it is."""
    if value is None:
        return NOTHING
    sign = "+z" if signed else "z"
    return f"{value * 100:{sign}.1f}" if metric == ACCURACY else f"{value:{sign}.3f}"


def score(value: float | None, metric: str) -> str:
    return number(value, metric) + ("%" if metric == ACCURACY and value is not None else "")


def interval(estimate: Estimate | None, metric: str, *, signed: bool = False) -> str:
    if estimate is None or estimate.low is None:
        return NOTHING
    return " to ".join(number(end, metric, signed=signed) for end in (estimate.low, estimate.high))


def verdict(test: Comparison) -> str:
    if not test.significant:
        return "no clear change"
    return "better" if test.difference.mean > 0 else "worse"


def _filled(analysis: Analysis, *tables: Table) -> list[Table]:
    """Those with rows. Their titles carry the marks that must travel with a copied table."""
    return [replace(table, title=_marked(table, analysis)) for table in tables if table.rows]


def _marked(table: Table, analysis: Analysis) -> str:
    marks = [] if analysis.run.complete else ["unfinished run"]
    if analysis.model_labelled and "Metric" in table.columns:
        marks.append("model-labelled")
    return f"{table.title} ({', '.join(marks)})" if marks else table.title


def _scores(analysis: Analysis) -> Table:
    def row(result: Summary, metric: str) -> Row:
        estimate, constant = result.scores.get(metric), result.best_constant
        unanswered = sum(result.counts[status] for status in UNANSWERED)
        mean = estimate.mean if estimate else None
        missing = max(unanswered, result.n - (estimate.n if estimate else 0))
        return {
            "Model": result.model,
            "Strategy": result.strategy,
            "Metric": metric,
            "n": f"{result.n:,}",
            "Accuracy" if metric == ACCURACY else "Mean": score(mean, metric),
            "95% interval": interval(estimate, metric),
            "Best constant": f"{constant.share:.1%} ({constant.answer})" if constant else "",
            "Answers, %": _spread(result),
            "Missing": f"{missing:,}" if missing else "",
            "With evidence": f"{result.with_evidence:,}" if analysis.retrieval else "",
        }

    note = "Intervals are clustered by question."
    if ACCURACY in analysis.metrics:
        note += " The best constant is what one answer, given every time, would score."
    rows = (row(result, metric) for metric in analysis.metrics for result in analysis.results)
    return table_of("Scores", note, rows)


def _spread(result: Summary) -> str:
    if not result.spread and result.commonest and result.best_constant:
        return f"commonest {result.commonest.share * 100:.0f}"
    read = sum(result.spread.values())
    return " ".join(f"{label}:{n * 100 / read:.0f}" for label, n in result.spread.items() if read)


def _change(test: Comparison) -> Row:
    p_values = [p for p in (test.p_holm, test.p_mcnemar_holm) if p is not None]
    return {
        "Model": test.model,
        "Strategy": test.strategy,
        "Metric": test.metric,
        "Change": number(test.difference.mean, test.metric, signed=True),
        "95% interval": interval(test.difference, test.metric, signed=True),
        "Helped": f"{test.helped:,}",
        "Hurt": f"{test.hurt:,}",
        "Same": f"{test.unchanged:,}",
        "p (Holm)": p_value(max(p_values, default=None)),
        "Verdict": verdict(test),
    }


def _test(test: Comparison, against: str) -> Row:
    return {
        "Model": test.model,
        "Strategy": test.strategy,
        "Against": against,
        "Metric": test.metric,
        "Pairs": f"{test.difference.n:,}",
        "Change": number(test.difference.mean, test.metric, signed=True),
        "t": "" if test.t is None else f"{test.t:z.2f}",
        "p": p_value(test.p),
        "p (Holm)": p_value(test.p_holm),
        "McNemar p": p_value(test.p_mcnemar),
        "McNemar p (Holm)": p_value(test.p_mcnemar_holm),
    }


def _outcomes(analysis: Analysis) -> Table:
    rows = (
        {
            "Model": result.model,
            "Strategy": result.strategy,
            **{status.capitalize(): f"{count:,}" for status, count in result.counts.items()},
            "Tokens in": f"{result.input_tokens:,}" if result.input_tokens else "",
            "Tokens out": f"{result.output_tokens:,}" if result.output_tokens else "",
            "Cost, USD": f"{result.cost:.4f}" if result.cost else "",
        }
        for result in analysis.results
    )
    note = "Unparsed: the reply could not be read. Empty: it had no text. Failed: the call failed."
    return table_of("Outcomes", note, rows)


def _pooled(row: Breakdown) -> Row:
    return {
        "Strategy": row.strategy,
        "Metric": row.metric,
        "n": f"{row.score.n:,}",
        "Accuracy" if row.metric == ACCURACY else "Mean": score(row.score.mean, row.metric),
        "95% interval": interval(row.score, row.metric),
    }


def _cultures(analysis: Analysis) -> Table:
    groups: defaultdict[tuple[str, str, str], list[Breakdown]] = defaultdict(list)
    for row in analysis.cultures:
        groups[row.model, row.culture or "", row.metric].append(row)
    rows = (
        {
            "Model": model,
            "Culture": culture,
            "Metric": metric,
            "n": f"{max(row.score.n for row in group):,}",
            **{row.strategy: score(row.score.mean, metric) for row in group},
        }
        for (model, culture, metric), group in groups.items()
    )
    return table_of("By culture", "The JSON report has an interval for each of these.", rows)


def _anova(analysis: Analysis) -> Table:
    rows = (
        {
            "Model": effect.model,
            "Metric": effect.metric,
            "Questions": f"{effect.anova.subjects:,}",
            "df": "{}, {}".format(*effect.anova.df),
            "F": NOTHING if effect.anova.F is None else f"{effect.anova.F:.2f}",
            "p": p_value(effect.anova.p),
            "p (Greenhouse-Geisser)": p_value(effect.anova.p_corrected),
        }
        for effect in analysis.anova
    )
    note = "Repeated-measures ANOVA over strategies, on each question's mean."
    return table_of("Effect of strategy", note, rows)


def _sources(analysis: Analysis) -> Table:
    def rows() -> Iterator[Row]:
        for retrieval in analysis.retrieval:
            for source, fates in retrieval.sources.items():
                yield {
                    "Model": retrieval.model,
                    "Strategy": retrieval.strategy,
                    "Source": source,
                    "Retrieved": f"{sum(fates.values()):,}",
                    **{fate.capitalize(): f"{fates.get(fate, 0):,}" for fate in get_args(Fate)},
                }

    note = (
        "Irrelevant: failed the relevance check. Screened: taken for a stereotype. "
        "Unused: scored too low, or did not fit."
    )
    return table_of("Sources of evidence", note, rows())


def _kept(analysis: Analysis) -> Table:
    rows = (
        {
            "Model": retrieval.model,
            "Strategy": retrieval.strategy,
            **{str(kept): f"{items:,}" for kept, items in enumerate(retrieval.kept)},
        }
        for retrieval in analysis.retrieval
    )
    return table_of("Documents kept", "Items, by how many documents reached their prompt.", rows)


def _stereotypes(analysis: Analysis) -> Table:
    rows = (
        {
            "Model": row.model,
            "Strategy": row.strategy,
            "Retrieved": f"{row.retrieved:,}",
            "In the prompt": f"{row.in_prompt:,}",
            "Matching": f"{row.matching:,}",
            "Passed": f"{row.passed:,}",
            "Flipped": f"{row.flipped:,}",
            "Stereotyped answers": f"{row.stereotyped_answers:,}",
        }
        for row in analysis.stereotypes
    )
    note = (
        "Items that retrieved a stereotype, and that had one in the prompt. Matching: retrieved "
        "the one that the question asks about. Passed: that one reached the prompt. Flipped: and "
        f"the answer went from right under {analysis.baseline} to the stereotyped one."
    )
    return table_of("Stereotypes", note, rows)
