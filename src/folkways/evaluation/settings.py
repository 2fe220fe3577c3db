"""What to run: one evaluation from a command's options, or a grid from an experiment's file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from folkways.errors import InputError, unknown_name
from folkways.evaluation.benchmarks import label_of, parse_benchmark
from folkways.evaluation.benchmarks.base import Benchmark, checked
from folkways.evaluation.records import CONTROLS, Scoring
from folkways.grounding.strategies import Strategy
from folkways.models.chat import ChatModel
from folkways.resources import read_toml, resource

DEFAULT_STRATEGIES = ("vanilla", "auto")
WITHOUT_A_MODEL = ("auto",)
PARTS = ("benchmark", "models", "strategies", "judge")
"""The keys that take a name or an object. The others are fields of `RunSettings`."""


class RunSettings(BaseModel):
    """The plain settings of a run. `Runs.evaluate` describes each."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    data: Path | None = None
    split: Literal["dev", "test"] | None = None
    limit: int | None = Field(None, ge=1)
    seed: int = 0
    shuffle: bool = False
    scoring: Scoring | None = None
    temperature: float | None = Field(None, ge=0)
    max_tokens: int | None = Field(None, ge=1)
    keep_web: bool = False
    controls: bool = False


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """All that a user chose about one run."""

    benchmark: Benchmark
    label: str
    """The benchmark's, as it was typed."""
    models: Sequence[str | ChatModel | None]
    """None stands for the model of `folkways.toml`. With none at all, only evidence is scored."""
    strategies: Sequence[Strategy]
    judge: str | ChatModel | None
    settings: RunSettings

    @classmethod
    def of(cls, choices: Mapping[str, Any]) -> "Evaluation":
        """Checked as a whole, so that a slip in its last strategy is found before any call."""
        given = {key: value for key, value in choices.items() if value is not None}
        known = (*PARTS, *RunSettings.model_fields)
        for key in given.keys() - set(known):
            raise unknown_name("setting", key, known)
        benchmark = _one("benchmark", given.pop("benchmark", None), Benchmark)
        models = _several("models", given.pop("models", ()), ChatModel)
        label = benchmark if isinstance(benchmark, str) else label_of(benchmark)
        benchmark = parse_benchmark(benchmark) if isinstance(benchmark, str) else benchmark
        models = models or ([] if benchmark.scores_evidence else [None])
        usual = DEFAULT_STRATEGIES if models else WITHOUT_A_MODEL
        strategies = _several("strategies", given.pop("strategies", usual), Strategy)
        judge = _one("judge", given.pop("judge", ""), ChatModel)
        if benchmark.bundled and "data" not in given:
            given.setdefault("split", "test")
        return cls(
            benchmark=benchmark,
            label=label,
            models=models,
            strategies=_distinct(strategies),
            judge=judge or None,
            settings=checked(RunSettings, given),
        )


def read_experiment(path: Path, overrides: Mapping[str, Any]) -> list[Evaluation]:
    """One for each benchmark of each `[[run]]`. Keys above the first apply to them all."""
    if not path.exists() and (shipped := resource(f"experiments/{path}")).is_file():
        path = shipped
    shared = read_toml(path)
    runs = shared.pop("run", [{}])
    if not isinstance(runs, list) or not runs or not all(isinstance(run, dict) for run in runs):
        raise InputError(f"In {path}, begin each run with a line that reads [[run]].")
    evaluations = []
    for number, run in enumerate(runs, 1):
        choices = _overridden(shared | run, overrides, beside=path.parent)
        benchmarks = choices.get("benchmark")
        try:
            for benchmark in benchmarks if isinstance(benchmarks, list) else [benchmarks]:
                evaluations.append(Evaluation.of(choices | {"benchmark": benchmark}))
        except InputError as error:
            raise InputError(f"{path}, run {number}: {error}") from None
    return evaluations


def _overridden(
    choices: dict[str, Any], overrides: Mapping[str, Any], *, beside: Path
) -> dict[str, Any]:
    """A run's own `data` lies in the `--data` folder if there is one, else beside the file."""
    merged = choices | {key: value for key, value in overrides.items() if value is not None}
    if isinstance(own := choices.get("data"), str):
        merged["data"] = Path(overrides.get("data") or beside) / Path(own).expanduser()
    return merged


def _one(key: str, given: Any, kind: type) -> Any:
    if isinstance(given, str | kind):
        return given
    raise InputError(
        f"Cannot use the setting {key}: give a name or a {kind.__name__} object, not {given!r:.80}."
    )


def _several(key: str, given: Any, kind: type) -> list[Any]:
    is_one = isinstance(given, str | Mapping) or not isinstance(given, Iterable)
    return [_one(key, each, kind) for each in ([given] if is_one else given)]


def _distinct(given: Sequence[str | Strategy]) -> list[Strategy]:
    """Each strategy once. Records know a strategy by its label alone."""
    found: dict[str, Strategy] = {}
    for place, each in enumerate(given):
        if each in given[:place]:
            continue
        if (label := getattr(each, "label", each)) in CONTROLS:
            raise InputError(f"No strategy may be called {label}: --controls adds that row.")
        strategy = Strategy.parse(each)
        if found.setdefault(strategy.label, strategy) != strategy:
            raise InputError(
                f"Two different strategies have the label {strategy.label!r}. Give each its own."
            )
    if not found:
        raise InputError("Cannot use the setting strategies: name at least one.")
    return list(found.values())
