"""What a newer jobnet has stored is refused, and left as it is."""

from jobnet.broker.keys import FORMAT_VERSION, Key
from jobnet_agent.state import migrations
from tests.support.harm import await_exit, start_manager


def test_a_broker_in_a_newer_format_is_refused_untouched(cluster):
    redis = cluster.redis.client
    cluster.submit({"job": {"command": "true"}})
    assert redis.incr(Key.FORMAT) == FORMAT_VERSION + 1
    changes = redis.info("persistence")["rdb_changes_since_last_save"]

    services = [start_manager(cluster), cluster.start_agent("agent1", wait=False)]
    done = cluster.jobnet("submit", cluster.write({"jobs": {"job": {"command": "true"}}}))

    for status, said in [(done.returncode, done.stderr), *((service.wait(), service.log) for service in services)]:
        assert status == 3
        assert f"format {FORMAT_VERSION + 1}" in said and "Upgrade jobnet" in said
    assert redis.info("persistence")["rdb_changes_since_last_save"] == changes


def test_a_state_folder_in_a_newer_format_is_refused_untouched(cluster):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in agent.state_dir.rglob("*")}

    agent, newer = cluster.start_agent("agent1"), migrations.FORMAT_VERSION + 1
    keeper = agent.keeper
    agent.stop()
    await_exit(keeper.pid)
    stamp = agent.state_dir / "format"
    assert int(stamp.read_text()) == migrations.FORMAT_VERSION
    stamp.write_text(f"{newer}\n")
    before = contents()

    assert agent.start(wait=False).wait() == 2

    assert f"{agent.state_dir} is in format {newer}" in agent.log and "Upgrade jobnet" in agent.log
    assert contents() == before
