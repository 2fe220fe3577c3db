"""What a strategy's label can set, as in `kb:retriever=paper,choices=true`."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cache
from typing import Annotated, Any, get_type_hints

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    InstanceOf,
    TypeAdapter,
    ValidationError,
)

from folkways.cultures.languages import require_language
from folkways.errors import InputError, unknown_name
from folkways.grounding.web.engine import Engine
from folkways.grounding.web.engines import ENGINES
from folkways.knowledge.documents import graph_source
from folkways.knowledge.retrievers import PLAIN, RETRIEVERS
from folkways.resources import toml_resource

STORED_KINDS = ("fact", "custom", "assertion", "path", "stereotype")
LAYOUTS = ("auto", "paper", "examples")  # still layouts where an override leaves out their `item`


def one_of(what: str, name: str, known: Iterable[str]) -> str:
    if name not in (names := list(known)):
        raise unknown_name(what, name, names)
    return name


def _split(names: object) -> object:
    return [name.strip() for name in names.split("+")] if isinstance(names, str) else names


def _kinds(kinds: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(one_of("kind", kind, STORED_KINDS) for kind in kinds)


def _ranking(name: str) -> str:
    return one_of("retriever", name, RETRIEVERS)


def _language(name: str | None) -> str | None:
    return name if name in (None, "native") else require_language(str(name))


def _layout(name: str) -> str:
    tables = toml_resource("prompts/grounding.toml")
    own = (name for name in tables if "item" in tables[name])
    return one_of("layout", name, dict.fromkeys([*LAYOUTS, *own]))


def _engine(engine: Engine | str | None) -> Engine | str | None:
    if isinstance(engine, str):
        ENGINES.require(engine)
    return engine


Flag = Annotated[bool, "true or false"]
Names = Annotated[tuple[str, ...], BeforeValidator(_split), "names, joined by +"]


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Each may be given as text, and is checked. The last note on a type says what it takes."""

    n: Annotated[int, Field(ge=1), "a whole number from 1"] = 5
    """The most documents in a prompt."""
    ranking: Annotated[str, AfterValidator(_ranking), " or ".join(RETRIEVERS)] = "default"
    """How the built-in retrievers score. A label calls it `retriever`."""
    screen: Annotated[bool | None, "true or false"] = None
    """Whether stereotypes are screened out. By default they are, except in a paper's ranking."""
    choices: Flag = False
    """Whether a question's choices join the query."""
    by_choice: Flag = False
    """Whether to prefer documents that name a choice, and to raise the floor for a yes or no."""
    check: Flag = False
    """Whether the answering model judges each document's relevance."""
    rewrite: Flag = False
    """Whether the answering model writes the query, if the strategy has no rewriter of its own."""
    threshold: Annotated[float, Field(ge=0, le=1), "a probability such as 0.5"] = 0.6
    """How likely a message must be to be about customs, for a gate to let it through."""
    kind: Annotated[Names, AfterValidator(_kinds), "kinds of document, joined by +"] = ()
    source: Names = ()
    graph: Names = ()
    language: Annotated[str | None, AfterValidator(_language), "a language, or native"] = None
    """The language of the evidence, or `native` for the culture's own."""
    floor: Annotated[float, Field(ge=-math.inf), "a score such as 0.4"] = -math.inf
    """A document that scores less is left out."""
    step: Annotated[float, Field(ge=0), "a difference of scores such as 0.1"] = 0
    """The floor rises by this much with each document that is taken."""
    margin: Annotated[float, Field(ge=0), "a difference of scores such as 0.1"] = math.inf
    """A document that trails the best by more than this is left out."""
    budget: Annotated[int | None, Field(ge=1), "a number of tokens"] = None
    """The most tokens of evidence. The model's context may allow fewer."""
    paths: Annotated[int | None, Field(ge=0), "a whole number from 0"] = None
    """The most paths among the documents."""
    thin: Annotated[int, Field(ge=0), "a whole number from 0"] = 2
    """With fewer documents than this, the fallback is searched too."""
    layout: Annotated[str, AfterValidator(_layout), "the name of a layout"] = "paper"
    """A table of `prompts/grounding.toml`."""
    engine: Annotated[InstanceOf[Engine] | str | None, AfterValidator(_engine), "its name"] = None
    url: Annotated[str | None, "the engine's address"] = None
    contact: Annotated[str | None, "your e-mail or web address"] = None

    def __post_init__(self) -> None:
        for field in fields(Settings):
            if (value := getattr(self, field.name)) is not field.default:
                object.__setattr__(self, field.name, _checked(field.name, value))

    @property
    def sources(self) -> tuple[str, ...]:
        return (*self.source, *map(graph_source, self.graph))

    @property
    def as_in_paper(self) -> bool:
        """Whether it ranks as a paper does: by the question as it stands, and with no rules."""
        return self.ranking in PLAIN

    @property
    def screened(self) -> bool:
        """A paper's ranking runs unscreened unless told otherwise, to reproduce its findings."""
        return not self.as_in_paper if self.screen is None else self.screen


def _checked(name: str, value: object) -> Any:
    adapter, wanted = _type_of(name)
    try:
        return adapter.validate_python(value)
    except ValidationError as invalid:
        if isinstance(cause := invalid.errors()[0].get("ctx", {}).get("error"), InputError):
            raise cause from None
        raise InputError(f"Cannot use {value!r}: write {name}= and then {wanted}.") from None


@cache
def _type_of(name: str) -> tuple[TypeAdapter[Any], str]:
    hint = get_type_hints(Settings, include_extras=True)[name]
    return TypeAdapter(hint), hint.__metadata__[-1]
