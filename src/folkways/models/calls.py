"""The one way to call a model: cache, budget, rate limit and retries.

Resuming a run is replaying it, since whatever was answered before comes from the cache.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from folkways.errors import CallError, FolkwaysError, InputError, ModelError, Paused, TransientError
from folkways.models.attendant import Attendant
from folkways.models.batch import BatchFolder
from folkways.models.budget import Allowance, Budget
from folkways.models.cache import ReplyCache
from folkways.models.chat import CUT_OFF, DECLINED, ChatModel, OnText, Reply, Request
from folkways.models.connection import Silence
from folkways.models.failures import OverRate, Refusal, Stalled, Unavailable, with_retries
from folkways.models.limits import Limits, Throttle, Usage
from folkways.models.prices import Tariff
from folkways.models.replies import UnreadableReply
from folkways.models.server import Quirks
from folkways.store import Database

READ_AHEAD = 1024  # requests that may pass a slow one, which bounds the memory of a long run
OUTAGE_STREAK = 5  # calls in a row that fail through all their retries before the run stops
LEAST_CAP = 2_000  # tokens; a request that is over the rate limit with this is so by its prompt
PENDING = "awaiting a batch reply"
RESUMABLE = "Later, repeat the command: the replies so far are kept."


@dataclass(frozen=True)
class Outcome:
    """How one request ended: with a `value`, or with an `error` that says why not."""

    key: str
    """The reply's key in the cache."""
    reply: Reply | None = None
    """None if the call failed. An empty or unreadable reply is here, beside its error."""
    value: Any = None
    """What the reader made of the reply; with no reader, the reply's text."""
    error: str | None = None
    cached: bool = False


Reader = Callable[[Reply], Any]


class Halt:
    """Tells the threads of one job to stop, and why."""

    def __init__(self) -> None:
        self._event = threading.Event()
        self._reason: Exception = CancelledError()

    def set(self, reason: Exception | None = None) -> None:
        if reason and not self._event.is_set():
            self._reason = reason
        self._event.set()

    def sleep(self, seconds: float) -> None:
        if self._event.wait(seconds):
            raise self._reason


