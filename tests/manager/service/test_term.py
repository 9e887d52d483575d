"""What a term survives, and what it must not overlook."""

from unittest.mock import Mock

import pytest

from jobnet.broker.keys import HostKey, Key, schedule_key
from jobnet.broker.manager.leader import NotLeading, Overtaken
from jobnet.broker.stores.hosts import HostStore
from jobnet.model.deploys import Definition, Deploy
from jobnet.model.forecast import HOUR_MS
from jobnet_manager.service import manager
from jobnet_manager.service.duties.gone_hosts import forget_mistyped_hosts
from jobnet_manager.service.duties.missed_events import ask_for_missed_events
from jobnet_manager.service.duties.silent_hosts import give_up_on_silent_hosts
from jobnet_manager.service.term import Term
from tests.manager.service.bench import DAILY
from tests.manager.service.stepping import OPTIONS
from tests.support.rules import jobnet


def test_a_manager_that_may_not_list_logins_forgets_no_host(term):
    term.redis.sadd(Key.HOSTS, "h")
    term.redis.execute_command("ACL", "SETUSER", "default", "-acl")
    term.do(forget_mistyped_hosts)
    assert term.redis.smembers(Key.HOSTS) == {b"h"}


def test_a_refused_command_in_a_duty_is_a_problem(term):
    term.redis.execute_command("ACL", "SETUSER", "default", "-zcount")
    term.go()
    assert "does not allow" in term.problems["manager:duty:forget_old_dates"]


@pytest.mark.parametrize("place", [(Key.SCHEDULES_PROGRESS, "nightly"), (schedule_key("nightly"), "rule")])
def test_a_damaged_schedule_is_the_only_problem_until_it_is_removed(term, cluster, place):
    loaded, schedules = jobnet(DAILY), cluster.client.operations.schedules
    cluster.client.operations.deploys.deploy(Deploy([Definition(loaded.plan, loaded.rule)]))
    term.redis.hset(*place, "{")
    term.fail_over()
    assert term.state(term.submit()) == "sent"
    assert list(term.problems) == ["manager:schedule:nightly"]
    schedules.remove("nightly")
    term.term._ticker.wake_at = 1
    term.go()
    assert not term.problems


def test_an_error_that_ends_a_term_is_a_problem_until_one_gets_going(term, cluster, monkeypatch):
    term.leader.resign()
    monkeypatch.setattr(manager, "_AFTER_AN_ERROR_S", 0)
    monkeypatch.setattr(Term, "serve", Mock(side_effect=KeyError("odd")))
    (failing := manager.Manager(cluster.broker, OPTIONS))._try_to_lead()
    assert "KeyError" in term.problems["manager:error"]
    failing._leader.resign()
    term.fail_over()
    term.go()
    assert not term.problems


def test_a_commit_that_is_overtaken_reloads_within_the_term(term):
    engine, term.term._load_and_work = term.context.engine, Mock(side_effect=[Overtaken, NotLeading("next")])
    with pytest.raises(NotLeading, match="next"):
        term.term.serve()
    assert term.context.engine is not engine


def test_a_heartbeat_from_the_future_is_old(term, cluster):
    term.submit()
    now = cluster.broker.time()
    term.hear(now + 9 * HOUR_MS)
    assert give_up_on_silent_hosts(term.context, now + HOUR_MS)
    assert "host_offline:h" in term.problems and not HostStore(cluster.broker).describe("h").online


def test_a_jump_of_the_brokers_clock_that_the_manager_has_yet_to_see_condemns_no_host(term, cluster):
    term.submit()
    now = cluster.broker.time()
    term.hear(now + HOUR_MS)
    assert not give_up_on_silent_hosts(term.context, now + HOUR_MS)


def test_only_a_change_restarts_an_ended_runs_keep(term):
    term.report(run := term.submit(), "ended", exit_code=0)
    term.go()
    term.redis.zadd(Key.RUNS_EXPIRING, {run: -999})
    term.order(run, "rerun")
    assert term.redis.zscore(Key.RUNS_EXPIRING, run) == -999 and run not in term.context.engine.runs
    term.order(run, "mark", "a", state="failed")
    assert term.redis.zscore(Key.RUNS_EXPIRING, run) > -999


def test_a_missing_end_is_found_however_many_attempts_are_ahead_of_it(term):
    run = term.submit({"for_each": "1..2001"})
    term.vanish(attempt := f"{run}/a[2001]#1")
    for _ in range(2):
        term.do(ask_for_missed_events)
    assert attempt in str(term.redis.xrange(HostKey.STOPS.of("h")))
