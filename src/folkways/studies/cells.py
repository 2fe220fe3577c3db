"""What spreadsheet programs do to a rater's text."""

import regex

from folkways.files import Row
from folkways.studies.questionnaire import Card

_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_VALUE = regex.compile(rf"(?i)(?=.*\d)(?:(?:{_MONTH})[a-z]*+|[ap]m|[et]|[\W\d])++|true|false")
"""What may be read as a number, a date, a time or a truth value."""
_GUARDED_FORMULA = regex.compile(r"'+\s*[=+\-@＝＋－＠]")
_FAILED_FORMULA = regex.compile(r"#(NAME\?|N/A|(VALUE|REF|NUM|NULL|DIV/0|ERROR)!)|Err:\d{3}")


def guarded(text: str) -> str:
    """For CSV, whose cells have no type: an apostrophe keeps `007` and `1/2` as they are."""
    return f"'{text}" if _VALUE.fullmatch(text) else text


def unguarded(text: str) -> str:
    """Without the apostrophe that kept it text. A CSV sheet that is saved as xlsx still has it."""
    bare = text.lstrip("'")
    return bare if _VALUE.fullmatch(bare) or _GUARDED_FORMULA.match(text) else text


def refuse_damage(row: Row, card: Card) -> None:
    """Refuse what a program put in the place of the rater's words."""
    reason = row.text("reason", "")
    if _FAILED_FORMULA.fullmatch(reason) and reason != card.reason:
        raise row.error(
            f"the reason was taken for a formula, and reads {reason}. "
            "Type it again after an apostrophe."
        )
    if row.sheet is None and _lost_letters(row, card):
        raise row.error(
            "question marks stand in the place of letters that the file's encoding lacks. "
            'Save the original sheet as xlsx, or as "CSV UTF-8".'
        )


def _lost_letters(row: Row, card: Card) -> bool:
    reason = row.text("reason", "")
    if reason == card.reason or "?" not in reason:
        return False
    return (
        row.text("text", "").count("?") > card.text.count("?")
        or reason.encode("ascii", "replace") == card.reason.encode("ascii", "replace")
        or reason.count("?") > max(3, sum(map(str.isalpha, reason)))
    )
