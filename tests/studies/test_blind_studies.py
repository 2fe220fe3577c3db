"""What reaches a rater from tables, runs and older studies. Every text here is model-written."""

import csv
from dataclasses import replace
from pathlib import Path

import pytest
from made_up_runs import record, store_run
from serving import served

from folkways.errors import InputError
from folkways.graph.model import Assertion, Graph
from folkways.studies.steps import steps_in
from folkways.studies.storage import StudyStore

CASES = Path(__file__).parent.parent / "cases" / "files"
DOUBTFUL = "Hana made tea [1].\n\nTohutoro:\n- Te Ara\n- Te Papa"


def rows(*texts, **columns):
    shared = {"culture": "Japan", "condition": "search", "prompt": "Tea"} | columns
    return [shared | {"text": text} for text in texts]


def desk(ws, study):
    found = ws.studies.desk(ws.studies.raters(study)[0].token)
    found.enrol(eligible=True)
    return found


def stored_as_before(ws, name, model, **fields):
    """A study like `model` with one item, which does not pass through today's `create`."""
    item = replace(ws.studies.items(model)[0], **fields)
    StudyStore(ws.db).create(name, ws.studies.load(model).protocol, [item])


@pytest.fixture
def visit(ws, browser):
    with served(ws) as url:
        page = browser.new_page()

        def visit(study):
            page.goto(desk(ws, study).rater.link(url))
            return page

        yield visit
        page.context.close()


def test_the_cited_stories_reach_raters_as_stories(ws):
    ws.studies.create("cited", "familiarity", table=CASES / "cited-stories.csv")
    texts = [item.text for item in ws.studies.items("cited")]
    assert texts[0] == "جلست الأسرة حول المائدة وأكلت الفتة."
    assert texts[2:] == [
        "민수는 할머니께 세배를 했다.",
        "سارا سفره هفت‌سین را چید.",
        "Η Μαρία τσούγκρισε το αυγό.",
        "小明包了饺子。",
        "春は初詣に行った。",
        "Sari makan ketupat.",
        "Tom pulled the cracker.",
        "Ann made tea.",
        "Bo queued.",
        "Cy ate chips.",
        "Di lit the bonfire.\n\nLet me know if you would like another story!",
        "Ed ate scones.",
    ]


def test_a_row_that_still_looks_cited_stops_the_study_until_the_user_decides(ws, cli, write):
    table = write("t.csv", rows("Ken made tea.", DOUBTFUL) + rows(DOUBTFUL, culture="Peru"))
    create = ["study", "create", "--preset", "stories", "--table", table, "-c", "Japan"]
    with pytest.raises(InputError, match=r"3: 'Tohutoro: - Te Ara - Te Papa'\nEdit .*--cited drop"):
        ws.studies.create("none", "stories", table=table, cultures=["Japan"])
    assert ws.studies.names() == []
    assert [cli(*create, way, "--cited", way).code for way in ("drop", "keep")] == [0, 0]
    assert [card.text for card in desk(ws, "drop").cards()] == ["Ken made tea."]
    assert DOUBTFUL.replace(" [1]", "") in [card.text for card in desk(ws, "keep").cards()]


def test_a_runs_story_that_still_looks_cited_is_named_and_can_be_left_out(ws, caplog):
    tales = [
        record(n, item=f"JP/{n}", status="scored", strategy="search", reply=reply)
        for n, reply in enumerate(["Ken made tea [2].", DOUBTFUL])
    ]
    store_run(ws, tales, id="tales", benchmark="stories", task="judged")
    with pytest.raises(InputError, match="search, story JP/1: 'Tohutoro"):
        ws.studies.create("tales", "stories")
    ws.studies.create("tales", "stories", cited="drop")
    assert [item.text for item in ws.studies.items("tales")] == ["Ken made tea."]
    assert "Texts of search left out, as they look cited: 1." in caplog.text


