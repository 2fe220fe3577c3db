import pytest

from folkways.cultures.languages import guess_language, in_script, language_name, require_language
from folkways.errors import InputError


@pytest.mark.parametrize(
    ("typed", "code"),
    [
        ("ja", "ja"),
        (" japanese ", "ja"),
        ("日本語", "ja"),
        ("ZH-cn", "zh"),
        ("zh-TW", "zh-Hant"),
        ("pt_BR", "pt"),
        ("ind", "id"),
        ("Modern Standard Arabic", "ar"),
        ("Farsi", "fa"),
        ("Sundanese", "su"),
        ("Lao", "lo"),
    ],
)
def test_a_language_is_known_by_code_or_name(typed, code):
    assert require_language(typed) == code


def test_a_misspelt_language_gets_the_nearest_names():
    with pytest.raises(InputError, match="Did you mean 'Japanese'"):
        require_language("Japanees")


def test_languages_have_english_names():
    assert [language_name(code) for code in ("am", "zh-Hant", "qq")] == [
        "Amharic",
        "Traditional Chinese",
        "qq",
    ]


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("x 在 7 点喝茶", "zh", True),
        ("x用WeChat付款", "zh", True),
        ("x drinks tea", "zh", False),
        ("x drinks 茶 with friends", "zh", False),
        ("xはお茶を飲みます", "zh", False),
        ("xはラーメンを食べる", "ja", True),
        ("x يشرب الشاي (shai bil na'na')", "ar", True),
        ("x bows (お辞儀をする)", "en", True),
        ("(x bows)", "ja", False),
        ("x 鞠躬", "id", False),
        ("x ቡና ይጠጣል", "am", True),
        ("x пьёт чай", "ru", True),
        ("x 차를 마신다", "ko", True),
        ("x 12", "th", True),
    ],
)
def test_in_script(text, language, expected):
    assert in_script(text, language) is expected


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("What is eaten at a 婚礼 in China?", "en"),
        ("Apa yang dimakan orang di Bali?", "id"),
        ("¿Qué se come en una boda?", "es"),
        ("中国人早餐吃什么", "zh"),
        ("日本人は何を食べますか", "ja"),
        ("ماذا يأكل الناس", "ar"),
        ("مردم چه می‌خورند", "fa"),
        ("Vilka helgdagar finns i Sverige?", "sv"),
        ("Como a taxa de juros influencia o financiamento?", "pt"),
        ("cuanto dejo de propina", "es"),
        ("Quanto costa?", "it"),
        ("danke!", "de"),
        ("oke makasih ya", "id"),
        ("Zer jaten da Gabonetan?", "eu"),
        ("Що подарувати на весілля?", "uk"),
        ("Какво да подаря за сватбата?", "bg"),
        ("लग्नात काय द्यावे?", "mr"),
        ("شادی میں کیا دینا چاہیے", "ur"),
        ("dia de los muertos altar ideas for my class", "en"),
        ("What does 'no hay de qué, que le vaya muy bien' mean?", "en"),
        ("what is お歳暮", "en"),
        ("I'd", "en"),
        ("a shirt, size l", "en"),
        ("k thx", "en"),
        ("kimchi", "en"),
        ("", "en"),
    ],
)
def test_guess_language(text, language):
    assert guess_language(text) == language


@pytest.mark.parametrize("typed", ["ja.", "ｊａ"])
def test_a_code_is_known_with_a_full_stop_or_in_wide_letters(typed):
    assert require_language(typed) == "ja"
