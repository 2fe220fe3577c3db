"""Turning values into responses, in which every text stays text."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from babel import Locale, UnknownLocaleError
from fastapi import Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from folkways.cultures.languages import language_name
from folkways.grounding.web.engine import is_web_address
from folkways.models.replies import well_formed
from folkways.server.failures import Failure, speaks_anthropic

STATIC = Path(__file__).parent / "static"
RATERS = "/rate/"
FOR_PROGRAMS = ("/v1/", "/api/")


def direction(language: str) -> str:
    """`rtl` or `ltr`."""
    with suppress(UnknownLocaleError, ValueError):
        return Locale.parse(language, sep="-").text_direction
    return "ltr"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def environment() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        counted=counted, direction=direction, language_name=language_name, thousands="{:,}".format
    )
    templates.tests["web_address"] = is_web_address
    return templates


_templates = environment()


def render(template: str, *, status: int = 200, **context: Any) -> HTMLResponse:
    """A page that stands apart from the site, as a rater's does."""
    return response(_templates.get_template(template), status, context)


def response(template: Template, status: int, context: Mapping[str, Any]) -> HTMLResponse:
    return HTMLResponse(well_formed(template.render(context)), status)


def bare_error(request: Request, failure: Failure) -> Response:
    """An error that needs no stylesheet, for a client that may not be let in to fetch one."""
    if is_for_a_browser(request):
        return PlainTextResponse(well_formed(failure.detail), failure.status_code, failure.headers)
    body = json.dumps(failure.anthropic_body if speaks_anthropic(request) else failure.body)
    return Response(body, failure.status_code, failure.headers, "application/json")


def is_for_a_browser(request: Request) -> bool:
    wants_html = "text/html" in request.headers.get("accept", "")
    return wants_html and not request.scope["path"].startswith(FOR_PROGRAMS)
