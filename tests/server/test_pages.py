"""The front page, a culture's page, the search, corrections and runs, in a real browser."""

import html
import re
import shlex
from dataclasses import replace

import guide_writer
import httpx2
import pytest
import typer
import writer
from browsing import KEY, MARKUP, PHONE, SMALL_PHONE
from made_up_runs import answers, run_of
from sample_graphs import tea_graph
from serving import served

import folkways
from folkways.cli import app
from folkways.evaluation.records import Evidence
from folkways.evaluation.storage import RunStore
from folkways.graph.model import Assertion, Graph
from folkways.server.guards import Access

expect = pytest.importorskip("playwright.sync_api").expect
with_guides = pytest.mark.usefixtures("bundled")  # a search of them all takes seconds

KNOCKS, OPENS = "يطرق الضيف الباب", "يفتح المضيف الباب"
SHARBAT = "At Egyptian weddings, guests drink sharbat, a sweet rose syrup."
LAZY = "Egyptians are lazy people who drink too much as wedding guests."
SAUNA = "In Estonia, families heat the smoke sauna on Saturday evenings."
FACTS = [SHARBAT, LAZY, f"Guests at weddings drink tea. {MARKUP}"]
BENCHMARK = "mcq:cultures=Japan+Egypt+Indonesia+Peru+Mexico+Ethiopia,language=native"


def documents(ws, culture, texts, **fields):
    cultures = (ws.cultures.require(culture),)
    return [folkways.Document(text=text, cultures=cultures, **fields) for text in texts]


@pytest.fixture
def filled(tmp_path):
    with folkways.Workspace(tmp_path / "my customs") as ws:
        notes = documents(ws, "Egypt", FACTS, address="javascript:void(0)")
        ws.kb.replace("notes", notes + documents(ws, "Estonia", [SAUNA]))
        ws.graphs.save(tea_graph())
        knocking = [Assertion(KNOCKS, "oNext", OPENS, "hosting")]
        ws.graphs.save(Graph("shay", ws.cultures.require("Egypt"), "ar", knocking))
        evidence = (Evidence(text=SHARBAT, source="notes", kind="fact", id=notes[0].id),)
        grounded = [replace(r, evidence=evidence) for r in answers("AAAB", "AAAA", strategy="kb")]
        records = answers("ABBA", "AAAA") + grounded
        RunStore(ws.db).save(run := replace(run_of(records), benchmark=BENCHMARK))
        RunStore(ws.db).keep(run.id, records)
        yield ws


@pytest.fixture
def url(filled):
    with served(filled, access=Access(key=KEY)) as url:
        yield url


def search(page, query):
    page.get_by_role("search").get_by_label("Search").fill(query)
    with page.expect_navigation():
        page.get_by_role("button", name="Search").click()


def amend(document, button, text=None):
    document.locator(".amend summary").click()
    if text:
        document.get_by_label("What it should say").fill(text)
    with document.page.expect_navigation():
        document.get_by_role("button", name=button).click()


def commands_on(url):
    page = httpx2.get(url, timeout=120).text
    found = re.findall(r"<code>(folkways [^<]*)</code>", page)
    return [shlex.split(html.unescape(command))[1:] for command in found]


def every_page(ws):
    sharbat = documents(ws, "Egypt", [SHARBAT])[0]
    return [
        *("/", "/cultures/KE", "/cultures/EE", "/search?query=sauna+Estonia", "/explore", "/ask"),
        *("/knowledge", "/source?name=notes", "/corrections", f"/documents/{sharbat.id}"),
        *("/runs", f"/runs/{ws.runs.list()[0].id}"),
    ]


@with_guides
def test_the_front_page_maps_the_world_and_leads_to_a_guide_by_situation(visit):
    page = visit("/")
    for code, depth in {"KE": "covered", "JP": "graphed", "EE": "thin", "LS": "none"}.items():
        expect(page.locator(f".world a[href$={code}]")).to_have_class(depth)
    page.locator(".world a[href$=KE]").click()
    page.get_by_label("Situations").get_by_role("link", name="weddings").click()
    expect(page.get_by_role("heading", name="weddings")).to_be_in_viewport()
    expect(page.locator("section:target .statement").first).to_contain_text("Kenya")
    expect(page.locator(".gap")).to_have_count(0)


