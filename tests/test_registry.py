"""Plug-ins from a file or a module. Each runs in a process of its own, since it changes it."""

import subprocess
import sys
from textwrap import indent

import pytest

from folkways import InputError
from folkways.plugins import ENGINES, STRATEGIES, KnowledgeRetriever, Strategy

BRIEF = """
from folkways.plugins import STRATEGIES, Strategy
STRATEGIES.register("brief", Strategy(retriever=None, reasons=True))
"""


def install(folder, name, code, function=""):
    """As pip leaves a package with an entry point."""
    (folder / f"{name}.py").write_text(code)
    (record := folder / f"{name}-1.0.dist-info").mkdir()
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text(f"[folkways]\n{name} = {name}{function}\n")


@pytest.fixture
def ask(server, tmp_path):
    def ask(strategy, *before):
        flags = ["--model", "openai:test", "--base-url", server.url, "--strategy", strategy]
        command = [sys.executable, "-m", "folkways", *before, "ask", "Why?", *flags]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return ask


@pytest.mark.parametrize("named", ["mine.py", "mine"])
def test_a_plugin_can_be_named_as_a_file_or_a_module(ask, server, tmp_path, named):
    (tmp_path / "mine.py").write_text(BRIEF)
    assert ask("brief", "--plugin", named, "--plugin", named).stdout == "Hello.\n"
    assert "step by step" in str(server.requests)


def test_a_broken_installed_plugin_costs_only_its_own_parts(ask, tmp_path):
    install(tmp_path, "broken", "raise RuntimeError('no licence file')")
    install(tmp_path, "sound", "def register():" + indent(BRIEF, "    "), ":register")
    result = ask("brief")
    assert result.stdout == "Hello.\n"
    assert "Cannot load the plug-in broken. RuntimeError: no licence file" in result.stderr
    assert "broken" not in ask("vanilla").stderr


@pytest.mark.parametrize(
    ("code", "cause"), [(None, "No such file"), ("def (", "SyntaxError"), ("1 / 0", "division")]
)
def test_a_plugin_that_cannot_load_stops_the_command_with_one_line(cli, tmp_path, code, cause):
    if code:
        (tmp_path / "mine.py").write_text(code)
    result = cli("--plugin", tmp_path / "mine.py", "kb", "list")
    assert (result.code, result.err.count("\n")) == (1, 1)
    assert cause in result.err


@pytest.mark.parametrize(("name", "fix"), [("auto", "already a strategy"), ("a:b", "Use letters")])
def test_a_name_must_be_free_and_fit_in_a_label(name, fix):
    auto = STRATEGIES["auto"]
    with pytest.raises(InputError, match=fix):
        STRATEGIES.register(name, Strategy())
    assert STRATEGIES["auto"] is auto


@pytest.mark.parametrize(
    ("registry", "fix"),
    [(STRATEGIES, "no instance of Strategy"), (ENGINES, "no subclass of Engine")],
)
def test_a_part_of_the_wrong_kind_is_refused(registry, fix):
    with pytest.raises(InputError, match=fix):
        registry.register("misplaced", KnowledgeRetriever())
