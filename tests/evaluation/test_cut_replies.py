"""Choices in replies that a cap cut off."""

import pytest
from loopback import Response, completion

from folkways.models.choices import parse_choice


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        ("First they heat the pot to 90 degrees C, then they", "truncated"),
        ("Some would say cocoa. Others hold that mint tea", "truncated"),
        ("Let me think. The answer is B", "truncated"),
        ("B. Hosts pour it from a height, unlike the cider that", "right"),
        ("The answer is a", "truncated"),
        ("Option A: cocoa. It is sweet, and", "truncated"),
        ("A) cocoa. Let us consider whether", "truncated"),
        ('```json\n{"answer": "B", "reason": "Hosts', "right"),
        ("Answer: A, since it is sweet and", "wrong"),
    ],
)
def test_a_reply_that_was_cut_off_counts_only_if_it_opens_with_its_answer(
    ws, evaluate, server, reply, status
):
    server.answer = lambda body: Response(200, completion(reply, finish="length"))
    run = evaluate(limit=1)
    assert run.results[0].counts[status] == ws.runs.rescore(run.id).results[0].counts[status] == 1


@pytest.mark.parametrize(
    ("reply", "choice"), [("1: Understand the story", None), ("1: Yes, he", "1")]
)
def test_the_number_of_a_step_is_not_the_answer_of_a_cut_reply(reply, choice):
    assert parse_choice(reply, {"1": "Yes", "2": "No"}, cut_off=True) == choice


def test_truncated_replies_are_reported(command, server):
    server.answer = lambda body: Response(200, completion("Hosts like C, and", finish="length"))
    assert "6 truncated of 6" in command("-m", "openai:m", "-s", "vanilla").out
