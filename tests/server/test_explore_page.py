"""The Explore page, in a real browser."""

import re
import shlex
import shutil
import time
from dataclasses import replace
from functools import partial
from itertools import pairwise
from urllib.parse import urlencode

import httpx2
import pytest
from browsing import KEY, LAPTOP, MARKUP, PHONE, SMALL_PHONE, TABLET
from conftest import QUIET_BROWSER
from loopback import ChatServer, Handler, Response
from sample_graphs import ENTERS, SHOES, SIPS, TEA, tea_graph
from serving import served
from starlette.datastructures import Headers
from starlette.responses import StreamingResponse
from writer import write

import folkways
from folkways.cultures import Culture
from folkways.graph.model import Assertion, Graph, Merge, Verdict
from folkways.graph.starters import STARTERS
from folkways.grounding.web.engines import Wikipedia
from folkways.knowledge.documents import document_id
from folkways.knowledge.taxonomy import Taxonomy
from folkways.server.guards import Access

expect = pytest.importorskip("playwright.sync_api").expect

KNOCKS, OPENS, POURS = "يطرق الضيف الباب", "يفتح المضيف الباب", "يصب المضيف الشاي"
PAIR = "/explore?graph=tea&beside=shay&subtopic=hosting"
MODEL = "openai:test"


def chain(*actions, subtopic="hosting"):
    first, *rest = (Assertion(head, "xNext", tail, subtopic) for head, tail in pairwise(actions))
    return [first, *(replace(one, step="forward") for one in rest)]


def feast(ws):
    """More stories and more assertions than a page shows."""
    short = [
        chain(f"a cook stirs pot {n}", f"pot {n} boils", subtopic="feasts") for n in range(460)
    ]
    long = [
        chain(*(f"guest {n} eats course {step}" for step in range(8)), subtopic="feasts")
        for n in range(14)
    ]
    assertions = [one for own in (*long[:13], *short, long[13]) for one in own]
    return Graph("feast", ws.cultures.require("Spain"), "en", [*chain("a", "b"), *assertions])


def fill(ws):
    egypt, peru = ws.cultures.require("Egypt"), ws.cultures.require("Peru")
    odd = chain(MARKUP, "next", "last", subtopic=MARKUP)
    odd[0] = replace(odd[0], topic=MARKUP, model=MARKUP)
    passage = {"text": MARKUP, "source": MARKUP, "address": "javascript:void(0)"}
    verdicts = {odd[0].edge: Verdict("supported", MARKUP, (passage,))}
    merges = [Merge(MARKUP, "next", 1, "text")]
    ws.graphs.save(tea_graph())
    ws.graphs.save(tea_graph(name="ocha", language="ja"))
    ws.graphs.save(Graph("shay", egypt, "ar", chain(KNOCKS, OPENS, POURS)))
    cups = [f"the host pours cup {number}" for number in range(9)]
    ws.graphs.save(Graph("visits", egypt, "en", chain(*cups) + chain(cups[0], cups[-1])))
    ws.graphs.save(Graph(MARKUP, peru, "en", odd, merges, verdicts=verdicts))
    ws.graphs.save(feast(ws))
    return ws


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with (
        folkways.Workspace(tmp_path_factory.mktemp("site")) as ws,
        served(fill(ws), access=Access(key=KEY)) as url,
    ):
        yield url, ws


@pytest.fixture
def url(site):
    return site[0]


@pytest.fixture
def own(ws, server, browser, visit):
    """Opens a page of the workspace `ws`, which a test may change."""
    server.answer = write
    with served(ws, MODEL, base_url=server.url) as url:
        yield partial(visit, url=url)
        for context in browser.contexts:  # before its server stops
            context.close()


def document(ws, graph, kind, words):
    stored = ws.kb.documents(source=f"graph:{graph}", kind=kind)
    return next(one for one in stored if words in one.text)


