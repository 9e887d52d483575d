"""The agent's rules for one attachment: the time from taking its host's name until it next doubts the broker.

An attachment begins with `configure` and `reconcile`, and then takes one `step` each time that the agent wakes.
No call to the broker is ever repeated. After any error the agent begins a new attachment, whose `reconcile` finds
out what the broker did.
"""

from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from jobnet.broker.agent.session import Arrivals, Delivery, HostSession, Stale, Stops, Turn
from jobnet.broker.keys import HostKey
from jobnet.model.claims import RunClaims
from jobnet.model.messages import HEARTBEAT_MS, Attempt, Ended, Event, run_of
from jobnet.model.secret_files import SecretFile, refuse_secrets
from jobnet.model.states import Reason
from jobnet.text import quoted
from jobnet_agent.link.messages import Checkpoint, Configure, End, Position, Recall, Spawn, Stop, Unstarted
from jobnet_agent.rules.books import Books
from jobnet_agent.rules.claims import History, pages_since
from jobnet_agent.rules.config import HostConfig
from jobnet_agent.rules.job_log import log_attempts
from jobnet_agent.rules.keeper_view import PING_MS, KeeperView

STALE_GRANT_MS = 3000
_MOST_ARRIVALS = _MOST_ORIGINS = 1000
_MOST_UNREAD_ENTRIES, _CLAIM_AGAIN_MS = 4, 20
_INHERITED = "It held a slot before the host's reboot or its new state folder, and there is no record of its process."
_UNDEFINED = "The broker has lost its definition."


class FileWaits(Protocol):
    """Watches the files that attempts wait for. The end of each wait is passed to `step`."""

    def watch(self, attempt: Attempt) -> None: ...
    def forget(self, attempt_id: str) -> None: ...


class Records(History, Protocol):
    """The agent's own reading of the journal."""

    trouble: str
    """Why the journal cannot be read, or nothing. Under trouble `known` may miss attempts."""


