"""The paths of a graph: chains of assertions within one subtopic (graph paper, section 4.1).

A path is *maximal* unless its actions occur in order inside a longer one. Paths need not be
compared to tell: a longer one exists exactly when this one can go on from its end, or when one of
its steps has a detour through actions that it does not use. A root that leads to every source
makes "it could have begun earlier" a detour like any other.
"""

import heapq
import logging
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import NamedTuple

from folkways.errors import InputError
from folkways.graph.model import RELATIONS, Assertion

log = logging.getLogger(__name__)

MAX_PATHS = 10_000
"""The most paths that are found for one subtopic, unless another limit is given."""
WORK_PER_PATH = 200
"""A subtopic's search also ends after visiting this many actions for each path allowed."""
SAMPLED_FROM = 1_000

ROOT = 0
Route = tuple[int, ...]
Link = tuple[int, int]


@dataclass(frozen=True)
class GraphPath:
    """Assertions of one subtopic, each beginning where the one before it ends."""

    subtopic: str
    assertions: tuple[Assertion, ...]

    @property
    def actions(self) -> tuple[str, ...]:
        return (self.assertions[0].head, *(assertion.tail for assertion in self.assertions))

    @property
    def relations(self) -> tuple[str, ...]:
        return tuple(assertion.relation for assertion in self.assertions)


class PathCount(NamedTuple):
    paths: int
    length: int
    """Their assertions, in all."""
    capped: bool
    """Whether a limit cut the count short."""

    @property
    def mean_length(self) -> float:
        return self.length / (self.paths or 1)


def find_paths(
    assertions: Iterable[Assertion],
    *,
    subtopics: Iterable[str] = (),
    maximal: bool = True,
    limit: int = MAX_PATHS,
) -> list[GraphPath]:
    """The simple paths from each head of the initial generation, in the assertions' order.

    `limit` caps each subtopic's paths, and in proportion the work spent looking for them.
    """
    if limit < 1:
        raise InputError(f"The limit on paths must be at least 1, not {limit}.")
    groups = by_subtopic(assertions)
    paths: list[GraphPath] = []
    capped = []
    for subtopic in dict.fromkeys(subtopics) or groups:
        search = _Search(subtopic, groups.get(subtopic, []), maximal=maximal, limit=limit)
        paths += map(search.path, search.run())
        if search.capped:
            capped.append(subtopic)
    if capped:
        log.warning(
            f"Some paths are left out: subtopic {_some(capped)} reached the cap of "
            f"{limit:,} paths or {_work_allowed(limit):,} steps of search. Raise it with --limit."
        )
    return paths


def count_paths(assertions: Iterable[Assertion], *, limit: int = MAX_PATHS) -> PathCount:
    """How many paths there are, maximal or not, and how many assertions they have in all.

    Only within cycles must paths be walked, and `limit` caps those of each subtopic.
    """
    tallies = {name: _tally(group, limit) for name, group in by_subtopic(assertions).items()}
    if capped := [name for name, tally in tallies.items() if tally.capped]:
        log.warning(
            f"The count of simple paths is too low: subtopic {_some(capped)} has over {limit:,} "
            "paths within cycles. Raise that cap with --limit."
        )
    return PathCount(
        paths=sum(tally.paths for tally in tallies.values()),
        length=sum(tally.length for tally in tallies.values()),
        capped=bool(capped),
    )


def sample_paths(
    assertions: Iterable[Assertion], *, each: int, subtopics: Iterable[str] = ()
) -> Iterator[GraphPath]:
    """Maximal paths of two steps or more: up to `each` a subtopic, chosen to overlap least."""
    groups = by_subtopic(assertions)
    for subtopic in dict.fromkeys(subtopics) or groups:
        search = _Search(subtopic, groups.get(subtopic, []), maximal=True, limit=SAMPLED_FROM)
        routes = [route for route in search.run() if len(route) > 2]
        yield from map(search.path, routes if len(routes) <= each else _cover(routes, each))


def by_subtopic(assertions: Iterable[Assertion]) -> dict[str, list[Assertion]]:
    """Each subtopic's assertions, with those that it shares with another."""
    groups = defaultdict(list)
    for assertion in assertions:
        for subtopic in (assertion.subtopic, *assertion.also_in):
            groups[subtopic].append(assertion)
    return dict(groups)


