"""Whatever a job names may hang. Only that job waits, and its timeout or a kill ends it."""

import os
import subprocess

from tests.support.dead_mount import dead_mount, needs_fuse
from tests.support.harm import await_idle, outcomes, start_manager
from tests.support.network import needs_root
from tests.support.waiting import eventually


@needs_fuse
def test_a_workdir_or_shell_on_a_dead_mount_holds_up_only_its_own_job(cluster):
    cluster.start({"agent1": {"users": ["root"]}})
    mount, command = cluster.folder / "mount", cluster.witness.command()
    with dead_mount(mount) as askers:
        hanging = {
            "timed": {"command": command, "workdir": str(mount), "timeout": "2s"},
            "killed": {"command": command, "workdir": str(mount)},
            "as_user": {"command": command, "workdir": str(mount), "user": "root"},
            "script": {"command": f"#!{mount}/sh\n{command}"},
        }
        run = cluster.submit(hanging)
        eventually(lambda: len(askers) >= len(hanging))

        assert cluster.wait(cluster.submit({"other": {"command": command}})).ended_well
        cluster.await_state(run, "timed", "killed")
        cluster.client.kill(run)

        expected = dict.fromkeys(hanging, ("killed", "requested")) | {"timed": ("killed", "timeout")}
        assert outcomes(cluster.wait(run)) == expected
        await_idle(cluster)
    eventually(lambda: not cluster.agents["agent1"].keeper.children())
    assert cluster.witness.started == ["other"]


@needs_root
def test_an_account_look_up_that_hangs_holds_up_only_its_own_job(cluster):
    start_manager(cluster)
    agent = cluster.start_agent("agent1", {"users": ["nobody"]}, prefix=["unshare", "--mount"])
    os.mkfifo(silent := cluster.folder / "passwd")
    subprocess.run(
        ["nsenter", f"--target={agent.pid}", "--mount", "mount", "--bind", silent, "/etc/passwd"], check=True
    )

    jobs = {"as_user": {"command": "true", "user": "nobody", "timeout": "1s"}, "other": {"command": "true"}}

    assert outcomes(cluster.wait(cluster.submit(jobs))) == {"as_user": ("killed", "timeout"), "other": ("succeeded", 0)}
