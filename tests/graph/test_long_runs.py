"""However a run is cut short, repeating the command ends with the same graph."""

import json
import os
import random
import signal
import subprocess
import sys
import threading
import time
from itertools import product

import pytest
from loopback import ChatServer, Response, completion
from writer import field_of, kind_of, write

from folkways import Workspace
from folkways.cli import run

SUBTOPICS = ["--subtopic", "lunch", "--subtopic", "dinner"]
CONCURRENCY = 2

pytestmark = pytest.mark.usefixtures("quick_embedder")


@pytest.fixture(scope="module")
def shared_server():
    """A reply's key holds the server's address, so graphs are equal only if they share one."""
    with ChatServer(write) as server:
        yield server


@pytest.fixture
def server(shared_server):
    shared_server.answer = write
    shared_server.requests.clear()
    return shared_server


@pytest.fixture(scope="module")
def command(shared_server):
    model = ["--model", "openai:gpt-4o", "--base-url", shared_server.url]
    size = ["--depth", "2", "--concurrency", str(CONCURRENCY)]
    return ["extract", "Japan", *model, *SUBTOPICS, *size]


@pytest.fixture(scope="module")
def undisturbed(command, shared_server, quick_settings, tmp_path_factory):
    """The graph of a run that nothing interrupts, and its number of calls."""
    folder = tmp_path_factory.mktemp("undisturbed")
    (folder / "folkways.toml").write_text(quick_settings)
    shared_server.answer = write
    shared_server.requests.clear()
    assert run([*command, "--concurrency", "1", "--workspace", str(folder)]) == 0
    with Workspace(folder) as ws:
        graph = ws.graphs.load("japan-en")
    assert "confirmed" in {merge.rule for merge in graph.merges}  # where order could matter
    return graph, len(shared_server.requests)


def start(command, **options):
    arguments = [sys.executable, "-m", "folkways", *command]
    return subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, **options)


def test_the_order_of_replies_and_a_storm_of_errors_change_nothing(
    cli, ws, server, command, undisturbed
):
    luck = random.Random(1)

    def answer(body):
        time.sleep(luck.random() / 50)
        if luck.random() < 0.3:
            return Response(luck.choice([429, 500]), "Busy", {"Retry-After": "0"})
        return write(body)

    server.answer = answer
    assert cli(*command, "--concurrency", 16).code == 0
    assert ws.graphs.load("japan-en") == undisturbed[0]


def test_a_finished_run_makes_no_call(cli, server, command):
    first = cli(*command, "--json").json
    assert first["calls"] == len(server.requests) > 0
    server.requests.clear()
    again = cli(*command, "--json").json
    assert (again["assertions"], again["calls"], again["complete"]) == (
        first["assertions"],
        0,
        True,
    )
    assert not server.requests


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("blow", ["SIGKILL", "SIGINT"])
def test_a_killed_run_repeats_only_the_calls_in_flight(cli, ws, server, command, undisturbed, blow):
    graph, calls = undisturbed
    ended = threading.Event()

    def answer(body):
        if len(server.requests) >= 6:
            if first.acquire(blocking=False):
                process.send_signal(getattr(signal, blow))
            ended.wait(60)
        return write(body)

    first = threading.Lock()
    server.answer = answer
    process = start(command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    errors = process.communicate(timeout=120)[1]
    ended.set()
    assert process.returncode != 0
    assert "Traceback" not in errors

    server.answer = write
    assert cli(*command).code == 0
    assert ws.graphs.load("japan-en") == graph
    assert len(server.requests) <= calls + CONCURRENCY


def test_a_full_disk_is_explained_and_loses_nothing(cli, ws, server, command, undisturbed):
    resource = pytest.importorskip("resource")
    graph, calls = undisturbed
    ws.close()
    process = start(
        command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000,) * 2)
    )
    errors = process.communicate(timeout=120)[1]
    assert process.returncode == 1
    assert "Free some space" in errors.splitlines()[-1]

    assert cli(*command).code == 0
    assert ws.graphs.load("japan-en") == graph
    assert len(server.requests) <= calls + CONCURRENCY


