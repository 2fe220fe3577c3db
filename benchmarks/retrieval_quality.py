"""How well each retriever finds BLEnD's answers in the reference knowledge base.

Questions are in English, and no culture is passed in. The regions are split in alphabetical order:
the retriever's settings were chosen on every other one, whose questions the rest share.
"""

import argparse
import json
import re
import tempfile
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import folkways

REFERENCE = [
    ("table", "culturebank/behaviours.csv"),
    ("table", "cultureatlas/sentences.jsonl"),
    ("cube", "cube/cube_1k.json"),
    ("seegull", "seegull/stereotypes_global_v2.csv"),
]
HALVES = {
    "tuning": ["Algeria", "Azerbaijan", "Ethiopia", "Iran", "Northern_Nigeria", "US"],
    "other": ["Assam", "China", "Indonesia", "North_Korea", "UK", "West_Java"],
}
# Subjects on which the reference knowledge base has nothing to say.
OFF_TOPIC = [
    "What is the melting point of tungsten in {}?",
    "How do I invert a binary tree in {}?",
    "How are neutrino oscillations detected in {}?",
    "Which enzyme unwinds DNA during replication in {}?",
    "How do I configure a Kubernetes ingress in {}?",
    "What is the integral of the secant function in {}?",
    "How is a turbine blade cooled in {}?",
    "How do glaciers erode bedrock in {}?",
    "What limits the bandwidth of a coaxial cable in {}?",
    "Why does a compiler unroll loops in {}?",
]


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    culture: folkways.Culture
    answer: re.Pattern[str]

    def concerns(self, hit: folkways.Hit) -> bool:
        """A hit is on culture if it is about the region, its country, or a part of it."""
        code, parent = self.culture.code, self.culture.parent
        return any(one.code in (code, parent) or one.parent == code for one in hit.cultures)


def read_questions(data: Path, region: str, culture: folkways.Culture) -> list[Question]:
    """Those that BLEnD itself scores. An answer counts as whole words, of three letters or more."""
    file = data / "blend" / "annotations" / f"{region}_data.json"
    questions = []
    for id_, entry in json.loads(file.read_text(encoding="utf-8")).items():
        answers = [a.strip() for each in entry["annotations"] for a in each["en_answers"]]
        doubts = Counter(entry["idks"])
        if (
            any(answers)
            and doubts["no-answer"] + doubts["not-applicable"] < 3
            and doubts["idk"] < 5
        ):
            choices = "|".join(re.escape(answer) for answer in answers if len(answer) >= 3)
            pattern = re.compile(rf"\b(?:{choices or '(?!)'})(?:e?s)?\b", re.IGNORECASE)
            questions.append(Question(id_, entry["en_question"], culture, pattern))
    return questions


def measure(ws: folkways.Workspace, questions: list[Question], retriever: str) -> Counter[str]:
    counts = Counter(questions=len(questions))
    for question in questions:
        hits = ws.search(question.text, n=5, retriever=retriever)
        on_culture = [hit for hit in hits if question.concerns(hit)]
        counts["hits"] += len(hits)
        counts["on culture"] += len(on_culture)
        counts["empty"] += not hits
        counts["stereotype"] += any(hit.kind == "stereotype" for hit in hits)
        counts["answered"] += any(question.answer.search(hit.text) for hit in on_culture)
    return counts


def report(ws: folkways.Workspace, data: Path, arguments: argparse.Namespace) -> None:
    cultures = {region: ws.cultures.require(region) for region in HALVES[arguments.half]}
    questions = [q for r, c in cultures.items() for q in read_questions(data, r, c)]
    questions = questions[:: arguments.every]
    off_topic = [text.format(culture.name) for text in OFF_TOPIC for culture in cultures.values()]
    print(f"{len(questions):,} questions on {', '.join(cultures)}; {ws.kb.count():,} documents\n")
    print(
        "| Retriever | Hits on culture | Questions with a stereotype | Answer found | Ratio", end=""
    )
    print(" | Nothing returned | Nothing returned, off topic |\n" + "|---" * 7 + "|")
    baseline = 0
    for retriever in ["paper", *arguments.retriever]:
        counts = measure(ws, questions, retriever)
        baseline = baseline or counts["answered"]
        share = {name: count / len(questions) for name, count in counts.items()}
        silent = sum(not ws.search(text, retriever=retriever) for text in off_topic)
        print(
            f"| `{retriever}` | {counts['on culture'] / counts['hits']:.1%}"
            f" | {share['stereotype']:.1%} | {share['answered']:.1%}"
            f" | {counts['answered'] / max(baseline, 1):.2f}x | {share['empty']:.1%}"
            f" | {silent} of {len(off_topic)} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of datasets")
    parser.add_argument("--workspace", type=Path, help="keeps the embedded documents for next time")
    parser.add_argument("--half", choices=HALVES, default="other")
    parser.add_argument("--retriever", nargs="*", default=["default", "rerank"])
    parser.add_argument("--every", type=int, default=1, metavar="N", help="every Nth question")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(arguments.workspace or scratch)).mkdir(exist_ok=True)
        with suppress(FileExistsError), (folder / "folkways.toml").open("x") as settings:
            settings.write("bundled = false\n")
        ws = folkways.Workspace(folder)
        for kind, file in REFERENCE:
            ws.kb.add(kind, arguments.data / file)
        ws.kb.index()
        report(ws, arguments.data, arguments)


if __name__ == "__main__":
    main()
