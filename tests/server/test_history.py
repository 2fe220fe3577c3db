"""Earlier turns reach the model as they did before, and a follow-up keeps its culture."""

import json
import sqlite3
import time

import pytest
from three_apis import CALL

import folkways

WEDDING = "What do guests drink at a wedding in Egypt?"
BREAKFAST = "And what is a common breakfast?"


def user(content):
    return {"role": "user", "content": content}


def result_of(api, history):
    """The tool's answer to the call that ends the history."""
    call = history[-1]
    if api == "chat":
        return {"role": "tool", "tool_call_id": call["tool_calls"][0]["id"], "content": "Japan"}
    if api == "responses":
        return {"type": "function_call_output", "call_id": call["call_id"], "output": "Japan"}
    return user([{"type": "tool_result", "tool_use_id": call["content"][-1]["id"]}])


def correct_sharbat(ws):
    ws.kb.correct(ws.search("sharbat", "Egypt")[0].id, "At weddings, guests drink karkade.")


@pytest.mark.parametrize("stream", [False, True])
def test_the_prefix_outlasts_a_restart_and_a_correction(proxied, stocked, api, stream):
    history = []
    for text in (WEDDING, "Thanks!", BREAKFAST, "What else is drunk at a wedding?"):
        with proxied(folkways.Workspace(stocked.path)) as clients:
            history.append(user(text))
            clients.say(api, history, stream=stream)
        if text == WEDDING:
            correct_sharbat(stocked)
    *earlier, last = (seen.turns for seen in clients.upstream.seen)
    assert all(last[: len(turns)] == turns for turns in earlier)
    assert "sharbat" in str(last[0])
    assert "karkade" in str(last[-1])


def test_a_tool_loop_keeps_its_evidence_and_its_citations(clients, stocked, api):
    clients.upstream.script = [CALL]
    report = clients.say(api, history := [user(WEDDING)])
    first = clients.sent.turns
    correct_sharbat(stocked)
    clients.say(api, [user(WEDDING)])
    assert "karkade" in str(clients.sent.turns)
    history.append(result_of(api, history))
    own = list(history)
    assert clients.say(api, history) == report
    assert clients.sent.turns == first + own[1:]


def test_conversations_that_open_alike_keep_their_own_evidence(clients, stocked, api):
    clients.say(api, one := [user(WEDDING)], stream=True)
    correct_sharbat(stocked)
    clients.say(api, other := [user(WEDDING)])
    for history, drink in ((one, "sharbat"), (other, "karkade")):
        clients.say(api, [*history, user("Thanks!")])
        assert drink in str(clients.sent.turns[0])


def test_a_prefill_is_grounded_afresh(clients, stocked):
    asked = [user(WEDDING), {"role": "assistant", "content": "They drink"}]
    clients.say("messages", list(asked))
    correct_sharbat(stocked)
    assert "karkade" in clients.say("messages", list(asked))["citations"][0]["text"]


def test_a_later_turns_notes_take_new_numbers(clients, api):
    first = clients.say(api, history := [user(WEDDING)])["citations"]
    (second, *_) = clients.say(api, [*history, user(BREAKFAST)])["citations"]
    assert second["number"] == first[-1]["number"] + 1
    assert f'[{second["number"]}] "{second["text"]}"' in str(clients.sent.turns[-1])


@pytest.mark.parametrize("padding", ["", " That is what is usual there."])
def test_clients_that_rework_their_history(clients, padding):
    clients.upstream.script = [f"Sharbat.{padding}", f"Ful.{padding}"]
    system = {"role": "system", "content": "It is 10:00."}
    clients.say("chat", history := [system, user(WEDDING)])
    history.append(user(BREAKFAST))
    clients.say("chat", history)
    _, wedding, _, breakfast = clients.sent.turns
    edited = [
        turn | {"content": "Edited."} if turn["role"] == "assistant" else turn for turn in history
    ]
    summary = [user("So far: little."), {"role": "assistant", "content": "Understood."}]
    for reworked, kept in (
        ([system | {"content": "It is 10:01."}, *history[1:]], [wedding, breakfast]),
        ([system, *history[3:]], [breakfast]),
        *[([*summary, *history[3:]], [summary[0], breakfast])] * bool(padding),
        (edited[:3], [wedding]),
    ):
        clients.say("chat", [*reworked, user("Thanks!")], extra_body={"folkways": {"cite": False}})
        assert [turn for turn in clients.sent.turns if turn["role"] == "user"][:-1] == kept


