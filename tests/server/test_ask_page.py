"""The Ask page, in a real browser and against a model on loopback."""

import json
import re
import threading
from contextlib import ExitStack
from dataclasses import replace
from select import select

import httpx2
import pytest
from browsing import KEY, MARKUP, PATIENCE, SMALL_PHONE
from bs4 import BeautifulSoup
from loopback import ChatServer, Handler, Response, completion, delta, error, events, prompt_of
from serving import served

import folkways
from folkways.grounding.strategies import STRATEGIES
from folkways.models import failures
from folkways.models.chat import ChatModel, Request
from folkways.models.providers import PROVIDERS
from folkways.server.guards import Access
from folkways.server.pages import inquiries
from folkways.server.pages.markdown import to_html

expect = pytest.importorskip("playwright.sync_api").expect

QUESTION = "What do wedding guests drink in Egypt?"
FACTS = [
    "At Egyptian weddings, guests drink sharbat, a sweet rose syrup.",
    "Egyptians are lazy people who drink too much as wedding guests.",
    f"Guests at weddings drink tea. {MARKUP}",
]
RICH = """# Drinks

1. **Sharbat** [1]
2. Tea

| Drink | Price |
|---|--:|
| Sharbat | 5 |

```
cups[1] = "a line of code that is far too long to fit on the screen of any telephone at all"
```
"""


class Halting(Handler):
    """Sends a tuple of texts one by one, and before each but the first waits to `go_on`."""

    def streamed(self, text):
        return json.loads(text) if text.startswith('["') else super().streamed(text)

    def send(self, response):
        if isinstance(response, Response):
            return super().send(response)
        self.close_connection, head = True, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n"
        for index, piece in enumerate(response):
            while index and not self.server.go_on.is_set():
                if select([self.connection], [], [], 0.01)[0]:
                    return self.server.hung_up.release()
            if piece:  # until the first, not even the headers are sent
                self.wfile.write((head + events(delta(piece), done=False).body).encode())
                head = ""
        return self.wfile.write(events(delta(finish="stop")).body.encode())


def two_ways(grounded, plain):
    return lambda body: grounded if "sharbat" in prompt_of(body) else plain


@pytest.fixture
def model():
    with ChatServer(two_ways("Sharbat [1].", "Wine.")) as server:
        server.RequestHandlerClass = Halting
        server.go_on, server.hung_up = threading.Event(), threading.Semaphore(0)
        yield server
        server.go_on.set()


@pytest.fixture
def filled(ws):
    egypt = (ws.cultures.require("Egypt"),)
    fields = {"cultures": egypt, "address": "javascript:void(0)"}
    ws.kb.replace("notes", [folkways.Document(text=text, **fields) for text in FACTS])
    return ws


@pytest.fixture
def serve(filled, model):
    with ExitStack() as servers:

        def start(*models, **options):
            options |= {"base_url": model.url, "access": Access(key=KEY)}
            return servers.enter_context(served(filled, *models or ["openai:test"], **options))

        start.stop = servers.close
        yield start


@pytest.fixture
def url(serve):
    return serve()


def client(url):
    return httpx2.Client(base_url=url, auth=("", KEY), follow_redirects=True, timeout=PATIENCE)


def ask(page, question=QUESTION, *, strategy=None):
    page.get_by_label("Question").fill(question)
    if strategy:
        page.get_by_role("combobox", name="Strategy").select_option(strategy)
    with page.expect_navigation():
        page.get_by_role("button", name="Ask", exact=True).click()


def finished(page):
    expect(page.locator("#inquiry:not([data-running])")).to_be_attached()
    return page


def hung_up(model, calls):
    return all(model.hung_up.acquire(timeout=PATIENCE) for _ in range(calls))


def await_calls(page, model, calls):
    for _ in range(PATIENCE * 50):
        if len(model.requests) >= calls:
            return
        page.wait_for_timeout(20)
    pytest.fail("The model was not called.")


def evidence(page):
    return page.get_by_role("region", name="Evidence")


def test_both_answers_are_shown_with_the_evidence_and_what_was_dropped(visit):
    ask(page := visit("/ask"))
    expect(page.get_by_label("Plain answer")).to_contain_text("Wine.")
    expect(page.get_by_label("Grounded answer")).to_contain_text("Sharbat [1].")
    expect(evidence(page)).not_to_contain_text("lazy")
    lazy = page.get_by_label("Dropped").locator("li", has_text="lazy")
    expect(lazy).to_contain_text("stereotype")
    page.get_by_role("link", name="[1]").click()
    expect(page.locator(":target")).to_contain_text("rose syrup")
    expect(page.locator(":target").get_by_text("cited")).to_be_visible()


