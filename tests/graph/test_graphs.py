from dataclasses import replace

import pytest
from sample_graphs import ENTERS, SHOES, SIPS, TEA, tea_graph

from folkways.errors import InputError, WorkspaceError
from folkways.graph.exchange import write_graphs
from folkways.graph.graphs import PATH_DOCUMENTS
from folkways.graph.model import Assertion, Edge, Verdict


def texts(ws, kind):
    return [document.text for document in ws.kb.documents(kind=kind)]


def test_a_saved_graph_loads_whole(ws):
    ws.graphs.save(tea_graph())
    assert ws.graphs.load("tea") == tea_graph()
    assert "tea" in ws.graphs
    with pytest.raises(InputError, match="Did you mean 'tea'"):
        ws.graphs.load("teas")


def test_assertions_and_paths_become_documents(ws):
    ws.graphs.save(tea_graph())
    assert len(texts(ws, "assertion")) == 5
    assert texts(ws, "path") == [f"In Japan, if {ENTERS}, then {SHOES}. Then {TEA}. Then {SIPS}."]
    (hit,) = ws.kb.search("What does a Japanese shop wrap?", n=1)
    assert (hit.source, hit.topic, hit.cultures[0].code) == ("graph:tea", "gifts", "JP")


def test_a_contradicted_assertion_stays_in_the_graph_but_in_no_document(ws):
    ws.graphs.save(tea_graph())
    wrong = dict.fromkeys(
        [Edge(ENTERS, "xNext", SHOES), Edge(SHOES, "oNext", TEA)], Verdict("contradicted")
    )
    ws.graphs.save(tea_graph(verdicts=wrong))
    assert len(ws.graphs.load("tea").assertions) == 5
    assert not any(SHOES in document.text for document in ws.kb.documents())
    assert texts(ws, "path") == [f"In Japan, if {ENTERS}, then {TEA}. Then {SIPS}."]


def test_no_path_runs_through_what_was_contradicted_or_rejected(ws, cli):
    ws.graphs.save(tea_graph(verdicts={Edge(SHOES, "oNext", TEA): Verdict("contradicted")}))
    ws.graphs.veto("pilot", {"tea": [Edge(TEA, "oNext", SIPS)]})
    shown = cli("graph", "paths", "tea", "--subtopic", "hosting", "--json")
    assert sorted(path["actions"] for path in shown.json) == [[ENTERS, SHOES], [ENTERS, TEA]]
    assert "left out of paths: 2" in shown.err
    assert not cli("graph", "paths", "tea", "--subtopic", "gifts").err


def test_a_bushy_subtopic_gives_a_bounded_number_of_path_documents(ws):
    leaves = [Assertion("b", "xNext", f"c{n}", "tea", step="forward") for n in range(60)]
    ws.graphs.save(tea_graph(assertions=[Assertion("a", "xNext", "b", "tea"), *leaves]))
    assert len(ws.graphs.paths("tea")) == 60
    assert len(texts(ws, "path")) == PATH_DOCUMENTS


def test_a_failed_save_keeps_the_old_graph(ws, monkeypatch):
    ws.graphs.save(tea_graph())

    def full(*_):
        raise WorkspaceError("The disk is full.")

    monkeypatch.setattr(ws.kb, "replace", full)
    with pytest.raises(WorkspaceError):
        ws.graphs.save(tea_graph(assertions=[]))
    assert ws.graphs.load("tea") == tea_graph()


def test_a_name_is_text(ws, cli):
    name = '../日本\'s "tea"; [bold]'
    ws.graphs.save(tea_graph(name=name))
    assert name in cli("graph", "list").out
    assert cli("graph", "remove", name).code == 0
    assert (ws.graphs.names(), ws.kb.sources()) == ([], [])
    assert not ws.db.query("SELECT * FROM assertions")
    with pytest.raises(InputError, match="cannot name a graph"):
        ws.graphs.save(tea_graph(name=" "))


def test_a_hidden_path_is_still_a_simple_path_but_a_hidden_assertion_is_on_none(ws):
    ws.graphs.save(tea_graph())
    before = ws.graphs.stats("tea")
    ws.kb.hide(next(iter(ws.kb.documents(kind="path"))).id)
    after = ws.graphs.stats("tea")
    assert (after.paths, after.simple_paths) == (before.paths - 1, before.simple_paths)
    for document in list(ws.kb.documents(kind="assertion")):
        ws.kb.hide(document.id)
    assert ws.graphs.stats("tea").simple_paths == 0


