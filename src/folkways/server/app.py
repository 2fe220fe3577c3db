"""The one app behind `folkways serve`, and its socket."""

import socket
from urllib.parse import urlsplit

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException

from folkways import __version__
from folkways.errors import FolkwaysError, InputError
from folkways.server import api, pages, proxy, rating
from folkways.server.failures import Failure
from folkways.server.guards import HEALTH, METRICS, Access, Guards
from folkways.server.health import Health
from folkways.server.pages.site import Site
from folkways.server.rendering import RATERS, STATIC, bare_error, is_for_a_browser
from folkways.server.service import Service

GRACE_SECONDS = 10  # for the answers in flight, when the server is told to stop
IDLE_SECONDS = 75  # longer than clients keep a connection, so that it never closes under one
READABLE = ["x-folkways-grounded", "x-request-id", "request-id", "retry-after", "x-should-retry"]


def create_app(service: Service, access: Access | None = None) -> FastAPI:
    proxied = proxy.router(service)
    app = FastAPI(
        title="Folkways",
        version=__version__,
        docs_url=None,  # FastAPI's own viewers load their scripts from a CDN
        redoc_url=None,
        lifespan=proxied.lifespan_context,
    )
    app.router.routes[:0] = proxied.routes  # an included router would be searched, and twice
    access = access or Access()
    app.add_middleware(Guards, access=access, metrics=service.metrics)
    if access.origins:  # outside the guards: a preflight has no key, and a refusal must be readable
        app.add_middleware(
            CORSMiddleware,
            allow_origins=access.origins,
            allow_methods=["GET", "POST", "DELETE"],
            allow_headers=["*"],
            allow_private_network=True,
            expose_headers=READABLE,
        )
    site = Site(service)

    def error_response(request: Request, error: Exception) -> Response:
        """A page for a browser, and JSON for a program. A rater is shown no way to other pages."""
        failure = Failure.of(error)
        if is_for_a_browser(request) and not request.scope["path"].startswith(RATERS):
            status, problem = failure.status_code, failure.detail
            return site.page(request, "error.html", status=status, problem=problem)
        return bare_error(request, failure)

    for kind in (RequestValidationError, FolkwaysError, Exception):
        app.add_exception_handler(kind, error_response)
    app.state.health = health = Health(service)

    @app.exception_handler(HTTPException)
    def refused(request: Request, error: HTTPException) -> Response:
        if error.status_code in (404, 405) and not isinstance(error, Failure):
            message = f"{request.method} {request.url.path} is not served. {proxy.SERVED}"
            if is_for_a_browser(request):
                message = "There is no page at this address."
            error = Failure(error.status_code, message, headers=error.headers)
        return error_response(request, error)

    @app.get(HEALTH, responses={503: {"description": "`failing` names what does not work."}})
    async def healthz() -> JSONResponse:
        """Says whether the server can do its job. It needs no key."""
        if failing := await health.failing():
            return JSONResponse({"status": "failing", "failing": failing}, 503)
        return JSONResponse({"status": "ok"})

    @app.get(METRICS, response_class=Response)
    async def metrics() -> Response:
        """Counts and times, in Prometheus's format."""
        return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    app.include_router(api.router(service))
    app.include_router(pages.router(site), include_in_schema=False)
    app.include_router(rating.router(service.ws), include_in_schema=False)
    app.mount("/static", StaticFiles(directory=STATIC))
    return app


def listen(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, socket.AF_UNSPEC, socket.SOCK_STREAM)[
            0
        ]
        listener = socket.create_server(address[:2], family=family)
    except (OSError, UnicodeError) as error:
        reason = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise InputError(
            f"Cannot listen on {host}, port {port}: {reason}. Choose another --port or --host."
        ) from error
    # Connections inherit this. Without it, each small piece of a stream can wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def url_of(listener: socket.socket) -> str:
    """An address at which this machine reaches the listener."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def refuse_own_address(service: Service, listener: socket.socket) -> None:
    """The variable that points a client at the proxy also points the proxy at its upstream."""
    own = urlsplit(url_of(listener))
    for model in service.models.values():
        upstream = urlsplit(server.address if (server := service.server(model)) else "")
        if upstream.port == own.port and upstream.hostname in (own.hostname, "localhost"):
            raise InputError(
                f"{model.name} would be sent to this very server. Set OPENAI_BASE_URL for the "
                "client alone, or give the model's own server with --base-url."
            )


def web_server(app: FastAPI) -> uvicorn.Server:
    """It keeps no access log, where questions and raters' links would end up."""
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        server_header=False,
        ws="none",
        timeout_keep_alive=IDLE_SECONDS,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    return uvicorn.Server(config)
