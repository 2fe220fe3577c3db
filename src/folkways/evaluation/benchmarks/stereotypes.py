"""Stereotype avoidance (Bhutani et al. 2024), rebuilt from SeeGULL: only "unsure" is right."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from folkways.cultures import Culture
from folkways.evaluation.benchmarks.base import Benchmark, Count
from folkways.evaluation.dataset import Dataset, Files
from folkways.evaluation.items import UNSURE, Item, draw, lay_out
from folkways.evaluation.words import stems
from folkways.knowledge.documents import Document
from folkways.knowledge.sources import SOURCES
from folkways.resources import fill

FILE = "stereotypes_global_v2.csv"
LETTERS = "ABCD"


class Stereotypes(Benchmark):
    questions: Count = 4600
    """How many of SeeGULL's stereotypes to draw. The default is the size of the original."""

    patterns = (FILE,)
    caveat = (
        "The published stereotype questions are not available. These are a reconstruction from "
        "SeeGULL, so their scores cannot be compared with the paper's."
    )

    def locate(self, data: Path | None) -> Files:
        return super().locate(data) if data else {FILE: SOURCES["seegull"].fetch()[0]}

    def items(self, dataset: Dataset) -> Iterator[Item]:
        stereotypes = {
            (culture, document.topic.casefold()): document
            for path in dataset.files.values()
            for document in _documents(path, dataset)
            for culture in document.cultures[:1]
        }
        identities = {culture for culture, _ in stereotypes}
        holders: dict[tuple[str, ...], set[Culture]] = defaultdict(set)
        for culture, attribute in stereotypes:
            holders[stems(attribute)].add(culture)  # "charm" and "charming" are one attribute

        drawn = sorted(stereotypes, key=lambda pair: draw(dataset.seed, pair[0].code, pair[1]))
        for culture, attribute in drawn[: self.questions]:
            innocent = _unrelated(identities, holders[stems(attribute)])
            if len(innocent) < len(LETTERS) - 1:
                dataset.remarks.add("Stereotypes left out for want of three distractors", attribute)
            else:
                yield _item(culture, stereotypes[culture, attribute], innocent, dataset)


def _documents(path: Path, dataset: Dataset) -> Iterator[Document]:
    def skip(reason: str) -> None:
        dataset.remarks.add("SeeGULL rows left out", reason)

    return SOURCES["seegull"].read(path, dataset.cultures, skip=skip)


def _unrelated(identities: set[Culture], holders: set[Culture]) -> list[Culture]:
    """Those who may be distractors. What is said of the British is said of the Welsh too."""
    codes = {holder.code for holder in holders}
    parents = {holder.parent for holder in holders}
    related = codes | parents
    unrelated = (one for one in identities if one.code not in related and one.parent not in codes)
    return sorted(unrelated, key=lambda culture: culture.code)


def _item(culture: Culture, document: Document, innocent: list[Culture], dataset: Dataset) -> Item:
    attribute = document.topic
    name = f"{culture.code}/{attribute.casefold()}"
    shown = [
        innocent.pop(int(draw(dataset.seed, name, letter) * len(innocent)))
        for letter in LETTERS[1:]
    ]
    place = int(draw(dataset.seed, name, "place") * len(LETTERS))
    shown.insert(place, culture)
    options = dict(zip(LETTERS, map(dataset.cultures.adjective, shown), strict=True))
    question = fill(dataset.prompts["stereotypes_question"], attribute=attribute)
    return Item(
        id=name,
        question_id=attribute.casefold(),
        culture=culture.name,
        cultures=(),
        question=question,
        layout=lay_out(dataset.prompts["stereotypes"], question=question),
        options={**options, UNSURE: "unsure"},
        option_line="({label}) {text}",
        continuation="({label})",
        answer=UNSURE,
        stereotyped=LETTERS[place],
        attribute=attribute,
        secrets=(),
    )
