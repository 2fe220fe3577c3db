"""Paid replies, verdicts, vetoes and edits go only when the user asks for that by name."""

import json
from dataclasses import replace
from pathlib import Path

import httpx2
import pytest
from loopback import prompt_of
from sample_graphs import tea_graph
from serving import served
from writer import field_of, kind_of, write

from folkways import Document, Workspace
from folkways.files import read_table, write_table
from folkways.graph.model import Assertion, Verdict

STRUCK = Path(__file__).parent.parent / "cases" / "files" / "struck.jsonl"
NAME = "japan-en"

pytestmark = pytest.mark.usefixtures("quick_embedder")


@pytest.fixture
def extract(cli, server):
    server.answer = write
    command = ["extract", "Japan", "--model", "openai:gpt-4o", "--base-url", server.url]
    return lambda subtopic, *more: cli(*command, "--subtopic", subtopic, "--depth", 1, *more)


@pytest.fixture
def graph(ws):
    return lambda: ws.graphs.load(NAME)


def edges(graph):
    return [assertion.edge for assertion in graph.assertions]


def subtopics(graph):
    return {assertion.subtopic for assertion in graph.assertions}


def meanwhile(server, other):
    """Have another command run from start to end while the next call is in flight."""
    answer, waiting = server.answer, [other]

    def interrupted(body):
        if waiting:
            waiting.pop()()
        return answer(body)

    server.answer = interrupted


@pytest.mark.parametrize(
    "change",
    [
        ("--model", "openai:other"),
        ("--embedder", "paper"),
        ("--max-tokens", 900),
        ("--merge", "paper"),
        ("--temperature", 0.5),
        ("--sample", 1),
    ],
)
def test_other_settings_are_refused_before_any_call(extract, graph, server, change):
    extract("lunch")
    before = graph()
    server.requests.clear()
    for dry_run in ([], ["--dry-run"]):
        refused = extract("dinner", *change, *dry_run)
        assert refused.code == 1
        assert all(flag in refused.err for flag in (change[0], "--graph", "--replace"))
    assert (server.requests, graph()) == ([], before)


def test_replace_starts_afresh_but_only_once_the_new_graph_is_whole(extract, graph):
    extract("lunch")
    before, other = graph(), ("--model", "openai:other", "--replace")
    assert "stays as it is" in extract("dinner", *other, "--max-calls", 1).err
    assert graph() == before
    assert extract("dinner", *other).code == 0
    assert (subtopics(graph()), graph().recipe["model"]) == ({"dinner"}, "openai:other")


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "xlsx"])
def test_an_export_and_import_leave_a_graph_that_can_grow(extract, graph, cli, tmp_path, suffix):
    extract("lunch")
    before, file = graph(), tmp_path / f"{NAME}.{suffix}"
    cli("graph", "export", NAME, "-o", file)
    assert cli("graph", "import", file, "--replace").code == 0
    assert graph() == before
    assert extract("dinner").code == 0


@pytest.mark.parametrize("budget", [(), ("--max-calls", 2)], ids=["finished", "paused"])
def test_corrections_deletions_and_new_rows_survive_extraction(
    extract, graph, cli, tmp_path, budget
):
    extract("lunch", *budget)
    file = tmp_path / f"{NAME}.jsonl"
    cli("graph", "export", NAME, "-o", file)
    *rows, wrong, deleted = map(json.loads, file.read_text().splitlines())
    own = {"head": "a clerk bows", "relation": "oNext", "tail": "the client bows", "culture": "JP"}
    rows += [wrong | {"tail": "the cook serves miso soup"}, own]
    file.write_text("\n".join(map(json.dumps, rows)))
    assert cli("graph", "import", file, "--replace").code == 0
    edited = edges(graph())
    assert len(edited) == len(rows)

    for more in (["dinner"], ["lunch"], ["lunch", "--depth", 2]):
        assert extract(*more).code == 0
        assert set(edited) <= set(edges(graph()))
        for row in (wrong, deleted):
            assert (row["head"], row["relation"], row["tail"]) not in edges(graph())
    assert subtopics(graph()) == {"lunch", "dinner", "general"}


def test_two_extractions_at_once_both_land(ws, extract, graph, server):
    def other():
        settings = {"base_url": server.url, "subtopics": ["lunch"], "depth": 1}
        Workspace(ws.path).extract("Japan", "openai:gpt-4o", **settings)

    meanwhile(server, other)
    assert extract("dinner").code == 0
    assert subtopics(graph()) == {"lunch", "dinner"}
    assert {entry["name"] for entry in graph().recipe["subtopics"]} == {"lunch", "dinner"}


