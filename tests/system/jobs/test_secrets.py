"""A secret reaches the job that asks for it, and is found nowhere else."""

import base64
import hashlib
import signal
import sqlite3
from contextlib import closing, suppress

import psutil

from tests.support.dead_mount import dead_mount, needs_fuse
from tests.support.harm import journalled, start_manager
from tests.support.waiting import eventually
from tests.support.web_server import Web

MARK = "zq7~marked-VALUE-93"
KEY = "zq7~first-line-of-key\nzq7~second-line-of-key"


def secrets_in(folder):
    """Their files are in a folder of their own, so that every other file can be searched."""
    (folder / "vault").mkdir()
    (folder / "vault/pw").write_text(MARK + "\r\n")
    (folder / "vault/key").write_text(KEY + "\n")
    (folder / "vault/short").write_text("zq7~\n")
    files = {"PW": "vault/pw", "KEY": "vault/key", "SHORT": "vault/short", "GONE": "vault/gone"}
    return {name: {"file": file} for name, file in files.items()} | {"THEIRS": {"file": "vault/pw", "projects": "hr"}}


def is_marked(data):
    """Tails are stored in base64, where the mark may begin at any of three alignments."""
    return b"zq7~" in data or any(base64.b64encode(b"..."[:n] + MARK.encode())[4:16] in data for n in range(3))


def command_lines():
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            yield " ".join(process.cmdline())


def test_a_secret_is_in_its_jobs_environment_and_nowhere_else(cluster, hook):
    cluster.archives = True
    notices = {"channels": {"ops": hook.url}, "notify": {"channel": "ops"}}
    cluster.start({"agent1": {"secrets": secrets_in(cluster.folder), "max_output": "4kB"}}, config=notices)
    in_two = 'printf %.9s "$PW"; sleep 0.1; echo "${PW#?????????}"'
    jobs = {
        "exact": {"command": 'printf %s "$PW" | sha256sum'},
        "split": {"secrets": "KEY", "command": f'{in_two}; echo "$KEY" > /dev/stderr; echo $KEY; printf %.12s "$PW"'},
        "flood": {"command": 'for n in $(seq 3000); do echo "$n $PW"; done; exit 3'},
        "output": {"outputs": ["OK", "URL"], "command": 'printf "OK=1\\nURL=db://$PW@host\\n" > "$JOBNET_OUTPUT"'},
        "list": {"outputs": "ITEM", "command": 'printf "ITEM=$PW\\nITEM=b\\n" > "$JOBNET_OUTPUT"'},
        "each": {"after": "list", "for_each": {"output": "ITEM"}, "command": "true"},
        "clean": {"outputs": "OK", "command": 'echo OK=1 > "$JOBNET_OUTPUT"'},
        "next": {"after": "clean", "command": "echo $OK"},
        "killed": {"timeout": "1m", "command": f"trap 'echo \"bye $PW\"' TERM; {cluster.witness.command('never')}"},
        "no_shell": {"shell": "/no/shell", "command": "true"},
    }
    refused = {name: {"secrets": name, "command": "true"} for name in ("SHORT", "GONE", "THEIRS", "PX")}
    run = cluster.submit({"own": {"secrets": ["PW"], "jobs": jobs}, "other": {"command": "env"}, **refused})
    cluster.witness.await_starts(1)
    cluster.await_state(run, "own/killed", "running")
    assert not [line for line in command_lines() if MARK in line]
    cluster.client.kill(run, "own/killed")
    status = cluster.wait(run)

    def printed(path):
        return cluster.client.logs(run, path).decode()

    assert printed("own/exact").split()[0] == hashlib.sha256(MARK.encode()).hexdigest()
    assert printed("own/split") == "***\n***\n*** ***\n***"
    assert printed("own/flood").endswith("3000 ***\n") and status.job("own/flood").exit_code == 3
    assert status.job("own/killed").state == "killed" and "bye ***\n" in printed("own/killed")
    assert printed("own/next") == "1\n"
    for path, name in (("own/output", "URL"), ("own/list", "ITEM")):
        job = status.job(path)
        assert job.state == "failed" and f"{name} holds a secret" in job.message
    assert "JOBNET_JOB=other" in printed("other") and "PW=" not in printed("other")
    for path, reason, cause in (
        ("SHORT", "spawn_error", "too short to mask"),
        ("GONE", "spawn_error", "cannot be read by the agent: No such file"),
        ("THEIRS", "not_allowed", 'is not for the project "default"'),
        ("PX", "spawn_error", 'has no secret "PX"'),
        ("own/no_shell", "spawn_error", "Cannot run its shell /no/shell"),
    ):
        job = status.job(path)
        assert (job.state, job.reason) == ("failed_to_start", reason) and cause in job.message

    page = Web(cluster).api.get(f"/runs/{run}", params={"path": "own/flood"})
    assert "<code>PW</code>" in page.text and not is_marked(page.content)

    def archived():
        for file in cluster.folder.rglob("archive.sqlite"):
            with suppress(sqlite3.Error), closing(sqlite3.connect(file)) as archive:
                return archive.execute("SELECT id FROM runs").fetchall()

    eventually(archived)
    assert not is_marked(repr(hook.await_notices(1)).encode())
    files = [path for path in cluster.folder.rglob("*") if path.is_file() and path.parent.name != "vault"]
    assert {".aof", ".log", ".sqlite"} <= {path.suffix for path in files}
    for path in files:
        with suppress(FileNotFoundError):
            assert not is_marked(path.read_bytes()), path


