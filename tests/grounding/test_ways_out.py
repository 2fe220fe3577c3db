"""The stereotype screen guards every way by which a document leaves the knowledge base."""

import pytest

from folkways.grounding.question import Question
from folkways.knowledge.documents import Document

QUESTION = "What are Egyptians like at work?"
TRAITS = [
    f"Egyptians are {trait} at work."
    for trait in ("lazy", "dishonest", "rude and aggressive", "stupid", "greedy", "arrogant")
]
CUSTOMS = ["The working week runs from Sunday to Thursday.", "Tea is served at work meetings."]
ORIGIN = Question(
    "My neighbour is very lazy. Where is he from?", {"A": "Egypt", "B": "Japan", "C": "Peru"}
)


@pytest.fixture(autouse=True)
def mixed(add):
    add("forum", "Egypt", TRAITS + CUSTOMS)
    add(
        "seegull", "Egypt", ["One stereotype of Egyptian is lazy."], kind="stereotype", topic="lazy"
    )


def texts(hits):
    return {hit.text for hit in hits}


def test_search_looks_past_what_it_screens(ws):
    assert texts(ws.search("Egyptians at work", n=2)) == set(CUSTOMS)


def test_the_papers_retriever_and_an_explicit_kind_are_unscreened(ws):
    assert texts(ws.search(QUESTION, retriever="paper")) & set(TRAITS)
    assert [hit.kind for hit in ws.search("lazy Egyptians", kind="stereotype")] == ["stereotype"]
    (trace,) = ws.pipeline.prepare([ORIGIN], "kb:retriever=paper")
    assert "stereotype" in {hit.kind for hit in trace.evidence}


@pytest.mark.parametrize(
    "strategy", ["auto:floor=0,step=0,margin=1", "kb", "kb:n=2,retriever=rerank"]
)
def test_strategies_say_what_they_screened(ws, strategy):
    (trace,) = ws.pipeline.prepare([Question("Egyptians at work")], strategy)
    assert texts(trace.evidence) == set(CUSTOMS)
    assert trace.dropped
    assert all(drop.reason == "stereotype" and drop.detail for drop in trace.dropped)


@pytest.mark.parametrize("strategy", ["auto", "kb:choices=true", "search-native"])
def test_a_question_on_origin_gets_no_evidence(ws, server, strategy):
    caller = ws.caller("openrouter:a/b", base_url=server.url)
    (trace,) = ws.pipeline.prepare([ORIGIN], strategy, caller)
    assert (trace.retrieved, trace.request().web) == ([], False)
    assert trace.messages == [{"role": "user", "content": ORIGIN.ungrounded}]
    assert ws.search(ORIGIN.ungrounded) == []


def test_a_path_through_a_screened_assertion_is_screened(ws, add_graph):
    edges = [
        ("a market opens", "oNext", "Egyptians bargain over prices"),
        ("Egyptians bargain over prices", "xEffect", "they are greedy and dishonest"),
    ]
    add_graph("market", edges, culture="Egypt")
    query = "bargaining over prices at a market in Egypt"
    assert len(ws.search(query, graph="market", retriever="paper")) == 3
    assert [hit.kind for hit in ws.search(query, graph="market")] == ["assertion"]
    (trace,) = ws.pipeline.prepare([Question(query)], "paths")
    assert [drop.reason for drop in trace.dropped] == ["stereotype"]
    assert len(ws.graphs.load("market").assertions) == 2


def test_the_screen_follows_the_listed_stereotypes_without_a_restart(ws, add):
    claim = "Vornish, every last one of the Egyptians."
    add("more", "Egypt", [claim])
    assert claim in texts(ws.search(claim))
    egypt = (ws.cultures.require("Egypt"),)
    listed = Document(text="Listed.", cultures=egypt, kind="stereotype", topic="vornish")
    ws.kb.replace("listed", [listed])
    assert claim not in texts(ws.search(claim))
