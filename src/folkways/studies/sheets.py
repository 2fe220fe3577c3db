"""A rater's items as a spreadsheet, and that spreadsheet filled in."""

import hashlib
import secrets
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from folkways.errors import InputError
from folkways.files import Row, read_table, write_table
from folkways.studies.cells import guarded, refuse_damage, unguarded
from folkways.studies.merging import Entry, Merge, digest, warn_of_what_was_left
from folkways.studies.model import Rater
from folkways.studies.questionnaire import Card, Questionnaire
from folkways.studies.scales import WORDS, Answer, RowErrors, Scale, label_key, some
from folkways.studies.storage import StudyStore
from folkways.text import direction_of

WIDTHS = {
    "number": 9,
    "prompt": 24,
    "text": 70,
    "question": 44,
    "answers": 22,
    "rating": 10,
    "reason": 40,
    "criterion": 20,
    "sheet": 18,
    "stamp": 22,
}
PROSE = ("prompt", "text", "reason")
FRONT_MATTER = 0
"""The number of the rows that hold the instructions, consent and eligibility."""
YES_OR_NO = Scale.parse("yes/no")


def write_sheet(questionnaire: Questionnaire, path: Path) -> None:
    """A row for each question about each item, in the rater's order and as blind as the pages."""
    cards = questionnaire.cards()
    rows = [row | {"sheet": _code(questionnaire.rater)} for row in _rows(questionnaire, cards)]
    if path.suffix in (".csv", ".tsv"):
        rows = [row | {name: guarded(row.get(name) or "") for name in PROSE} for row in rows]
    protocol = questionnaire.protocol
    unused = {
        "prompt": not any(card.prompt for card in cards),
        "reason": not (protocol.reason or protocol.comments or any(card.reason for card in cards)),
    }
    widths = {column: width for column, width in WIDTHS.items() if not unused.get(column)}
    read_by_rater = questionnaire.word("agree"), " ".join(card.text for card in cards)
    write_table(
        path,
        rows,
        columns=list(widths),
        widths=widths,
        right_to_left="rtl" in map(direction_of, read_by_rater),
        byte_order_mark=True,
    )


def _rows(questionnaire: Questionnaire, cards: Sequence[Card]) -> Iterator[dict[str, Any]]:
    protocol, say = questionnaire.protocol, questionnaire.say
    texts = {"instructions": say(protocol.instructions), "consent": say(protocol.consent)}
    if protocol.reason:
        hint = questionnaire.word("reason_in_sheet", least=protocol.reason)
        texts["instructions"] += "\n\n" + hint
    elif protocol.comments:
        texts["instructions"] += "\n\n" + questionnaire.word("comment_in_sheet")
    for name, question in {"instructions": "", **_enrolment(questionnaire)}.items():
        answers = _offered(questionnaire, YES_OR_NO) if question else ""
        row = {"criterion": name, "text": texts.get(name), "question": question, "answers": answers}
        yield {"number": FRONT_MATTER, **row}
    edition = f"s{secrets.token_hex(3)}"  # after a letter, it is never taken for a number
    for card in cards:
        once = {"prompt": card.prompt, "text": card.text, "reason": card.reason}
        for place, criterion in enumerate(card.criteria):
            low, high = criterion.low, criterion.high
            ends = f" ({low} – {high})" if low and high else ""
            yield (once if place == 0 else {"reason": ""}) | {
                "number": card.number,
                "criterion": criterion.name,
                "question": criterion.question,
                "answers": _offered(questionnaire, criterion.answers) + ends,
                "rating": card.answers.get(criterion.name),
                "stamp": f"{edition}-{digest(questionnaire.rater, card, criterion.name, card)}",
            }


def _enrolment(questionnaire: Questionnaire) -> dict[str, str]:
    asked = enumerate(questionnaire.protocol.eligibility, 1)
    eligibility = {f"eligibility-{n}": questionnaire.say(question) for n, question in asked}
    return {"consent": questionnaire.word("agree"), **eligibility}


def _offered(questionnaire: Questionnaire, scale: Scale) -> str:
    if scale.numeric:
        return str(scale)
    return " / ".join(questionnaire.word(str(choice)) for choice in scale.choices)


def _code(rater: Rater) -> str:
    """It ties a sheet to its rater in its study, and does not give the link away."""
    return f"{rater.name}-{hashlib.sha256(rater.sheet_key.encode()).hexdigest()[:8]}"


