"""A run's analysis as a report, in each format."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from folkways.evaluation.analysis import Analysis
from folkways.evaluation.analysis.findings import ConditionSummary
from folkways.evaluation.joining.run import origins_of
from folkways.evaluation.reports import contents, plots, runs
from folkways.reports.page import Frame, page_of
from folkways.reports.report import Report
from folkways.reports.tables import Table
from folkways.reports.terminal import text_of

TEMPLATES = Path(__file__).parent / "templates"


def render(analysis: Analysis, format: str) -> str:
    """The report as `table`, `json`, `csv`, `markdown`, `latex` or `html`."""
    return RunReport(analysis).render(format)


def as_json(analysis: Analysis) -> str:
    """Every figure unrounded, with the run's settings and provenance."""
    return render(analysis, "json")


class RunReport(Report):
    def __init__(self, analysis: Analysis, frame: Frame | None = None) -> None:
        self._analysis, self._run, self._frame = analysis, analysis.run, frame
        self.title, self.subject = contents.heading(analysis), analysis.run.benchmark
        self.warnings = analysis.warnings
        self._origins = {(one.model, one.strategy): one.runs for one in origins_of(analysis.run)}

    def tables(self) -> list[Table]:
        """The scores first."""
        return contents.all_tables(self._analysis)

    def data(self) -> dict[str, Any]:
        """The run's own fields, then the analysis."""
        details = asdict(self._analysis)
        run = details.pop("run")
        del run["results"]  # The analysis has the same figures, and more.
        return {"run": run.pop("id"), **run, **details}

    def rows(self) -> list[dict[str, Any]]:
        """A row for each model and strategy."""
        return [self._row(result) for result in self._analysis.results]

    def page(self) -> str:
        """With the flipped questions, which a script filters."""
        context = {"report": self, "analysis": self._analysis, "contents": contents, "plots": plots}
        context["runs"] = runs
        script = (TEMPLATES / "flips.js").read_text(encoding="utf-8")
        return page_of(TEMPLATES / "run.html", context, script=script, frame=self._frame)

    def settings(self) -> Iterator[tuple[str, str]]:
        """How the run was made, as names and values in text."""
        for facts in ({"scoring": self._run.scoring}, self._run.settings, self._run.provenance):
            for name, value in facts.items():
                text = json.dumps(value, ensure_ascii=False, default=str)
                yield name, value if isinstance(value, str) else text

    def _row(self, result: ConditionSummary) -> dict[str, Any]:
        row: dict[str, Any] = {"model": result.model, "strategy": result.strategy, "n": result.n}
        for metric in self._analysis.metrics:
            score = result.scores.get(metric)
            row[metric] = score and score.mean
            row[f"{metric}_low"] = score and score.low
            row[f"{metric}_high"] = score and score.high
        constant, commonest = result.best_constant, result.commonest
        return row | {
            **result.counts,
            "best_constant": constant and constant.answer,
            "best_constant_accuracy": constant and constant.share,
            "commonest_answer": commonest and commonest.answer,
            "commonest_share": commonest and commonest.share,
            "spread": " ".join(f"{label}:{count}" for label, count in result.spread.items()),
            "with_evidence": result.with_evidence,
            **{f"missed_{cause}": count for cause, count in result.misses.items()},
            "run": "+".join(self._origins[result.model, result.strategy]),
            "benchmark": self._run.benchmark,
            "complete": self._run.complete,
            "model_labelled": self._analysis.model_labelled,
            "warnings": " ".join(self.warnings),
        }


def as_text(analysis: Analysis, *, brief: bool = False, width: int | None = None) -> str:
    """Aligned columns, for a terminal that is `width` wide. `brief` keeps to the main tables."""
    tables = contents.main_tables(analysis) if brief else contents.all_tables(analysis)
    return text_of(contents.heading(analysis), tables, analysis.warnings, width)