def _some(names: Sequence[str]) -> str:
    return repr(names[0]) + (f" and {len(names) - 1} more" if names[1:] else "")


def _tally(assertions: Sequence[Assertion], limit: int) -> PathCount:
    """Count one subtopic's paths.

    A path that leaves a strong component never returns. So all the paths that enter one at the
    same action go on alike, and only their number and length need be carried along.
    """
    import networkx

    graph = networkx.DiGraph([(one.head, one.tail) for one in assertions])
    sources = {one.head for one in assertions if one.step == "initial"}
    entering, length_so_far = Counter(sources), Counter[str]()
    paths, length, left = -len(sources), 0, limit + 1  # a source alone is no path
    order = {action: place for place, action in enumerate(graph)}
    components = networkx.condensation(graph)
    for component in networkx.topological_sort(components):
        members = components.nodes[component]["members"]
        actions = sorted(members, key=order.__getitem__)  # so that a capped count is repeatable
        inside = {one: [tail for tail in graph[one] if tail in members] for one in actions}
        cycles = networkx.DiGraph(inside) if len(actions) > 1 else None
        for entry in filter(entering.__getitem__, actions):
            walks = networkx.all_simple_paths(cycles, entry, members - {entry}) if cycles else ()
            ends = [(entry, 0), *((walk[-1], len(walk) - 1) for walk in islice(walks, left))]
            left -= len(ends) - 1
            for end, steps in ends:
                number = entering[entry]
                total = length_so_far[entry] + number * steps
                paths, length = paths + number, length + total
                for tail in graph[end].keys() - members:
                    entering[tail] += number
                    length_so_far[tail] += total + number
    return PathCount(paths, length, capped=not left)


def _cover(routes: Sequence[Route], count: int) -> list[Route]:
    """Greedy set cover. A route's gain only falls, so only the best-looking one is recounted."""
    queue = [(-len(route), route) for route in routes]
    heapq.heapify(queue)
    covered: set[Link] = set()
    chosen: list[Route] = []
    while queue and len(chosen) < count:
        promised, route = heapq.heappop(queue)
        new = set(pairwise(route)) - covered
        if len(new) == -promised:
            covered |= new
            chosen.append(route)
        elif new:
            heapq.heappush(queue, (-len(new), route))
    return sorted(chosen)


def _work_allowed(limit: int) -> int:
    return WORK_PER_PATH * max(limit, SAMPLED_FROM)


