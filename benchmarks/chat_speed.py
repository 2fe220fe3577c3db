"""Time `ws.ground` on the chats that ship, against embedding each one's last turn alone.

The workspace is an empty one, unless you give another. The target is 3x or less.
"""

import argparse
import json
import statistics
import time
from tempfile import TemporaryDirectory

import folkways
from folkways.resources import resource


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workspace")
    with TemporaryDirectory() as empty:
        measure(folkways.Workspace(parser.parse_args().workspace or empty))


def measure(ws):
    for guide in ws.guides.summaries():  # loads the embedder and each culture's index
        ws.ground([{"role": "user", "content": f"How do I greet people in {guide.culture.name}?"}])

    times = {"custom": [], "other": []}
    for row in chats("test"):
        start = time.perf_counter()
        ws.kb.embedder.embed([row["messages"][-1]["content"]])
        embedded = time.perf_counter()
        ws.ground(row["messages"])
        times[row["kind"]].append((embedded - start, time.perf_counter() - embedded))
    for kind, pairs in times.items():
        bare, whole = (1000 * statistics.mean(column) for column in zip(*pairs, strict=True))
        print(f"{kind}: {whole:.1f} ms to ground, {bare:.1f} ms to embed, {whole / bare:.2f}x")


def chats(split):
    return map(json.loads, resource(f"chats/{split}.jsonl").read_text("utf-8").splitlines())


if __name__ == "__main__":
    main()
