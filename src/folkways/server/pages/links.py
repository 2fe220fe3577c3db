"""Where on the site a culture, a source or a document is shown."""

from urllib.parse import quote, urlencode

from folkways.cultures import Culture
from folkways.knowledge.documents import WEB, Document
from folkways.server.pages.atlas import is_guide


def culture_link(culture: Culture) -> str:
    return f"/cultures/{quote(culture.code)}"


def source_link(source: str, culture: Culture | None = None, **more: object) -> str:
    return _link("/source", name=source, culture=culture and culture.code, **more)


def document_link(document: Document) -> str | None:
    """The page that has it among its neighbours, and marks it. A web passage has none."""
    culture = next(iter(document.cultures), None)
    if document.kind == WEB:
        return None
    if (graph := document.source.removeprefix("graph:")) != document.source:
        return _link("/explore", graph=graph, subtopic=document.topic, at=document.id)
    if culture and is_guide(document.source):
        return f"{culture_link(culture)}#{document.id}"
    return f"{source_link(document.source, culture, at=document.id)}#{document.id}"


def _link(path: str, **query: object) -> str:
    return f"{path}?{urlencode({name: value for name, value in query.items() if value})}"
