"""What every page has in common."""

from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse

from folkways.knowledge.corrections import Correction
from folkways.server.pages.commands import Commands
from folkways.server.rendering import environment, response
from folkways.server.service import Service

CHANGED = "changed"  # in an address: the ID of the document that was just hidden or corrected


class Site:
    """Every template is given `site`, and the filter `completed` for a message's commands."""

    def __init__(self, service: Service) -> None:
        self.service, self.ws = service, service.ws
        self.commands = Commands(service)
        self.templates = environment()
        self.templates.globals["site"] = self
        self.templates.filters["completed"] = self.commands.completed

    def page(
        self, request: Request, template: str, *, status: int = 200, **context: Any
    ) -> HTMLResponse:
        changed = request.query_params.get(CHANGED)
        context["changed"] = changed and self.correction(changed)
        return response(self.templates.get_template(template), status, context)

    def correction(self, id_: str) -> Correction | None:
        """As it stands now, which may be later than the search that found the document."""
        return self.ws.kb.corrections.get(id_)
