"""How errors are answered: with a page, or with JSON."""

from collections.abc import Mapping
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from jobnet.client.remote.wire import ERROR_HEADER, error_name
from jobnet.errors import BrokerError, Forbidden, InputError, JobnetError, NotFound, Outdated
from jobnet.text import quoted
from jobnet_manager.ui.web.rendering import framed, render_part, wants_a_page

KINDS = JobnetError, HTTPException, RequestValidationError
_STATUSES = {NotFound: 404, Outdated: 409, InputError: 400, Forbidden: 403, BrokerError: 503, JobnetError: 502}


async def answer_error(request: Request, error: Exception) -> Response:
    is_for_a_person = wants_a_page(request) or bool(request.state.visitor and request.state.visitor.proof)
    headers = {ERROR_HEADER: error_name(error)} if isinstance(error, JobnetError) else getattr(error, "headers", None)
    return error_answer(request, *_explain(error, is_for_a_person), headers)


def error_answer(request: Request, status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    if wants_a_page(request):
        return framed(request, render_part("error.html", {"status": status, "message": message}), status)
    return JSONResponse({"detail": message}, status, headers)


def _explain(error: Exception, is_for_a_person: bool) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        is_unrouted = is_for_a_person and error.detail == "Not Found"
        return error.status_code, "There is no page at this address." if is_unrouted else error.detail
    if isinstance(error, RequestValidationError):
        if isinstance(error.body, bytes):
            return 400, "Send the body as JSON, with `Content-Type: application/json`."
        return 400, " ".join(map(_to_a_person if is_for_a_person else _to_a_program, error.errors()[:10]))
    return next(status for kind, status in _STATUSES.items() if isinstance(error, kind)), str(error)


def _to_a_program(fault: Mapping[str, Any]) -> str:
    return f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}."


def _to_a_person(fault: Mapping[str, Any]) -> str:
    field = quoted(str(fault["loc"][-1]).replace("_", " "))
    subject = f"{field} in the address" if fault["loc"][0] in ("query", "path") else field
    if fault["type"] == "missing" or fault["input"] in (None, ""):
        return f"{subject} needs a value."
    wanted = fault["msg"].partition("should ")[2].partition(",")[0].replace("a valid integer", "a whole number")
    given = quoted(str(fault["input"]))
    return f"{subject} must {wanted}, not {given}." if wanted else f"{subject} cannot be {given}."
