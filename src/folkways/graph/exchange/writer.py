"""Writing graphs. Every table has a row for each assertion, and no other rows."""

import gzip
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, TextIO

from folkways.cultures import Cultures
from folkways.errors import InputError, unknown_name
from folkways.files import write_atomically, write_table
from folkways.graph.exchange.recipes import exported_recipe
from folkways.graph.model import Graph
from folkways.graph.sentences import Narrator

FORMATS = ("jsonl", "csv", "graphml", "xlsx")
ASSERTION_COLUMNS = ("head", "relation", "tail", "subtopic", "topic", "sentence")
CULTURE_COLUMNS = ("culture", "culture_name", "culture_parent", "language")
ORIGIN_COLUMNS = ("round", "step", "model", "reply", "also_in", "merges", "verdict", "vetoes")
CSV_COLUMNS = (*ASSERTION_COLUMNS, *CULTURE_COLUMNS, *ORIGIN_COLUMNS)
JSONL_COLUMNS = (*CSV_COLUMNS, "rejects", "recipe")
AUTHORS_COLUMNS = {
    "event": "head",
    "knowledge": "tail",
    "relation": "relation",
    "llm_result": "sentence",
    "location": "culture_name",
    "sub_topic": "subtopic",
}
XLSX_COLUMNS = (*AUTHORS_COLUMNS, "topic", *CULTURE_COLUMNS, *ORIGIN_COLUMNS)
EDGE_ATTRIBUTES = ("relation", "subtopic", "topic", "sentence", "round", "step", "model")
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_graphs(
    graphs: Sequence[Graph], target: Path | TextIO, cultures: Cultures, *, format: str | None = None
) -> None:
    """Write in the format that the file's suffix names, or as JSONL to a stream.

    A further `.gz` packs the file.
    """
    packed = isinstance(target, Path) and target.suffix.lower() == ".gz"
    format = (format or _format_of(target, packed=packed)).lower()
    _check(graphs, format)
    rows = (row for graph in graphs for row in _rows(graph, cultures))
    if format == "xlsx":
        if packed or not isinstance(target, Path):
            raise InputError("A workbook needs a file of its own. Add --output FILE.xlsx.")
        both = (row | {name: row[ours] for name, ours in AUTHORS_COLUMNS.items()} for row in rows)
        write_table(target, both, columns=XLSX_COLUMNS, format=format, sheet_by="location")
        return
    text = io.StringIO()
    if format == "graphml":
        text.write(_graphml(graphs[0], rows))
    else:
        columns = JSONL_COLUMNS if format == "jsonl" else CSV_COLUMNS
        write_table(text, rows, columns=columns, format=format)
    if isinstance(target, Path):
        data = text.getvalue().encode()
        with write_atomically(target) as file:
            file.write(gzip.compress(data, mtime=0) if packed else data)
    else:
        target.write(text.getvalue())


def _format_of(target: Path | TextIO, *, packed: bool) -> str:
    if not isinstance(target, Path):
        return "jsonl"
    suffix = (Path(target.stem) if packed else target).suffix[1:].lower()
    if suffix not in FORMATS:
        raise InputError(
            f"The name {target.name!r} does not say which format to write. "
            f"End it in .{', .'.join(FORMATS)}, or give --format."
        )
    return suffix


def _check(graphs: Sequence[Graph], format: str) -> None:
    """A file tells its graphs apart by culture and language, and a workbook by culture alone."""
    if format not in FORMATS:
        raise unknown_name("graph format", format, FORMATS)
    if not graphs:
        raise InputError("Name at least one graph to export.")
    if format == "graphml" and len(graphs) > 1:
        raise InputError("A GraphML file holds one graph. Export each to a file of its own.")
    seen: dict[tuple[str, str], str] = {}
    for graph in graphs:
        label = (graph.culture.code, "" if format == "xlsx" else graph.language)
        if seen.setdefault(label, graph.name) != graph.name:
            raise InputError(
                f"{seen[label]!r} and {graph.name!r} could not be told apart in one {format} "
                "file. Export each to a file of its own."
            )


def _rows(graph: Graph, cultures: Cultures) -> list[dict[str, Any]]:
    """A row for each assertion, with all else attached and numbered to keep its order.

    A merge goes on the first row with its action, a reject on the first row of its subtopic,
    and the recipe, with anything that has no such row, on the first row of all.
    """
    narrator = Narrator(graph, cultures)
    rows: list[dict[str, Any]] = []
    of_action: dict[str, dict[str, Any]] = {}
    of_subtopic: dict[str, dict[str, Any]] = {}
    for assertion in graph.assertions:
        verdict = graph.verdicts.get(assertion.edge)
        row: dict[str, Any] = vars(assertion) | {
            "sentence": narrator.assertion(assertion),
            "culture": graph.culture.code,
            "culture_name": graph.culture.name,
            "culture_parent": graph.culture.parent,
            "language": graph.language,
            "verdict": verdict and asdict(verdict),
            "vetoes": graph.vetoes.get(assertion.edge),
            "merges": [],
            "rejects": [],
        }
        rows.append(row)
        of_action.setdefault(assertion.head, row)
        of_action.setdefault(assertion.tail, row)
        of_subtopic.setdefault(assertion.subtopic, row)
    if not rows:
        raise InputError(f"The graph {graph.name!r} has no assertions to export.")
    rows[0]["recipe"] = exported_recipe(graph)
    for number, merge in enumerate(graph.merges):
        of_action.get(merge.into, rows[0])["merges"].append(vars(merge) | {"number": number})
    for number, reject in enumerate(graph.rejects):
        row = of_subtopic.get(reject.subtopic, rows[0])
        row["rejects"].append(vars(reject) | {"number": number})
    return rows


def _graphml(graph: Graph, rows: Iterator[dict[str, Any]]) -> str:
    import networkx

    network = networkx.MultiDiGraph(culture=graph.culture.code, language=graph.language)
    for number, row in enumerate(rows):
        network.add_node(row["head"], label=row["head"])
        network.add_node(row["tail"], label=row["tail"])
        network.add_edge(
            row["head"],
            row["tail"],
            key=f"e{number}",
            verdict=row["verdict"]["status"] if row["verdict"] else "",
            vetoes=", ".join(row["vetoes"] or ()),
            **{name: row[name] for name in EDGE_ATTRIBUTES},
        )
    xml = io.BytesIO()
    networkx.write_graphml_xml(network, xml, named_key_ids=True)
    return NOT_XML.sub("\ufffd", xml.getvalue().decode()) + "\n"
