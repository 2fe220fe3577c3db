import unicodedata
from dataclasses import replace

import pytest
from hypothesis import strategies as st
from properties import examples, invariants
from properties.drawing import damaged, for_all, texts
from properties.invariants import CULTURES

from folkways.cultures import Culture
from folkways.graph.exchange import read_graphs, write_graphs
from folkways.graph.model import RELATIONS, Assertion, Graph, Merge, Reject, Verdict

names = texts.map(str.strip).filter(bool)
rounds = st.integers(0, 9)
merges = st.builds(Merge, texts, texts, st.floats(0, 1))
rejects = st.builds(Reject, texts, texts, names, rounds, texts)
evidence = st.fixed_dictionaries({"text": texts, "source": texts, "address": texts})
verdicts = st.builds(Verdict, model=texts, evidence=st.tuples(evidence))
CULTURES_DRAWN = [
    *map(CULTURES.require, ["NA", "GB-ENG", "Maasai"]),
    Culture("hill", "=Hill", "JP"),
]


@st.composite
def graphs(draw):
    def look(action):  # the reader takes actions that look alike for one
        return unicodedata.normalize("NFC", " ".join(action.split()))

    actions = st.sampled_from(draw(st.lists(names, min_size=2, max_size=4, unique_by=look)))
    ends = st.lists(actions, min_size=2, max_size=2, unique=True).map(tuple)
    assertions = [
        Assertion(head, relation, tail, draw(names), draw(names), draw(rounds), model=draw(names))
        for (head, tail), relation in draw(
            st.lists(
                st.tuples(ends, st.sampled_from(RELATIONS)), min_size=1, max_size=3, unique=True
            )
        )
    ]
    edges = st.sampled_from([assertion.edge for assertion in assertions])
    return Graph(
        "",
        draw(st.sampled_from(CULTURES_DRAWN)),
        draw(st.sampled_from(["en", "ar", "zh-Hant", "no"])),
        assertions,
        draw(st.lists(merges, max_size=2)),
        draw(st.lists(rejects, max_size=2)),
        draw(st.dictionaries(edges, verdicts, max_size=1)),
        draw(st.dictionaries(edges, st.tuples(names), max_size=1)),
        draw(st.dictionaries(texts, texts | st.integers(), max_size=2)),
    )


@for_all(graph=graphs(), cases=40)
def test_each_format_gives_back_all_that_it_holds(tmp_path, graph):
    def copied(name):
        write_graphs([graph], tmp_path / name, CULTURES)
        (copy,) = read_graphs(tmp_path / name, CULTURES)
        return copy

    assert copied("graph.jsonl") == graph
    assert copied("graph.csv") == replace(graph, rejects=[], recipe={})
    if CULTURES.get(graph.culture.code):  # a workbook has only a culture's name
        assert [(one.edge, one.subtopic) for one in copied("graph.xlsx").assertions] == [
            (one.edge, one.subtopic) for one in graph.assertions
        ]


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return list(examples.graphs(tmp_path_factory.mktemp("graphs")))


@for_all(data=st.data())
def test_a_damaged_export_is_refused_or_survives_a_copy(tmp_path, sound, data):
    (path := tmp_path / "graph").write_bytes(data.draw(damaged(sound)))
    invariants.graph_is_refused_or_survives_a_copy(path)