def test_a_cultures_page_has_its_graphs_and_sources(visit):
    page = visit("/cultures/Egypt")
    expect(page.get_by_role("region", name="Graphs")).to_contain_text("shay")
    page.get_by_role("region", name="Sources").get_by_role("link", name="notes").click()
    expect(page.locator("main")).to_contain_text(SHARBAT)
    expect(page.locator("main")).to_contain_text("screen leaves out 1 document")
    assert not {LAZY, SAUNA} & set(page.locator(".wording").all_text_contents())


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("Estonia", "Coverage of Estonia is thin: 1 document"),
        ("Lesotho", "Nothing is known about Lesotho yet"),
        ("weddings in Lesotho", "Nothing is known about Lesotho yet"),
        ("Okinawa", "answered from the guide to Japan"),
    ],
)
@with_guides
def test_a_thin_or_absent_culture_says_so(visit, query, said):
    search(page := visit("/"), query)
    expect(page.locator(".gap")).to_contain_text(said)
    expect(page.locator(".gap")).to_contain_text("folkways guide write")


@with_guides
def test_a_misspelt_culture_is_offered_and_never_guessed(visit):
    search(page := visit("/"), "Keyna")
    page.locator(".lede").get_by_role("link", name="Kenya").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Kenya")
    page.goto("/search?query=Keyna weddings")
    expect(page.locator(".lede")).to_contain_text("In Kenya. Showing results for Kenya weddings.")


def test_a_word_that_is_also_a_code_or_a_name_is_searched_for(stocked):
    roast, gin = "Families roast a turkey, as few in Kenya do.", "Guests drink gin."
    stocked.kb.replace("feasts", documents(stocked, "Canada", [roast, gin]))
    with served(stocked) as url:

        def searched(query, culture=""):
            return httpx2.get(f"{url}/search", params={"query": query, "culture": culture})

        for word, code in {"gin": "GN", "in": "IN", "Can": "CA", "pan": "PA"}.items():
            assert f'Did you mean <a href="/cultures/{code}">' in searched(word).text
        assert gin in searched("gin").text
        assert roast in searched("turkey", "CA").text
        assert 'Did you mean <a href="/cultures/TR">' in searched("turkey", "CA").text
        names = {
            "GIN": "GN",
            "uk": "GB",
            "日本": "JP",
            "Turkey": "TR",
            "kenya": "KE",
            "japon": "JP",
        }
        for name, code in names.items():
            assert searched(name, "CA").headers["location"] == f"/cultures/{code}"
        assert searched("turkey").headers["location"] == "/cultures/TR"


@with_guides
def test_every_page_has_the_search_and_the_way_back_and_fits_a_phone(visit, filled):
    page = visit("/", SMALL_PHONE)
    for path in every_page(filled):
        policy = page.goto(path).headers["content-security-policy"]
        assert "unsafe" not in policy
        assert page.evaluate("document.documentElement.scrollWidth") == 340, path
        expect(page.get_by_label("Pages").get_by_role("link", name="Runs")).to_be_in_viewport()
        search(page, "lesotho")
        expect(page.get_by_role("heading", level=1)).to_have_text("Lesotho")


@pytest.mark.parametrize("scripts", [True, False])
@with_guides
def test_a_hit_leads_to_its_statement_and_marks_it(visit, scripts):
    search(page := visit("/cultures/KE", java_script_enabled=scripts), "bride price")
    hit = page.get_by_label("Results").locator(".wording a").first
    text = hit.text_content()
    assert "Kenya" in text
    hit.click()
    expect(page.locator(":target .wording")).to_have_text(text)
    expect(page.locator(":target")).to_be_in_viewport()
    expect(page.locator(":target")).not_to_have_css("background-color", "rgba(0, 0, 0, 0)")


@with_guides
def test_the_marked_statement_is_in_view_before_the_script_comes_and_stays_put(visit):
    page = visit("/cultures/KE", PHONE)
    id_ = page.locator(".statement").nth(200).get_attribute("id")
    held = []
    page.route("**/site.js", lambda route: held.append(route))
    with page.expect_request("**/site.js"):
        page.goto(f"/cultures/Kenya#{id_}", wait_until="commit")
    expect(marked := page.locator(":target")).to_be_in_viewport()
    before = marked.bounding_box()
    held[0].continue_()
    page.wait_for_load_state()
    assert marked.bounding_box() == before


