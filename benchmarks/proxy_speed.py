"""What `folkways serve` adds before the first token, and how it stands up to many streams.

The baseline is `ws.ground` on the same messages, plus what a relay that reads nothing adds. The
server, that relay, a loopback upstream and the clients each have a process. The server runs on a
copy of `--workspace`, or on the bundled guides. No question is asked twice, so no cache helps.
"""

import argparse
import asyncio
import json
import os
import random
import re
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count, cycle, islice
from multiprocessing import get_context
from pathlib import Path

import httpx2
import psutil
from fastapi import FastAPI, Request
from fastapi.responses import StreamingResponse

import folkways
from folkways.knowledge.taxonomy import Taxonomy
from folkways.server.app import listen, url_of, web_server

TARGET = 1.2
LATE_TURN = 50
PATHS = ("chat/completions", "responses", "messages")
REPLY = "It varies from one family to the next, and a guest does well to ask the host. " * 8
TOKENS = 50
SECONDS_PER_TOKEN = 0.05
COUNTRIES = ("the United States", "China", "Japan", "Mexico", "Egypt", "India", "Germany", "Iran")
FRAMES = ("What should a visitor know about {} in {}?", "How do families handle {} in {}?")
FOLKWAYS = (sys.executable, "-m", "folkways")
NEW_FACT = "At the Quillfeast, neighbours trade paper lanterns shaped like herons."


def questions() -> Iterator[str]:
    rng, subtopics = random.Random(0), Taxonomy.load().subtopics
    for number in count(1):
        frame = rng.choice(FRAMES)
        yield f"{frame.format(rng.choice(subtopics).name, rng.choice(COUNTRIES))} ({number})"


def events(path: str, tag: str, tokens: list[str]) -> list[dict]:
    """A stream in the API of this path: an event for each token, and then its last."""
    if path == "messages":
        deltas = [{"type": "content_block_delta", "delta": {"text": one}} for one in tokens]
        return [*deltas, {"type": "message_stop"}]
    if path == "responses":
        deltas = [{"type": "response.output_text.delta", "delta": one} for one in tokens]
        return [*deltas, {"type": "response.completed", "response": {"id": f"resp_{tag}"}}]
    deltas = [{"choices": [{"delta": {"content": one}}]} for one in tokens]
    return [*deltas, {"choices": [{"delta": {}, "finish_reason": "stop"}]}]


def reply_to(tag: str, tokens: int) -> list[str]:
    """Numbered tokens, which come to a reply of the usual length."""
    return [f"{tag}.{token} " for token in range(tokens - 1)] + [f"{tag}. {REPLY}"]


async def speak(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """The upstream: as many tokens as `max_tokens` asks for, the first of them at once."""
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while head := await reader.readuntil(b"\r\n\r\n"):
            length = re.search(rb"(?i)content-length: (\d+)", head)[1]
            content = await reader.readexactly(int(length))
            body = json.loads(b"{" + content[content.rindex(b'"max_tokens"') :])  # not its messages
            path, tag = head.split()[1].decode().removeprefix("/v1/"), body["user"]
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n")
            writer.write(b"Transfer-Encoding: chunked\r\n\r\n")
            for n, event in enumerate(events(path, tag, reply_to(tag, body["max_tokens"]))):
                await asyncio.sleep(SECONDS_PER_TOKEN if 0 < n < body["max_tokens"] else 0)
                data = json.dumps(event)
                writer.write(f"{len(data) + 8:x}\r\ndata: {data}\n\n\r\n".encode())
            writer.write(b"0\r\n\r\n")


def run_upstream(listener: socket.socket) -> None:
    async def forever() -> None:
        await (await asyncio.start_server(speak, sock=listener)).serve_forever()

    asyncio.run(forever())


def run_relay(listener: socket.socket, upstream: str) -> None:
    """The least that a proxy on the same web server and HTTP client could do."""
    http, app = httpx2.AsyncClient(), FastAPI()

    @app.post("/v1/{path:path}")
    async def relay(path: str, request: Request) -> StreamingResponse:
        sent = http.build_request("POST", f"{upstream}/{path}", content=await request.body())
        return StreamingResponse((await http.send(sent, stream=True)).aiter_raw())

    web_server(app).run([listener])


@contextmanager
def started(run: Callable[..., None], *arguments: str) -> Iterator[str]:
    with listen("127.0.0.1", 0) as listener:
        process = get_context("spawn").Process(target=run, args=[listener, *arguments], daemon=True)
        process.start()
        url = f"{url_of(listener)}/v1"
    try:
        yield url
    finally:
        process.terminate()


@contextmanager
def servers(workspace: Path) -> Iterator[tuple[str, str, psutil.Process]]:
    """The upstream's URL, the proxy's URL and the proxy's process."""
    keyless = os.environ | {"FOLKWAYS_ACCESS_KEY": "", "OPENAI_API_KEY": ""}
    with started(run_upstream) as direct:
        options = ["--port", "0", "-m", "openai:m", "--base-url", direct, "--workspace", workspace]
        command = [*FOLKWAYS, "serve", *options]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=keyless) as server:
            try:
                proxy = f"{server.stdout.readline().split()[-1]}/v1"
                yield direct, proxy, psutil.Process(server.pid)
            finally:
                server.terminate()


def user(text: str) -> dict:
    return {"role": "user", "content": text}


def tag_of(messages: list[dict]) -> str:
    return str(hash(messages[-1]["content"]))


