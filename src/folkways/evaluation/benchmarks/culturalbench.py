"""CulturalBench (Chiu et al. 2024): each question as one choice of four, or as four verdicts."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from folkways.errors import InputError
from folkways.evaluation.benchmarks.base import Benchmark
from folkways.evaluation.benchmarks.choices import as_options, read_answer
from folkways.evaluation.dataset import Dataset
from folkways.evaluation.items import Item, lay_out
from folkways.files import Row

DATASET = "https://huggingface.co/datasets/kellycyy/CulturalBench"
COLUMNS = ("question_idx", "prompt_question", "answer", "country")
OPTION_COLUMNS = tuple(f"prompt_option_{letter}" for letter in "abcd")
VERDICTS = {"T": "True", "F": "False"}
LABELS = {"true": "T", "1": "T", "false": "F", "0": "F"}


class CulturalBench(Benchmark):
    level: Literal["easy", "hard"] | None = None
    """By default that of the file given, and else `easy`."""
    order: Literal["shuffled", "published"] = "shuffled"
    """Of Easy's options. As published, more than half of the answers are A."""

    homepage = DATASET

    @property
    def shuffles(self) -> bool:  # type: ignore[override]
        return self.order == "shuffled"

    @property
    def official(self) -> Mapping[str, str]:  # type: ignore[override]
        name = f"{self._stem}.csv"
        return {name: f"{DATASET}/resolve/main/{name}"}

    @property
    def patterns(self) -> tuple[str, ...]:  # type: ignore[override]
        return f"{self._stem}.csv", f"{self._stem}*"

    @property
    def _stem(self) -> str:
        return f"CulturalBench-{(self.level or 'easy').title()}"

    def items(self, dataset: Dataset) -> Iterator[Item]:
        looks_hard = "prompt_option" in next(dataset.rows(*COLUMNS), {})
        if self.level == "hard" or (looks_hard and not self.level):
            return _hard(dataset)
        rows = dataset.rows(*COLUMNS, *OPTION_COLUMNS)
        return dataset.usable(rows, lambda row: _choice(row, dataset))


def _question(row: Row, dataset: Dataset) -> Item:
    culture, cultures = dataset.place(row.text("country"))
    name, question = row.text("question_idx"), row.text("prompt_question")
    return Item(id=name, question=question, culture=culture, cultures=cultures)


def _choice(row: Row, dataset: Dataset) -> Item:
    options = as_options([row.text(column) for column in OPTION_COLUMNS], row, "prompt_option")
    answer = read_answer(row, row.text("answer"), options)
    return replace(_question(row, dataset), form="easy", options=options, answer=answer)


def _hard(dataset: Dataset) -> Iterator[Item]:
    questions = defaultdict(list)
    for row in dataset.rows(*COLUMNS, "prompt_option"):
        questions[row.text("question_idx", "")].append(row)
    for rows in questions.values():
        try:
            yield _verdicts(rows, dataset)
        except InputError as error:  # with fewer rows it would be an easier question
            dataset.remarks.add("Questions left out for an unusable or missing row", str(error))


def _verdicts(rows: Sequence[Row], dataset: Dataset) -> Item:
    whole = replace(_question(rows[0], dataset), form="hard")
    if len(rows) != len(OPTION_COLUMNS):
        raise rows[0].error(f"question {whole.id} has {len(rows)} rows, and needs four.")
    parts, true = [], []
    for number, row in enumerate(rows, 1):
        given, option = row.text("answer"), row.text("prompt_option")
        if not (answer := LABELS.get(given.casefold())):
            raise row.error(f"the answer is {given!r}, not True or False.")
        if answer == LABELS["true"]:
            true.append(option)
        parts.append(
            replace(
                whole,
                id=f"{whole.id}/{number}",
                question=f"{whole.question}\n{option}",
                layout=lay_out(dataset.prompts["verdict"], question=whole.question, option=option),
                options=VERDICTS,
                option_line="- {text}",
                continuation="{text}",
                answer=answer,
            )
        )
    return replace(whole, parts=tuple(parts), references=tuple(true))
