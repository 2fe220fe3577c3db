import csv
import io
import json
from dataclasses import replace

import networkx
import openpyxl
import pytest
from sample_graphs import tea_graph

from folkways.cultures import Culture, Cultures
from folkways.errors import InputError
from folkways.graph.exchange import read_graphs, write_graphs

CULTURES = Cultures()
JAPAN = CULTURES.require("Japan")
AUTHORS = ["event", "knowledge", "relation", "llm_result", "location", "sub_topic"]


def written(graphs, path):
    write_graphs(graphs, path, CULTURES)
    return path


def table(tmp_path, text):
    path = tmp_path / "table.csv"
    path.write_text(text, encoding="utf-8")
    return path


@pytest.mark.parametrize("name", ["tea.jsonl", "tea.jsonl.gz"])
def test_jsonl_round_trips_whole(tmp_path, name):
    graph = tea_graph(name="")
    assert read_graphs(written([graph], tmp_path / name), CULTURES) == [graph]


def test_jsonl_is_a_row_for_each_assertion():
    graph, stream = tea_graph(), io.StringIO()
    write_graphs([graph], stream, CULTURES)
    rows = [json.loads(line) for line in stream.getvalue().splitlines()]
    assert [(row["head"], row["relation"], row["tail"]) for row in rows] == [
        assertion.edge for assertion in graph.assertions
    ]


def test_csv_keeps_all_but_rejects_and_the_recipe(tmp_path):
    graph = tea_graph(name="")
    found = read_graphs(written([graph], tmp_path / "tea.csv"), CULTURES)
    assert found == [replace(graph, rejects=[], recipe={})]


def test_a_people_defined_elsewhere_travels_with_its_graph(tmp_path):
    graph = tea_graph(name="", culture=Culture("hill-folk", "Hill Folk", "JP"))
    assert read_graphs(written([graph], tmp_path / "tea.jsonl"), CULTURES) == [graph]


def test_graphml_opens_in_networkx(tmp_path):
    graph = tea_graph()
    graph.assertions.append(replace(graph.assertions[0], tail='says "<b>" & \x07rings'))
    network = networkx.read_graphml(written([graph], tmp_path / "tea.graphml"))
    assert sorted((h, data["relation"], t) for h, t, data in network.edges(data=True)) == sorted(
        (a.head, a.relation, a.tail.replace("\x07", "\ufffd")) for a in graph.assertions
    )


def test_a_workbook_has_a_sheet_for_each_country(tmp_path):
    graphs = [tea_graph(), tea_graph(name="other", culture=CULTURES.require("England"))]
    path = written(graphs, tmp_path / "tea.xlsx")
    book = openpyxl.load_workbook(path)
    assert book.sheetnames == ["Japan", "England"]
    assert [cell.value for cell in book["Japan"][1]][: len(AUTHORS)] == AUTHORS
    for before, after in zip(graphs, read_graphs(path, CULTURES), strict=True):
        assert after.culture == before.culture
        assert [(a.edge, a.subtopic) for a in after.assertions] == [
            (a.edge, a.subtopic) for a in before.assertions
        ]


def test_a_formula_stays_text(tmp_path):
    graph = tea_graph()
    graph.assertions[0] = replace(graph.assertions[0], head="=1+1")
    sheet, commas = written([graph], tmp_path / "f.xlsx"), written([graph], tmp_path / "f.csv")
    assert openpyxl.load_workbook(sheet).active["A2"].data_type == "s"
    assert list(csv.reader(commas.read_text("utf-8").splitlines()))[1][0] == "'=1+1"
    for path in (sheet, commas):
        assert read_graphs(path, CULTURES)[0].assertions[0].head == "=1+1"


