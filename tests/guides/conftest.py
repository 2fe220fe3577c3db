import json

import guide_writer
import pytest
from loopback import completion


@pytest.fixture
def scripted(server, monkeypatch):
    """The server, which every `openai:` model now is."""
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    server.answer = guide_writer.reply
    return server


@pytest.fixture
def guides(ws, scripted):
    return ws.guides


@pytest.fixture
def jobs(tmp_path):
    return tmp_path / "jobs"


@pytest.fixture
def run_batch(jobs):
    """Answers the requests in the folder, or a slice of them, and says how many were waiting."""

    def run(answer=guide_writer.reply, only=slice(None)):
        lines = [line for file in jobs.glob("requests-*") for line in file.read_text().splitlines()]
        with (jobs / "replies.jsonl").open("a") as replies:
            for request in map(json.loads, lines[only]):
                response = {"status_code": 200, "body": completion(answer(request["body"]))}
                row = {"custom_id": request["custom_id"], "response": response}
                print(json.dumps(row), file=replies)
        return len(lines)

    return run


@pytest.fixture
def table(tmp_path):
    def write(*rows):
        path = tmp_path / "rows.jsonl"
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    return write
