"""When two wordings are one action, judged from the text alone.

A wrong merge reverses a custom, while a missed one only costs a question to the model. So each
rule removes one thing known to carry no meaning here, and everything else counts: word order,
negation, numbers, particles, plurals, accents and who acts.
"""

import re
from collections.abc import Callable
from functools import lru_cache

import regex

from folkways.graph import english
from folkways.text import normalised

TOKEN = regex.compile(
    r"(?:(?<!\w)[-.])?\d+(?:[.,:/⁄-]\d+)*"  # 1.5, 7:30 and -5 stay whole
    r"|[\p{L}\p{M}]+(?:'[\p{L}\p{M}]+)*"
    r"|[\p{S}%‰#&/]"
)
INVISIBLE = regex.compile(r"\p{Cf}")
PLAIN_MARKS = str.maketrans("’‘`–−٫٪٠١٢٣٤٥٦٧٨٩۰۱۲۳۴۵۶۷۸۹", "'''--.%" + "0123456789" * 2)


def same_action(a: str, b: str, *, language: str = "en") -> bool:
    """Whether `a` and `b` differ only in wording that carries no meaning."""
    return action_key(a, language) == action_key(b, language)


@lru_cache(maxsize=1 << 17)
def action_key(action: str, language: str) -> str:
    """A normal form: actions with equal keys are the same action. It is not for display.

    It does not use `text.fold`, whose case folding would join the German Maße and Masse.
    """
    language = re.split("[-_]", language.lower())[0]
    text = action
    if not text.isascii():
        text = INVISIBLE.sub("", normalised("NFKC", text)).translate(PLAIN_MARKS)
    if language in ("tr", "az"):
        text = text.replace("I", "ı").replace("İ", "i")
    text = text.lower()
    return RULES.get(language, _any_language)(text) or text.strip()


def _spaced(text: str) -> str:
    return " ".join(TOKEN.findall(text))


def _any_language(text: str) -> str:
    return _spaced(text).removeprefix("x ")


EN_NEGATION = re.compile(r"\b(?:(?:do|does|will) not|don't|doesn't|won't)\b")
EN_OWNER = re.compile(r"\b(?:his or her|his / her|one's|(?:person ?)?x's)(?= )")
EN_ANYONE = re.compile(r"^(?:(?:person ?)?x|someone|somebody|(?:an?|the) person|one(?= \w+s\b)) ")
EN_INTENT = re.compile(
    r"^((?:(?:an?|the) )?(?!not |never |no )[\w']+ )??"
    r"(?:(?:will |would )?wants? to|wanting to|would like to|will|(?:is|are)(?= \w+ing\b)) "
)
# As in "invites a few", "takes a rest", "leaves the room", "turns their back" and "eats the last".
EN_ARTICLE_MATTERS = re.compile(
    r"(?:few|little|number|front|most|second|while|rest|room|place|part|back)\b|(?:first|last)$"
)
EN_FILLERS = english.ARTICLES | {"their"}
EN_LETTER_FOLLOWS = english.ARTICLES | {"vitamin", "grade", "type", "plan", "class", "letter"}


def _english(text: str) -> str:
    text = EN_OWNER.sub("their", EN_NEGATION.sub("not", _spaced(text)))
    words = EN_INTENT.sub(r"\1", EN_ANYONE.sub("", text)).removeprefix("to ").split()
    if not words:
        return ""
    verb = english.find_verb(words)
    if verb is None and words[0] not in english.DETERMINERS:
        verb = english.skip_adverbs(words)
    kept = []
    for place, word in enumerate(words):
        before = words[place - 1] if place else ""
        if place == verb or (before in ("and", "then", "or") and english.base_form(word)):
            kept.append(english.verb_stem(word))
        elif word not in EN_FILLERS or _filler_matters(before, word, words[place + 1 : place + 3]):
            kept.append(word)
    return " ".join(kept)


def _filler_matters(before: str, word: str, after: list[str]) -> bool:
    is_letter = word == "a" and before in EN_LETTER_FOLLOWS
    return is_letter or not after or bool(EN_ARTICLE_MATTERS.match(" ".join(after)))


