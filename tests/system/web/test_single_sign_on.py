import json
from contextlib import closing

import pytest
from joserfc.jwk import RSAKey
from playwright.sync_api import expect

from tests.support.certificates import make_certificate
from tests.support.provider import CLIENT, SECRET, Provider
from tests.support.tunnel import Tunnel
from tests.support.web_server import TOKEN, TOKENS, Web, http

pytestmark = pytest.mark.filterwarnings("ignore::authlib.deprecate.AuthlibDeprecationWarning")
USERS = {
    "ann": {"email": "ann@example.com", "groups": ["staff", "batch-admins"]},
    "sam": {"email": "sam@example.com", "groups": ["staff", "sales-ops"]},
    "guest": {"email": "guest@example.com", "groups": ["staff"]},
}
ROLES = {"batch-admins": "admin", "sales-ops": {"role": "operator", "projects": ["sales"]}}


@pytest.fixture(scope="module")
def shared_provider():
    with closing(Provider(USERS)) as provider:
        yield provider


@pytest.fixture
def provider(shared_provider):
    shared_provider.behave()
    return shared_provider


def serve(cluster, issuer, roles=ROLES, **keys):
    config = cluster.write({"oidc": {"issuer": issuer, "client": CLIENT, "roles": roles}, **keys}, "web")
    return Web(cluster, "--config", config, env=TOKENS | {"JOBNET_OIDC_CLIENT_SECRET": SECRET})


@pytest.fixture(scope="module")
def shared_web(shared_cluster, shared_provider):
    return serve(shared_cluster, shared_provider.url)


def way_back(client, user):
    """The address to which the provider sends this client's browser."""
    at_provider = client.get("/sign-in/oidc").headers["Location"]
    return client.post(at_provider, data={"sub": user}).headers["Location"]


def sign_on(page, user):
    page.get_by_role("link", name="Sign in with localhost").click()
    page.get_by_role("button", name=user, exact=True).click()


def sign_out(page):
    page.wait_for_load_state()  # The button shows before its script has come.
    page.get_by_role("button", name="Sign out").click()
    page.get_by_label("Token").wait_for()


def test_a_user_signs_on_to_the_page_that_they_asked_for_and_signing_out_ends_the_session(
    shared_cluster, provider, web, browser
):
    for project in ("sales", "payroll"):
        web.api.post(f"/api/runs?name={project}-close&project={project}", json={"jobs": {"a": {"command": "true"}}})
    with browser.new_context(base_url=web.url) as context:
        page, statuses = context.new_page(), set()
        page.goto("/runs?name=close")
        page.on("response", lambda answer: answer.request.is_navigation_request() and statuses.add(answer.status))
        sign_on(page, "sam")
        expect(page.locator(".visitor")).to_have_text("sam@example.com operator in sales")
        assert page.url == f"{web.url}/runs?name=close" and 401 not in statuses
        expect(page.get_by_role("main")).to_contain_text("sales-close")
        assert "payroll" not in page.content()

        [cookie] = context.cookies()
        copied = {"Cookie": f"{cookie['name']}={cookie['value']}"}
        assert http(web.url).get("/api/runs", headers=copied).status_code == 200
        sign_out(page)
        assert http(web.url).get("/api/runs", headers=copied).status_code == 401

        sign_on(page, "guest")
        expect(page.get_by_role("alert")).to_contain_text("guest@example.com is in no group that has a role")
        assert context.cookies() == []


@pytest.mark.parametrize(
    ("wrong", "logged"),
    [
        ({"nonce": "another"}, "'nonce'"),
        ({"nonce": None}, "'nonce'"),
        ({"iss": "https://elsewhere.invalid"}, "'iss'"),
        ({"aud": ["another-client"]}, "'aud'"),
        ({"exp": 1_000_000_000}, "expired"),
        ({"key": RSAKey.generate_key()}, "signature"),
    ],
    ids=["nonce", "no nonce", "issuer", "audience", "expired", "signature"],
)
def test_a_wrong_id_token_is_refused(shared_cluster, provider, web, wrong, logged):
    provider.behave(**wrong)
    client, before = http(web.url), len(web.log)
    answer = client.get(way_back(client, "ann"))
    assert (answer.status_code, "was not accepted" in answer.text) == (401, True)
    assert client.get("/api/runs").status_code == 401
    assert logged in web.log[before:] and SECRET not in web.log


