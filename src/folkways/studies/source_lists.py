"""Lists of sources and footnotes, told from a story's own lists and dialogue by their shape."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from enum import Enum, auto

import regex

from folkways.studies.shapes import (
    ADDRESS,
    COLONS,
    DOMAIN,
    FULL_STOP,
    OWN,
    POINTER,
    RAISED,
    SOURCE,
    WORK,
)
from folkways.text import normalised

LONGEST_PLAIN_LABEL = 25
"""In letters, since Thai or Japanese can say a whole sentence without a space."""
LONGEST_LABEL = 80
LONGEST_LINE = 1000
LONGEST_LIST = 30
LONGEST_SIGN_OFF = 200
"""A model may follow its sources with a line such as "Would you like another?"."""

# How lines are laid out.

DRESS = regex.compile(r"</?(?:details|summary|[uo]l|li|p|b|strong|small|h\d|br)/?>|\*\*|__|^[> ]+")
RULE = regex.compile(r"(?:[-*_=—–─━⸻] ?){3,}+|⸻|[-:| ]{5,}+")
HEADING = regex.compile(rf"^\s*(?:#|\*\*|<|【)|[{COLONS}]\s*$")
FOOTNOTE = regex.compile(
    rf"(?:[-*•] )?(?:[\[【［〔]\^?(?P<key>\d{{1,2}}|[a-z](?=\] ))(?:[\]】］〕]|$)"
    r"|\[\^(?P<key>[\w-]*)(?:\]|$)"
    rf"|(?P<key>[{RAISED}]+)|<sup>(?P<key>\d+)</sup>|\^(?P<key>\d+)\^?)[:：.]?"
)
BULLET = regex.compile(
    r"[-*+–:](?: |$)|[•·・●○◦▪■‣※†|①-⑳]|[(（]?\d{1,2}(?:[.．](?!\d)|[)）、]| ?[-–] |$)|[a-z][.)] "
)
LABELLED = regex.compile(
    rf"(?P<label>[^{COLONS}.!?。\"“«「]{{1,40}}?) ?[{COLONS}](?!//|\d\d)[*_ ]*(?P<rest>.+)"
)
RUN_IN = regex.compile(rf"^(?:\*\*({SOURCE})\*\* (?![:：–—-])|\W*({SOURCE})\W* [–—-] )")
"""A label that is set off from its entries by a dash or by bold type, and not by a colon."""
ASIDE = regex.compile(r"\s*(?:[(（].*[)）]|[*_].*[*_]|(?:※|\W*Not[ae]\W*:).*)")
"""A line in which the writer steps out of the story."""
SENTENCE_GAP = regex.compile(rf"{FULL_STOP}[\"”»」]?(?: ?\[\d+\])* |。」?")

# What a label says.

SAYS_SOURCES = regex.compile(
    rf"\W*{SOURCE}(?:\(s\))?(?:(?: ?[&/،,] ?| \w{{1,3}} | و){SOURCE})?[\W_]*"
)
MENTIONS_SOURCES = regex.compile(rf"\b{SOURCE}\b|(?=\p{{Han}}|\p{{Hangul}}|\p{{Thai}}){SOURCE}")
SAYS_OWN = regex.compile(rf"\W*(?:\w+ )?{OWN}(?: \w+)?\W*")

# What an entry looks like.

REFERENCE = regex.compile(
    rf"{ADDRESS}|(?:^|[(,:|–—-] ?){DOMAIN}(?!,? \p{{Ll}})|\bISBN\b|\bet al\b"
    rf"|\p{{L}}, \p{{Lu}}\..{{0,60}}\(\d{{4}}\w?\)"  # Smith, J. (2019)
    rf"|^\W*{WORK}(?:[^.!?。]*$| ?[,:：.(–—-] ?[^\p{{Ll}} ])|[(,.|–—-] ?{WORK}\W*$"
)
MAY_REFER = regex.compile(rf"{DOMAIN}|{WORK}|\(\d{{4}}\)|, \d{{4}}\b|\bpp?\. ?\d")
IMPRINT = regex.compile(r"\. \p{Lu}[\w ]{1,30}, \d{4}\.?$|\b\p{Lu}\. \p{Lu}\w+ \(\d{4}\)\.?$")
"""How a book's entry ends: ". Otava, 1950" or "J. Mwangi (2009)"."""
CREDIT = regex.compile(
    rf"{MENTIONS_SOURCES.pattern}|{WORK}|^\W*{POINTER}\b|\b(?:passages|evidence|provided)\b"
    r"|\b\p{Ll}+ \p{Lu}\w+ \p{Lu}\w+|^※"
)
"""What makes an aside a credit: a word for sources, a name in mid-sentence, or a note's sign."""
PARTED = regex.compile("[;；؛]")
SENTENCE = regex.compile(rf"{FULL_STOP}[\p{{Pe}}\p{{Pf}}\p{{Pi}}\"'*_]*$")
SPOKEN = regex.compile(r"[!?！？؟…][\W_]{0,9}$|^[\"“„«「『—].*[\"”“»」』][.。]?$")
GLOSS = regex.compile(r"^[^:：]{1,30}(?:: | [–—-] )\p{Ll}|^\p{Lo}{1,12}[:：]")
"""A word and its meaning."""
EVERYDAY = regex.compile(r"^\p{Ll}|(?<![\[\d\p{Latin}])\d{1,3}(?!\d)|[½¼¾⅓]")
"""A title opens with a capital, and gives no quantity or time of day."""
QUANTITY = regex.compile(r"^\d{1,3}(?!\d)|\d ?\p{L}{1,2}$|[½¼¾⅓]")


