from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import folkways
from folkways.errors import InputError
from folkways.knowledge import index, scoring
from folkways.knowledge.documents import Document

FACTS = {
    "shoes": ("JP", "Guests take off their shoes before entering a home."),
    "shoes again": ("JP", "Guests take off their shoes before entering the home!"),
    "miso": ("JP", "Breakfast is rice, grilled fish and miso soup."),
    "money": ("JP", "Wedding guests bring money in a decorated envelope."),
    "ful": ("EG", "Breakfast is stewed fava beans with flat bread."),
    "fattah": ("EG", "At weddings, guests eat fattah, a dish of rice, bread and lamb."),
    "porridge": ("ID", "Breakfast is often chicken rice porridge."),
    "bali": ("ID-BA", "In the morning people buy a small parcel of rice from a stall."),
    "java": ("ID-JB", "Breakfast is rice cakes with tofu and peanut sauce."),
    "tip": ("US", "Diners tip the waiter after a restaurant meal."),
    "no tip": ("US", "Diners do not tip the waiter after a restaurant meal."),
    "sledge": ("Frostlanders", "Children ride a sledge to school."),
}
NAMES = {text: name for name, (_, text) in FACTS.items()}


def about(ws, culture, text, **fields):
    return Document(text=text, cultures=tuple(ws.cultures.label(culture)), **fields)


def names(hits):
    return [NAMES.get(hit.text, hit.text) for hit in hits]


def fill(ws):
    ws.kb.replace("facts", [about(ws, *fact) for fact in FACTS.values()])
    ws.kb.replace("listed", [about(ws, "JP", "Japanese people eat raw fish.", kind="stereotype")])
    chinese = about(ws, "CN", "春节时长辈给孩子发红包。", language="zh", kind="assertion")
    ws.kb.replace("graph:china", [chinese, about(ws, "CN", "Older people exercise in parks.")])
    ws.kb.index()
    return ws.kb


@pytest.fixture(scope="module")
def kb(tmp_path_factory):
    with folkways.Workspace(tmp_path_factory.mktemp("search")) as ws:
        yield fill(ws)


def test_it_keeps_to_the_culture_in_the_question(kb):
    hits = kb.search("What is a typical morning meal in Egypt?")
    assert names(hits)[0] == "ful"
    assert {culture.code for hit in hits for culture in hit.cultures} == {"EG"}
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


def test_with_no_culture_it_searches_them_all(kb):
    assert {"miso", "ful", "porridge"} <= set(names(kb.search("What is for breakfast?", n=8)))


def test_a_region_draws_on_its_country_after_itself_and_not_on_its_neighbours(kb):
    assert names(kb.search("What is for breakfast in Bali?")) == ["bali", "porridge"]
    assert names(kb.search("What is for breakfast in Bali, Indonesia?")) == ["bali", "porridge"]
    assert names(kb.search("What is for breakfast in Indonesia?")) == ["porridge", "java", "bali"]


def test_a_document_that_names_the_city_comes_first(ws):
    texts = ["Stalls sell snacks.", "Stalls in Osaka sell snacks of octopus in batter at night."]
    ws.kb.replace("stalls", [about(ws, "JP", text) for text in texts])
    assert names(ws.kb.search("stall snacks in Osaka")) == texts[::-1]


def test_another_cultures_name_can_be_the_subject(ws):
    texts = ["Fast food is popular.", "Mexican food is popular on Tuesdays."]
    ws.kb.replace("food", [about(ws, "US", text) for text in texts])
    hits = ws.kb.search("Is Mexican food popular?", cultures=[ws.cultures.get("US")])
    assert names(hits) == texts[::-1]


def test_each_side_of_a_comparison_is_heard(kb):
    hits = kb.search("Do guests take off their shoes in Japan and Egypt?", n=2)
    assert {hit.cultures[0].code for hit in hits} == {"JP", "EG"}


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("日本人早餐吃什么？", "miso"),
        ("¿Qué se come en una boda en Egipto?", "fattah"),
        ("What do children get at New Year in China?", "春节时长辈给孩子发红包。"),
    ],
)
@pytest.mark.parametrize("retriever", ["default", "rerank"])
def test_it_works_across_languages(kb, query, found, retriever):
    assert names(kb.search(query, retriever=retriever))[0] == found


def test_near_duplicates_are_dropped_but_opposites_are_not(kb):
    assert len({"shoes", "shoes again"} & set(names(kb.search("shoes in a Japanese home")))) == 1
    assert set(names(kb.search("tipping in American restaurants"))) == {"tip", "no tip"}


