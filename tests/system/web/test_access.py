import re

import pytest
from fastapi.routing import iter_route_contexts

from jobnet import Client
from jobnet_manager.ui.web.app import create_app
from jobnet_manager.ui.web.gate import OPEN
from tests.support.web_server import READ_TOKEN, TOKEN, http, signed_in

JOBNET = "jobs: {job: {command: 'true'}}"


@pytest.fixture(scope="module")
def routes():
    """Every method and address that the application has, but those that are open by design."""
    app = create_app(Client("unix:///unused"))
    found = {
        (method, re.sub(r"\{\w+\}", "x", route.path))
        for route in iter_route_contexts(app.routes)
        for method in route.methods or ()
        if route.path not in OPEN and not route.path.startswith("/static/")
    }
    assert {"/healthz", "/sign-in", "/sign-in/oidc", "/sign-in/oidc/callback"} == OPEN
    assert {("GET", "/openapi.json"), ("GET", "/runs/x/output"), ("POST", "/api/runs/x/kill")} <= found
    return found


def test_every_route_refuses_a_missing_or_wrong_token_and_the_read_only_one_is_a_viewers(web, routes):
    for client in (http(web.url), http(web.url, "wrong"), http(web.url, TOKEN[:-1])):
        assert dict.fromkeys(routes, 401) == {route: client.request(*route).status_code for route in routes}
        assert client.get("/healthz").status_code == client.get("/sign-in").status_code == 200

    browser, proof = signed_in(web.url, READ_TOKEN)
    for client in (http(web.url, READ_TOKEN), browser):
        assert client.get("/api/hosts").status_code == client.get("/metrics").status_code == 200
        assert client.post("/api/pause", headers=proof).status_code == 403


def test_a_browsers_cookie_changes_nothing_without_its_pages_proof_and_never_sends_a_jobnet(cluster, web, routes):
    browser, proof = signed_in(web.url, TOKEN)
    _, readers_proof = signed_in(web.url, READ_TOKEN)
    for route in (route for route in routes if route[0] not in ("GET", "HEAD")):
        assert browser.request(*route).status_code == browser.request(*route, headers=readers_proof).status_code == 403
    assert browser.post("/api/hosts/x/drain", headers=proof).status_code == 404
    assert browser.post("/api/runs", content=JOBNET, headers=proof).status_code == 403
    assert cluster.client.runs() == []


def test_signing_in_and_the_limits_on_requests(cluster, web):
    client = http(web.url)
    wrong = client.post("/sign-in", data={"token": "パスワード"})
    assert (wrong.status_code, "not right" in wrong.text, "Set-Cookie" in wrong.headers) == (401, True, False)

    answer = client.post("/sign-in", data={"token": f" {TOKEN}\n", "then": "//elsewhere.invalid/"})
    cookie = answer.headers["Set-Cookie"]
    assert answer.headers["Location"] == "/"
    for elsewhere in ("/\\elsewhere.invalid", "/\t/elsewhere.invalid", "https://elsewhere.invalid"):
        assert client.post("/sign-in", data={"token": TOKEN, "then": elsewhere}).headers["Location"] == "/"
    assert client.post("/sign-in", data={"token": TOKEN}, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert "HttpOnly" in cookie and "SameSite=strict" in cookie and TOKEN not in cookie
    behind_tls = client.post("/sign-in", data={"token": TOKEN}, headers={"X-Forwarded-Proto": "https"})
    assert "Secure" in behind_tls.headers["Set-Cookie"]
    for seen in (wrong, web.api.get("/runs"), web.api.get("/api/runs/none")):
        assert seen.headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self';")
        assert seen.headers["X-Content-Type-Options"] == "nosniff"

    assert client.post("/sign-in", data={"token": "x" * 70_000}).status_code == 413
    assert web.api.post("/api/runs", content=(b"#" * 2**20 for _ in range(33))).status_code == 413
    assert web.api.post("/api/runs", content=f"{JOBNET}\n#{'x' * 70_000}").status_code == 200
    assert TOKEN not in web.log and READ_TOKEN not in web.log
