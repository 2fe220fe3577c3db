"""Lists of sources and footnotes, told from a story's own lists and dialogue by their shape."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from enum import Enum, auto

import regex

from folkways.resources import toml_resource
from folkways.text import normalised

SOURCE, OWN, WORK, POINTER = (
    f"(?i:{'|'.join(toml_resource('studies/citations.toml')[kind].split())})"
    for kind in ("sources", "own", "works", "pointers")
)
_TAIL = r"(?:(?:[\w~%/?#=&+:;,.@!$'-]|\([^\s()]*\))*(?:[\w/=#-]|\([^\s()]*\)))?"
DOMAIN = (
    r"(?<![A-Za-z\d@./-])(?:[A-Za-z\d][A-Za-z\d-]{1,62}\.){1,5}"
    r"(?:com|org|net|edu|gov|int|info|travel|blog|news|wiki|[a-z]{2})(?![A-Za-z\d@-])"
)
ADDRESS = rf"(?:(?i:https?://|\bwww\.|\bdoi: ?10\.){_TAIL}|{DOMAIN}/{_TAIL})"
"""Unlike a bare domain, it cannot be the name of a shop."""
RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
FULL_STOP = r"[\p{Sentence_Terminal}…]"

DRESS = regex.compile(r"</?(?:details|summary|[uo]l|li|p|b|strong|small|h\d|br)/?>|\*\*|__|^[> ]+")
RULE = regex.compile(r"(?:[-*_=—–─━⸻] ?){3,}+|⸻|[-:| ]{5,}+")
FOOTNOTE = regex.compile(
    rf"(?:[-*•] )?(?:[\[【［〔]\^?(?P<key>\d{{1,2}}|[a-z](?=\] ))(?:[\]】］〕]|$)"
    r"|\[\^(?P<key>[\w-]*)(?:\]|$)"
    rf"|(?P<key>[{RAISED}]+)|<sup>(?P<key>\d+)</sup>|\^(?P<key>\d+)\^?)[:：.]?"
)
BULLET = regex.compile(
    r"[-*+–:](?: |$)|[•·・●○◦▪■‣※†|①-⑳]|[(（]?\d{1,2}(?:[.．](?!\d)|[)）、]| ?[-–] |$)|[a-z][.)] "
)
LABELLED = regex.compile(r"(?P<label>[^:：.!?。\"“«「]{1,40}?) ?[:：](?!//|\d\d)[*_ ]*(?P<rest>.+)")
NAMED = regex.compile(rf"\W*{SOURCE}(?:\(s\))?(?:(?: ?[&/،,] ?| \w{{1,3}} | و){SOURCE})?[\W_]*")
HINTED = regex.compile(rf"\b{SOURCE}\b|(?=\p{{Han}}|\p{{Hangul}}|\p{{Thai}}){SOURCE}")
OWN_LABEL = regex.compile(rf"\W*(?:\w+ )?{OWN}(?: \w+)?\W*")
RUN_IN = regex.compile(rf"^(?:\*\*({SOURCE})\*\* (?![:：–—-])|\W*({SOURCE})\W* [–—-] )")
"""A label that is set off from its entries by a dash or by bold type, and not by a colon."""
REFERENCE = regex.compile(
    rf"{ADDRESS}|(?:^|[(,:|–—-] ?)(?!\p{{Lu}}){DOMAIN}(?!,? \p{{Ll}})|\bISBN\b|\bet al\b"
    rf"|\p{{L}}, \p{{Lu}}\..{{0,60}}\(\d{{4}}\w?\)"  # Smith, J. (2019)
    rf"|^\W*{WORK}(?:[^.!?。]*$| ?[,:：.(–—-] ?[^\p{{Ll}} ])|[(,.|–—-] ?{WORK}\W*$"
)
MAY_REFER = regex.compile(rf"{DOMAIN}|{WORK}|\(\d{{4}}\)|, \d{{4}}\b|\bpp?\. ?\d")
SENTENCE = regex.compile(rf"{FULL_STOP}[\p{{Pe}}\p{{Pf}}\p{{Pi}}\"'*_]*$")
SPOKEN = regex.compile(r"[!?！？؟…][\W_]*$|^[\"“„«「『—].*[\"”“»」』][.。]?$")
EVERYDAY = regex.compile(r"^\p{Ll}|(?<![\d\p{Latin}])\d{1,3}(?!\d)|[½¼¾⅓]")
"""A title opens with a capital, and gives no quantity or time of day."""
QUANTITY = regex.compile(r"^\d{1,3}(?!\d)|\d ?\p{L}{1,2}$|[½¼¾⅓]")
PARTED = regex.compile("[;；؛]")
SENTENCE_GAP = regex.compile(rf"{FULL_STOP}[\"”»」]?(?: ?\[\d+\])* |。」?")
HEADING = regex.compile(r"^\s*(?:#|\*\*|<|【)|[:：]\s*$")
LONGEST_LABEL = 80
LONGEST_LINE = 1000
LONGEST_LIST = 30
LONGEST_SIGN_OFF = 200
"""A model may follow its sources with a line such as "Would you like another?"."""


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


def without_sources(text: str, marks: Callable[[str], set[str]]) -> tuple[str, list[str]]:
    """The text without its lists of sources, and the lists that stay but may be such.

    `marks` gives the footnotes that a text refers to.
    """
    lines, doubts = text.split("\n"), list[str]()
    bare = [_undressed(line) for line in lines]
    cited = marks("\n".join(FOOTNOTE.sub("", line, 1) if _key(line) else line for line in bare))
    following, after = len(lines), ""
    while end := _last_filled(bare, following):
        block = _block_before(end, bare, lines)
        verdict = _judge(block, cited, after)
        if verdict is Verdict.SOURCES:
            if after and end == following and (block.label or block.footnotes):
                doubts.insert(0, bare[end])  # with no blank line between, the list may go on
            lines[_last_filled(bare, block.start) : following] = [""]
            following = _last_filled(bare, block.start)
            continue
        if verdict is Verdict.DOUBT:
            doubts.insert(0, " ".join(bare[block.start : end]))
        following, after = block.start, "".join(bare[block.start : end]) + after[:LONGEST_SIGN_OFF]
    return _without_last_words("\n".join(lines).rstrip(), cited, doubts), doubts


def _without_last_words(text: str, cited: Collection[str], doubts: list[str]) -> str:
    """Sources may also follow the story's last sentence, on the same line."""
    for stop in SENTENCE_GAP.finditer(text, max(text.rfind("\n") + 1, len(text) - LONGEST_LINE)):
        parts = LABELLED.match(rest := _undressed(text[stop.end() :]))
        if parts and NAMED.fullmatch(parts["label"]):
            verdict = _judge(Block(1, parts["label"], [parts["rest"]], inline=True), cited, "")
            if verdict is Verdict.SOURCES:
                return text[: stop.end()]
            if verdict is Verdict.DOUBT:
                doubts.append(rest)
    return text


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
    if line.endswith((":", "：")):
        return len(line) <= LONGEST_LABEL or bool(HINTED.search(line[-LONGEST_LABEL:]))
    stands_out = bool(HEADING.search(dressed)) or len(line.split()) <= 3
    plain = not (SENTENCE.search(line) or REFERENCE.search(line) or LABELLED.match(line))
    return bool(NAMED.fullmatch(line)) or (stands_out and plain and len(line) <= LONGEST_LABEL)


