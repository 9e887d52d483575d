"""An engine and its hosts on a virtual clock. Each decision is the engine's or the admission model's."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from heapq import heappop, heappush
from itertools import count

from jobnet.errors import InputError
from jobnet.model.host_groups import GroupReading, Member
from jobnet.model.messages import Ended, Event, Running
from jobnet.model.records import PastAttempt
from jobnet_manager.engine import Decisions, Engine, Unit
from jobnet_manager.tools.simulation.agent import VirtualAgent

MOST_RETRIES = 1_000_000


class VirtualCluster(ABC):
    """It keeps time and carries messages. A subclass brings the runs, and says how long jobs take."""

    def __init__(self, engine: Engine, now: int) -> None:
        self.engine, self.now = engine, now
        self.agents: dict[str, VirtualAgent] = {}
        """What is sent to any other host stays `sent`."""
        self._agenda: list[tuple[int, int, Callable[[], None]]] = []
        self._order = count()
        self._retries = 0
        engine.set_time(now)

    @abstractmethod
    def ending(self, job: Unit) -> Ended:
        """What the job's host will report of the present attempt, `ran_ms` after that starts."""

    @abstractmethod
    def follow_up(self, decisions: Decisions) -> None:
        """Called once the hosts have had their part of the decisions. It must answer the questions."""

    def is_done(self) -> bool:
        """Whether to stop though there is more to play."""
        return False

    def start_matters(self, job: Unit) -> bool:
        """Whether the engine must hear of the job's start at once. Otherwise it learns of that from the job's end."""
        return True

    def after(self, ms: int, action: Callable[[], None]) -> None:
        heappush(self._agenda, (self.now + ms, next(self._order), action))

    def play(self) -> None:
        """Within one instant, all that ends frees its slot before anything that becomes ready asks for one."""
        engine, agenda = self.engine, self._agenda
        for group, hosts in engine.host_groups.positions.items():
            members = {host: self.agents[host].as_member() if host in self.agents else Member() for host in hosts}
            engine.tell_of_group(group, GroupReading(members, is_also_a_host=group in self.agents))
        while times := [time for time in (engine.next_wake(), agenda[0][0] if agenda else None) if time is not None]:
            self.now = now = max(self.now, min(times))
            engine.set_time(now)
            while agenda and agenda[0][0] == now:
                heappop(agenda)[2]()
            while (wake_at := engine.next_wake()) is not None and wake_at <= now:
                self._carry_out(engine.advance())
            if self.is_done():
                return

    def on_event(self, host: str, event: Event) -> None:
        if isinstance(event, Running):
            ended = self.ending(job := self.engine.under_way[host][event.attempt])
            self.after(ended.ran_ms or 0, partial(self.agents[host].end, ended))
            if not self.start_matters(job):
                return
        self.engine.observe(host, event, self.now)

    def _carry_out(self, decisions: Decisions) -> None:
        for host, attempts in decisions.sends.items():
            if agent := self.agents.get(host):
                for attempt in attempts:
                    agent.receive(attempt)
        for host, stops in decisions.stops.items():
            end = self.agents[host].end if host in self.agents else partial(self.on_event, host)
            for stop in stops:
                end(stop)
        for _, entry in decisions.history:
            if isinstance(entry, PastAttempt):
                self._count_retry(entry)
        self.follow_up(decisions)

    def _count_retry(self, attempt: PastAttempt) -> None:
        self._retries += 1
        if self._retries > MOST_RETRIES:
            raise InputError(
                f"Jobs such as {attempt.path} retry over {MOST_RETRIES:,} times in all, which is the most that is "
                "simulated. Give their `retry` a longer `delay` or fewer `times`."
            )
