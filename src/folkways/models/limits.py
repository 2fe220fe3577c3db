"""What a run may spend and how fast, and what it has spent."""

import threading
import time
from dataclasses import dataclass
from pathlib import Path

from folkways.errors import require_at_least
from folkways.models.chat import Reply, Request

TYPICAL_REPLY_TOKENS = 300


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Bounds on one run's calls to a model. Cached replies count against none of them."""

    concurrency: int = 8
    max_calls: int | None = None
    max_cost: float | None = None
    """In US dollars."""
    requests_per_minute: int | None = None
    tokens_per_minute: int | None = None
    batch: Path | str | None = None
    """Call nothing: write requests to this folder as OpenAI Batch files, and read replies there."""

    def __post_init__(self) -> None:
        require_at_least(
            1,
            concurrency=self.concurrency,
            requests_per_minute=self.requests_per_minute,
            tokens_per_minute=self.tokens_per_minute,
        )
        require_at_least(0, max_calls=self.max_calls, max_cost=self.max_cost)


@dataclass(frozen=True)
class Usage:
    """New calls with their tokens and cost, and how many replies came from the cache instead."""

    calls: int = 0
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0
    """In US dollars. None if the price of any call is unknown."""

    @classmethod
    def of(cls, reply: Reply | None, *, cached: bool = False) -> "Usage":
        if cached:
            return cls(cached=1)
        if reply is None:
            return cls(calls=1)
        return cls(1, 0, reply.input_tokens or 0, reply.output_tokens or 0, reply.cost)

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.calls + other.calls,
            self.cached + other.cached,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
        )

    def __str__(self) -> str:
        calls = f"{self.calls:,} call{'' if self.calls == 1 else 's'}"
        cached = f" (+{self.cached:,} cached)" if self.cached else ""
        tokens = self.input_tokens + self.output_tokens
        return f"{calls}{cached}, {tokens:,} tokens, {dollars(self.cost)}"


def dollars(cost: float | None) -> str:
    if cost is None:
        return "cost unknown"
    return f"${cost:,.4f}" if 0 < cost < 0.1 else f"${cost:,.2f}"


def estimate_tokens(text: str) -> int:
    """A rough count for any tokenizer: four ASCII characters to a token, and 1.5 of any other."""
    plain = len(text.encode("ascii", "ignore"))
    return round(plain / 4 + (len(text) - plain) / 1.5) + 1


def prompt_tokens(request: Request) -> int:
    return sum(estimate_tokens(str(message.get("content"))) for message in request.messages)


class Throttle:
    """Spaces calls evenly, so that no minute holds more requests or tokens than allowed."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._next = 0.0
        self._lock = threading.Lock()

    def delay(self, request: Request) -> float:
        """Book the next free moment for a request, and give the seconds until then."""
        gap = 0.0
        if self._limits.requests_per_minute:
            gap = 60 / self._limits.requests_per_minute
        if self._limits.tokens_per_minute:
            gap = max(gap, self._seconds(_expected_tokens(request)))
        with self._lock:
            now = time.monotonic()
            start = max(now, self._next)
            self._next = start + gap
        return start - now

    def settle(self, request: Request, reply: Reply) -> None:
        """Charge for the tokens that a call used beyond what was booked."""
        used = (reply.input_tokens or 0) + (reply.output_tokens or 0)
        if self._limits.tokens_per_minute and (extra := used - _expected_tokens(request)) > 0:
            with self._lock:
                self._next += self._seconds(extra)

    def hold(self, seconds: float) -> None:
        """Book nothing for a while: a server's `Retry-After` speaks to every thread."""
        with self._lock:
            self._next = max(self._next, time.monotonic() + seconds)

    def _seconds(self, tokens: int) -> float:
        return 60 * tokens / (self._limits.tokens_per_minute or float("inf"))


def _expected_tokens(request: Request) -> int:
    return prompt_tokens(request) + (request.max_tokens or TYPICAL_REPLY_TOKENS)
