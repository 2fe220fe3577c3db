"""How much an extraction asks for. Each amount has its wording in the prompts, as `NAME_steps`."""

from typing import NamedTuple

from folkways.errors import unknown_name


class Amount(NamedTuple):
    assertions: int | None
    """How many a subtopic's first call asks for, unless a number is given. None names no number."""
    least: int
    """The fewest steps that either list of an expansion may hold."""
    most: int | None
    scale: float
    """A guess at an expansion's length against a capped one's, for estimates."""


AMOUNTS = {
    "selective": Amount(assertions=8, least=0, most=3, scale=1),
    "fixed": Amount(assertions=8, least=1, most=3, scale=1),
    "paper": Amount(assertions=None, least=0, most=None, scale=1.5),
}
DEFAULT_AMOUNT = "selective"
UNSTATED_AMOUNT = "fixed"
"""That of a stored recipe that names none, and of the replies that were cached along with such."""


def amount_named(name: str) -> Amount:
    if name not in AMOUNTS:
        raise unknown_name("amount", name, AMOUNTS)
    return AMOUNTS[name]