ZH_PAUSE = re.compile(r"(?<!\d)[,;、]|[,;、](?!\d)")
ZH_LEAD = re.compile(r"^(?:x(?![a-z光])|某人|有人)?(?!的)(?:想要|想(?![念起到象出家]))?(?=..)")
UNSPACED = re.compile(r"(?<![a-z\d]) | (?![a-z\d])|(?<=[a-z]) (?=\d)|(?<=\d) (?=[a-z])")


def _unspaced(text: str) -> str:
    return UNSPACED.sub("", _spaced(text))


def _chinese(text: str) -> str:
    # A pause stays, since it is all that tells 不要，给他 from 不要给他.
    clauses = filter(None, map(_unspaced, ZH_PAUSE.split(text)))
    return ZH_LEAD.sub("", ",".join(clauses))


JA_ANYONE = re.compile(r"^(?:(?:x|誰か|ある人|人)[はが]|x(?![a-zのにをとへもか線]))")
JA_POLITE_OR_WISH = re.compile(r"(?:ます|たい(?:です|と思う|と思います)?|たがる)$")
JA_KEEPS_I = re.compile(r"(?:起き|生き|でき|過ぎ|借り|降り|足り|浴び|[てでがに]い)$")
JA_PLAIN_ENDING = dict(zip("いきぎしちにびみり", "うくぐすつぬぶむる", strict=True))


def _japanese(text: str) -> str:
    text = JA_ANYONE.sub("", _unspaced(text)).removesuffix("こと")
    stem = JA_POLITE_OR_WISH.sub("", text)
    if stem and stem != text:
        ending = None if JA_KEEPS_I.search(stem) else JA_PLAIN_ENDING.get(stem[-1])
        text = stem[:-1] + ending if ending else stem + "る"
    return re.sub("(?<!こ)する$", "す", text)  # します may stand for either


ID_LEAD = re.compile(r"^(?:(?:orang )?x |seseorang )?(?:(?:ingin|mau|hendak|akan) (?:untuk )?)*")
ID_WISH = re.compile(r"^(?!(?:tidak|tak|belum|bukan|kurang|jika|kalau) )(\w+) ingin ")
ID_ARTICLE = re.compile(r"\b(?:sebuah|seorang(?! diri)|sang) ")
ID_OWNER = re.compile(
    r"(?<= )(?!me|di|ber|ter|sebelum|sesudah|setelah|kepada|pada|untuk|dengan|dari|oleh)"
    r"(\w{4,})nya\b"
)


def _indonesian(text: str) -> str:
    text = ID_ARTICLE.sub("", ID_LEAD.sub("", _spaced(text)))
    return ID_OWNER.sub(r"\1", ID_WISH.sub(r"\1 ", text))


# Only vowel marks tell "is served" from "serves": u on the prefix, a before the last letter.
AR_PASSIVE = re.compile(r"(?<!\S)(?=[يت]\u064f\S+\u064e\u0651?[ء-ي][\u064b-\u0652]*(?!\S))")
AR_MARKS = re.compile(r"[\u064b-\u0652\u0670\u0640]")
AR_ARTICLE = re.compile(r"\bال(?!يوم\b|ليلة\b)(?=\w{3})")
AR_HAMZA = re.compile(r"[أآٱ]|إ(?!(?:مام|ذن)\b)")  # an imam is not "in front", nor leave an ear
AR_ANYONE = re.compile(r"^(?!لا )(\S+ )??(?:x|س|شخص ما|شخص|احدهم|فلان) ")
AR_INTENT = re.compile(r"^(?:يريد ان|يرغب في ان|يود ان|سوف) ")


def _arabic(text: str) -> str:
    text = AR_MARKS.sub("", AR_PASSIVE.sub("~", _spaced(text)))
    text = AR_HAMZA.sub("ا", AR_ARTICLE.sub("", text))
    return AR_INTENT.sub("", AR_ANYONE.sub(r"\1", text))


RULES: dict[str, Callable[[str], str]] = {
    "en": _english,
    "zh": _chinese,
    "ja": _japanese,
    "id": _indonesian,
    "ar": _arabic,
}