def link_to(found, **more):
    graph = found.source.removeprefix("graph:")
    return "/explore?" + urlencode({"graph": graph, "at": found.id, **more})


def card(page):
    return page.get_by_role("complementary")


def choose(page, **choices):
    for name, value in choices.items():
        page.select_option(f".picker [name={name}]", value)
    with page.expect_navigation():
        page.get_by_role("button", name="Show").click()


def shown(page):
    names = page.locator(".pane h2").all_inner_texts()
    languages = page.locator(".pane > header .facts > :first-child").all_inner_texts()
    return [f"{name} in {language}" for name, language in zip(names, languages, strict=True)]


def overlap(one, other):
    a, b = one.bounding_box(), other.bounding_box()
    sides = ("x", "width"), ("y", "height")
    return all(a[at] < b[at] + b[size] and b[at] < a[at] + a[size] for at, size in sides)


def amend(page, part, button, text=None):
    part.locator(".amend summary").first.click()
    if text:
        part.get_by_role("textbox").fill(text)
    with page.expect_navigation():
        part.get_by_role("button", name=button).click()


def run_the_command(page, cli, start):
    """As it is written on the page, and then load the page again."""
    line = page.locator(".command code", has_text=f"folkways {start}").first.inner_text()
    result = cli(*shlex.split(line)[1:])
    assert result.code == 0, result.err
    page.reload()


def test_pick_a_culture_and_follow_a_story_by_keyboard(visit):
    page = visit("/explore")
    page.get_by_role("combobox", name="Culture", exact=True).press("j")
    with page.expect_navigation():
        page.get_by_role("button", name="Show").press("Enter")
    page.locator(".story > summary").press("Enter")
    expect(page.locator(".told")).to_contain_text("In Japan, if a guest enters a home")
    expect(page.locator(".arrow.lit")).to_have_count(3)
    left = [page.get_by_title(a, exact=True).bounding_box()["x"] for a in (ENTERS, SHOES, TEA)]
    assert left == sorted(set(left))

    arrow = page.locator(".arrow").last
    arrow.press("Enter")
    expect(card(page)).to_contain_text("the guest drinks the tea")
    expect(card(page)).to_contain_text("Written by openai:big")
    page.keyboard.press("Escape")
    expect(card(page)).to_have_count(0)
    expect(arrow).to_be_focused()


def test_an_assertion_shows_its_verdict_even_without_javascript(visit):
    page = visit("/explore?graph=tea&subtopic=gifts", java_script_enabled=False)
    page.locator(".arrow text").click()
    assert "supported" in card(page).inner_text()
    assert "Sweets come wrapped." in card(page).inner_text()


def test_zoom_and_pan(visit):
    page = visit("/explore?graph=tea")
    canvas, box = page.locator(".canvas"), page.get_by_title(TEA, exact=True)
    fitted = box.bounding_box()
    page.get_by_label("Zoom in").click()
    canvas.press("+")
    zoomed = box.bounding_box()
    assert zoomed["width"] == pytest.approx(fitted["width"] * 1.25**2, rel=0.02)
    box.hover()
    page.mouse.down()
    page.mouse.move(zoomed["x"] - 50, zoomed["y"] + 10, steps=3)
    page.mouse.up()
    assert box.bounding_box()["x"] < zoomed["x"] - 50
    page.get_by_role("button", name="Fit").click()
    assert box.bounding_box() == pytest.approx(fitted, abs=1)


def test_two_cultures_stand_side_by_side_each_in_its_own_direction(visit):
    page = visit(PAIR)
    japan, egypt = (board.bounding_box() for board in page.locator(".board").all())
    assert japan["y"] == egypt["y"]
    first, second = (page.get_by_title(a, exact=True).bounding_box() for a in (KNOCKS, OPENS))
    assert egypt["x"] < second["x"] < first["x"] < egypt["x"] + egypt["width"] - first["width"]
    links = [link.get_attribute("href") for link in page.locator(".pane h2 a").all()]
    assert links == ["/cultures/JP", "/cultures/EG"]
    page.goto("/explore?graph=tea&beside=shay&subtopic=gifts")
    expect(page.get_by_text("This graph has nothing on gifts")).to_be_visible()


