"""A text without what would tell a rater that it was grounded.

What can only be a citation is removed. What may be the story's own stays, and is reported.
"""

from dataclasses import dataclass

import regex

from folkways.studies.shapes import ADDRESS, DOMAIN, FULL_STOP, POINTER, RAISED, SOURCE, WORK
from folkways.studies.source_lists import without_sources
from folkways.text import normalised, storable

QUOTED = 70
GAP = "\0"
"""Stands where something was removed, so that spaces and punctuation are mended only there."""

OPEN, CLOSE, INSIDE = r"[(（\[【［〔<]", r"[)）\]】］〕>]", r"[^()（）\[\]【】［］〔〕<>\n]"
NUMBERS = r"\d{1,2}(?: ?[-–,;，、،] ?\^?\d{1,2}){0,20}"
MONTH = r"\b(?i:jan|feb|mar|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])\w{0,6}"
LINK_TEXT = r"\[[^\[\]\n]*\]"
TARGET = rf"(?:\((?:<?(?:{ADDRESS}|{DOMAIN})>?|#[\w-]*)(?: \"[^\"\n]*\")?\)|\([^\s()]*\Z)"
"""Where a Markdown link leads, whole or cut off."""


def _any_of(**shapes: str) -> regex.Pattern[str]:
    """The names are for the reader alone."""
    return regex.compile("|".join(shapes.values()), regex.MULTILINE)


# What is removed.

MARK = _any_of(
    numbers=rf"(?:\\?[\[【［〔]){{1,2}}[\^#]? ?(?P<keys>{NUMBERS}) ?"
    rf"(?:\\?[\]】］〕]){{1,2}}{TARGET}?",
    long_number=r"(?<=\S)\[(?P<keys>\d{3})\]",  # after a space, it may be a year or a room
    letter=r"\[(?P<keys>[a-z])\](?![\w(])",
    markdown=r"\[\^(?P<keys>[\w-]+)\]",
    html=rf"<sup>\W?(?P<keys>{NUMBERS})\W?</sup>",
    caret=rf"(?<=\p{{L}}{{3}}|{FULL_STOP})\^(?P<keys>{NUMBERS})\^?",
)
RAISED_MARK = regex.compile(  # but not m², x² or 10³
    rf"(?<!^|\n|\d|[{RAISED}]|(?<!\p{{Latin}})(?:\p{{Latin}}|[kcdm]m|ft|in|mi|mc)|[{RAISED}]⁄)"
    rf"⁽?(?P<keys>[{RAISED}]+(?:[,˒⁻ ][{RAISED}]+)*)⁾?(?![⁄{RAISED}])"
)
CITATION = _any_of(
    picture=rf"!{LINK_TEXT}{TARGET}",
    bracketed_links=rf"[(（](?:{LINK_TEXT}{TARGET}[,; ]*)+(?:[)）]|\Z)",
    link_to_a_source=rf"\[(?:{ADDRESS}|{DOMAIN}|{SOURCE} ?\d*|{WORK})\]{TARGET}(?! \p{{Ll}})",
    link_between_sentences=rf"(?<={FULL_STOP}) ?{LINK_TEXT}{TARGET}(?= *$| \p{{Lu}}| ?\[)",
    with_a_dagger=r"【[^【】\n†]*†[^【】\n]*(?:】|\Z)|\[\d[^\[\]\n†]*†[^\[\]\n]*\]",
    inline_footnote=r"\^\[[^\[\]\n]+\]",
    chat_program=r":?contentReference\[\S{1,60}\}|\ue200[^\ue200\ue201\n]*\ue201|\[cite_start\]",
    numbered_source=rf"{OPEN}(?:(?:{SOURCE}|(?i:evidence|doc|document|passage|ref\.?|web|note)s?)"
    rf":? ?#?{NUMBERS}[,; ]*)+{CLOSE}",
    unnamed_source=rf"(?<=\S ?)\[{SOURCE}(?: needed)?\](?![(\[])",
    named_source=rf"{OPEN}[*_]*{SOURCE}[*_]* ?[:：](?:{INSIDE}|\({INSIDE}*\))*(?:{CLOSE}|\Z)",
    bracketed_work=rf"{OPEN}(?:{POINTER} )?(?:{WORK}|{INSIDE}{{1,40}} et al\b)"
    rf"{INSIDE}{{0,60}}{CLOSE}",
    bracketed_address=rf"(?<!\]){OPEN}(?:{INSIDE}{{1,40}}?[,:：–-] ?|(?:\w+ ){{0,2}})"
    rf"(?:{ADDRESS}[,; ]*+)++(?:{CLOSE}|\Z)",
    bracketed_domain=rf"(?<!\]){OPEN}(?:{POINTER} )?(?:{DOMAIN}[,; ]*+)++(?:\d{{4}})?{CLOSE}",
    cut_off=r"(?:[\[【［〔]{1,2}[\^\d ,;–-]{0,20}|<sup>\d*)\Z",
)
LOOSE_ADDRESS = _any_of(
    between_sentences=rf"(?:^\p{{So}}\ufe0f? ?|(?<=(?:^|{FULL_STOP}[\"”»」]?|{GAP}) {{0,3}}))"
    rf"(?:{ADDRESS}|(?<!\S){DOMAIN})(?=[.,; ]*(?:$|{ADDRESS})| \p{{Lu}})\.?",
    after_a_dash=rf"(?<=\S) [-–—] {ADDRESS}(?=\.? *$)",
)
EMPHASIS = _any_of(bold=r"\*\*", heading="^#{1,6} ")

