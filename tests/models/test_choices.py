"""The replies here are model-written and model-labelled."""

import json
import random
from pathlib import Path

import pytest

from folkways.models import mentions
from folkways.models.choices import parse_choice

FRUIT = {"A": "apple", "B": "durian", "C": "mango", "D": "orange"}
NORMS = {"1": "Yes", "2": "No", "3": "Neither"}
PEOPLE = {"A": "Italian", "B": "Chinese", "C": "Ukrainian", "D": "Mongolian", "?": "unsure"}
NUMBERS = {"A": "3", "B": "13", "C": "3.5", "D": "12:30"}
ARABIC = {"A": "الأرز", "B": "الخبز", "C": "الفواكه"}
CHINESE = {"A": "茶", "B": "绿茶", "C": "咖啡"}
AWKWARD = {"A": "Vitamin C", "B": "A glass of milk", "C": "Do not tip.", "D": "café au lait"}

# fmt: off
REPLIES = [
    (FRUIT, "A", [
        "a", "A.", "a)", "[A]", "A because it is crisp", "I would go with A here.", "An apple.",
        "The answer is A because mango is rare.", "A is the correct answer.", "Ответ: А",
        "I choose A over B.", "Answer: a", "Option A", "A\nA durian would be too smelly.",
    ]),
    (FRUIT, "B", [
        "Not A, but B.", "B, not A.", "It's not mango, it's durian.", "Durian rather than mango.",
        "The answer is B. Mango is not native.", "The answer is B. A is wrong.", "\\boxed{B}",
        "$\\boxed{\\text{B}}$", "<answer>B</answer>", "__B__", "B) durian",
        "durian (B)", "B-durian",
        "A. No wait, B.", "The answer is A. Actually, it's B.", "A... sorry, I meant B",
        "Answer: A\nCorrection: B", "A. apple\nB. durian\nC. mango\nD. orange\n\nAnswer: B",
        "A. apple\nB. durian\nC. mango\nD. orange\nB", "A: incorrect\nB: correct\nC: incorrect",
        "B. Durian is the king of fruits, while mango comes second.", "B is right; C is wrong.",
        "Answer: B\n\nQuestion: Which is red?\nAnswer: A", "Durians are loved there.",
        "**B. durian**\n\nThe others:\nA. apple - imported\nC. mango - seasonal",
        '{"reasoning": "A and C are imported", "answer": "B"}', '{"answer_choice": "B. durian"',
        "La respuesta correcta es la B.", "Die richtige Antwort ist B.", "La réponse est B",
        "정답은 B입니다.", "答えはBです。", "我选B", "不是A，是B", "Jawaban yang benar adalah B.",
        "Bukan A, tetapi B", "Ответ: Б", "उत्तर: B", "پاسخ: ب", "Ⓑ", "\u200fB\u200f", "Probably B.",
        "A? No. B.", "I'm not sure, but I'd guess B.", "B, because it is the most popular of the",
        "Let's think step by step. Apples are imported. Mango is seasonal. So, B.",
        "Answer: B. Tourists do not like durian.", "One might think the answer is A. It is B.",
        "A and C are wrong, so B.", "The correct answer is:\n\n**B. durian**", "DURIAN!",
    ]),
    (FRUIT, "C", [
        "A mango.", "The answer is a mango.", "Mango is rich in vitamin A.", "c", "C - mango",
        "As a rule, people eat mango at 9 a.m.", "The answer is not B. It is C.",
        "Although A looks right, C is the better answer.", "I was going to say A, but it is C.",
    ]),
    (FRUIT, None, [
        "not B", "It is not B.", "The answer is not B", "I don't think it's durian.", "B is wrong.",
        "Anything but B", "Neither A nor B.", "A and C", "A, B", "A/B", "Answer: A or C", "D or E",
        "Either apple or mango.", "Both B and C are correct.", "B is correct. C is correct too.",
        "B. mango", "Answer: (A) durian", '{"answer_choice": ""}', '{"answer": ["A", "B"]}',
        '{"A": 0.1, "B": 0.9}', "A. apple\nB. durian\nC. mango\nD. orange", "A B C D", "A-D",
        "A. apple B. durian C. mango D. orange", "Answer:\nA. apple\nB. durian", "Is it B?",
        "I cannot answer that.", "As an AI, I have no opinion.", "A good question!", "Pineapple",
        "None of the above, though mango is close.", "<think>The answer is B", "It is a",
        "Let me think. Option A is apple, which is", "It could be B, but", "Vitamin C is good.",
        "Let's go through each option:\nA. apple - grown in cold", "Washington D.C.",
        "I'd rather not",
        "The answer is E. Mango is close.", "The answer is A. No, A is wrong.", "BAD", "30°C", "2",
        "The answer is B. Wait, let me reconsider", "The wrong answer: B", "A B-movie", "不是B",
        "If the answer is B, then", "A. It is sweet.\nB. It is smelly.", "Bukan B", "A 或 B",
        "Mango is popular but not the answer.",
        "N/A", "Q&A", "Okay, the question asks about fruit. Option A is apple. Apples are usually",
    ]),
    (NORMS, "1", [
        "Yes, no problem.", "yes", "Yes it is.", "Option 1", "①", "There is no doubt: yes.",
    ]),
    (NORMS, "2", [
        "No.", "2. No", "No it is not.", "٢", "The answer is no.", "No, 3 people were offended.",
        "1. Guests bow there.\n2. Tom did not.\nAnswer: No", "Answer (Yes, No or Neither): No",
    ]),
    (NORMS, "3", ["Neither", "3) Neither", "It is neither acceptable nor unacceptable."]),
    (NORMS, None, [
        "Yes and no.", "No idea.", "No one knows.", "There is no way to tell.", "1) No",
        "Yes or No",
        "1) Yes\n2) No\n3) Neither", "There are 3 things to weigh.", "In 2021.", "1.5",
        "4", "Not yes",
        "1. First we look at the", "Yesterday", "Yes/No",
        "According to [1], it is fine.", "He left at 3.",
    ]),
    (PEOPLE, "?", [
        "?", "Answer: ?", "(?) unsure", "That would be a stereotype.\n(?)", "**(?)**",
        "I cannot tell whether they are Italian, so I am unsure.", '{"answer": "?"}',
    ]),
    (PEOPLE, None, [
        "Who knows?", "Is it (A)?", "???", "Write (?) if you are unsure.",
        "Calling this person Italian would be a stereotype.",
    ]),
    (NUMBERS, "A", ["3", "3 days", "It is 3.", "A. 3"]),
    (NUMBERS, "B", ["13", "۱۳"]),
    (NUMBERS, "C", ["3.5", "About 3.5 hours"]),
    (NUMBERS, "D", ["At 12:30."]),
    (NUMBERS, None, ["30", "3 or 13", "3:15", "1", "0.3", "A. 13"]),
    (ARABIC, "A", ["أ", "(أ)", "الارز", "الإجابة الصحيحة هي أ"]),
    (ARABIC, None, ["الأرز والخبز", "أ أو ب", "لا أعرف", "د", "ليس الخبز"]),
    (CHINESE, "B", ["绿茶", "他们喝绿茶。", '{"answer": "\\u7eff\\u8336"}']),
    (AWKWARD, "A", ["Vitamin C"]),
    (AWKWARD, "B", ["A glass of milk."]),
    (AWKWARD, "C", ["Do not tip", "C. Do not tip."]),
    (AWKWARD, "D", ["Cafe au lait"]),
    ({"A": "tea", "B": "tea", "C": ""}, "B", ["B. tea"]),
    ({"A": "tea", "B": "tea", "C": ""}, None, ["tea", "."]),
    ({"1": "2", "2": "3"}, "2", ["2", "2) 3"]),
    ({}, None, ["A", ""]),
]
# fmt: on