class Caller:
    """Calls one model on behalf of one run."""

    def __init__(
        self,
        db: Database,
        model: ChatModel,
        *,
        tariff: Tariff | None = None,
        limits: Limits | None = None,
        budget: Budget | None = None,
        cache: bool = True,
        keep_web: bool = False,
        attendant: Attendant | None = None,
    ) -> None:
        self.model = model
        self.tariff = tariff or model.tariff
        self.limits = limits = limits or Limits()
        self.keep_web = keep_web
        """Whether replies that rest on the provider's own web search may be cached."""
        self.quirks = Quirks(db, model.name, model.endpoint)
        self._db = db
        self._attendant = attendant
        self._caches = cache
        self._cache = ReplyCache(db, model)
        self._budget = budget or Budget(limits)  # a run with several models shares one
        self._throttle = Throttle(limits)
        self._batch = (
            BatchFolder(Path(limits.batch), model, self.quirks, self._cache)
            if limits.batch
            else None
        )
        self._silence = Silence(model.name)
        self._pool = ThreadPoolExecutor(1 if model.batch_size > 1 else limits.concurrency)
        self._outages = 0
        if limits.max_cost is not None:
            self._require_price()

    @property
    def usage(self) -> Usage:
        return self._budget.usage

    def one(self, request: Request, *, on_text: OnText | None = None) -> Outcome:
        """A single call that must succeed, streamed to `on_text` if that is given."""
        (outcome,) = self._fetch([request], self._halt(), on_text)
        self._await_batch([outcome])
        if outcome.error:
            raise CallError(outcome.error)
        if on_text and outcome.cached:
            on_text(outcome.value)
        return outcome

    def map(self, requests: Iterable[Request], read: Reader | None = None) -> Iterator[Outcome]:
        """Make calls concurrently, and yield their outcomes in the order of the requests.

        One failed call costs only its own outcome. `ModelError` means that the model cannot be
        used, and `Paused` that the budget is reached or that batch replies are awaited.
        """
        if self._batch is None:
            return self._concurrently(iter(requests), read)
        outcomes = self._settle(list(requests), read, self._halt())
        self._await_batch(outcomes)
        return iter(outcomes)

    def keys(self, request: Request) -> set[str]:
        """The keys that the outcome of a request can have: one for each draw."""
        return {self._cache.key(draw) for draw in (request, _redrawn(request))}

    def recall(self, request: Request, read: Reader) -> Outcome | None:
        """The outcome that `map` would give, if the cache alone can give it."""
        outcome = None
        for draw in (request, _redrawn(request)):
            key = self._cache.key(draw)
            if (reply := self._cache.get(key)) is None:
                return None
            outcome = _read(_outcome(key, reply, cached=True), read)
            if not outcome.error:
                break
        return outcome

    def _halt(self) -> Halt:
        halt = Halt()
        if self._attendant:
            self._attendant.on_leaving(halt.set)
        return halt

    def _await_batch(self, outcomes: Sequence[Outcome]) -> None:
        if self._batch and any(outcome.error == PENDING for outcome in outcomes):
            raise Paused(self._batch.write_pending(self.limits.max_calls))

    def _concurrently(self, requests: Iterator[Request], read: Reader | None) -> Iterator[Outcome]:
        size = self.model.batch_size
        ahead = max(READ_AHEAD // size, 2 * self.limits.concurrency) if size == 1 else 1
        halt = self._halt()
        running: deque[Future[list[Outcome]]] = deque()
        try:
            while group := list(islice(requests, size)):
                running.append(self._pool.submit(self._settle, group, read, halt))
                while running and (len(running) > ahead or running[0].done()):
                    yield from running.popleft().result()
            while running:
                yield from running.popleft().result()
        except Paused:
            wait(running)  # calls that the budget admitted are paid for, so let them land
            raise
        finally:
            halt.set()
            for future in running:
                future.cancel()

    def _settle(self, requests: list[Request], read: Reader | None, halt: Halt) -> list[Outcome]:
        """Fetch and read replies, asking once more for those that cannot be read."""
        try:
            outcomes = self._fetch(requests, halt)
            if read is None:
                return outcomes
            outcomes = [_read(outcome, read) for outcome in outcomes]
            again = {
                # An empty reply was not cached, so the same request is already a new draw.
                index: request if outcome.reply.is_empty else _redrawn(request)
                for index, (request, outcome) in enumerate(zip(requests, outcomes, strict=True))
                if outcome.error and outcome.reply
            }
            for index, outcome in zip(again, self._fetch([*again.values()], halt), strict=True):
                outcomes[index] = _read(outcome, read)
            return outcomes
        except Paused:
            raise
        except Exception as error:
            halt.set(error)
            raise

    def _fetch(
        self, requests: list[Request], halt: Halt, on_text: OnText | None = None
    ) -> list[Outcome]:
        """Each request's reply, from the cache or else from the model."""
        keys = [self._cache.key(request) for request in requests]
        outcomes: dict[str, Outcome] = {}
        missing: dict[str, Request] = {}
        for key, request in zip(keys, requests, strict=True):
            if self._may_keep(request) and (reply := self._cache.get(key)):
                self._budget.record(Usage(cached=1))
                outcomes[key] = _outcome(key, reply, cached=True)
            else:
                missing[key] = request

        if self._batch:
            for key, request in missing.items():
                if result := self._batch.reply(key, request):
                    self._budget.record(_usage(result))
                outcomes[key] = self._keep(key, request, result or CallError(PENDING))
        while waiting := {key: missing[key] for key in missing if key not in outcomes}:
            outcomes |= self._pay_for(waiting, halt, on_text)
        return [outcomes[key] for key in keys]

    def _pay_for(
        self, waiting: dict[str, Request], halt: Halt, on_text: OnText | None
    ) -> dict[str, Outcome]:
        """Those of as many of the requests, from the first, as the budget admits at once."""
        requests = list(waiting.values())
        with ExitStack() as saving, self._budget.admit(requests, self.tariff) as allowance:
            call = partial(self._call, halt=halt, on_text=on_text)
            results = [*map(self._priced, _spend(allowance, requests, call))]
            allowance.spent = sum(map(_usage, results), Usage())
            allowance.timed_out = isinstance(results[0], Stalled)
            if not allowance.has_cut(results[0]):
                # It outlasts the allowance, so that a reply and its cost are one write.
                if self._may_keep(requests[0]):
                    saving.enter_context(self._db.transaction())
                paid = zip(waiting, results, strict=False)
                return {key: self._keep(key, waiting[key], result) for key, result in paid}
        raise self._budget.out_of_money()  # a reply that it cut is no answer to the request

    def _call(
        self, requests: list[Request], halt: Halt, on_text: OnText | None
    ) -> Sequence[Reply | CallError]:
        """Call the model at the allowed rate, and again while its failures may pass."""
        listener = _Listener(on_text, self._silence, halt) if on_text else None

        def attempt() -> Sequence[Reply | CallError]:
            halt.sleep(max(self._throttle.delay(request) for request in requests))
            with self._attendant.attending() if self._attendant else nullcontext():
                results = _complete(self.model, requests, listener)
            spoken = listener and listener.has_heard
            for request, result in zip(requests, results, strict=True):
                if isinstance(result, Reply):
                    self._outages = 0
                    self._throttle.settle(request, result)
                elif isinstance(result, Stalled) and self.limits.max_cost is not None:
                    result.attempts = 1  # it may be billed, and money was set aside for one
                    raise result
                elif isinstance(result, TransientError) and not spoken:  # text cannot be unsaid
                    self._throttle.hold(result.retry_after or 0)
                    raise result
            return results

        try:
            with self._silence.watched() if "://" in self.model.endpoint else nullcontext():
                return with_retries(attempt, sleep=halt.sleep, attended=bool(self._attendant))
        except Unavailable as error:
            raise self._stopped(str(error)) from error
        except TransientError as error:
            self._outages += 1
            if self._outages < OUTAGE_STREAK:
                return [error] * len(requests)
            streak = f"It has failed {OUTAGE_STREAK} calls in a row, through every retry."
            raise self._stopped(f"{error} {streak}") from error

    def _stopped(self, problem: str) -> ModelError:
        """Only a job that keeps its replies can be resumed."""
        is_job = self._caches and not self._attendant
        return ModelError(f"{problem} {RESUMABLE}" if is_job else problem)

    def _priced(self, result: Reply | CallError) -> Reply | CallError:
        if isinstance(result, CallError) or result.cost is not None or self.tariff is None:
            return result
        if result.input_tokens is None or result.output_tokens is None:
            return result
        cost = self.tariff.cost(result.input_tokens, result.output_tokens, **result.surcharges)
        return replace(result, cost=cost)

    def _keep(self, key: str, request: Request, result: Reply | CallError) -> Outcome:
        if isinstance(result, CallError):
            return Outcome(key, error=str(result))
        if result.finish == DECLINED:
            return Outcome(key, error=f"{self.model.name} declined to answer: {result.text}")
        if result.is_empty:
            return Outcome(key, result, error=_why_empty(self.model.name, result))
        if self._may_keep(request) and result.finish != "content_filter":  # filters change
            result = self._cache.keep(key, request, result)
        return _outcome(key, result)

    def _may_keep(self, request: Request) -> bool:
        return self._caches and (self.keep_web or not request.web)

    def _require_price(self) -> None:
        if self._batch:
            raise InputError(
                "A batch's cost is not known in advance. Use --max-calls with --batch."
            )
        if not self.model.reports_cost and (self.tariff is None or self.tariff.cost(1, 1) is None):
            raise InputError(
                f"The price of {self.model.name} is unknown, so --max-cost cannot be kept. Use "
                f'--max-calls, or set `input` and `output` under [prices."{self.model.name}"] in '
                "folkways.toml, in dollars for a million tokens."
            )


class _Listener:
    """Passes a reply's text on, and remembers what came of that."""

    def __init__(self, on_text: OnText, silence: Silence, halt: Halt) -> None:
        self._on_text = on_text
        self._halt = halt
        self._silence = silence
        self.has_heard = False
        self.error: Exception | None = None

    def __call__(self, text: str) -> None:
        if text:
            self.has_heard = True
            self._silence.broken()
        try:
            self._halt.sleep(0)  # a model in this process can be stopped only between its words
            self._on_text(text)
        except Exception as error:
            self.error = error
            raise


def _complete(
    model: ChatModel, requests: list[Request], listener: _Listener | None
) -> Sequence[Reply | CallError]:
    """One attempt. Anyone may have written the model, so what comes back is checked."""
    try:
        results = model.complete(requests, listener)
    except Exception as error:
        if listener and listener.error:  # not the model's fault, whatever it made of it
            raise listener.error from None
        if isinstance(error, FolkwaysError):
            raise
        raise ModelError(f"{model.name} failed. {type(error).__name__}: {error}") from error
    if not (
        isinstance(results, Sequence)
        and len(results) == len(requests)
        and all(map(_is_result, results))
    ):
        raise ModelError(
            f"{model.name} must return a list with one Reply or CallError for each request. "
            f"Given {len(requests)}, it returned {results!r:.200}."
        )
    first = results[0]
    if listener and not listener.has_heard and isinstance(first, Reply):  # it does not stream
        listener("" if first.finish == DECLINED else first.text)
    return results


def _is_result(result: object) -> bool:
    if isinstance(result, Reply):
        return isinstance(result.text, str)
    return isinstance(result, CallError)


def _spend(
    allowance: Allowance,
    requests: list[Request],
    call: Callable[[list[Request]], Sequence[Reply | CallError]],
) -> Sequence[Reply | CallError]:
    """Make the calls allowed. The budget's cap must not be the reason why one fails."""
    while allowance.cap:
        (result,) = call([replace(requests[0], max_tokens=allowance.cap)])
        if isinstance(result, Refusal):  # perhaps because its own limit is lower
            break
        if not isinstance(result, OverRate) or allowance.cap <= LEAST_CAP:
            return [result]
        allowance.cap //= 2
    return call(requests[: allowance.calls])


def _usage(result: Reply | CallError) -> Usage:
    return Usage.of(result if isinstance(result, Reply) else None)


def _outcome(key: str, reply: Reply, *, cached: bool = False) -> Outcome:
    return Outcome(key, reply, reply.text, cached=cached)


def _read(outcome: Outcome, read: Reader) -> Outcome:
    if outcome.error or outcome.reply is None:
        return outcome
    try:
        return replace(outcome, value=read(outcome.reply))
    except UnreadableReply as error:
        return replace(outcome, value=None, error=str(error))


def _redrawn(request: Request) -> Request:
    """The second draw for sample n is sample -1 - n, which no first draw uses."""
    return replace(request, sample=-1 - request.sample)


def _why_empty(model: str, reply: Reply) -> str:
    causes = CUT_OFF | {"length": "it used up its tokens, perhaps on reasoning. Raise --max-tokens"}
    cause = f": {causes[reply.finish]}" if reply.is_cut_off else ""
    return f"{model} sent an empty reply{cause}."
