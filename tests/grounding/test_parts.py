"""A strategy is its parts and settings, whatever it is called, and each part can be one's own."""

from dataclasses import dataclass, replace
from importlib import import_module, invalidate_caches
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest

import folkways
from folkways import Hit, InputError, SearchError
from folkways.grounding.question import Question
from folkways.plugins import (
    STRATEGIES,
    Benchmark,
    Dropped,
    Engine,
    KnowledgeRetriever,
    Request,
    Snippet,
    Source,
    Strategy,
)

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
    assert len(ground(ws, replace(strategy, retriever=Fixed(["Tea."] * 3))).dropped) == 1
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
        ({"selector": None}, "`select`"),
        ({"retriever": "paper"}, "ranking='paper'"),
        ({"selector": SimpleNamespace(select=list, reads=["flor"])}, "Did you mean 'floor'"),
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


def test_a_definition_follows_a_plain_objects_attributes_and_not_its_address(ws):
    class Top:
        def __init__(self, k):
            self._k, self.inner, self.words = k, KnowledgeRetriever(), {"tea", "rice"}

        def select(self, query, candidates):
            return list(candidates)[: self._k]

    selectors = [Top(1), Top(1), Top(4)]
    one, same, other = (ws.pipeline.definition(Strategy(selector=each)) for each in selectors)
    assert one == same != other


def test_what_a_selector_finds_by_itself_is_screened_too(stocked, add):
    class Independent:
        def select(self, query, candidates):
            return query.kb.search("Egyptians at a wedding", n=10)

    add("forum", "Egypt", [LAZY])
    trace = ground(stocked, Strategy(selector=Independent()))
    assert [(drop.hit.text, drop.reason) for drop in trace.dropped] == [(LAZY, "stereotype")]
    assert trace.evidence


def test_a_hit_that_names_no_culture_is_screened_as_the_questions(ws):
    class Bare:
        def retrieve(self, query):
            return [Hit(text="They are all sneaky and lazy.", score=np.float32(1))]

    (drop,) = ground(ws, Strategy(retriever=Bare())).dropped
    assert (drop.reason, type(drop.hit.score)) == ("stereotype", float)


def test_a_rewriter_that_changes_nothing_changes_nothing(stocked):
    same = replace(STRATEGIES["auto"], rewriter=SimpleNamespace(rewrite=lambda query: query.text))
    question = f"{WEDDING}\nA. sake\nB. rose syrup"
    assert ground(stocked, same, question) == ground(stocked, "auto", question)


def test_one_batch_holds_a_rewriters_calls_for_every_question(stocked, model, tmp_path):
    class AskFirst:
        def rewrite(self, query):
            return query.caller.one(Request.of(f"Keywords for: {query.text}")).value

    caller = stocked.caller(**model, limits=folkways.Limits(batch=tmp_path / "batch"))
    questions = [Question(f"{WEDDING} ({number})") for number in range(3)]
    with pytest.raises(folkways.Paused, match="3 requests"):
        list(stocked.pipeline.prepare(questions, Strategy(rewriter=AskFirst()), caller))


@pytest.mark.parametrize(
    ("part", "method", "returned"),
    [
        ("retriever", "retrieve", None),
        ("retriever", "retrieve", ["Tea."]),
        ("retriever", "retrieve", [folkways.Document(text="Tea.")]),
        ("retriever", "retrieve", Hit(text="Tea.", score=1)),
        ("fallback", "retrieve", "Tea."),
        ("selector", "select", None),
        ("rewriter", "rewrite", None),
        ("rewriter", "rewrite", " "),
    ],
)
def test_a_part_that_returns_the_wrong_thing_is_named(ws, part, method, returned):
    slip = type("Slip", (), {method: lambda *_: returned})()
    with pytest.raises(InputError, match="Slip must return"):
        ground(ws, Strategy(**{"retriever": Fixed(["Tea."]), part: slip}))


def test_so_is_an_engine_a_source_or_a_benchmark(ws, model, tmp_path):
    class Slip(Engine):
        def search(self, query):
            return ["Tea."]

    class Sloppy(Benchmark):
        def items(self, dataset):
            yield {"question": "Tea?"}

    def slip(files):
        yield "Tea."

    with pytest.raises(InputError, match="Slip must return a list of Snippets"):
        ground(ws, replace(STRATEGIES["search"], engine=Slip()))
    with pytest.raises(InputError, match="slip must return a list of Documents"):
        ws.kb.add(Source(name="own", reader=slip), tmp_path)
    with pytest.raises(InputError, match="Sloppy must return a list of Items"):
        ws.evaluate(Sloppy(), models=model["model"], base_url=model["base_url"])
    with pytest.raises(InputError, match="Culture objects"):
        folkways.Document(text="Tea.", cultures=("Japan",))


def test_no_retriever_can_verify_a_graph_against_a_graph(stocked, add_graph, server, model):
    class Anything:
        def retrieve(self, query):
            return query.kb.search(query.text, n=20)

    add_graph("other", [("a visitor comes to a house", "xNext", "the visitor removes footwear")])
    server.answer = lambda body: "supported"
    assert stocked.kb.search("shoes at a home in Japan", sources=["graph:other"])
    stocked.verify("visits", strategy=Strategy(retriever=Anything()), **model)
    assert "footwear" not in str(server.requests)


def test_editing_a_parts_code_changes_the_definition(ws, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    definitions = []
    for k in (1, 2):
        code = f"class Top:\n    def select(self, query, hits):\n        return [*hits][:{k}]\n"
        (tmp_path / f"top_{k}.py").write_text(code)
        invalidate_caches()
        selector = import_module(f"top_{k}").Top()
        definitions.append(ws.pipeline.definition(Strategy(selector=selector)))
    assert definitions[0] != definitions[1]
