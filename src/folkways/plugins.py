"""All that a plug-in needs: the five registries, and the types of the parts that go in them."""

from folkways.evaluation.benchmarks import BENCHMARKS
from folkways.grounding.parts import Query, Retriever, Rewriter, Selector
from folkways.grounding.retrievers import GraphRetriever, KnowledgeRetriever, WebRetriever
from folkways.grounding.selection import BestFirst
from folkways.grounding.strategies import STRATEGIES, Strategy
from folkways.grounding.trace import Dropped
from folkways.grounding.web.engine import Engine, Snippet, WebQuery
from folkways.grounding.web.engines import ENGINES
from folkways.knowledge.sources import SOURCES, Source
from folkways.models.chat import ChatModel, Reply, Request

__all__ = [
    "BENCHMARKS",
    "ENGINES",
    "SOURCES",
    "STRATEGIES",
    "BestFirst",
    "ChatModel",
    "Dropped",
    "Engine",
    "GraphRetriever",
    "KnowledgeRetriever",
    "Query",
    "Reply",
    "Request",
    "Retriever",
    "Rewriter",
    "Selector",
    "Snippet",
    "Source",
    "Strategy",
    "WebQuery",
    "WebRetriever",
]
