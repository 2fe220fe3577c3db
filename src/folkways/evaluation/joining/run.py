"""A run that is made of several, and what it remembers of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from folkways.evaluation.records import Run


@dataclass(frozen=True, kw_only=True)
class Origin:
    """Where the answers of one model under one strategy come from."""

    model: str
    strategy: str
    """With its tags, as in `auto [temperature=0.7]`."""
    typed: str
    """The strategy's label in its own run."""
    tags: tuple[str, ...] = ()
    """What tells it from another of that label."""
    runs: tuple[str, ...]
    """More than one if they gave the very same answers, which then count once."""


@dataclass(frozen=True, kw_only=True)
class Part:
    """One of the runs that were joined."""

    id: str
    benchmark: str
    created: str
    complete: bool
    items: int
    left_out: int
    """How many of its items some other run lacks."""
    settings: Mapping[str, Any]
    provenance: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Difference:
    """A setting that the runs do not agree on."""

    setting: str
    runs: Mapping[str, tuple[str, ...]]
    """By their value of it."""


@dataclass(frozen=True, kw_only=True)
class JoinedRun(Run):
    """Its `settings` and `provenance` hold what its parts have in common."""

    parts: tuple[Part, ...]
    differences: tuple[Difference, ...]
    origins: tuple[Origin, ...]
    """A model need not have every strategy."""


def origins_of(run: Run) -> tuple[Origin, ...]:
    """One for each model and strategy that the run has, joined or not."""
    if isinstance(run, JoinedRun):
        return run.origins
    return tuple(
        Origin(model=model, strategy=strategy, typed=strategy, runs=(run.id,))
        for model in run.models
        for strategy in run.strategies
    )
