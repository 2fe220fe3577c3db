import pytest

import folkways
from folkways.knowledge.documents import Document

FACTS = {
    "rite": ("JP", "A couple sips sake from three cups in the san-san-kudo rite."),
    "money": ("JP", "Wedding guests give goshūgi, cash in a decorated envelope."),
    "funeral": ("JP", "At a funeral, mourners wear black and offer incense."),
    "bath": ("JP", "Bathers wash before they enter an onsen."),
    "cevapi": ("BA", "People grill ćevapi, a traditional dish."),
    "city": ("CR", "People call San José simply Chepe."),
    "kimchi": ("KR", "Families make kimchi together in November."),
    "envelope": ("CN", "Elders give children a hongbao at the new year."),
    "fast": ("EG", "Lanterns hang in the streets in Ramadan."),
    "cake": ("CN", "A mooncake is cut into wedges in autumn."),
}
NAMES = {text: name for name, (_, text) in FACTS.items()}


def about(ws, culture, text, **fields):
    return Document(text=text, cultures=(ws.cultures.require(culture),), **fields)


def names(hits):
    return [NAMES.get(hit.text, hit.text) for hit in hits]


def fill(ws):
    ws.kb.replace("facts", [about(ws, *fact) for fact in FACTS.values()])
    return ws


@pytest.fixture(scope="module")
def held(tmp_path_factory):
    with folkways.Workspace(tmp_path_factory.mktemp("spelling")) as ws:
        fill(ws).kb.index()
        yield ws


@pytest.mark.parametrize(
    ("query", "name", "respelt"),
    [
        ("sansankudo", "rite", "san-san-kudo"),
        ("Sansan kudo", "rite", "san-san-kudo"),
        ("san san kudo", "rite", None),
        ("sansankudou", "rite", "san-san-kudo"),
        ("san san kodo", "rite", "san-san-kudo"),
        ("sansankudo in Japan", "rite", "san-san-kudo in Japan"),
        ("sansankudo ceremony", "rite", "san-san-kudo ceremony"),
        ("What is sansankudo?", "rite", "What is san-san-kudo?"),
        ("goshugi", "money", None),
        ("go-shugi", "money", "goshūgi"),
        ("gohsugi", "money", "goshūgi"),
        ("onsens", "bath", "onsen"),
        ("kimchee", "kimchi", "kimchi"),
        ("hong bao", "envelope", "hongbao"),
        ("moon cake", "cake", "mooncake"),
    ],
)
@pytest.mark.parametrize("with_culture", [True, False])
def test_a_term_finds_just_the_documents_that_have_it(held, query, name, respelt, with_culture):
    culture = FACTS[name][0] if with_culture else None
    assert names(held.search(query, culture)) == [name]
    assert held.pipeline.respelt(query, culture=culture) == respelt


@pytest.mark.parametrize("query", ["asdfgh", "xqzzy", "flumber", "zorvik blan", "tavrelo"])
@pytest.mark.parametrize("culture", ["JP", "BA", None])
def test_an_unknown_word_finds_nothing(held, query, culture):
    assert held.search(query, culture) == []


def test_a_long_word_is_respelt_though_the_embedder_has_a_notion_of_it(held):
    assert held.pipeline.respelt("ramadhan") == "Ramadan"
    assert names(held.search("ramadhan"))[0] == "fast"


def test_a_term_is_sought_only_where_the_search_looks(held):
    assert held.search("sansankudo", "BA") == []
    assert held.search("sansankudo", kind="custom") == []
    assert held.pipeline.respelt("sansankudo", culture="BA") is None


@pytest.mark.parametrize(
    "query",
    [
        *("marriage", "burial", "betrothal customs", "Japan", "What do mourners wear?"),
        *("Hochzeit", "Beerdigung", "regalos de boda", "結婚式"),
    ],
)
def test_other_queries_are_searched_as_typed(held, query):
    as_typed = held.kb.search(query, cultures=[held.cultures.require("JP")])
    assert held.search(query, "JP") == as_typed != []


def test_the_papers_retrievers_and_grounding_do_not_respell(held):
    assert len(held.search("sansankudo", retriever="paper")) == 5
    assert len(held.search("asdfgh", "JP", retriever="nearest")) == 4
    assert len(held.kb.search("sansankudo")) > 1


def test_a_term_is_found_before_anything_is_embedded(ws):
    assert names(fill(ws).search("sansankudo")) == ["rite"]


def test_corrections_decide_which_spellings_there_are(ws):
    (hit,) = fill(ws).search("sansankudo")
    ws.kb.correct(hit.id, "A couple shares sake in the sakazuki-goto rite.")
    assert [one.id for one in ws.search("sakazukigoto", "JP")] == [hit.id]
    assert ws.search("sansankudo") == []
    ws.kb.hide(hit.id)
    assert ws.pipeline.respelt("sakazukigoto") is None


def test_an_unknown_word_brings_no_rule(ws):
    rules = [Document(text="Staff declare every omiyage that a supplier gives them.")]
    fill(ws).kb.replace("handbook", rules, trust="high")
    ws.kb.index()
    for query in ["asdfgh", "flumber", "zorvik blan", "tavrelo"]:
        assert ws.search(query, "JP") == []
    assert names(ws.search("omi yage")) == [rules[0].text]
    assert names(ws.search("sansankudo", "JP")) == ["rite"]


def test_the_bundled_guides_terms_are_found(bundled, ws):
    hits = ws.search("go shugi", "JP")
    assert hits
    assert all("goshugi" in hit.text for hit in hits)
    assert ws.search("blorptang", "JP") == []
