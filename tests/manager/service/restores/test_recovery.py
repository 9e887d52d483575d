"""A whole term that meets a break of the broker. The test plays hosts, honest and not."""

from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest

from jobnet.broker.keys import HostKey, Key, schedule_key
from jobnet.broker.stores.retiring import begin_retiring
from jobnet.broker.stores.runs import RunStore
from jobnet.model.claims import read_origin
from jobnet.model.messages import Ended, Running
from jobnet.model.records import ManagerSettings
from jobnet.model.states import Reason
from jobnet_manager.service.duties.awaited_members import check_awaited_members
from jobnet_manager.service.restores import watch
from tests.manager.service.restores.night import HOUR_MS, TWO_HOSTS, done
from tests.support.harm import back_up, empty
from tests.support.waiting import eventually


def test_with_no_break_a_host_can_neither_pause_the_cluster_nor_make_a_run(night):
    run, origin = night.forget_a_run()
    night.beat("h", "g")
    night.redis.hset(HostKey.AGENT.of("h"), mapping={"token": "token", "doubts": 1})

    night.redis.xadd(HostKey.OUTBOX.of("h"), {"claims": '{"token":"token"}'})
    night.claim("h", run, origin, done(run, "a"))

    assert (night.is_paused, night.runs) == (False, {})
    assert not night.redis.hexists(HostKey.AGENT.of("h"), "doubts")


def test_a_host_that_joins_long_after_the_last_break_is_not_believed(night, monkeypatch):
    monkeypatch.setattr(watch, "_STRANGER_MS", 0)
    night.redis.sadd(Key.HOSTS, "new")

    night.claim("new", "abc", "", done("abc", "a"))

    assert not night.is_paused


def test_after_a_break_a_host_cannot_make_up_alter_or_borrow_a_run(night):
    run, origin = night.forget_a_run()
    other_date = origin.replace(read_origin(origin).date, "2001-01-01")

    night.claim("h", "madeup", origin, done("madeup", "a"))
    night.claim("h", run, other_date, done(run, "a"))
    night.claim("g", run, origin, done(run, "b"))

    assert night.runs == {}


def test_after_a_break_a_host_speaks_only_for_its_own_jobs(night):
    run, origin = night.forget_a_run()

    night.claim("h", run, origin, done(run, "a"), done(run, "b"), done(run, "none"), Running("nonsense"))

    assert night.cluster.states(run) == {"a": "succeeded", "b": "pending"}


def test_a_run_whose_version_was_replaced_is_not_rebuilt_from_another_of_that_number(night):
    copy = back_up(night.cluster)
    night.deploy()
    origin = night.origin(run := night.schedules.run("nightly"))
    night.restore(copy)
    night.deploy(TWO_HOSTS | {"c": {"command": "rm -r data"}})

    night.claim("h", run, origin, done(run, "a"))

    assert night.runs == {run: "lost"}


def test_with_the_key_gone_a_run_comes_back_lost_though_its_definition_is_stored(night):
    run, origin = night.forget_a_run()
    night.come_back(lambda: empty(night.cluster))
    night.redis.sadd(Key.HOSTS, "h")
    night.deploy()

    night.claim("h", run, origin, done(run, "a"))

    assert night.runs == {run: "lost"}


def test_a_run_with_no_definition_gathers_the_jobs_of_all_its_hosts(night):
    copy = back_up(night.cluster)
    run = night.cluster.submit({"x": {"jobs": {"a": TWO_HOSTS["a"], "b": {"exec_agent": "g", "command": "true"}}}})
    origins = night.origin(run), night.origin(run, "g")
    night.restore(copy)

    night.claim("h", run, origins[0], Running(f"{run}/x/a#1"))
    night.lead()
    night.claim("g", run, origins[1], Ended(f"{run}/x/b#1", exit_code=1, pid=7), done(run, "x/b", 2))

    assert (night.runs, night.cluster.states(run)) == ({run: "lost"}, {"x/a": "running", "x/b": "succeeded"})
    assert "still has 1 job running" in night.order(run, "mark", "", state="failed")
    night.redis.xadd(HostKey.OUTBOX.of("h"), {"events": msgspec.json.encode([done(run, "x/a")])})
    night.go()
    assert (night.runs, night.cluster.states(run)["x/a"]) == ({run: "lost"}, "succeeded")
    assert run not in night.context.engine.runs


