"""From what a model or a judge said to a status. It needs no model, so a run can be rescored."""

import re
from dataclasses import replace
from functools import partial

from folkways.evaluation.judge import read_judgement
from folkways.evaluation.matching import gives_answer
from folkways.evaluation.records import Record, Run, Status
from folkways.grounding.citations import strip_citations
from folkways.models.choices import parse_choice
from folkways.models.mentions import fold, says

FINAL_ANSWER = re.compile(r"^\W*(?:final )?answer\W*?:[\s*_]*", re.IGNORECASE | re.MULTILINE)
OPENING = re.compile(r".+?(?:[.!?؟](?=\s)|[。！？\n]|(?=,? (?:which|because) ))")
LONGEST_OPENING = 20  # words; a longer first sentence is no short answer, but the way to one
NOT_YET = r"^\W*(?:<preambles>|1\.\Z)|<deliberations>|<doubts>|\bbut\b|[:?][*_]*\Z"
ONE_LETTER_WORD = re.compile(r"\b([AI]) [a-z]")


def grade(record: Record, run: Run) -> Record:
    """Read the reply afresh. Where none was kept, the record stands as it is."""
    if record.withheld or record.status in ("failed", "empty"):
        return record
    unread: Status = "truncated" if record.cut_off else "unparsed"
    if run.task == "choice":
        if (choice := _choice(record)) is None:
            return replace(record, choice=None, status=unread)
        # Options may repeat, and a model cannot tell two with the same text apart.
        right = record.options[choice] == record.options[record.answer or ""]
        return replace(record, choice=choice, status="right" if right else "wrong")
    if record.cut_off and (run.task == "judged" or not final_answer(record)):
        return replace(record, status=unread)
    if run.task == "short":
        answer = final_answer(record)
        if record.cut_off and len(answer.split()) > LONGEST_OPENING:
            return replace(record, status=unread)
        return replace(
            record, status="right" if gives_answer(answer, record.references) else "wrong"
        )
    if record.judgements:
        ratings = {
            name: read_judgement(name, said, cut_off=name in record.cut_judgements)
            for name, said in record.judgements.items()
        }
        scores = {name: rating for name, rating in ratings.items() if rating is not None}
        if len(scores) < len(ratings):
            was_cut = not scores.keys() >= set(record.cut_judgements)
            return replace(record, scores={}, status="truncated" if was_cut else "unparsed")
        return replace(record, scores=scores, status="scored")
    return replace(record, status="scored")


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
