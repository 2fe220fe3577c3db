"""Names of cultures: one resolver for sources, benchmarks and questions."""

from folkways.cultures.culture import CULTURE_ALIASES, Culture, Mention
from folkways.cultures.resolver import Cultures, find_cultures

__all__ = ["CULTURE_ALIASES", "Culture", "Cultures", "Mention", "find_cultures"]
