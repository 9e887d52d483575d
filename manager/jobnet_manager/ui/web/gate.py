"""Who gets in. Every request passes here before it is routed or its body is read, so a new route is closed too."""

import time
from typing import Annotated

from fastapi import APIRouter, Form, Request
from starlette.datastructures import MutableHeaders
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from jobnet.text import printable
from jobnet_manager.ui.web.rendering import wants_a_page, whole_page
from jobnet_manager.ui.web.tokens import SESSION_S, Tokens, Visitor, same

router = APIRouter(include_in_schema=False)
_OPEN = {"/healthz", "/sign-in", "/static/app.css", "/static/sign-in.js", "/static/icon.svg"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Gate:
    def __init__(self, app: ASGIApp, tokens: Tokens) -> None:
        self._app, self._tokens = app, tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers["Cache-Control"] = "no-cache" if scope["path"].startswith("/static/") else "no-store"
            await send(message)

        request = Request(scope)
        request.state.visitor = visitor = self._visitor(request)
        await (_refusal(request, visitor) or self._app)(scope, receive, send_guarded)

    def _visitor(self, request: Request) -> Visitor | None:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self._tokens.bearer(token.strip())
        return self._tokens.session(request.cookies.get(_cookie_name(request), ""), time.time())


def _refusal(request: Request, visitor: Visitor | None) -> Response | None:
    path = request.scope["path"]
    if path in _OPEN:
        return None
    if not visitor:
        if wants_a_page(request):
            return _sign_in_form(request, 401, f"{path}?{request.scope['query_string'].decode('latin-1')}".rstrip("?"))
        detail = "This needs a valid token. Send it as `Authorization: Bearer TOKEN`."
        return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
    if request.method in ("GET", "HEAD"):
        return None
    if visitor.proof and not same(visitor.proof, request.headers.get("Jobnet-Proof", "")):
        return JSONResponse({"detail": "This did not come from a current page. Reload, and try again."}, 403)
    if not visitor.can_change and path != "/sign-out":
        return JSONResponse({"detail": "This token can only read."}, 403)
    return None


@router.get("/sign-in")
async def sign_in_form(request: Request) -> Response:
    return _sign_in_form(request, 200, "/")


@router.post("/sign-in")
async def sign_in(
    request: Request,
    token: Annotated[str, Form()] = "",
    name: Annotated[str, Form()] = "",
    then: Annotated[str, Form()] = "/",
) -> Response:
    session = request.app.state.tokens.new_session(token.strip(), printable(name.strip())[:40] or "web", time.time())
    if not session:
        return _sign_in_form(request, 401, then, name, is_wrong=True)
    response = RedirectResponse(_on_this_site(then), 303)
    is_tls = request.scope["scheme"] == "https" or request.headers.get("Origin", "").startswith("https:")
    response.set_cookie(_cookie_name(request), session, SESSION_S, secure=is_tls, httponly=True, samesite="strict")
    return response


@router.post("/sign-out")
async def sign_out(request: Request) -> Response:
    response = JSONResponse({})
    response.delete_cookie(_cookie_name(request))
    return response


def _sign_in_form(request: Request, status: int, then: str, name: str = "", is_wrong: bool = False) -> Response:
    response = whole_page("sign_in.html", status, then=_on_this_site(then), name=name, is_wrong=is_wrong)
    response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _on_this_site(address: str) -> str:
    return address if address.startswith(("/runs", "/hosts", "/schedules", "/health")) else "/runs"


def _cookie_name(request: Request) -> str:
    """Browsers share cookies between a machine's ports, and each of those may serve another cluster."""
    return f"jobnet-{request.scope['server'][1]}"
