"""The package under examples/ is installed with pip, and its README's commands are run."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parent.parent / "examples" / "folkways-proverbs"


def test_its_five_parts_work_through_the_command_line(tmp_path):
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", *offline]
    subprocess.run([*pip, "--target", tmp_path / "site", EXAMPLE], check=True)
    path = os.pathsep.join([str(tmp_path / "site"), os.environ.get("PYTHONPATH", "")])

    def run(line):
        result = subprocess.run(
            [sys.executable, "-m", *shlex.split(line), "--json"],
            cwd=EXAMPLE,
            env=os.environ | {"PYTHONPATH": path.rstrip(os.pathsep)},
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    lines = (EXAMPLE / "README.md").read_text("utf-8").splitlines()
    added, asked, searched, measured = (run(x) for x in lines if x.startswith("folkways "))

    assert (added["source"], added["added"]) == ("proverbs", 6)
    assert asked["text"].endswith("experts make mistakes too.")
    assert asked["trace"]["query"] == "even monkeys fall from trees"
    assert len(asked["citations"]) == 1
    assert searched["citations"][0]["source"] == "anthology"
    assert "lasting bond" in searched["text"]
    scores = {one["strategy"]: one["scores"]["recall"]["mean"] for one in measured["results"]}
    assert scores == {"vanilla": 0, "proverb": 1}
