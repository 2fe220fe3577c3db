"""From ratings to findings. A study and a file take the same path."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from statistics import fmean
from typing import Any, TypeVar

import numpy as np

from folkways.errors import InputError, unknown_name
from folkways.stats import agreement, estimators
from folkways.stats.anova import FTest, mixed_anova
from folkways.stats.estimators import Estimate
from folkways.studies.model import RaterProgress, Status
from folkways.studies.ratings import Rating, identity
from folkways.studies.scales import WORDS, Scale, some
from folkways.text import fold

BASELINES = ("vanilla", "baseline", "base", "control")
"""A condition of one of these names is the baseline, unless the user names another."""
LEFT_OUT = (Status.UNFINISHED, Status.FAILED_GOLD, Status.INELIGIBLE, Status.NOT_STARTED)
INCOMPLETE = "incomplete"
"""In a file that gives no status, a rater with fewer ratings than another of the group."""
ENOUGH_RATERS = 5
"""With fewer, an interval speaks of these raters, and not of others like them."""

K = TypeVar("K", bound=Hashable)
Ratings = Sequence[Rating]

# Each group may number its raters from 1, and each condition may reuse an item's name.
_rater_of = attrgetter("group", "rater")
_text_of = attrgetter("group", "item", "condition", "model", "language")


@dataclass(frozen=True, kw_only=True)
class Scope:
    """The ratings behind a figure. A group of None stands for them all."""

    criterion: str
    group: str | None = None
    language: str | None = None
    model: str | None = None


@dataclass(frozen=True, kw_only=True)
class Mean(Scope):
    """A mean rating, or a share of yes from 0 to 1, with its 95% interval."""

    condition: str
    mean: float
    low: float | None
    high: float | None
    n: int
    raters: int
    shares: dict[str, float]
    """Of each answer, where they are words."""


@dataclass(frozen=True, kw_only=True)
class Lift(Scope):
    """A condition less the baseline, paired by rater and prompt, with its 95% interval."""

    condition: str
    baseline_mean: float
    difference: float
    low: float | None
    high: float | None
    lift: float | None
    """The difference as a share of the baseline's mean."""
    pairs: int


@dataclass(frozen=True, kw_only=True)
class Agreement(Scope):
    raters: int
    items: int
    matching: float | None
    kappa: float | None
    weighted_kappa: float | None
    alpha: float | None
    """Nominal for words, and interval for numbers."""
    pearson: float | None
    judge_pearson: float | None
    """Between the model judge and the raters' mean for an item."""


@dataclass(frozen=True, kw_only=True)
class AnovaRow(FTest):
    criterion: str
    raters: int


@dataclass(frozen=True, kw_only=True)
class RaterRow(RaterProgress):
    counted: bool


@dataclass(frozen=True, kw_only=True)
class Findings:
    """What an analysis finds. As JSON, this is the output of `study analyse`."""

    name: str
    simulated: bool
    baseline: str | None
    anova: list[AnovaRow]
    means: list[Mean]
    lifts: list[Lift]
    agreement: list[Agreement]
    raters: list[RaterRow]
    warnings: list[str]


def _prompt_of(rating: Rating) -> tuple[str, str]:
    """What pairs a rating with those of other conditions: the prompt, or else the item."""
    return rating.group, rating.prompt or rating.item


def analyse(
    name: str,
    ratings: Ratings,
    *,
    progress: Sequence[RaterProgress] = (),
    baseline: str | None = None,
    all_raters: bool = False,
) -> Findings:
    """Raters who failed the gold items or did not finish are listed, and count if `all_raters`."""
    progress = progress or list(_progress_in(ratings))
    kept = {_rater_of(one) for one in progress if all_raters or one.status not in LEFT_OUT}
    counted = [rating for rating in ratings if _rater_of(rating) in kept and not rating.gold_answer]
    if not counted:
        tally = Counter(one.status for one in progress)
        hint = " Add --all-raters to count them anyway." if ratings and not all_raters else ""
        raise InputError(
            f"{name} has no ratings to count. Its raters: "
            f"{', '.join(f'{n} {status}' for status, n in tally.items())}.{hint}"
        )
    active = set(map(_rater_of, counted))
    raters = [RaterRow(**vars(one), counted=_rater_of(one) in active) for one in progress]
    baseline = _baseline(counted, baseline)
    criteria = list(_grouped(counted, attrgetter("criterion")).values())
    warnings = list(_cautions(counted, raters))
    if not baseline and len({r.condition for r in counted if not isinstance(r.rating, str)}) > 1:
        warnings.append("No condition is the baseline, so there are no lifts. See --baseline.")
    return Findings(
        name=name,
        simulated=any(rating.simulated for rating in counted),
        baseline=baseline,
        anova=[row for own in criteria for row in _anova(own, warnings.append)],
        means=[row for own in criteria for row in _means(own)],
        lifts=[row for own in criteria for row in _lifts(own, baseline)],
        agreement=[row for own in criteria for row in _agreement(own)],
        raters=raters,
        warnings=list(dict.fromkeys(warnings)),
    )