async def stream(
    http: httpx2.AsyncClient,
    url: str,
    path: str,
    messages: list[dict],
    tokens: int = 1,
    **more: str,
) -> tuple[float, dict]:
    """Milliseconds to the first token, and the reply's report. It raises if anything is lost."""
    field, tag = "input" if path == "responses" else "messages", tag_of(messages)
    body = {"model": "m", field: messages, "stream": True, "max_tokens": tokens, "user": tag}
    start, first, lines = time.perf_counter(), 0.0, []
    async with http.stream("POST", f"{url}/{path}", json=body | more) as reply:
        async for line in reply.raise_for_status().aiter_lines():
            if line.startswith("data: {"):
                first = first or time.perf_counter()
                lines.append(line.removeprefix("data: "))
    chunks = list(map(json.loads, lines))
    report = chunks[0].pop("folkways", {})
    chunks[-1].get("response", {}).pop("folkways", None)
    if chunks != events(path, tag, reply_to(tag, tokens)):
        raise ValueError("tokens were lost or mixed")
    if report.get("error"):
        raise ValueError(report["error"])
    return 1000 * (first - start), report


async def first_token(
    ws: folkways.Workspace, urls: tuple[str, str, str], asked: Iterator[str], repeats: int
) -> bool:
    """Whether every API meets the target, in a conversation's first turn and in a late one."""

    async def added(path: str, history: list[dict], *, by_id: bool) -> tuple[float, ...]:
        messages = [*history, user(next(asked))]
        sent, more = messages, {}
        if by_id and history:
            sent, more = messages[-1:], {"previous_response_id": f"resp_{tag_of(history[:-1])}"}
        start = time.perf_counter()
        ws.ground(messages)
        alone = 1000 * (time.perf_counter() - start)
        direct, relayed, proxied = [(await stream(http, u, path, sent, **more))[0] for u in urls]
        if len(history) < 2 * (LATE_TURN - 1) and history is talk:
            said = "".join(reply_to(tag_of(messages), 1))
            talk.extend([messages[-1], {"role": "assistant", "content": said}])
        return proxied - direct, alone, relayed - direct

    ratios = []
    async with httpx2.AsyncClient(timeout=120) as http:
        for path, by_id in [*((path, False) for path in PATHS), ("responses", True)]:
            talk: list[dict] = []
            for _ in range(LATE_TURN - 1):
                await added(path, talk, by_id=by_id)
            for turn, history in ((1, []), (LATE_TURN, talk)):
                times = [await added(path, history, by_id=by_id) for _ in range(repeats)]
                proxy, alone, relay = map(statistics.median, zip(*times, strict=True))
                ratios.append(proxy / (alone + relay))
                print(
                    f"{path}{' by ID' * by_id}, turn {turn}: the proxy adds {proxy:.1f} ms. "
                    f"ws.ground takes {alone:.1f} and a bare relay {relay:.1f}: "
                    f"{ratios[-1]:.2f}x (target {TARGET}x)."
                )
    return max(ratios) <= TARGET


async def add_documents(workspace: Path, documents: int) -> None:
    rows = [f"Custom {number} is kept on market day.,Japan" for number in range(documents - 1)]
    table = workspace / "new.csv"
    table.write_text("\n".join(["text,culture", *rows, f'"{NEW_FACT}",Japan']), encoding="utf-8")
    command = [*FOLKWAYS, "kb", "add", "table", table, "--workspace", workspace]
    start = time.monotonic()
    await asyncio.to_thread(subprocess.run, command, check=True, capture_output=True)
    print(f"kb add wrote {documents:,} documents in {time.monotonic() - start:.0f} s.")


async def load(
    proxy: str, server: psutil.Process, asked: Iterator[str], options: argparse.Namespace
) -> bool:
    ends: Counter[str] = Counter()
    memory, deadline = [], time.monotonic() + options.seconds

    async def client(path: str) -> None:
        while time.monotonic() < deadline:
            try:
                await stream(http, proxy, path, [user(next(asked))], TOKENS)
                ends["whole"] += 1
            except (httpx2.HTTPError, LookupError, ValueError) as error:
                ends[repr(error)] += 1

    async def watch() -> None:
        for _ in range(6):
            await asyncio.sleep(options.seconds / 6)
            memory.append(f"{server.memory_info().rss / 1e6:.0f}")

    async with httpx2.AsyncClient(timeout=120, limits=httpx2.Limits(max_connections=None)) as http:
        writing = add_documents(options.copy, options.documents)
        await asyncio.gather(watch(), writing, *map(client, islice(cycle(PATHS), options.streams)))
        question = user("What is traded at the Quillfeast in Japan?")
        _, report = await stream(http, proxy, PATHS[0], [question])
    found = NEW_FACT in [citation["text"] for citation in report["citations"]]
    print(f"{options.streams} streams for {options.seconds} s: {dict(ends)}")
    print(f"Server memory at each sixth of that time, in MB: {', '.join(memory)}")
    print(f"The new documents are {'' if found else 'NOT '}found without a restart.")
    return found and set(ends) == {"whole"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workspace", type=Path, help="It is copied, and never written to.")
    parser.add_argument("--questions", type=int, default=150, help="For each figure.")
    parser.add_argument("--streams", type=int, default=64)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--documents", type=int, default=2000, help="How many `kb add` writes.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        options.copy = Path(folder, "workspace")
        if options.workspace:
            shutil.copytree(options.workspace, options.copy)
        with folkways.Workspace(options.copy) as ws:
            ws.kb.index(source="bundled")  # or the server would be at it throughout
            print(f"{ws.kb.count():,} documents of its own, embedded by {ws.kb.embedder_name}")
        asked = questions()
        with servers(options.copy) as (direct, proxy, server), started(run_relay, direct) as relay:
            urls = direct, relay, proxy
            is_quick = asyncio.run(first_token(ws, urls, asked, options.questions))
            if not asyncio.run(load(proxy, server, asked, options)):
                sys.exit("Something was lost.")
            if not is_quick:
                sys.exit("The proxy adds too much.")


if __name__ == "__main__":
    main()
