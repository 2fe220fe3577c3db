"""Reading graphs: our own exports, the graph paper's workbooks, or any head-relation-tail table."""

import logging
import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast, get_args

from folkways.cultures import CULTURE_ALIASES, Culture, Cultures
from folkways.cultures.languages import guess_language, in_script, require_language
from folkways.errors import InputError
from folkways.files import Row, read_table
from folkways.graph.exchange.recipes import imported_recipe
from folkways.graph.growth import add_assertion
from folkways.graph.model import RELATIONS, Assertion, Edge, Graph, Merge, Reject, Step, Verdict
from folkways.text import normalised

log = logging.getLogger(__name__)
T = TypeVar("T")

ALIASES = {"event": "head", "knowledge": "tail", "location": "culture", **CULTURE_ALIASES}
NO_SUBTOPIC = "general"
LAST_ROUND = 2**31 - 1
STEPS: dict[str, Step] = {step: step for step in get_args(Step)}
SPELLINGS = {relation.lower(): relation for relation in RELATIONS}


def read_graphs(
    path: Path, cultures: Cultures, *, culture: Culture | None = None, language: str | None = None
) -> list[Graph]:
    """An unnamed graph for each culture and language in the file.

    `culture` and `language` are those of rows that state none. Given a culture, the rows of any
    other are passed over.
    """
    rows: dict[str, list[Row]] = defaultdict(list)
    named: dict[str, Culture] = {}
    passed_over: Counter[str] = Counter()
    language = language and require_language(language)
    for row in read_table(path, required=Edge._fields, aliases=ALIASES):
        own = _culture(row, cultures, culture)
        if culture and own.code != culture.code:
            passed_over[own.name] += 1
            continue
        named.setdefault(own.code, own)
        rows[own.code].append(row)
    others = ", ".join(f"{count:,} of {name}" for name, count in passed_over.items())
    if culture and others:
        if not rows:
            raise InputError(
                f"{path} has no rows of {culture.name}, only {others}. Leave out --culture."
            )
        log.warning("Passed over the rows of other cultures: %s.", others)
    graphs = [
        graph for code in rows for graph in _graphs(rows[code], named[code], language, cultures)
    ]
    if not any(graph.assertions for graph in graphs):
        reasons = Counter(reject.reason for graph in graphs for reject in graph.rejects)
        why = ", ".join(f"{count:,} {reason}" for reason, count in reasons.items()) or "no rows"
        raise InputError(f"{path} holds no usable assertion ({why}), so nothing was imported.")
    return [graph for graph in graphs if graph.assertions]


def _graphs(
    rows: Sequence[Row], culture: Culture, language: str | None, cultures: Cultures
) -> list[Graph]:
    """One culture's graphs. A row that states no language joins those that state its likely one."""
    unstated = [row for row in rows if not _language(row)]
    language = language or _likely_language(unstated, cultures.language(culture))
    readers: dict[str, _GraphReader] = {}
    for row in rows:
        if (own := _language(row) or language) not in readers:
            readers[own] = _GraphReader(culture, own)
        readers[own].add(row)
    return [reader.finish() for reader in readers.values()]


class _GraphReader:
    """One graph, as its rows arrive."""

    def __init__(self, culture: Culture, language: str) -> None:
        self._graph = Graph("", culture, language)
        self._assertions: dict[Edge, Assertion] = {}
        self._spellings: dict[str, str] = {}
        self._merges: list[tuple[int, Merge]] = []
        self._rejects: list[tuple[int, Reject]] = []
        self._unusable: list[tuple[Row, Reject]] = []

    def add(self, row: Row) -> None:
        assertion = _assertion(row)
        head, tail = self._spelling(assertion.head), self._spelling(assertion.tail)
        assertion = replace(assertion, head=head, tail=tail)
        for number, merge in _attached(row, "merges", Merge):
            if not math.isfinite(merge.score):
                raise row.error(f"a merge's score should be a number, but is {merge.score}.")
            self._merges.append((number, merge))
        for number, reject in _attached(row, "rejects", Reject):
            if not 0 <= reject.round <= LAST_ROUND:
                raise row.error("a reject's round should be a whole number from 0.")
            self._rejects.append((number, reject))
        if recipe := _parsed(row, "recipe", dict[str, Any]):
            self._graph.recipe = recipe
        verdict = _parsed(row, "verdict", Verdict)
        if vetoes := _parsed(row, "vetoes", tuple[str, ...]):
            self._graph.vetoes[assertion.edge] = vetoes
        if reason := self._admit(assertion):
            reject = Reject(reason, " → ".join(assertion.edge), assertion.subtopic, assertion.round)
            self._unusable.append((row, reject))
        if verdict and assertion.edge in self._assertions:
            self._graph.verdicts.setdefault(assertion.edge, verdict)

    def _spelling(self, action: str) -> str:
        """The first of the spellings that look alike: a stray no-break space must cut no path."""
        look = normalised("NFC", " ".join(action.split()))
        return self._spellings.setdefault(look, action)

    def _admit(self, assertion: Assertion) -> str | None:
        """Keep the assertion, or say why not."""
        if _relation(assertion.head) or _relation(assertion.tail):
            return "relation as action"
        if assertion.head == assertion.tail:
            return "self-loop"
        return None if add_assertion(self._assertions, assertion) else "duplicate"

    def finish(self) -> Graph:
        graph = self._graph
        graph.assertions = list(self._assertions.values())
        graph.recipe = imported_recipe(graph)
        graph.merges = _in_order(self._merges)
        graph.rejects = _in_order(self._rejects) + [reject for _, reject in self._unusable]
        if self._unusable:
            reasons = Counter(reject.reason for _, reject in self._unusable)
            log.warning(
                "Rejected rows of %s: %s. The first is %s.",
                graph.culture.name,
                ", ".join(f"{count:,} {reason}" for reason, count in reasons.items()),
                self._unusable[0][0].where,
            )
        return graph


