"""A small bundle, packed as the real one is, and used with no set-up."""

import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import anyio
import httpx2
import pytest
from mcp import Client
from serving import served

import folkways
from folkways import InputError, Workspace
from folkways.embeddings.embedders import LocalEmbedder
from folkways.server.service import Service
from folkways.server.tools import tool_server

PACK = Path(__file__).parents[2] / "scripts" / "pack_guides.py"
CLOCK = "In China, a clock is never given as a present, since the words sound like a funeral."
TEA = "In China, diners tap two fingers on the table to thank whoever pours their tea."
ONSEN = "In Japan, bathers wash all over before they enter an onsen, or hot spring."
HAND = "In India, food is eaten with the right hand."
GAMOSA = "In Assam, an honoured guest is welcomed with a gamosa, a white and red cloth."
STATEMENTS = [
    ("CN", CLOCK, ["What should I not give?", "I found a desk clock for my boss"], []),
    ("CN", TEA, ["How do I thank someone for a refill?", "She knocked on the table"], []),
    ("JP", ONSEN, ["What do I do before the bath?", "I'll jump straight in"], ["onsen"]),
    ("IN", HAND, ["Which hand do I eat with?", "I'm left-handed at dinner"], []),
    ("IN-AS", GAMOSA, ["How are guests welcomed?", "They put a towel round my neck"], ["gamosa"]),
]
UNSOUND = [
    ("CN", "In China, everyone keeps a cricket.", "doubtful"),
    ("CN", "In China, wedding guests bring a red envelope.", "unchecked"),
    ("CN", "In China, people are lazy and dishonest.", "sound"),
]
GIFT = "My boss in Shanghai is retiring and I found a desk clock for him. Good idea?"


def pack(folder, statements):
    signed = {"language": "en", "situation": "manners", "model": "a:writer", "checker": "a:checker"}
    rows = [
        *({"culture": c, "text": t, "cues": q, "terms": w} for c, t, q, w in statements),
        *({"culture": c, "text": t, "verdict": verdict} for c, t, verdict in UNSOUND),
    ]
    table = folder / "statements.jsonl"
    table.write_text("\n".join(json.dumps({"verdict": "sound"} | signed | row) for row in rows))
    Workspace(folder / "writing").guides.import_(table, index=False)
    subprocess.run([sys.executable, PACK, folder / "writing", folder / "guides"], check=True)
    return folder


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return pack(tmp_path_factory.mktemp("release"), STATEMENTS)


@pytest.fixture(autouse=True)
def installed(release, isolated, bundled, monkeypatch, tmp_path):
    monkeypatch.setenv("FOLKWAYS_OVERRIDES", str(release))
    monkeypatch.setattr("folkways.knowledge.bundle.cache_folder", lambda: tmp_path / "cache")


@pytest.fixture
def embedded(monkeypatch):
    """The statements that the real embedder has been given."""
    seen, embed = [], LocalEmbedder.embed

    def spy(self, texts, *, role=None):
        seen.extend(text for text in texts if role == "document" and text.startswith("In "))
        return embed(self, texts, role=role)

    monkeypatch.setattr(LocalEmbedder, "embed", spy)
    return seen


def ground(ws, text, **options):
    return ws.ground([{"role": "user", "content": text}], **options)


def texts(documents):
    return [document.text for document in documents]


def configured(folder, settings):
    folder.mkdir()
    (folder / "folkways.toml").write_text(settings)
    return Workspace(folder)


def test_an_empty_workspace_grounds_a_message_and_says_who_wrote_the_evidence(ws):
    (citation,) = ground(ws, GIFT).citations
    assert (citation.text, citation.kind, citation.source) == (CLOCK, "custom", "bundled:china-en")
    assert (citation.licence, citation.cues) == ("MIT, model-written", ())
    assert (ws.kb.count(), ws.kb.sources(), list(ws.kb.documents())) == (0, [], [])


def test_of_two_equal_matches_the_better_known_custom_comes_first(tmp_path, monkeypatch):
    pair = [("JP", f"In Japan, guests bring {gift}.", [], []) for gift in ("fruit", "cake")]
    for number, statements in enumerate([pair, pair[::-1]]):
        (folder := tmp_path / str(number)).mkdir()
        monkeypatch.setenv("FOLKWAYS_OVERRIDES", str(pack(folder, statements)))
        first, second = Workspace(folder / "ws").kb.search("guests bring", n=2)
        assert first.text == statements[0][1]
        assert first.score > second.score


def test_a_read_only_workspace_has_the_guides_too(ws, tmp_path):
    copy = ws.copy(tmp_path / "copy")
    before = copy.db.path.read_bytes()
    assert texts(ground(copy, GIFT).evidence) == [CLOCK]
    assert copy.db.path.read_bytes() == before


def test_only_what_passed_checker_and_screen_ships(ws):
    assert texts(ws.kb.documents(source="bundled:china-en")) == [CLOCK, TEA]


