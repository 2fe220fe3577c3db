"""A solver for Inspect, which imports this file at every start. So this file imports little."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from folkways.errors import needs_extra

with needs_extra("inspect", "The Inspect solver"):
    from inspect_ai.solver import Generate, Solver, TaskState, chain, solver

if TYPE_CHECKING:
    from folkways.grounding.strategies import Strategy

log = logging.getLogger(__name__)


@solver
def grounded(
    strategy: "Strategy | str" = "auto",
    *,
    culture: str | None = None,
    workspace: Path | str | None = None,
    model: str | None = None,
) -> Solver:
    """From here on, add evidence to what a sample asks of the model that is being evaluated.

    In place of a task's solver, as with `--solver`, it goes on to run that solver.

    - `strategy`, `culture`: as in `Workspace.ask`.
    - `workspace`: by default, the usual one.
    - `model`: a model of Folkways', for a strategy that has one check relevance or write the query.
    """
    from folkways.inspect import seams
    from folkways.inspect.samples import GroundedSample, Setup

    setup = Setup.of(strategy, culture, workspace, model)
    seams.intercept_calls()

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        own, replacement = seams.task_solvers()
        outer = seams.SAMPLE.get(None)
        # A task may use this solver too. The one that the log names for the whole run prevails.
        if not (outer and outer.prevails):
            sample = GroundedSample(setup, state, prevails=_is_only(solve, replacement))
            seams.SAMPLE.set(sample)
            if sample.prevails:
                state = await chain(own)(state, generate)
                if not sample.was_asked:
                    log.warning(
                        f"Sample {state.sample_id} was not grounded: the task's solver sent no "
                        f"user message to {state.model}."
                    )
                return state
        return await generate(state) if _is_only(solve, own) else state

    return solve


def _is_only(step: Solver, steps: Solver | None) -> bool:
    return (list(steps) if isinstance(steps, Sequence) else [steps]) == [step]