@with_guides
def test_a_guide_starts_on_a_phones_first_screen_and_its_command_can_be_copied(visit):
    page = visit("/cultures/KE", PHONE, permissions=["clipboard-read", "clipboard-write"])
    expect(page.get_by_label("Situations")).to_be_in_viewport(ratio=1)
    page.get_by_text("How to add one").click()
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()").startswith("folkways extract KE --model")


def test_a_guide_in_arabic_reads_from_the_right_and_is_not_said_to_lack_what_it_has(
    visit, filled, tmp_path
):
    file = tmp_path / "guide.csv"
    file.write_text(f"culture,language,situation,text\nEritrea,ar,الضيافة,Bob {KNOCKS}\n", "utf-8")
    filled.guides.import_(file, index=False)
    page = visit("/cultures/ER")
    expect(page.locator(".statement")).to_have_css("direction", "rtl")
    expect(page.locator("main")).not_to_contain_text("hosting")


def test_a_hit_from_your_own_guide_is_marked_too(visit, filled, tmp_path):
    file = tmp_path / "guide.csv"
    file.write_text("culture,text\nLesotho,Elders  wear a seanamarena blanket at weddings.\n")
    filled.guides.import_(file, index=False)
    page = visit("/search?query=seanamarena")
    page.locator(".wording a").first.click()
    expect(page.locator(":target")).to_contain_text("seanamarena")


def test_a_hit_deep_in_a_source_is_on_the_page_that_opens(visit, filled):
    texts = [f"Shop number {n} opens at dawn." for n in range(120)]
    filled.kb.replace("shops", documents(filled, "Estonia", [*texts, "Shops sell kohuke bars."]))
    page = visit("/search?query=kohuke")
    page.locator(".wording a").first.click()
    expect(page.locator(":target")).to_contain_text("kohuke")
    page.get_by_role("link", name="Previous").click()
    expect(page.locator(".wording").first).to_have_text(texts[50])


def test_a_hit_from_a_graph_reads_in_its_direction_and_leads_to_its_arrow(visit):
    page = visit(f"/search?query={KNOCKS}&culture=EG")
    page.locator("li[dir=rtl]").get_by_role("link", name="graph:shay").first.click()
    expect(page.locator(".arrow.lit")).to_have_attribute("data-head", KNOCKS)


@with_guides
def test_a_near_spelling_finds_the_rite_even_from_another_cultures_page(visit, filled):
    rite = "In Japan, a couple share three cups of sake in the san-san-kudo rite."
    filled.kb.replace("rites", documents(filled, "Japan", [rite]))
    search(page := visit("/cultures/EE"), "sansankudo")
    expect(page.locator(".lede")).to_contain_text("Showing results for san-san-kudo")
    assert page.locator(".wording").all_text_contents() == [rite]


def test_the_table_of_coverage_can_be_filtered_and_keeps_its_headings(visit, filled):
    codes = "AL AM BW CV DJ ER GA GE GM GY IS JM KM LT LU LV MD ME MN MV NA PA QA SB SI SR".split()
    filled.kb.replace("tea", [documents(filled, code, ["Tea is served."])[0] for code in codes])
    page = visit("/knowledge")
    page.get_by_role("region", name="Coverage").evaluate("box => box.scrollTo(0, 9999)")
    expect(page.locator(".heat tbody tr").first).not_to_be_in_viewport()
    expect(page.get_by_role("columnheader", name="Food")).to_be_in_viewport()
    page.get_by_label("Filter").fill("eston")
    expect(page.locator(".heat tbody th:visible")).to_have_text(["Estonia"])


@with_guides
def test_a_statement_is_corrected_hidden_and_restored_where_it_stands(visit, filled):
    page = visit("/cultures/KE", java_script_enabled=False)
    statement = page.locator(".statement").nth(200)
    id_, was = statement.get_attribute("id"), statement.locator(".wording").text_content()
    amend(statement, "Save the correction", now := "In Kenya, guests bring a zorbleberry.")
    expect(statement).to_be_in_viewport()
    expect(statement.locator(".wording")).to_have_text(now)
    assert filled.search("zorbleberry", "Kenya")[0].id == id_
    amend(statement, "Hide")
    expect(statement.locator(".struck")).to_have_text(was)
    assert id_ not in [hit.id for hit in filled.search(was, "Kenya")]
    amend(statement, "Restore")
    assert not filled.kb.corrections.list()


