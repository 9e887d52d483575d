"""What the routes share: a client that knows who calls, jobnets as request bodies, and described answers."""

from collections import Counter
from typing import Annotated, Any

import msgspec
from fastapi import Depends, HTTPException, Query, Request, Response
from pydantic import BaseModel, ConfigDict
from starlette.concurrency import run_in_threadpool

from jobnet.client import Client
from jobnet.errors import InputError
from jobnet.files.compiler import Jobnet, parse_jobnet
from jobnet.text import quoted
from jobnet_manager.ui.assignments import variables

MOST_FILE_BYTES = 32 * 1024 * 1024
SCHEMAS: dict[str, Any] = {}
"""Of every type that a route answers with, for the OpenAPI document."""
Assignments = Annotated[list[str] | None, Query(alias="set", description="NAME=VALUE, for one of `vars`.")]
Project = Annotated[
    str | None, Query(description="Default: a stored name keeps its project, and others get `default`.")
]


class Body(BaseModel):
    """A misspelt key is refused: dropping `path` would turn the kill of a job into that of its run."""

    model_config = ConfigDict(extra="forbid", strict=True)


class Outcome(msgspec.Struct):
    message: str


class Json(Response):
    media_type = "application/json"

    def render(self, content: object) -> bytes:
        return msgspec.json.encode(content)


def answers(kind: Any) -> dict[str, Any]:
    """The options of a route that answers with this type. FastAPI cannot describe msgspec's types itself."""
    [schema], named = msgspec.json.schema_components([kind], ref_template="#/components/schemas/{name}")
    SCHEMAS.update(named)
    return {"response_model": None, "responses": {200: {"content": {"application/json": {"schema": schema}}}}}


def takes_a_jobnet() -> dict[str, Any]:
    """The options of a route whose body is a jobnet file."""
    content = {"application/yaml": {"schema": {"type": "string"}}, "application/json": {"schema": {"type": "object"}}}
    return {"max_body_size": MOST_FILE_BYTES, "openapi_extra": {"requestBody": {"required": True, "content": content}}}


async def _caller(request: Request) -> Client:
    client: Client = request.app.state.client
    return client.acting_as(request.state.visitor.caller)


def require_the_token(request: Request) -> None:
    """A browser sends its cookie to every port of this machine, so a cookie must not be enough to run new commands."""
    if request.state.visitor.proof:
        raise HTTPException(403, "Sending a jobnet needs the token itself, as `Authorization: Bearer TOKEN`.")


async def _posted_jobnet(
    request: Request,
    name: Annotated[str, Query(pattern="^[^/]+$", description="Stands for the file's name.")] = "unnamed",
    assignments: Assignments = None,
) -> Jobnet:
    require_the_token(request)
    ending = "json" if "json" in request.headers.get("Content-Type", "").lower() else "yaml"
    values = variables(assignments, "`set`")
    return await run_in_threadpool(parse_jobnet, await request.body(), f"{name}.{ending}", values)


async def refuse_unknown_parameters(request: Request) -> None:
    """`kill?path=job` must not kill the whole run, nor `?dat=…` start one for today."""
    known: dict[str, bool] = request.app.state.parameters[request.scope["route"].name]
    for name in request.query_params.keys() - known.keys():
        takes = f"It takes {', '.join(sorted(known))}." if known else "It takes none."
        raise InputError(f"This route has no query parameter {quoted(name)}. {takes} See /openapi.json.")
    _refuse_repeats(request, [name for name, is_list in known.items() if is_list])


async def refuse_repeated_parameters(request: Request) -> None:
    """For pages, none of which takes a list."""
    _refuse_repeats(request, [])


def _refuse_repeats(request: Request, lists: list[str]) -> None:
    """Left to itself, FastAPI keeps the last value and says nothing."""
    for name, times in Counter(name for name, _ in request.query_params.multi_items()).items():
        if times > 1 and name not in lists:
            raise InputError(f"{quoted(name)} is in the query {times} times, but takes one value. Give it once.")


CallersClient = Annotated[Client, Depends(_caller)]
PostedJobnet = Annotated[Jobnet, Depends(_posted_jobnet)]
