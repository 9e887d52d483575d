"""Retiring a host, and what its lost jobs held."""

import pytest

from jobnet.broker.keys import Key
from jobnet.broker.stores.hosts import HostStore
from jobnet.broker.stores.retiring import begin_retiring
from jobnet_manager.service.duties.held_resources import check_held_resources


def test_retiring_frees_the_place_of_a_job_lost_with_its_host_for_good(term, cluster):
    term.lose(lost := term.submit({"uses": "db"}))
    waiting = term.submit({"uses": "db", "exec_agent": "g"})
    term.do(check_held_resources)
    assert "retire it" in term.problems[f"resource_held:db:{lost}"]
    begin_retiring(cluster.broker, "h")
    term.go()
    assert term.state(waiting) == "sent"
    term.order(lost, "hold", "a")
    assert [job.run.record.id for job in term.context.engine.resources["db"].holders] == [waiting]


def test_a_job_whose_process_is_gone_keeps_its_place_and_health_says_so(term, cluster):
    term.lose(lost := term.submit({"uses": "db"}), "process_gone")
    waiting = term.submit({"uses": "db", "exec_agent": "g"})
    begin_retiring(cluster.broker, "h")
    term.go()
    term.do(check_held_resources)
    assert term.state(waiting) == "pending" and "retire" not in term.problems[f"resource_held:db:{lost}"]


@pytest.mark.parametrize("passes", [1, 2])
def test_a_failover_in_the_midst_of_retiring_holds_nothing_up(term, cluster, passes):
    term.lose(term.submit(name="one", overlap="queue"))
    queued = term.submit({"exec_agent": "g"}, name="one", overlap="queue")
    begin_retiring(cluster.broker, "h")
    for _ in range(passes):
        term.cycle()
        term.do_duties()
    term.fail_over()
    term.go()
    assert (term.state(queued), term.redis.smembers(Key.HOSTS)) == ("sent", {b"g"})


def test_an_agent_that_comes_back_just_after_its_jobs_were_released_has_its_result_shown(term, cluster):
    term.lose(run := term.submit())
    begin_retiring(cluster.broker, "h")
    term.do_duties()
    term.cycle()
    assert not term.context.runs.get(run).lost_jobs
    term.hear(cluster.broker.time())
    term.report(run, "ended", exit_code=0)
    term.go()
    assert (term.state(run), term.redis.smembers(Key.HOSTS)) == ("succeeded", {b"h"})


def test_a_drain_does_not_keep_a_retired_hosts_jobs(term, cluster):
    run = term.submit()
    term.hear(1)
    begin_retiring(cluster.broker, "h")
    HostStore(cluster.broker).set_drained("h", True)
    term.go()
    assert (term.state(run), term.redis.smembers(Key.HOSTS)) == ("failed_to_start", set())
