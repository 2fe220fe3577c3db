"""Where a user's own rule holds.

In doubt it holds everywhere: a rule that names its place does little harm elsewhere, and one that
is filed too narrowly is never seen where it should be.
"""

import re

from folkways.cultures import Culture, Cultures
from folkways.cultures.groups import business_region
from folkways.errors import InputError
from folkways.knowledge.documents import EVERYWHERE

_ALL = re.compile(
    r"(?:(?:all|any|every)(?: \w+)?|global(?:ly)?|(?:every|any)where|world|general|international"
    r"|universal|\w+[ -]?wide|n/a|none|\W+)\W*",
    re.IGNORECASE,
)
_EXCEPT = r"except|excluding|outside|other than|apart from|unless|but not"
_WIDENING = re.compile(
    rf"\b(?:{_EXCEPT}|including|even in|such as|(?:every|any)where|worldwide|globally"
    r"|(?:any|all|every) (?:countr|market|office)\w*)\b",
    re.IGNORECASE,
)
# After a name, these show that it is not where the rule holds: "US dollars", "the UK Bribery Act".
_THING = re.compile(
    r"\.? ?\$|\.?(?: [A-Z]\w+){0,4} Act\b"
    r"|(?:-\w+)?(?: [\w-]+)? (?:dollars?|currency|laws?|sanctions|company|firm|headquarters)\b"
)
_FIRST_SENTENCE = re.compile(r".*?(?:(?<=\w\w)[.!?](?= [A-Z])|。|\Z)")


def is_everywhere(label: str) -> bool:
    return bool(_ALL.fullmatch(label.strip()))


def labelled(label: str, cultures: Cultures) -> tuple[Culture, ...]:
    """The places in a rule's `culture`. A name that no message could show is an error."""
    if is_everywhere(label):
        return (EVERYWHERE,)
    if re.search(rf"\b(?:{_EXCEPT})\b", label, re.IGNORECASE):
        raise InputError(
            f"A rule cannot be filed under {label!r}. List the places where it holds, or write "
            "'all' and state the exception in its text."
        )
    found: list[Culture] = []
    parts = re.split(r"\s*[,;/|&]\s*| and ", label)
    for part in parts if any(map(business_region, parts)) else [label]:
        if not (own := [*map(cultures.require, business_region(part))] or cultures.resolve(part)):
            raise InputError(
                f"A rule for {part!r} would never apply, since that is no known place or people. "
                "Name its countries, write 'all', or define it under [cultures] in folkways.toml."
            )
        found += own
    return tuple(found)


def named_in(text: str, cultures: Cultures) -> tuple[Culture, ...]:
    """The places that a rule's first sentence, or a heading, confines it to."""
    opening = first[0] if (first := _FIRST_SENTENCE.match(text)) else text
    if _WIDENING.search(opening):
        return ()
    places = {one.culture for one in cultures.mentions(opening) if not _THING.match(text, one.end)}
    return tuple(culture for culture in cultures.find(opening) if culture in places)
