import numpy as np
import pytest

from folkways.errors import ModelError, WorkspaceError
from folkways.knowledge import base, vectors
from folkways.knowledge.base import KnowledgeBase
from folkways.knowledge.documents import Document


class Letters:
    """An embedder that counts letters, and remembers what it was given."""

    def __init__(self, name, width=26):
        self.name, self.width, self.seen, self.before = name, width, [], lambda: None

    def embed(self, texts):
        self.before()
        self.seen += texts
        counts = np.array([[t.count(chr(97 + i)) + 0.1 for i in range(self.width)] for t in texts])
        return (counts / np.linalg.norm(counts, axis=1, keepdims=True)).astype(np.float32)


def fail():
    raise ModelError("It cannot load. Install it.")


@pytest.fixture
def models():
    return {"first": Letters("first"), "second": Letters("second", width=10)}


@pytest.fixture
def opened(ws, models):
    """The knowledge base, as a new process with that name in folkways.toml would see it."""
    return lambda name: KnowledgeBase(ws.db, ws.cultures, embedder=name, open_embedder=models.get)


@pytest.fixture
def kb(ws, opened):
    kb = opened("first")
    texts = {"tea": "JP", "rice": "ID", "satay": "ID-JB", "bread": "EG"}
    kb.replace("food", [Document(text=t, cultures=(ws.cultures.get(c),)) for t, c in texts.items()])
    return kb


def test_it_resumes_and_embeds_nothing_twice(kb, models, monkeypatch):
    monkeypatch.setattr(vectors, "BATCH", 2)

    def interrupt(progress):
        if progress.done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        kb.index(on_progress=interrupt)
    assert kb.sources()[0].embedded == 2
    assert (kb.index(), kb.index()) == (2, 0)
    assert models["first"].seen == ["tea", "rice", "satay", "bread"]


def test_a_culture_at_a_time_includes_its_regions(kb, models):
    assert kb.index(culture="Indonesia") == 2
    assert models["first"].seen == ["rice", "satay"]


def test_an_unchanged_text_keeps_its_vector_even_under_another_culture(kb):
    kb.index()
    kb.replace("food", [Document(text="tea"), Document(text="milk")])
    assert kb.index() == 1


def test_the_workspace_keeps_its_embedder_until_it_is_rebuilt(kb, opened, models, caplog):
    kb.index(culture="Japan")
    changed = opened("second")
    changed.index()
    changed.search("tea")
    assert models["second"].seen == []
    assert caplog.text.count("kb index --rebuild") == 1

    assert changed.index(rebuild=True) == 4
    assert kb.embedder.name == opened(None).embedder.name == "second"
    assert kb.search("bread", retriever="paper")[0].text == "bread"


def test_a_rebuild_with_a_broken_embedder_loses_nothing(kb, opened, models):
    kb.index()
    models["second"].before = fail
    with pytest.raises(ModelError):
        opened("second").index(rebuild=True)
    assert kb.sources()[0].embedded == 4


def test_two_processes_cannot_mix_embedders(kb, opened, models):
    models["first"].before = lambda: opened("second").index(culture="Egypt")
    with pytest.raises(WorkspaceError, match="switched the embedder"):
        kb.index()
    assert kb.sources()[0].embedded == 1


def test_a_model_that_changed_its_width_is_refused(kb, models, caplog):
    kb.index(culture="Japan")
    models["first"].width = 12
    with pytest.raises(ModelError, match="--rebuild"):
        kb.index()
    assert kb.search("tea")[0].text == "tea"
    assert "words alone" in caplog.text


@pytest.mark.parametrize("retriever", ["default", "paper"])
def test_with_no_embedder_it_searches_by_words_and_says_so_once(kb, models, caplog, retriever):
    kb.index(culture="Japan")
    models["first"].before = fail
    assert kb.index_if_small() == 0
    assert [hit.text for hit in kb.search("tea", retriever=retriever)] == ["tea"]
    assert caplog.text.count("Install it.") == 1


def test_a_small_source_is_embedded_at_once_even_beside_a_large_one(kb, caplog, monkeypatch):
    monkeypatch.setattr(base, "QUICK", 10)
    kb.replace("small", [Document(text="milk")])
    assert kb.index_if_small() == 1
    assert "4 documents" in caplog.text
    assert "folkways kb index" in caplog.text


def test_one_shared_word_does_not_beat_an_embedded_match(ws, caplog):
    japan = (ws.cultures.require("JP"),)
    gift = "Guests give the bride and groom new banknotes in an envelope."
    ws.kb.replace("embedded", [Document(text=gift, cultures=japan)])
    ws.kb.index()
    ws.kb.search("What should I bring to a wedding in Japan?")
    assert not caplog.text

    lunch, sake = "Pupils bring lunch to school.", "Uncles bring sake to a wedding."
    ws.kb.replace("pending", [Document(text=text, cultures=japan) for text in (lunch, sake)])
    hits = ws.kb.search("What should I bring to a wedding in Japan?")
    assert [hit.text for hit in hits] == [sake, gift, lunch]
    assert caplog.text.count("folkways kb index") == 1