def test_masking_outlives_the_job_its_agent_and_its_keeper(cluster):
    cluster.start({"agent1": {"secrets": secrets_in(cluster.folder)}})
    agent, gate = cluster.agents["agent1"], cluster.witness.command("rest")
    halves = f'printf "<%.9s" "$PW"; {gate}; echo "${{PW#?????????}}>"'
    taken = {"command": f'echo "N=$PW" > "$JOBNET_OUTPUT"; {halves}', "outputs": "N"}
    run = cluster.submit({"taken": taken, "left": {"command": f"({halves}) &"}}, secrets="PW")
    cluster.witness.await_starts(2)
    cluster.await_state(run, "left", "succeeded")
    # The job is quiet, and what it holds back shows all the same.
    eventually(lambda: cluster.client.logs(run, "taken") == b"<***")
    [values] = agent.state_dir.glob("scratch/*.values")
    eventually(lambda: journalled(agent, "CAST(process AS TEXT) LIKE '%.values%'"))
    keeper = agent.keeper
    agent.kill()
    keeper.kill()
    agent.start()
    cluster.witness.open("rest")
    job = cluster.wait(run).job("taken")
    assert job.state == "lost" and not values.exists()
    for path in ("taken", "left"):
        eventually(lambda: cluster.client.logs(run, path) == b"<***>\n")  # noqa: B023


@needs_fuse
def test_a_secret_on_a_dead_mount_holds_up_only_its_job_and_files_are_read_anew(cluster):
    start_manager(cluster)
    secret = cluster.folder / "pw"
    with dead_mount(cluster.folder / "dead") as askers:
        agent = cluster.start_agent("agent1", {"secrets": {"PW": {"file": "dead/pw"}}})
        stuck = cluster.submit({"job": {"command": "true"}}, secrets="PW")
        eventually(lambda: askers)
        agent.configure({"secrets": {"PW": {"file": "pw"}}})
        agent.send(signal.SIGHUP)
        eventually(lambda: "Read the configuration again" in agent.log)
        for value in ("first-value", "the-second-value"):
            secret.write_text(value)
            run = cluster.submit({"job": {"command": "echo ${#PW}"}}, secrets="PW")
            assert cluster.wait(run).ended_well
            assert int(cluster.client.logs(run, "job")) == len(value)
        assert cluster.states(stuck) == {"job": "running"}
    assert cluster.wait(stuck).job("job").state == "failed_to_start"
