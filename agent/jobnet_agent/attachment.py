"""An agent's work while it holds its host's name on one unbroken connection."""

import logging
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from jobnet.broker.agent.session import Arrivals, Seat, Stale, Stops, Turn
from jobnet.broker.keys import HostKey
from jobnet.files.agent_file import AgentFile
from jobnet.model.messages import HEARTBEAT_MS, Attempt, Ended
from jobnet.model.states import Reason
from jobnet.text import quoted
from jobnet_agent.file_watch import FileWatch
from jobnet_agent.journal import Journal
from jobnet_agent.keeper_client import KeeperClient
from jobnet_agent.postman import Postman
from jobnet_agent.wakeup import Wakeup

log = logging.getLogger("jobnet")
_MOST_ARRIVALS = 1000
_MOST_EVENTS = 200
_STALE_GRANT_S = 3.0
_INHERITED = "It held a slot before the host's reboot or its new state folder, and there is no record of its process."


@dataclass
class Parts:
    """What outlasts an attachment."""

    seat: Seat
    journal: Journal
    keeper: KeeperClient
    files: FileWatch
    wakeup: Wakeup
    config: AgentFile


class Attachment:
    def __init__(self, parts: Parts) -> None:
        """Bring the broker and the journal into agreement. Nothing is admitted until they are."""
        self._parts = parts
        self._seat, self._keeper = parts.seat, parts.keeper
        self._arrivals: deque[Arrivals] = deque()
        self._more = False
        self._last_turn = time.monotonic()
        self._keeper.forget_checkpoints()
        parts.files.forget_all()
        self.configure()
        self._postman = Postman(self._seat, self._reconcile(), parts.wakeup.wake)

    def configure(self) -> None:
        self._last_turn = time.monotonic()
        self._act_on(self._seat.configure(self._parts.config.limits()))

    def idle_s(self) -> float:
        """How long the loop may wait. Heartbeats come from it, so that a stuck loop looks silent."""
        if self._more or self._arrivals or self._keeper.has_news:
            return 0
        return max(0, self._last_turn + HEARTBEAT_MS / 1000 - time.monotonic())

    def step(self) -> None:
        files = self._parts.files
        while files.arrived:
            self._keeper.settle(Ended(files.arrived.popleft()))
        if mail := self._postman.take():
            self._pass_on(mail.stops)
            self._arrivals += mail.arrivals
            if not mail.arrivals:
                self._postman.fetch_more()
        if self._more or self._keeper.has_news or (not self._arrivals and not self.idle_s()):
            self.report()
        if self._arrivals:
            self._admit()

    def report(self) -> None:
        events, journalled = self._keeper.take_news(_MOST_EVENTS)
        self._last_turn = time.monotonic()
        self._act_on(self._seat.report(events, journalled), [event for event in events if isinstance(event, Ended)])

    def close(self) -> None:
        self._postman.dismiss()

    def _reconcile(self) -> dict[HostKey, bytes]:
        """Returns how far the streams of stops have been read."""
        positions: dict[HostKey, bytes] = {}
        # Stops come first: a slot holder that was killed or given up on meanwhile must not start now.
        while stops := self._seat.mail(positions).stops:
            self._pass_on(stops)
            positions |= {entry.stream: entry.entry for entry in stops}
        inherited = self._seat.inherited()
        for phases in self._seat.places():
            known = self._parts.journal.known(phases) | self._keeper.running.keys() & phases
            self._keeper.recall(known)
            unstarted = [a for a, phase in phases.items() if phase in ("running", "watching") and a not in known]
            for attempt in inherited.intersection(unstarted):
                self._keeper.settle(Ended(attempt, "lost", Reason.PROCESS_GONE, _INHERITED))
            jobs = self._seat.jobs([attempt for attempt in unstarted if attempt not in inherited])
            self._start(jobs)
            _log((), jobs)
        return positions

    def _pass_on(self, entries: Sequence[Stops]) -> None:
        for stops in entries:
            self._keeper.pass_on(stops)
            for outcome in stops.outcomes:
                self._parts.files.forget(outcome.attempt)

    def _admit(self) -> None:
        batch = [self._arrivals.popleft()]
        attempts = list(batch[0].attempts)
        while self._arrivals and len(attempts) + len(self._arrivals[0].attempts) <= _MOST_ARRIVALS:
            batch.append(self._arrivals.popleft())
            attempts += batch[-1].attempts
        # After a restore, attempts arrive that have been here before. They get their old answer.
        known = self._parts.journal.known(attempts)
        self._keeper.recall(known)
        self._last_turn = time.monotonic()
        turn = self._seat.admit([arrivals.entry for arrivals in batch], [a for a in attempts if a not in known])
        self._act_on(turn)
        if turn.more:
            self._arrivals.extendleft(reversed(batch))
        elif not self._arrivals:
            self._postman.fetch_more()

    def _act_on(self, turn: Turn, ended: Sequence[Ended] = ()) -> None:
        # After a freeze, the manager may have given these slots up, or another agent may hold the name.
        if turn.granted and time.monotonic() - self._last_turn > _STALE_GRANT_S:
            raise Stale
        self._more = turn.more
        for outcome in turn.refused:
            self._keeper.rule_out(outcome)
        self._start(turn.granted)
        _log([*ended, *turn.refused], turn.granted)

    def _start(self, jobs: Sequence[Attempt]) -> None:
        for job in jobs:
            if job.wait_file:
                self._parts.files.watch(job)
            elif job.user and job.user not in self._parts.config.users:
                detail = f"This host's agent may not run jobs as {quoted(job.user)}. Add that to its `users`."
                self._keeper.settle(Ended(job.id, "failed_to_start", Reason.SPAWN_ERROR, detail))
            else:
                self._keeper.start(job)
        self._keeper.link.flush()


def _log(ended: Sequence[Ended], started: Sequence[Attempt]) -> None:
    """In one write, as a call for each line would slow short jobs."""
    if lines := [*map(_end_line, ended), *map(_start_line, started)]:
        log.info(lines)


def _start_line(job: Attempt) -> str:
    return f"{job.id} {f'waits for {job.wait_file}' if job.wait_file else 'starts'}"


def _end_line(event: Ended) -> str:
    if event.state:
        return f"{event.attempt} {event.state} ({event.reason}) {event.detail}"
    return f"{event.attempt} {'ended' if event.exit_code is None else f'exited with code {event.exit_code}'}"
