"""The graphs that ship in the package."""

import zipfile
from collections import Counter
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

import folkways
from folkways.graph.model import RELATIONS
from folkways.graph.paths import find_paths
from folkways.graph.taxonomy import Taxonomy

ENGLISH = "CN EG ES ET GB GR ID IR JP KR MX US".split()
BUNDLED = {(code, "en") for code in ENGLISH} | {
    ("CN", "zh"),
    ("EG", "ar"),
    ("ID", "id"),
    ("JP", "ja"),
}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    with folkways.Workspace(tmp_path_factory.mktemp("starters")) as ws:
        ws.graphs.install_starter()
        yield ws


def test_each_culture_has_a_full_graph(installed):
    graphs = [installed.graphs.load(name) for name in installed.graphs.names()]
    assert {(graph.culture.code, graph.language) for graph in graphs} == BUNDLED
    subtopics = {subtopic.name for subtopic in Taxonomy.load("extended").subtopics}
    for graph in graphs:
        assert len(graph.assertions) >= 700
        assert {assertion.relation for assertion in graph.assertions} == set(RELATIONS)
        paths = find_paths(graph.assertions)
        assert {path.subtopic for path in paths if len(path.assertions) >= 4} == subtopics


def test_a_question_about_england_finds_the_united_kingdoms_graph(installed):
    hits = installed.search("What do people in England eat with fish and chips?")
    assert Counter(hit.source for hit in hits) == {"graph:starter-united-kingdom-en": 5}


def test_a_wheel_carries_them_in_under_three_megabytes(tmp_path):
    (wheel,) = WheelBuilder(str(Path(__file__).parent.parent)).build(
        directory=str(tmp_path), versions=["standard"]
    )
    with zipfile.ZipFile(wheel) as archive:
        assert "folkways/py.typed" in archive.namelist()
        starters = [file for file in archive.infolist() if "/data/starter/" in file.filename]
    assert len(starters) == len(BUNDLED)
    assert sum(file.compress_size for file in starters) < 3_000_000
