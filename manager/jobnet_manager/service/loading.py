"""Taking runs into the engine: the one way in, for stored runs and for those that a tick has just made."""

from jobnet.broker.keys import Key
from jobnet.broker.manager.commit import Commit
from jobnet.errors import BrokerError
from jobnet.model.plan import Plan
from jobnet.model.records import RunRecord
from jobnet.model.states import ENDED, State
from jobnet.model.trees import StoredRun
from jobnet_manager.engine import RunFault
from jobnet_manager.service.context import Context
from jobnet_manager.service.set_aside import set_aside

_LARGE_RUN = 10_000
_MOST_DEATHS = 3


class Loader:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.faults: dict[str, str] = {}
        """The runs to set aside when they are next loaded, each with the cause."""

    def load(self, record: RunRecord, commit: Commit, new_plan: Plan | None = None) -> None:
        """Open a run, or set it aside in `commit`. A run keeps the local host of the first manager that loads it."""
        engine = self._context.engine
        # Every commit that stores a unit also stores the run's record, and with it the local host.
        has_no_units = record.state is State.PENDING and not record.local_host
        record.local_host = record.local_host or self._context.local_host
        if not record.set_aside and (cause := self.faults.get(record.id) or self._count_try(record)):
            set_aside(commit, record, cause)
        if record.set_aside:
            engine.open_set_aside(record)
            if record.state not in ENDED:  # A damaged record reads as set aside, though nobody has done that.
                commit.add("SADD", Key.RUNS_SET_ASIDE, record.id)
        elif new_plan:
            engine.open(record, new_plan)
        else:
            self._open_stored(record, has_no_units)
        if record.job_count > _LARGE_RUN:
            self._commit_now("HDEL", Key.LEADER, _tries_field(record))

    def _open_stored(self, record: RunRecord, has_no_units: bool) -> None:
        runs = self._context.runs
        try:
            stored = StoredRun(record, runs.plan(record.id), {}) if has_no_units else runs.whole(record)
        except BrokerError:
            raise
        except Exception as error:
            raise RunFault(record.id) from error
        self._context.engine.open(*stored)

    def _count_try(self, record: RunRecord) -> str | None:
        """A manager that is killed for the memory that a run takes cannot say so. Its successors count such deaths."""
        if record.job_count <= _LARGE_RUN:
            return None
        if int(self._context.broker.call("HGET", Key.LEADER, _tries_field(record)) or 0) >= _MOST_DEATHS:
            return f"{_MOST_DEATHS} managers in a row died while loading it, as when memory runs out"
        self._commit_now("HINCRBY", Key.LEADER, _tries_field(record), 1)
        return None

    def _commit_now(self, *command: str | int) -> None:
        (commit := Commit(when_full=True)).add(*command)
        self._context.leader.commit(commit)


def _tries_field(record: RunRecord) -> str:
    return f"loading {record.id}"
