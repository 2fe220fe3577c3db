"""Asking a model for the cues of any source's documents."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from folkways.guides.asking import (
    LABELLED,
    cells_of,
    in_groups,
    labelled,
    lines_of,
    listing,
    request_for,
)
from folkways.guides.model import LeftOut
from folkways.knowledge.documents import Document
from folkways.models.chat import Reply, Request
from folkways.models.replies import UnreadableReply

TEXTS_PER_CALL = 25
TOKENS_EACH = 28
LONGEST_TEXT = 1000  # characters that the model is shown
UNCUED_KINDS = ("stereotype", "path")  # nobody needs the one, and the other repeats its assertions


def read_cues(reply: Reply) -> dict[str, tuple[str, ...]]:
    """The two cues under each label. A label that is given twice has none: either may be a slip."""
    cues: dict[str, tuple[str, ...]] = {}
    for line in filter(None, map(LABELLED.match, lines_of(reply)[0])):
        label, own = line[1].lower(), tuple(filter(None, cells_of(line[2])))
        cues[label] = own if len(own) == 2 and label not in cues else ()
    if not any(cues.values()):
        raise UnreadableReply("The reply has no line of the form label|cue|cue.")
    return cues


@dataclass(frozen=True)
class CueSheet:
    """The texts that one request asks about."""

    texts: Sequence[str]

    def request(self, *, max_tokens: int | None, sample: int) -> Request:
        shown = {label: text[:LONGEST_TEXT] for label, text in labelled(self.texts).items()}
        return request_for("cue", {"texts": listing(shown)}, max_tokens=max_tokens, sample=sample)

    def read(
        self, cues: dict[str, tuple[str, ...]], left_out: list[LeftOut]
    ) -> dict[str, tuple[str, ...]]:
        """The cues by text. A text that got none is added to `left_out`."""
        found = {text: cues.get(label, ()) for label, text in labelled(self.texts).items()}
        left_out += [LeftOut("without two cues", text) for text, own in found.items() if not own]
        return {text: tuple(dict.fromkeys(own)) for text, own in found.items() if own}


def cue_sheets(documents: Iterable[Document]) -> Iterator[CueSheet]:
    """Of the texts that have no cues. They are sorted, since getting cues moves a document."""
    lacking: dict[str, bool] = {}
    for document in documents:
        if document.kind not in UNCUED_KINDS:
            lacking[document.text] = lacking.get(document.text) or not document.cues
    return map(CueSheet, in_groups(sorted(lacking), TEXTS_PER_CALL, lacking.__getitem__))
