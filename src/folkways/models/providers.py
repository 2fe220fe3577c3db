"""From a name such as `openai:gpt-4o` to a model, an embedder or a price."""

import logging
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from ipaddress import IPv6Address
from typing import TYPE_CHECKING

from folkways.errors import FolkwaysError, InputError, ModelError, unknown_name
from folkways.models.chat import ChatModel
from folkways.models.connection import ANTHROPIC_URL, OPENAI_URL, Server
from folkways.models.gemini import GeminiModel
from folkways.models.local import LocalModel
from folkways.models.prices import FREE, Price, Tariff
from folkways.models.server import ANTHROPIC_REFUSES, ServerEmbedder, ServerModel
from folkways.registry import Registry
from folkways.store import Database

if TYPE_CHECKING:
    from folkways.embeddings.embedders import Embedder

log = logging.getLogger(__name__)

OPENAI = Server(OPENAI_URL, "OPENAI_API_KEY")
OPENROUTER = Server("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY")
ANTHROPIC = Server(ANTHROPIC_URL, "ANTHROPIC_API_KEY", headers={"anthropic-version": "2023-06-01"})
GEMINI = Server("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY")
OLLAMA_PORT = 11434
OLLAMA_CONTEXT = 4096  # its default on a small machine; beyond it, it truncates without a word


@dataclass(frozen=True)
class ModelSpec:
    """The model that a provider is asked for."""

    name: str
    """As the user wrote it: `provider:name`. The model must have this name."""
    base_url: str | None
    """The user's `--base-url`, if there is one."""
    timeout: float
    """How many seconds a server may stay silent."""
    db: Database = field(repr=False)
    """The workspace's database, for what is learnt about the model."""

    @property
    def bare_name(self) -> str:
        """The name without the provider."""
        return self.name.partition(":")[2]


Provider = Callable[[ModelSpec], ChatModel]
"""Makes a model. It should be quick, and leave loading and connecting to the first request."""

PROVIDERS: Registry[Provider] = Registry("provider", Callable)


@dataclass(frozen=True)
class ServerProvider:
    """A provider with an OpenAI-compatible server, which may also embed and take proxied calls."""

    locate: Callable[[str | None], Server]
    """The server, given the user's `--base-url` or None."""
    model_class: type[ServerModel] = ServerModel

    def __call__(self, spec: ModelSpec) -> ChatModel:
        server = replace(self.locate(spec.base_url), timeout=spec.timeout)
        return self.model_class(spec.name, server, spec.db)


class Providers:
    """The registered providers, and the servers and prices of a workspace's `folkways.toml`."""

    def __init__(
        self,
        db: Database,
        servers: Mapping[str, Server],
        prices: Mapping[str, Price],
        *,
        timeout: float,
    ) -> None:
        self._db = db
        self._timeout = timeout
        # No setting can send a `local:` model's prompts to a server.
        self._servers = {name: server for name, server in servers.items() if name != "local"}
        self._prices = prices

    def chat(self, model: str | ChatModel, base_url: str | None = None) -> ChatModel:
        """The model written `provider:name`. A `ChatModel` is taken as it is."""
        if not isinstance(model, str):
            return _checked(model)
        provider = self._provider_name(model)
        if base_url and provider in self._servers:
            _warn_unmoved(model, "where folkways.toml says")
        try:
            made = self._provider(provider)(ModelSpec(model, base_url, self._timeout, self._db))
        except FolkwaysError:
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise ModelError(f"The provider {provider!r} cannot make {model}. {cause}") from error
        if not isinstance(made, ChatModel) or getattr(made, "name", None) != model:
            # Replies are cached by name, so two models with one name would share them.
            raise ModelError(
                f"The provider {provider!r} must return a ChatModel whose name is {model!r}."
            )
        return made

    def tariff(self, model: str | ChatModel) -> Tariff | None:
        """The model's price: that of `folkways.toml`, else its own, else None."""
        chat = self.chat(model)
        return self._prices.get(chat.name, chat.tariff)

    def embedder(self, name: str, base_url: str | None = None) -> "Embedder":
        """A server's embedder, for `provider:name`; else a sentence-transformers model."""
        from folkways.embeddings.embedders import load_embedder

        prefix, _, rest = name.partition(":")
        if not rest or len(prefix) == 1:  # or a folder on a Windows drive
            return load_embedder(name)
        provider = self._provider_name(name)
        if self._provider(provider) is _local_model:
            return load_embedder(rest)
        if (server := self.server(provider, base_url)) is None:
            raise InputError(f"The provider {provider!r} has no embedders. Choose another.")
        return ServerEmbedder(name, server)

    def server(self, provider: str, base_url: str | None = None) -> Server | None:
        """A provider's OpenAI-compatible server, or None if it has none."""
        found = self._provider(provider)
        if not isinstance(found, ServerProvider):
            return None
        return replace(found.locate(base_url), timeout=self._timeout)

    def _provider(self, name: str) -> Provider:
        if name not in self._servers:
            return PROVIDERS.require(name)
        # [servers.ollama] moves Ollama, whose models keep their abilities and their price.
        usual = PROVIDERS.get(name)
        model_class = usual.model_class if isinstance(usual, ServerProvider) else ServerModel
        return ServerProvider(lambda _: self._servers[name], model_class)

    def _provider_name(self, model: str) -> str:
        provider, _, rest = model.partition(":")
        if not rest.strip():
            raise InputError(
                f"A model is written provider:name, such as openai:gpt-4o, not {model!r}. "
                f"The providers are {', '.join([*PROVIDERS, *self._servers])}."
            )
        if provider not in self._servers and provider not in PROVIDERS:
            raise unknown_name("provider", provider, [*PROVIDERS, *self._servers])
        return provider


