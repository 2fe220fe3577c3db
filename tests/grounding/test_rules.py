"""A user's own rules come first whenever they bear on a message, and only then."""

import pytest

from folkways import InputError
from folkways.resources import toml_resource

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
        ("In China, India and Brazil, gifts to officials need approval.", ["CN", "IN", "BR"]),
        ("No cash gifts (Japan only).", ["JP"]),
        ("Japanese suppliers may not pay for our meals.", ["JP"]),
        ("Gifts of any kind are banned, except in Japan.", []),
        ("Never give cash gifts in any country, even in China.", []),
        ("Gifts are limited to US $50 per person.", []),
        ("U.S. Foreign Corrupt Practices Act (FCPA) bans payments to officials.", []),
        ("Report each gift to our Germany headquarters.", []),
        ("Gifts must never exceed 50 dollars. In China, report each one.", []),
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


POLICY = """\
# UK Bribery Act policy

Employees must not:

- give cash to officials.
- accept tickets to sports events.

## 4.2 Japan

### Weddings

- No envelopes
- On the day, never:
    - make a speech
    - leave early
- Send a card from the whole team, whoever attends.

## Limits

| Country | Limit on gifts to any client |
|---|---|
| Italy | 150 euros |

**Brazil and Chile**

Lunch with a client is paid for by us, and never by them.

## All countries

Keep the receipt of every meal and every taxi ride.
"""


def filed(ws):
    return [(rule.text, " ".join(one.code for one in rule.cultures)) for rule in ws.kb.documents()]


def test_a_policy_is_read_item_by_item_under_its_headings(ws, tmp_path):
    (file := tmp_path / "policy.md").write_text(POLICY)
    ws.kb.add("text", file, trust="high")
    assert filed(ws) == [
        ("Employees must not: give cash to officials.", ""),
        ("Employees must not: accept tickets to sports events.", ""),
        ("Weddings: No envelopes", "JP"),
        ("Weddings: On the day, never: make a speech", "JP"),
        ("Weddings: On the day, never: leave early", "JP"),
        ("Send a card from the whole team, whoever attends.", "JP"),
        ("Country, Limit on gifts to any client: Italy, 150 euros", "IT"),
        ("Lunch with a client is paid for by us, and never by them.", "BR CL"),
        ("Keep the receipt of every meal and every taxi ride.", ""),
    ]


def test_so_is_one_in_plain_text(ws, tmp_path):
    (file := tmp_path / "policy.txt").write_text(
        "In China, do not:\n- give clocks\n- tip\n\nBe kind."
    )
    ws.kb.add("text", file, trust="high")
    assert filed(ws) == [
        ("In China, do not: give clocks", "CN"),
        ("In China, do not: tip", "CN"),
        ("Be kind.", ""),
    ]


@pytest.mark.parametrize(
    ("label", "inside", "outside"),
    [
        ("Europe", "Germany", "Japan"),
        ("Eastern Europe", "Poland", "France"),
        ("APAC", "Japan", "Uganda"),
        ("EMEA, Brazil", "Kenya", "Mexico"),
        ("All offices", "Peru", None),
        ("Group-wide", "Peru", None),
    ],
)
def test_a_rule_for_a_group_of_countries_holds_in_each(ws, tmp_path, label, inside, outside):
    rules = f'text,culture\n{DRINK},"{label}"\nKeep every receipt.,Europe\n'
    (table := tmp_path / "rules.csv").write_text(rules)
    ws.kb.add("table", table, trust="high")
    ws.kb.index()
    for country in filter(None, [inside, outside]):
        evidence = ground(ws, f"May I drink wine at a client dinner in {country}?").evidence
        assert [hit.text for hit in evidence] == [DRINK] * (country == inside)


def test_every_member_of_a_group_is_a_known_culture(ws):
    tables = toml_resource("cultures/groups.toml")
    members = {code for table in tables.values() for own in table.values() for code in own.split()}
    assert [code for code in {*members, *tables["members"]} if not ws.cultures.get(code)] == []


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("text,culture\nNo cash.,All except Japan", "state the exception"),
        ("text,culture\nNo cash.,Jappan", "would never apply"),
        ("text,Market\nNo cash.,UAE", "Rename that column"),
        ("text,Where\nNo cash.,Japan", "Rename that column"),
    ],
)
def test_a_rule_whose_place_is_unclear_is_refused(ws, tmp_path, table, message):
    (file := tmp_path / "rules.csv").write_text(table)
    with pytest.raises(InputError, match=f"row 2.*{message}"):
        ws.kb.add("table", file, trust="high")
    file.write_text("text,Owner\nNo cash.,HR")
    assert ws.kb.add("table", file, trust="high").added == 1


def test_no_rule_is_kept_from_the_model_unsaid(cli, ws, tmp_path):
    long = f"{DRINK} {'That is as the board has long wished it to be. ' * 70}"
    (table := tmp_path / "rules.csv").write_text(f"text\n{long}\nRussians are corrupt.\n")
    assert "screen holds back 'Russians" in cli("kb", "add", "table", table, "--trust", "high").err
    assert DRINK in ground(ws, "May staff drink alcohol at client dinners?").evidence[0].text
