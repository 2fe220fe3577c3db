"""Experiment files: a grid of runs under one budget."""

import re

import pytest

from folkways.evaluation.settings import read_experiment
from folkways.resources import BUNDLED

EXPERIMENT = """
models = ["openai:m"]
data = "own.jsonl"
scoring = "generate"
temperature = 0.5

[[run]]
benchmark = "mcq"
strategies = ["vanilla"]

[[run]]
benchmark = ["mcq", "mcq:cultures=Morocco"]
strategies = ["cot"]
"""


def test_an_experiment_runs_its_grid_under_the_commands_overrides(cli, server, data):
    (path := data.with_name("grid.toml")).write_text(EXPERIMENT)
    output = cli("eval", "run", path, "--base-url", server.url, "--limit", "2", "--json")
    found = [(run["benchmark"], run["strategies"], run["items"]) for run in output.json["runs"]]
    assert found == [
        ("mcq", ["vanilla"], 2),
        ("mcq", ["cot"], 2),
        ("mcq:cultures=Morocco", ["cot"], 2),
    ]
    assert [request["temperature"] for request in server.requests] == [0.5] * 4


def test_a_slip_in_an_experiments_last_run_costs_no_call(cli, server, data):
    (path := data.with_name("grid.toml")).write_text(EXPERIMENT + "limt = 3")
    output = cli("eval", "run", path, "--base-url", server.url)
    assert "run 2: Unknown setting 'limt'. Did you mean 'limit'" in output.err
    assert not server.requests


def test_a_run_that_lacks_its_data_does_not_hold_up_an_experiment(cli, server, data):
    lacking = '[[run]]\nbenchmark = "normad"\ndata = "."\n\n[[run]]'
    (path := data.with_name("grid.toml")).write_text(EXPERIMENT.replace("[[run]]", lacking, 1))
    output = cli("eval", "run", path, "--base-url", server.url, "--json")
    assert (output.code, output.json["complete"], len(output.json["runs"])) == (1, False, 3)
    assert re.search(r"Error: Runs left out: 1 of 4.* normad: .*normad_etiquette", output.err)


def test_an_experiment_that_reaches_its_budget_shows_the_runs_it_finished(cli, server, data):
    (path := data.with_name("grid.toml")).write_text(EXPERIMENT)
    questions = len(data.read_text().splitlines())
    output = cli("eval", "run", path, "--base-url", server.url, "--max-calls", questions + 1)
    assert (output.code, output.out.count("mcq, run"), "cot" in output.out) == (0, 1, False)
    assert "--max-calls" in output.err


@pytest.mark.parametrize("name", ["graph-paper.toml", "grounding-paper.toml"])
def test_a_shipped_experiment_is_valid_and_found_by_its_name(name):
    path = BUNDLED / "experiments" / name
    evaluations = read_experiment(path.relative_to(path.parent), {"limit": 5})
    assert len(evaluations) > 5
    assert {each.settings.limit for each in evaluations} == {5}


def test_the_graph_papers_experiment_searches_as_the_paper_does():
    evaluations = read_experiment(BUNDLED / "experiments" / "graph-paper.toml", {})
    searching = [one for each in evaluations for one in each.strategies if one.retrieves]
    assert {(one.as_in_paper, one.screened, one.n) for one in searching} == {
        (True, False, 5),
        (True, False, 1),
    }
