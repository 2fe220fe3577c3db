"""What a client is told of the grounding that its request got."""

from collections.abc import Sequence
from typing import Any

from folkways.grounding.trace import Citation, Trace


def report_of(trace: Trace, citations: Sequence[Citation], failure: str | None) -> dict[str, Any]:
    return {
        "grounded": bool(citations),
        "strategy": trace.strategy,
        "cultures": [dict(vars(culture)) for culture in trace.cultures],
        "citations": list(map(_described, citations)),
        "notes": list(trace.notes),
        "error": failure,
    }


def _described(citation: Citation) -> dict[str, Any]:
    fields = vars(citation) | {"cultures": [dict(vars(one)) for one in citation.cultures]}
    del fields["cited"]  # the model's text goes out untouched, so nobody has looked for its marks
    return fields
