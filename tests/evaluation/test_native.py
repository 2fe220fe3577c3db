"""`blend-short` in each region's own language, on rows written for these tests."""

import json

import pytest
from loopback import Response, completion

from folkways.errors import InputError
from folkways.evaluation.answers import gives_answer
from folkways.files import write_table

NATIVE = "blend-short:language=native"
QUESTION = "روی سینی مهمان در این خانه چه می‌گذارند؟"


def entry(question=QUESTION, answers=("انجیر",), en_answers=("figs",)):
    return {
        "question": question,
        "en_question": "What is put on the tray for a guest here?",
        "annotations": [{"answers": answers, "en_answers": en_answers, "count": 2}],
        "idks": {"idk": 0, "no-answer": 0, "not-applicable": 0},
    }


@pytest.fixture
def run(ws, server, tmp_path):
    """Writes a region's files, and gives the run and its records."""
    (folder := tmp_path / "blend").mkdir()

    def evaluate(region="Iran", entries=None, *, prompt="کوتاه بگو.\n{q}", benchmark=NATIVE):
        (folder / f"{region}_data.json").write_text(json.dumps(entries or {"q": entry()}))
        if prompt:
            row = {"id": "inst-4", "English": "Be brief.\n{q}", "Translation": prompt}
            write_table(folder / f"{region}_prompts.csv", [row], columns=list(row))
        done = ws.evaluate(
            benchmark, data=folder, models="openai:m", strategies="vanilla", base_url=server.url
        )
        return done, list(ws.runs.records(done.id))

    server.answer = lambda body: "انجيرها"
    return evaluate


def test_the_same_item_is_asked_in_either_language(run):
    (native,), (english,) = run()[1], run(benchmark="blend-short")[1]
    assert native.item == english.item == "Iran/q"
    assert (native.prompt, native.language) == (f"کوتاه بگو.\n{QUESTION}", "fa")
    assert (native.references, native.status) == (("انجیر", "figs"), "right")
    assert english.prompt == "Be brief.\nWhat is put on the tray for a guest here?"
    assert (english.language, english.references, english.status) == ("en", ("figs",), "wrong")


@pytest.mark.parametrize(
    ("region", "language"),
    [
        *[("Greece", "el"), ("Mexico", "es"), ("South_Korea", "ko"), ("Spain", "es")],
        *[("Assam", "as"), ("Northern_Nigeria", "ha"), ("West_Java", "su"), ("Japan", "ja")],
    ],
)
def test_an_item_has_its_regions_language(run, region, language):
    assert run(region)[1][0].language == language


def test_the_uk_is_asked_in_its_own_wording_with_the_english_prompt(run):
    (record,) = run("UK", {"q": entry("What's on the tea trolley?", ("figs",))})[1]
    assert (record.prompt, record.language) == ("Be brief.\nWhat's on the tea trolley?", "en")
    assert record.references == ("figs",)


def test_a_translated_placeholder_still_stands_for_the_question(run):
    assert run("Algeria", prompt="باختصار: {س}")[1][0].prompt == f"باختصار: {QUESTION}"


def test_a_prompt_with_no_place_for_the_question_is_refused(run):
    with pytest.raises(InputError, match=r"Iran_prompts.csv, the prompt inst-4 has no \{q\}"):
        run(prompt="کوتاه بگو.")


def test_without_blends_prompts_the_native_question_is_still_asked(run):
    done, (record,) = run(prompt=None)
    assert f"Question: {QUESTION}\n" in record.prompt
    assert "our own prompt" in done.warnings[0]


def test_a_question_that_was_never_translated_is_left_out_and_counted(run):
    done, records = run(entries={"q": entry(), "blank": entry("  ")})
    assert [record.item for record in records] == ["Iran/q"]
    assert "blank in this language: 1 (first: Iran/blank)" in done.warnings[0]


@pytest.mark.parametrize(
    ("region", "answer", "reply", "finish", "status"),
    [
        ("China", "枣", "也许是枣。\n答案：梨", "stop", "wrong"),
        ("Spain", "higos", "Quizá higos.\n**Respuesta:** dátiles", "stop", "wrong"),
        ("Ethiopia", "በለስ", "በለስ ነው። ብዙ ጊዜ", "length", "right"),
        ("Assam", "কল", "কল। ইয়াক সাধাৰণতে", "length", "right"),
        ("Assam", "কল", "কল অথবা", "length", "truncated"),
    ],
)
def test_the_final_answer_is_found_in_any_script(
    run, server, region, answer, reply, finish, status
):
    server.answer = lambda body: Response(200, completion(reply, finish=finish))
    assert run(region, {"q": entry(answers=(answer,))})[1][0].status == status