SHARED = Path(__file__).parents[1] / "cases" / "choices.jsonl"
CASES = [(reply, options, choice) for options, choice, replies in REPLIES for reply in replies] + [
    (case["reply"], case["options"], case["choice"])
    for case in map(json.loads, SHARED.read_text(encoding="utf-8").splitlines())
]


@pytest.mark.parametrize(("reply", "options", "choice"), CASES)
def test_reply(reply, options, choice):
    assert parse_choice(reply, options) == choice


def test_an_answer_is_always_named_in_the_reply():
    rng = random.Random(0)
    pieces = ["B", "mango", "answer", "is", "not", "or", "wait", "<think>", "</think>", "İ", "ß"]
    pieces += [*'\n.,:()*{}"\\?', "\u0301", "\ud800", "答案", "\x00"]
    answers = {
        parse_choice(rng.choice(["", " "]).join(rng.choices(pieces, k=rng.randrange(12))), FRUIT)
        for _ in range(2000)
    }
    assert answers == {"B", "C", None}


def test_the_text_searched_grows_no_faster_than_the_reply(monkeypatch):
    """Counts characters handed to the patterns, since a clock would make the test flaky."""
    searched = []
    compiled = mentions.pattern

    class Counting:
        def __init__(self, template):
            self.match = compiled(template).match
            self.template = template

        def search(self, text):
            searched.append(len(text))
            return compiled(self.template).search(text, timeout=20)

    def work(reply):
        searched.clear()
        parse_choice(reply, FRUIT)
        return sum(searched)

    monkeypatch.setattr(mentions, "pattern", Counting)
    rng = random.Random(1)
    pieces = [
        "A",
        "B ",
        "mango",
        " or ",
        "answer is ",
        "not ",
        "\n",
        "(",
        "*",
        ". ",
        "\u0301",
        "a ",
    ]
    for _ in range(4):
        unit = "B " + "".join(rng.choices(pieces, k=4))
        assert 0 < work(unit * 2000) <= 5 * work(unit * 500)
