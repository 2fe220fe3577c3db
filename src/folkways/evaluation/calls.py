"""The callers of one command."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from folkways.errors import Paused
from folkways.models.budget import Budget
from folkways.models.calls import Caller
from folkways.models.limits import Limits


class Calls:
    """They share a budget, however many models and runs there are."""

    def __init__(
        self, open_caller: Callable[..., Caller], *, base_url: str | None, limits: Limits | None
    ) -> None:
        self._open_caller, self._base_url = open_caller, base_url
        self._limits = limits or Limits()
        self._callers: dict[tuple[str, bool], Caller] = {}
        self.budget = Budget(self._limits)
        self._awaited: dict[str, Paused] = {}

    def caller(self, model: str | None, *, keep_web: bool = False) -> Caller:
        caller = self._open_caller(
            model,
            base_url=self._base_url,
            limits=self._limits,
            keep_web=keep_web,
            budget=self.budget,
        )
        return self._callers.setdefault((caller.model.name, keep_web), caller)

    def of(self, models: Collection[str | None]) -> list[Caller]:
        """One caller for each of these models that has been opened."""
        return list({name: c for (name, _), c in self._callers.items() if name in models}.values())

    @contextmanager
    def stage(self, model: str) -> Iterator[None]:
        """A stage that awaits a batch does not hold up the others: they add to its file."""
        try:
            yield
        except Paused as pause:
            if not self._limits.batch:
                raise
            self._awaited[model] = pause

    def finish(self) -> None:
        if self._awaited:
            raise Paused("\n".join(map(str, self._awaited.values())))