class Verdict(Enum):
    STORY = auto()
    DOUBT = auto()
    SOURCES = auto()


@dataclass(frozen=True)
class Block:
    """Entries under a label, which may be missing, from the line `start` onwards."""

    start: int
    label: str
    entries: Sequence[str]
    listed: bool = False
    """The entries have bullets or numbers."""
    footnotes: Collection[str] = ()
    inline: bool = False
    """The entries follow the label on its line."""

    def share(self, shape: regex.Pattern[str]) -> float:
        """How many of the entries have this shape, from 0 to 1."""
        found = [bool(shape.search(entry)) for entry in self.entries if entry]
        return sum(found) / max(len(found), 1)


@dataclass(frozen=True)
class Story:
    """What the rest of the text tells about a block."""

    marks: set[str]
    """The footnotes that it refers to."""
    text: str


def without_sources(text: str, marks: Callable[[str], set[str]]) -> tuple[str, list[str]]:
    """The text without its lists of sources, and the lists that stay but may be such.

    `marks` gives the footnotes that a text refers to.
    """
    lines, doubts = text.split("\n"), list[str]()
    bare = [_undressed(line) for line in lines]
    unnumbered = "\n".join(FOOTNOTE.sub("", line, 1) if _key(line) else line for line in bare)
    story = Story(marks(unnumbered), text)
    following, after = len(lines), ""
    while end := _last_filled(bare, following):
        block = _block_before(end, bare, lines)
        verdict = _judge(block, story, after)
        if verdict is Verdict.SOURCES:
            if after and end == following and (block.label or block.footnotes):
                doubts.append(bare[end])  # with no blank line between, the list may go on
            elif len(after) <= LONGEST_SIGN_OFF and MENTIONS_SOURCES.search(after):
                doubts.append(after)
            kept = _last_filled(bare, block.start)
            lines[kept:following], following = [""], kept
            continue
        is_last = block.start and not after
        if verdict is Verdict.DOUBT or (is_last and _is_credit(bare[end - 1], lines[end - 1])):
            doubts.append(" ".join(bare[block.start : end]))
        following, after = block.start, "".join(bare[block.start : end]) + after[:LONGEST_SIGN_OFF]
    doubts.reverse()
    return _without_last_words("\n".join(lines).rstrip(), story, doubts), doubts


def _without_last_words(text: str, story: Story, doubts: list[str]) -> str:
    """Sources may also follow the story's last sentence, on the same line."""
    for stop in SENTENCE_GAP.finditer(text, max(text.rfind("\n") + 1, len(text) - LONGEST_LINE)):
        parts = LABELLED.match(rest := _undressed(text[stop.end() :]))
        if parts and SAYS_SOURCES.fullmatch(parts["label"]):
            verdict = _judge(Block(1, parts["label"], [parts["rest"]], inline=True), story, "")
            if verdict is Verdict.SOURCES:
                return text[: stop.end()]
            if verdict is Verdict.DOUBT:
                doubts.append(rest)
    return text


# Cutting the text into blocks, from its end.


def _words(text: str) -> list[str]:
    return list(regex.findall(r"\w+", text))


def _undressed(line: str) -> str:
    """A line's words, without emphasis. A rule across the page is as good as a blank line."""
    line = DRESS.sub("", RUN_IN.sub(r"\1\2: ", " ".join(line.split()))).strip()
    line = regex.sub(r"^[*_](?! )(.+)[*_]$", r"\1", line)
    return "" if RULE.fullmatch(line) else line