def _assertion(row: Row) -> Assertion:
    if not (relation := _relation(row.text("relation"))):
        raise row.error(
            f"{row.text('relation')[:40]!r} is not a relation. Use one of {', '.join(RELATIONS)}."
        )
    if not (step := STEPS.get(row.text("step", "initial").lower())):
        raise row.error(f"{row.text('step')[:40]!r} is not a step. Use one of {', '.join(STEPS)}.")
    round_ = row.number_in("round", 0)
    if round_ % 1 or not 0 <= round_ <= LAST_ROUND:
        raise row.error(f"'round' should be a whole number from 0, but is {row.text('round')!r}.")
    return Assertion(
        _action(row, "head"),
        relation,
        _action(row, "tail"),
        row.text("subtopic", NO_SUBTOPIC),
        topic=row.text("topic", ""),
        round=int(round_),
        step=step,
        model=row.text("model", ""),
        reply=row.text("reply", ""),
        also_in=_parsed(row, "also_in", tuple[str, ...]) or (),
    )


def _action(row: Row, column: str) -> str:
    if isinstance(row.get(column), list | dict | bool):
        raise row.error(f"{column!r} should be text, but is {row.text(column)[:40]}.")
    return row.text(column)


def _relation(text: str) -> str | None:
    """The relation that a cell names, however it is spelt: `xNext`, `x_next`, `[XNEXT]`."""
    return SPELLINGS.get(re.sub(r"[\W_]", "", text).lower())


def _culture(row: Row, cultures: Cultures, default: Culture | None) -> Culture:
    if not (label := row.text("culture", "")):
        if row.sheet and len(named := cultures.resolve(row.sheet)) == 1:
            return named[0]
        if default:
            return default
        raise row.error("no culture is named. Give --culture, or add a column 'culture'.")
    try:
        return cultures.require(label)
    except InputError as error:
        # A people that another workspace defined travels with its graph.
        is_slug = label == label.lower() and re.fullmatch(r"[\w-]+", label)
        if is_slug and (name := row.text("culture_name", "")):
            return Culture(label, name, row.text("culture_parent", "") or None)
        raise row.error(str(error)) from error


def _language(row: Row) -> str:
    label = row.text("language", "")
    try:
        return label and require_language(label)
    except InputError as error:
        raise row.error(str(error)) from error


def _likely_language(rows: Sequence[Row], cultures_own: str) -> str:
    """English, unless the script or the culture's own language shows otherwise."""
    sample = " ".join(f"{row.text('head')}. {row.text('tail')}." for row in rows[:200])
    guess = guess_language(sample)
    is_credible = guess == cultures_own or not in_script(sample, "en")
    return guess if is_credible else "en"


def _attached(row: Row, column: str, kind: type[T]) -> Iterator[tuple[int, T]]:
    """The merges or rejects that are attached to a row, each with its place among the graph's."""
    for entry in _parsed(row, column, list[dict[str, Any]]) or ():
        yield _valid(entry.get("number", 0), int, row, column), _valid(entry, kind, row, column)


def _in_order(numbered: list[tuple[int, T]]) -> list[T]:
    return [item for _, item in sorted(numbered, key=lambda pair: pair[0])]


def _parsed(row: Row, column: str, kind: type[T]) -> T | None:
    if row.get(column) in (None, "", "[]", []):
        return None
    return _valid(row.nested(column), kind, row, column)


def _valid(value: Any, kind: type[T], row: Row, column: str) -> T:
    from pydantic import ValidationError

    try:
        checked: T = _adapter(cast(Hashable, kind)).validate_python(value)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join([column, *map(str, first["loc"])])
        raise row.error(f"{field!r} is not as export writes it: {first['msg']}.") from error
    return checked


@cache
def _adapter(kind: Any) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(kind)
