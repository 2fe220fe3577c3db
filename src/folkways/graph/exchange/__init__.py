"""Graphs as files: JSONL, CSV, GraphML and the graph paper's xlsx layout."""

from folkways.graph.exchange.reader import read_graphs
from folkways.graph.exchange.recipes import inherit_recipe
from folkways.graph.exchange.writer import write_graphs

__all__ = ["inherit_recipe", "read_graphs", "write_graphs"]
