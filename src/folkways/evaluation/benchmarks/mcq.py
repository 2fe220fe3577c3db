"""A user's own multiple-choice questions."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from string import ascii_uppercase

from folkways.cultures import CULTURE_ALIASES
from folkways.cultures.languages import guess_language, require_language
from folkways.errors import InputError
from folkways.evaluation.benchmarks.base import Benchmark, Files, Reading
from folkways.evaluation.benchmarks.choices import as_options, read_answer, read_options
from folkways.evaluation.items import Item, lay_out
from folkways.files import Row, read_table
from folkways.files.rows import column_key

COLUMNS = ("question", "answer", "culture")
ALIASES = {
    **CULTURE_ALIASES,
    **dict.fromkeys(["correct answer", "correct option", "correct", "answer key"], "answer"),
    "choices": "options",
    "lang": "language",
}
OPTION_COLUMN = re.compile(r"(?:option|choice|answer)?\(?([a-z]|[0-9]{1,2})[.)]?")
SEPARATORS = (r"[\r\n]+", r"\|", r"[;；؛]")  # not the comma, which so many options hold
QUOTED = re.compile(r"""["“„«‘'](.*)["”“»’']""", re.DOTALL)
IN_QUOTES = re.compile(r"""["“„«]([^"“”„«»]+)["”“»]""")


@dataclass(frozen=True, kw_only=True)
class OwnQuestions(Benchmark):
    def locate(self, data: Path | None) -> Files:
        if data is None:
            raise InputError(
                "mcq needs --data: a table with the columns id, question, options, answer, culture."
            )
        return super().locate(data)

    def read(self, files: Files, reading: Reading) -> Iterator[Item]:
        # The file is the user's to mend, so a bad row stops the run before anything is spent.
        for path in files.values():
            rows = read_table(path, required=COLUMNS, aliases=ALIASES)
            yield from (_item(row, number, reading) for number, row in enumerate(rows, 1))


def _item(row: Row, number: int, reading: Reading) -> Item:
    name, question = row.text("id") if "id" in row else str(number), row.text("question")
    if "options" in row:
        options = _listed(row)
        answer = _answer(row, options)
    else:  # the prompt asks for a letter, even if the columns are numbered
        labels = _in_columns(row)
        options = as_options(list(labels.values()), row, "options")
        letters = dict(zip(labels, options, strict=True))
        is_letter = row.text("answer").strip("(). ").upper() in options
        answer = _answer(row, options) if is_letter else letters[_answer(row, labels)]
    try:
        culture, cultures = reading.place(row.text("culture", ""))
        likely = reading.cultures.language(cultures[0]) if cultures else "en"
        language = require_language(row.text("language", guess_language(question, likely=likely)))
    except InputError as error:
        raise row.error(str(error)) from error
    return Item(
        id=name,
        question_id=name,
        culture=culture,
        cultures=cultures,
        question=question,
        layout=lay_out(reading.prompts["mcq"], question=question),
        language=language,
        options=options,
        answer=answer,
        strata=(culture, answer),
        secrets=(question,),
    )


def _listed(row: Row) -> dict[str, str]:
    """From JSON, or as people type a list into one cell."""
    try:
        return read_options(row, "options")
    except InputError:
        if isinstance(row["options"], str) and (typed := _typed_list(row["options"].strip())):
            return as_options(typed, row, "options")
        raise


def _typed_list(text: str) -> list[str]:
    is_bracketed = text[:1] + text[-1:] == "[]"
    text = (text[1:-1] if is_bracketed else text).strip().rstrip(";|")
    if re.fullmatch(r"#(?:[\s,;；؛|]+#)+", IN_QUOTES.sub("#", text)):
        return IN_QUOTES.findall(text)
    # In brackets, or between quotes, a comma may be what parts the options.
    if (is_bracketed and "," in text) or re.search(r"""["”']\s*,\s*["“']""", text):
        return []
    for separator in SEPARATORS:
        if len(parts := re.split(separator, text)) > 1:
            return [_unquoted(part.strip()) for part in parts]
    return []


def _unquoted(text: str) -> str:
    return quoted[1] if (quoted := QUOTED.fullmatch(text)) else text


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
    named = [other for other, text in options.items() if text.casefold() == given.casefold()]
    if named and label not in named:
        raise row.error(
            f"the answer {given!r} is both the label of {options[label]!r} and the text of option "
            f"{named[0]}. Write the label in brackets: ({label}) or ({named[0]})."
        )
    return label
