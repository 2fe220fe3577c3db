"""The one app behind `folkways serve`, and its socket."""

import socket

import uvicorn
from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from folkways import __version__
from folkways.errors import FolkwaysError, InputError
from folkways.server import api, pages, proxy, rating
from folkways.server.guards import HEALTH, Access, Guards
from folkways.server.rendering import STATIC, error_response
from folkways.server.service import Service

GRACE_SECONDS = 10  # for the answers in flight, when the server is told to stop
IDLE_SECONDS = 75  # longer than clients keep a connection, so that it never closes under one


def create_app(service: Service, access: Access | None = None) -> FastAPI:
    app = FastAPI(
        title="Folkways",
        version=__version__,
        docs_url=None,  # FastAPI's own viewers load their scripts from a CDN
        redoc_url=None,
    )
    app.add_middleware(Guards, access=access or Access())
    for kind in (HTTPException, RequestValidationError, FolkwaysError, Exception):
        app.add_exception_handler(kind, error_response)

    @app.get(HEALTH)
    async def health() -> dict[str, str]:
        """Says that the server is up. It needs no key."""
        return {"status": "ok"}

    app.include_router(proxy.router(service))
    app.include_router(api.router(service))
    app.include_router(pages.router(service), include_in_schema=False)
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
