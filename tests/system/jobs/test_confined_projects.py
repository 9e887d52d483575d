"""A confined project runs, waits and watches only on its own hosts, and only with its own accounts' rights."""

import pwd

from jobnet.broker.stores.watches import WatchStore
from jobnet.client.schedules import Schedules
from tests.support.harm import back_up, outcomes, restore, resume_after_restore
from tests.support.network import needs_root
from tests.support.waiting import eventually

PROJECTS = {
    "sales": {"hosts": ["agent1", "app"], "users": ["nobody"]},
    "ops": {"hosts": "agent1", "users": ["absent", "root"]},
}
MANAGER = {"projects": PROJECTS, "groups": {"app": ["agent1"], "all": ["agent1"]}}


def ends(cluster, project, jobs, **root):
    run = cluster.client.submit(cluster.write({"jobs": jobs, **root}), project=project)
    return run, {job.path: job.reason or job.state for job in cluster.wait(run).jobs}


def open_and_closed(cluster):
    """Two folders with a file each. `nobody` may look into the first alone."""
    (data := cluster.folder / "data").mkdir()
    for folder in (cluster.folder.parent, cluster.folder, data):
        folder.chmod(0o755)
    for name, mode in (("open", 0o755), ("closed", 0o750)):
        (data / name).mkdir()
        (data / name).chmod(mode)
        (data / name / "a.csv").touch()


@needs_root
def test_jobs_and_waits_keep_to_their_projects_hosts_accounts_and_secrets(cluster):
    (cluster.folder / "pw").write_text("hunter-22")
    (cluster.folder / "pw").chmod(0o600)
    secrets = {"OWN": {"file": "pw", "projects": ["sales"]}, "SHARED": {"file": "pw"}}
    cluster.start({"agent1": {"users": ["nobody", "daemon"], "secrets": secrets}}, config=MANAGER)
    open_and_closed(cluster)
    wait = {"wait_for": {"glob": f"{cluster.folder}/data/*/a.csv", "settle": "0s"}, "outputs": "FILE"}
    hostile = {"PYTHONHOME": "/nowhere"}  # This would stop the launcher, which still has the agent's rights.
    own = {
        "pick": {"outputs": "HOST", "command": 'echo HOST=db1 > "$JOBNET_OUTPUT"'},
        "picked": {"after": "pick", "exec_agent": "${HOST}", "command": "true"},
        "group": {"exec_agent": "app", "secrets": "OWN", "env": hostile, "command": "id -u > /dev/stdout; env"},
        "other_group": {"exec_agent": "all", "command": "true"},
        "other_user": {"user": "daemon", "command": "true"},
        "greedy": {"nice": -1, "command": "true"},
        "shared": {"secrets": "SHARED", "command": "true"},
        "wait": wait,
        "far_wait": {"exec_agent": "db1", **wait},
        "each": {"after": "wait", "for_each": {"output": "FILE"}, "command": "true"},
    }
    run, found = ends(
        cluster, "sales", {"own": {"user": "nobody", "jobs": own}, "bare": {"command": "true"}, "w": wait}
    )
    allowed = ["own/pick", "own/group", "own/wait", f"own/each[{cluster.folder}/data/open/a.csv]"]
    refused = ["picked", "other_group", "other_user", "greedy", "shared", "far_wait"]
    refused = ["bare", "w", *(f"own/{name}" for name in refused)]
    assert found == dict.fromkeys(allowed, "succeeded") | dict.fromkeys(refused, "not_allowed")
    uid, *variables = cluster.client.logs(run, "own/group").decode().splitlines()
    assert int(uid) == pwd.getpwnam("nobody").pw_uid and "OWN=***" in variables
    assert not [line for line in variables if line.startswith(("JOBNET_BROKER", "CLUSTER_FOLDER"))]
    assert 'its agent\'s account, "root"' in cluster.client.status(run).job("bare").message

    for project in ("ops", "free"):
        assert set(ends(cluster, project, {"job": {"command": "true"}, "wait": wait})[1].values()) == {"succeeded"}


@needs_root
def test_a_watch_sees_what_its_account_may_and_follows_the_managers_file(cluster):
    cluster.start(config=MANAGER | {"projects": {"sales": {"hosts": "db1", "users": "nobody"}}})
    open_and_closed(cluster)
    rule = {"on_file": {"host": "agent1", "glob": f"{cluster.folder}/data/*/a.csv", "existing": "run", "settle": "0s"}}

    def deploy(name, **root):
        file = cluster.write({"schedule": rule | {"timezone": "UTC"}, "jobs": {"j": {"command": "true"}}, **root}, name)
        return cluster.jobnet("deploy", file.parent, "--project", "sales").stderr

    def trouble(name):
        return Schedules(cluster.client).get(name).on_file.trouble or ""

    said = " ".join(deploy("own", user="nobody").split())
    assert "may not use agent1" in said and "no file starts a run of own" in said and "fail to start" in said
    eventually(lambda: "may not use agent1" in trouble("own"))
    deploy("bare")
    assert not cluster.client.runs()

    cluster.manager.stop()
    cluster.start_manager(config=MANAGER)
    eventually(lambda: "its agent's account" in trouble("bare"))
    eventually(lambda: "closed cannot be read" in trouble("own"))
    [run] = eventually(cluster.client.runs)
    assert (run.name, run.file) == ("own", f"{cluster.folder}/data/open/a.csv")


def test_a_copy_from_before_a_project_was_confined_does_not_free_it_and_only_a_managers_file_does(cluster):
    cluster.start()
    (data := cluster.folder / "data").mkdir()
    rule = {"on_file": {"host": "agent1", "glob": f"{data}/*.csv", "existing": "run"}, "timezone": "UTC"}
    file = cluster.write({"schedule": rule, "jobs": {"j": {"command": "true"}}}, "watch")
    assert cluster.jobnet("deploy", file.parent, "--project", "sales").returncode == 0
    eventually(WatchStore(cluster.broker).all)
    cluster.manager.stop()
    run = cluster.client.submit(cluster.write({"jobs": {"j": {"command": "true"}}}), project="sales")
    copy = back_up(cluster)
    confining = cluster.start_manager(config={"projects": {"sales": {"hosts": "db1", "users": "nobody"}}})
    assert outcomes(cluster.wait(run)) == {"j": ("failed_to_start", "not_allowed")}

    restore(cluster, copy)
    resume_after_restore(cluster)

    assert outcomes(cluster.wait(run)) == {"j": ("failed_to_start", "not_allowed")}
    eventually(lambda: "may not use agent1" in (Schedules(cluster.client).get("watch").on_file.trouble or ""))

    confining.stop()
    manager = cluster.start_manager()
    eventually(lambda: not Schedules(cluster.client).get("watch").on_file.trouble)
    assert "Project sales is no longer confined" in manager.log
