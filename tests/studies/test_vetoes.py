"""A graph's vetoes, as simulated raters are revoked and renewed."""

import gzip
import sqlite3
from contextlib import closing

import pytest
from one_of_everything import STORED

from folkways import InputError, Workspace
from folkways.graph.graphs import Graphs

SHARED, LONE = "mourning step 00", "mourning step 10"


@pytest.fixture
def audit(ws, add_graph, simulate):
    """Two of three raters reject one assertion, and the third rejects another."""
    add_graph("japan")
    ws.studies.create("audit", "stereotype-audit", raters=3, simulated=True)
    for rater, word in {"JP-1": SHARED, "JP-2": SHARED, "JP-3": LONE}.items():
        simulate("audit", rater, lambda item, _, word=word: "yes" if word in item.text else "no")


def kept_out(ws):
    served = " ".join(document.text for document in ws.kb.documents())
    return {word for word in (SHARED, LONE) if word not in served}


@pytest.mark.parametrize("erase", [[], ["--erase"]])
def test_vetoes_follow_the_raters_who_remain(ws, cli, audit, erase):
    ws.studies.reject("audit")
    assert kept_out(ws) == {SHARED}
    said = cli("study", "revoke", "audit", "JP-1", *erase).err
    assert "(raters who count: 2, by majority): 1 lifted, 0 added" in said
    assert (SHARED in said, kept_out(ws)) == (True, set())
    assert "0 lifted, 1 added" in cli("study", "revoke", "audit", "JP-2", *erase).err
    assert kept_out(ws) == {LONE}
    assert "No rater who counts is left" in cli("study", "revoke", "audit", "JP-3", *erase).err
    assert kept_out(ws) == set()
    assert "Revoked raters do not count" in cli("study", "reject", "audit").err


def test_the_rule_any_is_kept(ws, audit):
    ws.studies.reject("audit", by_any=True)
    assert ws.studies.revoke("audit", "JP-1").lifted == []
    assert kept_out(ws) == {SHARED, LONE}
    ws.studies.revoke("audit", "JP-3")
    assert kept_out(ws) == {SHARED}


@pytest.mark.parametrize("undone", [False, True])
def test_revoking_puts_no_veto_in_force_that_nobody_asked_for(ws, audit, undone):
    if undone:
        ws.studies.reject("audit")
        ws.studies.restore("audit")
    assert ws.studies.revoke("audit", "JP-3") is None
    assert kept_out(ws) == set()


def test_revoking_again_mends_what_a_crash_left(ws, audit, monkeypatch):
    def crash(*_):
        raise KeyboardInterrupt

    ws.studies.reject("audit", by_any=True)
    with monkeypatch.context() as patch:
        patch.setattr(Graphs, "veto", crash)
        with pytest.raises(KeyboardInterrupt):
            ws.studies.revoke("audit", "JP-3", erase=True)
    assert kept_out(ws) == {SHARED, LONE}
    ws.studies.revoke("audit", "JP-3", erase=True)
    assert kept_out(ws) == {SHARED}


@pytest.mark.parametrize(("by_any", "left"), [(False, set()), (True, {SHARED, LONE})])
def test_a_rule_that_was_not_stored_is_told_from_its_vetoes(ws, audit, by_any, left):
    ws.studies.reject("audit", by_any=by_any)
    ws.db.execute("UPDATE studies SET rejects_by = 'unknown'")  # as the migration leaves it
    ws.studies.revoke("audit", "JP-1", erase=True)
    assert kept_out(ws) == left


@pytest.mark.parametrize("undone", [False, True])
def test_the_releases_vetoes_go_with_their_raters(tmp_path, undone):
    file = tmp_path / "folkways.db"
    file.write_bytes(gzip.decompress((STORED / "format-5/folkways.db.gz").read_bytes()))
    if undone:
        with closing(sqlite3.connect(file)) as old:
            old.executescript("DELETE FROM vetoes")
    with Workspace(tmp_path) as ws:
        ws.studies.revoke("trial", "JP-1", erase=True)
        assert bool(ws.graphs.load("tea").vetoes) != undone
        ws.studies.revoke("trial", "JP-2")
        assert ws.graphs.load("tea").vetoes == {}


def test_the_command_that_revoke_offers_counts_the_ratings_again(ws, cli, audit):
    ws.studies.reject("audit")
    leaked = ws.studies.raters("audit")[0]
    said = cli("study", "revoke", "audit", "jp-1").err
    assert "revoked, revoked" not in cli("study", "status").out
    assert {one.rater_status for one in ws.studies.ratings("audit")} == {"revoked", "finished"}

    renew, analyse = (line.split()[1:] for line in said.splitlines() if "folkways" in line)
    assert cli(*analyse).code == 0
    (new,) = cli(*renew, "--json").json
    assert ws.studies.desk(leaked.token) is None
    assert ws.studies.desk(new["link"].rpartition("/")[2]).rater.name == "JP-1"
    assert {one.status for one in ws.studies.status("audit")} == {"finished"}
    assert kept_out(ws) == {SHARED}


def test_a_sheet_outlasts_its_raters_link(ws, audit, tmp_path):
    (sheet,) = ws.studies.write_sheets("audit", tmp_path, raters=["JP-1"])
    for _ in range(2):
        ws.studies.renew("audit", "JP-1")
    assert ws.studies.read_sheets("audit", sheet) == {"unchanged": len(ws.studies.items("audit"))}


def test_an_erased_raters_consent_is_not_handed_on(ws, audit):
    ws.studies.revoke("audit", "JP-1", erase=True)
    with pytest.raises(InputError, match="links --add"):
        ws.studies.renew("audit", "JP-1")
