"""Checks of a workspace, its keys, its servers and the installed extras. None costs money."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from folkways.errors import FolkwaysError
from folkways.models.connection import Connection
from folkways.models.providers import ANTHROPIC, GEMINI, OPENAI, OPENROUTER
from folkways.store import FORMAT_VERSION
from folkways.workspace import Workspace

HOSTED = (OPENAI, OPENROUTER, ANTHROPIC, GEMINI)
EXTRAS = {
    "local": ("llguidance", "onnx", "sentence_transformers", "torch", "transformers"),
    "gemini": ("google", "google.genai"),
    "parquet": ("pyarrow",),
    "ray": ("ray", "pyarrow"),
}


@dataclass(frozen=True)
class Finding:
    subject: str
    status: Literal["ok", "absent", "problem"]
    """What is `absent` is optional, and nothing in the workspace's settings needs it."""
    detail: str


def examine(folder: Path | str | None = None, *, base_url: str | None = None) -> Iterator[Finding]:
    """Only the servers that `folkways.toml` or `base_url` names are contacted."""
    needed = None
    try:
        ws = Workspace(folder)
        yield _integrity(ws)
        yield _knowledge(ws)
        needed = ws.providers.chat(ws.config.model).extra if ws.config.model else None
        yield from _servers(ws, base_url)
    except FolkwaysError as error:
        yield Finding("workspace", "problem", str(error))
    for variable in filter(None, (server.key_variable for server in HOSTED)):
        is_set = bool(os.environ.get(variable))
        yield Finding(variable, "ok" if is_set else "absent", "set" if is_set else "not set")
    for extra, modules in EXTRAS.items():
        if all(map(find_spec, modules)):
            yield Finding(f"extra {extra}", "ok", "installed")
        else:
            fix = f"In the Folkways folder, run: pip install '.[{extra}]'"
            yield Finding(f"extra {extra}", "problem" if extra == needed else "absent", fix)


def _integrity(ws: Workspace) -> Finding:
    if problems := ws.db.problems():
        damage = "; ".join(problems)
        return Finding("workspace", "problem", f"{ws.path} is damaged ({damage}). Restore a copy.")
    mode = ", read-only" if ws.db.read_only else ""
    return Finding("workspace", "ok", f"{ws.path}, format {FORMAT_VERSION}{mode}")


def _knowledge(ws: Workspace) -> Finding:
    sources = ws.kb.sources()
    documents = sum(source.documents for source in sources)
    guides = len(ws.kb.bundle.guides)
    if not (documents or guides):
        return Finding("knowledge", "absent", "Empty. Fill it with: folkways graph starter")
    if waiting := documents - sum(source.embedded for source in sources):
        detail = f"{waiting:,} of {documents:,} documents are not embedded. Run: folkways kb index"
        return Finding("knowledge", "absent", detail)
    held = f"{guides} bundled guides and " * bool(guides) + f"{documents:,} documents"
    return Finding("knowledge", "ok", f"{held}, embedded by {ws.kb.embedder_name}")


def _servers(ws: Workspace, base_url: str | None) -> Iterator[Finding]:
    providers = set(ws.config.servers)
    if ws.config.model:
        providers.add(ws.config.model.partition(":")[0])
    elif base_url:
        providers.add("openai")
    for provider in sorted(providers):
        try:
            if (server := ws.providers.server(provider, base_url)) is None:
                continue
            names = Connection(server, f"{provider}:").model_names()
        except FolkwaysError as error:
            yield Finding(f"server {provider}", "problem", str(error))
        else:
            models = f"{len(names)} model{'s' * (len(names) != 1)}"
            yield Finding(f"server {provider}", "ok", f"{server.address}: {models}")
