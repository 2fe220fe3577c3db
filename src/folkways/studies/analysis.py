"""From ratings to findings. A study and a file take the same path."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from operator import attrgetter
from statistics import fmean
from typing import Any, TypeVar

import numpy as np

from folkways.errors import InputError
from folkways.stats import agreement, crossed
from folkways.stats.anova import mixed_anova
from folkways.stats.estimators import UNBOUNDED, Bounds
from folkways.studies.findings import Agreement, AnovaRow, Findings, Lift, Mean, RaterRow, Unpaired
from folkways.studies.model import RaterProgress, Status
from folkways.studies.pairing import FACETS, Pair, paired, prompt_of, without_accidents
from folkways.studies.ratings import Rating, Ratings, grouped, identity
from folkways.studies.scales import WORDS, Scale, baseline_among, some
from folkways.text import fold

BASELINES = ("vanilla", "baseline", "base", "control")
"""A condition of one of these names is the baseline, unless the user names another."""
LEFT_OUT = set(Status) - {Status.FINISHED}
INCOMPLETE = "incomplete"
"""In a file that gives no status, a rater with fewer ratings than another of the group."""
ENOUGH_RATERS = 5
"""With fewer, an ANOVA is fragile and an interval is wide."""
CAVEATS = {
    "one rater": "An interval from one rater says nothing of other raters",
    "one item": "An interval from one item or prompt says nothing of others",
    "one rater and one item": "One rater and one item or prompt give no interval",
}

Row = TypeVar("Row", Rating, Pair)

# Each group may number its raters from 1, and each condition may reuse an item's name.
_rater_of = attrgetter("group", "rater")
_text_of = attrgetter("group", "item", "condition", "model", "language")


def analyse(
    name: str,
    ratings: Ratings,
    *,
    progress: Sequence[RaterProgress] = (),
    baseline: str | None = None,
    all_raters: bool = False,
) -> Findings:
    """Raters who failed gold, did not finish or were revoked count only with `all_raters`."""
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
    criteria = list(grouped(counted, attrgetter("criterion")).values())
    warnings = list(_cautions(counted, raters))
    if any(_rater_of(rating) not in kept for rating in ratings if not rating.gold_answer):
        warnings.append("--all-raters counts the ratings of those who were left out.")
    if not baseline and len({r.condition for r in counted if not isinstance(r.rating, str)}) > 1:
        warnings.append("No condition is the baseline, so there are no lifts. See --baseline.")
    anova = [row for own in criteria for row in _anova(own, warnings.append)]
    tidy = list(map(without_accidents, criteria))
    means = [row for own in tidy for row in _means(own)]
    lifts: list[Lift] = []
    unpaired: list[Unpaired] = []
    for own in criteria:
        pairs = _pairs(own, baseline) if baseline else {}
        lifts += _lifts(own, pairs)
        unpaired += (lost := list(_unpaired(own, pairs, baseline)))
        warnings += _pairing_cautions(pairs, lost)
    warnings += _interval_cautions(means, lifts, counted)
    return Findings(
        name=name,
        simulated=any(rating.simulated for rating in counted),
        baseline=baseline,
        anova=anova,
        means=means,
        lifts=lifts,
        unpaired=unpaired,
        agreement=[row for own in tidy for row in _agreement(own)],
        raters=raters,
        warnings=list(dict.fromkeys(warnings)),
    )


def _average(ratings: Ratings) -> float:
    return fmean([rating.value for rating in ratings])


def _progress_in(ratings: Ratings) -> Iterator[RaterProgress]:
    for members in grouped(ratings, attrgetter("group")).values():
        raters = grouped(members, _rater_of)
        most = max(map(len, raters.values()))
        for (group, rater), own in raters.items():
            status = own[0].rater_status or (Status.FINISHED if len(own) == most else INCOMPLETE)
            yield RaterProgress(
                rater=rater, group=group, status=status, rated=len(set(map(_text_of, own)))
            )


def _baseline(ratings: Ratings, named: str | None) -> str | None:
    conditions = dict.fromkeys(rating.condition for rating in ratings)
    if named is not None:
        return baseline_among(conditions, named)
    return next((name for name in conditions if fold(name) in BASELINES), None)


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
    for rater, own in grouped(ratings, _rater_of).items():
        cells = grouped(own, attrgetter("condition"))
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


def _scopes(
    criterion: str, rows: Sequence[Row], *facets: str
) -> Iterator[tuple[dict[str, Any], Sequence[Row]]]:
    """The rows split by the facets, in order; and all of them, if that made several parts."""
    parts = grouped(rows, lambda row: tuple(getattr(row, name) for name in facets))
    whole = {"criterion": criterion}
    for key in sorted(parts):
        yield whole | {name: v or None for name, v in zip(facets, key, strict=True)}, parts[key]
    if len(parts) > 1:
        yield whole, rows


def _by_condition(ratings: Ratings) -> dict[str, list[Rating]]:
    """In one order, whichever a rater happened to meet first: a baseline, then by name."""
    groups = grouped(ratings, attrgetter("condition"))
    order = sorted(groups, key=lambda name: (fold(name) not in BASELINES, name))
    return {name: groups[name] for name in order}


def _scale_of(ratings: Ratings) -> tuple[float, Bounds]:
    """The step between one criterion's answers, and their ends if those are known."""
    if isinstance(ratings[0].rating, str):
        return 1, (0, 1)
    given = np.unique(np.round([rating.value for rating in ratings], 6))
    step = float(np.diff(given).min(initial=1))
    if "" in (scales := {rating.scale for rating in ratings}):
        return step, UNBOUNDED
    points = [float(point) for scale in scales for point in Scale.parse(scale).choices]
    return step, (min(points), max(points))


