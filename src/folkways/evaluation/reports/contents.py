"""What a run's report says: its analysis as tables, the same in every format."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from typing import get_args

from folkways.evaluation.analysis.findings import (
    Analysis,
    Breakdown,
    ConditionSummary,
    PairedComparison,
    is_accuracy,
    is_share,
)
from folkways.evaluation.joining.run import JoinedRun, origins_of
from folkways.evaluation.records import EVIDENCE_ONLY, WRONG_CULTURE, Fate
from folkways.evaluation.reports import evidence, runs
from folkways.reports.tables import (
    NOTHING,
    PERCENT,
    THREE_PLACES,
    TWO_PLACES,
    Cells,
    Table,
    f_test,
    p_value,
)
from folkways.stats.estimators import Estimate

NAMES = {"Model", "Strategy", "Against", "Metric", "Culture", "Form", "Source", "Verdict"}
_table = partial(Table.of, names=NAMES)
CONTROL_NOTES = {
    WRONG_CULTURE: "wrong-culture is auto with another culture's documents.",
    EVIDENCE_ONLY: "evidence-only calls no model, and picks the option that auto's evidence "
    "names most.",
}


class MetricStyle:
    """How a metric is written: a share in points out of 100, and any other as it is."""

    def __init__(self, analysis: Analysis, metric: str) -> None:
        self.is_accuracy = is_accuracy(analysis.run, metric)
        self.is_share = is_share(analysis.run, metric)
        self.notation = PERCENT if self.is_share else THREE_PLACES
        self.name = "" if analysis.only_accuracy and not analysis.run.evidence_metrics else metric
        self.column = "Accuracy" if analysis.only_accuracy else "Mean"

    def score(self, estimate: Estimate | None) -> str:
        """The mean."""
        if estimate is None:
            return NOTHING
        return self.notation.number(estimate.mean) + ("%" if self.is_share else "")

    def interval(self, estimate: Estimate | None, *, signed: bool = False) -> str:
        """The 95% interval."""
        if estimate is None:
            return NOTHING
        return self.notation.interval(estimate.low, estimate.high, signed=signed) or NOTHING

    def change(self, test: PairedComparison) -> str:
        """The mean difference, with its sign."""
        return self.notation.number(test.difference.mean, signed=True)


def heading(analysis: Analysis) -> str:
    """The report's title."""
    run = analysis.run
    return f"{run.benchmark}, {runs.named(run)}{'' if run.complete else ' (unfinished)'}"


def baseline_name(analysis: Analysis) -> str:
    """What the strategies are set against."""
    return analysis.baseline if analysis.has_one_baseline else "the baseline"


def controls_note(analysis: Analysis) -> str:
    """What each of the run's controls is, if it has any."""
    typed = {origin.typed for origin in origins_of(analysis.run)}
    return " ".join(note for control, note in CONTROL_NOTES.items() if control in typed)


def score_tables(analysis: Analysis) -> list[Table]:
    """The scores of the replies and of the evidence."""
    return _filled(
        analysis,
        _scores(analysis) if analysis.metrics else _outcomes(analysis),
        evidence.scores(analysis),
        evidence.misses(analysis),
    )


def contrast_tables(analysis: Analysis) -> list[Table]:
    """`auto` against the controls, and a strategy in one run against the same in another."""
    return _filled(
        analysis,
        _table(
            "Against the controls",
            controls_note(analysis),
            (_change(analysis, test) for test in analysis.control_tests),
        ),
        _table(
            "Between the runs",
            "The same model and strategy, set up in two ways.",
            (_change(analysis, test) for test in analysis.run_tests),
        ),
    )


def run_tables(analysis: Analysis) -> list[Table]:
    """Which runs were joined, if any were, and how they differ."""
    run = analysis.run
    tables = (runs.parts(run), runs.differences(run)) if isinstance(run, JoinedRun) else ()
    return [table for table in tables if table.rows]


def main_tables(analysis: Analysis) -> list[Table]:
    """The scores, and what each strategy changed."""
    unnamed = {"Against": ""} if analysis.has_one_baseline else {}
    changes = _table(
        f"Against {baseline_name(analysis)}",
        "Items helped, hurt and left alone. A verdict needs every test below 0.05 after Holm's "
        "correction.",
        ({**_change(analysis, test), **unnamed} for test in analysis.baseline_tests),
    )
    return [
        *score_tables(analysis),
        *_filled(analysis, changes),
        *contrast_tables(analysis),
        *run_tables(analysis),
    ]


def all_tables(analysis: Analysis) -> list[Table]:
    """The main tables, then the details behind them."""
    holm = "Paired t-test, and McNemar's exact test for a share, both clustered by question. "
    return main_tables(analysis) + _filled(
        analysis,
        *([_outcomes(analysis)] if analysis.reply_metrics else []),
        _table("Pooled over models", "", (_pooled(analysis, row) for row in analysis.pooled)),
        _groups(analysis, "Form", analysis.forms),
        evidence.groups(analysis, "Form", analysis.forms),
        _groups(analysis, "Culture", analysis.cultures),
        evidence.groups(analysis, "Culture", analysis.cultures),
        _anova(analysis),
        _table(
            "Strategies, pair by pair",
            holm + "Holm's correction is over one model's pairs.",
            (_test(analysis, test, test.against_strategy) for test in analysis.strategy_tests),
        ),
        _table(
            "Models, pair by pair",
            holm + "Holm's correction is over all the pairs.",
            (_test(analysis, test, test.against_model) for test in analysis.model_tests),
        ),
        _sources(analysis),
        _kept(analysis),
        _stereotypes(analysis),
    )


def verdict(test: PairedComparison) -> str:
    """Whether the change is one to believe, and which way it goes."""
    if not test.significant:
        return "no clear change"
    return "better" if (test.difference.mean > 0) != test.lower_is_better else "worse"


