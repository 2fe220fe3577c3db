"""What the Ask page shows: one question answered plainly and with evidence, both at once."""

from dataclasses import dataclass, field

import anyio
from pydantic import BaseModel

from folkways.errors import FolkwaysError
from folkways.grounding.trace import Answer, Trace
from folkways.server.failures import Failure
from folkways.server.service import Service


class Asked(BaseModel):
    """The page's form."""

    question: str = ""
    culture: str = ""
    strategy: str = ""
    model: str = ""


@dataclass
class Comparison:
    plain: Answer | None = None
    grounded: Answer | None = None
    trace: Trace | None = None
    problems: list[str] = field(default_factory=list)


async def compare(service: Service, asked: Asked) -> Comparison:
    """A side that fails leaves the other standing. With no model, there is still the evidence."""
    result = Comparison()
    culture = asked.culture.strip() or None

    async def answer(strategy: str) -> Answer | None:
        try:
            return await service.ask(
                asked.question, model=asked.model, strategy=strategy, culture=culture
            )
        except (FolkwaysError, Failure) as error:
            result.problems.append(Failure.of(error).detail)
            return None

    async def plain() -> None:
        result.plain = await answer("vanilla")

    def evidence() -> None:
        messages = [{"role": "user", "content": asked.question}]
        try:
            strategy = service.strategy(asked.strategy)
            result.trace = service.ws.ground(messages, strategy=strategy, culture=culture)
        except FolkwaysError as error:
            result.problems.append(str(error))

    if not service.models:
        await anyio.to_thread.run_sync(evidence)
        return result
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(plain)
        result.grounded = await answer(asked.strategy)
    result.trace = result.grounded.trace if result.grounded else None
    return result
