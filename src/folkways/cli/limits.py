"""The flags that bound a command's calls to a model."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer


def _flags(
    concurrency: Annotated[int, typer.Option(min=1, help="Calls in flight at once.")] = 8,
    max_calls: Annotated[
        int | None, typer.Option(min=0, help="Stop, keeping the work, after this many new calls.")
    ] = None,
    max_cost: Annotated[
        float | None,
        typer.Option(min=0, metavar="USD", help="Stop, keeping the work, within this cost."),
    ] = None,
    requests_per_minute: Annotated[
        int | None, typer.Option("--requests-per-minute", "--rpm", min=1, help="A rate limit.")
    ] = None,
    tokens_per_minute: Annotated[
        int | None, typer.Option("--tokens-per-minute", "--tpm", min=1, help="A rate limit.")
    ] = None,
    batch: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Call nothing: exchange OpenAI Batch files in this folder."
        ),
    ] = None,
) -> None:
    """A flag for each field of `Limits`."""


def with_limits(command: Callable[..., None]) -> Callable[..., None]:
    """Put the flags where the command has a parameter `limits`, and pass them as one `Limits`."""
    flags = inspect.signature(_flags).parameters

    @functools.wraps(command)
    def limited(**given: Any) -> None:
        from folkways.models.limits import Limits

        limits = Limits(**{name: given.pop(name) for name in flags})
        command(**given, limits=limits)

    own = inspect.signature(command).parameters
    at = list(own).index("limits")
    parameters = list(own.values())
    parameters[at : at + 1] = flags.values()
    # Typer reads both.
    limited.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    limited.__annotations__ = {one.name: one.annotation for one in parameters}
    return limited
