"""Which of several runs' models and strategies are the same, and what to call the others."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from folkways.evaluation.joining.run import Origin
from folkways.evaluation.joining.settings import UNTAGGED, Setting, Setup, disputed

OF_RETRIEVAL = {Setting("kb"), Setting("embedder")}


@dataclass(frozen=True, kw_only=True)
class Condition:
    """One model under one strategy, in the runs that agree on it."""

    model: str
    strategy: str
    runs: tuple[str, ...]
    """Its records are read from the first."""
    setup: Setup
    answers: Mapping[str, bytes]
    """By shared item."""

    def rivals(self, other: "Condition") -> bool:
        return (self.model, self.strategy) == (other.model, other.strategy)

    def repeats(self, other: "Condition") -> bool:
        """Whether it is the other over again: the same prompts, replies and scores.

        One that merely came out the same, from other knowledge or another draw, is a finding.
        """
        decisive = {*OF_RETRIEVAL, Setting("judge")}
        if self.setup.get(Setting("scoring", self.model)) != "likelihood":
            decisive.add(Setting("temperature"))
        if not self.rivals(other) or decisive.intersection(disputed(self.setup, other.setup)):
            return False
        both = self.answers.keys() & other.answers.keys()
        if not both:
            return all(one.name in UNTAGGED for one in disputed(self.setup, other.setup))
        return all(self.answers[item] == other.answers[item] for item in both)

    def merged(self, other: "Condition") -> "Condition":
        """With the answers of whichever has more, and the settings that both have."""
        fuller, lesser = sorted((self, other), key=lambda one: -len(one.answers))
        if not lesser.answers:
            return fuller
        setup = dict(fuller.setup)
        for setting in disputed(fuller.setup, lesser.setup):
            del setup[setting]
        return replace(fuller, runs=fuller.runs + lesser.runs, setup=setup)


def distinct(conditions: Sequence[Condition]) -> list[Condition]:
    """Each once, at the place where it first comes."""
    found: list[Condition] = []
    for condition in conditions:
        place = next((at for at, known in enumerate(found) if condition.repeats(known)), None)
        if place is None:
            found.append(condition)
        else:
            found[place] = found[place].merged(condition)
    return found


def named(conditions: Sequence[Condition]) -> list[Origin]:
    """Tagged with the settings that tell rivals apart, and with the run where none does.

    Such a setting is tagged wherever it applies, so that a label means the same for every model.
    """
    telling, origins = _telling(conditions), []
    for condition in conditions:
        alike = [one for one in conditions if one.strategy == condition.strategy]
        # A setting that one model's runs proved idle is not named for the other models either.
        common = {setting for setting in telling if all(setting in one.setup for one in alike)}
        origins.append(_origin(condition, _tags(condition.setup, common | _telling(alike))))
    counts = Counter((origin.model, origin.strategy) for origin in origins)
    taken = {strategy for (_, strategy), count in counts.items() if count > 1}
    return [
        _origin(condition, (*origin.tags, f"run {condition.runs[0]}"))
        if origin.strategy in taken
        else origin
        for condition, origin in zip(conditions, origins, strict=True)
    ]


def _telling(conditions: Sequence[Condition]) -> set[Setting]:
    rivals = (pair for pair in combinations(conditions, 2) if pair[0].rivals(pair[1]))
    return {setting for one, other in rivals for setting in disputed(one.setup, other.setup)}


def _tags(setup: Setup, telling: set[Setting]) -> tuple[str, ...]:
    shown = (setting for setting in setup if setting in telling and setting.name not in UNTAGGED)
    return tuple(f"{setting.name}={setup[setting]}" for setting in shown)


def _origin(condition: Condition, tags: tuple[str, ...]) -> Origin:
    label = f"{condition.strategy} [{', '.join(tags)}]" if tags else condition.strategy
    return Origin(
        model=condition.model,
        strategy=label,
        typed=condition.strategy,
        tags=tags,
        runs=condition.runs,
    )
