"""`folkways doctor` and `folkways copy`."""

from pathlib import Path
from typing import Annotated

import typer

from folkways.cli.shared import (
    DEFAULT_WORKSPACE,
    BaseUrlOption,
    JsonOption,
    WorkspaceOption,
    open_workspace,
    show,
    show_json,
)
from folkways.errors import InputError


def doctor(
    base_url: BaseUrlOption = None, workspace: WorkspaceOption = None, as_json: JsonOption = False
) -> None:
    """Check the workspace's integrity, the keys, the servers and the extras."""
    from folkways.doctor import examine

    findings = []
    for finding in examine(workspace or DEFAULT_WORKSPACE.get(), base_url=base_url):
        findings.append(finding)
        if not as_json:
            show(f"{finding.status:8} {finding.subject:19} {finding.detail}")
    if as_json:
        show_json(findings)
    if any(finding.status == "problem" for finding in findings):
        raise typer.Exit(1)


def copy(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder.")],
    writable: Annotated[
        bool, typer.Option("--writable", help="Make a backup that can be worked in.")
    ] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Copy the workspace, even while it is in use, for replicas to serve read-only."""
    from folkways.workspace import DATABASE, workspace_folder

    source = workspace_folder(workspace or DEFAULT_WORKSPACE.get())
    if not (source / DATABASE).exists():
        raise InputError(f"There is no workspace in {source} to copy. Check --workspace.")
    with open_workspace(source).copy(folder, writable=writable) as copied:
        show(f"Copied to {copied.path}" + ("." if writable else ", read-only."))
