"""What every request passes first: who may ask, from where, how much, and for how long."""

import re
import socket
from base64 import b64decode
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from hmac import compare_digest
from ipaddress import ip_address
from urllib.parse import urlsplit

import anyio
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from folkways.errors import InputError
from folkways.server.failures import Failure
from folkways.server.metrics import Metrics
from folkways.server.rendering import FOR_PROGRAMS, RATERS, bare_error

KEY_VARIABLE = "FOLKWAYS_ACCESS_KEY"
HEALTH = "/healthz"
METRICS = "/metrics"
CONVERSING = ("/v1/", "/api/ground")
COUNTED_APART = ("/v1/chat/completions", "/v1/responses", "/v1/messages", "/api/ground")
MEGABYTE = 1_000_000
UPLOAD_SECONDS = 60
AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d+)?", re.ASCII)

SAFE_HEADERS = Headers(
    {
        "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; "
        "connect-src 'self'; img-src 'self' data:; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'",
        "Cache-Control": "no-store",
        "Referrer-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
    }
)


@dataclass(frozen=True, kw_only=True)
class Access:
    """Where the server listens, and the limits on those who reach it."""

    host: str = "127.0.0.1"
    key: str | None = field(default=None, repr=False)
    names: tuple[str, ...] = ()
    """Further host names that lead here, such as a tunnel's."""
    origins: tuple[str, ...] = ()
    """The sites whose pages may call the proxy and the JSON API."""
    max_body: int = 20 * MEGABYTE
    max_requests: int = 128

    def __post_init__(self) -> None:
        for name in self.names:
            if not _hostname(name):
                raise InputError(f"{name!r} is not a host name. One looks like lab.example.org.")
        object.__setattr__(self, "origins", tuple(map(_origin, self.origins)))
        exposed = [name for name in (self.host, *self.names) if not _is_loopback(name)]
        if exposed and not self.key:
            raise InputError(
                f"Other machines could reach the server at {exposed[0]!r}, so it needs an access "
                f"key. Set {KEY_VARIABLE} to a long random secret."
            )
        if self.key and not (self.key.isascii() and self.key.isprintable()):
            raise InputError(f"{KEY_VARIABLE} must be plain ASCII, to travel in a header.")

    def answers_to(self, hostname: str) -> bool:
        """A stranger's name can be pointed at this machine, so only known names count."""
        if _is_loopback(hostname) or hostname in map(_hostname, self.names):
            return True
        if _is_loopback(self.host):
            return False
        with suppress(ValueError):
            return bool(ip_address(hostname))
        return hostname in (self.host.lower(), socket.gethostname().lower())


