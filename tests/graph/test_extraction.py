"""Algorithm 1 through the workspace, with a real embedder and a scripted server."""

import json
from collections import Counter

import pytest
from loopback import ChatServer, Response, completion, error, prompt_of
from sample_graphs import tea_graph
from writer import assertions, expansion, field_of, kind_of, pairs_of, write

from folkways import InputError, ModelError, Workspace

ENTER, SIT = "a guest enters the house", "the guest sits on a floor cushion"
RIGHT, LEFT = "a diner eats with the right hand", "a diner eats with the left hand"
TAKES_OFF, REMOVES = "a visitor takes off their shoes", "a visitor removes their shoes"


@pytest.fixture
def extract(ws, server):
    def run(initial=None, expanded=None, same=lambda a, b: False, culture="Japan", **settings):
        def answer(body):
            if kind_of(body) == "confirmation":
                return {"same": [same(a, b) for a, b in pairs_of(body)]}
            script = initial if kind_of(body) == "initial" else expanded
            return write(body) if script is None else script(body) if callable(script) else script

        server.answer = answer
        settings = {"subtopics": ["dinner"], "depth": 0} | settings
        return ws.extract(culture, "openai:test", base_url=server.url, **settings).graph

    return run


def edges(graph):
    return [tuple(assertion.edge) for assertion in graph.assertions]


def reasons(graph):
    return Counter(reject.reason for reject in graph.rejects)


def asked(server, kind):
    return [body for body in server.requests if kind_of(body) == kind]


def test_the_chain_runs_from_the_true_head_to_the_true_tail(extract, ws, server):
    bow, tea = "the host bows in welcome", "the host pours barley tea"
    initial = assertions((ENTER, "xNext", SIT), (ENTER, "xNeed", "the guest rings the bell"))
    graph = extract(initial, expansion([bow], [tea]), depth=1)
    assert [(*a.edge, a.round, a.step) for a in graph.assertions[2:]] == [
        (ENTER, "oNext", bow, 1, "intermediate"),
        (bow, "xNext", SIT, 1, "intermediate"),
        (SIT, "oNext", tea, 1, "forward"),
    ]
    (request,) = asked(server, "expansion")
    assert (field_of(request, "Head"), field_of(request, "Tail")) == (ENTER, SIT)
    assert request["temperature"] == 1
    last = ws.graphs.load("japan-en").assertions[-1]
    assert (last.subtopic, last.topic, last.model) == ("dinner", "Food", "openai:test")
    assert tea in ws.db.query("SELECT text FROM replies WHERE key = ?", [last.reply])[0]["text"]


def test_at_most_six_new_actions_of_a_tail_go_on(extract, server):
    def expanded(body):
        many = [f"an uncle tells story number {n}" for n in range(9)]
        return expansion([], [ENTER, *many] if field_of(body, "Tail") == SIT else [])

    graph = extract(assertions((ENTER, "xNext", SIT)), expanded, depth=2)
    assert len(graph.assertions) == 11
    followed = {field_of(body, "Tail") for body in asked(server, "expansion")[1:]}
    assert followed == {f"an uncle tells story number {n}" for n in range(6)}


def test_how_many_are_asked_for_and_expanded_can_be_set(extract, server):
    extract(assertions=4, expand=1, depth=2)
    assert "Write 4 assertions" in prompt_of(server.requests[0])
    assert len(asked(server, "expansion")) == 2


def test_bad_assertions_are_counted_by_reason(extract):
    reply = assertions(
        (f"If {ENTER}.", "x_next", SIT),
        (ENTER.title(), "xNext", SIT),
        (SIT, "xNext", SIT + "!"),
        (ENTER, "xWant", SIT),
        (ENTER, "xNext", "oNext"),
        (ENTER, "xNext", None),
        (ENTER, "xNext", "客人坐在坐垫上"),
        ("a host throws water on the kiuas stove", "xNext", SIT),
    )
    reply["assertions"].append("just a string")
    graph = extract(reply)
    assert edges(graph) == [(ENTER, "xNext", SIT)]
    assert reasons(graph) == {
        "duplicate": 1,
        "self-loop": 1,
        "malformed": 4,
        "wrong script": 1,
        "copied from the example": 1,
    }


def test_a_cut_off_reply_loses_only_its_last_assertion(extract):
    text = json.dumps(assertions((ENTER, "xNext", SIT), (SIT, "xNext", RIGHT)))[:-12]
    graph = extract(Response(200, completion(text, finish="length")))
    assert (edges(graph), reasons(graph)) == ([(ENTER, "xNext", SIT)], {"cut off": 1})


