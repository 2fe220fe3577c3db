"""Hiding, correcting and restoring documents, and taking that elsewhere."""

import pytest
from sample_graphs import tea_graph

import folkways
from folkways import Document, Hit, InputError, Workspace
from folkways.grounding.strategies import Strategy

WRONG = "At Egyptian weddings, guests drink sharbat."
RIGHT = "Karkade, made of hibiscus, is the usual one."
ASKED = "What do guests drink at a wedding in Egypt?"
TABLE = f'text,culture\n"{WRONG}",Egypt\n"{WRONG}",Sudan\nGuests at a wedding dance.,Egypt\n'


@pytest.fixture
def table(tmp_path):
    (path := tmp_path / "notes.csv").write_text(TABLE)
    return path


@pytest.fixture
def wrong(ws, table):
    ws.kb.add("table", table)
    ws.kb.index()
    return ws.search(ASKED)[0].id


def texts(hits):
    return [hit.text for hit in hits]


def evidence(ws, text=ASKED, **options):
    return ws.ground([{"role": "user", "content": text}], **options).citations


def test_an_id_never_changes(wrong):
    assert wrong == "eg-f84b1d7a191a"


@pytest.mark.parametrize("retriever", ["default", "paper"])
def test_a_hidden_document_leaves_its_place_to_the_next(ws, wrong, retriever):
    ws.kb.hide(wrong)
    hits = ws.search(ASKED, n=1, retriever=retriever)
    assert len(hits) == 1
    assert hits[0].id != wrong
    assert WRONG in texts(ws.search("sharbat", "Sudan"))


def test_a_correction_is_found_by_the_old_words_and_by_its_own(ws, wrong):
    ws.kb.correct(f" {wrong.upper()}\n", RIGHT)
    cited = evidence(ws)[0]
    assert (cited.text, cited.id, cited.source, cited.corrected) == (RIGHT, wrong, "notes", True)
    for query in ("sharbat", "hibiscus", "a red flower tea", "hibiscus or sharbat"):
        found = texts(ws.search(query, "Egypt"))
        assert (found.count(RIGHT), WRONG in found) == (1, False)
    assert not ws.search("hibiscus", "Sudan")
    ws.kb.restore(wrong)
    assert evidence(ws)[0].text == WRONG
    assert not ws.search("hibiscus", "Egypt")


def test_another_process_sees_each_step_at_once(ws, cli, wrong):
    before = ws.kb.fingerprint()
    assert wrong in cli("search", ASKED).out
    assert WRONG in cli("kb", "hide", wrong).out
    assert WRONG not in texts(evidence(ws))
    assert ws.kb.fingerprint() != before
    assert cli("kb", "correct", wrong, RIGHT).code == 0
    assert evidence(ws)[0].text == RIGHT
    assert cli("kb", "corrections", "list", "--json").json[0]["original"] == WRONG
    assert cli("kb", "restore", wrong).code == 0
    assert (evidence(ws)[0].text, ws.kb.fingerprint()) == (WRONG, before)


def test_it_outlasts_adding_the_source_again_under_any_name(ws, table, wrong):
    ws.kb.correct(wrong, RIGHT)
    table.write_text(f"{TABLE}Tea is sweet.,Egypt\n")
    ws.kb.add("table", table)
    assert evidence(ws)[0].text == RIGHT
    ws.kb.remove("notes")
    assert not any(b"sharbat" in file.read_bytes() for file in ws.path.glob("folkways.db*"))
    ws.kb.add("table", table, name="again")
    assert evidence(ws)[0].text == RIGHT


def test_a_row_that_its_owner_has_dropped_takes_its_correction_along(ws, table, wrong):
    ws.kb.correct(wrong, RIGHT)
    table.write_text("text,culture\nGuests at a wedding dance.,Egypt\n")
    ws.kb.add("table", table)
    assert not ws.search("hibiscus", "Egypt")


def test_a_bundled_statement(bundled, ws, cli, tmp_path):
    asked = "How much should I give at a wedding in Japan?"
    old = evidence(ws, asked)[0]
    ws.kb.correct(old.id, new := "In Japan, a friend gives 40,000 yen at a wedding.")
    assert evidence(ws.copy(tmp_path / "replica"), asked)[0].text == new
    ws.kb.replace("rules", [Document(text="Keep every receipt.")], trust="high")
    assert evidence(ws, asked)[0].text == new
    for strategy in ("kb", "kb:retriever=paper", "auto:source=rules"):
        assert new not in texts(evidence(ws, asked, strategy=strategy))
    assert f"corrected to: {new}" in cli("guide", "show", "Japan", "--unused").out
    ws.kb.hide(old.id)
    assert old.id not in [one.id for one in evidence(ws, asked)]


def test_a_correction_outlasts_an_upgrade_that_drops_its_statement(bundled, ws, tmp_path):
    earlier = Document(text="As an older release put it.", cultures=(ws.cultures.require("JP"),))
    new = "In Japan, guests at the Quillfeast bring paper herons."
    (file := tmp_path / "old.csv").write_text(
        f'id,action,text,source\n{earlier.id},correct,"{new}",bundled:japan-en\n'
    )
    ws.kb.corrections.import_(file)
    assert ws.search("Quillfeast", "Japan")[0].text == new