def test_only_the_culture_asked_about_is_embedded_and_once_for_all_workspaces(
    ws, tmp_path, embedded
):
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(lambda _: ground(ws, GIFT).evidence, range(4))
    assert [*others, ground(Workspace(tmp_path / "other"), GIFT).evidence] == [first] * 4
    assert embedded == [CLOCK, TEA]


def test_a_region_has_its_countrys_guide_but_not_the_other_way_round(ws, embedded):
    assert texts(ws.search("welcoming guests and eating by hand", "India")) == [HAND]
    assert embedded == [HAND]
    assert set(texts(ws.search("welcoming guests and eating by hand", "Assam"))) == {GAMOSA, HAND}
    assert texts(ws.search("a clock as a present", "Sichuan", 1)) == [CLOCK]


def test_a_local_term_shows_the_culture(ws):
    assert texts(ground(ws, "Do I wash before I get into the onsen?").evidence) == [ONSEN]


def test_results_are_the_same_before_and_after_every_guide_is_embedded(ws, tmp_path, embedded):
    def results(ws):
        return ws.search("hot spring"), ground(ws, GIFT).evidence

    before = results(ws)
    assert (texts(before[0]), embedded) == ([ONSEN], [CLOCK, TEA])
    assert ws.kb.index(source="bundled") == len(STATEMENTS) == len(embedded)
    assert results(ws) == results(Workspace(tmp_path / "other")) == before


@pytest.mark.parametrize("damage", [b"", b"PK\x03\x04 cut short", b"junk"])
def test_a_damaged_cache_is_made_again(ws, tmp_path, damage):
    before = ground(ws, GIFT).evidence
    (kept,) = (tmp_path / "cache" / "guides").iterdir()
    kept.write_bytes(damage)
    assert ground(Workspace(ws.path), GIFT).evidence == before


def test_it_works_where_nothing_can_be_cached(ws, tmp_path):
    (tmp_path / "cache").write_text("a file, in the way")
    assert texts(ground(ws, GIFT).evidence) == [CLOCK]


def test_another_embedder_of_the_same_name_does_not_get_these_vectors(ws, monkeypatch, embedded):
    (before,) = ws.search("a desk clock for my boss", "China", 1)
    embed = LocalEmbedder.embed
    monkeypatch.setattr(LocalEmbedder, "embed", lambda *a, **k: embed(*a, **k)[:, ::-1])
    (after,) = Workspace(ws.path).search("a desk clock for my boss", "China", 1)
    assert (after.text, after.score) == (CLOCK, pytest.approx(before.score, abs=0.001))
    assert embedded == [CLOCK, TEA] * 2


def test_without_an_embedder_it_goes_by_words_and_a_measurement_stops(tmp_path, caplog):
    ws = configured(tmp_path / "ws", f'embedder = "{tmp_path.as_posix()}/missing"')
    assert texts(ws.search("clock", "China")) == [CLOCK]
    assert "words alone" in caplog.text
    with pytest.raises(folkways.ModelError):
        ws.kb.index(source="bundled")
    with pytest.raises(folkways.ModelError, match="cannot go on"):
        ws.evaluate("chats", limit=5)


def test_a_newer_package_brings_newer_guides_and_leaves_your_own(
    ws, tmp_path, monkeypatch, embedded
):
    own = "In China, our office gives book tokens at a retirement."
    (table := tmp_path / "own.csv").write_text(f'culture,text\nChina,"{own}"\n')
    ws.guides.import_(table)
    ws.kb.index(source="bundled")
    stored, newer = ws.kb.sources(), CLOCK.replace("never", "not")
    embedded.clear()
    (folder := tmp_path / "newer").mkdir()
    pack(folder, [("CN", newer, *STATEMENTS[0][2:]), *STATEMENTS[1:]])
    monkeypatch.setenv("FOLKWAYS_OVERRIDES", str(folder))

    upgraded = Workspace(ws.path)
    assert set(texts(upgraded.search("a clock at a retirement", "China", 2))) == {newer, own}
    upgraded.kb.index(source="bundled")
    assert (upgraded.kb.sources(), embedded) == (stored, [newer, TEA])
    assert upgraded.kb.fingerprint() != ws.kb.fingerprint()


def test_they_can_be_turned_off(tmp_path):
    ws = configured(tmp_path / "ws", "bundled = false")
    assert (ground(ws, GIFT).evidence, ws.guides.names()) == ([], [])
    with pytest.raises(InputError, match="empty"):
        ws.search(GIFT)


