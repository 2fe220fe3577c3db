"""What the largest requests that `folkways serve` admits cost it, under a cap on its memory.

Each shape of about 19 MB goes to a fresh server. The baseline is one image of that size, which
the proxy only has to pass on.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle

import httpx2
import psutil

import folkways

SIZE = 19_000_000
QUESTION = "What do guests bring to a wedding in Japan?"
SENTENCE = "We talked for a while about the trip, and what we might pack. "
REPLY = json.dumps({"choices": [{"message": {"content": "Cash."}, "finish_reason": "stop"}]})


def user(content: object) -> dict:
    return {"role": "user", "content": content}


def filled(unit: str, size: int = SIZE) -> str:
    return unit * (size // len(unit.encode()))


def turns(count: int, unit: str = SENTENCE) -> dict:
    """No two are alike, so that no cache helps."""
    text = filled(unit, SIZE // count - 60)
    roles = cycle(["user", "assistant", "system"])
    return {"messages": [{"role": next(roles), "content": f"{n} {text}"} for n in range(count)]}


IMAGE = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{filled('A')}"}}
SHAPES = {
    "one image": lambda: {"messages": [user([{"type": "text", "text": QUESTION}, IMAGE])]},
    "empty objects": lambda: {"messages": [user(QUESTION)], "metadata": [{}] * (SIZE // 3)},
    "nearly too many objects": lambda: {
        "messages": [user([{"type": "text", "text": QUESTION}, IMAGE])],
        "metadata": [{}] * 240_000,
    },
    "one long turn": lambda: {"messages": [user(filled(SENTENCE) + QUESTION)]},
    "one long turn in Japanese": lambda: {"messages": [user(filled("日本の結婚式に行きます。"))]},
    "one turn of short lines": lambda: {"messages": [user(filled("A. a\n", SIZE * 5 // 6))]},
    "a long system prompt": lambda: {
        "messages": [{"role": "system", "content": filled(SENTENCE)}, user(QUESTION)]
    },
    "1,000 turns": lambda: turns(1000),
    "1,000 turns of near names": lambda: turns(1000, "French fries, turkey and Jordan's china. "),
    "50,000 turns": lambda: turns(50_000),
    "50,000 parts": lambda: {
        "messages": [user([{"type": "text", "text": filled(SENTENCE, 350)}] * 50_000)]
    },
}


class Upstream(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(REPLY.encode())

    def log_message(self, *_: object) -> None:
        pass


def cost(body: dict, workspace: str, upstream: str, cap: int) -> tuple[object, float, float]:
    """The status, the seconds, and the megabytes that it adds to a warm server at its peak."""
    content = json.dumps({"model": "m", **body}, ensure_ascii=False, separators=",:").encode()
    options = ["--port", "0", "-m", "openai:m", "--base-url", upstream, "--workspace", workspace]
    command = [sys.executable, "-m", "folkways", "serve", *options]
    keyless = os.environ | {"FOLKWAYS_ACCESS_KEY": "", "OPENAI_API_KEY": ""}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=keyless) as server:
        try:
            url = f"{server.stdout.readline().split()[-1]}/v1/chat/completions"
            httpx2.post(url, json={"model": "m", "messages": [user(QUESTION)]}, timeout=120)
            process, done, status = psutil.Process(server.pid), threading.Event(), "no reply"
            process.rlimit(resource.RLIMIT_DATA, (process.memory_info().data + cap,) * 2)
            sizes = [process.memory_info().rss]

            def watch() -> None:
                while not done.wait(0.002):
                    sizes.append(process.memory_info().rss)

            threading.Thread(target=watch).start()
            start = time.perf_counter()
            with suppress(httpx2.HTTPError):
                status = httpx2.post(url, content=content, timeout=120).status_code
            done.set()
            return status, time.perf_counter() - start, (max(sizes) - sizes[0]) / 1e6
        finally:
            server.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cap", type=int, default=500, help="MB that a request may add.")
    cap = parser.parse_args().cap * 1_000_000
    upstream = ThreadingHTTPServer(("127.0.0.1", 0), Upstream)
    threading.Thread(target=upstream.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{upstream.server_port}/v1"
    with tempfile.TemporaryDirectory() as folder:
        with folkways.Workspace(folder) as ws:
            ws.graphs.install_starter(["Japan"])
            ws.kb.index()
        baseline = None
        for name, shape in SHAPES.items():
            status, seconds, memory = cost(shape(), folder, address, cap)
            baseline = baseline or (seconds, memory)
            print(
                f"{name:26} {status}  {seconds:5.2f} s ({seconds / baseline[0]:4.1f}x)  "
                f"{memory:4.0f} MB ({memory / baseline[1]:.1f}x)",
                flush=True,
            )


if __name__ == "__main__":
    main()
