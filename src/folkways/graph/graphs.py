"""A workspace's graphs, kept in step with their documents in the knowledge base."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TextIO

from folkways.cultures import Culture, Cultures
from folkways.errors import InputError, unknown_name
from folkways.files import protect
from folkways.graph import storage
from folkways.graph.exchange import inherit_recipe, read_graphs, write_graphs
from folkways.graph.growth import Growth
from folkways.graph.model import Assertion, Edge, Graph, Verdict
from folkways.graph.paths import (
    MAX_PATHS,
    GraphPath,
    by_subtopic,
    count_paths,
    find_paths,
    sample_paths,
)
from folkways.graph.plan import Plan
from folkways.graph.sentences import Narrator
from folkways.graph.starters import starter_files
from folkways.graph.stats import Stats, graph_stats
from folkways.knowledge.base import KnowledgeBase
from folkways.knowledge.documents import BUNDLED_LICENCE, Document, document_id, graph_source
from folkways.knowledge.policy import Objection, Policy
from folkways.store import Database
from folkways.text import fold

log = logging.getLogger(__name__)

PATH_DOCUMENTS = 50
"""For each subtopic. A deep graph's paths mostly repeat each other, and are slow to embed."""


class Graphs:
    """`name in graphs` says whether there is a graph of that name.

    Every change reads and writes a graph in one transaction, so that none undoes another.
    """

    def __init__(self, db: Database, kb: KnowledgeBase, policy: Policy, cultures: Cultures) -> None:
        self._db, self._kb, self._policy, self._cultures = db, kb, policy, cultures

    def __contains__(self, name: object) -> bool:
        return name in self.names()

    def names(self) -> list[str]:
        """The graphs' names, in alphabetical order."""
        return storage.graph_names(self._db)

    def summaries(self) -> list[storage.Summary]:
        """Each graph's name, culture, language, size and models, without loading it."""
        return storage.summaries(self._db)

    def load(self, name: str) -> Graph:
        """The whole graph: its assertions, merges, rejects, verdicts and vetoes."""
        return storage.load_graph(self._db, name)

    def save(self, graph: Graph) -> None:
        """Store a graph and its documents in place of any of that name, all or nothing."""
        self._store(graph)
        self._kb.index_if_small()

    def start_of(self, plan: Plan) -> Graph:
        """The graph that an extraction adds to: the stored one if it may, or an empty one."""
        if plan.replace or plan.name not in self:
            return Graph(plan.name, plan.culture, plan.language)
        plan.check(graph := self.load(plan.name))
        return graph

    def grow(self, growth: Growth) -> Graph:
        """Add what an extraction drew to its graph as that is now, and give the result."""
        plan = growth.plan
        with self._db.transaction():
            graph = growth.added_to(self.start_of(plan))
            if plan.replace and plan.name in self:
                graph.add_verdicts(self.load(plan.name).verdicts)
            self._store(graph)
        self._kb.index_if_small()
        return graph

    def add_verdicts(self, name: str, verdicts: Mapping[Edge, Verdict]) -> Graph:
        """Keep verdicts on the assertions that a graph has now, and give the result."""
        with self._db.transaction():
            (graph := self.load(name)).add_verdicts(verdicts)
            self._store(graph)
        self._kb.index_if_small()
        return graph

    def remove(self, name: str) -> None:
        """Remove a graph and its documents. The replies that it was read from stay cached."""
        with self._db.transaction():
            storage.delete_graph(self._db, name)
            self._kb.replace(graph_source(name), ())

    def veto(self, study: str, edges: Mapping[str, Sequence[Edge]]) -> int:
        """Keep these assertions of each graph out of grounding, on the word of a study's raters.

        It lifts that study's earlier vetoes in these graphs, and gives their number.
        """
        with self._db.transaction():
            lifted = 0
            for name, own in edges.items():
                lifted += (before := storage.replace_vetoes(self._db, study, name, own))
                if before or own:
                    self._store(self.load(name))
        self._kb.index_if_small()
        return lifted

    def narrator(self, graph: Graph) -> Narrator:
        """What puts the graph's assertions and paths into words."""
        return Narrator(graph, self._cultures)

    def objections(
        self, graph: Graph, assertions: Iterable[Assertion]
    ) -> dict[Edge, list[Objection]]:
        """For each of these assertions, every reason why grounding and paths do without it."""
        narrator = self.narrator(graph)
        return {
            one.edge: self._policy.objections(
                _document(graph, one, narrator), graph.review(one.edge)
            )
            for one in assertions
        }

    def told_by(self, graph: Graph, id_: str) -> Assertion | GraphPath | None:
        """What the graph's document with this ID tells, though it be hidden or corrected."""
        narrator, cultures = self.narrator(graph), [graph.culture]
        for assertion in graph.assertions:
            if document_id(narrator.assertion(assertion), cultures) == id_:
                return assertion
        stored = self._kb.documents(kind="path", source=graph_source(graph.name))
        if not (document := next((one for one in stored if one.id == id_), None)):
            return None
        # Two assertions may read alike, so its steps' words do not say which they are.
        fallen = graph.fallen
        own = [assertion for assertion in graph.assertions if assertion.edge not in fallen]
        paths = sample_paths(own, each=PATH_DOCUMENTS, subtopics=[document.topic])
        return next((path for path in paths if narrator.path(path) == document.text), None)

    def add_steps(self) -> bool:
        """Give their steps to paths that format 5 stored, and say whether all now have them.

        No text or vector changes.
        """
        done = True
        for name in self.names():
            stored = list(self._kb.documents(source=graph_source(name)))
            if not (bare := {one.text for one in stored if one.kind == "path" and not one.steps}):
                continue
            steps = {one.text: one.steps for one in self._documents(self.load(name))}
            completed = (replace(one, steps=steps.get(one.text, one.steps)) for one in stored)
            self._kb.replace(graph_source(name), completed)
            if bare - steps.keys():
                done = False
                log.warning(
                    "The paths of %r were put into words with other sentence templates, so their "
                    "steps are not known yet. Open the workspace once with the $FOLKWAYS_OVERRIDES "
                    "that it was made with, or export the graph and import it with --replace.",
                    name,
                )
        return done

    def paths(
        self,
        name: str,
        *,
        subtopics: Iterable[str] = (),
        maximal: bool = True,
        limit: int = MAX_PATHS,
    ) -> list[GraphPath]:
        """The paths of the given subtopics, or of all. `limit` is for each subtopic.

        None runs through an assertion that was contradicted, that raters rejected, that the
        stereotype screen holds back or that a user has hidden or corrected.
        """
        graph = self.load(name)
        known = by_subtopic(graph.assertions)
        wanted = [_subtopic(subtopic, known) for subtopic in subtopics]
        standing = self._standing(graph, wanted)
        paths = find_paths(standing, subtopics=wanted, maximal=maximal, limit=limit)
        return self._uncorrected(graph, paths)

    def _uncorrected(self, graph: Graph, paths: Iterable[GraphPath]) -> list[GraphPath]:
        """These paths, less any that a user has hidden or put into other words."""
        if not (entries := self._kb.overlay.entries()):
            return list(paths)
        tell = self.narrator(graph).path
        return [path for path in paths if document_id(tell(path), [graph.culture]) not in entries]

    def stats(self, name: str, *, limit: int = MAX_PATHS) -> Stats:
        """Count a graph's nodes, assertions and rejects, and its maximal and simple paths."""
        graph = self.load(name)
        standing = self._standing(graph)
        maximal = self._uncorrected(graph, find_paths(standing, limit=limit))
        return graph_stats(graph, maximal, count_paths(standing, limit=limit))

    def export(
        self, names: str | Sequence[str], target: Path | str | TextIO, *, format: str | None = None
    ) -> None:
        """Write graphs as jsonl, csv, graphml or xlsx: by default what the file's suffix says."""
        names = [names] if isinstance(names, str) else list(dict.fromkeys(names))
        target = Path(target) if isinstance(target, str) else target
        if isinstance(target, Path):
            protect(self._db.files, target)
        write_graphs([self.load(name) for name in names], target, self._cultures, format=format)

    def import_(
        self,
        path: Path | str,
        *,
        name: str | None = None,
        culture: Culture | str | None = None,
        language: str | None = None,
        replace: bool = False,
    ) -> list[Graph]:
        """Add the graphs of a file, all or nothing. `name` is the file's, unless it is given.

        Of several graphs in one file, each is named `NAME-culture-language`.
        """
        path = Path(path)
        if isinstance(culture, str):
            culture = self._cultures.require(culture)
        if name is None:
            name = Path(path.name.removesuffix(".gz")).stem
        storage.check_name(name)
        graphs = read_graphs(path, self._cultures, culture=culture, language=language)
        with self._db.transaction():
            for graph in graphs:
                graph.name = name if len(graphs) == 1 else _name(name, graph)
                if graph.name in self:
                    if not replace:
                        raise InputError(
                            f"There is already a graph named {graph.name!r}. "
                            "Choose another name with --graph, or add --replace."
                        )
                    _inherit(graph, self.load(graph.name))
                self._store(graph)
        self._kb.index_if_small()
        return graphs

    def install_starter(self, cultures: Iterable[Culture | str] = ()) -> dict[str, bool]:
        """Install the bundled graphs of these cultures, or all, without embedding them.

        Gives each graph's name, and whether it is new. A graph that is there already is kept.
        """
        installed = {}
        for file in starter_files(cultures, self._cultures):
            (graph,) = read_graphs(file, self._cultures)
            graph.name = _name("starter", graph)
            installed[graph.name] = graph.name not in self
            if installed[graph.name]:
                self._store(graph)
            elif self.load(graph.name).assertions != graph.assertions:
                log.warning(
                    "Kept your %r, which differs from the bundled graph. To install that one, "
                    "first run: folkways graph remove %s",
                    graph.name,
                    graph.name,
                )
        return installed

    def _standing(self, graph: Graph, subtopics: Sequence[str] = ()) -> list[Assertion]:
        """The assertions of these subtopics, or of all, that a path may run through."""
        wanted = [
            assertion
            for assertion in graph.assertions
            if not subtopics or {assertion.subtopic, *assertion.also_in}.intersection(subtopics)
        ]
        objections = self.objections(graph, wanted)
        standing = [assertion for assertion in wanted if not objections[assertion.edge]]
        if struck := len(wanted) - len(standing):
            log.info(
                "Contradicted, rejected, screened or corrected assertions, left out of paths: %d.",
                struck,
            )
        return standing

    def _store(self, graph: Graph) -> None:
        with self._db.transaction():
            storage.save_graph(self._db, graph)
            self._kb.replace(graph_source(graph.name), self._documents(graph))

    def _documents(self, graph: Graph) -> Iterable[Document]:
        narrator = self.narrator(graph)
        fallen = replace(graph, vetoes=storage.load_vetoes(self._db, graph.name)).fallen
        own = {
            assertion: _document(graph, assertion, narrator)
            for assertion in graph.assertions
            if assertion.edge not in fallen
        }
        paths = (
            replace(
                own[path.assertions[0]],
                text=narrator.path(path),
                kind="path",
                topic=path.subtopic,
                steps=tuple(own[step].text for step in path.assertions),
            )
            for path in sample_paths(list(own), each=PATH_DOCUMENTS)
        )
        by_text: dict[str, Document] = {}
        for document in chain(own.values(), paths):
            by_text.setdefault(document.text, document)
        return by_text.values()