def test_back_reload_and_a_second_tab_lose_nothing_and_pay_nothing(visit, model, ws):
    model.answer = two_ways(("Sharbat", " [1]."), ("Wine", " or beer."))
    ask(page := visit("/ask"))
    expect(page.get_by_label("Grounded answer")).to_contain_text("Sharbat")
    address = page.url
    page.goto("/runs")  # while the model writes
    page.go_back()
    expect(page.get_by_label("Plain answer")).to_contain_text("Wine")
    model.go_on.set()
    expect(page.get_by_label("Plain answer")).to_contain_text("Wine or beer.")
    finished(page).reload()
    (tab := page.context.new_page()).goto(address)
    for each in (page, tab):
        expect(each.get_by_label("Question")).to_have_value(QUESTION)
        expect(each.get_by_label("Grounded answer")).to_contain_text("Sharbat [1].")
    assert len(model.requests) == 2
    stored = b"".join(file.read_bytes() for file in ws.path.rglob("*") if file.is_file())
    assert b"or beer" not in stored
    assert QUESTION.encode() not in stored


def test_markdown_is_rendered_as_it_streams_and_a_correction_can_be_typed_meanwhile(visit, model):
    model.answer = two_ways(("**Sharbat** is", " sweet [1]."), "Wine.")
    ask(page := visit("/ask"))
    expect(page.get_by_label("Grounded answer").locator("strong")).to_have_text("Sharbat")
    first = evidence(page).locator("li").first
    first.get_by_text("Hide or correct").click()
    first.get_by_role("textbox").fill("Guests drink hibiscus.")
    model.go_on.set()
    expect(finished(page).get_by_label("Grounded answer")).to_contain_text("Sharbat is sweet [1].")
    expect(first.get_by_role("textbox")).to_be_focused()
    with page.expect_navigation():
        first.get_by_role("button", name="Save").click()
    expect(first.locator("p").first).to_have_text("Guests drink hibiscus.")
    expect(page.get_by_label("Grounded answer")).to_contain_text("Sharbat is sweet [1].")
    assert len(model.requests) == 2


def test_reasoning_that_was_streamed_as_a_draft_gives_way_to_the_answer(visit, model):
    model.answer = lambda body: ("Let me see.", "</think>Sharbat.")
    ask(page := visit("/ask"), strategy="vanilla")
    expect(page.locator(".said")).to_have_text("Let me see.")
    model.go_on.set()
    expect(page.locator(".said")).to_have_text("Sharbat.")


@pytest.mark.parametrize(
    ("question", "strategy", "reason"),
    [
        ("What is two and two?", "auto", "names no culture"),
        ("What do wedding guests drink in Peru?", "auto", "No good evidence"),
        (QUESTION, "cot", "looks for no evidence"),
    ],
)
def test_with_no_evidence_there_is_one_call_and_one_honest_answer(
    visit, model, question, strategy, reason
):
    ask(page := visit("/ask"), question, strategy=strategy)
    answer = finished(page).locator(".answer")
    expect(answer.get_by_role("heading")).to_have_text("Answer, without evidence")
    expect(answer).to_contain_text(reason)
    expect(answer).to_contain_text("Wine.")
    assert len(model.requests) == 1


def test_a_link_fills_the_form_and_spends_nothing_and_both_sides_get_the_culture(visit, model):
    page = visit("/ask?question=What do wedding guests drink?&culture=EG")
    expect(page.get_by_label("Question")).to_have_value("What do wedding guests drink?")
    assert not model.requests
    page.get_by_role("button", name="Ask", exact=True).click()
    finished(page)
    assert ["Egypt" in prompt_of(body) for body in model.requests] == [True, True]


@pytest.mark.parametrize("javascript", [True, False])
def test_stop_hangs_up_on_a_writing_and_a_silent_model_and_keeps_the_text(visit, model, javascript):
    model.answer = two_ways(("Sharbat is", " sweet."), ("", "Wine."))
    ask(page := visit("/ask", java_script_enabled=javascript))
    grounded = page.get_by_label("Grounded answer")
    expect(grounded).to_contain_text("Sharbat is")
    await_calls(page, model, 2)
    page.get_by_role("button", name="Stop").click()
    assert hung_up(model, 2)
    expect(grounded.locator(".tag")).to_have_text("stopped")
    expect(grounded).to_contain_text("Sharbat is")
    expect(page.get_by_label("Plain answer")).to_contain_text("Stopped before the first word")
    expect(page.get_by_role("alert")).to_have_count(0)
    assert len(model.requests) == 2


