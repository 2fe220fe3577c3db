"""How the commands that make knowledge with a model say what that costs and leaves out."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from folkways.cli.shared import note, show, show_json

if TYPE_CHECKING:
    from folkways.guides.model import Work
    from folkways.models.limits import Usage

IndexOption = Annotated[
    bool, typer.Option("--index/--no-index", help="Embed now, or leave that to `kb index`.")
]


def show_estimate(usage: "Usage", as_json: bool) -> None:
    from folkways.models.limits import dollars

    assumption = (
        "This assumes that the model does not reason first, which can cost several times more."
    )
    if as_json:
        show_json(usage)
        note(assumption)
    elif not usage.calls:
        show("Everything is done or cached already: this needs 0 calls.")
    else:
        show(
            f"Estimate: {usage.calls:,} calls, {usage.input_tokens:,} tokens in and "
            f"{usage.output_tokens:,} out, {dollars(usage.cost)}. {assumption}"
        )


def show_work(work: "Work") -> None:
    if rejects := work.rejects:
        show("Left out: " + ", ".join(f"{n:,} {reason}" for reason, n in rejects.items()) + ".")
    if work.usage.calls or work.usage.cached:
        show(f"Used: {work.usage}")


def work_as_json(work: "Work", *, left: int = 0) -> dict[str, Any]:
    return {
        "rejects": work.rejects,
        "left_out": work.left_out,
        "complete": not (work.paused or work.failed_calls or left),
        "paused": work.paused,
        "failed_calls": work.failed_calls,
        **asdict(work.usage),
    }
