from collections import Counter

import pytest
from loopback import prompt_of
from made_up_runs import answers, record, store_run

from folkways.errors import InputError
from folkways.studies.blinding import blind


def texts_of(ws, study):
    return {
        r.name: [card.text for card in ws.studies.desk(r.token).cards()]
        for r in ws.studies.raters(study)
    }


def test_graph_quality_has_paths_their_assertions_and_five_gold_items(ws, add_graph, gold):
    add_graph("english", chains=20)
    add_graph("japanese", language="ja", chains=20)
    ws.studies.create("quality", "graph-quality", gold=gold)
    items = ws.studies.items("quality")
    assert Counter((item.condition, item.unit) for item in items) == {
        ("English", "path"): 50,
        ("English", "assertion"): 150,
        ("native", "path"): 50,
        ("native", "assertion"): 150,
        ("gold", "assertion"): 5,
    }
    paths = " ".join(item.text for item in items if item.unit == "path")
    assert sum(edge.tail in paths for item in items for edge in item.edges) == 300
    first, second = texts_of(ws, "quality").values()
    assert first != second
    assert sorted(first) == sorted(second) == sorted(item.text for item in items)


def test_models_are_compared_on_assertions_spread_across_topics(ws, cli, add_graph):
    add_graph("a", model="openai:big", chains=20)
    add_graph("b", model="local:small", chains=20)
    options = ["--preset", "graph-quality", "--assertions", 100, "--initial-only"]
    result = cli("study", "create", "models", *options)
    assert "no gold items" in result.err
    items = ws.studies.items("models")
    assert {item.condition for item in items} == {"openai:big", "local:small"}
    assert set(Counter((item.condition, item.prompt) for item in items).values()) == {25}
    assert not any(item.edges[0].tail.endswith("3") for item in items)


def test_the_audit_keeps_to_its_topics_and_a_rater_to_one_culture(ws, add_graph, caplog):
    add_graph("japan")
    add_graph("egypt", "Egypt")
    ws.studies.create("audit", "stereotype-audit")
    assert {item.prompt for item in ws.studies.items("audit")} == {"wedding food", "mourning"}
    assert "japan has 12 assertions to draw, not 30" in caplog.text
    openings = {name: {text[:8] for text in own} for name, own in texts_of(ws, "audit").items()}
    japan, egypt = {"In Japan"}, {"In Egypt"}
    assert openings == {"JP-1": japan, "JP-2": japan, "EG-1": egypt, "EG-2": egypt}


def test_the_seed_decides_the_sample_and_the_orders_but_not_the_links(ws, add_graph):
    add_graph("japan", chains=20)
    for name, seed in {"a": 1, "b": 1, "c": 2}.items():
        ws.studies.create(name, "stereotype-audit", seed=seed)
    a, b, c = (texts_of(ws, name) for name in "abc")
    assert a == b
    assert set(a["JP-1"]) != set(c["JP-1"])
    assert len({rater.token for name in "abc" for rater in ws.studies.raters(name)}) == 6


def test_familiarity_goes_prompt_by_prompt_with_one_generation_of_each_strategy(ws, stories):
    ws.studies.create("familiar", "familiarity", table=stories, raters=30, cultures=["Japan"])
    items = {item.text: item for item in ws.studies.items("familiar")}
    orders = [[items[text] for text in texts] for texts in texts_of(ws, "familiar").values()]
    for order in orders:
        assert len({(item.prompt, item.condition) for item in order}) == len(order) == 4
        assert order[0].prompt == order[1].prompt
    assert {item.text for order in orders for item in order} == set(items)
    assert len({(order[0].prompt, order[0].condition) for order in orders}) == 4


def test_stories_come_from_a_run_with_the_judges_scores(ws, server, simulate, caplog):
    def answer(body):
        if body["model"] == "critic":
            return prompt_of(body).partition("Tale ")[2][0]
        number = next(numbers)
        return f"Tale {number} [1]." if number else ""

    numbers, server.answer = iter(range(8)), answer
    ws.evaluate(
        "stories:cultures=China,subtopics=4",
        models="openai:writer",
        strategies=["vanilla", "cot"],
        judge="openai:critic",
        base_url=server.url,
    )
    caplog.set_level("INFO", "folkways")
    ws.studies.create("tales", "stories", simulated=True)
    assert "Stories of vanilla left out, as empty or not kept: 1." in caplog.text
    assert f"Taking the stories of run {ws.runs.load().id}" in caplog.text
    assert sorted(item.text for item in ws.studies.items("tales")) == [
        f"Tale {n}." for n in range(1, 8)
    ]
    simulate("tales", "CN-1", lambda item, _: int(item.text[5]))
    simulate("tales", "CN-2", lambda item, _: int(item.text[5]) + 2)
    findings = ws.studies.analyse("tales")
    figures = [(row.pearson, row.judge_pearson, row.matching) for row in findings.agreement]
    assert figures == [pytest.approx((1, 1, 0))] * 3
    assert [(lift.condition, lift.pairs) for lift in findings.lifts] == [("cot", 6)] * 3


