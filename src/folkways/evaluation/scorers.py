"""From a reply to its score. A scorer sees only the record, so a run can be scored again."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Literal, Protocol, SupportsFloat

from folkways.errors import InputError
from folkways.evaluation.answers import gives_answer
from folkways.evaluation.patterns import holds
from folkways.evaluation.records import Record, Status, Task
from folkways.evaluation.wholes import with_parts
from folkways.grounding.citations import strip_citations
from folkways.grounding.conversation import text_of
from folkways.grounding.judge import YES_OR_NO, judge, read_rating, read_verdict
from folkways.models.calls import Caller
from folkways.models.choices import parse_choice
from folkways.models.mentions import fold, says
from folkways.resources import fill, toml_resource

Score = bool | float | Mapping[str, float] | Literal["truncated"] | None

ANSWER = (
    "answer|amsa|cavab|jawaban|respuesta|απάντηση|الإجابة|الجواب|جواب|پاسخ|উত্তৰ|መልስ|答案|답변|정답"
)
FINAL_ANSWER = re.compile(rf"^\W*(?:final )?(?:{ANSWER})\W*?[:：፦][\s*_]*", re.I | re.MULTILINE)
OPENING = re.compile(r".+?(?:[.!?؟](?=\s)|[。！？।።\n]|(?=,? (?:which|because) ))")
LONGEST_OPENING = 20  # words; a longer first sentence is no short answer, but the way to one
NOT_YET = r"^\W*(?:<preambles>|1\.\Z)|<deliberations>|<doubts>|\bbut\b|[:?][*_]*\Z"
ONE_LETTER_WORD = re.compile(r"\b([AI]) [a-z]")
JUDGE_TOKENS = 16
NO_TAGS = str.maketrans("<>", "‹›")


class Scorer(Protocol):
    """Any object whose `score` method says how good a reply is.

    One that gives numbers lists their names in an attribute `metrics`.
    """

    def score(self, record: Record) -> Score:
        """True or False for right or wrong, a number, or a number for each of `metrics`.

        None means that the reply holds no answer. Failed calls and empty replies never get here.
        """


class AnswerScorer:
    """A reply is right if it chooses the item's `answer`, matches its `expect`, or else says
    one of its `references`.
    """

    def score(self, record: Record) -> bool | None:
        if record.answer is not None:
            if record.choice is None:
                return None
            # Options may repeat, and a model cannot tell two with the same text apart.
            return record.options[record.choice] == record.options[record.answer]
        if record.expect:
            prose = strip_citations(record.reply).replace("*", "")  # bold would part its words
            found = holds(prose, record.expect, item=record.item)
            return None if record.cut_off and not found else found
        if not record.references:
            raise InputError(
                f"The item {record.item!r} has no answer and no references. Give it one of those, "
                "or give its benchmark a scorer."
            )
        answer = final_answer(record)
        if record.cut_off and not 0 < len(answer.split()) <= LONGEST_OPENING:
            return None
        return gives_answer(answer, record.references, record.language)


@dataclass(frozen=True)
class JudgeScorer:
    """A model rates each text. It is shown the text and its culture, never who wrote it or how."""

    metrics: tuple[str, ...]
    """The criteria, as `prompts/judge.toml` names them."""
    form: Literal["scale", "yes_or_no"]
    """From 1 to 10, or 1 for yes and 0 for no."""

    @property
    def shares(self) -> tuple[str, ...]:
        return self.metrics if self.form == "yes_or_no" else ()

    def ask_judge(self, records: Sequence[Record], caller: Caller) -> Iterator[Record]:
        """Each record with the judge's replies: one for each criterion, as in the graph paper."""
        asked = (self._prompt(record, name) for record in records for name in self.metrics)
        scored = tuple(YES_OR_NO.values()) if self.form == "yes_or_no" else ()
        outcomes = judge(caller, asked, scored=scored, cap=JUDGE_TOKENS)
        for record in records:
            own = dict(zip(self.metrics, islice(outcomes, len(self.metrics)), strict=True))
            said = {name: outcome.reply.text for name, outcome in own.items() if outcome.reply}
            cut = tuple(name for name, one in own.items() if one.reply and one.reply.is_cut_off)
            record = replace(record, judge=caller.model.name, judgements=said, cut_judgements=cut)
            if error := next((outcome.error for outcome in own.values() if outcome.error), None):
                record = replace(record, status="failed", error=f"The judge: {error}")
            yield record

    def score(self, record: Record) -> Score:
        """A whole text that no judge has rated has no scores, and is not at fault for that."""
        if record.cut_off and not record.messages:  # half a reply can be rated, unlike half a story
            return None
        scores = {}
        for name, said in record.judgements.items():
            if (rating := self._read(said, cut_off=name in record.cut_judgements)) is not None:
                scores[name] = rating
        if not scores.keys() >= set(record.cut_judgements):
            return "truncated"
        return scores if len(scores) == len(record.judgements) else None

    def _prompt(self, record: Record, criterion: str) -> str:
        prompts = toml_resource("prompts/judge.toml")
        # Citation marks would tell the judge that a story was grounded.
        text = strip_citations(record.reply).translate(NO_TAGS)
        turns = (f"{message['role']}: {text_of(message)}" for message in record.messages)
        return fill(
            prompts["reply" if record.messages else self.form],
            culture=record.culture,
            conversation="\n".join(turns).translate(NO_TAGS),
            text=text,
            criterion=fill(prompts[criterion], fact=" ".join(record.references)),
        )

    def _read(self, said: str, *, cut_off: bool) -> float | None:
        if self.form == "scale":
            return read_rating(said, cut_off=cut_off)
        if said.strip() in YES_OR_NO:  # the judge was offered no numbers, so this is no label
            return None
        verdict = read_verdict(said, YES_OR_NO, cut_off=cut_off)
        return None if verdict is None else float(verdict == "Yes")


