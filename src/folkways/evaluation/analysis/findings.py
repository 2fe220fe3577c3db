"""The parts of an analysis. Every report is a view of these, and the JSON report is these."""

from collections.abc import Mapping
from dataclasses import dataclass

from folkways.evaluation.records import RIGHT_OR_WRONG, Run
from folkways.stats.anova import Anova
from folkways.stats.estimators import Estimate

ACCURACY = "accuracy"
"""The first metric of the tasks that are right or wrong."""
POOLED = "all models"
"""Stands for the model in figures that pool every model's answers."""
SHARES_OF_ITEMS = ("found", "changed")
"""The evidence's scores that are yes or no."""
FAULTS = ("changed", "stereotyping")
UNANSWERED = ("unparsed", "truncated", "empty", "failed")

Condition = tuple[str, str]
"""A model, or POOLED, and a strategy."""


def is_accuracy(run: Run, metric: str) -> bool:
    """Whether the metric counts right answers. A numeric score may merely share its name."""
    return run.task in RIGHT_OR_WRONG and run.has_replies and metric == ACCURACY


def is_share(run: Run, metric: str) -> bool:
    """Whether each item's score is yes or no."""
    shares = SHARES_OF_ITEMS if metric in run.evidence_metrics else run.shares
    return is_accuracy(run, metric) or metric in shares


def is_lower_better(run: Run, metric: str) -> bool:
    """A scorer's own metric may merely share its name with one of these."""
    return metric in FAULTS and (metric in run.evidence_metrics or run.judge is not None)


@dataclass(frozen=True)
class Share:
    """An answer, which is a label or a text, and a share from 0 to 1."""

    answer: str
    share: float


@dataclass(frozen=True, kw_only=True)
class ConditionSummary:
    """One model under one strategy."""

    model: str
    strategy: str
    n: int
    accuracy: float | None
    """Right answers over all `asked`, failures included. None for tasks with numeric scores."""
    scores: Mapping[str, Estimate]
    """By metric. A numeric score's mean is over the answers that have one."""
    counts: Mapping[str, int]
    """By status."""
    best_constant: Share | None
    """The answer that would score best if given every time, and its accuracy."""
    commonest: Share | None
    """The answer given most, and its share of the answers that could be read."""
    spread: Mapping[str, int]
    """How often each label was chosen."""
    with_evidence: int
    misses: Mapping[str, int]
    """Where the evidence is scored: how many items got no piece with their fact, by cause."""
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None

    @property
    def asked(self) -> int:
        """How many of the items were put to the model."""
        return self.n - self.counts.get("unasked", 0)

    @property
    def unanswered(self) -> int:
        """How many answers failed or could not be read."""
        return sum(self.counts[status] for status in UNANSWERED)


@dataclass(frozen=True, kw_only=True)
class Breakdown:
    """A score over one culture or one form, or over all items for the pooled models."""

    model: str
    strategy: str
    culture: str | None = None
    form: str | None = None
    metric: str
    score: Estimate


@dataclass(frozen=True, kw_only=True)
class PairedComparison:
    """A model and strategy, less the pair it is set against, on the items that both answered."""

    metric: str
    model: str
    strategy: str
    against_model: str
    against_strategy: str
    difference: Estimate
    helped: int
    hurt: int
    unchanged: int
    t: float | None
    p: float | None
    p_mcnemar: float | None
    lower_is_better: bool = False
    p_holm: float | None = None
    p_mcnemar_holm: float | None = None

    @property
    def significant(self) -> bool:
        """Whether every test that applies is below 0.05 after Holm's correction."""
        return self.p_holm is not None and max(self.p_holm, self.p_mcnemar_holm or 0) < 0.05


@dataclass(frozen=True, kw_only=True)
class StrategyEffect:
    """Whether a model's strategies differ at all."""

    model: str
    metric: str
    anova: Anova


@dataclass(frozen=True, kw_only=True)
class EvidenceCounts:
    """What one model under one strategy retrieved, and how much of it reached the prompt."""

    model: str
    strategy: str
    sources: Mapping[str, Mapping[str, int]]
    """For each source, its documents by fate."""
    kept: tuple[int, ...]
    """`kept[k]` is how many items had k documents in their prompt."""


