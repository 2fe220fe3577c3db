"""A study's settings. They come from a preset or a user's TOML file, and are checked here."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from folkways.cultures.languages import require_language
from folkways.errors import InputError, unknown_name
from folkways.resources import read_toml, toml_resource
from folkways.studies.scales import Scale

PRESETS = ("graph-quality", "stereotype-audit", "stories", "familiarity", "guide-review")
LONGEST_REASON = 5000

Unit = Literal["assertion", "path", "story", "statement"]
CHECKED = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Criterion(BaseModel):
    """One question, asked about every item of one unit."""

    model_config = CHECKED

    name: str = Field(pattern=r"^\w+$")
    question: str = Field(min_length=1)
    scale: Annotated[str, AfterValidator(lambda text: str(Scale.parse(text)))]
    unit: Unit = "story"
    low: str = ""
    high: str = ""
    """What the ends of a numeric scale mean."""
    rejects_on: Literal["yes", "no"] | None = None
    """The answer with which a rater rejects an assertion or a statement."""

    @property
    def answers(self) -> Scale:
        """What a rater may answer."""
        return Scale.parse(self.scale)


class Protocol(BaseModel):
    """What is rated, by how many, and what they are told. `{culture}` is filled in any text."""

    model_config = CHECKED

    title: str = "Rating study"
    instructions: str = Field(min_length=1)
    consent: str = Field(min_length=1)
    eligibility: tuple[str, ...] = ()
    """Questions to which a rater must answer yes."""
    criteria: tuple[Criterion, ...] = Field(min_length=1)
    reason: int = Field(0, ge=0, le=LONGEST_REASON)
    """The fewest characters of a reason for each rating. With 0, none is asked for."""
    comments: bool = False
    """Where no reason is asked for, let a rater say what is wrong with a text, or reword it."""
    language: Annotated[str, AfterValidator(require_language)] = "en"
    words: dict[str, str] = {}
    """The pages' own buttons and messages, where they differ from those in `studies/words/`."""

    raters: int = Field(2, ge=1, le=1000)
    """For each culture."""
    assignment: Literal["all", "by-prompt"] = "all"
    """`by-prompt`: one of each condition's texts for a prompt, then on to the next prompt."""
    seed: int = 0
    baseline: str | None = None
    simulated: bool = False
    """The ratings will not be people's. Every export and report then says so."""

    cultures: tuple[str, ...] = ()
    graphs: tuple[str, ...] = ()
    paths: int = Field(0, ge=0)
    """How many to draw from each graph. Their assertions come with them."""
    assertions: int = Field(0, ge=0)
    guides: tuple[str, ...] = ()
    statements: int = Field(0, ge=0)
    """How many to draw from each guide."""
    topics: tuple[str, ...] = ()
    """A graph's topics or subtopics, or a guide's situations."""
    initial_only: bool = False
    """Leave out what expansion added to a graph, as the graph paper does to compare models."""
    runs: tuple[str, ...] = ()
    table: Path | None = None
    cited: Literal["stop", "drop", "keep"] = "stop"
    """What becomes of a text that still looks cited when its plain citations are gone."""

    gold: Path | None = None
    gold_items: int = Field(5, ge=1)
    gold_to_pass: int = Field(4, ge=0)

    @model_validator(mode="after")
    def _agrees_with_itself(self) -> Self:
        if len({criterion.name.casefold() for criterion in self.criteria}) < len(self.criteria):
            raise InputError("Two criteria have one name. Rename one.")
        if self.gold_to_pass > self.gold_items:
            raise InputError("gold_to_pass is more than gold_items, so nobody could pass.")
        if (self.guides or self.statements) and not self.criteria_for("statement"):
            raise InputError(
                "This study asks nothing about a guide's statements. Use the preset guide-review, "
                'or give a criterion the unit "statement".'
            )
        if self.guides and not self.statements:
            raise InputError("Say how many statements to draw from each guide, with --statements.")
        if stray := next((word for word in self.words if word not in usual_words()), None):
            raise unknown_name("word", stray, usual_words())
        return self

    @property
    def wording(self) -> dict[str, str]:
        """The pages' buttons and messages."""
        return usual_words(self.language) | self.words

    def criteria_for(self, unit: Unit) -> list[Criterion]:
        """The questions that are asked about an item of this unit."""
        return [criterion for criterion in self.criteria if criterion.unit == unit]


def load_protocol(source: Path | str, changes: Mapping[str, Any]) -> Protocol:
    """A preset or a TOML file, which may build on a `preset`. Changes of None are no changes."""
    layers = [*_layers(source), {key: value for key, value in changes.items() if value is not None}]
    settings = dict(toml_resource("studies/common.toml"))
    for layer in layers:
        # Asking for assertions alone means no paths, whatever the preset has.
        settings |= ({"paths": 0} if layer.get("assertions") else {}) | layer
    try:
        return Protocol.model_validate(settings)
    except ValidationError as invalid:
        raise InputError(f"{source}: {_explain(invalid)}") from None


def _layers(source: Path | str) -> list[dict[str, Any]]:
    path = Path(source).expanduser()
    if source in PRESETS or not (path.suffix or path.is_file()):
        return [_preset(str(source))]
    own = read_toml(path)
    for key in ("table", "gold"):
        if isinstance(own.get(key), str):
            own[key] = path.parent / Path(own[key]).expanduser()
    return [_preset(str(own.pop("preset"))), own] if "preset" in own else [own]


def _preset(name: str) -> dict[str, Any]:
    if name not in PRESETS:
        raise unknown_name("preset", name, PRESETS)
    return toml_resource(f"studies/{name}.toml")


def usual_words(language: str = "en") -> dict[str, str]:
    """The pages' buttons and messages, in English where the language has none."""
    return toml_resource("studies/words/en.toml") | toml_resource(f"studies/words/{language}.toml")


def _explain(invalid: ValidationError) -> str:
    problems = invalid.errors()
    if stray := next((p["loc"] for p in problems if p["type"] == "extra_forbidden"), None):
        known: Mapping[str, Any] = (Criterion if len(stray) > 1 else Protocol).model_fields
        return str(unknown_name("setting", str(stray[-1]), known))
    place = " ".join(str(p + 1 if isinstance(p, int) else p) for p in problems[0]["loc"])
    message = problems[0]["msg"].removeprefix("Value error, ").rstrip(".")
    return f"{place}: {message}." if place else f"{message}."
