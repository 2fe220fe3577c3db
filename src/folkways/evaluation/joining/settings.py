"""How each model and strategy of several runs was set up, and where the runs differ."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from typing import NamedTuple

from folkways.evaluation.joining.run import Difference
from folkways.evaluation.joining.survey import Survey
from folkways.grounding.strategies import METHODS

OF_THE_SAMPLE = ("split", "limit", "cultures", "data")
"""These decide which questions are asked, and not how they are answered."""
UNTAGGED = {*OF_THE_SAMPLE, *METHODS, "url", "endpoint", "documents", "version", "overrides"}
"""Those that would be no help in a label."""
HASH_LENGTH = 6
MOST_NAMES = 3


class Setting(NamedTuple):
    name: str
    of: str = ""
    """The model or the strategy, if it is not the whole run's."""

    def __str__(self) -> str:
        return f"{self.name} of {self.of}" if self.of else self.name


Setup = dict[Setting, str]
"""It lacks what has no bearing, and what an earlier release did not record."""


class Setups:
    def __init__(self, surveys: Sequence[Survey]) -> None:
        self._retrieving = {label for survey in surveys for label in survey.retrieving}
        self._knowledge = _knowledge_names(surveys)

    def of(self, survey: Survey, model: str, strategy: str) -> Setup:
        """All that is on record and may have decided this model's answers under this strategy."""
        run, known = survey.run, survey.run.provenance
        chosen = ("split", "limit", "seed", "shuffle", "temperature", "max_tokens")
        whole = survey.benchmark | {name: run.settings.get(name) for name in chosen}
        whole |= {"judge": run.judge, "data": _short(sorted(known.get("data", {}).values()))}
        version = [
            known.get("versions", {}).get("folkways"),
            known.get("package", "")[:HASH_LENGTH],
        ]
        whole["version"] = " ".join(filter(None, version))
        whole["overrides"] = _short(known.get("overrides"))
        if strategy in self._retrieving and "knowledge_base" in known:
            whole["kb"] = self._knowledge[known["knowledge_base"]]
            whole |= {name: known.get(name) for name in ("documents", "embedder")}
        setup = {Setting(name): value for name, value in whole.items()}
        for name, by_model in (("scoring", run.scoring), ("endpoint", known.get("endpoints", {}))):
            if model in by_model:
                setup[Setting(name, model)] = by_model[model]
        for name, value in known.get("strategies", {}).get(strategy, {}).items():
            setup[Setting(name, strategy)] = value
        return {setting: _text(value) for setting, value in setup.items()}


def disputed(one: Setup, other: Setup) -> list[Setting]:
    """The settings that both have, with different values."""
    return [setting for setting, value in one.items() if other.get(setting, value) != value]


def differences(setups: Iterable[tuple[str, Setup]]) -> list[Difference]:
    """From each setup, with the ID of its run."""
    runs: defaultdict[Setting, dict[str, str]] = defaultdict(dict)
    for run, setup in setups:
        for setting, value in setup.items():
            runs[setting][run] = value
    return [
        Difference(setting=str(setting), runs=_by_value(values))
        for setting, values in runs.items()
        if len(set(values.values())) > 1
    ]


def _by_value(values: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    return {own: tuple(run for run in values if values[run] == own) for own in values.values()}


def _knowledge_names(surveys: Sequence[Survey]) -> dict[str, str]:
    """By fingerprint: the sources or the kinds of each base's evidence, if they tell it apart."""
    sources: defaultdict[str, set[str]] = defaultdict(set)
    kinds: defaultdict[str, set[str]] = defaultdict(set)
    for survey in surveys:
        if fingerprint := survey.run.provenance.get("knowledge_base"):
            sources[fingerprint] |= survey.sources
            kinds[fingerprint] |= survey.kinds
    for found in (sources, kinds):
        names = {base: "+".join(sorted(own)) for base, own in found.items() if own}
        is_short = all(len(own) <= MOST_NAMES for own in found.values())
        if is_short and len(set(names.values())) == len(names):
            return {base: names.get(base) or _short(base) for base in found}
    return {base: _short(base) for base in sources}


def _short(hashes: object) -> str:
    """Hashed again, since two fingerprints may differ only at their ends."""
    return sha256(str(hashes).encode()).hexdigest()[:HASH_LENGTH] if hashes else "none"


def _text(value: object) -> str:
    """As a user would type it."""
    if isinstance(value, tuple | list):
        return "+".join(map(str, value)) or "any"
    if isinstance(value, float):
        return f"{value:g}"
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)
