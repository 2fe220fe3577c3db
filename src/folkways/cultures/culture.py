"""A culture, and its mention in a text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Culture:
    """A country, a region, a people or a group of countries.

    `code` is ISO 3166-1 (`ID`), ISO 3166-2 (`GB-ENG`) or a lower-case slug (`maasai`).
    `parent` is the code of the culture that this one lies within.
    """

    code: str
    name: str
    parent: str | None = None

    @property
    def country(self) -> str:
        """The code of the country that it lies within, or else its own."""
        outer = self.parent or self.code
        return outer[:2] if outer[:2].isupper() else outer


def ancestors(culture: Culture, get: Callable[[str], Culture | None]) -> list[str]:
    """The codes of the cultures that it lies within, nearest first. `get` finds one by its code."""
    codes: list[str] = []
    code = culture.parent
    while code and code not in codes:
        codes.append(code)
        code = parent.parent if (parent := get(code)) else None
    return codes


def are_kin(one: Culture, other: Culture, get: Callable[[str], Culture | None]) -> bool:
    """Whether either lies within the other."""
    return one.code in ancestors(other, get) or other.code in ancestors(one, get)


def narrowest(cultures: Sequence[Culture]) -> list[Culture]:
    """In "Bali, Indonesia" the country only says where the region is."""
    parents = {culture.parent for culture in cultures}
    return [culture for culture in cultures if culture.code not in parents]


@dataclass(frozen=True)
class Mention:
    """`text[start:end]` names a culture: outright, by a `demonym`, or by a `city` in English."""

    culture: Culture
    start: int
    end: int
    demonym: bool
    city: bool


CULTURE_ALIASES = dict.fromkeys(
    [
        *("cultures", "cultural group", "country", "countries", "country name", "country code"),
        *("country/region", "country or region", "country of origin", "culture name"),
        *("culture/country", "country/culture", "nation", "nationality"),
    ],
    "culture",
)
"""What else a table may call its column `culture`, the likeliest first."""
