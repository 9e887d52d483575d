"""What `jobnet health` finds in a broker, and the notices of it."""

from dataclasses import replace

import pytest
from msgspec.json import encode

from jobnet.broker.keys import FORMAT_VERSION, HostKey, Key
from jobnet.broker.stores.health import HealthStore
from jobnet.broker.stores.notices import NoticeStore
from jobnet.files.manager_file import ManagerFile
from jobnet.model.forecast import HOUR_MS
from jobnet.model.notices import ChannelFailure, Notice
from jobnet.model.records import ManagerSettings, RunRecord
from jobnet.model.states import State
from jobnet_manager.service.duties.broker_samples import sample_broker
from jobnet_manager.service.duties.calendars import check_calendars
from jobnet_manager.service.duties.problems import tell_of_problems
from tests.manager.service.bench import Bench
from tests.support.redis_server import RedisServer
from tests.support.rules import ms
from tests.support.waiting import eventually

MINUTE = 60_000
CHANNELS = {"ops": "json://127.0.0.1", "only_health": "json://127.0.0.1"}
CONFIG = {"channels": CHANNELS, "notify": [{"channel": "ops"}, {"channel": "only_health", "on": "health"}]}


@pytest.fixture(autouse=True)
def two_channels(bench):
    bench.options = replace(bench.options, config=ManagerFile.model_validate(CONFIG))
    bench.redis.set(Key.SETTINGS, encode(ManagerSettings("agent1", {}, list(CHANNELS))))


def host(bench, name, silent_ms=-9000, **fields):
    bench.redis.sadd(Key.HOSTS, name)
    heard = bench.broker.time() - silent_ms
    bench.redis.hset(HostKey.AGENT.of(name), mapping={"heard": heard, "format": FORMAT_VERSION, **fields})


def store_run(bench, run, index=Key.RUNS_OPEN, **fields):
    bench.redis.hset(Key.RUNS, run, encode(RunRecord(run, "nightly", "2027-03-31", **fields)))
    bench.redis.sadd(index, run)


def problems(bench):
    bench.leader.claim()
    return {problem.id: problem.message for problem in bench.client.operations.health.report().problems}


def do(bench, duty, now):
    """As a new leader, so that whatever is remembered has been stored. Returns the new notices by channel."""
    bench.restart()
    bench.context.lease.watching_since, before = -HOUR_MS, len(bench.notices)
    bench.leader.commit(duty(bench.context, now))
    return {notice.channel: notice.body for _, notice in bench.notices[before:]}


def test_hosts_need_a_person_unless_they_are_well_or_were_taken_out(bench):
    host(bench, "well")
    host(bench, "drained", MINUTE, drained=1, trouble="Its disk is full.")
    bench.redis.sadd(Key.HOSTS, "mistyped", "garbage")
    bench.redis.set(HostKey.AGENT.of("garbage"), "x")
    host(bench, "restarting", left=1)
    assert problems(bench) == {}
    assert bench.client.operations.health.report().hosts_online == 1
    host(bench, "gone", MINUTE)
    host(bench, "stuck", trouble="Its disk is full.\x1b[2J", warning="A process may not be killed.")
    found = problems(bench)
    assert list(found) == ["host_offline:gone", "host_trouble:stuck", "host_warning:stuck"]
    assert "jobnet retire gone" in found["host_offline:gone"] and "\x1b" not in found["host_trouble:stuck"]


def test_a_problem_is_told_once_and_again_only_after_it_has_stayed_away(bench):
    def look(minute, trouble):
        host(bench, "db1", trouble=trouble)
        return len(do(bench, tell_of_problems, minute * MINUTE))

    assert [look(1, "Full."), look(2, "Fuller."), look(3, ""), look(4, "Full."), look(60, "Full.")] == [2, 0, 0, 0, 0]
    assert [look(61, ""), look(71, ""), look(72, "Full.")] == [0, 0, 2]


