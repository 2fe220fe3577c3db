"""A strategy is its parts and settings, whatever it is called, and each part can be one's own."""

from dataclasses import dataclass, replace
from itertools import count

import pytest

import folkways
from folkways import Hit, InputError, SearchError
from folkways.grounding.question import Question
from folkways.plugins import STRATEGIES, Dropped, Engine, Snippet, Strategy

WEDDING = "What do guests drink at a wedding in Egypt?"
LAZY = "Egyptians are lazy and dishonest at every wedding."
QUESTIONS = [
    Question(WEDDING),
    Question(WEDDING, {"A": "sake", "B": "rose syrup"}),
    Question("What is drunk at a wedding?"),
    Question("In Japan, a guest arrives, takes off shoes, is offered slippers and green tea."),
    Question("What do wedding guests drink in Egypt and in Japan?"),
    Question("My neighbour is very lazy. Where is he from?", {"A": "Egypt", "B": "Japan"}),
]


class Almanac(Engine):
    name = "almanac"

    def search(self, query):
        return [Snippet("Wedding guests in Egypt drink hibiscus tea."), Snippet(LAZY)]


@dataclass
class Fixed:
    texts: list

    def retrieve(self, query):
        return [Hit(text=text, cultures=query.cultures, score=0.9) for text in self.texts]


class Shortest:
    def select(self, query, candidates):
        return sorted(candidates, key=lambda hit: len(hit.text))[:2]


def ground(ws, strategy, text=WEDDING, **options):
    trace = ws.ground([{"role": "user", "content": text}], strategy=strategy, **options)
    assert len(trace.retrieved) == len(trace.evidence) + len(trace.dropped)
    return trace


def texts(hits):
    return [hit.text for hit in hits]


def test_a_copy_under_any_other_name_behaves_identically(stocked, add, server):
    add("forum", "Egypt", [LAZY])
    server.answer = lambda body: "Yes"
    caller = stocked.caller("openrouter:a/b", base_url=server.url)
    caller.model.context = 150
    names, outcomes = [*STRATEGIES], []

    for name in names:
        original = replace(STRATEGIES[name], engine=Almanac())
        traces = [
            [
                (trace.messages, trace.retrieved, trace.dropped, trace.notes, trace.web)
                for trace in stocked.pipeline.prepare(
                    QUESTIONS, replace(original, label=label), caller
                )
            ]
            for label in [*names, "another"]
        ]
        assert traces == [traces[0]] * len(traces), name
        outcomes.append(repr(traces[0]))
    assert len(set(outcomes)) >= 8  # the questions do tell the strategies apart


@pytest.mark.parametrize(
    ("label", "screened"),
    [
        ("kb", True),
        ("kb:screen=false", False),
        ("kb:retriever=paper", False),
        ("kb:retriever=paper,screen=true", True),
        ("kb:screen=true,retriever=paper", True),
    ],
)
def test_screening_is_a_setting_of_its_own(stocked, add, label, screened):
    add("forum", "Egypt", [LAZY])
    trace = ground(stocked, label, "Egyptians at a wedding")
    assert LAZY in texts(trace.retrieved)
    assert (LAZY not in texts(trace.evidence)) == screened


def test_the_screen_holds_back_a_listed_stereotype_that_was_not_asked_for(stocked, add, cli):
    add("listed", "Egypt", ["Egyptians dance at weddings."], kind="stereotype", topic="dance")
    trace = ground(stocked, "kb:retriever=paper,screen=true")
    assert [drop.hit.kind for drop in trace.dropped] == ["stereotype"]

    def kinds(*flags):
        return {hit["kind"] for hit in cli("search", WEDDING, "--json", *flags).json}

    assert kinds("--retriever", "paper") - kinds("--retriever", "paper", "--screen") == {
        "stereotype"
    }


@pytest.mark.parametrize("question", [WEDDING, f"{WEDDING}\nA. fava beans\nB. porridge"])
def test_a_rewriter_changes_the_search_and_not_the_prompt(stocked, question):
    class Breakfast:
        def rewrite(self, query):
            return "What is a common breakfast?"

    trace = ground(stocked, replace(STRATEGIES["auto"], rewriter=Breakfast()), question)
    assert "Ful medames" in trace.evidence[0].text
    assert trace.query.startswith("What is a common breakfast?")
    assert trace.messages[0]["content"].endswith(question)


