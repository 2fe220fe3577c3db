"""Items from an evaluation run's stories, from a user's table, and from a table of gold items."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from operator import attrgetter
from pathlib import Path
from typing import Any

from folkways.cultures import CULTURE_ALIASES, Culture, Cultures
from folkways.cultures.languages import evident_language, language_among, require_language
from folkways.errors import InputError, unknown_name
from folkways.evaluation.items import draw
from folkways.evaluation.records import Record
from folkways.files import Row, read_table
from folkways.files.rows import column_key
from folkways.studies.blinding import blind
from folkways.studies.model import Study, StudyItem
from folkways.studies.protocol import Criterion, Protocol, Unit
from folkways.studies.scales import RANGE, Answer, Scale, lacks, some, variants
from folkways.text import fold

log = logging.getLogger(__name__)

ALIASES = {"story": "text", "group": "culture", "strategy": "condition", **CULTURE_ALIASES}
GOLD_COLUMNS = ("text", "culture", "prompt", "model", "language", "condition", "unit", "id")
DOUBTS_SHOWN = 20

Placed = tuple[str, StudyItem]
"""An item, after the row or the story that a message would call it."""


def written_items(
    records: Iterable[Record], protocol: Protocol, cultures: Cultures
) -> list[StudyItem]:
    """The stories of these records and the rows of the protocol's table, fit to show to raters."""
    texts = list(_stories(records, cultures))
    if protocol.table:
        texts += _table(protocol.table, protocol, cultures)
    items = _with_languages(_blinded(texts, protocol, cultures), cultures)
    for column in ("condition", "prompt", "model"):
        items = _one_spelling(items, column)
    return items


def _stories(records: Iterable[Record], cultures: Cultures) -> Iterator[Placed]:
    """Where runs overlap, as in the baseline of each, the first run's story is taken."""
    seen, blank = set(), Counter[str]()
    for record in records:
        key = (record.model, record.strategy, record.language, record.item)
        if record.cut_off or not blind(record.reply).text:
            blank[record.strategy] += 1
        elif key not in seen:
            seen.add(key)
            culture = _culture_of(record, cultures)
            where = f"{record.model}, {record.strategy}, story {record.item}"
            yield (
                where,
                StudyItem(
                    culture=culture.code,
                    culture_name=culture.name,
                    unit="story",
                    text=record.reply,
                    language=record.language,
                    condition=record.strategy,
                    prompt=record.question,
                    model=record.model,
                    judge=record.scores,
                ),
            )
    for strategy, count in blank.items():
        log.warning("Stories of %s left out, as empty or not kept: %d.", strategy, count)


def _culture_of(record: Record, cultures: Cultures) -> Culture:
    """A name may stand for two cultures, so a code that opens the item's ID settles which."""
    coded = cultures.get(record.item.partition("/")[0])
    return coded if coded and coded.name == record.culture else cultures.require(record.culture)


def _table(path: Path, protocol: Protocol, cultures: Cultures) -> Iterator[Placed]:
    """The rows of a user's own table, with a judge's scores if it has them."""
    units = list(dict.fromkeys(criterion.unit for criterion in protocol.criteria))
    for row in read_table(path, required=["text", "culture", "condition"], aliases=ALIASES):
        named = fold(row.text("unit", units[0]))
        if not (unit := next((unit for unit in units if unit == named), None)):
            raise row.error(str(unknown_name("unit", named, units)))
        if protocol.assignment == "by-prompt" and not row.text("prompt", ""):
            raise row.error("this study goes prompt by prompt, so each text needs its 'prompt'.")
        columns = {criterion.name: f"judge_{criterion.name}" for criterion in protocol.criteria}
        judge = {name: row.number_in(own) for name, own in columns.items() if not lacks(row, own)}
        yield row.where, replace(_item(row, unit, row.text("condition"), cultures), judge=judge)


def gold_items(
    path: Path, protocol: Protocol, among: Collection[StudyItem], cultures: Cultures
) -> Iterator[StudyItem]:
    """For each culture, the protocol's number of gold items that can hide `among` its others."""
    rows = read_table(path, required=["text", "culture"], aliases=ALIASES)
    texts = _blinded(
        [(row.where, _gold(row, protocol, cultures)) for row in rows], protocol, cultures
    )
    offered = {(gold.culture, gold.text): gold for gold in _with_languages(texts, cultures)}
    for code, name in {item.culture: item.culture_name for item in among}.items():
        units = {item.unit for item in among if item.culture == code}
        fit = [gold for gold in offered.values() if gold.culture == code and gold.unit in units]
        if len(fit) < protocol.gold_items:
            raise InputError(
                f"{path} has {len(fit)} gold items for {name} ({' or '.join(sorted(units))}), and "
                f"the study needs {protocol.gold_items}. Add some, or lower gold_items."
            )
        fit.sort(key=lambda gold: draw(protocol.seed, gold.text))
        yield from fit[: protocol.gold_items]


def _gold(row: Row, protocol: Protocol, cultures: Cultures) -> StudyItem:
    """The criteria that a row answers say what unit it is."""
    _refuse_misspelt_columns(row, protocol.criteria)
    answered = [criterion for criterion in protocol.criteria if not lacks(row, criterion.name)]
    if len({criterion.unit for criterion in answered}) != 1:
        columns = ", ".join(
            f"{criterion.name} ({criterion.unit})" for criterion in protocol.criteria
        )
        raise row.error(
            f"give the right answer for one unit's criteria. The columns: {columns}. "
            f"This file has: {', '.join(row)}."
        )
    right = {one.name: _right_answers(row, one.name, one.answers) for one in answered}
    return replace(_item(row, answered[0].unit, "gold", cultures), gold=right)


