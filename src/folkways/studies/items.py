"""A new study's items, from the graphs, guides, runs and tables that its protocol names."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import TypeVar

from folkways.cultures import Cultures
from folkways.errors import InputError, unknown_name
from folkways.evaluation import items as questions
from folkways.evaluation.records import Run
from folkways.evaluation.runs import Runs
from folkways.graph.graphs import Graphs
from folkways.graph.model import Assertion, Graph
from folkways.graph.paths import find_paths
from folkways.graph.sentences import Narrator
from folkways.guides.guides import Guides
from folkways.knowledge.documents import BUNDLED
from folkways.studies import texts
from folkways.studies.model import StudyItem
from folkways.studies.protocol import Protocol
from folkways.studies.scales import baseline_among
from folkways.studies.steps import steps_of
from folkways.text import fold

log = logging.getLogger(__name__)

T = TypeVar("T")


def draw_items(
    protocol: Protocol, graphs: Graphs, guides: Guides, runs: Runs, cultures: Cultures
) -> list[StudyItem]:
    """All that the raters will rate, with the gold items last."""
    wanted = {culture.code: culture for culture in map(cultures.require, protocol.cultures)}
    items = [
        item
        for item in _offered(protocol, wanted, graphs, guides, runs, cultures)
        if protocol.criteria_for(item.unit) and (not wanted or item.culture in wanted)
    ]
    found = {item.culture for item in items}
    lacking = ", ".join(culture.name for code, culture in wanted.items() if code not in found)
    if lacking or not items:
        raise InputError(
            f"There is nothing for this study to rate{lacking and f' for {lacking}'}. "
            "Name its graphs with --graph, guides with --guide, runs of stories with --run, or "
            "your own --table."
        )
    if protocol.gold:
        return [*items, *texts.gold_items(protocol.gold, protocol, items, cultures)]
    if "gold_items" in protocol.model_fields_set:
        log.warning("There are no gold items, so no rater is checked. Give them with --gold.")
    return items


def with_baseline(protocol: Protocol, items: Sequence[StudyItem]) -> Protocol:
    """The protocol with its baseline spelt as the items spell it."""
    if (named := protocol.baseline) is None:
        return protocol
    conditions = dict.fromkeys(item.condition for item in items if not item.gold)
    return protocol.model_copy(update={"baseline": baseline_among(conditions, named)})


def _offered(
    protocol: Protocol,
    codes: Collection[str],
    graphs: Graphs,
    guides: Guides,
    runs: Runs,
    cultures: Cultures,
) -> Iterator[StudyItem]:
    """With no source named: the graphs and guides if it samples any, else the last stories."""
    names, chosen = protocol.graphs, [runs.load(run) for run in protocol.runs]
    reviewed = guides.names(protocol.guides) if protocol.guides else []
    if not (names or reviewed or chosen or protocol.table):
        if protocol.statements:
            reviewed = _guides_of(codes, guides)
        if protocol.paths or protocol.assertions:
            names = tuple(
                g.name for g in graphs.summaries() if not codes or g.culture.code in codes
            )
        elif not protocol.statements:
            chosen = list(islice((run for run in runs.list() if _holds_stories(run, runs)), 1))
            for run in chosen:
                log.info("Taking the stories of run %s, %s. See --run.", run.id, run.benchmark)
    if other := next((run for run in chosen if not _holds_stories(run, runs)), None):
        raise InputError(f"Run {other.id} is of {other.benchmark}, and holds no stories.")
    yield from _graph_items(list(map(graphs.load, dict.fromkeys(names))), protocol, graphs.narrator)
    yield from _guide_items(reviewed, protocol, guides)
    records = (one for run in chosen for one in runs.records(run.id))
    yield from texts.written_items(records, protocol, cultures)


def _holds_stories(run: Run, runs: Runs) -> bool:
    """Whether a model wrote texts to be judged. A run that rates graphs only quotes its texts."""
    return run.task == "judged" and any(one.reply != one.question for one in runs.records(run.id))


def _guides_of(codes: Collection[str], guides: Guides) -> list[str]:
    """Both your own and the bundled ones, since both are served."""
    if not codes:
        raise InputError(
            "Say whose guide is to be reviewed, with --culture or --guide. "
            "`folkways guide list` shows the guides."
        )
    guides.names(codes)  # for a culture that has none, the error says how to write one
    return [one.name for one in guides.summaries() if one.culture.code in codes]


def _guide_items(names: Sequence[str], protocol: Protocol, guides: Guides) -> Iterator[StudyItem]:
    """Statements as they are served, with the situations in proportion."""
    drawn, size = set[str](), protocol.statements
    for name in names:
        try:
            guide = guides.load(name, situations=protocol.topics)
        except InputError as unknown:
            raise InputError(f"{name}: {unknown}") from None
        pool = [(one, now) for one, now in guides.served(guide).items() if now.id not in drawn]
        if len(pool) < size:
            log.warning("%s has %d statements in use to draw, not %d.", name, len(pool), size)
        for place in _stratified([(one.situation,) for one, _ in pool], protocol.seed)[:size]:
            statement, served = pool[place]
            drawn.add(served.id)  # two guides may share a statement
            yield StudyItem(
                culture=guide.culture.code,
                culture_name=guide.culture.name,
                unit="statement",
                text=served.text,
                language=guide.language,
                condition=BUNDLED if guide.is_bundled else f"own-{guide.language}",
                prompt=statement.situation,
                guide=guide.source,
                document=served.id,
                original=statement.text if served.corrected else "",
            )


def _graph_items(
    graphs: Sequence[Graph], protocol: Protocol, narrator: Callable[[Graph], Narrator]
) -> list[StudyItem]:
    """Assertions and paths, drawn as in the graph paper's section 4.1 and appendix D.5."""
    label = _what_differs(graphs)
    return [item for g in graphs for item in _sample(g, label(g), protocol, narrator(g))]