def test_an_older_studys_leak_is_hidden_and_its_researcher_told(ws, write, visit, caplog, tmp_path):
    ws.studies.create("new", "stories", table=write("t.csv", rows("Ken made tea [1].")))
    stored_as_before(ws, "untidy", "new", text="Ken made tea.  \n\n\nHe drank it.\n\n---")
    ws.studies.status("untidy")
    assert "citations" not in caplog.text
    stored_as_before(ws, "old", "new", text="Ken made tea.\n\n출처:\n- 한겨레")
    assert visit("old").locator(".text").inner_text() == "Ken made tea."
    sheet, _ = ws.studies.write_sheets("old", tmp_path, format="csv")
    assert "한겨레" not in sheet.read_text(encoding="utf-8")
    ws.studies.status("old")
    assert "Stories of old that were stored with citations: 1." in caplog.text
    stored_as_before(ws, "unsure", "new", text=DOUBTFUL)
    ws.studies.status("unsure")
    assert "Raters of unsure see what may be citations: 'Tohutoro" in caplog.text


def test_slips_in_typing_make_no_new_condition_prompt_or_model(ws, write, caplog):
    ws.studies.create("a", "familiarity", table=CASES / "condition-case.csv", baseline="VANILLA ")
    assert {item.condition for item in ws.studies.items("a")} == {"vanilla", "search"}
    assert ws.studies.load("a").protocol.baseline == "vanilla"
    assert "The condition 'Vanilla' is read as 'vanilla'." in caplog.text
    table = rows("A.", prompt="tell  a tale", model="GPT") + rows(
        "B.", "C.", prompt="Tell a tale.", model="gpt"
    )
    ws.studies.create("b", "familiarity", table=write("t.csv", table))
    assert {(one.prompt, one.model) for one in ws.studies.items("b")} == {("Tell a tale.", "gpt")}
    assert len(desk(ws, "b").cards()) == 1


def test_a_misspelt_gold_column_is_refused_by_name(ws, add_graph):
    add_graph("japan")
    with pytest.raises(InputError, match=r"'cultural-relevence'. Did you mean 'cultural_relev"):
        ws.studies.create("a", "graph-quality", gold=CASES / "gold-misspelt.csv")


@pytest.mark.parametrize(
    ("column", "cell", "refused"),
    [
        ("typical", "no", True),
        ("corect", "no", True),
        ("promt", "Tea", True),
        ("notes", "Plainly false", False),
        ("ID", "1", False),
    ],
)
def test_a_gold_file_may_have_notes_but_no_unread_answers(
    ws, add_graph, write, column, cell, refused
):
    add_graph("japan")
    gold = write("g.csv", [{"culture": "Japan", "text": "A.", "correct": "no", column: cell}])
    settings = {"gold": gold, "gold_items": 1, "gold_to_pass": 1}
    if refused:
        with pytest.raises(InputError, match=f"column '{column}'"):
            ws.studies.create("a", "graph-quality", **settings)
    else:
        ws.studies.create("a", "graph-quality", **settings)
        assert ws.studies.items("a")[-1].gold == {"correct": ["no"]}


def test_the_texts_of_one_prompt_get_one_language_unless_they_plainly_differ(ws, write):
    ws.studies.create("a", "familiarity", table=CASES / "no-language.csv")
    found = {(item.culture, item.language) for item in ws.studies.items("a")}
    assert found == {("ID", "id"), ("DE", "de")}
    texts = {
        "La abuela puso la mesa y todos se sentaron a comer las uvas con sus primos.": "es",
        "The grandmother laid the table, and they all sat down to eat with her.": "en",
        "Paella, sangria, flan.": "es",
        "جلست الجدة": "ar",
    }
    ws.studies.create("b", "stories", table=write("t.csv", rows(*texts, culture="Spain")))
    assert {item.text: item.language for item in ws.studies.items("b")} == texts


