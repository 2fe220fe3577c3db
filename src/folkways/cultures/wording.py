"""A culture's name as it stands in a sentence, and in the name of a graph or a guide."""

import re

from folkways.cultures.culture import Culture

TAKES_THE = re.compile(
    r"^(United |Isle of|Netherlands|Philippines|Bahamas|Maldives|Comoros|Seychelles|Gambia"
    r"|Caribbean|Middle East|Balkans|Mediterranean|Basque|American (South|Midwest))"
    r"|\b(Republic|Islands|Territory|Lands|world|countries|states)\b"
)
"""Names of places that need the article."""


def default_name(culture: Culture, language: str) -> str:
    """Such as `west-java-id`."""
    return "-".join([*re.findall(r"\w+", culture.name.lower()), language])
