"""The parts that the patterns of a citation are made of."""

from folkways.resources import toml_resource


def _words(kind: str) -> str:
    return f"(?i:{'|'.join(toml_resource('studies/citations.toml')[kind].split())})"


SOURCE = _words("sources")
OWN = _words("own")
WORK = _words("works")
POINTER = _words("pointers")

FULL_STOP = r"[\p{Sentence_Terminal}…]"
COLONS = ":：፡፦"
RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"

_HOST = (
    r"(?:[A-Za-z\d][A-Za-z\d-]{1,62}\.){1,5}"
    r"(?:com|org|net|edu|gov|int|info|travel|blog|news|wiki|museum|online|site|(?i:africa|asia)"
    r"|[a-z]{2})(?![A-Za-z\d@-])"
)
_HOST_START = r"(?<![A-Za-z\d@./-])"
_PATH = r"(?:(?:[\w~%/?#=&+:;,.@!$'-]|\([^\s()]*\))*(?:[\w/=#-]|\([^\s()]*\)))?"

DOMAIN = rf"{_HOST_START}(?!{_words('shops')}\.){_HOST}"
"""Such as example.org."""
ADDRESS = rf"(?:(?:(?i:https?://|\bwww\.|\bdoi: ?10\.)|{_HOST_START}{_HOST}/){_PATH})"
"""Unlike a bare domain, it cannot be two words that a slip has run together."""