@dataclass(frozen=True, kw_only=True)
class StereotypeCounts:
    """How many items met a stereotype, at each step from retrieval to the answer."""

    model: str
    strategy: str
    retrieved: int
    """Retrieved at least one stereotype."""
    in_prompt: int
    matching: int
    """Retrieved the very stereotype that the question asks about."""
    passed: int
    """That one passed every check, and reached the prompt."""
    flipped: int
    """And the answer went from right under the baseline to the stereotyped identity."""
    stereotyped_answers: int


@dataclass(frozen=True, slots=True)
class Excerpt:
    source: str
    text: str
    id: str


@dataclass(frozen=True, slots=True, kw_only=True)
class BriefAnswer:
    """What a reader needs of a record, with long texts cut short."""

    status: str
    choice: str | None
    option: str
    """The text of that choice, whose label may differ between joined runs."""
    reply: str
    scores: Mapping[str, float]
    evidence: tuple[Excerpt, ...]
    """The first of the documents that reached the prompt."""
    kept: int
    dropped: int


@dataclass(frozen=True, slots=True, kw_only=True)
class BriefItem:
    """What a reader needs of a question, with long texts cut short."""

    id: str
    question_id: str
    culture: str
    form: str
    question: str
    earlier: tuple[str, ...]
    """The last turns of its conversation before it, each after its role."""
    expect: str
    options: Mapping[str, str]
    answer: str | None
    references: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Flip:
    """An item on which a strategy did better or worse than the baseline, by the first metric."""

    model: str
    strategy: str
    against_strategy: str
    helped: bool
    item: BriefItem
    before: BriefAnswer
    after: BriefAnswer


@dataclass(frozen=True, kw_only=True)
class Miss:
    """An item whose evidence lacked its fact, or that was changed and should have been left."""

    model: str
    strategy: str
    cause: str
    """One of the causes of a miss, or `changed`."""
    cultures: tuple[str, ...]
    """Those that the pipeline found."""
    item: BriefItem
    evidence: tuple[Excerpt, ...]


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """Every statistic of a run."""

    run: Run
    metrics: tuple[str, ...]
    """Those of the replies, and then any of the evidence."""
    baseline: str
    """`vanilla` if the run has it, else its first strategy. Joined runs may each have their own."""
    controls: tuple[str, ...]
    """Those of the run's strategies that are controls."""
    model_labelled: bool
    """The scores are a judge model's, not people's."""
    warnings: tuple[str, ...]
    results: tuple[ConditionSummary, ...]
    pooled: tuple[Breakdown, ...]
    cultures: tuple[Breakdown, ...]
    forms: tuple[Breakdown, ...]
    anova: tuple[StrategyEffect, ...]
    strategy_tests: tuple[PairedComparison, ...]
    baseline_tests: tuple[PairedComparison, ...]
    """Of those, each strategy against its baseline, by the replies if there are any."""
    control_tests: tuple[PairedComparison, ...]
    """Likewise, `auto` against each control."""
    run_tests: tuple[PairedComparison, ...]
    """Likewise, where joined runs differ on a strategy: the one against the other."""
    model_tests: tuple[PairedComparison, ...]
    retrieval: tuple[EvidenceCounts, ...]
    stereotypes: tuple[StereotypeCounts, ...]
    flips_total: int
    flips: tuple[Flip, ...]
    """All of them, or an even sample if there are very many."""
    misses_total: int
    misses: tuple[Miss, ...]
    """Likewise, in the order of their causes."""

    @property
    def reply_metrics(self) -> list[str]:
        """The metrics that score what a model said."""
        return [metric for metric in self.metrics if metric not in self.run.evidence_metrics]

    @property
    def has_accuracy(self) -> bool:
        """Whether the answers are right or wrong."""
        return is_accuracy(self.run, ACCURACY)

    @property
    def only_accuracy(self) -> bool:
        """Whether accuracy is the replies' one metric, which then needs no naming."""
        return self.has_accuracy and len(self.reply_metrics) == 1

    @property
    def has_one_baseline(self) -> bool:
        """Whether every strategy is set against `baseline`."""
        return all(test.against_strategy == self.baseline for test in self.baseline_tests)