class _Search:
    """One subtopic, with its actions numbered in order of appearance."""

    def __init__(
        self, subtopic: str, assertions: Sequence[Assertion], *, maximal: bool, limit: int
    ) -> None:
        self.subtopic, self.maximal, self.limit = subtopic, maximal, limit
        self.work_left = _work_allowed(limit)
        self.capped = False
        numbers: dict[str, int] = {}
        self.links: dict[Link, Assertion] = {}
        sources: dict[Link, None] = {}
        for assertion in assertions:
            head = numbers.setdefault(assertion.head, len(numbers) + 1)
            tail = numbers.setdefault(assertion.tail, len(numbers) + 1)
            # Several relations may join two actions. A path takes "what happens next" first.
            rival = self.links.setdefault((head, tail), assertion)
            if RELATIONS.index(assertion.relation) < RELATIONS.index(rival.relation):
                self.links[head, tail] = assertion
            if assertion.step == "initial":
                sources[ROOT, head] = None
        self.after: list[list[int]] = [[] for _ in range(len(numbers) + 1)]
        self.before: list[list[int]] = [[] for _ in range(len(numbers) + 1)]
        for head, tail in (*sources, *self.links):
            self.after[head].append(tail)
            self.before[tail].append(head)
        self.component = _strong_components(self.links)

    def path(self, route: Route) -> GraphPath:
        return GraphPath(self.subtopic, tuple(map(self.links.__getitem__, pairwise(route))))

    def run(self) -> list[Route]:
        """Sources take turns, so that under a cap no single one uses up the allowance."""
        reserve = self.work_left // 4 if self.maximal else 0
        self.work_left -= reserve
        walks = deque(map(self._walk, self.after[ROOT]))
        routes: dict[Route, None] = {}
        while walks and len(routes) <= self.limit and self.work_left > 0:
            if (route := next(walks[0], None)) is None:
                walks.popleft()
                continue
            walks.rotate(-1)
            if len(route) > 1:
                routes[route] = None
                self.work_left -= len(route)
        self.capped = bool(walks) or self.work_left <= 0
        if self.work_left <= 0:
            # In a tangle, nearly every branch fails late. Building routes still gives some.
            self.work_left = reserve
            routes |= dict.fromkeys(filter(None, map(self._build, self.after[ROOT])))
        return sorted(islice(routes, self.limit))

    def _walk(self, source: int) -> Iterator[Route]:
        """Depth first from `source`. An empty route marks a branch that was given up."""
        route, used = [ROOT], {ROOT}
        pending: list[tuple[int, int, tuple[Link, ...]]] = [(source, 1, ())]
        while pending and self.work_left > 0:
            action, depth, shortcuts = pending.pop()
            used.difference_update(route[depth:])
            route[depth:] = [action]
            used.add(action)
            onward = [tail for tail in self.after[action] if tail not in used]
            self.work_left -= 1 + len(self.after[action])
            if self.maximal:
                previous = route[-2]
                is_fork = len(self.after[previous]) > 1
                if is_fork and len(self.before[action]) > 1:
                    shortcuts = (*shortcuts, (previous, action))
                if shortcuts and (is_fork or not onward):
                    shortcuts = tuple(link for link in shortcuts if self._detour(link, used))
                    if shortcuts and self._a_detour_stays_open(shortcuts, action, used):
                        yield ()
                        continue
            if not (self.maximal and onward):
                yield tuple(route[1:])
            pending += ((tail, depth + 1, shortcuts) for tail in reversed(onward))

    def _build(self, source: int) -> Route:
        """One maximal route through `source`: go on to a dead end, then take every detour."""
        route, used = [ROOT, source], {ROOT, source}
        while self.work_left > 0:
            self.work_left -= len(self.after[route[-1]])
            if not (onward := [tail for tail in self.after[route[-1]] if tail not in used]):
                break
            route.append(onward[0])
            used.add(onward[0])
        place = 1
        while place < len(route) and self.work_left > 0:
            detour = self._detour((route[place - 1], route[place]), used)
            route[place:place] = detour
            used.update(detour)
            place += not detour
        return tuple(route[1:]) if place == len(route) > 2 else ()

    def _detour(self, link: Link, closed: Set[int]) -> list[int]:
        """Actions, none of them closed, that lead the long way from a link's head to its tail."""
        head, tail = link
        queue, leads_to = [tail], {tail: tail}
        for action in queue:
            self.work_left -= len(self.before[action])
            for earlier in self.before[action]:
                if earlier == head and action != tail:
                    detour = [action]
                    while leads_to[detour[-1]] != tail:
                        detour.append(leads_to[detour[-1]])
                    return detour
                if earlier not in closed and earlier not in leads_to:
                    leads_to[earlier] = action
                    queue.append(earlier)
        return []

    def _a_detour_stays_open(self, shortcuts: Iterable[Link], end: int, used: Set[int]) -> bool:
        """The rest of a route can close a detour only by coming back to it around a cycle."""
        queue, ahead = [end], set()
        for action in queue:
            self.work_left -= len(self.after[action])
            for later in self.after[action]:
                is_open = later not in used and later not in ahead
                if is_open and self.component[later] == self.component[end]:
                    ahead.add(later)
                    queue.append(later)
        if not ahead:
            return True
        self.work_left -= len(used)
        ahead.update(used)
        return any(self._detour(link, ahead) for link in shortcuts)


def _strong_components(links: Iterable[Link]) -> dict[int, int]:
    """Actions get the same number when each leads to the other."""
    import networkx

    graph = networkx.DiGraph()
    graph.add_edges_from(links)
    components = networkx.strongly_connected_components(graph)
    return {action: number for number, actions in enumerate(components) for action in actions}
