"""Waits for files on mounts that hang, and under locales that are not UTF-8."""

import subprocess

import psutil
import pytest

from jobnet_agent.service.file_watch import MOST_HUNG_ON_A_MOUNT
from tests.support.dead_mount import dead_mount, needs_fuse
from tests.support.harm import start_manager
from tests.support.waiting import eventually


@needs_fuse
def test_waits_on_a_dead_mount_hold_up_no_other_wait_and_leave_few_threads(cluster):
    agent = psutil.Process(cluster.start().agents["agent1"].pid)
    threads, mount = agent.num_threads(), cluster.folder / "mount"
    (cluster.folder / "here").touch()
    with dead_mount(mount) as askers:
        for number in range(40):
            (cluster.folder / f"link{number}").symlink_to(f"mount/{number}")
        jobs = {f"direct{n}": {"wait_for": {"file": f"{mount}/{n}/file"}} for n in range(40)}
        jobs |= {f"linked{n}": {"wait_for": {"file": f"{cluster.folder}/link{n}/file"}} for n in range(40)}
        cluster.submit(jobs)
        eventually(lambda: askers)

        other = cluster.submit({"other": {"wait_for": {"file": str(cluster.folder / "here")}, "timeout": "30s"}})

        assert cluster.wait(other).ended_well
        assert agent.num_threads() <= threads + MOST_HUNG_ON_A_MOUNT + 1
    eventually(lambda: agent.num_threads() <= threads)


def test_a_name_is_the_same_bytes_as_in_a_command_whatever_the_agents_locale(cluster):
    make = ["localedef", "-i", "ja_JP", "-f", "EUC-JP", cluster.folder / "ja_JP.eucJP"]
    if subprocess.run(make, capture_output=True).returncode:
        pytest.skip("the locale's sources are not installed")
    start_manager(cluster)
    cluster.start_agent("agent1", env={"LOCPATH": str(cluster.folder), "LC_ALL": "ja_JP.eucJP"})
    jobs = {"make": {"command": "touch 到着.csv ①.csv"}}
    jobs |= {name: {"wait_for": {"file": f"{name}.csv"}, "timeout": "30s"} for name in ("①", "到着")}

    assert cluster.wait(cluster.submit(jobs)).ended_well