@pytest.mark.parametrize("scripts", [True, False])
def test_after_back_the_lists_name_the_graph_below_them(visit, scripts):
    page = visit("/explore?graph=tea", java_script_enabled=scripts)
    choose(page, culture="EG", subtopic="gifts")
    page.go_back()
    assert shown(page) == ["Japan in English"]
    expect(page.locator(".picker [name=culture]")).to_have_value("JP")
    expect(page.locator(".picker [name=subtopic]")).to_have_value("hosting")


def test_and_so_they_do_from_the_back_forward_cache(browser, ws, monkeypatch):
    """Some browsers keep a page there in spite of `no-store`. Chromium has to be let to."""
    monkeypatch.setattr("folkways.server.guards.SAFE_HEADERS", Headers())
    caching = browser.browser_type.launch(
        executable_path=shutil.which("chromium"),
        args=QUIET_BROWSER,
        ignore_default_args=["--disable-back-forward-cache"],
    )
    ws.graphs.save(tea_graph())
    with served(ws) as url, caching, caching.new_page() as page:
        page.goto(f"{url}/explore")
        page.evaluate("addEventListener('pageshow', (event) => (window.cached = event.persisted))")
        choose(page, subtopic="gifts")
        page.go_back(wait_until="commit")
        assert page.evaluate("window.cached")
        assert page.evaluate("document.querySelector('[name=subtopic]').value") == "hosting"


@pytest.mark.parametrize(
    ("first", "second", "choices", "after"),
    [
        ("tea", "ocha", {"culture": "EG"}, ["Egypt in English", "Egypt in Arabic"]),
        ("ocha", "tea", {"culture": "EG"}, ["Egypt in Arabic", "Egypt in English"]),
        ("tea", "ocha", {"culture": "PE"}, ["Peru in English"]),
        ("tea", "shay", {"culture": "PE"}, ["Peru in English", "Egypt in Arabic"]),
        ("tea", "visits", {"culture": "EG"}, ["Egypt in English"]),
        ("tea", "", {"culture": "PE", "beside": "ocha"}, ["Peru in English", "Japan in Japanese"]),
        ("tea", "ocha", {"subtopic": "gifts"}, ["Japan in English", "Japan in Japanese"]),
    ],
)
def test_a_second_graph_follows_the_culture_unless_it_was_chosen_apart(
    visit, first, second, choices, after
):
    page = visit(f"/explore?graph={first}&beside={second}")
    choose(page, **choices)
    assert shown(page) == after


@pytest.mark.parametrize("size", [LAPTOP, (1000, 560), TABLET, PHONE, (844, 390)])
@pytest.mark.parametrize("path", ["/explore?graph=tea", PAIR])
def test_a_card_covers_no_drawing_and_its_arrow_stays_in_view(visit, path, size):
    page = visit(path, size)
    for pane in page.locator(".pane").all():
        label = pane.locator(".arrow text").last
        label.click()
        expect(card(page).locator("header")).to_be_in_viewport()
        expect(label).to_be_in_viewport(ratio=0.9)
        assert not any(overlap(card(page), board) for board in page.locator(".board").all())


@pytest.mark.parametrize("scripts", [True, False])
def test_on_a_phone_a_story_is_a_list_of_steps_that_lead_to_their_cards(visit, scripts):
    page = visit("/explore?graph=tea", PHONE, java_script_enabled=scripts)
    steps = page.locator(".story ol > li")
    expect(steps.locator("a")).to_have_text([ENTERS, SHOES, TEA, SIPS])
    expect(steps.locator("small")).to_have_text(["they do next"] + ["another does next"] * 2)
    expect(steps.first).to_be_in_viewport()
    assert steps.last.bounding_box()["y"] < page.locator(".board").bounding_box()["y"]
    page.get_by_role("link", name="Go to the drawing").click()
    expect(page.locator(".canvas")).to_be_in_viewport(ratio=0.9)

    page.locator(".others").get_by_role("link", name=TEA).click()
    expect(card(page)).to_contain_text("First generation")
    steps.last.click()
    expect(card(page)).to_contain_text("Asked what happens next")
    expect(card(page).locator(".sentence")).to_be_in_viewport()


