"""A workspace's `folkways.toml`."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, StrictBool, ValidationError

from folkways.errors import InputError, unknown_name
from folkways.models.connection import TIMEOUT_SECONDS
from folkways.resources import read_toml

LONGEST_TIMEOUT = 86_400
TEMPLATE = """\
# Settings for this workspace. Keys never go here: they come from the environment.

# model = "openai:gpt-4o"
# embedder = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# bundled = false    # do without the guides that come with Folkways
# timeout = 600    # seconds that a model's server may stay silent

# [search]
# engine = "wikipedia"
# contact = "you@example.org"

# A named server is a provider: --model lab:NAME
# [servers.lab]
# base_url = "http://localhost:8000/v1"
# key_variable = "LAB_API_KEY"
# context = 32768    # tokens that its models read

# Dollars for a million tokens, where the price is not a published one
# [prices."lab:NAME"]
# input = 0.2
# output = 0.6

# A people that is neither a country nor a region
# [cultures.osing]
# name = "Osing"
# parent = "ID"
# language = "id"
# aliases = ["Osing people"]
"""


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class NamedServer(Section):
    base_url: str
    key_variable: str | None = Field(None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    context: int | None = Field(None, ge=1)


class NamedPrice(Section):
    input: float = Field(ge=0)
    output: float = Field(ge=0)


class SearchSection(Section):
    engine: str | None = None
    url: str | None = None
    contact: str | None = None
    keep: StrictBool | None = None


class Config(Section):
    model: str | None = None
    embedder: str | None = None
    bundled: StrictBool = True
    timeout: float = Field(default=TIMEOUT_SECONDS, gt=0, le=LONGEST_TIMEOUT)
    search: SearchSection = Field(default_factory=SearchSection)
    servers: dict[str, NamedServer] = {}
    prices: dict[str, NamedPrice] = {}
    cultures: dict[str, dict[str, Any]] = {}


def read_config(path: Path) -> Config:
    if not path.exists():
        return Config()
    try:
        return Config.model_validate(read_toml(path))
    except ValidationError as invalid:
        # Pydantic's own message quotes the value, which could be a key pasted in by mistake.
        raise InputError(f"{path}: {_explain(invalid)}") from None


def _explain(invalid: ValidationError) -> str:
    problems = invalid.errors()
    stray = next((p for p in problems if p["type"] == "extra_forbidden"), None)
    place = [str(part) for part in (stray or problems[0])["loc"]]
    if stray:
        tables: dict[str, type[Section]] = {
            "servers": NamedServer,
            "prices": NamedPrice,
            "search": SearchSection,
        }
        return str(unknown_name("setting", place[-1], tables.get(place[0], Config).model_fields))
    if place[-1] == "key_variable":
        return f"{'.'.join(place)} must name an environment variable, and not be the key itself."
    if problems[0]["type"] == "bool_type":
        return f"{'.'.join(place)} must be true or false, without quotes."
    return f"{'.'.join(place)}: {problems[0]['msg']}."
