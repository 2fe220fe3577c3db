import os
import subprocess
import sys

import pycountry
import pytest

from folkways.cultures import Culture, Cultures
from folkways.cultures.cache import cached_gazetteer
from folkways.cultures.foreign import from_our_list
from folkways.cultures.gazetteer import Gazetteer
from folkways.cultures.tables import rows
from folkways.errors import InputError

cultures = Cultures()


@pytest.mark.parametrize(
    ("label", "codes"),
    [
        ("jp", "JP"),
        ("IDN", "ID"),
        ("gb-eng", "GB-ENG"),
        ("Indian culture", "IN"),
        ("South_Korea", "KR"),
        ("Northern_Nigeria", "northern-nigeria"),
        ("bosnia_and_herzegovina", "BA"),
        ("Korea, Republic of", "KR"),
        ("Americans and Canadians", "US CA"),
        ("Sumatera Barat", "ID-SB"),
        ("NTT", "ID-NT"),
        ("Keralites", "IN-KL"),
        ("Europeans", "europe"),
        ("Charlotte residents", "US-NC"),
        ("M ori", "maori"),
        ("chad", "TD"),
        ("non-Americans", ""),
        ("Spanish speakers", ""),
        ("dog owners", ""),
    ],
)
def test_labels_resolve(label, codes):
    assert [culture.code for culture in cultures.resolve(label)] == codes.split()


def test_a_country_settles_a_label_for_one_of_its_parts():
    assert cultures.resolve("Georgian")[0].code == "GE"
    assert cultures.resolve("Georgian", within="US")[0].code == "US-GA"


def test_an_unknown_label_keeps_its_own_name():
    assert cultures.label(" Dog  owners") == [Culture("dog-owners", "Dog owners")]
    assert cultures.label(" - ") == []


@pytest.mark.parametrize(
    ("label", "code"),
    [
        ("Café goers", "cafe-goers"),
        ("St Zq fans", "saint-zq-fans"),
        ("Zq Straße ¼", "zq-strasse-1-4"),
    ],
)
def test_the_slugs_that_workspaces_store_stay_the_same(label, code):
    assert [culture.code for culture in cultures.label(label)] == [code]


@pytest.mark.parametrize(
    ("typed", "nearest"), [("Japn", "Japan"), ("Wets Java", "West Java"), ("Ethiopa", "Ethiopia")]
)
def test_a_misspelling_gets_the_nearest_names(typed, nearest):
    with pytest.raises(InputError, match=f"Did you mean '{nearest}'"):
        cultures.require(typed)


def test_require_never_guesses_from_part_of_a_name():
    assert cultures.require("Punjab, Pakistan").code == "PK-PB"
    with pytest.raises(InputError, match=r"\[cultures.kalash-of-pakistan\]"):
        cultures.require("Kalash of Pakistan")
    with pytest.raises(InputError, match="more than one"):
        cultures.require("Japan, Korea")


@pytest.mark.parametrize(
    ("name", "language", "adjective"),
    [
        ("Egypt", "ar", "Egyptian"),
        ("West Java", "id", "West Javanese"),
        ("Ethiopia", "am", "Ethiopian"),
        ("England", "en", "English"),
        ("Brazil", "pt", "Brazilian"),
        ("Quebec", "fr", "Québécois"),
        ("Jambi", "id", "Jambi"),
    ],
)
def test_a_culture_has_a_language_and_an_adjective(name, language, adjective):
    culture = cultures.require(name)
    assert (cultures.language(culture), cultures.adjective(culture)) == (language, adjective)


@pytest.mark.parametrize(
    ("code", "language", "name"),
    [
        ("EG", "ar", "مصر"),
        ("GB-ENG", "zh", "英格兰"),
        ("ID-JB", "ja", "西ジャワ"),
        ("ID-JB", "en", "West Java"),
        ("europe", "de", "Europa"),
        ("US-TX", "ja", "テキサス"),
        ("maasai", "ja", "Maasai"),
        ("JP", "no such language", "Japan"),
    ],
)
def test_names_are_translated_where_possible(code, language, name):
    assert cultures.name_in(cultures.get(code), language) == name


def test_our_tables_use_iso_codes_and_known_parents():
    regions = {row["code"] for row in rows("regions")}
    assert "GB-ENG" in regions
    assert regions <= {region.code for region in pycountry.subdivisions}
    parents = {row["parent"] for row in rows("peoples")} - {""}
    assert "ID" in parents
    assert [code for code in parents if not cultures.get(code)] == []
    assert [name for name in from_our_list() if not cultures.get(name.code)] == []
    assert len(rows("countries")) > 200
    for row in rows("countries"):
        culture = cultures.get(row["code"])
        assert cultures.require(culture.name) == culture


