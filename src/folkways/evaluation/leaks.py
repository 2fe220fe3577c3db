"""Finding a benchmark's own text in the knowledge base."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

import regex

from folkways.evaluation.items import Item
from folkways.evaluation.words import words
from folkways.knowledge.documents import Document

SENTENCE_END = regex.compile(r"(?<=[.?!؟]|\p{Greek};)\s+|(?<=[。？！।።፧])|\n")
TELLING_WORDS = 5  # a shorter sentence may be in a knowledge base by chance


def leak_warnings(items: Iterable[Item], documents: Iterable[Document]) -> Iterator[str]:
    """One for each source that holds what the items should not find there."""
    texts = ((item.question,) if item.secrets is None else item.secrets for item in items)
    for source, count in _leaks(chain.from_iterable(texts), documents).items():
        yield (
            f"The knowledge base holds this benchmark's own text, in {count:,} of the "
            f"documents of {source!r}. That leak can inflate grounded scores: remove the "
            "source, or leave it out with a strategy's source= setting."
        )


def _leaks(secrets: Iterable[str], documents: Iterable[Document]) -> Counter[str]:
    """For each source, how many documents hold a whole sentence of the secrets."""
    sentences: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for secret in set(secrets):
        for sentence in map(words, SENTENCE_END.split(secret)):
            if len(sentence) >= TELLING_WORDS:
                sentences[tuple(sentence[:TELLING_WORDS])].add(" ".join(sentence))

    leaks: Counter[str] = Counter()
    for document in documents if sentences else ():
        text = words(document.text)
        if openings := sentences.keys() & _runs(text):
            whole = f" {' '.join(text)} "
            if any(f" {one} " in whole for opening in openings for one in sentences[opening]):
                leaks[document.source] += 1
    return leaks


def _runs(text: list[str]) -> Iterator[tuple[str, ...]]:
    return zip(*(text[start:] for start in range(TELLING_WORDS)), strict=False)
