"""From ranked candidates to the few documents that go into a prompt."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from folkways.grounding.parts import Query, Selector
from folkways.grounding.trace import Dropped
from folkways.knowledge.documents import Hit
from folkways.knowledge.policy import Policy
from folkways.models.limits import estimate_tokens
from folkways.registry import checked
from folkways.text import fold

TOKENS_AROUND_A_DOCUMENT = 6
OPEN_MARGIN, BROAD_MARGIN = 3, 2  # times the usual, where one piece is seldom the whole answer
VERDICT_RISE = 0.25  # added to the floor: beside a note on something else, a model leans to "Yes"
SPARE_DROPS = 40  # how far past `n` to look, when documents keep being dropped
SPARE_CANDIDATES = 100  # the same, for a selector that reads them all before it decides


@dataclass
class Selection:
    """Each retrieved document is either evidence or dropped."""

    retrieved: list[Hit] = field(default_factory=list)
    evidence: list[Hit] = field(default_factory=list)
    dropped: list[Dropped] = field(default_factory=list)


def select(
    query: Query,
    candidates: Iterable[Hit],
    selector: Selector,
    policy: Policy,
    admits: Callable[[Hit], bool],
) -> Selection:
    """Choose the evidence. Whatever the selector, it is screened, fits, and is accounted for.

    A hit that `admits` turns away is treated as if it did not exist.
    """
    settings, chosen = query.settings, Selection()
    undecided: list[Hit] = []

    def screened() -> Iterator[Hit]:
        for hit in islice(filter(admits, candidates), 2 * settings.n + SPARE_CANDIDATES):
            chosen.retrieved.append(hit)
            if stereotype := _screened_out(hit, query, policy):
                chosen.dropped.append(stereotype)
            else:
                undecided.append(hit)
                yield hit
            if len(chosen.dropped) >= settings.n + SPARE_DROPS:
                return

    for choice in checked(selector.select(query, screened()), (Hit, Dropped), selector):
        hit, drop = (choice.hit, choice) if isinstance(choice, Dropped) else (choice, None)
        if hit in undecided:
            undecided.remove(hit)
        elif admits(hit):  # the selector's own find, or one that it has rewritten
            chosen.retrieved.append(hit)
            drop = drop or _screened_out(hit, query, policy)
        else:
            continue
        if drop := drop or _over_budget(hit, chosen.evidence, query):
            chosen.dropped.append(drop)
        else:
            chosen.evidence.append(hit)
    chosen.dropped += [Dropped(hit, "surplus") for hit in undecided]
    return chosen


@dataclass(frozen=True)
class BestFirst:
    """Takes candidates in their order, up to `n`. As it stands, it is the papers' top n."""

    distinct: bool = False
    """Whether to pass over a document that says nothing new."""
    backfill: bool = False
    """Whether one that does not fit leaves its place to a later one."""

    reads = ("floor", "step", "margin", "paths")

    def select(self, query: Query, candidates: Iterator[Hit]) -> Iterator[Hit | Dropped]:
        evidence: list[Hit] = []
        places = query.settings.n
        while places and (hit := next(candidates, None)):
            paths = sum(kept.kind == "path" for kept in evidence)
            if hit.kind == "path" and paths == query.settings.paths:
                continue
            if weak := _weak(hit, evidence, query):
                yield weak
                places -= 1
            elif self.distinct and _statements([hit]) <= _statements(evidence):
                yield Dropped(hit, "duplicate")
            elif too_long := _over_budget(hit, evidence, query):
                yield too_long
                places -= not self.backfill
            else:
                yield hit
                evidence.append(hit)
                places -= 1


def _screened_out(hit: Hit, query: Query, policy: Policy) -> Dropped | None:
    if not query.settings.screened:
        return None
    in_context = replace(hit, cultures=hit.cultures or query.cultures)  # for who "they" are
    objection = policy.objection_to_hit(in_context, query.settings.kind)
    return Dropped(hit, "stereotype", objection.detail) if objection else None


def _weak(hit: Hit, evidence: Sequence[Hit], query: Query) -> Dropped | None:
    if hit.trust == "high" and hit in query.rules:
        return None
    # Each side of a comparison has its own best, and a user's rule is no measure of the rest.
    rivals = [
        kept.score for kept in evidence if kept.trust != "high" and _same_side(kept, hit, query)
    ]
    width = OPEN_MARGIN if query.is_open else BROAD_MARGIN if query.is_broad else 1
    rise = query.settings.step * len(rivals) if width == 1 else 0
    if query.settings.by_choice and query.is_yes_or_no:
        rise = max(rise, VERDICT_RISE)
    if hit.score < (floor := query.settings.floor + rise):
        return Dropped(hit, "weak", f"scores {hit.score:.2f}, under the floor of {floor:g}")
    if hit.score < (best := max(rivals, default=hit.score)) - width * query.settings.margin:
        return Dropped(hit, "weak", f"scores {hit.score:.2f}, far behind the best at {best:.2f}")
    return None


def _same_side(one: Hit, other: Hit, query: Query) -> bool:
    sides = [set(hit.cultures).intersection(query.cultures) for hit in (one, other)]
    return not all(sides) or not sides[0].isdisjoint(sides[1])


def _over_budget(hit: Hit, evidence: Sequence[Hit], query: Query) -> Dropped | None:
    size, left = _size(hit), query.tokens - sum(map(_size, evidence))
    if size <= left:
        return None
    return Dropped(hit, "budget", f"needs about {size} tokens, and {max(left, 0):.0f} are left")


def _size(hit: Hit) -> int:
    return estimate_tokens(hit.text) + TOKENS_AROUND_A_DOCUMENT


def _statements(hits: Iterable[Hit]) -> set[str]:
    """What they say: a path says the same as its steps."""
    return {fold(text) for hit in hits for text in hit.steps or [hit.text]}
