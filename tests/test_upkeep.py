"""`doctor`, `copy`, and keeping files from harm."""

import os
import socket
import sqlite3
from contextlib import closing

import pytest
from sample_graphs import tea_graph

from folkways import Workspace


@pytest.fixture
def filled(cli, tmp_path):
    table = tmp_path / "facts.csv"
    table.write_text("text,culture\nGuests take off their shoes at the genkan.,Japan\n")
    assert cli("kb", "add", "table", table).code == 0
    return table


def statuses(result):
    return {finding["subject"]: finding["status"] for finding in result.json}


def test_doctor_passes_a_sound_workspace_and_shows_no_key(cli, ws, server, filled, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-a-real-key")
    (ws.path / "folkways.toml").write_text(f'[servers.lab]\nbase_url = "{server.url}"\n')
    result = cli("doctor", "--json")
    assert result.code == 0
    good = ["workspace", "knowledge", "server lab", "OPENAI_API_KEY", "extra local"]
    assert {statuses(result)[subject] for subject in good} == {"ok"}
    assert statuses(result)["GEMINI_API_KEY"] == "absent"
    assert "sk-not" not in result.out
    assert not server.requests


def test_doctor_names_a_dead_server_and_a_missing_key(cli, ws):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
        settings = f'model = "anthropic:any"\n[servers.lab]\nbase_url = "{url}"\n'
        (ws.path / "folkways.toml").write_text(settings)
        result = cli("doctor")
    assert result.code == 1
    assert "Start the server" in result.out
    assert "Set ANTHROPIC_API_KEY" in result.out


@pytest.fixture
def damaged(ws, filled, tmp_path):
    ws.copy(tmp_path / "damaged").close()
    path = tmp_path / "damaged" / "folkways.db"
    with closing(sqlite3.connect(path)) as connection:
        query = "SELECT rootpage FROM sqlite_master WHERE name = 'documents'"
        ((page,),) = connection.execute(query)
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 64)
    return path.parent


def test_doctor_finds_damage_deep_in_the_file(cli, damaged):
    result = cli("doctor", "--workspace", damaged)
    assert result.code == 1
    assert " is damaged" in result.out


def test_a_copy_of_a_damaged_workspace_fails_and_blocks_no_retry(cli, damaged, tmp_path):
    failed = cli("copy", tmp_path / "backup", "--workspace", damaged)
    assert (failed.code, list((tmp_path / "backup").iterdir())) == (1, [])
    assert cli("copy", tmp_path / "backup").code == 0


def test_nor_does_a_copy_that_was_killed(ws, filled, tmp_path):
    (left := tmp_path / "backup" / ".partial").mkdir(parents=True)
    (left / "folkways.db").write_bytes(b"half")
    assert ws.copy(left.parent).kb.count() == 1


@pytest.mark.parametrize("size", [0, 1, 99])
def test_a_database_that_lost_its_contents_is_not_made_anew(cli, damaged, size):
    os.truncate(path := damaged / "folkways.db", size)
    result = cli("kb", "list", "--workspace", damaged)
    assert (result.code, path.stat().st_size) == (1, size)
    assert "lost its contents" in result.err


@pytest.mark.parametrize("name", ["r.csv", "link.csv"])
def test_no_command_writes_over_its_input(cli, tmp_path, name):
    rows = [f"{rater},Japan,s{n},a,fit,{n}" for rater in "xy" for n in (1, 2)]
    text = "\n".join(["rater,group,item,condition,criterion,rating", *rows])
    (ratings := tmp_path / "r.csv").write_text(text)
    (tmp_path / "link.csv").symlink_to(ratings)
    result = cli("study", "analyse", ratings, "-o", tmp_path / name)
    assert (result.code, ratings.read_text()) == (1, text)
    assert "is read by this command" in result.err


@pytest.mark.parametrize("name", ["folkways.db", "folkways.toml"])
def test_nor_over_the_workspace(cli, ws, name):
    ws.graphs.save(tea_graph())
    result = cli("graph", "export", "tea", "--format", "jsonl", "-o", ws.path / name)
    assert "is read by this command" in result.err
    assert Workspace(ws.path).graphs.load("tea") == tea_graph()


def test_a_copy_is_of_one_moment_and_is_never_written(cli, ws, server, filled, tmp_path):
    copy = tmp_path / "copy"
    with ws.db.transaction() as unfinished:
        unfinished.execute("DELETE FROM documents")
        assert cli("copy", copy).code == 0
    before = {path.name: path.read_bytes() for path in copy.iterdir()}

    replicas = [Workspace(copy) for _ in range(3)]
    for replica in replicas:
        answer = replica.ask("Do guests wear shoes in Japan?", "openai:test", base_url=server.url)
        assert "genkan" in answer.citations[0].text
    refused = cli("kb", "remove", "facts", "--workspace", copy)
    assert "read-only copy" in refused.err
    assert {path.name: path.read_bytes() for path in copy.iterdir()} == before


def test_a_writable_copy_can_be_worked_in_and_overwrites_nothing(cli, ws, filled, tmp_path):
    backup = ws.copy(tmp_path / "replica").copy(tmp_path / "backup", writable=True)
    backup.kb.remove("facts")
    assert (backup.kb.count(), ws.kb.count()) == (0, 1)
    assert "not empty" in cli("copy", backup.path).err


def test_a_workspace_that_is_not_there_is_not_copied(cli, tmp_path):
    result = cli("copy", tmp_path / "copy", "--workspace", tmp_path / "misspelt")
    assert (result.code, "no workspace" in result.err) == (1, True)
    assert not (tmp_path / "misspelt").exists()
