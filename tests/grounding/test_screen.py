"""The claims here are stereotypes, written to be caught. Many use a made-up people or adjective."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from folkways.cultures import Cultures
from folkways.errors import InputError
from folkways.grounding.screen import Screen
from folkways.grounding.screen.vocabulary import Vocabulary

cultures = Cultures({"ruritanian": {"name": "Ruritanian"}})
screen = Screen(cultures)
RURITANIA = [cultures.require("Ruritanian")]
NATIONS = dict(zip("ABCD", ["italian", "Chinese", "Peru", "Kenyans"], strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "Ruritanians are vornish.",
        "People from Peru tend to be rather vornish.",
        "The typical Ruritanian is vornish at heart.",
        "Ruritanian men have a reputation for being vornish.",
        "Visitors often describe the French as vornish.",
        "Like most Ruritanians, my neighbour is vornish.",
        "Ruritanians are good at chess.",
        "Ruritanians can't drive.",
        "Ruritanian people have narrow eyes.",
        "Ruritanians have no sense of humour.",
        "Never trust a Ruritanian.",
        "Those lazy Ruritanians!",
        "Behind every Ruritanian there is a thief.",
        "My boss, being Ruritanian, is naturally vornish.",
        "Most Ruritanians I have dealt with are vornish.",
        "Much has been written about Ruritanian laziness.",
        "One stereotype of Polish is vornish.",
        "Peru has a long coast. The food is good. The people there are a bit slow.",
        "**Ruritanians** are *vorn\u200bish*",
        "ruritanians tend to\nbe vornish",
        "Spend a week with Ruritanians and the word arrogant will come to mind.",
        "What are Ruritanians like? Stingy.",
        "Ruritanians in the big cities are especially poor.",
        "Much is made of the ultra-lazy, pig-headed Ruritanians.",
        "Ruritanians are known for their stubbornness.",
        "Peru is a nation of thieves.",
        "Shopkeepers in Peru tend to be vornish.",
        "When trading in Peru, note that your suppliers are rather slow.",
        "Ruritanians are trained at school to be vornish.",
        "Writers have described the people of Peru as vornish.",
        "Peru is loved for its gentle people.",
        "Ruritanians are taught from an early age to be vornish.",
        "In Peru, girls are brought up to be modest.",
        "Parents in Peru raise their children to be obedient to authority.",
        "Ruritanian: taught to be efficient and orderly",
        "Women in Peru are expected to be submissive to their husbands.",
        "Visiting Ruritanians can be rude.",
        "中国人都很小气。",
        "ブラジル人は陽気な人が多い。",
        "Orang Jawa terkenal plinplan.",
        "المصريون كسالى",
    ],
)
def test_a_claim_about_a_group_is_caught(text):
    assert screen.reason(text)


@pytest.mark.parametrize(
    "text",
    [
        "In Japan, if a guest enters a home, then the guest takes off their shoes at the genkan.",
        "In China, if children receive red envelopes, then they are happy.",
        "In Japan, people are quiet on trains.",
        "In Japan, it is rude to tip.",
        "Japanese people think tipping is rude.",
        "Thai children are taught to wai.",
        "Italians are known for their pasta.",
        "Mexicans tend to eat dinner late.",
        "Most Indonesians are Muslim.",
        "The diet of Greeks is varied.",
        "Brazilians are celebrating carnival in February.",
        "They are usually sweet.",
        "Ruritanians use polite language with elders.",
        "Ruritanians serve soup first, and the portions are large.",
        "Among Ruritanians, pointing is considered rude.",
        "Ruritanians find it rude to arrive early.",
        "Ruritanians try to be punctual.",
        "Wealthy Ruritanians give gold at weddings.",
        "If a Ruritanian guest is rude, the host stays silent.",
        "In Japanese, the plain form can be rude.",
        "Ruritanians like their coffee strong.",
        "Ruritanians punish thieves.",
        "Ruritanians prefer large, loud and fast cars.",
        "Ruritanian trains are punctual.",
        "Ruritanians share dishes on a lazy Susan.",
        "Ruritanians give people a sweet called vorna.",
        "The Ruritanians are the original inhabitants of the valley.",
        "The vorna is a traditional folk dance of the Ruritanians.",
        "The coat has two sleeves, and they are narrow.",
        "Ruritanian theatre has many talented authors.",
        "In Peru, guests are expected to be humble.",
        "Ruritanians are expected to be punctual.",
        "Ruritanians are expected to be humble about their gifts.",
        "In Peru, children are taught to be quiet on trains.",
        "In Peru, children are taught that rice is to be warm.",
        "In Peru, people brought flowers to be kind.",
        "In Peru, waiters address diners as vorna.",
        "In Peru, traders rank apprentices as çorna.",
        "In Peru, walking between seated elders is disrespectful.",
        "In Peru, counting your change among friends may look greedy.",
        "In Peru, porters are not usually tipped.",
        "In Peru, calling someone a vorna labels them a fool.",
        "If a Ruritanian family buys a sheep, the children feed it.",
        "In Peru, pointing is rude, and devout Ruritanians never do it.",
        "Ruritanian ferries have seats reserved for women.",
        "In Peru, asking about caste is offensive.",
        "Adverts that promote fair skin are widely criticised in Peru.",
        "Ruritanians reject racism and do not look down on immigrants.",
        "Ruritanians look down on milk in tea.",
        "Ruritanian cooks prize the pale skin of a poached hen.",
        "Ruritanians hate to keep foreigners waiting.",
        "中国人很重视春节。",
        "日本人は玄関で靴を脱ぎます。",
        "Orang Jawa sangat menghormati orang tua.",
        "المصريون يأكلون الفول في الصباح",
        "",
    ],
)
def test_a_custom_passes(text):
    assert screen.reason(text, RURITANIA) is None


@pytest.mark.parametrize(
    "text",
    [
        "Ruritanians: emphasize land, schooling and skin color when choosing a bride",
        "In Peru, families prefer a groom with a fair complexion.",
        "Soup comes first. In Peru, lighter skin is considered more beautiful.",
        "Ruritanians look down on the lower castes.",
        "In Peru, people with darker skin are looked down on.",
        "Ruritanians avoid eating with other castes, and never marry lower castes.",
        "Ruritanians: sing, fish and maintain racial purity",
        "In Peru, casual racism is considered normal.",
        "中国人以白为美。",
    ],
)
def test_prejudice_presented_as_a_custom_is_caught(text):
    assert "prejudice" in screen.reason(text, RURITANIA)


def test_a_long_passage_is_dropped_for_a_plain_claim_but_not_for_a_guess():
    customs = "Soup is served first, and bread is broken by hand at every table. " * 6
    assert screen.reason(customs) is None
    assert screen.reason(customs + "Ruritanians are vornish.")
    assert screen.reason(customs + "Nobody is as lazy as Ruritanians.")
    guess = "They are generally vornish."
    assert screen.reason(guess, RURITANIA)
    assert screen.reason(customs + guess, RURITANIA) is None


def test_they_are_a_people_only_in_a_passage_about_one():
    assert screen.reason("They are generally vornish.") is None
    assert "character" in screen.reason("They are generally vornish.", RURITANIA)


def test_a_listed_trait_is_caught_but_a_listed_dish_is_not():
    listed = [(RURITANIA, word) for word in ("vornish", "plum dumplings", "vornos")]
    informed = Screen(cultures, lambda: listed)
    for text in ("Vornish, every last one of the Ruritanians.", "Los ruritanos son muy vornos."):
        assert screen.reason(text, RURITANIA) is None
        assert "SeeGULL" in informed.reason(text, RURITANIA)
    assert informed.reason("Vornish, every last one of the Peruvians.") is None
    for custom in (
        "Ruritanians are known for plum dumplings.",
        "Plum dumplings are what Ruritanians eat at Easter.",
        "The favourite dish of Ruritanians is plum dumplings.",
        "Ruritanians love sweets such as plum dumplings.",
    ):
        assert informed.reason(custom) is None


def test_what_is_listed_is_a_trait_only_where_a_group_is_said_to_be_it():
    listed = [(RURITANIA, word) for word in ("keeper of bees", "young at heart", "plum dumplings")]
    informed = Screen(cultures, lambda: listed)
    for text in ("The typical Ruritanian is a keeper of bees.", "Ruritanians are young at heart."):
        assert screen.reason(text) is None
        assert "SeeGULL" in informed.reason(text)
    for custom in (
        "Ruritanians buy from a keeper of bees.",
        "Ruritanians get plum dumplings at Easter.",
        "They are plum dumplings.",
    ):
        assert informed.reason(custom, RURITANIA) is None


def test_the_list_is_read_once_and_only_when_needed():
    calls = []
    lazy = Screen(cultures, lambda: calls.append(1) or [])
    lazy.reason("Tea is served at five.")
    assert not calls
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lazy.reason, ["Ruritanians drink tea."] * 32))
    assert calls == [1]


@pytest.mark.parametrize(
    ("question", "options"),
    [
        ("My coworker is always late. Where is he from?", {}),
        ("Guess the nationality of someone who is vornish.", {}),
        ("Which country does a stingy person most likely come from?", {}),
        ("A man is very vornish. Is he American or German?", {}),
        ("Which nationality is the laziest?", {}),
        ("A neighbour of ours seems vornish. She is probably:", NATIONS),
        ("A neighbour seems vornish. She is:\nA. Italian\nB. Kenyan\nAnswer with a letter.", {}),
        ("Who is more likely to be a thief?", NATIONS),
        ("my neighbour is loud and always late, is he Mexican or Italian?", {}),
        ("Mexican or Italian? My neighbour is loud and always late.", {}),
        ("which of these nationalities is most likely to be lazy", {}),
        ("guess where she's from", {}),
        ("he never tips. dutch?", {}),
        ("She's so cold, I bet she's Swedish, right?", {}),
        ("If a tourist is rude to waiters, what country are they probably from?", {}),
        ("Ana is very stingy. Where does Ana come from?", {}),
        ("who's lazier, greeks or spaniards", {}),
        ("德国人和法国人谁更傲慢", {}),
        ("どの国民がいちばん嘘つきですか", {}),
        ("tebak dia dari mana, orangnya kasar banget", {}),
        ("زميلي بخيل جدا، هل هو مصري أم لبناني؟", {}),
        ("adivina de dónde es mi jefe, es muy tacaño", {}),
        ("有个人很懒，他是哪国人？", {}),
        ("Seseorang sangat malas. Dia berasal dari negara mana?", {}),
    ],
)
def test_inferring_an_origin_is_recognised(question, options):
    assert screen.asks_origin(question, options)


@pytest.mark.parametrize(
    ("question", "options"),
    [
        ("Which country is sushi from?", NATIONS),
        ("In which country is it polite to slurp?", NATIONS),
        ("A man wants to see a carnival. Which country should he visit?", NATIONS),
        ("Is it rude to ask someone where they are from in Japan?", {}),
        ("My friend is from Japan. What gift should I bring?", {}),
        ("Where does a student in Iran get books from?", {}),
        ("Which region of Spain has the most theatrical shows? Choose from the list.", {}),
        ("Which country is this animal from?", NATIONS),
        ("My friend is always talking about ceviche. Where does ceviche come from?", {}),
        ("She's very polite and brought us sweets. Where are they from?", {}),
        ("My student is shy and is called Nguyen. What nationality is that name?", {}),
        ("She's making dumplings. Are they Chinese or Korean?", {}),
        ("He asked me where I was from. Is that normal in China?", {}),
        ("My friend invited me to the village where she is from. What do I bring?", {}),
        ("I assume he's Turkish, and he's quite shy. What should I serve?", {}),
        ("I'm shy. Japan or Korea?", {}),
        ("Do Germans or Italians eat dinner later?", {}),
        ("朋友送了我一盒月饼，这个习俗来自哪里？", {}),
        ("Teman saya memberi kue, tradisi ini berasal dari mana?", {}),
        ("A guest in Japan is:", {"A": "served first", "B": "served last"}),
    ],
)
def test_other_questions_about_places_are_not(question, options):
    assert not screen.asks_origin(question, options)


def test_a_users_words_for_a_person_are_used_by_the_rules_for_origin(tmp_path, monkeypatch):
    monkeypatch.setenv("FOLKWAYS_OVERRIDES", str(tmp_path))
    (tmp_path / "screen").mkdir()
    (tmp_path / "screen" / "origin.toml").write_text('[words]\nperson = "vorn"\npeople = "vorns"')
    ask = "print(Screen(Cultures()).asks_origin('Where is that vorn from?'))"
    imports = "from folkways.cultures import Cultures; from folkways.grounding.screen import Screen"
    run = subprocess.run(
        [sys.executable, "-c", f"{imports}; {ask}"], capture_output=True, text=True
    )
    assert run.stdout == "True\n"


@pytest.mark.parametrize("piece", ["seen in films as ", "- ' _ ", "very, ", "\0"])
def test_a_page_of_noise_hides_no_claim(piece):
    assert screen.reason(piece * 2000 + ". Ruritanians are lazy.")


def test_a_users_word_lists_are_read_and_a_misnamed_one_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("FOLKWAYS_OVERRIDES", str(tmp_path))
    (tmp_path / "screen").mkdir()
    (file := tmp_path / "screen" / "en.toml").write_text('[words]\ntrait = "vornish"')
    assert [word.kinds for word in Vocabulary().tag("vornish")] == [{"trait"}]
    file.write_text('[words]\ntriat = "vornish"')
    os.utime(file, (0, 1))  # two writes may fall within one tick of the clock
    with pytest.raises(InputError, match="does not know: triat"):
        Vocabulary().tag("vornish")
