"""`folkways study analyse` and `power`: the statistics, which need no study in the workspace."""

from pathlib import Path
from typing import Annotated

import typer

from folkways.cli.formats import Format, chosen_format, terminal_width, write_report
from folkways.cli.shared import (
    JsonOption,
    WorkspaceOption,
    note,
    open_workspace,
    show,
    show_json,
    show_table,
)

OutputOption = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write to this file.")
]


def analyse(
    source: Annotated[
        str,
        typer.Argument(
            metavar="NAME|FILE",
            help="A study, or a table of rater, group, item, condition, criterion, rating.",
        ),
    ],
    baseline: Annotated[str | None, typer.Option(help="Default: vanilla, if it is there.")] = None,
    scale: Annotated[
        str | None, typer.Option(help="Refuse a file's ratings outside it, such as 0-4 or yes/no.")
    ] = None,
    all_raters: Annotated[
        bool, typer.Option("--all-raters", help="Also count unfinished, failed and revoked raters.")
    ] = False,
    format: Annotated[
        Format | None,
        typer.Option(
            "--format", "-f", case_sensitive=False, help="Default: by suffix, else table."
        ),
    ] = None,
    output: OutputOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Give means, lifts, a mixed ANOVA and agreement. The HTML report plots the lifts."""
    from folkways.studies.report import render

    format = chosen_format(format, output, as_json=as_json)
    ws = open_workspace(workspace)
    findings = ws.studies.analyse(source, baseline=baseline, scale=scale, all_raters=all_raters)
    if output:
        write_report(render(findings, format), output, inputs=[Path(source), *ws.db.files])
    else:
        show(render(findings, format, width=terminal_width()), end="")


def power(
    groups: Annotated[int, typer.Option(help="Cultures.")] = 10,
    raters: Annotated[int, typer.Option(help="Planned for each culture.")] = 9,
    conditions: Annotated[int, typer.Option(help="Strategies.")] = 3,
    ratings: Annotated[int, typer.Option(help="By one rater in one condition.")] = 10,
    effect_size: Annotated[float, typer.Option(help="Cohen's f.")] = 0.2,
    correlation: Annotated[float, typer.Option(help="Between a rater's ratings.")] = 0.2,
    epsilon: Annotated[float, typer.Option(help="The correction for nonsphericity.")] = 1.0,
    alpha: Annotated[float, typer.Option(help="The level of significance.")] = 0.05,
    target: Annotated[float, typer.Option("--power", help="The power to reach.")] = 0.8,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say how many raters the mixed ANOVA needs. The defaults are the grounding paper's."""
    from folkways.stats.anova import Design

    design = Design(
        groups=groups,
        raters=raters,
        conditions=conditions,
        ratings=ratings,
        effect_size=effect_size,
        correlation=correlation,
        epsilon=epsilon,
        alpha=alpha,
    )
    chances, needed = design.power(), design.raters_needed(target)
    if as_json:
        effects = [{"effect": e, "power": chances[e], "raters_needed": needed[e]} for e in chances]
        show_json({"design": design, "target": target, "effects": effects})
        return
    show_table(
        ["Effect", f"Power with {raters} raters a culture", f"Raters a culture for {target:g}"],
        ((effect, f"{chances[effect]:.3f}", needed[effect] or "too many") for effect in chances),
    )
    if ratings > 1:
        note("This takes a rater's ratings to add independent evidence. --ratings 1 does not.")
