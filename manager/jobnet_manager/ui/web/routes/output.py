"""What the output on a job's page asks for: excerpts, searches and the download."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response

from jobnet.client.job_output import JobOutput
from jobnet_manager.ui.web.api.common import Json
from jobnet_manager.ui.web.api.downloads import download_of
from jobnet_manager.ui.web.live import client_about
from jobnet_manager.ui.web.output import excerpts
from jobnet_manager.ui.web.output.search import LONGEST_QUERY, search

router = APIRouter(prefix="/runs/{id}/output", include_in_schema=False)
_OFFSET = Query(ge=0, lt=2**62)


def _output(request: Request, id: str, path: str, attempt: int | None = None) -> JobOutput:
    return JobOutput(client_about(request, id).operations, id, path, attempt)


Output = Annotated[JobOutput, Depends(_output)]


@router.get("")
def excerpt(
    output: Output, after: Annotated[int | None, _OFFSET] = None, before: Annotated[int | None, _OFFSET] = None
) -> Json:
    if after is not None:
        return Json(excerpts.following(output, after))
    return Json(excerpts.last(output) if before is None else excerpts.preceding(output, before))


@router.get("/search")
def matches(
    output: Output,
    text: Annotated[str, Query(min_length=1, max_length=LONGEST_QUERY)],
    after: Annotated[int, _OFFSET] = 0,
) -> Json:
    return Json(search(output, text, after))


@router.get("/download")
def download(output: Output) -> Response:
    """Unlike the API, this never gives the stored tail: a browser would save it as if it were the whole."""
    return download_of(output, 0, excerpts.required_piece(output, 0))
