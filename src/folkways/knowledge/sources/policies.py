"""A policy in txt, Markdown or HTML, read as a rule for each paragraph, list item and table row."""

from collections.abc import Iterator
from typing import NamedTuple

from folkways.cultures import Culture
from folkways.knowledge.documents import EVERYWHERE
from folkways.knowledge.sources.markup import Block, Page
from folkways.knowledge.sources.passages import ends_a_sentence, width
from folkways.knowledge.sources.places import is_everywhere, named_in
from folkways.knowledge.sources.source import SourceFiles, tidy

LABEL = 7  # the level of a line that only names a place, as a heading under all the real ones
TERSE = 40  # a narrower rule needs its heading to make sense


class Heading(NamedTuple):
    level: int
    text: str
    places: tuple[Culture, ...]


def rules_of(
    page: Page, title: str, files: SourceFiles
) -> Iterator[tuple[str, tuple[Culture, ...]]]:
    """Each rule, and where it holds: as its nearest heading says, or it does, or the title."""
    headings: list[Heading] = []
    titled = named_in(title, files.cultures)
    lead_ins: list[Block] = []  # "Employees must not:" is part of every item under it
    blocks = [
        block._replace(text=text)
        for block in page.blocks
        if (text := tidy(block.text).replace(" , ", ", "))
    ]
    for block, following in zip(blocks, [*blocks[1:], Block("")], strict=False):
        name = block.text.rstrip(":： ")
        places = (EVERYWHERE,) if is_everywhere(name) else named_in(name, files.cultures)
        lead_ins = [one for one in lead_ins if one.depth < block.depth]
        is_label = not block.depth and places and not any(map(str.isalpha, _rest(name, files)))
        if level := block.level or (LABEL if is_label else 0):
            headings = [one for one in headings if one.level < level]
            headings.append(Heading(level, name, () if name == page.title else places))
        elif following.depth > block.depth and not ends_a_sentence(block.text):
            lead_ins.append(block._replace(text=f"{name}:"))
        else:
            text = " ".join(one.text for one in [*lead_ins, block])
            headed = next((one.places for one in reversed(headings) if one.places), ())
            own = named_in(text, files.cultures) or titled
            if headings and headings[-1].text != page.title and width(text) < TERSE:
                text = f"{headings[-1].text}: {text}"
            yield text, headed or own or ((files.culture,) if files.culture else (EVERYWHERE,))


def _rest(name: str, files: SourceFiles) -> str:
    """What a line says besides where."""
    return "" if is_everywhere(name) else files.cultures.strip(name).replace("and", "")
