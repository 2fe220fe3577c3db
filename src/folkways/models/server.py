"""Chat models and embedders behind any OpenAI-compatible server."""

import json
import logging
import threading
from collections.abc import Sequence, Set
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from folkways.errors import CallError, ModelError
from folkways.models.attendant import attendant
from folkways.models.chat import ChatModel, OnText, Reply, Request
from folkways.models.connection import ANTHROPIC_URL, OPENAI_URL, Connection, Server, Silence
from folkways.models.failures import Crowded, Refusal, TooLarge, with_retries
from folkways.models.prices import ListPrice
from folkways.models.replies import AnswerStream, reasons_untagged
from folkways.models.wire import (
    CAPS,
    Dialect,
    content_of,
    join_stream,
    optional_parts,
    read_completion,
)
from folkways.store import Database

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

log = logging.getLogger(__name__)

EMBEDDINGS_PER_REQUEST = 100  # the least that any known server takes
ANTHROPIC_REFUSES = frozenset({"bounds"})
ANSWERS_AT_ONCE = "answers at once"
REASONS_UNTAGGED = "reasons with no opening tag"


class Quirks:
    """What a workspace has learnt of a served model: how it reasons, and what it refuses.

    They are stored, since a run that is resumed from the cache sees no refusal of its own.
    """

    def __init__(self, db: Database, name: str, endpoint: str) -> None:
        self._db = db
        self._setting = f"quirks of {name} at {endpoint}"
        self._last_seen: frozenset[str] | None = None

    def known(self) -> frozenset[str]:
        self._last_seen = frozenset(json.loads(self._db.setting(self._setting) or "[]"))
        return self._last_seen

    def learn(self, shown: Set[str], *, disproved: Set[str] = frozenset()) -> None:
        known = self.known() if self._last_seen is None else self._last_seen  # as every reply asks
        if self._db.read_only or (shown <= known and known.isdisjoint(disproved)):
            return
        with self._db.transaction():
            self._last_seen = (self.known() - disproved) | shown
            self._db.set(self._setting, json.dumps(sorted(self._last_seen)))