def test_a_hidden_hit_leaves_the_results_and_can_be_undone(visit):
    page = visit("/search?query=sharbat+rose+syrup&culture=EG")
    hit = page.locator(".document", has_text=SHARBAT)
    amend(hit, "Hide")
    expect(hit).to_have_count(0)
    page.get_by_role("status").get_by_role("button", name="Restore").click()
    expect(hit).to_be_visible()


@with_guides
def test_undoing_a_change_comes_back_to_its_statement(visit):
    page = visit("/cultures/KE")
    amend(statement := page.locator(".statement").nth(200), "Hide")
    with page.expect_navigation():
        page.get_by_role("status").get_by_role("button", name="Restore").click()
    expect(statement.locator(".wording:not(.struck)")).to_be_in_viewport()


def test_a_refused_correction_keeps_what_was_typed(visit):
    page = visit("/source?name=notes&culture=EE")
    amend(page.locator(".document"), "Save the correction", long := "Saunas are hot. " * 200)
    expect(page.get_by_role("alert")).to_contain_text("Shorten")
    expect(page.get_by_label("What it should say")).to_have_value(long)
    page.get_by_label("What it should say").fill("Estonians are lazy people.")
    page.get_by_role("button", name="Save the correction").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("notes")
    expect(page.get_by_role("status")).to_contain_text("screen holds the new text back")
    page.get_by_role("link", name="All corrections").click()
    expect(page.locator(".struck")).to_have_text(SAUNA)


@pytest.mark.parametrize("back", ["//example.org/a", "https://example.org//a", "/\\example.org"])
def test_a_correction_leads_back_to_this_server_alone(stocked, back):
    form = {"id": next(stocked.kb.documents()).id, "action": "hide", "back": back}
    with served(stocked) as url:
        location = httpx2.post(f"{url}/corrections", data=form).headers["location"]
    assert re.match(r"/[^/\\]", location)


def test_another_site_cannot_hide_anything(stocked):
    form = {"id": next(stocked.kb.documents()).id, "action": "hide"}
    with served(stocked) as url:
        sent = httpx2.post(f"{url}/corrections", data=form, headers={"Origin": "http://a.example"})
    assert sent.status_code == 403
    assert not stocked.kb.corrections.list()


def test_a_read_only_copy_offers_no_corrections(stocked, tmp_path):
    with stocked.copy(tmp_path / "copy") as copy, served(copy) as url:
        page = httpx2.get(f"{url}/search?query=sharbat in Egypt").text
        assert "read-only copy" in httpx2.get(f"{url}/cultures/EG").text
    assert "rose syrup" in page
    assert "Hide" not in page


def test_a_runs_report_leads_back_and_to_its_evidence(visit, url, filled):
    page = visit("/runs")
    expect(page.locator(".run")).to_contain_text("75.0%")
    page.get_by_role("link", name="mcq").click()
    expect(page.get_by_role("heading", name="Scores")).to_be_visible()
    page.locator(".flip summary").first.click()
    page.get_by_role("link", name="Hide or correct").first.click()
    amend(page.locator(".document"), "Hide")
    assert [one.original for one in filled.kb.corrections.list()] == [SHARBAT]
    (run,) = httpx2.get(f"{url}/api/runs", auth=("", KEY)).json()
    report = httpx2.get(f"{url}/api/runs/{run['id']}", auth=("", KEY)).json()
    assert [result["accuracy"] for result in report["results"]] == [0.5, 0.75]
    page.goto(f"/runs/{run['id']}")
    page.get_by_role("link", name="Cultures").click()
    expect(page.locator(".world")).to_be_visible()


def test_text_stays_text(visit, filled):
    filled.kb.replace(MARKUP, documents(filled, "Estonia", [MARKUP], topic=MARKUP, licence=MARKUP))
    filled.kb.correct(documents(filled, "Estonia", [SAUNA])[0].id, MARKUP)
    page = visit("/")
    searched = f"/search?query=guests drink tea {MARKUP}&culture=EG"
    for path in (searched, "/cultures/EE", "/knowledge", f"/source?name={MARKUP}", "/corrections"):
        page.goto(path)
        assert MARKUP in page.locator("main").text_content()
        assert not page.locator(".injected, [href^=javascript]").count()


