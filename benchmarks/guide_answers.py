"""How often `auto`'s evidence, in an empty workspace, holds an answer of BLEnD's annotators.

The questions are BLEnD's short-answer ones, in English, and no culture is passed in.
"""

import argparse
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from retrieval_quality import HALVES, read_questions

import folkways
from folkways.evaluation.items import split_of


def measure(ws, questions):
    counts = Counter(questions=len(questions))
    for question in questions:
        trace = ws.ground([{"role": "user", "content": question.text}])
        counts["found"] += any(question.answer.search(hit.text) for hit in trace.evidence)
        counts["refused"] += bool(trace.abstained)
        counts["pieces"] += len(trace.evidence)
    return counts


def row(name, counts):
    found, refused, pieces = (
        counts[n] / counts["questions"] for n in ("found", "refused", "pieces")
    )
    return f"| {name} | {counts['questions']:,} | {found:.1%} | {refused:.1%} | {pieces:.1f} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of datasets")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    arguments, total = parser.parse_args(), Counter()
    print("| Region | Questions | Answer found | Left alone | Pieces |\n|---|--:|--:|--:|--:|")
    with TemporaryDirectory() as folder, folkways.Workspace(folder) as ws:
        for region in sorted(region for half in HALVES.values() for region in half):
            questions = read_questions(arguments.data, region, ws.cultures.require(region))
            counts = measure(ws, [one for one in questions if split_of(one.id) == arguments.split])
            total += counts
            print(row(region.replace("_", " "), counts), flush=True)
    print(row("All", total))


if __name__ == "__main__":
    main()
