"""The application put together, and the server that runs it."""

import logging
import socket
import ssl
from functools import lru_cache
from importlib.metadata import version
from typing import Any

import uvicorn
from fastapi import Depends, FastAPI
from starlette.responses import FileResponse, PlainTextResponse
from starlette.staticfiles import StaticFiles

from jobnet.client import Client
from jobnet.model.access import Caller
from jobnet_manager.ui.timeline import STYLESHEET
from jobnet_manager.ui.web import error_answers, metrics, routes, signing_in
from jobnet_manager.ui.web.api import audit, hosts, operations, planning, runs, schedules, tokens, upkeep
from jobnet_manager.ui.web.api.common import SCHEMAS, refuse_repeated_parameters, refuse_unknown_parameters
from jobnet_manager.ui.web.gate import Gate
from jobnet_manager.ui.web.rendering import FOLDER
from jobnet_manager.ui.web.sharing import SharedRenderings
from jobnet_manager.ui.web.visitors import Visitors
from jobnet_manager.ui.web.words import RewordedAnswers

_MOST_BODY_BYTES = 64 * 1024
_PLANS_KEPT = 24


def serve(client: Client, visitors: Visitors, listener: socket.socket, tls: ssl.SSLContext | None) -> None:
    """Serve the page until stopped. The server starts even while the broker is away."""
    logging.getLogger("uvicorn").setLevel(logging.ERROR)
    config = uvicorn.Config(
        Gate(RewordedAnswers(create_app(client)), visitors),
        ssl_context_factory=(lambda *_: tls) if tls else None,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=2,
    )
    uvicorn.Server(config).run([listener])


def create_app(client: Client) -> FastAPI:
    """The routes and pages. They check no token themselves, so they must be served behind a `Gate`."""
    app = FastAPI(
        title="jobnet",
        version=version("jobnet"),
        description='Errors are `{"detail": "…"}`: 400 for bad input, 404 for an unknown name, 503 with no broker.',
        docs_url=None,
        redoc_url=None,
        max_body_size=_MOST_BODY_BYTES,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.client, app.state.shared = client, SharedRenderings()
    # A client remembers the plan of the last run that it read, so the pages about each run get their own.
    app.state.client_for = lru_cache(_PLANS_KEPT)(lambda run, sight: client.acting_as(Caller("web", *sight)))
    for module in (runs, hosts, schedules, planning, upkeep, tokens, audit, operations):
        app.include_router(module.router, dependencies=[Depends(refuse_unknown_parameters)])
    for router in (metrics.router, signing_in.router, *routes.routers()):
        app.include_router(router, dependencies=[Depends(refuse_repeated_parameters)])

    @app.get("/healthz", tags=["monitoring"], response_class=PlainTextResponse, openapi_extra={"security": []})
    async def health() -> str:
        """Whether this server is up, whatever the broker's state. It needs no token."""
        return "ok\n"

    app.add_route("/static/timeline.css", lambda request: FileResponse(STYLESHEET))
    app.mount("/static", StaticFiles(directory=FOLDER / "static"))
    for kind in error_answers.KINDS:
        app.add_exception_handler(kind, error_answers.answer_error)
    _describe(app)
    return app


def _describe(app: FastAPI) -> None:
    """Complete the OpenAPI document, and note from it which query parameters each route takes, and which repeat."""
    document = app.openapi()
    document["components"]["schemas"] |= SCHEMAS
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"token": []}]
    app.state.parameters = {}
    for operation in (operation for path in document["paths"].values() for operation in path.values()):
        operation["responses"].pop("422", None)
        asked = [parameter for parameter in operation.get("parameters", ()) if parameter["in"] == "query"]
        app.state.parameters[operation["operationId"]] = {own["name"]: _is_list(own["schema"]) for own in asked}


def _is_list(schema: dict[str, Any]) -> bool:
    return any(choice.get("type") == "array" for choice in schema.get("anyOf", [schema]))
