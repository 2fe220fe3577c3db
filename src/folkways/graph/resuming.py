"""The amount of a run that names none: that of whatever it may be going on from."""

import logging
from collections.abc import Callable, Set

from folkways.graph.amounts import AMOUNTS, DEFAULT_AMOUNT, UNSTATED_AMOUNT
from folkways.graph.checkpoint import GraphCheckpoint
from folkways.graph.graphs import Graphs
from folkways.graph.plan import Plan, settings_of
from folkways.graph.prompts import Prompts
from folkways.models.calls import Caller

log = logging.getLogger(__name__)


def resumed_amount(planned: Callable[[str], Plan], graphs: Graphs, caller: Caller | None) -> str:
    """The stored graph's own, else that of a run that was paid for and lost, else the default."""
    default = planned(DEFAULT_AMOUNT)
    if default.name in graphs and (graph := graphs.load(default.name)).recipe:
        own = str(settings_of(graph)["amount"])
        return own if own in AMOUNTS else DEFAULT_AMOUNT  # a file may hold any recipe
    if caller is None:
        return DEFAULT_AMOUNT
    # A run that was killed left no recipe, so only its replies tell what it had asked for.
    lost = _cached_expansions(planned(UNSTATED_AMOUNT), caller, _accounted_for(default, graphs))
    if not lost or lost <= _cached_expansions(default, caller):
        return DEFAULT_AMOUNT
    log.info(
        "Going on with --amount %s, whose replies are cached. To ask afresh, add --amount %s.",
        *(UNSTATED_AMOUNT, DEFAULT_AMOUNT),
    )
    return UNSTATED_AMOUNT


def _accounted_for(plan: Plan, graphs: Graphs) -> set[str]:
    """The replies of this culture's stored graphs that have the unstated amount."""
    alike = (one.name for one in graphs.summaries() if one.culture.code == plan.culture.code)
    return {
        key
        for graph in map(graphs.load, alike)
        if settings_of(graph)["amount"] == UNSTATED_AMOUNT
        for key in GraphCheckpoint(graph).replies_read()
    }


def _cached_expansions(plan: Plan, caller: Caller, passed_over: Set[str] = frozenset()) -> int:
    """Those of round 1, but for the subtopics whose first reply is `passed_over`."""
    prompts = Prompts(plan)
    reader = prompts.reader()
    return sum(
        caller.recall(prompts.expansion(subtopic, edge), reader.expansion) is not None
        for subtopic in plan.depths
        if (first := caller.recall(prompts.initial(subtopic), reader.initial))
        and first.value
        and first.key not in passed_over
        for edge in first.value.initial
    )