def _grouped(ratings: Iterable[Rating], key: Callable[[Rating], K]) -> dict[K, list[Rating]]:
    groups = defaultdict(list)
    for rating in ratings:
        groups[key(rating)].append(rating)
    return dict(groups)


def _average(ratings: Ratings) -> float:
    return fmean([rating.value for rating in ratings])


def _progress_in(ratings: Ratings) -> Iterator[RaterProgress]:
    for members in _grouped(ratings, attrgetter("group")).values():
        raters = _grouped(members, _rater_of)
        most = max(map(len, raters.values()))
        for (group, rater), own in raters.items():
            status = own[0].rater_status or (Status.FINISHED if len(own) == most else INCOMPLETE)
            yield RaterProgress(
                rater=rater, group=group, status=status, rated=len(set(map(_text_of, own)))
            )


def _baseline(ratings: Ratings, named: str | None) -> str | None:
    conditions = dict.fromkeys(rating.condition for rating in ratings)
    if named is not None and named not in conditions:
        raise unknown_name("baseline", named, conditions)
    return named or next((name for name in conditions if fold(name) in BASELINES), None)


def _cautions(ratings: Ratings, raters: Sequence[RaterRow]) -> Iterator[str]:
    if any(rating.simulated for rating in ratings):
        yield "These ratings are simulated. They say nothing about what people think."
    for status, counted in dict.fromkeys((rater.status, rater.counted) for rater in raters):
        if status != Status.FINISHED:
            own = (one.rater for one in raters if (one.status, one.counted) == (status, counted))
            yield f"{'Counted, though' if counted else 'Not counted,'} {status}: {some(own)}."
    if repeats := len(ratings) - len(set(map(identity, ratings))):
        yield f"{repeats:,} ratings repeat a rater, item, condition and criterion. All are counted."
    groups = Counter(rater.rater for rater in raters)
    if shared := [name for name, count in groups.items() if count > 1]:
        yield f"A rater's name in several groups is taken for several people: {some(shared)}."


def _anova(ratings: Ratings, warn: Callable[[str], None]) -> Iterator[AnovaRow]:
    """On each rater's mean for a condition. It needs every condition from every rater."""
    criterion = ratings[0].criterion
    conditions = list(dict.fromkeys(rating.condition for rating in ratings))
    means, lacking = {}, []
    for rater, own in _grouped(ratings, _rater_of).items():
        cells = _grouped(own, attrgetter("condition"))
        if len(cells) == len(conditions):
            means[rater] = [_average(cells[condition]) for condition in conditions]
        else:
            lacking.append(rater[1])
    if lacking:
        warn(f"Left out of the ANOVA of {criterion}, for lack of a condition: {some(lacking)}.")
    tests = mixed_anova(list(means.values()), [group for group, _ in means]) if means else []
    if not tests and len(conditions) > 1:
        warn(f"No ANOVA of {criterion}: it needs two raters of one group in every condition.")
    if tests and len(means) < ENOUGH_RATERS:
        warn(f"An ANOVA of only {len(means)} raters is fragile. Trust the intervals more.")
    for test in tests:
        yield AnovaRow(**vars(test), criterion=criterion, raters=len(means))


def _scopes(ratings: Ratings, *facets: str) -> Iterator[tuple[dict[str, Any], Ratings]]:
    """The ratings split by the facets, in order; and all of them, if that made several parts."""
    parts = _grouped(ratings, lambda rating: tuple(getattr(rating, name) for name in facets))
    whole = {"criterion": ratings[0].criterion}
    for key in sorted(parts):
        yield whole | {name: v or None for name, v in zip(facets, key, strict=True)}, parts[key]
    if len(parts) > 1:
        yield whole, ratings


def _by_condition(ratings: Ratings) -> dict[str, list[Rating]]:
    """In one order, whichever a rater happened to meet first: a baseline, then by name."""
    groups = _grouped(ratings, attrgetter("condition"))
    order = sorted(groups, key=lambda name: (fold(name) not in BASELINES, name))
    return {name: groups[name] for name in order}


