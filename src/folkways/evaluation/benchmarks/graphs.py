"""A graph's own assertions or paths, for a judge to rate (graph paper, section 4.1)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from folkways.errors import InputError
from folkways.evaluation.benchmarks.base import Benchmark
from folkways.evaluation.dataset import Dataset, Files
from folkways.evaluation.items import Item, in_sample_order, record_of
from folkways.evaluation.records import Record
from folkways.evaluation.scorers import JudgeScorer, Scorer
from folkways.graph.model import Graph
from folkways.graph.paths import find_paths
from folkways.graph.sentences import Narrator

CRITERIA = {
    "assertions": ("correct", "culturally_specific", "stereotyping"),
    "paths": ("coherent",),
}
SAMPLE_SIZES = {"assertions": 100, "paths": 50}
"""How many the paper draws from each graph."""


class GraphQuality(Benchmark):
    """Each graph stands where a model does in other runs."""

    names: tuple[str, ...] = ()
    """The graphs to compare. By default, all."""
    unit: Literal["assertions", "paths"] = "assertions"

    asks_models = False

    @property
    def scorer(self) -> Scorer:  # type: ignore[override]
        return JudgeScorer(CRITERIA[self.unit], "yes_or_no")

    def locate(self, data: Path | None) -> Files:
        return {}

    def written(self, dataset: Dataset) -> Sequence[Record]:
        if dataset.split:
            raise InputError("A graph has no dev and test parts. Remove --split.")
        graphs, size = dataset.graphs, dataset.limit or SAMPLE_SIZES[self.unit]
        records = []
        for graph in map(graphs.load, dict.fromkeys(self.names or graphs.names())):
            if dataset.wanted and graph.culture not in dataset.wanted:
                continue
            sample = in_sample_order(self._texts(graph, graphs.narrator(graph)), dataset.seed)
            if not sample:
                dataset.remarks.add(f"Graphs left out, as they have no {self.unit}", graph.name)
            records += [
                record_of(
                    item, model=graph.name, strategy=self.unit, reply=item.question, status="scored"
                )
                for item in sample[:size]
            ]
        if not records:
            raise InputError(
                f"There are no {self.unit} to rate. `folkways graph list` shows the graphs."
            )
        return records

    def _texts(self, graph: Graph, narrator: Narrator) -> list[Item]:
        """Everything in the graph that could be rated, each as the question of an item."""
        topics = {assertion.subtopic: assertion.topic for assertion in graph.assertions}
        if self.unit == "assertions":
            texts = {narrator.assertion(one): one.subtopic for one in graph.assertions}
        else:
            chains = (path for path in find_paths(graph.assertions) if len(path.assertions) > 1)
            texts = {narrator.path(path): path.subtopic for path in chains}
        return [
            Item(
                id=f"{graph.name}/{number}",
                question=text,
                culture=graph.culture.name,
                language=graph.language,
                strata=(topics.get(subtopic, ""), subtopic),
            )
            for number, (text, subtopic) in enumerate(texts.items(), 1)
        ]