def _sample(cells: Sequence[Ratings]) -> crossed.Sample:
    """Each cell weighs the same. A prompt's texts are one item, unless it is the only prompt."""
    ratings = [rating for cell in cells for rating in cell]
    prompts = list(map(prompt_of, ratings))
    return crossed.Sample(
        values=[rating.value for rating in ratings],
        raters=list(map(_rater_of, ratings)),
        items=prompts if len(set(prompts)) > 1 else list(map(_text_of, ratings)),
        weights=[1 / len(cell) for cell in cells for _ in cell],
    )


def _means(ratings: Ratings) -> Iterator[Mean]:
    scale = Scale.parse(ratings[0].scale).choices if ratings[0].scale else ()
    given = {rating.rating for rating in ratings}
    words = WORDS if "unsure" in {*scale, *given} else WORDS[:2] if given & set(WORDS) else ()
    step, bounds = _scale_of(ratings)
    for scope, part in _scopes(ratings[0].criterion, ratings, "group", *FACETS):
        for condition, own in _by_condition(part).items():
            sample = _sample([[rating] for rating in own])
            found = (
                crossed.share(sample) if words else crossed.mean(sample, step=step, bounds=bounds)
            )
            answers = Counter(rating.rating for rating in own)
            yield Mean(
                **scope,
                condition=condition,
                mean=found.centre,
                low=found.low,
                high=found.high,
                n=len(own),
                raters=len(set(sample.raters)),
                shares={word: answers[word] / len(own) for word in words},
                caveat=found.caveat,
            )


def _pairs(ratings: Ratings, baseline: str) -> dict[str, list[Pair]]:
    """For each condition but the baseline, its pairs in every group."""
    pairs: dict[str, list[Pair]] = {name: [] for name in _by_condition(ratings) if name != baseline}
    for members in grouped(ratings, attrgetter("group")).values():
        conditions = _by_condition(members)
        before = conditions.pop(baseline, [])
        for condition, after in conditions.items():
            pairs[condition] += paired(before, after)
    return pairs


def _lifts(ratings: Ratings, pairs: dict[str, list[Pair]]) -> Iterator[Lift]:
    step, bounds = _scale_of(ratings)
    every = [pair for own in pairs.values() for pair in own]
    for scope, part in _scopes(ratings[0].criterion, every, "group", *FACETS):
        for condition in pairs:
            if not (own := [pair for pair in part if pair.after[0].condition == condition]):
                continue
            before, after = _sample([p.before for p in own]), _sample([p.after for p in own])
            change = crossed.difference(before, after, step=step, bounds=bounds)
            yield Lift(
                **scope,
                condition=condition,
                baseline_mean=before.mean,
                difference=change.centre,
                low=change.low,
                high=change.high,
                lift=change.centre / before.mean if before.mean > 0 else None,
                pairs=len(own),
                caveat=change.caveat,
            )


def _unpaired(
    ratings: Ratings, pairs: dict[str, list[Pair]], baseline: str | None
) -> Iterator[Unpaired]:
    for condition, own in pairs.items():
        left = Counter(one.group for one in ratings if one.condition in (condition, baseline))
        for pair in own:
            left[pair.group] -= len(pair.before) + len(pair.after)
        for group, n in sorted((+left).items()):
            yield Unpaired(criterion=ratings[0].criterion, group=group, condition=condition, n=n)


def _pairing_cautions(pairs: dict[str, list[Pair]], unpaired: Sequence[Unpaired]) -> Iterator[str]:
    for column, (condition, own) in product(FACETS, pairs.items()):
        if groups := some(sorted({pair.group for pair in own if pair.differs_in(column)})):
            yield (
                f"Texts of {condition} are paired with the baseline's although their {column} "
                f"differs, which may be part of the lift: {groups}."
            )
    if unpaired:
        places = some(f"{row.n:,} for {row.condition} in {row.group}" for row in unpaired)
        yield (
            f"Ratings left out of the lifts of {unpaired[0].criterion}, because their rater rated "
            f"no counterpart in the other condition: {places}."
        )


def _interval_cautions(
    means: Sequence[Mean], lifts: Sequence[Lift], ratings: Ratings
) -> Iterator[str]:
    rows: list[Mean | Lift] = [*means, *lifts]
    for caveat, meaning in CAVEATS.items():
        groups = (row.group or "all groups together" for row in rows if row.caveat == caveat)
        if places := some(dict.fromkeys(groups)):
            yield f"{meaning}: {places}."
    if few := dict.fromkeys(r.group for r in means if r.group and 1 < r.raters < ENOUGH_RATERS):
        yield (
            f"Intervals allow for other raters, so they are wide with fewer than {ENOUGH_RATERS}, "
            f"however many items were rated: {some(few)}."
        )
    if any(not rating.scale and not isinstance(rating.rating, str) for rating in ratings):
        yield "The scale is not known, so an interval may pass its ends. See --scale."


def _agreement(ratings: Ratings) -> Iterator[Agreement]:
    in_words = isinstance(ratings[0].rating, str)
    for scope, part in _scopes(ratings[0].criterion, ratings, "group", "language"):
        rows = {rater: row for row, rater in enumerate(dict.fromkeys(map(_rater_of, part)))}
        texts = list(grouped(part, _text_of).values())
        table = np.full((len(rows), len(texts)), np.nan)
        for column, own in enumerate(texts):
            for rater, said in grouped(own, _rater_of).items():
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
