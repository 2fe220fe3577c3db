"""All that a plug-in needs: the five registries, and the types of the parts that go in them."""

from folkways.evaluation.benchmarks import BENCHMARKS
from folkways.evaluation.benchmarks.base import Benchmark
from folkways.evaluation.dataset import Dataset
from folkways.evaluation.items import Item, lay_out
from folkways.evaluation.records import Record
from folkways.evaluation.scorers import Scorer
from folkways.grounding.gate import CustomsGate
from folkways.grounding.parts import Gate, Query, Retriever, Rewriter, Selector
from folkways.grounding.retrievers import GraphRetriever, KnowledgeRetriever, WebRetriever
from folkways.grounding.rewriting import ModelRewriter
from folkways.grounding.selection import BestFirst
from folkways.grounding.strategies import STRATEGIES, Strategy
from folkways.grounding.trace import Dropped
from folkways.grounding.trust import TrustedRetriever
from folkways.grounding.web.engine import Engine, Snippet, WebQuery
from folkways.grounding.web.engines import ENGINES
from folkways.knowledge.sources import SOURCES
from folkways.knowledge.sources.source import Source, SourceFiles
from folkways.models.chat import ChatModel, Reply, Request
from folkways.models.providers import PROVIDERS, ModelSpec

__all__ = [
    "BENCHMARKS",
    "ENGINES",
    "PROVIDERS",
    "SOURCES",
    "STRATEGIES",
    "Benchmark",
    "BestFirst",
    "ChatModel",
    "CustomsGate",
    "Dataset",
    "Dropped",
    "Engine",
    "Gate",
    "GraphRetriever",
    "Item",
    "KnowledgeRetriever",
    "ModelRewriter",
    "ModelSpec",
    "Query",
    "Record",
    "Reply",
    "Request",
    "Retriever",
    "Rewriter",
    "Scorer",
    "Selector",
    "Snippet",
    "Source",
    "SourceFiles",
    "Strategy",
    "TrustedRetriever",
    "WebQuery",
    "WebRetriever",
    "lay_out",
]
