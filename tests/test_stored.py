"""What any format stored opens whole. `one_of_everything.py` wrote the samples: never edit one."""

import gzip
import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from one_of_everything import STORED, as_json, contents, graph_as_data

from folkways import Workspace, WorkspaceError
from folkways.store import FORMAT_VERSION, Database


@pytest.fixture(params=sorted(STORED.iterdir()), ids=lambda folder: folder.name)
def sample(request):
    return request.param


@pytest.fixture
def expected(sample):
    return json.loads((sample / "contents.json").read_text())


def unpacked(sample, folder):
    (folder / "folkways.db").write_bytes(gzip.decompress((sample / "folkways.db.gz").read_bytes()))
    shutil.copy(sample / "folkways.toml", folder)
    return folder


def opened(sample, folder):
    return Workspace(unpacked(sample, folder))


def shaped_like(old, new):
    """`new` without the fields that were added since `old` was written."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: shaped_like(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(shaped_like, old, new))
    return new


def test_the_current_format_has_a_sample_that_fills_every_table(tmp_path):
    sample = STORED / f"format-{FORMAT_VERSION}"
    assert sample.is_dir(), "Run: python tests/one_of_everything.py"
    db = opened(sample, tmp_path).db
    tables = [name for (name,) in db.query("SELECT name FROM sqlite_master WHERE type = 'table'")]
    assert [table for table in tables if not db.query(f"SELECT 1 FROM {table}")] == []


def test_a_workspace_opens_whole(sample, expected, tmp_path):
    ws = opened(sample, tmp_path)
    assert shaped_like(expected, contents(ws)) == expected
    assert ws.db.problems() == []


def test_its_indexes_runs_and_links_still_work(sample, expected, tmp_path):
    ws = opened(sample, tmp_path)
    assert "sharbat" in ws.search("Minuman di pesta pernikahan", culture="Egypt")[0].text
    assert ws.kb.search("お雑煮")[0].source == "customs"
    assert {"sips" in hit.text for hit in ws.search("the guest sips the tea", "Japan")} == {False}
    assert [result.accuracy for result in ws.runs.rescore().results] == [1, 1]
    assert ws.studies.desk(expected["raters"][0]["token"]).cards()


def has_every_step(ws):
    sentences = {document.text for document in ws.kb.documents(kind="assertion")}
    paths = ws.kb.documents(kind="path")
    return {bool(path.steps) and set(path.steps) <= sentences for path in paths} == {True}


def test_its_paths_have_their_steps_even_if_the_first_opening_was_cut_short(sample, tmp_path):
    Database(unpacked(sample, tmp_path) / "folkways.db").close()
    assert has_every_step(Workspace(tmp_path))


def test_steps_wait_for_the_templates_that_worded_their_paths(tmp_path, monkeypatch, caplog):
    (tmp_path / "own/sentences").mkdir(parents=True)
    (tmp_path / "own/sentences/en.toml").write_text('gap = " / "')
    with monkeypatch.context() as patch:
        patch.setenv("FOLKWAYS_OVERRIDES", str(tmp_path / "own"))
        assert not has_every_step(opened(STORED / "format-5", tmp_path))
    assert "other sentence templates" in caplog.text
    assert has_every_step(Workspace(tmp_path))


def test_an_installed_starter_graph_gets_its_licence_and_no_other_source_does(tmp_path):
    with closing(sqlite3.connect(unpacked(STORED / "format-5", tmp_path) / "folkways.db")) as old:
        old.executescript("""
            INSERT INTO graphs VALUES ('starter-peru-en', 'PE', 'Peru', NULL, 'en', '{}');
            INSERT INTO sources (name, documents) VALUES ('graph:starter-peru-en', 1);
            INSERT INTO collections VALUES (99, 'graph:starter-peru-en', 'assertion', 'en');
            INSERT INTO documents VALUES (NULL, 99, 1, 'PE', 'In Peru, if...', '', '', '');""")
    db = Database(tmp_path / "folkways.db")
    licensed = "WHERE licence = 'MIT, model-written'"
    assert [*map(tuple, db.query(f"SELECT text FROM documents {licensed}"))] == [
        ("In Peru, if...",)
    ]
    assert [*map(tuple, db.query(f"SELECT name FROM sources {licensed}"))] == [
        ("graph:starter-peru-en",)
    ]


def read_only(sample, folder):
    with closing(sqlite3.connect(unpacked(sample, folder) / "folkways.db")) as connection:
        connection.executescript(
            "INSERT INTO settings VALUES ('read_only', 'true'); PRAGMA journal_mode = DELETE"
        )
    return folder


def test_a_killed_replicas_upgraded_copy_is_removed_and_a_live_ones_is_not(tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    killed = "import folkways, os, sys; ws = folkways.Workspace(sys.argv[1]); os._exit(0)"
    subprocess.run([sys.executable, "-c", killed, read_only(STORED / "format-5", tmp_path)])
    (abandoned,) = temporary.glob("folkways-*")

    replicas = [Workspace(tmp_path), Workspace(tmp_path)]
    assert not abandoned.exists()
    assert len(list(temporary.glob("folkways-*"))) == len(replicas)


def test_a_read_only_copy_opens_whole_and_is_not_touched(sample, expected, tmp_path):
    read_only(sample, tmp_path)
    before = {file.name: file.read_bytes() for file in tmp_path.iterdir()}

    ws = Workspace(tmp_path)
    assert ws.graphs.names() == list(expected["graphs"])
    assert has_every_step(ws)
    with ThreadPoolExecutor() as pool:
        assert pool.submit(ws.search, "お雑煮").result()[0].source == "customs"
    with pytest.raises(WorkspaceError, match="read-only copy"):
        ws.kb.remove("customs")
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("file", "left_out"), [("graph.jsonl", []), ("graph.csv", ["rejects", "recipe"])]
)
def test_an_exported_graph_imports_whole(ws, sample, expected, file, left_out):
    ws.graphs.import_(sample / file, name="tea")
    graph = {key: part for key, part in expected["graphs"]["tea"].items() if key not in left_out}
    assert shaped_like(graph, as_json(graph_as_data(ws.graphs.load("tea")))) == graph


def test_exported_ratings_give_the_studys_own_means(sample, tmp_path):
    studies = opened(sample, tmp_path).studies
    assert studies.analyse(sample / "ratings.csv").means == studies.analyse("trial").means != []


@pytest.mark.parametrize("file", sorted(STORED.glob("*/corrections.csv")))
def test_exported_corrections_still_find_their_documents(file, tmp_path):
    ws = opened(file.parent, tmp_path)
    kept = [ws.kb.restore(correction.id) for correction in ws.kb.corrections.list()]
    assert ws.kb.corrections.import_(file) == kept
    assert all(correction.original for correction in kept)
