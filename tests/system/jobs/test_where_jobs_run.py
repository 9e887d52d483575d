"""`exec_agent` on real agents. Each job writes down the host and class that it was given."""

import socket

from jobnet.broker.stores.runs import RunStore
from tests.support.waiting import eventually

LONGEST = "c" * 63
CLASSES = {"classes": {"class1": {}, LONGEST: {}}}


def whereabouts(cluster):
    return {start.path: (start.host, start.class_name) for start in cluster.witness.starts}


def test_every_form_of_exec_agent_reaches_its_host_and_class(cluster):
    cluster.start({"local": CLASSES, "agent1": CLASSES, "jobnets": CLASSES})
    job = {"command": cluster.witness.command()}
    forms = {
        "agent1!class1": ("agent1", "class1"),
        "agent1": ("agent1", ""),
        "agent1!": ("agent1", ""),
        "!class1": ("local", "class1"),
        "!": ("jobnets", ""),
        " AGENT1 ! class1 ": ("agent1", "class1"),
        f"agent1!{LONGEST}と続き": ("agent1", LONGEST),
    }
    inside = {form: job | {"exec_agent": form} for form in forms}
    inside |= {"omitted": job, "empty": job | {"exec_agent": ""}, "deeper": {"jobs": {"job": job}}}
    inside |= {"nearer": {"exec_agent": "agent1", "jobs": {"job": job}}}

    assert cluster.wait(cluster.submit({"net": {"exec_agent": "jobnets", "jobs": inside}, "outside": job})).ended_well

    inherited = dict.fromkeys(["omitted", "empty", "deeper/job"], ("jobnets", "")) | {"nearer/job": ("agent1", "")}
    expected = {f"net/{path}": where for path, where in (forms | inherited).items()}
    assert whereabouts(cluster) == expected | {"outside": ("local", "")}


def test_a_class_that_its_host_lacks_fails_to_start(cluster):
    cluster.start({"agent1": CLASSES})
    names = ["other", "Class1", "クラス", LONGEST[:-1] + "あ", "class1!x"]
    units = {name: {"exec_agent": f"agent1!{name}", "command": cluster.witness.command()} for name in names}

    status = cluster.wait(cluster.submit(units))

    assert {(job.state, job.reason) for job in status.jobs} == {("failed_to_start", "unknown_class")}
    assert 'agent1 defines no class "other"' in status.job("other").message
    assert not cluster.witness.started


def test_a_class_on_a_jobnet_fails_each_job_inside_when_its_turn_comes(cluster):
    cluster.start({"agent1": CLASSES})
    job = {"command": cluster.witness.command()}
    inside = {"plain": job, "own": job | {"exec_agent": "agent1!class1"}, "next": job | {"after": "plain"}}
    inside["deeper"] = {"exec_agent": "agent1", "jobs": {"job": job}}
    net = {"after": "first", "exec_agent": "agent1!class1", "jobs": inside}
    file = cluster.write({"jobs": {"first": {"command": cluster.witness.command("gate")}, "net": net}})

    submitted = cluster.jobnet("submit", file)
    assert (submitted.returncode, "may not name a class" in submitted.stderr) == (0, True)
    cluster.await_counts(run := submitted.stdout.strip(), running=1, pending=4)
    cluster.witness.open()

    assert {job.path: job.reason or job.state for job in cluster.wait(run).jobs} == {
        "first": "succeeded",
        "net/plain": "class_on_jobnet",
        "net/own": "class_on_jobnet",
        "net/next": "skipped",
        "net/deeper/job": "class_on_jobnet",
    }
    assert cluster.witness.started == ["first"]


def test_the_local_host_changes_only_when_asked_and_never_under_a_run(cluster):
    machine, job = socket.gethostname().lower(), {"command": cluster.witness.command()}
    cluster.start_agent(machine, wait=False)
    cluster.start_agent("other", wait=False)
    first = cluster.start_manager()
    run = cluster.submit({"before": {"command": cluster.witness.command("gate")}, "after": job | {"after": "before"}})
    cluster.witness.await_starts(1)

    first.stop()
    second = cluster.start_manager("--host", "other")
    eventually(lambda: RunStore(cluster.broker).manager()[1].local_host == "other")
    second.stop()
    cluster.start_manager()
    cluster.witness.open()

    assert cluster.wait(run).ended_well
    assert cluster.wait(cluster.submit({"new": job})).ended_well
    assert whereabouts(cluster) == {"before": (machine, ""), "after": (machine, ""), "new": ("other", "")}
