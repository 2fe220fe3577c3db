"""A strategy is a named setting of the one pipeline, such as `kb:retriever=paper,choices=true`."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from folkways.cultures.languages import require_language
from folkways.errors import InputError, unknown_name
from folkways.grounding.web.engines import ENGINES
from folkways.knowledge.graphs import source_of
from folkways.knowledge.retrieval import RETRIEVERS
from folkways.resources import toml_resource

STORED_KINDS = ("fact", "assertion", "path", "stereotype")


@dataclass(frozen=True, kw_only=True)
class Strategy:
    """Make one with `parse`. Each field after `label` is a setting of that name."""

    name: str
    label: str
    """As it was typed."""
    n: int = 5
    """The most documents in a prompt."""
    retriever: str = "default"
    choices: bool = False
    """Whether a question's choices join the query."""
    by_choice: bool = False
    """Whether to search for each choice in turn, and prefer documents that name one."""
    check: bool = False
    """Whether the answering model judges each document's relevance."""
    kind: tuple[str, ...] = ()
    source: tuple[str, ...] = ()
    graph: tuple[str, ...] = ()
    language: str | None = None
    """The language of the evidence, or `native` for the culture's own."""
    floor: float = -math.inf
    """A document that scores less is left out."""
    margin: float = math.inf
    """So is one that trails the best by more than this."""
    budget: int | None = None
    """The most tokens of evidence. The model's context may allow fewer."""
    paths: int | None = None
    """The most paths among the documents."""
    thin: int = 0
    """With fewer good local documents than this, the web is searched too."""
    layout: str = "paper"
    """A table of `prompts/grounding.toml`."""
    engine: str | None = None
    url: str | None = None
    contact: str | None = None

    @classmethod
    def parse(cls, label: "str | Strategy") -> "Strategy":
        if isinstance(label, Strategy):
            return label
        name, _, rest = (part.strip() for part in label.partition(":"))
        if name not in PRESETS:
            raise unknown_name("strategy", name, PRESETS)
        preset, allowed = PRESETS[name]
        settings = dict(_setting(name, item, allowed) for item in rest.split(",") if item.strip())
        return cls(name=name, label=label, **preset | settings)

    @property
    def sources(self) -> tuple[str, ...]:
        return (*self.source, *map(source_of, self.graph))

    @property
    def reasons(self) -> bool:
        return self.name == "cot"

    @property
    def web_native(self) -> bool:
        return self.name == "search-native"

    @property
    def retrieves(self) -> bool:
        return self.name not in ("vanilla", "cot", "search-native")

    @property
    def may_search(self) -> bool:
        """Whether it uses a search engine, if one is set."""
        return self.name in ("auto", "search")

    @property
    def screened(self) -> bool:
        """The paper's retriever runs unscreened, so that its finding can be reproduced."""
        return self.retriever != "paper"


_RANKING = ("n", "retriever", "choices", "check", "floor", "margin", "budget", "layout", "language")
_STORE = ("source", "kind", "graph")
_WEB = ("engine", "url", "contact")
_AUTO = {
    "choices": True,
    "by_choice": True,
    "floor": 0.4,
    "budget": 600,
    "paths": 1,
    "thin": 2,
    "layout": "auto",
}

PRESETS: dict[str, tuple[dict[str, Any], tuple[str, ...]]] = {
    "auto": (_AUTO, (*_RANKING, *_STORE, *_WEB, "by_choice", "paths", "thin")),
    "vanilla": ({}, ()),
    "cot": ({}, ()),
    "kb": ({}, (*_RANKING, *_STORE)),
    "kb-selective": ({"check": True}, (*_RANKING, *_STORE)),
    "assertions": ({"kind": ("assertion",), "layout": "examples"}, (*_RANKING, "graph")),
    "paths": ({"kind": ("path",), "n": 1, "layout": "examples"}, (*_RANKING, "graph")),
    "search": ({"layout": "auto"}, (*_RANKING, *_WEB)),
    "search-native": ({}, ("retriever",)),
}
"""For each strategy: where it departs from the defaults, and the settings that it takes."""


def one_of(what: str, name: str, known: Iterable[str]) -> str:
    if name not in (names := list(known)):
        raise unknown_name(what, name, names)
    return name


def _setting(strategy: str, item: str, allowed: tuple[str, ...]) -> tuple[str, Any]:
    key, _, value = (part.strip() for part in item.partition("="))
    if not allowed:
        raise InputError(f"The strategy {strategy!r} takes no settings. Remove {item.strip()!r}.")
    read, wanted = _READERS[one_of(f"{strategy} setting", key, allowed)]
    try:
        if value:
            return key, read(value)
    except InputError:
        raise
    except (KeyError, ValueError):
        pass
    raise InputError(f"In {item.strip()!r}, write {key}= and then {wanted}.")


def _number(parse: Callable[[str], float], least: float) -> Callable[[str], float]:
    def read(value: str) -> float:
        if not (number := parse(value)) >= least:
            raise ValueError(value)
        return number

    return read


def _flag(value: str) -> bool:
    return {"true": True, "yes": True, "false": False, "no": False}[value.lower()]


def _names(value: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in value.split("+"))


def _kinds(value: str) -> tuple[str, ...]:
    return tuple(one_of("kind", kind, STORED_KINDS) for kind in _names(value))


def _language(value: str) -> str:
    return value if value == "native" else require_language(value)


def _layout(value: str) -> str:
    tables = toml_resource("prompts/grounding.toml")
    return one_of("layout", value, (name for name in tables if "item" in tables[name]))


_READERS: dict[str, tuple[Callable[[str], Any], str]] = {
    "n": (_number(int, 1), "a whole number from 1"),
    "retriever": (lambda value: one_of("retriever", value, RETRIEVERS), " or ".join(RETRIEVERS)),
    "choices": (_flag, "true or false"),
    "by_choice": (_flag, "true or false"),
    "check": (_flag, "true or false"),
    "kind": (_kinds, "kinds of document, joined by +"),
    "source": (_names, "names of sources, joined by +"),
    "graph": (_names, "names of graphs, joined by +"),
    "language": (_language, "a language code, or native"),
    "floor": (_number(float, -1), "a score such as 0.4"),
    "margin": (_number(float, 0), "a difference of scores such as 0.1"),
    "budget": (_number(int, 1), "a number of tokens"),
    "paths": (_number(int, 0), "a whole number from 0"),
    "thin": (_number(int, 0), "a whole number from 0"),
    "layout": (_layout, "the name of a layout"),
    "engine": (lambda value: one_of("engine", value, ENGINES), " or ".join(ENGINES)),
    "url": (str, "the engine's address"),
    "contact": (str, "your e-mail or web address"),
}