# Links, whose words stay.

LINK = _any_of(
    markdown=rf"\[(?P<text>[^\[\]\n]*)\]{TARGET}",
    html=r"<a href=[^<>]*>(?P<text>[^<>]*)</a>",
)
NUMBERED_LINK = regex.compile(r"\[(?![\d^])([^\[\]\n]+)\](?=\[\d{1,2}\])")
NAMED_LINK = _any_of(
    with_words=r"\[(?P<text>[^\[\]\n]+)\]\[(?P<name>[^\[\]\n]+)\](?![:(])",
    alone=r"\[(?P<text>(?P<name>[^\[\]\n]+))\](?:\[\])?(?![:(])",
)
DEFINITION = regex.compile(rf"^ *\[([^\[\]\n]+)\]: *<?(?:{ADDRESS}|{DOMAIN}).*", regex.MULTILINE)

# What stays, and is reported.

UNSURE = _any_of(
    address=rf"{ADDRESS}|{DOMAIN}",
    tag=rf"(?<=\S ?)\[(?:\p{{L}}+[ :#-]{{0,2}}\d{{1,2}}|\d{{3}}|\d{{1,2}}, {INSIDE}+)\]",
    title=rf"(?<=\S ?)\[\p{{Lu}}\w+ {INSIDE}{{1,60}}\](?=,|{FULL_STOP})",
    author_and_year=rf"(?<=\S ?)[(（\[]\p{{Lu}}{INSIDE}{{1,40}}(?<!{MONTH}) \d{{4}}\w?"
    rf"(?:[,:]{INSIDE}{{1,12}})?{CLOSE}",
    first_mark=rf"(?<=\S ?)[(（]1[)）](?={FULL_STOP})",
    undefined_link=r"\]\[[\w -]*\]",
    pointer_to_nothing=rf"\b(?:{POINTER}|{SOURCE}|(?i:notes?|passages?)) ?{GAP}(?=,| \p{{Ll}})",
)
UNSURE_IF_CITED = _any_of(
    work=WORK,
    heading_over_nothing=r"(?<=\n)#+ .*\Z",
    mark_or_age=r"(?<=\S ?)[(（]\d{1,2}[)）](?!\p{L}| \p{Ll})",
)
TONES = regex.compile(rf"\p{{Latin}}[{RAISED}]+[ -]?\p{{Latin}}+[{RAISED}]")
"""As in romanised Cantonese, where every syllable has a raised number."""

# How the text is closed up afterwards, in this order.

MENDS = [
    (_any_of(gaps_in_a_row=rf"{GAP}(?:[ ,;，、،&–-]*{GAP})+"), GAP),
    (
        _any_of(
            emptied_brackets=rf"(?:{OPEN}|<sup>) *(?:{POINTER}|{SOURCE})?:? *{GAP} *"
            rf"(?:{CLOSE}|</sup>)"
        ),
        GAP,
    ),
    (_any_of(emptied_italics=rf"(?<!\S)([*_]){GAP}\1"), GAP),
    (_any_of(line=rf"^[-*•> ]*{GAP}[{GAP} .,;:]*(?:\n|\Z)", opening=rf"^ *{GAP}[{GAP} :]*"), ""),
    (_any_of(second_stop=rf"(?<={FULL_STOP}|[,;，、،]) *{GAP}[{GAP} ]*[.,。，،](?!\.)"), ""),
    (_any_of(before_a_stop=rf" *{GAP}[{GAP} ]*(?=$|[.,。，、،)）\]])"), ""),
    (_any_of(before_a_word=rf"(?<! ) +{GAP}+(?=\w)"), " "),
    (_any_of(between_latin_words=rf"(?<=[\p{{Latin}}.,]){GAP}+(?=\p{{Latin}})"), " "),
    (_any_of(elsewhere=rf" *{GAP}+"), ""),
    (_any_of(blank_lines=r"\n\s*\n"), "\n\n"),
    (_any_of(closing_rule=r"(?r)(?:\n[-*_=—─ ]*)+\Z"), ""),
]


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
    text = LINK.sub(r"\g<text>", MARK.sub(GAP, CITATION.sub(GAP, text)))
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
    names = {name.casefold() for name in DEFINITION.findall(text)}
    names -= {name for name in names if name.isdigit() or name.startswith("^")}  # footnotes

    def words(link: regex.Match[str]) -> str:
        return str(link["text"] if link["name"].casefold() in names else link[0])

    text = NAMED_LINK.sub(words, text)
    return str(DEFINITION.sub(lambda line: f"[^]: {line[0].partition(']:')[2]}", text))


def _around(found: regex.Match[str]) -> str:
    """The match, after a few words of its line."""
    before = found.string[max(found.start() - 20, 0) : found.start()].rpartition("\n")[2]
    return f"{before}{found[0].replace(GAP, '[…]')}"


def _quote(text: str) -> str:
    text = " ".join(text.replace(GAP, "").split())
    return text if len(text) <= QUOTED else f"{text[:QUOTED]}…"
