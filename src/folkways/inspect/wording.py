"""Telling a sample's own lines from those that a task's template puts around them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from folkways.grounding.intent.subject import QUESTION_MARK
from folkways.grounding.question import OPTION_LABEL
from folkways.knowledge.words import words

END_OF_EXAMPLE = re.compile(
    r"""
    ^\(?A[.)]\s.*\n (?:\(?[B-Z][.)]\s.*\n)++ \s*+.+\n  # options and an answer, in any language,
    (?=\s*+(?s:.+?)^\(?A[.)]\s)                        # before a question with its own options
    | ^A(?:nswer)?:.+\n (?=\s*Q(?:uestion)?:)
    """,
    re.MULTILINE | re.VERBOSE,
)


class Parts(NamedTuple):
    asked: str
    """The sample's question, with any story and any labelled options."""
    setting: str
    """The template's other lines. No choice is among them, since one may name a country."""


def split(message: str, given: str, metadata: object, choices: Sequence[str]) -> Parts:
    """`given` is the sample's input, which the message holds."""
    before, _, after = message.partition(given)
    (*above, opening), (closing, *below) = before.split("\n"), after.split("\n")
    stories = list(_stories(metadata))

    def tells(line: str) -> bool:
        return any(story in line for story in stories) and not _offers(line, choices)

    # Further above the input, a question or an option would be an example's.
    nearest = next(filter(str.strip, reversed(above)), "")
    leads_in = QUESTION_MARK.fullmatch(nearest.rstrip()[-1:])
    lead = [line for line in above if tells(line) or (leads_in and line == nearest)]
    rest = [line for line in below if tells(line) or QUESTION_MARK.search(line) or _is_option(line)]
    question = _last_question("\n".join([opening + given + closing, *rest]))
    others = (line for line in above + below if line not in lead and line not in rest)
    return Parts(
        asked="\n".join([*lead, question]),
        setting="\n".join(line for line in others if not _offers(line, choices)).strip(),
    )


def _is_option(line: str) -> bool:
    return bool(OPTION_LABEL.match(line.lstrip()))


def _offers(line: str, choices: Sequence[str]) -> bool:
    """Whether it is an option, a line of one of the choices, or all of them in a row."""
    is_listed = any(line.strip("-*• ") in choice.splitlines() for choice in choices)
    holds_all = bool(choices) and all(choice in line for choice in choices)
    return _is_option(line) or is_listed or holds_all


def _stories(value: object) -> Iterator[str]:
    """The metadata's lines at any depth, but for labels such as "A", which any template holds."""
    if isinstance(value, str):
        yield from (line.strip() for line in value.splitlines() if len(list(words(line))) > 2)
    elif isinstance(value, Mapping | list | tuple):
        for inner in value.values() if isinstance(value, Mapping) else value:
            yield from _stories(inner)


def _last_question(text: str) -> str:
    """Without the worked examples, but with any paragraphs that introduce them."""
    if not (ends := list(END_OF_EXAMPLE.finditer(text))):
        return text
    preface, _, _first_question = text[: ends[0].start()].rstrip().rpartition("\n\n")
    return f"{preface}\n{text[ends[-1].end() :].strip()}".strip()