def test_a_user_defines_a_people():
    own = Cultures({"baduy": {"name": "Baduy", "parent": "Banten", "aliases": ["Urang Kanekes"]}})
    baduy = Culture("baduy", "Baduy", "ID-BT")
    assert own.find("Do the urang kanekes wear shoes?") == own.resolve("Baduy people") == [baduy]
    assert own.language(baduy) == "id"
    assert cultures.find("the Baduy") == []
    with pytest.raises(InputError, match="Did you mean 'Baduy'"):
        own.require("Badui")


@pytest.mark.parametrize(
    ("defined", "message"),
    [
        ({"a": {}}, "needs name"),
        ({"a": {"name": 7}}, "needs name"),
        ({"a": {"name": " ? "}}, "needs name"),
        ({"a": {"nmae": "A"}}, "Did you mean 'name'"),
        ({"a": "A"}, "must be a table"),
        ({"a": {"name": "A", "parent": 62}}, "Put parent in quotes"),
        ({"a": {"name": "A", "language": ["su"]}}, "Put language in quotes"),
        ({"a": {"name": "A", "aliases": ["B", 2]}}, "as a list"),
        ({"A B": {"name": "A"}}, "such as a-b"),
        ({"a": {"name": "A", "parnet": "ID"}}, "Did you mean 'parent'"),
        ({"a": {"name": "A", "parent": "Indonesa"}}, "Did you mean 'Indonesia'"),
        ({"a": {"name": "A", "language": "Sundanes"}}, "Did you mean 'Sundanese'"),
        ({"a": {"name": "A", "aliases": "B"}}, "as a list"),
        ({"a": {"name": "A", "parent": "b"}, "b": {"name": "B", "parent": "a"}}, "within itself"),
    ],
)
def test_a_bad_definition_names_its_fix(defined, message):
    with pytest.raises(InputError, match=rf"^\[cultures\..*\] in folkways.toml.*{message}"):
        Cultures(defined)


def test_a_setting_left_empty_is_unset():
    own = Cultures({"baduy": {"name": "Baduy", "parent": "", "language": "", "aliases": ""}})
    assert own.require("Baduy") == Culture("baduy", "Baduy")


def find_in_new_process(cache):
    script = (
        "import sys; from folkways.cultures import find_cultures;"
        "print(find_cultures('in Peru')[0].code, 'babel' in sys.modules)"
    )
    environment = os.environ | {"FOLKWAYS_CACHE": str(cache)}
    return subprocess.check_output(
        [sys.executable, "-c", script], env=environment, text=True
    ).split()


def test_the_table_is_built_once(tmp_path):
    assert find_in_new_process(tmp_path) == ["PE", "True"]
    assert find_in_new_process(tmp_path) == ["PE", "False"]


def only(name):
    return lambda: Gazetteer({"PE": name}, {})


def test_a_damaged_table_is_built_again(tmp_path):
    cached_gazetteer(tmp_path, only("first"))
    assert cached_gazetteer(tmp_path, only("second")).entry("PE").name == "first"
    (table,) = tmp_path.iterdir()
    table.write_bytes(table.read_bytes()[:10])
    assert cached_gazetteer(tmp_path, only("third")).entry("PE").name == "third"
    assert cached_gazetteer(tmp_path, only("fourth")).entry("PE").name == "third"


def test_an_override_has_the_table_built_again(tmp_path, monkeypatch):
    cached_gazetteer(tmp_path / "cache", only("first"))
    (tmp_path / "cultures").mkdir()
    (tmp_path / "cultures" / "peoples.tsv").write_text("code\tname\n")
    monkeypatch.setenv("FOLKWAYS_OVERRIDES", str(tmp_path))
    assert cached_gazetteer(tmp_path / "cache", only("second")).entry("PE").name == "second"


def test_the_cache_is_optional(tmp_path):
    (tmp_path / "file").touch()
    assert cached_gazetteer(tmp_path / "file", only("Peru")).entry("PE").name == "Peru"


@pytest.mark.parametrize(
    ("tag", "code"),
    [
        *[("ja-JP", "JP"), ("ja_jp", "JP"), ("zh-Hant-TW", "TW"), ("pt_BR.UTF-8", "BR")],
        *[("en-IN", "IN"), ("es-AR", "AR"), ("ES-AR", "ES-AR"), ("us-ca", "US-CA")],
    ],
)
def test_a_locale_names_its_country_and_a_regions_code_its_region(tag, code):
    assert cultures.require(tag).code == code


def test_a_tag_that_could_be_either_is_refused():
    with pytest.raises(InputError, match="Write es-AR or ES-AR"):
        cultures.require("es-ar")