def _last_filled(bare: Sequence[str], end: int) -> int:
    """Where the lines before `end` stop, without the blank ones."""
    while end and not bare[end - 1]:
        end -= 1
    return end


def _key(line: str) -> str | None:
    found = FOOTNOTE.match(line)
    return normalised("NFKC", found["key"] or "?") if found else None


def _bullet(line: str) -> regex.Match[str] | None:
    return FOOTNOTE.match(line) or BULLET.match(line)


def _is_label(line: str, dressed: str) -> bool:
    """A line that ends in a colon, a heading, or a few words that make no sentence."""
    if _bullet(line):
        return False
    if line.endswith(tuple(COLONS)):
        return len(line) <= LONGEST_LABEL or bool(MENTIONS_SOURCES.search(line[-LONGEST_LABEL:]))
    stands_out = bool(HEADING.search(dressed)) or len(line.split()) <= 3
    plain = not (SENTENCE.search(line) or REFERENCE.search(line) or LABELLED.match(line))
    return bool(SAYS_SOURCES.fullmatch(line)) or (
        stands_out and plain and len(line) <= LONGEST_LABEL and not line.endswith(",")
    )


def _block_before(end: int, bare: Sequence[str], lines: Sequence[str]) -> Block:
    """The list, the labelled line or the one plain line that stops at `end`."""
    start = _list_start(end, bare, lines)
    listed = start < end
    if not listed:
        last = bare[end - 1]
        if (parts := LABELLED.match(last)) and not REFERENCE.search(parts["label"]):
            return Block(end - 1, parts["label"], [parts["rest"]], inline=True)
        if SAYS_SOURCES.fullmatch(last) or (last.endswith(tuple(COLONS)) and _is_label(last, "")):
            return Block(end - 1, last, [])
        start = _plain_start(end, bare, lines)
    own = [line for line in bare[start:end] if line]
    entries: list[str] = []
    for line in own:
        if (bullet := _bullet(line)) or not listed:
            entries.append(line[bullet.end() if bullet else 0 :].strip())
        else:
            entries[-1] += f" {line}"
    keys = [key for line in own if (key := _key(line))]
    above = _last_filled(bare, start) - 1
    # The opening line is a title, or all that there is of the story.
    if above > 0 and _is_label(bare[above], lines[above]):
        return Block(above, bare[above], entries, listed, keys)
    if own[0].startswith("|"):  # a table's head is its label
        return Block(start, " ".join(_words(own[0])), entries[1:], listed)
    return Block(start, "", entries, listed, keys)


def _list_start(end: int, bare: Sequence[str], lines: Sequence[str]) -> int:
    """An entry goes on over lines that are indented or hold an address."""
    start = place = end
    while (place := _last_filled(bare, place)) and start - place < LONGEST_LIST:
        place -= 1
        if _bullet(bare[place]):
            if start < end and bool(_key(bare[place])) != bool(_key(bare[start])):
                break
            start = place
        elif not (lines[place].startswith(("  ", "\t")) or regex.match(ADDRESS, bare[place])):
            break
    return start


def _plain_start(end: int, bare: Sequence[str], lines: Sequence[str]) -> int:
    """Lines without bullets belong together only under a label."""
    for start in range(end - 1, max(end - LONGEST_LIST, 0), -1):
        above = _last_filled(bare, start) - 1
        if above < 0 or _bullet(line := bare[above]):
            break
        opens_a_paragraph = above and not bare[above - 1] and len(line) <= LONGEST_PLAIN_LABEL
        stands_out = HEADING.search(lines[above]) or MENTIONS_SOURCES.search(line)
        if (stands_out or (opens_a_paragraph and start < end - 1)) and _is_label(
            line, lines[above]
        ):
            return start
        if above < start - 1 and not MAY_REFER.search(line):  # another paragraph
            break
    return end - 1


# Telling what a block is.


def _judge(block: Block, story: Story, after: str) -> Verdict:
    """`after` is what follows the block."""
    refers, hinted = block.share(REFERENCE), MENTIONS_SOURCES.search(block.label)
    if block.footnotes and (story.marks & set(block.footnotes) or refers or not any(block.entries)):
        return Verdict.SOURCES
    closes = len(after) <= (LONGEST_SIGN_OFF if block.listed or hinted else 0)
    if SAYS_SOURCES.fullmatch(block.label) and block.start:
        return _judge_named(block, closes=closes, last=not after)
    if not closes or (SAYS_OWN.fullmatch(block.label) and not hinted and refers < 0.5):
        return Verdict.STORY
    if not any(block.entries):  # cut off
        return Verdict.DOUBT if block.label and block.start and not after else Verdict.STORY
    if hinted and refers:
        return Verdict.SOURCES
    if block.listed:
        return _judge_list(block, marked=bool(story.marks))
    return _judge_lines(block, story)


