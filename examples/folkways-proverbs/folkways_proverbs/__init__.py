"""A plug-in with one part of each kind: a source, a strategy, an engine, a benchmark, a model."""

import re
from dataclasses import replace
from pathlib import Path

from folkways import Document
from folkways.files import read_table
from folkways.plugins import (
    BENCHMARKS,
    ENGINES,
    PROVIDERS,
    SOURCES,
    STRATEGIES,
    Benchmark,
    ChatModel,
    Engine,
    Item,
    Reply,
    Snippet,
    Source,
)

SAMPLE = Path(__file__).with_name("proverbs.csv")
COLUMNS = ["country", "proverb", "meaning"]


def explained(row):
    return f"The proverb '{row.text('proverb')}' means that {row.text('meaning')}."


def words(text):
    return set(re.findall(r"\w{4,}", text.lower()))


# A source: folkways kb add proverbs FILE


def read_proverbs(files):
    for row in files.rows(required=COLUMNS):
        yield Document(text=explained(row), cultures=files.cultures_of(row.text("country")))


SOURCES.register("proverbs", Source(name="proverbs", reader=read_proverbs))


# A strategy: --strategy proverb


class QuotedWords:
    """A rewriter. If the question quotes something, search for that alone."""

    def rewrite(self, query):
        quoted = re.search(r'"(.+)"', query.question.text)
        return quoted[1] if quoted else query.text


class MostWordsInCommon:
    """A selector. A proverb is known by its wording, so take the one candidate that has it."""

    def select(self, query, candidates):
        asked = words(query.text)
        best = max(candidates, key=lambda hit: len(asked & words(hit.text)), default=None)
        return [best] if best else []


STRATEGIES.register(
    "proverb",
    replace(
        STRATEGIES["auto"],
        source=("proverbs",),  # the bundled guides quote some too, in other words
        rewriter=QuotedWords(),
        selector=MostWordsInCommon(),
    ),
)


# A search engine: --strategy search:engine=anthology


class Anthology(Engine):
    """Looks through the sample file, where a real engine would ask a server."""

    name = "anthology"

    def search(self, query):
        texts = map(explained, read_table(SAMPLE))
        return [Snippet(text) for text in texts if words(text) & words(query.words)]


ENGINES.register("anthology", Anthology)


# A benchmark with its own scorer: folkways eval run proverbs


class WordsOfTheMeaning:
    metrics = ("recall",)

    def score(self, record):
        wanted = words(record.references[0])
        return len(wanted & words(record.reply)) / len(wanted)


class Proverbs(Benchmark):
    scorer = WordsOfTheMeaning()

    def items(self, dataset):
        for row in read_table(SAMPLE):
            country, proverb, meaning = map(row.text, COLUMNS)
            question = f'What do people in {country} mean by "{proverb}"?'
            yield Item(id=proverb, question=question, culture=country, references=(meaning,))


BENCHMARKS.register("proverbs", Proverbs)


# A model provider: --model parrot:first


class Parrot(ChatModel):
    """Repeats the first piece of evidence, to show how much the evidence alone gives away."""

    def __init__(self, spec):
        self.name = spec.name

    def complete(self, requests, on_text=None):
        return [self._reply(request.messages[-1]["content"]) for request in requests]

    def _reply(self, prompt):
        evidence = re.search(r'^(?:-|\[1\]) "(.*)"$', prompt, re.MULTILINE)
        return Reply(evidence[1] if evidence else "I do not know.")


PROVIDERS.register("parrot", Parrot)
