"""What people and the manager do between a restore and a host's return, and what that host's claims make of it."""

import pytest

from jobnet.broker.keys import HostKey, Key
from jobnet.broker.stores.retiring import begin_retiring, retiring_hosts
from jobnet.model.messages import Ended, Running
from jobnet.model.states import Reason
from tests.manager.service.restores.night import HOUR_MS, TWO_HOSTS, done
from tests.support.harm import back_up
from tests.support.waiting import eventually

ON_G, ON_GROUP = ({"exec_agent": name, "command": "true"} for name in ("g", "app"))


def restore_while_h_is_away(night):
    night.restore(back_up(night.cluster))
    night.claim("g", "none", "")


def handed_back(run, path):
    return Ended(f"{run}/{path}#1", "failed_to_start", Reason.HANDED_BACK)


def sent_to_g_of_the_group(night, job=ON_GROUP, **other_jobs):
    night.redis.hset(HostKey.AGENT.of("h"), "drained", 1)
    run = night.cluster.submit({"a": job, **other_jobs})
    eventually(lambda: night.beat("g") or night.state(run) == "sent")
    return run


@pytest.mark.parametrize("has_ended", [True, False])
def test_a_kill_since_the_restore_stands(night, has_ended):
    run = night.cluster.submit(TWO_HOSTS | {"a": TWO_HOSTS["a"] | {"hold": True}})
    night.go()
    restore_while_h_is_away(night)
    night.order(run, "kill")
    night.redis.hset(HostKey.PHASES.of("h"), f"{run}/a#1", "running ")

    night.claim("h", run, "", done(run, "a") if has_ended else Running(f"{run}/a#1"))
    if not has_ended:
        assert "requested" in str(night.redis.xrange(HostKey.STOPS.of("h")))
        night.tell("h", done(run, "a"))
    night.vanish(f"{run}/a#1")
    night.client.resume()
    night.beat("h", "g")

    assert (night.runs[run], night.cluster.states(run)["b"]) == ("killed", "skipped")


def test_a_rerun_of_one_job_does_not_repeat_another_that_was_handed_back(night):
    run = sent_to_g_of_the_group(night, other=ON_G)
    night.tell("g", Ended(f"{run}/other#1", exit_code=1, pid=7))
    restore_while_h_is_away(night)
    night.tell("g", handed_back(run, "a"))
    night.order(run, "rerun", "other")

    night.claim("h", run, "", done(run, "a", 2, HOUR_MS))

    assert night.state(run) == "succeeded"


def test_a_rerun_really_runs_though_its_host_recalls_the_old_result_ahead_of_its_claims(night):
    run = night.submit()
    night.tell("h", done(run, "a"))
    restore_while_h_is_away(night)
    night.go_on_without_h()
    night.order(run, "rerun", "")

    night.tell("h", done(run, "a", 2, HOUR_MS))

    job = night.client.status(run).job("a")
    assert (job.state, job.attempt) == ("sent", 3)


def test_claims_on_a_run_that_is_set_aside_count_once_it_is_taken_up(night):
    run = night.submit(ON_GROUP | {"hold": True})
    night.lead(run)
    copy = back_up(night.cluster)
    night.lead()
    night.order(run, "rerun")
    night.order(run, "release", "a")
    origin = night.origin(run)
    night.restore(copy)
    night.claim("h", run, origin, done(run, "a"))
    night.client.resume()
    night.beat("h", "g")

    night.lead()
    night.order(run, "rerun")

    job = night.client.status(run).job("a")
    assert (job.state, job.host) == ("running", "h")


def test_a_job_that_one_member_handed_back_stays_lost_while_another_is_unheard(night):
    run = sent_to_g_of_the_group(night)
    night.restore(back_up(night.cluster))
    night.tell("g", Ended(f"{run}/a#1", "lost", Reason.HOST_UNREACHABLE))

    night.claim("g", "none", "")
    night.tell("g", handed_back(run, "a"))

    job = night.client.status(run).job("a")
    assert (job.state, "another member" in job.message) == ("lost", True)


def test_a_hand_back_is_not_counted_as_the_retry_that_another_member_may_have_run(night):
    run = night.submit(ON_GROUP | {"hold": True, "retry": {"times": 1, "on": ["failed_to_start"]}})
    night.restore(back_up(night.cluster))

    night.claim("g", run, "", handed_back(run, "a"), Ended(f"{run}/a#2", "failed_to_start", Reason.SPAWN_ERROR))

    assert night.state(run) == "pending"


def test_a_job_that_is_handed_back_gives_up_a_resource_that_another_turns_out_to_hold(night):
    run = sent_to_g_of_the_group(night, ON_GROUP | {"uses": "db"}, other=ON_G | {"uses": "db"})
    night.restore(back_up(night.cluster))
    night.claim("g", run, "", Running(f"{run}/other#1"))

    night.tell("g", handed_back(run, "a"))
    night.client.resume()
    night.beat("h", "g")

    assert [job.path for job in night.context.engine.resources["db"].holders] == ["other"]
    assert night.cluster.states(run) == {"a": "pending", "other": "running"}


def test_a_host_that_was_replaced_since_the_copy_is_believed(night):
    night.redis.hset(HostKey.AGENT.of("h"), "left", 1)
    begin_retiring(night.cluster.broker, "h")
    eventually(lambda: night.go() or not retiring_hosts(night.cluster.broker))
    run = night.submit(ON_GROUP | {"hold": True})
    restore_while_h_is_away(night)
    night.redis.sadd(Key.HOSTS, "h")

    night.claim("h", run, "", done(run, "a"))

    assert night.state(run) == "succeeded"


def test_an_unheard_host_that_returns_just_after_it_was_retired_pauses_nothing(night):
    night.restart_broker()
    night.redis.hset(HostKey.AGENT.of("h"), "left", 1)
    begin_retiring(night.cluster.broker, "h")
    eventually(lambda: night.do_duties() or not retiring_hosts(night.cluster.broker))
    night.redis.sadd(Key.HOSTS, "h")
    night.redis.hset(HostKey.AGENT.of("h"), mapping={"token": "token", "doubts": 0})
    night.redis.xadd(HostKey.OUTBOX.of("h"), {"claims": '{"token":"token"}'})

    night.do_duties()
    night.go()

    assert not night.is_paused
    assert not night.redis.hexists(HostKey.AGENT.of("h"), "doubts")