def test_without_javascript_the_page_follows_by_itself(visit, model):
    model.answer = two_ways(("Sharbat", " is sweet."), "Wine.")
    ask(page := visit("/ask", java_script_enabled=False))
    expect(evidence(page)).to_contain_text("rose syrup")
    model.go_on.set()
    expect(finished(page).get_by_label("Grounded answer")).to_contain_text("Sharbat is sweet.")
    assert not page.locator("[http-equiv=refresh]").count()


def test_stop_ends_the_retries(visit, model, monkeypatch):
    monkeypatch.setattr(failures, "ATTENDED_BUSY_SECONDS", 600)
    model.answer = lambda body: error(429, "Slow down.", {"Retry-After": "500"})
    ask(page := visit("/ask"))
    await_calls(page, model, 2)
    (thread,) = inquiries.unfinished()
    page.get_by_role("button", name="Stop").click()
    thread.join(PATIENCE)
    assert not thread.is_alive()
    assert len(model.requests) == 2


def test_stop_ends_a_model_in_this_process(visit, serve, monkeypatch):
    ended = threading.Event()

    class Endless(ChatModel):
        name = "endless:one"

        def complete(self, requests, on_text=None):
            try:
                while not ended.wait(0.01):
                    on_text("more ")
            finally:
                ended.set()

    monkeypatch.setitem(PROVIDERS._parts, "endless", lambda spec: Endless())
    ask(page := visit("/ask", url=serve("endless:one")), strategy="cot")
    expect(page.locator(".said")).to_contain_text("more more")
    page.get_by_role("button", name="Stop").click()
    assert ended.wait(PATIENCE)


def test_the_evidence_is_shown_while_the_model_checks_it_and_stop_ends_the_checks(visit, model):
    asked = threading.Event()

    def silent(body):
        asked.set()
        model.go_on.wait(PATIENCE * 2)
        return "1"

    model.answer = silent
    ask(page := visit("/ask"), strategy="kb-selective")
    expect(evidence(page)).to_contain_text("before the model could check")
    assert asked.wait(PATIENCE)
    (thread,) = inquiries.unfinished()
    page.get_by_role("button", name="Stop").click()
    thread.join(PATIENCE)
    assert not thread.is_alive()
    page.reload()
    expect(evidence(page)).to_contain_text("rose syrup")


def test_checked_evidence_takes_the_place_of_what_was_first_found(visit, model):
    def judge(body):
        model.go_on.wait(PATIENCE)
        return "Sharbat [1]." if body.get("stream") else two_ways("1", "2")(body)

    model.answer = judge
    ask(page := visit("/ask"), strategy="kb-selective")
    expect(evidence(page)).to_contain_text("drink tea")
    evidence(page).get_by_text("Hide or correct").first.click()
    page.get_by_role("textbox", name="What it should say").fill("Half a corr")
    model.go_on.set()
    expect(finished(page).get_by_label("Dropped")).to_contain_text("drink tea")
    expect(evidence(page)).not_to_contain_text("drink tea")
    expect(page.get_by_role("textbox", name="What it should say")).to_have_value("Half a corr")


@pytest.mark.parametrize("has_answered", [True, False])
def test_a_model_that_is_down_is_reported_beside_the_evidence(visit, model, has_answered):
    page = visit("/ask")
    if has_answered:
        ask(page)
        finished(page)
    model.__exit__()
    ask(page)
    expect(finished(page).get_by_role("alert")).to_contain_text("Start the server")
    expect(page.get_by_role("button", name="Ask again")).to_be_visible()
    expect(evidence(page)).to_contain_text("rose syrup")
    expect(page.get_by_label("Question")).to_have_value(QUESTION)


def test_a_local_model_that_cannot_be_loaded_does_not_hide_the_evidence(visit, serve, tmp_path):
    ask(page := visit("/ask", url=serve(f"local:{tmp_path}")))
    expect(finished(page).get_by_role("alert")).to_contain_text("config.json")
    expect(evidence(page)).to_contain_text("rose syrup")