def _refuse_misspelt_columns(row: Row, criteria: Sequence[Criterion]) -> None:
    """A column of notes does no harm. One of answers that nothing reads lets a wrong one pass."""
    names = [*(criterion.name for criterion in criteria), *GOLD_COLUMNS]
    known = {column_key(name): name for name in names}
    absent = [criterion for criterion in criteria if criterion.name not in row]
    for column in row:
        if (key := column_key(column)) in known:
            continue
        near = [known[match] for match in get_close_matches(key, known, cutoff=0.8)]
        near = [name for name in near if name not in row or name not in GOLD_COLUMNS]
        if meant := near or [one.name for one in absent if _answers(row, column, one)]:
            raise row.error(
                f"the study has no use for the column {column[:40]!r}. "
                f"Did you mean {' or '.join(map(repr, meant))}? Rename it or remove it."
            )


def _answers(row: Row, column: str, criterion: Criterion) -> bool:
    with suppress(InputError):
        return bool(_right_answers(row, column, criterion.answers))
    return False


def _right_answers(row: Row, column: str, scale: Scale) -> tuple[Answer, ...]:
    text = row.text(column)
    if RANGE.fullmatch(text) and set(span := Scale.parse(text).choices) <= set(scale.choices):
        return span
    return (scale.read(row, column),)


def _item(row: Row, unit: Unit, condition: str, cultures: Cultures) -> StudyItem:
    text, named, language = row.text("text"), row.text("culture"), row.text("language", "")
    if not blind(text).text:
        raise row.error("the text is nothing but citations.")
    try:
        culture = cultures.require(named)
        language = language and require_language(language)
    except InputError as unknown:
        raise row.error(str(unknown)) from None
    return StudyItem(
        culture=culture.code,
        culture_name=culture.name,
        unit=unit,
        text=text,
        language=language,
        condition=condition,
        prompt=row.text("prompt", ""),
        model=row.text("model", ""),
    )


def _blinded(texts: Iterable[Placed], protocol: Protocol, cultures: Cultures) -> list[StudyItem]:
    """Without their citations. The protocol says what becomes of those that still look cited."""
    wanted = {cultures.require(name).code for name in protocol.cultures}
    items, doubts, dropped = [], [], Counter[str]()
    for where, item in texts:
        if wanted and item.culture not in wanted:
            continue
        shown = blind(item.text)
        if shown.doubts:
            doubts.append(f"{where}: {some(map(repr, shown.doubts), 3)}")
        if shown.doubts and protocol.cited == "drop":
            dropped[item.condition] += 1
        else:
            items.append(replace(item, text=shown.text))
    if doubts and protocol.cited == "stop":
        more = f"\n  and {len(doubts) - DOUBTS_SHOWN:,} more" * (len(doubts) > DOUBTS_SHOWN)
        raise InputError(
            "These texts still look cited, which would tell raters that they were grounded:\n  "
            + "\n  ".join(doubts[:DOUBTS_SHOWN])
            + f"{more}\nEdit them if they are in a table, or add --cited drop to leave them out. "
            "If what is quoted belongs to the story, add --cited keep."
        )
    for doubt in doubts:
        log.warning("%s, though it looks cited: %s", "Left out" if dropped else "Kept", doubt)
    for condition, count in dropped.items():
        log.warning("Texts of %s left out, as they look cited: %d.", condition, count)
    return items


def _with_languages(items: Sequence[StudyItem], cultures: Cultures) -> list[StudyItem]:
    """One text is little to guess from, so those of its culture have a say, then its prompt's."""
    spoken = {i.culture: cultures.language(Culture(i.culture, i.culture_name)) for i in items}
    found = [i.language or evident_language(i.text, likely=spoken[i.culture]) or "" for i in items]
    for group in (attrgetter("culture"), attrgetter("culture", "prompt")):
        letters: dict[object, Counter[str]] = defaultdict(lambda: Counter(en=0))
        for item, language in zip(items, found, strict=True):
            letters[group(item)][language] += len(item.text) if language else 0
        usual = {key: counts.most_common(1)[0][0] for key, counts in letters.items()}
        found = [one.language or language_among(one.text, usual[group(one)]) for one in items]
    return [replace(item, language=own) for item, own in zip(items, found, strict=True)]


def _one_spelling(items: Sequence[StudyItem], column: str) -> list[StudyItem]:
    """Names that differ only as typing slips do take the commonest spelling."""
    changes: dict[str, dict[str, Any]] = {}
    for usual, *slips in variants(map(attrgetter(column), items)):
        log.warning("The %s %s is read as %r.", column, some(map(repr, slips)), usual)
        changes |= {slip: {column: usual} for slip in slips}
    return [replace(item, **changes.get(getattr(item, column), {})) for item in items]


def warn_of_leaks(study: Study, items: Iterable[StudyItem]) -> None:
    """A study may be older than the blinding, which its raters' pages then catch up on."""
    shown = [(item.text, blind(item.text)) for item in items if item.unit == "story"]
    if changed := sum(_words(text) != _words(now.text) for text, now in shown):
        log.warning(
            "Stories of %s that were stored with citations: %d. Raters no longer see these, "
            "but ratings given before may not have been blind.",
            study.name,
            changed,
        )
    doubts = [doubt for _, now in shown for doubt in now.doubts]
    if doubts and study.protocol.cited != "keep":
        log.warning(
            "Raters of %s see what may be citations: %s. If they are, create the study anew.",
            study.name,
            some(map(repr, doubts), 3),
        )


def _words(text: str) -> str:
    """Without the spacing and the closing rule that blinding tidies in any story."""
    return fold(text).rstrip("-*_=—─ ")
