"""The pages. Each is rendered whole on the server, and works without JavaScript."""

from fastapi import APIRouter

from folkways.server.pages import ask, corrections, cultures, explore, knowledge, runs, search
from folkways.server.pages.site import Site


def router(site: Site) -> APIRouter:
    routes = APIRouter()
    for part in (cultures, search, explore, ask, knowledge, corrections, runs):
        routes.include_router(part.router(site))
    return routes
