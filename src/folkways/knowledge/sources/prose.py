"""A folder of txt, Markdown and HTML, cut into passages and filed by what each is about."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import NamedTuple

from folkways.cultures import Culture
from folkways.cultures.languages import guess_language
from folkways.errors import InputError
from folkways.files.archives import Member
from folkways.files.encodings import text_of
from folkways.files.limits import MB
from folkways.knowledge.documents import Document
from folkways.knowledge.sources.markup import Page, html_page, markdown_page, plain_page
from folkways.knowledge.sources.passages import PASSAGE_WIDTH, ends_a_sentence, passages, width
from folkways.knowledge.sources.policies import rules_of
from folkways.knowledge.sources.source import SourceFiles, tidy
from folkways.text import storable

log = logging.getLogger(__name__)

MAX_TEXT_FILE = 50 * MB

_FORMATS = {
    ".txt": plain_page,
    **dict.fromkeys((".md", ".markdown"), markdown_page),
    **dict.fromkeys((".html", ".htm", ".xhtml"), html_page),
}
_CITATION = re.compile(
    r"\[(?:\^[\w-]+|(?:[a-z]+ )?\d+(?:[,–-] ?\d+)*|edit|update|specify|contradictory"
    r"|[a-z -]{2,30}(?:\?| needed| disputed)|要出典|來源請求|来源请求)\]"
    r"(?::\u200a[^\u200a\n]{1,30}\u200a)?"  # Wikipedia sets page numbers between hair spaces
    r"|(?<=\S)\[[a-z]\](?!\w)"
)
_FRAGMENT_WIDTH = 30  # narrower than this, text that is no sentence is a caption or a label
_ENOUGH_PASSAGES = 20  # to doubt a title by, or to trust a majority


class _Passage(NamedTuple):
    text: str
    cultures: Sequence[Culture]  # named in it or in its heading


def read_prose(files: SourceFiles) -> Iterator[Document]:
    seen: set[int] = set()
    for file in files.members():
        if file.among_others and file.suffix not in _FORMATS:
            files.skip("file that is not txt, md or html")
            continue
        if file.stream.seek(0, 2) > MAX_TEXT_FILE:
            raise InputError(
                f"{file.name} is over the limit of {MAX_TEXT_FILE // MB} MB. Split it."
            )
        text = text_of(file)
        if hash(text) in seen:
            files.skip("copy of another file")
            continue
        seen.add(hash(text))
        yield from _documents(_FORMATS.get(file.suffix, plain_page)(text), file, files)
    if not seen:
        raise InputError(f"{files.path} holds no txt, md or html file.")


def _documents(page: Page, file: Member, files: SourceFiles) -> Iterator[Document]:
    root = PurePosixPath(storable(files.path.as_posix()))
    is_below = file.among_others and file.path.is_relative_to(root)
    path = file.path.relative_to(root) if is_below else PurePosixPath(file.path.name)
    document = partial(
        Document,
        address=page.address if page.address.startswith("http") else path.as_posix(),
        topic=page.title or _words(path.stem),
    )
    if files.are_rules:
        for text, places in rules_of(page, page.title or _words(path.stem).title(), files):
            yield document(text=text, cultures=places, language=guess_language(text))
        return
    if not (cut := list(_passages(page, files))):
        files.skip("file with no prose")
    if files.culture:
        subject = [files.culture]
    else:
        title = f"{_words(path.with_suffix('').as_posix()).title()}. {page.title}"
        subject = _subject(files.cultures.find(title), cut, file.name)
    for passage in cut:
        yield document(
            text=passage.text,
            cultures=tuple(dict.fromkeys([*subject, *passage.cultures])),
            language=guess_language(passage.text),
        )


def _words(name: str) -> str:
    return re.sub(r"[_-]+", " ", name).replace("/", ", ")


def _passages(page: Page, files: SourceFiles) -> Iterator[_Passage]:
    for heading, paragraph in _paragraphs(page):
        if width(paragraph) < _FRAGMENT_WIDTH and not ends_a_sentence(paragraph):
            files.skip("fragment")
            continue
        named: Sequence[Culture] = []
        for text in passages(paragraph):
            if not files.culture:  # a passage that names none goes on about the last one's
                named = files.cultures.find(f"{heading}. {text}") or named
            yield _Passage(text, named)


def _paragraphs(page: Page) -> Iterator[tuple[str, str]]:
    """Each paragraph with its heading. Headings, lead-ins and list items join what follows them."""
    heading, held = "", ""
    for block in page.blocks:
        if not (text := tidy(_CITATION.sub("", block.text))):
            continue
        if block.level:
            if held not in ("", f"{heading}:"):
                yield heading, held
            heading, held = text.rstrip(":"), f"{text.rstrip(':')}:"
            continue
        held = _joined(held, text)
        stands_alone = width(text) > 2 * _FRAGMENT_WIDTH and text[-1] not in ":,;"
        if ends_a_sentence(text) or stands_alone or width(held) > PASSAGE_WIDTH // 2:
            yield heading, held
            held = ""
    if held not in ("", f"{heading}:"):
        yield heading, held


def _joined(held: str, text: str) -> str:
    if not held or held[-1] in ":,;":
        return f"{held} {text}".lstrip()
    is_label = ends_a_sentence(text) and "; " not in held  # as plain text shows a heading
    return f"{held}{': ' if is_label else '; '}{text}"


def _subject(titled: Sequence[Culture], cut: Sequence[_Passage], name: str) -> list[Culture]:
    """What a whole file is about: what its title says, or else what most of its passages name."""
    naming = [passage.cultures for passage in cut if passage.cultures]
    counts = Counter(
        code
        for cultures in naming
        for code in {code for one in cultures for code in (one.code, one.parent) if code}
    )
    mentions = max((counts[culture.code] for culture in titled), default=0)
    if titled and (len(naming) < _ENOUGH_PASSAGES or mentions >= len(naming) / 10):
        return list(titled)
    if titled:
        log.warning(
            "%s hardly mentions %s, so its passages are filed by what they say, not by its title.",
            name,
            titled[0].name,
        )
    named = dict.fromkeys(culture for cultures in naming for culture in cultures)
    leader = max(named, key=lambda culture: counts[culture.code], default=None)
    needed = len(naming) / 2 if len(naming) >= _ENOUGH_PASSAGES else len(naming)
    return [leader] if leader and counts[leader.code] >= needed else []
