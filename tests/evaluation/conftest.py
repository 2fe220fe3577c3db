"""A few questions of a user's own, and the two ways to run them."""

import json

import pytest


@pytest.fixture
def data(tmp_path):
    rows = (
        {
            "id": f"q{number}",
            "question": f"What is poured for guest {number} in Morocco?",
            "options": ["cocoa", "mint tea", "cider"],
            "answer": "B",
            "culture": "Morocco",
        }
        for number in range(6)
    )
    (path := tmp_path / "own.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return path


@pytest.fixture
def evaluate(ws, server, data):
    server.answer = lambda body: "B"
    defaults = {"models": "openai:m", "strategies": "vanilla", "scoring": "generate"}
    return lambda **more: ws.evaluate("mcq", data=data, base_url=server.url, **defaults | more)


@pytest.fixture
def command(cli, server, data):
    server.answer = lambda body: "B"
    return lambda *more: cli("eval", "run", "mcq", "--data", data, "--base-url", server.url, *more)