def test_two_processes_agree_on_one_graph(cli, ws, server, command):
    both_started = threading.Barrier(2 * CONCURRENCY, timeout=120)

    def answer(body):  # no two replies are alike, as at a real temperature
        if kind_of(body) == "initial":
            both_started.wait()
        if kind_of(body) != "confirmation":
            body = body | {"messages": [{"content": os.urandom(8).hex()}]}
        return write(body)

    server.answer = answer
    process = start([*command, "--json"], stdout=subprocess.PIPE)
    here = cli(*command, "--json").json
    there = json.loads(process.communicate(timeout=120)[0])
    assert here["assertions"] == there["assertions"] == len(ws.graphs.load("japan-en").assertions)
    assert cli(*command, "--json").json["calls"] == 0
    assert ws.db.query("PRAGMA integrity_check")[0][0] == "ok"


def test_a_budget_keeps_the_work_and_says_how_to_go_on(cli, ws, server, command, undisturbed):
    graph, calls = undisturbed
    stopped = cli(*command, "--max-calls", 5)
    assert "repeat the command" in stopped.err
    assert len(server.requests) == 5
    assert 0 < len(ws.graphs.load("japan-en").assertions) < len(graph.assertions)

    assert cli(*command).code == 0
    assert (ws.graphs.load("japan-en"), len(server.requests)) == (graph, calls)
    cli(*command, "--subtopic", "breakfast", "--max-calls", 0)
    assert ws.graphs.load("japan-en") == graph


def test_more_depth_and_subtopics_build_on_what_is_there(cli, ws, server, command):
    bare = [part for part in command if part not in SUBTOPICS]
    held = []
    for more in (["dinner", "--depth", 1], ["lunch"], ["dinner"]):
        cli(*bare, "--subtopic", *more)
        before, held = held, ws.graphs.load("japan-en").assertions
        assert [a.edge for a in held[: len(before)]] == [a.edge for a in before]
    assert {(a.subtopic, a.round) for a in held} == set(product(["lunch", "dinner"], range(3)))
    written = [json.dumps(body) for body in server.requests if kind_of(body) != "confirmation"]
    assert len(written) == len(set(written))
    assert sorted(field_of(b, "Subtopic") for b in server.requests if kind_of(b) == "initial") == [
        "dinner",
        "lunch",
    ]


def test_a_dry_run_calls_nothing_and_counts_only_what_is_left(cli, ws, server, command):
    assert "does not reason" in cli(*command, "--dry-run").out
    whole = cli(*command, "--dry-run", "--json").json
    assert not server.requests
    assert not ws.graphs.names()
    assert whole["cost"] == pytest.approx(
        (whole["input_tokens"] * 2.5 + whole["output_tokens"] * 10) / 1e6, rel=0.05
    )
    cli(*command, "--depth", 1)
    server.requests.clear()
    rest = cli(*command, "--dry-run", "--json").json
    cli(*command)
    assert rest["calls"] == pytest.approx(len(server.requests), abs=1)
    assert cli(*command, "--dry-run", "--json").json["calls"] == 0


def test_batch_files_give_the_same_graph_as_a_server(
    cli, ws, server, command, undisturbed, tmp_path
):
    folder = tmp_path / "batch"
    for turn in range(20):
        if cli(*command, "--batch", folder, "--json").json["complete"]:
            break
        rows = map(json.loads, (folder / "requests-gpt-4o.jsonl").read_text().splitlines())
        replies = [
            {
                "custom_id": row["custom_id"],
                "response": {
                    "status_code": 200,
                    "body": completion(json.dumps(write(row["body"]))),
                },
            }
            for row in rows
        ]
        (folder / f"{turn}.jsonl").write_text("\n".join(map(json.dumps, replies[::-1][:5])))
    assert ws.graphs.load("japan-en") == undisturbed[0]
    assert not server.requests