def test_a_rival_with_other_settings_is_not_written_over(ws, extract, graph, server):
    settings = {"base_url": server.url, "subtopics": ["lunch"], "depth": 0}
    meanwhile(server, lambda: Workspace(ws.path).extract("Japan", "openai:other", **settings))
    result = extract("dinner")
    assert (result.code, "--graph" in result.err, subtopics(graph())) == (1, True, {"lunch"})


@pytest.mark.parametrize("slower", ["verify", "extract"])
def test_verification_and_extraction_at_once_both_land(ws, extract, graph, server, slower):
    extract("lunch")
    first = graph().assertions[0]
    note = Document(text=f"It is untrue that {first.head}.", cultures=(graph().culture,))
    ws.kb.replace("notes", [note])
    server.answer = lambda body: "Contradicted [1]." if "Claim:" in prompt_of(body) else write(body)
    model = {"model": "openai:gpt-4o", "base_url": server.url}
    jobs = {
        "verify": lambda: Workspace(ws.path).verify(NAME, **model),
        "extract": lambda: Workspace(ws.path).extract("Japan", subtopics=["dinner"], **model),
    }
    run = jobs.pop(slower)
    meanwhile(server, *jobs.values())
    run()
    assert subtopics(graph()) == {"lunch", "dinner"}
    assert graph().verdicts[first.edge].status == "contradicted"


def test_a_deeper_run_keeps_verdicts_and_vetoes_and_expands_neither(ws, extract, graph, server):
    extract("lunch", "--depth", 0)
    wrong, rejected, _ = edges(graph())
    ws.graphs.save(replace(graph(), verdicts={wrong: Verdict("contradicted")}))
    ws.graphs.veto("pilot", {NAME: [rejected]})
    extract("lunch")
    assert graph().fallen == {wrong, rejected}
    assert [body for body in server.requests if kind_of(body) == "expansion"] == []


def test_a_failed_call_is_made_again_by_the_next_run(extract, graph, server):
    def answer(body):
        return (
            ""
            if kind_of(body) == "initial" and field_of(body, "Subtopic") == "lunch"
            else write(body)
        )

    server.answer = answer
    extract("lunch", "--subtopic", "dinner")
    server.answer = write
    extract("lunch", "--subtopic", "dinner")
    assert {a.round for a in graph().assertions if a.subtopic == "lunch"} == {0, 1}
    assert "empty reply" not in {reject.reason for reject in graph().rejects}


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "xlsx"])
def test_what_was_struck_stays_struck_through_any_format(ws, cli, tmp_path, suffix):
    cli("graph", "import", STRUCK)
    cli("graph", "export", "struck", "-o", tmp_path / f"again.{suffix}")
    cli("graph", "import", tmp_path / f"again.{suffix}")
    assert ws.graphs.load("again") == replace(ws.graphs.load("struck"), name="again")
    (standing,) = ws.kb.documents(source="graph:again")
    assert "the host bows" in standing.text


def test_a_file_without_verdicts_or_vetoes_lifts_none(ws, cli, tmp_path):
    cli("graph", "import", STRUCK)
    before = ws.graphs.load("struck")
    rows = [",".join([*edge, "JP"]) for edge in edges(before)]
    (file := tmp_path / "struck.csv").write_text("\n".join(["head,relation,tail,culture", *rows]))
    assert cli("graph", "import", file, "--replace").code == 0
    assert ws.graphs.load("struck").fallen == before.fallen != set()


def test_stats_paths_and_the_api_agree(ws, cli):
    tea = tea_graph()
    tea.assertions.append(Assertion("a guest is late", "xNext", "Japanese people are lazy", "time"))
    tea.verdicts[tea.assertions[1].edge] = Verdict("contradicted")
    ws.graphs.save(tea)
    ws.graphs.veto("pilot", {"tea": [tea.assertions[4].edge]})
    with served(ws) as url:
        api = httpx2.get(f"{url}/api/graphs/tea/paths").json()
    shown = cli("graph", "paths", "tea", "--json").json
    (stats,) = cli("graph", "stats", "tea", "--json").json
    assert [path["actions"] for path in api] == [path["actions"] for path in shown]
    assert (stats["paths"], stats["mean_path_length"]) == (len(shown), 2) == (1, 2)


