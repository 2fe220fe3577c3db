"""`folkways serve` and `folkways mcp`."""

import gc
import os
from contextlib import suppress
from typing import Annotated

import typer

from folkways.cli.shared import (
    BaseUrlOption,
    TimeoutOption,
    WorkspaceOption,
    note,
    open_workspace,
    show,
)


def serve(
    context: typer.Context,
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model", "-m", help="A model to serve. Repeatable. Default: folkways.toml's, if any."
        ),
    ] = None,
    base_url: BaseUrlOption = None,
    timeout: TimeoutOption = None,
    max_tokens: Annotated[
        int | None, typer.Option(min=1, help="A cap on each answer of the Ask page and /api/ask.")
    ] = None,
    strategy: Annotated[
        str, typer.Option("--strategy", "-s", help="For requests that name none.")
    ] = "auto",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8765,
    host: Annotated[
        str, typer.Option(help="Beyond loopback, this needs a secret in $FOLKWAYS_ACCESS_KEY.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A further host name that leads here. Repeatable."),
    ] = None,
    allow_origin: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ORIGIN", help="A site whose pages may call /v1 and /api. Repeatable."
        ),
    ] = None,
    max_body: Annotated[
        float, typer.Option(min=0.001, max=10_000, metavar="MB", help="A larger request gets 413.")
    ] = 20,
    max_requests: Annotated[
        int, typer.Option(min=1, help="Requests in flight. One more gets 429.")
    ] = 128,
    workspace: WorkspaceOption = None,
) -> None:
    """Serve a grounding proxy, a JSON API, and pages to explore the workspace."""
    from folkways.server.app import create_app, listen, refuse_own_address, url_of, web_server
    from folkways.server.guards import KEY_VARIABLE, MEGABYTE, Access
    from folkways.server.pages.inquiries import unfinished
    from folkways.server.service import NO_MODEL, Service

    access = Access(
        host=host,
        key=os.environ.get(KEY_VARIABLE, "").strip(),
        names=tuple(allow_host or ()),
        origins=tuple(allow_origin or ()),
        max_body=round(max_body * MEGABYTE),
        max_requests=max_requests,
    )
    ws, plugins = open_workspace(workspace, timeout), context.find_root().params["plugins"] or ()
    service = Service(
        ws,
        models or (),
        base_url=base_url,
        strategy=strategy,
        max_tokens=max_tokens,
        plugins=plugins,
    )
    with listen(host, port) as listener:
        refuse_own_address(service, listener)
        server = web_server(app := create_app(service, access))
        app.state.health.check()
        url = url_of(listener)
        show(f"Pages: {url}")
        if service.models:
            show(f"Proxy: {url}/v1 for {', '.join(service.models)}")
        else:
            note(NO_MODEL)
        if access.key:
            note(f"Requests need the key in {KEY_VARIABLE}. In a browser, it is the password.")
        gc.set_threshold(20_000)  # at the usual 700, each long conversation sets off a collection
        with suppress(KeyboardInterrupt), service.embedding_guides():  # Ctrl-C is the usual end
            server.run([listener])
    if unfinished():
        os._exit(0)  # Python's own exit would abort in the middle of a local model's step


def mcp(workspace: WorkspaceOption = None) -> None:
    """Offer search and paths as tools to an MCP client, over standard input and output."""
    from folkways.server.tools import tool_server

    tool_server(open_workspace(workspace)).run("stdio")
