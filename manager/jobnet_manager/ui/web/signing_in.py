"""Signing in, with a token or through the provider, and signing out."""

import re
from typing import Annotated
from urllib.parse import quote, unquote

from fastapi import APIRouter, Form, Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from jobnet.errors import BrokerError, JobnetError, NotFound
from jobnet.log import log
from jobnet.model.access import Caller, Role
from jobnet.model.sessions import ByProvider
from jobnet_manager.ui.web.provider import Attempt, Provider, ProviderError
from jobnet_manager.ui.web.rendering import url, whole_page
from jobnet_manager.ui.web.visitors import NewSession, Visitors

router = APIRouter(include_in_schema=False)
_FORM, _TO_PROVIDER, _FROM_PROVIDER = PATHS = "/sign-in", "/sign-in/oidc", "/sign-in/oidc/callback"
NO_BROKER = "The broker is away, so the server cannot tell who you are. The server's log has the cause."
"""The cause names the broker's address, which is not for strangers."""
WRONG_TOKEN = "That token is not right, or has expired or been removed."
_ATTEMPT_S = 15 * 60


@router.get(_FORM)
async def sign_in_form(request: Request) -> Response:
    return _form(request, 200, "/")


@router.post(_FORM)
def sign_in(request: Request, token: Annotated[str, Form()] = "", then: Annotated[str, Form()] = "/") -> Response:
    if request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin":
        return _refused(request, then, "That came from another site. Sign in here.", status=403)
    try:
        session = _visitors(request).sign_in(token.strip(), session_cookie(request))
    except BrokerError as error:
        return _failed(request, then, NO_BROKER, error)
    if not session:
        return _refused(request, then, WRONG_TOKEN)
    return _signed_in(request, RedirectResponse(_on_this_site(then), 303), session, "a token")


@router.get(_TO_PROVIDER)
def go_to_provider(request: Request, then: str = "/") -> Response:
    """A link leads here, not a form, whose redirects the content security policy would keep on this site."""
    try:
        address, attempt = _provider(request).begin(_way_back(request))
    except ProviderError as error:
        return _failed(request, then, "Single sign-on is not working now. The server's log has the cause.", error)
    response = RedirectResponse(address, 303)
    # Lax, as the browser comes back from another site. Each attempt has its own, so that two tabs can sign in.
    held = f"{attempt.nonce}:{attempt.code_verifier}:{quote(_on_this_site(then), safe='')}"
    name, is_tls = _attempt_cookie(attempt.state), _is_tls(request)
    response.set_cookie(name, held, _ATTEMPT_S, path=_FROM_PROVIDER, secure=is_tls, httponly=True, samesite="lax")
    return response


@router.get(_FROM_PROVIDER)
def come_from_provider(request: Request, state: str = "", code: str = "", error: str = "") -> Response:
    provider = _provider(request)
    if not (held := re.fullmatch(r"(\w+):(\w+):(.*)", request.cookies.get(_attempt_cookie(state), ""))):
        return _refused(request, "/", "That sign-in did not begin in this browser, or took too long. Try again.")
    then = unquote(held[3])
    try:
        if error or not code:
            response = _refused(request, then, f"{provider.host} did not sign you in.", f"{provider.host}: {error}")
        else:
            user = provider.finish(_way_back(request), code, Attempt(state, held[1], held[2]))
            response = _admit(request, user, then)
    except ProviderError as cause:
        log.warning("A sign-in was refused. %s", cause)
        problem = f"The answer from {provider.host} was not accepted. The server's log has the cause."
        response = _refused(request, then, problem, str(cause))
    except BrokerError as cause:
        response = _failed(request, then, NO_BROKER, cause)
    response.delete_cookie(_attempt_cookie(state), path=_FROM_PROVIDER)
    return response


@router.post("/sign-out")
def sign_out(request: Request) -> Response:
    if cookie := session_cookie(request):
        _visitors(request).sign_out(cookie)
        _visitors(request).note(request, "sign out", request.state.visitor.caller)
    response = JSONResponse({})
    response.delete_cookie(_cookie_name(request))
    return response


def form_in_place_of(request: Request) -> Response:
    """The form, for a stranger who asked for a page. It leads on to that page."""
    asked = f"{quote(request.scope['path'])}?{request.scope['query_string'].decode('latin-1')}".rstrip("?")
    ended = "Your session has ended. Its time ran out, or its token was changed or removed."
    return _form(request, 401, asked, ended if session_cookie(request) else "")


def session_cookie(request: Request) -> str | None:
    return request.cookies.get(_cookie_name(request))


def _admit(request: Request, user: ByProvider, then: str) -> Response:
    if not (session := _visitors(request).sign_in(user, session_cookie(request))):
        known = Caller(user.name, Role.VIEWER, verified=True)
        _visitors(request).note(request, "sign in", known, "In no group that has a role.", refused=True)
        return _form(request, 403, then, f"{user.name} is in no group that has a role here. Ask an admin.")
    # After a redirect, the browser would still count this as the provider's visit, and keep the new cookie back.
    return _signed_in(request, whole_page("signed_in.html", then=_on_this_site(then)), session, user.issuer)


def _signed_in(request: Request, response: Response, session: NewSession, through: str) -> Response:
    _visitors(request).note(request, "sign in", session.caller, f"As {session.caller.role}, through {through}.")
    name, is_tls = _cookie_name(request), _is_tls(request)
    response.set_cookie(name, session.cookie, session.life_s, secure=is_tls, httponly=True, samesite="strict")
    return response


def _refused(request: Request, then: str, problem: str, cause: str = "", status: int = 401) -> Response:
    _visitors(request).note(request, "sign in", None, cause or problem)
    return _form(request, status, then, problem)


def _failed(request: Request, then: str, problem: str, cause: JobnetError) -> Response:
    log.warning("A sign-in failed. %s", cause)
    return _form(request, 503, then, problem)


def _form(request: Request, status: int, then: str, problem: str = "") -> Response:
    provider, then = _visitors(request).provider, _on_this_site(then)
    link = provider and (provider.own_url or "") + url("sign-in", "oidc", then=then)
    response = whole_page("sign_in.html", status, then=then, problem=problem, provider=provider, link=link)
    response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _visitors(request: Request) -> Visitors:
    visitors: Visitors = request.state.visitors
    return visitors


def _provider(request: Request) -> Provider:
    if not (provider := _visitors(request).provider):
        raise NotFound("This server has no single sign-on.")
    return provider


def _way_back(request: Request) -> str:
    """A forged `Host` gains nothing, as the provider sends browsers only to addresses that are registered with it."""
    return (_provider(request).own_url or str(request.base_url).removesuffix("/")) + _FROM_PROVIDER


def _is_tls(request: Request) -> bool:
    provider = _visitors(request).provider
    seen_as = str(request.base_url), request.headers.get("Origin", ""), (provider and provider.own_url) or ""
    return any(address.startswith("https:") for address in seen_as)


def _on_this_site(address: str) -> str:
    """Browsers take `//host` and `/\\host` for another site, and skip a tab or a line end between the two."""
    return address if re.fullmatch(r"/(?![/\\]|sign-)[!-~]{0,2000}", address) else "/"


def _cookie_name(request: Request) -> str:
    """Browsers share cookies between a machine's ports, each of which may be a tunnel to another cluster."""
    port = re.search(r":([0-9]{1,5})$", request.headers.get("Host", ""))
    return f"jobnet-{port[1]}" if port else "jobnet"


def _attempt_cookie(state: str) -> str:
    return f"jobnet-attempt-{state}"
