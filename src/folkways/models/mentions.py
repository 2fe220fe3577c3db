"""Where a reply names an option, by its label or by its text."""

import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache

import regex

from folkways.resources import toml_resource

REACH = 100
"""How many characters to either side of a mention can bear on its meaning."""
MOST_MENTIONS = 300
"""A runaway reply is judged by this many mentions at each of its ends."""

# A letter or digit of a script that puts spaces between words.
LETTER = r"[[\p{L}\p{M}\p{N}]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}ー]]"
EDGE = rf"(?:(?<!{LETTER})|(?!{LETTER}))"
IGNORED = regex.compile(r"[\u0300-\u036f\u064b-\u065f\u0640\p{Cf}]")
ESCAPE = regex.compile(r"\\u([0-9a-fA-F]{4})")
MARKUP = regex.compile(r"(?:</?(?:b|i|p|em|strong)>|[ *$`\"“”«»()\[\]{}<>「」【】#\\]|\B'|'\B)+")
PLAIN_FORMS = {"’": "'", "‘": "'", "_": " ", "。": ".", "،": ",", "、": ",", "؟": "?", "\r": "\n"}


@dataclass(frozen=True)
class OptionMention:
    start: int
    end: int
    keys: frozenset[str]
    """The options it may name. Two options can have the same text."""
    is_label: bool


def fold(text: str) -> str:
    """Text without accents, wide forms, other scripts' digits and runs of spaces. Case is kept."""
    text = ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)
    return str(regex.sub(" {2,}", " ", "".join(map(_fold_character, text))))


@lru_cache(maxsize=8192)
def _fold_character(character: str) -> str:
    # One at a time, because normalising a long run of combining marks takes quadratic time.
    if character.isdecimal():
        return str(int(character))
    if character.isspace() and character not in "\r\n":
        return " "
    bare = IGNORED.sub("", unicodedata.normalize("NFKD", character))
    return PLAIN_FORMS.get(character) or unicodedata.normalize("NFC", bare)


@cache
def pattern(template: str) -> regex.Pattern[str]:
    """A regular expression in which `<name>` stands for any entry of that list of words."""
    words = toml_resource("choice_words.toml")

    def any_of(name: regex.Match[str]) -> str:
        return f"(?:{EDGE}(?:{fold('|'.join(words[name[1]]))}){EDGE})"

    return regex.compile(regex.sub(r"(?<!P)<(\w+)>", any_of, template), regex.V1)


def says(template: str, text: str) -> bool:
    return pattern(template).search(text) is not None


def plain(text: str) -> str:
    """Lower-case words and punctuation, without brackets, quotes and emphasis."""
    return str(MARKUP.sub(" ", text)).strip(" ").lower()


def before(text: str, position: int) -> str:
    return ("…" if position > REACH else "") + plain(text[max(position - REACH, 0) : position])


def after(text: str, position: int) -> str:
    return plain(text[position : position + REACH])


def find_mentions(text: str, options: Mapping[str, str]) -> list[OptionMention]:
    """The mentions in folded text, in order. Of two that overlap, the longer one counts."""
    found = [*_labels(text, tuple(options)), *_texts(text, options)]
    found.sort(key=lambda each: (each.start, -each.end, each.keys.isdisjoint(options)))
    del found[MOST_MENTIONS:-MOST_MENTIONS]
    mentions: list[OptionMention] = []
    for mention in found:
        if mentions and mention.start < mentions[-1].end:
            continue
        if not _is_ordinary_word(text, mention):
            mentions.append(mention)
    return mentions


def _labels(text: str, keys: tuple[str, ...]) -> Iterator[OptionMention]:
    spellings, finder = _spellings(keys)
    for match in finder.finditer(text) if any(spellings) else ():
        yield OptionMention(match.start(), match.end(), spellings[match[0]], is_label=True)


@lru_cache(maxsize=64)
def _spellings(keys: tuple[str, ...]) -> tuple[dict[str, frozenset[str]], regex.Pattern[str]]:
    # Labels beyond the last option are found too, so that "D or E" is not read as "D".
    beyond = "ABCDEFGH" if "A" in keys else "123456789" if "1" in keys else ""
    names = {label: label for label in beyond}
    for key in keys:
        letters = toml_resource("choice_words.toml")["letters"].get(key.upper(), [])
        names |= {fold(name): key for name in (key.lower(), key.upper(), *letters)}
    names |= {fold(key): key for key in keys}
    finder = regex.compile(
        rf"(?<!{LETTER}'?|\b\w[.\-]|\d[,:]|\?)\L<names>(?!'?{LETTER}|-\w|\.\w\b|[,:]\d\d|[%?]\?|%)",
        regex.V1,
        names=[name for name in names if name],
    )
    return {name: frozenset([key]) for name, key in names.items()}, finder


def _texts(text: str, options: Mapping[str, str]) -> Iterator[OptionMention]:
    owners: dict[str, set[str]] = {}
    for key, option in options.items():
        owners.setdefault(fold(option).lower().strip(" \n.!"), set()).add(key)
    owners.pop("", None)
    lowered = text.lower()
    starts = pattern(rf"(?<!\d[.,:])(?:{EDGE}|(?<=\bو))")
    ends = pattern(rf"(?:(?<=[a-z]{{3}})e?s)?{EDGE}(?!(?<=\d)[.,:]\d)")
    for option, keys in owners.items():
        start, named = lowered.find(option), frozenset(keys)
        while start >= 0:
            if starts.match(lowered, start) and (end := ends.match(lowered, start + len(option))):
                yield OptionMention(start, end.end(), named, is_label=False)
            start = lowered.find(option, start + len(option))


def _is_ordinary_word(text: str, mention: OptionMention) -> bool:
    """Whether this is the "A" of "A fruit", the "no" of "no idea" or the "C" of "vitamin C"."""
    word = text[mention.start : mention.end]
    left = text[max(mention.start - REACH, 0) : mention.start].lower()
    right = text[mention.end : mention.end + REACH].lower()
    if mention.is_label and not word.isalnum():
        return not says(r"(?r)(?:^|[\n:(\[{]|(?:<cues>|<fillers>|<joiners>) )[ *\"'`]*\Z", left)
    if mention.is_label and says(r"(?r)<namers> ?\Z", left):
        return True
    if mention.is_label and word.isdecimal() and says(r"(?r)(?:\ban? |\p{Sc} ?)\Z", left):
        return True  # an amount: "a 2", "$3"
    if mention.is_label and regex.match(r"\p{Han}|\p{Thai}", word):
        return says(r"^\w", right)
    if mention.is_label:
        everyday = says("^<everyday>$", word.lower()) or not word.isascii() or word.islower()
    else:
        # "3 days" names the option "3", though it does not name the third option.
        everyday = says("^<everyday>$", word.lower()) and not word.isdecimal()
    return everyday and says(rf"^(?:-| [*\"']*)(?!<followers>){LETTER}", right)
