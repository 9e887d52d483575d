"""The fault that restores the broker from an older copy, and then does what docs/restore.md asks of an operator."""

import shutil
import time

from jobnet.broker.keys import Key
from jobnet.broker.stores.breaks import read_breaks, read_server
from jobnet.broker.stores.pauses import read_pauses
from jobnet.broker.stores.runs import RunStore
from tests.support.waiting import eventually
from tests.system.faults.chaos.evidence import Restore, given_up_on, read_reports
from tests.system.faults.chaos.jobnets import HOSTS


def restore(rig, _, seconds):
    rig.restore_steps += 1
    copy = _copy(rig)
    time.sleep(0.5 + 2 * seconds)
    done = _put_back(rig, *copy)
    try:
        _resume(rig, done)
    finally:
        done.is_over = True


def _copy(rig):
    """Returns the copy's time, its runs, its slot holders, and the number of sightings before it."""
    _pause_writes(rig)
    rig.redis.client.save()
    runs = set(map(bytes.decode, rig.redis.client.hkeys(Key.RUNS)))
    contents = rig.broker.time(), runs, rig.slot_holders(), len(rig.codes.catch_up().sightings)
    rig.redis.client.client_unpause()
    return contents


def _put_back(rig, copied_at, copied_runs, copied_holders, seen):
    _pause_writes(rig)
    store = RunStore(rig.broker)
    changed = {*store.ended_since(copied_at - 1000), *(run.id for run in store.open())}
    runs = {run: rig.client.summary(run) for run in changed}
    reports, holders = read_reports(rig.client, runs), rig.slot_holders()
    rig.redis.kill()
    sightings = rig.codes.catch_up().sightings[seen:]
    done = Restore(seen + len(sightings), {run: runs[run] for run in runs.keys() - copied_runs})
    done.starts = {sighting.attempt for sighting in sightings if sighting.exit_code is None} - copied_holders
    done.holders, done.given_up = holders, given_up_on(reports, unstarted_too=True)
    rig.restores.append(done)
    rig.restore_steps += 1
    shutil.rmtree(rig.redis.folder / "appendonlydir")
    (rig.redis.folder / "dump.rdb").rename(rig.redis.folder / "appendonly.aof")
    rig.redis.start()
    return done


def _resume(rig, done):
    """Other faults go on meanwhile, so hosts are heard late, and managers change."""

    def are_heard():
        breaks = read_breaks(rig.broker)
        return breaks.replication_id == read_server(rig.broker).replication_id and all(map(breaks.is_heard, HOSTS))

    eventually(lambda: read_pauses(rig.broker).restore or are_heard())
    if not read_pauses(rig.broker).restore:
        return
    granted = rig.slot_holders() | done.holders
    done.paused_at = len(rig.codes.catch_up().sightings)
    eventually(are_heard)
    since = rig.codes.catch_up().sightings[done.paused_at :]
    done.started_in_pause = {sighting.attempt for sighting in since if sighting.exit_code is None} - granted
    rig.client.resume()


def _pause_writes(rig):
    rig.redis.client.client_pause(3_600_000, all=False)
