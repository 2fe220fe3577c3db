"""The pages. Each is rendered whole on the server, and works without JavaScript."""

from fastapi import APIRouter

from folkways.server.pages import ask, corrections, explore, knowledge, runs
from folkways.server.pages.site import Site


def router(site: Site) -> APIRouter:
    routes = APIRouter()
    for part in (explore, ask, knowledge, corrections, runs):
        routes.include_router(part.router(site))
    return routes
