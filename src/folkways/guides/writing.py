"""Asking a model for statements, a few situations to a request, and reading what it wrote."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from folkways.cultures import Cultures
from folkways.cultures.languages import in_script, language_name
from folkways.cultures.wording import TAKES_THE
from folkways.cultures.words import key_of, split
from folkways.errors import InputError
from folkways.files import read_table
from folkways.guides.asking import cells_of, described, lines_of, request_for, wording
from folkways.guides.model import TYPES, Guide, LeftOut, Statement, situation_key
from folkways.knowledge.sources.source import tidy
from folkways.knowledge.words import stop_words
from folkways.models.chat import Reply, Request
from folkways.models.replies import UnreadableReply
from folkways.resources import resource

log = logging.getLogger(__name__)

SITUATIONS_PER_CALL = 5  # their statements fit the 4,096 tokens at which many servers stop
TOKENS_EACH = 65
LONGEST_STATEMENT = 500  # characters
TERM_BREAK = re.compile(r"[;,；，、،؛]")

_TYPES = {spelling: name for name in TYPES for spelling in (name, name[0])}
_HEADING = re.compile(r"[#\s]*(?:situation\W*)?(\d{0,3})(?!\d)[\s.):-]*([^(:]*)", re.IGNORECASE)
_ENDED = re.compile(r"""[.!?。！？؟।።။۔]["'”’»」)]*$""")
_NONE = {"", "none", "n a"}


def situations(wanted: Iterable[str] = ()) -> dict[str, str]:
    """These situations, or all that are listed, each with what it covers."""
    rows = read_table(resource("situations.tsv"), required=["situation"])
    listed = {tidy(row.text("situation")): tidy(row.text("covers", "")) for row in rows}
    by_key = {situation_key(name): name for name in listed}
    chosen = set()
    for name in map(tidy, wanted):
        if not situation_key(name):
            raise InputError(f"{name!r} names no situation. Give one such as 'weddings'.")
        if situation_key(name) not in by_key:
            log.info("%r is not a listed situation, so it is asked for as you wrote it.", name)
            by_key[situation_key(name)], listed[name] = name, ""
        chosen.add(by_key[situation_key(name)])
    return {name: covers for name, covers in listed.items() if name in chosen or not chosen}


def read_page(reply: Reply) -> Reply:
    """Pass a reply that has a statement, or that has only headings because its writer is unsure."""
    lines, _ = lines_of(reply)
    headings = sum(line.startswith("#") for line in lines)
    if not any(map(_typed, lines)) and (not headings or len(lines) > 2 * headings):
        raise UnreadableReply("The reply has no line of the form type|statement|cue|cue.")
    return reply