@pytest.mark.parametrize("size", [LAPTOP, PHONE])
def test_closing_a_card_leads_back_to_the_step_that_opened_it(visit, site, size):
    page = visit(link_to(document(site[1], "tea", "path", SIPS)), size)
    step = page.locator(".story").get_by_role("link", name=SIPS)
    step.click()
    expect(page.locator(".arrow.lit rect")).to_be_in_viewport()
    card(page).get_by_label("Close").click()
    expect(step).to_be_focused()
    expect(step).to_be_in_viewport()


@pytest.mark.parametrize("scripts", [True, False])
@pytest.mark.parametrize("size", [LAPTOP, PHONE])
def test_a_link_marks_its_arrow_or_story_however_far_down_it_lies(visit, site, size, scripts):
    page = visit("/explore?graph=feast&subtopic=feasts", size, java_script_enabled=scripts)
    assert "guest 13" not in page.content()
    for graph, words in [("feast", "guest 13 eats course 7"), ("shay", POURS)]:
        assertion = document(site[1], graph, "assertion", words)
        page.goto(link_to(assertion, subtopic="hosting"))
        expect(page.locator("h1")).to_have_text(assertion.topic)
        expect(card(page).locator(".sentence")).to_have_text(assertion.text)
        expect(card(page).locator("header")).to_be_in_viewport()
        expect(page.locator(".arrow.lit title")).to_have_text(assertion.text)
        expect(page.locator(".arrow.lit rect")).to_be_in_viewport(ratio=0.9)

        path = document(site[1], graph, "path", words)
        page.goto(link_to(path))
        expect(page.locator(".story[open] .told")).to_have_text(path.text)
        expect(page.locator(".story[open] li").first).to_be_in_viewport()
        expect(page.locator(".arrow.lit title")).to_have_text(list(path.steps))


def test_without_javascript_a_long_arrow_is_found_by_its_label(visit, site, monkeypatch):
    """Even if the page comes slowly: on a phone, the stories that follow it stand above it."""

    def in_two_parts(template, status, context):
        def parts():
            first, *rest = template.render(context).partition('<section class="stories"')
            yield first
            time.sleep(0.5)
            yield from rest

        return StreamingResponse(parts(), status, media_type="text/html")

    monkeypatch.setattr("folkways.server.pages.site.response", in_two_parts)
    long = document(site[1], "visits", "assertion", "cup 0, then the host pours cup 8")
    page = visit(link_to(long), PHONE, java_script_enabled=False)
    expect(page.locator(".arrow.lit rect")).to_be_in_viewport(ratio=0.9)


def test_a_link_keeps_any_subtopic_that_has_its_assertion(visit, site):
    page = visit(link_to(document(site[1], "tea", "assertion", "omiyage"), subtopic="travel"))
    expect(page.locator("h1")).to_have_text("travel")
    page.keyboard.press("Escape")
    expect(card(page)).to_have_count(0)


@pytest.mark.parametrize("at", ["jp-0123456789ab", "not an ID"])
def test_a_link_to_what_is_gone_says_so(visit, at):
    page = visit(f"/explore?graph=tea&at={at}")
    expect(page.get_by_role("status")).to_contain_text("no longer in tea")
    expect(page.locator(".arrow")).to_have_count(4)


