"""A rater's items as a spreadsheet, and that spreadsheet filled in."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from folkways.errors import InputError
from folkways.files import Row, read_table, write_table
from folkways.studies.model import Rater
from folkways.studies.protocol import Criterion
from folkways.studies.questionnaire import Card, Questionnaire
from folkways.studies.scales import WORDS, Answer, RowErrors, Scale, label_key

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
}
FRONT_MATTER = 0
"""The number of the rows that hold the instructions, consent and eligibility."""
YES_OR_NO = Scale.parse("yes/no")


def write_sheet(questionnaire: Questionnaire, path: Path) -> None:
    """A row for each question about each item, in the rater's order and as blind as the pages."""
    rows = [row | {"sheet": _code(questionnaire.rater)} for row in _rows(questionnaire)]
    unused = {
        "prompt": not any(row.get("prompt") for row in rows),
        "reason": not questionnaire.protocol.reason,
    }
    widths = {column: width for column, width in WIDTHS.items() if not unused.get(column)}
    write_table(path, rows, columns=list(widths), widths=widths)


def _rows(questionnaire: Questionnaire) -> Iterator[dict[str, Any]]:
    protocol, say = questionnaire.protocol, questionnaire.say
    texts = {"instructions": say(protocol.instructions), "consent": say(protocol.consent)}
    if protocol.reason:
        hint = questionnaire.word("reason_in_sheet", least=protocol.reason)
        texts["instructions"] += "\n\n" + hint
    for name, question in {"instructions": "", **_enrolment(questionnaire)}.items():
        answers = _offered(questionnaire, YES_OR_NO) if question else ""
        row = {"criterion": name, "text": texts.get(name), "question": question, "answers": answers}
        yield {"number": FRONT_MATTER, **row}
    for card in questionnaire.cards():
        once = {"prompt": card.prompt, "text": card.text, "reason": card.reason}
        for place, criterion in enumerate(card.criteria):
            yield (once if place == 0 else {}) | {
                "number": card.number,
                "criterion": criterion.name,
                "question": say(criterion.question),
                "answers": _offered(questionnaire, criterion.answers) + _ends(criterion),
                "rating": card.answers.get(criterion.name),
            }


def _enrolment(questionnaire: Questionnaire) -> dict[str, str]:
    asked = enumerate(questionnaire.protocol.eligibility, 1)
    eligibility = {f"eligibility-{n}": questionnaire.say(question) for n, question in asked}
    return {"consent": questionnaire.word("agree"), **eligibility}


def _offered(questionnaire: Questionnaire, scale: Scale) -> str:
    if scale.numeric:
        return str(scale)
    return " / ".join(questionnaire.word(str(choice)) for choice in scale.choices)


def _ends(criterion: Criterion) -> str:
    return f" ({criterion.low} – {criterion.high})" if criterion.low and criterion.high else ""


def _code(rater: Rater) -> str:
    """It ties a sheet to its rater in its study, and does not give the link away."""
    return f"{rater.name}-{hashlib.sha256(rater.token.encode()).hexdigest()[:8]}"


def read_sheets(paths: Iterable[Path], questionnaires: Sequence[Questionnaire]) -> Counter[str]:
    """Store filled-in sheets, inside the caller's transaction. It counts the items by outcome."""
    outcomes, errors = Counter[str](), RowErrors()
    by_code = {_code(one.rater): one for one in questionnaires}
    for path in paths:
        sheets: dict[str, dict[float, list[Row]]] = defaultdict(lambda: defaultdict(list))
        for row in read_table(path, required=["sheet", "number", "criterion", "rating"]):
            if row.text("sheet") not in by_code:
                raise row.error("this sheet is from another study, or its rater is revoked.")
            sheets[row.text("sheet")][row.number_in("number")].append(row)
        for code, numbered in sheets.items():
            questionnaire = by_code[code]
            cards: dict[float, Card] = {card.number: card for card in questionnaire.cards()}
            if not _enrol(questionnaire, numbered.pop(FRONT_MATTER, []), path):
                outcomes["ineligible"] += len(numbered)
                continue
            for number, rows in numbered.items():
                with errors.noted():
                    if number not in cards:
                        raise rows[0].error(f"{questionnaire.rater.name} has no item {number:g}.")
                    outcomes[_store(questionnaire, cards[number], rows)] += 1
    errors.check("Nothing was stored: mend the file and import it again.")
    return outcomes


def _enrol(questionnaire: Questionnaire, rows: Sequence[Row], path: Path) -> bool:
    """Whether the rater is eligible. One who has not said so on the pages must in the sheet."""
    if questionnaire.rater.eligible is not None:
        return questionnaire.rater.eligible
    scales = dict.fromkeys(_enrolment(questionnaire), YES_OR_NO)
    asked = [row for row in rows if label_key(row.text("criterion")) in scales]
    answers = _answers(questionnaire, asked, scales)
    if answers.get("consent") != "yes" or len(answers) < len(scales):
        raise InputError(
            f"{path}: {questionnaire.rater.name} must consent and answer each eligibility "
            f"question, in the rows numbered {FRONT_MATTER}. Nothing was stored."
        )
    eligible = "no" not in answers.values()
    questionnaire.enrol(eligible=eligible)
    return eligible


def _store(questionnaire: Questionnaire, card: Card, rows: Sequence[Row]) -> str:
    answers = _answers(questionnaire, rows, {one.name: one.answers for one in card.criteria})
    reason = "\n".join(dict.fromkeys(filter(None, (row.text("reason", "") for row in rows))))
    if not answers and not reason:
        return "blank"
    if (answers, reason) == (card.answers, card.reason):
        return "unchanged"
    try:
        questionnaire.rate(card, answers, reason)
    except InputError as problem:
        raise rows[0].error(f"item {card.number}: {problem}") from None
    return "changed" if card.answers else "new"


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
