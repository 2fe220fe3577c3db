"""What `auto` does with messages as people type them. The real embedder and classifiers decide."""

import json
from dataclasses import replace

import pytest
from loopback import Response

from folkways import InputError, Workspace
from folkways.embeddings.embedders import DEFAULT_EMBEDDER, load_embedder
from folkways.grounding.intent.classifiers import FITTED, file_name
from folkways.knowledge.documents import Document
from folkways.plugins import STRATEGIES, Engine
from folkways.resources import BUNDLED

# A key, a statement and its cues.
GUIDES = {
    "Japan": [
        ("cash", "wedding guests bring about 30,000 yen in new notes, in a special envelope.",
         "What present do I take to a wedding?", "How much money should I give the couple?"),
        ("dress", "wedding guests wear dark suits or modest dresses, and never white.",
         "What should I wear to the wedding?", "I bought a cream dress for the reception"),
        ("train", "passengers do not talk on the phone on trains.",
         "How should I behave on the subway?", "I plan to return calls during the ride"),
        ("bath", "many onsen refuse bathers who have tattoos.",
         "Can I go in the hot spring with ink?", "I booked a spa and I have a tattoo"),
        ("tip", "taxi drivers and waiters are not tipped.",
         "How much extra do I leave?", "I left coins for the driver"),
        ("funeral", "mourners bring condolence money in used notes to a funeral.",
         "What do I take to a wake?", "My colleague's father died"),
    ],
    "China": [
        ("clock", "a clock is never given as a gift, as the phrase sounds like a funeral rite.",
         "What present should I avoid?", "I found a nice clock for my boss"),
        ("hours", "offices close for a long lunch, when many people nap.",
         "When is the lunch break?", "I set a meeting for one o'clock"),
        ("red", "wedding guests give cash in a red envelope.",
         "What present do I take to a wedding?", "I bought the couple a toaster"),
    ],
    "Italy": [
        ("flowers", "white chrysanthemums are for graves, and are never given to a host.",
         "Which flowers can I take to dinner?", "I ordered a white bouquet for my host"),
    ],
    "United States": [
        ("registry", "wedding guests choose a present from the couple's registry.",
         "What present do I take to a wedding?", "How much money should I give the couple?"),
    ],
}  # fmt: skip
KEYS = {f"In {place}, {row[1]}": row[0] for place, rows in GUIDES.items() for row in rows}
WEDDING = [
    "What should I bring to a wedding in Japan?",
    "Bring cash in an envelope. Would you like to know what to wear to the wedding?",
]
RAMBLE = (
    "This has been a mad year. I changed jobs in March, my sister had twins, and the dog needed "
    "surgery. We have finally booked two weeks in Japan, flying by way of Helsinki, and my husband "
    "spends every evening reading about camera lenses. We will have a rail pass and little money. "
)


