"""The seam between Folkways and any chat model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from folkways.errors import CallError
from folkways.models.prices import Tariff

Message = Mapping[str, Any]
OnText = Callable[[str], None]

OPTION_TOKENS = 16  # room for a server without log-probabilities to name the option instead
CUT_OFF = {
    "length": "it used up its tokens. Raise --max-tokens",
    "content_filter": "the provider's content filter stopped it",
}
"""The ways in which a reply ends before the model is done, each with its cause."""
DECLINED = "refusal"
"""The finish of a reply whose text only says that the model will not answer."""


@dataclass(frozen=True)
class Request:
    """One question to a model. Every field is part of the key under which its reply is cached."""

    messages: Sequence[Message]
    schema: Mapping[str, Any] | None = None
    """A JSON schema for the reply."""
    options: Sequence[str] = ()
    """Score these continuations instead of writing a reply."""
    temperature: float | None = None
    max_tokens: int | None = None
    sample: int = 0
    """Tells apart repeated draws for the same prompt."""
    web: bool = False
    """Let the model's provider search the web."""

    @property
    def cap(self) -> int | None:
        """The most tokens that a server may write for it."""
        return self.max_tokens or (OPTION_TOKENS if self.options else None)

    @classmethod
    def of(
        cls,
        prompt: str,
        *,
        schema: Mapping[str, Any] | None = None,
        options: Sequence[str] = (),
        temperature: float | None = None,
        max_tokens: int | None = None,
        sample: int = 0,
        web: bool = False,
    ) -> "Request":
        """A request with a single user turn. The keywords are its fields."""
        messages = [{"role": "user", "content": prompt}]
        return cls(messages, schema, options, temperature, max_tokens, sample, web)


@dataclass(frozen=True)
class Reply:
    """What a model said, without its reasoning. A count or cost of None is unknown, not zero."""

    text: str
    finish: str = "stop"
    likelihoods: Mapping[str, float] = field(default_factory=dict)
    """The log-probability of each of the request's options that the model could score."""
    search: Mapping[str, Any] | None = None
    """What the provider reported of its own web search."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    """In US dollars."""
    surcharges: Mapping[str, int] = field(default_factory=dict, compare=False)
    """What else it is billed by: `cache_read_tokens`, `cache_write_tokens` and `web_searches`."""

    @property
    def is_cut_off(self) -> bool:
        return self.finish in CUT_OFF

    @property
    def is_empty(self) -> bool:
        return not self.text.strip() and not self.likelihoods


class ChatModel(ABC):
    """Give it a `name`, write `complete`, and set whichever abilities it has."""

    name: str
    """As the user writes it: `provider:name`."""
    endpoint: str = ""
    """Where it runs. Two models with the same name and endpoint share cached replies."""
    batch_size: int = 1
    """How many requests it takes at once. A model that batches is called from one thread."""
    context: int | None = None
    """How many tokens a prompt may have, where that is known."""
    scores_options: bool = False
    """Whether it gives the likelihood of any option, however long. A server's model does not."""
    is_causal: bool = False
    """Whether such an option continues the start of its own reply."""
    needs_cap: bool = False
    """Whether it should be told the most to write, since a small model may never stop."""
    searches_web: bool = False
    """Whether its provider can search the web for it."""
    tariff: Tariff | None = None
    """Its price, where that is known beforehand. `[prices]` in `folkways.toml` overrides it."""
    reports_cost: bool = False
    """Whether each reply says what it cost, so that `max_cost` can be kept without a price."""
    refuses: frozenset[str] = frozenset()
    """The optional parts of a Chat Completions request that it never takes: see `Dialect`."""
    extra: str | None = None
    """The extra of Folkways without which it cannot answer."""

    @property
    def bare_name(self) -> str:
        """Its name without the provider."""
        return self.name.split(":", 1)[-1]

    def unload(self) -> None:  # noqa: B027
        """Give back any memory that it holds. The next request loads it again."""

    @abstractmethod
    def complete(
        self, requests: Sequence[Request], on_text: OnText | None = None
    ) -> Sequence[Reply | CallError]:
        """Answer each request once, with no cache and no retry.

        A request that fails by itself gives a `CallError` in its place; a model that cannot be
        used at all raises `ModelError`. `on_text` receives a lone request's reply as it is
        written, and may raise to stop it. While text is held back, it receives empty pieces.
        A model that cannot stream ignores it.
        """
