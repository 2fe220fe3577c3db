"""Knowledge as chats to fine-tune on."""

import json
from dataclasses import replace

import pytest
from sample_graphs import ENTERS, GIFT, SHOES, SIPS, TEA, WRAPS, tea_graph

from folkways.graph.model import Assertion, Edge, Verdict

TIPS = [
    ("In Japan, nobody tips.", "Japan", "Should I tip?|Do waiters expect extra?"),
    ("In the United States, diners add a fifth.", "USA", "Should I tip?"),
    ("In Spain, coins are enough.", "Spain", "How do I say keep the change in Spanish?"),
    ("In Bali, passengers round up a fare.", "Bali", "Should I tip?"),
    ("In Indonesia, service is on the bill.", "Indonesia", "Should I tip?"),
]


@pytest.fixture
def add(ws, tmp_path):
    def table(name, rows, **options):
        rows = (dict(zip(("text", "culture", "cues"), row, strict=True)) for row in rows)
        (path := tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
        ws.kb.add("table", path, name=name, **options)
        return path

    return table


@pytest.fixture
def export(cli, tmp_path):
    """The questions and answers, and the counts."""

    def run(*arguments):
        result = cli("kb", "export-training", "-o", tmp_path / "out.jsonl", "--json", *arguments)
        assert result.code == 0, result.err
        rows = map(json.loads, (tmp_path / "out.jsonl").read_text("utf-8").splitlines())
        return [tuple(turn["content"] for turn in row["messages"]) for row in rows], result.json

    return run


def id_of(ws, words):
    return next(one.id for one in ws.kb.documents() if one.kind != "path" and words in one.text)


def test_each_question_is_set_in_its_culture(add, export):
    add("tips", TIPS[:3])
    assert export()[0] == [
        ("In Japan: Do waiters expect extra?", TIPS[0][0]),
        ("In Japan: Should I tip?", TIPS[0][0]),
        ("In Spain: How do I say keep the change in Spanish?", TIPS[2][0]),
        ("In the United States: Should I tip?", TIPS[1][0]),
    ]


@pytest.mark.parametrize("culture", ["Bali", "Indonesia"])
def test_a_culture_brings_its_regions_and_its_country(add, export, culture):
    add("tips", TIPS)
    assert {answer for _, answer in export("--culture", culture)[0]} == {TIPS[3][0], TIPS[4][0]}


def test_it_holds_what_a_search_could_serve(ws, add, export):
    add("tips", [*TIPS[:3], ("Germans are rude and cold.", "Germany", "What are people like?")])
    ws.kb.hide(id_of(ws, "nobody tips"))
    ws.kb.correct(id_of(ws, "a fifth"), "In the United States, diners add 18 to 22%.")
    pairs, counts = export()
    assert [answer for _, answer in pairs] == [
        TIPS[2][0],
        "In the United States, diners add 18 to 22%.",
    ]
    assert counts["left_out"] == {"hidden": 1, "screened out": 1}


def test_a_graph_without_cues_is_asked_about_its_first_actions(ws, export):
    ws.graphs.save(tea_graph())
    pairs, counts = export("--graph", "tea")
    assert (counts["documents"], counts["left_out"]) == (ws.kb.count(), {})
    assert (
        f"In Japan, what has to happen before {GIFT}?",
        f"In Japan, before {GIFT}, {WRAPS}.",
    ) in pairs
    told = [answer for question, answer in pairs if question.endswith("step by step?")]
    assert sorted(told) == sorted(one.text for one in ws.kb.documents(kind="path")) != []


def test_no_struck_or_hidden_assertion_survives_in_a_path(ws, export):
    ws.graphs.save(tea_graph())
    assert all(action in str(export()[0]) for action in (SIPS, WRAPS, SHOES))
    ws.graphs.veto("pilot", {"tea": [Edge(TEA, "oNext", SIPS)]})
    ws.graphs.add_verdicts("tea", {Edge(GIFT, "xNeed", WRAPS): Verdict("contradicted")})
    ws.kb.hide(id_of(ws, f"then {SHOES}"))
    ws.kb.hide(id_of(ws, f"if {SHOES}"))
    assert [answer for _, answer in export()[0]] == [f"In Japan, if {ENTERS}, then {TEA}."]


def test_what_a_correction_took_out_does_not_come_back_as_a_question(ws, export):
    ws.graphs.save(tea_graph())
    ws.kb.correct(id_of(ws, f"before {GIFT}"), "In Japan, a souvenir is handed over in its box.")
    pairs, counts = export()
    assert not any("souvenir" in answer for _, answer in pairs)
    assert counts["left_out"]["corrected, with no question"] == 1
    assert "folkways graph export" in counts["notes"][0]


def test_questions_are_screened_too(add, export):
    slur = "Germans are rude and cold."
    rows = [("In Germany, guests come on time.", f"{slur}|Be early?"), ("Shops shut early.", slur)]
    add("tips", [(text, "Germany", cues) for text, cues in rows])
    pairs, counts = export()
    assert pairs == [("In Germany: Be early?", rows[0][0])]
    assert (counts["screened_questions"], counts["left_out"]) == (2, {"screened out": 1})


def test_a_named_culture_that_gave_no_example_is_reported(add, cli):
    add("tips", TIPS)
    add("rules", [("Accept no gift worth over $50.", "", "Can I keep this watch?")], trust="high")
    result = cli("kb", "export-training", *(f"--culture={one}" for one in ("Peru", "West Java")))
    assert (result.code, result.err.count("gave no example")) == (0, 1)
    assert "Peru gave no example." in result.err


def test_a_graphs_cues_take_the_place_of_its_question(ws, export):
    ws.graphs.save(tea_graph())
    ws.kb.add_cues("graph:tea", {(text := f"In Japan, before {GIFT}, {WRAPS}."): ["Wrap it?"]})
    assert [one for one, answer in export()[0] if answer == text] == ["In Japan: Wrap it?"]


def test_a_graph_is_asked_in_its_language_or_needs_cues(ws, export):
    graph = tea_graph(merges=[], rejects=[], verdicts={})
    japanese = [Assertion("客が家に入る", "xNext", "客が靴を脱ぐ", "hosting")]
    french = [Assertion("un invité entre", "xNext", "il se déchausse", "hosting")]
    ws.graphs.save(replace(graph, name="ja", language="ja", assertions=japanese))
    ws.graphs.save(replace(graph, name="fr", language="fr", assertions=french))
    ((question, _),), counts = export()
    assert question == "日本では、客が家に入ると、その人はふつう次に何をしますか。"
    assert counts["left_out"] == {"without cues": 1}
    assert "folkways kb cue graph:fr --model MODEL" in counts["notes"][0]
    assert export("--language", "Japanese")[1]["left_out"] == {}


def test_only_a_rule_may_hold_everywhere(add, export):
    add("rules", [("Accept no gift worth over $50.", "", "Can I keep this watch?")], trust="high")
    add("loose", [("Shoes come off at the door.", "", "Shoes on or off?")])
    pairs, counts = export()
    assert pairs == [("Can I keep this watch?", "Accept no gift worth over $50.")]
    assert counts["left_out"] == {"of no culture": 1}


def test_a_mined_source_comes_only_by_name_and_with_its_licence(add, export, cli):
    add("tips", TIPS[:1])
    add("mined", TIPS[1:2], trust="low", licence="CC BY-NC 4.0")
    assert export()[1]["left_out"] == {"of low trust": 1}
    result = cli("kb", "export-training", "--source", "mined")
    assert json.loads(result.out)["messages"][1]["content"] == TIPS[1][0]
    assert "Licence of mined: CC BY-NC 4.0." in result.err


def test_neither_repeats_nor_the_order_of_adding_change_the_file(ws, add, export):
    add("tips", TIPS)
    before = export()[0]
    add("again", TIPS[:0:-1])
    pairs, counts = export()
    assert pairs == before
    assert counts["left_out"] == {"repeated": 4}


def test_it_overwrites_nothing_that_it_reads(ws, add, cli):
    for path in (add("tips", TIPS), ws.path / "folkways.db", ws.path / "folkways.toml"):
        before = path.read_bytes()
        assert "Name another file" in cli("kb", "export-training", "-o", path).err
        assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "1 without cues. tips has documents without cues. To give them some, run: folkways"),
        (["--culture", "Peru"], "No document matches"),
        (["--source", "tisp"], "tips"),
        (["--kind", "paths"], "'path'"),
    ],
)
def test_with_nothing_to_write_it_says_why_and_keeps_the_old_file(add, cli, arguments, message):
    old = add("tips", [("In Japan, nobody tips.", "Japan", "")]).with_name("old.jsonl")
    old.write_text("kept")
    result = cli("kb", "export-training", "-o", old, *arguments)
    assert (result.code, old.read_text()) == (1, "kept")
    assert message in result.err


@pytest.mark.usefixtures("bundled")
def test_a_real_chat_template_takes_the_bundled_guides(cli):
    transformers = pytest.importorskip("transformers")
    tokenizer = transformers.AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    lines = cli("kb", "export-training", "--culture", "Japan", "--culture", "Peru").out.splitlines()
    assert len(set(lines)) == len(lines) > 1000
    for row in map(json.loads, lines):
        question, answer = (turn["content"] for turn in row["messages"])
        assert list(row) == ["messages"]
        assert "Japan" in question or "Peru" in question
        assert tokenizer.apply_chat_template(row["messages"], tokenize=False).endswith(
            f"user\n{question}<|im_end|>\n<|im_start|>assistant\n{answer}<|im_end|>\n"
        )
