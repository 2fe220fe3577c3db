"""The questions that a document answers: its cues, or for a graph's, one about its first action."""

from collections.abc import Mapping
from functools import cache

from folkways.cultures import Culture, Cultures
from folkways.graph.graphs import Graphs
from folkways.graph.model import Assertion, Graph
from folkways.graph.sentences import Narrator
from folkways.knowledge.documents import GRAPH_KINDS, Document, graph_source
from folkways.resources import fill, toml_resource

WORDING = "prompts/training.toml"


class Asker(Narrator):
    """Names a place and words an action just as the answers do."""

    def placed(self, cue: str) -> str:
        template = self._wording.get("cue") or toml_resource(WORDING)["other"]["cue"]
        return fill(template, place=self._place, cue=cue)

    def question(self, first: Assertion, kind: str) -> str | None:
        template = self._wording.get("path" if kind == "path" else first.relation)
        return self._say({first.relation: template}, first) if template else None

    @property
    def _wording(self) -> Mapping[str, str]:
        return dict(toml_resource(WORDING).get(self._language, {}))


class Questions:
    def __init__(self, graphs: Graphs, cultures: Cultures) -> None:
        self._graphs = graphs
        self._cultures = cultures
        self._asker = cache(self._make_asker)
        self._assertions = cache(self._read_assertions)

    def of(self, document: Document, culture: Culture | None) -> list[str]:
        if culture is None:
            return list(document.cues)
        asker = self._asker(culture, document.language)
        # Even a cue that mentions a place may not be set there: "Is this coffee from Brazil?"
        if document.cues:
            return list(map(asker.placed, document.cues))
        # A correction is free text, and the first action may be just what it put right.
        if document.corrected or document.kind not in GRAPH_KINDS:
            return []
        first = self._assertions(document.source).get((*document.steps, document.text)[0])
        question = asker.question(first, document.kind) if first else None
        return [question] if question else []

    def _make_asker(self, culture: Culture, language: str) -> Asker:
        return Asker(Graph("", culture, language=language), self._cultures)

    def _read_assertions(self, source: str) -> dict[str, Assertion]:
        """Those of the graph that is this source, by their documents' texts."""
        names = (name for name in self._graphs.names() if graph_source(name) == source)
        return {
            narrator.assertion(assertion): assertion
            for graph in map(self._graphs.load, names)
            for narrator in [self._graphs.narrator(graph)]
            for assertion in reversed(graph.assertions)  # the first of two made the document
        }