def _document(graph: Graph, assertion: Assertion, narrator: Narrator) -> Document:
    return Document(
        text=narrator.assertion(assertion),
        cultures=(graph.culture,),
        language=graph.language,
        kind="assertion",
        source=graph_source(graph.name),
        licence=BUNDLED_LICENCE if graph.name == _name("starter", graph) else "",
        topic=assertion.subtopic,
    )


def _inherit(graph: Graph, old: Graph) -> None:
    """What a file lacks, because its format or its age leaves that out, is not lost."""
    inherit_recipe(graph, old)
    struck, own, graph.verdicts = graph.fallen, graph.verdicts, {}
    graph.add_verdicts(old.verdicts)
    graph.add_verdicts(own)
    edges = {assertion.edge for assertion in graph.assertions}
    if kept := len(((graph.fallen | old.vetoes.keys()) & edges) - struck):
        log.warning(
            "Assertions of %r that stay struck, though the file does not say so: %d. To overrule "
            'a verdict, set its status to "supported". `study reject --undo` lifts vetoes.',
            *(graph.name, kept),
        )


def _name(prefix: str, graph: Graph) -> str:
    culture = "-".join(re.findall(r"\w+", graph.culture.name.lower()))
    return f"{prefix}-{culture}-{graph.language}"


def _subtopic(name: str, known: Iterable[str]) -> str:
    if name in known:
        return name
    for subtopic in known:
        if fold(subtopic) == fold(name):
            return subtopic
    raise unknown_name("subtopic", name, known)
