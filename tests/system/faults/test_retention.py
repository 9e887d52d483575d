"""Ended runs expire from the broker, the journal and the output folder, and nothing else does."""

from jobnet.broker.keys import HostKey, Key, refusals_key
from jobnet.broker.stores.audit import KEPT
from jobnet.broker.stores.memory import read_memory
from tests.support.harm import back_up, journalled, outcomes, restore, resume_after_restore, start_manager
from tests.support.waiting import eventually

KEEP = ("--keep", "1s")


def holdings(cluster):
    """How many elements each key has, less those that go by themselves or have a fixed bound."""
    redis = cluster.redis.client
    sizes = {b"hash": redis.hlen, b"set": redis.scard, b"zset": redis.zcard, b"stream": redis.xlen, b"list": redis.llen}
    bounded = (Key.REFUSALS, Key.RECENT_REFUSALS, Key.HOSTS, Key.TAIL_BYTES, f":{HostKey.AGENT}")
    bounded += (Key.PROBLEMS_TOLD,)  # One entry for the dead host, from when it has been silent for 10 s.
    bounded += tuple(KEPT)  # The audit trail.
    bounded += tuple(refusals_key(host.decode()) for host in redis.smembers(Key.HOSTS))
    keys = [key for key in map(bytes.decode, redis.keys()) if redis.ttl(key) == -1 and not key.endswith(bounded)]
    return {key: size for key in keys if (count := sizes.get(redis.type(key))) and (size := count(key))}


def output_files(agent):
    return list((agent.state_dir / "output").rglob("[!.]*"))


def test_the_broker_the_journal_and_the_output_level_off_while_hosts_are_away(cluster):
    cluster.start({"agent1": {}, "drained": {}, "dead": {}}, *KEEP, "--host-timeout", "3s")
    agent, witness = cluster.agents["agent1"], cluster.witness
    cluster.client.drain("drained")
    cluster.agents["drained"].stop()
    survivor = cluster.submit({"job": {"command": witness.command(), "exec_agent": "drained"}})
    lost = cluster.submit_gated(1, "dead")
    witness.await_starts(1)
    cluster.agents["dead"].kill()
    cluster.wait(lost)
    cluster.client.mark(lost, "job[1]", "failed", "Until this, its run is kept.")
    eventually(lambda: [summary.id for summary in cluster.client.runs()] == [survivor])
    level = holdings(cluster)

    for batch in range(10):
        jobs = {
            "here": {"for_each": "1..10", "command": "echo out; test $JOBNET_ITEM != 1", "retry": {"times": 1}},
            "dead": {"for_each": "1..10", "command": "true", "exec_agent": "dead"},
            "unknown": {"command": "true", "exec_agent": "unknown"},
        }
        cluster.client.submit(cluster.write({"jobs": jobs}), key=f"batch {batch}")
        cluster.client.submit(cluster.write({"jobs": {"job": {"command": "true"}}}))
    eventually(lambda: journalled(agent) and output_files(agent))

    eventually(lambda: len(cluster.client.runs()) == 1 and not journalled(agent) and not output_files(agent))
    assert holdings(cluster) == level and cluster.redis.client.hlen(Key.TAIL_BYTES) == 1
    cluster.agents["drained"].start()
    cluster.client.undrain("drained")
    eventually(lambda: "job" in witness.ended)


def test_a_live_run_keeps_all_of_its_records_and_output(cluster):
    agent = cluster.start(None, *KEEP).agents["agent1"]
    live = cluster.submit({"done": {"command": "echo kept"}, "held": {"command": "true", "hold": True}})
    cluster.await_state(live, "done", "succeeded")
    ended = cluster.submit({"job": {"command": "echo gone"}})

    eventually(lambda: f"{ended} expired" in agent.log)

    assert journalled(agent) == {f"{live}/done#1"}
    assert [path.read_text() for path in output_files(agent) if path.is_file()] == ["kept\n"]
    assert [summary.id for summary in cluster.client.runs()] == [live]


def test_a_copy_older_than_the_retention_starts_nothing_again(cluster):
    run = cluster.submit({"job": {"command": cluster.witness.command()}})
    copy = back_up(cluster)
    agent = cluster.start(None, *KEEP).agents["agent1"]
    eventually(lambda: f"{run} expired" in agent.log)
    cluster.manager.stop()

    restore(cluster, copy)
    start_manager(cluster)
    resume_after_restore(cluster)

    status = cluster.wait(run)
    assert outcomes(status) == {"job": ("lost", "process_gone")}
    assert "expired" in status.job("job").message
    assert cluster.witness.started == ["job"]


def test_jobs_that_print_more_than_the_broker_holds_do_not_fill_it(cluster):
    cluster.start({"agent1": {"max_running": 4}})
    redis = cluster.redis.client
    failed = cluster.submit({"job": {"command": "echo why; false"}})
    cluster.wait(failed)
    redis.config_set("maxmemory", 2 * read_memory(cluster.broker).used + 1_500_000)
    file = cluster.write({"jobs": {"job": {"for_each": "1..200", "command": "printf %4096s"}}})

    runs = []
    for _ in range(8):
        runs.append(cluster.wait(cluster.client.submit(file)).id)
        eventually(lambda: read_memory(cluster.broker).share < 0.55)

    output = cluster.client.operations.output
    assert output.tail_was_dropped(runs[0], "job[1]", 1) and output.tail(failed, "job", 1) == b"why\n"
    assert len(cluster.client.logs(runs[0], "job[1]")) == 4096
    assert cluster.client.status(runs[0]).counts == {"succeeded": 200}
