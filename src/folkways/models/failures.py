"""What a server's error means, and when to try again."""

import json
import logging
import random
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

from folkways.errors import CallError, ModelError, TransientError

log = logging.getLogger(__name__)

T = TypeVar("T")

ATTEMPTS = 10
LONGEST_BACKOFF_SECONDS = 8
RATE_LIMIT_PATIENCE = 4  # times the usual backoff, which then outlasts a window of a minute
LONGEST_RETRY_AFTER_SECONDS = 600
ATTENDED_SECONDS = 1.5  # how long a failing server is tried while someone waits
ATTENDED_BUSY_SECONDS = 20  # and one that works, but has no room just now

SPENT_CODES = re.compile(r"insufficient_quota|credit_balance|spend_limit|usage_limit")
BAD_KEY = re.compile(r"api.?key.{0,20}(not valid|invalid|expired)|(valid|incorrect) api.?key", re.I)
TOO_LONG = re.compile(
    r"context.{0,12}(length|size|window)|prompt is too long|too large to process", re.I
)
UNKNOWN_MODEL = re.compile(r"model_not_found|not a valid model", re.I)
OVER_RATE = re.compile(r"request too large", re.I)
CAP_TOO_HIGH = re.compile(
    r"max_(completion_)?tokens\b.{0,60}(too large|exceed|less than|at most|range|\d > \d)", re.I
)
CROWDED = "Context size has been exceeded"  # llama.cpp's; a prompt that is too long gets a 400


class Refusal(CallError):
    """A server would not take a request as it was written. Dropping a field may help."""

    def __init__(self, message: str, *, parameter: str, reason: str) -> None:
        super().__init__(message)
        self.parameter = parameter
        self.reason = reason


class TooLarge(CallError):
    """The prompt, or the cap on the reply, or both together are more than the server takes."""


class OverRate(CallError):
    """The prompt and the cap on the reply are more tokens than a whole minute allows."""


class Unavailable(ModelError):
    """The model cannot be used for now. Only the caller knows whether work can be resumed."""


class RateLimited(TransientError):
    """Too many requests or tokens in this minute."""


class Stalled(TransientError):
    """Each attempt costs a whole timeout and may be billed, so only one more is made."""

    def __init__(self, model: str, seconds: float) -> None:
        advice = "If it is only slow, raise --timeout."
        super().__init__(
            f"{model} timed out: it sent nothing for {seconds:g} s. {advice}", attempts=2
        )


class Crowded(TransientError):
    """The requests in flight share one context, and have filled it. Each alone might fit."""


def classify(status: int, body: Any, headers: Mapping[str, str], *, model: str) -> ModelError:
    """Turn an error reply into the member of our error family that says what to do about it."""
    error = _error_object(body)
    reason = " ".join(str(error.get("message") or error.get("detail") or body or "").split())
    said = f"(HTTP {status}: {reason[:300]})" if reason else f"(HTTP {status})"
    wait = _retry_after(headers, error)

    if _is_spent(status, error, reason, wait):
        return Unavailable(
            f"The quota or credit for {model} is spent {said}. Add credit or wait for it to renew."
        )
    if status == 401 or (status == 400 and BAD_KEY.search(reason)):
        return ModelError(f"The key for {model} is missing or wrong {said}.")
    if status == 403 and "logprob" in reason.lower():
        status = 400  # reasoning models refuse that one field so, and take the rest
    if status == 403 and not re.search("moderat|flagged|guardrail", str(error), re.I):
        return ModelError(f"The key has no access to {model} {said}. Check its permissions.")
    if status in (404, 405) or UNKNOWN_MODEL.search(str(error)):
        return ModelError(
            f"The server does not know {model} {said}. "
            "Check the model's name, and that the base URL ends as it should, usually in /v1."
        )
    if status == 500 and CROWDED in reason:
        return Crowded(f"The requests in flight have filled the context of {model} {said}.")
    if TOO_LONG.search(f"{error.get('type')} {error.get('code')} {reason}"):
        return TooLarge(f"The input is too long for {model} {said}. Shorten it.")
    if OVER_RATE.search(reason):
        advice = "Shorten it, or lower --max-tokens."
        return OverRate(f"The request is over the rate limit of {model} {said}. {advice}")
    if status < 500 and CAP_TOO_HIGH.search(reason):
        return TooLarge(f"The request is too large for {model} {said}.")
    if status in (400, 422, 501):
        parameter = str(error.get("param") or "")
        return Refusal(f"{model} refused the request {said}.", parameter=parameter, reason=reason)
    if status in (402, 408, 409, 429) or status >= 500:
        kind = RateLimited if status == 429 else TransientError
        return kind(f"{model} is busy or failing {said}.", retry_after=wait)
    return CallError(f"{model} refused the request {said}.")


