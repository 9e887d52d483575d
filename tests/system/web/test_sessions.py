import json
import ssl
import time

import httpx
from playwright.sync_api import expect

from jobnet.broker.keys import Key, session_key
from jobnet.broker.stores import sessions
from jobnet.model.access import Role
from jobnet.model.sessions import ByNamedToken, Session
from tests.support.certificates import make_certificate
from tests.support.tunnel import Tunnel
from tests.support.waiting import PATIENCE_S, eventually
from tests.support.web_server import READ_TOKEN, TOKEN, TOKENS, Web, http, signed_in

JOBNET = {"jobs": {"job": {"command": "true"}}}


def add_token(cluster, name, role=Role.VIEWER, *projects, life_ms=None):
    return cluster.client.operations.tokens.add(name, role, projects or None, life_ms)


def fill_in(page, token=TOKEN):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Sign out").wait_for()
    page.wait_for_load_state()  # Its buttons show before their scripts have come.


def press(page, button):
    page.get_by_role("button", name=button).first.click()
    page.get_by_role("dialog").get_by_role("button", name=button).click()
    expect(page.get_by_role("dialog")).to_be_hidden()


def test_a_tokens_removal_or_expiry_ends_its_sessions_at_once(shared_cluster, web, page, visit):
    visit("/runs", add_token(shared_cluster, "leaver"))
    expect(page.locator(".visitor")).to_have_text("leaver viewer")
    shared_cluster.client.operations.tokens.remove("leaver")
    add_token(shared_cluster, "leaver", Role.ADMIN)
    assert page.request.get("/api/runs").status == 401
    expect(page.locator(".door").get_by_role("alert")).to_contain_text("Your session has ended")

    browser, _ = signed_in(web.url, add_token(shared_cluster, "visitor", life_ms=3_600_000))
    redis = shared_cluster.redis.client
    redis.hset(Key.TOKENS, "visitor", json.dumps(json.loads(redis.hget(Key.TOKENS, "visitor")) | {"expires_at": 1}))
    assert browser.get("/api/runs").status_code == 401


def test_servers_share_sessions_but_not_those_of_a_token_that_one_lacks(shared_cluster, web, folder):
    certificate, key = make_certificate(folder / "web")
    env = TOKENS | {"JOBNET_WEB_READ_TOKEN": "another-token-that-reads"}
    other = Web(shared_cluster, "--tls-cert", certificate, "--tls-key", key, env=env)
    assert other.url.startswith("https://")
    (admin, proof), (reader, _) = signed_in(web.url, TOKEN), signed_in(web.url, READ_TOKEN)
    admins, readers = ({"Cookie": "=".join(*one.cookies.items())} for one in (admin, reader))
    trusting = ssl.create_default_context(cafile=certificate)
    host = {"Host": admin.base_url.netloc}
    with httpx.Client(base_url=other.url, headers=host, verify=trusting, timeout=PATIENCE_S, trust_env=False) as tls:
        assert tls.get("/api/runs", headers=readers).status_code == 401
        assert tls.post("/sign-out", headers=admins | proof).status_code == 200
        assert admin.get("/api/runs").status_code == 401
        assert "Secure" in tls.post("/sign-in", data={"token": TOKEN}).headers["Set-Cookie"]


def test_the_broker_holds_no_cookie_and_a_bounded_number_of_sessions_that_expire(shared_cluster, web, monkeypatch):
    [cookie] = signed_in(web.url, TOKEN)[0].cookies.values()
    redis = shared_cluster.redis.client
    stored = str([(key, redis.get(key)) for key in redis.keys(session_key("*"))])
    assert "proof" in stored and cookie not in stored and TOKEN not in stored
    assert all(0 < redis.ttl(key) <= 7 * 86_400 for key in redis.keys("*session*"))

    monkeypatch.setattr(sessions, "MOST_PER_NAME", 2)
    store = shared_cluster.client.operations.session_store
    for cookie in "abc":
        store.begin(cookie, Session(ByNamedToken("busy:0"), "proof"), "busy", 60_000)
    assert [bool(store.find(cookie)) for cookie in "abc"] == [False, True, True]


