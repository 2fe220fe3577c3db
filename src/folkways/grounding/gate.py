"""The question that comes first: is this about customs at all?"""

import math

from folkways.grounding.parts import Query
from folkways.grounding.trust import TrustedRetriever
from folkways.knowledge.documents import STATEMENT_KINDS

CLOSE = 0.58  # of the way from an unrelated text to the same one; a document here tips nothing
GOOD_MATCH = 0.68  # on the same scale; it lets through a probability of 0.2
SWAY = 18  # log-odds, for each unit of closeness above or below that
HOPELESS, SURE = 0.01, 0.95  # probabilities past which the classifier decides alone


class CustomsGate:
    """Lets a message through if a small classifier finds that customs bear on it.

    Where it doubts, the closest document tips the scale either way: nothing in "I found a desk
    clock for my boss" speaks of customs, except to someone who knows that one. A document that
    names one of a quiz's options opens the gate, as does a user's own rule on the message.
    """

    reads = ("threshold",)

    def passes(self, query: Query) -> bool:
        if query.question.story:  # `story` is only ever asked of a culture's daily life
            return True
        likely = query.intent.about_customs(query.subject)
        if HOPELESS < likely < SURE:
            odds = likely / (1 - likely) * math.exp(SWAY * (_closeness(query) - CLOSE))
            likely = odds / (1 + odds)
        return likely >= query.settings.threshold or bool(
            query.rules or TrustedRetriever().naming_a_choice(query)
        )


def _closeness(query: Query) -> float:
    if (unrelated := query.intent.usual_cosine(query.subject)) is None:
        return CLOSE
    hits = query.kb.search(
        query.subject, cultures=query.cultures, n=1, kinds=STATEMENT_KINDS, varied=False
    )
    closeness = max(((hit.score - unrelated) / (1 - unrelated) for hit in hits), default=CLOSE)
    # Embedders seldom know a local term, and an open question has several answers, none very close.
    if query.is_open or query.intent.has_local_term(next(iter(query.subject)), query.cultures):
        return max(closeness, GOOD_MATCH)
    return max(closeness, CLOSE) if query.web else closeness  # the web may have a closer one