def test_only_the_browser_that_began_a_sign_in_can_finish_it_and_only_once(shared_cluster, provider, web):
    client, other = http(web.url), http(web.url)
    first_tab, second_tab, _ = way_back(client, "ann"), way_back(client, "ann"), way_back(other, "sam")
    for refused in (other.get(first_tab), client.get(first_tab.replace("state=", "state=x"))):
        assert (refused.status_code, "did not begin in this browser" in refused.text) == (401, True)
    assert client.get("/api/runs").status_code == other.get("/api/runs").status_code == 401
    assert [client.get(tab).status_code for tab in (first_tab, second_tab, first_tab)] == [200, 200, 401]
    assert client.get("/api/runs").status_code == 200


def test_groups_may_come_from_userinfo_and_an_unverified_address_is_not_a_name(shared_cluster, provider, web):
    provider.behave(groups=None, email_verified=False)
    client = http(web.url)
    client.get(way_back(client, "ann"))
    assert "ann@localhost: admin" in client.get("/runs").text


def test_behind_a_tls_proxy_both_ways_in_work_and_a_group_that_the_file_dropped_has_no_role(
    shared_cluster, provider, web, browser, folder
):
    with (
        Tunnel(certificate_and_key=make_certificate(folder / "proxy")) as proxy,
        browser.new_context(base_url=proxy.url, ignore_https_errors=True) as context,
    ):
        behind = serve(shared_cluster, provider.url, {"batch-admins": "admin"}, url=proxy.url)
        proxy.target, page = behind.url, context.new_page()
        page.goto("/hosts")
        sign_on(page, "ann")
        expect(page.locator(".visitor")).to_have_text("ann@example.com admin")
        assert (page.url, [cookie["secure"] for cookie in context.cookies()]) == (f"{proxy.url}/hosts", [True])
        sign_out(page)
        page.get_by_label("Token").fill(TOKEN)
        page.keyboard.press("Enter")
        expect(page.locator(".visitor")).to_have_text("web admin")
        assert [cookie["secure"] for cookie in context.cookies()] == [True]

    for user, status in {"ann": 200, "sam": 401}.items():
        client = http(web.url)
        assert client.get(way_back(client, user)).status_code == 200
        assert client.get(f"{behind.url}/api/runs", headers={"Host": client.base_url.netloc}).status_code == status


def test_tokens_work_while_the_provider_is_away(shared_cluster, kept_port):
    web = serve(shared_cluster, f"http://127.0.0.1:{kept_port}")
    answer = http(web.url).get("/sign-in/oidc")
    assert (answer.status_code, "Single sign-on is not working" in answer.text) == (503, True)
    assert "Connection refused" in web.log
    assert web.api.get("/api/runs").status_code == 200


def test_sign_ins_and_their_refusals_are_in_the_audit_trail_without_what_was_offered(shared_cluster, provider, web):
    client, before = http(web.url), {json.dumps(entry) for entry in web.api.get("/api/audit").json()}
    client.get(way_back(client, "guest"))
    client.post("/sign-in", data={"token": "a-mistyped-token"})
    http(web.url, "a-mistyped-token").get("/api/runs")
    client.get(way_back(client, "sam"))
    client.post("/api/pause")
    client.post("/sign-out", headers={"Jobnet-Proof": client.get("/api/runs").headers["Jobnet-Proof"]})
    trail = [entry for entry in web.api.get("/api/audit").json() if json.dumps(entry) not in before]
    assert sorted((entry["by"], entry["action"], entry["outcome"]) for entry in trail) == [
        ("-", "request", "refused"),
        ("-", "sign in", "refused"),
        ("guest@example.com", "sign in", "refused"),
        ("sam@example.com", "request", "refused"),
        ("sam@example.com", "sign in", "done"),
        ("sam@example.com", "sign out", "done"),
    ]
    assert {entry["target"] for entry in trail} == {"127.0.0.1"} and "mistyped" not in str(trail)