@pytest.mark.parametrize("hosts", ["hg", "gh"])
def test_a_run_with_no_definition_keeps_the_last_attempt_of_a_groups_job_whichever_member_ran_it(night, hosts):
    copy = back_up(night.cluster)
    jobs = {"a": TWO_HOSTS["a"], "b": {"exec_agent": "g", "command": "true"}}
    run = night.cluster.submit(jobs | {"shared": {"exec_agent": "app", "command": "true"}})
    origins = {host: night.origin(run, host) for host in hosts}
    claims = {"h": Ended(f"{run}/shared#1", exit_code=1, pid=7), "g": done(run, "shared", 2)}
    night.restore(copy)

    for host in hosts:
        night.claim(host, run, origins[host], claims[host])

    job = night.client.status(run).job("shared")
    assert (job.state, job.attempt, job.host) == ("succeeded", 2, "g")


def test_a_claimed_copy_whose_list_never_comes_back_is_lost_in_the_history(night):
    each = {"exec_agent": "h", "after": "a", "for_each": {"output": "ITEM"}, "command": "true"}
    origin = night.origin(run := night.cluster.submit({"a": TWO_HOSTS["a"] | {"outputs": ["ITEM"]}, "each": each}))
    night.restore(back_up(night.cluster))

    night.claim("h", run, origin, Ended(f"{run}/a#1", "lost", Reason.PROCESS_GONE), done(run, "each[x]"))
    night.client.resume()
    night.beat("h", "g")
    night.go()

    [past] = RunStore(night.cluster.broker).past_attempts(run, "each[x]")
    assert (past.state, past.host, past.attempt) == ("lost", "h", 1)
    assert not night.redis.exists(Key.CLAIMS)


def test_a_key_that_was_submitted_again_before_its_run_came_back_is_held(night):
    file, copy = night.cluster.write({"jobs": TWO_HOSTS}), back_up(night.cluster)
    origin = night.origin(run := night.client.submit(file, key="k"))
    night.restore(copy)
    again = night.client.submit(file, key="k")

    night.claim("h", run, origin, done(run, "a"))
    night.client.resume()
    night.beat("h", "g")

    assert night.cluster.states(again) == {"a": "pending", "b": "pending"}
    assert f"had run {run}" in night.cluster.jobnet("why", again).stdout


def test_a_late_host_that_brings_back_a_run_with_work_left_pauses_the_cluster_again(night):
    run, origin = night.forget_a_run()
    night.claim("g", "none", "")
    night.go_on_without_h()

    night.claim("h", run, origin, done(run, "a"))

    assert night.is_paused
    assert night.cluster.states(run) == {"a": "succeeded", "b": "pending"}
    assert "1 forgotten run came back" in night.problems["paused:restore"]


def test_after_a_restart_nothing_is_sent_until_the_hosts_have_looked(night):
    night.restart_broker()
    run = night.submit()
    night.beat("h")
    assert night.state(run) == "pending"

    night.beat("g")

    assert (night.state(run), night.is_paused) == ("sent", False)


def test_a_forgotten_rerun_goes_on_from_where_it_had_got(night):
    run = night.cluster.submit(TWO_HOSTS)
    origin = night.origin(run)
    night.report(run, "ended", exit_code=1)
    night.go()
    night.restore(back_up(night.cluster))

    night.claim("h", run, origin, Ended(f"{run}/a#1", exit_code=1), done(run, "a", 2))
    night.client.resume()
    night.beat("h", "g")

    assert night.cluster.states(run) == {"a": "succeeded", "b": "sent"}
    assert night.client.status(run).job("a").attempt == 2