def test_every_assertion_of_a_large_subtopic_can_be_reached_on_light_pages(visit, site):
    page = visit("/explore?graph=feast&subtopic=feasts")
    assert len(page.content().encode()) < 1_500_000
    seen = set(page.locator(".sentence").all_text_contents())
    with page.expect_navigation():
        page.get_by_role("link", name="58 more not drawn").click()
    assert len(seen | set(page.locator(".sentence").all_text_contents())) == 558


@pytest.mark.parametrize("size", [LAPTOP, PHONE])
def test_an_assertion_is_hidden_corrected_and_restored_on_its_card(ws, own, size):
    ws.graphs.save(tea_graph())
    sought, other = (document(ws, "tea", "assertion", words) for words in (SHOES, SIPS))
    page = own(link_to(sought), size)
    page.locator(".arrow text").last.click()
    amend(page, card(page), "Hide")
    assert f"changed={other.id}" in page.url
    expect(card(page).locator(".sentence")).to_have_text(other.text)
    expect(card(page).locator(".objection")).to_contain_text("hidden")
    expect(page.locator(".arrow.lit.withheld rect")).to_be_in_viewport()

    page.goto(link_to(other))
    amend(page, card(page), "Save the correction", "The guest waits for the host.")
    page.goto(link_to(other))
    expect(card(page).locator(".objection")).to_contain_text("The guest waits for the host.")
    amend(page, card(page), "Restore")
    expect(card(page).locator(".sentence")).to_have_text(other.text)
    assert not ws.kb.corrections.list()


@pytest.mark.parametrize("size", [LAPTOP, PHONE])
def test_a_stored_story_is_hidden_and_restored_where_it_is_told(ws, own, size):
    ws.graphs.save(tea_graph())
    page = own("/explore?graph=tea", size)
    story = page.locator(".story")
    if size == LAPTOP:
        story.click()
    amend(page, story, "Hide")
    assert [one.id for one in ws.kb.corrections.list()] == [document(ws, "tea", "path", SIPS).id]
    expect(story.locator(".objection")).to_be_in_viewport()
    amend(page, story, "Restore")
    expect(story.locator("li").first).to_be_in_viewport()
    assert not ws.kb.corrections.list()


def test_a_story_that_is_no_document_is_amended_only_through_its_steps(ws, own):
    ws.graphs.save(tea_graph())
    ws.kb.hide(document(ws, "tea", "assertion", SIPS).id)
    page = own("/explore?graph=tea")
    expect(page.locator(".story li")).to_have_count(3)
    expect(page.locator(".story .amend")).to_have_count(0)
    page.goto(link_to(document(ws, "tea", "path", SIPS)))
    expect(page.locator(".story[open] li").last).to_contain_text("hidden")


def test_a_verdicts_passages_are_amended_where_they_are_documents(ws, own):
    asia = tuple(map(ws.cultures.require, ["Japan", "China"]))
    ws.kb.replace("notes", [fact := folkways.Document(text="Sweets come wrapped.", cultures=asia)])
    sources = {fact.text: "notes", "Shops use paper.": "wikipedia", "Boxes are red.": "removed"}
    evidence = tuple({"text": text, "source": source} for text, source in sources.items())
    graph = tea_graph()
    ws.graphs.save(
        replace(graph, verdicts={graph.assertions[1].edge: Verdict("supported", "", evidence)})
    )
    page = own("/explore?graph=tea&subtopic=gifts")
    page.locator(".arrow text").click()
    stored, web, removed = card(page).locator(".passage").all()
    amend(page, stored, "Save the correction", "Sweets come boxed.")
    expect(stored).to_contain_text("Sweets come boxed.")
    amend(page, web, "Hide")
    expect(web).to_contain_text("hidden")
    expect(removed.locator(".amend")).to_have_count(0)
    ids = [fact.id, document_id("Shops use paper.", (), is_web=True)]
    assert [one.id for one in ws.kb.corrections.list()] == ids


