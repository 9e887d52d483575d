"""Host groups and priorities on real agents."""

import json
from datetime import date

import yaml

from jobnet_manager.tools.planning import plan_date
from tests.support.harm import await_hosts_heard
from tests.support.processes import CHECKOUT
from tests.support.waiting import eventually

EXAMPLE = CHECKOUT / "examples/two-app-servers"
APP = {"groups": {"app": ["app1", "app2"]}}


def test_a_drained_member_is_passed_over_and_a_job_is_hurried(cluster):
    described, client = yaml.safe_load((EXAMPLE / "cluster.yaml").read_text()), cluster.client
    cluster.start(described.pop("hosts"), config=described)
    client.drain("app1")
    run = client.submit(EXAMPLE / "jobnet.yaml", variables={"PAUSE": "600"})
    cluster.await_counts(run, running=2, pending=7)
    reasons = [
        "app1 is drained. To put it back: jobnet undrain app1",
        "app2!pdf has 2 of 2 running.",
        "It is number 7 in line.",
    ]
    eventually(lambda: client.why(run, "render[8]")[1:4] == reasons)  # A member that stalls is offline meanwhile.
    [planned] = plan_date(client, date.fromisoformat(client.summary(run).date)).runs
    assert round((planned.ends_at - planned.starts_at).total_seconds() / 600) == 5

    assert cluster.jobnet("priority", "invoices", "render[8]", "--to", 20).returncode == 0
    client.undrain("app1")

    cluster.await_counts(run, running=3, pending=6)
    running = {job.path: (job.host, job.group, job.priority) for job in client.jobs(state="running")}
    assert running == {
        "reminders": ("app2", "app", 10),
        "render[1]": ("app2", "app", 0),
        "render[8]": ("app1", "app", 20),
    }

    def shown():
        [group] = json.loads(cluster.jobnet("hosts", "--groups", "--json").stdout)
        return group["members"], group["running"]

    eventually(lambda: shown() == ({"app1": "ready", "app2": "ready"}, 3))
    assert not client.operations.hosts.refusal_counts()
    client.kill(run)
    assert cluster.wait(run).state == "killed"


def test_a_frozen_members_job_runs_once_elsewhere_and_a_group_with_no_live_member_times_out(cluster):
    cluster.start({"app1": {"max_running": 2}, "app2": {"max_running": 1}}, "--host-timeout", "3s", config=APP)
    job = {"job": {"exec_agent": "app", "command": cluster.witness.command()}}
    await_hosts_heard(cluster, "app1", "app2")  # Or nothing is sent until app1 is too long silent to be chosen.
    cluster.agents["app1"].freeze()
    assert cluster.wait(run := cluster.submit(job)).job("job").host == "app2"
    assert "handed back" in cluster.jobnet("logs", run, "job", "--attempt", 1).stderr
    cluster.agents["app1"].thaw()
    eventually(lambda: cluster.client.groups()[0].members["app1"] == "ready")
    cluster.wait(cluster.submit({"later": job["job"] | {"exec_agent": "app1"}}))
    assert [(start.path, start.host) for start in cluster.witness.starts] == [("job", "app2"), ("later", "app1")]
    assert not cluster.client.operations.hosts.refusal_counts()

    for agent in cluster.agents.values():
        agent.stop()
    failed = cluster.wait(cluster.submit(job)).job("job")

    assert (failed.state, failed.reason) == ("failed_to_start", "host_unreachable")
    assert "No member of the group app is online" in failed.message


def test_jobs_that_wait_on_a_host_start_by_priority_which_an_order_changes(cluster):
    cluster.start({"a": {"max_running": 0}})
    job = {"command": cluster.witness.command()}
    first = cluster.submit({"lowered": job | {"priority": 5}, "raised": job, "plain": job})
    cluster.await_counts(first, waiting=3)  # Jobs that become ready together would arrive by priority.
    second = cluster.submit({"urgent": job}, priority=3)
    cluster.await_counts(second, waiting=1)

    cluster.client.priority(first, "raised", to=3)
    cluster.client.priority(first, "lowered", to=-1)
    eventually(lambda: "It is number 4 in line." in cluster.client.why(first, "lowered"))
    cluster.client.limit("a", max_running=1)

    cluster.wait(first)
    assert cluster.witness.started == ["raised", "urgent", "plain", "lowered"]


def test_a_name_that_is_both_is_told_of_and_so_are_managers_that_differ(cluster):
    cluster.start_agent("app")
    cluster.start_manager(config=APP)
    standby = cluster.start_manager(config={"groups": {"app": ["app1"]}})
    file = cluster.write({"jobs": {"job": {"exec_agent": "app", "command": "true"}}})

    eventually(lambda: "name_clash:app" in [problem.id for problem in cluster.client.health().problems])
    assert "app is both a host and a group" in cluster.jobnet("schedule", "add", file).stderr
    eventually(lambda: "differs from this manager's in the groups app" in standby.log)