def test_a_cache_mark_that_moves_on_changes_no_earlier_evidence(clients):
    marked = {"type": "text", "text": WEDDING, "cache_control": {"type": "ephemeral"}}
    clients.say("messages", history := [user([marked])])
    added = clients.sent.turns[0]["content"][-1]
    asked = [user(WEDDING), *history[1:], user("Thanks!")]
    clients.say("messages", list(asked))
    assert clients.sent.turns[0]["content"] == [{"type": "text", "text": WEDDING}, added]
    answered = clients.sent.turns
    assert clients.anthropic.messages.count_tokens(model="test", messages=asked).input_tokens == 7
    assert clients.sent.turns == answered


def test_turns_that_the_proxy_never_saw_are_left_as_they_are(clients):
    clients.upstream.script = ["Fine.", "Ful."]
    clients.say("chat", history := [user("I am in Egypt.")])
    history.append(user(BREAKFAST))
    assert clients.say("chat", history)["grounded"]
    strangers = [user("I am in Peru."), *history[1:], user("Thanks!")]
    clients.say("chat", list(strangers))
    assert clients.sent.turns == strangers


def test_and_stay_so_whatever_strangers_ask(clients):
    example = [user(WEDDING), {"role": "assistant", "content": "A canned example."}]
    clients.say("chat", [*example, user("Thanks!")])
    clients.say("chat", [user(WEDDING)])
    for setting in ([], [{"role": "system", "content": "Another application."}]):
        clients.say("chat", [*setting, *example, user("Thanks again!")])
        assert clients.sent.turns[-3] == user(WEDDING)


def test_a_turn_from_another_api_keeps_its_words(clients):
    clients.upstream.script = [said := "Sharbat is what is usually drunk there."]
    clients.say("messages", [user(WEDDING)])
    clients.say("chat", [user(WEDDING), {"role": "assistant", "content": said}, user("Thanks!")])
    assert clients.sent.turns[0]["content"].endswith(WEDDING)


def test_a_turn_keeps_the_form_that_it_had(clients):
    clients.upstream.script = ["Yes.", "Yes."]
    clients.say("chat", history := [user(WEDDING)])
    (first,) = clients.sent.turns
    clients.say("chat", [user(WEDDING)], extra_body={"folkways": {"cite": False}})
    clients.say("chat", [*history, user("Thanks!")])
    assert clients.sent.turns[0] == first


@pytest.mark.parametrize("stream", [False, True])
def test_a_reply_that_comes_back_as_a_reference(clients, stream):
    asked = user("What do guests drink at a wedding?")
    clients.say("responses", history := [asked], instructions="In Egypt. 10:00", stream=stream)
    (first,) = clients.sent.turns
    clients.say("responses", [asked], instructions="In Peru. 10:01")
    reference = {"type": "item_reference", "id": history[1]["id"]}
    clients.say("responses", [asked, reference, user("Thanks!")], instructions="In Egypt. 10:02")
    assert clients.sent.turns[0] == first != asked


def test_old_evidence_gives_way_in_a_small_context(proxied, stocked):
    (stocked.path / "folkways.toml").write_text(
        f'[servers.lab]\nbase_url = "{proxied.upstream.url}"\ncontext = 320\n'
    )
    with proxied(folkways.Workspace(stocked.path), "lab:test") as clients:
        clients.upstream.script = ["Well. " * 150]
        assert clients.say("chat", history := [user(WEDDING)])["grounded"]
        assert clients.say("chat", [*history, user("What is a common breakfast in Egypt?")])
    assert clients.sent.turns[0] == user(WEDDING)
    assert "Ful medames" in clients.sent.turns[-1]["content"]


def test_the_servers_of_a_read_only_copy_share_what_they_keep(
    proxied, stocked, tmp_path, monkeypatch
):
    monkeypatch.setattr("folkways.server.memory.cache_folder", lambda: tmp_path / "cache")
    copy = stocked.copy(tmp_path / "copy")
    files = set(copy.path.iterdir())
    with proxied(copy) as one, proxied(copy) as other:
        one.say("chat", history := [user(WEDDING)])
        other.say("chat", [*history, user("Thanks!")])
    assert "sharbat" in other.sent.turns[0]["content"]
    assert set(copy.path.iterdir()) == files


