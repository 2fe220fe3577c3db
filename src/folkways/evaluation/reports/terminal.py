"""A run's analysis in a terminal."""

from folkways.evaluation.analysis import Analysis
from folkways.evaluation.reports.contents import all_tables, heading, main_tables
from folkways.reports.terminal import text_of


def as_text(analysis: Analysis, *, brief: bool = False, width: int | None = None) -> str:
    """Aligned columns, for a terminal that is `width` wide. `brief` keeps to the main tables."""
    tables = main_tables(analysis) if brief else all_tables(analysis)
    return text_of(heading(analysis), tables, analysis.warnings, width)