def _block_before(end: int, bare: Sequence[str], lines: Sequence[str]) -> Block:
    """The list, the labelled line or the one plain line that stops at `end`."""
    start = _list_start(end, bare, lines)
    listed = start < end
    if not listed:
        last = bare[end - 1]
        if (parts := LABELLED.match(last)) and not REFERENCE.search(parts["label"]):
            return Block(end - 1, parts["label"], [parts["rest"]], inline=True)
        if NAMED.fullmatch(last) or (last.endswith((":", "：")) and _is_label(last, "")):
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
    return Block(start, "", entries, listed, keys)


def _list_start(end: int, bare: Sequence[str], lines: Sequence[str]) -> int:
    """An entry goes on over lines that are indented or hold an address."""
    start = place = end
    while place := _last_filled(bare, place):
        place -= 1
        if _bullet(bare[place]):
            if start < end and bool(_key(bare[place])) != bool(_key(bare[start])):
                break
            start = place
        elif not (lines[place].startswith(("  ", "\t")) or regex.match(ADDRESS, bare[place])):
            break
    return start


def _plain_start(end: int, bare: Sequence[str], lines: Sequence[str]) -> int:
    """Lines without bullets belong together only under a label that stands out."""
    for start in range(end - 1, max(end - LONGEST_LIST, 0), -1):
        above = _last_filled(bare, start) - 1
        if above < 0 or _bullet(bare[above]):
            break
        stands_out = HEADING.search(lines[above]) or HINTED.search(bare[above])
        if stands_out and _is_label(bare[above], lines[above]):
            return start
        if above < start - 1 and not MAY_REFER.search(bare[above]):  # another paragraph
            break
    return end - 1


