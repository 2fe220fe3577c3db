"""What `folkways serve` adds before the first token, and how it stands up to many streams.

The server, a loopback upstream and the clients each have a process. The server runs on a copy of
`--workspace`, or on the starter graphs. No question is asked twice, so no cache helps.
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
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count, islice
from multiprocessing import get_context
from pathlib import Path

import httpx2
import psutil

import folkways
from folkways.knowledge.taxonomy import Taxonomy
from folkways.server.app import listen, url_of

TARGET_MS = 30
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


async def speak(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """The upstream: as many numbered tokens as `max_tokens` asks for, the first of them at once."""

    def send(data: str) -> None:
        writer.write(f"{len(data) + 8:x}\r\ndata: {data}\n\n\r\n".encode())

    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while length := re.search(
            rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n")
        ):
            body = json.loads(await reader.readexactly(int(length[1])))
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n")
            writer.write(b"Transfer-Encoding: chunked\r\n\r\n")
            for token in range(body["max_tokens"]):
                await asyncio.sleep(SECONDS_PER_TOKEN if token else 0)
                send(json.dumps({"choices": [{"delta": {"content": f"{body['user']}.{token}"}}]}))
            send("[DONE]")
            writer.write(b"0\r\n\r\n")


def run_upstream(listener: socket.socket) -> None:
    async def forever() -> None:
        await (await asyncio.start_server(speak, sock=listener)).serve_forever()

    asyncio.run(forever())


@contextmanager
def servers(workspace: Path) -> Iterator[tuple[str, str, psutil.Process]]:
    """The upstream's URL, the proxy's URL and the proxy's process."""
    with listen("127.0.0.1", 0) as listener:
        upstream = get_context("spawn").Process(target=run_upstream, args=[listener], daemon=True)
        upstream.start()
        direct = f"{url_of(listener)}/v1"
    options = ["--port", "0", "--model", "openai:m", "--base-url", direct, "--workspace", workspace]
    keyless = os.environ | {"FOLKWAYS_ACCESS_KEY": "", "OPENAI_API_KEY": ""}
    command = [*FOLKWAYS, "serve", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=keyless) as server:
        try:
            yield direct, f"{server.stdout.readline().split()[-1]}/v1", psutil.Process(server.pid)
        finally:
            server.terminate()
            upstream.terminate()


async def stream(
    http: httpx2.AsyncClient, url: str, question: str, tokens: int
) -> tuple[float, dict]:
    """Milliseconds to the first token, and the reply's report. It raises if anything is lost."""
    tag = str(hash(question))
    messages = [{"role": "user", "content": question}]
    body = {"model": "m", "messages": messages, "stream": True, "max_tokens": tokens, "user": tag}
    start, first, events = time.perf_counter(), 0.0, []
    async with http.stream("POST", f"{url}/chat/completions", json=body) as reply:
        async for line in reply.raise_for_status().aiter_lines():
            if line:
                first = first or time.perf_counter()
                events.append(line.removeprefix("data: "))
    chunks = [json.loads(event) for event in events[:-1]]
    said = [chunk["choices"][0]["delta"]["content"] for chunk in chunks]
    if said != [f"{tag}.{token}" for token in range(tokens)] or events[-1] != "[DONE]":
        raise ValueError("tokens were lost or mixed")
    report = chunks[0].get("folkways", {})
    if report.get("error"):
        raise ValueError(report["error"])
    return 1000 * (first - start), report


async def first_token(direct: str, proxy: str, server: psutil.Process, asked: list[str]) -> None:
    async with httpx2.AsyncClient(timeout=120) as http:
        await stream(http, proxy, "Hello", 1)
        cpu = sum(server.cpu_times()[:2])
        pairs = [(await stream(http, direct, q, 1), await stream(http, proxy, q, 1)) for q in asked]
        cpu = sum(server.cpu_times()[:2]) - cpu
    added = [through - straight for (straight, _), (through, _) in pairs]
    grounded = sum(report["grounded"] for _, (_, report) in pairs)
    print(
        f"Added before the first token: median {statistics.median(added):.1f} ms (target "
        f"{TARGET_MS}), 95th percentile {statistics.quantiles(added, n=20)[-1]:.1f} ms. "
        f"{grounded} of {len(asked)} questions got evidence. "
        f"Server CPU: {1000 * cpu / len(asked):.1f} ms a request."
    )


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

    async def client() -> None:
        while time.monotonic() < deadline:
            try:
                await stream(http, proxy, next(asked), TOKENS)
                ends["whole"] += 1
            except (httpx2.HTTPError, LookupError, ValueError) as error:
                ends[repr(error)] += 1

    async def watch() -> None:
        for _ in range(6):
            await asyncio.sleep(options.seconds / 6)
            memory.append(f"{server.memory_info().rss / 1e6:.0f}")

    async with httpx2.AsyncClient(timeout=120, limits=httpx2.Limits(max_connections=None)) as http:
        writing = add_documents(options.copy, options.documents)
        await asyncio.gather(watch(), writing, *(client() for _ in range(options.streams)))
        _, report = await stream(http, proxy, "What is traded at the Quillfeast in Japan?", 1)
    found = NEW_FACT in [citation["text"] for citation in report["citations"]]
    print(f"{options.streams} streams for {options.seconds} s: {dict(ends)}")
    print(f"Server memory at each sixth of that time, in MB: {', '.join(memory)}")
    print(f"The new documents are {'' if found else 'NOT '}found without a restart.")
    return found and set(ends) == {"whole"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workspace", type=Path, help="It is copied, and never written to.")
    parser.add_argument("--questions", type=int, default=300)
    parser.add_argument("--streams", type=int, default=64)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--documents", type=int, default=2000, help="How many `kb add` writes.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        options.copy = Path(folder, "workspace")
        if options.workspace:
            shutil.copytree(options.workspace, options.copy)
        with folkways.Workspace(options.copy) as ws:
            if not options.workspace:
                ws.graphs.install_starter()
                ws.kb.index()
            ws.kb.index(source="bundled")  # or the server would be at it throughout
            print(f"{ws.kb.count():,} documents, embedded by {ws.kb.embedder_name}")
        asked = questions()
        with servers(options.copy) as (direct, proxy, server):
            asyncio.run(first_token(direct, proxy, server, list(islice(asked, options.questions))))
            if not asyncio.run(load(proxy, server, asked, options)):
                sys.exit("Something was lost.")


if __name__ == "__main__":
    main()
