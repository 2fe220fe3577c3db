"""Items from an evaluation run's stories, from a user's table, and from a table of gold items."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from folkways.cultures import CULTURE_ALIASES, Culture, Cultures
from folkways.cultures.languages import guess_language, require_language
from folkways.errors import InputError, unknown_name
from folkways.evaluation.items import draw
from folkways.evaluation.records import Record
from folkways.files import Row, read_table
from folkways.grounding.citations import MARK
from folkways.studies.model import StudyItem
from folkways.studies.protocol import Criterion, Protocol, Unit
from folkways.studies.scales import RANGE, Answer, Scale, lacks
from folkways.text import fold

log = logging.getLogger(__name__)

ALIASES = {"story": "text", "group": "culture", "strategy": "condition", **CULTURE_ALIASES}
ADDRESS = r"https?://(?:[^\s()<>]|\([^\s()]*\))*[\w/]"
LINK_TARGET = r"\(https?://(?:[^\s()]|\([^\s()]*\))*\)"
SOURCE_LIST = re.compile(
    r"\n[ #*_]*(?:sources?|references?|citations?|sumber|referensi|المصادر|المراجع|出典|参考文献"
    r"|参考资料|来源)[ *_]*(?:[:：][^\n]*)?(?:\n\s*(?:[-*•\[【\d]|http)[^\n]*)*\s*\Z",
    re.IGNORECASE,
)
TRACES = re.compile(
    rf" ?\(\[[^\[\]\n]*\]{LINK_TARGET}\)| ?\[\[?\d+\]?\]{LINK_TARGET}"  # ([site](...)), [1](...)
    r"| ?【[^【】\n]*†[^【】\n]*】| ?[\[(](?:source|evidence|cite|citation)s?:? ?\d[\d ,–-]*[\])]",
    re.IGNORECASE,
)
LINK = re.compile(rf"\[([^\[\]\n]*)\]{LINK_TARGET}")
BARE_ADDRESS = re.compile(rf" ?(?:\({ADDRESS}\)|<{ADDRESS}>|{ADDRESS})", re.ASCII)
EMPHASIS = re.compile(r"\*\*|^#{1,6} ", re.MULTILINE)


def blinded(text: str) -> str:
    """The text without what would give grounding away: marks, links and a list of sources."""
    text = SOURCE_LIST.sub("", "\n".join(text.splitlines()))
    text = BARE_ADDRESS.sub("", LINK.sub(r"\1", TRACES.sub("", text)))
    return EMPHASIS.sub("", MARK.sub("", text)).strip()


def story_items(records: Iterable[Record], cultures: Cultures) -> Iterator[StudyItem]:
    """Where runs overlap, as in the baseline of each, the first run's story is taken."""
    seen, blank = set(), Counter[str]()
    for record in records:
        key = (record.model, record.strategy, record.language, record.item)
        if record.cut_off or not (text := blinded(record.reply)):
            blank[record.strategy] += 1
        elif key not in seen:
            seen.add(key)
            culture = _culture_of(record, cultures)
            yield StudyItem(
                culture=culture.code,
                culture_name=culture.name,
                unit="story",
                text=text,
                language=record.language,
                condition=record.strategy,
                prompt=record.question,
                model=record.model,
                judge=record.scores,
            )
    for strategy, count in blank.items():
        log.warning("Stories of %s left out, as empty or not kept: %d.", strategy, count)


def _culture_of(record: Record, cultures: Cultures) -> Culture:
    """A name may stand for two cultures, so a code that opens the item's ID settles which."""
    coded = cultures.get(record.item.partition("/")[0])
    return coded if coded and coded.name == record.culture else cultures.require(record.culture)


def table_items(path: Path, protocol: Protocol, cultures: Cultures) -> Iterator[StudyItem]:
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
        yield replace(_item(row, unit, row.text("condition"), cultures), judge=judge)


def gold_items(
    path: Path, protocol: Protocol, among: Collection[StudyItem], cultures: Cultures
) -> Iterator[StudyItem]:
    """For each culture, the protocol's number of gold items that can hide `among` its others."""
    rows = read_table(path, required=["text", "culture"], aliases=ALIASES)
    offered = {
        (gold.culture, gold.text): gold for gold in (_gold(r, protocol, cultures) for r in rows)
    }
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
    answered = [criterion for criterion in protocol.criteria if not lacks(row, criterion.name)]
    if len({criterion.unit for criterion in answered}) != 1:
        columns = ", ".join(
            f"{criterion.name} ({criterion.unit})" for criterion in protocol.criteria
        )
        raise row.error(f"give the right answer for one unit's criteria. The columns: {columns}.")
    right = {criterion.name: _right_answers(row, criterion) for criterion in answered}
    return replace(_item(row, answered[0].unit, "gold", cultures), gold=right)


def _right_answers(row: Row, criterion: Criterion) -> tuple[Answer, ...]:
    text, scale = row.text(criterion.name), criterion.answers
    if RANGE.fullmatch(text) and set(span := Scale.parse(text).choices) <= set(scale.choices):
        return span
    return (scale.read(row, criterion.name),)


def _item(row: Row, unit: Unit, condition: str, cultures: Cultures) -> StudyItem:
    text, named = blinded(row.text("text")), row.text("culture")
    if not text:
        raise row.error("the text is nothing but citations.")
    try:
        culture = cultures.require(named)
        language = require_language(row.text("language", "") or guess_language(text))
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
