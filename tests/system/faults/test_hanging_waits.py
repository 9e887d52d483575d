"""A file wait that hangs keeps no agent from ending."""

import pytest

from tests.support.dead_mount import dead_mount, needs_fuse
from tests.support.waiting import eventually


@needs_fuse
@pytest.mark.parametrize("end", ["stop", "kill"])
def test_an_agent_can_be_restarted_while_a_wait_hangs(cluster, end):
    agent, mount = cluster.start().agents["agent1"], cluster.folder / "mount"
    with dead_mount(mount) as askers:
        waiting = cluster.submit({"wait": {"wait_for": {"file": str(mount / "file")}}})
        eventually(lambda: askers)

        getattr(agent, end)()
        agent.start()

        assert cluster.wait(cluster.submit({"job": {"command": "true"}})).ended_well
    (mount / "file").touch()
    assert cluster.wait(waiting).ended_well
