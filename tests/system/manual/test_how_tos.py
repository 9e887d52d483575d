"""The examples that docs/how-to.md walks through, step by step."""

import json
from itertools import accumulate

import yaml

from tests.support.processes import CHECKOUT
from tests.support.waiting import eventually

EXAMPLES = CHECKOUT / "examples"


def start_example(cluster, name, *manager_options):
    """Starts its cluster, and returns its jobnet."""
    described = yaml.safe_load((EXAMPLES / name / "cluster.yaml").read_text())
    cluster.start(described.pop("hosts"), *manager_options, config=described)
    return EXAMPLES / name / "jobnet.yaml"


def attempts(cluster, run):
    return [entry for entry in cluster.client.history(run) if hasattr(entry, "attempt")]


def most_at_once(spans):
    """An end that shares its millisecond with a start comes first."""
    edges = sorted(edge for span in spans for edge in [(span.started_at, 1), (span.ended_at, -1)])
    return max(accumulate(step for _, step in edges))


def test_a_retailers_close_goes_on_after_two_stores_fail(cluster, folder):
    jobnet, client = start_example(cluster, "retail-close"), cluster.client
    for store in ("s017", "s203"):
        (folder / f"{store}.bad").touch()
    client.limit("app", "planning", max_running=0)  # Keeps `stock`, and so the run, from ending.
    client.limit("finance", max_running=0)
    run = client.submit(jobnet, variables={"INBOX": str(folder)})
    cluster.await_counts(run, waiting=1 + 8, succeeded=799, failed=2, skipped=2, pending=392)
    client.limit("finance", reset=True)
    cluster.await_counts(run, waiting=1, succeeded=1197, failed=2, skipped=3, pending=1)
    why = client.why(run)
    assert "store[s017]/price: failed" in why[1]
    assert "Its last line: The journal of s017 is cut short" in why

    (folder / "s017.bad").unlink()
    assert cluster.jobnet("rerun", run, "store[s017]/price").returncode == 0
    cluster.await_state(run, "store[s017]/post", "succeeded")
    marked = cluster.jobnet("mark", run, "store[s203]/price", "succeeded", "--note", "Priced by hand")
    assert f"jobnet rerun {run}" in marked.stdout
    assert client.summary(run).state == "running"
    client.rerun(run)
    client.limit("app", "planning", reset=True)

    assert cluster.wait(run).counts == {"succeeded": 1204}
    tried = attempts(cluster, run)
    assert (len(tried), [entry.path for entry in tried if entry.attempt > 1]) == (1205, ["store[s017]/price"])
    assert {entry.host for entry in tried} == {"gateway", "app", "finance"}
    assert most_at_once(entry for entry in tried if entry.host == "finance") <= 8
    assert client.logs(run, "store[s017]/price") == b"Priced s017 at 1.08\n"


def test_after_a_reboot_one_lost_job_is_marked_and_two_are_rerun(cluster):
    jobnet, client = start_example(cluster, "reboot"), cluster.client
    run = client.submit(jobnet, variables={"PAUSE": "600"})
    eventually(lambda: sum(bool(entry.pid) for entry in attempts(cluster, run)) == 3)
    agent = cluster.agents["batch1"]
    keeper = agent.keeper
    doomed = [keeper, *keeper.children(recursive=True)]
    agent.kill()
    for process in doomed:
        process.kill()
    agent.start()

    assert cluster.wait(run).counts == {"lost": 3, "skipped": 1}
    assert f"If it is safe to run again: jobnet rerun {run} billing --force" in client.why(run)
    client.mark(run, "billing", "succeeded", "All invoices are in the ledger")
    assert cluster.jobnet("rerun", run, "backup", "reindex", "--force", "--wait").returncode == 0

    history = json.loads(cluster.jobnet("history", run, "--json").stdout)
    told = [entry.get("action") or f"{entry['path']} {entry['attempt']} {entry['state']}" for entry in history]
    assert [told[0], sorted(told[1:4]), told[4:6], sorted(told[6:8]), *told[8:]] == [
        "submit",
        ["backup 1 lost", "billing 1 lost", "reindex 1 lost"],
        ["mark succeeded", "rerun --force"],
        ["backup 2 succeeded", "reindex 2 succeeded"],
        "summary 1 succeeded",
    ]
    assert all(entry["by"] if "by" in entry else entry["pid"] and entry["started_at"] for entry in history)
    assert "All invoices are in the ledger" in cluster.jobnet("history", run).stdout


def test_a_drained_host_stays_away_past_the_timeout_and_no_job_fails(cluster):
    jobnet, client = start_example(cluster, "patching", "--host-timeout", "5s"), cluster.client
    client.limit("office", max_running=0)  # Keeps `print` from being sent until app1 is away.
    run = client.submit(jobnet, variables={"PAUSE": "0.3"})
    eventually(lambda: client.status(run).job("render[01]").started_at)
    client.drain("app1")
    drained = json.loads(cluster.jobnet("drain", "app1", "--wait", "--json").stdout)
    assert (drained["drained"], drained["running"]) == (True, 0)
    cluster.agents["app1"].stop()
    client.limit("office", reset=True)
    cluster.await_state(run, "print", "sent")

    # Sent later than any job of app1's, so when this one is given up on, they have all had their time.
    assert cluster.wait(cluster.submit({"job": {"exec_agent": "absent", "command": "true"}})).state == "failed"
    assert "app1 is drained and offline" in client.why(run, "print")[0]
    cluster.agents["app1"].start()
    cluster.await_state(run, "print", "waiting")
    assert json.loads(cluster.jobnet("undrain", "app1", "--json").stdout)["drained"] is False
    assert cluster.wait(run).counts == {"succeeded": 9}
    assert len(attempts(cluster, run)) == 9
