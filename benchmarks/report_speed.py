"""How long `folkways eval report` takes, and how much memory, on a large made-up run."""

import argparse
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from folkways import Workspace
from folkways.evaluation.records import Evidence, Record, Run
from folkways.evaluation.storage import RunStore

STRATEGIES = ("vanilla", "kb", "kb:choices=true", "kb-selective", "search", "auto")
SOURCES = ("cultureatlas", "cube", "culturebank", "graph:starter")
VARIANTS = 8  # items for each question, as BLEnD repeats a question with other distractors
DOCUMENTS = 30_000


def evidence(rng: random.Random) -> Evidence:
    number = rng.randrange(DOCUMENTS)
    return Evidence(
        text=f"Document {number} " + "tells of a custom at some length. " * 7,
        source=SOURCES[number % len(SOURCES)],
        kind="fact",
        score=rng.random(),
        fate="kept" if rng.random() < 0.7 else "irrelevant",
    )


def records(run: Run) -> Iterator[Record]:
    """Answers are drawn apart for each strategy, so far more flip than in a real run."""
    rng = random.Random(0)
    for strategy in run.strategies:
        for number in range(run.items):
            answer, question = "ABCD"[number % 4], f"What is the custom in case {number}?"
            choice = answer if rng.random() < 0.5 else rng.choice("ABCD")
            found = () if strategy == "vanilla" else tuple(evidence(rng) for _ in range(5))
            yield Record(
                model=run.models[0],
                strategy=strategy,
                item=str(number),
                question_id=str(number // VARIANTS),
                culture=f"Culture {number // VARIANTS % 10}",
                question=question,
                options={label: f"option {label}{number}" for label in "ABCD"},
                answer=answer,
                prompt="\n".join([*(document.text for document in found), question]),
                reply=f'{{"answer_choice": "{choice}"}}',
                choice=choice,
                status="right" if choice == answer else "wrong",
                evidence=found,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=24_000)
    parser.add_argument("--format", nargs="+", default=["html", "json", "table"])
    options = parser.parse_args()
    run = Run(
        id="speed",
        benchmark="mcq",
        models=("openai:made-up",),
        strategies=STRATEGIES,
        items=options.questions,
    )
    print(f"{run.items:,} questions by {len(STRATEGIES)} strategies")
    with tempfile.TemporaryDirectory() as folder:
        with Workspace(folder) as ws:
            store = RunStore(ws.db)
            store.save(run)
            store.keep(run.id, records(run))
        for format in options.format:
            output = Path(folder, "report")
            command = [sys.executable, "-m", "folkways", "eval", "report", "--workspace", folder]
            started = time.perf_counter()
            subprocess.run([*command, "-f", format, "-o", output], check=True, capture_output=True)
            seconds = time.perf_counter() - started
            print(f"{format}: {seconds:.1f} s, {output.stat().st_size / 1e6:.2f} MB")
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    print(f"peak memory: {peak / (2**20 if sys.platform == 'darwin' else 2**10):.0f} MB")


if __name__ == "__main__":
    main()