def test_the_papers_strategies_see_them_only_when_asked(ws, embedded):
    with pytest.raises(InputError, match="kind=custom"):
        ground(ws, GIFT, strategy="kb")
    fact = folkways.Document(text="Clocks are sold.", cultures=(ws.cultures.require("CN"),))
    ws.kb.replace("facts", [fact])
    ws.kb.index()
    for strategy in ("kb", "kb:retriever=paper"):
        assert texts(ground(ws, GIFT, strategy=strategy).evidence) == [fact.text]
    assert (texts(ws.search(GIFT, retriever="paper")), embedded) == ([fact.text], [])
    for strategy in ("kb:kind=custom", "kb:kind=custom,retriever=paper"):
        assert ground(ws, GIFT, strategy=strategy).evidence[0].text == CLOCK


def test_a_source_filter_takes_them_or_leaves_them(ws):
    fact = folkways.Document(text="Clocks are sold.", cultures=(ws.cultures.require("CN"),))
    ws.kb.replace("facts", [fact])
    assert texts(ws.search("clock", "China", source="facts")) == [fact.text]
    assert texts(ws.search("clock", "China", 1, source="bundled")) == [CLOCK]
    assert ws.search("clock", "China", source="bundled:japan-en") == []
    ws.kb.replace("bundled", [fact])
    assert texts(ws.search("clock", "China", source="bundled")) == [fact.text]


def test_a_place_with_no_guide_is_told_how_to_get_one(ws, cli):
    advice = "There is no guide to Bhutan. To write one, run: folkways guide write BT --model MODEL"
    question = "What should I bring to a wedding in Bhutan?"
    assert advice in ground(ws, question).notes
    assert advice in cli("search", question).err
    assert "no guide" not in str(ground(ws, question.replace("Bhutan", "Osaka")).notes)
    assert "no guide" not in str(ground(ws, "Write a regex for postcodes in Bhutan.").notes)


def test_they_are_listed_shown_and_exported_but_never_changed(ws, cli, tmp_path):
    assert [(one["name"], one["statements"]) for one in cli("guide", "list", "--json").json] == [
        ("bundled:assam-en", 1),
        ("bundled:china-en", 2),
        ("bundled:india-en", 1),
        ("bundled:japan-en", 1),
    ]
    assert ONSEN in cli("guide", "show", "Japan").out
    assert len(cli("guide", "export", "bundled").out.splitlines()) == len(STATEMENTS)
    assert "You have no guides" in cli("guide", "export").err
    for command in (
        ["guide", "remove", "Japan"],
        ["guide", "check", "Japan", "--model", "openai:test"],
        ["kb", "remove", "bundled:japan-en"],
        ["kb", "cue", "bundled", "--model", "openai:test"],
    ):
        refusal = cli(*command)
        assert (refusal.code, "bundled = false" in refusal.err) == (1, True)


def test_a_cultures_name_means_your_own_guide_if_you_have_one(ws, cli, tmp_path):
    (table := tmp_path / "own.csv").write_text("culture,text\nJapan,Our guests get slippers.\n")
    ws.guides.import_(table, index=False)
    assert (ws.guides.names("Japan"), ws.guides.load("Japan").name) == (["japan-en"], "japan-en")
    assert texts(ws.guides.load("bundled:japan-en").statements) == [ONSEN]
    assert cli("guide", "remove", "Japan").code == 0
    assert ws.guides.names("Japan") == ["bundled:japan-en"]


def test_the_server_searches_them_and_embeds_the_rest_in_the_background(ws, embedded):
    with served(ws) as url, Service(ws, ()).embedding_guides():
        assert ONSEN in httpx2.get(f"{url}/cultures/Japan").text
        assert "5 model-written statements" in httpx2.get(f"{url}/knowledge").text
        while any(thread.name == "guides" for thread in threading.enumerate()):
            time.sleep(0.01)
    assert sorted(embedded) == sorted(text for _, text, *_ in STATEMENTS)


def test_the_server_does_not_pay_for_guides_that_nobody_asked_about(tmp_path, server):
    settings = f'embedder = "lab:small"\n[servers.lab]\nbase_url = "{server.url}"'
    with Service(configured(tmp_path / "ws", settings), ()).embedding_guides():
        while any(thread.name == "guides" for thread in threading.enumerate()):
            time.sleep(0.01)
    assert server.requests == []


def test_an_assistant_gets_them_with_their_licence_or_hears_that_there_is_none(ws):
    async def search(query):
        async with Client(tool_server(ws)) as client:
            return await client.call_tool("search", {"query": query, "n": 1})

    (found,) = anyio.run(search, GIFT).structured_content["result"]
    assert (found["text"], found["licence"]) == (CLOCK, "MIT, model-written")
    assert "guide write BT" in anyio.run(search, "weddings in Bhutan").content[0].text


def test_no_guide_is_suggested_for_a_group_that_only_documents_name(ws):
    (label,) = ws.cultures.label("Lighthouse keepers")
    ws.kb.replace("notes", [folkways.Document(text="Lamps are lit at dusk.", cultures=(label,))])
    (remark,) = ws.kb.missing_guides([label, ws.cultures.require("Bhutan")])
    assert "guide write BT" in remark
