"""The application put together, how it answers errors, and the server that runs it."""

import logging
import socket
from functools import lru_cache
from importlib.metadata import version
from typing import Any

import uvicorn
from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse
from starlette.staticfiles import StaticFiles

from jobnet.client import Client
from jobnet.errors import BrokerError, InputError, JobnetError, NotFound
from jobnet_manager.ui.timeline import STYLESHEET
from jobnet_manager.ui.web import gate, metrics, pages, routes
from jobnet_manager.ui.web.api import hosts, planning, runs, schedules, upkeep
from jobnet_manager.ui.web.api.common import SCHEMAS, refuse_repeated_parameters, refuse_unknown_parameters
from jobnet_manager.ui.web.rendering import FOLDER, framed, render_part, wants_a_page
from jobnet_manager.ui.web.sharing import SharedRenderings
from jobnet_manager.ui.web.tokens import Tokens

_MOST_BODY_BYTES = 64 * 1024
_PLANS_KEPT = 24
_STATUSES = {NotFound: 404, InputError: 400, BrokerError: 503, JobnetError: 502}


def serve(client: Client, tokens: Tokens, listener: socket.socket) -> None:
    """Serve the page until stopped. The server starts even while the broker is away."""
    logging.getLogger("uvicorn").setLevel(logging.ERROR)
    config = uvicorn.Config(
        gate.Gate(create_app(client, tokens), tokens),
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=2,
    )
    uvicorn.Server(config).run([listener])


def create_app(client: Client, tokens: Tokens) -> FastAPI:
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
    app.state.client, app.state.tokens, app.state.shared = client, tokens, SharedRenderings()
    # A client remembers the plan of the last run that it read, so the pages about each run get their own.
    app.state.client_for = lru_cache(_PLANS_KEPT)(lambda run: client.acting_as(client.by))
    for module in (runs, hosts, schedules, planning, upkeep):
        app.include_router(module.router, dependencies=[Depends(refuse_unknown_parameters)])
    for router in (metrics.router, gate.router, *routes.routers(), pages.router):
        app.include_router(router, dependencies=[Depends(refuse_repeated_parameters)])

    @app.get("/healthz", tags=["monitoring"], response_class=PlainTextResponse, openapi_extra={"security": []})
    async def health() -> str:
        """Whether this server is up, whatever the broker's state. It needs no token."""
        return "ok\n"

    app.add_route("/static/timeline.css", lambda request: FileResponse(STYLESHEET))
    app.mount("/static", StaticFiles(directory=FOLDER / "static"))
    for kind in (JobnetError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _answer_error)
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


async def _answer_error(request: Request, error: Exception) -> Response:
    status, message = _explain(error)
    if request.state.visitor and wants_a_page(request):
        return framed(request, render_part("error.html", {"status": status, "message": message}), status)
    return JSONResponse({"detail": message}, status, getattr(error, "headers", None))


def _explain(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, RequestValidationError):
        if isinstance(error.body, bytes):
            return 400, "Send the body as JSON, with `Content-Type: application/json`."
        return 400, " ".join(f"{'.'.join(map(str, one['loc']))}: {one['msg']}." for one in error.errors()[:10])
    return next(status for kind, status in _STATUSES.items() if isinstance(error, kind)), str(error)