def test_with_no_graphs_the_page_points_to_the_guides_and_to_the_starters(
    own, cli, monkeypatch, tmp_path
):
    shutil.copy(STARTERS / "GR-en.jsonl.gz", tmp_path)
    monkeypatch.setattr("folkways.graph.starters.STARTERS", tmp_path)
    page = own("/explore")
    expect(page.get_by_role("link", name="read the guides")).to_have_attribute("href", "/")
    run_the_command(page, cli, "graph starter")
    assert shown(page) == ["Greece in English"]


@pytest.fixture
def two_subtopics(monkeypatch):
    """So that a whole extraction is quick."""
    select = Taxonomy.select
    monkeypatch.setattr(Taxonomy, "select", lambda *arguments: select(*arguments)[:2])


@pytest.mark.parametrize(
    ("path", "command", "culture"),
    [
        ("/explore", "extract", "Japan"),
        ("/explore?culture=Kenya", "extract", "Kenya"),
        ("/explore?culture=Greece", "graph starter", "Greece"),
    ],
)
def test_a_missing_graph_is_made_by_the_command_shown(
    own, cli, two_subtopics, path, command, culture
):
    page = own(path)
    expect(page.locator("h1")).to_contain_text("No graph")
    run_the_command(page, cli, command)
    assert shown(page) == [f"{culture} in English"]


def test_a_culture_with_no_graph_links_to_its_page(visit):
    page = visit("/explore?culture=Kenya")
    expect(page.locator("h1")).to_have_text("No graph of Kenya yet")
    expect(page.get_by_role("link", name="Kenya")).to_have_attribute("href", "/cultures/KE")
    expect(page.locator(".command")).to_have_count(1)


@pytest.mark.parametrize("subtopic", ["lunch", "men's wedding clothes", "university life"])
def test_a_graph_that_can_grow_gets_the_missing_subtopic(ws, own, cli, server, subtopic):
    ws.extract(
        "Kenya", MODEL, base_url=server.url, graph="my own", subtopics=["breakfast"], depth=0
    )
    page = own("/explore?" + urlencode({"graph": "my own", "subtopic": subtopic}))
    run_the_command(page, cli, "extract")
    expect(page.locator(".story").first).to_be_visible()
    assert ws.graphs.names() == ["my own"]


def test_a_shallow_graph_gets_its_stories(ws, own, cli, server):
    ws.extract("Kenya", MODEL, base_url=server.url, subtopics=["breakfast"], depth=0)
    page = own("/explore")
    expect(page.get_by_text("There is no chain")).to_be_visible()
    run_the_command(page, cli, "extract")
    expect(page.locator(".story").first).to_be_visible()


@pytest.mark.parametrize("origin", ["imported", "another model"])
def test_a_graph_that_cannot_grow_gets_one_beside_it(ws, own, cli, server, origin):
    if origin == "imported":
        ws.graphs.save(tea_graph(name="japan-en"))
    else:
        ws.extract("Japan", "openai:other", base_url=server.url, subtopics=["breakfast"], depth=0)
    page = own("/explore?graph=japan-en&subtopic=lunch")
    expect(page.locator(".command")).to_contain_text("it goes into japan-en-2")
    run_the_command(page, cli, "extract")
    page.get_by_role("link", name="See lunch in japan-en-2").click()
    expect(page.locator(".story").first).to_be_visible()


def test_no_command_is_shown_that_extraction_would_refuse(ws, own):
    ws.graphs.save(tea_graph())
    ws.graphs.save(tea_graph(name="folk", culture=Culture("river-folk", "River folk")))
    for query in ("graph=tea&subtopic=kite+fighting", "culture=river-folk&subtopic=lunch"):
        page = own(f"/explore?{query}")
        expect(page.get_by_text("This graph has nothing on")).to_be_visible()
        expect(page.locator(".command")).to_have_count(0)


class Wiki(Handler):
    def do_GET(self):  # noqa: N802
        page = {"title": "Tea", "extract": f"In Japan, {TEA} and {SIPS} slowly, holding the cup."}
        self.send(Response(200, {"query": {"pages": [page]}}))


