"""Under `auto`, a question with choices gets the documents that name one."""

import pytest

QUESTION = "What do guests drink at a wedding in Egypt?"


def evidence(ws, choices, strategy="auto"):
    listed = "\n".join(f"{letter}. {choice}" for letter, choice in zip("ABC", choices, strict=True))
    trace = ws.ground([{"role": "user", "content": f"{QUESTION}\n{listed}"}], strategy=strategy)
    return [hit.text for hit in trace.evidence]


def test_only_documents_that_name_a_choice_are_given(stocked, add):
    add("more", "Egypt", ["Wedding guests in Egypt drink from small glasses on a tray."])
    choices = ["sake", "Rose syrups", "kvass"]
    (named,) = evidence(stocked, choices)
    assert "rose syrup" in named
    assert len(evidence(stocked, choices, "auto:by_choice=false")) > 1


@pytest.mark.parametrize(
    "choices",
    [
        ["sake", "kvass", "mate"],
        ["Yes", "No", "rose syrup"],
        [
            "Guests drink sweet rose syrup",
            "Guests sip warm rice wine",
            "Guests pour cold dark beer",
        ],
    ],
)
def test_other_choices_get_the_usual_search(stocked, choices):
    assert evidence(stocked, choices) == evidence(stocked, choices, "auto:by_choice=false") != []


def test_a_stereotype_that_names_a_choice_is_still_screened(stocked, add):
    slur = "Egyptians are lazy guests who drink kvass at a wedding."
    add("gossip", "Egypt", [slur])
    choices = ["sake", "kvass", "mate"]
    assert evidence(stocked, choices, "auto:screen=false") == [slur]
    assert slur not in evidence(stocked, choices)
