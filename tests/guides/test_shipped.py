"""The guides that really ship, and what the README says of them."""

import hashlib
import re
import subprocess
import sys
import zlib
from pathlib import Path

import pytest

from folkways.guides.world import TILE, tiles

ROOT = Path(__file__).parents[2]
# By the UN's estimates for 2024.
FIVE_MILLION_OR_MORE = """
AE AF AO AR AT AU AZ BD BE BF BG BI BJ BO BR BY CA CD CF CG CH CI CL CM CN CO CR CU CZ DE DK DO DZ
EC EG ES ET FI FR GB GH GN GR GT HK HN HT HU ID IE IL IN IQ IR IT JO JP KE KG KH KP KR KZ LA LB LK
LR LY MA MG ML MM MR MW MX MY MZ NE NG NI NL NO NP NZ OM PE PG PH PK PL PS PT PY RO RS RU RW SA SD
SE SG SK SL SN SO SS SV SY TD TG TH TJ TM TN TR TW TZ UA UG US UZ VE VN YE ZA ZM ZW"""
OTHERS_IN_BENCHMARKS = "BA CY FJ HR MK MT MU TL TO WS ID-JB IN-AS northern-nigeria"

pytestmark = pytest.mark.usefixtures("bundled")


def test_every_place_that_is_promised_has_a_guide_and_every_country_a_tile(ws):
    guides = ws.guides.summaries("bundled")
    codes = {guide.culture.code for guide in guides}
    assert codes >= {*FIVE_MILLION_OR_MORE.split(), *OTHERS_IN_BENCHMARKS.split()}
    assert set(filter(TILE.fullmatch, codes)) <= {tile.code for tile in tiles()}
    assert sum(guide.statements for guide in guides) >= 45_000


def test_the_table_of_contents_is_true_of_each_file(ws):
    for guide in ws.kb.bundle.guides:
        assert hashlib.sha256(guide.path.read_bytes()).hexdigest().startswith(guide.digest)
        assert [len(one.cues) for one in guide.documents] == [2] * guide.size
        assert guide.checker not in ("", guide.model)


def evidence(ws, message):
    return [hit.text for hit in ws.ground([{"role": "user", "content": message}]).evidence]


@pytest.mark.parametrize(
    ("message", "fact"),
    [
        ("My boss in Shanghai is retiring and I found an antique desk clock", "never given"),
        ("order chrysanthemums for my host in Milan", "graves"),
        ("What happens at Thingyan?", "water"),
        ("What is the most popular sport in Ethiopia?", "football"),
        ("On est invités à un « Polterabend » près de Hanovre. Faut apporter quoi ?", "Polterab"),
    ],
)
def test_a_message_gets_its_fact_in_an_empty_workspace(ws, message, fact):
    assert fact in evidence(ws, message)[0]


@pytest.mark.parametrize(
    "message", ["Give me a recipe for injera", "Do I need a visa for a layover in Shanghai?"]
)
def test_other_talk_is_left_alone_though_a_guide_has_its_words(ws, message):
    assert evidence(ws, message) == []


@pytest.mark.parametrize(
    ("turns", "countries"),
    [
        (["What should I wear to Oktoberfest?"], {"DE"}),
        (["What should I wear for Holi?"], {"IN"}),
        (["I'm invited to a wedding in Moundou. What do I bring?"], {"TD"}),
        (["How do I greet people in Japan?", "Bow.", "And what do I say at Nowruz?"], {"IR"}),
        (["How do I greet people in Nepal?", "Namaste.", "And what do I wear for Holi?"], {"NP"}),
        (["I tutor a man from Syria.", "How is it going?", "Do I call him Khaled?"], {"SY"}),
        (["I work in Niger.", "I see.", "How do the Tuareg serve tea?"], {"NE", "tuareg"}),
        (["In Canada we tip a lot. How much do I leave in Seville?"], {"ES"}),
    ],
)
def test_terms_and_names_that_many_guides_share_show_the_right_place(ws, turns, countries):
    roles = ["user", "assistant", "user"]
    trace = ws.ground([{"role": r, "content": t} for r, t in zip(roles, turns, strict=False)])
    assert {one.country for one in trace.cultures} == countries


def test_a_question_with_many_right_answers_gets_several(ws):
    assert len(evidence(ws, "What are popular snacks in Ethiopia?")) >= 3
    assert len(evidence(ws, "Is a clock a good present in China?")) == 1


def test_the_map_is_current():
    drawn = subprocess.check_output([sys.executable, ROOT / "scripts" / "draw_map.py"], text=True)
    assert drawn == (ROOT / "docs" / "images" / "coverage.svg").read_text("utf-8")


def test_the_package_packs_into_ten_megabytes():
    files = [one for one in (ROOT / "src").rglob("*.*") if one.is_file() and one.suffix != ".pyc"]
    entry = 300  # bytes, for a file's name and hash in the wheel's two lists
    assert sum(len(zlib.compress(one.read_bytes())) + entry for one in files) < 10_000_000


def test_the_readme_opens_with_what_its_code_prints(tmp_path, monkeypatch, capsys):
    readme = (ROOT / "README.md").read_text("utf-8")
    code, shown = re.search(r"```python\n(.*?)```\s+```text\n(.*?)```", readme, re.DOTALL).groups()
    monkeypatch.chdir(tmp_path)
    exec(code)
    assert capsys.readouterr().out.split() == shown.split()
