import re

import pytest
from playwright.sync_api import expect

from jobnet.model.access import Caller, Role

NO_ROOM = {"max_running": 0, "max_waiting": 0}
HOSTS = {
    "agent1": {"max_running": 4, "max_waiting": 7, "classes": {"pdf": {"max_running": 2}}},
    "app1": NO_ROOM,
    "app10": NO_ROOM,
    "member": {"max_running": 1, "max_waiting": 2},
}


@pytest.fixture(scope="module")
def hosts(shared_cluster):
    return shared_cluster.start(HOSTS, config={"resources": {"<db>": 1}, "groups": {"pool": ["member"]}})


def rows(page, section):
    return page.locator(f"#{section} tbody tr")


def save(page, button):
    page.get_by_role("dialog").get_by_role("button", name=button, exact=True).click()
    expect(page.get_by_role("dialog")).to_be_hidden()


def test_an_offline_host_leads_to_its_running_jobs_and_their_run_shows_it(hosts, page, visit):
    agent = hosts.start_agent("gone")
    run = hosts.submit_gated(2, "gone", gate="offline")
    hosts.await_counts(run, running=2)
    agent.stop()

    visit("/hosts")
    page.get_by_role("region", name="gone").get_by_role("link", name="2 jobs there").click()
    expect(rows(page, "jobs")).to_have_text([re.compile(rf"job\[{n}\]\s*running") for n in (1, 2)])
    rows(page, "jobs").first.locator(".run a").click()
    expect(page.locator("main")).to_contain_text("gone is offline")

    hosts.witness.open("offline")
    agent.start()
    assert hosts.wait(run).state == "succeeded"


def test_a_hosts_waiting_jobs_are_in_the_order_of_its_line(hosts, page, visit):
    hosts.client.drain("agent1")
    first = hosts.submit({"low": {"priority": -1, "command": "true"}, "old": {"command": "true"}})
    hosts.await_counts(first, waiting=2)
    jobs = {"new": {"exec_agent": "agent1!pdf", "command": "true"}, "urgent": {"priority": 5, "command": "true"}}
    hosts.await_counts(second := hosts.submit(jobs), waiting=2)

    visit("/hosts/agent1")
    expect(rows(page, "jobs").locator(".name")).to_have_text(["urgent", "old", "new", "low"])
    assert [job.path for job in hosts.client.jobs(host="agent1", state="waiting", path="low")] == ["low"]
    hosts.client.undrain("agent1")
    assert hosts.wait(first).state == hosts.wait(second).state == "succeeded"


def test_a_hosts_refusals_are_its_own_however_many_another_has_and_all_can_be_reached(hosts, page, visit):
    hosts.wait(hosts.submit({"lone": {"exec_agent": "app1", "command": "true"}}))
    hosts.wait(hosts.submit_gated(120, "app10"))

    visit("/hosts")
    page.get_by_role("region", name="app1", exact=True).get_by_role("link", name="1 refused").click()
    expect(rows(page, "refusals")).to_have_text([re.compile(r"lone\s*host waiting full\s*app1\s")])

    page.goto("/hosts/app10?refusals=9")
    page.locator("#refusals").get_by_role("link", name="Next").click()
    expect(page.locator("#refusals")).to_contain_text(re.compile(r"job\[21\].*latest 100 of 120", re.DOTALL))
    page.get_by_role("link", name="See every job that still stands refused").click()
    expect(rows(page, "jobs").first).to_contain_text("job[1]")
    for number in (2, 3):
        page.locator("#jobs").get_by_role("link", name="Next").click()
        expect(page.locator("#jobs .pager")).to_contain_text(f"Page {number}")
    expect(rows(page, "jobs").last).to_contain_text("job[120]")