@pytest.mark.parametrize("source", ["notes", "wikipedia"])
def test_a_graph_is_checked_by_the_command_shown(ws, own, cli, server, monkeypatch, source):
    ws.graphs.save(graph := tea_graph())
    if source == "notes":
        text = "In Japan, a guest sips the green tea that a host has poured."
        ws.kb.replace(source, [folkways.Document(text=text, cultures=(graph.culture,))])
    server.answer = lambda body: "A"
    page = own(link_to(document(ws, "tea", "assertion", SIPS)))
    page.get_by_role("link", name="How to check it").click()
    expect(page.locator(".command")).to_be_in_viewport()
    with ChatServer() as wiki:
        wiki.RequestHandlerClass = Wiki
        monkeypatch.setattr(Wikipedia, "default_url", f"{wiki.url}/api.php")
        run_the_command(own("/explore"), cli, "graph verify")
    page.goto(link_to(document(ws, "tea", "assertion", SIPS)))
    expect(card(page)).to_contain_text("supported")
    expect(card(page).locator(".passage")).to_contain_text(source)
    expect(card(page).locator(".passage .amend")).to_be_visible()


def test_text_stays_text(visit, site):
    links = [link_to(document(site[1], MARKUP, kind, "<img")) for kind in ("assertion", "path")]
    absent = "/explore?" + urlencode({"graph": MARKUP, "subtopic": f"{MARKUP}!", "at": MARKUP})
    page = visit("/explore")
    for path in ("/explore?culture=PE", absent, *links):
        page.goto(path)
        assert MARKUP in page.locator("main").text_content()
        assert not page.locator(".injected, [href^=javascript]").count()


def test_no_page_is_wider_than_a_phone(visit, site):
    page = visit("/explore", SMALL_PHONE)
    links = [link_to(document(site[1], "shay", kind, POURS)) for kind in ("assertion", "path")]
    absent = ["/explore?culture=Kenya", "/explore?graph=tea&subtopic=lunch"]
    for path in ("/explore", "/explore?culture=PE", PAIR, *links, *absent):
        assert "unsafe" not in page.goto(path).headers["content-security-policy"]
        assert page.evaluate("document.documentElement.scrollWidth") == 340, path


def test_what_grounding_does_without_is_marked_and_in_no_story(ws, own):
    graph = tea_graph()
    graph.vetoes[graph.assertions[-1].edge] = ("pilot",)
    graph.assertions.append(Assertion(TEA, "oEffect", "Japanese people are always cold", "hosting"))
    ws.graphs.save(graph)
    page = own("/explore")
    expect(page.locator(".arrow.withheld title")).to_contain_text(["Kept out of grounding"] * 2)
    reasons = ["By the raters of pilot", "The screen finds that it claims something"]
    expect(page.locator(".objection")).to_contain_text(reasons)
    expect(page.locator(".story")).to_contain_text("pours green tea")
    expect(page.locator(".story")).not_to_contain_text(re.compile("sips|cold"))
    expect(page.locator(".others .withheld")).to_contain_text(["rejected", "stereotype"])


def test_a_graph_is_named_only_where_its_language_does_not_tell_it_apart(ws):
    for name, language in {"tea": "en", "chai": "en", "ocha": "ja"}.items():
        ws.graphs.save(tea_graph(name=name, language=language))
    with served(ws) as url:
        page = httpx2.get(f"{url}/explore", params={"graph": "tea", "beside": "tea"}).text
    assert all(f">{label}<" in page for label in ("English · tea", "English · chai", "Japanese"))
    assert page.count('class="pane"') == 1


def test_a_wrong_address_is_a_page_that_says_so(http):
    page = http.get("/explore?graph=tee", headers={"Accept": "text/html"})
    assert page.status_code == 404
    assert "Did you mean &#39;tea&#39;" in page.text