def test_what_is_kept_shows_no_text_and_expires(clients, stocked, monkeypatch):
    made = clients.openai.responses.create(model="test", input=f"{WEDDING} I am Quillfeather.")
    kept = b"".join(file.read_bytes() for file in stocked.path.glob("conversations.db*"))
    assert not any(word in kept for word in (b"Quillfeather", b"sharbat", made.id.encode()))
    later = time.time() + 32 * 86_400
    monkeypatch.setattr("folkways.server.memory._today", lambda: int(later // 86_400))
    clients.say("chat", [user("Hi")])
    with sqlite3.connect(stocked.path / "conversations.db") as db:
        assert db.execute("SELECT count(DISTINCT day) FROM kept").fetchone() == (1,)
    report = follow(clients, made, BREAKFAST).folkways
    assert "has not seen the earlier turns" in report["notes"][-1]


def follow(clients, response, text, **options):
    return clients.openai.responses.create(
        model="test", input=text, previous_response_id=response.id, **options
    )


@pytest.mark.parametrize(
    "opening",
    [
        {"input": "I am off to Egypt."},
        {"input": "Hello!", "instructions": "The user lives in Egypt."},
        {"input": "Hello!", "extra_headers": {"X-Folkways-Culture": "EG"}},
    ],
)
def test_a_previous_response_keeps_its_culture_however_long_ago(proxied, opening):
    with proxied() as clients:
        reply = clients.openai.responses.create(model="test", **opening)
        for _ in range(9):
            reply = follow(clients, reply, "Go on.")
    with proxied() as clients:
        before, reply = reply, follow(clients, reply, "What do guests drink at a wedding?")
    assert "sharbat" in reply.folkways["citations"][0]["text"]
    assert clients.sent.body["previous_response_id"] == before.id
    assert clients.sent.body["input"].endswith("at a wedding?")


def test_it_keeps_its_subject_through_a_stream_and_a_tool_call(clients, stocked):
    japan = (stocked.cultures.require("Japan"),)
    facts = ["At Japanese weddings, guests drink sake.", "Natto is a common breakfast."]
    stocked.kb.replace("more", [folkways.Document(text=text, cultures=japan) for text in facts])
    stocked.kb.index()
    clients.upstream.script = [CALL]
    with clients.openai.responses.stream(model="test", input=WEDDING) as events:
        first = events.get_final_response()
    result = {"type": "function_call_output", "call_id": first.output[0].call_id, "output": "None"}
    second = follow(clients, first, [result])
    assert (second.folkways, clients.sent.turns) == (first.folkways, [result])
    (citation,) = follow(clients, second, "And in Japan?").folkways["citations"]
    assert (citation["text"], citation["number"]) == (
        facts[0],
        len(first.folkways["citations"]) + 1,
    )


def test_a_stored_conversation_is_followed_too(clients):
    create = clients.openai.responses.create
    create(model="test", input="I am off to Egypt.", conversation="conv_1")
    asked = {"model": "test", "input": "What do guests drink at a wedding?"}
    assert create(**asked, conversation={"id": "conv_1"}).folkways["grounded"]
    assert not create(**asked, conversation="conv_2").folkways["grounded"]


def test_a_deleted_response_is_forgotten(clients):
    first = clients.openai.responses.create(model="test", input="I am in Egypt.")
    assert follow(clients, first, BREAKFAST).folkways["cultures"]
    clients.openai.responses.delete(first.id)
    assert follow(clients, first, BREAKFAST).folkways["cultures"] == []


def test_nothing_is_kept_of_a_response_that_is_not_to_be_stored(clients):
    first = clients.openai.responses.create(model="test", input="I am in Egypt.", store=False)
    assert follow(clients, first, BREAKFAST).folkways["cultures"] == []


def test_a_long_conversation_embeds_no_more_than_a_short_one(clients, stocked, monkeypatch):
    stocked.kb.index()
    embedded, embed = [], stocked.kb.embedder.embed
    monkeypatch.setattr(
        type(stocked.kb.embedder), "embed", lambda _, *a, **k: embedded.append(a) or embed(*a, **k)
    )
    history, counts = [], []
    for number in range(30):
        embedded.clear()
        history.append(user(f"What do guests drink at wedding number {number} in Egypt?"))
        clients.say("chat", history)
        counts.append(len(embedded))
    assert 0 < counts[-1] <= counts[2]
    assert json.dumps(clients.sent.turns).count("sweet rose syrup") == 30
