from contextlib import suppress

import guide_writer
import pytest
from guide_writer import labels_of
from loopback import Response, completion

from folkways import InputError, Limits, ModelError


def verdicts(guides):
    return [one.verdict for one in guides.load("Japan").statements]


@pytest.fixture
def written(guides):
    guides.write("Japan", "openai:gpt-4o", situations="gifts", statements=8)
    return guides


def test_only_a_plain_sound_under_its_own_label_passes(written, ws, scripted):
    def answer(body):
        a, b, c, d, e, f, _skipped, h = labels_of(body)
        lines = [
            *(f"1. **{a.upper()}**: Sound.", f"{b} | doubtful | only in Kyoto"),
            *(f"- {c} stereotyping: about character", f"{d} sound, but dated"),
            *(f"{e} sound", f"{e} doubtful", f"{f} not sound", "7 sound", f"{h} sound"),
        ]
        return Response(200, completion("\n".join(lines), finish="length"))

    scripted.answer = answer
    change = written.check("Japan", "openai:b", index=False)
    statements = written.load("Japan").statements
    assert [(one.verdict, one.checker, one.reason) for one in statements] == [
        ("sound", "openai:b", ""),
        ("doubtful", "openai:b", "only in Kyoto"),
        ("stereotyping", "openai:b", "about character"),
        ("unchecked", "", ""),
        ("doubtful", "openai:b", ""),
        *[("unchecked", "", "")] * 3,
    ]
    assert (change.changed, change.rejects) == (4, {"no clear verdict": 4})
    assert [one.text for one in ws.kb.documents()] == [statements[0].text]

    scripted.answer = guide_writer.reply
    written.check("Japan", "openai:c", index=False)
    asked = labels_of(scripted.requests[-1]).values()
    assert [*asked] == [one.text for one in statements if one.verdict == "unchecked"]
    assert written.check("Japan", "openai:d", index=False).usage.calls == 0


@pytest.mark.parametrize(
    "misnumbered",
    [
        lambda first: [str(n) for n in range(1, 41)],
        lambda first: [f"{first[0]}{int(first[1:]) + n}" for n in range(1, 41)],
        lambda first: [f"{letter}{first[1:]}" for letter in "acdfghjkmnpqrstuvwxz"],
    ],
)
def test_labels_that_a_model_makes_up_pass_nothing(guides, scripted, misnumbered):
    guides.write("Japan", "openai:a", situations="gifts", statements=40)
    scripted.answer = lambda body: "\n".join(
        f"{label} sound" for label in misnumbered(next(iter(labels_of(body))))
    )
    with suppress(ModelError):
        guides.check("Japan", "openai:b")
    assert set(verdicts(guides)) == {"unchecked"}


@pytest.mark.parametrize("model", ["openai:gpt-4o", "ollama:openai/GPT-4o"])
def test_a_writer_cannot_check_its_own_work(written, model):
    with pytest.raises(InputError, match="wrote 8 of the statements"):
        written.check("Japan", model, dry_run=True)


def test_two_writers_can_check_each_other(written, caplog):
    written.write("Japan", "openai:b", situations="tipping", statements=2)
    written.check("Japan", "openai:gpt-4o", index=False)
    assert verdicts(written) == ["unchecked"] * 8 + ["sound"] * 2
    assert "cannot check its own work" in caplog.text


def test_a_skipped_line_does_not_void_replies_that_are_on_their_way(guides, jobs, run_batch):
    def check():
        return guides.check("Japan", "openai:b", index=False, limits=Limits(batch=jobs))

    guides.write("Japan", "openai:a", statements=2)
    assert guides.check("Japan", "openai:b", dry_run=True).usage.calls == 4
    check()
    run_batch(lambda body: guide_writer.reply(body).partition("\n")[2], only=slice(1))
    late = (jobs / "requests-b.jsonl").read_text().splitlines()[1:]
    assert check().changed == 39
    check()
    waiting = (jobs / "requests-b.jsonl").read_text().splitlines()
    assert (set(late) < set(waiting), run_batch()) == (True, 4)
    assert (check().paused, set(verdicts(guides))) == (None, {"sound"})


def test_show_says_who_vouches_and_what_is_held_back(cli, ws, scripted, table):
    rows = [
        {"text": "Shoes come off at the door.", "type": "norm", "cues": ["Boots on?"]},
        {"text": "Japanese people are lazy.", "verdict": "sound"},
        {"text": "Tips are expected.\x1b[2J", "verdict": "doubtful", "reason": "they are not"},
    ]
    cli("guide", "import", table(*rows), "--culture", "Japan", "--no-index")
    shown = cli("guide", "show", "japan", "--cues")
    id_ = cli("guide", "show", "japan", "--json").json[0]["id"]
    assert f"your own word] Shoes come off at the door. ({id_})\n      Cue: Boots on?" in shown.out
    assert "[sound; held back: it claims something about a group's character]" in shown.out
    assert "[doubtful: they are not] Tips are expected. (" in shown.out
    assert "1 of 3 statements are used" in shown.err
    assert len(cli("guide", "show", "Japan", "--unused", "--json").json) == 2

    assert cli("guide", "check", "Japan", "-m", "openai:b", "--json").json["checked"] == 1
    (listed,) = cli("guide", "list", "--json").json
    assert (listed["verdicts"]["sound"], listed["checkers"]) == (2, ["openai:b"])


def test_a_culture_stands_for_its_guides_but_only_one_is_removed(cli, ws, table):
    assert "no guides yet" in cli("guide", "show", "Japan").err
    rows = [{"text": "Shoes come off at the door."}, {"text": "玄関で靴を脱ぐ。"}]
    cli("guide", "import", table(*rows), "--culture", "Japan", "--no-index")
    assert "Name one: japan-en or japan-ja" in cli("guide", "remove", "Japan").err
    assert "guide write PE" in cli("guide", "remove", "Peru").err
    assert cli("guide", "remove", "japan-ja", "--json").json == {"guide": "japan-ja", "removed": 1}
    assert [one.name for one in ws.kb.sources()] == ["guide:japan-en"]
