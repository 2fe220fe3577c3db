"""All that one rater may see and do. Pages and spreadsheets are made from this alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from folkways.cultures import Culture, Cultures
from folkways.cultures.languages import in_script
from folkways.errors import InputError
from folkways.evaluation.benchmarks.base import in_prose
from folkways.studies.blinding import blind
from folkways.studies.model import Assignment, Rater
from folkways.studies.protocol import LONGEST_REASON, Criterion, Unit
from folkways.studies.scales import Answer
from folkways.studies.steps import steps_in
from folkways.studies.storage import StudyStore


@dataclass(frozen=True, kw_only=True)
class Card:
    """An item as its rater sees it: without its condition, its source or its gold answer."""

    number: int
    unit: Unit
    prompt: str
    text: str
    steps: Sequence[str]
    """A path's text, step by step."""
    language: str
    criteria: list[Criterion]
    """In this rater's words, with the culture filled in."""
    answers: Mapping[str, Answer]
    reason: str


class Questionnaire:
    """One rater's part of a study: the texts, the cards to rate, and the answers so far."""

    def __init__(self, store: StudyStore, rater: Rater, cultures: Cultures) -> None:
        self._store, self.rater = store, rater
        self.protocol = store.load(rater.study).protocol
        self._cultures = cultures

    def say(self, text: str, **fields: object) -> str:
        """One of the protocol's texts, for this rater. Any other braces in it stay as they are."""
        for name, value in {"culture": self._place(text), **fields}.items():
            text = text.replace(f"{{{name}}}", str(value))
        return text.strip()

    def word(self, name: str, **fields: object) -> str:
        """One of the pages' buttons or messages, in the study's language."""
        return self.say(self.protocol.wording[name], **fields)

    def enrol(self, *, eligible: bool) -> None:
        """Record the rater's consent, and whether every eligibility question got a yes."""
        self._store.enrol(self.rater, eligible=eligible)

    def progress(self) -> tuple[int, int, int | None]:
        """How many cards are rated, how many there are, and the number of the next one."""
        return self._store.progress(self.rater)

    def card(self, number: int) -> Card:
        """The card at this place in the rater's order, from 1."""
        return self._card(self._store.assignment(self.rater, number))

    def cards(self) -> list[Card]:
        """Every card, in the rater's order."""
        return [self._card(assignment) for assignment in self._store.assignments(self.rater)]

    def rate(self, card: Card, answers: Mapping[str, object], reason: str = "") -> None:
        """Store a card's answers over any earlier ones. An error is worded for the rater."""
        chosen = {}
        for criterion in card.criteria:
            choices = {str(choice): choice for choice in criterion.answers.choices}
            if (choice := choices.get(str(answers.get(criterion.name)))) is None:
                raise InputError(self.word("unanswered"))
            chosen[criterion.name] = choice
        reason = "\n".join(reason.splitlines()).strip()
        length = len(" ".join("".join(c for c in reason if c.isprintable() or c.isspace()).split()))
        if length < self.protocol.reason:
            raise InputError(self.word("short_reason", least=self.protocol.reason, length=length))
        if len(reason) > LONGEST_REASON:
            raise InputError(self.word("long_reason", most=LONGEST_REASON))
        self._store.rate(self.rater, card.number, chosen, reason)

    def _place(self, text: str) -> str:
        """The culture's name, in English where that is what the text was left in."""
        language, rater = self.protocol.language, self.rater
        if language == "en" or not in_script(text.replace("{culture}", ""), language):
            return in_prose(rater.culture_name)
        return self._cultures.name_in(Culture(rater.culture, rater.culture_name), language)

    def _worded(self, criterion: Criterion) -> Criterion:
        words = {part: self.say(getattr(criterion, part)) for part in ("question", "low", "high")}
        return criterion.model_copy(update=words)

    def _card(self, assignment: Assignment) -> Card:
        item = assignment.item
        return Card(
            number=assignment.number,
            unit=item.unit,
            prompt=item.prompt if item.unit == "story" else "",
            # Again, for a study that was made when less was removed.
            text=blind(item.text).text if item.unit == "story" else item.text,
            steps=(item.steps or steps_in(item.text, item.language)) if item.unit == "path" else (),
            language=item.language,
            criteria=list(map(self._worded, self.protocol.criteria_for(item.unit))),
            answers=assignment.answers,
            reason=assignment.reason,
        )
