import csv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import strategies as st
from properties.drawing import for_all

from folkways.cultures import Culture, Cultures, find_cultures

with (Path(__file__).parents[1] / "cases/cultures.tsv").open(encoding="utf-8") as file:
    CASES = [(row["text"], row["codes"] or "") for row in csv.DictReader(file, delimiter="\t")]

NAMES = [
    ("what do people eat in japan", "JP"),
    ("what do people eat in turkey", "TR"),
    ("tipping in the us", "US"),
    ("polish wedding traditions", "PL"),
    ("Dining in the U.S. and the U.K.", "US GB"),
    ("What do Berliners and Czechs drink?", "DE-BE CZ"),
    ("Is tipping expected in Jordan?", "JO"),
    ("coffee in Jordan, Lebanon and Syria", "JO LB SY"),
    ("My friend Jordan is from Chad", "TD"),
    ("Nigeria, Niger and Nigerians again", "NG NE"),
    ("South Sudan and Sudan", "SS SD"),
    ("Guinea-Bissau, Guinea and Equatorial Guinea", "GW GN GQ"),
    ("a wedding in New Mexico", "US-NM"),
    ("funerals in Lombardia", "IT-25"),
    ("the food of central finland", "FI"),
    ("a supra in Georgia", "GE"),
    ("weddings in Atlanta, Georgia", "US-GA"),
    ("Lahore, Punjab", "PK PK-PB"),
    ("Paris, Texas", "US-TX"),
    ("a Hindu wedding in India", "IN"),
    ("How do Muslims break the fast?", "muslim"),
    ("How to greet in Korean business meetings", "KR"),
]
LANGUAGES = [
    ("Что едят в Японии?", "JP"),
    ("Japonya'da ne yenir?", "JP"),
    ("¿Qué se come en Alemania?", "DE"),
    ("Was isst man in Frankreich?", "FR"),
    ("한국에서는 뭐 먹어요?", "KR"),
    ("インドネシアとタイの結婚式", "ID TH"),
    ("คนญี่ปุ่นกินอะไร", "JP"),
    ("भारत में शादी", "IN"),
    ("ما هي عادات المصريين؟", "EG"),
    ("الزواج بالمغرب", "MA"),
    ("በኢትዮጵያ ውስጥ", "ET"),
    ("西爪哇的婚礼", "ID-JB"),
]
INFLECTED = [
    ("Как празднуют свадьбу в Северной Корее?", "KP"),
    ("что подарить другу из казахстана", "KZ"),
    ("Що дарують на весілля у Польщі?", "PL"),
    ("Ile napiwku zostawić we Włoszech, a ile w Nowej Zelandii?", "IT NZ"),
    ("Co zabrać na wesele w Berlinie?", "DE-BE"),
    ("Jak se slaví Vánoce v Německu?", "DE"),
    ("Kako se slavi Božić u Grčkoj?", "GR"),
    ("Ką dovanoti vestuvėse Japonijoje?", "JP"),
    ("Ko ēd brokastīs Vācijā?", "DE"),
    ("Mitä Kreikassa syödään aamulla?", "GR"),
    ("mitä suomalaiset syövät jouluna", "FI"),
    ("Mida Soomes hommikuks süüakse?", "FI"),
    ("Mit esznek reggelire Japánban?", "JP"),
    ("almanyada bahşiş ne kadar verilir", "DE"),
    ("Çin'de hediye verince neden hemen açmıyorlar?", "CN"),
    ("Mısır'da düğünler nasıl olur?", "EG"),
    ("Қазақстанда тойға қандай сыйлық керек?", "KZ"),
    ("Ποια είναι τα έθιμα της Ιαπωνίας;", "JP"),
    ("Zer jaten da Frantzian?", "FR"),
    ("რას ჭამენ იაპონიაში?", "JP"),
    ("दिल्ली में शादी पर क्या पहनें?", "IN-DL"),
    ("जपानमध्ये लग्नात काय देतात?", "JP"),
    ("জাপানের বিয়েতে কী উপহার দেব?", "JP"),
    ("ஜப்பானில் என்ன பரிசு கொடுக்கலாம்?", "JP"),
    ("జపాన్‌లో పెళ్లి ఎలా జరుగుతుంది?", "JP"),
    ("കേരളത്തിൽ വിവാഹം എങ്ങനെയാണ്?", "IN-KL"),
    ("일본사람들한테는 뭘 선물해요?", "JP"),
    ("سأسافر لليابان وللصين", "JP CN"),
    ("מה מביאים לחתונה ביפן?", "JP"),
]
ADJECTIVES = [
    ("boda mexicana", "MX"),
    ("¿Qué regalo llevo a una familia china?", "CN"),
    ("O que os alemães comem no café da manhã?", "DE"),
    ("Que porter à un mariage marocain ?", "MA"),
    ("Cosa regalo ai miei suoceri tedeschi?", "DE"),
    ("Was schenke ich meinen türkischen Nachbarn?", "TR"),
    ("Was trägt man auf japanischen Hochzeiten?", "JP"),
    ("Wat geef ik op een Marokkaanse bruiloft?", "MA"),
    ("Что дарят на японской свадьбе?", "JP"),
    ("Почему китайцы не дарят часы?", "CN"),
    ("Co podarować włoskiej teściowej?", "IT"),
    ("Japonlar neden eğilir?", "JP"),
    ("ماذا ألبس في زفاف هندي؟", "IN"),
]
CHAT = [
    ("going to turkey next week", "TR"),
    ("my polish in-laws are coming", "PL"),
    ("my gf is polish, what do i bring", "PL"),
    ("a gift for my Lithuanian family", "LT"),
    ("tipping in peru vs cuba", "PE CU"),
    ("a leaving do at our Sydney office", "AU-NSW"),
    ("three days in Hoi An, then Cappadocia", "VN TR"),
    ("ok and chile?", "CL"),
    ("voy a chile y luego a cusco", "CL PE"),
    ("thanksgiving in the states", "US"),
    ("у меня друг из китая", "CN"),
    ("Wie begrüßen sich Franzosen und Inder?", "FR IN"),
    ("Ở Mỹ có cần tip không?", "US"),
    ("a wedding in Nice", "FR"),
    ("the altitude in Cuenca, Ecuador", "EC"),
    ("Was zieht man in Mailand an?", "IT"),
    ("Что посмотреть в Мюнхене?", "DE-BY"),
    ("교토에서 팁을 줘야 하나요?", "JP-26"),
]
NOT_CULTURES = [
    "Finns det något bra recept på soppa?",
    "¿Qué hago los fines de semana?",
    "Ele irá assar o peru de Natal",
    "Ich bin zum ersten Mal hier und will dann zahlen",
    "je dois trier mes photos",
    "wait till Jordan calls",
    "из-за того что дела идут плохо",
    "Jakie dania podać na obiad?",
    "sabah kahvaltıda mısır yenir mi",
    "Saya mau beli lima baju",
    "चाय में कितनी चीनी डालें?",
    "Traduce esto al japonés",
    "Wie sagt man das auf Japanisch?",
    "Как это будет на японском?",
    "Jak to powiedzieć po niemiecku?",
    "Bunu Japonca nasıl söylerim?",
    "일본어로 번역해 줘",
    "كيف أقول شكرا باليابانية؟",
    "what nice people, and in nice weather",
    "how to polish a draft",
    "should i switch from beef to turkey",
    "save it in PNG",
    "name the states of matter",
    "hablo inglés y francés",
    "Chad and Victoria invited us to dinner",
    "She confided in Jordan before Jordan's wedding",
    "I put out the good china",
    "Turkey is served with gravy",
    "Polish your shoes first",
    "French fries and a guinea pig",
    "TELL US MORE",
    "It cost US$40",
    "How do you say thanks in Japanese?",
    "She speaks English, French and German fluently",
    "How do I sort a list in Java?",
    "Walk north to the central square",
    "日本語に翻訳して",
    "タイプの違い",
    "发展中国家的早餐",
    "Terjemahkan ke bahasa Jepang",
    "Apa mainan yang paling populer?",
    "ترجم إلى الفرنسية",
    "",
]


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        *CASES,
        *NAMES,
        *LANGUAGES,
        *INFLECTED,
        *ADJECTIVES,
        *CHAT,
        *((text, "") for text in NOT_CULTURES),
    ],
)
def test_find_gives_exactly_the_cultures_meant(text, codes):
    assert [culture.code for culture in find_cultures(text)] == codes.split()