def test_a_server_gives_up_on_an_outage_that_a_job_waits_out(serve, model, ws, monkeypatch):
    model.answer = lambda body: error(503, "Down.")
    with client(serve()) as http:
        assert http.post("/api/ask", json={"question": QUESTION}).status_code == 502
    assert len(model.requests) <= 4
    model.requests.clear()
    monkeypatch.setattr(failures, "LONGEST_BACKOFF_SECONDS", 0.001)
    list(ws.caller("openai:test", base_url=model.url).map([Request.of("Hi")]))
    assert len(model.requests) == failures.ATTEMPTS


def test_asking_again_pays_only_for_the_answer_that_broke_off(visit, model):
    model.answer = two_ways(events(delta("Sharbat is"), done=False), "Wine.")
    ask(page := visit("/ask"))
    expect(finished(page).get_by_label("Grounded answer").locator(".tag")).to_have_text("broke off")
    model.answer = lambda body: "Sharbat is sweet."
    page.get_by_role("button", name="Ask again").click()
    expect(page.get_by_label("Grounded answer")).to_contain_text("Sharbat is sweet.")
    expect(finished(page).get_by_label("Plain answer")).to_contain_text("Wine.")
    assert len(model.requests) == 3


def test_an_answer_that_the_cap_cut_off_says_so(visit, serve, model):
    model.answer = two_ways(events(delta("Sharbat is", "length")), "Wine.")
    ask(page := visit("/ask", url=serve(max_tokens=3)))
    expect(finished(page).get_by_label("Grounded answer")).to_contain_text("was cut off")
    expect(page.get_by_label("Plain answer")).not_to_contain_text("cut off")
    assert [body["max_tokens"] for body in model.requests] == [3, 3]


@pytest.mark.parametrize(
    "reply",
    [
        error(401, "No."),
        error(404, "No."),
        error(429, "No.", type="insufficient_quota"),
        error(429, "No.", {"Retry-After": "60"}),
        error(429, "No.", {"Retry-After": "6000"}),
        error(429, "Request too large."),
        error(400, "The context length is exceeded."),
        error(503, "No."),
        Response(200, completion("", finish="length")),
        Response(200, completion("Sharbat is", finish="length")),
    ],
)
def test_advice_holds_for_a_server(serve, model, cli, reply):
    model.answer = lambda body: reply
    with client(serve(max_tokens=9)) as http:
        said = http.post("/api/ask", json={"question": QUESTION, "cache": True}).json()
    advice = said["error"]["message"] if "error" in said else said["trace"]["notes"][-1]
    assert not re.search("command|are kept", advice)
    assert all(flag in cli("serve", "--help").out for flag in re.findall(r"--[a-z-]+", advice))
    assert model.requests[0]["max_tokens"] == 9


def test_strategies_are_explained_and_one_that_cannot_work_says_so_first(visit, model, monkeypatch):
    auto = STRATEGIES["auto"]
    monkeypatch.setitem(STRATEGIES._parts, "brief", replace(auto, n=2))
    monkeypatch.setitem(STRATEGIES._parts, "own", replace(auto, description="Ours."))
    page = visit("/ask")
    for name, words in {
        "auto": auto.description,
        "brief": "A variant of auto.",
        "own": "Ours.",
        "search": "folkways serve --strategy search:engine=wikipedia --model openai:test",
        "kb-selective": "one more call for each match",
        "paths": "has no paths",
        "search-native": "needs a gemini: or openrouter: model",
    }.items():
        page.get_by_role("combobox", name="Strategy").select_option(name)
        expect(page.locator("#chosen p:visible")).to_contain_text(words)
    ask(page)
    expect(page.get_by_role("alert")).to_contain_text("needs a gemini: or openrouter: model")
    expect(page.get_by_label("Question")).to_have_value(QUESTION)
    assert not model.requests


def test_a_description_does_not_change_what_a_strategy_is():
    assert replace(STRATEGIES["kb"], description="New.").as_data() == STRATEGIES["kb"].as_data()


def test_a_providers_own_search_gives_its_pages_at_the_end(visit, serve, model):
    cited = {"url": "https://example.org/a", "title": "On sharbat", "end_index": 8}
    searched = completion("Sharbat.")
    searched["choices"][0]["message"]["annotations"] = [{"url_citation": cited}]

    def answer(body):
        model.go_on.wait(PATIENCE)
        return Response(200, searched) if "tools" in body else "Wine."

    model.answer = answer
    page = visit("/ask", url=serve("openai:test", "openrouter:test"))
    page.get_by_role("combobox", name="Strategy").select_option("search-native")
    expect(page.locator("#chosen p:visible")).to_contain_text("Not with openai:test.")
    page.get_by_role("combobox", name="Model").select_option("openrouter:test")
    ask(page)
    model.go_on.set()
    page.get_by_role("link", name="[1]").click()
    expect(page.locator(":target")).to_have_text("On sharbat")


