"""The examples and the Python calls of release 0.1.0's manual still work, as that release wrote them."""

import datetime
import json
import re
import sys

import pytest

from jobnet import BrokerError, Client, InputError, JobnetError
from jobnet.client import HostStatus, JobStatus, RunStatus, RunSummary
from jobnet.client.schedules import Schedules
from tests.support.processes import BIN
from tests.support.waiting import eventually
from tests.system.install.environments import run
from tests.system.upgrades.releases import unpack_release

# For each example: its options, how many jobs succeed, and why each of the others fails to start.
EXAMPLES = {
    "512-and-256": (["--set", "PAUSE=0"], 768, ["class_waiting_full"]),
    "ten-and-five": (["--set", "PAUSE=0"], 15, ["class_waiting_full"]),
    "host-resolution": ([], 6, ["unknown_class", "class_on_jobnet"]),
    "nightly": (["--set", "DATA=data"], 21, []),
    "patching": ([], 9, []),
    "reboot": ([], 4, []),
    "retail-close": (["--set", "INBOX=inbox"], 1204, []),
}


@pytest.fixture
def old(folder):
    return unpack_release(1, folder / "0.1.0", "docs", "examples")


def blocks(page, language):
    return re.findall(f"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def shell(script, folder, cluster):
    return run("sh", "-ec", f"PATH={BIN}:$PATH\n{script}", cwd=folder, env=cluster.env)


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_ends_as_it_did(cluster, old, name):
    example, (options, succeeded, reasons) = old / "examples" / name, EXAMPLES[name]

    done = cluster.jobnet("try", example / "jobnet.yaml", "--cluster", example / "cluster.yaml", "--json", *options)

    assert done.returncode == (1 if reasons else 0), done.stderr
    jobs = json.loads(done.stdout)["jobs"]
    assert [job["reason"] for job in jobs if job["state"] != "succeeded"] == reasons
    assert len(jobs) == succeeded + len(reasons)


def test_the_jp1_example_is_imported_and_runs(cluster, old):
    [script] = (block for block in blocks(old / "docs/jp1.md", "sh") if "examples/jp1" in block)
    importing, trying = script.splitlines()

    shell(importing, old, cluster)

    assert json.loads(shell(f"{trying} --json", old, cluster))["counts"] == {"succeeded": 5, "warning": 1, "skipped": 1}


def test_the_month_end_example_settles_the_month(cluster, old):
    example = old / "examples/month-end"
    setting_up, settling = blocks(example / "README.md", "sh")
    cluster.start()  # In place of `jobnet up`. Its agent looks for the inbox in the cluster's folder.
    for file in example.glob("*.yaml"):
        file.rename(cluster.folder / file.name)
    script = setting_up.replace("jobnet up &", "") + settling
    script = script.replace("schedule run", "schedule run --instead")  # The upgrade step.

    assert shell(script, cluster.folder, cluster).endswith("Settled 4600 yen for 2027-04-30\n")


def test_the_python_page_works(cluster, old):
    cluster.start({"agent1": {"classes": {"one": {"max_running": 1}}}})
    (cluster.folder / "hello.yaml").write_text("jobs: {hello: {command: echo hello}}")
    [program] = blocks(old / "docs/python.md", "python")

    assert run(sys.executable, "-c", program, cwd=cluster.folder, env=cluster.env) == "hello succeeded b'hello\\n'\n"

    with Client(broker=cluster.url, by="operator") as client:
        check_reading(cluster, client)
        check_steering(cluster, client)
        check_hosts(client)
        check_schedules(cluster, client)
    with pytest.raises(BrokerError), Client(f"unix://{cluster.folder}/no-broker.sock") as client:
        client.runs()
    assert issubclass(BrokerError, JobnetError) and issubclass(InputError, JobnetError)


def check_reading(cluster, client):
    day = datetime.date(2027, 3, 31)
    job = {"exec_agent": "agent1!one", "command": "echo $WHO $JOBNET_DATE"}
    file = cluster.write({"name": "greet", "vars": {"WHO": "nobody"}, "jobs": {"job": job}})
    run = client.submit(file=file, variables={"WHO": "you"}, date=day, key="greeting")
    assert client.submit(str(file), key="greeting") == run

    status, summary = client.wait(run=run, timeout=60), client.summary(run=run)
    assert isinstance(status, RunStatus) and isinstance(summary, RunSummary)
    assert status == client.status(run=run)
    assert status.has_ended and status.ended_well and summary.has_ended and summary.ended_well
    assert (summary.state, summary.submitted_by, summary.counts) == ("succeeded", "operator", {"succeeded": 1})
    assert client.runs(name="greet", state="succeeded", date="2027-03-31", limit=1) == [summary]
    assert [listed.name for listed in client.runs()] == ["greet", "hello"]

    job = status.job(path="job")
    assert isinstance(job, JobStatus) and (job.host, job.class_name, job.exit_code) == ("agent1", "one", 0)
    assert job.ended_at.utcoffset() == datetime.timedelta(0)
    assert client.logs(run=run, path="job", attempt=1) == b"you 2027-03-31\n"
    assert b"".join(client.stream_logs(run=run, path="job", attempt=1, follow=True)) == b"you 2027-03-31\n"
    with pytest.raises(KeyError):
        status.job("other")
    with pytest.raises(InputError):
        client.status("nosuchrun0")


def check_steering(cluster, client):
    jobs = {"long": {"command": cluster.witness.command("gate")}, "then": {"after": "long", "command": "true"}}
    run = client.submit(cluster.write({"jobs": jobs}))
    eventually(lambda: client.status(run).job("long").state == "running")
    with pytest.raises(TimeoutError):
        client.wait(run, timeout=0.01)

    assert "then" in client.hold(run=run, path="then")
    assert "jobnet release" in "\n".join(client.why(run=run, path="then"))
    assert "then" in client.release(run=run, path="then")
    assert "long" in client.kill(run=run, path="long")
    assert client.wait(run, 60).job("long").state == "killed"
    client.mark(run=run, path="long", state="succeeded", note="Done by hand.")
    client.rerun(run=run, paths=["then"], all=False, force=False)
    assert client.wait(run, 60).ended_well
    assert ("operator", "Done by hand.") in [
        (entry.by, entry.note) for entry in client.history(run=run) if hasattr(entry, "note")
    ]


def check_hosts(client):
    [host] = client.hosts()
    assert isinstance(host, HostStatus) and (host.host, host.online) == ("agent1", True)
    client.limit("agent1", "one", max_running=3, max_waiting=4)
    limits = client.host("agent1").classes["one"]
    assert (limits.max_running, limits.max_waiting) == (3, 4)
    assert client.limit("agent1", "one", reset=True).classes["one"].max_running == 1
    assert client.drain("agent1").drained
    assert not client.undrain("agent1").drained


def check_schedules(cluster, client):
    schedules, rule = Schedules(client), {"cron": "0 0 29 2 *", "timezone": "UTC"}
    content = {"name": "leap", "schedule": rule, "vars": {"WHO": "nobody"}, "jobs": {"job": {"command": "echo $WHO"}}}
    schedules.add(cluster.write(content), variables={"WHO": "you"})
    assert schedules.pause("leap").paused and schedules.get("leap").paused
    assert not schedules.resume("leap").paused
    run = schedules.run("leap", date=datetime.date(2027, 3, 31))
    assert client.wait(run, 60).ended_well and client.logs(run, "job") == b"you\n"
    assert [schedule.name for schedule in schedules.all()] == ["leap"]
    schedules.remove("leap")
    assert schedules.all() == []
