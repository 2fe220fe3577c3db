"""A report as one HTML page that needs no other file and no network."""

import base64
import hashlib
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

TEMPLATES = Path(__file__).parent / "templates"


@dataclass(frozen=True)
class Frame:
    """What a server adds to a report, so that it is one of its pages."""

    bar: Markup
    style: Markup
    documents: str
    """With a document's ID after it, the address at which that can be hidden or corrected."""


def page_of(
    template: Path, context: Mapping[str, object], *, script: str = "", frame: Frame | None = None
) -> str:
    """Fill a template that extends `report.html`. The page may run `script`, and no other."""
    environment = Environment(
        loader=FileSystemLoader([template.parent, TEMPLATES]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        thousands="{:,}".format, percent="{:.2%}".format, breakable=_breakable
    )
    environment.globals.update(context, frame=frame)  # so that imported macros see it too
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return environment.get_template(template.name).render(script=script, script_hash=script_hash)


def _breakable(name: str) -> Markup:
    """A name such as `kb:retriever=paper,choices=true`, free to wrap between its parts."""
    return Markup("<wbr>").join(re.split("(?<=[:,/])", name))


@dataclass(frozen=True)
class Axis:
    """A plot's scale. Positions are percentages, so a plot fits any screen."""

    ticks: tuple[float, ...]

    @classmethod
    def around(cls, values: Iterable[float]) -> Self:
        """The shortest axis of about five round steps that holds the values."""
        held = list(values) or [0.0]
        low, high = min(held), max(held)
        rough = (high - low if high - low > 1e-9 else 1) / 5
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * size for size in (1, 2, 5, 10) if unit * size >= rough)
        first = math.floor(round(low / step, 6))
        last = max(math.ceil(round(high / step, 6)), first + 1)
        return cls(tuple(round(place * step, 12) for place in range(first, last + 1)))

    def at(self, value: float) -> str:
        """How far along the axis the value lies."""
        return f"{(value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]):.2%}"
