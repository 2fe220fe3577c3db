"""A report says what it holds, and this module writes it in each format."""

import io
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from folkways.errors import unknown_name
from folkways.files import write_table
from folkways.reports.tables import Table, one_line
from folkways.reports.terminal import text_of

FORMATS = ("table", "json", "csv", "markdown", "latex", "html")
UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
MARKDOWN_SPECIALS = re.compile(r"[\\`*_\[\]<>|&~$#]|:(?=//)")
LATEX_ESCAPES = str.maketrans(
    {special: rf"\{special}" for special in "&%$#_{}"}
    | {special: f"{{{special}}}" for special in "[]*"}  # A row's \\ would take these as its own.
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "“": "``",
        "”": "''",
    }
)


class Report(ABC):
    """What a run or a study found. Every format carries the warnings."""

    title: str
    subject: str
    """What the tables are of, for their captions."""
    warnings: Sequence[str]

    @abstractmethod
    def tables(self) -> list[Table]:
        """The figures, rounded for people to read."""

    @abstractmethod
    def data(self) -> Mapping[str, Any]:
        """Every figure, unrounded, for JSON."""

    @abstractmethod
    def rows(self) -> Sequence[Mapping[str, Any]]:
        """The main figures for CSV: at least one row, and the same columns in each."""

    @abstractmethod
    def page(self) -> str:
        """The plots and tables as HTML."""

    def render(self, format: str, *, width: int | None = None) -> str:
        """The report in one of `FORMATS`. A `table` is fitted to a terminal of this `width`."""
        match format:
            case "table":
                text = text_of(self.title, self.tables(), self.warnings, width)
            case "json":
                text = json.dumps(self.data(), ensure_ascii=False, indent=2, default=str) + "\n"
            case "csv":
                text = _csv(self.rows())
            case "markdown":
                text = _markdown(self.title, self.tables(), self.warnings)
            case "latex":
                text = _latex(self.subject, self.tables(), self.warnings)
            case "html":
                text = self.page()
            case _:
                raise unknown_name("format", format, FORMATS)
        return UNPRINTABLE.sub("", text)


def _csv(rows: Sequence[Mapping[str, Any]]) -> str:
    text = io.StringIO()
    write_table(text, rows, columns=list(rows[0]))
    return text.getvalue()


def _markdown(title: str, tables: Sequence[Table], warnings: Sequence[str]) -> str:
    def escape(text: str) -> str:
        return MARKDOWN_SPECIALS.sub(r"\\\g<0>", one_line(text))

    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(escape, cells))} |"

    blocks = [f"# {escape(title)}"]
    blocks += [f"> **Warning:** {escape(warning)}" for warning in warnings]
    for table in tables:
        rule = line(["---:" if numeric else "---" for numeric in table.numeric])
        grid = "\n".join([line(table.columns), rule, *map(line, table.rows)])
        blocks += [f"## {escape(table.title)}", grid, escape(table.note)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _latex(subject: str, tables: Sequence[Table], warnings: Sequence[str]) -> str:
    """Tables to paste or `\\input`. The warnings are in the first caption, to go where it goes."""

    def escape(text: str) -> str:
        return one_line(text).translate(LATEX_ESCAPES)

    def line(cells: Sequence[str]) -> str:
        return " & ".join(map(escape, cells)) + r" \\"

    lines = [r"% Needs \usepackage{booktabs,adjustbox}"]
    for place, table in enumerate(tables):
        caveats = warnings if place == 0 else ()
        caption = " ".join([f"{table.title}: {subject}.", table.note, *caveats])
        alignment = "".join("r" if numeric else "l" for numeric in table.numeric)
        lines += [
            "",
            r"\begin{table}[htbp]",
            r"\centering",
            rf"\caption{{{escape(caption)}}}",
            r"\begin{adjustbox}{max width=\linewidth, max totalheight=0.85\textheight}",
            rf"\begin{{tabular}}{{{alignment}}}",
            *(r"\toprule", line(table.columns), r"\midrule", *map(line, table.rows)),
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{adjustbox}",
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"
