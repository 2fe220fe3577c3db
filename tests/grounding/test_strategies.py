import pytest

from folkways.errors import InputError
from folkways.grounding.question import Question
from folkways.grounding.strategies import Strategy


def test_settings_follow_a_colon():
    label = "kb: retriever=paper, choices=true,kind=fact+stereotype,language=Indonesian"
    strategy = Strategy.parse(label)
    assert (strategy.label, strategy.ranking, strategy.choices) == (label, "paper", True)
    assert (strategy.kind, strategy.language) == (("fact", "stereotype"), "id")


def test_an_address_keeps_its_own_colons():
    assert Strategy.parse("search:url=http://127.0.0.1:8/a").url == "http://127.0.0.1:8/a"


@pytest.mark.parametrize(
    ("label", "fix"),
    [
        ("pathz", "Did you mean 'paths'"),
        ("", "Choose from: auto"),
        ("kb:retreiver=paper", "Did you mean 'retriever'"),
        ("kb:retriever=papre", "Did you mean 'paper'"),
        ("kb:n=0", "a whole number from 1"),
        ("kb:n", "write n="),
        ("kb:choices=maybe", "true or false"),
        ("auto:floor=nan", "a score"),
        ("auto:layout=cot", "Choose from: auto, paper, examples"),
        ("paths:source=mango", "Unknown paths setting"),
        ("vanilla:n=3", "takes no settings"),
        ("search:engine=bing", "Choose from: wikipedia"),
    ],
)
def test_a_slip_names_its_fix(label, fix):
    with pytest.raises(InputError, match=fix):
        Strategy.parse(label)


@pytest.mark.parametrize(
    "message",
    [
        "What is drunk?\nA. tea\nB. iced coffee\nAnswer:",
        "What is drunk? (a) tea (b) iced coffee",
        "What is drunk?\n1) tea\n2) iced coffee",
    ],
)
def test_choices_are_told_apart_from_the_question(message):
    question = Question.parse(message)
    assert (question.text, question.ungrounded) == ("What is drunk?", message)
    assert list(question.options.values()) == ["tea", "iced coffee"]


@pytest.mark.parametrize(
    "message",
    [
        "Is vitamin A. common in Peru?",
        "Two things? 1. What is eaten? 2. Who pays?",
        "Plan a day. 1. breakfast 2. a museum",
        "What did A. Smith and B. Jones write on Peru?",
    ],
)
def test_other_lists_are_no_choices(message):
    assert Question.parse(message).form == "open"
