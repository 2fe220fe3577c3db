"""Batch files: requests out, replies in."""

import json
from contextlib import suppress

import pytest
from loopback import completion, prompt_of, requests

from folkways import InputError, Paused
from folkways.models import batch
from folkways.models.chat import Request


def pending(folder):
    return [json.loads(line) for line in (folder / "requests-test.jsonl").read_text().splitlines()]


def batch_reply(row, status=200):
    body = completion(prompt_of(row["body"]).upper()) if status == 200 else {"error": "No."}
    response = {"status_code": status, "body": body}
    return json.dumps({"custom_id": row["custom_id"], "response": response, "error": None})


def test_batch_replies_may_be_shuffled_missing_failed_or_cut(caller, server, tmp_path, caplog):
    folder = tmp_path / "batch"
    with pytest.raises(Paused, match="Wrote 5 requests"):
        caller(batch=folder).map(requests(5))
    rows = pending(folder)
    assert {(row["method"], row["url"]) for row in rows} == {("POST", "/v1/chat/completions")}

    lines = [batch_reply(rows[3]), batch_reply(rows[1], 500), batch_reply(rows[0])]
    (folder / "first.jsonl").write_text("\n".join([*lines, batch_reply(rows[4])[:50]]))
    with pytest.raises(Paused, match="Wrote 3 requests"):
        caller(batch=folder).map(requests(5))
    assert "line 4" in caplog.text
    assert [prompt_of(row["body"]) for row in pending(folder)] == ["q1", "q2", "q4"]

    (folder / "second.jsonl").write_text("\n".join(map(batch_reply, pending(folder))))
    outcomes = caller(batch=folder).map(requests(5))
    assert [outcome.value for outcome in outcomes] == ["Q0", "Q1", "Q2", "Q3", "Q4"]
    assert not (folder / "requests-test.jsonl").exists()
    assert not server.requests


def test_a_batch_request_that_always_fails_is_given_up(caller, tmp_path):
    for attempt in range(3):
        with suppress(Paused):
            caller(batch=tmp_path).map(requests(1))
        (tmp_path / f"{attempt}.jsonl").write_text(batch_reply(pending(tmp_path)[0], 400))
    (outcome,) = caller(batch=tmp_path).map(requests(1))
    assert "refused" in outcome.error


def test_commands_share_a_folder_and_each_request_stays_until_it_is_answered(caller, tmp_path):
    kenya, ghana = [Request.of("Kenya")], [Request.of("Ghana")]
    for asked in (kenya, ghana, kenya):
        with pytest.raises(Paused, match="Wrote 1 requests"):
            caller(batch=tmp_path).map(asked)
    rows = {prompt_of(row["body"]): row for row in pending(tmp_path)}
    assert (rows.keys(), len(pending(tmp_path))) == ({"Kenya", "Ghana"}, 2)

    (tmp_path / "replies.jsonl").write_text(batch_reply(rows["Ghana"]))
    assert [outcome.value for outcome in caller(batch=tmp_path).map(ghana)] == ["GHANA"]
    assert pending(tmp_path) == [rows["Kenya"]]


def test_replies_saved_over_the_requests_are_not_written_over(caller, tmp_path):
    with suppress(Paused):
        caller(batch=tmp_path).map(requests(1))
    paid = batch_reply(pending(tmp_path)[0])
    (path := tmp_path / "requests-test.jsonl").write_text(paid)
    with pytest.raises(InputError, match="holds replies"):
        caller(batch=tmp_path).map(requests(1))
    assert path.read_text() == paid


def test_a_refused_temperature_is_left_out_of_the_next_batch(caller, tmp_path):
    with suppress(Paused):
        caller(batch=tmp_path).map(requests(1, temperature=0))
    (row,) = pending(tmp_path)
    error = {"message": "Unsupported value.", "param": "temperature", "code": "unsupported_value"}
    response = {"status_code": 400, "body": {"error": error}}
    refusal = {"custom_id": row["custom_id"], "response": response}
    (tmp_path / "errors.jsonl").write_text(json.dumps(refusal))
    with suppress(Paused):
        caller(batch=tmp_path).map(requests(2, temperature=0))
    assert "temperature" in row["body"]
    assert ["temperature" in row["body"] for row in pending(tmp_path)] == [False, False]


def test_a_request_that_never_ran_is_never_given_up(caller, tmp_path):
    for attempt in range(5):
        with pytest.raises(Paused, match="Wrote 1 requests"):
            caller(batch=tmp_path).map(requests(1))
        expired = {"response": None, "error": {"code": "batch_expired", "message": "Too late."}}
        expired["custom_id"] = pending(tmp_path)[0]["custom_id"]
        (tmp_path / f"{attempt}.jsonl").write_text(json.dumps(expired))


@pytest.mark.parametrize(("limit", "value"), [("MOST_REQUESTS", 2), ("MOST_BYTES", 500)])
def test_requests_are_split_into_files_that_a_provider_takes(
    caller, tmp_path, monkeypatch, limit, value
):
    monkeypatch.setattr(batch, limit, value)
    folder = tmp_path / "jobs"
    with pytest.raises(Paused, match="_part3"):
        caller(batch=folder).map(requests(5))
    files = [path.read_text().splitlines() for path in sorted(folder.iterdir())]
    assert list(map(len, files)) == [2, 2, 1]
    replies = (batch_reply(json.loads(line)) for lines in files for line in lines)
    (folder / "replies.jsonl").write_text("\n".join(replies))
    assert sum(bool(outcome.value) for outcome in caller(batch=folder).map(requests(5))) == 5
    assert [path.name for path in folder.iterdir()] == ["replies.jsonl"]
