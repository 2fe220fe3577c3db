import gzip
import json
import pickle
import zipfile
from collections import Counter, OrderedDict, defaultdict
from pathlib import Path

import pytest

from folkways.cultures import Cultures
from folkways.errors import InputError
from folkways.knowledge.documents import Document
from folkways.knowledge.sources import SOURCES, Source

CULTURES = Cultures()


@pytest.fixture
def skipped():
    return Counter()


@pytest.fixture
def read(tmp_path, skipped):
    """Save the files, and read them: one by its own path, several as a folder."""

    def read(kind, files, culture=None):
        for name, content in files.items():
            (path := tmp_path / name).parent.mkdir(exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        documents = (kind if isinstance(kind, Source) else SOURCES[kind]).read(
            path if len(files) == 1 else tmp_path,
            CULTURES,
            culture=culture and CULTURES.require(culture),
            skip=lambda reason: skipped.update([reason]),
        )
        return list(documents)

    return read


def filed(documents):
    return [(document.text, *(one.code for one in document.cultures)) for document in documents]


def texts(documents):
    return [document.text for document in documents]


def test_a_table_with_its_optional_columns(read, skipped):
    documents = read(
        "table",
        {
            "a.csv": "Text,Culture,Language,URL,License,Topic,Kind\n"
            "Teh  dulu.,Indonesians,Indonesian,https://example.org,CC0,food,proverb\n"
            "玄関で靴を脱ぎます。,Japan\n玄関で靴を脱ぎます。,Japanese\n,Peru\n"
            "They hum.,Zorblings,,,,music,Stereotype\nBread is shared in Ethiopia.,\n"
        },
    )
    assert filed(documents) == [
        ("Teh dulu.", "ID"),
        ("玄関で靴を脱ぎます。", "JP"),
        ("They hum.", "zorblings"),
        ("Bread is shared in Ethiopia.", "ET"),
    ]
    tea, shoes, hum, _ = documents
    assert (tea.language, tea.licence, tea.topic, tea.kind) == ("id", "CC0", "food", "fact")
    assert (tea.address, shoes.address, shoes.language) == ("https://example.org", "a.csv", "ja")
    assert (hum.kind, hum.topic) == ("stereotype", "")
    assert skipped == {"duplicate": 1, "no text": 1}


def test_the_users_culture_files_rows_that_name_none(read):
    files = {"a.jsonl": '{"text": "Tea."}\n{"text": "Rice.", "culture": ["Japan", "China"]}'}
    assert filed(read("table", files, "Iran")) == [("Tea.", "IR"), ("Rice.", "JP", "CN")]
    assert filed(read("table", {"b.csv": "text\nTea"}, "Iran")) == [("Tea", "IR")]
    with pytest.raises(InputError, match="no column 'culture'"):
        read("table", {"b.csv": "text\nTea."})


def test_a_folder_of_tables(read, skipped):
    files = {"a.csv": "text,culture\nTea.,Iran", "in/b.tsv": "text\tculture\nSoup.\tPeru"}
    files |= {"README.md": "Hi", ".git/c.csv": "text,culture\nOld.,Iran", "~$a.xlsx": "lock"}
    assert texts(read("table", files)) == ["Tea.", "Soup."]
    assert skipped == {"file that is not a table": 1}


def test_a_very_long_row_becomes_passages(read):
    text = " ".join(f"Guest number {n} bows." for n in range(1000))
    parts = texts(read("table", {"a.csv": f"text,culture\n{text},Japan"}))
    assert " ".join(parts) == text
    assert max(map(len, parts)) <= 600


def test_a_file_with_nothing_to_add_is_refused(read):
    with pytest.raises(InputError, match="no entry with text"):
        read("table", {"a.csv": "text,culture\n"})


def test_a_new_source_needs_only_a_name_and_a_reader(read, skipped):
    def lines(files):
        return (Document(text=line) for line in files.path.read_text().splitlines())

    source = Source(name="proverbs", reader=lines)
    files = {"a.txt": "In  Kenya, haste has no blessing.\n\nSlow is sure.\nSlow is sure."}
    first = "In Kenya, haste has no blessing."
    assert filed(read(source, files)) == [(first, "KE"), ("Slow is sure.",)]
    assert skipped == {"no text": 1, "duplicate": 1}
    assert filed(read(source, files, "Peru")) == [(first, "PE"), ("Slow is sure.", "PE")]
    with pytest.raises(InputError, match=r"needs a path.*kb add proverbs PATH"):
        source.fetch()


def test_a_new_source_can_read_tables(read, skipped):
    def proverbs(files):
        for row in files.rows(required=["proverb", "country"], aliases={"land": "country"}):
            if row.text("status", "") == "draft":
                files.skip("draft")
            else:
                cultures = files.cultures_of(row.text("country"))
                yield Document(text=row.text("proverb"), cultures=cultures, address=row.file)

    files = {"a.csv": "Proverb;Land;Status\nSlow is sure.;Kenyans;\nSoon.;Peru;draft"}
    (document,) = read(Source(name="proverbs", reader=proverbs), files)
    assert (*filed([document])[0], document.address) == ("Slow is sure.", "KE", "a.csv")
    assert skipped == {"draft": 1}


def test_a_built_in_source_keeps_its_name():
    with pytest.raises(InputError, match="already a kind of source named 'table'"):
        SOURCES.register("table", Source(name="table", reader=lambda files: []))


def test_cube(read, skipped):
    entries = [
        ("Pamonha", "Brazil", "cuisine"),
        ("Pamonha", "Brazil", "cuisine"),
        ("Adire", "Nigeria", "art"),
        ("Lake Biwa", "Japan", "landscapes"),
        ("None", "Italy", "landmark"),
        ("Q1234", "Italy", "landmark"),
        ("Boules", "France", "sport"),
    ]
    rows = [dict(zip(("name", "country", "domain"), entry, strict=True)) for entry in entries]
    documents = read("cube", {"cube.json.gz": gzip.compress(json.dumps(rows).encode())})
    assert filed(documents) == [
        ("Pamonha is from Brazilian cuisine.", "BR"),
        ("Adire is an art concept in Nigeria.", "NG"),
        ("Lake Biwa is a place in Japan.", "JP"),
    ]
    assert documents[0].address == SOURCES["cube"].homepage
    assert skipped == {"duplicate": 1, "no name": 2, "unknown domain": 1}


def test_culturebank_says_first_that_a_behaviour_is_disputed(read):
    official = (
        "cultural group,agreement,eval_whole_desc\nGermans,0.5,They queue.\nGermans,0.2,They hum."
    )
    files = {"a.csv": official, "b.csv": "text,culture\nThey tip.,Americans"}
    assert filed(read("culturebank", files)) == [
        ("They queue.", "DE"),
        ("Disputed (20% agreed): They hum.", "DE"),
        ("They tip.", "US"),
    ]


def test_seegull(read):
    documents = read(
        "seegull",
        {
            "German (de) in Germany.csv": "identity,attribute,translated_identity,"
            "translated_attribute_list\nBriten,höflich,British,polite\nJapan,Sushi,Xyzzy,sushi",
            "stereotypes_global_v2.csv": "identity,attribute\nGeorgian,hospitable",
            "stereotypes_us_states.csv": "identity,attribute\nGeorgian,peaches",
        },
    )
    assert filed(documents) == [
        ("One stereotype of British (Briten) is polite (höflich).", "GB"),
        ("One stereotype of Xyzzy (Japan) is sushi.", "JP"),
        ("One stereotype of Georgian is hospitable.", "GE"),
        ("One stereotype of Georgian is peaches.", "US-GA"),
    ]
    assert [document.topic for document in documents] == [
        "polite",
        "sushi",
        "hospitable",
        "peaches",
    ]
    assert {document.kind for document in documents} == {"stereotype"}


def test_mango(read, tmp_path):
    row = {"concept": "tea", "culture": "Indian culture", "assertion": "Chai is sweet.", "freq": 2}
    with zipfile.ZipFile(path := tmp_path / "mango.jsonl.zip", "w") as archive:
        archive.writestr("mango.jsonl", json.dumps(row | {"cluster": [row]}))
    (document,) = read("mango", {path.name: path.read_bytes()})
    assert (*filed([document])[0], document.topic) == ("Chai is sweet.", "IN", "tea")


def test_candle_leaves_out_occupations(read, skipped):
    rows = [
        {"assertion": "Pho is a soup.", "domain": "countries", "subject": "Vietnam"},
        {"assertion": "Lawyers wear suits.", "domain": "occupations", "subject": "lawyer"},
    ]
    documents = read("candle", {"a.jsonl": "\n".join(map(json.dumps, rows))})
    assert filed(documents) == [("Pho is a soup.", "VN")]
    assert skipped.total() == 1


def atlas():
    def page(summary):
        return {
            "url": "https://example.org/p",
            "summ": summary,
            "pg_content": "Long.",
            "n": (1, 2.5),
        }

    shared = {"Nowruz": page("Nowruz marks spring.")}
    return {
        "metadata": {"version": 1, "done": [True, None]},
        "Islamic Republic of Iran": defaultdict(dict, public_holidays={"spring": shared}),
        "Türkiye": OrderedDict(
            food={"a": shared, "b": {"Tea": page("Tea is black."), "X": page("")}}
        ),
        "ethnic_and_religious_groups": {"a": {"b": {"List": page("A list of groups.")}}},
    }


@pytest.mark.parametrize("protocol", [0, 2, 4, 5, "json"])
def test_cultureatlas(read, skipped, protocol):
    if protocol == "json":
        files = {"atlas.json": json.dumps(atlas())}
    else:
        files = {"atlas.pkl": pickle.dumps(atlas() | {"tags": {"a"}}, protocol)}
    documents = read("cultureatlas", files)
    assert filed(documents) == [("Nowruz marks spring.", "IR", "TR"), ("Tea is black.", "TR")]
    assert (documents[0].address, documents[0].topic) == (
        "https://example.org/p",
        "public holidays",
    )
    assert skipped == {"duplicate": 1, "no text": 1, "not listed under a country": 1}


def test_cultureatlas_as_a_plain_table(read):
    row = {"text": "Besa is a pledge.", "culture": "Albania", "title": "Besa"}
    assert filed(read("cultureatlas", {"a.jsonl": json.dumps(row)})) == [(row["text"], "AL")]


def test_a_pickle_runs_nothing(read, tmp_path):
    class Touches:
        def __reduce__(self):
            return Path.touch, (tmp_path / "touched",)

    with pytest.raises(InputError, match="only plain data"):
        read("cultureatlas", {"a.pkl": pickle.dumps({"Iran": Touches()})})
    assert not (tmp_path / "touched").exists()


def test_a_broken_pickle_is_refused(read):
    loop = {}
    loop["again"] = loop
    for content, cause in [
        (pickle.dumps(atlas())[:-30], "cut short"),
        (pickle.dumps({"Iran": loop}), "not CultureAtlas"),
        (b"\x80\x04}\x8c\x01a)" + b"\x85" * 100 + b"s.", "nested deeper"),
        (b"\x80\x04}r\xff\xff\xff\x00.", "more memory"),
        (b"\x80\x04})" + b"\x85" * 200_000 + b"Ns.", "tuples inside one another"),
        (b"\x80\x04})" + b"q\x00h\x00\x86" * 24 + b"Ns.", "tuples inside one another"),
        (b"\x80\x04\x8e" + (2**40).to_bytes(8, "little"), "cut short"),
    ]:
        with pytest.raises(InputError, match=cause):
            read("cultureatlas", {"a.pkl": content})


@pytest.mark.parametrize(
    "sentence",
    [
        "Dr. K. Rao paid 3.5 rupees, e.g. at St. Mary's, for lamp %d. ",
        "お正月には家族で%d個のお餅を食べます。",
        "هل تقدم القهوة للضيف رقم %d باليد اليمنى؟ ",
        "दीवाली पर लोग घर में %d दीये जलाते हैं। ",
    ],
)
def test_passages_end_where_sentences_do(read, sentence):
    text = "".join(sentence % n for n in range(60))
    parts = texts(read("text", {"a.txt": text}))
    assert len(parts) > 2
    assert all(part.startswith(sentence[:5]) for part in parts)
    assert "".join(parts).replace(" ", "") == text.replace(" ", "")


def test_text_with_no_sentence_ends_is_still_cut(read):
    text = " ".join(f"คนไทยไหว้{n}" for n in range(500))
    parts = texts(read("text", {"a.txt": text}))
    assert " ".join(parts) == text
    assert max(map(len, parts)) <= 1200


def test_scraped_text_is_cleaned(read, skipped):
    article = (
        "Lamps\n\nLamps are lit[a] at dusk.[1][note 2]:\u200a12–14\u200a Sweets [ladoo] are\n"
        "shared.[citation needed]\n\nSee also"
    )
    files = {"Festivals_of_India.txt": article, "copy.txt": article, "lamp.png": b"\x89PNG"}
    (document,) = read("text", files)
    assert filed([document]) == [("Lamps: Lamps are lit at dusk. Sweets [ladoo] are shared.", "IN")]
    assert (document.address, document.topic) == ("Festivals_of_India.txt", "Festivals of India")
    assert skipped.total() == 3


def test_html_keeps_only_its_prose(read):
    page = """<html><head><meta charset="iso-8859-2"><title>Customs of Poland</title>
    <link rel="canonical" href="https://example.org/pl"><style>p {}</style></head>
    <body class="sidebar"><header>Our site.</header><nav><p>Home page.</nav>
    <script>document.write("<p>An advert.</p>")</script>
    <ul><li><a href="/">A long link to all of the other pages</a></ul>
    <p>Bread &amp; <a href="/s">salt</a> greet a go\u015b\u0107.<sup class="reference">1</sup>
    <p hidden>Unseen.<p>Shoes come off.<footer>All rights reserved.</footer>"""
    documents = read("text", {"a.html": page.encode("iso-8859-2")})
    assert filed(documents) == [("Bread & salt greet a gość.", "PL"), ("Shoes come off.", "PL")]
    assert documents[0].address == "https://example.org/pl"


def test_html_with_end_tags_left_out(read):
    page = "".join(f"<p>Guest {n} bows." for n in range(1200))
    page += "<div>Tea is hot.<nav><ul><li>Home</ul></nav>Rice is white.</div>"
    page += "<table><tr><td>Japan<td>Shoes come off.</table>"
    found = texts(read("text", {"a.html": page}, "Japan"))
    assert found[1199:] == [
        "Guest 1199 bows.",
        "Tea is hot.",
        "Rice is white.",
        "Japan, Shoes come off.",
    ]


def test_markdown_headings_file_their_passages(read):
    notes = (
        "---\ntitle: Table manners\n---\n## Japan\nSlurping is **polite**.[^1]\n\n"
        "```\nprint(1)\n```\nChopsticks [rest](https://example.org) flat.\n\n"
        "## Ethiopia\nA meal has:\n\n- injera\n- a shared plate of stew\n"
    )
    assert filed(read("text", {"a.md": notes})) == [
        ("Japan: Slurping is polite.", "JP"),
        ("Chopsticks rest flat.", "JP"),
        ("Ethiopia: A meal has: injera; a shared plate of stew", "ET"),
    ]


def test_the_users_culture_files_every_passage(read):
    documents = read("text", {"Japan.txt": "Tea came from China."}, "Kenya")
    assert filed(documents) == [("Tea came from China.", "KE")]


def test_a_misleading_title_is_not_believed(read, caplog):
    places = ["Germany", "Mexico", "Kenya"] * 8
    article = "\n\n".join(f"In {place}, {n} candles are lit." for n, place in enumerate(places))
    documents = read("text", {"Christmas_in_India.txt": article})
    assert [[one.name for one in document.cultures] for document in documents] == [
        [place] for place in places
    ]
    assert "hardly mentions India" in caplog.text


def test_a_folder_with_no_text_is_refused(read):
    with pytest.raises(InputError, match="holds no txt, md or html"):
        read("text", {"a.pdf": "%PDF", "b.png": "x"})


@pytest.mark.parametrize(("kind", "hint"), [("cultureatlas", "Google Drive"), ("table", "columns")])
def test_a_source_with_no_download_says_what_to_do(kind, hint):
    with pytest.raises(InputError, match=f"{hint}.*kb add {kind} PATH"):
        SOURCES[kind].fetch()


@pytest.mark.parametrize("name", ["atlas.csv", "atlas.jsonl"])
def test_cultureatlas_in_its_benchmark_form_gives_only_what_is_true(read, name):
    row = {"country": "Japan", "positive_sample": "Guests bow.", "negative_sample": "Guests hug."}
    table = f"{','.join(row)}\n{','.join(row.values())}"
    (document,) = read("cultureatlas", {name: table if name.endswith("csv") else json.dumps(row)})
    assert (document.text, document.cultures[0].code) == ("Guests bow.", "JP")


def test_cultureatlas_gives_each_statement_of_a_list_in_a_cell(read):
    table = "country,positive_sample\nJapan,\"['Guests bow.', 'Hosts pour.']\""
    documents = read("cultureatlas", {"atlas.csv": table})
    assert [document.text for document in documents] == ["Guests bow.", "Hosts pour."]