def _estimate(estimator: Callable[[list[str]], Estimate], ratings: Ratings) -> Estimate:
    """Ratings share prompts and share raters. Cluster by each, and take the wider interval."""

    def clustered(key: Callable[[Rating], object]) -> Estimate:
        return estimator([str(key(rating)) for rating in ratings])

    by_text = clustered(_prompt_of)
    if by_text.clusters < 2:
        by_text = clustered(_text_of)
    by_rater = clustered(_rater_of)
    if by_rater.clusters < ENOUGH_RATERS and by_text.clusters > 1:
        return by_text
    return max(by_text, by_rater, key=lambda one: (one.high or 0) - (one.low or 0))


def _means(ratings: Ratings) -> Iterator[Mean]:
    scale = Scale.parse(ratings[0].scale).choices if ratings[0].scale else ()
    given = {rating.rating for rating in ratings}
    words = WORDS if "unsure" in {*scale, *given} else WORDS[:2] if given & set(WORDS) else ()
    bounds = (float(scale[0]), float(scale[-1])) if scale and not words else estimators.UNBOUNDED
    estimator = estimators.proportion if words else partial(estimators.mean, bounds=bounds)
    for scope, part in _scopes(ratings, "group", "language", "model"):
        for condition, own in _by_condition(part).items():
            estimate = _estimate(partial(estimator, [rating.value for rating in own]), own)
            answers = Counter(rating.rating for rating in own)
            yield Mean(
                **scope,
                condition=condition,
                mean=estimate.mean,
                low=estimate.low,
                high=estimate.high,
                n=len(own),
                raters=len(set(map(_rater_of, own))),
                shares={word: answers[word] / len(own) for word in words},
            )


def _lifts(ratings: Ratings, baseline: str | None) -> Iterator[Lift]:
    """Paired by rater and prompt, or by rater alone where the conditions share no prompt."""
    for scope, part in _scopes(ratings, "group", "language", "model"):
        conditions = _by_condition(part)
        before = conditions.pop(baseline or "", [])
        for condition, after in conditions.items():
            by_prompt = _pairs(before, after, _same_prompt)
            if not (pairs := by_prompt or _pairs(before, after, _rater_of)):
                continue
            base = fmean([_average(old) for old, _ in pairs])
            changes = partial(
                estimators.mean, [_average(new) - _average(old) for old, new in pairs]
            )
            firsts = [new[0] for _, new in pairs]
            change = _estimate(changes, firsts) if by_prompt else changes(range(len(pairs)))
            yield Lift(
                **scope,
                condition=condition,
                baseline_mean=base,
                difference=change.mean,
                low=change.low,
                high=change.high,
                lift=change.mean / base if base > 0 else None,
                pairs=len(pairs),
            )


def _same_prompt(rating: Rating) -> Hashable:
    return rating.rater, _prompt_of(rating), rating.model, rating.language


def _pairs(
    before: Ratings, after: Ratings, key: Callable[[Rating], K]
) -> list[tuple[Ratings, Ratings]]:
    old, new = _grouped(before, key), _grouped(after, key)
    return [(old[cell], new[cell]) for cell in new if cell in old]


def _agreement(ratings: Ratings) -> Iterator[Agreement]:
    in_words = isinstance(ratings[0].rating, str)
    for scope, part in _scopes(ratings, "group", "language"):
        rows = {rater: row for row, rater in enumerate(dict.fromkeys(map(_rater_of, part)))}
        texts = list(_grouped(part, _text_of).values())
        table = np.full((len(rows), len(texts)), np.nan)
        for column, own in enumerate(texts):
            for rater, said in _grouped(own, _rater_of).items():
                answer = WORDS.index(str(said[-1].rating)) if in_words else _average(said)
                table[rows[rater], column] = answer
        judged = [
            (own[0].judge_rating, _average(own)) for own in texts if own[0].judge_rating is not None
        ]
        yield Agreement(
            **scope,
            raters=len(rows),
            items=len(texts),
            matching=agreement.matching(table),
            kappa=agreement.cohen_kappa(table),
            weighted_kappa=None if in_words else agreement.weighted_kappa(table),
            alpha=agreement.krippendorff_alpha(table, nominal=in_words),
            pearson=None if in_words else agreement.pearson(table),
            judge_pearson=agreement.pearson(np.array(judged, dtype=float).T) if judged else None,
        )
