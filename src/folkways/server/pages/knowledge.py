from fastapi import APIRouter

from folkways.server.pages.site import Site


def router(site: Site) -> APIRouter:
    return APIRouter()
