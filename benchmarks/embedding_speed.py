"""Our embedder against sentence-transformers: the same model, texts and CPU, in one run."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from sentence_transformers import SentenceTransformer

from folkways.embeddings.embedders import DEFAULT_EMBEDDER, load_embedder
from folkways.files import read_table


def spread(path: Path, count: int) -> list[str]:
    texts = [row.text("text") for row in read_table(path, required=["text"])]
    return texts[:: max(1, len(texts) // count)][:count]


def fastest(embed: Callable[[list[str]], np.ndarray], texts: list[str]) -> tuple[float, np.ndarray]:
    """Texts a second, in the best of three runs."""
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        vectors = embed(texts)
        seconds.append(time.perf_counter() - start)
    return len(texts) / min(seconds), vectors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of datasets")
    parser.add_argument("--model", default=DEFAULT_EMBEDDER)
    parser.add_argument("--texts", type=int, default=512, help="of each length")
    arguments = parser.parse_args()

    behaviours = spread(arguments.data / "culturebank" / "behaviours.csv", arguments.texts)
    sentences = spread(arguments.data / "cultureatlas" / "sentences.jsonl", arguments.texts)
    samples = {
        "Ten words": [" ".join(text.split()[:10]) for text in behaviours],
        "Sentences": behaviours,
        "Paragraphs": [" ".join(sentences[at : at + 3]) for at in range(0, len(sentences), 3)],
    }
    ours = load_embedder(arguments.model)
    theirs = SentenceTransformer(arguments.model, device="cpu")
    ours.embed(["warming up"])

    print("| Texts | Folkways, texts/s | sentence-transformers | Ratio | Mean cosine | Least |")
    print("|---" * 6 + "|")
    for name, texts in samples.items():
        speed, vectors = fastest(ours.embed, texts)
        baseline, exact = fastest(lambda t: theirs.encode(t, normalize_embeddings=True), texts)
        cosines = np.vecdot(vectors, exact)
        print(
            f"| {name} | {speed:.0f} | {baseline:.0f} | {speed / baseline:.2f}x"
            f" | {cosines.mean():.4f} | {cosines.min():.4f} |"
        )


if __name__ == "__main__":
    main()
