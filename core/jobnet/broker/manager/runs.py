"""The manager's writes about runs."""

from collections.abc import Mapping

from msgspec.json import encode

from jobnet.broker.keys import Key, RunKey
from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.removal import release_plans
from jobnet.broker.stores.archive import noting_change
from jobnet.broker.stores.runs import pack_plan
from jobnet.model.plan import Plan
from jobnet.model.records import Action, HistoryEntry, RunRecord, UnitRecord
from jobnet.model.states import ENDED


def store_new_run(commit: Commit, record: RunRecord, packed_plan: bytes, now: int) -> None:
    """A tick's run. The commit gives it the orders that wait for its date, so `record` must have none."""
    commit.add("HSET", RunKey.PLAN.of(record.id), 0, packed_plan)
    commit.add("new_run", record.id, encode(record), now)


def replace_plan(commit: Commit, run: str, plan: Plan) -> None:
    """Give a run a corrected plan. Others that shared its old one keep that."""
    release_plans(commit, [run])
    commit.add("UNLINK", RunKey.PLAN.of(run))
    for number, chunk in enumerate(pack_plan(plan)):
        commit.add("HSET", RunKey.PLAN.of(run), number, chunk)


def store_changes(commit: Commit, record: RunRecord, units: Mapping[int, UnitRecord]) -> None:
    commit.add("change_run", record.id, encode(record), record.state.value)
    commit.add_many("HSET", RunKey.UNITS.of(record.id), [p for i, unit in units.items() for p in (i, encode(unit))])
    if record.state in ENDED or record.set_aside:
        commit.add(*noting_change(record.id))


def store_end_state(commit: Commit, record: RunRecord, is_open: bool, restarts_keep: bool = False) -> None:
    """Keep the indexes of runs in step with one that has ended, been marked or been reopened."""
    signal = RunKey.ENDED.of(record.id)
    commit.add("SADD" if is_open else "SREM", Key.RUNS_OPEN, record.id)
    if record.state in ENDED:
        commit.add("ZADD", Key.RUNS_ENDED, record.ended_at or 0, record.id)
        commit.add("ZADD", Key.RUNS_EXPIRING, *(() if restarts_keep else ("NX",)), "+inf", record.id)
        commit.add("HSET", Key.RUNS_TO_PACK, record.id, 0)
        commit.add("XADD", signal, "MAXLEN", 1, "*", "state", record.state.value)
        commit.add("EXPIRE", signal, 60)
    else:
        commit.add("ZREM", Key.RUNS_ENDED, record.id)
        commit.add("ZREM", Key.RUNS_EXPIRING, record.id)
        commit.add("HDEL", Key.RUNS_TO_PACK, record.id)
        commit.add("HDEL", Key.RUNS_TO_ARCHIVE, record.id)
        commit.add("DEL", signal)


def store_piece(commit: Commit, run: str, field: str, data: bytes) -> None:
    commit.add("HSET", RunKey.LISTS.of(run), field, data)


def add_to_history(commit: Commit, run: str, entry: HistoryEntry) -> None:
    commit.add("RPUSH", RunKey.HISTORY.of(run), encode(entry))
    if isinstance(entry, Action):  # Such as a notice's, which may follow the run's last change.
        commit.add(*noting_change(run))
