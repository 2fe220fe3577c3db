"""`folkways search`, `ask` and `story`."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from folkways.cli import shared
from folkways.cli.shared import note, show, show_json
from folkways.reports.tables import one_line

if TYPE_CHECKING:
    from folkways.grounding.trace import Answer, Trace
    from folkways.knowledge.documents import Document

CultureOption = Annotated[
    str | None, typer.Option("--culture", "-c", help="Default: the cultures that the text names.")
]
StrategyOption = Annotated[
    str,
    typer.Option(
        "--strategy",
        "-s",
        help="auto, vanilla, cot, kb, kb-selective, assertions, paths, search, search-native or "
        "a plug-in's. "
        "Settings follow a colon, as in kb:retriever=paper,choices=true.",
    ),
]
TraceOption = Annotated[
    bool, typer.Option("--trace", help="Also show what was retrieved and dropped, and the prompt.")
]
KeepWebOption = Annotated[
    bool,
    typer.Option(
        "--keep-web",
        help="Cache a search-native reply. The provider's terms may forbid that: read "
        "ai.google.dev/gemini-api/terms or openrouter.ai/terms first.",
    ),
]
TemperatureOption = Annotated[float | None, typer.Option(min=0, help="Default: the model's own.")]
MaxTokensOption = Annotated[int | None, typer.Option(min=1, help="The longest reply.")]
SampleOption = Annotated[
    int, typer.Option(min=0, help="Replies are cached. Another number draws another one.")
]


def search(
    query: Annotated[str, typer.Argument(help="A question or a few words, in any language.")],
    culture: CultureOption = None,
    n: Annotated[int, typer.Option("-n", min=1, help="How many documents.")] = 5,
    retriever: Annotated[str, typer.Option(help="default, rerank, paper or nearest.")] = "default",
    screen: Annotated[
        bool | None,
        typer.Option(
            "--screen/--no-screen",
            help="Leave out stereotypes. Default: yes, except under paper and nearest.",
        ),
    ] = None,
    source: Annotated[list[str] | None, typer.Option(help="Only this source.")] = None,
    kind: Annotated[
        list[str] | None, typer.Option(help="Only fact, custom, assertion, path or stereotype.")
    ] = None,
    graph: Annotated[list[str] | None, typer.Option(help="Only this graph.")] = None,
    language: Annotated[list[str] | None, typer.Option(help="Only this language.")] = None,
    workspace: shared.WorkspaceOption = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Find customs, facts, assertions and paths. Each filter can be repeated."""
    with shared.open_workspace(workspace) as ws:
        hits = ws.search(
            query,
            culture,
            n,
            retriever,
            screen=screen,
            source=source,
            kind=kind,
            graph=graph,
            language=language,
        )
    if as_json:
        show_json(hits)
    else:
        for number, hit in enumerate(hits, 1):
            show(f"{number}. {one_line(hit.text)}\n   {hit.score:.2f} · {_origin(hit)}")
    if not hits:
        note("Nothing relevant was found. `folkways guide list` and `kb list` show what is held.")


def ask(
    question: Annotated[str, typer.Argument(help="What you want to know.")],
    model: shared.ModelOption = None,
    strategy: StrategyOption = "auto",
    culture: CultureOption = None,
    temperature: TemperatureOption = None,
    max_tokens: MaxTokensOption = None,
    sample: SampleOption = 0,
    trace: TraceOption = False,
    keep_web: KeepWebOption = False,
    base_url: shared.BaseUrlOption = None,
    timeout: shared.TimeoutOption = None,
    workspace: shared.WorkspaceOption = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Answer a question with cultural evidence, and list that evidence."""
    with shared.open_workspace(workspace, timeout) as ws:
        call = partial(ws.ask, question, model, base_url=base_url, keep_web=keep_web)
        call = partial(call, strategy=strategy, culture=culture)
        call = partial(call, temperature=temperature, max_tokens=max_tokens, sample=sample)
        _respond(call, trace=trace, as_json=as_json)


def story(
    subtopic: Annotated[str, typer.Argument(help="A subtopic of the taxonomy, such as breakfast.")],
    culture: Annotated[str, typer.Option("--culture", "-c", help="Where the story is set.")],
    model: shared.ModelOption = None,
    language: Annotated[str, typer.Option(help="A language, or native for the culture's.")] = "en",
    strategy: StrategyOption = "auto",
    taxonomy: Annotated[str, typer.Option(help="paper, extended or your own file.")] = "extended",
    temperature: TemperatureOption = None,
    max_tokens: MaxTokensOption = None,
    sample: SampleOption = 0,
    trace: TraceOption = False,
    keep_web: KeepWebOption = False,
    base_url: shared.BaseUrlOption = None,
    timeout: shared.TimeoutOption = None,
    workspace: shared.WorkspaceOption = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Write a short story on a subtopic in a culture."""
    with shared.open_workspace(workspace, timeout) as ws:
        call = partial(ws.story, subtopic, model, base_url=base_url, keep_web=keep_web)
        call = partial(call, strategy=strategy, culture=culture)
        call = partial(call, language=language, taxonomy=taxonomy)
        call = partial(call, temperature=temperature, max_tokens=max_tokens, sample=sample)
        _respond(call, trace=trace, as_json=as_json)


def _respond(call: Callable[..., "Answer"], *, trace: bool, as_json: bool) -> None:
    if as_json:
        show_json(call())
        return
    answer = call(on_text=partial(show, end=""))
    show()
    if answer.citations:
        show("\nEvidence")
    for citation in answer.citations:
        show(f"[{citation.number}] {one_line(citation.text)}\n    {_origin(citation)}")
    if answer.search is not None:
        queries = "; ".join(answer.search.get("queries") or ()) or "the provider did not say"
        note(f"Web searches: {queries}." if answer.search["searched"] else "It did not search.")
    if trace:
        _show_trace(answer.trace)
    for remark in answer.trace.notes:
        note(remark)
    note(answer.usage)


def _show_trace(trace: "Trace") -> None:
    show(f"\nStrategy: {trace.strategy}")
    show(f"Cultures: {', '.join(culture.name for culture in trace.cultures) or 'none'}")
    if trace.query:
        show(f"Query: {one_line(trace.query)}")
        show(f"Retrieved: {len(trace.retrieved)}, of which {len(trace.evidence)} kept")
    fates = {
        id(drop.hit): ": ".join(filter(None, [drop.reason, drop.detail])) for drop in trace.dropped
    }
    for hit in trace.retrieved:
        fate = fates.get(id(hit), "kept")
        show(f"  {hit.score:.2f} [{fate}] {one_line(hit.text)}")
    show("Prompt:")
    for line in trace.messages[-1]["content"].splitlines():
        show(f"  | {line}")


def _origin(document: "Document") -> str:
    cultures = ", ".join(culture.name for culture in document.cultures)
    marks = ["your rule" * (document.trust == "high"), "corrected" * document.corrected]
    parts = [document.id, document.kind, *marks, cultures, document.source]
    parts += [document.licence, document.address]
    return " · ".join(filter(None, map(one_line, parts)))
