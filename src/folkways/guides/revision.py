"""What a guide holds after a change. Nothing stored is lost unless that was asked for."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace

from folkways.errors import InputError
from folkways.guides.model import Guide, GuideChange, LeftOut, Statement, situation_key

log = logging.getLogger(__name__)


def with_written(
    guide: Guide, written: Sequence[Statement], renewed: Collection[str], change: GuideChange
) -> list[Statement]:
    """The guide and what is new, less what models wrote before on the `renewed` situations."""
    new: dict[str, Statement] = {}
    for one in written:
        if new.setdefault(one.key, one) is not one:
            change.left_out.append(LeftOut("duplicate", one.text))
    keys = set(map(situation_key, renewed))

    def is_superseded(old: Statement) -> bool:
        return bool(old.model) and old.verdict != "own" and situation_key(old.situation) in keys

    kept = {one.key: one for one in guide.statements if one.key in new or not is_superseded(one)}
    added = [one for key, one in new.items() if key not in kept]
    change.added += len(added)
    change.unchanged += len(kept)
    change.removed += len(guide.statements) - len(kept)
    return [*kept.values(), *added]


def with_verdict(statement: Statement, checked: Statement | None) -> Statement:
    """The statement with the verdict of its `checked` twin, unless it has one already."""
    if statement.is_checked or not (checked and checked.is_checked):
        return statement
    return replace(
        statement, verdict=checked.verdict, checker=checked.checker, reason=checked.reason
    )


def with_imported(
    guide: Guide, rows: Sequence[Statement], change: GuideChange, *, replacing: bool
) -> list[Statement]:
    """The guide and a file's new statements, or with `replacing` the file's alone.

    A file that gives no verdict undoes none, and one that names no writer hides none.
    """
    stored = {one.key: one for one in guide.statements}
    result = {} if replacing else dict(stored)
    struck = 0
    for row in rows:
        if not (old := stored.get(row.key)):
            result[row.key] = row
            change.added += 1
            continue
        new = replace(with_verdict(row, old), model=row.model or old.model)
        struck += bool(new.review.objections and not row.review.objections)
        if replacing:
            result[row.key] = new
        elif differing := [key for key, own in vars(new).items() if own and own != vars(old)[key]]:
            raise InputError(
                f"{guide.name} has {old.text[:60]!r} already, and the file differs in "
                f"{' and '.join(map(repr, differing))}. Nothing was imported. Take that row out, "
                "or add --replace to make the guide hold just what the file has."
            )
    same = sum(result.get(key) == old for key, old in stored.items())
    removed = len(stored.keys() - result.keys())
    change.unchanged += same
    change.removed += removed
    change.changed += len(stored) - same - removed
    if struck:
        log.warning(
            "Statements of %s that stay out of use, though the file does not say so: %d. To "
            "overrule a checker, set the verdict to 'sound' and add --replace.",
            *(guide.name, struck),
        )
    return list(result.values())