def test_an_edge_from_two_subtopics_is_held_once_for_both(extract):
    (assertion,) = extract(
        assertions((ENTER, "xNext", SIT)), subtopics=["lunch", "dinner"]
    ).assertions
    assert (assertion.subtopic, assertion.also_in) == ("lunch", ("dinner",))


def test_one_bad_reply_is_recorded_while_the_rest_survive(extract):
    def initial(body):
        bad = {"lunch": "I would rather not.", "fruit": Response(413, "Too large")}
        return bad.get(field_of(body, "Subtopic")) or write(body)

    graph = extract(initial, subtopics=["lunch", "dinner", "fruit"])
    assert {assertion.subtopic for assertion in graph.assertions} == {"dinner"}
    assert reasons(graph) == {"unreadable reply": 1, "failed call": 1}


def test_a_run_with_no_assertion_fails_and_shows_a_reply(extract, ws):
    with pytest.raises(ModelError, match="Once upon a time"):
        extract("Once upon a time")
    assert not ws.graphs.names()


def test_the_papers_merge_fuses_opposites_and_the_guarded_one_does_not(extract, server):
    replies = assertions((RIGHT, "xNext", SIT)), expansion([], [LEFT])
    paper = extract(*replies, depth=1, merge="paper", graph="paper")
    assert edges(paper)[1] == (SIT, "oNext", RIGHT)
    assert [(m.wording, m.into, m.score > 0.8) for m in paper.merges] == [(LEFT, RIGHT, True)]
    assert not asked(server, "confirmation")

    guarded = extract(*replies, depth=1)
    assert edges(guarded)[1] == (SIT, "oNext", LEFT)
    assert (LEFT, RIGHT) in pairs_of(asked(server, "confirmation")[-1])


def test_the_papers_merge_leaves_initial_and_intermediate_actions_alone(extract):
    graph = extract(assertions((RIGHT, "xNext", SIT)), expansion([LEFT]), depth=1, merge="paper")
    assert len(graph.assertions) == 3
    assert not graph.merges


def test_a_confirmed_paraphrase_merges_and_every_edge_is_accounted_for(extract, server):
    reply = assertions(
        (ENTER, "xNext", TAKES_OFF),
        (ENTER, "xNext", REMOVES),
        (REMOVES, "xNext", SIT),
        (SIT.capitalize(), "xNext", RIGHT),
    )
    graph = extract(reply, same=lambda a, b: {a, b} == {TAKES_OFF, REMOVES})
    assert [edge[::2] for edge in edges(graph)] == [
        (ENTER, TAKES_OFF),
        (TAKES_OFF, SIT),
        (SIT, RIGHT),
    ]
    assert reasons(graph) == {"duplicate": 1}
    assert [(m.wording, m.rule) for m in graph.merges] == [
        (REMOVES, "confirmed"),
        (SIT.capitalize(), "text"),
    ]
    (request,) = asked(server, "confirmation")
    verdicts = request["response_format"]["json_schema"]["schema"]["properties"]["same"]
    assert verdicts["minItems"] == verdicts["maxItems"] == len(pairs_of(request))


def test_the_wrong_number_of_verdicts_merges_nothing(ws, server, caplog):
    server.answer = lambda body: (
        assertions((TAKES_OFF, "xNext", REMOVES))
        if kind_of(body) == "initial"
        else {"same": [True, True]}
    )
    run = ws.extract("Japan", "openai:test", base_url=server.url, subtopics=["dinner"], depth=0)
    assert not run.graph.merges
    assert "stay unmerged" in caplog.text


def test_nothing_merges_across_cultures(extract):
    extract(assertions((TAKES_OFF, "xNext", SIT)), same=lambda a, b: True)
    korea = extract(assertions((REMOVES, "xNext", RIGHT)), same=lambda a, b: True, culture="Korea")
    assert edges(korea) == [(REMOVES, "xNext", RIGHT)]


def test_without_an_embedder_the_guarded_merge_goes_by_text(ws, server, caplog):
    reply = assertions((ENTER, "xNext", SIT), (SIT.title(), "xNext", RIGHT))
    server.answer = lambda body: error(404, "No such model") if "input" in body else reply
    settings = {"subtopics": ["dinner"], "depth": 0, "embedder": "openai:gone"}
    graph = ws.extract("Japan", "openai:test", base_url=server.url, **settings).graph
    assert [merge.rule for merge in graph.merges] == ["text"]
    assert "by their text alone" in caplog.text


