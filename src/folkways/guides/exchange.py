"""Guides as a table, with a row for each statement."""

import gzip
import io
import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

from folkways.cultures import CULTURE_ALIASES, Culture, Cultures
from folkways.cultures.languages import guess_language, in_script, require_language
from folkways.cultures.words import slug
from folkways.errors import InputError, unknown_name
from folkways.files import Row, read_table, write_atomically, write_table
from folkways.files.rows import column_key
from folkways.guides.model import TYPES, VERDICTS, Guide, LeftOut, Statement
from folkways.guides.writing import TERM_BREAK, spelling_in
from folkways.knowledge.sources.source import tidy

log = logging.getLogger(__name__)

FORMATS = ("jsonl", "csv", "tsv", "xlsx")
COLUMNS = (
    *("culture", "language", "situation", "type", "text", "cues", "terms"),
    *("model", "verdict", "checker", "reason", "culture_name", "culture_parent"),
)
ALIASES = {
    **CULTURE_ALIASES,
    "statement": "text",
    "topic": "situation",
    "lang": "language",
    "cue": "cues",
    "term": "terms",
    "local terms": "terms",
}
WIDTHS = {"situation": 20, "text": 70, "cues": 50, "reason": 30}


def write_guides(guides: Sequence[Guide], target: Path | TextIO, format: str | None) -> None:
    """Write in the format that the file's suffix names, or as JSONL to a stream."""
    name = target.name.lower() if isinstance(target, Path) else ".jsonl"
    suffix = name.removesuffix(".gz").rpartition(".")[2]
    if not format and suffix not in FORMATS:
        raise InputError(
            f"The name {name!r} does not say which format to write. "
            f"End it in .{', .'.join(FORMATS)}, or give --format."
        )
    if (format := (format or suffix).lower()) not in FORMATS:
        raise unknown_name("guide format", format, FORMATS)
    rows = (_row(guide, statement) for guide in guides for statement in guide.statements)
    if isinstance(target, Path) and name.endswith(".gz"):
        if format == "xlsx":
            raise InputError("A workbook is packed already. Leave out the .gz.")
        write_table(text := io.StringIO(), rows, columns=COLUMNS, format=format)
        with write_atomically(target) as file:
            file.write(gzip.compress(text.getvalue().encode(), mtime=0))
    else:
        write_table(target, rows, columns=COLUMNS, format=format, widths=WIDTHS)


def _row(guide: Guide, statement: Statement) -> dict[str, Any]:
    return vars(statement) | {
        "culture": guide.culture.code,
        "culture_name": guide.culture.name,
        "culture_parent": guide.culture.parent,
        "language": guide.language,
    }


def read_guides(
    path: Path,
    cultures: Cultures,
    left_out: list[LeftOut],
    *,
    culture: Culture | None,
    language: str | None,
) -> dict[tuple[Culture, str], list[Statement]]:
    """The statements of each culture and language. The keywords are for rows that name none."""
    entries: dict[Culture, list[tuple[str, Statement, str]]] = defaultdict(list)
    known = set(map(column_key, COLUMNS))
    unread: set[str] = set()
    for row in read_table(
        path, required=["text"] if culture else ["text", "culture"], aliases=ALIASES
    ):
        unread |= {name for name in row if column_key(name) not in known and row.text(name, "")}
        try:
            if not any(map(str.isalnum, (statement := _statement(row)).text)):
                left_out.append(LeftOut("no text", row.where))
                continue
            own = require_language(name) if (name := row.text("language", "")) else language
            for one in _cultures(row, cultures, culture):
                entries[one].append((own or "", statement, row.where))
        except InputError as error:
            raise error if str(error).startswith(row.where) else row.error(str(error)) from None
    if not entries:
        raise InputError(f"{path} has no statements.")
    if unread:
        log.warning(
            "A guide has no place for these columns: %s.", ", ".join(map(repr, sorted(unread)))
        )

    guides: dict[tuple[Culture, str], dict[str, Statement]] = defaultdict(dict)
    for one, found in entries.items():
        guessed = _languages([s.text for own, s, _ in found if not own], cultures.language(one))
        for own, statement, where in found:
            guide = guides[one, own or guessed[statement.text]]
            if (first := guide.setdefault(statement.key, statement)) is statement:
                continue
            if first.verdict != statement.verdict:
                raise InputError(
                    f"{where}: an earlier row has this statement with another verdict. Remove one."
                )
            left_out.append(LeftOut("duplicate", where))
    return {title: [*statements.values()] for title, statements in guides.items()}


def _statement(row: Row) -> Statement:
    if isinstance(row["text"], list | dict):
        raise row.error("'text' should be text, not a list or a map.")
    plain = {name: tidy(row.text(name, "")) for name in ("text", "situation", "model", "checker")}
    terms = (
        part
        for term in row.texts("terms")
        for part in ([term] if spelling_in(plain["text"], term) else TERM_BREAK.split(term))
    )
    return Statement(
        **plain,
        type=_choice(row, "type", TYPES),
        cues=tuple(dict.fromkeys(filter(None, map(tidy, row.texts("cues"))))),
        terms=tuple(dict.fromkeys(filter(None, map(tidy, terms)))),
        verdict=_choice(row, "verdict", VERDICTS) or "own",
        reason=tidy(row.text("reason", "")),
    )


def _choice(row: Row, column: str, choices: Sequence[str]) -> str:
    if (cell := tidy(row.text(column, "")).lower()) and cell not in choices:
        raise unknown_name(column, cell, choices)
    return cell


def _cultures(row: Row, cultures: Cultures, given: Culture | None) -> list[Culture]:
    if not (labels := [tidy(label) for label in row.texts("culture")]):
        if not given:
            raise InputError("the column 'culture' is empty. Fill it in, or give --culture.")
        return [given]
    code, name = labels[0], tidy(row.text("culture_name", ""))
    if name and code == slug(code) and not _is_known(code, cultures):
        # A people that was defined in the workspace that the file came from.
        return [Culture(code, name, tidy(row.text("culture_parent", "")) or None)]
    found = (cultures.resolve(label) or [cultures.require(label)] for label in labels)
    return list(dict.fromkeys(one for some in found for one in some))


def _is_known(name: str, cultures: Cultures) -> bool:
    """As a whole name or code: `swiss-walser` mentions Switzerland, and is not Switzerland."""
    with suppress(InputError):
        return bool(cultures.require(name))
    return False


def _languages(texts: Sequence[str], likely: str) -> dict[str, str]:
    """One sentence is too little to guess from, so most of them decide, for all in that script."""
    guesses = {text: guess_language(text, likely=likely) for text in texts}
    for usual, _ in Counter(guesses.values()).most_common(1):
        return {text: usual if in_script(text, usual) else own for text, own in guesses.items()}
    return {}