def test_the_drain_dialog_and_why_both_tell_of_an_overflow(hosts, page, visit):
    visit("/hosts/member")
    page.get_by_role("button", name="Drain", exact=True).click()
    expect(page.get_by_role("dialog")).to_contain_text("At most 2 jobs can wait for it. Any more fail to start.")
    save(page, "Drain")

    run = hosts.submit({"job": {"for_each": "1..3", "exec_agent": "member", "command": "true"}})
    expect(rows(page, "jobs")).to_have_text([re.compile("waiting.*member is drained", re.DOTALL)] * 2)
    rows(page, "refusals").get_by_role("link", name="job[3]").click()
    expect(page.locator(".explanation")).to_contain_text(re.compile("was drained.*still drained", re.DOTALL))

    hosts.client.undrain("member")
    hosts.wait(run)
    why = " ".join(hosts.client.why(run, "job[3]"))
    assert "member was drained" in why and "still drained" not in why


def test_the_limits_dialog_saves_what_it_shows_and_gives_the_files_values(hosts, page, visit):
    visit("/hosts/agent1")
    row = page.get_by_role("row").filter(has_text="Whole host")
    row.get_by_role("button", name="Limits").click()
    page.get_by_label("Max running").fill("5")
    hosts.client.limit("agent1", max_running=1, max_waiting=0)
    expect(row).to_contain_text("Waiting 0 / 0")
    save(page, "Save")

    host = hosts.client.host("agent1")
    assert (host.max_running, host.max_waiting) == (5, 7)
    expect(row).to_contain_text("Running 0 / 5")
    row.get_by_role("button", name="Limits").click()
    expect(page.get_by_role("dialog")).to_contain_text(re.compile("file says 4.*file says 7", re.DOTALL))


@pytest.mark.parametrize(("name", "keys"), [("<db>", {"uses": "<db>"}), ("pool", {"exec_agent": "pool"})])
def test_a_line_shows_who_holds_and_who_waits_in_the_order_in_which_they_start(hosts, page, visit, name, keys):
    gate = next(iter(keys))
    run = hosts.submit({"job": {"for_each": "1..4", "command": hosts.witness.command(gate), **keys}})
    hosts.await_counts(run, running=1, pending=3)
    hosts.client.priority(run, "job[4]", to=5)

    visit("/hosts")
    page.get_by_role("link", name=name, exact=True).click()
    expect(rows(page, "holders").locator(".name")).to_have_text(["job[1]"])
    expect(rows(page, "waiters").locator(".name")).to_have_text(["job[4]", "job[2]", "job[3]"])
    lines = hosts.client.acting_as(Caller("sam", Role.VIEWER, ("sales",))).operations.shared_lines
    hidden = (lines.of_resource if "uses" in keys else lines.of_group)(name, 10)
    assert (hidden.holders, hidden.waiters) == ([None], [None] * 3)

    hosts.witness.open(gate)
    started = sorted(hosts.wait(run).jobs, key=lambda job: job.started_at)
    assert [job.path for job in started] == ["job[1]", "job[4]", "job[2]", "job[3]"]


def test_a_change_on_a_page_is_in_the_audit_trail_and_a_note_stays_text(hosts, web, page, visit):
    run = hosts.wait(hosts.submit({"job": {"command": "true"}})).id
    hosts.client.acting_as("<i>eve").mark(run, "job", "failed", "<script>alert(1)</script>")
    visit("/hosts/agent1")
    page.get_by_role("row").filter(has_text="!pdf").get_by_role("button", name="Limits").click()
    save(page, "Save")

    page.get_by_role("link", name="Audit").click()
    expect(page.locator(".audit tbody tr").first).to_contain_text(re.compile(r"limit\s*agent1!pdf"))
    page.get_by_role("link", name="<i>eve").click()
    expect(page.locator(".audit tbody tr")).to_have_text([re.compile("unverified.*<script>alert", re.DOTALL)])
    [newest] = web.api.get("/api/audit", params={"limit": 1}).json()
    assert (newest["action"], newest["verified"]) == ("limit", True)
