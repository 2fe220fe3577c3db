"""Simulated raters, through the real server and in a real browser."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.testclient import TestClient
from serving import served

from folkways.errors import WorkspaceError
from folkways.resources import toml_resource
from folkways.server.app import create_app
from folkways.server.guards import Access
from folkways.server.service import Service
from folkways.studies.protocol import usual_words
from folkways.studies.storage import StudyStore

LOCKED = Access(key="a key that no rater has")
CONSENT = {"consent": "yes", "eligible-1": "yes"}
REASON = "Simulated: this is just how tea is poured at home. </textarea>"


def rating(item, value=3, reason=REASON):
    return {"item": item, "answer-familiarity": value, "reason": reason}


@pytest.fixture
def links(ws, stories):
    ws.studies.create("hidden-name", "familiarity", table=stories, raters=2, simulated=True)
    return {rater.name: rater.link("") for rater in ws.studies.raters("hidden-name")}


@pytest.fixture
def client(ws):
    return TestClient(create_app(Service(ws), LOCKED), base_url="http://127.0.0.1")


def stored(ws):
    return [rating.rating for rating in ws.studies.ratings("hidden-name")]


def test_nothing_is_shown_or_stored_before_consent_or_to_the_ineligible(ws, client, links):
    link = links["JP-1"]
    pages = [client.get(f"{link}?item=1"), client.post(link, data=rating(1))]
    pages += [client.post(link, data=form) for form in ({"consent": "yes"}, {"eligible-1": "yes"})]
    assert all("I agree to take part" in page.text for page in pages)
    pages += [client.post(link, data=CONSENT | {"eligible-1": "no"})]
    pages += [client.post(link, data=CONSENT), client.post(link, data=rating(1))]
    assert "nothing for you to rate" in pages[-1].text
    assert not any("Haruto" in page.text for page in pages)
    assert (ws.studies.status("hidden-name")[0].status, stored(ws)) == ("ineligible", [])


def test_pages_differ_in_nothing_but_their_text_and_numbers(ws, client, add_graph, gold):
    add_graph("secret-graph", model="secret-a")
    add_graph("secret-other", model="secret-b")
    ws.studies.create("quality", "graph-quality", gold=gold, assertions=3, simulated=True)
    link, frames = ws.studies.raters("quality")[0].link(""), set()
    page = client.post(link, data=CONSENT | {f"eligible-{n}": "yes" for n in range(2, 6)})
    for number in range(1, 12):
        assert not re.search("secret|gold", page.text + str(page.headers))
        frames.add(
            re.sub(r"In Japan,[^<]*|\d+|<a .*?</a>", "", page.text)
            .replace(" ", "")
            .replace("\n", "")
        )
        answers = {"answer-correct": "no", "answer-cultural_relevance": "no"}
        page = client.post(link, data={"item": number, **answers})
    assert len(frames) == 1
    assert "All 11 of your ratings are saved" in page.text


def test_a_refused_rating_comes_back_with_what_was_typed(ws, client, links, monkeypatch):
    link = links["JP-1"]
    client.post(link, data=CONSENT)
    for form in [
        rating(1, 5),
        rating(1, ""),
        rating(1, reason="a" + " \u200b" * 60),
        rating(1, reason="a" * 5001),
    ]:
        assert client.post(link, data=form).status_code == 422
    for item in [2, 0, -1, "x", "9" * 30, "²"]:
        assert "1 of 4" in client.post(link, data=rating(item)).text

    def full_disk(*_):
        raise WorkspaceError("The disk is full.")

    monkeypatch.setattr(StudyStore, "rate", full_disk)
    page = client.post(link, data=rating(1))
    assert page.status_code == 503
    assert 'value="3" required checked' in page.text
    assert "poured at home. &lt;/textarea&gt;" in page.text
    assert stored(ws) == []


def test_a_rating_sent_many_times_at_once_is_stored_once(ws, client, links):
    client.post(links["JP-1"], data=CONSENT)
    with ThreadPoolExecutor(6) as pool:
        pages = list(pool.map(lambda _: client.post(links["JP-1"], data=rating(1)), range(6)))
    assert all("2 of 4" in page.text for page in pages)
    assert stored(ws) == [3]


def test_a_link_opens_nothing_else_and_can_be_revoked(ws, client, links):
    link = links["JP-1"]
    page = client.post(link, data=CONSENT)
    assert (page.headers["referrer-policy"], page.headers["cache-control"]) == (
        "same-origin",
        "no-store",
    )
    assert not client.cookies
    as_key = {"Authorization": f"Bearer {link.rpartition('/')[2]}"}
    for path in ["/", "/v1/models", "/openapi.json", "/static/site.css"]:
        assert client.get(path, headers=as_key).status_code == 401
    ws.studies.revoke("hidden-name", "JP-1")
    closed = [client.get(link), client.post(link, data=rating(1)), client.get(link[:-1])]
    assert {(page.status_code, page.text) for page in closed} == {(404, closed[0].text)}
    assert stored(ws) == []
    assert client.get(links["JP-2"]).status_code == 200


def test_a_killed_server_loses_nothing_and_logs_no_link(ws, client, links):
    import httpx2

    link = links["JP-1"]
    command = [sys.executable, "-m", "folkways", "serve", "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            url = next(line for line in process.stdout if "http://" in line).split()[-1]
            for form in (CONSENT, rating(1, 4)):
                reply = httpx2.post(url + link, data=form, trust_env=False, timeout=60)
                assert reply.status_code == 303
        finally:
            process.kill()
        assert link not in process.stdout.read()
    assert "2 of 4" in client.get(link).text
    assert stored(ws) == [4]


@pytest.mark.parametrize("language", ["ar", "id", "ja", "zh"])
def test_a_translation_keeps_every_field(language):
    english, own = usual_words(), toml_resource(f"studies/words/{language}.toml")
    assert own.keys() ^ english.keys() == {"closed", "closed_text"}  # a closed link has no language
    assert usual_words(language)["next"] == own["next"] != english["next"]
    for name, text in own.items():
        assert set(re.findall("{.*?}", text)) == set(re.findall("{.*?}", english[name]))


def rate_by_keyboard(page, value):
    page.keyboard.press("Tab")
    for key in ["Space", *["ArrowDown"] * value, "Tab"]:
        page.keyboard.press(key)
    page.keyboard.insert_text(REASON)
    page.keyboard.press("Tab")
    with page.expect_navigation():
        page.keyboard.press("Enter")


def rate_by_touch(page, value):
    page.get_by_role("radio", name=str(value)).tap()
    page.get_by_role("textbox").fill(REASON)
    with page.expect_navigation():
        page.get_by_role("button").dblclick()


def test_a_whole_study_in_a_browser(ws, cli, links, browser, simulate):
    """One rater by keyboard and one on a phone. The other two need no browser."""
    phone = {"viewport": {"width": 320, "height": 640}, "has_touch": True, "is_mobile": True}
    conditions = {item.text: item.condition for item in ws.studies.items("hidden-name")}
    complaints = []
    with served(ws, access=LOCKED) as url:
        for name in ("JP-1", "EG-1"):
            on_phone = name.startswith("EG")
            page = browser.new_page(**phone if on_phone else {})
            page.on("console", lambda message: complaints.append(message.text))
            page.goto(url + links[name])
            page.get_by_role("checkbox").check()
            page.get_by_role("radio", name="Yes").check()
            with page.expect_navigation():
                page.keyboard.press("Enter")
            for number in range(1, 5):
                if number == 2:
                    page.reload()
                assert page.locator("#position").inner_text() == f"{number} of 4"
                assert not re.search(r"vanilla|kb-|secret|hidden-name|\[1\]", page.content())
                text = page.locator(".text")
                assert text.get_attribute("dir") == ("rtl" if on_phone else "ltr")
                assert (
                    page.evaluate("document.documentElement.scrollWidth")
                    <= page.viewport_size["width"]
                )
                gain = conditions[text.inner_text().strip()] != "vanilla"
                (rate_by_touch if on_phone else rate_by_keyboard)(page, 1 + gain)
            assert "All 4 of your ratings are saved" in page.content()
            page.get_by_role("link", name="Back").click()
            assert page.get_by_role("textbox").input_value() == REASON
            page.context.close()
    assert complaints == []
    for name in ("JP-2", "EG-2"):
        simulate(
            "hidden-name",
            name,
            lambda item, _: 1 if item.condition == "vanilla" else 3,
            reason=REASON,
        )
    assert len(stored(ws)) == 16
    found = cli("study", "analyse", "hidden-name", "--json").json
    assert [rater["status"] for rater in found["raters"]] == ["finished"] * 4
    assert found["lifts"][-1]["difference"] == 1.5
    assert {row["effect"]: row["F"] for row in found["anova"]} == pytest.approx(
        {"condition": 18, "group": 0, "interaction": 0}
    )


def test_a_study_in_arabic_is_mirrored(ws, stories, browser):
    ws.studies.create("arabic", "familiarity", table=stories, language="ar", cultures=["Egypt"])
    rater = ws.studies.raters("arabic")[0]
    desk = ws.studies.desk(rater.token)
    desk.enrol(eligible=True)
    assert (desk.say("من {culture}"), desk.say("From {culture}")) == ("من مصر", "From Egypt")
    with served(ws, access=LOCKED) as url:
        page = browser.new_page()
        page.goto(rater.link(url))
        lefts = [radio.bounding_box()["x"] for radio in page.get_by_role("radio").all()]
        assert len(lefts) == 5
        assert lefts == sorted(set(lefts), reverse=True)
        assert page.get_by_role("button").inner_text() == "احفظ وتابع"
        page.context.close()
