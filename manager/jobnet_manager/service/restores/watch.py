"""Noticing a break of the broker, hearing from each host after it, and pausing the cluster if writes were lost."""

from msgspec.json import encode
from msgspec.structs import replace

from jobnet.broker.keys import HostKey, Key, host_prefix
from jobnet.broker.manager.commit import Commit
from jobnet.broker.stores.breaks import Server, read_breaks, read_server
from jobnet.broker.stores.credentials import hosts_named_by_logins
from jobnet.broker.stores.hosts import HostStore
from jobnet.broker.stores.pauses import read_pauses, set_paused
from jobnet.broker.transport.failovers import vouch_for_failover
from jobnet.log import log
from jobnet.model.breaks import RETIRED, Break, Breaks, Restore
from jobnet.model.claims import new_sealing_key
from jobnet.model.diagnosis import PAUSED_BY_A_RESTORE
from jobnet_manager.engine.group_doubts import Doubts
from jobnet_manager.service.context import Context

SETTLE_MS = 5000
"""After a break nothing is sent until every host has looked for lost writes, or for this long."""
_SETTLING_LOOK_MS, _LOOK_MS, _REFRESH_MS = 20, 1000, 5000
_VOUCH_MS = 60_000
_STRANGER_MS = 600_000
"""A host that the broker did not know at a break is taken for a new one, if it first comes later than this."""


