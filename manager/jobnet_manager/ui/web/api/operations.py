"""The one route by which the command line and `Client(server=...)` call operations. `wire.py` has its protocol."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from functools import cache
from operator import attrgetter

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, HTTPException, Request, Response
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from jobnet.client import Client
from jobnet.client.remote import wire
from jobnet.errors import BrokerError, InputError, JobnetError
from jobnet.model.access import Role
from jobnet.text import format_bytes, quoted
from jobnet_manager.ui.web.api.common import CallersClient, require_the_token

router = APIRouter(prefix=wire.ROUTE, tags=["clients"])
_THREADS_FOR_EACH_OPERATION = 64
_MOST_BYTES_WITH_NO_JOBNET = 8 * 1024 * 1024
_BATCH_BYTES, _BATCH_S = 256 * 1024, 0.1
_UNBUFFERED = {"X-Accel-Buffering": "no"}
"""For nginx, which would hold heartbeats back."""
_DONE = wire.write_line(wire.Line(done=True))


@router.post("/{group}/{name}", max_body_size=wire.MOST_BODY_BYTES)
async def call_operation(request: Request, client: CallersClient, group: str, name: str) -> Response:
    """For jobnet's own command line and Python client. It changes between releases, so scripts use the other routes."""
    require_the_token(request)
    wire.require_same_release(request.headers.get(wire.RELEASE_HEADER, wire.this_release()))
    operation = wire.find_operation(f"{group}.{name}")
    batches = _batches(_perform(client, operation, await _body(request, client)))
    first = _next_batch(operation, batches)
    try:
        await asyncio.wait([first], timeout=wire.HEARTBEAT_S)
    except asyncio.CancelledError:
        raise HTTPException(503, "It is stopping.") from None
    if first.done() and first.result().endswith(_DONE):  # This raises an early error, which so gets its own status.
        return Response(first.result(), media_type=wire.MEDIA_TYPE)
    return _Reply(_stream(client, operation, batches, first), headers=_UNBUFFERED, media_type=wire.MEDIA_TYPE)


class _Reply(StreamingResponse):
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with suppress(asyncio.CancelledError):  # The server is stopping. The client sees that the last line is missing.
            await super().__call__(scope, receive, send)


async def _body(request: Request, client: Client) -> bytes:
    """Only those who may send jobnets can make the server hold as much as a folder of them takes."""
    is_deployer, body = client.operations.caller.role.includes(Role.DEPLOYER), bytearray()
    async for chunk in request.stream():
        body += chunk
        if not is_deployer and len(body) > _MOST_BYTES_WITH_NO_JOBNET:
            raise HTTPException(413, f"This token may send {format_bytes(_MOST_BYTES_WITH_NO_JOBNET)} at once.")
    return bytes(body)


def _perform(client: Client, operation: wire.Operation, body: bytes) -> Iterator[bytes]:
    """A line for each value. A fault of ours becomes a `JobnetError`, or the client would wait and ask for ever."""
    arguments = operation.decode_arguments(body)
    try:
        result = attrgetter(operation.name)(client.operations)(**arguments)
        for value in result if operation.is_stream else [result]:
            yield wire.write_line(wire.Line(value))
    except JobnetError:
        raise
    except UnicodeEncodeError as error:
        raise InputError(f"An argument has {quoted(error.object[error.start])}, which is not UTF-8.") from None
    except Exception:
        logging.getLogger("uvicorn.error").exception("%s failed.", operation.name)
        doubt = wire.IN_DOUBT if operation.changes else ""
        raise JobnetError(f"The server failed in {operation.name}. Its log says why.{doubt}") from None


def _batches(lines: Iterator[bytes]) -> Iterator[bytes]:
    """The lines, joined so that small ones do not each cost a turn in a thread. The last batch ends with `_DONE`."""
    batch, began = bytearray(), None
    for line in lines:
        batch += line
        began = began or time.monotonic()
        if len(batch) > _BATCH_BYTES or time.monotonic() > began + _BATCH_S:
            yield bytes(batch)
            batch, began = bytearray(), None
    yield bytes(batch) + _DONE


def _next_batch(operation: wire.Operation, batches: Iterator[bytes]) -> asyncio.Task[bytes]:
    """It is empty after the last. A thread is held only meanwhile, and not while a slow client reads."""
    work = to_thread.run_sync(next, batches, b"", abandon_on_cancel=True, limiter=_threads(operation.name))
    return asyncio.create_task(work)


@cache
def _threads(operation: str) -> CapacityLimiter:
    """Each operation has its own, so that those which wait, as for a run's end, hold up no other and no page."""
    return CapacityLimiter(_THREADS_FOR_EACH_OPERATION)


async def _stream(
    client: Client, operation: wire.Operation, batches: Iterator[bytes], coming: asyncio.Task[bytes]
) -> AsyncIterator[bytes]:
    try:
        while not coming.done() or coming.result():
            if coming.done():
                yield coming.result()
                coming = _next_batch(operation, batches)
            else:
                yield (
                    await to_thread.run_sync(_heartbeat, client, abandon_on_cancel=True) if operation.changes else b"\n"
                )
            await asyncio.wait([coming], timeout=wire.HEARTBEAT_S)
    except JobnetError as error:
        yield wire.write_line(wire.Line(error=wire.error_name(error), detail=str(error)))
    finally:
        coming.cancel()


def _heartbeat(client: Client) -> bytes:
    """An order that awaits its answer also waits for the broker, which its caller should hear of."""
    try:
        client.operations.cluster.time()
    except BrokerError as error:
        return wire.write_line(wire.Line(away=str(error)))
    return b"\n"
