"""Errors over HTTP, in the shapes that OpenAI's and Anthropic's clients read."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request

from folkways.errors import FolkwaysError, InputError, ModelError, SearchError

ANTHROPIC_KINDS = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}


class Failure(HTTPException):
    """A request that cannot be served. `code` is for programs, and `message` for people."""

    def __init__(
        self, status: int, message: str, *, code: str = "", headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(status, message, headers)
        self.code = code or HTTPStatus(status).name.lower()

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        match error:
            case Failure():
                return error
            case HTTPException():
                return cls(error.status_code, error.detail, headers=error.headers)
            case RequestValidationError():
                first = error.errors()[0]
                return cls(400, f"{'.'.join(map(str, first['loc']))}: {first['msg']}.")
            case InputError():
                return cls(400, str(error))
            case ModelError() | SearchError():
                return cls(502, str(error))
            case FolkwaysError():
                return cls(503, str(error))
        message = "Folkways failed unexpectedly. The server's log has the details."
        return cls(500, message, headers={"Connection": "close"})  # as uvicorn is about to

    @property
    def body(self) -> dict[str, Any]:
        kind = "invalid_request_error" if self.status_code < 500 else "server_error"
        return {"error": {"message": self.detail, "type": kind, "param": None, "code": self.code}}

    @property
    def anthropic_body(self) -> dict[str, Any]:
        usual = "invalid_request_error" if self.status_code < 500 else "api_error"
        error = {"type": ANTHROPIC_KINDS.get(self.status_code, usual), "message": self.detail}
        return {"type": "error", "error": error, "request_id": None}


def speaks_anthropic(request: Request) -> bool:
    return "anthropic-version" in request.headers or request.scope["path"].startswith(
        "/v1/messages"
    )


@contextmanager
def or_not_found() -> Iterator[None]:
    """Wrap the look-up of something that the address names."""
    try:
        yield
    except InputError as error:
        raise Failure(404, str(error)) from error
