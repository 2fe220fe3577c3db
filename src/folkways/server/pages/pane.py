"""One subtopic of one graph: its drawing, its stories, and a card for each assertion."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from folkways.graph.model import Assertion, Graph, Merge, Verdict
from folkways.graph.paths import GraphPath, by_subtopic, sample_paths
from folkways.grounding.web.engines import ENGINES
from folkways.knowledge.documents import document_id, graph_source
from folkways.knowledge.policy import Objection
from folkways.server.pages.drawing import Arrow, Drawing, draw
from folkways.server.rendering import direction
from folkways.workspace import Workspace

MOST_ASSERTIONS = 500  # in one drawing; the page links to the next when there are more
MOST_STORIES = 12

RELATIONS = {
    "xNext": "they do next",
    "oNext": "another does next",
    "xEffect": "effect on them",
    "oEffect": "effect on another",
    "xNeed": "needed first",
}
STEPS = {
    "initial": "First generation",
    "intermediate": "Steps filled in between two actions",
    "forward": "Asked what happens next",
}

Sought = Assertion | GraphPath | None


class Passage(NamedTuple):
    """Evidence that a verdict rests on."""

    text: str
    source: str
    address: str
    document: str | None


@dataclass(frozen=True, eq=False)
class Card:
    """An assertion, with all that is told of it."""

    number: int
    assertion: Assertion
    arrow: Arrow
    sentence: str
    document: str | None
    """The ID to hide or correct it by, if it is a document."""
    merges: list[Merge]
    verdict: Verdict | None
    passages: list[Passage]
    objections: list[Objection]
    """Why grounding does without it, if it does."""


@dataclass(frozen=True)
class Story:
    path: GraphPath
    text: str
    document: str | None
    steps: list[Card]


@dataclass(frozen=True)
class Pane:
    graph: Graph
    drawing: Drawing
    cards: list[Card]
    stories: list[Story]
    left_out: int
    onward: str | None
    """The ID of an assertion that leads to the next drawing, if this one leaves some out."""

    @property
    def in_no_story(self) -> list[Card]:
        told = {card for story in self.stories for card in story.steps}
        return [card for card in self.cards if card not in told]

    @classmethod
    def of(
        cls, ws: Workspace, graph: Graph, subtopic: str, sought: Sought = None, *, narrow: bool
    ) -> "Pane":
        """It holds what is `sought`, however much else has to be left out."""
        every = by_subtopic(graph.assertions).get(subtopic, [])
        assertions, following = _drawn(every, sought)
        drawing = draw(assertions, right_to_left=direction(graph.language) == "rtl", narrow=narrow)
        narrator, cultures = ws.graphs.narrator(graph), [graph.culture]
        amendable = {one.id for one in ws.kb.documents(source=graph_source(graph.name))}
        amendable.update(ws.kb.overlay.entries())

        def document(text: str) -> str | None:
            return id_ if (id_ := document_id(text, cultures)) in amendable else None

        merged = defaultdict(list)
        for merge in graph.merges:
            merged[merge.into].append(merge)
        objections = ws.graphs.objections(graph, assertions)
        cards = {
            assertion: Card(
                number,
                assertion,
                drawing.arrows[number],
                sentence=(sentence := narrator.assertion(assertion)),
                document=document(sentence),
                merges=merged[assertion.head] + merged[assertion.tail],
                verdict=(verdict := graph.verdicts.get(assertion.edge)),
                passages=[_passage(ws, one) for one in (verdict.evidence if verdict else ())],
                objections=objections[assertion.edge],
            )
            for number, assertion in enumerate(assertions)
        }
        standing = [assertion for assertion in assertions if not objections[assertion.edge]]
        paths = list(sample_paths(standing, each=MOST_STORIES, subtopics=[subtopic]))
        if isinstance(sought, GraphPath) and sought not in paths:
            paths.append(sought)
        top = {box.action: box.y for box in drawing.boxes}
        paths.sort(key=lambda path: [top[action] for action in path.actions])
        stories = [
            Story(path, text, document(text), [cards[step] for step in path.assertions])
            for path, text in zip(paths, map(narrator.path, paths), strict=True)
        ]
        onward = document_id(narrator.assertion(following), cultures) if following else None
        left_out = len(every) - len(assertions)
        return cls(graph, drawing, list(cards.values()), stories, left_out, onward)


def _drawn(every: Sequence[Assertion], sought: Sought) -> tuple[list[Assertion], Assertion | None]:
    """The batch of assertions that has what is sought, and the first of the next batch."""
    place = every.index(sought) if isinstance(sought, Assertion) else 0
    start = place - place % MOST_ASSERTIONS
    end = start + MOST_ASSERTIONS
    steps = sought.assertions if isinstance(sought, GraphPath) else ()
    drawn = list(dict.fromkeys([*every[start:end], *steps]))
    return drawn, every[end if end < len(every) else 0] if len(drawn) < len(every) else None


def _passage(ws: Workspace, kept: Mapping[str, str]) -> Passage:
    """A verdict keeps a passage's words as they were served, and not its ID."""
    text, source, address = (kept.get(field, "") for field in ("text", "source", "address"))
    from_the_web = document_id(text, (), is_web=True) if source in ENGINES else None
    return Passage(text, source, address, ws.kb.overlay.id_of(text, source) or from_the_web)
