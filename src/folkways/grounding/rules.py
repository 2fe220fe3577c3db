"""Which of a user's own rules bear on a message. They are the documents of high trust."""

from collections.abc import Callable, Sequence

from folkways.cultures import Culture
from folkways.knowledge.base import KnowledgeBase
from folkways.knowledge.documents import Hit
from folkways.knowledge.words import Weighted

# These were chosen on the `dev` set of benchmarks/rules.py.
BEARS_ON = 0.46
ON_CUSTOMS = 0.18  # comes off that for a message that is surely about customs
MARGIN = 0.15  # behind the closest rule; one organisation's rules all share its setting
MOST_RULES = 3


def bearing_on(
    subject: Weighted,
    cultures: Sequence[Culture],
    kb: KnowledgeBase,
    *,
    about_customs: Callable[[Weighted], float],
    kinds: Sequence[str],
    sources: Sequence[str],
    languages: Sequence[str],
) -> list[Hit]:
    """The closest first. Each holds in one of the cultures, or is filed under none."""
    rules = kb.rules(subject, cultures, kinds=kinds, sources=sources, languages=languages)
    if not rules:
        return []
    least = max(BEARS_ON - ON_CUSTOMS * about_customs(subject), rules[0].score - MARGIN)
    return [rule for rule in rules[:MOST_RULES] if rule.score >= least]
