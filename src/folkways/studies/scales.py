"""What a rater may answer, and how an answer is read from a cell."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from folkways.errors import InputError, unknown_name
from folkways.files import Row
from folkways.text import fold

Answer = str | float
"""`yes`, `no`, `unsure`, or a number."""

WORDS = ("yes", "no", "unsure")
SPELLINGS = {word: word for word in WORDS} | {
    "y": "yes",
    "true": "yes",
    "n": "no",
    "false": "no",
    "not sure": "unsure",
    "?": "unsure",
}
RANGE = re.compile(r"(-?\d{1,3}) ?(?:to|\.\.|[-–]) ?(-?\d{1,3})")
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}
ERRORS_SHOWN = 5


@dataclass(frozen=True)
class Scale:
    choices: tuple[Answer, ...]

    @classmethod
    def parse(cls, text: str) -> "Scale":
        """From `yes/no`, `yes/no/unsure`, or a range of whole numbers such as `1 to 10`."""
        spelt = fold(text)
        if (words := tuple(re.split(r" ?[/-] ?", spelt))) in (WORDS[:2], WORDS):
            return cls(words)
        if (ends := RANGE.fullmatch(spelt)) and int(ends[1]) < int(ends[2]):
            return cls(tuple(range(int(ends[1]), int(ends[2]) + 1)))
        raise InputError(
            f"{text[:40]!r} is no scale. Write yes/no, yes/no/unsure, or a range such as '1 to 10'."
        )

    @property
    def numeric(self) -> bool:
        """Whether the answers are numbers."""
        return self.choices[0] not in WORDS

    def __str__(self) -> str:
        if self.numeric:
            return f"{self.choices[0]} to {self.choices[-1]}"
        return "/".join(map(str, self.choices))

    def read(
        self, row: Row, column: str, *, whole: bool = True, spellings: Mapping[str, str] = {}
    ) -> Answer:
        """The cell's answer, which must lie on the scale; or between its points, unless `whole`."""
        try:
            answer = read_answer(row, column, spellings)
        except InputError:
            answer = ""
        if not self.numeric and answer in (0, 1):
            answer = "yes" if answer else "no"
        if answer in self.choices:
            return self.choices[self.choices.index(answer)]
        if not whole and self._spans(answer):
            return answer
        raise row.error(f"the {column} {row.text(column)[:40]!r} is not on the scale {self}.")

    def _spans(self, answer: Answer) -> bool:
        if not self.numeric or isinstance(answer, str):
            return False
        return float(self.choices[0]) <= answer <= float(self.choices[-1])


def read_answer(row: Row, column: str, spellings: Mapping[str, str] = {}) -> Answer:
    """The cell's word or number, where no scale is known."""
    text = label_key(row.text(column))
    return spellings.get(text) or SPELLINGS.get(text) or row.number_in(column)


def lacks(row: Row, column: str) -> bool:
    """Whether the cell is blank, or says so as spreadsheets do."""
    return fold(row.text(column, "")) in MISSING


def label_key(name: str) -> str:
    """What is left of a typed name without case, width, spacing and a closing full stop."""
    return fold(name).removesuffix(".")


def variants(names: Iterable[str]) -> list[list[str]]:
    """The spellings of each name that has more than one, with the commonest first."""
    alike = defaultdict(list)
    for name, _ in Counter(names).most_common():
        alike[label_key(name)].append(name)
    return [own for own in alike.values() if len(own) > 1]


def baseline_among(conditions: Collection[str], named: str) -> str:
    """The condition that a user named, as the conditions spell it."""
    if not (alike := [one for one in conditions if label_key(one) == label_key(named)]):
        raise unknown_name("baseline", named, conditions)
    return named if named in alike else alike[0]


class RowErrors:
    """Gathers a file's bad rows, so that one message names them and not only the first."""

    def __init__(self) -> None:
        self._problems: list[str] = []

    @contextmanager
    def noted(self) -> Iterator[None]:
        """Note an error in the block, and go on."""
        try:
            yield
        except InputError as problem:
            self._problems.append(str(problem))

    def check(self, outcome: str) -> None:
        """Raise one error for all that were noted, ending with the `outcome`."""
        if self._problems:
            more = len(self._problems) - ERRORS_SHOWN
            rest = [f"{more:,} more rows are refused."] if more > 0 else []
            raise InputError(" ".join([*self._problems[:ERRORS_SHOWN], *rest, outcome]))


def some(names: Iterable[str], shown: int = 8) -> str:
    """The first few names, for a message."""
    listed = list(names)
    more = f" and {len(listed) - shown:,} more" if len(listed) > shown else ""
    return ", ".join(listed[:shown]) + more
