"""Finding all of a job's processes, wherever they have gone, and signalling them until none is left."""

import os
import signal
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress

from jobnet.text import listed
from jobnet_agent.keeper import marks, procfs
from jobnet_agent.keeper.procfs import Stat
from jobnet_agent.keeper.running_process import RunningProcess

_DYING_MS = 1000
"""How long a process may take to go once KILL has reached it."""


class Kill:
    """The killing of one job: TERM for the processes that it has at first, and after a grace KILL for all."""

    def __init__(self, job: RunningProcess) -> None:
        self.job = job
        self.members: list[Stat] = []
        """Its processes at the last `survey`."""
        self.sessions = {job.pid} if job.pid else set()
        self.began_ms: int | None = None
        """When TERM was sent."""
        self._doomed_since_ms: int | None = None

    def signal(self, now_ms: int, grace_ms: int) -> None:
        if self.began_ms is None:
            self.began_ms = now_ms
            self._send(signal.SIGTERM)
            self._send(signal.SIGCONT)
        elif now_ms >= self.began_ms + grace_ms:
            self._send(signal.SIGKILL)

    def is_over(self, now_ms: int) -> bool:
        """True once nothing of the job can run again.

        A process that waits for a dead mount may not go until the mount answers, but once KILL has reached it, it
        will never run another instruction.
        """
        if not self.members:
            return self.job.ended_ms is not None
        if not all(member.is_doomed for member in self.members):
            self._doomed_since_ms = None
            return False
        self._doomed_since_ms = self._doomed_since_ms or now_ms
        return now_ms >= self._doomed_since_ms + _DYING_MS

    def has_failed(self, now_ms: int, grace_ms: int) -> bool:
        """True if some process has outlasted KILL."""
        return self.began_ms is not None and now_ms >= self.began_ms + grace_ms + 2 * _DYING_MS

    def _send(self, number: int) -> None:
        # Whole groups, so that a child forked since the survey is not missed. No group reaches beyond its session.
        for group in {member.group for member in self.members}:
            with suppress(OSError):
                os.killpg(group, number)


def survey(kills: Collection[Kill], running: Collection[RunningProcess] = ()) -> None:
    """Find the members of each job that is being killed, in one pass over /proc.

    A process is a member if it was one before, if it has the job's mark, or if its parent or any process of its
    session is one. Nobody can join a session from outside, so none of these takes in a stranger.
    """
    keeper, own_session = os.getpid(), os.getsid(0)
    # A zombie counts until it is reaped if it is the keeper's, so that the job is charged with what it used.
    everyone = [s for s in procfs.everyone() if s.session != own_session and (s.is_alive or s.parent == keeper)]
    unclaimed = _Unclaimed(everyone)
    by_id = {member.id: kill for kill in kills for member in kill.members}
    by_session = {session: kill for kill in kills for session in kill.sessions}
    for kill in kills:
        kill.members = []
    for stat in everyone:
        if owner := by_id.get(stat.id) or by_session.get(stat.session):
            owner.members += unclaimed.take(stat.session)

    of_this_boot = [kill for kill in kills if kill.job.start.boot == procfs.boot_id()]
    by_limit: dict[int | None, Kill] = {kill.job.limit_mark: kill for kill in of_this_boot}
    by_slack = {kill.job.slack_mark: kill for kill in of_this_boot if kill.job.slack_mark}
    for job in running:  # Slack marks come round again, and one that two jobs have tells nothing.
        if job.slack_mark in by_slack and by_slack[job.slack_mark].job is not job:
            del by_slack[job.slack_mark]
    for stat in everyone:
        if not unclaimed.has(stat):
            continue
        limit = marks.limit_of(stat.id.pid)
        owner = by_limit.get(limit)
        if limit is None and stat.parent == keeper:
            owner = by_slack.get(marks.slack_of(stat.id.pid) or 0)
        if owner and unclaimed.is_new_since(stat.session, owner.job.start.started_ms):
            owner.members += unclaimed.take(stat.session)
    for kill in kills:
        if kill.job.is_orphan:  # Nothing of it will be reaped here.
            kill.members = [member for member in kill.members if member.is_alive]
        if kill.members or kill.began_ms is not None:  # A shell that is only just spawned has no session yet.
            kill.sessions = {member.session for member in kill.members}


def describe_failed(kills: Sequence[Kill]) -> str:
    """The host's warning about jobs that have outlasted their kill. Empty if there are none."""
    pids = sorted(member.id.pid for kill in kills for member in kill.members)
    if not pids:
        return ""
    return (
        f"Cannot kill all processes of {listed(sorted(kill.job.attempt for kill in kills if kill.members))}: "
        f"the agent may not signal them, or they are stuck in the kernel. End pid {listed([*map(str, pids)], 5)} "
        "as root. Until then the job counts as running, and keeps its slot."
    )


class _Unclaimed:
    """The processes that no job has claimed yet, by session."""

    def __init__(self, everyone: list[Stat]) -> None:
        self._by_session: dict[int, list[Stat]] = defaultdict(list)
        self._by_parent: dict[int, list[Stat]] = defaultdict(list)
        for stat in everyone:
            self._by_session[stat.session].append(stat)
            self._by_parent[stat.parent].append(stat)

    def has(self, stat: Stat) -> bool:
        return stat.session in self._by_session

    def is_new_since(self, session: int, since_ms: int) -> bool:
        """A session with a process that is older than a job is not the job's, whatever mark it has."""
        return all(procfs.may_have_started_since(stat.id, since_ms) for stat in self._by_session[session])

    def take(self, session: int) -> list[Stat]:
        """That session, and every one that descends from it."""
        taken = self._by_session.pop(session, [])
        for member in taken:  # It grows meanwhile.
            for child in self._by_parent.get(member.id.pid, ()):
                taken.extend(self._by_session.pop(child.session, ()))
        return taken
