"""A user's own rules come first whenever they bear on a message, and only then."""

import pytest

CASH = "Company policy: never give cash as a gift, even at weddings. Choose from the catalogue."
LIMIT = "Employees must not give or accept gifts worth more than 50 US dollars."
DRINK = "Staff do not drink alcohol at client dinners."
RULES = f'text,culture\n"{CASH}",Japan\n{LIMIT},\n{DRINK},All\n'


@pytest.fixture
def ruled(bundled, ws, tmp_path):
    (table := tmp_path / "rules.csv").write_text(RULES)
    ws.kb.add("table", table, trust="high")
    ws.kb.index()
    return ws


def ground(ws, text, **options):
    return ws.ground([{"role": "user", "content": text}], **options)


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("How much should I give at a wedding in Japan?", CASH),
        ("What should I bring to a colleague's wedding in Japan?", CASH),
        ("What's a good gift for a business partner in Brazil?", LIMIT),
        ("Do I have to join the toasts at a business dinner in Korea?", DRINK),
        ("¿Tengo que beber alcohol en una cena con clientes en China?", DRINK),
    ],
)
def test_a_rule_that_bears_comes_first_and_prevails(ruled, text, rule):
    trace = ground(ruled, text)
    assert trace.evidence[0].text == ruled.search(text)[0].text == rule
    assert f'prevails over the other notes and over common practice: {rule}"' in str(trace.messages)
    assert ground(ruled, text, strategy="kb").evidence[0].text == rule


@pytest.mark.parametrize(
    "text",
    [
        "What do people eat for breakfast in Japan?",
        "How do I greet my boss in Japan?",
        "Is it OK to be late to a meeting in Germany?",
        "Write a Python function that sorts a list.",
        "Thanks!",
    ],
)
def test_no_other_message_gets_one(ruled, text):
    assert not [hit for hit in ground(ruled, text).evidence if hit.trust == "high"]


def test_one_countrys_rule_stays_there(ruled):
    for text in ("How much cash do I give at a wedding in Korea?", "Do I give cash at a wedding?"):
        assert CASH not in [hit.text for hit in ground(ruled, text).evidence]


def test_where_no_place_is_named_a_rule_comes_alone(ruled):
    trace = ground(ruled, "May I accept an expensive gift from a supplier?")
    assert [hit.text for hit in trace.evidence] == [LIMIT]
    assert ground(ruled, "What is a common breakfast?").abstained == "no culture"


def test_filters_and_corrections_hold_for_rules(ruled):
    text = "What's a good gift for a business partner in Brazil?"
    assert ground(ruled, text, strategy="auto:source=bundled").evidence[0].trust == "normal"
    ruled.kb.correct(id_ := ground(ruled, text).evidence[0].id, new := "Gifts are limited to 80.")
    first = ground(ruled, text).evidence[0]
    assert (first.text, first.trust) == (new, "high")
    ruled.kb.hide(id_)
    assert ground(ruled, text).evidence[0].trust == "normal"


def test_cues_find_a_rule_that_its_own_words_would_not(ruled, tmp_path):
    text = "We'd like to smash open a sake barrel for the Osaka office opening."
    rule = "Nothing stronger than lemonade goes on the company card."
    for cues, found in (("", False), ("Can we order a barrel of sake for the office party?", True)):
        (table := tmp_path / "more.csv").write_text(f"text,cues\n{rule},{cues}\n")
        ruled.kb.add("table", table, trust="high")
        ruled.kb.index()
        assert (rule in [hit.text for hit in ground(ruled, text).evidence]) is found


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("In Japan, never give cash.", ["JP"]),
        ("Japan: no cash gifts.", ["JP"]),
        ("Never give alcohol to Saudi clients.", ["SA"]),
        ("Under the UK Bribery Act, no gift may be given to an official.", []),
        ("Gifts are limited to US dollars 50.", []),
        ("As an American company, we pay no facilitation fees.", []),
    ],
)
@pytest.mark.parametrize(("kind", "name"), [("table", "rules.tsv"), ("text", "rules.md")])
def test_a_rule_is_filed_under_a_place_only_if_it_is_set_there(
    ws, tmp_path, kind, name, text, codes
):
    lines = ["text"] * (kind == "table") + [text, "Keep every receipt."]
    (file := tmp_path / name).write_text(("\n" if kind == "table" else "\n\n").join(lines))
    for trust in ("high", None):  # it holds when the file is added again
        ws.kb.add(kind, file, trust=trust)
        assert [[c.code for c in rule.cultures] for rule in ws.kb.documents()] == [codes, []]


def test_adding_rules_says_where_they_hold_and_how_to_find_them_better(cli, tmp_path):
    (table := tmp_path / "rules.csv").write_text(RULES)
    added = cli("kb", "add", "table", table, "--trust", "high")
    assert "everywhere (2), Japan (1)" in added.out
    assert "folkways kb cue rules --model MODEL" in added.err
    table.write_text("text,region\nNever give cash.,Japan\n")
    assert "Rename that column" in cli("kb", "add", "table", table).err
