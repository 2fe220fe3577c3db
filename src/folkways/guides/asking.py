"""What writing, checking and cueing share: one round of calls, whose replies are plain lines."""

import logging
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from folkways.cultures import Culture, Cultures
from folkways.errors import ModelError, Paused, require_at_least
from folkways.grounding.prompts import as_data
from folkways.guides.model import LeftOut, Work
from folkways.knowledge.sources.source import tidy
from folkways.models.calls import Caller, Outcome, Reader
from folkways.models.chat import Reply, Request
from folkways.models.limits import Usage, dollars, prompt_tokens
from folkways.progress import OnProgress, Progress, silent
from folkways.resources import fill, toml_resource

log = logging.getLogger(__name__)

T = TypeVar("T")

LABELLED = re.compile(r"\W*([a-z]\d{3})\b[\s|:.,)\]=>–—-]*(.*)", re.IGNORECASE)
"""A line that begins with a label, and what follows that."""

_LETTERS = "bcdfghjkmnpqrstuvwxz"  # the prompts' examples have an "a"
_RULE = re.compile(r"(?:```|~~~)\w*|[\s|:=_*-]*")
_BULLET = re.compile(r"^(?:[-*•–+>] |\(?\d{1,3}[.)] )+")
_MARKUP = re.compile(r"\*\*|`|(?<!\w)\*(?=\w)|(?<=\w)\*(?!\w)")
_QUOTED = re.compile(r'["“]([^"“”]*)["”]')


def wording(key: str) -> Any:
    return toml_resource("prompts/guides.toml")[key]


def request_for(
    job: str,
    fields: Mapping[str, object],
    *,
    temperature: float | None = None,
    max_tokens: int | None,
    sample: int,
) -> Request:
    require_at_least(0, temperature=temperature, sample=sample)
    require_at_least(1, max_tokens=max_tokens)
    messages = [
        {"role": "system", "content": fill(wording(f"{job}_rules"), example=wording("example"))},
        {"role": "user", "content": fill(wording(f"{job}_request"), **fields)},
    ]
    return Request(messages, temperature=temperature, max_tokens=max_tokens, sample=sample)


def described(culture: Culture, cultures: Cultures) -> str:
    """With what it lies in, since there is more than one Georgia and more than one Punjab."""
    parent = culture.parent and cultures.get(culture.parent)
    return f"{culture.name} ({parent.name})" if parent else culture.name


def in_groups(items: Sequence[T], size: int, is_due: Callable[[T], bool]) -> Iterator[list[T]]:
    """Those that are due, grouped by their place among all.

    So what one reply settles changes no other request, whose reply may be paid for already.
    """
    for start in range(0, len(items), size):
        if due := list(filter(is_due, items[start : start + size])):
            yield due


def labelled(texts: Sequence[str]) -> dict[str, str]:
    """Up to 40 texts by labels such as `b417`, which a model can only copy.

    A model that numbers its lines itself, counts on from a label or gets one character wrong names
    no other text. Another request's labels differ too.
    """
    start = zlib.crc32("".join(texts).encode())
    return {
        f"{_LETTERS[place % len(_LETTERS)]}{100 + (start + 173 * place) % 900}": text
        for place, text in enumerate(texts)
    }


def listing(texts: Mapping[str, str]) -> str:
    return "\n".join(f"{label} {as_data(text)}" for label, text in texts.items())


def lines_of(reply: Reply) -> tuple[list[str], list[LeftOut]]:
    """A reply's lines without fences, bullets and markup, and apart from them one that was cut."""
    lines = [tidy(line).replace("｜", "|") for line in reply.text.splitlines()]
    cut = [LeftOut("cut off", lines.pop())] if reply.is_cut_off and lines else []
    kept = (line for line in lines if not _RULE.fullmatch(line))
    return [_MARKUP.sub("", _BULLET.sub("", line)).strip() for line in kept], cut


def cells_of(line: str) -> list[str]:
    cells = (cell.strip() for cell in line.strip("| ").split("|"))
    return [quoted[1] if (quoted := _QUOTED.fullmatch(cell)) else cell for cell in cells]


def ask_each(
    caller: Caller,
    requests: Sequence[Request],
    read: Reader,
    work: Work,
    stage: str,
    on_progress: OnProgress | None,
) -> list[Any]:
    """What `read` made of each request's reply, or None. How it went is noted in `work`.

    After a pause it still gives every reply that has come.
    """
    outcomes: list[Outcome | None] = []
    report = on_progress or silent
    try:
        for outcome in caller.map(requests, read):
            outcomes.append(outcome)
            report(Progress(stage, len(outcomes), len(requests), dollars(caller.usage.cost)))
    except Paused as pause:
        work.paused = str(pause)
        outcomes += [caller.recall(request, read) for request in requests[len(outcomes) :]]
    failed = [outcome for outcome in outcomes if outcome and outcome.error]
    work.usage, work.failed_calls = caller.usage, len(failed)
    if failed:
        advice = _advice(failed[0], requests[0].sample)
        if len(failed) == len(requests):
            raise ModelError(f"Nothing usable came from {caller.model.name}. {advice}")
        log.warning("%d of %d calls failed. The first: %s", len(failed), len(requests), advice)
    if cut := sum(bool(one and one.reply and one.reply.is_cut_off) for one in outcomes):
        log.warning("Replies that were cut off: %d. Raise --max-tokens for the rest.", cut)
    return [outcome.value if outcome and not outcome.error else None for outcome in outcomes]


def estimate(
    caller: Caller, requests: Sequence[Request], sizes: Iterable[int], read: Reader
) -> Usage:
    """What the requests that are not cached would use. `sizes` are their replies' tokens."""
    usage = Usage()
    for request, expected in zip(requests, sizes, strict=True):
        if caller.recall(request, read):
            usage += Usage(cached=1)
            continue
        tokens = prompt_tokens(request), min(expected, request.max_tokens or expected)
        usage += Usage(1, 0, *tokens, caller.tariff.cost(*tokens) if caller.tariff else None)
    return usage


def _advice(failed: Outcome, sample: int) -> str:
    if failed.reply is None or failed.reply.is_empty:
        return f"{failed.error} Repeating the command makes the call again."
    return (
        f"{failed.error} Try a larger model, or draw again with --sample {sample + 1}. "
        f"It replied: {failed.reply.text[:200]!r}"
    )