class ServerModel(ChatModel):
    """A chat model on a server. It learns from refusals which fields the server takes."""

    vendor: str | None = None
    """Whose price list it is on, as genai-prices names them."""

    def __init__(self, name: str, server: Server, db: Database) -> None:
        self.name = name
        self.endpoint = server.address
        self.context = server.context
        if self.vendor:
            self.tariff = ListPrice(self.vendor, self.bare_name)
        self._connection = Connection(server, name)
        self._quirks = Quirks(db, name, self.endpoint)
        self._dialect = first_dialect(self)  # afresh, since servers are upgraded
        self._crowded = False
        self._turn = threading.Lock()
        self._learning = threading.Lock()

    def complete(
        self, requests: Sequence[Request], on_text: OnText | None = None
    ) -> list[Reply | CallError]:
        return [self._answer(request, on_text) for request in requests]

    def _answer(self, request: Request, on_text: OnText | None) -> Reply | CallError:
        dialect = self._dialect
        while True:
            body = dialect.body(self.bare_name, request, stream=bool(on_text))
            try:
                with self._turn if self._crowded else nullcontext():
                    reply = self._send(body, request, on_text)
            except Crowded as error:
                self._take_turns(error)
                return error
            except TooLarge as error:
                if not request.max_tokens:
                    return error
                request = replace(request, max_tokens=None)  # its own limit is lower than ours
            except Refusal as refusal:
                if (simpler := dialect.without(refusal, body)) is None:
                    return refusal
                dialect = simpler
            except CallError as error:
                return error
            else:
                # Only a success shows that the dropped field was at fault, and not the prompt.
                self._adopt(dialect, body)
                return reply

    def _adopt(self, dialect: Dialect, body: dict[str, Any]) -> None:
        with self._learning:
            if "temperature" in dialect.refused - self._dialect.refused:
                log.warning("%s takes no temperature, so its server's default applies.", self.name)
            self._dialect = replace(dialect, refused=dialect.refused | self._dialect.refused)
        self._quirks.learn(dialect.refused, disproved=set(optional_parts(body)))

    def _take_turns(self, error: Crowded) -> None:
        """Retrying them together would only fill the context again."""
        with self._turn:
            if not self._crowded:
                log.warning(
                    "%s They now go one at a time. For more speed, raise the server's --ctx-size "
                    "or send fewer requests at once.",
                    error,
                )
            self._crowded = True

    def _send(self, body: dict[str, Any], request: Request, on_text: OnText | None) -> Reply:
        from openai import Stream

        # Plain JSON both ways: the SDK's typed objects are slow, and assume a well-behaved server.
        with self._connection.client() as client:
            path = "/chat/completions"
            if on_text is None:
                completion: Any = client.post(path, body=body, cast_to=object)
            else:
                with client.post(
                    path, body=body, cast_to=object, stream=True, stream_cls=Stream[object]
                ) as chunks:
                    if "json" in chunks.response.headers.get("content-type", ""):  # no streaming
                        chunks.response.read()
                        completion = chunks.response.json()
                    else:
                        answer = AnswerStream(on_text, untagged=self._holds_back())
                        completion = join_stream(chunks, answer, model=self.name)
            reply = read_completion(completion, request, model=self.name)
        if reasons_untagged(content_of(completion)):
            self._quirks.learn({REASONS_UNTAGGED})
        elif reply.finish == "stop" and not request.schema:  # a grammar can suppress reasoning
            self._quirks.learn({ANSWERS_AT_ONCE})
        return reply

    def _holds_back(self) -> bool:
        """Until a whole reply has shown otherwise, the first words of a stream may be reasoning."""
        known, waiting = self._quirks.known(), attendant()
        is_safe = ANSWERS_AT_ONCE in known or (waiting and waiting.sees_drafts)
        return REASONS_UNTAGGED in known or not is_safe


def first_dialect(model: ChatModel) -> Dialect:
    """OpenAI's newer models refuse `max_tokens`, and Ollama silently ignores the other name."""
    refused = ANTHROPIC_REFUSES if model.endpoint == ANTHROPIC_URL else model.refuses
    return Dialect(refused, CAPS[::-1] if model.endpoint == OPENAI_URL else CAPS)


class ServerEmbedder:
    """A server's embeddings endpoint."""

    def __init__(self, name: str, server: Server) -> None:
        self.name = name
        self.endpoint = server.address
        self._connection = Connection(server, name)
        self._silence = Silence(name)

    def embed(self, texts: Sequence[str]) -> "NDArray[np.float32]":
        import numpy as np

        rows = []
        for start in range(0, len(texts), EMBEDDINGS_PER_REQUEST):
            some = texts[start : start + EMBEDDINGS_PER_REQUEST]
            with self._silence.watched():
                rows += with_retries(partial(self._send, some))
        if not rows:
            return np.empty((0, 0), np.float32)
        vectors = np.array(rows, np.float32)
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)

    def _send(self, texts: Sequence[str]) -> list[list[float]]:
        inputs = [text if text.strip() else "-" for text in texts]  # an empty one is refused
        with self._connection.client() as client:
            try:
                model = self.name.partition(":")[2]
                data = client.embeddings.create(model=model, input=inputs).data
                rows = [row.embedding for row in sorted(data, key=lambda row: row.index or 0)]
            except (AttributeError, TypeError, ValueError) as error:
                raise ModelError(f"{self.name} sent no embeddings. Check its base URL.") from error
        if len(rows) != len(texts) or len({len(row) for row in rows}) != 1:
            raise ModelError(
                f"{self.name} sent {len(rows)} vectors for {len(texts)} texts, or of mixed sizes. "
                "Choose another embedder."
            )
        return rows