@pytest.mark.parametrize(
    "query", ["How does a compiler unroll loops in Japan?", "breakfast in Peru"]
)
def test_it_returns_nothing_when_nothing_is_relevant(kb, query):
    assert kb.search(query) == []


def test_a_culture_alone_is_a_query(kb):
    assert set(names(kb.search("Egypt"))) == {"ful", "fattah"}


def test_stereotypes_come_only_when_asked_for(kb):
    query = "Do Japanese people eat raw fish?"
    assert {hit.kind for hit in kb.search(query)} == {"fact"}
    assert {hit.kind for hit in kb.search(query, retriever="rerank", sources=["listed"])} == set()
    assert [hit.source for hit in kb.search(query, kinds=["stereotype"])] == ["listed"]


def test_the_papers_retriever_is_plain_dense_search_over_everything(kb, embedder):
    query, texts = "Do Japanese people eat raw fish?", [d.text for d in kb.documents()]
    cosines = embedder.embed(texts) @ embedder.embed([query])[0]
    best = np.argsort(-cosines)[:5]
    hits = kb.search(query, retriever="paper")
    assert [hit.text for hit in hits] == [texts[i] for i in best]
    assert [hit.score for hit in hits] == pytest.approx(cosines[best], abs=0.002)


def test_filters(kb):
    query = "What do older people do in China?"
    assert [hit.language for hit in kb.search("China", languages=["Chinese"])] == ["zh"]
    assert [hit.kind for hit in kb.search(query, kinds=["fact"])] == ["fact"]
    assert kb.search(query, sources=["graph:china"])
    assert not kb.search(query, sources=["facts"])


def test_a_group_that_the_resolver_does_not_know_is_found_under_its_own_name(kb):
    assert names(kb.search("What do Frostlanders ride?")) == ["sledge"]
    assert kb.require_culture("frostlanders").name == "Frostlanders"
    with pytest.raises(InputError, match="Japan"):
        kb.require_culture("Japn")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"retriever": "rerenk"}, "Did you mean 'rerank'"),
        ({"sources": ["fatcs"]}, "Did you mean 'facts'"),
        ({"kinds": ["facts"]}, "Did you mean 'fact'"),
        ({"n": 0}, "at least one"),
    ],
)
def test_a_bad_option_is_explained(kb, options, message):
    with pytest.raises(InputError, match=message):
        kb.search("breakfast", **options)


def test_the_rough_first_pass_of_a_large_index_keeps_the_best(kb, monkeypatch):
    query = "What is handed over when a couple marries?"
    exact = kb.search(query, n=1)
    monkeypatch.setattr(scoring, "EXACT_UP_TO", 0)
    monkeypatch.setattr(scoring, "SHORTLIST", 8)
    monkeypatch.setattr("folkways.knowledge.retrievers.SPARE", 0)
    assert kb.search(query, n=1) == exact != []


def test_indexes_that_were_let_go_are_read_again(ws, monkeypatch):
    queries = ["breakfast in Japan", "breakfast in Indonesia", "breakfast"]
    expected = [fill(ws).search(query) for query in queries]
    assert [names(hits)[0] for hits in expected[:2]] == ["miso", "porridge"]

    read = []
    with_new_documents = index._with_new_documents
    monkeypatch.setattr(index, "MEMORY_BYTES", 1)
    monkeypatch.setattr(
        index,
        "_with_new_documents",
        lambda *given: read.append(given[1]) or with_new_documents(*given),
    )
    kb = folkways.Workspace(ws.path).kb
    assert [kb.search(query) for query in queries * 2] == expected * 2
    assert read.count(("JP",)) == 2


def test_another_writers_changes_are_found_without_a_restart(ws):
    kb, query = fill(ws), "What is zunda made from in Japan?"
    assert not any("Zunda" in hit.text for hit in kb.search(query))
    with folkways.Workspace(ws.path) as other:
        other.kb.replace("new", [about(ws, "JP", "Zunda is made from green soybeans.")])
        assert kb.search(query)[0].source == "new"  # by its words, beside embedded documents
        assert not kb.search("a Japanese legume", sources=["new"])
        other.kb.index()
        assert kb.search("a Japanese legume", sources=["new"])
        other.kb.remove("new")
    assert not any("Zunda" in hit.text for hit in kb.search(query))


def test_threads_search_while_another_writes(ws):
    kb = fill(ws)

    def write():
        for turn in range(10):
            kb.replace("busy", [about(ws, "EG", f"Feluccas sail past pier {turn}.")])
            kb.index()

    with ThreadPoolExecutor(5) as pool:
        writing = pool.submit(write)
        best = set(pool.map(lambda _: names(kb.search("breakfast in Egypt"))[0], range(200)))
        writing.result()
    assert best == {"ful"}
