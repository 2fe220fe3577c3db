"""What every page has in common."""

import json
from functools import lru_cache, partial
from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse

from folkways.cultures import Culture
from folkways.knowledge.corrections import Correction
from folkways.server.pages.atlas import Atlas
from folkways.server.pages.commands import Commands
from folkways.server.pages.links import culture_link, document_link, source_link
from folkways.server.rendering import environment, response
from folkways.server.service import Service
from folkways.text import direction_of

CHANGED = "changed"  # in an address: the ID of the document that was just hidden or corrected


class Site:
    """Every template is given `site`, and the filter `completed` for a message's commands."""

    def __init__(self, service: Service) -> None:
        self.service, self.ws = service, service.ws
        self.commands = Commands(service)
        self.templates = environment()
        self.templates.globals["site"] = self
        self.templates.filters.update(
            completed=self.commands.completed,
            culture_link=culture_link,
            direction_of=direction_of,
            document_link=document_link,
            quoted=partial(json.dumps, ensure_ascii=False),
            source_link=source_link,
        )
        self._atlas_at = lru_cache(maxsize=1)(lambda fingerprint: Atlas(self.ws.kb))

    @property
    def atlas(self) -> Atlas:
        return self._atlas_at(self.ws.kb.fingerprint())

    def is_defined(self, culture: Culture) -> bool:
        """Otherwise it is only a label on some documents, which commands do not take."""
        return self.ws.cultures.get(culture.code) is not None

    def page(
        self, request: Request, template: str, *, status: int = 200, **context: Any
    ) -> HTMLResponse:
        changed = request.query_params.get(CHANGED)
        context["changed"] = changed and self.correction(changed)
        return response(self.templates.get_template(template), status, context)

    def correction(self, id_: str) -> Correction | None:
        """As it stands now, which may be later than the search that found the document."""
        return self.ws.kb.corrections.get(id_)

    def held_back(self, id_: str) -> str:
        """What the stereotype screen finds in a document's corrected text, if anything."""
        return " ".join(one.detail for one in self.ws.policy.objections_to_correction(id_))
