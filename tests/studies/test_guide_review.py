"""Simulated raters review a guide, and their rejections become corrections."""

import csv
import io
from collections import Counter
from dataclasses import replace

import httpx2
import pytest
from serving import served

from folkways import Document, Workspace
from folkways.studies import items as drawing

OWN = "In Peru, a guest brings a small cake."
TRUE = {"correct": "yes", "stereotyping": "no"}
FALSE = TRUE | {"correct": "no"}
UNFAIR = TRUE | {"stereotyping": "yes"}


@pytest.fixture
def guide(ws, write):
    rows = [
        {"text": f"In Peru, {situation} take {n} hours.", "situation": situation}
        for situation in ("weddings", "funerals", "meetings")
        for n in range(2, 6)
    ]
    ws.guides.import_(write("guide.csv", rows), culture="Peru", language="en", index=False)
    return list(ws.kb.documents(source="guide:peru-en"))


@pytest.fixture
def review(ws, simulate):
    """Each rater gives their answers on the statement with this ID, and passes the others."""

    def review(name, id, *answers):
        ws.studies.create(name, "guide-review", guides=["Peru"], raters=len(answers))
        for number, own in enumerate(answers, 1):
            simulate(
                name,
                f"PE-{number}",
                lambda item, asked, own=own: (own if item.document == id else TRUE)[asked],
            )

    return review


def now(ws, document):
    """What is served in the statement's place, if anything."""
    hits = ws.kb.search(document.text, cultures=document.cultures, n=50, varied=False)
    return next((hit.text for hit in hits if hit.id == document.id), None)


def test_a_sample_is_spread_over_the_situations(ws, cli, guide, tmp_path):
    cli("study", "create", "all", "--preset", "guide-review", "-c", "Peru", "--statements", 6)
    assert set(Counter(item.prompt for item in ws.studies.items("all")).values()) == {2}
    (file := tmp_path / "study.toml").write_text(
        'preset = "guide-review"\nguides = ["peru-en"]\nstatements = 3\ntopics = ["Wedding"]'
    )
    ws.studies.create("some", file)
    assert [item.prompt for item in ws.studies.items("some")] == ["weddings"] * 3


def test_only_what_is_served_is_drawn_and_as_it_is_served(ws, guide, write):
    rows = [
        {"text": "In Peru, tea is blue.", "verdict": "doubtful"},
        {"text": "Peruvians are lazy.", "verdict": "own"},
    ]
    ws.guides.import_(write("more.csv", rows), culture="Peru", language="en", index=False)
    hidden, corrected, screened, *rest = guide
    ws.kb.hide(hidden.id)
    ws.kb.correct(corrected.id, OWN)
    ws.kb.correct(screened.id, "All Peruvians are dishonest.")
    ws.studies.create("review", "guide-review", guides=["Peru"])
    drawn = {item.document: item.text for item in ws.studies.items("review")}
    assert drawn == {corrected.id: OWN} | {one.id: one.text for one in rest}


def test_a_culture_stands_for_every_guide_that_is_served(bundled, ws, guide):
    ws.studies.create("both", "guide-review", cultures=["Peru"], statements=2)
    conditions = Counter(item.condition for item in ws.studies.items("both"))
    assert conditions == {"bundled": 2, "own-en": 2}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "with --culture or --guide"),
        (["-c", "Japan"], "folkways guide write JP"),
        (["--guide", "Peru", "--topic", "wedings"], "peru-en: Unknown situation"),
        (["--guide", "Peru", "--statements", 0], "how many statements"),
        (["--guide", "Peru", "--preset", "stories"], "Use the preset guide-review"),
    ],
)
def test_a_review_of_nothing_says_why(ws, cli, guide, options, message):
    assert message in cli("study", "create", "review", "--preset", "guide-review", *options).err
    assert ws.studies.names() == []


