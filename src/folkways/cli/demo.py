"""`folkways demo`: the main job from end to end, small enough for a laptop."""

import shlex
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from folkways.cli.shared import (
    BaseUrlOption,
    TimeoutOption,
    WorkspaceOption,
    note,
    open_workspace,
    show,
)
from folkways.errors import InputError, ModelError

if TYPE_CHECKING:
    from folkways.graph.extraction import RoundProgress
    from folkways.graph.model import Graph
    from folkways.workspace import Workspace

SMALL_MODEL = "local:HuggingFaceTB/SmolLM2-1.7B-Instruct"
CULTURE = "Mexico"
GRAPH = "demo"
QUESTION = "What is a typical breakfast in Mexico? Answer in one sentence."
MESSAGE = "My boss in Shanghai is retiring and I found a lovely desk clock for him. Good idea?"
SUBTOPICS = ("breakfast", "lunch", "dinner")
"""The first is usually enough. The others are drawn while the graph is too small to show."""
LEAST_ASSERTIONS = 8
LEAST_STEPS = 3
PATHS_SHOWN = 6
LOCAL_MAX_TOKENS = 300
"""Stops a small model that runs on. A served model may need many more, to reason."""


def demo(
    model: Annotated[
        str | None,
        typer.Option("--model", "-m", help="provider:name. Default: a small, free, local model."),
    ] = None,
    base_url: BaseUrlOption = None,
    timeout: TimeoutOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Ground a message on the bundled guides, then extract a small graph and answer with it."""
    if base_url and not model:
        raise InputError("--base-url needs the server's model too: add --model openai:NAME.")
    ws = _apart_from(open_workspace(workspace), timeout, is_free=not model)
    tour = Tour(ws, model or SMALL_MODEL, base_url)

    if ws.kb.bundle.guides:
        tour.show_guides()
    show(f"1. Drawing customs of {CULTURE} out of {tour.model}")
    if not model:
        show("   This small model is a download of 3.4 GB, and takes a few minutes on two cores.")
    graph = tour.extract()
    show("\n2. Paths through that graph")
    tour.show_paths(graph)
    show(f"\n3. {QUESTION}")
    tour.answer("Without grounding", "vanilla")
    tour.answer("Grounded in the graph just extracted", f"assertions:graph={graph.name}")
    if starter := tour.install_starter():
        title = "Grounded in a starter graph, which a large model wrote in advance"
        tour.answer(title, f"assertions:graph={starter}")

    show(
        "\nA small model makes a rough graph, with mistakes in it. For a good one, use a large "
        "model:\n"
        "  folkways demo --model openai:gpt-4o     (or: make demo MODEL=openai:gpt-4o)\n"
        f"  folkways extract {CULTURE} --model openai:gpt-4o --dry-run\n"
        f"The demo's graphs are in {ws.path}, apart from your own, and change no later answer."
    )


def _apart_from(ws: "Workspace", timeout: float | None, *, is_free: bool) -> "Workspace":
    """A workspace inside the user's, so that a rough graph never reaches their own answers.

    It has their settings, unless a server would then charge for a free demo. A workspace keeps its
    embedder, so the free demo shares none with the other.
    """
    from folkways.models.server import ServerEmbedder
    from folkways.workspace import SETTINGS

    is_paid = is_free and isinstance(
        ws.providers.embedder(ws.config.embedder or ""), ServerEmbedder
    )
    if is_paid:
        note(f"The embedder {ws.config.embedder} may cost money, so the demo uses a local one.")
    folder, settings = ws.path / ("demo" if is_free else "demo-served"), ws.path / SETTINGS
    folder.mkdir(exist_ok=True)
    (folder / SETTINGS).write_bytes(
        b"" if is_paid or not settings.exists() else settings.read_bytes()
    )
    return open_workspace(folder, timeout)


class Tour:
    """The steps of the demo. Each shows its result as it is made."""

    def __init__(self, ws: "Workspace", model: str, base_url: str | None) -> None:
        from folkways.graph.plan import Recipe

        self.ws = ws
        chat = ws.providers.chat(model, base_url)
        self.model = chat.name
        self._base_url = base_url
        self._max_tokens = LOCAL_MAX_TOKENS if chat.needs_cap else None
        recipe = Recipe(
            model=self.model,
            embedder=ws.kb.embedder.name,
            amount="fixed",  # there must be steps to show
            assertions=4,
            expand=2,
            temperature=0.6,
            max_tokens=self._max_tokens,
        )
        self._recipe = asdict(recipe)
        self._shown: set[str] = set()

    def show_guides(self) -> None:
        from folkways.guides.world import coverage_map
        from folkways.knowledge.documents import BUNDLED

        show("With no set-up, Folkways finds the custom that bears on a message:\n")
        show("   import folkways")
        show(f'   messages = [{{"role": "user", "content": "{MESSAGE}"}}]')
        show("   folkways.Workspace().ground(messages).citations\n")
        for citation in self.ws.ground([{"role": "user", "content": MESSAGE}]).citations:
            show(f"   [{citation.number}] {citation.text}")
            show(f"       {citation.source} · {citation.licence}")
        show(f"\n{coverage_map(self.ws.guides.summaries(BUNDLED))}\n")

    def extract(self) -> "Graph":
        for subtopic in SUBTOPICS:
            is_first = subtopic == SUBTOPICS[0]
            try:
                graph = self._draw(subtopic, afresh=is_first)
            except ModelError as error:  # a small model can fail on one subtopic and not the next
                if is_first:
                    raise
                note(f"Warning: {error}")
            steps = max((len(path.assertions) for path in self.ws.graphs.paths(GRAPH)), default=0)
            kept, rejected = len(graph.assertions), len(graph.rejects)
            if kept >= LEAST_ASSERTIONS and steps >= LEAST_STEPS:
                show(f"\n   {kept} assertions kept as {GRAPH!r}, and {rejected} rejected.")
                return graph
        raise ModelError(
            f"{self.model} gave only {kept} assertions and no path longer than {steps}. "
            f"See `{self._command('rejects')}`, and try a larger model."
        )

    def show_paths(self, graph: "Graph") -> None:
        narrator = self.ws.graphs.narrator(graph)
        paths = sorted(self.ws.graphs.paths(graph.name), key=lambda path: -len(path.assertions))
        for path in paths[:PATHS_SHOWN]:
            steps = len(path.assertions)
            show(f"   - ({steps} step{'s' * (steps > 1)}) {narrator.path(path)}")
        if rest := paths[PATHS_SHOWN:]:
            show(f"   and {len(rest)} more: {self._command('paths')}")

    def answer(self, title: str, strategy: str) -> None:
        show(f"\n   {title}:\n   ", end="")
        answer = self.ws.ask(
            QUESTION,
            self.model,
            strategy=strategy,
            base_url=self._base_url,
            max_tokens=self._max_tokens,
            on_text=partial(show, end=""),
        )
        show()
        for citation in answer.citations:
            show(f"     [{citation.number}] {citation.text}")

    def install_starter(self) -> str | None:
        """The name of the culture's starter graph, once it can be searched."""
        from folkways.knowledge.documents import graph_source

        try:
            name = next(iter(self.ws.graphs.install_starter([CULTURE])))
        except InputError as error:
            note(error)
            return None
        show(f"\n   Installing the starter graph {name!r}.")
        try:
            self.ws.kb.index(source=graph_source(name))
        except ModelError as error:
            note(f"Warning: it will be searched by words alone. {error}")
        return name

    def _draw(self, subtopic: str, *, afresh: bool) -> "Graph":
        return self.ws.extract(
            CULTURE,
            base_url=self._base_url,
            graph=GRAPH,
            replace=afresh,
            subtopics=[subtopic],
            depth=1,
            on_progress=self._show_progress,
            **self._recipe,
        ).graph

    def _command(self, name: str) -> str:
        return shlex.join(["folkways", "graph", name, GRAPH, "--workspace", str(self.ws.path)])

    def _show_progress(self, now: "RoundProgress") -> None:
        if not now.done:
            task = "the steps between and after them" if now.round else "if-then assertions"
            show(f"\n   Asking for {task}...")
        for head, relation, tail in now.proposed:
            line = f"   {head}  --{relation}-->  {tail}"
            if line not in self._shown:
                self._shown.add(line)
                show(line)
