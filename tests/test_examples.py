"""The manual's examples run, with a loopback server in place of every hosted or local model."""

import gzip
import re
import shlex
import shutil
import socket
from contextlib import chdir, suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from loopback import ChatServer
from one_of_everything import answer, fill, simulate_raters
from sample_graphs import tea_graph
from serving import served

import folkways
from folkways.cli import run
from folkways.files import write_table
from folkways.graph import starters

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PAGES.remove(ROOT / "docs" / "inspect.md")  # test_inspect.py runs it, with Inspect's own command
MODEL = re.compile(r"\b(?:ollama|local):[\w./:-]+")
SERVED_AT = "http://127.0.0.1:8765"
NEVER_END = ("serve", "mcp")


class NeedsAnotherHost(BaseException):
    """The example got as far as a download or someone else's server. No handler catches this."""


def examples(page):
    """Each `folkways` command as a list of words, and each Python block as text.

    A block with a title is a file that the reader is to save.
    """
    for language, block in re.findall(r"```(\w.*)\n((?s:.*?))```", page.read_text("utf-8")):
        block = MODEL.sub("openai:test", block)
        if file := re.search('title="(.+)"', language):
            yield f"__import__('pathlib').Path({file[1]!r}).write_text({block!r}, 'utf-8')"
        elif language == "python":
            prompts = re.findall(r"^>>> (.*)", block, re.MULTILINE)
            yield "\n".join(prompts) or block
        elif language == "sh":
            lines = block.replace("\\\n", " ").splitlines()
            commands = (shlex.split(line, comments=True) for line in lines)
            yield from (words[1:] for words in commands if words[:1] == ["folkways"])


@pytest.fixture(scope="module")
def upstream():
    with ChatServer(answer) as server:
        yield server


@pytest.fixture(scope="module", autouse=True)
def short_starters(tmp_path_factory):
    """The first rows of each, since a whole graph takes seconds to embed."""
    folder = tmp_path_factory.mktemp("starters")
    for file in starters.STARTERS.iterdir():
        rows = gzip.decompress(file.read_bytes()).splitlines(keepends=True)
        (folder / file.name).write_bytes(gzip.compress(b"".join(rows[:40])))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(starters, "STARTERS", folder)
        yield


@pytest.fixture(scope="module")
def prepared(tmp_path_factory, upstream, embedder):
    """A folder with the files that the examples name, and a workspace that has been used."""
    folder = tmp_path_factory.mktemp("examples")
    with chdir(folder), pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENAI_BASE_URL", upstream.url)
        ws = folkways.Workspace(tmp_path_factory.mktemp("used"))
        fill(ws, "openai:test")
        ws.graphs.remove("tea")
        ws.extract("Japan", "openai:gpt-4o", subtopics=["breakfast"], depth=1)
        for name in ("china-large", "china-small"):
            ws.graphs.save(tea_graph(name=name, culture=ws.cultures.require("China")))
        Path("ratings.csv").write_text("rater,score\nsimulated,3\n")
        row = {"text": "Tea is served first.", "culture": "Iran"}
        write_table(Path("customs.xlsx"), [row], columns=[*row])
        Path("notes").mkdir()
        Path("notes/onam.txt").write_text("At Onam, families share a sadya on banana leaves.")
    return folder, ws


@pytest.mark.parametrize("page", [p for p in PAGES if any(examples(p))], ids=lambda p: p.name)
@pytest.mark.usefixtures("bundled")
def test_a_pages_examples_run_in_order(page, prepared, upstream, tmp_path, monkeypatch, capsys):
    files, used = prepared
    ws = used.copy(tmp_path / "used", writable=True)
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "files"))
    monkeypatch.setenv("FOLKWAYS_WORKSPACE", str(ws.path))
    monkeypatch.setenv("OPENAI_BASE_URL", upstream.url)
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    if settings := re.search(r"# folkways.toml\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        (ws.path / "folkways.toml").write_text(settings[1])
    look_up, names = socket.getaddrinfo, {"folkways": folkways, "ws": ws}

    with served(ws, "openai:gpt-4o", base_url=upstream.url) as url:

        def only_ours(host, port, *more, **options):
            if f"{host}:{port}" not in (urlsplit(url).netloc, urlsplit(upstream.url).netloc):
                raise NeedsAnotherHost
            return look_up(host, port, *more, **options)

        monkeypatch.setattr(socket, "getaddrinfo", only_ours)
        for example in examples(page):
            with suppress(NeedsAnotherHost):
                if isinstance(example, str):
                    exec(example.replace(SERVED_AT, url), names)
                elif example[0] not in NEVER_END:
                    assert run(example) == 0, f"{shlex.join(example)}\n{capsys.readouterr().err}"
            if example[:2] == ["study", "create"]:
                simulate_raters(ws, example[2])