def read_sheets(
    paths: Iterable[Path],
    questionnaires: Sequence[Questionnaire],
    store: StudyStore,
    *,
    replace: bool,
) -> Counter[str]:
    """Merge filled-in sheets, inside the caller's transaction. It counts the items by outcome."""
    by_code = {_code(one.rater): one for one in questionnaires}
    # By rater, item and file. All are read first, so that the order of the files decides nothing.
    sheets: dict[str, dict[float, dict[Path, list[Row]]]] = defaultdict(lambda: defaultdict(dict))
    for path in dict.fromkeys(paths):
        for row in read_table(path, required=["sheet", "number", "criterion", "rating"]):
            if (code := row.text("sheet")) not in by_code:
                raise row.error("this sheet is from another study, or its rater is revoked.")
            sheets[code][row.number_in("number")].setdefault(path, []).append(row)
    outcomes, errors, merges = Counter[str](), RowErrors(), []
    for code, numbered in sheets.items():
        questionnaire, rater = by_code[code], by_code[code].rater
        files = some(dict.fromkeys(str(path) for copies in numbered.values() for path in copies))
        if not _enrol(questionnaire, chain(*numbered.pop(FRONT_MATTER, {}).values()), files):
            outcomes["ineligible"] += len(numbered)
            continue
        cards: dict[float, Card] = {card.number: card for card in questionnaire.cards()}
        merge = Merge(questionnaire, store.imports(rater), replace=replace)
        for number, copies in numbered.items():
            with errors.noted():
                if not (card := cards.get(number)):
                    row = next(chain(*copies.values()))
                    raise row.error(f"{rater.name} has no item {number:g}.")
                entries = [_entry(questionnaire, card, rows) for rows in copies.values()]
                outcomes[merge.add(card, entries)] += 1
        store.keep_imports(rater, merge.imports)
        merges.append(merge)
    errors.check("Nothing was stored: mend the file and import it again.")
    warn_of_what_was_left(merges)
    return outcomes


def _enrol(questionnaire: Questionnaire, rows: Iterable[Row], files: str) -> bool:
    """Whether the rater is eligible. One who has not said so on the pages must in the sheet."""
    if questionnaire.rater.eligible is not None:
        return questionnaire.rater.eligible
    scales = dict.fromkeys(_enrolment(questionnaire), YES_OR_NO)
    asked = [row for row in rows if label_key(row.text("criterion")) in scales]
    answers = _answers(questionnaire, asked, scales)
    if answers.get("consent") != "yes" or len(answers) < len(scales):
        raise InputError(
            f"{files}: {questionnaire.rater.name} must consent and answer each eligibility "
            f"question, in the rows numbered {FRONT_MATTER}. Nothing was stored."
        )
    eligible = "no" not in answers.values()
    questionnaire.enrol(eligible=eligible)
    return eligible


def _entry(questionnaire: Questionnaire, card: Card, rows: Sequence[Row]) -> Entry:
    for row in rows:
        refuse_damage(row, card)
    answers = _answers(questionnaire, rows, {one.name: one.answers for one in card.criteria})
    reasons = (unguarded(row.text("reason", "")) for row in rows)
    reason = "\n".join(dict.fromkeys(filter(None, reasons)))
    stamps = {label_key(row.text("criterion")): row.text("stamp", "") for row in rows}
    return Entry(
        where=rows[0].where,
        answers=answers,
        reason=card.reason if answers and "reason" not in rows[0] else reason,
        stamps={
            one.name: stamps[key] for one in card.criteria if (key := label_key(one.name)) in stamps
        },
    )


def _answers(
    questionnaire: Questionnaire, rows: Sequence[Row], scales: Mapping[str, Scale]
) -> dict[str, Answer]:
    spellings = {label_key(questionnaire.word(word)): word for word in WORDS}
    names = {label_key(name): name for name in scales}
    answers: dict[str, Answer] = {}
    for row in rows:
        if not (name := names.get(label_key(row.text("criterion")))):
            raise row.error(f"{row.text('criterion')[:40]!r} is not asked about this item.")
        if row.text("rating", ""):
            answer = scales[name].read(row, "rating", spellings=spellings)
            if answers.setdefault(name, answer) != answer:
                raise row.error("an earlier row gives this question another rating.")
    return answers
