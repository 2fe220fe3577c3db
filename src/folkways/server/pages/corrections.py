"""Hiding and correcting a document from the page that shows it."""

from typing import Annotated, Literal
from urllib.parse import parse_qsl, urlencode, urlsplit

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel

from folkways.server.pages.site import CHANGED, Site

LIST = "/corrections"


class Change(BaseModel):
    id: str
    action: Literal["hide", "correct", "restore"]
    text: str = ""
    at: str = ""
    """The ID of the element to come back to."""


def router(site: Site) -> APIRouter:
    routes, kb = APIRouter(), site.ws.kb

    @routes.post(LIST)
    def change(request: Request, change: Annotated[Change, Form()]) -> Response:
        match change.action:
            case "hide":
                kb.hide(change.id)
            case "correct":
                kb.correct(change.id, change.text)
            case "restore":
                kb.restore(change.id)
        return RedirectResponse(_back(request, change), 303)

    return routes


def _back(request: Request, change: Change) -> str:
    """The page that sent the form, on this server whatever the header says."""
    page = urlsplit(request.headers.get("referer", LIST))
    query = [pair for pair in parse_qsl(page.query) if pair[0] != CHANGED]
    path = "/" + page.path.lstrip("/\\")
    return f"{path}?{urlencode([*query, (CHANGED, change.id)])}#{change.at}"