def _what_differs(graphs: Sequence[Graph]) -> Callable[[Graph], str]:
    """What names a graph's condition: the first thing that tells each culture's graphs apart."""

    def language(graph: Graph) -> str:
        return "English" if graph.language == "en" else "native"

    def model(graph: Graph) -> str:
        return "+".join(sorted({assertion.model for assertion in graph.assertions}))

    for label in (language, model):
        if len({(graph.culture, label(graph)) for graph in graphs if label(graph)}) == len(graphs):
            return label
    return lambda graph: graph.name


def _sample(
    graph: Graph, condition: str, protocol: Protocol, narrator: Narrator
) -> Iterator[StudyItem]:
    pool = _on_topics(graph, protocol.topics)
    pool = [one for one in pool if one.step == "initial" or not protocol.initial_only]
    if not pool:
        raise InputError(f"The graph {graph.name!r} has no such assertions to rate.")
    topic_of = {assertion.subtopic: assertion.topic for assertion in pool}
    readings = defaultdict(list)  # two relations can read alike, and are then rated as one
    for assertion in pool:
        readings[narrator.assertion(assertion)].append(assertion)

    def draw(what: str, size: int, population: Sequence[tuple[str, T]]) -> list[T]:
        if len(population) < size:
            log.warning("%s has %d %s to draw, not %d.", graph.name, len(population), what, size)
        strata = [(topic_of.get(subtopic, ""), subtopic) for subtopic, _ in population]
        return [population[place][1] for place in _stratified(strata, protocol.seed)[:size]]

    routes = find_paths(pool) if protocol.paths else []
    chains = {path.assertions: (path.subtopic, path) for path in routes if len(path.assertions) > 1}
    paths = draw("paths", protocol.paths, list(chains.values()))
    sentences = [narrator.assertion(assertion) for path in paths for assertion in path.assertions]
    singles = [(alike[0].subtopic, text) for text, alike in readings.items()]
    sentences += draw("assertions", protocol.assertions, singles)

    item = partial(
        StudyItem,
        culture=graph.culture.code,
        culture_name=graph.culture.name,
        language=graph.language,
        condition=condition,
        graph=graph.name,
    )
    for path in paths:
        steps = steps_of(path, narrator)
        yield item(unit="path", text=narrator.path(path), steps=steps, prompt=path.subtopic)
    for text in dict.fromkeys(sentences):
        edges = [assertion.edge for assertion in readings[text]]
        yield item(unit="assertion", text=text, prompt=readings[text][0].subtopic, edges=edges)


def _on_topics(graph: Graph, topics: Sequence[str]) -> list[Assertion]:
    """The assertions of these topics or subtopics; all, if none is named."""

    def names(assertion: Assertion) -> set[str]:
        return {fold(assertion.topic), fold(assertion.subtopic)}

    wanted = set(map(fold, topics))
    found = [one for one in graph.assertions if not wanted or wanted & names(one)]
    held = {name for assertion in found for name in names(assertion)}
    for topic in topics:
        if fold(topic) not in held:
            known = dict.fromkeys(one.topic or one.subtopic for one in graph.assertions)
            problem = f"{graph.name}: {unknown_name('topic', topic, known)}"
            if not found:
                raise InputError(f"{problem} Name topics with --topic.")
            log.warning("%s", problem)
    return found


def _stratified(strata: Sequence[tuple[str, ...]], seed: int) -> list[int]:
    """Places in an order whose every beginning keeps strata, and theirs, in proportion."""
    blank = partial(questions.Item, culture="", cultures=(), question="", layout="")
    population = [blank(id=str(n), question_id=str(n), strata=own) for n, own in enumerate(strata)]
    return [int(member.id) for member in questions.in_sample_order(population, seed)]
