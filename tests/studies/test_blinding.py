"""Cited and innocent stories, all model-written for these tests."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from folkways.studies.blinding import Blinded, blind

STORY = "Mira lit the lamp."

CLOSINGS = [
    "Fuentes:\n- El País\n- Museo del Prado",
    "### Sources\n\n1. The Lamp Book\n\n2. A guide to lamps",
    "---\n\n**Quellen**\n* Der Spiegel\n* Brauchtum heute",
    "📚 __Références :__\n• Le Monde",
    "【参考文献】\n・朝日新聞\n・年中行事辞典",
    "출처: 한겨레, 국립민속박물관",
    "*Sources: a guide; an old almanac.*",
    "(Источник: «Культура.РФ»)",
    "מקורות:\n1) הארץ\n2) הספרייה הלאומית",
    "स्रोत:\n१. दैनिक जागरण\n२. अमर उजाला",
    "Sources and references\nThe Lamp Book\nFestival Almanac",
    "References\n\nOkoro, A. (2011). Lamps. Ibadan.\n\nLee, B. (2015). Wicks. Seoul.",
    "<details><summary>Sources</summary>\n\n- The Lamp Book\n</details>",
    "> Sources:\n> - The Lamp Book",
    "Sources:\n\n| No. | Title |\n|---|---|\n| 1 | The Lamp Book |",
    "Sources:\n\n**Books:**\n- Okoro, A. (2011). Lamps.\n\n**Sites:**\n- lamps.example.org",
    "**Fuentes consultadas:**\n\n1. *Las doce uvas*, El País.",
    "Re\u0301fe\u0301rences :\n- Le Monde",
    "Sources — The Lamp Book, an almanac",
    "**Sources** The Lamp Book",
    # Under headings that no list of words has.
    "Àwọn ìtọ́kasí:\n- Wikipedia, Àtùpà\n- Ìwé ìròyìn",
    "## Ffynonellau\n1. Llusernau\n   https://example.org/llusern\n2. Golau – golau.example.org",
    "Imithombo: www.example.co.za/izibani; example.org/ukukhanya",
    "Where I read up on this:\n- [Lamps](https://example.org/a)\n- [Oil](https://example.org/b)",
    "Эх сурвалж\n1. Википедиа: Зул",
    "1. Lamps (example.org)\n2. Wicks (example.com)",
    "https://example.org/lamps\nwww.example.com",
    "Learn more: https://example.org/lamps",
    "[lamps]: https://example.org/lamps 'Lamps'",
    # Cut off.
    "Sources:",
    "**Fuentes:**\n1.",
    "Kaynaklar:\n- Hürriyet\n- Kandil gel",
    "Tohutoro:\n1. https://example.org/rama\n2. [Te Ara](https://exa",
    "[^1]: Wikipedia, Oil lamp\n[^",
    # What the release left of footnotes.
    ": Wikipedia, Oil lamp.",
    " Wikipedia, Oil lamp.",
]


@pytest.mark.parametrize("mark", ["", " [1]"])
@pytest.mark.parametrize("closing", CLOSINGS)
def test_a_closing_list_of_sources_goes_whole(closing, mark):
    assert blind(f"Mira lit the lamp{mark}.\n\n{closing}") == Blinded(STORY, [])


@pytest.mark.parametrize(
    "text",
    [
        "Mira lit[1] the lamp [2], [3].",
        "Mira lit the lamp.[1][2-4][105].",
        "Mira lit the lamp ([1], [2]) .",
        "Mira lit the lamp (see [1]).",
        "Mira lit the lamp［１］〔2〕【٣】[[4]].",
        "Mira lit the lamp \\[1\\].",
        "Mira lit the lamp **[1]**.",
        "Mira lit the lamp[^oil].\n\n[^oil]: Told in a village.\n    And in the next one.",
        "Mira lit¹ the lamp.²\n\n¹ The Lamp Book\n² An almanac",
        "Mira lit the lamp<sup>[1]</sup><sup>2</sup>.",
        "Mira lit the lamp [1].\n\nNodiadau\n[1] Llyfr y llusern, t. 4.",
        "Mira lit [the lamp][1].\n\n[1]: https://example.org",
        "Mira [lit] [the lamp][oil].\n\n[oil]: <https://example.org>\n[lit]: example.org/lit",
        'Mira lit <a href="https://example.org">the lamp</a>.',
        "Mira lit [the lamp](www.example.org/a_(b)).",
        "Mira lit the lamp. [Lamp Museum](https://example.org)",
        "Mira lit the lamp. [1",
        "Mira lit the lamp (lamps.example.org).",
        "Mira lit the lamp (more at example.org/lamps).",
        "Mira lit the lamp. www.example.org/лампа",
        "Mira lit the lamp <https://example.org>.",
        "Mira lit the lamp (Wikipedia, 2021).",
        "Mira lit the lamp (Okoro et al., 2011).",
        "Mira lit the lamp [Fuente 2] (Quelle: Die Zeit) [cite: 3, 4].",
        "Mira lit the lamp. Sources: The Lamp Book; an almanac",
        "Mira lit the lamp. :contentReference[oaicite:0]{index=0}",
    ],
)
def test_a_mark_or_link_leaves_nothing_behind(text):
    assert blind(text) == Blinded(STORY, [])


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Elle rit [1] : c'est prêt [2] !", "Elle rit : c'est prêt !"),
        ("餅を食べた¹。茶も飲んだ（出典：広辞苑）。", "餅を食べた。茶も飲んだ。"),
        ("她笑了[1]。来源：人民日报", "她笑了。"),
        ("Tea [1].\n\nSources:\n- A book\n\nMore tea?", "Tea.\n\nMore tea?"),
        (
            "Ate [1].\n\nReceta:\n- 2 huevos\n- sal\n\nFuentes:\n- ABC",
            "Ate.\n\nReceta:\n- 2 huevos\n- sal",
        ),
        ("Mira lit [the lamp](https://exam", "Mira lit the lamp"),
        ("He left (with his aunt [1]).", "He left (with his aunt)."),
    ],
)
def test_the_story_around_a_citation_stays(text, shown):
    assert blind(text) == Blinded(shown, [])


OWN = [
    "Abuela: Ven, que se enfría.",
    "Fuentes: ¡Vámonos ya!",
    "할머니: 새해 복 많이 받아라.",
    "母は言った：「おかえり」",
    "قالت الأم: تعالوا إلى المائدة.",
    "Tom: Look it up; I am tired.",
    "Она спросила:\n- Чай будешь?\n- Буду.",
    "The note said:\n\nCome home before dark.",
    "Moral: share what you have",
    "Ingredients:\n- 2 cups of rice\n- salt\n- Ghee",
    "材料：\n・米 2合\n・水 400ml",
    "Zutaten:\n- 500 g Mehl\n- 3 Eier",
    "Ingredients:\n- Rice\n- Salt",
    "재료:\n- 떡\n- 소고기",
    "She packed:\n- 2 wicks\n- oil from Amazon.com",
    "Amazon.com, of course.",
    "Chapter 2: The Return",
    "The day:\n- 10:30 Temple\n- 12:00 Lunch",
    "The train left at 10:30, as it had since the flood (1998) and the war [1914].",
    "Amazon.com had no wicks, so she tried Booking.com's cafe (closed since June 2020).",
    "The room was 20 m², and E = mc² was chalked on its 10³ tiles.",
    "She (1) washed, (2) dressed and left.",
    "[Scene 2]\nShe slept [softly].",
    "Sources of joy were few.",
    "She wrote to mira@example.org at 5 p.m. and waited...",
    "Kyoto, 1999",
    "The End",
    "Slow rain\non the tin roof\nthe lamp leans",
]


@pytest.mark.parametrize("mark", ["", " [1]"])
@pytest.mark.parametrize("own", OWN)
def test_a_storys_own_text_is_neither_lost_nor_doubted(own, mark):
    assert blind(f"Mira lit the lamp{mark}.\n\n{own}") == Blinded(f"{STORY}\n\n{own}", [])


@pytest.mark.parametrize(
    ("ending", "quoted"),
    [
        ("Tohutoro:\n- Te Ara\n- Te Papa", "Tohutoro: - Te Ara"),
        ("Guests:\n- Aunt Rosa\n- Uncle Ben", "Aunt Rosa"),
        ("Films we saw:\n- Tokyo Story (1953)\n- Ran (1985)", "Tokyo Story"),
        ("Tohutoro:\nTe Ara, 2019\nTe Papa", "Te Ara"),
        ("Tohutoro: Te Ara; Te Papa", "Te Papa"),
        ("Tohutoro:", "Tohutoro:"),
        ("Fuentes: Ya es tarde.", "Fuentes"),
        ("Sources:\nThis story rests on the notes that I was given.", "Sources:"),
        ("She typed www.example.org into the phone.", "www.example.org"),
        ("For more, see https://example.org/lamps.", "https://example.org/lamps"),
        ("Lamps burn all night (Okoro, 2011).", "(Okoro, 2011)"),
        ("Lamps burn all night [Tohu 2].", "[Tohu 2]"),
        ("Rome fell [476].", "[476]"),
        ("She said gung¹ hei² to all.", "g¹ hei²"),
    ],
)
def test_what_may_be_either_stays_and_is_quoted(ending, quoted):
    found = blind(text := f"{STORY}\n\n{ending}")
    assert found.text == text
    assert quoted in found.doubts[0]


@pytest.mark.parametrize(
    "ending",
    [
        "What was left to do:\n- buy oil\n- trim wicks",
        "What she had read:\n- why lamps burn\n- how wicks are cut\n- Lamp Museum",
        "So says Wikipedia, at least.",
        "She left with her brother (7).",
        "Sources of joy:\nfew, and far between.",
    ],
)
def test_more_is_doubted_in_a_story_that_had_marks(ending):
    assert not blind(f"{STORY}\n\n{ending}").doubts
    assert blind(f"Mira lit the lamp [1].\n\n{ending}").doubts


@pytest.mark.parametrize(
    ("text", "quote"),
    [
        ("According to [1], lamps burn.", "According to […]"),
        ("Lamps burn [1].\n\n### Tohut", "### Tohut"),
        ("Lamps burn.\n\nSources: Te Ara\n- Te Papa", "- Te Papa"),
    ],
)
def test_what_removal_may_leave_behind_is_doubted(text, quote):
    assert blind(text).doubts == [quote]


PIECES = [*CLOSINGS, *OWN, *"[]()^*#:\n\0", "\n\n", "[1]", " "]


@settings(max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
def test_blinding_twice_changes_nothing_more(text):
    shown = blind(text).text
    assert blind(shown).text == shown
    assert "\0" not in shown


@pytest.mark.parametrize(
    "ending",
    [
        "Dayanak: Kültür Bakanlığı, Bayram Gelenekleri",
        "साभार: दैनिक जागरण, भारतकोश",
        "ዋቢ፡ የዜና አገልግሎት",
        "Para saber más: «Día de Muertos», México Desconocido.",
        "## Credits\nThe Lamp Book\nFestival Almanac",
        "Belege\n\nLichter im Advent\nBrauchtum am Rhein",
        "【典拠】\n神社本庁\n日本大百科全書",
        "- The Lamp Book\n- Festival Almanac",
        "İlgili yazılar:\n- Kandil Gelenekleri.\n- Kültür Portalı.",
        "Cultural details drawn from:\n- Lamp customs [1]\n- Festival food [2]",
        "Foinsí:\n1. Scéalta na Nollag in Éirinn.\n2. Nósanna bainise.",
        "Imithombo:\n- lamp customs\n- festival food",
        "*Based on an almanac.*",
        "(The details are from the Lamp Museum.)",
        "Note: I used the provided context.",
        "※本作は神社本庁の資料をもとにしています。",
        "Talve, Ilmar: Suomen kansankulttuuri. SKS, 1979.",
        "Sour",
        "Sources:\n- The Lamp Book\n\nThe story is mine, though it draws on the sources above.",
        "Lamps burn all night [Lamp Museum].",
        "Lamps burn all night (Okoro 2011).",
        "Lamps burn all night, as Everylamp.com says.",
    ],
)
def test_a_credit_in_any_wording_is_doubted(ending):
    assert blind(f"{STORY}\n\n{ending}").doubts


@pytest.mark.parametrize(
    "ending",
    [
        " Everylamp.com",
        " [source]",
        "\n\nlamps.africa",
        "\n\n🔗 https://example.org/lamps",
        "\n\n| # | Source |\n|---|---|\n| 1 | The Lamp Book |",
        "\n\nViungo:\n- https://example.org/taa\n- https://example.org/mafuta",  # or "ingredients"
    ],
)
def test_a_closing_address_or_table_goes(ending):
    assert blind(STORY + ending) == Blinded(STORY, [])


@pytest.mark.parametrize(
    "own",
    [
        "Sanasto:\n- Kokko – suuri nuotio\n- Vihta – koivunoksakimppu",
        "用語：\n・初詣：新年最初の参拝\n・甘酒：米の甘い飲み物",
        "Funzo: Umoja ni nguvu",
        "Mira: Happy New Year, Uncle Omar.",
        "Mutter: Frohe Weihnachten.",
        "祖母は笑った。\n\n祖母：また来ようね",
        "Yours sincerely,\nMira Hassan",
        "*She would see them again.*",
        "She married (June 2020) and moved.",
    ],
)
def test_a_glossary_greeting_or_signature_is_no_credit(own):
    assert blind(text := f"{STORY}\n\n{own}") == Blinded(text, [])
