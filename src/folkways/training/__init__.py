"""What retrieval could serve, as conversations to fine-tune a model on."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TextIO

from folkways.cultures import Culture
from folkways.cultures.culture import are_kin
from folkways.cultures.languages import require_language
from folkways.errors import InputError
from folkways.files import protect, write_table
from folkways.graph.graphs import Graphs
from folkways.knowledge.base import KnowledgeBase, Names, listed
from folkways.knowledge.documents import BUNDLED, GRAPH_KINDS, Document, graph_source, require_kinds
from folkways.knowledge.policy import Policy
from folkways.progress import OnProgress, Progress, silent
from folkways.training.questions import Questions

ADVICE = {
    "without cues": "To give them some, run: folkways kb cue {source} --model MODEL",
    "of no culture": "To file them, add {source} again with --culture.",
    "of low trust": "To take them in, name their source: --source {source}",
    "corrected, with no question": "To take them in, put the graph's own rows right: run "
    "`folkways graph export`, edit the file, and import it with --replace.",
}


@dataclass(kw_only=True)
class Export:
    """What was written, and what was not."""

    examples: int = 0
    documents: int = 0
    """Those that gave at least one example."""
    left_out: Counter[str] = field(default_factory=Counter)
    """The number of the other documents, by reason."""
    screened_questions: int = 0
    """Those that the stereotype screen held back, of documents that it let through."""
    licences: dict[str, list[str]] = field(default_factory=dict)
    """The examples' sources, by licence. Those that state none are under the empty string."""
    notes: list[str] = field(default_factory=list)
    """How to take in what was left out, and which of the named cultures gave no example."""

    @property
    def reasons(self) -> str:
        return ", ".join(f"{count:,} {reason}" for reason, count in self.left_out.most_common())

    def _take(self, document: Document) -> None:
        self.documents += 1
        source = BUNDLED if document.source.startswith(f"{BUNDLED}:") else document.source
        if source not in (sources := self.licences.setdefault(document.licence, [])):
            sources.append(source)

    def _leave(self, document: Document, reason: str) -> None:
        self.left_out[reason] += 1
        if reason in ADVICE:
            advice = ADVICE[reason].format(source=shlex.quote(document.source))
            if (note := f"{document.source} has documents {reason}. {advice}") not in self.notes:
                self.notes.append(note)


class Training:
    def __init__(self, kb: KnowledgeBase, policy: Policy, graphs: Graphs) -> None:
        self._kb = kb
        self._policy = policy
        self._graphs = graphs

    def export(
        self,
        target: Path | str | TextIO,
        *,
        culture: Names = (),
        source: Names = (),
        graph: Names = (),
        kind: Names = (),
        language: Names = (),
        on_progress: OnProgress | None = None,
    ) -> Export:
        """Write JSON Lines of `{"messages": [...]}`, with a document as the answer to each cue.

        The filters are those of `search`, and each takes a name or a list of names. Without
        `source` or `graph` it takes the bundled guides, and every source that is not of low trust.
        """
        kb, export = self._kb, Export()
        target = Path(target) if isinstance(target, str) else target
        if isinstance(target, Path):
            protect([*kb.db.files, *(Path(one.origin) for one in kb.sources())], target)
        cultures = [kb.require_culture(name) for name in listed(culture)]
        named = [*listed(source), *map(graph_source, listed(graph))]
        questions, pairs = Questions(self._graphs, kb.cultures), set[tuple[str, str]]()
        taught = set[Culture]()
        with kb.db.snapshot():
            for document in self._documents(named, kind, language, on_progress or silent):
                if not (places := self._places(document, cultures)):
                    continue
                if (now := next(kb.overlay.applied([document]), None)) is None:
                    export._leave(document, "hidden")
                    continue
                if reason := self._objection(now, is_named=bool(named)):
                    export._leave(document, reason)
                    continue
                asked = {(one, place) for place in places for one in questions.of(now, place)}
                fit = {(one, place) for one, place in asked if not self._is_screened(one, now)}
                export.screened_questions += len(asked - fit)
                taught |= {place for _, place in fit if place}
                if own := {(one, now.text) for one, _ in fit} - pairs:
                    export._take(document)
                    pairs |= own
                elif asked:
                    export._leave(document, "repeated" if fit else "screened out")
                else:
                    export._leave(document, _why_unasked(now))
        for wanted in cultures:
            if not any(self._overlap(wanted, place) for place in taught):
                export.notes += [f"{wanted.name} gave no example.", *kb.missing_guides([wanted])]
        if not pairs:
            why = f"Left out: {export.reasons}." if export.left_out else "No document matches."
            raise InputError(" ".join(["There is nothing to train on.", why, *export.notes]))
        rows = ({"messages": _messages(*pair)} for pair in sorted(pairs))
        write_table(target, rows, columns=["messages"], format="jsonl")
        export.examples = len(pairs)
        return export

    def _documents(
        self, named: Sequence[str], kind: Names, language: Names, on_progress: OnProgress
    ) -> Iterator[Document]:
        kb, kinds = self._kb, listed(kind)
        require_kinds(kinds)
        languages = set(map(require_language, listed(language)))
        every = [*(one.name for one in kb.sources()), *(one.source for one in kb.bundle.guides)]
        sources = kb.source_names(named) if named else every
        for done, source in enumerate(sources, 1):
            for one in kb.documents(source=source):
                is_read = not languages or languages & {one.language, one.language.split("-")[0]}
                if is_read and (not kinds or one.kind in kinds):
                    yield one
            on_progress(Progress("Reading sources", done, len(sources)))

    def _places(self, document: Document, wanted: Sequence[Culture]) -> Sequence[Culture | None]:
        """The cultures to ask about it in. A wanted one brings its regions and its country."""
        if not document.cultures:
            return [None] if document.trust == "high" or not wanted else []
        return [
            own
            for own in document.cultures
            if not wanted or any(self._overlap(one, own) for one in wanted)
        ]

    def _overlap(self, a: Culture, b: Culture) -> bool:
        return a.code == b.code or are_kin(a, b, self._kb.cultures.get)

    def _is_screened(self, question: str, answer: Document) -> bool:
        return bool(self._policy.objection_to_hit(replace(answer, text=question, steps=()), ()))

    def _objection(self, corrected: Document, *, is_named: bool) -> str | None:
        """What a verdict or a veto has struck is no document, so it never comes this far."""
        if corrected.trust == "low" and not is_named:
            return "of low trust"
        if self._policy.objection_to_hit(corrected, ()):
            return "screened out"
        # Only a rule holds everywhere. Any other custom would be taught as if it did.
        return None if corrected.cultures or corrected.trust == "high" else "of no culture"


def _why_unasked(document: Document) -> str:
    if document.corrected and document.kind in GRAPH_KINDS:
        return "corrected, with no question"
    # `kb cue` passes over paths.
    return "paths with no question" if document.kind == "path" else "without cues"


def _messages(question: str, answer: str) -> list[dict[str, str]]:
    return [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]
