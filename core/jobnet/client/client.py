"""`Client`, whose methods docs/python.md promises."""

import datetime
import getpass
import os
import socket
import time
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self, cast

from jobnet.broker.stores.hosts import HostStatus
from jobnet.broker.transport.address import find_url
from jobnet.client import arguments
from jobnet.client.changes import read_changes
from jobnet.client.history import ActionEntry, AttemptEntry
from jobnet.client.job_output import JobOutput
from jobnet.client.operations import Operations
from jobnet.client.operations.audit import AuditEntry
from jobnet.client.operations.connection import Connection
from jobnet.client.operations.host_groups import GroupStatus
from jobnet.client.remote.logins import find_login
from jobnet.client.snapshot import Snapshot
from jobnet.client.status import JobFilter, PlannedRun, RunFilter, RunJob, RunStatus, RunSummary
from jobnet.client.waiting import patiently
from jobnet.log import log
from jobnet.model.access import Caller
from jobnet.model.admission import Limits
from jobnet.model.health import Health
from jobnet.model.plan import Plan
from jobnet.model.states import ENDED

if TYPE_CHECKING:
    from jobnet.client.remote.server import Server

_BLOCK_S = 1.0


@arguments.checks_types
class Client:
    """Starts, watches and steers runs. Threads may share one.

    >>> with Client("unix:///run/redis.sock") as client:
    ...     status = client.wait(client.submit("nightly.yaml"))

    Where a method takes a run, that is its id, `NAME` for the newest of that name, or `NAME@DATE`.

    A client keeps no rule about the cluster. Those are in `operations`, which has more than the methods here.
    """

    def __init__(
        self,
        broker: str | None = None,
        *,
        by: str | None = None,
        server: str | None = None,
        token: str | None = None,
        ca_file: str | os.PathLike[str] | None = None,
    ) -> None:
        """Give the URL of a `broker`, or that of a `server` with a `token`. The default is what commands use.

        `by` is who acts, for runs' histories. A server takes that from the token instead.
        """
        self.server: Server | None = None
        if login := find_login(broker, server, token, ca_file):
            from jobnet.client.remote.operations import connect  # httpx is slow to import, and agents' hosts lack it.

            self.server, remote = connect(login)
            self.operations, self.address = cast(Operations, remote), login.server
        else:
            connection = Connection(broker)
            self.operations = Operations(connection, by or _this_user())
            self.address = str(connection.unchecked_broker.address)

    @classmethod
    def on_broker(cls, broker: str | None = None) -> Self:
        """A client that never uses a server, whatever the environment or a login says. The server itself needs one."""
        return cls(find_url(broker))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self.operations.close()

    @property
    def by(self) -> str:
        return self.operations.by

    def acting_as(self, by: Caller | str) -> Self:
        """A client for another caller, on the same sockets. The web server makes one for each request."""
        other = copy(self)
        other.operations = self.operations.acting_as(by)
        return other

    def submit(
        self,
        file: str | os.PathLike[str],
        *,
        variables: Mapping[str, str] | None = None,
        date: datetime.date | str | None = None,
        key: str | None = None,
        project: str | None = None,
    ) -> str:
        """Start a run and return its id. A key that was used before returns that earlier run's instead."""
        from jobnet.files.compiler import load_jobnet  # Not above: pydantic would slow every other command.

        jobnet = load_jobnet(Path(file), arguments.variables(variables))
        for warning in jobnet.warnings:
            log.warning("%s", warning)
        return self.submit_plan(jobnet.plan, date=date, key=key, project=project)

    def submit_plan(
        self, plan: Plan, *, date: datetime.date | str | None = None, key: str | None = None, project: str | None = None
    ) -> str:
        """`submit`, for a jobnet that `jobnet.files.compiler` has already read."""
        day = arguments.business_date(date) or datetime.date.today()
        run, is_new = self.operations.submissions.submit(plan, day, key, project)
        if not is_new:
            log.warning("The key was used before, so nothing new started. This is that run.")
        return run

    def wait(self, run: str, timeout: float | None = None) -> RunStatus:
        """Wait for the run's end, through any absence of the broker. Raises TimeoutError after `timeout` seconds."""
        deadline = None if timeout is None else time.monotonic() + timeout
        records = self.operations.records
        record = records.run(run)
        patiently(partial(records.plan, record), deadline)  # Fetches the plan while the run is still going.
        while record.state not in ENDED:
            left = _BLOCK_S if deadline is None else min(_BLOCK_S, deadline - time.monotonic())
            if left <= 0:
                raise TimeoutError(f"Run {record.id} is still {record.state} after {timeout} s.")
            record = patiently(partial(records.await_end, record.id, left), deadline)
        return patiently(lambda: Snapshot(records, record).status(), deadline)

    def status(self, run: str) -> RunStatus:
        """A run with all its jobs."""
        return self.snapshot(run).status()

    def summary(self, run: str) -> RunSummary:
        """A run without its jobs. This takes the same time whatever the run's size."""
        return RunSummary.of(self.operations.records.run(run))

    def planned(self, run: str) -> PlannedRun | None:
        """What is planned for a `NAME@DATE` that has not started. None once it has a run."""
        return self.operations.runs.planned(run)

    def snapshot(self, run: str) -> Snapshot:
        """A run whose units are read only as they are asked for, for showing a part of a large one."""
        return Snapshot(self.operations.records, run)

    def runs(
        self,
        *,
        name: str | None = None,
        state: str | Iterable[str] | None = None,
        date: datetime.date | str | None = None,
        wrong: bool = False,
        since: datetime.timedelta | str | None = None,
        project: str | None = None,
        limit: int | None = None,
    ) -> list[RunSummary]:
        """The runs that match, newest first. `since`, such as "18h", leaves out those that ended longer ago."""
        day, states = arguments.business_date(date), None if state is None else arguments.states(state)
        since_ms = None if since is None else arguments.duration_ms(since, "`since`")
        wanted = RunFilter(name, states, str(day) if day else None, wrong=wrong, project=project, since_ms=since_ms)
        return self.operations.runs.find(wanted, limit)

    def jobs(
        self,
        *,
        host: str | None = None,
        state: str | Iterable[str] | None = None,
        name: str | None = None,
        path: str = "",
        limit: int = 100,
    ) -> list[RunJob]:
        """The jobs that match, across runs: live ones first, and then those of the newest runs."""
        states = None if state is None else arguments.states(state)
        return self.operations.jobs.find(JobFilter(host, states, name, path), limit)

    def logs(self, run: str, path: str, *, attempt: int | None = None) -> bytes:
        """A job's whole output. With its host away, the stored tail, and a warning on the "jobnet" logger."""
        return b"".join(self.stream_logs(run, path, attempt=attempt))

    def stream_logs(self, run: str, path: str, *, attempt: int | None = None, follow: bool = False) -> Iterator[bytes]:
        """`logs` in pieces. With `follow`, as the output grows, until the attempt ends."""
        output = JobOutput(self.operations, run, path, attempt)
        return output.follow() if follow else output.read()

    def why(self, run: str, path: str = "") -> list[str]:
        """A few lines on why a unit, or the run, is in its state, and what to do."""
        return self.operations.runs.explain(run, path).lines

    def history(self, run: str) -> list[AttemptEntry | ActionEntry]:
        """The run's attempts and the actions taken on it, oldest first."""
        return self.operations.runs.history(run)

    def kill(self, run: str, path: str = "") -> str:
        """Kill a run or one unit, and return once that is recorded. Running jobs get TERM, and KILL 10 s later."""
        return self.operations.orders.kill(run, path).message

    def kill_all(self, name: str) -> str:
        """Kill every live run of a `NAME` or a `NAME@DATE`."""
        return self.operations.orders.kill_all(name).message

    def rerun(
        self,
        run: str,
        paths: Iterable[str] = (),
        *,
        all: bool = False,
        failed: bool = False,
        force: bool = False,
        latest: bool = False,
        file: str | os.PathLike[str] | None = None,
        variables: Mapping[str, str] | None = None,
    ) -> str:
        """Run again what failed, was killed or was skipped or, with `paths`, those units and all after them.

        The run keeps its definition, unless that is corrected: to the schedule's `latest`, to a `file`, or by
        `variables`. With `failed`, only what went wrong in `paths` runs again.
        """
        changes = read_changes(latest, file, arguments.variables(variables) or {})
        named = arguments.strings(paths, "`paths`")
        return self.operations.orders.rerun(run, named, all, force, changes, failed).message

    def mark(self, run: str, path: str, state: Literal["succeeded", "failed"], note: str) -> str:
        """Settle an ended or lost job as you found it."""
        return self.operations.orders.mark(run, path, state, note).message

    def hold(self, run: str, path: str = "") -> str:
        """Keep a pending unit, or the run, from starting until it is released. The run may be yet to come."""
        return self.operations.orders.hold(run, path).message

    def skip(self, run: str, path: str = "", *, note: str = "") -> str:
        """Have a unit that has not started, or the run, bypassed when its turn comes. The run may be yet to come."""
        return self.operations.orders.skip(run, path, note).message

    def release(self, run: str, path: str = "") -> str:
        """Take back a hold, or a skip that has not applied yet."""
        return self.operations.orders.release(run, path).message

    def priority(self, run: str, path: str = "", *, to: int) -> str:
        """Change the priority of a unit's jobs, or the run's, that have not started. The highest go first."""
        return self.operations.orders.priority(run, path, to).message

    def manager(self) -> str | None:
        """Which manager leads, if one does."""
        return self.operations.cluster.manager()

    def hosts(self) -> list[HostStatus]:
        return self.operations.hosts.all()

    def host(self, host: str) -> HostStatus:
        return self.operations.hosts.get(host)

    def groups(self) -> list[GroupStatus]:
        """The host groups, each with how its members stand."""
        return self.operations.host_groups.all()

    def limit(
        self,
        host: str,
        class_name: str | None = None,
        *,
        max_running: int | None = None,
        max_waiting: int | None = None,
        reset: bool = False,
    ) -> HostStatus:
        """Change a host's or a class's limits, until `reset` or until that limit changes in the agent's file."""
        return self.operations.hosts.limit(host, class_name, Limits(max_running, max_waiting), reset)

    def drain(self, host: str) -> HostStatus:
        """Start nothing new on a host. Its unstarted jobs are not given up on, however long it is away."""
        return self.operations.hosts.set_drained(host, True)

    def undrain(self, host: str) -> HostStatus:
        return self.operations.hosts.set_drained(host, False)

    def retire(self, host: str) -> str:
        """Forget an offline host and its login. Its unstarted jobs fail to start."""
        return self.operations.hosts.retire(host)

    def health(self) -> Health:
        """What needs a person, with the facts about managers, the broker and hosts."""
        return self.operations.health.report()

    def audit(
        self, *, since: datetime.timedelta | str | None = None, by: str | None = None, limit: int | None = None
    ) -> list[AuditEntry]:
        """The changes and refusals that match, newest first. `since`, such as "7d", leaves out older ones."""
        within_ms = None if since is None else arguments.duration_ms(since, "`since`")
        trail = self.operations.audit.find(within_ms, by, limit)
        if trail.whole_since:
            before = f"{trail.whole_since:%Y-%m-%d %H:%M} UTC"
            log.warning("Some entries from before %s are now only in the archive, if the cluster has one.", before)
        return trail.entries

    def pause(self) -> str:
        """Start no job and fire no tick anywhere, until `resume`. Running jobs go on."""
        return self.operations.cluster.pause()

    def resume(self) -> str:
        return self.operations.cluster.resume()

    def purge(self, runs: Iterable[str] = (), *, older_than: datetime.timedelta | str | None = None) -> str:
        """Delete these ended runs now, or those that ended at least `older_than` ago, such as "7d"."""
        age_ms = None if older_than is None else arguments.duration_ms(older_than, "`older_than`")
        return self.operations.purges.purge(arguments.strings(runs, "`runs`"), age_ms)


def _this_user() -> str:
    try:
        user = os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):
        user = f"uid {os.getuid()}"
    return f"{user}@{socket.gethostname()}"
