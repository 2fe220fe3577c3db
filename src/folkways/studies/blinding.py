"""A text without what would tell a rater that it was grounded.

What can only be a citation is removed. What may be the story's own stays, and is reported.
"""

from dataclasses import dataclass

import regex

from folkways.studies.source_lists import (
    ADDRESS,
    DOMAIN,
    FULL_STOP,
    POINTER,
    RAISED,
    SOURCE,
    WORK,
    without_sources,
)
from folkways.text import normalised, storable

GAP = "\0"
"""Stands where something was removed, so that spaces and punctuation are mended only there."""

OPEN, CLOSE, INSIDE = r"[(（\[【［〔<]", r"[)）\]】］〕>]", r"[^()（）\[\]【】［］〔〕<>\n]"
NUMBERS = r"\d{1,2}(?: ?[-–,;，、،] ?\^?\d{1,2}){0,20}"
TARGET = rf"(?:\((?:<?(?:{ADDRESS}|{DOMAIN})>?|#[\w-]*)(?: \"[^\"\n]*\")?\)|\([^\s()]*\Z)"
"""Where a Markdown link leads, whole or cut off."""
APART = rf"(?<=(?:^|{FULL_STOP}[\"”»」]?|{GAP}) {{0,3}})"

MARK = regex.compile(
    rf"(?:\\?[\[【［〔]){{1,2}}[\^#]? ?(?P<keys>{NUMBERS}) ?(?:\\?[\]】］〕]){{1,2}}{TARGET}?"
    rf"|\[\^(?P<keys>[\w-]+)\]|\[(?P<keys>[a-z])\](?![\w(])|<sup>\W?(?P<keys>{NUMBERS})\W?</sup>"
    r"|(?<=\S)\[(?P<keys>\d{3})\]"  # after a space, it may be a year or a room
    rf"|(?<=\p{{L}}{{3}}|{FULL_STOP})\^(?P<keys>{NUMBERS})\^?"
)
RAISED_MARK = regex.compile(  # but not m², x² or 10³
    rf"(?<!^|\n|\d|[{RAISED}]|(?<!\p{{Latin}})(?:\p{{Latin}}|[kcdm]m|ft|in|mi|mc)|[{RAISED}]⁄)"
    rf"⁽?(?P<keys>[{RAISED}]+(?:[,˒⁻ ][{RAISED}]+)*)⁾?(?![⁄{RAISED}])"
)
TONES = regex.compile(rf"\p{{Latin}}[{RAISED}]+[ -]?\p{{Latin}}+[{RAISED}]")
"""As in romanised Cantonese, where every syllable has a raised number."""
TRACE = regex.compile(
    "|".join(
        [
            rf"!\[[^\[\]\n]*\]{TARGET}",  # a picture
            rf"[(（](?:\[[^\[\]\n]*\]{TARGET}[,; ]*)+(?:[)）]|\Z)",  # ([a site](...))
            rf"\[(?:{ADDRESS}|{DOMAIN}|{SOURCE} ?\d*|{WORK})\]{TARGET}(?! \p{{Ll}})",
            rf"(?<={FULL_STOP}) ?\[[^\[\]\n]*\]{TARGET}(?= *$| \p{{Lu}}| ?\[)",
            r"(?:【[^【】\n]*†[^【】\n]*(?:】|\Z)|\[\d[^\[\]\n]*†[^\[\]\n]*\])|\^\[[^\[\]\n]+\]",
            r":?contentReference\[\S*\}|\ue200[^\ue201\n]*\ue201|\[cite_start\]",  # chat programs'
            rf"{OPEN}(?:(?:{SOURCE}|(?i:evidence|doc|document|passage|ref\.?|web|note)s?)"
            rf":? ?#?{NUMBERS}[,; ]*)+{CLOSE}",
            rf"{OPEN}[*_]*{SOURCE}[*_]* ?[:：](?:{INSIDE}|\({INSIDE}*\))*(?:{CLOSE}|\Z)",
            rf"{OPEN}(?:{POINTER} )?(?:{WORK}|{INSIDE}{{1,40}} et al\b){INSIDE}{{0,60}}{CLOSE}",
            rf"(?<!\]){OPEN}(?:{INSIDE}{{1,40}}?[,:：–-] ?|(?:\w+ ){{0,2}})"
            rf"(?:{ADDRESS}[,; ]*+)++(?:{CLOSE}|\Z)",
            rf"(?<!\]){OPEN}(?:{POINTER} )?(?:(?!\p{{Lu}}){DOMAIN}[,; ]*+)++(?:\d{{4}})?{CLOSE}",
            r"(?:[\[【［〔]++[\^\d ,;–-]{0,20}|<sup>\d*)\Z",  # cut off
        ]
    ),
    regex.MULTILINE,
)
LOOSE_ADDRESS = regex.compile(
    rf"{APART}(?:{ADDRESS}|(?<!\S)(?!\p{{Lu}}){DOMAIN})(?=[.,; ]*(?:$|{ADDRESS})| \p{{Lu}})\.?"
    rf"|(?<=\S) [-–—] {ADDRESS}(?=\.? *$)",
    regex.MULTILINE,
)
DEFINITION = regex.compile(rf"^ *\[([^\[\]\n]+)\]: *<?(?:{ADDRESS}|{DOMAIN}).*", regex.MULTILINE)
LINK = regex.compile(rf"\[(?P<text>[^\[\]\n]*)\]{TARGET}|<a href=[^<>]*>(?P<text>[^<>]*)</a>")
NUMBERED_LINK = regex.compile(r"\[(?![\d^])([^\[\]\n]+)\](?=\[\d{1,2}\])")
EMPHASIS = regex.compile(r"\*\*|^#{1,6} ", regex.MULTILINE)
MENDS = [
    (regex.compile(pattern, regex.MULTILINE), mended)
    for pattern, mended in [
        (rf"{GAP}(?:[ ,;，、،&–-]*{GAP})+", GAP),
        (rf"(?:{OPEN}|<sup>) *(?:{POINTER}|{SOURCE})?:? *{GAP} *(?:{CLOSE}|</sup>)", GAP),
        (rf"(?<!\S)([*_]){GAP}\1", GAP),
        (rf"^[-*•> ]*{GAP}[{GAP} .,;:]*(?:\n|\Z)|^ *{GAP}[{GAP} :]*", ""),
        (rf"(?<={FULL_STOP}|[,;，、،]) *{GAP}[{GAP} ]*[.,。，،](?!\.)", ""),
        (rf" *{GAP}[{GAP} ]*(?=$|[.,。，、،)）\]])", ""),
        (rf"(?<! ) +{GAP}+(?=\w)", " "),
        (rf"(?<=[\p{{Latin}}.,]){GAP}+(?=\p{{Latin}})", " "),
        (rf" *{GAP}+", ""),
        (r"\n\s*\n", "\n\n"),
        (r"(?r)(?:\n[-*_=—─ ]*)+\Z", ""),
    ]
]
UNSURE = regex.compile(
    "|".join(
        [
            rf"{ADDRESS}|(?!\p{{Lu}}){DOMAIN}|{OPEN}{DOMAIN}{CLOSE}",
            rf"(?<=\S ?)\[(?:\p{{L}}+[ :#-]{{0,2}}\d{{1,2}}|\d{{3}}|\d{{1,2}}, {INSIDE}+)\]",
            rf"(?<=\S ?)[(（\[]\p{{Lu}}{INSIDE}{{1,40}}, \d{{4}}\w?"  # (Okoro, 2011)
            rf"(?:[,:]{INSIDE}{{1,12}})?{CLOSE}",
            rf"(?<=\S ?)[(（]1[)）](?={FULL_STOP})|\]\[[\w -]*\]",
            rf"\b(?:{POINTER}|{SOURCE}|(?i:notes?|passages?)) ?{GAP}(?=,| \p{{Ll}})",
        ]
    )
)
UNSURE_IF_CITED = regex.compile(
    rf"{WORK}|(?<=\n)#+ .*\Z|(?<=\S ?)[(（]\d{{1,2}}[)）](?!\p{{L}}| \p{{Ll}})"
)
"""A work that is named, a heading over nothing, or a number that may be a mark or an age."""
QUOTED = 70