def test_stats_stand_side_by_side(ws, cli):
    ws.graphs.save(tea_graph())
    ws.graphs.save(tea_graph(name="small", assertions=tea_graph().assertions[:1], rejects=[]))
    (stats,) = cli("graph", "stats", "tea", "--json").json
    assert [stats[key] for key in ("nodes", "paths", "assertions", "mean_path_length")] == [
        6,
        2,
        5,
        2.0,
    ]
    every = cli("graph", "paths", "tea", "--all", "--json").json
    assert (stats["simple_paths"], stats["mean_simple_path_length"]) == (len(every), 11 / 7)
    assert stats["relations"] == {"xNext": 1, "oNext": 3, "xEffect": 0, "oEffect": 0, "xNeed": 1}
    lines = [line.split() for line in cli("graph", "stats").out.splitlines()]
    assert ["Rejects:", "malformed", "0", "1"] in lines


def test_paths_merges_and_rejects_are_shown(ws, cli):
    ws.graphs.save(tea_graph())
    assert "before that the shop wraps" in cli("graph", "paths", "tea", "--subtopic", "Travel").out
    assert len(cli("graph", "paths", "tea", "--subtopic", "hosting", "--all", "--json").json) == 5
    assert "'hosting'" in cli("graph", "paths", "tea", "--subtopic", "hostng").err
    assert "0.87" in cli("graph", "merges", "tea").out
    assert "Sorry." in cli("graph", "rejects", "tea").out


def test_export_then_import_gives_the_same_graph(ws, cli, tmp_path):
    ws.graphs.save(tea_graph())
    file = tmp_path / "copy.jsonl"
    assert cli("graph", "export", "tea", "-o", file).code == 0
    assert cli("graph", "import", file).code == 0
    assert ws.graphs.load("copy") == tea_graph(name="copy")
    assert cli("graph", "export", "copy").out == file.read_text(encoding="utf-8")
    assert "--output" in cli("graph", "export", "tea", "--format", "xlsx").err
    assert "--format" in cli("graph", "export", "tea", "-o", tmp_path / "tea.txt").err


def test_import_overwrites_only_when_told_to_and_never_halfway(ws, cli, tmp_path):
    ws.graphs.save(tea_graph(name="mine-peru-en"))
    before = ws.kb.fingerprint()
    file = tmp_path / "mine.csv"
    table = "head,relation,tail,culture\na,xNext,b,Iran\nc,xNext,d,Peru\n"
    for text, problem in [(table, "--replace"), (table + "e,,f,Peru\n", "row 4")]:
        file.write_text(text)
        result = cli("graph", "import", file)
        assert result.code == 1
        assert problem in result.err
        assert (ws.graphs.names(), ws.kb.fingerprint()) == (["mine-peru-en"], before)
    file.write_text(table)
    assert cli("graph", "import", file, "--replace").code == 0
    assert [graph.assertions for graph in ws.graphs.summaries()] == [1, 1]


@pytest.fixture
def starters(ws, tmp_path, monkeypatch):
    monkeypatch.setattr("folkways.graph.starters.STARTERS", tmp_path)
    for code, language in [("JP", "en"), ("JP", "ja"), ("GB", "en")]:
        graph = tea_graph(culture=ws.cultures.require(code), language=language)
        write_graphs([graph], tmp_path / f"{code}-{language}.jsonl.gz", ws.cultures)


@pytest.mark.usefixtures("starters")
def test_a_starter_comes_in_every_language_and_a_region_finds_its_country(ws, cli):
    assert cli("graph", "starter", "Japan").code == 0
    assert ws.graphs.names() == ["starter-japan-en", "starter-japan-ja"]
    assert all(source.embedded == source.documents > 0 for source in ws.kb.sources())
    assert ws.graphs.install_starter(["England"]) == {"starter-united-kingdom-en": True}
    assert "only for Japan, United Kingdom" in cli("graph", "starter", "Peru").err


@pytest.mark.usefixtures("starters")
def test_installing_again_changes_nothing(ws, caplog):
    assert list(ws.graphs.install_starter().values()) == [True] * 3
    assert not any(ws.graphs.install_starter().values())
    assert not caplog.records
    graph = ws.graphs.load("starter-japan-en")
    ws.graphs.save(edited := replace(graph, assertions=graph.assertions[:1]))
    ws.graphs.install_starter()
    assert ws.graphs.load(graph.name) == edited
    assert "differs from the bundled graph" in caplog.text
