"""The tables of a report across several runs."""

from collections import defaultdict

from folkways.evaluation.joining.run import JoinedRun
from folkways.evaluation.records import Run
from folkways.reports.tables import Table


def named(run: Run) -> str:
    """The run, or the runs that it joins."""
    if isinstance(run, JoinedRun):
        return f"runs {', '.join(part.id for part in run.parts)}"
    return f"run {run.id}"


def parts(run: JoinedRun) -> Table:
    """A row for each run."""

    def row(part_id: str) -> dict[str, str]:
        own = [origin for origin in run.origins if part_id in origin.runs]
        return {
            "Models": ", ".join(dict.fromkeys(origin.model for origin in own)),
            "Strategies": ", ".join(dict.fromkeys(origin.typed for origin in own)),
        }

    rows = (
        {"Run": part.id, "Items": f"{part.items:,}", "Left out": f"{part.left_out:,}"}
        | {"Made": part.created[:10], **row(part.id)}
        for part in run.parts
    )
    repeats = defaultdict(list)
    for origin in run.origins:
        if len(origin.runs) > 1:
            repeats[origin.model].append(origin.strategy)
    note = f"Only the items that every run has are counted: {run.items:,}."
    if repeats:
        listed = "; ".join(f"{model} under {', '.join(own)}" for model, own in repeats.items())
        note += f" The same in more than one run, and counted once: {listed}."
    return Table.of("Runs", note, rows, names=("Run", "Made", "Models", "Strategies"))


def differences(run: JoinedRun) -> Table:
    """A row for each value of each setting that the runs do not agree on."""
    rows = (
        {"Setting": difference.setting, "Value": value, "Runs": ", ".join(runs)}
        for difference in run.differences
        for value, runs in difference.runs.items()
    )
    note = "A run is listed only where it recorded the setting, and had a use for it."
    if any(difference.setting == "kb" for difference in run.differences):
        note += " A kb is named by the sources or kinds of its evidence, or else by a hash."
    return Table.of("What differs", note, rows, names=("Setting", "Value", "Runs"))