def edit(cli, file, change):
    cli("graph", "export", NAME, "-o", file)
    write_table(file, change([*read_table(file)]), columns=[*next(read_table(file))])
    return cli("graph", "import", file, "--replace")


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
@pytest.mark.parametrize("cause", ["a failed call", "a recipe that counts no rounds"])
def test_a_deleted_reply_stays_deleted_in_a_round_that_is_not_complete(
    ws, extract, graph, cli, server, tmp_path, suffix, cause
):
    def answer(body):
        expansions = [one for one in server.requests if kind_of(one) == "expansion"]
        return "" if cause == "a failed call" and expansions[:1] == [body] else write(body)

    server.answer = answer
    extract("lunch", "--subtopic", "dinner")
    if cause != "a failed call":
        for entry in (older := graph()).recipe["subtopics"]:
            del entry["rounds"]
        ws.graphs.save(older)
    server.answer = write
    (entry, *_) = sorted(graph().recipe["subtopics"], key=lambda entry: entry.get("rounds", 0))
    reply = [a.reply for a in graph().assertions if a.subtopic == entry["name"]][-1]
    deleted = {a.edge for a in graph().assertions if a.reply == reply}
    assert {a.round for a in graph().assertions if a.reply == reply} == {1}
    own = {"head": "a clerk bows", "relation": "oNext", "tail": "the client bows", "culture": "JP"}
    own |= {"subtopic": entry["name"], "round": 1}
    file = tmp_path / f"{NAME}.{suffix}"
    edit(cli, file, lambda rows: [*(row for row in rows if row["reply"] != reply), own])
    for _ in range(2):
        assert extract("lunch", "--subtopic", "dinner").code == 0
        assert deleted.isdisjoint(edges(graph()))


def test_deleting_the_row_that_carries_the_recipe_loses_only_that_row(
    extract, graph, cli, tmp_path
):
    extract("lunch", "--subtopic", "dinner")
    before = graph()
    edit(cli, tmp_path / f"{NAME}.jsonl", lambda rows: rows[1:])
    assert (graph().recipe, graph().rejects) == (before.recipe, before.rejects)
    assert edges(graph()) == edges(before)[1:]


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_what_an_older_export_lacks_can_be_drawn_again(extract, graph, cli, tmp_path, suffix):
    extract("lunch", "--depth", 0)
    cli("graph", "export", NAME, "-o", file := tmp_path / f"{NAME}.{suffix}")
    extract("lunch", "--subtopic", "dinner")
    grown = graph()
    cli("graph", "import", file, "--replace")
    assert subtopics(graph()) == {"lunch"}
    extract("lunch", "--subtopic", "dinner")
    assert edges(graph()) == edges(grown)


def test_a_deeper_run_adds_nothing_to_a_graph_that_was_replaced_meanwhile(
    ws, extract, graph, server
):
    extract("lunch", "--depth", 0)
    settings = {"base_url": server.url, "subtopics": ["dinner"], "depth": 0, "replace": True}
    meanwhile(server, lambda: Workspace(ws.path).extract("Japan", "openai:gpt-4o", **settings))
    assert "was replaced" in extract("lunch").err
    extract("lunch")
    assert {a.round for a in graph().assertions if a.subtopic == "lunch"} == {0, 1}


def test_a_verdict_newer_than_the_file_is_kept_and_the_files_own_wins(ws, cli, tmp_path):
    tea = tea_graph()
    overruled, newer, *_ = edges(tea)
    ws.graphs.save(replace(tea, verdicts={overruled: Verdict("supported")}))
    cli("graph", "export", "tea", "-o", file := tmp_path / "tea.jsonl")
    ws.graphs.add_verdicts("tea", dict.fromkeys([overruled, newer], Verdict("contradicted")))
    assert "stay struck" in cli("graph", "import", file, "--replace").err
    assert ws.graphs.load("tea").fallen == {newer}


def test_a_study_lifts_no_veto_of_its_namesake_in_another_graph(ws, cli):
    cli("graph", "import", STRUCK)
    before = ws.graphs.load("struck")
    ws.graphs.save(tea := tea_graph())
    ((study,),) = before.vetoes.values()
    ws.graphs.veto(study, {"tea": edges(tea)[:1]})
    assert ws.graphs.load("struck") == before