def test_the_commands_for_an_absent_culture_fill_its_page(filled, server, cli):
    server.answer = guide_writer.reply
    with served(filled, "openai:first", "openai:second", base_url=server.url) as url:
        write, check, extract = commands_on(f"{url}/cultures/LS")
        assert cli(*write).code == 0
        assert "not checked yet" in httpx2.get(f"{url}/cultures/LS").text
        assert cli(*check).code == 0
        server.answer = writer.write
        assert cli(*extract, "--subtopic", "breakfast", "--depth", "0").code == 0
        assert commands_on(f"{url}/cultures/LS") == []
        page = httpx2.get(f"{url}/cultures/LS").text
    assert "doubted by the checker" in page
    assert "in the north" not in page
    assert "lesotho-en" in page


@pytest.mark.parametrize("name", ["River folk", "水辺の民"])
def test_a_group_that_only_documents_name_is_defined_before_a_command_is_shown(
    visit, filled, server, cli, name
):
    group = filled.cultures.label(name)
    filled.kb.replace("boats", [folkways.Document(text="Boats are blessed.", cultures=group)])
    page = visit(f"/search?query={name}")
    expect(page.locator(".command")).to_have_count(1)
    expect(page.locator(".command p code")).to_have_text(str(file := filled.path / "folkways.toml"))
    with file.open("a", encoding="utf-8") as settings:
        settings.write(page.locator(".command > code").inner_text())
    server.answer = guide_writer.reply
    with folkways.Workspace(filled.path) as ws, served(ws, "openai:a", base_url=server.url) as url:
        write, *_ = commands_on(f"{url}/cultures/{group[0].code}")
    assert cli(*write, "--situation", "greetings").code == 0


def test_the_commands_that_need_no_model_work_as_written(filled, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    filled.kb.hide(next(filled.kb.documents()).id)
    with served(filled) as url:
        httpx2.get(f"{url}/knowledge", timeout=120)
        filled.kb.replace("new", documents(filled, "Peru", ["Lunch is the main meal."]))
        (index,), (export,) = (commands_on(url + path) for path in ("/knowledge", "/corrections"))
        assert cli(*index).code == cli(*export).code == 0
        assert commands_on(f"{url}/knowledge") == []
        assert "hide" in (tmp_path / "corrections.csv").read_text()
        *_, starter = commands_on(f"{url}/cultures/GR")
    assert starter[:3] == ["graph", "starter", "GR"]


def test_every_command_on_an_empty_site_is_whole_and_names_the_workspace(ws, monkeypatch):
    monkeypatch.chdir(ws.path)
    paths = ["/", "/search?query=tea", "/cultures/KE", "/explore", "/ask", "/knowledge", "/runs"]
    with served(ws, plugins=["json", "own.py"]) as url:
        found = [commands_on(url + path) for path in paths]
    assert all(found)
    for words in (words for page in found for words in page):
        assert words[:4] == ["--plugin", "json", "--plugin", str(ws.path / "own.py")]
        assert str(parsed(words[4:])["workspace"]) == str(ws.path)


def parsed(words):
    """The parameters of a command line, which must have no unknown or missing part."""
    command = typer.main.get_command(app)
    while hasattr(command, "commands"):
        command, words = command.commands[words[0]], words[1:]
    return command.make_context("folkways", list(words)).params


def test_a_message_for_the_terminal_is_completed_for_the_page(ws):
    with served(ws, "ollama:small") as url:
        page = httpx2.get(f"{url}/runs/abc", headers={"Accept": "text/html"})
    assert page.status_code == 404
    assert f"--model ollama:small --workspace {ws.path}</code>" in page.text


def test_a_wrong_address_is_a_page_that_says_so(http):
    page = http.get("/cultures/Keyna", headers={"Accept": "text/html"})
    assert page.status_code == 404
    assert "Did you mean &#39;Kenya&#39;" in page.text
    assert "no page at this address" in http.get("/nope", headers={"Accept": "text/html"}).text