@pytest.mark.parametrize("text", ["", "In Japan, a friend gives 40,000 yen."])
def test_and_follows_one_that_an_upgrade_rewords(bundled, ws, text):
    asked = "How much should I give at a wedding in Japan?"
    now = evidence(ws, asked)[0]
    earlier = Document(text=now.text.replace("typically", "most often"), cultures=now.cultures)
    assert earlier.id != now.id
    row = [earlier.id, text or None, now.source, earlier.text]  # as the earlier release stored it
    ws.db.execute("INSERT INTO corrections VALUES (?, ?, ?, ?)", row)
    found = texts(evidence(upgraded := Workspace(ws.path), asked))
    assert (now.text in found, text in found) == (False, bool(text))
    upgraded.kb.restore(now.id)
    assert (evidence(upgraded, asked)[0].text, upgraded.kb.corrections.list()) == (now.text, [])


def test_it_follows_a_row_that_is_filed_anew_and_holds_in_each_source(ws, table, wrong, tmp_path):
    table.write_text(f'text,culture\n"{WRONG}",Egypt\nTea is sweet.,Egypt\n')
    ws.kb.add("table", table)
    ws.kb.correct(wrong, RIGHT)
    (rules := tmp_path / "rules.csv").write_text(f'text,culture\n"{WRONG}",Egypt\n')
    ws.kb.add("table", rules, trust="high")
    assert texts(ws.search("hibiscus", "Egypt", source="rules")) == [RIGHT]
    rules.write_text(f'text,culture\n"{WRONG}",all\n')
    ws.kb.add("table", rules)
    assert texts(ws.search("guests drink sharbat at weddings", source="rules")) == [RIGHT]


def test_a_hidden_path_is_listed_nowhere(ws):
    ws.graphs.save(graph := tea_graph())
    told = ws.graphs.narrator(graph).path
    before = list(map(told, ws.graphs.paths("tea")))
    ws.kb.hide((path := next(ws.kb.documents(kind="path"))).id)
    assert list(map(told, ws.graphs.paths("tea"))) == [one for one in before if one != path.text]
    assert path.text in before


def test_no_path_runs_through_a_wrong_assertion(ws):
    ws.graphs.save(graph := tea_graph())
    path = next(one for one in ws.kb.documents(kind="path") if len(one.steps) > 1)
    step = next(one for one in ws.kb.documents(kind="assertion") if one.text == path.steps[0])
    query, whole = {"culture": graph.culture, "kind": "path", "n": 50}, list(ws.graphs.paths("tea"))
    assert path.text in texts(ws.search(path.text, **query))
    ws.kb.correct(step.id, "Hosts do otherwise.")
    assert not any(step.text in hit.steps for hit in ws.search(path.text, **query))
    assert list(ws.graphs.paths("tea")) != whole


def test_it_holds_for_the_web_and_for_a_retriever_of_ones_own(ws):
    passage = Hit(text=WRONG, kind="web", score=1)

    class Finder:
        def retrieve(self, query):
            return [Hit(text=WRONG, kind="web", cultures=query.cultures, score=1)]

    ws.kb.correct(passage.id, RIGHT)
    assert texts(evidence(ws, strategy=Strategy(retriever=Finder()))) == [RIGHT]
    ws.kb.hide(passage.id)
    assert evidence(ws, strategy=Strategy(retriever=Finder())) == []


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "tsv", "xlsx"])
def test_export_and_import(ws, cli, table, wrong, tmp_path, suffix):
    ws.kb.correct(wrong, text := '=Karkade, "كركديه", is usual.')
    ws.kb.hide(ws.search("sharbat", "Sudan")[0].id)
    cli("kb", "corrections", "export", "-o", file := tmp_path / f"all.{suffix}")
    imported = cli("kb", "corrections", "import", file, "--workspace", tmp_path / "other")
    assert "1 hidden, 1 corrected" in imported.out
    assert "2 are of documents that are not here" in imported.err
    (other := Workspace(tmp_path / "other")).kb.add("table", table)
    assert other.kb.corrections.list() == ws.kb.corrections.list()
    assert evidence(other)[0].text == text


def test_an_import_overwrites_no_ones_work_unasked(ws, wrong, tmp_path):
    (file := tmp_path / "theirs.csv").write_text(f"id,action\n{wrong},hide\njp-{'0' * 12},hide\n")
    ws.kb.correct(wrong, RIGHT)
    with pytest.raises(InputError, match=f"other corrections of {wrong}"):
        ws.kb.corrections.import_(file)
    assert [one.text for one in ws.kb.corrections.list()] == [RIGHT]
    ws.kb.corrections.import_(file, replace=True)
    assert [one.text for one in ws.kb.corrections.list()] == [None, None]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("ID,correct,", "text is empty"),
        ("ID,hide,Some text", "says hide"),
        ("ID,delete,", "hide or correct"),
        ("17,hide,", "not a document's ID"),
        ("ID,hide,\nID,correct,Some text", "earlier row"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_imported(ws, wrong, tmp_path, rows, message):
    (file := tmp_path / "bad.csv").write_text(f"id,action,text\n{rows.replace('ID', wrong)}\n")
    with pytest.raises(InputError, match=f"bad.csv.*{message}"):
        ws.kb.corrections.import_(file)
    assert ws.kb.corrections.list() == []


def test_mistakes_get_a_clear_error(ws, cli, wrong, tmp_path):
    assert "No document has" in cli("kb", "hide", f"eg-{'f' * 12}").err
    assert "not a document's ID" in cli("kb", "hide", "2").err
    assert "neither hidden nor corrected" in cli("kb", "restore", wrong).err
    assert "empty" in cli("kb", "correct", wrong, " ").err
    assert "Shorten" in cli("kb", "correct", wrong, "茶" * 960).err
    assert "screen holds" in cli("kb", "correct", wrong, "Egyptians are lazy.").err
    with pytest.raises(folkways.WorkspaceError, match="read-only"):
        ws.copy(tmp_path / "replica").kb.hide(wrong)
