import shlex

import guide_writer
import pytest
from loopback import Response, completion, error, prompt_of

from folkways import InputError, Limits, ModelError, WorkspaceError

CUES = "What should I bring?|I am visiting tomorrow"


def texts(guides, name="Japan"):
    return [one.text for one in guides.load(name).statements]


def test_nothing_is_used_until_the_command_that_write_names_has_run(cli, ws, scripted):
    written = cli("guide", "write", "Japan", "Peru", "-m", "openai:a", "--situation", "Gift")
    assert "japan-en: 7 statements (7 unchecked)" in written.out
    assert ws.kb.count() == 0

    command = written.err.splitlines()[-1].replace("ANOTHER_MODEL", "openai:b")
    assert "peru-en: 7 statements (6 sound, 1 doubtful)" in cli(*shlex.split(command)[1:]).out
    hit = ws.search(texts(ws.guides)[0], "Japan")[0]
    assert (hit.text, hit.kind, hit.topic) == (texts(ws.guides)[0], "custom", "gifts")
    assert (hit.source, hit.licence) == ("guide:japan-en", "model-written")
    assert [(one.documents, one.embedded) for one in ws.kb.sources()] == [(6, 6), (6, 6)]


def test_a_reply_is_read_however_it_is_dressed(guides, scripted):
    scripted.answer = lambda body: f"""Here is the guide:
```text
**1. Gifts:**
- n | a gift is offered with both hands | {CUES} |
2. Usual|In Japan, travellers bring back *omiyage*, boxed sweets.|{CUES}|Omiyage; sake; Japan
n|A gift is offered with both hands.|{CUES}
n|four of a thing is avoided|What should I bring?
## Hygiene (toilets)
|---|---|
| v | Kyoto has old sentō and onsen. | "Where can I wash?" | I need a bath | sento, onsen |
n|温泉では先に体を洗う。|{CUES}
# cars
u|small cars are common.|{CUES}
# 2 衛生
u|baths are taken at night.|{CUES}|none
```""".replace("\n", "\r\n")
    change = guides.write("Japan", "openai:a", situations=["hygiene", "gifts"])
    statements = guides.load("japan-en").statements
    assert [(one.situation, one.type, one.text, one.terms) for one in statements] == [
        ("gifts", "norm", "In Japan, a gift is offered with both hands.", ()),
        ("gifts", "usual", "In Japan, travellers bring back omiyage, boxed sweets.", ("omiyage",)),
        ("hygiene", "variation", "In Japan, Kyoto has old sentō and onsen.", ("sentō", "onsen")),
        ("hygiene", "usual", "In Japan, baths are taken at night.", ()),
    ]
    assert statements[2].cues == ("Where can I wash?", "I need a bath")
    assert change.rejects == {
        "malformed": 1,
        "term not in its statement": 1,
        "without two cues": 1,
        "wrong script": 1,
        "unknown situation": 1,
        "duplicate": 1,
    }


@pytest.mark.parametrize(
    ("culture", "language", "clause", "sentence"),
    [
        ("PH", "en", "elders are greeted first", "In the Philippines, elders are greeted first."),
        ("Turkey", "en", "turkey is eaten in winter.", "In Türkiye, turkey is eaten in winter."),
        ("Turkey", "en", "In Turkey, tea is offered.", "In Turkey, tea is offered."),
        ("Japan", "en", "Tokyo trains are quiet.", "In Japan, Tokyo trains are quiet."),
        ("Peru", "en", "The host pours.", "In Peru, the host pours."),
        ("India", "en", "in Indian homes shoes go.", "In India, in Indian homes shoes go."),
        ("Peru", "en", "tea is rare in Peru.", "Tea is rare in Peru."),
        ("UK", "en", "tax is paid at GOV.UK.", "In the United Kingdom, tax is paid at GOV.UK."),
        ("Maasai", "en", "milk is shared.", "In Maasai culture, milk is shared."),
        ("Japan", "native", "玄関で靴を脱ぐ", "日本では、玄関で靴を脱ぐ。"),
        ("Germany", "de", "Gäste klingeln.", "Deutschland: Gäste klingeln."),
        ("Germany", "de", "In Deutschland klingelt man.", "In Deutschland klingelt man."),
    ],
)
def test_a_statement_names_its_culture(guides, scripted, culture, language, clause, sentence):
    scripted.answer = lambda body: f"n|{clause}|{CUES}"
    guides.write(culture, "openai:a", language=language, situations="gifts")
    assert texts(guides, culture) == [sentence]


def test_a_cut_line_and_the_prompts_example_are_left_out(guides, scripted, caplog):
    def answer(body):
        example = body["messages"][0]["content"].splitlines()[-1]
        text = f"# 1 gifts\n{example}\nn|gifts are wrapped.|{CUES}\nn|cash is given.|{CUES[:-5]}"
        return Response(200, completion(text, finish="length"))

    scripted.answer = answer
    change = guides.write("Japan", "openai:a", situations="gifts")
    assert texts(guides) == ["In Japan, gifts are wrapped."]
    assert change.rejects == {"copied from the example": 1, "cut off": 1}
    assert "--max-tokens" in caplog.text


