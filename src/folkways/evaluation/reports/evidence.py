"""The tables of a run that scores the evidence itself."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from folkways.evaluation.analysis.findings import SHARES_OF_ITEMS, Analysis, Breakdown
from folkways.reports.tables import PERCENT, Cells, Notation, Table
from folkways.stats.estimators import Estimate

NOTATIONS = {"found": PERCENT, "changed": PERCENT, "tokens": Notation(0), "pieces": Notation(1)}
NAMES = ("Model", "Strategy")


def scores(analysis: Analysis) -> Table:
    """A row for each model and strategy."""
    rows = (
        _names(analysis, result.model, result.strategy) | _figures(result.scores)
        for result in analysis.results
        if analysis.run.evidence_metrics
    )
    note = (
        "Found: of the items with a key fact, those where one piece holds it. Tokens and pieces "
        "are means over the same items. Changed: of the other items, those not left alone. In "
        "brackets, the 95% interval."
    )
    return Table.of("Evidence", note, rows, names=NAMES)


def misses(analysis: Analysis) -> Table:
    """A row for each model and strategy that has any."""
    rows = (
        _names(analysis, result.model, result.strategy)
        | {"Misses": f"{sum(result.misses.values()):,}"}
        | {cause.capitalize(): f"{count:,}" for cause, count in result.misses.items()}
        for result in analysis.results
        if any(result.misses.values())
    )
    note = (
        "Gate: left alone on purpose. Culture: none was found, or the wrong one. Knowledge: no "
        "usable document of the culture holds the fact. Ranking: one does, and was not given."
    )
    return Table.of("Misses by cause", note, rows, names=NAMES)


def groups(analysis: Analysis, column: str, breakdowns: Iterable[Breakdown]) -> Table:
    """A row for each group under each strategy that gave any evidence."""
    retrieving = {retrieval.strategy for retrieval in analysis.retrieval}
    found: defaultdict[tuple[str, str, str], dict[str, Estimate]] = defaultdict(dict)
    for row in breakdowns:
        if row.metric in analysis.run.evidence_metrics and row.strategy in retrieving:
            found[row.model, row.strategy, row.culture or row.form or ""][row.metric] = row.score
    rows = (
        _names(analysis, model, strategy) | {column: name} | _figures(own)
        for (model, strategy, name), own in sorted(found.items())
    )
    note = "In brackets, the 95% interval."
    return Table.of(f"Evidence by {column.lower()}", note, rows, names=(*NAMES, column))


def _names(analysis: Analysis, model: str, strategy: str) -> dict[str, str]:
    return {"Model": model if analysis.run.has_replies else "", "Strategy": strategy}


def _figures(estimates: Mapping[str, Estimate]) -> dict[str, str]:
    def count(metric: str) -> str:
        return f"{estimates[metric].n:,}" if metric in estimates else ""

    def figure(metric: str) -> Cells:
        text, notation = "", NOTATIONS[metric]
        if own := estimates.get(metric):
            text = notation.number(own.mean) + ("%" if metric in SHARES_OF_ITEMS else "")
            text += f" ({notation.interval(own.low, own.high)})" if own.low is not None else ""
        return {metric.capitalize(): text}

    return {
        "With a fact": count("found"),
        **figure("found"),
        **figure("tokens"),
        **figure("pieces"),
        "Others": count("changed"),
        **figure("changed"),
    }
