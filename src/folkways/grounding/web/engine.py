"""What a search engine is, and the ways that asking one over HTTP can fail."""

import html
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, ClassVar
from urllib.parse import quote, urlsplit

from folkways.errors import InputError, SearchError, TransientError

if TYPE_CHECKING:
    import httpx2

TIMEOUT_SECONDS = 20
ATTEMPTS = 3  # someone may be waiting for the answer
LONGEST_WAIT_SECONDS = 30
LARGEST_REPLY_BYTES = 5_000_000
RESULTS = 8


@dataclass(frozen=True)
class WebQuery:
    """Keywords for an engine, with the language and the country to search in."""

    words: str
    language: str
    region: str | None = None
    """An ISO 3166-1 code."""


@dataclass(frozen=True)
class Snippet:
    """Text that an engine returned for one page. The page itself is never fetched."""

    text: str
    address: str = ""


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str]
    body: dict[str, Any] | None
    """None if it is not a JSON object."""


class Engine(ABC):
    """A search engine. Subclass it, and write `search`."""

    name: ClassVar[str]
    """By default its class's, in lower case."""
    default_url: ClassVar[str] = ""
    licence: ClassVar[str] = ""
    may_keep: ClassVar[bool] = True
    """Whether its results can be stored without a look at the terms of one's plan."""
    needs_every_word: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name", cls.__name__.lower())

    def __init__(
        self, *, url: str | None = None, contact: str | None = None, paired: bool = False
    ) -> None:
        """`paired` says that folkways.toml names this address, which may then be sent a key."""
        self.url = (url or self.default_url).rstrip("/")
        self.contact = contact
        self.paired = paired

    @abstractmethod
    def search(self, query: WebQuery) -> list[Snippet]:
        """The results, best first. Raises `SearchError` if the engine could not look."""

    def speaks(self, language: str) -> bool:
        """Whether a search can be held to this language."""
        return True


class JsonEngine(Engine):
    """An engine that is asked with one GET, and answers in JSON."""

    def __init__(
        self, *, url: str | None = None, contact: str | None = None, paired: bool = False
    ) -> None:
        super().__init__(url=url, contact=contact, paired=paired)
        if not is_web_address(self.url):
            raise InputError(
                f"The engine {self.name} needs an address that starts with http:// or https://. "
                f"Set `url` under [search] in folkways.toml, or in the strategy."
            )

    def search(self, query: WebQuery) -> list[Snippet]:
        try:
            return self.ask(query)
        except (AttributeError, KeyError, TypeError) as error:
            raise self.outage("its reply does not have the expected fields") from error

    @abstractmethod
    def ask(self, query: WebQuery) -> list[Snippet]:
        """Send the query with `get`, and read the results from its `body`."""

    def get(self, url: str, params: Mapping[str, Any], **headers: str) -> Response:
        import httpx2

        contact = quote(self.contact or "", safe="@:/+ ")
        agent = f"Folkways/{version('folkways')}" + (f" ({contact})" if contact else "")
        headers |= {"User-Agent": agent, "Accept": "application/json"}
        try:
            with _client().stream("GET", url, params=params, headers=headers) as response:
                content = bytearray()
                for chunk in response.iter_bytes():
                    content += chunk
                    if len(content) > LARGEST_REPLY_BYTES:
                        raise self.outage("its reply is too large to be search results")
        except (httpx2.TimeoutException, httpx2.RemoteProtocolError, httpx2.ReadError) as error:
            raise self.hiccup(f"it did not answer ({type(error).__name__})") from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise self.outage(f"it cannot be reached ({type(error).__name__})") from None
        return Response(response.status_code, response.headers, _json_object(content))

    def body(self, response: Response) -> dict[str, Any]:
        """The body of a good response. Any other response is an outage."""
        if response.status == 429:
            raise self.busy(response.headers.get("Retry-After", ""))
        if 300 <= response.status < 400:
            raise self.outage("it redirects elsewhere, and redirects are not followed")
        if response.status >= 500:
            raise self.hiccup(f"it answered HTTP {response.status}")
        if response.status != 200:
            raise self.outage(f"it answered HTTP {response.status}")
        if response.body is None:
            raise self.outage("its reply is not JSON")
        return response.body

    def busy(self, seconds: str) -> SearchError | TransientError:
        """A rate limit, which is waited out if the engine says that it will soon lift."""
        wait = int(seconds) if seconds.strip().isdecimal() else None
        error = self.outage("it limits our rate", f"Try again in {seconds} s." if wait else "")
        if wait is None or wait > LONGEST_WAIT_SECONDS:
            return error
        return TransientError(str(error), retry_after=wait)

    def hiccup(self, cause: str) -> TransientError:
        """A failure that is an outage only if it repeats."""
        return TransientError(str(self.outage(cause)), attempts=ATTEMPTS)

    def outage(self, cause: str, fix: str = "") -> SearchError:
        host = urlsplit(self.url).netloc.rpartition("@")[2]
        fix = fix or "Try again later, or check `url` under [search] in folkways.toml."
        return SearchError(f"Web search is unavailable: {self.name} at {host}: {cause}. {fix}")


def is_web_address(address: object) -> bool:
    try:
        parts = urlsplit(address) if isinstance(address, str) else None
    except ValueError:
        return False
    return bool(parts and parts.scheme in ("http", "https") and parts.hostname)


def plain(markup: str | None) -> str:
    """A snippet without its highlighting."""
    return html.unescape(re.sub(r"</?[a-zA-Z][^<>]*>", "", markup or "")).strip()


def _json_object(content: bytearray) -> dict[str, Any] | None:
    try:
        value = json.loads(content)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


@cache
def _client() -> "httpx2.Client":
    import httpx2

    return httpx2.Client(timeout=TIMEOUT_SECONDS, follow_redirects=False)