@pytest.mark.parametrize(
    ("form", "problem"),
    [
        ({"question": " "}, "is empty"),
        ({"question": "a" * 10_001}, "too long"),
        ({"culture": "Narnia"}, "Narnia"),
        ({"model": "other"}, "not served"),
        ({"strategy": "search:engine=wikipedia"}, "cannot choose"),
    ],
)
def test_a_bad_form_is_refused_before_any_call(serve, model, form, problem):
    with client(serve()) as http:
        page = http.post("/ask", data={"question": QUESTION} | form)
    assert page.is_client_error
    assert problem in BeautifulSoup(page.text, "html.parser").find(role="alert").text
    assert not model.requests


def test_inquiries_are_bounded_and_a_double_click_makes_one(serve, model, monkeypatch):
    monkeypatch.setattr(inquiries, "MOST_RUNNING", 2)
    monkeypatch.setattr(inquiries, "MOST_KEPT", 2)
    model.answer = lambda body: ("Wine", ".")
    with client(serve()) as http:
        one, twin, two, three = (http.post("/ask", data={"question": q}) for q in "aabc")
        assert one.url == twin.url != two.url
        assert three.status_code == 429
        assert ">c</textarea>" in three.text
        model.go_on.set()
        for thread in inquiries.unfinished():
            thread.join(PATIENCE)
        assert http.post("/ask", data={"question": "c"}).is_success
        assert "no longer kept" in http.get(one.url).text
        assert "Wine." in http.get(two.url).text


def test_a_server_that_ends_stops_its_inquiries(visit, serve, model):
    model.answer = lambda body: ("", "Wine.")
    ask(page := visit("/ask"))
    await_calls(page, model, 2)
    page.close()
    serve.stop()
    assert hung_up(model, 2)


def test_with_no_model_the_evidence_is_still_shown(visit, filled):
    with served(filled) as url:
        ask(page := visit("/ask", url=url))
        expect(evidence(finished(page))).to_contain_text("rose syrup")
        command = page.locator(".notice code")
        expect(command).to_have_text(
            f"folkways serve --model openai:gpt-4o --workspace {filled.path}"
        )


def test_text_stays_text(visit, model):
    loads = "![x](http://127.0.0.1:1/x.png) [y](javascript:alert(1)) <script>alert(1)</script>"
    model.answer = lambda body: (f"{MARKUP} {loads}", ".")
    ask(page := visit("/ask"), f"{QUESTION} {MARKUP}")
    model.go_on.set()
    for _ in ("as it was streamed", "as it is loaded"):
        expect(finished(page).get_by_label("Grounded answer")).to_contain_text(MARKUP)
        expect(page.get_by_label("Question")).to_have_value(f"{QUESTION} {MARKUP}")
        assert not page.locator(".injected, [href^=javascript], main :is(img, script)").count()
        page.reload()


def test_tables_and_code_fit_a_phone_and_arabic_reads_from_the_right(visit, model):
    model.answer = two_ways(RICH, "Sharbat هو مشروب الأعراس في مصر.\n\n- الشاي\n- القهوة")
    ask(page := visit("/ask", SMALL_PHONE))
    grounded = finished(page).get_by_label("Grounded answer")
    expect(grounded).to_be_in_viewport()
    expect(grounded.get_by_role("cell", name="5")).to_have_css("text-align", "end")
    expect(grounded.get_by_role("listitem")).to_have_count(2)
    expect(grounded.get_by_role("link")).to_have_count(1)  # and none in the code
    for block in ("p", "ul"):
        expect(page.locator(f".plain .said {block}")).to_have_css("direction", "rtl")
    page.get_by_text("What each strategy does").click()
    assert page.evaluate("document.documentElement.scrollWidth") == 340


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("Tea [1, 2] and 【2】, but not [3].", ["#a", "#b", "#b"]),
        ("[Tea [1]](https://example.org) `[1]`", ["https://example.org"]),
        ("Tea [1].\n\n[1]: https://example.org", ["#a", "#a"]),
        ("[a](/ask) [b](//example.org) [c](data:text/html,x) <mailto:a@example.org>", []),
    ],
)
def test_only_marks_and_web_addresses_are_links(text, links):
    html = BeautifulSoup(to_html(text, ["a", "b"]), "html.parser")
    assert [link["href"] for link in html("a")] == links