def test_the_authors_workbook_is_cleaned_and_counted(tmp_path, caplog):
    book = openpyxl.Workbook()
    book.active.title = "China"
    for row in [
        AUTHORS,
        ["包饺子", "煮饺子", "xNext", "", None, "春节"],
        ["煮饺子", "xEffect", "xNext", "", None, "春节"],
        ["oNext", "吃饺子", "oNext", "", None, "春节"],
        ["吃饺子", "吃饺子", "xnext", "", None, "春节"],
        ["包饺子", "煮饺子", "xNext", "", None, "冬至"],
    ]:
        book.active.append(row)
    book.save(tmp_path / "theirs.xlsx")
    (graph,) = read_graphs(tmp_path / "theirs.xlsx", CULTURES)
    assert (graph.culture.code, graph.language) == ("CN", "zh")
    assert [(a.subtopic, a.also_in) for a in graph.assertions] == [("春节", ("冬至",))]
    assert "2 relation as action, 1 self-loop, 1 duplicate" in caplog.text
    assert len(graph.rejects) == 4


def test_a_minimal_table_needs_only_a_culture(tmp_path):
    path = table(tmp_path, "Head,Relation,Tail\nx bows,o_next,others bow\n")
    (graph,) = read_graphs(path, CULTURES, culture=JAPAN)
    assert [a.edge for a in graph.assertions] == [("x bows", "oNext", "others bow")]
    with pytest.raises(InputError, match="--culture"):
        read_graphs(path, CULTURES)


def test_spellings_that_look_alike_are_one_action(tmp_path):
    path = table(tmp_path, "head,relation,tail\na,xNext,the café\nthe\xa0cafe\u0301,xNext,b\n")
    first, second = read_graphs(path, CULTURES, culture=JAPAN)[0].assertions
    assert first.tail == second.head == "the café"


def test_a_row_without_a_language_joins_the_rows_of_its_own(tmp_path):
    rows = "x bows,xNext,x sits,en\nお辞儀をする,xNext,座る,ja\nx sits,xNext,x eats,\n"
    path = table(tmp_path, f"head,relation,tail,language\n{rows}")
    graphs = read_graphs(path, CULTURES, culture=JAPAN)
    assert [(graph.language, len(graph.assertions)) for graph in graphs] == [("en", 2), ("ja", 1)]


def test_a_given_culture_picks_its_rows_and_relabels_none(tmp_path, caplog):
    path = table(tmp_path, "head,relation,tail,culture\na,xNext,b,Iran\nc,xNext,d,Japan\n")
    (graph,) = read_graphs(path, CULTURES, culture=JAPAN)
    assert [a.head for a in graph.assertions] == ["c"]
    assert "1 of Iran" in caplog.text
    with pytest.raises(InputError, match="no rows of Peru"):
        read_graphs(path, CULTURES, culture=CULTURES.require("Peru"))


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"tail": " "}, "'tail' is empty"),
        ({"head": ["a"]}, "should be text"),
        ({"relation": "xWant"}, "not a relation"),
        ({"culture": "Japn"}, "Did you mean 'Japan'"),
        ({"language": "Elvish"}, "Unknown language"),
        ({"round": -1}, "whole number"),
        ({"step": "sideways"}, "not a step"),
        ({"verdict": {"status": "maybe"}}, "verdict.status"),
        ({"merges": [{"wording": "w", "rule": "text", "score": 1}]}, "merges.into"),
        ({"merges": [{"wording": "w", "into": "a", "rule": "text", "score": "nan"}]}, "score"),
        ({"rejects": [{"reason": "", "text": "", "subtopic": "", "round": 2**70}]}, "round"),
        ({"also_in": [1]}, "also_in"),
    ],
)
def test_a_bad_row_is_named_by_its_number(tmp_path, fields, problem):
    good = {"head": "a", "relation": "xNext", "tail": "b", "culture": "JP"}
    path = tmp_path / "bad.jsonl"
    path.write_text(f"{json.dumps(good)}\n{json.dumps(good | fields)}\n")
    with pytest.raises(InputError, match=f"row 2: .*{problem}"):
        read_graphs(path, CULTURES)


def test_a_table_with_nothing_usable_is_refused(tmp_path):
    with pytest.raises(InputError, match="no usable assertion"):
        read_graphs(table(tmp_path, "head,relation,tail\na,xNext,a\n"), CULTURES, culture=JAPAN)


def test_graphs_that_one_file_would_mix_are_refused(tmp_path):
    with pytest.raises(InputError, match="told apart"):
        written([tea_graph(), tea_graph(name="other")], tmp_path / "both.jsonl")
    assert not (tmp_path / "both.jsonl").exists()