def test_a_thousand_problems_share_one_short_notice(bench):
    for number in range(1000):
        host(bench, f"db{number}", trouble="Its disk is full.")
    body = do(bench, tell_of_problems, MINUTE)["ops"]
    assert len(bench.notices) == 2 and len(body) < 1800 and f"and {1000 - body.count('disk')} more" in body


def test_a_channel_that_hears_of_offline_hosts_is_not_told_twice(bench):
    host(bench, "gone", MINUTE)
    assert list(do(bench, tell_of_problems, MINUTE)) == ["only_health"]


def test_a_failing_channel_is_told_to_the_others(bench):
    NoticeStore(bench.broker).set_failure("ops", ChannelFailure(1, "it answered with status 403"))
    [(channel, body)] = do(bench, tell_of_problems, MINUTE).items()
    assert channel == "only_health" and "status 403" in body and "jobnet notify test ops" in body


def test_notices_that_nobody_takes_are_a_problem(bench):
    bench.redis.xadd(Key.NOTICES, {"notice": encode(Notice("failed", "", "", "ops"))}, id="1-1")
    assert list(problems(bench)) == ["notices_wait"]


def test_a_run_that_is_set_aside_is_told_even_if_its_plan_cannot_be_read(bench):
    store_run(bench, "odd", Key.RUNS_SET_ASIDE, set_aside="IndexError")
    assert "IndexError. End it with `jobnet kill odd`" in do(bench, tell_of_problems, MINUTE)["ops"]


def test_a_lost_job_is_a_problem_once_it_holds_a_run_up(bench):
    store_run(bench, "first", state=State.LOST, lost_jobs=1)
    assert problems(bench) == {}
    store_run(bench, "second")
    assert "holds up 1 run" in problems(bench)["runs_held:first"]


def test_a_full_broker_is_told_and_getting_better_is_not(bench):
    bench.redis.config_set("maxmemory", 1)
    assert "The broker is full" in do(bench, tell_of_problems, MINUTE)["ops"]
    bench.redis.config_set("maxmemory", int(bench.redis.info("memory")["used_memory"] / 0.9))
    assert list(problems(bench)) == ["broker_nearly_full"]
    assert do(bench, tell_of_problems, 2 * MINUTE) == {}
    bench.redis.config_set("maxmemory", 0)


def test_a_broker_that_cannot_write_to_its_disk_is_a_problem(bench, cluster):
    (cluster.redis.folder / "dump.rdb").mkdir()
    bench.redis.bgsave()
    eventually(lambda: "broker_disk" in problems(bench))


def test_a_replica_that_goes_is_missed(make_cluster, folder):
    primary = make_cluster(tcp=True, settings={"repl-diskless-sync-delay": 0})
    bench, replica = (
        Bench(primary),
        RedisServer(folder / "replica", settings={"replicaof": f"127.0.0.1 {primary.redis.port}"}),
    )
    primary.services.append(replica.start())
    eventually(lambda: [one.online for one in bench.client.operations.health.report().replicas] == [True])
    do(bench, sample_broker, bench.broker.time())
    assert problems(bench) == {}
    replica.kill()
    eventually(lambda: list(problems(bench)) == ["replica_missing"])


def test_the_broker_is_sampled_once_an_hour(bench):
    for minute in (0, 30, 59, 60, 61):
        do(bench, sample_broker, minute * MINUTE)
    assert [sample.at for sample in HealthStore(bench.broker).samples()] == [HOUR_MS, 0]


def test_a_schedule_whose_holidays_run_out_is_a_problem_until_dates_are_listed(bench):
    def look(day, calendar):
        bench.add(f"cron: 0 6 * * *, timezone: UTC, calendar: {{{calendar}}}", "2026-01-01")
        do(bench, check_calendars, ms(day))
        return list(problems(bench))

    assert look("2099-12-01", "holidays: JP") == ["calendar_ends:nightly"]
    assert look("2099-12-01", "holidays: JP, closed: [2100-01-01]") == look("2027-06-01", "holidays: JP") == []
