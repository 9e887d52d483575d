"""The lines of jobs that wait for a member of a host group, and the choice of that member.

The engine reads no host. It says which groups it needs to be told of, and places a job only while what it was told is
fresh. Its choice is an offer all the same: the host's own scripts decide, and hand back what they cannot start.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Generic, NamedTuple

from jobnet.model.host_groups import GroupReading, Member, is_worth_waiting_for
from jobnet.model.placement import NO_CLASS
from jobnet.model.records import UnitRecord
from jobnet.model.states import State
from jobnet_manager.engine.line import Job, Line
from jobnet_manager.engine.members import TrackedMember


class Need(NamedTuple):
    """Jobs with the same need stand in one line."""

    group: str
    class_name: str
    needs_slot: bool
    """A wait for a file does not."""

    def since(self, record: UnitRecord) -> int | None:
        is_own = record.host_group == self.group and (record.class_name or NO_CLASS) == self.class_name
        return record.awaits_member_since if is_own else None


class Offer(NamedTuple, Generic[Job]):
    job: Job
    need: Need
    host: str


class _GroupLine(Line[Job]):
    def __init__(self, need: Need) -> None:
        super().__init__(need.since)
        self.need = need
        self.free: dict[str, tuple[tuple[float, ...], int, str]] = {}
        """The members that can take its first job, each with what orders them: its crowding, and its position."""
        self.unserved_since: int | None = None
        """Since when no member has been worth waiting for."""
        self.patience_ms = self.next_timeout = 0


class HostGroups(Generic[Job]):
    def __init__(
        self, groups: Mapping[str, Sequence[str]] = {}, timeout_ms: int | None = None, is_closed: bool = False
    ) -> None:
        """With no `timeout_ms` jobs wait for ever. In a cluster that `is_closed`, no agent gains a class."""
        self.positions = {group: {host: at for at, host in enumerate(hosts)} for group, hosts in groups.items()}
        """Each group's members, in the order of its file."""
        self.timeout_ms, self._is_closed = timeout_ms, is_closed
        self._members = {host: TrackedMember() for hosts in groups.values() for host in hosts}
        self.readings: dict[str, GroupReading] = {}
        self.lines: dict[Need, _GroupLine[Job]] = {}
        self._unstarted = defaultdict[str, dict[Job, None]](dict)
        """By group: jobs that were sent to a member, and may have to be taken back."""
        self.offer: Offer[Job] | None = None
        """While its job is being visited."""

    def to_be_read(self) -> Iterator[tuple[int, str]]:
        """The groups that jobs depend on, each with the time when its reading goes stale."""
        for group in {*(need.group for need, line in self.lines.items() if line.first()), *self._unstarted}:
            if not (reading := self.readings.get(group)):
                yield 0, group
            elif reading.fresh_until is not None:
                yield reading.fresh_until, group

    def blocked(self) -> dict[str, list[Job]]:
        """By group: the jobs that no member will take until one is undrained or mended."""
        found = defaultdict[str, dict[Job, None]](dict)
        for need, line in self.lines.items():
            members = self.readings[need.group].members.values() if need.group in self.readings else ()
            if is_worth_waiting_for(members, need.class_name) and not any(m.serves(need.class_name) for m in members):
                found[need.group] |= dict.fromkeys(line)
        return {group: list(jobs) for group, jobs in found.items() if jobs}

    def tell(self, group: str, reading: GroupReading, now: int) -> list[Job]:
        """Returns the jobs that their members have not started and will not: those are to be taken back."""
        self.readings[group] = reading
        for host, member in reading.members.items():
            self._members[host].see(member, now)
        self.lines = {need: line for need, line in self.lines.items() if line.first()}
        for line in self.lines.values():
            for host in reading.members.keys() & self.positions[line.need.group].keys():
                self._rate(line, host)
            if line.need.group == group:
                self._judge(line, now)
        stranded = []
        for job in self._unstarted.pop(group, ()):
            if job.record.state is not State.SENT:
                continue
            if reading.members.get(job.record.host or "", Member()).standing == "ready":
                self._unstarted[group][job] = None
            else:
                stranded.append(job)
        return stranded

    def watch(self, job: Job) -> None:
        """For an attempt that has yet to start on the member that was chosen for it."""
        if (group := job.record.host_group) in self.positions:
            self._unstarted[group or ""][job] = None

    def count(self, job: Job, host: str) -> None:
        """For every attempt that is under way on any host, until `note_end`."""
        if host in self._members and job.step.command:
            self._members[host].count(job.record.class_name or NO_CLASS, 1)
            self._rate_everywhere(host)

    def note_end(self, job: Job, host: str, was_handed_back: bool, now: int) -> None:
        if member := self._members.get(host):
            member.rest(now) if was_handed_back else member.end_rest()
            if job.step.command:
                member.count(job.record.class_name or NO_CLASS, -1)
            self._rate_everywhere(host)
        if (unstarted := self._unstarted.get(job.record.host_group or "")) is not None:
            unstarted.pop(job, None)

    def join_line(self, job: Job, need: Need, now: int) -> None:
        if not (line := self.lines.get(need)):
            line = self.lines[need] = _GroupLine(need)
            for host in self.positions[need.group]:
                self._rate(line, host)
            if self._is_fresh(need.group, now):
                self._judge(line, now)
        line.join(job)

    def leave_line(self, job: Job) -> None:
        record = job.record
        if record.awaits_member_since is not None:
            record.awaits_member_since = record.host_group = record.class_name = None
            job.touch()

    def best_offer(self, now: int) -> Offer[Job] | None:
        """The first job, over all lines, that some member can take, with the least loaded such member."""
        firsts = [
            (line.place_of(job), need, job)
            for need, line in self.lines.items()
            if line.free and self._is_fresh(need.group, now) and (job := line.first())
        ]
        if not firsts:
            return None
        _, need, job = min(firsts, key=lambda first: first[:2])
        return Offer(job, need, min(self.lines[need].free.values())[2])

    def has_timed_out(self, job: Job, need: Need, now: int) -> bool:
        line, since = self.lines[need], job.record.awaits_member_since or 0
        return line.unserved_since is not None and max(since, line.unserved_since) + line.patience_ms <= now

    def restart_timeouts(self) -> None:
        """The next reading starts them again."""
        for line in self.lines.values():
            line.unserved_since = None

    def _is_fresh(self, group: str, now: int) -> bool:
        reading = self.readings.get(group)
        return reading is not None and (reading.fresh_until is None or now < reading.fresh_until)

    def _rate_everywhere(self, host: str) -> None:
        for need, line in self.lines.items():
            if host in self.positions[need.group]:
                self._rate(line, host)

    def _rate(self, line: _GroupLine[Job], host: str) -> None:
        group, class_name, needs_slot = line.need
        crowding, reading = self._members[host].crowding(class_name, needs_slot), self.readings.get(group)
        if crowding and reading and not reading.is_also_a_host:
            line.free[host] = crowding, self.positions[group][host], host
        else:
            line.free.pop(host, None)

    def _judge(self, line: _GroupLine[Job], now: int) -> None:
        """Have the jobs visited that have waited too long for a group with no member to be had."""
        reading = self.readings[line.need.group]
        members = reading.members.values()
        if self.timeout_ms is None or (
            is_worth_waiting_for(members, line.need.class_name) and not reading.is_also_a_host
        ):
            line.unserved_since = None
            return
        if line.unserved_since is None:
            is_hopeless = self._is_closed and all(member.standing == "ready" for member in members)
            line.unserved_since, line.patience_ms = now, 0 if is_hopeless else self.timeout_ms
            line.next_timeout = now + line.patience_ms
        if line.next_timeout <= now:
            line.next_timeout = now + line.patience_ms
            for job in line:
                if self.has_timed_out(job, line.need, now):
                    job.put_on_agenda()
                else:
                    line.next_timeout = min(line.next_timeout, (job.record.awaits_member_since or 0) + line.patience_ms)
