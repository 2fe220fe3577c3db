"""What the operator has put on offer, and so all that a request can choose from."""

import asyncio
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import takewhile
from typing import TypeVar

import anyio

from folkways.cultures import Culture
from folkways.errors import FolkwaysError, InputError
from folkways.grounding.strategies import Strategy
from folkways.grounding.trace import Answer
from folkways.knowledge.bundle import BundledGuide
from folkways.models.attendant import Attendant
from folkways.models.calls import Caller
from folkways.models.chat import ChatModel
from folkways.models.connection import Server
from folkways.models.server import ServerEmbedder
from folkways.server.failures import Failure
from folkways.server.memory import Memory
from folkways.server.metrics import Metrics
from folkways.workspace import Workspace

T = TypeVar("T")

MOST_DOCUMENTS = 100
GROUNDED_AT_ONCE = 12  # each thread keeps a database connection, and so costs memory
NO_MODEL = (
    "This server has no model. Start it with `folkways serve --model openai:gpt-4o`, "
    "or set `model` in folkways.toml."
)


class Service:
    """A workspace with its served `models`. The first of them, and `strategy`, are the defaults."""

    def __init__(
        self,
        ws: Workspace,
        models: Sequence[str] = (),
        *,
        base_url: str | None = None,
        strategy: str = "auto",
        max_tokens: int | None = None,
        plugins: Sequence[str] = (),
    ) -> None:
        names = models or ([ws.config.model] if ws.config.model else [])
        if base_url and not names:
            raise InputError("--base-url needs the server's model too: add --model openai:NAME.")
        self.ws, self.base_url, self.plugins = ws, base_url, plugins
        self.models = {name: ws.providers.chat(name, base_url) for name in names}
        self.default_strategy = Strategy.parse(strategy)
        self.max_tokens = max_tokens
        self.memory = Memory.of(ws)
        self.metrics = Metrics(ws.cultures)
        self._servers = {name: ws.providers.server(provider_of(name), base_url) for name in names}
        self._threads = ThreadPoolExecutor(GROUNDED_AT_ONCE, "grounding")

    def model(self, name: str | None) -> ChatModel:
        """The served model of this name, with or without its provider."""
        if not self.models:
            raise Failure(503, NO_MODEL, code="no_model", headers={"X-Should-Retry": "false"})
        for model in self.models.values():
            if not name or name in (model.name, model.bare_name):
                return model
        raise Failure(
            404,
            f"The model {name!r} is not served here. Choose from: {', '.join(self.models)}.",
            code="model_not_found",
        )

    def server(self, model: ChatModel) -> Server | None:
        """The OpenAI-compatible server that a request for the model can be passed to, if any."""
        return self._servers[model.name]

    def strategy(self, label: str | None) -> Strategy:
        """The strategy that a request names, if it is one that a request may name."""
        if not label or label == self.default_strategy.label:
            return self.default_strategy
        strategy = Strategy.parse(label, locked=("engine", "url", "contact"))
        if strategy.n > MOST_DOCUMENTS:
            raise InputError(f"Ask for {MOST_DOCUMENTS} documents or fewer, not {strategy.n}.")
        return strategy

    def caller(
        self, model: ChatModel, *, cache: bool, attendant: Attendant | None = None
    ) -> Caller:
        tariff = self.ws.providers.tariff(model)
        return Caller(self.ws.db, model, tariff=tariff, cache=cache, attendant=attendant)

    def obstacle(self, strategy: Strategy, model: ChatModel | None) -> str | None:
        """Why a strategy cannot work here with this model, whatever the question."""
        if not model and (strategy.calls_model or not strategy.retrieves):
            return "This strategy needs a model, and the server has none."
        try:
            self.ws.pipeline.require(strategy, self.caller(model, cache=False) if model else None)
        except FolkwaysError as error:
            return str(error)
        return None

    async def ask(
        self,
        question: str,
        *,
        model: str | None,
        strategy: str | None,
        culture: Culture | str | None,
        cache: bool = False,
    ) -> Answer:
        """An answer, given up at its next word if the client leaves."""
        caller = self.caller(self.model(model), cache=cache, attendant=Attendant())
        chosen = self.strategy(strategy)
        return await with_a_model(
            lambda: self.ws.pipeline.ask(
                question,
                caller,
                strategy=chosen,
                culture=culture,
                on_text=stop_if_left,
                max_tokens=self.max_tokens,
            )
        )

    async def in_turn(self, grounding: Callable[[], T]) -> T:
        """Run it in one of the few threads that ground."""
        return await asyncio.wrap_future(self._threads.submit(grounding))

    def impairment(self, strategy: Strategy) -> str | None:
        """Why a request that was just grounded got less than it should have, if it did."""
        try:
            if strategy.retrieves:
                self.ws.kb.check_embedder()
        except FolkwaysError:  # which may quote whichever message met it first
            return (
                "The embedder cannot be used, so the search went by words alone. The log says why."
            )
        return None

    @contextmanager
    def embedding_guides(self) -> Iterator[None]:
        """Meanwhile, embed the bundled guides in the background, unless that would cost money."""
        kb, stop = self.ws.kb, threading.Event()

        def guides() -> Iterator[BundledGuide]:
            return takewhile(lambda _: not stop.is_set(), kb.bundle.guides)

        def embed() -> None:
            for guide in guides():
                _ = guide.words  # a search that names no culture needs them all
            with suppress(FolkwaysError):  # the first request will meet the same, and say so
                if not isinstance(kb.embedder, ServerEmbedder):
                    for guide in guides():
                        kb.bundle.embed([guide], None)

        threading.Thread(target=embed, name="guides").start()
        try:
            yield
        finally:
            stop.set()


def provider_of(name: str) -> str:
    return name.partition(":")[0]


async def with_a_model(call: Callable[[], T]) -> T:
    """Run a slow call in a thread beyond the usual pool, so that pages never queue behind it."""
    return await anyio.to_thread.run_sync(call, limiter=anyio.CapacityLimiter(math.inf))


def stop_if_left(_text: str) -> None:
    """A listener to a model's words, which stops the model once the client has left."""
    anyio.from_thread.check_cancelled()
