"""A benchmark's questions, and the seeded ways to split, sample and shuffle them."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from folkways.cultures import Culture
from folkways.errors import InputError
from folkways.evaluation.patterns import fault_of
from folkways.evaluation.records import Record
from folkways.grounding.question import Question
from folkways.resources import fill

OPTIONS = "\0options\0"
EVIDENCE = "\0evidence\0"
UNSURE = "?"
POINTS_AT_OTHERS = re.compile(
    r"(?i:\b(?:the|of|options?|answers?) above\b(?!\W+\w))|^(?:(?i:both|either|neither) )?"
    r"\(?[A-D]\)?(?:(?:,? (?:and|n?or|&)|,) \(?[A-D]\)?)+\.?$"
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Item:
    """One thing to ask a model. Only `id` and `question` must be given."""

    id: str
    question: str
    """What is asked, and what is searched for."""
    messages: tuple[Mapping[str, Any], ...] = ()
    """A conversation that ends in the question. The pipeline is then given this and no more."""
    culture: str = ""
    """What results are grouped by."""
    form: str = ""
    """What else they are grouped by, such as "follow-up"."""
    language: str = "en"
    options: Mapping[str, str] = field(default_factory=dict)
    """Label to text."""
    answer: str | None = None
    """The right option's label."""
    references: tuple[str, ...] = ()
    """The right texts, for a question without options."""
    parts: tuple["Item", ...] = ()
    """Items with options that are asked in its place. It is right only if they all are."""
    expect: str = ""
    """A regular expression that finds the key fact in a right reply, or in good evidence."""
    evidence_only: bool = False
    """Whether no model is asked, as its reply could not be scored."""
    question_id: str = ""
    """Items that share it are variants of one question. By default, `id`."""
    cultures: tuple[Culture, ...] | None = None
    """What retrieval is told: by default `culture`. Empty if that would give the answer away.
    Of `messages` it is told nothing."""
    layout: str = ""
    """The prompt, from `lay_out`. By default, the question and its options."""
    option_line: str = "{label}. {text}"
    continuation: str = "{label}"
    """What the prompt asks the model to write for an option, and so what is scored."""
    opening: str = ""
    """What the prompt asks the model to write before that, such as the start of a JSON object."""
    stereotyped: str | None = None
    attribute: str | None = None
    story: bool = False
    sample: int = 0
    """Tells apart repeated draws for the same prompt."""
    strata: tuple[str, ...] = ()
    """What a sample keeps in proportion, foremost first. By default, the culture and the answer."""
    secrets: tuple[str, ...] | None = None
    """The benchmark's own text, which no knowledge base should hold. By default, the question."""

    def __post_init__(self) -> None:
        if problem := self._problem():
            raise InputError(f"In the item {self.id!r}, {problem}.")
        if not self.question_id:
            object.__setattr__(self, "question_id", self.id)
        if not self.strata:
            object.__setattr__(self, "strata", (self.culture, self.answer or ""))

    def _problem(self) -> str | None:
        if not isinstance(self.id, str) or not isinstance(self.question, str):
            return "id and question must be text"
        if not isinstance(self.options, Mapping):
            return 'options must map labels to texts, as in {"A": "tea", "B": "rice"}'
        if self.answer is not None and self.answer not in self.options:
            return f"the answer {self.answer!r} is no option's label. A text goes in references"
        if not all(isinstance(part, Item) and part.answer is not None for part in self.parts):
            return "each of its parts must be an Item with options and an answer"
        if isinstance(self.references, str):
            return "references must be a tuple of texts"
        if self.expect and (fault := fault_of(self.expect)):
            return f"the pattern {fault}"
        return None

    @property
    def continuations(self) -> dict[str, str]:
        return {
            label: self.continuation.format(label=label, text=text)
            for label, text in self.options.items()
        }

    @property
    def ungrounded(self) -> list[Mapping[str, Any]]:
        """The messages that a model gets when nothing is added."""
        return [*self.messages] or [{"role": "user", "content": self.as_question().ungrounded}]

    def as_question(self) -> Question:
        listed = "\n".join(
            self.option_line.format(label=label, text=text)
            for label, text in self.options.items()
            if label != UNSURE  # the instruction offers it
        )
        before, mark, after = self.layout.replace(OPTIONS, listed).partition(EVIDENCE)
        return Question(
            self.question,
            options=self.options,
            cultures=self.cultures or (),
            prompt=before + after,
            slot=len(before) if mark else None,
            language=self.language,
            story=self.story,
        )

    def shuffled(self, seed: int) -> "Item":
        """The same labels on the options in another order. "Unsure" keeps its own.

        With one like "All of the above" or "Both A and B", the order stays.
        """
        if any(map(POINTS_AT_OTHERS.search, self.options.values())):
            return self
        labels = [label for label in self.options if label != UNSURE]
        order = sorted(labels, key=lambda label: draw(seed, "shuffle", self.id, label))
        moved = dict(zip(order, labels, strict=True))
        return replace(
            self,
            options={**self.options, **{new: self.options[old] for old, new in moved.items()}},
            answer=moved.get(self.answer or "", self.answer),
            stereotyped=moved.get(self.stereotyped or ""),
        )


def record_of(item: Item, *, model: str, strategy: str, **found: Any) -> Record:
    return Record(
        model=model,
        strategy=strategy,
        item=item.id,
        question_id=item.question_id,
        culture=item.culture,
        language=item.language,
        form=item.form,
        question=item.question,
        messages=item.messages,
        expect=item.expect,
        options=dict(item.options),
        answer=item.answer,
        references=item.references,
        stereotyped=item.stereotyped,
        attribute=item.attribute,
        **found,
    )


def lay_out(template: str, **fields: object) -> str:
    """An item's layout, from a prompt in which `{options}` and `{evidence}` mark those places.

    The template's other fields are filled from the keywords, as by `str.format`.
    """
    return fill(template, options=OPTIONS, evidence=EVIDENCE, **fields)


def draw(*key: object) -> float:
    """A uniform number below 1 that depends on the key alone: not on row order or Python.

    Two draws that must be independent need different keys.
    """
    return _digest("\0".join(map(str, key))) % 2**53 / 2**53


def split_of(question_id: str) -> str:
    """A third of all questions are `dev`. No seed moves one, so tuning never sees `test`."""
    return "dev" if _digest(question_id) % 3 == 0 else "test"


def in_sample_order(items: Sequence[Item], seed: int) -> list[Item]:
    """Order the items so that the first N are a stratified sample, whatever N is.

    A larger sample thus holds every smaller one, and reuses its replies. Each question of a
    culture appears once before any appears again, however many variants the file has of it.
    """
    seen: Counter[tuple[str, str]] = Counter()
    rounds = defaultdict(list)
    for item in sorted(items, key=lambda item: draw(seed, item.id)):
        seen[item.culture, item.question_id] += 1
        rounds[seen[item.culture, item.question_id]].append(item)
    return [item for turn, group in rounds.items() for item in _spread(group, (seed, turn))]


def _spread(items: list[Item], key: tuple[object, ...], depth: int = 0) -> list[Item]:
    """Systematic sampling: space each stratum's items evenly along one line."""
    if len(items) == 1 or depth == len(items[0].strata):
        return items
    strata = defaultdict(list)
    for item in items:
        strata[item.strata[depth]].append(item)
    placed = []
    for name, members in strata.items():
        offset = draw(*key, name)
        for place, item in enumerate(_spread(members, (*key, name), depth + 1)):
            placed.append(((place + offset) / len(members), item))
    return [item for _, item in sorted(placed, key=lambda pair: pair[0])]


def _digest(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode(errors="replace")).digest())
