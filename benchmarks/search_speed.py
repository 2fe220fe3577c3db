"""Loading and searching a knowledge base of the grounding paper's size.

Documents and their vectors are synthetic, with the skew of real data: a fifth are about one
country, and words follow Zipf's law. Queries are embedded by the real embedder, and each
document's vector is a real sentence's plus noise. Each stage runs in a process of its own, so that
its peak memory is its own.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import folkways
from folkways.embeddings.embedders import DEFAULT_EMBEDDER, load_embedder
from folkways.knowledge.base import KnowledgeBase
from folkways.knowledge.taxonomy import Taxonomy

QUERIES = 130
COLD_QUERY = "What is usual at a wedding in the United States?"


def countries() -> list[str]:
    import pycountry

    largest = ["US", "IN", "GB", "CN", "DE", "JP", "FR", "BR", "ID", "MX"]
    return largest + sorted({country.alpha_2 for country in pycountry.countries} - set(largest))


def subjects() -> list[str]:
    return [subtopic.name for subtopic in Taxonomy.load().subtopics]


def zipf(size: int) -> np.ndarray:
    weights = np.cumsum(1 / np.arange(1, size + 1))
    return weights / weights[-1]


def rows(count: int) -> Iterator[dict[str, str]]:
    rng, codes, topics = np.random.default_rng(0), countries(), subjects()
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    words = ["".join(word) for word in rng.choice(syllables, (100_000, 3))]
    word_odds, culture_odds = zipf(len(words)), zipf(len(codes))
    for topic in islice(cycle(topics), count):
        filler = " ".join(words[i] for i in word_odds.searchsorted(rng.random(rng.integers(8, 40))))
        culture = codes[culture_odds.searchsorted(rng.random())]
        yield {"text": f"{topic}: it is usual to {filler}.", "culture": culture}


class NoisyEmbedder:
    """Stands in for the half hour that embedding would take."""

    name = DEFAULT_EMBEDDER

    def __init__(self, _: str) -> None:
        self._rng = np.random.default_rng(0)
        vectors = load_embedder(self.name).embed([f"customs of {topic}" for topic in subjects()])
        self._centres = dict(zip(subjects(), vectors, strict=True))

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        vectors = np.array([self._centres[text.rpartition(": ")[0]] for text in texts])
        vectors += self._rng.standard_normal(vectors.shape, np.float32) * 0.04
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def timed(work: Callable[[str], object], argument: str) -> tuple[float, object]:
    start = time.perf_counter()
    result = work(argument)
    return time.perf_counter() - start, result


def median_seconds(work: Callable[[str], object], inputs: Sequence[str]) -> float:
    return statistics.median(timed(work, each)[0] for each in inputs)


def load(folder: Path, count: int) -> tuple[float, float]:
    folder.mkdir()
    with (table := folder / "documents.jsonl").open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows(count))
    with folkways.Workspace(folder) as ws:
        return median_seconds(lambda path: ws.kb.add("table", path), [str(table)]), peak_megabytes()


def embed(folder: Path) -> None:
    with folkways.Workspace(folder) as ws:
        KnowledgeBase(ws.db, ws.cultures, embedder=None, open_embedder=NoisyEmbedder).index()


def search(folder: Path) -> tuple[dict[str, float], float]:
    """No query is asked twice, so each pays for its own embedding."""
    ws = folkways.Workspace(folder)
    names = [ws.cultures.require(code).name for code in countries()]
    places = {
        "one of the ten largest cultures": [f" in {name}" for name in names[:10]],
        "the largest culture": [" in the United States"],
        "no culture": [""],
    }
    for place in ["", *(f" in {name}" for name in names)]:
        ws.search(f"What is eaten for breakfast{place}?")

    medians = {}
    for turn, (label, endings) in enumerate(places.items()):
        parts = islice(zip(cycle(subjects()), cycle(endings)), QUERIES)
        queries = [
            f"What is usual for {topic}{ending} at age {turn * QUERIES + i}?"
            for i, (topic, ending) in enumerate(parts)
        ]
        # A search that finds nothing ends early, and would flatter the median.
        answered = [seconds for seconds, hits in (timed(ws.search, q) for q in queries) if hits]
        medians[f"{label} ({len(answered)} queries)"] = statistics.median(answered)
    return medians, peak_megabytes()


def flat_scan(count: int) -> float:
    """The baseline: float32 vectors already in memory, and a query that is already embedded."""
    vectors = np.random.default_rng(0).random((count, 384), np.float32)
    return median_seconds(lambda _: np.argpartition(vectors @ vectors[0], -5)[-5:], [""] * 31)


def command_seconds(*arguments: str) -> float:
    command = [sys.executable, *arguments]
    return median_seconds(
        lambda _: subprocess.run(command, check=True, capture_output=True), [""] * 3
    )


def apart(stage: Callable, *arguments: object):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(stage, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=468_133)
    count = parser.parse_args().documents
    with tempfile.TemporaryDirectory() as scratch:
        folders = {size: Path(scratch, str(size)) for size in (count // 10, count)}
        for size, folder in folders.items():
            seconds, peak = apart(load, folder, size)
            print(
                f"Loading {size:,}: {seconds:.1f} s, {seconds / size * 1e6:.0f} µs a document, "
                f"peak {peak:.0f} MB",
                flush=True,
            )
            apart(embed, folder)

        baseline = apart(flat_scan, count)
        medians, peak = apart(search, folders[count])
        print(f"Flat scan: {baseline * 1e3:.1f} ms")
        for label, seconds in medians.items():
            print(f"Warm search, {label}: {seconds * 1e3:.1f} ms, {seconds / baseline:.2f}x")
        print(f"Peak memory with every culture searched: {peak:.0f} MB", flush=True)

        baseline = command_seconds("-c", "import sentence_transformers")
        print(f"Importing sentence-transformers: {baseline:.2f} s")
        for size, folder in folders.items():
            seconds = command_seconds(
                "-m", "folkways", "search", COLD_QUERY, f"--workspace={folder}"
            )
            print(f"Cold search of {size:,}: {seconds:.2f} s, {seconds / baseline:.2f}x")


if __name__ == "__main__":
    main()