def test_nobody_chooses_their_name_and_no_page_is_shared_with_another_sight(shared_cluster, web):
    run = web.api.post("/api/runs?name=salaries&project=payroll", json=JOBNET).json()["id"]
    outsider = http(web.url, add_token(shared_cluster, "sam", Role.DEPLOYER, "sales"))
    insider = http(web.url, add_token(shared_cluster, "pat", Role.DEPLOYER, "payroll"))
    for address in ("/runs", f"/runs/{run}", f"/runs/{run}/timeline"):
        seen, unseen = (one.get(address, headers={"Jobnet-Refresh": "due"}) for one in (insider, outsider))
        assert seen.status_code == 200 and "salaries" not in unseen.text
        assert "salaries" in seen.text or address.endswith("/timeline")
        assert unseen.status_code == (200 if address == "/runs" else 404)

    browser = http(web.url)
    browser.post("/sign-in", data={"token": add_token(shared_cluster, "ada", Role.ADMIN), "name": "someone else"})
    proof = {"Jobnet-Proof": browser.get("/api/runs").headers["Jobnet-Proof"]}
    assert browser.post("/api/pause", headers=proof).status_code == 200
    assert "ada paused the cluster" in str(shared_cluster.client.health().problems)
    shared_cluster.client.resume()


def test_signing_in_on_a_second_tab_leaves_the_first_working(shared_cluster, page, visit):
    page.clock.install(time=time.time() - 3600)
    page.clock.pause_at(time.time())  # So no refresh is on its way with the cookie that the second tab replaces.
    visit("/health")
    page.get_by_role("button", name="Pause").click()
    second = page.context.new_page()
    second.goto("/sign-in")
    fill_in(second)
    with page.expect_response("**/health") as refresh:
        page.clock.resume()
    assert refresh.value.ok
    page.get_by_role("dialog").get_by_role("button", name="Pause").click()
    eventually(lambda: shared_cluster.client.health().paused)
    shared_cluster.client.resume()

    second.goto("/sign-in")
    fill_in(second, READ_TOKEN)
    expect(page.locator(".visitor")).to_have_text("web:read viewer")


def test_two_clusters_whose_servers_have_one_port_number_both_work_through_tunnels(
    shared_cluster, web, cluster, browser
):
    port = web.api.base_url.port
    other = Web(cluster, listen=f"127.0.0.2:{port}")
    with Tunnel(web.url) as near, Tunnel(other.url) as far, browser.new_context() as context:
        pages = {shared_cluster: context.new_page(), cluster: context.new_page()}
        for page, tunnel in zip(pages.values(), (near, far), strict=True):
            page.goto(f"{tunnel.url}/health")
            fill_in(page)
        for own, page in pages.items():
            press(page, "Pause")
            assert own.client.health().paused
            own.client.resume()


def test_a_reader_on_a_phone_sees_no_button_follows_a_link_from_elsewhere_and_signs_out(cluster, page, visit, web):
    cluster.start()
    long = "a-name-with-no-place-to-break" * 4
    run = cluster.submit({long: {"command": "false"}, "next": {"after": long, "command": "true"}}, name=long)
    scheduled = {"schedule": {"cron": "0 0 1 1 *", "timezone": "UTC"}, "jobs": {"a": {"command": "true"}}}
    web.api.post("/api/schedules?name=daily", json=scheduled)
    cluster.wait(run)
    page.set_viewport_size({"width": 360, "height": 640})
    visit("/", add_token(cluster, long[:64]))
    assert page.evaluate("document.cookie") == ""
    pages = {"/runs": long, "/hosts": "agent1", "/schedules": "daily", f"/runs/{run}": "Graph"}
    for address, word in (pages | {f"/runs/{run}?path={long}": "Attempts"}).items():
        page.goto(address)
        expect(page.get_by_role("main")).to_contain_text(word)
        assert page.locator(".action").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 360, address
    page.evaluate("document.documentElement.style.fontSize = '24px'")  # Whatever the font, the top bar must fit.
    button = page.get_by_role("button", name="Sign out").bounding_box()
    assert button["x"] + button["width"] <= 360

    page.goto(f"data:text/html,<a href='{web.url}/hosts'>A link from a chat</a>")
    with page.expect_response(f"{web.url}/hosts") as first:
        page.get_by_role("link").click()
    assert first.value.status == 401
    expect(page.get_by_role("heading", level=1)).to_have_text("Hosts")
    page.wait_for_load_state()

    page.get_by_role("button", name="Sign out").click()
    page.get_by_label("Token").wait_for()
    assert page.goto("/runs").status == 401
