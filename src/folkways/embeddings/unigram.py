"""A Unigram tokenizer that opens at once.

Multilingual models have 250,000 pieces, which the `tokenizers` library takes most of a second and
250 MB to load. A word can only be cut into pieces that occur in it, so we look those up in a
sorted file and let the library choose among them. The result is the same.
"""

import json
from functools import lru_cache
from pathlib import Path

import numpy as np

PIECES, NUMBERS, SKELETON = "pieces.npy", "piece_numbers.npy", "tokenizer_skeleton.json"


def write_pieces(folder: Path) -> None:
    """Split `tokenizer.json` into the files that `Unigram` reads, if it is of that kind."""
    tokenizer = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
    model = tokenizer["model"]
    usual = tokenizer.get("normalizer") and tokenizer.get("pre_tokenizer")
    if not usual or model.get("unk_id") is None or model.get("byte_fallback"):
        return
    pieces = np.array([piece for piece, _ in model["vocab"]])
    scores = np.array([score for _, score in model["vocab"]])
    order = np.argsort(pieces, kind="stable")
    np.save(folder / PIECES, pieces[order])
    np.save(folder / NUMBERS, np.stack([order, scores[order]], axis=1))
    skeleton: dict[str, object] = {
        **tokenizer,
        "added_tokens": [],
        "padding": None,
        "model": {"type": "Unigram", "unk_id": 0, "vocab": [["<unk>", scores.min()]]},
    }
    facts = {"tokenizer": json.dumps(skeleton), "unknown": model["unk_id"], "rarest": scores.min()}
    (folder / SKELETON).write_text(json.dumps(facts), encoding="utf-8")


class Unigram:
    def __init__(self, folder: Path, *, max_tokens: int) -> None:
        from tokenizers import Tokenizer

        facts = json.loads((folder / SKELETON).read_text(encoding="utf-8"))
        self._unknown: int = facts["unknown"]
        self._rarest: float = facts["rarest"]  # the library prices an unknown letter by this
        self._pieces = np.load(folder / PIECES, mmap_mode="r")
        self._numbers = np.load(folder / NUMBERS, mmap_mode="r")
        self._skeleton = Tokenizer.from_str(facts["tokenizer"])
        frame = self._skeleton.encode("a")
        plain = [place for place, special in enumerate(frame.special_tokens_mask) if not special]
        self._opening: list[int] = frame.ids[: plain[0]]
        self._closing: list[int] = frame.ids[plain[-1] + 1 :]
        self._room = max_tokens - len(self._opening) - len(self._closing)
        self._cut = lru_cache(maxsize=50_000)(self._cut_word)

    def encode(self, text: str) -> list[int]:
        normal = self._skeleton.normalizer.normalize_str(text)
        ids: list[int] = []
        for word, _ in self._skeleton.pre_tokenizer.pre_tokenize_str(normal):
            ids += self._cut(word)
            if len(ids) >= self._room:
                break
        return self._opening + ids[: self._room] + self._closing

    def _cut_word(self, word: str) -> tuple[int, ...]:
        from tokenizers import models

        longest = min(len(word), self._pieces.itemsize // 4)
        parts = {word[at : at + size + 1] for size in range(longest) for at in range(len(word))}
        wanted = np.array([part for part in parts if "\0" not in part], dtype=self._pieces.dtype)
        places = self._pieces.searchsorted(wanted).clip(max=len(self._pieces) - 1)
        places = places[self._pieces[places] == wanted]
        ids, scores = self._numbers[places].T.tolist()
        pieces = zip(self._pieces[places].tolist(), scores, strict=True)
        tokens = models.Unigram([("<unk>", self._rarest), *pieces], 0, False).tokenize(word)
        return tuple(int(ids[token.id - 1]) if token.id else self._unknown for token in tokens)
