"""The pages' addresses. Each module here has a `router`, and is served because it is here."""

from importlib import import_module
from pkgutil import iter_modules

from fastapi import APIRouter


def routers() -> list[APIRouter]:
    return [import_module(f"{__name__}.{module.name}").router for module in iter_modules(__path__)]
