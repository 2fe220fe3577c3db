"""The two controls of a multiple-choice run, which show where a gain comes from.

If `wrong-culture` gains as much as `auto`, any text before the question would do. If
`evidence-only` scores as high, the model adds nothing to the search.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from folkways.cultures import Culture
from folkways.errors import InputError
from folkways.evaluation.items import Item, draw
from folkways.evaluation.records import EVIDENCE_ONLY, WRONG_CULTURE, Record, Run
from folkways.evaluation.solver import Solver
from folkways.grounding.intent import Intent
from folkways.grounding.question import Question
from folkways.grounding.strategies import Strategy
from folkways.grounding.trace import Trace
from folkways.knowledge.base import KnowledgeBase
from folkways.knowledge.documents import STATEMENT_KINDS, Hit
from folkways.knowledge.words import document_terms, query_terms
from folkways.models.calls import Caller, Outcome
from folkways.models.chat import Reply

FEWEST_STAND_INS = 4  # with fewer, a near neighbour would stand in too often
GUESS = "Guess: "


class Controls:
    """Those of one run. For each of its items, another country stands in for the right one.

    That is one of the run's own where possible, so that as much is known of it.
    """

    def __init__(self, items: Sequence[Item], kb: KnowledgeBase, seed: int) -> None:
        if not all(item.options and not item.messages for item in items):
            raise InputError("--controls is for multiple-choice questions. Leave it out here.")
        self._kb, self._seed = kb, seed
        self._own = {item.id: self._countries(item) for item in items}
        asked = set().union(*self._own.values())
        self._pool = list(self._with_documents(sorted(asked)))
        if (lacking := FEWEST_STAND_INS - len(self._pool)) > 0:
            others = (code for code in self._best_documented() if code not in asked)
            self._pool += islice(self._with_documents(others), lacking)

    def solvers(self, model: Caller | None) -> list[Solver]:
        auto = Strategy.parse("auto")
        # The web would find the right answer, whatever country it was told.
        wrong = replace(auto, label=WRONG_CULTURE, fallback=None)
        alone = replace(auto, label=EVIDENCE_ONLY)
        return [WrongCulture(model, wrong, self), EvidenceOnly(model, alone)]

    def stand_in(self, item: Item) -> tuple[Culture, ...]:
        """None for a question that has no culture, and so gets no evidence from `auto`."""
        if not (own := self._own[item.id]):
            return ()
        if not (others := [one for one in self._pool if one.code not in own]):
            raise InputError(
                f"--controls needs another country's documents to stand in for {item.culture}'s, "
                "and the workspace has none. Add some, or use the bundled guides."
            )
        return (min(others, key=lambda one: draw(self._seed, item.question_id, one.code)),)

    def _countries(self, item: Item) -> set[str]:
        cultures = item.cultures or Intent(self._kb, web=False).cultures(item.as_question())
        return {culture.country for culture in cultures}

    def _best_documented(self) -> list[str]:
        """Countries by the workspace's own documents on them, and then by lot."""
        own = (one for one in self._kb.documents() if one.kind in STATEMENT_KINDS)
        sizes = Counter(culture.country for one in own for culture in one.cultures)
        codes = {*sizes, *(guide.culture.country for guide in self._kb.bundle.guides)}
        return sorted(codes, key=lambda code: (-sizes[code], draw(self._seed, code)))

    def _with_documents(self, codes: Iterable[str]) -> Iterator[Culture]:
        for code in filter(str.isupper, codes):  # a group of countries may hold the question's
            country = self._kb.cultures.get(code)
            if country and any(one.kind in STATEMENT_KINDS for one in self._kb.holdings(country)):
                yield country


@dataclass(frozen=True)
class WrongCulture(Solver):
    controls: Controls

    def question(self, item: Item) -> Question:
        return replace(item.as_question(), cultures=self.controls.stand_in(item))


class EvidenceOnly(Solver):
    """Its model is never called, and says only how much evidence fits."""

    def troubles(self, record: Record, run: Run) -> Iterator[str]:
        if record.reply.startswith(GUESS):
            yield f"Guesses of {EVIDENCE_ONLY}, as the evidence named no option"

    def answer(self, items: Sequence[Item], traces: Iterator[Trace], run: Run) -> Iterator[Record]:
        for item, trace in zip(items, traces, strict=True):
            support = _support(item, trace.evidence)
            most = max(support.values())
            best = [label for label in support if support[label] == most]
            label = min(best, key=lambda one: draw(run.settings["seed"], "guess", item.id, one))
            text = f"{GUESS}({label})" if len(best) == len(support) else f"({label})"
            reply = Reply(text, input_tokens=0, output_tokens=0, cost=0.0)
            yield self._record(item, trace, Outcome(key="", reply=reply))


def _support(item: Item, evidence: Sequence[Hit]) -> dict[str, tuple[int, list[bool], float]]:
    """For each option: how many pieces name it, how early, and how much of it they have at all."""
    pieces = [document_terms(hit.text, hit.language) for hit in evidence]
    support = {}
    for label, option in item.options.items():
        words = query_terms(option, item.language)
        shares = [sum(bool(word & piece) for word in words) / (len(words) or 1) for piece in pieces]
        named = [share == 1 for share in shares]
        support[label] = sum(named), named, sum(shares)
    return support
