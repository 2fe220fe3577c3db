"""Evidence for a question with choices: the documents that name one of them.

A small model takes any text before its question as a hint. One that names a choice usually points
to the right one, while one that is merely on the subject misleads as often as it helps.
"""

from collections.abc import Callable, Iterable, Mapping
from statistics import median

from folkways.knowledge.documents import Hit
from folkways.knowledge.words import document_terms, keywords, query_terms

CANDIDATES = 20  # for each choice
LONGEST_NAME = 3  # keywords; a longer choice is a sentence, which no document repeats
VERDICTS = {"yes", "no", "neither", "true", "false", "acceptable", "unacceptable"}

# Tuned on BLEnD's dev split.
ASSERTION_LEAD = 0.1  # an assertion says what is usual, where a dataset's row may be an oddity
MARGIN = 0.08
MOST = 3


def are_verdicts(choices: Mapping[str, str], language: str) -> bool:
    """Whether most are like "Yes" and "No", which do not say what the question is about."""
    words = [keywords(choice, language) for choice in choices.values()]
    return 2 * sum(map(_is_verdict, words)) > len(words)


def are_names(choices: Mapping[str, str], language: str) -> bool:
    """Whether the choices are things that a document could name, such as dishes.

    A bare number names nothing: the "8" of an age would be found in "8 March".
    """
    words = [keywords(choice, language) for choice in choices.values()]
    if not words or any(map(_is_verdict, words)):
        return False
    lengths = (sum(not word.isdigit() for word in own) for own in words)
    return 0 < median(lengths) <= LONGEST_NAME


def naming_a_choice(
    choices: Mapping[str, str], language: str, search: Callable[[str], Iterable[Hit]]
) -> list[Hit]:
    """The few best documents, of those that `search` finds for a choice and that hold its words."""
    found = [
        hit
        for choice in choices.values()
        if (words := query_terms(choice, language))
        for hit in search(choice)
        if all(word & document_terms(hit.text, hit.language) for word in words)
    ]
    best: dict[str, Hit] = {}
    for hit in sorted(found, key=_merit, reverse=True):
        best.setdefault(hit.text, hit)
    leaders = list(best.values())[:MOST]
    return [hit for hit in leaders if _merit(hit) >= _merit(leaders[0]) - MARGIN]


def _is_verdict(words: list[str]) -> bool:
    return len(words) == 1 and words[0] in VERDICTS


def _merit(hit: Hit) -> float:
    return hit.score + ASSERTION_LEAD * (hit.kind == "assertion")