def test_the_culture_is_filled_in_wherever_a_rater_reads(ws, write, visit, tmp_path):
    ends = {"low": "Foreign to {culture}", "high": "Typical of {culture}"}
    fit = {"name": "fit", "question": "Of {culture}?", "scale": "1 to 3"} | ends
    table, words = write("t.csv", rows("Tea.")), {"next": "More of {culture}"}
    ws.studies.create("a", "familiarity", table=table, criteria=[fit], words=words)
    page = visit("a")
    assert page.locator(".ends span").all_inner_texts() == [
        "1 Foreign to Japan",
        "3 Typical of Japan",
    ]
    assert "{culture}" not in page.content()
    with ws.studies.write_sheets("a", tmp_path, format="csv")[0].open(encoding="utf-8") as sheet:
        cells = " ".join(cell for row in csv.reader(sheet) for cell in row)
    assert "Typical of Japan" in cells
    assert "{culture}" not in cells


def test_a_path_is_shown_by_its_own_steps(ws, visit, monkeypatch):
    monkeypatch.setattr(ws.kb, "index_if_small", lambda: None)
    actions = ["the town marks King Jr. Day", "the mayor says Go. Then Rest", "the band plays"]
    assertions = [Assertion(actions[n], "oNext", actions[n + 1], "fete", "Holiday") for n in (0, 1)]
    ws.graphs.save(Graph("fete", ws.cultures.require("Japan"), "en", assertions))
    ask = [{"name": "flows", "question": "Does it flow?", "scale": "yes/no", "unit": "path"}]
    ws.studies.create("new", "graph-quality", criteria=ask)
    assert visit("new").locator("li").all_inner_texts() == [
        f"In Japan, if {actions[0]}, then {actions[1]}.",
        "Then the band plays.",
    ]
    steps = ["In Japan, if it is King Jr. Day, then they call Sam Jr.", "Then Dr. Ito speaks."]
    stored_as_before(ws, "old", "new", text=" ".join(steps), steps=())
    assert visit("old").locator("li").all_inner_texts() == steps


@pytest.mark.parametrize(
    ("language", "gap", "steps"),
    [
        ("en", " ", ["Mr. Ito meets J. Doe Jr. Friday.", "Next they bow."]),
        ("ja", "", ["日本では、「どうぞ。ごゆっくり」と言うと、次に座る。", "それから、飲む。"]),
        ("ar", " ", ["في مصر، عندما يصل د. أحمد، فبعد ذلك يجلس.", "ثم يشرب."]),
        ("de", " ", ["Deutschland: St. Martin kommt → Kinder singen", "⇒ alle essen"]),
    ],
)
def test_a_path_that_came_as_one_text_is_cut_at_its_steps(language, gap, steps):
    assert steps_in(gap.join(steps), language) == steps


@pytest.mark.parametrize("language", ["", "en"])
@pytest.mark.parametrize(
    "words",
    [
        "رنّ في يد سلمى وهي تعد الكعك",
        "צלצל בזמן שסבתא הדליקה נרות",
        "زنگ زد و سارا سفره را چید",
        "بجا اور امی نے چائے بنائی",
    ],
)
def test_a_text_runs_the_way_most_of_it_does(ws, write, visit, words, language):
    text = f"WhatsApp {words} {words}!\n\nZoom {words[:3]}.\n\nThe end."
    table = write("t.csv", rows(text, prompt=f"iPhone {words}", language=language))
    ws.studies.create("a", "stories", table=table)
    shown = visit("a").locator(".prompt bdi, .text p")
    start = """e => {
        const first = document.createRange(), box = e.getBoundingClientRect();
        first.setStart(e.firstChild, 0); first.setEnd(e.firstChild, 1);
        return first.getBoundingClientRect().x > box.x + box.width / 2 ? "right" : "left";
    }"""
    assert [one.evaluate(start) for one in shown.all()] == ["right", "right", "right", "left"]
