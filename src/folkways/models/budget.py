"""Keeping a run within its calls and its money.

A reply's length is known only once it is paid for, so each call in flight reserves the most that
it could cost. A call whose reserve the rest of the money does not cover goes alone, with a cap.
"""

import json
import math
import threading
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from folkways.errors import CallError, InputError, Paused
from folkways.models.chat import Reply, Request
from folkways.models.limits import Limits, Usage
from folkways.models.prices import Tariff

LONGEST_REPLY = 128_000  # tokens, where a request sets no cap


@dataclass
class Allowance:
    """Leave to make some calls now."""

    calls: int
    cap: int | None
    """The longest reply that the money covers, if a longer one could come."""
    spent: Usage
    """For the holder to fill in, like `timed_out`."""
    timed_out: bool = False

    def has_cut(self, reply: Reply | CallError) -> bool:
        """Whether the cap ended this reply, and not a limit of the model's own far below it."""
        if self.cap is None or isinstance(reply, CallError) or reply.finish != "length":
            return False
        return (reply.output_tokens or self.cap) > 0.9 * self.cap


class Budget:
    """Counts what a run spends, and admits no call that would take it past its limits."""

    def __init__(self, limits: Limits) -> None:
        self.usage = Usage()
        self._on_spend: Callable[[Usage], None] | None = None
        self._limits = limits
        self._reserves: list[float] = []  # one for each call in flight
        self._forfeited = 0.0  # the reserves of calls that timed out, whose bill is unknown
        self._dearest: float | None = None
        self._queue: deque[object] = deque()
        self._changed = threading.Condition()

    def record(self, usage: Usage, *, releasing: Sequence[float] = ()) -> None:
        with self._changed:
            self.usage += usage
            if usage.cost is not None and (usage.cost or usage.output_tokens):
                self._dearest = max(self._dearest or 0, usage.cost / max(usage.calls, 1))
            for reserve in releasing:
                self._reserves.remove(reserve)
            self._changed.notify_all()
        if on_spend := self._on_spend:  # outside the lock, since it may wait for the database
            on_spend(usage)

    @contextmanager
    def reporting_to(self, on_spend: Callable[[Usage], None]) -> Iterator[None]:
        """Have `on_spend` hear of each usage as it is recorded, from any thread."""
        self._on_spend = on_spend
        try:
            yield
        finally:
            self._on_spend = None

    @contextmanager
    def admit(self, requests: Sequence[Request], tariff: Tariff | None) -> Iterator[Allowance]:
        """Leave for the first of these requests, or for more. `Paused` means that there is none."""
        worst = 0.0 if self._limits.max_cost is None else _worst_cost(requests[0], tariff)
        with self._changed:
            self._wait_for_room(worst)
            cap = self._cap(requests[0], tariff, worst)
            calls = self._calls_left(1 if worst else len(requests))
            reserves = [max(worst, self._dearest or 0)] * calls
            self._reserves += reserves
        allowance = Allowance(calls, cap, Usage(calls=calls))
        try:
            yield allowance
        finally:
            if allowance.timed_out:
                with self._changed:
                    self._forfeited += sum(reserves)
            self.record(allowance.spent, releasing=reserves)

    def out_of_money(self) -> Paused:
        unknown = ", counting the most that calls which timed out may have cost"
        return _reached(f"--max-cost {self._limits.max_cost:g}{unknown if self._forfeited else ''}")

    def _wait_for_room(self, worst: float) -> None:
        """In order of arrival, or a run would pay for late replies and stop short of early ones."""
        self._queue.append(turn := object())
        try:
            self._changed.wait_for(
                lambda: self._queue[0] is turn and (not self._reserves or self._covers(worst))
            )
        finally:
            self._queue.remove(turn)
            self._changed.notify_all()

    def _covers(self, worst: float) -> bool:
        if self._limits.max_cost is None:
            return True
        if self._dearest is None or self.usage.cost is None:  # the price is yet to be seen
            return False
        promised = self.usage.cost + self._forfeited + sum(self._reserves)
        return promised + max(worst, self._dearest) <= self._limits.max_cost

    def _cap(self, request: Request, tariff: Tariff | None, worst: float) -> int | None:
        if self._limits.max_cost is None:
            return None
        if self.usage.cost is None:
            raise InputError(
                "--max-cost cannot be kept, because the server does not report what a call used. "
                "Use --max-calls."
            )
        left = self._limits.max_cost - self.usage.cost - self._forfeited
        if left < (self._dearest or 0) or (worst and left <= 0):
            raise self.out_of_money()
        if worst <= left or not left < _cost(request, _longest(request), tariff) < math.inf:
            return None
        lengths = range(1, _longest(request))
        if not (cap := bisect_right(lengths, left, key=lambda n: _cost(request, n, tariff))):
            raise self.out_of_money()
        return cap

    def _calls_left(self, wanted: int) -> int:
        limit = self._limits.max_calls
        if limit is None:
            return wanted
        if (left := limit - self.usage.calls - len(self._reserves)) <= 0:
            raise _reached(f"--max-calls {limit}")
        return min(wanted, left)


def _worst_cost(request: Request, tariff: Tariff | None) -> float:
    """A provider's own search adds fees and pages, as many as it likes."""
    cost = _cost(request, _longest(request), tariff)
    return math.inf if request.web and cost else cost


def _longest(request: Request) -> int:
    return request.cap or LONGEST_REPLY


def _cost(request: Request, output_tokens: int, tariff: Tariff | None) -> float:
    """No tokenizer makes more than a token of each byte."""
    prompt = json.dumps([request.messages, request.schema], ensure_ascii=False, default=str)
    cost = tariff.cost(len(prompt.encode(errors="replace")), output_tokens) if tariff else None
    return math.inf if cost is None else cost


def _reached(flag: str) -> Paused:
    return Paused(
        f"Stopped at {flag}. The work is kept: repeat the command to go on, "
        "with the same limit again, a higher one or none."
    )