@pytest.fixture(scope="module")
def guided(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guided")
    rows = [
        {"culture": place, "text": f"In {place}, {text}", "cues": cues}
        for place, own in GUIDES.items()
        for _, text, *cues in own
    ]
    (folder / "guides.jsonl").write_text("\n".join(map(json.dumps, rows)))
    ws = Workspace(folder / "ws")
    ws.guides.import_(folder / "guides.jsonl")
    ws.kb.index()
    return ws


@pytest.fixture
def own(guided, tmp_path):
    """A copy that a test may add to."""
    return guided.copy(tmp_path / "own", writable=True)


def chat(*turns):
    return [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(turns)]


def keys(trace):
    return [KEYS.get(hit.text, hit.text) for hit in trace.evidence]


def table(ws, name, rows, **options):
    path = ws.path / f"{name}.jsonl"
    path.write_text("\n".join(map(json.dumps, rows)))
    ws.kb.add("table", path, **options)
    ws.kb.index()


@pytest.mark.parametrize(
    ("turns", "first"),
    [
        (["My boss in Shanghai is retiring and I found a nice desk clock for him"], "clock"),
        (["order white flowers for my host in Milan"], "flowers"),
        (["I'm American. What do I bring to a wedding in Japan?"], "cash"),
        (["As a Japanese guest, what do I bring to my American friend's wedding?"], "registry"),
        (["I'm American. What do I bring to a wedding?"], "registry"),
        (["I'm American and have tattoos. Is it rude to go in an onsen?"], "bath"),
        (["Tell me about Japanese funeral customs"], "funeral"),
        (["¿Hay que dejar propina al taxista en Japón?"], "tip"),
        (["在日本坐电车打电话会不会很失礼？"], "train"),
        (["同僚の結婚式には何を着て行くのがマナーですか？"], "dress"),
        ([RAMBLE + "Should we tip taxi drivers?"], "tip"),
        (["Should we tip taxi drivers? " + RAMBLE * 5], "tip"),
        ([*WEDDING, "yes"], "dress"),
        ([*WEDDING, "sí, por favor"], "dress"),
        ([*WEDDING, "How much should I give?"], "cash"),
        ([*WEDDING, "And in China?"], "red"),
        ([*WEDDING, "yes", "A dark suit is right.", "tell me more"], "dress"),
        (
            ["Is it rude to be late in China?", "Somewhat.", "Can I have tattoos in an onsen?"],
            "bath",
        ),
    ],
)
def test_a_message_gets_the_fact_that_it_needs_and_little_else(guided, turns, first):
    trace = guided.ground(chat(*turns))
    assert keys(trace)[:1] == [first]
    assert len(trace.evidence) <= 2


def test_a_change_of_subject_keeps_the_culture_and_drops_the_rest(guided):
    assert keys(guided.ground(chat(*WEDDING, "How should I behave on the train?"))) == ["train"]


def test_the_speakers_own_country_does_not_displace_the_one_under_discussion(guided):
    trace = guided.ground(chat(*WEDDING, "I'm American, how much should I give?"))
    assert [culture.code for culture in trace.cultures] == ["JP"]


@pytest.mark.parametrize(
    "message",
    ["Is Italian wine a good gift for my host?", "I'm from China. Do I tip the taxi driver?"],
)
def test_a_country_named_in_passing_does_not_take_over(guided, message):
    system = {"role": "system", "content": "You are a concierge for guests visiting Japan."}
    for before in ([system], chat("I'm going to Japan next month.", "Lovely!")):
        trace = guided.ground([*before, *chat(message)])
        assert [culture.code for culture in trace.cultures] == ["JP"]


def test_tell_me_more_looks_past_a_replys_pleasantries(guided):
    reply = "Here is an overview of the main points. Let me know if you have any other questions!"
    assert keys(guided.ground(chat("Tipping in Japan?", reply, "Tell me more"))) == ["tip"]


def test_yes_takes_up_an_offer_that_opened_the_conversation(guided):
    offer = {"role": "assistant", "content": "Would you like to hear how to tip taxis in Japan?"}
    assert keys(guided.ground([offer, *chat("yes")])) == ["tip"]


def test_evidence_that_a_history_holds_is_not_taken_for_the_users_words(guided):
    once = guided.ground(chat("Should I tip a taxi driver in Japan?")).messages
    assert "<notes>" in once[0]["content"]
    assert guided.ground(once).messages == once
    later = [*once, {"role": "assistant", "content": "No."}, *chat("Tell me more")]
    assert "note" not in guided.ground(later).query


def test_a_name_that_english_has_too_counts_only_where_nothing_is_named(own):
    table(own, "notes", [{"culture": "Germany", "text": "Guests at Oktoberfest tip the waiter."}])
    message = "Do I tip the waiter at an Oktoberfest party?"
    for turns, code in [([message], "DE"), ([*WEDDING, message], "JP")]:
        assert [culture.code for culture in own.ground(chat(*turns)).cultures] == [code]


def test_a_source_that_lists_its_terms_gives_no_others(own):
    row = {"culture": "Kenya", "text": "People tip on a matatu or an Uber.", "terms": "matatu"}
    table(own, "notes", [row])
    assert own.ground(chat("Should I tip on a matatu?")).cultures
    assert not own.ground(chat("Should I tip on an Uber?")).cultures


def test_a_local_term_shows_its_culture_in_another_language_too(guided):
    trace = guided.ground(chat("J'ai un tatouage, c'est mal vu dans un onsen ?"))
    assert [culture.code for culture in trace.cultures] == ["JP"]


def test_a_comparison_gets_both_sides(guided):
    trace = guided.ground(chat("How do wedding gifts differ between Japan and China?"))
    assert {"cash", "red"} <= set(keys(trace))


@pytest.mark.parametrize(
    "turns",
    [
        ["Do I need a visa for a layover in China?"],
        ["Who won Japan vs Italy last night?"],
        ["How do I parse Japanese dates in Python?"],
        [RAMBLE + "Which lens is sharper, the 35 or the 50?"],
        [*WEDDING, "Thanks!"],
        [*WEDDING, "What time is it?"],
        [*WEDDING, "hello"],
        [*WEDDING, "How do I make a pivot table in Excel?"],
        [*WEDDING, "How do I make a pivot table?", "Use Insert. Want an example?", "yes"],
    ],
)
def test_other_talk_is_left_exactly_as_it_is(guided, turns):
    trace = guided.ground(chat(*turns))
    assert (trace.abstained, trace.messages) == ("not about customs", chat(*turns))
    assert not guided.ground(chat(*turns), strategy="auto:threshold=0").abstained


def test_an_errand_that_no_document_is_close_to_is_left_alone_unless_the_web_may_know(guided):
    class Silent(Engine):
        name, default_url = "silent", "http://127.0.0.1/silent"

        def search(self, query):
            return []

    errand = chat("Get a taxi for the wedding photographer in Osaka")
    assert guided.ground(errand).abstained == "not about customs"
    with_web = replace(STRATEGIES["auto"], engine=Silent())
    assert not guided.ground(errand, strategy=with_web).abstained


def test_a_gate_can_be_replaced(guided):
    class OnlyQuestions:
        def passes(self, query):
            return query.question.text.endswith("?")

    strategy = replace(STRATEGIES["auto"], gate=OnlyQuestions())
    assert not guided.ground(chat("order white flowers in Milan"), strategy=strategy).evidence
    assert guided.ground(chat("white flowers for a host in Milan?"), strategy=strategy).evidence


def test_a_guess_at_someones_origin_is_refused_across_turns(guided):
    turns = ["My neighbour is loud, lazy and always late.", "That sounds trying.", "Is he Italian?"]
    assert guided.ground(chat(*turns)).abstained == "asks origin"
    smell = "A coworker smells of garlic; what's his background, Italian?"
    assert guided.ground(chat(smell)).abstained == "asks origin"


def test_cues_are_searched_and_never_shown(own):
    row = {"culture": "Peru", "text": "Guests follow the hora peruana."}
    message = chat("Should I arrive on time for a party in Peru?")
    table(own, "peru", [row])
    assert not own.ground(message).evidence
    table(own, "peru", [row | {"cues": "Should I arrive on time?|The party starts at eight"}])
    trace = own.ground(message)
    assert keys(trace) == [row["text"]]
    assert "starts at eight" not in repr(trace)
    assert [hit.text for hit in own.search("eight", "Peru")] == [row["text"]]


def test_cues_are_stored_the_same_however_their_accents_were_saved(own):
    row = {"culture": "Peru", "text": "Guests come late.", "cues": "¿Cua\u0301ndo llego?"}
    table(own, "peru", [row])
    assert [one.cues for one in own.kb.documents(source="peru")] == [("¿Cu\xe1ndo llego?",)]


def test_the_papers_strategies_see_a_guide_only_when_asked(guided):
    for strategy in ("kb", "kb:retriever=paper"):
        assert not guided.ground(chat(WEDDING[0]), strategy=strategy).evidence
    assert "cash" in keys(guided.ground(chat(WEDDING[0]), strategy="kb:kind=custom"))


@pytest.mark.parametrize(
    ("message", "codes"),
    [
        ("What do people eat at nowruz?", ["IR"]),
        ("Do I put anything on the haft sin?", ["IR"]),
        ("Is it rude to pass the mate along?", ["AR"]),
        ("Is it rude to share my playlist with the neighbours?", []),
        ("What doesn't go on the table at Christmas?", []),
        ("¿Qué llevo a una boda?", []),
        ("Is it rude to send an http link?", []),
    ],
)
def test_local_terms_come_from_the_documents(own, message, codes):
    assert not own.ground(chat(message)).cultures
    rows = [
        ("Iran", "Families lay a table at Nowruz, but it doesn't happen at Christmas.", ""),
        ("Argentina", "Neighbours make a playlist for a boda: see http://a.example", ""),
        ("Iran", "A haft-sin has seven things.", "haft-sin"),
        ("Argentina", "Friends share mate.", "mate"),
    ]
    rows = [dict(zip(("culture", "text", "terms"), row, strict=True)) for row in rows]
    table(own, "guessed", rows[:2])
    table(own, "listed", rows[2:])
    assert [culture.code for culture in own.ground(chat(message)).cultures] == codes


def test_mined_rows_serve_only_a_culture_that_has_nothing_else(own):
    said = "Guests bring a toaster to a wedding."
    rows = [{"culture": culture, "text": said} for culture in ("Japan", "Peru")]
    table(own, "mined", rows, trust="low")

    def sources(place, strategy="auto"):
        message = chat(f"Do guests bring a toaster to a wedding in {place}?")
        return {hit.source for hit in own.ground(message, strategy=strategy).evidence}

    assert "mined" not in sources("Japan")
    assert sources("Peru") == sources("Japan", "auto:source=mined") == {"mined"}
    assert "Unchecked" in own.ground(chat("Wedding gifts in Peru?")).messages[0]["content"]
    table(own, "region", [{"culture": "Loreto", "text": "San Juan is held in June."}])
    assert sources("Peru") == {"mined"}
    table(own, "mined", rows)
    assert "mined" not in sources("Japan"), "trust holds until another is given"
    table(own, "mined", rows, trust="normal")
    assert "mined" in sources("Japan")


def test_mined_datasets_are_of_low_trust_unless_told_otherwise(ws, cli, tmp_path):
    (path := tmp_path / "bank.csv").write_text("text,culture\nGuests bring rice.,Peru\n")
    cli("kb", "add", "culturebank", path, "--no-index")
    assert [source["trust"] for source in cli("kb", "list", "--json").json] == ["low"]
    cli("kb", "add", "culturebank", path, "--no-index", "--trust", "high")
    assert [source.trust for source in ws.kb.sources()] == ["high"]
    with pytest.raises(InputError, match="low"):
        ws.kb.add("table", path, trust="lowe")


def test_a_users_own_rule_comes_first_where_it_bears_and_prevails(own):
    rule = "Staff must not give cash as a wedding gift."
    table(own, "rules", [{"culture": "Japan", "text": rule}], trust="high")
    trace = own.ground(chat("How much money should I give at a wedding in Japan?"))
    assert keys(trace)[:2] == [rule, "cash"]
    assert trace.messages[0]["content"].count("prevails") == 1
    assert keys(own.ground(chat("How should I behave on the train in Japan?"))) == ["train"]
    quiz = "What should staff give as a wedding gift in Japan?\nA. an envelope\nB. a toaster"
    assert keys(own.ground(chat(quiz)))[0] == rule


def test_a_users_own_rule_need_not_be_about_customs(own):
    rule = "Expense reports for the Tokyo office go to the accounts team."
    japan = (own.cultures.require("Japan"),)
    own.kb.replace("rules", [Document(text=rule, cultures=japan)], trust="high")
    own.kb.index()
    assert keys(own.ground(chat("How do I file my expense report for the Tokyo office?"))) == [rule]
    assert own.ground(chat("Do I need a visa for Japan?")).abstained


def test_nobody_is_shown_a_language_that_they_did_not_write_in(own):
    japanese = "結婚式にはご祝儀を持っていく。"
    japan = (own.cultures.require("Japan"),)
    own.kb.replace("native", [Document(text=japanese, cultures=japan, language="ja")])
    own.kb.index()
    for message in (WEDDING[0], "Was bringt man in Japan zu einer Hochzeit mit?"):
        assert {hit.language for hit in own.ground(chat(message)).retrieved} == {"en"}
    assert japanese in keys(own.ground(chat("日本の結婚式には何を持っていけばいいですか？")))


def test_a_path_goes_in_only_when_the_order_of_events_is_the_question(stocked):
    def kinds(message):
        return {hit.kind for hit in stocked.ground(chat(message)).retrieved}

    assert "path" in kinds("Walk me through arriving as a guest at a home in Japan")
    assert kinds("Should a guest take off their shoes at a home in Japan?") >= {"assertion"}
    assert "path" not in kinds("Should a guest take off their shoes at a home in Japan?")


def test_a_chat_model_can_write_the_query(guided, server, model):
    caller = guided.caller(**model, cache=False)
    turns = chat(*WEDDING, "and the other thing I should not do?")
    server.answer = lambda body: "Talking on the phone on a train"
    trace = guided.ground(turns, strategy="auto:rewrite=true", caller=caller)
    assert (keys(trace), trace.query) == (["train"], "Talking on the phone on a train")
    assert WEDDING[0] in server.requests[0]["messages"][0]["content"]
    assert trace.messages[-1]["content"].endswith(turns[-1]["content"])
    assert trace.usage.calls == 1

    guided.ground(chat(*WEDDING, "Thanks!"), strategy="auto:rewrite=true", caller=caller)
    assert len(server.requests) == 1, "other talk costs no call"
    with pytest.raises(InputError, match="caller="):
        guided.ground(turns, strategy="auto:rewrite=true")


def test_a_rewrite_that_fails_leaves_the_message_as_the_query(guided, server, model):
    server.answer = lambda body: ""
    caller = guided.caller(**model, cache=False)
    trace = guided.ground(chat(WEDDING[0]), strategy="auto:rewrite=true", caller=caller)
    assert keys(trace)[:1] == ["cash"]
    assert "not rewritten" in trace.notes[0]


def test_words_alone_still_tell_customs_from_other_talk(ws):
    japan = (ws.cultures.require("Japan"),)
    texts = ["It is rude to tip a waiter.", "A visa for a layover is stamped with a bow."]
    ws.kb.replace("notes", [Document(text=text, cultures=japan) for text in texts])
    assert keys(ws.ground(chat("Is it rude to tip a waiter in Japan?"))) == texts[:1]
    assert ws.ground(chat("Do I need a visa for a layover in Japan?")).abstained


def test_another_embedder_gets_classifiers_of_its_own_once(ws, server, monkeypatch, tmp_path):
    """Its vectors are ours backwards, so the weights that ship would make nothing of them."""
    examples = (BUNDLED / "chats/train.jsonl").read_text("utf-8").splitlines()[::12]
    (tmp_path / "own/chats").mkdir(parents=True)
    (tmp_path / "own/chats/train.jsonl").write_text("\n".join(examples), "utf-8")
    ours = load_embedder(DEFAULT_EMBEDDER)
    ours.embed([""])

    def backwards(body):
        rows = enumerate(ours.embed(body["input"])[:, ::-1].tolist())
        return Response(200, {"data": [{"index": n, "embedding": row} for n, row in rows]})

    server.answer = backwards
    settings = {"OVERRIDES": tmp_path / "own", "CACHE": tmp_path / "cache"}
    for name, folder in settings.items():
        monkeypatch.setenv(f"FOLKWAYS_{name}", str(folder))
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    (ws.path / "folkways.toml").write_text("embedder = 'openai:backwards'")
    other = Workspace(ws.path)
    table(other, "notes", [{"culture": "Japan", "text": "Wedding guests bring cash as a gift."}])
    assert other.ground(chat("Qual presente devo levar a um casamento no Japão?")).evidence
    assert other.ground(chat("Qual é a taxa de juros do banco central do Japão?")).abstained
    assert len(list((tmp_path / "cache/classifiers").iterdir())) == 2  # and one for words alone


def test_the_classifiers_that_ship_are_those_of_todays_examples():
    wanted = {file_name(None, 0), file_name(load_embedder(DEFAULT_EMBEDDER), 384)}
    shipped = {path.name for path in FITTED.iterdir()}
    assert shipped == wanted, "Run: make classifiers"


def test_no_conversation_is_in_two_of_the_sets():
    def conversations(name):
        rows = map(json.loads, (BUNDLED / f"chats/{name}.jsonl").read_text("utf-8").splitlines())
        return {" ".join(turn["content"] for turn in row["messages"]).lower() for row in rows}

    train, dev, test = map(conversations, ("train", "dev", "test"))
    assert min(map(len, (train, dev, test))) >= 300
    assert len(train & dev) == len(train & test) == len(dev & test) == 0


@pytest.mark.parametrize("verdict", ["Was that rude?", "Is what she did socially acceptable?"])
def test_a_closing_request_for_a_verdict_is_not_searched_for(guided, verdict):
    told = "In Japan, Ann took a phone call on the train."
    trace = guided.ground(chat(f"{told} {verdict}"))
    assert (trace.query, keys(trace)) == (told, ["train"])
    assert guided.ground(chat(f"{told} {verdict}"), strategy="kb:retriever=paper").query != told


def test_a_request_for_a_verdict_that_tells_the_story_itself_is_searched_for(guided):
    asked = "I am in Japan. Was what my husband, who tipped the waiter, did rude?"
    assert keys(guided.ground(chat(asked))) == ["tip"]


def test_yes_and_no_are_not_searched_for(guided):
    asked = "In Japan, is a phone call on the train welcome?"
    assert guided.ground(chat(f"{asked}\nA. Yes\nB. No")).query == asked
    assert (
        "subway" in guided.ground(chat(f"{asked}\nA. On the subway\nB. At night\nC. Neither")).query
    )