def classify_embedded(error: Any, *, model: str) -> ModelError:
    """An error that came inside a 200, as they do once generation has begun."""
    if isinstance(error, str):  # LM Studio's way to say that the request itself is wrong
        return classify(404 if "Unexpected endpoint" in error else 400, error, {}, model=model)
    code = _error_object(error).get("code")
    status = code if isinstance(code, int) and 400 <= code < 600 else 502
    return classify(status, error, {}, model=model)


def with_retries(
    attempt: Callable[[], T], *, sleep: Callable[[float], None] = time.sleep, attended: bool = False
) -> T:
    """Repeat `attempt` while it fails in a way that time may mend: briefly, if someone waits."""
    failures, began = 0, time.monotonic()
    while True:
        try:
            return attempt()
        except TransientError as error:
            if (failures := failures + 1) >= (error.attempts or ATTEMPTS):
                raise
            asked = error.retry_after
            if asked is not None and asked > LONGEST_RETRY_AFTER_SECONDS:
                advice = f"It asks for a wait of {asked / 60:.0f} minutes."
                raise Unavailable(f"{error} {advice}") from error
            backoff = min(2**failures / 8, LONGEST_BACKOFF_SECONDS) * random.uniform(0.5, 1)
            if isinstance(error, RateLimited):
                backoff *= RATE_LIMIT_PATIENCE
            wait = backoff if asked is None else asked
            if attended and time.monotonic() + wait - began > _patience(error):
                advice = f" It asks for a wait of {asked:.0f} s." if asked else ""
                raise Unavailable(f"{error}{advice}") from error
            if isinstance(error, Stalled):
                log.info("%s Trying once more.", error)
            sleep(wait)


def _patience(error: TransientError) -> float:
    return ATTENDED_BUSY_SECONDS if isinstance(error, RateLimited | Crowded) else ATTENDED_SECONDS


def _error_object(body: Any) -> Mapping[str, Any]:
    if isinstance(body, list) and body:  # Gemini wraps its error in an array
        body = body[0]
    if isinstance(body, Mapping) and "error" in body:
        body = body["error"]
    if not isinstance(body, Mapping):
        return {"message": body}
    # OpenRouter says only "Provider returned error", and puts the provider's own words here.
    metadata = body.get("metadata")
    if not isinstance(metadata, Mapping) or not (raw := metadata.get("raw")):
        return body
    with suppress(TypeError, ValueError, RecursionError):
        raw = json.loads(raw)
    said = _error_object(raw)
    return {**body, "message": said.get("message") or raw, "param": said.get("param")}


def _is_spent(status: int, error: Mapping[str, Any], reason: str, wait: float | None) -> bool:
    # Gemini's message mentions billing for per-minute limits too, so only its details can tell.
    details = str(error.get("details"))
    return bool(
        SPENT_CODES.search(f"{error.get('type')} {error.get('code')} {details}")
        or (status == 429 and ("PerDay" in details or "enforced_spend_limit" in reason))
        or (status == 402 and wait is None)
        or (status == 400 and "credit balance" in reason.lower())
    )


def _retry_after(headers: Mapping[str, str], error: Mapping[str, Any]) -> float | None:
    values = {name.lower(): value.strip() for name, value in headers.items()}
    for name, seconds in {"retry-after-ms": 0.001, "retry-after": 1}.items():
        if re.fullmatch(r"\d+(\.\d+)?", value := values.get(name, "")):
            return float(value) * seconds
    with suppress(ValueError):
        date = parsedate_to_datetime(value)
        return max(0.0, date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time())
    delay = re.search(r"retryDelay\W+(\d+(?:\.\d+)?)s", str(error.get("details")))
    return float(delay[1]) if delay else None