@dataclass(frozen=True)
class Blinded:
    text: str
    doubts: list[str]
    """Quotes of what is still in the text, and may or may not be a citation."""


def blind(text: str) -> Blinded:
    """Remove marks, links, footnotes and lists of sources. Doing it twice changes nothing more."""
    text = "\n".join(map(str.rstrip, normalised("NFC", storable(text)).splitlines())).strip()
    text, doubts = regex.sub(" {16,}", " " * 16, text), []  # a model may run on in spaces
    while True:
        shorter, found = _once(text)
        doubts += found
        if shorter == text:
            return Blinded(text, list(dict.fromkeys(map(_quote, doubts))))
        text = shorter


def _once(text: str) -> tuple[str, list[str]]:
    cited = _marks(text)
    whole = _without_definitions(text)
    text, doubts = without_sources(whole, _marks)
    had_sources = text != whole
    text = NUMBERED_LINK.sub(r"\1", text)
    text = LINK.sub(r"\g<text>", MARK.sub(GAP, TRACE.sub(GAP, text)))
    if tones := TONES.search(text):
        doubts.append(_around(tones))
    else:
        text = RAISED_MARK.sub(GAP, text)
    text = LOOSE_ADDRESS.sub(GAP, text)
    doubts += map(_around, UNSURE.finditer(text))
    if cited or had_sources:
        doubts += map(_around, UNSURE_IF_CITED.finditer(text))
    text = EMPHASIS.sub("", text)
    for pattern, mended in MENDS:
        text = pattern.sub(mended, text)
    return text.strip(), doubts


def _marks(text: str) -> set[str]:
    """The footnotes that the text refers to."""
    found = [mark["keys"] for shape in (MARK, RAISED_MARK) for mark in shape.finditer(text)]
    return {key for keys in found for key in regex.findall(r"\w+", normalised("NFKC", keys))}


def _without_definitions(text: str) -> str:
    """A link by reference keeps its words. Its definition becomes an entry of a list of sources."""
    for name in DEFINITION.findall(text):
        if not regex.fullmatch(r"\^.*|\d+", name):
            own = rf"(?i:{regex.escape(name)})"
            link = rf"\[(?P<text>[^\[\]\n]+)\] ?\[{own}\]|\[(?P<text>{own})\](?:\[\])?(?![:(])"
            text = regex.sub(link, r"\g<text>", text)
    return str(DEFINITION.sub(lambda line: f"[^]: {line[0].partition(']:')[2]}", text))


def _around(found: regex.Match[str]) -> str:
    """The match, after a few words of its line."""
    before = found.string[max(found.start() - 20, 0) : found.start()].rpartition("\n")[2]
    return f"{before}{found[0].replace(GAP, '[…]')}"


def _quote(text: str) -> str:
    text = " ".join(text.replace(GAP, "").split())
    return text if len(text) <= QUOTED else f"{text[:QUOTED]}…"
