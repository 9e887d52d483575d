"""The agent's rules for one attachment: the time from taking its host's name until it next doubts the broker.

An attachment begins with `configure` and `reconcile`, and then takes one `step` each time that the agent wakes.
No call to the broker is ever repeated. After any error the agent begins a new attachment, whose `reconcile` finds
out what the broker did.
"""

from collections import deque
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from jobnet.broker.agent.session import Arrivals, Delivery, HostSession, Stale, Stops, Turn
from jobnet.broker.keys import HostKey
from jobnet.files.agent_file import AgentFile
from jobnet.model.messages import HEARTBEAT_MS, Attempt, Ended, Running
from jobnet.model.states import Reason
from jobnet.text import quoted
from jobnet_agent.link.messages import Checkpoint, End, Recall, Spawn, Stop
from jobnet_agent.rules.job_log import log_attempts
from jobnet_agent.rules.keeper_view import KeeperView

STALE_GRANT_MS = 3000
_MOST_ARRIVALS = 1000
_MOST_EVENTS = 200
_INHERITED = "It held a slot before the host's reboot or its new state folder, and there is no record of its process."


class FileWaits(Protocol):
    """Watches the files that attempts wait for. The attempts whose files arrive are passed to `step`."""

    def watch(self, attempt: Attempt) -> None: ...
    def forget(self, attempt_id: str) -> None: ...


@dataclass
class Attachment:
    session: HostSession
    keeper: KeeperView
    files: FileWaits
    known: Callable[[Collection[str]], set[str]]
    """Picks out the attempts that the journal knows. None of those may start again."""
    now_ms: Callable[[], int]
    """The time since boot."""
    undecided: deque[Arrivals] = field(default_factory=deque)
    """Read from the inbox, and not yet admitted. Until this is empty, another read would return them again."""
    _users: Collection[str] = ()
    _turn_began_ms: int = 0
    _owes_turn: bool = False

    def configure(self, config: AgentFile) -> None:
        self._users, self._turn_began_ms = config.users, self.now_ms()
        self._act_on(self.session.configure(config.limits()))

    def reconcile(self) -> dict[HostKey, bytes]:
        """Bring the broker and the journal into agreement. Returns how far the streams of stops have been read."""
        self.keeper.checkpoints.clear()  # A restored broker may have other entries at those positions.
        positions: dict[HostKey, bytes] = {}
        # Stops come first: a slot holder that was killed or given up on meanwhile must not start now.
        while entries := self.session.read(positions).stops:
            self._pass_on(entries)
            positions |= {stops.stream: stops.entry for stops in entries}
        inherited = self.session.inherited()
        for phases in self.session.phases():
            known = self.known(phases) | self.keeper.running.keys() & phases
            unstarted = [a for a, phase in phases.items() if phase in ("running", "watching") and a not in known]
            lost = [Ended(a, "lost", Reason.PROCESS_GONE, _INHERITED) for a in unstarted if a in inherited]
            self.keeper.tell([*map(Recall, known), *map(End, lost)])
            attempts = self.session.attempts([a for a in unstarted if a not in inherited])
            self._start(attempts)
            log_attempts((), attempts)
        return positions

    def idle_ms(self) -> int:
        """How long the agent may sleep before the next `step`."""
        if self._owes_turn or self.undecided or self.keeper.has_news:
            return 0
        return max(0, self._turn_began_ms + HEARTBEAT_MS - self.now_ms())

    def step(self, delivery: Delivery | None = None, files_arrived: Sequence[str] = ()) -> None:
        """Pass on stops, report ends, and only then admit, so that arrivals find the slots that have come free.

        Every turn is also a heartbeat, and an idle agent sends an empty report. A stuck loop therefore looks silent.
        """
        if files_arrived:
            self.keeper.tell([End(Ended(attempt_id)) for attempt_id in files_arrived])
        if delivery:
            self._pass_on(delivery.stops)
            self.undecided += delivery.arrivals
        if self._owes_turn or self.keeper.has_news or not (self.undecided or self.idle_ms()):
            self._report()
        if self.undecided:
            self._admit()

    def _pass_on(self, entries: Sequence[Stops]) -> None:
        for stops in entries:
            self.keeper.tell([*map(Stop, stops.ends), Checkpoint(stops.stream, stops.entry)])
            for ended in stops.ends:
                self.files.forget(ended.attempt)

    def _report(self) -> None:
        self._turn_began_ms = self.now_ms()
        events, checkpoints = self.keeper.take_news(_MOST_EVENTS, self._turn_began_ms)
        self._act_on(self.session.report(events, checkpoints), events)

    def _admit(self) -> None:
        batch = [self.undecided.popleft()]
        ids = list(batch[0].attempts)
        while self.undecided and len(ids) + len(self.undecided[0].attempts) <= _MOST_ARRIVALS:
            batch.append(self.undecided.popleft())
            ids += batch[-1].attempts
        # After a restore, attempts arrive that have been here before. They get their old answer.
        if known := self.known(ids):
            self.keeper.tell([*map(Recall, known)])
        self._turn_began_ms = self.now_ms()
        turn = self.session.admit([arrivals.entry for arrivals in batch], [a for a in ids if a not in known])
        self._act_on(turn)
        if turn.more:
            self.undecided.extendleft(reversed(batch))

    def _act_on(self, turn: Turn, reported: Sequence[Running | Ended] = ()) -> None:
        # After a freeze, the manager may have given these slots up, or another agent may hold the name.
        if turn.granted and self.now_ms() - self._turn_began_ms > STALE_GRANT_MS:
            raise Stale
        self._owes_turn = turn.more
        self._start(turn.granted, turn.refused)
        log_attempts([*reported, *turn.refused], turn.granted)

    def _start(self, granted: Sequence[Attempt], refused: Sequence[Ended] = ()) -> None:
        """The refusals go in the journal too, so that a restored broker cannot start those attempts after all."""
        for attempt in granted:
            if attempt.wait_file:
                self.files.watch(attempt)
        self.keeper.tell([*map(Stop, refused), *(self._spawn_or_end(a) for a in granted if not a.wait_file)])

    def _spawn_or_end(self, attempt: Attempt) -> Spawn | End:
        if attempt.user and attempt.user not in self._users:
            detail = f"This host's agent may not run jobs as {quoted(attempt.user)}. Add that to its `users`."
            return End(Ended(attempt.id, "failed_to_start", Reason.SPAWN_ERROR, detail))
        return Spawn(attempt)
