"""A strategy is a choice of the pipeline's parts, and the settings that they read."""

import hashlib
import inspect
import math
import re
from collections.abc import Collection, Set
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from numbers import Number
from pathlib import PurePath
from typing import Any

from folkways.errors import InputError
from folkways.grounding.gate import CustomsGate
from folkways.grounding.parts import Gate, Retriever, Rewriter, Selector
from folkways.grounding.retrievers import GraphRetriever, KnowledgeRetriever, WebRetriever
from folkways.grounding.selection import BestFirst
from folkways.grounding.settings import Settings, one_of
from folkways.grounding.trust import TrustedRetriever
from folkways.registry import Registry

METHODS = {
    "gate": "passes",
    "rewriter": "rewrite",
    "retriever": "retrieve",
    "fallback": "retrieve",
    "selector": "select",
}
"""Each part of a strategy, and the one method that it needs."""


@dataclass(frozen=True, kw_only=True)
class Strategy(Settings):
    """How a question gets its evidence: a choice of parts, and their settings."""

    label: str = "custom"
    """What traces and reports call it. It has no effect on what the strategy does."""
    description: str = field(default="", compare=False)
    """What it does, in plain words, for those who choose it on the Ask page."""
    gate: Gate | None = None
    """With None, every question may get evidence."""
    rewriter: Rewriter | None = None
    retriever: Retriever | None = field(default_factory=KnowledgeRetriever)
    """With None, no evidence is sought."""
    fallback: Retriever | None = None
    """Searched as well when there are fewer than `thin` documents."""
    selector: Selector = field(default_factory=BestFirst)
    abstains: bool = False
    """Whether it leaves a prompt alone when it finds no culture, or no knowledge at all."""
    reasons: bool = False
    """Whether the model is asked to think step by step."""
    web_native: bool = False
    """Whether the model's provider is asked to search the web."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.retriever, str):
            raise InputError(f"In a Strategy, write ranking={self.retriever!r}, not retriever=.")
        for name, part in ({"selector": self.selector} | self.parts).items():
            if isinstance(part, type) or not hasattr(part, METHODS[name]):
                raise InputError(
                    f"A strategy's {name} is an object with the method `{METHODS[name]}`, "
                    f"not {part!r}."
                )
            for setting in getattr(part, "reads", ()):
                one_of("setting", setting, ["retriever", *(one.name for one in fields(Settings))])

    @classmethod
    def parse(cls, label: "str | Strategy", *, locked: Collection[str] = ()) -> "Strategy":
        """A registered strategy, with any settings that follow its name, except `locked` ones."""
        if isinstance(label, Strategy):
            return label
        name, _, rest = (part.strip() for part in label.partition(":"))
        strategy = STRATEGIES.require(name)
        changes: dict[str, Any] = {"label": label}
        for item in filter(None, map(str.strip, rest.split(","))):
            key, _, value = (part.strip() for part in item.partition("="))
            if not strategy.adjustable:
                raise InputError(f"The strategy {name!r} takes no settings. Remove {item!r}.")
            if one_of(f"{name} setting", key, strategy.adjustable) in locked:
                raise InputError(
                    f"A request cannot choose its {key}. That is set in the server's folkways.toml."
                )
            if not value:
                raise InputError(f"In {item!r}, write {key}= and then its value.")
            changes["ranking" if key == "retriever" else key] = value
        return replace(strategy, **changes)

    @property
    def parts(self) -> dict[str, Any]:
        return {name: part for name in METHODS if (part := getattr(self, name)) is not None}

    @property
    def adjustable(self) -> list[str]:
        """The settings that would make a difference to it."""
        if not self.retrieves:
            return ["retriever", "screen"] if self.web_native else []
        names = ["n", "choices", "screen", "check", "budget", "layout"]
        names += [] if self.rewriter else ["rewrite"]
        names += ["thin"] if self.fallback else []
        names += [name for part in self.parts.values() for name in getattr(part, "reads", ())]
        return list(dict.fromkeys(names))

    @property
    def retrieves(self) -> bool:
        return self.retriever is not None

    @property
    def needs(self) -> str | None:
        """What its retriever cannot do without, if it says: documents, a graph or an engine."""
        return getattr(self.retriever, "needs", None)

    @property
    def sees_guides(self) -> bool:
        return "custom" in (self.kind or getattr(self.retriever, "usual_kinds", ()))

    @property
    def calls_model(self) -> str | None:
        """What it has the answering model do before it answers, if anything."""
        return "write the query" if self.rewrite else "check relevance" if self.check else None

    @property
    def uses_engine(self) -> bool:
        """Whether it searches the web itself, if an engine is set."""
        return "engine" in self.adjustable

    def as_data(self) -> dict[str, Any]:
        """All that decides what it does, as plain data."""
        values = {one.name: getattr(self, one.name) for one in fields(self)}
        del values["label"], values["description"], values["contact"]
        return {name: _plain(value) for name, value in values.items()}


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(value)
    if value is None or isinstance(value, str | int | float):
        return str(value) if value in (math.inf, -math.inf) else value
    code = ""
    with suppress(OSError, TypeError):  # a class that was typed at a prompt has no source
        code = inspect.getsource(type(value))
    # Only a hash is kept, since a part's attributes may hold a key.
    digest = hashlib.sha256(repr([code, _outline(value)]).encode(errors="replace")).hexdigest()
    return f"{type(value).__qualname__} {digest[:8]}"


def _outline(value: Any, depth: int = 5) -> object:
    """What an object holds, in a form that is the same in every process."""
    if value is None or isinstance(value, str | bytes | Number | PurePath | re.Pattern):
        return value
    name = getattr(value, "__qualname__", type(value).__qualname__)
    if not depth:
        return name
    if isinstance(value, Set):
        return sorted(repr(_outline(one, depth - 1)) for one in value)
    if isinstance(value, list | tuple):
        return [_outline(one, depth - 1) for one in value]
    held = value if isinstance(value, dict) else getattr(value, "__dict__", {})
    return name, [(str(key), _outline(one, depth - 1)) for key, one in list(held.items())]


STRATEGIES = Registry[Strategy]("strategy", Strategy)
for _strategy in (
    Strategy(
        label="auto",
        description="Adds the few statements that bear most on the question, from guides, facts "
        "and graphs, or else from the web if an engine is set. It adds nothing where no culture "
        "or custom is in question.",
        gate=CustomsGate(),
        retriever=TrustedRetriever(),
        fallback=WebRetriever(),
        thin=1,
        selector=BestFirst(distinct=True, backfill=True),
        abstains=True,
        choices=True,
        by_choice=True,
        floor=0.4,
        step=0.2,
        margin=0.1,
        budget=600,
        paths=1,
        layout="auto",
    ),
    Strategy(label="vanilla", description="Sends the question alone.", retriever=None),
    Strategy(
        label="cot",
        description="Adds no evidence, but asks the model to reason step by step.",
        retriever=None,
        reasons=True,
    ),
    Strategy(
        label="kb",
        description="Adds the five best matches from your datasets and graphs, without the guides.",
    ),
    Strategy(
        label="kb-selective",
        description="Finds what kb finds, and adds what the model judges relevant. Judging takes "
        "one more call for each match.",
        check=True,
    ),
    Strategy(
        label="assertions",
        description="Adds five arrows of a graph. Each says what leads to what in a custom.",
        retriever=GraphRetriever(),
        kind=("assertion",),
        layout="examples",
    ),
    Strategy(
        label="paths",
        description="Adds one path through a graph: a custom told step by step.",
        retriever=GraphRetriever(),
        kind=("path",),
        n=1,
        layout="examples",
    ),
    Strategy(
        label="search",
        description="Sends the question's keywords to a search engine, and adds five passages.",
        retriever=WebRetriever(),
        layout="auto",
    ),
    Strategy(
        label="search-native",
        description="Lets the model's provider search the web as it answers, which may cost extra.",
        retriever=None,
        web_native=True,
    ),
):
    STRATEGIES.register(_strategy.label, _strategy)