@dataclass
class Attachment:
    session: HostSession
    keeper: KeeperView
    files: FileWaits
    journal: Records
    now_ms: Callable[[], int]
    """The time since boot."""
    undecided: deque[Arrivals] = field(default_factory=deque)
    """Read from the inbox, and not yet admitted. Until this is empty, another read would return them again."""
    _users: Collection[str] = ()
    _secrets: Mapping[str, SecretFile] = field(default_factory=dict)
    _turn_began_ms: int = 0
    _owes_turn: bool = False
    _reported_trouble: str = ""
    _books: Books = field(default_factory=Books)
    _claims: Iterator[list[RunClaims]] | None = None
    """The pages that the manager is yet to be sent, after lost writes."""
    _origins: dict[str, str] = field(default_factory=dict)
    """Those that the keeper has lately been told, by run."""
    _position_due_ms: int = 0

    @property
    def trouble(self) -> str:
        """Why the host cannot start jobs, or nothing."""
        return self.journal.trouble or self.keeper.trouble(self.now_ms())

    def configure(self, config: HostConfig) -> None:
        self._users, self._secrets, self._turn_began_ms = config.users, config.secrets, self.now_ms()
        self.keeper.tell([Configure(config.max_output, {name: own.path for name, own in self._secrets.items()})])
        self._act_on(self.session.configure(config.limits))

    def reconcile(self) -> dict[HostKey, bytes]:
        """Bring the broker and the journal into agreement. Returns how far the streams of stops have been read."""
        self.keeper.checkpoints.clear()  # A restored broker may have other entries at those positions.
        positions: dict[HostKey, bytes] = {}
        # Stops come first: a slot holder that was killed or given up on meanwhile must not start now.
        while entries := self.session.read(positions).stops:
            self._pass_on(entries)
            positions |= {stops.stream: stops.entry for stops in entries}
        if self.keeper.is_ready:
            self._hand_back(self.session.offered_from_groups())
            inherited = self.session.inherited()
            for phases in self.session.phases():
                self._reconcile_some(phases, inherited)
            if (turn := self.session.went_back_to) is not None:
                self._claims = pages_since(self.journal, turn, self.keeper.running)
        return positions

    def _hand_back(self, attempts: Collection[str]) -> None:
        """The broker may be a copy from before these went to another member of their group, which no host can tell."""
        if attempts:
            self.keeper.tell([End(Ended(attempt, "failed_to_start", Reason.HANDED_BACK)) for attempt in attempts])

    def _reconcile_some(self, phases: dict[str, str], inherited: set[str]) -> None:
        known = self.journal.known(phases)
        begun = [a for a, phase in phases.items() if phase in ("running", "watching")]
        if self.journal.trouble:
            known |= {a for a in begun if phases[a] == "running"}  # Any of these may have started.
        unstarted = [a for a in begun if a not in known and not self.keeper.accounts_for(a)]
        attempts = self.session.attempts([a for a in unstarted if a not in inherited])
        lost = [
            Ended(a, "lost", Reason.PROCESS_GONE, _INHERITED if a in inherited else _UNDEFINED)
            for a in set(unstarted).difference(attempt.id for attempt in attempts)
        ]
        self.keeper.tell([*map(Recall, known), *map(End, lost)])
        self._hand_back([attempt.id for attempt in attempts if attempt.from_group and attempt.command])
        attempts = [attempt for attempt in attempts if not (attempt.from_group and attempt.command)]
        if self.session.is_held:
            for attempt in (attempt for attempt in attempts if attempt.command):
                self.keeper.hear(Unstarted(attempt.id))  # It gives its slot back.
            attempts = [attempt for attempt in attempts if not attempt.command]
        self._start(attempts)
        log_attempts((), attempts)

    def idle_ms(self) -> int:
        """How long the agent may sleep before the next `step`."""
        if self._owes_turn or self.undecided or self.keeper.has_news:
            return 0
        return min(self._until_heartbeat_ms(), _CLAIM_AGAIN_MS if self._claims else HEARTBEAT_MS)

    def _until_heartbeat_ms(self) -> int:
        return max(0, self._turn_began_ms + HEARTBEAT_MS - self.now_ms())

    def step(self, delivery: Delivery | None = None, waits_ended: Sequence[Ended] = ()) -> None:
        """Pass on stops, report ends, and only then admit, so that arrivals find the slots that have come free.

        Every turn is also a heartbeat, and an idle agent sends an empty report. A stuck loop therefore looks silent.
        """
        self.keeper.ping_if_due(self.now_ms())
        if self._claims:
            self._claim(self._claims)
        if waits_ended:
            self.keeper.tell([self._position(), *map(End, waits_ended)])
        if delivery:
            self._pass_on(delivery.stops)
            self.undecided += delivery.arrivals
        if self._owes_turn or self.keeper.has_news or not (self.undecided or self._until_heartbeat_ms()):
            self._report()
        if self.undecided:
            self._admit()
        elif not self._reported_trouble and self._books.are_due(self.now_ms()):
            self.undecided += self._books.compare(self.session, self.keeper)

    def _claim(self, pages: Iterator[list[RunClaims]]) -> None:
        """A page goes only as the manager reads them, so that a long journal cannot fill the broker."""
        if self.session.outbox_length() >= _MOST_UNREAD_ENTRIES:
            return
        if page := next(pages, None):
            self.session.claim(page, is_last=False)
        elif not self.keeper.has_news:  # The last page ends the doubts, so every unused slot must be back by then.
            self.session.claim([], is_last=not self.journal.trouble)
            self._claims = None

    def _pass_on(self, entries: Sequence[Stops]) -> None:
        for stops in entries:
            # The manager has ended what it withdrew. For the rest it awaits this host's word, whatever that is.
            recalls = [Recall(ended.attempt) for ended in stops.ends if stops.stream is HostKey.STOPS]
            self.keeper.tell(
                [self._position(), *map(Stop, stops.ends), *recalls, Checkpoint(stops.stream, stops.entry)]
            )
            for ended in stops.ends:
                self.files.forget(ended.attempt)

    def _report(self) -> None:
        self._turn_began_ms = self.now_ms()
        events, checkpoints = self.keeper.take_news(self._turn_began_ms)
        self._reported_trouble = self.trouble
        self._act_on(self.session.report(events, checkpoints, self._reported_trouble, self.keeper.warning), events)

    def _admit(self) -> None:
        batch = [self.undecided.popleft()]
        ids = list(batch[0].attempts)
        while self.undecided and len(ids) + len(self.undecided[0].attempts) <= _MOST_ARRIVALS:
            batch.append(self.undecided.popleft())
            ids += batch[-1].attempts
        # After a restore, attempts arrive that have been here before. They get their old answer.
        if known := self.journal.known(ids):
            self.keeper.tell([*map(Recall, known)])
        if self.trouble != self._reported_trouble:
            self._report()
        self._turn_began_ms = self.now_ms()
        turn = self.session.admit([arrivals.entry for arrivals in batch], [a for a in ids if a not in known])
        self._act_on(turn)
        if turn.more:
            self.undecided.extendleft(reversed(batch))

    def _act_on(self, turn: Turn, reported: Sequence[Event] = ()) -> None:
        # After a freeze, the manager may have given these slots up, or another agent may hold the name.
        if turn.granted and self.now_ms() - self._turn_began_ms > STALE_GRANT_MS:
            raise Stale
        self._owes_turn = turn.more
        self._start(turn.granted, turn.refused)
        log_attempts([*reported, *turn.refused], turn.granted)

    def _start(self, granted: Sequence[Attempt], refused: Sequence[Ended] = ()) -> None:
        """The refusals go in the journal too, so that a restored broker cannot start those attempts after all."""
        for attempt in granted:
            if attempt.awaited:
                self.files.watch(attempt)
        if granted or refused or self._turn_began_ms >= self._position_due_ms:
            starts = (self._spawn_or_end(attempt) for attempt in granted if not attempt.awaited)
            self.keeper.tell([self._position(granted), *map(Stop, refused), *starts])

    def _position(self, granted: Sequence[Attempt] = ()) -> Position:
        """This goes ahead of what the keeper is to journal, so that the journal can show a later loss of the turn."""
        if len(self._origins) > _MOST_ORIGINS:
            self._origins.clear()
        origins = {}
        for attempt in granted:
            if attempt.origin and self._origins.get(run := run_of(attempt.id)) != attempt.origin:
                origins[run] = self._origins[run] = attempt.origin
            attempt.origin = ""
        self._position_due_ms = self._turn_began_ms + PING_MS
        return Position(self.session.confirmed_turn, origins)

    def _spawn_or_end(self, attempt: Attempt) -> Spawn | End:
        if attempt.user and attempt.user not in self._users:
            detail = f"This host's agent may not run jobs as {quoted(attempt.user)}. Add that to its `users`."
            return End(Ended(attempt.id, "failed_to_start", Reason.SPAWN_ERROR, detail))
        if attempt.secrets and (
            refusal := refuse_secrets(attempt.secrets, self._secrets, attempt.project, attempt.accounts is not None)
        ):
            return End(Ended(attempt.id, "failed_to_start", *refusal))
        return Spawn(attempt)
