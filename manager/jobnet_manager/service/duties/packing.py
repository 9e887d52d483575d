"""Packing runs that have ended, so that history takes little of the broker."""

from jobnet.broker.manager.commit import Commit
from jobnet.broker.manager.packing import pack_step, runs_to_pack, stop_packing
from jobnet.broker.stores.packed import DAMAGE
from jobnet.log import log
from jobnet_manager.service.context import Context

_MOST_RUNS, _MOST_BYTES = 50, 200_000


def pack_runs(context: Context, now: int) -> Commit:
    commit, room = Commit(when_full=True), _MOST_BYTES
    for run, cursor in runs_to_pack(context.broker, _MOST_RUNS).items():
        try:
            room -= pack_step(context.broker, commit, run, cursor)
        except DAMAGE as error:
            log.warning("%s is left unpacked, as its stored records are damaged: %s", run, error)
            stop_packing(commit, run)
        if room <= 0:
            break
    return commit
