"""An agent of format 2 looks through its host's keys for jobs, besides reading its inbox."""

import os

from jobnet.broker.keys import HostKey
from jobnet.model.messages import HEARTBEAT_MS
from jobnet_agent.rules.books import COMPARE_MS
from tests.support.waiting import eventually
from tests.system.upgrades.releases import unpack_release


def test_an_agent_of_format_2_reports_its_jobs_and_gets_no_new_one_until_it_is_upgraded(cluster, folder):
    release = unpack_release(2, folder / "release", "core", "agent", "manager")
    old = {"PYTHONPATH": os.pathsep.join(str(part) for part in release.iterdir())}
    cluster.archives = True  # That release's manager would refuse `archive: none`.
    old_manager, old_agent = cluster.start_manager("--host", "agent1", env=old), cluster.start_agent("agent1", env=old)
    file = cluster.write({"jobs": {"job": {"command": cluster.witness.command("gate")}}})
    before = cluster.jobnet("submit", file, env=old).stdout.strip()
    eventually(lambda: cluster.witness.starts)

    old_manager.stop()
    cluster.start_manager("--host", "agent1")
    after = eventually(lambda: cluster.jobnet("submit", file).stdout.strip())
    cluster.await_state(after, "job", "sent")
    cluster.witness.open()
    assert cluster.wait(before).state == "succeeded"

    def turn():
        return int(cluster.redis.client.hget(HostKey.AGENT.of("agent1"), "turn"))

    has_looked = turn() + COMPARE_MS // HEARTBEAT_MS + 2
    eventually(lambda: turn() > has_looked)
    assert [start.run for start in cluster.witness.starts] == [before]

    old_agent.stop()
    cluster.start_agent("agent1")
    assert cluster.wait(after).state == "succeeded"