class Grader:
    """Writes what a scorer says into records, and holds it to what it declared."""

    def __init__(self, scorer: Scorer, evidence_metrics: Sequence[str] = ()) -> None:
        self._scorer, self._evidence_metrics = scorer, evidence_metrics
        declared = getattr(scorer, "metrics", ())
        self.metrics: tuple[str, ...] = (declared,) if isinstance(declared, str) else (*declared,)
        self.shares: tuple[str, ...] = tuple(getattr(scorer, "shares", ()))
        self.ask_judge = getattr(scorer, "ask_judge", None)
        """If the scorer has this, records pass through it on their way to being scored."""
        if "accuracy" in self.metrics:
            raise InputError(
                "No metric may be named 'accuracy'. For that, declare none and give True or False."
            )
        if taken := set(self.metrics).intersection(evidence_metrics):
            raise InputError(f"The evidence has a score named {min(taken)!r}. Rename your metric.")

    def task(self, *, has_options: bool) -> Task:
        if self.ask_judge:
            return "judged"
        if self.metrics:
            return "completion"
        return "choice" if has_options else "short"

    def grade(self, record: Record) -> Record:
        """Read the reply afresh. Where none was kept, the record stands as it is."""
        if record.parts:
            return with_parts(record, [self.grade(part) for part in record.parts])
        if record.withheld or record.status in ("failed", "empty", "unasked"):
            return record
        if record.options:
            record = replace(record, choice=_choice(record))
        score = self._scorer.score(record)
        status: Status
        if score is None or score == "truncated":
            status, scores = "truncated" if score or record.cut_off else "unparsed", {}
        elif self.metrics:
            status, scores = "scored", self._numbers(score, record)
        elif score in (True, False):
            status, scores = "right" if score else "wrong", {}
        else:
            raise self._misfit(score, record, "True or False, unless it lists its `metrics`")
        kept = {name: n for name, n in record.scores.items() if name in self._evidence_metrics}
        return replace(record, status=status, scores=scores | kept)

    def _numbers(self, score: Score, record: Record) -> dict[str, float]:
        named = score if isinstance(score, Mapping) else {self.metrics[0]: score}
        numbers = {
            name: float(value)
            for name, value in named.items()
            if name in self.metrics and isinstance(value, SupportsFloat) and math.isfinite(value)
        }
        if len(numbers) < len(named) or (named is not score and len(self.metrics) > 1):
            raise self._misfit(score, record, f"finite numbers named {', '.join(self.metrics)}")
        return numbers

    def _misfit(self, score: object, record: Record, wanted: str) -> InputError:
        return InputError(
            f"{type(self._scorer).__name__} gave {score!r:.200} for the item {record.item!r}. "
            f"It must give {wanted}."
        )


def final_answer(record: Record) -> str:
    """What follows the last "Answer:", so that guesses made while reasoning earn nothing.

    Of a reply that was cut off, that is the first sentence there, if it is whole and answers.
    """
    answer = strip_citations(FINAL_ANSWER.split(record.reply)[-1]).strip()
    if not record.cut_off:
        return answer
    opening = whole[0].strip() if (whole := OPENING.match(answer)) else ""
    return "" if says(NOT_YET, fold(opening).lower()) else opening


def _choice(record: Record) -> str | None:
    written = partial(parse_choice, record.reply, record.options, cut_off=record.cut_off)
    if record.likelihoods and not (record.cut_off and written() is None):
        best = max(record.likelihoods, key=record.likelihoods.__getitem__)
        # A server scores the first token that looks like a label, even in "A good guess is C".
        whole_option = record.reply == record.options[best]
        if whole_option or best not in ONE_LETTER_WORD.findall(record.reply):
            return best
    return written()