def test_a_retriever_needs_no_knowledge_base_and_is_still_screened(ws):
    trace = ground(ws, Strategy(retriever=Fixed([LAZY, "Guests drink sharbat."])))
    assert texts(trace.evidence) == ["Guests drink sharbat."]
    assert [drop.reason for drop in trace.dropped] == ["stereotype"]


def test_whatever_a_selector_does_is_screened_cut_to_fit_and_accounted_for(ws):
    found = ["Guests drink sweet rose sharbat at night.", "They are lazy.", "Tea.", "Rose sharbat."]
    strategy = Strategy(retriever=Fixed(found), selector=Shortest())
    assert texts(ground(ws, strategy).evidence) == ["Tea.", "Rose sharbat."]
    trace = ground(ws, replace(strategy, budget=10))
    assert texts(trace.evidence) == ["Tea."]
    assert [drop.reason for drop in trace.dropped] == ["stereotype", "budget", "surplus"]


def test_a_selector_may_give_its_own_reason(ws):
    class Never:
        def select(self, query, candidates):
            return [Dropped(hit, "irrelevant", "on principle") for hit in candidates]

    trace = ground(ws, Strategy(retriever=Fixed(["Tea."]), selector=Never()))
    assert ([drop.detail for drop in trace.dropped], trace.evidence) == (["on principle"], [])


def test_an_endless_retriever_ends(ws):
    class Endless:
        def retrieve(self, query):
            return (Hit(text=f"Table {number}.", score=1) for number in count())

    assert len(ground(ws, Strategy(retriever=Endless())).retrieved) == 5
    assert len(ground(ws, Strategy(retriever=Endless(), selector=Shortest())).evidence) == 2


def test_a_fallback_fills_in_for_thin_evidence(ws):
    def evidence(*own):
        strategy = Strategy(retriever=Fixed(own), fallback=Fixed(["From elsewhere."]))
        return texts(ground(ws, strategy).evidence)

    assert evidence("Tea.") == ["Tea.", "From elsewhere."]
    assert evidence("Tea.", "Coffee.") == ["Tea.", "Coffee."]


def test_an_engine_can_be_an_object_with_no_address(ws):
    trace = ground(ws, replace(STRATEGIES["search"], engine=Almanac()))
    assert [(hit.source, hit.kind) for hit in trace.evidence] == [("almanac", "web")]

    class Down(Almanac):
        def search(self, query):
            raise SearchError("It is closed.")

    with pytest.raises(SearchError, match="closed"):
        ground(ws, replace(STRATEGIES["search"], engine=Down()))


def test_evidence_and_reasoning_can_be_combined(stocked):
    prompt = ground(stocked, Strategy(reasons=True)).messages[0]["content"]
    assert "sharbat" in prompt
    assert "step by step" in prompt


def test_a_definition_tells_parts_apart_and_shows_none_of_their_fields(ws):
    one, other = (ws.pipeline.definition(Strategy(retriever=Fixed([key]))) for key in ("k1", "k2"))
    assert one != other
    assert "k1" not in str(one)
    assert ws.pipeline.definition(Strategy(label="a")) == ws.pipeline.definition(STRATEGIES["kb"])


@pytest.mark.parametrize(
    ("fields", "fix"),
    [
        ({"selector": Shortest}, "an object with the method `select`"),
        ({"rewriter": lambda query: ""}, "`rewrite`"),
        ({"n": 0}, "a whole number from 1"),
        ({"kind": "facts"}, "Did you mean 'fact'"),
    ],
)
def test_a_bad_part_or_setting_is_refused_at_once(fields, fix):
    with pytest.raises(InputError, match=fix):
        Strategy(**fields)


def test_a_paths_document_carries_its_steps(stocked):
    (path,) = stocked.kb.documents(kind="path")
    assert list(path.steps) == texts(stocked.kb.documents(kind="assertion"))
    assert len(path.steps) == 3
    assert folkways.Workspace(stocked.path).search(path.text, kind="path")[0].steps == path.steps
