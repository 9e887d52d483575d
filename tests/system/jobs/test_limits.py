"""Class and host limits, on real agents, as the jobs themselves witness them."""

import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import psutil
import pytest

from jobnet import Client
from jobnet.model.admission import Load
from tests.support.waiting import eventually

TEN_AND_FIVE = {"classes": {"class1": {"max_running": 10, "max_waiting": 5}}}


def one_class(max_running, max_waiting=None):
    return {"classes": {"c": {"max_running": max_running, "max_waiting": max_waiting}}}


def paths(first, last):
    return [f"job[{n}]" for n in range(first, last + 1)]


def test_ten_run_five_wait_and_the_sixteenth_fails_to_start(cluster):
    cluster.start({"agent1": TEN_AND_FIVE})
    run = cluster.submit_gated(16, "agent1!class1")

    cluster.await_counts(run, running=10, waiting=5, failed_to_start=1)
    cluster.witness.await_starts(10)
    assert sorted(cluster.witness.started) == sorted(paths(1, 10))
    assert cluster.client.status(run).job("job[11]").reason == "class_running_full"

    cluster.witness.open()
    status = cluster.wait(run)
    assert status.counts == {"succeeded": 15, "failed_to_start": 1}
    assert status.job("job[16]").reason == "class_waiting_full"
    assert "job[16]" not in cluster.witness.started
    assert cluster.witness.peak() == 10


def test_the_example_holds_for_jobs_that_end_at_once(cluster):
    cluster.start({"agent1": TEN_AND_FIVE})
    job = {"for_each": "1..1000", "exec_agent": "!class1", "command": cluster.witness.command()}

    status = cluster.wait(cluster.submit({"job": job}))

    assert sorted(cluster.witness.started) == sorted(paths(1, 15))
    assert {job.reason for job in status.jobs[15:]} == {"class_waiting_full"}
    assert "agent1!class1 has 10 of 10 running and 5 of 5 waiting" in status.jobs[-1].message


@pytest.mark.parametrize("open_files", ["$(ulimit -Hn)", "1024"])
def test_512_run_at_once_256_wait_and_the_769th_fails_to_start(cluster, open_files):
    limited = ["sh", "-c", f'ulimit -Sn {open_files} && exec "$@"', "sh"]
    cluster.start_manager(prefix=limited, wait=False)
    cluster.start_agent("agent1", {"classes": {"c": {"max_running": 512, "max_waiting": 256}}}, prefix=limited)
    run = cluster.submit_gated(769, "agent1!c")

    cluster.await_counts(run, running=512, waiting=256, failed_to_start=1)
    starts = cluster.witness.await_starts(512)
    assert {start.path for start in starts} == set(paths(1, 512))
    assert all(psutil.pid_exists(start.pid) for start in starts)

    cluster.witness.open()
    assert cluster.wait(run).job("job[769]").reason == "class_waiting_full"
    assert sorted(cluster.witness.ended) == sorted(paths(1, 768))
    assert cluster.witness.peak() == 512


def test_the_hosts_limits_bind_while_the_class_has_room(cluster):
    cluster.start({"agent1": TEN_AND_FIVE | {"max_running": 3, "max_waiting": 2}})
    plain = cluster.submit_gated(1)
    classed = cluster.submit_gated(5, "agent1!class1")

    cluster.await_counts(classed, running=2, waiting=2, failed_to_start=1)
    *_, waiting, refused = cluster.client.status(classed).jobs
    assert (waiting.reason, refused.reason) == ("host_running_full", "host_waiting_full")
    assert "agent1 has 3 of 3 running and 2 of 2 waiting" in refused.message

    cluster.witness.await_starts(3)
    cluster.witness.open()
    assert cluster.wait(plain).ended_well
    assert cluster.wait(classed).counts == {"succeeded": 4, "failed_to_start": 1}
    assert cluster.witness.peak() == 3


def test_a_free_slot_is_taken_though_no_waiting_place_is_and_a_full_class_is_named_first(cluster):
    classes = {"one": {"max_running": 1, "max_waiting": 1}, "now": {"max_running": 1, "max_waiting": 0}}
    cluster.start({"agent1": {"max_waiting": 1, "classes": classes}})
    gated = cluster.witness.command("gate")
    wanted = ["!one", "!one", "!one", "!now", "!now", ""]

    run = cluster.submit({f"j{n}": {"exec_agent": where, "command": gated} for n, where in enumerate(wanted)})

    cluster.await_counts(run, running=3, waiting=1, failed_to_start=2)
    reasons = [job.reason for job in cluster.client.status(run).jobs]
    assert reasons == [None, "class_running_full", "class_waiting_full", None, "class_waiting_full", None]
    assert {start.path for start in cluster.witness.await_starts(3)} == {"j0", "j3", "j5"}


def test_a_limit_holds_when_eight_clients_submit_at_once(cluster):
    cluster.start({"agent1": one_class(3, 5)})
    job = {"for_each": "1..5", "exec_agent": "!c", "command": cluster.witness.command("gate")}
    file, together = cluster.write({"jobs": {"job": job}}), Barrier(8)

    def submit(_):
        with Client(cluster.url) as client:
            together.wait()
            return client.submit(file)

    def counts():
        return sum((Counter(cluster.client.summary(run).counts) for run in runs), Counter())

    with ThreadPoolExecutor(8) as pool:
        runs = list(pool.map(submit, range(8)))
    eventually(lambda: counts() == {"running": 3, "waiting": 5, "failed_to_start": 32})
    cluster.witness.await_starts(3)
    cluster.witness.open()
    eventually(lambda: counts() == {"succeeded": 8, "failed_to_start": 32})
    assert (len(cluster.witness.starts), cluster.witness.peak()) == (8, 3)


