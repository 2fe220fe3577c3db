"""A study's findings as a report, with the tables and the plot of the graph paper."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeVar

from folkways.cultures.languages import language_name
from folkways.reports.page import Axis, page_of
from folkways.reports.report import Report
from folkways.reports.tables import PERCENT, TWO_PLACES, Cells, Table, f_test, p_value
from folkways.studies.findings import Findings, Lift, Mean, Scope

S = TypeVar("S", Mean, Lift)

TEMPLATE = Path(__file__).parent / "templates" / "study.html"
NAMES = {"Criterion", "Group", "Language", "Model", "Condition", "Effect", "Rater", "Status"}
EVERYONE = "All"


def render(findings: Findings, format: str = "table", *, width: int | None = None) -> str:
    """The report as `table`, `json`, `csv`, `markdown`, `latex` or `html`."""
    return StudyReport(findings).render(format, width=width)


@dataclass(frozen=True)
class LiftBar:
    """A lift in the plot, with the ends of its interval on the same scale."""

    place: str
    condition: str
    lift: float
    ends: list[float]


class StudyReport(Report):
    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self.title = self.subject = findings.name
        self.warnings = findings.warnings

    def tables(self) -> list[Table]:
        """Those with rows, each marked if the ratings are simulated."""
        marks = ["simulated"] if self._findings.simulated else []
        return [table.marked(marks) for table in _tables(self._findings) if table.rows]

    def data(self) -> dict[str, Any]:
        """The findings as they are."""
        return asdict(self._findings)

    def rows(self) -> list[dict[str, Any]]:
        """The means, a row each."""
        marks = {"simulated": self._findings.simulated, "warnings": " ".join(self.warnings)}
        return [asdict(mean) | marks for mean in self._findings.means]

    def page(self) -> str:
        """The plot is the graph paper's Figure 2, with intervals: a panel for each criterion."""
        lifts, reach = self._findings.lifts, [0.0]
        panels: defaultdict[str, list[LiftBar]] = defaultdict(list)
        for row in lifts:
            if row.lift is not None:
                ends = [end / row.baseline_mean for end in (row.low, row.high) if end is not None]
                reach += [row.lift, *ends]
                place = " · ".join(filter(None, _names(row, lifts).values()))
                panels[row.criterion].append(LiftBar(place, row.condition, row.lift, ends))
        plot = {"panels": panels, "axis": Axis.around(reach)}
        return page_of(TEMPLATE, {"report": self, "findings": self._findings, **plot})


def _tables(findings: Findings) -> list[Table]:
    means = _without_repeats(findings.means)
    two_way = [mean for mean in means if len(mean.shares) == 2]
    numeric = [mean for mean in means if not mean.shares]
    found = [
        ("Yes, in percent", "With 95% intervals.", _by_criterion(two_way, _mean)),
        ("Answers, in percent", "The 95% interval is that of yes.", _answers(means)),
        ("Mean ratings", "With 95% intervals.", _by_criterion(numeric, _mean)),
        (
            f"Against {findings.baseline}",
            "The difference, its 95% interval, and the lift as a percentage of the baseline.",
            _by_criterion(findings.lifts, _change),
        ),
        (
            "Mixed ANOVA",
            "Conditions within raters, and groups between them, on each rater's mean for a "
            "condition. It speaks of other raters, but only of these texts. GG: with the "
            "Greenhouse-Geisser correction.",
            _anova(findings),
        ),
        (
            "Agreement",
            "Same answer, Cohen's kappa and Pearson's r are means over pairs of raters. Weighted "
            "kappa is quadratic. Alpha is Krippendorff's: nominal for words, interval for numbers.",
            _agreement(findings),
        ),
        ("Raters", "", _raters(findings)),
    ]
    return [Table.of(title, note, rows, names=NAMES) for title, note, rows in found]


def _without_repeats(means: Sequence[Mean]) -> list[Mean]:
    """A total over one row, as when each condition is a language, only repeats that row."""
    parts = Counter((mean.criterion, mean.condition) for mean in means if mean.group)
    return [mean for mean in means if mean.group or parts[mean.criterion, mean.condition] != 1]


def _names(scope: Scope, among: Sequence[Scope]) -> dict[str, str]:
    """What tells a row from the others. A model or a language that never varies does not."""

    def varies(facet: str) -> bool:
        return len({getattr(other, facet) for other in among if other.group}) > 1

    return {
        "Group": scope.group or EVERYONE,
        "Language": language_name(scope.language) if scope.language and varies("language") else "",
        "Model": scope.model if scope.model and varies("model") else "",
    }


def _by_criterion(rows: Sequence[S], cell: Callable[[S], str]) -> list[Cells]:
    """A column for each criterion, as in the graph paper's Tables 2 and 5."""
    lines: dict[Hashable, dict[str, str]] = {}
    for row in rows:
        names = _names(row, rows) | {"Condition": row.condition}
        line = lines.setdefault(tuple(names.values()), names)
        line[f"{row.criterion} rating" if row.criterion in line else row.criterion] = cell(row)
    return list(lines.values())


def _with_interval(value: str, interval: str) -> str:
    return f"{value} ({interval})" if interval else value


def _mean(row: Mean) -> str:
    notation = PERCENT if row.shares else TWO_PLACES
    return _with_interval(notation.number(row.mean), notation.interval(row.low, row.high))


def _change(row: Lift) -> str:
    difference = TWO_PLACES.number(row.difference, signed=True)
    lift = "" if row.lift is None else f" {row.lift:+z.1%}"
    return _with_interval(difference, TWO_PLACES.interval(row.low, row.high)) + lift


def _answers(means: Iterable[Mean]) -> list[Cells]:
    """As in the graph paper's Table 13."""
    rows = [mean for mean in means if len(mean.shares) == 3]
    return [
        {
            "Criterion": row.criterion,
            **_names(row, rows),
            "Condition": row.condition,
            "No": PERCENT.number(row.shares["no"]),
            "Yes": _mean(row),
            "Unsure": PERCENT.number(row.shares["unsure"]),
            "Ratings": f"{row.n:,}",
        }
        for row in rows
    ]


def _anova(findings: Findings) -> list[Cells]:
    return [
        {
            "Criterion": row.criterion,
            "Effect": row.effect,
            "Raters": f"{row.raters:,}",
            **f_test(row.df, row.F, row.p),
            "p (GG)": p_value(row.p_corrected),
            "Partial eta squared": TWO_PLACES.number(row.partial_eta_squared),
        }
        for row in findings.anova
    ]


def _agreement(findings: Findings) -> list[Cells]:
    return [
        {
            "Criterion": row.criterion,
            **_names(row, findings.agreement),
            "Raters": f"{row.raters:,}",
            "Items": f"{row.items:,}",
            "Same answer": "" if row.matching is None else f"{row.matching:.0%}",
            "Kappa": TWO_PLACES.number(row.kappa),
            "Weighted": TWO_PLACES.number(row.weighted_kappa),
            "Alpha": TWO_PLACES.number(row.alpha),
            "r": TWO_PLACES.number(row.pearson),
            "r with the judge": TWO_PLACES.number(row.judge_pearson),
        }
        for row in findings.agreement
    ]


def _raters(findings: Findings) -> list[Cells]:
    return [
        {
            "Rater": row.rater,
            "Group": row.group,
            "Status": row.status,
            "Items": f"{row.rated:,}" + (f" of {row.assigned:,}" if row.assigned else ""),
            "Gold right": f"{row.gold_right} of {row.gold_rated}" if row.gold_rated else "",
            "Counted": "yes" if row.counted else "no",
        }
        for row in findings.raters
    ]
