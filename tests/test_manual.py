"""The manual stays true to the product."""

import re
import runpy
import shlex
from pathlib import Path

import pytest
import typer

from folkways.cli import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_reference_lists_todays_names_flags_and_routes(capsys):
    runpy.run_path(str(ROOT / "docs" / "make_reference.py"), run_name="__main__")
    written = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    assert capsys.readouterr().out == written, "Run `make reference`, and check that it only adds."


def test_every_entry_of_the_reference_has_a_description():
    written = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    assert re.findall(r"(?m)^\| `.*\| +\|$|^.*`\n\n\n", written) == []


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / (file or page.name)
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def example_commands():
    for page in PAGES:
        for block in re.findall(r"```(?:sh|bash)\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
            for line in block.replace("\\\n", " ").splitlines():
                if line.startswith("folkways "):
                    yield pytest.param(shlex.split(line, comments=True), id=line[:60])


@pytest.mark.parametrize("words", list(example_commands()))
def test_examples_use_real_commands_and_flags(words):
    command, words = typer.main.get_command(app), words[1:]
    words = words[2:] if words[0] == "--plugin" else words
    while hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    flags = {flag for option in command.params for flag in option.opts + option.secondary_opts}
    assert {word for word in words if re.match(r"--?[a-z]", word)} <= flags | {"--help"}
