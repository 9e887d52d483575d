"""The migration from format 1 to format 2."""

from collections.abc import Iterator

from jobnet.broker.keys import Key, RunKey
from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.format_2_dates import build_record_of_dates
from jobnet.broker.manager.inboxes import move_inboxes
from jobnet.broker.manager.tails import forget_tails, put_in_line
from jobnet.broker.stores.runs import RunStore
from jobnet.broker.transport.connection import Broker
from jobnet.model.records import RunRecord
from jobnet.model.states import ENDED, ENDED_WELL

_MOST_ARGUMENTS = 2000


def migrate_to_format_2(broker: Broker) -> Iterator[Commit]:
    yield from move_inboxes(broker, "inbox", "inbox:2")
    yield from _index_runs(broker)
    yield from build_record_of_dates(broker)
    yield from _delete_notice_queues(broker)


def _index_runs(broker: Broker) -> Iterator[Commit]:
    """Enter each run where the duties look for what to pack, to drop and to expire.

    The stopwatch starts at 0, so a run's keep counts from minus its age. Ages are taken at the last end of a run if
    that is earlier than now, as the clock may be ahead just now.
    """
    last_end = broker.call("ZRANGE", Key.RUNS_ENDED, -1, -1, "WITHSCORES")[1:]
    now = min([broker.time(), *(int(float(time)) for time in last_end)])
    commit = Commit(when_full=True)
    for record in RunStore(broker).newest_first():
        if record.state in ENDED:
            commit.add("HSET", Key.RUNS_TO_PACK, record.id, 0)
            commit.add("ZADD", Key.RUNS_EXPIRING, min(0, (record.ended_at or now) - now), record.id)
        if counted := broker.call("HGET", Key.TAIL_BYTES, record.id):  # By a migration that was cut short.
            forget_tails(commit, record.id, int(counted))
            commit.add("UNLINK", RunKey.GOOD_TAILS.of(record.id), RunKey.OTHER_TAILS.of(record.id))
        for piece in broker.scan_hash(RunKey.TAILS.of(record.id)):
            _put_in_line(commit, record, piece)
            if len(commit.arguments) > _MOST_ARGUMENTS:
                yield commit
                commit = Commit(when_full=True)
    yield commit


def _put_in_line(commit: Commit, record: RunRecord, tails: dict[bytes, bytes]) -> None:
    """Format 1 has no outcome or time beside a tail, so its run's stand in."""
    ended_well, at = record.state in ENDED_WELL, record.ended_at or record.submitted_at
    put_in_line(commit, record.id, [(attempt.decode(), tail, ended_well, at) for attempt, tail in tails.items()])


def _delete_notice_queues(broker: Broker) -> Iterator[Commit]:
    """Format 1 paced notices with RQ. `Key.NOTICES` has them all, and another program's RQ keys are left alone."""
    for pattern in ("rq:*:jobnet-*", "rq:*:notice-[0-9]*-[0-9]*"):
        cursor = b"0"
        while True:
            cursor, keys = broker.call("SCAN", cursor, "MATCH", pattern, "COUNT", 2000)
            commit = Commit(when_full=True)
            for key in keys:
                commit.add("UNLINK", key)
                commit.add("SREM", "rq:queues", key)
            yield commit
            if cursor == b"0":
                break
