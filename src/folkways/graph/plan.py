"""What an extraction is to do, settled before any call is made."""

from dataclasses import asdict, dataclass
from typing import Any

from folkways.cultures import Culture
from folkways.errors import InputError, require_at_least, unknown_name
from folkways.graph.amounts import UNSTATED_AMOUNT, amount_named
from folkways.graph.checkpoint import GraphCheckpoint
from folkways.graph.model import Graph
from folkways.graph.storage import check_name
from folkways.knowledge.taxonomy import Subtopic

MERGE_RULES = ("guarded", "paper")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The settings that shape a graph. With the same replies, they give the same graph."""

    model: str
    embedder: str
    merge: str = "guarded"
    temperature: float = 1.0
    amount: str
    """How many steps an expansion asks for: a few or none, always a few, or all that there are."""
    assertions: int | None
    """How many to ask for in each subtopic's initial generation. None names no number."""
    expand: int | None = None
    """How many to expand in each subtopic and round. None expands all, as the paper does."""
    max_tokens: int | None = None
    sample: int = 0
    """Another number draws another graph, where this one would come from the cache."""

    def __post_init__(self) -> None:
        if self.merge not in MERGE_RULES:
            raise unknown_name("merge rule", self.merge, MERGE_RULES)
        amount_named(self.amount)
        require_at_least(0, temperature=self.temperature, expand=self.expand, sample=self.sample)
        require_at_least(1, assertions=self.assertions, max_tokens=self.max_tokens)


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Which graph an extraction adds to, on which subtopics, how deep and with what settings."""

    name: str
    culture: Culture
    culture_name: str
    """As the prompts write it."""
    language: str
    recipe: Recipe
    depths: dict[Subtopic, int]
    """The subtopics in order, each with its number of expansion rounds."""
    replace: bool = False
    """Whether to take the place of a graph of that name, and not add to it."""

    def __post_init__(self) -> None:
        check_name(self.name)
        require_at_least(0, depth=min(self.depths.values()))

    @property
    def depth(self) -> int:
        return max(self.depths.values())

    def check(self, graph: Graph) -> None:
        """Refuse a graph that this plan cannot add to."""
        ways = "another graph with --graph, or discard this one with --replace."
        if (graph.culture.code, graph.language) != (self.culture.code, self.language):
            raise InputError(
                f"The graph {graph.name!r} is about {graph.culture.name}, in {graph.language!r}. "
                f"Name {ways}"
            )
        if GraphCheckpoint(graph).subtopics is None:
            raise InputError(
                f"The graph {graph.name!r} was imported without its recipe, so extraction cannot "
                f"add to it. Name {ways}"
            )
        stored = settings_of(graph)
        changed = [
            _as_flag(name, stored[name])
            for name, value in asdict(self.recipe).items()
            if stored.get(name, value) != value
        ]
        if changed:
            raise InputError(
                f"The graph {graph.name!r} was made with other settings: {', '.join(changed)}. "
                f"Use those to add to it, name {ways}"
            )


def settings_of(graph: Graph) -> dict[str, Any]:
    """A graph's recipe, with what it means by leaving a setting out."""
    return {"amount": UNSTATED_AMOUNT} | graph.recipe


def _as_flag(setting: str, value: object) -> str:
    flag = f"--{setting.replace('_', '-')}"
    return f"no {flag}" if value is None else f"{flag} {value}"


def paper_embedder(language: str) -> str:
    """The model that the paper merges with (its section 4.1)."""
    name = "all-MiniLM-L6-v2" if language == "en" else "stsb-xlm-r-multilingual"
    return f"sentence-transformers/{name}"
