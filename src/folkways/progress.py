"""How a long job says where it stands."""

from collections.abc import Callable
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Progress:
    """What every `on_progress` callback receives."""

    stage: str
    """Such as "Embedding"."""
    done: int
    total: int | None = None
    """None where it is not known in advance."""
    detail: str = ""
    """Anything else worth showing, such as the cost so far."""


OnProgress = Callable[[Progress], None]


def staged(on_progress: OnProgress, stage: str) -> OnProgress:
    """A callback for one part of a larger job, which goes by the name `stage`."""
    return lambda progress: on_progress(replace(progress, stage=stage))


def silent(progress: Progress) -> None:
    """The callback of a job that nobody watches."""
