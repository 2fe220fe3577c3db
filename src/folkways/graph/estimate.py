"""What an extraction will cost, without calling the model."""

import math
from collections import Counter

from folkways.graph.amounts import AMOUNTS
from folkways.graph.builder import Task
from folkways.graph.extraction import PAIRS_PER_CALL, Extractor
from folkways.graph.model import Edge, Graph
from folkways.graph.plan import Plan
from folkways.graph.vectors import ActionVectors
from folkways.models.calls import Caller
from folkways.models.limits import Usage, prompt_tokens

# What a large model typically does with our prompts.
EXPANDABLE_SHARE = 0.6
FORWARD_STEPS = 2
TOKENS_PER_ASSERTION = 45
TOKENS_PER_EXPANSION = 130
PAIRS_PER_REPLY = 2
TOKENS_PER_PAIR = 40
UNCOUNTED_ASSERTIONS = 15  # a guess, for when it is asked for as many as it can give


def estimate(plan: Plan, graph: Graph, caller: Caller, vectors: ActionVectors) -> Usage:
    """Replay what is cached, count the next round's calls, and project the rounds after it.

    `caller` must have a budget of no calls.
    """
    extractor = Extractor(plan, graph, caller, vectors)
    if not extractor.run().paused:
        return Usage(cached=caller.usage.cached)

    tasks = extractor.tasks_to_come()
    pending = [t for t in tasks if not caller.recall(extractor.request(t), extractor.reader(t))]
    initial = sum(task.edge is None for task in pending)
    assertions = plan.recipe.assertions or UNCOUNTED_ASSERTIONS
    scale = AMOUNTS[plan.recipe.amount].scale
    expansions = len(pending) - initial + _later_expansions(plan, tasks, assertions, scale)
    is_guarded = plan.recipe.merge == "guarded"
    pairs = round(PAIRS_PER_REPLY * scale * (initial + expansions)) if is_guarded else 0

    subtopic = tasks[0].subtopic
    typical = Task(subtopic, 1, Edge("word " * 12, "xNext", "word " * 12))
    input_tokens = (
        initial * prompt_tokens(extractor.request(Task(subtopic)))
        + expansions * prompt_tokens(extractor.request(typical))
        + pairs * TOKENS_PER_PAIR
    )
    output_tokens = (
        initial * assertions * TOKENS_PER_ASSERTION
        + expansions * round(TOKENS_PER_EXPANSION * scale)
        + pairs * 2
    )
    calls = max(initial + expansions + math.ceil(pairs / PAIRS_PER_CALL), 1)
    # Some prices rise with the length of a prompt, so price one call of the mean size.
    mean = input_tokens // calls, output_tokens // calls
    each = caller.tariff.cost(*mean) if caller.tariff else None
    cost = None if each is None else each * calls
    return Usage(calls, caller.usage.cached, input_tokens, output_tokens, cost)


def _later_expansions(plan: Plan, tasks: list[Task], assertions: int, scale: float) -> int:
    limit = math.inf if plan.recipe.expand is None else plan.recipe.expand
    total = 0.0
    for (subtopic, round_), count in Counter((task.subtopic, task.round) for task in tasks).items():
        width = float(count)
        for done in range(round_, plan.depths[subtopic]):
            growth = FORWARD_STEPS * scale if done else assertions * EXPANDABLE_SHARE
            width = min(width * growth, limit)
            total += width
    return round(total)