class BreakWatch:
    """It keeps `context.breaks`, and stores each change before anything is decided by it."""

    def __init__(self, context: Context) -> None:
        self._context, self._broker, self._clock = context, context.broker, context.clock
        self.key = b""
        self.look_at = self._refresh_at = self._settle_until = 0
        self._stamps: dict[str, bytes | None] = {}
        """The heartbeat that each unheard host had when this term first looked. Any other was made after the break."""
        self._to_vouch_for: Breaks | None = None

    def begin(self) -> None:
        """Call when runs are to be loaded. A broker that hides its id may have had a break before any term."""
        context, server = self._context, read_server(self._broker)
        context.breaks = breaks = read_breaks(self._broker)
        is_lost = bool(self._broker.call("HEXISTS", Key.LEADER, "lost"))
        is_another = not server.replication_id or server.replication_id != breaks.replication_id
        if is_lost or not breaks.latest.number or (is_another and not self.key):
            self._note_break(server, is_lost)
        self.key = self._broker.call("GET", Key.SEALING_KEY) or new_sealing_key()
        self.look_at = 1
        self._tell_engine()

    def _note_break(self, server: Server, is_lost: bool) -> None:
        context, before, now = self._context, replace(self._context.breaks), self._clock.now()
        breaks, commit = context.breaks, Commit(when_full=True)
        breaks.latest = breaks.unsure = Break(before.latest.number + 1, _time_of_break(server, before, is_lost, now))
        breaks.replication_id, breaks.seen_at = server.replication_id, now
        breaks.noticed_at, breaks.back_to = now, context.leader.last_led_at
        commit.add("SETNX", Key.SEALING_KEY, new_sealing_key())
        hosts = set(HostStore(self._broker).names())
        # A login outlives the keys, and its host cannot add itself to them.
        for host in (logins := hosts_named_by_logins(self._broker) or set()) - hosts:
            commit.add("add_host", host_prefix(host), host)
        context.hosts = hosts | logins
        self._stamps = {host: fields[0] for host, fields in self._read_hosts(sorted(context.hosts)).items()}
        for host in context.hosts:
            if host not in breaks.heard:
                self._store_heard(commit, host, 0)
            if self._stamps[host]:
                commit.add("wake_host", host_prefix(host))
        self._settle_until = self._clock.monotonic_ms() + SETTLE_MS
        if is_lost:
            commit.add("HDEL", Key.LEADER, "lost")
            self.note_loss("the manager", commit)
        elif self._broker.sentinels and before.replication_id:
            self._to_vouch_for = before
        self.store(commit)
        context.leader.commit(commit)
        context.is_settling = any(self._stamps.values())
        context.read_pauses()

    def believes(self, host: str) -> bool:
        """A host's word on lost writes counts only from a break until it has been heard.

        One that was retired, or is new, brings turns that this broker never had. It adds only to a loss that is known.
        """
        breaks = self._context.breaks
        if not (breaks.present_restore or breaks.is_heard(host)):
            self._read_heard([host])  # It may have been retired and have come back, all since the last look.
        is_new = host not in breaks.heard and self._clock.now() > breaks.noticed_at + _STRANGER_MS
        if is_new or breaks.heard.get(host) == RETIRED:
            return breaks.present_restore is not None
        return not breaks.is_heard(host)

    def note_loss(self, noticed_by: str, commit: Commit) -> Restore:
        """The first word of a loss pauses the cluster."""
        breaks, now = self._context.breaks, self._clock.now()
        if restore := breaks.present_restore:
            return restore
        restore = read_pauses(self._broker).restore or Restore(0, now, noticed_by, breaks.back_to)
        breaks.restore, restore.break_number = restore, breaks.latest.number
        breaks.latest = breaks.unsure = Break(breaks.latest.number, breaks.noticed_at + 1)
        self._to_vouch_for = None
        log.error(
            "The cluster is paused, as %s has found that the broker lost writes: %s", noticed_by, restore.how_far()
        )
        self.pause(commit, since=restore.back_to if self._clock.monotonic_ms() < self._settle_until else 0)
        self._tell_engine()
        return restore

    def pause(self, commit: Commit, since: int = 0) -> None:
        """If it counts from the time of the copy, no tick since then is missed for want of a manager."""
        context = self._context
        assert context.breaks.restore
        before = set_paused(self._broker, True, "jobnet", since or None)
        context.read_pauses()
        context.breaks.restore.paused_since = before.since or read_pauses(self._broker).since or 0
        commit.add("HDEL", Key.PROBLEMS_TOLD, PAUSED_BY_A_RESTORE)
        self.store(commit)

    def store(self, commit: Commit) -> None:
        commit.add("SET", Key.BREAKS, encode(replace(self._context.breaks, heard={})))

    def look(self, now: int) -> None:
        """Call between commits, so that a host's claims are stored before it counts as heard."""
        context, breaks, commit = self._context, self._context.breaks, Commit(when_full=True)
        if now < self.look_at <= now + _LOOK_MS:
            return
        self._note_retired_hosts()
        unheard = [host for host in context.hosts if breaks.heard.get(host) != breaks.latest.number]
        awaited = False
        for host, (stamp, doubts, unchecked, drained) in self._read_hosts(unheard).items():
            if stamp != self._stamps.setdefault(host, stamp) and stamp and not (doubts or unchecked):
                self._store_heard(commit, host, breaks.latest.number)
            elif stamp and not drained and breaks.heard.get(host) != RETIRED:
                awaited = True
        is_vouched = self._ask_nodes(commit, now)
        self._refresh(commit, now)
        if commit:
            context.leader.commit(commit)
            self._tell_engine()
        if context.is_settling and (is_vouched or not awaited or self._clock.monotonic_ms() >= self._settle_until):
            context.is_settling = False
            context.read_pauses()
        self.look_at = now + (_SETTLING_LOOK_MS + len(unheard) // 5 if context.is_settling else _LOOK_MS)

    def _ask_nodes(self, commit: Commit, now: int) -> bool:
        """A failover that the nodes vouch for has lost nothing. It settles no doubt from an earlier break."""
        before, breaks = self._to_vouch_for, self._context.breaks
        if not before or now > breaks.noticed_at + _VOUCH_MS:
            return False
        if not vouch_for_failover(self._broker, before.replication_id, before.seen_at):
            return False
        breaks.unsure, self._to_vouch_for = before.unsure, None
        self.store(commit)
        return True

    def _refresh(self, commit: Commit, now: int) -> None:
        """Within a term there is no break, though the id changes when a first replica joins."""
        if now < self._refresh_at <= now + _REFRESH_MS:
            return
        self._refresh_at, breaks = now + _REFRESH_MS, self._context.breaks
        if (found := read_server(self._broker).replication_id) != breaks.replication_id or self._broker.sentinels:
            breaks.replication_id, breaks.seen_at = found, now
            self.store(commit)

    def _note_retired_hosts(self) -> None:
        """The commit that forgets a host says whether it was retired, or only ever a typing mistake."""
        context, heard = self._context, self._context.breaks.heard
        absent = set(heard).union(*context.engine.host_groups.positions.values()) - context.hosts
        if gone := [host for host in absent if heard.get(host) != RETIRED]:
            self._read_heard(gone)

    def _read_heard(self, hosts: list[str]) -> None:
        heard = self._context.breaks.heard
        for host, number in zip(hosts, self._broker.call("HMGET", Key.HOSTS_HEARD, *hosts), strict=True):
            if number:
                heard[host] = int(number)
                self._tell_engine()
            else:
                heard.pop(host, None)

    def _read_hosts(self, hosts: list[str]) -> dict[str, list[bytes | None]]:
        fields = "heard", "doubts", "unchecked", "drained"
        found = self._broker.call_each([("HMGET", HostKey.AGENT.of(host), *fields) for host in hosts])
        return {host: own or [None] * len(fields) for host, own in zip(hosts, found, strict=True)}

    def _store_heard(self, commit: Commit, host: str, number: int) -> None:
        self._context.breaks.heard[host] = number
        commit.add("HSET", Key.HOSTS_HEARD, host, number)

    def _tell_engine(self) -> None:
        engine = self._context.engine
        engine.set_doubts(Doubts(self._context.breaks, engine.host_groups.positions))


def _time_of_break(server: Server, before: Breaks, is_lost: bool, now: int) -> int:
    """It is known to the second for a start. Only in a broker that no manager has led is that second's run new."""
    if is_lost or server.was_replica or server.started_at < before.seen_at - 1000:
        return now + 1
    return min(now + 1, server.started_at + 1000) if before.latest.number else server.started_at
