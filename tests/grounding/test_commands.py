import pytest
from loopback import prompt_of

WEDDING = "What do guests drink at a wedding in Egypt?"


def test_search_lists_hits_and_takes_filters(stocked, cli):
    assert "sharbat" in cli("search", WEDDING).out.splitlines()[0]
    hits = cli("search", "a guest", "--graph", "visits", "--kind", "path", "--json").json
    assert [(hit["kind"], hit["cultures"][0]["code"]) for hit in hits] == [("path", "JP")]
    hits = cli("search", "breakfast", "--source", "japan", "--language", "en", "--json").json
    assert {hit["source"] for hit in hits} == {"japan"}


def test_search_says_when_nothing_is_relevant(stocked, cli):
    result = cli("search", "quantum chromodynamics", "--culture", "Egypt", "--json")
    assert (result.code, result.json) == (0, [])
    assert "Nothing relevant" in result.err


def test_ask_shows_the_answer_its_evidence_and_a_trace(stocked, cli, server, flags):
    server.answer = lambda body: "Sharbat\x1b[31m [1] [8]."
    result = cli("ask", WEDDING, "--trace", *flags)
    assert result.out.startswith("Sharbat[31m [1].\n\nEvidence\n[1] At Egyptian weddings")
    assert "Cultures: Egypt" in result.out
    assert f"  | {WEDDING}" in result.out
    assert "1 call, 120 tokens" in result.err


def test_ask_gives_programs_the_whole_trace(stocked, cli, server, flags):
    answer = cli(
        "ask", WEDDING, "--strategy", "auto:budget=25,step=0,margin=1", "--json", *flags
    ).json
    trace = answer["trace"]
    assert trace["messages"] == server.requests[0]["messages"]
    assert (trace["cultures"][0]["code"], trace["query"]) == ("EG", WEDDING)
    assert trace["dropped"][0]["reason"] == "budget"
    assert answer["usage"]["output_tokens"] == 20


def test_with_an_empty_knowledge_base_auto_answers_and_names_the_fix(cli, server, flags):
    result = cli("ask", WEDDING, *flags)
    assert (result.code, result.out, prompt_of(server.requests[0])) == (0, "Hello.\n", WEDDING)
    assert "folkways graph starter" in result.err


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [
        (["ask", WEDDING, "--strategy", "assertions"], "knowledge base is empty"),
        (["ask", WEDDING, "--strategy", "search-native"], "use the strategy 'search'"),
        (["ask", "word " * 3000], "Shorten it"),
        (["ask", " "], "empty"),
        (["story", "breakfst", "--culture", "Japan"], "Did you mean 'breakfast'"),
        (["story", "breakfast", "--culture", "Japan", "--language", "Japanse"], "'Japanese'"),
    ],
)
def test_bad_input_gets_one_line_and_costs_nothing(cli, server, flags, arguments, fix):
    result = cli(*arguments, *flags)
    assert (result.code, len(result.err.splitlines()), server.requests) == (1, 1, [])
    assert fix.lower() in result.err.lower()


def test_a_story_is_asked_for_as_a_story(stocked, cli, server, flags):
    server.answer = lambda body: "Aiko stirred the soup [1]."
    result = cli("story", "breakfast", "--culture", "Japan", *flags)
    assert result.out.startswith("Aiko stirred the soup.\n")
    prompt = prompt_of(server.requests[0])
    assert "miso soup" in prompt
    assert "not a summary" in prompt
    assert "square brackets" not in prompt


@pytest.mark.parametrize(
    ("language", "wording"),
    [
        ("native", "日本語で書いて"),
        ("zh", "短篇故事"),
        ("ar", "قصة قصيرة"),
        ("id", "cerita pendek"),
        ("French", "only in French"),
    ],
)
def test_a_story_is_asked_for_in_its_language(stocked, server, model, language, wording):
    answer = stocked.story("breakfast", culture="Japan", language=language, strategy="kb", **model)
    assert wording in prompt_of(server.requests[0])
    assert answer.citations[0].text in prompt_of(server.requests[0])
