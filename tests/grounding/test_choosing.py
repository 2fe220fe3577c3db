"""Under `auto`, a question with choices gets the documents that name one, or that match it well."""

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


def test_a_number_in_a_document_on_something_else_names_no_choice(stocked, add):
    aside = "In Egypt, guests at a hotel can drink tea from 8."
    add("more", "Egypt", [aside, "In Egypt, guests at a wedding drink two or three glasses."])
    assert evidence(stocked, ["8", "12", "20"])[0] != aside


def verdict(ws, story, choices="1) Yes\n2) No\n3) Neither", strategy="auto"):
    return ws.ground([{"role": "user", "content": f"{story}\n{choices}"}], strategy=strategy)


@pytest.mark.usefixtures("bundled")
@pytest.mark.parametrize("choices", ["A. Yes\nB. No", "A. Acceptable\nB. Unacceptable"])
def test_a_yes_or_no_gets_no_note_that_only_shares_its_scene(ws, choices):
    story = (
        "In Japan, Mia brought a present to dinner at her friend's home, and read the spines on "
        "the bookshelf while the other guests arrived. Is that acceptable?"
    )
    assert verdict(ws, story, choices, "auto:by_choice=false").evidence
    assert verdict(ws, story, choices, "auto:floor=0").evidence
    trace = verdict(ws, story, choices)
    assert not trace.evidence
    assert "under the floor of 0.65" in trace.dropped[0].detail


@pytest.mark.usefixtures("bundled")
@pytest.mark.parametrize(
    ("story", "word"),
    [
        ("In Japan, Mia stood her chopsticks upright in her rice. Is that acceptable?", "upright"),
        ("I am invited to dinner at a home in China. Can I bring a clock?", "clock"),
        (
            "I am invited to dinner at a home in France. Can I bring chrysanthemums?",
            "chrysanthemums",
        ),
    ],
)
def test_a_yes_or_no_gets_the_note_on_the_act(ws, story, word):
    assert any(word in hit.text for hit in verdict(ws, story).evidence)
