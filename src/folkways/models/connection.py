"""A server's address and key, the SDK's connection to it, and notice of a long wait."""

import logging
import os
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from json import JSONDecodeError
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from folkways.errors import InputError, ModelError, TransientError
from folkways.models.attendant import attendant, interruptible
from folkways.models.failures import Stalled, classify, classify_embedded

if TYPE_CHECKING:
    from openai import OpenAI

log = logging.getLogger(__name__)

OPENAI_URL = "https://api.openai.com/v1"
ANTHROPIC_URL = "https://api.anthropic.com/v1"
TIMEOUT_SECONDS = 600  # a reasoning model can be silent for minutes
CONNECT_SECONDS = 10
ATTENDED_CONNECT_SECONDS = 2
QUIET_SECONDS = 10
SECONDS_BETWEEN_NOTICES = 30
NO_KEY = (
    "No key was sent, since a key goes only to the address that it is paired with. Name the server "
    "with its key_variable under [servers] in folkways.toml, or set OPENAI_BASE_URL to it to have "
    "OPENAI_API_KEY sent."
)


@dataclass(frozen=True)
class Server:
    base_url: str
    key_variable: str | None = None
    """The environment variable that holds its key. The key itself is never stored."""
    needs_key: bool = True
    timeout: float = TIMEOUT_SECONDS
    """How many seconds it may stay silent."""
    context: int | None = None
    """How many tokens its models read, where that is known."""
    headers: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self.base_url)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable or not self.base_url.isprintable():
            raise InputError(
                f"{self.base_url!r} is not a base URL. One looks like http://localhost:8000/v1."
            )

    @property
    def address(self) -> str:
        """The base URL without a password or a query, safe to show and to store."""
        parts = urlsplit(self.base_url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"

    def key(self, model: str) -> str | None:
        if not self.key_variable:
            return None
        key = os.environ.get(self.key_variable, "").strip()
        if not key and self.needs_key:
            raise ModelError(f"{model} needs a key. Set {self.key_variable} in the environment.")
        if not (key.isascii() and key.isprintable()):
            raise ModelError(f"{self.key_variable} holds characters that no key has. Set it again.")
        return key or None


class Connection:
    """The SDK's client, made on first use, with its errors translated and keys kept out of them."""

    def __init__(self, server: Server, model: str) -> None:
        self._server = server
        self._model = model
        self._clients: dict[bool, OpenAI] = {}  # by whether someone attends its calls
        self._reached = False
        self._lock = threading.Lock()

    @contextmanager
    def client(self) -> Iterator["OpenAI"]:
        key = self._server.key(self._model)
        try:
            with self._translated():
                yield self._open(key)
        except ModelError as error:
            # Servers quote a wrong key back, and so does the SDK's error behind ours.
            message = str(error).replace(key, "***") if key and len(key) > 7 else str(error)
            if "HTTP 401" in message:
                variable = self._server.key_variable
                message += f" Set {variable} to a valid one." if variable else f" {NO_KEY}"
            error.args = (message,)
            raise error from None

    def model_names(self) -> list[str]:
        """What the server offers. Asking is free, and shows whether it takes the key."""
        options: Any = {"timeout": CONNECT_SECONDS, "follow_redirects": False}
        if "anthropic-version" in self._server.headers:  # this route is its own, not OpenAI's
            options["headers"] = {"x-api-key": self._server.key(self._model) or "none"}
        with self.client() as client:
            listing = client.get("/models", cast_to=object, options=options)
        models = listing.get("data") if isinstance(listing, dict) else None
        if not isinstance(models, list):
            raise ModelError(f"{self._server.address} lists no models. Check the base URL.")
        return [str(model.get("id")) for model in models if isinstance(model, dict)]

    def _open(self, key: str | None) -> "OpenAI":
        from openai import DefaultHttpxClient, OpenAI, Timeout

        server, attended = self._server, bool(attendant())
        connect = ATTENDED_CONNECT_SECONDS if attended else CONNECT_SECONDS
        with self._lock:
            if attended not in self._clients:
                self._clients[attended] = OpenAI(
                    base_url=server.base_url,
                    api_key=key or "none",
                    max_retries=0,
                    timeout=Timeout(server.timeout, connect=min(server.timeout, connect)),
                    default_headers={**self._withheld(key), **server.headers},
                    http_client=DefaultHttpxClient(**interruptible()) if attended else None,
                )
            return self._clients[attended]

    def _withheld(self, key: str | None) -> dict[str, Any]:
        """The SDK adds OpenAI's other credentials from the environment. They follow its key."""
        from openai import Omit

        if self._server.key_variable == "OPENAI_API_KEY":
            return {}
        custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
        names = ["OpenAI-Organization", "OpenAI-Project", *(h.split(":")[0] for h in custom)]
        omitted = {
            name.strip(): Omit() for name in names if name.strip().lower() != "authorization"
        }
        return {**omitted, "Authorization": f"Bearer {key or 'none'}"}

    @contextmanager
    def _translated(self) -> Iterator[None]:
        import httpx2
        import openai

        try:
            yield
        except openai.APIStatusError as error:
            self._reached = True
            headers = error.response.headers
            raise classify(error.status_code, error.body, headers, model=self._model) from error
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            cause = error if isinstance(error, httpx2.HTTPError) else error.__cause__ or error
            if isinstance(cause, httpx2.ReadTimeout | httpx2.WriteTimeout):
                raise Stalled(self._model, self._server.timeout) from error
            problem = f"Cannot reach {self._server.address} for {self._model} ({cause})."
            if not isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout):
                raise TransientError(problem) from error
            kind = TransientError if self._reached else ModelError  # it may be restarting
            raise kind(f"{problem} Start the server, or check --base-url.") from error
        except openai.APIError as error:
            said = (
                error.body
                if isinstance(error.body, dict)
                else {"message": error.body or error.message}
            )
            raise classify_embedded(said, model=self._model) from error
        except (JSONDecodeError, UnicodeDecodeError) as error:
            raise TransientError(f"{self._model} sent a blank or broken reply.") from error
        self._reached = True


class Silence:
    """Speaks up when none of the calls to one server has heard from it for a while."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._heard = 0.0
        self._next_notice = 0.0
        self._began: list[float] = []  # of each call in flight, the earliest first
        self._is_watched = False
        self._lock = threading.Lock()

    def broken(self) -> None:
        self._heard = time.monotonic()

    @contextmanager
    def watched(self) -> Iterator[None]:
        with self._lock:
            self._began.append(began := time.monotonic())
            if not self._is_watched:  # one thread for all: one for each call would slow a run
                self._is_watched = True
                threading.Thread(target=self._watch, daemon=True).start()
        try:
            yield
        finally:
            self.broken()
            with self._lock:
                self._began.remove(began)

    def _watch(self) -> None:
        while True:
            time.sleep(QUIET_SECONDS / 10)
            with self._lock:
                if not self._began:
                    self._is_watched = False
                    return
                now = time.monotonic()
                seconds = now - max(self._began[0], self._heard)
                if seconds >= QUIET_SECONDS and now >= self._next_notice:
                    self._next_notice = now + SECONDS_BETWEEN_NOTICES
                    log.info("Waiting for %s: no reply for %.0f s.", self._name, seconds)
