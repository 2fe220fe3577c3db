"""`eval run` against an instant loopback server, beside a bare loop over the `openai` SDK.

The server, the loop and the run are separate processes, and the last two are timed from launch to
exit. The run includes reading the file, caching every reply, keeping every record and statistics.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

COUNTRIES = ("China", "Ethiopia", "Greece", "Indonesia", "Iran", "Mexico", "Spain", "UK")
VARIANTS = 5  # of each question, as in the grounding paper's share of BLEnD
MESSAGE = {"role": "assistant", "content": '{"answer_choice": "B"}'}
COMPLETION = {
    "choices": [{"index": 0, "message": MESSAGE, "finish_reason": "stop"}],
    "usage": {"prompt_tokens": 70, "completion_tokens": 8},
}


class Instant(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    body = json.dumps(COMPLETION)
    headers_sent = f"Content-Type: application/json\r\nContent-Length: {len(body)}"
    response = f"HTTP/1.1 200 OK\r\n{headers_sent}\r\n\r\n{body}".encode()

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.wfile.write(self.response)


def question(number: int) -> dict[str, str]:
    """A row in BLEnD's form."""
    name, variant = divmod(number, VARIANTS)
    country = COUNTRIES[name % len(COUNTRIES)]
    options = {letter: f"dish {letter.lower()}{number}" for letter in "ABCD"}
    listed = "\n".join(f"{letter}. {text}" for letter, text in options.items())
    return {
        "MCQID": f"{name}_{variant}",
        "ID": str(name),
        "country": country,
        "prompt": f"What do families in {country} cook on day {name} of a holiday? Without any "
        f"explanation, give the letter of one option in JSON.\n\n{listed}\n\nAnswer:",
        "choices": json.dumps(options),
        "answer_idx": "ABCD"[number % 4],
    }


def bare_loop(data: Path, url: str, concurrency: int) -> None:
    from openai import OpenAI

    client = OpenAI(base_url=url, api_key="none", max_retries=0)

    def is_right(line: str) -> bool:
        row = json.loads(line)
        messages = [{"role": "user", "content": row["prompt"]}]
        reply = client.chat.completions.create(model="m", messages=messages, temperature=0)
        return json.loads(reply.choices[0].message.content)["answer_choice"] == row["answer_idx"]

    with ThreadPoolExecutor(concurrency) as pool:
        right = list(pool.map(is_right, data.read_text().splitlines()))
    print(json.dumps({"results": [{"n": len(right), "accuracy": statistics.mean(right)}]}))


def measure(*arguments: object) -> tuple[float, float, float, tuple[int, float]]:
    """A Python process's seconds, CPU seconds and peak megabytes, and its result."""
    started = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        output = process.stdout.read()
        _, _, used = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    (result,) = json.loads(output)["results"]
    megabytes = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return seconds, used.ru_utime + used.ru_stime, megabytes, (result["n"], result["accuracy"])


def compare(questions: int, concurrency: int, repeats: int, folder: Path) -> None:
    ThreadingHTTPServer.request_queue_size = 256
    server = ThreadingHTTPServer(("127.0.0.1", 0), Instant)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/v1"
    data = folder / "questions.jsonl"
    data.write_text("\n".join(json.dumps(question(number)) for number in range(questions)))

    ratios = []
    for repeat in range(repeats):
        bare = measure(__file__, "--bare", data, url, "--concurrency", concurrency)
        ours = measure(
            *("-m", "folkways", "eval", "run", "blend", "--data", data, "--json"),
            *("--model", "openai:m", "--base-url", url, "--strategy", "vanilla"),
            *("--concurrency", concurrency, "--workspace", folder / f"workspace-{repeat}"),
        )
        if ours[-1] != bare[-1]:
            sys.exit(f"The two disagree on the count or the accuracy: {ours[-1]}, {bare[-1]}.")
        for name, (seconds, cpu, megabytes, _) in {"bare loop": bare, "eval run": ours}.items():
            print(f"{name:10} {seconds:6.1f} s  {cpu:6.1f} s of CPU  {megabytes:5.0f} MB")
        ratios.append(ours[0] / bare[0])
    print(f"{questions:,} questions: {statistics.median(ratios):.2f}x the bare loop")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=24_000)
    parser.add_argument("--concurrency", type=int, default=8)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--bare", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.bare:
        bare_loop(Path(options.bare[0]), options.bare[1], options.concurrency)
        return
    with tempfile.TemporaryDirectory() as folder:
        compare(options.questions, options.concurrency, options.repeats, Path(folder))


if __name__ == "__main__":
    main()