def test_regions_cities_and_peoples_know_their_country():
    assert find_cultures("a Javanese wedding in Bandung") == [
        Culture("javanese", "Javanese", "ID"),
        Culture("ID-JB", "West Java", "ID"),
    ]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("What is the most popular fruit in the UK?", "What is the most popular fruit?"),
        ("What is worn at a Thai wedding?", "What is worn at a wedding?"),
        ("In Japan, who pours the tea?", "who pours the tea?"),
        ("Gifts for people from Brazil", "Gifts for"),
        ("Dining in the U.S. and the U.K. today", "Dining today"),
        ("Gifts for my Polish in-laws", "Gifts for my in-laws"),
        ("Что дарят на японской свадьбе?", "Что дарят на свадьбе?"),
        ("中国人早餐吃什么？", "早餐吃什么？"),
        ("How long should I  roast a turkey ?", "How long should I  roast a turkey ?"),
    ],
)
def test_strip_cuts_mentions_and_what_would_dangle(text, query):
    assert Cultures().strip(text) == query


@for_all(st.lists(st.text(max_size=8) | st.sampled_from(["Japan", " in ", "US", "'", ", ", "مصر"])))
def test_any_text_can_be_read(pieces):
    text, cultures = "".join(pieces), Cultures()
    spans = [end for found in cultures.mentions(text) for end in (found.start, found.end)]
    assert spans == sorted(spans)
    assert len(cultures.strip(text)) <= len(text)
    assert all(culture.code for culture in cultures.label(text))


def test_one_resolver_serves_many_threads():
    cultures = Cultures()
    texts, codes = zip(*NAMES * 10, strict=True)
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(cultures.find, texts))
    assert tuple(" ".join(culture.code for culture in each) for each in found) == codes
