"""Maximal paths, against networkx's `all_simple_paths` followed by a pairwise filter."""

import argparse
import random
import time
from itertools import count, pairwise

import networkx

from folkways.graph.model import NEXT_RELATIONS, RELATIONS, Assertion
from folkways.graph.paths import by_subtopic, count_paths, find_paths

ASSERTIONS_PER_SUBTOPIC = 123  # the graph paper's largest graphs: about 8,000 over 65 subtopics


def grow(subtopic: str, size: int, rng: random.Random) -> list[Assertion]:
    """Grow a subtopic as extraction does.

    An expanded assertion stays as a shortcut beside its intermediate steps. One forward step in
    twelve joins a known action, which makes merges and cycles. That gives about nine actions for
    ten assertions, as in the graph paper's Table 7.
    """
    fresh = (f"{subtopic}, action {number}" for number in count())
    made: dict[tuple[str, str], Assertion] = {}

    def add(head: str, tail: str, step: str, relations: tuple[str, ...] = NEXT_RELATIONS) -> None:
        if head != tail:
            assertion = Assertion(head, rng.choice(relations), tail, subtopic, step=step)
            made.setdefault((head, tail), assertion)

    frontier: list[tuple[str, str]] = []
    while len(made) < size:
        if not frontier:
            for _ in range(6):
                frontier.append((next(fresh), next(fresh)))
                add(*frontier[-1], "initial", RELATIONS)
        head, tail = frontier.pop(0)
        if made[head, tail].relation not in NEXT_RELATIONS:
            continue
        for link in pairwise([head, *(next(fresh) for _ in range(rng.randint(2, 4))), tail]):
            add(*link, "intermediate")
        for _ in range(rng.randint(1, 4)):
            if rng.random() < 1 / 12:
                add(tail, rng.choice(rng.choice(list(made))), "forward")
            else:
                frontier.append((tail, next(fresh)))
                add(*frontier[-1], "forward")
    return list(made.values())[:size]


def reference(assertions: list[Assertion]) -> set[tuple[str, tuple[str, ...]]]:
    kept = set()
    for subtopic, group in by_subtopic(assertions).items():
        graph = networkx.DiGraph([(assertion.head, assertion.tail) for assertion in group])
        sources = {assertion.head for assertion in group if assertion.step == "initial"}
        paths = [
            tuple(path)
            for source in sources
            for target in graph
            if target != source
            for path in networkx.all_simple_paths(graph, source, target)
        ]
        # Comparing only with the longer paths that were kept is the pairwise filter at its best.
        maximal: list[tuple[str, ...]] = []
        for path in sorted(paths, key=len, reverse=True):
            if not any(inside(path, longer) for longer in maximal):
                maximal.append(path)
        kept |= {(subtopic, path) for path in maximal}
    return kept


def inside(short: tuple[str, ...], long: tuple[str, ...]) -> bool:
    if len(short) >= len(long):
        return False
    rest = iter(long)
    return all(action in rest for action in short)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--assertions", type=int, default=8_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = random.Random(options.seed)
    assertions = []
    while (left := options.assertions - len(assertions)) > 0:
        assertions += grow(f"subtopic {len(assertions)}", min(left, ASSERTIONS_PER_SUBTOPIC), rng)

    start = time.process_time()
    paths = find_paths(assertions)
    ours = time.process_time() - start
    expected = reference(assertions)
    theirs = time.process_time() - start - ours

    if sorted((path.subtopic, path.actions) for path in paths) != sorted(expected):
        raise SystemExit("The two methods found different paths.")
    steps = sum(len(path.assertions) for path in paths) / len(paths)
    actions = len({action for a in assertions for action in (a.head, a.tail)})
    print(f"{len(assertions):,} assertions over {actions:,} actions")
    print(f"Both find the same {len(paths):,} paths, of {steps:.1f} steps on average")
    print(f"networkx {theirs:.2f} s, folkways {ours:.3f} s of CPU: {theirs / ours:.0f}x faster")
    simple = count_paths(assertions)
    print(
        f"With those inside longer ones: {simple.paths:,} paths, of {simple.mean_length:.1f} steps"
    )


if __name__ == "__main__":
    main()
