from folkways.knowledge.taxonomy import Taxonomy


def test_the_bundled_taxonomies_are_the_papers_and_fifteen_more():
    paper, extended = Taxonomy.load(), Taxonomy.load("extended")
    assert (len(paper.topics), len(paper.subtopics), len(extended.subtopics)) == (11, 65, 80)
    assert paper.require("Food at a wedding") == paper.require("婚宴饮食")
    assert all(set(s.translations) == {"zh", "ja", "id", "ar"} for s in extended.subtopics)


def test_spellings_of_a_topic_are_one_topic(tmp_path):
    rows = "Farming,sowing\nfarming.,weeding\nＦａｒｍｉｎｇ,the\xa0harvest\nFARMING,Sowing\n"
    (path := tmp_path / "taxonomy.csv").write_text(f"topic,subtopic\n{rows}", encoding="utf-8")
    taxonomy = Taxonomy.load(path)
    assert taxonomy.topics == ["Farming"]
    assert [one.name for one in taxonomy.select(["farming"])] == [
        "sowing",
        "weeding",
        "the harvest",
    ]
