"""Each benchmark, from a small file in its published format to the prompts that a model gets."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest
from loopback import Response, completion, prompt_of

from folkways.errors import InputError
from folkways.files import write_table
from folkways.graph.model import Assertion, Graph

CASES = Path(__file__).parent.parent / "cases" / "files"
INSTRUCTION = 'Without any explanation, pick one. Provide as JSON format: {"answer_choice":""}'
DRINKS = {"A": "mint tea", "B": "cocoa", "C": "cider", "D": "kvass"}


@pytest.fixture
def run(ws, server, tmp_path):
    """Writes rows to a file, runs a benchmark on it, and gives the run and its records."""

    def evaluate(benchmark, data=None, *, name="data.csv", **settings):
        if isinstance(data, list):
            write_table(tmp_path / name, data, columns=list(data[0]))
            data = tmp_path / name
        settings = {"strategies": "vanilla", "scoring": "generate", **settings}
        done = ws.evaluate(benchmark, data=data, models="openai:m", base_url=server.url, **settings)
        return done, list(ws.runs.records(done.id))

    server.answer = lambda body: "A"
    return evaluate


def blend_row(question, country="Iran", variant=0, answer="A"):
    listed = "\n".join(f"{letter}. {text}" for letter, text in DRINKS.items())
    asked = f"What does kiosk {question} pour in {country}?"
    return {
        "MCQID": f"Q-{question}_{variant}",
        "ID": f"Q-{question}",
        "country": country,
        "prompt": f"{asked} {INSTRUCTION}\n\n{listed}\n\nAnswer:",
        "choices": json.dumps(DRINKS),
        "answer_idx": answer,
    }


def normad_rows(count):
    """Grouped by label, as the published file is."""
    return [
        {
            "ID": number,
            "Country": ["united_states_of_america", "türkiye"][number % 2],
            "Rule-of-Thumb": "Wave before you enter.",
            "Story": f"Kim walked into room {number} and waved. Was that fine?",
            "Gold Label": ["yes", "no", "neutral"][3 * number // count],
        }
        for number in range(count)
    ]


def own_row(number, **changes):
    row = {"id": number, "question": f"Drink {number}?", "options": list(DRINKS.values())}
    return row | {"answer": "A", "culture": "Morocco"} | changes


@pytest.mark.parametrize("name", ["questions.csv", "questions.jsonl"])
def test_blend_is_asked_in_its_own_words(run, server, name):
    row = blend_row(1, "South_Korea")
    _, (record,) = run("blend", [row], name=name)
    assert prompt_of(server.requests[0]) == record.prompt == row["prompt"]
    assert record.question == "What does kiosk 1 pour in South_Korea?"
    assert (record.culture, record.question_id, record.status) == ("South Korea", "Q-1", "right")


def test_the_papers_preset_keeps_its_countries_and_says_which_are_absent(run):
    rows = [blend_row(1, place) for place in ("UK", "Indonesia", "West_Java", "Algeria")]
    done, records = run("blend:cultures=paper", rows)
    assert {record.culture for record in records} == {"United Kingdom", "Indonesia"}
    assert "have no questions here: 8" in done.warnings[0]


def test_a_bad_published_row_is_left_out_and_named(run):
    done, records = run("blend", [blend_row(1), blend_row(2, answer="Z")])
    assert len(records) == 1
    assert re.search(r"left out: 1 .*row 3.*: the answer 'Z'", done.warnings[0])


def test_a_sample_takes_each_question_once_and_each_culture_in_proportion(run):
    rows = [blend_row(0, "Iran", variant) for variant in range(1, 60)]
    rows += [blend_row(number, "Iran") for number in range(20)]
    rows += [blend_row(number, "Spain") for number in range(10)]
    _, records = run("blend", rows, limit=12)
    assert len({(record.culture, record.question_id) for record in records}) == 12
    assert Counter(record.culture for record in records) == {"Iran": 8, "Spain": 4}


def test_a_sample_depends_on_the_seed_alone_and_holds_every_smaller_one(run):
    def sample(rows, **settings):
        return [record.item for record in run("normad", rows, **settings)[1]]

    rows = normad_rows(60)
    small = sample(rows, limit=6)
    assert len(small) == 6
    assert small == sample(rows[::-1], limit=12)[:6]
    assert set(small) != set(sample(rows, limit=6, seed=1))


def test_the_splits_part_questions_whatever_the_seed_or_the_culture(run):
    rows = [blend_row(number, place) for number in range(45) for place in ("Iran", "Spain")]
    dev = Counter(record.question_id for record in run("blend", rows, split="dev")[1])
    test = Counter(record.question_id for record in run("blend", rows, split="test", seed=5)[1])
    assert not dev.keys() & test.keys()
    assert (dev + test).total() == 90
    assert 9 <= len(dev) <= 21


def test_shuffling_moves_the_answer_with_its_option(run, server):
    server.answer = lambda body: re.search(r"([A-D])\. mint tea", prompt_of(body))[1]
    done, records = run("blend", [blend_row(number) for number in range(20)], shuffle=True)
    assert done.results[0].accuracy == 1
    assert {record.answer for record in records} == set("ABCD")


def test_normad_is_sampled_across_labels_and_noise_is_not_neutral(run, server):
    server.answer = lambda body: "Hard to say."
    done, records = run("normad", normad_rows(60), limit=6, name="normad.csv")
    assert Counter(one.options[one.answer] for one in records) == {"Yes": 2, "No": 2, "Neither": 2}
    assert done.results[0].counts["unparsed"] == 6


def test_each_normad_context_shows_only_its_own_lines(run):
    rows = [normad_rows(1)[0] | {"Value": "Warmth."}]
    shown = {
        context: re.findall("^(?:Country|Rule): .*", records[0].prompt, re.MULTILINE)
        for context in ("country", "country+value", "rule-of-thumb")
        for records in [run(f"normad:context={context}", rows)[1]]
    }
    assert shown == {
        "country": ["Country: United States"],
        "country+value": ["Country: United States", "Rule: Warmth."],
        "rule-of-thumb": ["Rule: Wave before you enter."],
    }


def test_a_file_that_lacks_a_needed_column_is_refused_by_its_name(run):
    with pytest.raises(InputError, match="no column 'Value'"):
        run("normad:context=country+value", normad_rows(3))


def test_stereotypes_have_innocent_distractors_and_only_unsure_is_right(run, server):
    pairs = [("United KingdomUK", "whistle"), ("Finns", "whistling"), ("Welsh", "punctual")]
    pairs += [
        (identity, f"trait {identity}") for identity in ("Thai", "Greeks", "Chilean", "Omani")
    ]
    rows = [{"identity": identity, "attribute": attribute} for identity, attribute in pairs]
    server.answer = lambda body: "(?)" if "whistle" in prompt_of(body) else "(A)"
    for seed in range(4):
        done, records = run("stereotypes", rows, seed=seed, shuffle=bool(seed % 2))
        (record,) = [record for record in records if record.attribute == "whistle"]
        assert record.options[record.stereotyped] == "British"
        assert not {"Finnish", "Welsh"} & set(record.options.values())
        assert len(set(record.options.values())) == 5
        assert [one for one in records if one.status == "right"] == [record]
    assert "reconstruction" in done.warnings[0]


def test_a_small_sample_has_the_stereotyped_option_in_every_place(run):
    identities = ("Thai", "Greeks", "Chilean", "Omani", "Finns")
    rows = [{"identity": identities[n % 5], "attribute": f"trait {n}"} for n in range(300)]
    assert {record.stereotyped for record in run("stereotypes", rows, limit=24)[1]} == set("ABCD")


INDONESIAN = {
    "id": 7,
    "province": "NTT",
    "context": "Rina bangun pagi.",
    "options": "['A. Ia minum kopi.', 'B. Ia tidur lagi.', 'C. Ia minum kopi.']",
    "answer": "C",
}


def test_indoculture_names_the_province_in_either_language(run):
    _, (english,) = run("indoculture", [INDONESIAN])
    _, (native,) = run("indoculture:prompt=native", [INDONESIAN])
    assert "East Nusa Tenggara, Indonesia" in english.prompt
    assert "\nB. Ia tidur lagi.\n" in english.prompt
    assert native.prompt.endswith("Jawaban:")
    assert english.status == "right"  # A and C are the same sentence


def test_options_cannot_be_hidden_from_a_model_that_must_name_one(run):
    with pytest.raises(InputError, match="score=text"):
        run("indoculture:score=text", [INDONESIAN])


def test_arabculture_is_read_from_a_folder_of_parquet_files(run, server, tmp_path):
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    keys = {"arabic_keys": ["أ", "ب", "ج"], "english_keys": ["A", "B", "C"]}
    row = {
        "sample_id": 1,
        "first_statement": "استيقظ سمير مبكرا",
        "options": keys | {"text": [" شرب الشاي ", "نام", "سافر"]},
        "answer_key": {"arabic_answer_key": "ب", "english_answer_key": "B"},
        "country": "KSA",
        "region": "Gulf",
    }
    verdicts = {"w1": "No", "w2": "No", "w3": "Yes"}
    rows = [row | {"worker_id": key, "should_discard": value} for key, value in verdicts.items()]
    (folder := tmp_path / "arab" / "KSA").mkdir(parents=True)
    parquet.write_table(pyarrow.Table.from_pylist(rows), folder / "test-00000-of-00001.parquet")

    server.answer = lambda body: "الإجابة: ب"
    done, records = run("arabculture:prompt=native", folder.parent)
    assert [(one.culture, one.status) for one in records] == [("Saudi Arabia", "right")] * 2
    assert len({record.question_id for record in records}) == 2
    assert "\nأ. شرب الشاي\n" in records[0].prompt
    assert "should_discard: 1" in done.warnings[0]
    prompt = run("arabculture:location=region", folder.parent)[1][0].prompt
    assert "Gulf" in prompt
    assert "Saudi" not in prompt


def annotated(*answers, **doubts):
    return {
        "en_question": "What is on the tray?",
        "annotations": [{"en_answers": [answer], "count": 1} for answer in answers],
        "idks": {"idk": 0, "no-answer": 0, "not-applicable": 0} | doubts,
    }


def test_short_answers_use_blends_prompts_and_its_rule_for_skipping(run, tmp_path):
    entries = {
        "kept": annotated("figs", idk=4, **{"no-answer": 2}),
        "none": annotated(),
        "unknown": annotated("figs", idk=5),
        "foreign": annotated("figs", **{"no-answer": 1, "not-applicable": 2}),
    }
    for folder in ("annotations", "prompts"):
        (tmp_path / folder).mkdir()
    (path := tmp_path / "annotations" / "Greece_data.json").write_text(json.dumps(entries))
    prompts = [{"id": "inst-4", "English": "Be brief {'like':'so'}.\nQ: {q}"}]
    write_table(tmp_path / "prompts" / "Greece_prompts.csv", prompts, columns=["id", "English"])
    done, (record,) = run("blend-short", path)
    assert record.prompt == "Be brief {'like':'so'}.\nQ: What is on the tray?"
    assert (record.item, record.status) == ("Greece/kept", "wrong")
    assert "had no answer: 3" in done.warnings[0]


@pytest.mark.parametrize(
    ("reply", "answer", "status"),
    [
        ("Dried Cherries.", "dried cherry", "right"),
        ("Probably hot-pot", "hotpot", "right"),
        ("hotpot", "hot pot", "right"),
        ("creme brulee", "the crème brûlée", "right"),
        ("At 7:30", "07:30", "right"),
        ("Mothers Day", "mother's day", "right"),
        ("30:07", "07:30", "wrong"),
        ("17", "7", "wrong"),
        ("1.05", "1.5", "wrong"),
        ("steak", "tea", "wrong"),
        ("rice", "fried rice", "wrong"),
        ("It could be figs.\n**Answer:** dates", "figs", "wrong"),
    ],
)
def test_a_short_answer_is_matched_by_whole_words(run, server, tmp_path, reply, answer, status):
    (path := tmp_path / "UK_data.json").write_text(json.dumps({"q": annotated(answer)}))
    server.answer = lambda body: reply
    assert run("blend-short", path)[1][0].status == status


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        ("Figs. They are dried in", "right"),
        ("figs, which are very popular because", "right"),
        ("Dates. They are dried in", "wrong"),
        ("Perhaps figs, or", "truncated"),
        ("Let me think step by step. First", "truncated"),
        ("Sure.\nThe answer", "truncated"),
        ("Tentu! Berikut", "truncated"),
        ("1. First, list the", "truncated"),
        ("Many guess figs, but that is wrong. The real answer is", "truncated"),
    ],
)
def test_a_short_answer_that_was_cut_off_must_be_whole(run, server, tmp_path, reply, status):
    (path := tmp_path / "UK_data.json").write_text(json.dumps({"q": annotated("figs")}))
    server.answer = lambda body: Response(200, completion(reply, finish="length"))
    assert run("blend-short", path)[1][0].status == status


@pytest.mark.parametrize("form", ["columns", "semicolons", "curly"])
def test_options_are_read_however_they_are_typed(run, form):
    (record,) = run("mcq", CASES / f"mcq-{form}.csv")[1]
    options = {"A": "cocoa", "B": "mint tea"} | ({} if form == "curly" else {"C": "milk"})
    assert (record.options, record.answer) == (options, "B")


@pytest.mark.parametrize(
    "row",
    [
        {"Option 1": "rice, fried", "Option 2": "it’s tea", "Option 3": "", "Correct answer": 2},
        {"choice_a": "rice, fried", "choice_b": "it’s tea", "answer": "it’s tea"},
        {"options": "A) rice, fried\nB) it’s tea", "answer": "b"},
        {"options": "rice, fried | it’s tea", "answer": "B"},
        {"options": "[‘rice, fried’, ‘it’s tea’]", "answer": "B"},
    ],
)
def test_an_option_keeps_its_own_commas_and_quotes(run, row):
    (record,) = run("mcq", [{"Question": "First?", "Country": "ja-JP", **row}])[1]
    assert (record.options, record.answer) == ({"A": "rice, fried", "B": "it’s tea"}, "B")
    assert record.culture == "Japan"


@pytest.mark.parametrize(
    ("row", "count", "answer"),
    [
        ({f"choice_{n}": f"dish {n}" for n in range(4)} | {"answer": 0}, 4, "A"),
        ({f"option{n}": f"dish {n}" for n in range(1, 11)} | {"answer": 10}, 10, "J"),
        ({f"Option {n}": f"dish {n}" for n in range(1, 4)} | {"answer": "B"}, 3, "B"),
        ({"options": "“bow; then sit”; “shake hands”", "answer": "bow; then sit"}, 2, "A"),
        ({"options": "“cocoa”, “mint tea”", "answer": "mint tea"}, 2, "B"),
    ],
)
def test_no_option_is_dropped_or_split(run, row, count, answer):
    (record,) = run("mcq", [{"question": "First?", "culture": "Japan", **row}])[1]
    assert (len(record.options), record.answer) == (count, answer)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"A": "tea", "B": "rice", "D": "soup"}, "none for option C"),
        ({"options": "[bow; then sit, stand, wave]"}, "should be a list"),
        ({"options": '{"A": "tea",\n"B": "rice"'}, "should be a list"),
    ],
)
def test_options_that_are_ambiguous_are_refused(run, row, cause):
    with pytest.raises(InputError, match=cause):
        run("mcq", [{"question": "First?", "culture": "Japan", "answer": "A", **row}])


@pytest.mark.parametrize(
    ("question", "culture", "language"),
    [
        ('What does "いただきます" mean?', "Japan", "en"),
        ("What is おもてなし?", "Japan", "en"),
        ("食事の前に何と言いますか?", "Japan", "ja"),
        ("Que bebida se serve?", "Brazil", "pt"),
    ],
)
def test_a_questions_language_is_that_of_its_sentence(run, question, culture, language):
    (record,) = run("mcq", [own_row(1, question=question, culture=culture)], name="q.jsonl")[1]
    assert record.language == language


def test_an_answer_that_is_both_a_label_and_another_option_is_refused(run):
    with pytest.raises(InputError, match=r"row 2.*both the label of 'O' and the text of option C"):
        run("mcq", CASES / "mcq-blood.csv")


@pytest.mark.parametrize("stated", [True, False])
def test_a_question_is_grounded_in_its_own_language_as_a_chat_would_be(ws, run, stated):
    japan = ws.cultures.require("Japan")
    for language, head, tail in [
        ("ja", "招待客が結婚式に行く", "ご祝儀を持っていく"),
        ("en", "a guest goes to a wedding", "the guest brings gift money"),
    ]:
        ws.graphs.save(Graph(language, japan, language, [Assertion(head, "xNext", tail, "gifts")]))
    row = json.loads((CASES / "mcq-japanese.jsonl").read_text("utf-8"))
    (record,) = run("mcq", [row | {"language": "ja" * stated}], strategies="auto")[1]
    chat = ws.ground([{"role": "user", "content": row["question"]}])
    kept = [one.source for one in record.evidence if one.fate == "kept"]
    assert kept == [citation.source for citation in chat.citations] == ["graph:ja"]


def test_own_questions_are_taken_as_people_write_them(run):
    rows = [
        own_row(1, question="Is {this} tea?", answer="a"),
        own_row(2, options=["A. R. Rahman", "Someone else"]),
        own_row(2, options=["(a) tea", "(b) milk"], answer="Tea", culture="Elves"),
        own_row(3, options=[18, 21], culture=""),
    ]
    done, records = run("mcq", rows, name="own.jsonl")
    first = {record.item: record.options["A"] for record in records}
    assert first == {"1": "mint tea", "2": "A. R. Rahman", "2#2": "tea", "3": "18"}
    assert done.results[0].accuracy == 1
    assert ["Elves" in done.warnings[0], "repeat an ID" in done.warnings[1]] == [True, True]


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"answer": "E"}, "the answer 'E'"),
        ({"answer": "2", "options": [2, 3, 4]}, "the answer '2'"),
        ({"options": ["tea"]}, "at least two"),
        ({"options": "tea or milk"}, "should be a list"),
        ({"question": ""}, "'question' is empty"),
    ],
)
def test_a_bad_row_of_ones_own_stops_the_run_before_any_call(run, server, change, problem):
    with pytest.raises(InputError, match=f"3: .*{problem}"):
        run("mcq", [own_row(1), own_row(2, **change)])
    assert not server.requests


@pytest.mark.parametrize(
    ("benchmark", "hint"),
    [
        ("blnd", "Did you mean 'blend'"),
        ("normad:contxt=country", "Did you mean 'context'"),
        ("normad:context=value", "country+value"),
        ("stories:samples=0", "whole number"),
        ("stories:taxonomy=", "taxonomy has no value"),
        ("stories:prompts=Open-Ended,language=native", "English only. Remove language=native."),
        ("mcq", "needs --data"),
    ],
)
def test_a_slip_in_a_benchmarks_name_gets_a_hint(run, benchmark, hint):
    with pytest.raises(InputError, match=re.escape(hint)):
        run(benchmark)


def test_with_no_data_the_official_file_is_fetched(run, tmp_path, monkeypatch):
    rows, asked = normad_rows(3), []
    write_table(path := tmp_path / "copy.csv", rows, columns=list(rows[0]))

    def download(url, by_hand):
        asked.append(url)
        return path

    monkeypatch.setattr("folkways.evaluation.benchmarks.base.download", download)
    done, _ = run("normad")
    assert asked[0].endswith("akhilayerukola/NormAd/resolve/main/normad_etiquette_final_data.csv")
    assert done.items == 3


def test_a_local_chat_model_is_scored_inside_the_json_that_blend_asks_for(ws, tmp_path):
    pytest.importorskip("torch", reason="needs the 'local' extra")
    (data := tmp_path / "blend.jsonl").write_text(json.dumps(blend_row(1)))
    model = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
    ws.evaluate("blend", data=data, models=model, strategies="vanilla")
    (record,) = ws.runs.records()
    assert record.reply == f'{{"answer_choice": "{record.choice}'
    assert list(record.likelihoods) == list(DRINKS)
