"""A graph in numbers: the graph paper's Table 7, and what was merged, rejected and checked."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

from folkways.graph.model import RELATIONS, Graph
from folkways.graph.paths import GraphPath, PathCount, by_subtopic


@dataclass(frozen=True)
class Stats:
    """The size of a graph, and its assertions, merges, rejects and verdicts counted by kind."""

    name: str
    culture: str
    language: str
    nodes: int
    paths: int
    """Maximal paths. One that runs through two subtopics counts once."""
    assertions: int
    mean_path_length: float
    """In assertions."""
    simple_paths: int
    """Each subtopic's paths, with those inside a longer one, as in the paper's section 4.1."""
    mean_simple_path_length: float
    subtopics: int
    relations: dict[str, int]
    steps: dict[str, int]
    merges: dict[str, int]
    rejects: dict[str, int]
    verdicts: dict[str, int]


def graph_stats(graph: Graph, found: Iterable[GraphPath], simple: PathCount) -> Stats:
    """Count what a graph holds, given its maximal paths and what `count_paths` says of it."""
    assertions = graph.assertions
    paths = {path.actions for path in found}
    return Stats(
        name=graph.name,
        culture=graph.culture.code,
        language=graph.language,
        nodes=len({action for a in assertions for action in (a.head, a.tail)}),
        paths=len(paths),
        assertions=len(assertions),
        mean_path_length=fmean(len(actions) - 1 for actions in paths) if paths else 0.0,
        simple_paths=simple.paths,
        mean_simple_path_length=simple.mean_length,
        subtopics=len(by_subtopic(assertions)),
        relations=dict.fromkeys(RELATIONS, 0) | _tally(a.relation for a in assertions),
        steps=_tally(a.step for a in assertions),
        merges=_tally(merge.rule for merge in graph.merges),
        rejects=_tally(reject.reason for reject in graph.rejects),
        verdicts=_tally(verdict.status for verdict in graph.verdicts.values()),
    )


def _tally(kinds: Iterable[str]) -> dict[str, int]:
    return dict(Counter(kinds).most_common())
