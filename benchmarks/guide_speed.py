"""What the bundled guides cost: a culture's first message, and the memory that all of them take.

The first message is timed with nothing cached, against embedding that guide's texts and no more.
The target is 1.5x or less. Then every guide is embedded, which is slow the first time, and a
server that has loaded them all is measured. The target is under 1 GB.
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import httpx2
import psutil

import folkways

PLACES = ["Japan", "Kenya", "Peru", "Poland", "Samoa"]


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def question(place):
    return f"What should I bring to a wedding in {place}?"


def first_messages(folder):
    with patch("folkways.knowledge.bundle.cache_folder", lambda: folder / "cache"):
        ws = folkways.Workspace(folder)
        ws.ground([{"role": "user", "content": question("Egypt")}])  # loads the embedder
        for place in PLACES:
            texts = [t for one in ws.guides.load(place).statements for t in (one.text, *one.cues)]
            bare = seconds(ws.kb.embedder.embed, texts)
            messages = [{"role": "user", "content": question(place)}]
            first = seconds(ws.ground, messages)
            again = folkways.Workspace(folder)
            again.kb.local_terms("", "en")
            cached = seconds(again.ground, messages)
            print(
                f"{place}: {first:.2f} s, against {bare:.2f} s to embed: {first / bare:.2f}x. "
                f"From the cache: {cached:.2f} s"
            )


def server_memory(folder):
    ws = folkways.Workspace(folder)
    print(
        f"Embedding or reading every guide: {seconds(lambda: ws.kb.index(source='bundled')):.0f} s"
    )
    command = [sys.executable, "-m", "folkways", "serve", "--port", "0", "--workspace", folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1]
            for query in [
                "tipping",
                *(question(one.culture.name) for one in ws.guides.summaries()),
            ]:
                httpx2.get(
                    f"{url}/api/search", params={"query": query}, timeout=60
                ).raise_for_status()
            print(
                f"The server, with all: {psutil.Process(server.pid).memory_info().rss / 1e6:.0f} MB"
            )
        finally:
            server.terminate()


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        first_messages(Path(scratch))
        server_memory(Path(scratch))
