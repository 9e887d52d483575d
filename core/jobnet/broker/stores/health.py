"""The facts about a cluster's health. They are only read, so a full broker and one with no manager give them too.

The number of round trips does not grow with the number of hosts.
"""

import re
from collections import defaultdict
from collections.abc import Collection

import msgspec

from jobnet.broker.keys import Key
from jobnet.broker.stores.failover_health import read_failover
from jobnet.broker.stores.heartbeats import ONLINE_MS, read_heartbeats
from jobnet.broker.stores.hosts import HostStore
from jobnet.broker.stores.memory import read_memory
from jobnet.broker.stores.notices import NoticeStore
from jobnet.broker.stores.pauses import read_pauses
from jobnet.broker.stores.runs import RunStore
from jobnet.broker.stores.schedules import ScheduleStore
from jobnet.broker.stores.standbys import read_standbys
from jobnet.broker.transport.connection import Broker, Rejected, as_dict
from jobnet.model.diagnosis import Facts, Hold, HostFacts, ServerFacts
from jobnet.model.forecast import Sample
from jobnet.model.health import Replica
from jobnet.model.records import RunRecord
from jobnet.model.states import ENDED, State

_SAMPLE = msgspec.json.Decoder(Sample)
_REPLICA = re.compile(r"^slave\d+:ip=([^,]*),port=(\d+),state=(\w+),.*lag=(\d+)", re.MULTILINE)
_DISK_FAILURE = re.compile(r"^(aof_last_write|aof_last_bgrewrite|rdb_last_bgsave)_status:err", re.MULTILINE)


class HealthStore:
    def __init__(self, broker: Broker) -> None:
        self._broker, self._runs, self._notices = broker, RunStore(broker), NoticeStore(broker)

    def facts(self) -> Facts:
        broker, now = self._broker, self._broker.time()
        (manager, settings), memory = self._runs.manager(), read_memory(broker)
        set_aside = (self._runs.find(run.decode()) for run in sorted(broker.call("SMEMBERS", Key.RUNS_SET_ASIDE)))
        return Facts(
            now=now,
            manager=manager,
            standbys=read_standbys(broker, manager, now),
            used_bytes=memory.used,
            limit_bytes=memory.limit,
            samples=self.samples(),
            history_ms=self._history_ms(now),
            server=self.server(),
            hosts=self.hosts(HostStore(broker).names(), now),
            pauses=read_pauses(broker),
            set_aside=[run for run in set_aside if run],
            holds=self._holds(self._runs.open()),
            channels=settings.channels if settings else [],
            failing_channels=self._notices.failing_channels(),
            oldest_notice_at=self._notices.oldest_at(),
            manager_problems=self.manager_problems(),
        )

    def hosts(self, names: Collection[str], now: int) -> dict[str, HostFacts]:
        """Those of these hosts that have had an agent."""
        return {
            name: HostFacts(
                beat.online, silent if silent >= ONLINE_MS else None, beat.drained, beat.trouble, beat.warning
            )
            for name, beat in read_heartbeats(self._broker, names, now).items()
            if (silent := beat.silent_ms) is not None
        }

    def server(self) -> ServerFacts:
        try:
            info = b"".join(self._broker.call_each([("INFO", "replication"), ("INFO", "persistence")])).decode()
        except Rejected:  # The embedded broker has no INFO, and a managed one may hide it.
            return ServerFacts()
        found = _REPLICA.findall(info)
        replicas = [Replica(f"{ip}:{port}", state == "online", int(lag)) for ip, port, state, lag in found]
        return ServerFacts(
            replicas, "role:slave" in info, bool(_DISK_FAILURE.search(info)), *read_failover(self._broker)
        )

    def samples(self, most: int = 0) -> list[Sample]:
        """Newest first. 0 means all."""
        return [_SAMPLE.decode(sample) for sample in self._broker.call("LRANGE", Key.BROKER_SAMPLES, 0, most - 1)]

    def manager_problems(self) -> dict[str, str]:
        found = as_dict(self._broker.call("HGETALL", Key.MANAGER_PROBLEMS))
        return {problem.decode(): message.decode() for problem, message in found.items()}

    def _history_ms(self, now: int) -> int:
        """Twice the age of the middle ended run, which a few trials from long before the real work do not move."""
        middle = self._broker.call("ZCARD", Key.RUNS_ENDED) // 2
        found = self._broker.call("ZRANGE", Key.RUNS_ENDED, middle, middle, "WITHSCORES")
        return 2 * (now - int(float(found[1]))) if found else 0

    def _holds(self, open_runs: list[RunRecord]) -> list[Hold]:
        queued, holds = defaultdict[str, list[RunRecord]](list), []
        for run in open_runs:
            if run.state is State.PENDING and not run.started_at and not run.set_aside:
                queued[run.name].append(run)
        for run in open_runs:
            if run.state in ENDED and run.lost_jobs:
                misses = ScheduleStore(self._broker).misses(run.name, 1)
                skips = any(miss.reason == "overlap" and miss.at >= (run.ended_at or 0) for miss in misses)
                holds.append(Hold(run, queued[run.name], skips))
        return holds
