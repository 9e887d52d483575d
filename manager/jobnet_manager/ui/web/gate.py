"""Who gets in. Every request passes here before it is routed or its body is read, so a new route is closed too.

The gate only learns who calls. What they may do is checked where operations are called.
"""

import time
from functools import partial

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from jobnet.client.remote.wire import ERROR_HEADER, error_name
from jobnet.errors import BrokerError
from jobnet.log import log
from jobnet_manager.ui.web import signing_in
from jobnet_manager.ui.web.error_answers import error_answer
from jobnet_manager.ui.web.rendering import wants_a_page
from jobnet_manager.ui.web.tokens import same
from jobnet_manager.ui.web.visitors import Visitor, Visitors

OPEN = {"/healthz", *signing_in.PATHS}
_QUIET_S = 60
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Gate:
    def __init__(self, app: ASGIApp, visitors: Visitors) -> None:
        self._app, self._visitors = app, visitors
        self._quiet_until = 0.0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, is_static = Request(scope), scope["path"].startswith("/static/")
        request.state.visitor, request.state.visitors = None, self._visitors

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers["Cache-Control"] = "no-cache" if is_static else "no-store"
                if request.state.visitor and request.state.visitor.proof:
                    headers["Jobnet-Proof"] = request.state.visitor.proof
            await send(message)

        refusal = None if is_static or scope["path"] in OPEN else await self._admit(request)
        await (refusal or self._app)(scope, receive, send_guarded)

    async def _admit(self, request: Request) -> Response | None:
        """Note who the visitor is, and give the answer if it is a refusal."""
        try:
            request.state.visitor = visitor = await run_in_threadpool(self._visitor, request)
        except BrokerError as error:
            if time.monotonic() >= self._quiet_until:
                log.warning("%s", error)
                self._quiet_until = time.monotonic() + _QUIET_S
            return error_answer(request, 503, signing_in.NO_BROKER, {ERROR_HEADER: error_name(error)})
        if not visitor:
            if wants_a_page(request):
                return signing_in.form_in_place_of(request)
            detail = "This needs a valid token. Send it as `Authorization: Bearer TOKEN`."
            return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        is_change = request.method not in ("GET", "HEAD")
        if is_change and visitor.proof and not same(visitor.proof, request.headers.get("Jobnet-Proof", "")):
            note = partial(self._visitors.note, request, "request", visitor.caller, refused=True)
            await run_in_threadpool(note, "A change came with the cookie, but not from a current page.")
            return error_answer(request, 403, "This did not come from a current page. Reload, and try again.")
        return None

    def _visitor(self, request: Request) -> Visitor | None:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            if not (visitor := self._visitors.bearer(token.strip())):
                self._visitors.note(request, "request", None, signing_in.WRONG_TOKEN)
            return visitor
        cookie = signing_in.session_cookie(request)
        return self._visitors.browser(cookie) if cookie else None