def _judge(block: Block, cited: Collection[str], after: str) -> Verdict:
    """`cited` holds the footnotes that the story refers to, and `after` what follows the block."""
    if block.footnotes and (
        set(cited) & set(block.footnotes) or block.share(REFERENCE) or not any(block.entries)
    ):
        return Verdict.SOURCES
    room = LONGEST_SIGN_OFF if block.listed or HINTED.search(block.label) else 0
    closes = len(after) <= room
    if NAMED.fullmatch(block.label) and block.start:
        return _judge_named(block, closes=closes, last=not after)
    if not closes or (OWN_LABEL.fullmatch(block.label) and not HINTED.search(block.label)):
        return Verdict.STORY
    if not any(block.entries):  # cut off
        return Verdict.DOUBT if block.label and block.start and not after else Verdict.STORY
    if HINTED.search(block.label) and block.share(REFERENCE):
        return Verdict.SOURCES
    return (_judge_list if block.listed else _judge_lines)(block, marked=bool(cited))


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
    refers = block.share(REFERENCE)
    everyday = block.share(EVERYDAY) >= 0.5
    qualified = HINTED.search(block.label) and len(regex.findall(r"\w+", block.label)) <= 2
    if refers >= 0.5 or (refers and marked) or (qualified and (marked or not everyday)):
        return Verdict.SOURCES
    if refers or block.footnotes or HINTED.search(block.label):
        return Verdict.DOUBT
    is_dialogue = block.share(SPOKEN) and block.share(SENTENCE) == 1
    if is_dialogue or (everyday and (not marked or block.share(QUANTITY) > 1 / 4)):
        return Verdict.STORY
    titles = block.label and not block.share(SENTENCE)
    return Verdict.DOUBT if titles or marked or block.share(MAY_REFER) else Verdict.STORY


def _judge_lines(block: Block, *, marked: bool) -> Verdict:
    """Closing lines without bullets are most often dialogue, a letter or a verse."""
    if block.share(SPOKEN):
        return Verdict.STORY
    if all(map(REFERENCE.match, block.entries)):
        return Verdict.DOUBT if block.inline and block.share(SENTENCE) else Verdict.SOURCES
    if not block.label:
        return Verdict.STORY
    hinted = HINTED.search(block.label)
    if block.share(REFERENCE) or (hinted and marked):
        return Verdict.DOUBT
    titles = not block.share(SENTENCE) and block.share(EVERYDAY) < 0.5
    signs = marked or hinted or block.share(MAY_REFER) or block.share(PARTED)
    return Verdict.DOUBT if titles and signs else Verdict.STORY