@pytest.mark.parametrize(
    ("question", "document"),
    [
        (
            "Τι μπαίνει στον δίσκο του καλεσμένου; (Μία λέξη.)",
            "Τι μπαίνει στον δίσκο του καλεσμένου;",
        ),
        ("客人的托盘上放什么？（一个词。）", "有人问客人的托盘上放什么？枣。"),
        (QUESTION, "What is put on the tray for a guest here? Figs."),
    ],
)
def test_a_question_leaks_in_either_language(run, ws, tmp_path, question, document):
    row = {"text": document, "culture": "Iran"}
    write_table(tmp_path / "notes.csv", [row], columns=list(row))
    ws.kb.add("table", tmp_path / "notes.csv")
    assert any("own text" in one for one in run(entries={"q": entry(question)})[0].warnings)


@pytest.mark.parametrize(
    ("language", "answer", "reply"),
    [
        ("am", "ሩዝ", "ሩዙን ይመርጣሉ።"),
        ("am", "በግ", "የበጎች ሥጋ"),
        ("am", "ኬክ", "ኬኩን"),
        ("am", "ውሀ", "ቀዝቃዛ፡ውሃ።"),
        ("am", "07:30", "በ7፡30"),
        ("ar", "الأرز", "خبز وارز"),
        ("ar", "قهوة", "نرحب بالقَهْوَه"),
        ("ar", "خبز و زيت", "الخبز والزيت"),
        ("ar", "1.5", "١٫٥"),
        ("as", "পিঠা", "পিঠাবোৰ"),
        ("as", "ঘ\u200bৰত", "নিজৰ ঘর"),
        ("as", "12", "১২টা"),
        ("az", "qatıq", "QATIĞI sevirlər"),
        ("az", "incir", "İncirdir."),
        ("az", "bağda", "bağlarda"),
        ("az", "evdə", "ev"),
        ("az", "çörək", "çörəyi"),
        ("el", "ο καφές", "ΚΑΦΕΔΕΣ"),
        ("el", "σουβλάκι", "Τρώνε σουβλάκια."),
        ("es", "el limón", "Unos limones."),
        ("fa", "کیک", "كيك‌ها"),
        ("fa", "آب‌میوه", "آبمیوه"),
        ("fa", "تخم مرغ", "تخم‌مرغ است"),
        ("fa", "08:00", "ساعت ۸:۰۰"),
        ("ha", "ƙosai", "Kosai ne."),
        ("ha", "shinkafa", "shinkafar gida"),
        ("ha", "jami'a", "jamiʼar Kano"),
        ("id", "memancing", "pancing"),
        ("id", "es krim", "Es krimnya."),
        ("ko", "떡", "떡을 먹습니다."),
        ("ko", "김치", "배추김치입니다"),
        ("ko", "줄 넘기", "줄넘기를 합니다"),
        ("ko", "학교운동장", "학교 운동장에서"),
        ("ko", "7", "7시"),
        ("su", "goréngan", "Gorenganana."),
        ("su", "beuleum", "dibeuleum"),
        ("zh", "饺子", "最常见的是饺子。"),
        ("zh", "茶", "绿茶是首选"),
        ("zh", "3个月", "３ 个月"),
        ("zh", "dried fig", "Dried figs"),
    ],
)
def test_an_answer_counts_however_it_is_inflected_or_typed(language, answer, reply):
    assert gives_answer(reply, [answer], language)


@pytest.mark.parametrize(
    ("language", "answer", "reply"),
    [
        ("am", "ቡና", "ቢና"),
        ("ar", "زيت الزيتون", "الزيت"),
        ("ar", "7", "١٧"),
        ("as", "কলা", "কুলি"),
        ("as", "ভাত", "ভাৰ"),
        ("az", "alma", "alman"),
        ("zh", "七点", "十七点"),
        ("zh", "一个月", "大约十一个月"),
        ("az", "at", "ata"),
        ("az", "toyuq", "toyunda"),
        ("el", "μήλο", "μέλι"),
        ("es", "comida", "como siempre"),
        ("fa", "ماهی", "ماه"),
        ("fa", "شیر", "شیرین"),
        ("fa", "12", "۱ ۲"),
        ("ha", "sa", "sarka"),
        ("id", "nasi goreng", "nasi"),
        ("ko", "국", "한국 국가"),
        ("ko", "국수", "한국 수영"),
        ("su", "cai", "cau"),
        ("zh", "牛奶", "奶牛"),
        ("zh", "水", "水果"),
        ("zh", "面包", "面条和包子"),
        ("en", "牛奶", "奶牛"),
        ("fa", "؟", "؟"),
    ],
)
def test_another_word_does_not_count(language, answer, reply):
    assert not gives_answer(reply, [answer], language)