def test_raters_need_not_agree_on_what_is_wrong(ws, guide, review):
    review("split", guide[0].id, FALSE, UNFAIR, TRUE)
    review("lone", guide[1].id, FALSE | {"stereotyping": "yes"}, TRUE, TRUE)
    assert [(one.id, one.against) for one in ws.studies.reject("split")] == [(guide[0].id, 1)] * 2
    assert ws.studies.reject("lone") == []


@pytest.mark.parametrize("lift", ["undo", "revoke", "rate again"])
@pytest.mark.parametrize("other", ["nothing", "hide", "correct", "correct first", "study"])
def test_a_study_lifts_only_what_it_did(ws, guide, review, lift, other):
    wrong = guide[0]
    if other == "correct first":
        ws.kb.correct(wrong.id, OWN)
    for name in ("first", "second"):
        review(name, wrong.id, FALSE)
    ws.studies.reject("first")
    assert now(ws, wrong) is None
    if other == "hide":
        ws.kb.hide(wrong.id)
    elif other == "correct":
        ws.kb.correct(wrong.id, OWN)
    elif other == "study":
        ws.studies.reject("second")

    if lift == "undo":
        assert ws.studies.restore("first") == 1
    elif lift == "revoke":
        assert [one.document for one in ws.studies.revoke("first", "PE-1").lifted] == [wrong.id]
    else:
        desk = ws.studies.desk(ws.studies.raters("first")[0].token)
        for card in desk.cards():
            desk.rate(card, TRUE)
        assert ws.studies.reject("first") == []
    assert now(ws, wrong) == {"nothing": wrong.text, "hide": None, "study": None}.get(other, OWN)


def test_a_correction_that_no_rater_read_stays_in_use(ws, cli, guide, review):
    review("review", guide[0].id, FALSE)
    ws.kb.correct(guide[0].id, OWN)
    assert f"stays in use: {OWN}" in cli("study", "reject", "review").out
    assert now(ws, guide[0]) == OWN
    assert "rejection by raters of review now holds" in cli("kb", "restore", guide[0].id).err
    assert now(ws, guide[0]) is None


@pytest.mark.parametrize("how", ["restore", "correct"])
def test_a_user_may_overrule_the_raters_until_they_reject_again(ws, guide, review, how):
    ws.kb.correct((wrong := guide[0]).id, OWN)
    review("review", wrong.id, FALSE, FALSE)
    ws.studies.reject("review")
    ws.kb.restore(wrong.id) if how == "restore" else ws.kb.correct(wrong.id, OWN)
    ws.studies.revoke("review", "PE-1")
    assert now(ws, wrong) == OWN
    ws.studies.reject("review")
    assert now(ws, wrong) is None


def test_a_rejection_is_shared_as_a_correction_and_outlasts_its_study(ws, cli, guide, review):
    review("review", guide[0].id, UNFAIR)
    ws.studies.reject("review")
    ws.studies.remove("review")
    assert "rejected by raters of: review" in cli("kb", "corrections", "list").out
    (row,) = csv.DictReader(io.StringIO(cli("kb", "corrections", "export").out))
    assert (row["id"], row["action"], row["original"]) == (guide[0].id, "hide", guide[0].text)
    assert ws.studies.restore("review") == 1
    assert ws.kb.corrections.list() == []


def test_a_rejection_follows_a_statement_that_an_upgrade_rewords(bundled, ws, review, monkeypatch):
    wrong = next(ws.kb.documents(source="bundled:peru-en"))
    earlier = Document(text=f"As a rule: {wrong.text}", cultures=wrong.cultures)
    draw = drawing._guide_items
    monkeypatch.setattr(  # as the earlier release drew it
        drawing,
        "_guide_items",
        lambda *given: [replace(next(draw(*given)), text=earlier.text, document=earlier.id)],
    )
    review("review", earlier.id, FALSE)
    assert [veto.id for veto in ws.studies.reject("review")] == [wrong.id]
    assert list(Workspace(ws.path).kb.overlay.applied([wrong])) == []
    ws.studies.restore("review")
    assert ws.kb.corrections.list() == []