def test_a_writer_that_is_sure_of_nothing_is_not_asked_again(guides, scripted, caplog):
    scripted.answer = lambda body: "# 1 gifts"
    assert guides.write("Tuvalu", "openai:a", situations="gifts").guides == []
    assert len(scripted.requests) == 1
    assert "No statement came for Tuvalu" in caplog.text


def test_many_cultures_take_one_round_trip(cli, ws, jobs, run_batch):
    command = ["guide", "write", "Japan", "Peru", "NA", "-m", "openai:a", "--statements", 1]
    estimate = cli(*command, "--dry-run", "--json").json
    assert "Wrote 42 requests" in cli(*command, "--batch", jobs).err
    assert run_batch() == estimate["calls"]

    done = cli(*command, "--batch", jobs, "--json")
    assert (done.json["complete"], done.json["added"]) == (True, 3 * 67)
    assert f"check japan-en namibia-en peru-en --batch {jobs}" in done.err
    again = cli(*command, "--batch", jobs, "--json").json
    assert (again["added"], again["unchanged"], again["rejects"]) == (0, 3 * 67, {})
    assert cli(*command, "--dry-run", "--json").json["calls"] == run_batch() == 0


def test_part_of_a_batch_is_kept_and_only_an_unreadable_reply_is_asked_again(
    guides, jobs, run_batch
):
    def write():
        return guides.write("Japan", "openai:a", statements=1, limits=Limits(batch=jobs))

    write()
    run_batch(lambda body: "I cannot help.", only=slice(1))
    run_batch(only=slice(1, None))
    change = write()
    assert (change.added, bool(change.paused), run_batch()) == (62, True, 1)
    assert (write().added, len(texts(guides))) == (5, 67)


def test_a_budget_stop_and_a_failed_call_lose_nothing(guides, scripted):
    stopped = guides.write("Japan", "openai:a", statements=1, limits=Limits(max_calls=4))
    assert (stopped.added, "--max-calls 4" in stopped.paused) == (20, True)

    def answer(body):
        return error(400, "No.") if "officials" in prompt_of(body) else guide_writer.reply(body)

    scripted.answer = answer
    failed = guides.write("Japan", "openai:a", statements=1)
    assert (failed.added, failed.failed_calls, failed.usage.cached) == (42, 1, 4)
    scripted.answer = guide_writer.reply
    assert guides.write("Japan", "openai:a", statements=1).usage.calls == 1
    assert len(texts(guides)) == 67


def test_writing_again_adds_and_replace_drops_only_what_models_wrote_there(guides, scripted, table):
    guides.write("Japan", "openai:a", situations=["gifts", "tipping"], statements=2)
    own = {"culture": "Japan", "situation": "gifts", "text": "Our firm gives no gifts."}
    guides.import_(table(own), index=False)
    guides.check("Japan", "openai:b", index=False)
    kept, dropped, *others = guides.load("Japan").statements

    scripted.answer = lambda body: f"# gifts\nu|{kept.text}|{CUES}\nn|cash is wrapped.|{CUES}"
    options = {"situations": ["gifts", "tipping"], "sample": 1}
    added = guides.write("japan-en", "openai:c", **options)
    assert (added.added, added.removed, dropped.text in texts(guides)) == (1, 0, True)
    assert guides.write("Japan", "openai:c", replace=True, **options).removed == 1
    *old, new = guides.load("Japan").statements
    assert (old, new.verdict, new.model) == ([kept, *others], "unchecked", "openai:c")


def test_guides_are_told_apart(guides):
    guides.write(["GE", "US-GA", "japan-ja", "Japan"], "openai:a", situations="tea ceremony")
    assert guides.names() == ["georgia-en", "georgia-us-ga-en", "japan-en"]  # no Japanese came
    assert guides.load("US-GA").statements[0].situation == "tea ceremony"
    guides.write("turkey-en", "openai:a", situations="gifts")
    assert guides.names(["turkey-en", "TR"]) == ["türkiye-en"]
    with pytest.raises(InputError, match="is in 'en', not 'ja'"):
        guides.write("japan-en", "openai:a", language="ja")


def test_bad_input_fails_before_any_call(guides, ws, scripted, tmp_path):
    with pytest.raises(InputError, match="Unknown culture 'Japn'"):
        guides.write(["Peru", "Japn"], "openai:a")
    with pytest.raises(InputError, match="sample must be at least 0"):
        guides.write("Peru", "openai:a", sample=-1)
    with pytest.raises(WorkspaceError, match="read-only"):
        ws.copy(tmp_path / "copy").guides.write("Peru", "openai:a")
    assert scripted.requests == []


def test_a_model_that_cannot_follow_the_format_is_an_error(guides, scripted):
    scripted.answer = lambda body: "Peru is lovely."
    with pytest.raises(ModelError, match=r"--sample 1.*Peru is lovely"):
        guides.write("Peru", "openai:a", situations="gifts")
