"""Sending a job's output as it comes from its host."""

from starlette.responses import StreamingResponse
from starlette.types import Send

from jobnet.client import Piece
from jobnet.client.job_output import JobOutput
from jobnet.errors import JobnetError
from jobnet.log import log


def download_of(output: JobOutput, offset: int, first: Piece) -> StreamingResponse:
    """From the offset on. `first` is the host's piece for that offset."""
    if first.left_out:
        headers = {"Jobnet-Output-Left-Out": str(first.left_out), "Jobnet-Output-Size": str(first.size)}
    else:
        headers = {"Content-Length": str(max(0, (first.size or 0) - offset))}
    return _Download(output.download(offset, first), 200, headers, "text/plain")


class _Download(StreamingResponse):
    """On an error the connection closes before the answer is complete, which tells the reader."""

    async def stream_response(self, send: Send) -> None:
        try:
            await super().stream_response(send)
        except JobnetError as error:
            log.warning("A download broke off. %s", error)
