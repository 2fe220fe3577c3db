"""What must hold for any input at all. The tests here and `checks/fuzz.py` both assert it."""

import json
import unicodedata
from contextlib import suppress
from dataclasses import replace

from folkways import parse_choice
from folkways.cultures import Cultures
from folkways.errors import InputError
from folkways.files import read_table, write_table
from folkways.graph.drafts import LONGEST_ACTION, DraftReader, read_verdicts
from folkways.graph.exchange import read_graphs, write_graphs
from folkways.graph.model import RELATIONS, Edge
from folkways.knowledge.words import document_terms, keywords, query_terms
from folkways.models.chat import Reply
from folkways.models.replies import UnreadableReply, strip_reasoning

CULTURES = Cultures()
READER = DraftReader("en", ["a guest knocks"])
EXPANDED = Edge("a guest arrives", "xNext", "the guest eats")
OPTIONS = {"A": "green tea", "B": "rice", "C": "红包", "D": "3.5"}


def assert_storable(value):
    """SQLite and UTF-8 can hold it: it has no NUL and no half of a surrogate pair."""
    text = json.dumps(value, ensure_ascii=False, default=str)
    assert "\\u0000" not in text.replace("\\\\", "")
    text.encode()


def reply_is_read_or_refused(text):
    """Whatever is kept can go into a graph, and an expansion's chain is never broken."""
    assert strip_reasoning(answer := strip_reasoning(text)) == answer
    with suppress(UnreadableReply):
        assert {type(verdict) for verdict in read_verdicts(Reply(text))} <= {bool}
    for read in (READER.initial, READER.expansion):
        try:
            draft = read(Reply(text))
        except UnreadableReply:
            continue
        assert_storable([draft.actions(), draft.rejects])
        for action in draft.actions():
            assert 0 < len(action) <= LONGEST_ACTION
            assert action == " ".join(action.split())
        assert {edge.relation for edge in draft.initial + draft.edges(EXPANDED)} <= {*RELATIONS}
        if chain := draft.chain(EXPANDED, draft.between):
            heads, _, tails = zip(*chain, strict=True)
            assert (*heads, EXPANDED.tail) == (EXPANDED.head, *tails)


def choice_is_an_option_whatever_their_order(text):
    choice = parse_choice(text, OPTIONS)
    assert choice in (*OPTIONS, None)
    assert parse_choice(text, dict(reversed(OPTIONS.items()))) == choice


def text_is_found_by_its_own_words(text):
    """And by those words with their accents saved apart, as macOS does."""
    filed = document_terms(text)
    assert all(terms & filed for terms in query_terms(text))
    assert keywords(unicodedata.normalize("NFD", text)) == keywords(text)


def mentions_agree(text):
    """What is found is mentioned and known, and a text that mentions nothing is left alone."""
    mentions, found = CULTURES.mentions(text), CULTURES.find(text)
    edges = [0, *(edge for one in mentions for edge in (one.start, one.end)), len(text)]
    assert edges == sorted(edges)
    assert {*found} <= {mention.culture for mention in mentions}
    assert bool(found) == bool(mentions) == (CULTURES.strip(text) != text)
    for culture in found + CULTURES.resolve(text):
        assert CULTURES.require(culture.code) == culture


def table_is_refused_or_survives_a_copy(path):
    """A refusal names the file. Rows that are read can be stored, written and read again."""
    try:
        rows = list(read_table(path))
    except InputError as refusal:
        assert path.name in str(refusal)  # noqa: PT017 (either outcome is right)
        return
    cells = [{"texts": [row.text(column, "") for column in row]} for row in rows]
    assert_storable([cells, [list(row) for row in rows]])
    for row in rows[:3]:
        for column in row:
            with suppress(InputError):
                assert abs(row.number_in(column)) < float("inf")
            with suppress(InputError):
                assert_storable(row.nested(column))
    if cells:
        write_table(copy := path.with_name("copy.csv"), cells, columns=["texts"])
        assert [{"texts": row.nested("texts")} for row in read_table(copy)] == cells


def graph_is_refused_or_survives_a_copy(path):
    """What is imported comes back the same from its export."""
    try:
        graphs = read_graphs(path, CULTURES)
    except InputError as refusal:
        assert path.name in str(refusal)  # noqa: PT017 (either outcome is right)
        return
    graphs = [replace(graph, name=str(number)) for number, graph in enumerate(graphs)]
    write_graphs(graphs, copy := path.with_name("copy.jsonl"), CULTURES)
    assert read_graphs(copy, CULTURES) == [replace(graph, name="") for graph in graphs]
