"""An ended run takes little of the broker, and reads the same at every step of its packing."""

import msgspec
import pytest

from jobnet.broker.keys import Key, RunKey
from jobnet.broker.stores import packed
from jobnet.broker.stores.notices import NoticeStore
from jobnet.errors import NotFound
from jobnet.model.messages import Order
from jobnet.model.records import Action, UnitRecord
from jobnet_manager.service.duties.expiry import expire_runs
from jobnet_manager.service.duties.packing import pack_runs
from tests.support.history import History, copies, plan_of


@pytest.fixture
def history(cluster):
    return History(cluster, keep_ms=0)


def retried_run(history, count=1200):
    """Every job fails once, and the seventh for good."""
    plan = plan_of(copies(count, retry={"times": 1}))
    return history.run(plan, fails=lambda attempt: attempt.endswith("#1") or "[7]" in attempt)


def all_units(pieces):
    return {index: unit for piece in pieces for index, unit in piece.items()}


def everything(runs, run):
    return runs.plan(run), all_units(runs.all_units(run)), runs.units(run, range(1300)), list(runs.history(run))


def test_a_kept_job_costs_under_100_bytes_even_with_a_retry(history):
    run = retried_run(history, 1000)

    history.do(pack_runs)

    assert sum(history.redis.memory_usage(key, samples=0) for key in history.redis.keys(f"*{run}*")) < 100 * 1000


def test_a_run_reads_the_same_after_every_step_and_to_readers_that_span_the_steps(history):
    runs, run = history.runs, retried_run(history, 2100)
    before = everything(runs, run)
    entries, pieces, seen, units = runs.history(run), runs.all_units(run), [], {}

    while history.do_once(pack_runs):
        assert everything(runs, run) == before
        seen += [next(entries) for _ in range(min(300, len(before[3]) - len(seen)))]
        units |= next(pieces, {})

    assert ([*seen, *entries], units | all_units(pieces)) == (before[3], before[1])
    assert not history.redis.exists(RunKey.UNITS.of(run), RunKey.HISTORY.of(run), RunKey.PLAN.of(run))


def test_a_page_unpacks_only_its_own_chunk(history):
    run = retried_run(history)
    page = history.runs.units(run, range(600, 650))
    history.do(pack_runs)

    history.redis.hset(RunKey.PACKED.of(run), mapping={f"{packed.UNITS_FIELD}{n}": "damaged" for n in (0, 2)})

    assert history.runs.units(run, range(600, 650)) == page


def test_a_rerun_and_a_remark_lie_over_the_packed_run_and_are_packed_in_turn(history):
    runs, run = history.runs, retried_run(history)
    history.do(pack_runs)
    past = list(runs.history(run))

    history.reopen(run)
    history.engine.carry_out(Order(run, "rerun"))
    history.play()
    NoticeStore(history.broker).remark(run, remark := Action(1, "manager", "notice"))

    loose = everything(runs, run)
    assert {unit.state for unit in loose[1].values()} == {"succeeded"}
    assert loose[3][: len(past)] == past and loose[3][-1] == remark
    history.do(pack_runs)
    assert everything(runs, run) == loose
    assert not history.redis.exists(RunKey.UNITS.of(run), RunKey.HISTORY.of(run))


def test_records_with_large_outputs_stay_loose_and_the_rest_are_packed(history):
    run = retried_run(history)
    large = msgspec.json.encode(UnitRecord(outputs={"ROWS": "x" * 10_000}))
    history.redis.hset(RunKey.UNITS.of(run), mapping=dict.fromkeys(range(100, 200), large))
    before = everything(history.runs, run)

    history.do(pack_runs)

    assert everything(history.runs, run) == before
    assert sorted(map(int, history.redis.hkeys(RunKey.UNITS.of(run)))) == list(range(100, 200))


def test_runs_of_one_definition_share_it_until_the_last_has_expired(history):
    plan = plan_of(copies(1))
    first, second, last = (history.run(plan) for _ in range(3))
    history.do(pack_runs)
    assert history.redis.hlen(Key.PLANS) == 1

    history.redis.zrem(Key.RUNS_EXPIRING, last)
    history.do(expire_runs)
    assert not history.runs.records([first, second]) and history.runs.plan(last) == plan

    history.redis.zadd(Key.RUNS_EXPIRING, {last: 0})
    history.do(expire_runs)
    assert not history.redis.exists(Key.PLANS, Key.PLAN_USERS)


def test_a_run_that_goes_while_it_is_read_is_not_shown_as_pending(history):
    run = retried_run(history)
    history.do(pack_runs)
    next(pieces := history.runs.all_units(run))

    history.do(expire_runs)

    for read in (lambda: list(pieces), lambda: history.runs.units(run, [2])):
        with pytest.raises(NotFound):
            read()


def test_a_damaged_run_keeps_no_other_from_being_listed_or_packed(history):
    damaged, sound = (history.run(plan_of(copies(2))) for _ in range(2))
    history.redis.hset(RunKey.UNITS.of(damaged), "no index", "{}")
    history.redis.hset(Key.RUNS, damaged, "{")

    history.do(pack_runs)

    assert not history.redis.exists(RunKey.UNITS.of(sound))
    assert {run.id: bool(run.set_aside) for run in history.runs.newest_first()} == {damaged: True, sound: False}
