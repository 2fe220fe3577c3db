"""A model's Markdown as HTML that loads nothing, runs nothing, and links only to the web."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup, escape

from folkways.grounding.citations import MARK
from folkways.grounding.web.engine import is_web_address
from folkways.text import direction_of

NUMBER_IN_A_MARK = re.compile(r"[\[【]?\^?(\d+)[\]】]?")
HEADINGS_ABOVE = 2  # the page's own levels


class _Renderer(RendererHTML):
    def image(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        return str(escape(tokens[idx].content))

    def text(self, tokens: Sequence[Token], idx: int, _: Any, env: Any) -> str:
        """With each citation mark linked to its evidence, unless it is inside a link."""

        def link(number: re.Match[str]) -> str:
            if not (target := env["targets"].get(int(number[1]))):
                return number[0]
            return Markup('<a class="mark" href="#{}">{}</a>').format(target, number[0])

        def linked(mark: re.Match[str]) -> str:
            in_link = sum(token.nesting for token in tokens[:idx] if token.tag == "a")
            return mark[0] if in_link else NUMBER_IN_A_MARK.sub(link, mark[0])

        return MARK.sub(linked, str(escape(tokens[idx].content)))


# Without references, a closing "[1]: https://…" stays in sight, and cannot capture the marks.
_parser = MarkdownIt("js-default", {"breaks": True}, renderer_cls=_Renderer).disable("reference")
_parser.validateLink = is_web_address  # type: ignore[assignment]


def to_html(text: str, targets: Sequence[str] = ()) -> Markup:
    """The mark [1] leads to the element whose ID is the first of `targets`."""
    tokens = _parser.parse(text)
    for block in _blocks(tokens):
        words = (part.content for part in _inline(block) if part.type == "text")
        block[0].attrSet("dir", direction_of("".join(words)))
    for token in (*tokens, *_inline(tokens)):
        if token.type == "link_open":
            token.attrSet("rel", "noreferrer")
        elif token.type.startswith("heading"):
            token.tag = f"h{min(int(token.tag[1]) + HEADINGS_ABOVE, 6)}"
        elif style := token.attrs.pop("style", None):  # a column's, which the policy would refuse
            token.attrSet("class", str(style).removeprefix("text-align:"))
    env = {"targets": dict(enumerate(targets, 1))}
    return Markup(_parser.renderer.render(tokens, _parser.options, env))


def _blocks(tokens: Sequence[Token]) -> Iterator[Sequence[Token]]:
    """The tokens of each outermost paragraph, list, table and so on."""
    start = 0
    for end, token in enumerate(tokens, 1):
        if token.level == 0 and token.nesting <= 0:
            yield tokens[start:end]
            start = end


def _inline(tokens: Sequence[Token]) -> Iterator[Token]:
    return (child for token in tokens for child in token.children or ())
