"""From a name such as `openai:gpt-4o` to a model, an embedder or a price."""

import logging
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from ipaddress import IPv6Address
from typing import TYPE_CHECKING

from folkways.errors import CallError, InputError, unknown_name
from folkways.models.chat import ChatModel, OnText, Reply, Request
from folkways.models.connection import ANTHROPIC_URL, OPENAI_URL, Server
from folkways.models.prices import ListPrice, Price, Tariff
from folkways.models.server import ServerEmbedder, ServerModel
from folkways.store import Database

if TYPE_CHECKING:
    from folkways.embeddings.embedders import Embedder

log = logging.getLogger(__name__)

HOSTED = {
    "openai": Server(OPENAI_URL, "OPENAI_API_KEY"),
    "openrouter": Server("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "anthropic": Server(
        ANTHROPIC_URL, "ANTHROPIC_API_KEY", headers={"anthropic-version": "2023-06-01"}
    ),
    "gemini": Server("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
}
GEMINI_KEYS = {"GEMINI_API_KEY", "GOOGLE_API_KEY"}
OLLAMA_PORT = 11434
OLLAMA_CONTEXT = 4096  # its default on a small machine; beyond it, it truncates without a word


class Providers:
    """The built-in providers, and the servers and prices of a workspace's `folkways.toml`."""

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
        self._servers = servers
        self._prices = prices
        self._names = [*HOSTED, "ollama", "local", *servers]

    def chat(self, name: str, base_url: str | None = None) -> ChatModel:
        provider, model = self._split(name)
        if base_url and (provider == "local" or provider in self._servers):
            place = "in this process" if provider == "local" else "where folkways.toml says"
            log.warning("--base-url does not apply to %s, which runs %s.", name, place)
        if provider == "local":
            from folkways.models.local import LocalModel

            return LocalModel(model)
        server = self.server(provider, base_url)
        if provider == "ollama" and not server.context and not model.endswith("cloud"):
            server = replace(server, context=_ollama_context())
        return (GeminiModel if provider == "gemini" else ServerModel)(name, server, self._db)

    def embedder(self, name: str, base_url: str | None = None) -> "Embedder":
        """A server's embedder, for `provider:name`; else a sentence-transformers model."""
        from folkways.embeddings.embedders import load_embedder

        provider, _, model = name.partition(":")
        if not model or len(provider) == 1:  # or a folder on a Windows drive
            return load_embedder(name)
        if self._split(name)[0] == "local":
            return load_embedder(model)
        return ServerEmbedder(name, self.server(provider, base_url))

    def tariff(self, name: str) -> Tariff | None:
        provider, model = self._split(name)
        if name in self._prices:
            return self._prices[name]
        if provider in ("local", "ollama") and not model.endswith("cloud"):
            return Price(0, 0)
        if provider in HOSTED:
            return ListPrice("google" if provider == "gemini" else provider, model)
        return None

    def server(self, provider: str, base_url: str | None = None) -> Server:
        if provider in self._servers:
            server = self._servers[provider]
        elif provider == "ollama":
            server = Server(base_url or _ollama_url())
        else:
            server = _hosted(provider, base_url)
        return replace(server, timeout=self._timeout)

    def _split(self, name: str) -> tuple[str, str]:
        provider, _, model = name.partition(":")
        if not model.strip():
            raise InputError(
                f"A model is written provider:name, such as openai:gpt-4o, not {name!r}. "
                f"The providers are {', '.join(self._names)}."
            )
        if provider not in self._names:
            raise unknown_name("provider", provider, self._names)
        return provider, model


class GeminiModel(ServerModel):
    """Gemini's OpenAI-compatible endpoint cannot search, so those requests go to its own API."""

    def __init__(self, name: str, server: Server, db: Database) -> None:
        super().__init__(name, server, db)
        self._server = server
        self._searcher: ChatModel | None = None

    def complete(
        self, requests: Sequence[Request], on_text: OnText | None = None
    ) -> list[Reply | CallError]:
        if not any(request.web for request in requests):
            return super().complete(requests, on_text)
        if self._searcher is None:
            from folkways.models.gemini import GeminiSearch

            self._searcher = GeminiSearch(
                self.name,
                api_key=self._server.key(self.name) or "none",
                base_url=self.endpoint.partition("/v1")[0],
                timeout=self._server.timeout,
            )
        return list(self._searcher.complete(requests, on_text))


def _hosted(provider: str, base_url: str | None) -> Server:
    """A key goes to its own provider, or to the address that `OPENAI_BASE_URL` pairs it with."""
    own = HOSTED[provider]
    if provider == "gemini" and {"GOOGLE_API_KEY"} == GEMINI_KEYS & os.environ.keys():
        own = replace(own, key_variable="GOOGLE_API_KEY")
    paired = os.environ.get("OPENAI_BASE_URL") if provider == "openai" else None
    server = replace(own, base_url=base_url or paired or own.base_url)
    if server.address == own.address:
        return server
    if paired and server.address == Server(paired).address:
        return replace(server, needs_key=False)
    return replace(server, key_variable=None)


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
