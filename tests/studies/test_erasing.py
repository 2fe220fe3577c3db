"""What is erased is in no file of the workspace, though a server has it open."""

import httpx
import pytest
from serving import served

from folkways.files import read_table, write_table

PADDING = " and so on" * 450  # longer than a page of the database


def traces(ws, *words):
    files = [path for path in ws.db.path.parent.rglob("*") if path.is_file()]
    return {word for word in words for path in files if word.encode() in path.read_bytes()}


@pytest.mark.parametrize("command", [("revoke", "s", "JP-1", "--erase"), ("remove", "s", "--yes")])
def test_no_revision_of_a_reason_is_left(ws, cli, stories, simulate, tmp_path_factory, command):
    ws.studies.create("s", "familiarity", table=stories, raters=2, cultures=["Japan"])
    reasons = ["first-draft", "from-a-sheet", "last-word"]
    simulate("s", "JP-1", lambda *_: 1, reason=reasons[0] + PADDING)
    simulate("s", "JP-2", lambda *_: 1, reason="another-rater" + PADDING)
    ws.db.query("PRAGMA wal_checkpoint")
    (sheet,) = ws.studies.write_sheets("s", tmp_path_factory.mktemp("sheets"), raters=["JP-1"])
    rows = [dict(row) | {"reason": reasons[1] + PADDING} for row in read_table(sheet)]
    write_table(sheet, rows, columns=list(rows[0]))
    assert ws.studies.read_sheets("s", sheet) == {"changed": 4}
    with served(ws) as url:
        link = ws.studies.raters("s")[0].link(url)
        form = {"item": 1, "answer-familiarity": 2, "reason": reasons[2] + PADDING}
        assert httpx.post(link, data=form).status_code == 303
        assert traces(ws, *reasons, "imports of rater") == {*reasons, "imports of rater"}
        assert cli("study", *command).code == 0
        assert traces(ws, *reasons, "imports of rater") == set()
        assert httpx.get(link).status_code == 404
    assert bool(traces(ws, "another-rater")) == (command[0] == "revoke")


def test_a_rating_on_its_way_does_not_outlive_the_erasure(ws, stories):
    ws.studies.create("s", "familiarity", table=stories, raters=1, cultures=["Japan"])
    desk = ws.studies.desk(ws.studies.raters("s")[0].token)
    desk.enrol(eligible=True)
    ws.studies.revoke("s", "JP-1", erase=True)
    desk.rate(desk.card(1), {"familiarity": 1}, "too-late" + PADDING)
    assert traces(ws, "too-late") == set()
