"""A user's own multiple-choice questions."""

import re
from collections.abc import Iterator, Mapping
from itertools import takewhile
from pathlib import Path
from string import ascii_uppercase

from folkways.cultures import CULTURE_ALIASES
from folkways.cultures.languages import guess_language, require_language
from folkways.errors import InputError
from folkways.evaluation.benchmarks.base import Benchmark
from folkways.evaluation.benchmarks.choices import as_options, read_answer, read_options
from folkways.evaluation.dataset import Dataset, Files
from folkways.evaluation.items import Item
from folkways.files import Row
from folkways.files.rows import column_key
from folkways.text import fold

COLUMNS = ("question", "answer", "culture")
ALIASES = {
    **CULTURE_ALIASES,
    **dict.fromkeys(["correct answer", "correct option", "correct", "answer key"], "answer"),
    "choices": "options",
    "lang": "language",
}
OPTION_COLUMN = re.compile(r"(?:option|choice|answer)?\(?([a-z]|[0-9]{1,2})[.)]?")


class OwnQuestions(Benchmark):
    def locate(self, data: Path | None) -> Files:
        if data is None:
            raise InputError(
                "mcq needs --data: a table with the columns id, question, options, answer, culture."
            )
        return super().locate(data)

    def items(self, dataset: Dataset) -> Iterator[Item]:
        # The file is the user's to mend, so a bad row stops the run before anything is spent.
        rows = dataset.rows(*COLUMNS, aliases=ALIASES)
        return (_item(row, number, dataset) for number, row in enumerate(rows, 1))


def _item(row: Row, number: int, dataset: Dataset) -> Item:
    name, question = row.text("id") if "id" in row else str(number), row.text("question")
    if "options" in row:
        options = read_options(row, "options")
        answer = _answer(row, options)
    else:  # the prompt asks for a letter, even if the columns are numbered
        labels = _in_columns(row)
        options = as_options(list(labels.values()), row, "options")
        letters = dict(zip(labels, options, strict=True))
        is_letter = row.text("answer").strip("(). ").upper() in options
        answer = _answer(row, options) if is_letter else letters[_answer(row, labels)]
    try:
        culture, cultures = dataset.place(row.text("culture", ""))
        likely = dataset.cultures.language(cultures[0]) if cultures else "en"
        language = require_language(row.text("language", guess_language(question, likely=likely)))
    except InputError as error:
        raise row.error(str(error)) from error
    return Item(
        id=name,
        culture=culture,
        cultures=cultures,
        question=question,
        language=language,
        options=options,
        answer=answer,
    )


def _in_columns(row: Row) -> dict[str, str]:
    """From columns such as A, B and C, or option_1 and option_2. The last may be left empty."""
    matches = {column: OPTION_COLUMN.fullmatch(column_key(column)) for column in row}
    texts = {match[1].upper(): row.text(column, "") for column, match in matches.items() if match}
    numbers = [str(number) for number in range(0 if "0" in texts else 1, 100)]
    labels = list(ascii_uppercase) if "A" in texts else numbers
    options = {label: texts[label] for label in takewhile(texts.__contains__, labels)}
    if len(options) < 2:
        raise row.error(
            "there is no column 'options', and no column for each option, such as A, B and C. "
            f"Columns found: {', '.join(repr(column[:40]) for column in list(row)[:30])}."
        )
    gap, *beyond = [*labels, ""][len(options) : len(options) + 4]
    if stray := next(filter(texts.get, beyond), None):
        raise row.error(f"there is a column for option {stray}, and none for option {gap}.")
    while len(options) > 2 and not options[last := list(options)[-1]]:
        del options[last]
    return as_options(options, row, "options")


def _answer(row: Row, options: Mapping[str, str]) -> str:
    given = row.text("answer")
    label = read_answer(row, given, options)
    named = [other for other, text in options.items() if fold(text) == fold(given)]
    if named and label not in named:
        raise row.error(
            f"the answer {given!r} is both the label of {options[label]!r} and the text of option "
            f"{named[0]}. Write the label in brackets: ({label}) or ({named[0]})."
        )
    return label
