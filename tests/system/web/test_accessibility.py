import sys
from pathlib import Path
from urllib.parse import urlsplit

from fastapi.routing import iter_route_contexts
from playwright.sync_api import expect

from jobnet import Client
from jobnet_manager.ui.web.app import create_app
from tests.support.afternoon import ZONE

AXE = Path(sys.prefix) / "axe.min.js"
NOT_PAGES = {"/openapi.json", "/metrics", "/healthz", "/sign-in/oidc", "/sign-in/oidc/callback"}
NOT_PAGES |= {"/runs/{id}/output", "/runs/{id}/output/search", "/runs/{id}/output/download"}
FIND_FAULTS = """async ([within, runOnly]) => {
    const { violations } = await axe.run(within, { preload: false, resultTypes: ["violations"], ...runOnly });
    return violations.filter(({ impact }) => ["serious", "critical"].includes(impact)).flatMap(
        ({ id, nodes }) => nodes.map((node) => `${id} at ${node.target}: ${node.failureSummary}`));
}"""


def faults_in(page, within="html"):
    """Only colours differ in the dark."""
    found = []
    for scheme, rules in {"light": {}, "dark": {"runOnly": ["color-contrast", "link-in-text-block"]}}.items():
        page.emulate_media(color_scheme=scheme)
        found += [f"{page.url}, {scheme}: {fault}" for fault in page.evaluate(FIND_FAULTS, [within, rules])]
    return found


def a_busy_night(cluster, web):
    """Gives a run that has jobs in most states."""
    hosts = {"agent1": {"classes": {"one": {"max_running": 1, "max_waiting": 1}}}}
    cluster.start(hosts, config={"groups": {"apps": ["agent1", "away"]}, "resources": {"db": 1}})
    jobs = {
        "extract": {"command": "echo extracted"},
        "warned": {"command": "exit 1", "exit_codes": {"warning": 1}},
        "broken": {"after": "extract", "command": "echo no such table; exit 3"},
        "report": {"after": "broken", "jobs": {"mail": {"command": "true"}}},
        "load": {"for_each": "1..3", "exec_agent": "agent1!one", "command": cluster.witness.command("gate")},
        "locked": {"for_each": "1..2", "uses": "db", "command": cluster.witness.command("gate")},
    }
    scheduled = {"schedule": {"cron": "0 2 * * *", "timezone": ZONE.key}, "jobs": jobs}
    web.api.post("/api/schedules?name=nightly", json=scheduled).raise_for_status()
    cluster.wait(cluster.submit({"broken": {"command": "true"}, "report": jobs["report"]}, name="nightly"))
    run = cluster.submit(jobs, name="nightly")
    for path, state in {"broken": "failed", "warned": "warning", "load[1]": "running"}.items():
        cluster.await_state(run, path, state)
    return run


def test_axe_finds_nothing_serious_on_any_page_or_dialog(cluster, web, page, visit):
    assert AXE.exists(), "This test needs axe-core, which `make pytest` fetches."
    run = a_busy_night(cluster, web)
    addresses = [
        *("/", "/runs", "/schedules", "/schedule?name=nightly", "/hosts", "/hosts/agent1", "/health", "/audit"),
        *(f"/runs/{run}{rest}" for rest in ("", "?path=load", "?path=broken", "?path=report/mail")),
        *("/hosts/lines/group?name=apps", "/hosts/lines/resource?name=db"),
        *("/runs/nightly@2099-01-01", "/sign-in", "/no-such-page"),
    ]
    served, faults, dialogs_seen = set(), [], set()
    page.on("response", lambda answer: answer.ok and served.add(urlsplit(answer.url).path))
    page.add_init_script(path=AXE)
    visit("/healthz")
    for address in addresses:
        assert page.goto(address).ok or address == "/no-such-page", address
        for region in page.locator("main [data-live], pre.output").all():
            expect(region).not_to_be_empty()
            expect(region).not_to_contain_text("Drawing…")
        faults += faults_in(page)
        for name in sorted(set(page.locator(".action > button:visible").all_inner_texts()) - dialogs_seen):
            dialogs_seen.add(name)
            page.locator(".action > button:visible").get_by_text(name, exact=True).first.click()
            faults += faults_in(page, "dialog[open]")
            page.keyboard.press("Escape")
    assert not faults, "\n".join(faults)
    assert {"Kill", "Rerun", "Limits"} <= dialogs_seen

    routes = [route for route in iter_route_contexts(create_app(Client("unix:///unused")).routes) if route.methods]
    pages = [route for route in routes if "GET" in route.methods and not route.path.startswith(("/api/", "/static/"))]
    assert {route.path for route in pages if not any(map(route.path_regex.match, served))} <= NOT_PAGES
