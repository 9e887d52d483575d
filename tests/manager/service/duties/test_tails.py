"""Output tails give way once the broker is half full."""

import pytest

from jobnet.broker.keys import Key
from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.tails import drop_oldest_tails, store_tails
from jobnet.broker.stores.memory import cached_bytes, read_memory
from jobnet.model.messages import OUTPUT_LOST
from jobnet_manager.service.duties.expiry import expire_runs
from jobnet_manager.service.duties.tails import drop_tails
from tests.support.history import History, copies, plan_of


@pytest.fixture
def history(cluster):
    return History(cluster, keep_ms=0)


def store(history, *tails):
    store_tails(commit := Commit(), tails)
    history.leader.commit(commit)


def drop(history, size):
    drop_oldest_tails(history.broker, commit := Commit(), size)
    history.leader.commit(commit)


def test_tails_go_oldest_first_across_runs_and_those_that_ended_well_before_others(history):
    first, second = (history.run(plan_of(copies(1))) for _ in range(2))
    attempts = {at: f"{first if at % 3 else second}/job#{at}" for at in range(1, 9)}
    store(history, *((attempt, b"out", at > 2, at) for at, attempt in attempts.items()))

    order = []
    for _ in attempts:
        drop(history, 1)
        order += [at for at, id in attempts.items() if at not in order and not history.runs.tail("", id)]

    assert order == [3, 4, 5, 6, 7, 8, 1, 2]
    assert cached_bytes(history.broker) == 0 and not history.redis.exists(Key.GOOD_TAILS, Key.OTHER_TAILS)


def test_a_dropped_tail_is_told_from_silence_and_still_tells_of_missing_output(history):
    runs, run = history.runs, history.run(plan_of(copies(1)))
    wrote, cut, silent = (f"{run}/{name}#1" for name in ("wrote", "cut", "silent"))
    store(history, (wrote, b"out", True, 1), (cut, b"out" + OUTPUT_LOST + b"The disk is full.", True, 2))

    drop(history, 10**6)

    assert [runs.tail_was_dropped(run, attempt) for attempt in (wrote, cut, silent)] == [True, True, False]
    assert runs.tail(run, wrote) == b"" and runs.tail(run, cut).startswith(OUTPUT_LOST)


def test_only_as_many_go_as_bring_the_broker_back_to_half_even_those_of_a_live_run(history):
    jobs = copies(2000) | {"held": {"command": "true", "hold": True}}
    run = history.run(plan_of(jobs), prints=2048, fails=lambda attempt: "[1]" in attempt)
    used, cached = read_memory(history.broker).used, cached_bytes(history.broker)
    history.redis.config_set("maxmemory", 3 * used)
    assert not history.do_once(drop_tails)

    history.redis.config_set("maxmemory", 2 * used - cached)
    history.do(drop_tails)

    assert 0.45 < read_memory(history.broker).share < 0.51
    kept = [bool(history.runs.tail(run, f"{run}/job[{item}]#1")) for item in (1, 2, 500, 1500, 2000)]
    assert kept == [True, False, False, True, True]


def test_an_expired_run_takes_its_tails_out_of_the_cache(history):
    history.run(plan_of(copies(10)), prints=100, fails=lambda attempt: "[1]" in attempt)

    history.do(expire_runs)

    assert history.redis.hgetall(Key.TAIL_BYTES) == {b"*": b"0"}
    assert not history.redis.exists(Key.GOOD_TAILS, Key.OTHER_TAILS)