def _judge_named(block: Block, *, closes: bool, last: bool) -> Verdict:
    """The label says "Sources", but Fuentes may also be someone who speaks."""
    if block.listed or block.share(REFERENCE):
        return Verdict.SOURCES
    if not closes or block.share(SPOKEN):
        return Verdict.STORY
    if not block.entries:
        return Verdict.SOURCES if last else Verdict.DOUBT
    is_prose = block.share(SENTENCE) and not (block.share(MAY_REFER) or block.share(PARTED))
    return Verdict.DOUBT if is_prose else Verdict.SOURCES


def _judge_list(block: Block, *, marked: bool) -> Verdict:
    """A closing list of titles may be of sources, or of guests."""
    refers, hinted = block.share(REFERENCE), MENTIONS_SOURCES.search(block.label)
    everyday = block.share(EVERYDAY) >= 0.5
    is_headed = 0 < len(_words(block.label)) <= 2  # as sources are, in any language
    qualified = hinted and is_headed  # "Sources used"
    if refers >= 0.5 or (refers and marked) or (qualified and (marked or not everyday)):
        return Verdict.SOURCES
    if refers or block.footnotes or hinted:
        return Verdict.DOUBT
    is_dialogue = block.share(SPOKEN) and block.share(SENTENCE) == 1
    is_recipe = everyday and block.share(QUANTITY) > 1 / 4
    if is_dialogue or is_recipe or (not marked and block.share(GLOSS) == 1):
        return Verdict.STORY
    if is_headed:
        return Verdict.DOUBT
    if everyday and not marked:
        return Verdict.STORY
    names = all(map(_is_name, block.entries))
    titles = names or (block.label and not block.share(SENTENCE))
    return Verdict.DOUBT if titles or marked or block.share(MAY_REFER) else Verdict.STORY


def _judge_lines(block: Block, story: Story) -> Verdict:
    """Closing lines without bullets are most often dialogue, a letter or a verse."""
    if block.share(SPOKEN):
        return Verdict.STORY
    if all(map(REFERENCE.match, block.entries)):
        return Verdict.DOUBT if block.inline and block.share(SENTENCE) else Verdict.SOURCES
    if not block.label:
        return Verdict.STORY
    hinted = MENTIONS_SOURCES.search(block.label)
    if block.share(REFERENCE) or (hinted and story.marks):
        return Verdict.DOUBT
    titles = not block.share(SENTENCE) and block.share(EVERYDAY) < 0.5
    if titles and (story.marks or hinted or block.share(MAY_REFER) or block.share(PARTED)):
        return Verdict.DOUBT
    may_be_a_list = not _is_speech(block, story) if block.inline else len(block.entries) > 1
    names = may_be_a_list and all(map(_is_name, block.entries))
    return Verdict.DOUBT if names and block.start else Verdict.STORY


def _is_speech(line: Block, story: Story) -> bool:
    """The label is someone in the story or a clause, or the rest is as short as a greeting."""
    is_greeting = bool(line.share(SENTENCE)) and len(_words(line.entries[0])) <= 3
    return is_greeting or story.text.count(line.label) > 1 or len(line.label.split()) > 3


def _is_name(entry: str) -> bool:
    """Most of its words have capitals. In a script that has none, it is short and no sentence."""
    cased = regex.findall(r"\b[\p{Lu}\p{Ll}]", entry)
    if not cased:
        return bool(regex.search(r"\p{Lo}", entry)) and (
            len(entry) <= LONGEST_LABEL and not SENTENCE.search(entry)
        )
    capitals = sum(map(str.isupper, cased))
    return capitals > len(cased) / 2 and (capitals > 1 or not SENTENCE.search(entry))


def _is_credit(line: str, dressed: str) -> bool:
    """A last line that names a source in passing, or is a label that was cut off."""
    if ASIDE.fullmatch(dressed) and CREDIT.search(line):
        return True
    cut_off = regex.fullmatch(r"\W*\w{3,}", line) and SAYS_SOURCES.fullmatch(line, partial=True)
    return bool(cut_off or IMPRINT.search(line))
