"""The manager's part of a purge."""

from jobnet.broker.keys import Key
from jobnet.broker.manager import removal
from jobnet.broker.manager.commit import Commit
from jobnet.broker.stores.answers import await_answer
from jobnet.broker.stores.purges import Purge, record_purge
from jobnet_manager.service.duties.packing import pack_runs
from jobnet_manager.service.duties.purges import purge_runs
from tests.manager.service.bench import DAILY
from tests.support.history import History, copies, plan_of


def test_a_large_purge_takes_several_commits_and_is_answered_with_the_last(cluster):
    history, plan = History(cluster), plan_of(copies(1))
    *purged, kept = (history.run(plan) for _ in range(250))
    history.do(pack_runs)
    record_purge(cluster.broker, Purge("request", "operator", purged))

    history.do_once(purge_runs)
    assert 1 < history.redis.hlen(Key.RUNS) < 250 and not await_answer(cluster.broker, "request", 0)
    history.do(purge_runs)

    assert await_answer(cluster.broker, "request", 0).accepted
    assert [record.id for record in history.runs.newest_first()] == [kept]
    assert history.redis.hvals(Key.PLAN_USERS) == [b"1"]


def test_a_tick_whose_run_was_purged_does_not_fire_again(bench):
    bench.add(DAILY, "2027-03-01T00:00")
    bench.fire("2027-03-01T00:00", "2027-03-01T06:00")
    removal.purge(bench.broker, commit := Commit(), list(bench.context.runs.newest_first()))
    bench.leader.commit(commit)
    bench.restart()

    bench.redis.delete(Key.SCHEDULES_PROGRESS)  # As if the schedule were added anew under a clock that went back.
    bench.redis.zadd(Key.SCHEDULES_DUE, {"nightly": 0})
    bench.fire("2027-03-01T06:00", "2027-03-02T06:00")

    assert bench.dates == ["03-02"]
