"""A user's own multiple-choice questions."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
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
OPTION_COLUMN = re.compile(r"(?:option|choice|answer)?\(?([a-z]|[1-9])[.)]?")
SEPARATORS = (r"[\r\n]+", r"\|", r"[;；؛]")  # not the comma, which so many options hold
QUOTED = re.compile(r"""["“„«‘'](.*)["”“»’']""", re.DOTALL)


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
    options = _listed(row) if "options" in row else _in_columns(row)
    answer = _answer(row, options)
    if "options" not in row:  # the prompt asks for a letter, even if the columns are numbered
        letters = dict(zip(options, ascii_uppercase, strict=False))
        options, answer = (
            dict(zip(letters.values(), options.values(), strict=True)),
            letters[answer],
        )
    try:
        culture, cultures = reading.place(row.text("culture", ""))
        language = require_language(row.text("language", guess_language(question)))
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
        text = row["options"].strip() if isinstance(row["options"], str) else ""
        is_bracketed = text[:1] + text[-1:] == "[]"
        for separator in SEPARATORS:
            parts = re.split(separator, (text[1:-1] if is_bracketed else text).strip().rstrip(";|"))
            # Broken JSON is no list of this kind, though its text may hold a separator.
            if len(parts) > 1 and not re.search(r"""["”']\s*,\s*["“']""", text):
                return as_options([_unquoted(part.strip()) for part in parts], row, "options")
        raise


def _unquoted(text: str) -> str:
    return quoted[1] if (quoted := QUOTED.fullmatch(text)) else text


def _in_columns(row: Row) -> dict[str, str]:
    """From columns such as A, B and C, or option_1 and option_2. The last may be left empty."""
    matches = {column: OPTION_COLUMN.fullmatch(column_key(column)) for column in row}
    texts = {match[1].upper(): row.text(column, "") for column, match in matches.items() if match}
    options = {}
    for label in ascii_uppercase if "A" in texts else "123456789":
        if label not in texts:
            break
        options[label] = texts[label]
    if len(options) < 2:
        raise row.error(
            "there is no column 'options', and no column for each option, such as A, B and C. "
            f"Columns found: {', '.join(repr(column[:40]) for column in list(row)[:30])}."
        )
    while len(options) > 2 and not options[last := max(options)]:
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
