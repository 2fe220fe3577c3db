"""Hiding and correcting a document from the page that shows it."""

from typing import Annotated, Literal
from urllib.parse import parse_qsl, quote, urlencode

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel

from folkways.errors import InputError
from folkways.knowledge.corrections import ID
from folkways.server.failures import Failure
from folkways.server.pages.site import CHANGED, Site

LIST = "/corrections"


class Change(BaseModel):
    id: str
    action: Literal["hide", "correct", "restore"]
    text: str = ""
    at: str = ""
    """The ID of the element to come back to, if not the document's."""
    back: str = ""
    """The page to come back to, if not the one that sent this."""


def router(site: Site) -> APIRouter:
    routes, kb = APIRouter(), site.ws.kb

    @routes.get(LIST)
    def corrections(request: Request) -> Response:
        return site.page(request, "corrections.html", corrections=kb.corrections.list()[::-1])

    @routes.get("/documents/{id_}")
    def document(request: Request, id_: str) -> Response:
        """For a page that cannot hold the form itself, as a run's report cannot."""
        if not (originals := kb.overlay.originals(id_) if ID.fullmatch(id_) else []):
            raise Failure(404, f"The knowledge base has no document {id_!r:.40} now.")
        return site.page(request, "document.html", document=originals[0])

    @routes.post(LIST)
    def change(request: Request, change: Annotated[Change, Form()]) -> Response:
        change.back = change.back or request.headers.get("referer", LIST)
        try:
            if change.action == "hide":
                kb.hide(change.id)
            elif change.action == "correct":
                kb.correct(change.id, change.text)
            elif site.correction(change.id):  # another tab may have restored it
                kb.restore(change.id)
        except InputError as error:
            return site.page(request, "refused.html", status=400, change=change, problem=str(error))
        return RedirectResponse(_after(change), 303)

    return routes


def _after(change: Change) -> str:
    """The page that it was made on: one of this server's, whatever the request says."""
    address, _, query = change.back.partition("#")[0].partition("?")
    path = address.split("/", 3)[-1] if "://" in address else address
    kept = [pair for pair in parse_qsl(query) if pair[0] != CHANGED]
    query = urlencode([*kept, (CHANGED, change.id)])
    return f"/{quote(path.lstrip('/'), safe='/%')}?{query}#{quote(change.at or change.id)}"
