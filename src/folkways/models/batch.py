"""Batch jobs: cache misses written to a file, and replies read back from others."""

import hashlib
import json
import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock

from folkways.errors import CallError, InputError, ModelError
from folkways.files import read_text, write_atomically
from folkways.models.cache import ReplyCache
from folkways.models.chat import ChatModel, Reply, Request
from folkways.models.failures import Refusal, classify, classify_embedded
from folkways.models.server import Quirks, first_dialect
from folkways.models.wire import read_completion
from folkways.resources import cache_folder

log = logging.getLogger(__name__)

GIVE_UP_AFTER = 3  # failures of one request, so that a prompt that is always refused blocks no run
NEVER_RUN = ("batch_expired", "batch_cancelled")  # no fault of the request
MOST_REQUESTS = 50_000  # in one file, at OpenAI
MOST_BYTES = 200_000_000

Row = dict[str, Any]


class BatchFolder:
    """A folder in OpenAI's Batch format. Any `.jsonl` file in it may hold replies.

    Commands may share one. A request stays in its file until it has a reply.
    """

    def __init__(self, folder: Path, model: ChatModel, quirks: Quirks, cache: ReplyCache) -> None:
        self._folder = folder
        self._model, self._quirks, self._cache = model, quirks, cache
        self._model_id = model.bare_name
        self._stem = f"requests-{re.sub(r'[^A-Za-z0-9.]+', '-', self._model_id)}"
        self._dialect = first_dialect(model)
        self._pending: dict[str, Request] = {}
        self._failures: dict[str, str] = {}

    def reply(self, key: str, request: Request) -> Reply | CallError | None:
        """The reply that the folder holds for a request. With none, the request is now pending."""
        dialect, failures = self._dialect, 0
        for row in self._replies.get(key, []):
            result = self._read(row, request)
            if isinstance(result, Reply):
                return result
            self._failures[key] = str(result)
            body = dialect.body(self._model_id, request)
            if isinstance(result, Refusal) and (
                simpler := dialect.without(result, body, guess=False)
            ):
                dialect = simpler
                self._quirks.learn(dialect.refused)
            else:
                failures += not _never_ran(row)
        if failures >= GIVE_UP_AFTER:
            return CallError(self._failures[key])
        self._pending[key] = request
        return None

    def write_pending(self, at_most: int | None) -> str:
        """Write the pending requests, and say what to do with them."""
        dialect = replace(self._dialect, refused=self._dialect.refused | self._quirks.known())
        route = {"method": "POST", "url": "/v1/chat/completions"}
        own = [
            {"custom_id": key, **route, "body": dialect.body(self._model_id, request)}
            for key, request in list(self._pending.items())[:at_most]
        ]
        with self._locked():
            others = [row for row in self._requests() if row["custom_id"] not in self._pending]
            files = self._write([*others, *own])
        if failures := [self._failures[key] for key in self._pending if key in self._failures]:
            log.warning("%d failed and are asked again. The first: %s", len(failures), failures[0])
        beside = (
            f", beside {len(others):,} of earlier commands that have no reply yet (to drop those, "
            "delete the requests and repeat this command)"
        )
        return (
            f"Wrote {len(own):,} requests to {' and '.join(map(str, files)) or self._folder}"
            f"{beside if others else ''}. Run {'each file' if files[1:] else 'them'} as a batch, "
            f"put the replies in {self._folder} as a .jsonl file of any other name, and repeat "
            "the command."
        )

    @cached_property
    def _replies(self) -> dict[str, list[Row]]:
        if self._folder.is_file():
            raise InputError(f"--batch takes a folder, and {self._folder} is a file.")
        replies = defaultdict(list)
        for path in sorted(self._folder.glob("*.jsonl")):
            for row in _reply_rows(path) if self._part(path) is None else ():
                replies[row["custom_id"]].append(row)
        with self._locked():  # what is answered must not be run, and paid for, again
            self._write(
                row for row in self._requests() if self._is_open(row, replies[row["custom_id"]])
            )
        return replies

    def _is_open(self, request: Row, replies: list[Row]) -> bool:
        asked = Request((), schema=request["body"].get("response_format"))
        if any(isinstance(self._read(row, asked), Reply) for row in replies):
            return False
        failures = sum(not _never_ran(row) for row in replies)
        return failures < GIVE_UP_AFTER and self._cache.get(request["custom_id"]) is None

    def _read(self, row: Row, request: Request) -> Reply | ModelError:
        name, response = self._model.name, row.get("response")
        if row.get("error") or not isinstance(response, dict):
            return classify_embedded(row.get("error"), model=name)
        status = response.get("status_code", 200)
        if isinstance(status, int) and status != 200:
            return classify(status, response.get("body"), {}, model=name)
        try:
            reply = read_completion(response.get("body"), request, model=name)
        except ModelError as error:
            return error
        return CallError(f"{name} sent an empty reply.") if reply.is_empty else reply

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """The lock is kept elsewhere, since people hand the whole folder to a job."""
        self._folder.mkdir(parents=True, exist_ok=True)
        name = hashlib.sha256(bytes(self._folder.resolve())).hexdigest()[:16]
        with FileLock(cache_folder() / "locks" / name):
            yield

    def _part(self, path: Path) -> int | None:
        """The number of a file among those of this model's requests, if it is one."""
        match = re.fullmatch(rf"{re.escape(self._stem)}(?:_part(\d+))?\.jsonl", path.name)
        return int(match[1] or 1) if match else None

    def _files(self) -> list[Path]:
        parts = ((self._part(path), path) for path in self._folder.glob("*.jsonl"))
        return [path for _, path in sorted(pair for pair in parts if pair[0])]

    def _requests(self) -> list[Row]:
        requests = {}
        for path in self._files():
            for row in _rows(path).values():
                if row is None or not isinstance(row.get("body"), dict) or _is_reply(row):
                    held = "replies" if row and _is_reply(row) else "something else"
                    raise InputError(f"{path} is for requests, and holds {held}. Rename it.")
                requests[row["custom_id"]] = row
        return list(requests.values())

    def _write(self, requests: Iterable[Row]) -> list[Path]:
        """Make these the folder's requests, in as many files as the limits call for."""
        parts: list[list[bytes]] = []
        size = 0
        for row in requests:
            line = json.dumps(row, ensure_ascii=False).encode() + b"\n"
            if not parts or len(parts[-1]) == MOST_REQUESTS or size + len(line) > MOST_BYTES:
                parts.append([])
                size = 0
            parts[-1].append(line)
            size += len(line)
        names = (f"{self._stem}_part{n + 1}" if n else self._stem for n in range(len(parts)))
        paths = [self._folder / f"{name}.jsonl" for name in names]
        for path, lines in zip(paths, parts, strict=True):
            with write_atomically(path) as file:
                file.writelines(lines)
        for stale in set(self._files()) - set(paths):
            stale.unlink()
        return paths


def _is_reply(row: Row) -> bool:
    return "response" in row or "error" in row


def _never_ran(row: Row) -> bool:
    error = row.get("error")
    return isinstance(error, dict) and error.get("code") in NEVER_RUN


def _reply_rows(path: Path) -> list[Row]:
    rows = _rows(path)
    if broken := [number for number, row in rows.items() if row is None]:
        log.warning(
            "%s has %d lines that are no batch reply, the first at line %d. "
            "Their requests stay pending.",
            *(path, len(broken), broken[0]),
        )
    return [row for row in rows.values() if row and _is_reply(row)]


def _rows(path: Path) -> dict[int, Row | None]:
    lines = enumerate(read_text(path).split("\n"), 1)
    return {number: _row(line) for number, line in lines if line.strip()}


def _row(line: str) -> Row | None:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return row if isinstance(row, dict) and isinstance(row.get("custom_id"), str) else None
