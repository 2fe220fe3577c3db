"""Whether a document may be used. Verdicts, vetoes, corrections and the screen meet here alone."""

import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, Protocol

from folkways.cultures import Culture
from folkways.knowledge.base import KnowledgeBase
from folkways.knowledge.documents import Document

ListedTraits = Callable[[], Iterable[tuple[Sequence[Culture], str]]]
"""Yields each listed stereotype: its cultures, and what it says of them."""


class TextScreen(Hashable, Protocol):
    def reason(self, text: str, cultures: Sequence[Culture]) -> str | None: ...

    def asks_origin(self, question: str, options: Mapping[str, str]) -> bool: ...


@dataclass(frozen=True)
class Objection:
    """A reason to keep a document from a model."""

    reason: Literal[
        "contradicted", "unchecked", "unsound", "rejected", "stereotype", "hidden", "corrected"
    ]
    detail: str = ""
    """A checker's verdict, the studies that rejected it, the screen's finding, or its new text."""


_AGAINST = {
    "contradicted": Objection("contradicted"),
    "unchecked": Objection("unchecked"),  # a guide needs a second model's word, or the user's own
    "doubtful": Objection("unsound", "doubtful"),
    "stereotyping": Objection("unsound", "stereotyping"),
}


@dataclass(frozen=True)
class Review:
    """What verification, a guide's checker and raters have said of a statement."""

    verdict: str | None = None
    vetoes: tuple[str, ...] = ()
    """The studies whose raters rejected it. No verdict overrules them."""

    @property
    def objections(self) -> list[Objection]:
        """No setting overrules these, so a statement that has any is never stored as a document."""
        against = [_AGAINST[self.verdict]] if self.verdict in _AGAINST else []
        rejected = [Objection("rejected", ", ".join(self.vetoes))] if self.vetoes else []
        return against + rejected


class Policy:
    """Safe to share between threads. The screen follows the knowledge base's listed stereotypes."""

    def __init__(
        self, kb: KnowledgeBase, open_screen: Callable[[ListedTraits], TextScreen]
    ) -> None:
        self._kb = kb
        self._lock = threading.Lock()
        self._screen_at = lru_cache(maxsize=1)(lambda fingerprint: open_screen(self._listed))
        self._reason = lru_cache(maxsize=4096)(lambda screen, *text: screen.reason(*text))

    def objections(self, document: Document, review: Review | None = None) -> list[Objection]:
        """Every reason not to use a document; with none, it may be used.

        A path answers for each of its steps. A stored document has passed its `review` already.
        """
        objections = review.objections if review else []
        if (now := next(self._kb.overlay.applied([document]), None)) is None:
            objections.append(Objection("hidden"))
        elif now.text != document.text:
            objections.append(Objection("corrected", now.text))
        return objections + list(filter(None, [self._screened_out(document)]))

    def objections_to_correction(self, id_: str) -> list[Objection]:
        """A user's own words are screened too."""
        overlay = self._kb.overlay
        return [*filter(None, map(self._screened_out, overlay.applied(overlay.originals(id_))))]

    def objection_to_hit(self, hit: Document, kinds: Sequence[str]) -> Objection | None:
        """The first reason to hold a hit back from a search for these kinds, if there is one.

        Whoever asks for the kind `stereotype` by name gets it.
        """
        if hit.kind == "stereotype" and hit.kind in kinds:
            return None
        return self._screened_out(hit)

    def asks_origin(self, question: str, options: Mapping[str, str]) -> bool:
        """Whether a question asks for someone's origin from a trait. It then gets no evidence."""
        return self._screen().asks_origin(question, options)

    def _screened_out(self, document: Document) -> Objection | None:
        if document.kind == "stereotype":
            return Objection("stereotype", "is a listed stereotype")
        screen = self._screen()
        for text in (document.text, *document.steps):
            if reason := self._reason(screen, text, tuple(document.cultures)):
                return Objection("stereotype", reason)
        return None

    def _screen(self) -> TextScreen:
        fingerprint = self._kb.fingerprint()
        with self._lock:
            return self._screen_at(fingerprint)

    def _listed(self) -> Iterator[tuple[Sequence[Culture], str]]:
        for document in self._kb.documents(kind="stereotype"):
            yield document.cultures, document.topic
