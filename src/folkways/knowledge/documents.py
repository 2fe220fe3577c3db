"""The one kind of evidence: a dataset's row, a guide's statement, a path, a web passage."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from folkways.cultures import Culture
from folkways.errors import InputError, unknown_name
from folkways.models.limits import estimate_tokens
from folkways.text import storable

Kind = Literal["fact", "custom", "assertion", "path", "stereotype", "web"]
GRAPH_KINDS = ("assertion", "path")
STATEMENT_KINDS = ("fact", "custom", "assertion")  # each says one thing, as a path does not
Trust = Literal["high", "normal", "low"]
BUNDLED = "bundled"  # as a source, all the guides that ship; one of them is `bundled:japan-en`
WEB = "web"
LONGEST_PIECE = 400  # tokens
EVERYWHERE = Culture("*", "everywhere")  # to search for the rules that are filed under no culture
MODEL_WRITTEN = "model-written"
BUNDLED_LICENCE = f"MIT, {MODEL_WRITTEN}"


@dataclass(frozen=True, kw_only=True)
class Document:
    """One piece of evidence: a fact, a custom, an assertion, a path, a stereotype or a passage."""

    text: str
    cultures: tuple[Culture, ...] = ()
    language: str = "en"
    kind: Kind = "fact"
    source: str = ""
    """The dataset's name, `bundled:NAME`, `guide:NAME`, `graph:NAME`, or the search engine."""
    licence: str = ""
    address: str = ""
    """Where a reader can find the original."""
    topic: str = ""
    steps: tuple[str, ...] = ()
    """For a path: each of its assertions, in the words of that assertion's own document."""
    cues: tuple[str, ...] = ()
    """Messages from people who need it. They are searched and never shown, so a hit has none."""
    terms: tuple[str, ...] = ()
    """The local terms in it, such as "onsen". A message that uses one is about its culture."""
    trust: Trust = "normal"
    """That of its source, which `kb.add` and `kb.replace` set."""
    id: str = ""
    """Made from its text and cultures, so the same in any workspace. A correction keeps it."""
    corrected: bool = False
    """Whether `kb correct` has put this text in place of the source's."""

    def __post_init__(self) -> None:
        if not all(isinstance(culture, Culture) for culture in self.cultures):
            raise InputError(
                f"A document's cultures are Culture objects, not {self.cultures!r:.80}. "
                "Get them from folkways.find_cultures(name)."
            )
        if not self.corrected:
            id_ = document_id(str(self.text), self.cultures, is_web=self.kind == WEB)
            object.__setattr__(self, "id", id_)


@dataclass(frozen=True, kw_only=True)
class Hit(Document):
    """A document that a search found. A higher score is a better match."""

    score: float

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "score", float(self.score))  # numpy's cannot be stored as JSON


def text_hash(text: str) -> int:
    digest = hashlib.blake2b(storable(text).encode(), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def document_id(text: str, cultures: Sequence[Culture], *, is_web: bool = False) -> str:
    """Such as `jp-3f9a2c71d04e`. Corrections are stored under it, so it must never change.

    It begins with the country and then the text's hash, by which a document can be looked up.
    A passage from the web has the cultures of whichever question found it, so they do not count.
    """
    codes = [] if is_web else sorted({culture.code for culture in cultures})
    place = WEB if is_web else id_prefix(codes[0] if codes else "")
    return f"{place}-{text_hash(text) % 2**64 >> 24:010x}{text_hash(' '.join(codes)) % 256:02x}"


def id_prefix(code: str) -> str:
    return code[:2].lower() if re.match("[A-Z]{2}", code) else "any"


def fits_a_prompt(text: str) -> bool:
    """Whether `auto` has room for it beside other evidence."""
    return estimate_tokens(text) <= LONGEST_PIECE


def require_kinds(kinds: Sequence[str]) -> None:
    for kind in kinds:
        if kind not in get_args(Kind):
            raise unknown_name("kind of document", kind, get_args(Kind))


def graph_source(name: str) -> str:
    """The source under which a graph's documents are found."""
    return f"graph:{name}"