@dataclass(frozen=True)
class Chapter:
    """The situations of a guide that one request asks for."""

    guide: Guide
    situations: Mapping[str, str]
    cultures: Cultures

    def request(
        self, count: int, *, temperature: float | None, max_tokens: int | None, sample: int
    ) -> Request:
        headings = (
            f"# {number} {name}" + (f" ({covers})" if covers else "")
            for number, (name, covers) in enumerate(self.situations.items(), 1)
        )
        fields = {
            "culture": described(self.guide.culture, self.cultures),
            "opening": self._opening,
            "language": language_name(self.guide.language),
            "count": count,
            "situations": "\n".join(headings),
        }
        return request_for(
            "write", fields, temperature=temperature, max_tokens=max_tokens, sample=sample
        )

    def read(self, reply: Reply, model: str, left_out: list[LeftOut]) -> list[Statement]:
        """The reply's statements. Whatever else it holds is added to `left_out`."""
        lines, cut = lines_of(reply)
        ordinary = frozenset(re.findall(r"\b[a-z]+\b", reply.text))
        situation = only = next(iter(self.situations)) if len(self.situations) == 1 else None
        statements = []
        for line in lines:
            if not (cells := _typed(line)):
                if "|" not in line and ((named := self._heading(line)) or line.startswith("#")):
                    situation = named or only
                else:
                    left_out.append(LeftOut("malformed", line))
                continue
            if (fault := self._fault(cells)) or not situation:
                left_out.append(LeftOut(fault or "unknown situation", line))
                continue
            type_, clause, *cues = cells[:4]
            terms = self._terms(";".join(cells[4:]), clause, left_out)
            text = self._sentence(clause, ordinary - {term.lower() for term in terms})
            statements.append(
                Statement(
                    text, situation, type_, tuple(dict.fromkeys(cues)), terms, model, "unchecked"
                )
            )
        left_out += cut
        return statements

    @cached_property
    def _opening(self) -> str:
        culture, language = self.guide.culture, self.guide.language
        place = self.cultures.name_in(culture, language)
        if language == "en" and TAKES_THE.search(place):
            place = f"the {place}"
        elif language == "en" and not culture.code.isupper():  # a people, or a faith
            place = f"{self.cultures.adjective(culture)} culture"
        openings = wording("opening")
        opening = openings.get(language) or openings.get("other", "{place}: ")
        return str(opening).replace("{place}", place)

    def _sentence(self, clause: str, ordinary: frozenset[str]) -> str:
        """The clause after the opening that names its culture, unless it names that itself."""
        clause, opening = clause.lstrip(".… "), self._opening
        if not _ENDED.search(clause):
            clause += "。" if opening[-1] in "、，" else "."
        # Mid-sentence, a name may be part of something else, like the Tour de France.
        if clause.lower().startswith(opening.lower()) or any(
            one.culture.code == self.guide.culture.code and not (one.demonym or one.city)
            for one in self.cultures.mentions(clause)
            if len(before := clause[: one.start].split()) < 3 or before[-1] == "in"
        ):
            return clause[0].upper() + clause[1:]
        first, space, rest = clause.partition(" ")
        # A capital stays wherever the word could be a name.
        is_small = first.lower() in stop_words(self.guide.language) - {"may"}
        is_ordinary = is_small or (first.lower() in ordinary and not rest[:1].isupper())
        lower = is_ordinary and first.istitle() and not opening.endswith(": ")
        return opening + (first.lower() if lower else first) + space + rest

    def _heading(self, line: str) -> str | None:
        """The situation that a line names, or else numbers: a model may translate the name."""
        number, name = _HEADING.match(line).groups()  # type: ignore[union-attr]
        names = list(self.situations)
        for own in names:
            if situation_key(own) in (situation_key(name), situation_key(line)):
                return own
        is_numbered = line.startswith("#") and 1 <= int(number or 0) <= len(names)
        return names[int(number) - 1] if is_numbered else None

    def _fault(self, cells: Sequence[str]) -> str | None:
        clause, cues, example = cells[1], cells[2:4], wording("example")
        if not key_of(clause) or len(clause) > LONGEST_STATEMENT:
            return "malformed"
        if sum(key_of(cue) not in _NONE for cue in cues) < 2:
            return "without two cues"
        if not in_script(clause, self.guide.language):
            return "wrong script"
        if f"|{clause}|" in example and self.guide.culture.name not in wording("write_rules"):
            return "copied from the example"
        return None

    def _terms(self, cell: str, clause: str, left_out: list[LeftOut]) -> tuple[str, ...]:
        """Those that the statement has, as it spells them."""
        terms = []
        common = stop_words(self.guide.language) | {key_of(self.guide.culture.name)}
        for term in TERM_BREAK.split(cell):
            if key_of(term) in _NONE or key_of(term) in common:
                continue
            if spelt := spelling_in(clause, term):
                terms.append(spelt)
            else:
                left_out.append(LeftOut("term not in its statement", term.strip()))
        return tuple(dict.fromkeys(terms))


def chapters(guide: Guide, wanted: Mapping[str, str], cultures: Cultures) -> Iterator[Chapter]:
    remaining = iter(wanted.items())
    while some := dict(islice(remaining, SITUATIONS_PER_CALL)):
        yield Chapter(guide, some, cultures)


def spelling_in(text: str, term: str) -> str | None:
    """The term as the text has it, whatever its case and accents, if the text has it."""
    words, wanted = split(text), [word.key for word in split(term)]
    for start in range(len(words) if wanted else 0):
        run = words[start : start + len(wanted)]
        if [word.key for word in run] == wanted:
            return text[run[0].start : run[-1].end]
    # Korean and Arabic join small words to a name.
    return term.strip() if wanted and not term.isascii() and term.strip() in text else None


def _typed(line: str) -> list[str] | None:
    """The cells of a line that begins with a type, which is then spelt out."""
    first, *rest = cells_of(line)
    type_ = _TYPES.get(first.lower().strip("[]():. "))
    return [type_, *rest] if type_ and rest else None
