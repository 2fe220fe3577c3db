"""The question that comes first: is this about customs at all?"""

import math

from folkways.grounding.parts import Query
from folkways.grounding.trust import TrustedRetriever
from folkways.knowledge.documents import STATEMENT_KINDS

CLOSE = 0.58  # of the way from an unrelated text to the same one
SWAY = 12  # log-odds, for each unit of closeness beyond that
HOPELESS = 0.01


class CustomsGate:
    """Lets a message through if a small classifier finds that customs bear on it.

    Where it doubts, a very close document tips the scale: nothing in "I found a desk clock for my
    boss" speaks of customs, except to someone who knows that one. So does a document that names
    one of a quiz's options, or a user's own rule that bears on the message.
    """

    reads = ("threshold",)

    def passes(self, query: Query) -> bool:
        if query.question.story:  # `story` is only ever asked of a culture's daily life
            return True
        likely, threshold = query.intent.about_customs(query.subject), query.settings.threshold
        if HOPELESS < likely < threshold:
            odds = likely / (1 - likely) * math.exp(SWAY * max(_closeness(query) - CLOSE, 0))
            likely = odds / (1 + odds)
        search = TrustedRetriever()
        return likely >= threshold or bool(search.rules(query) or search.naming_a_choice(query))


def _closeness(query: Query) -> float:
    if (unrelated := query.intent.usual_cosine(query.subject)) is None:
        return 0
    hits = query.kb.search(
        query.subject, cultures=query.cultures, n=1, kinds=STATEMENT_KINDS, varied=False
    )
    return max(((hit.score - unrelated) / (1 - unrelated) for hit in hits), default=0)