class Guards:
    """ASGI middleware. It also cancels the work of a client that leaves."""

    def __init__(self, app: ASGIApp, access: Access, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics
        self._access = access
        self._in_flight = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request, statuses = Request(scope, receive), list[int]()
        try:
            await self._guard(request, partial(_send_safely, request, send, statuses))
        except Exception:
            statuses.append(500)  # unless the reply has begun
            raise
        finally:
            if statuses and scope["path"] not in (HEALTH, METRICS):
                self._metrics.count_request(_route(scope["path"]), statuses[0])

    async def _guard(self, request: Request, send: Send) -> None:
        scope, receive = request.scope, request.receive
        try:
            self._check_host(request.headers)
            self._check_origin(request)
            if scope["path"] == HEALTH:
                await self._app(scope, receive, send)
                return
            if not scope["path"].startswith(RATERS):  # a rater's link is its own key
                self._check_key(request.headers)
            if scope["path"] == METRICS:  # most wanted when the server is at its limit
                await self._app(scope, receive, send)
                return
            # Only a conversation can hold images. Any other request is a question or a form.
            limit = self._access.max_body
            converses = scope["path"].startswith(CONVERSING)
            await self._admit(request, send, limit if converses else min(MEGABYTE, limit))
        except Failure as failure:
            await bare_error(request, failure)(scope, receive, send)
        except ClientDisconnect:
            pass

    def _check_host(self, headers: Headers) -> None:
        if not self._access.answers_to(_hostname(host := headers.get("host", ""))):
            advice = "If that name is yours, start the server with --allow-host."
            raise Failure(403, f"This server does not answer to {host!r}. {advice}")

    def _check_origin(self, request: Request) -> None:
        """Without this, any site open in a browser could spend the operator's credit."""
        if (origin := request.headers.get("origin")) is None:
            return
        if origin in self._access.origins and request.scope["path"].startswith(FOR_PROGRAMS):
            return
        authority = origin.lower().partition("://")[2]
        own = (request.headers["host"].lower(), *(name.lower() for name in self._access.names))
        if authority not in own:
            advice = "--allow-origin opens /v1 and /api to a site of yours."
            raise Failure(403, f"Pages from {origin!r} may not call this server. {advice}")

    def _check_key(self, headers: Headers) -> None:
        key = self._access.key
        presented = _authorization(headers), headers.get("x-api-key", "").encode()
        if key and not any(compare_digest(one, key.encode()) for one in presented):
            raise Failure(
                401,
                "The access key is missing or wrong. Send it as the API key, "
                "or in a browser give it as the password, with any user name.",
                code="invalid_api_key",
                headers={"WWW-Authenticate": 'Basic realm="Folkways"'},
            )

    async def _admit(self, request: Request, send: Send, max_body: int) -> None:
        if self._in_flight >= self._access.max_requests:
            raise Failure(
                429,
                f"The server is at its limit of {self._access.max_requests} requests in flight. "
                "Try again, or start it with a higher --max-requests.",
                code="rate_limit_exceeded",
                headers={"Retry-After": "1"},
            )
        self._in_flight += 1
        try:
            await self._while_connected(request, await _read_body(request, max_body), send)
        finally:
            self._in_flight -= 1

    async def _while_connected(self, request: Request, body: bytes, send: Send) -> None:
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            if not unread:
                await anyio.sleep_forever()
            return unread.pop()

        async def watch() -> None:
            await request.receive()  # after the body, the only news is that the exchange is over
            tasks.cancel_scope.cancel()

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(watch)
            await self._app(request.scope, replay, send)
            tasks.cancel_scope.cancel()


async def _read_body(request: Request, limit: int) -> bytes:
    def check(size: int) -> None:
        if size > limit:
            message = f"The request is over the server's limit of {limit / MEGABYTE:g} MB."
            raise Failure(413, message, code="request_too_large")

    check(int(request.headers.get("content-length", 0)))
    body = bytearray()
    with anyio.move_on_after(UPLOAD_SECONDS):
        async for piece in request.stream():
            body += piece
            check(len(body))
        return bytes(body)
    raise Failure(408, f"The request did not arrive within {UPLOAD_SECONDS} seconds.")


async def _send_safely(request: Request, send: Send, statuses: list[int], message: Message) -> None:
    if message["type"] == "http.response.start":
        statuses.append(message["status"])
        own = {name for name, _ in message["headers"]}
        echoed = (pair for pair in request.headers.raw if pair[0] == b"x-request-id")
        more = [pair for pair in (*SAFE_HEADERS.raw, *echoed) if pair[0] not in own]
        message = {**message, "headers": [*message["headers"], *more]}
    await send(message)


def _route(path: str) -> str:
    """A label for the metrics. A path itself may hold a user's words, or a rater's link."""
    rest = (f"{prefix}*" for prefix in FOR_PROGRAMS if path.startswith(prefix))
    return path if path in COUNTED_APART else next(rest, "pages")


def _origin(address: str) -> str:
    """A site's address as a browser sends it."""
    with suppress(ValueError):
        parts = urlsplit(address.strip().lower())
        usual = {"http": 80, "https": 443}.get(parts.scheme)
        site = parts.netloc.encode("idna").decode().removesuffix(f":{usual}")
        if parts.scheme and _hostname(site) and parts.path in ("", "/") and not parts.query:
            return f"{parts.scheme}://{site}"
    raise InputError(
        f"{address!r} is not an origin. Name one site, with no path or wildcard, as in "
        "https://app.example.org or http://localhost:5173."
    )


def _authorization(headers: Headers) -> bytes:
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return b64decode(credentials).partition(b":")[2]
    return credentials.strip().encode() if scheme.lower() == "bearer" else b""


def _hostname(authority: str) -> str:
    match = AUTHORITY.fullmatch(authority.lower())
    return match[1] or match[2] if match else ""


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host.lower() == "localhost"