@pytest.mark.parametrize("is_resumed", [False, True])
def test_a_rerun_that_is_asked_for_before_its_host_is_heard_really_runs(night, is_resumed):
    origin = night.origin(run := night.submit())
    night.report(run, "ended", exit_code=0)
    night.go()
    night.restore(back_up(night.cluster))
    night.claim("g", "none", "")
    if is_resumed:
        night.go_on_without_h()
    night.order(run, "rerun", "")

    night.claim("h", run, origin, done(run, "a", 1, HOUR_MS), done(run, "a", 2, HOUR_MS))
    night.client.resume()
    night.beat("h", "g")

    job = night.client.status(run).job("a")
    assert (job.state, job.attempt) == ("sent", 3)


def test_a_late_host_that_brings_back_a_lost_run_has_it_told_as_a_failure(night):
    copy = back_up(night.cluster)
    origin = night.origin(run := night.submit())
    night.restore(copy)
    night.claim("g", "none", "")
    night.go_on_without_h()

    night.claim("h", run, origin, done(run, "a"))

    [(_, notice)] = night.redis.xrange(Key.NOTICES)[-1:]
    assert f"jobnet rerun {run} --from FILE" in str(notice)
    assert not night.is_paused


def test_ticks_that_fired_come_back_and_are_neither_missed_nor_fired_again(night):
    def deploy(catch_up):
        rule = {"cron": "* * * * *", "timezone": "UTC", "catch_up": catch_up}
        file = {"jobs": {"a": TWO_HOSTS["a"]}, "schedule": rule, "overlap": "allow"}
        night.schedules.add(night.cluster.write(file, "nightly"))
        for field in "created_at", "rule_since":
            night.redis.hset(schedule_key("nightly"), field, start)

    start, copy = night.cluster.broker.time() - 180_000, back_up(night.cluster)
    deploy("all")
    night.go()
    origins = {run: night.origin(run) for run in night.runs}
    night.restore(copy)
    deploy("latest")

    for run, origin in origins.items():
        night.claim("h", run, origin, done(run, "a"))
    night.client.resume()
    night.beat("h", "g")

    assert len(origins) >= 3
    assert {run: night.runs[run] for run in origins} == dict.fromkeys(origins, "succeeded")
    assert not night.schedules.get("nightly").misses
    assert night.schedules.get("nightly").last_run


def test_jobs_of_a_group_wait_for_an_unheard_member_until_it_is_retired(night, monkeypatch):
    monkeypatch.setattr(watch, "SETTLE_MS", 0)
    old = night.submit({"exec_agent": "app", "hold": True})
    night.redis.hset(HostKey.AGENT.of("g"), "left", 1)
    night.restart_broker()
    night.redis.hset(HostKey.CONFIGURED.of("h"), "max_running ", 5)
    night.beat("h")

    night.order(old, "release", "a")
    night.do(check_awaited_members)
    assert night.state(old) == "pending"
    assert "jobnet retire g" in night.problems["member_unheard:app"]
    begin_retiring(night.cluster.broker, "g")

    eventually(lambda: night.beat("h") or night.state(old) == "sent")


def test_a_member_that_this_broker_never_knew_can_be_retired(night, monkeypatch):
    monkeypatch.setattr(watch, "SETTLE_MS", 0)
    old = night.submit({"exec_agent": "app", "hold": True})
    night.redis.set(Key.SETTINGS, msgspec.json.encode(ManagerSettings("h", {}, [], {"app": ["h", "g"]})))
    night.redis.srem(Key.HOSTS, "g")
    night.redis.hdel(Key.HOSTS_HEARD, "g")
    night.redis.delete(HostKey.AGENT.of("g"))
    night.restart_broker()
    night.beat("h")
    night.order(old, "release", "a")
    assert night.state(old) == "pending"

    with ThreadPoolExecutor() as pool:
        retiring = pool.submit(night.client.retire, "g")
        eventually(lambda: night.beat("h") or retiring.done())

    assert retiring.result() == "g is retired."
    eventually(lambda: night.beat("h") or night.state(old) == "sent")
