"""A study's findings as a report, with the tables and the plot of the graph paper."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar

from folkways.cultures.languages import language_name
from folkways.reports.page import Axis, page_of
from folkways.reports.report import Report
from folkways.reports.tables import PERCENT, TWO_PLACES, Cells, Notation, Table, f_test, p_value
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
    place: str
    row: Lift
    notation: Notation

    @property
    def verdict(self) -> str:
        """A gain or a loss is sure only by an interval that speaks of other raters and items."""
        row = self.row
        if row.low is None or row.high is None or row.caveat:
            return "muted"
        return "better" if row.low > 0 else "worse" if row.high < 0 else "muted"

    @property
    def interval(self) -> str:
        """In words, for those who do not see the line."""
        return _interval(self.row, self.notation)


@dataclass(frozen=True)
class Panel:
    """One criterion's lifts, on an axis of its own, since criteria differ in scale."""

    criterion: str
    notation: Notation
    bars: list[LiftBar]

    @property
    def axis(self) -> Axis:
        """One that holds zero, each difference and each interval."""
        marks = ((bar.row.difference, bar.row.low, bar.row.high) for bar in self.bars)
        return Axis.around([0, *(mark for own in marks for mark in own if mark is not None)])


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
        """The plot is the graph paper's Figure 2, in the scale's points and with intervals."""
        findings = self._findings
        lifts = _shown(findings.lifts, findings.baseline)
        panels = []
        for criterion, notation in _notations(findings).items():
            bars = [
                LiftBar(" · ".join(filter(None, _names(row, lifts).values())), row, notation)
                for row in lifts
                if row.criterion == criterion
            ]
            panels += [Panel(criterion, notation, bars)] if bars else []
        return page_of(TEMPLATE, {"report": self, "findings": findings, "panels": panels})


def _tables(findings: Findings) -> list[Table]:
    means = _shown(findings.means, findings.baseline)
    lifts = _shown(findings.lifts, findings.baseline)
    notations = _notations(findings)
    in_words = any(notations[row.criterion] is PERCENT for row in lifts)
    two_way = [mean for mean in means if len(mean.shares) == 2]
    numeric = [mean for mean in means if not mean.shares]
    found = [
        ("Yes, in percent", "With 95% intervals.", _by_criterion(two_way, _mean)),
        ("Answers, in percent", "The 95% interval is that of yes.", _answers(means)),
        ("Mean ratings", "With 95% intervals.", _by_criterion(numeric, _mean)),
        (
            f"Against {findings.baseline}",
            "The difference, its 95% interval, and the lift as a percentage of the baseline."
            + (" A difference in yeses is in percentage points." if in_words else ""),
            _by_criterion(lifts, lambda row: _change(row, notations[row.criterion])),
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


def _notations(findings: Findings) -> dict[str, Notation]:
    return {mean.criterion: PERCENT if mean.shares else TWO_PLACES for mean in findings.means}


def _shown(rows: Sequence[S], baseline: str | None) -> list[S]:
    """In reading order, less a total over one row, as when each condition is a language."""
    parts = Counter((row.criterion, row.condition) for row in rows if row.group)

    def place(row: S) -> tuple[object, ...]:
        return not row.group, *_names(row, rows).values(), row.condition != baseline, row.condition

    kept = (row for row in rows if row.group or parts[row.criterion, row.condition] != 1)
    return sorted(kept, key=place)


def _names(scope: Scope, among: Sequence[Scope]) -> dict[str, str]:
    """What tells a row from the others. A column that only follows the condition does not."""

    def varies(facet: str) -> bool:
        seen = {(getattr(row, "condition", ""), getattr(row, facet)) for row in among if row.group}
        return len(seen) > len({condition for condition, _ in seen})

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


def _interval(row: Mean | Lift, notation: Notation) -> str:
    """With its caveat, and with as many places as it takes to tell its ends apart."""
    if row.low is None or row.high is None:
        return "no interval"
    while row.low < row.high and notation.number(row.low) == notation.number(row.high):
        notation = replace(notation, places=notation.places + 1)
    return ", ".join(filter(None, [notation.interval(row.low, row.high), row.caveat]))


def _mean(row: Mean) -> str:
    notation = PERCENT if row.shares else TWO_PLACES
    return f"{notation.number(row.mean)} ({_interval(row, notation)})"


def _change(row: Lift, notation: Notation) -> str:
    lift = "" if row.lift is None else f" {row.lift:+z.1%}"
    return f"{notation.number(row.difference, signed=True)} ({_interval(row, notation)}){lift}"


def _answers(means: Iterable[Mean]) -> list[Cells]:
    """As in the graph paper's Table 13."""
    rows = sorted((mean for mean in means if len(mean.shares) == 3), key=attrgetter("criterion"))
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
