"""The graphs that ship in the package."""

import zipfile
from collections import Counter
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from folkways.cultures import Cultures
from folkways.graph.exchange import read_graphs
from folkways.graph.model import RELATIONS
from folkways.graph.paths import find_paths
from folkways.knowledge.taxonomy import Taxonomy
from folkways.resources import BUNDLED

ENGLISH = "CN EG ES ET GB GR ID IR JP KR MX US".split()
STARTERS = {(code, "en") for code in ENGLISH} | {
    ("CN", "zh"),
    ("EG", "ar"),
    ("ID", "id"),
    ("JP", "ja"),
}


def test_each_culture_has_a_full_graph():
    cultures, files = Cultures(), sorted((BUNDLED / "starter").iterdir())
    graphs = [graph for file in files for graph in read_graphs(file, cultures)]
    assert {(graph.culture.code, graph.language) for graph in graphs} == STARTERS
    assert [file.name for file in files] == [
        f"{graph.culture.code}-{graph.language}.jsonl.gz" for graph in graphs
    ]
    subtopics = {subtopic.name for subtopic in Taxonomy.load("extended").subtopics}
    for graph in graphs:
        assert len(graph.assertions) >= 700
        assert {assertion.relation for assertion in graph.assertions} == set(RELATIONS)
        paths = find_paths(graph.assertions)
        assert {path.subtopic for path in paths if len(path.assertions) >= 4} == subtopics


def test_a_question_about_england_finds_the_united_kingdoms_graph(ws):
    ws.graphs.install_starter(["United Kingdom", "United States"])
    hits = ws.search("What do people in England eat with fish and chips?")
    assert Counter(hit.source for hit in hits) == {"graph:starter-united-kingdom-en": 5}
    assert {hit.licence for hit in hits} == {"MIT, model-written"}


def test_a_wheel_carries_them_in_under_three_megabytes(tmp_path):
    (wheel,) = WheelBuilder(str(Path(__file__).parent.parent)).build(
        directory=str(tmp_path), versions=["standard"]
    )
    with zipfile.ZipFile(wheel) as archive:
        assert "folkways/py.typed" in archive.namelist()
        starters = [file for file in archive.infolist() if "/data/starter/" in file.filename]
    assert len(starters) == len(STARTERS)
    assert sum(file.compress_size for file in starters) < 3_000_000
