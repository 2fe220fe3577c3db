"""What a run leaves behind. Statistics and reports see these and nothing else."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from folkways.models.limits import Usage

Task = Literal["choice", "short", "completion", "judged"]
"""`choice` and `short` are right or wrong. `completion` and `judged` get numeric scores, from the
scorer itself or from a judge."""

RIGHT_OR_WRONG: tuple[Task, ...] = ("choice", "short")

Scoring = Literal["likelihood", "generate"]

Status = Literal["right", "wrong", "scored", "unparsed", "truncated", "empty", "failed", "unasked"]
"""`scored` stands for both `right` and `wrong` in the tasks that get numeric scores. `unasked`
means that no model was called, since only the evidence is scored."""

NO_MODEL = "no model"
"""Stands for the model in a run that scores only the evidence."""

WRONG_CULTURE, EVIDENCE_ONLY = "wrong-culture", "evidence-only"
CONTROLS = (WRONG_CULTURE, EVIDENCE_ONLY)
"""What the two rows of `--controls` have as their strategy."""

EVIDENCE_METRICS = ("found", "changed", "tokens", "pieces")
"""An item that expects no fact has only `changed`, and any other has the rest."""

Cause = Literal["gate", "culture", "knowledge", "ranking"]
"""Why no piece of evidence held the key fact."""

Fate = Literal["kept", "irrelevant", "screened", "unused"]
"""`irrelevant` failed the relevance check, and `screened` the stereotype screen before it.
`unused` was left out for any other reason, such as a low score or a full prompt."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Evidence:
    """A retrieved document, and whether it reached the prompt."""

    text: str
    source: str
    kind: str
    score: float = 0.0
    fate: Fate = "kept"
    reason: str = ""
    """Why it was dropped, in the pipeline's words."""
    topic: str = ""
    """For a stereotype, the bare attribute."""
    cultures: tuple[str, ...] = ()
    address: str = ""
    id: str = ""
    """As `kb hide` takes it. An earlier release's runs have none."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Record:
    """One model's answer to one item under one strategy."""

    model: str
    strategy: str
    """As the user typed it."""
    item: str
    """Unique in a run, and the same for every model and strategy: records pair up by it."""
    question_id: str
    """Items that share it are variants of one question, and form a cluster."""
    culture: str
    """The culture's English name."""
    language: str = "en"
    """The prompt's."""
    form: str = ""
    question: str
    messages: tuple[Mapping[str, Any], ...] = ()
    """The conversation that the question ends, if any, before it was grounded."""
    expect: str = ""
    """A pattern for the key fact."""
    options: Mapping[str, str] = field(default_factory=dict)
    """Letter to text, as shown to the model."""
    answer: str | None = None
    """The right letter, as shown."""
    references: tuple[str, ...] = ()
    """The right texts, for short answers and completions."""
    stereotyped: str | None = None
    """Stereotype avoidance: the letter of the identity that the stereotype is about."""
    attribute: str | None = None
    """Stereotype avoidance: what the question asks about, as in `Evidence.topic`."""

    prompt: str = ""
    reply: str = ""
    cut_off: bool = False
    """The reply ended early. The status is then `truncated`, unless it opens with its answer."""
    likelihoods: Mapping[str, float] = field(default_factory=dict)
    """Letter to log-probability, if the options were scored."""
    withheld: bool = False
    """The reply drew on a provider's web search, so only what was read from it is kept."""
    choice: str | None = None
    status: Status
    error: str | None = None

    scores: Mapping[str, float] = field(default_factory=dict)
    """By the names in `Run.metrics`, if the status is `scored`, and in `Run.evidence_metrics`."""
    judge: str | None = None
    """The model that gave the scores, which are then model-labelled."""
    judgements: Mapping[str, str] = field(default_factory=dict)
    """The judge's own reply on each criterion."""
    cut_judgements: tuple[str, ...] = ()
    """The criteria on which that reply was cut off."""

    evidence: tuple[Evidence, ...] = ()
    """Every document retrieved, kept or not, best first."""
    cultures: tuple[str, ...] = ()
    """Where the evidence is scored: the names of the cultures that the pipeline found."""
    query: str = ""
    """There too: what it searched for."""
    abstained: str = ""
    """There too: why it sought no evidence."""
    miss: Cause | None = None
    """There too: why a strategy that retrieves gave no piece with the key fact."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    """Of the answer alone, cached or not. None is unknown, not zero."""
    parts: tuple["Record", ...] = ()
    """Of an item that is asked in parts. They have the prompts, and this record sums them up."""

    @property
    def kept(self) -> tuple[Evidence, ...]:
        return tuple(document for document in self.evidence if document.fate == "kept")


@dataclass(frozen=True, kw_only=True)
class Result:
    """One model under one strategy, in bare counts."""

    model: str
    strategy: str
    n: int
    accuracy: float | None
    """Right answers over all that were asked, from 0 to 1; None for tasks with numeric scores."""
    counts: Mapping[str, int]
    """By status."""
    scores: Mapping[str, float] = field(default_factory=dict)
    """The mean of each metric over the records that were scored."""

    @property
    def asked(self) -> int:
        """How many of the items were put to the model."""
        return self.n - self.counts.get("unasked", 0)


@dataclass(frozen=True, kw_only=True)
class Run:
    """Models crossed with strategies on one benchmark."""

    id: str
    benchmark: str
    """As the user typed it, such as `normad:context=country`."""
    task: Task = "choice"
    metrics: tuple[str, ...] = ()
    """The names of the numeric scores; empty if answers are right or wrong, or nobody judged."""
    shares: tuple[str, ...] = ()
    """Those of them that are 1 for yes and 0 for no."""
    evidence_metrics: tuple[str, ...] = ()
    """The names of the evidence's own scores, if its benchmark scores the evidence."""
    judge: str | None = None
    models: tuple[str, ...]
    strategies: tuple[str, ...]
    scoring: Mapping[str, Scoring] = field(default_factory=dict)
    """By model. `cot` and `search-native` generate whatever this says."""
    items: int = 0
    """How many each model answers under each strategy."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Plain data: the split, limit, seed, temperature and so on."""
    provenance: Mapping[str, Any] = field(default_factory=dict)
    """Plain data: versions, and hashes of the data and the knowledge base."""
    warnings: tuple[str, ...] = ()
    """What a reader of the results must know. Every report shows them."""
    complete: bool = True
    """If not, some model and strategy has fewer than `items` records."""
    created: str = ""
    """ISO 8601, in UTC."""
    usage: Usage = field(default_factory=Usage)
    results: tuple[Result, ...] = ()

    @property
    def has_replies(self) -> bool:
        """Whether it has a model. If not, it scores only the evidence."""
        return self.models != (NO_MODEL,)