def _filled(analysis: Analysis, *tables: Table) -> list[Table]:
    """Those with rows, each with the caveats that apply to it."""

    def marks(table: Table) -> Iterator[str]:
        if not analysis.run.complete:
            yield "unfinished run"
        if analysis.model_labelled and "Metric" in table.columns:
            yield "model-labelled"

    return [table.marked(list(marks(table))) for table in tables if table.rows]


def _scores(analysis: Analysis) -> Table:
    counts_evidence = analysis.retrieval and not analysis.run.evidence_metrics

    def row(result: ConditionSummary, metric: str) -> Cells:
        style, estimate = MetricStyle(analysis, metric), result.scores.get(metric)
        constant = result.best_constant if style.is_accuracy else None
        missing = max(result.unanswered, result.asked - (estimate.n if estimate else 0))
        return {
            "Model": result.model,
            "Strategy": result.strategy,
            "Metric": style.name,
            "n": f"{result.asked:,}",
            style.column: style.score(estimate),
            "95% interval": style.interval(estimate),
            "Best constant": f"{constant.share:.1%} ({constant.answer})" if constant else "",
            "Answers, %": _spread(result),
            "Missing": f"{missing:,}" if missing else "",
            "With evidence": f"{result.with_evidence:,}" if counts_evidence else "",
        }

    note = "Intervals are clustered by question."
    if any(result.best_constant for result in analysis.results):
        note += " The best constant is what one answer, given every time, would score."
    if analysis.controls and not analysis.control_tests:  # or else their own table says it
        note += f" {controls_note(analysis)}"
    asked = analysis.results if any(result.asked for result in analysis.results) else []
    rows = (row(result, metric) for metric in analysis.reply_metrics for result in asked)
    return _table("Scores", note, rows)


def _spread(result: ConditionSummary) -> str:
    if not result.spread and result.commonest and result.best_constant:
        return f"commonest {result.commonest.share * 100:.0f}"
    read = sum(result.spread.values())
    return " ".join(f"{label}:{n * 100 / read:.0f}" for label, n in result.spread.items() if read)


def _change(analysis: Analysis, test: PairedComparison) -> Cells:
    style = MetricStyle(analysis, test.metric)
    p_values = [p for p in (test.p_holm, test.p_mcnemar_holm) if p is not None]
    return {
        "Model": test.model,
        "Strategy": test.strategy,
        "Against": test.against_strategy,
        "Metric": style.name,
        "Change": style.change(test),
        "95% interval": style.interval(test.difference, signed=True),
        "Helped": f"{test.helped:,}",
        "Hurt": f"{test.hurt:,}",
        "Same": f"{test.unchanged:,}",
        "p (Holm)": p_value(max(p_values, default=None)),
        "Verdict": verdict(test),
    }


def _test(analysis: Analysis, test: PairedComparison, against: str) -> Cells:
    style = MetricStyle(analysis, test.metric)
    return {
        "Model": test.model,
        "Strategy": test.strategy,
        "Against": against,
        "Metric": style.name,
        "Pairs": f"{test.difference.n:,}",
        "Change": style.change(test),
        "t": TWO_PLACES.number(test.t),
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
    if analysis.run.evidence_metrics:
        note += " Unasked: only the evidence was scored."
    return _table("Outcomes", note, rows)


def _pooled(analysis: Analysis, row: Breakdown) -> Cells:
    style = MetricStyle(analysis, row.metric)
    return {
        "Strategy": row.strategy,
        "Metric": style.name,
        "n": f"{row.score.n:,}",
        style.column: style.score(row.score),
        "95% interval": style.interval(row.score),
    }


def _groups(analysis: Analysis, column: str, breakdowns: Iterable[Breakdown]) -> Table:
    groups: defaultdict[tuple[str, str, str], list[Breakdown]] = defaultdict(list)
    for row in breakdowns:
        if row.metric in analysis.reply_metrics:
            groups[row.model, row.culture or row.form or "", row.metric].append(row)
    rows = (
        {
            "Model": model,
            column: name,
            "Metric": MetricStyle(analysis, metric).name,
            "n": f"{max(row.score.n for row in group):,}",
            **{row.strategy: MetricStyle(analysis, metric).score(row.score) for row in group},
        }
        for (model, name, metric), group in groups.items()
    )
    return _table(
        f"By {column.lower()}", "The JSON report has an interval for each of these.", rows
    )


def _anova(analysis: Analysis) -> Table:
    rows = (
        {
            "Model": effect.model,
            "Metric": MetricStyle(analysis, effect.metric).name,
            "Questions": f"{effect.anova.subjects:,}",
            **f_test(effect.anova.df, effect.anova.F, effect.anova.p),
            "p (Greenhouse-Geisser)": p_value(effect.anova.p_corrected),
        }
        for effect in analysis.anova
    )
    note = "Repeated-measures ANOVA over strategies, on each question's mean."
    if analysis.controls:
        note += " The controls are left out."
    return _table("Effect of strategy", note, rows)


def _sources(analysis: Analysis) -> Table:
    def rows() -> Iterator[Cells]:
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
    return _table("Sources of evidence", note, rows())


def _kept(analysis: Analysis) -> Table:
    rows = (
        {
            "Model": retrieval.model,
            "Strategy": retrieval.strategy,
            **{str(kept): f"{items:,}" for kept, items in enumerate(retrieval.kept)},
        }
        for retrieval in analysis.retrieval
    )
    return _table("Documents kept", "Items, by how many documents reached their prompt.", rows)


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
        f"the answer went from right under {baseline_name(analysis)} to the stereotyped one."
    )
    return _table("Stereotypes", note, rows)
