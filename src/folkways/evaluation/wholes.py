"""An item in several parts is asked part by part, and is right only if all of them are."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from folkways.evaluation.items import Item, record_of
from folkways.evaluation.records import Record, Status

DECISIVE_FIRST: tuple[Status, ...] = ("failed", "empty", "wrong", "truncated", "unparsed", "right")
"""A failure leads, so that a repeat asks for it again."""


def parts_of(items: Iterable[Item]) -> list[Item]:
    return [part for item in items for part in item.parts or [item]]


def wholes(items: Iterable[Item], records: Iterator[Record]) -> Iterator[Record]:
    """One record for each item, from the graded records of `parts_of` them."""
    for item, first in zip(items, records, strict=True):
        if not item.parts:
            yield first
            continue
        blank = record_of(item, model=first.model, strategy=first.strategy, status=first.status)
        yield with_parts(blank, [first, *islice(records, len(item.parts) - 1)])


def with_parts(whole: Record, parts: Sequence[Record]) -> Record:
    def total(name: str) -> Any:
        amounts = [getattr(part, name) for part in parts]
        return None if None in amounts else sum(amounts)

    def said(part: Record) -> str:
        choice = part.options.get(part.choice or "", part.status)
        return f"{part.question.removeprefix(whole.question).strip()}: {choice}"

    found = sorted((one for part in parts for one in part.evidence), key=lambda one: -one.score)
    # A document counts once, and as kept if any part kept it.
    once = {one.text: one for one in found} | {one.text: one for one in found if one.fate == "kept"}
    return replace(
        whole,
        parts=tuple(parts),
        reply="\n".join(map(said, parts)),
        withheld=any(part.withheld for part in parts),
        status=min((part.status for part in parts), key=DECISIVE_FIRST.index),
        error=next((part.error for part in parts if part.error), None),
        evidence=tuple(once.values()),
        input_tokens=total("input_tokens"),
        output_tokens=total("output_tokens"),
        cost=total("cost"),
    )
