import os
import re
import signal

from playwright.sync_api import expect

from tests.support.buttons import press

MARKUP = '<img src=x onerror="document.title=1"> & <b>\'{{ 7*7 }}'


def confirm(page, button):
    press(page.get_by_role("button", name=button, exact=True))
    page.get_by_role("dialog").get_by_role("button", name=button, exact=True).click()
    expect(page.get_by_role("dialog")).to_be_hidden()


def state(page):
    return page.locator(".title .state")


def test_an_operator_watches_ten_and_five_overflow_reads_a_log_raises_the_limit_and_reruns(cluster, page, visit):
    cluster.start({"agent1": {"classes": {"class1": {"max_running": 10, "max_waiting": 5}}}})
    visit("/hosts")
    row = page.get_by_role("row").filter(has=page.get_by_role("rowheader", name="!class1"))
    expect(row).to_contain_text("Running 0 / 10")

    command = "echo before the gate; " + cluster.witness.command("gate", then="echo after the gate")
    run = cluster.submit({"job": {"for_each": "1..16", "exec_agent": "agent1!class1", "command": command}})
    expect(row).to_contain_text(re.compile(r"Running 10 / 10\s*full\s*Waiting 5 / 5\s*full\s*1 refused"))
    expect(page.locator("#refusals")).to_contain_text(re.compile(r"job\[16\]\s*class waiting full"))

    row.get_by_role("button", name="Limits").click()
    page.get_by_label("Max running").fill("16")
    page.keyboard.press("Enter")
    expect(row).to_contain_text("Running 15 / 16")
    assert cluster.client.host("agent1").overridden == ["class1.max_running"]

    page.get_by_role("link", name=run).click()
    expect(page.get_by_role("list", name="What went wrong")).to_contain_text("10 of 10 running and 5 of 5 waiting")
    confirm(page, "Rerun")
    expect(page.get_by_role("link", name="16 running", exact=True)).to_be_visible()
    expect(page.get_by_role("list", name="Actions taken")).to_contain_text("web rerun")

    page.locator("#jobs").get_by_role("link", name="job[16]").click()
    expect(page.get_by_label("Output")).to_have_text("before the gate")
    cluster.witness.open("gate")
    expect(page.get_by_label("Output")).to_have_text("before the gate after the gate")
    expect(state(page)).to_have_text("succeeded")
    expect(page.get_by_role("row", name="Attempt 1")).to_contain_text("failed to start")
    assert cluster.wait(run).state == "succeeded"
    assert len(cluster.witness.starts) == 16


def test_markup_in_names_notes_and_output_stays_text(cluster, page, visit):
    cluster.start()
    job = {"command": "printf '%s\\n\\033[31m\\377\\0' \"$TEXT\"; exit 1", "description": MARKUP}
    group = {"after": "..", "jobs": {MARKUP: job}}
    text = f"</pre><script>alert(1)</script>{MARKUP}"
    run = cluster.submit({"..": {"command": "true"}, MARKUP: group}, name=MARKUP, env={"TEXT": text})
    cluster.wait(run)

    visit("/runs")
    page.get_by_role("link", name=MARKUP).click()
    page.locator(".graph").get_by_role("link", name=MARKUP).click()
    expect(page.locator(".tl")).to_contain_text(MARKUP)
    assert page.locator("main img, main script").count() == 0
    page.locator(".graph").get_by_role("link", name=MARKUP).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(f"{MARKUP}/{MARKUP}")
    expect(page.get_by_label("Output")).to_have_text(f"{text} \ufffd\\x00")

    page.get_by_role("button", name="Mark").click()
    expect(page.get_by_role("dialog").get_by_role("heading")).to_have_text(f"Mark {MARKUP}/{MARKUP}")
    page.get_by_label("What you found").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator(".explanation")).to_contain_text(f"Marked succeeded by web: {MARKUP}")
    assert page.locator("body img:not(.brand *), body script").count() == 0
    assert page.title() == f"{MARKUP}/{MARKUP} · jobnet"


def test_holding_releasing_killing_and_draining_happen_only_once_confirmed(cluster, page, visit):
    cluster.start()
    jobs = {"first": {"command": cluster.witness.command("one")}}
    run = cluster.submit(jobs | {"second": {"after": "first", "command": cluster.witness.command("two")}})
    visit(f"/runs/{run}?path=second")
    confirm(page, "Hold")
    expect(state(page)).to_have_text("held")
    cluster.witness.open("one")
    cluster.await_state(run, "first", "succeeded")

    page.get_by_role("button", name="Kill").focus()
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Cancel")).to_be_focused()
    page.keyboard.press("Escape")
    assert cluster.witness.started == ["first"]

    confirm(page, "Release")
    expect(state(page)).to_have_text("running")
    confirm(page, "Kill")
    expect(state(page)).to_have_text("killed")
    assert [entry.action for entry in cluster.client.history(run) if hasattr(entry, "by")][1:] == [
        "hold",
        "release",
        "kill",
    ]

    page.get_by_role("link", name="Hosts").click()
    confirm(page, "Drain")
    expect(page.get_by_role("region", name="agent1")).to_contain_text("drained")
    assert cluster.client.host("agent1").drained


def test_a_lost_job_is_rerun_only_on_the_operators_word_that_it_is_safe(cluster, page, visit):
    cluster.start()
    run = cluster.submit({"job": {"command": cluster.witness.command("gate")}})
    cluster.await_state(run, "job", "running")
    [first] = cluster.witness.await_starts(1)
    cluster.agents["agent1"].keeper.suspend()
    os.killpg(first.pid, signal.SIGKILL)
    cluster.agents["agent1"].keeper.kill()
    cluster.agents["agent1"].kill()
    cluster.agents["agent1"].start()
    visit(f"/runs/{run}?path=job")
    expect(state(page)).to_have_text("lost")

    page.get_by_role("button", name="Rerun").click()
    page.get_by_role("dialog").get_by_role("button", name="Rerun").click()
    expect(page.get_by_label("safe to run again")).to_be_focused()
    assert cluster.states(run) == {"job": "lost"}
    page.keyboard.press("Space")
    page.get_by_role("dialog").get_by_role("button", name="Rerun").click()
    assert [start.attempt for start in cluster.witness.await_starts(2)] == [1, 2]