def _checked(model: ChatModel) -> ChatModel:
    if not isinstance(model, ChatModel):
        raise InputError(
            f"A model is a name such as openai:gpt-4o or a ChatModel object, not {model!r:.80}."
        )
    name = getattr(model, "name", None)
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"{type(model).__name__} needs a `name`, under which replies are cached.")
    return model


def _warn_unmoved(model: str, place: str) -> None:
    log.warning("--base-url does not apply to %s, which runs %s.", model, place)


# The built-in providers.


class OpenAIModel(ServerModel):
    vendor = "openai"


class OpenRouterModel(ServerModel):
    vendor = "openrouter"
    searches_web = reports_cost = True


class AnthropicModel(ServerModel):
    vendor = "anthropic"
    refuses = ANTHROPIC_REFUSES


class OllamaModel(ServerModel):
    def __init__(self, name: str, server: Server, db: Database) -> None:
        super().__init__(name, server, db)
        if not name.endswith("cloud"):  # Ollama's own tag for a model that it hosts and bills
            self.tariff = FREE
            self.context = server.context or _ollama_context()


def _local_model(spec: ModelSpec) -> ChatModel:
    if spec.base_url:
        _warn_unmoved(spec.name, "in this process")
    return LocalModel(spec.bare_name)


def _hosted(own: Server, base_url: str | None) -> Server:
    """A key goes only to its own provider's address."""
    server = replace(own, base_url=base_url or own.base_url)
    return server if server.address == own.address else replace(server, key_variable=None)


def _openai_server(base_url: str | None) -> Server:
    """Its key also goes to the address that `OPENAI_BASE_URL` pairs it with."""
    paired = os.environ.get("OPENAI_BASE_URL")
    server = _hosted(OPENAI, base_url or paired)
    if not server.key_variable and paired and server.address == Server(paired).address:
        return replace(server, key_variable=OPENAI.key_variable, needs_key=False)
    return server


def _gemini_server(base_url: str | None) -> Server:
    only_google = "GOOGLE_API_KEY" in os.environ and "GEMINI_API_KEY" not in os.environ
    own = replace(GEMINI, key_variable="GOOGLE_API_KEY") if only_google else GEMINI
    return _hosted(own, base_url)


def _ollama_server(base_url: str | None) -> Server:
    return Server(base_url or _ollama_url())


def _ollama_url() -> str:
    """`OLLAMA_HOST` may be in quotes, and may leave out any of the scheme, host and port."""
    scheme, _, rest = os.environ.get("OLLAMA_HOST", "").strip("\"' ").rpartition("://")
    authority, _, path = rest.partition("/")
    with suppress(ValueError):
        authority = f"[{IPv6Address(authority)}]"
    if not scheme and ":" not in authority.rpartition("]")[2]:
        authority += f":{OLLAMA_PORT}"
    if authority[:1] in ("", ":"):
        authority = f"localhost{authority}"
    return f"{scheme or 'http'}://{authority}/{path}".rstrip("/").removesuffix("/v1") + "/v1"


def _ollama_context() -> int:
    length = os.environ.get("OLLAMA_CONTEXT_LENGTH", "").strip("\"' ")
    return (int(length) if length.isdecimal() else 0) or OLLAMA_CONTEXT


PROVIDERS.register("openai", ServerProvider(_openai_server, OpenAIModel))
PROVIDERS.register("openrouter", ServerProvider(partial(_hosted, OPENROUTER), OpenRouterModel))
PROVIDERS.register("anthropic", ServerProvider(partial(_hosted, ANTHROPIC), AnthropicModel))
PROVIDERS.register("gemini", ServerProvider(_gemini_server, GeminiModel))
PROVIDERS.register("ollama", ServerProvider(_ollama_server, OllamaModel))
PROVIDERS.register("local", _local_model)