def test_a_job_that_cannot_be_spawned_gives_its_slot_back(cluster):
    cluster.start({"agent1": one_class(1)})
    job = {"exec_agent": "!c", "command": cluster.witness.command()}

    first, second = cluster.wait(cluster.submit({"a": job | {"workdir": "/no/such/folder"}, "b": job})).jobs

    assert (first.state, first.reason, second.state) == ("failed_to_start", "spawn_error", "succeeded")
    assert "/no/such/folder" in first.message
    assert cluster.witness.started == ["b"]


def test_counts_return_to_zero_after_jobs_end_in_every_way(cluster):
    cluster.start({"agent1": one_class(8)})
    commands = {"stuck": cluster.witness.command("never"), "good": "true", "bad": "false", "late": "sleep 600"}
    copies = {"stuck": 100, "good": 200, "bad": 100, "late": 100}
    run = cluster.submit(
        {name: {"for_each": f"1..{copies[name]}", "exec_agent": "!c", "command": commands[name]} for name in copies}
    )

    cluster.await_counts(run, running=8, waiting=492)
    cluster.client.kill(run, "stuck")
    cluster.await_counts(run, killed=100, succeeded=200, failed=100, running=8, waiting=92)
    cluster.client.kill(run)

    assert cluster.wait(run).counts == {"killed": 200, "succeeded": 200, "failed": 100}
    host = cluster.client.host("agent1")
    assert (host.running, host.waiting, host.classes["c"].running, host.classes["c"].waiting) == (0, 0, 0, 0)
    assert set(cluster.witness.started) <= {f"stuck[{n}]" for n in range(1, 9)}


def test_a_freed_slot_goes_to_the_oldest_waiting_job_in_the_same_step(cluster):
    cluster.start({"agent1": one_class(1)})
    run = cluster.submit_gated(51, "!c")
    cluster.await_counts(run, running=1, waiting=50)

    cluster.manager.freeze()
    cluster.witness.open()
    while (load := cluster.client.host("agent1").classes["c"]).waiting:
        assert load.running == 1

    eventually(lambda: cluster.witness.ended == paths(1, 51))
    assert cluster.witness.peak() == 1


def test_a_full_class_holds_up_no_other(cluster):
    cluster.start({"agent1": {"classes": {"x": {"max_running": 1}, "y": {"max_running": 1}}}})
    crowd = cluster.submit_gated(1001, "!x")
    cluster.await_counts(crowd, running=1, waiting=1000)

    assert cluster.wait(cluster.submit({"other": {"exec_agent": "!y", "command": "true"}})).ended_well
    assert cluster.client.summary(crowd).counts == {"running": 1, "waiting": 1000}


def test_a_backlog_of_20000_is_killed_while_the_broker_goes_on_answering(cluster):
    cluster.start({"agent1": {"max_running": 1}})
    run = cluster.submit_gated(20_001)
    cluster.await_counts(run, running=1, waiting=20_000)
    cluster.witness.await_starts(1)

    cluster.client.kill(run)
    while not cluster.client.operations.records.await_end(run, 0.05).ended_at:  # A busy broker would raise here.
        pass

    assert cluster.client.summary(run).counts == {"killed": 20_001}
    assert cluster.witness.started == ["job[1]"]
    assert cluster.client.host("agent1").own_load == Load(1, 100_000, running=0, waiting=0)


def test_limits_change_without_a_restart_and_eject_nothing_but_a_removed_classs_waiting_jobs(cluster):
    agent = cluster.start({"agent1": one_class(0)}).agents["agent1"]
    run = cluster.submit_gated(4, "!c")
    cluster.await_counts(run, waiting=4)

    def reconfigure(config):
        agent.configure(config)
        agent.send(signal.SIGHUP)

    reconfigure(one_class(2))
    assert sorted(start.path for start in cluster.witness.await_starts(2)) == paths(1, 2)
    reconfigure(one_class(1, 0))
    eventually(lambda: cluster.client.host("agent1").classes["c"] == Load(1, 0, running=2, waiting=2))
    reconfigure({})
    cluster.await_counts(run, running=2, failed_to_start=2)

    cluster.witness.open()
    assert [job.reason or job.state for job in cluster.wait(run).jobs] == ["succeeded"] * 2 + ["unknown_class"] * 2


def test_ten_thousand_jobs_each_run_once(cluster):
    cluster.start({"agent1": {"max_running": 4}, "agent2": {"max_running": 4}})
    job = {"for_each": "1..5000", "command": cluster.witness.command()}

    status = cluster.wait(cluster.submit({host: job | {"exec_agent": host} for host in cluster.agents}))

    assert status.counts == {"succeeded": 10_000}
    assert sorted(cluster.witness.started) == sorted(job.path for job in status.jobs)
    assert cluster.witness.peak(lambda sighting: sighting.host == "agent2") <= 4
    assert len(cluster.jobnet("status", status.id).stdout.splitlines()) < 10