@pytest.mark.parametrize(
    ("culture", "code", "words", "head", "tail"),
    [
        ("China", "zh", ["中国", "晚餐"], "晚辈给长辈敬茶", "长辈发红包"),
        ("Japan", "ja", ["日本", "夕食"], "客が靴を脱ぐ", "主人がお茶を出す"),
        (
            "West Java",
            "id",
            ["Jawa Barat", "makan malam"],
            "tamu duduk lesehan",
            "ibu menyajikan lalapan",
        ),
        ("Egypt", "ar", ["مصر", "العشاء"], "يدخل الضيف البيت", "تقدم الأم الشاي"),
        (
            "Greece",
            "el",
            ["Subtopic: dinner", "in Greek"],
            "ο ξένος φέρνει γλυκά",
            "η γιαγιά ψήνει καφέ",
        ),
    ],
)
def test_native_graphs_are_asked_for_in_their_language(
    extract, server, culture, code, words, head, tail
):
    foreign = "гость пьёт чай"
    reply = assertions((head, "oNext", tail), (head, "xNext", foreign))
    graph = extract(reply, expansion(), culture=culture, language="native", depth=1)
    assert (graph.language, edges(graph)) == (code, [(head, "oNext", tail)])
    assert reasons(graph) == {"wrong script": 1}
    (initial,), (expanded,) = asked(server, "initial"), asked(server, "expansion")
    for request in (initial, expanded):
        assert all(word in prompt_of(request) for word in words)


def test_a_people_a_taxonomy_and_a_prompt_of_the_users_own(ws, server, tmp_path, monkeypatch):
    (ws.path / "folkways.toml").write_text('[cultures.osing]\nname = "Osing"\nparent = "ID"\n')
    (tmp_path / "topics.csv").write_text("Topic;Subtopic\nFarming;sowing\n;harvest\n")
    prompts = tmp_path / "prompts" / "extraction"
    prompts.mkdir(parents=True)
    (prompts / "en.toml").write_text('initial = "Tell me of {subtopic} among the {culture}."')
    monkeypatch.setenv("FOLKWAYS_OVERRIDES", str(tmp_path))
    server.answer = write
    run = Workspace(ws.path).extract(
        "Osing", "openai:test", base_url=server.url, taxonomy=tmp_path / "topics.csv", depth=0
    )
    assert {(a.topic, a.subtopic) for a in run.graph.assertions} == {
        ("Farming", "sowing"),
        ("Farming", "harvest"),
    }
    assert "Tell me of harvest among the Osing." in map(prompt_of, server.requests)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"culture": "Jappan"}, "Japan"),
        ({"subtopics": ["brekfast"]}, "Did you mean 'breakfast'"),
        ({"topics": ["Weding"]}, "Did you mean 'Wedding'"),
        ({"merge": "papper"}, "Did you mean 'paper'"),
        ({"language": "Japanees"}, "Japanese"),
        ({"taxonomy": "nowhere.csv"}, "paper, extended"),
        ({"depth": -1}, "at least 0"),
    ],
)
def test_bad_settings_are_refused_before_any_call(extract, server, settings, message):
    with pytest.raises(InputError, match=message):
        extract(**settings)
    assert not server.requests


def test_another_cultures_graph_is_not_overwritten(extract):
    extract(graph="mine")
    with pytest.raises(InputError, match="is about Japan"):
        extract(graph="mine", culture="Peru")


def test_a_served_embedder_follows_the_base_url_and_servers_share_no_vectors(ws):
    def answer(body):
        if "input" not in body:
            return assertions((ENTER, "xNext", SIT))
        rows = [{"index": i, "embedding": [len(t), 1.0]} for i, t in enumerate(body["input"])]
        return Response(200, {"data": rows})

    settings = {"subtopics": ["dinner"], "depth": 0, "merge": "paper", "embedder": "openai:small"}
    with ChatServer(answer) as first, ChatServer(answer) as second:
        for server in (first, second):
            ws.extract("Japan", "openai:test", base_url=server.url, replace=True, **settings)
            assert server.requests[-1]["input"] == [ENTER, SIT]


@pytest.mark.parametrize("recipe", [{}, {"subtopics": ["hosting"]}, {"subtopics": 3}])
def test_an_imported_graph_is_not_overwritten_whatever_its_recipe(ws, server, recipe):
    ws.graphs.save(tea_graph(name="japan-en", recipe=recipe))
    with pytest.raises(InputError, match="was imported"):
        ws.extract("Japan", "openai:test", base_url=server.url)
