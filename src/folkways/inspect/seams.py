"""The three things that Inspect has no public way to do. Any use of its internals belongs here.

Its hooks see each call too, but they swallow errors and share the sample's own list of messages.
"""

from contextvars import ContextVar
from functools import cache, wraps
from importlib.metadata import version
from typing import Any

from inspect_ai.model import ChatMessage, ChatMessageUser, Model, ModelOutput
from inspect_ai.solver import Solver

from folkways.errors import FolkwaysError
from folkways.inspect.samples import GroundedSample

UNFIT = (
    f"Folkways' solver does not work with inspect-ai {version('inspect-ai')} ({{}}). "
    "Run: pip install inspect-ai==0.3.299"
)

try:
    from inspect_ai._eval.task.enqueue import creator_attempt
    from inspect_ai._sentinel._scope import current_origin
except ImportError as error:
    raise FolkwaysError(UNFIT.format(error)) from error

SAMPLE: ContextVar[GroundedSample] = ContextVar("sample")
"""Each sample runs in a context of its own, which its agents and subtasks inherit."""


def task_solvers() -> tuple[Solver, Solver | None]:
    """The running task's own solver, and any that was given in its place."""
    attempt: Any = creator_attempt()
    try:
        return attempt.record.options.task.solver, attempt.record.options.solver
    except AttributeError as error:
        raise FolkwaysError(UNFIT.format(error)) from error


@cache
def intercept_calls() -> None:
    """Wrap `Model.generate`, since an agent calls that and not a solver's `generate`."""
    generate = Model.generate

    @wraps(generate)
    async def grounded(
        self: Model, input: str | list[ChatMessage], *arguments: Any, **options: Any
    ) -> ModelOutput:
        sample = SAMPLE.get(None)
        # The same model may also grade an attempt, with the target in its prompt.
        if sample and sample.evaluates(self) and current_origin() == "agent":
            messages = [ChatMessageUser(content=input)] if isinstance(input, str) else input
            input = await sample.grounded(messages)
        return await generate(self, input, *arguments, **options)

    setattr(Model, "generate", grounded)  # noqa: B010 (mypy forbids assigning to a method)