def test_gold_items_sheets_and_analysis(ws, guide, write, tmp_path):
    dry = [{"culture": "Peru", "text": f"In Peru, sea {n} is dry."} | FALSE for n in range(5)]
    ws.studies.create("review", "guide-review", guides=["Peru"], gold=write("gold.csv", dry))
    sheets = ws.studies.write_sheets("review", tmp_path / "sheets", format="csv")
    for place, sheet in enumerate(sheets):
        rows, text = list(csv.DictReader(io.StringIO(sheet.read_text("utf-8-sig")))), ""
        assert "reword it" in rows[0]["text"]
        for row in rows[1:]:
            text = row["text"] or text
            is_false = place < 2 and ("dry" in text or text == guide[0].text)
            row["rating"] = (FALSE if is_false else TRUE).get(row["criterion"], "yes")
            row["reason"] = "Longer." if place == 0 and row["text"] == guide[0].text else ""
        ws.studies.read_sheets("review", write(sheet.name, rows))

    assert [one.status for one in ws.studies.status("review")] == ["finished"] * 2 + ["failed gold"]
    (veto,) = ws.studies.reject("review")
    assert (veto.id, veto.raters, veto.reasons) == (guide[0].id, 2, {"PE-1": "Longer."})
    ws.studies.export("review", file := tmp_path / "ratings.csv")
    for source in ("review", file):
        means = {one.criterion: one.mean for one in ws.studies.analyse(source).means}
        assert means == pytest.approx({"correct": 11 / 12, "stereotyping": 0})


def test_a_review_of_kenyas_guide_in_a_browser(bundled, ws, cli, browser, server):
    remark = "Simulated: <b>not</b> in Zanzibarville."
    options = "--guide Kenya --topic tipping --statements 3 --raters 2 --simulated"
    cli("study", "create", "kenya", "--preset", "guide-review", *options.split())
    wrong = ws.studies.items("kenya")[0]
    asked = f"Is this so? {wrong.text.replace(',', '')[:-12]}"
    message = {"role": "user", "content": asked}

    with served(ws, "openai:test", base_url=server.url) as url:

        def prompts():
            body = {"model": "openai:test", "messages": [message]}
            httpx2.post(f"{url}/v1/chat/completions", json=body, timeout=120).raise_for_status()
            hits = [hit.text for hit in ws.search(asked)]
            grounded = [one["content"] for one in ws.ground([message]).messages]
            proxied = [one["content"] for one in server.requests[-1]["messages"]]
            return [" ".join(texts) for texts in (hits, grounded, proxied)]

        assert all(wrong.text in prompt for prompt in prompts())
        for rater in ws.studies.raters("kenya"):
            page = browser.new_page(viewport={"width": 390, "height": 844})
            page.goto(rater.link(url))
            page.get_by_role("checkbox").check()
            for yes in page.get_by_role("radio", name="Yes").all():
                yes.check()
            page.get_by_role("button", name="Start").click()
            for number in range(1, 4):
                page.get_by_text(f"{number} of 3", exact=True).wait_for()
                assert "bundled" not in page.content()
                is_wrong = page.locator(".text").inner_text().strip() == wrong.text
                true, unfair = page.get_by_role("group").filter(has_text="Is this").all()
                true.get_by_role("radio", name="No" if is_wrong else "Yes").check()
                unfair.get_by_role("radio", name="No").check()
                if is_wrong:
                    page.get_by_label("how would you word it").fill(remark)
                page.get_by_role("button", name="Save and continue").click()
            page.get_by_text("All 3 of your ratings are saved").wait_for()
            page.context.close()

        assert cli("study", "reject", "kenya").out.splitlines() == [
            f"{wrong.document}: {wrong.text} (correct: 2 of 2)",
            f"  KE-1: {remark}",
            f"  KE-2: {remark}",
        ]
        assert not any(wrong.text in one or "Zanzibarville" in one for one in prompts())
        cli("kb", "correct", wrong.document, right := f"{wrong.text[:-1]}, as a rule.")
        assert all(right in prompt for prompt in prompts())
