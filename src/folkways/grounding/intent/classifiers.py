"""Fitting the three classifiers for an embedder, and keeping them so that it is done once."""

import gzip
import hashlib
import json
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from folkways.cultures import Cultures
from folkways.embeddings.embedders import Embedder, embed_as
from folkways.errors import FolkwaysError
from folkways.files import Row, read_table, write_atomically
from folkways.grounding.intent.features import of_mention, of_words
from folkways.grounding.intent.logistic import Features, Logistic, fit
from folkways.grounding.intent.subject import subject
from folkways.grounding.question import Turn
from folkways.knowledge.index import Floats
from folkways.knowledge.retrievers import without_names
from folkways.knowledge.vectors import blended
from folkways.knowledge.words import Weighted
from folkways.resources import BUNDLED, cache_folder, resource

log = logging.getLogger(__name__)

EXAMPLES = "chats/train.jsonl"
FITTED = BUNDLED / "chats" / "fitted"
VERSION = 2  # of the features and the fitting; raise it when they change


class Classifiers(NamedTuple):
    follows: Logistic
    """Whether a text leans on what came before."""
    customs: Logistic
    """Whether a subject is about customs."""
    asked: Logistic
    """Whether a mention is of the culture that is asked about."""
    usual_cosine: float
    """Between two of the examples."""


class Example(NamedTuple):
    text: str
    earlier: list[Turn]
    is_custom: bool
    countries: list[str]
    follows: bool | None


def load_classifiers(embedder: Embedder | None, width: int = 0) -> Classifiers:
    """Those for an embedder whose vectors have this width, or for words alone."""
    name = file_name(embedder, width)
    kept = cache_folder() / "classifiers" / name
    for path in (FITTED / name, kept):
        with suppress(OSError, EOFError, ValueError):
            *parts, cosine = json.loads(gzip.decompress(path.read_bytes()))
            follows, customs, asked = (Logistic(**part) for part in parts)
            return Classifiers(follows, customs, asked, cosine)
    if embedder:
        log.warning("Embedding example messages with %s. This is done once.", embedder.name)
    classifiers = fit_classifiers(embedder)
    with suppress(OSError, FolkwaysError):  # on a read-only disk, they last as long as the process
        save(classifiers, kept)
    return classifiers


def file_name(embedder: Embedder | None, width: int) -> str:
    made_from = f"{VERSION} {embedder and embedder.name} {width}".encode()
    digest = hashlib.sha256(made_from + b"".join(resource(EXAMPLES).read_bytes().splitlines()))
    return f"{digest.hexdigest()[:16]}.json.gz"


def save(classifiers: Classifiers, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(path) as file:
        file.write(gzip.compress(json.dumps(classifiers, default=asdict).encode(), mtime=0))


def fit_classifiers(embedder: Embedder | None) -> Classifiers:
    examples, cultures = _examples(), Cultures()
    vectors: dict[str, Floats] = {}

    def features(queries: Sequence[Weighted]) -> list[Features]:
        named = [of_words(query, cultures) for query in queries]
        if not embedder:
            return list(map(Features, named))
        bare = [without_names(query, cultures) for query in queries]
        if new := sorted({text for query in bare for text in query} - vectors.keys()):
            vectors.update(zip(new, embed_as("query", embedder, new), strict=True))
        return list(map(Features, named, (blended(query, vectors) for query in bare)))

    known = [one for one in examples if one.follows is not None]
    alone = features([{one.text: 1} for one in known])
    follows = fit(
        [(x, bool(one.follows)) for x, one in zip(alone, known, strict=True)], penalty=0.1
    )

    def leans(text: str) -> float:
        return follows.probability(*features([{text: 1}]))

    labelled = [*examples, *filter(None, map(_opening, examples))]
    subjects = features([subject(one.text, one.earlier, leans) for one in labelled])
    customs = [(x, one.is_custom) for x, one in zip(subjects, labelled, strict=True)]
    about_customs = enumerate(one for one in examples if one.is_custom)
    asked = [
        pair for n, one in about_customs for pair in _mentions(one, cultures, sampled=n % 5 == 0)
    ]
    centre = np.mean([*vectors.values()], axis=0) if vectors else np.zeros(1)
    cosine = round(float(centre @ centre), 3)
    return Classifiers(follows, fit(customs, penalty=0.15), fit(asked, penalty=0.5), cosine)


def _opening(example: Example) -> Example | None:
    """The question that a follow-up goes on from is of the same kind, and shorter than most."""
    if example.follows and len(example.earlier) == 2 and "?" in (text := example.earlier[-1].text):
        return example._replace(text=text, earlier=[], follows=False)
    return None


def _mentions(
    example: Example, cultures: Cultures, *, sampled: bool
) -> list[tuple[Features, bool]]:
    """A conversation that names several countries shows how to tell them apart.

    A few that name one show what a question on a new country looks like. More would drown the rest.
    """
    mentions = [one for one in cultures.mentions(example.text) if one.culture.country.isupper()]
    before = (cultures.find(turn.text) for turn in example.earlier if turn.role == "user")
    named = {one.culture.country for one in mentions} | {one.country for one in chain(*before)}
    if named.isdisjoint(example.countries) or (len(named) < 2 and not sampled):
        return []
    return [
        (of_mention(example.text, one, mentions), one.culture.country in example.countries)
        for one in mentions
    ]


def _examples() -> list[Example]:
    return [_example(row) for row in read_table(resource(EXAMPLES), required=["messages", "kind"])]


def _example(row: Row) -> Example:
    last, *earlier = (Turn(one["role"], one["content"]) for one in reversed(row.nested("messages")))
    follows = row.get("follows") if earlier else False
    return Example(
        last.text, earlier, row["kind"] == "custom", row.text("culture", "").split(), follows
    )