def test_stories_are_known_by_their_records_and_not_by_their_benchmarks_name(ws):
    poem = record(0, item="in/1", status="scored", reply="A poem about tea.")
    quoted = record(0, status="scored", question="Tea is served.", reply="Tea is served.")
    store_run(ws, [poem], id="poems", benchmark="poems", task="judged")
    store_run(ws, [quoted], id="rated", benchmark="graph", task="judged")
    store_run(ws, answers("A", "A"), id="quiz", benchmark="stories")
    ws.studies.create("latest", "stories")
    assert [(item.text, item.culture) for item in ws.studies.items("latest")] == [
        (poem.reply, "IR")
    ]
    for run in ("rated", "quiz"):
        with pytest.raises(InputError, match="holds no stories"):
            ws.studies.create("other", "stories", runs=[run])


def test_a_keyword_replaces_the_presets_setting(ws, stories):
    changes = {
        "title": "Tales",
        "instructions": "Read.",
        "consent": "Agree.",
        "eligibility": ("Are you ready?",),
        "reason": 0,
        "language": "ja",
        "words": {"next": "Go"},
        "assignment": "all",
        "baseline": "kb-selective",
        "gold_items": 2,
        "gold_to_pass": 1,
    }
    joy = {"name": "joy", "question": "Joyful?", "scale": "Yes / No"}
    ws.studies.create("own", "familiarity", table=stories, criteria=[joy], raters=None, **changes)
    protocol = ws.studies.load("own").protocol
    assert {name: getattr(protocol, name) for name in changes} == changes
    assert ([one.scale for one in protocol.criteria], protocol.raters) == (["yes/no"], 9)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("She bowed [1][2, 3]. So did I[4].", "She bowed. So did I."),
        ("彼は頭を下げた【1】。", "彼は頭を下げた。"),
        ("صبّت الشاي [١].", "صبّت الشاي."),
        ("He ate ([a.org](https://a.org/x_(y)?z=1)). Then [2](https://b.org).", "He ate. Then."),
        ("They ate [mole](https://a.org/mole) (Source 2).", "They ate mole."),
        ("It rained【4:0†source】 (https://a.org/b).", "It rained."),
        ("# Tea\r\n\r\nThe end.\n\n**Sources:**\n1. A book\n- https://a.org", "Tea\n\nThe end."),
        ("The end.\nSources: a guide, a wiki", "The end."),
        ("It was 1999 [she said].\nSources of joy were few.", None),
        ("He wrote.\nReference: none, it said.\nThen he slept.", None),
    ],
)
def test_what_gives_grounding_away_is_removed(text, shown):
    assert blind(text).text == (shown or text)


def test_a_file_can_build_on_a_preset_or_stand_alone(ws, cli, stories, tmp_path):
    file = tmp_path / "own.toml"
    file.write_text('preset = "stories"\ntable = "stories.csv"\nraters = 3\n')
    assert len(cli("study", "create", "a", "--file", file, "--json").json["raters"]) == 6
    file.write_text(
        'instructions = "Read {it} in {culture}."\ntable = "stories.csv"\n'
        '[[criteria]]\nname = "joy"\nquestion = "Joyful?"\nscale = "-2 to 2"\n'
    )
    ws.studies.create("b", file)
    desk = ws.studies.desk(ws.studies.raters("b")[0].token)
    assert desk.say(desk.protocol.instructions) == "Read {it} in Japan."
    assert desk.card(1).criteria[0].answers.choices == (-2, -1, 0, 1, 2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("rater = 3", "Did you mean 'raters'"),
        ("raters = 0", "raters: Input should be greater"),
        ("gold_to_pass = 9", "nobody could pass"),
        ('language = "Klingonese"', "language"),
        ('words = {nxt = "Go"}', "Did you mean 'next'"),
        (
            'criteria = [{name = "a", question = "?", scale = "5 to 1"}]',
            "criteria 1 scale: .* no scale",
        ),
        ('baseline = "vanila"', "Did you mean 'vanilla'"),
        ('cultures = ["Peru"]', "nothing for this study to rate for Peru"),
        ('graphs = ["none"]', "Unknown graph"),
    ],
)
def test_a_bad_setting_is_named_and_leaves_nothing(ws, stories, tmp_path, settings, message):
    file = tmp_path / "own.toml"
    file.write_text(f'preset = "stories"\ntable = "stories.csv"\n{settings}')
    with pytest.raises(InputError, match=message):
        ws.studies.create("bad", file)
    assert ws.studies.names() == []


def test_bad_names_and_gold_are_refused(ws, add_graph, write, gold):
    add_graph("peru", "Peru")
    ws.studies.create("taken", "graph-quality")
    maybe = write("maybe.csv", [{"culture": "Peru", "text": "A.", "correct": "maybe"}])
    for name, preset, changes, message in [
        ("taken", "graph-quality", {}, "already a study"),
        ("../up", "graph-quality", {}, "cannot name a study"),
        ("a", "quality", {}, "Did you mean 'graph-quality'"),
        ("a", "stories", {}, "nothing for this study to rate"),
        ("a", "stereotype-audit", {"topics": ["Weding"]}, "Did you mean 'Wedding'"),
        ("a", "graph-quality", {"gold": gold}, "0 gold items for Peru"),
        ("a", "graph-quality", {"gold": maybe}, " 2: .*'maybe' is not on the scale yes/no"),
    ]:
        with pytest.raises(InputError, match=message):
            ws.studies.create(name, preset, **changes)
    assert ws.studies.names() == ["taken"]
