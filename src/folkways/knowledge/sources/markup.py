"""The prose of a txt, Markdown or HTML file, as headings and paragraphs."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import dropwhile, groupby
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from bs4.element import PageElement, Tag

_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_BLOCKS = _HEADINGS | {
    *("address", "article", "blockquote", "body", "caption", "dd", "details", "div", "dl", "dt"),
    *("figcaption", "figure", "header", "hr", "li", "main", "ol", "p", "pre", "section"),
    *("summary", "table", "title", "tr", "ul"),
}
_CONTENT = {"html", "body", "main", "article"}
_TELLING = _HEADINGS | {"a", "article", "main", "pre", "title"}  # they change how text is taken
_FURNITURE_TAGS = {
    *("aside", "button", "dialog", "footer", "iframe", "math", "menu", "nav", "noscript"),
    *("rp", "rt", "script", "select", "style", "svg", "template", "textarea"),
}
_FURNITURE_NAMES = {  # as a role, a class or an id
    *("banner", "breadcrumb", "breadcrumbs", "catlinks", "complementary", "contentinfo"),
    *("cookie-banner", "cookie-notice", "footer", "hatnote", "mw-editsection", "nav", "navbar"),
    *("navbox", "navigation", "noprint", "reference", "references", "sidebar", "toc"),
}
_FRONT_MATTER = re.compile(r"\A(---|\+\+\+)\n(\w+ ?[:=].*?)\n\1\n", re.DOTALL)
_BULLET = re.compile(r"^[ \t]*(?:[-*•]|\d{1,2}[.)]) ", re.MULTILINE)
_CJK_LINE_BREAK = re.compile(r"(?<=[\u3000-\u9fff\uff00-\uffef])\n(?=[\u3000-\u9fff])")


class Block(NamedTuple):
    text: str
    level: int = 0
    """Of a heading, from 1."""
    depth: int = 0
    """How many lists it lies within. A table's rows lie one deeper than its header."""


@dataclass
class Page:
    title: str = ""
    address: str = ""
    blocks: list[Block] = field(default_factory=list)


def plain_page(text: str) -> Page:
    """A paragraph ends at an empty line or a bullet. Other line breaks may be mere wrapping."""
    blocks = []
    for paragraph in re.split(r"\n\s*\n", _BULLET.sub(r"\n\n\g<0>", text)):
        bullet = _BULLET.match(paragraph)
        depth = 1 + len(bullet[0]) - len(bullet[0].lstrip()) if bullet else 0
        blocks.append(Block(_CJK_LINE_BREAK.sub("", _BULLET.sub("", paragraph)), depth=depth))
    return Page(blocks=blocks)


def markdown_page(text: str) -> Page:
    from markdown_it import MarkdownIt

    title = None
    if front := _FRONT_MATTER.match(text):
        title, text = re.search(r"(?m)^title ?[:=](.*)", front[2]), text[front.end() :]
    # People indent quotations and verse, so only fenced code is taken for code.
    page = html_page(MarkdownIt().enable("table").disable("code").render(text))
    page.title = title[1].strip(" \"'") if title else page.title
    return page


def html_page(text: str) -> Page:
    from bs4 import BeautifulSoup

    with warnings.catch_warnings(action="ignore"):  # that the text looks like XML, or a file's name
        # Word's marked sections can make the parser raise.
        soup = BeautifulSoup(text.replace("<![", "<!"), "html.parser")
    canonical = soup.find("link", attrs={"rel": "canonical"})
    page = Page(address=str(canonical.get("href", "")) if canonical else "")
    for _, group in groupby(_spans(soup), bool):
        spans = [span for span in group if span]
        if not (text := _block_text(spans)):
            continue
        inside = spans[-1].inside
        if inside & {"title", "h1"}:
            page.title = page.title or text
        linked = sum(len(span.text.strip()) for span in spans if "a" in span.inside)
        is_menu = linked > 0.8 * sum(map(str.isalnum, text)) and text[-1] not in ".。"
        level = int(min(inside & _HEADINGS, default="h0")[1])
        if "title" not in inside and (level or not is_menu):
            page.blocks.append(Block(text, level, max(span.depth for span in spans)))
    return page


class _Span(NamedTuple):
    text: str
    inside: frozenset[str]  # the tags around it
    depth: int = 0
    is_cell_border: bool = False


def _spans(root: "Tag") -> Iterator[_Span | None]:
    """The text that a reader sees, in order, with None wherever a block begins or ends."""
    from bs4.element import NavigableString, Tag

    # A stack, since tags that are never closed nest deeper than Python can recurse.
    stack: list[tuple[PageElement | None, frozenset[str], int]] = [(root, frozenset(), 0)]
    while stack:
        node, inside, depth = stack.pop()
        if node is None:
            yield None
        elif type(node) is NavigableString:  # not a comment or a doctype
            yield _Span(str(node), inside, depth)
        elif isinstance(node, Tag):
            children = node.contents
            is_furniture = _is_furniture(node, inside)
            if node.name in _BLOCKS or (is_furniture and node.find(_BLOCKS)):
                yield None
                stack.append((None, inside, depth))
            if is_furniture:
                # HTML lets these end tags be left out, and the parser then nests the next one.
                is_open = node.name in ("p", "li")
                children = [*node.find_all(node.name, recursive=False)] if is_open else []
            elif node.name == "br":
                yield _Span(" ", inside)
            elif node.name in ("td", "th"):
                yield _Span(", ", inside, is_cell_border=True)
            inside |= {node.name} & _TELLING
            depth += node.name in ("ul", "ol", "td")
            stack.extend((child, inside, depth) for child in reversed(children))


def _block_text(spans: list[_Span]) -> str:
    shown = dropwhile(lambda span: span.is_cell_border or span.text.isspace(), spans)
    return _CJK_LINE_BREAK.sub("", "".join(span.text for span in shown)).strip()


def _is_furniture(tag: "Tag", inside: frozenset[str]) -> bool:
    if tag.name in _CONTENT:
        return False
    names = " ".join(
        name for key in ("role", "class", "id") for name in tag.get_attribute_list(key)
    )
    return (
        tag.name in _FURNITURE_TAGS
        or (tag.name == "header" and not inside & {"main", "article"})
        or (tag.name == "code" and "pre" in inside)
        or tag.has_attr("hidden")
        or "display:none" in str(tag.get("style", "")).replace(" ", "")
        or not _FURNITURE_NAMES.isdisjoint(names.lower().split())
    )
