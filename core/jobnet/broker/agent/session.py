"""An agent's calls to the broker, all on its own host's keys.

After `attach`, each call that writes is a numbered turn (`lua/shared/turn.lua`). The broker takes only the next
number, so an agent that has missed a reply, been replaced or met a restored broker gets `Stale`, and attaches again.
The numbers go on across attachments, so attaching finds out whether the broker has lost any turn.
"""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from jobnet.broker.keys import HostKey, host_prefix
from jobnet.broker.stores.heartbeats import ONLINE_MS
from jobnet.broker.stores.hosts import limit_fields
from jobnet.broker.transport.connection import Argument, Broker, Command, Entry, as_entries, reading
from jobnet.broker.transport.pending_call import PendingCall
from jobnet.errors import JobnetError
from jobnet.model import item_lists
from jobnet.model.admission import HostLimits
from jobnet.model.claims import ClaimsPage, RunClaims
from jobnet.model.messages import Attempt, Ended, Event, Waiting
from jobnet.text import printable

_ATTEMPT = msgspec.json.Decoder(Attempt)
_ENDED = msgspec.json.Decoder(Ended)
_ENDED_LIST = msgspec.json.Decoder(list[Ended])


class Stale(Exception):
    """The broker is not as the last turn left it. Attach again."""


class NameTaken(JobnetError):
    """Another live agent serves this host."""

    exit_status = 4  # Its own, so that a supervisor can leave such an agent stopped.

    def __init__(self, host: str, holder: str) -> None:
        super().__init__(f"Host {host} is served by {holder}. Stop that agent, or pass another --host.")


class Replaced(JobnetError):
    """Another agent took this host's name while this one was silent."""

    exit_status = NameTaken.exit_status


class Turn(NamedTuple):
    """The broker's reply to a turn."""

    more: bool
    """Take another turn at once. After `admit`, its arrivals are still undecided."""
    granted: list[Attempt]
    """To start now: each holds a slot, or waits for a file and needs none."""
    refused: list[Ended]
    """Ended unstarted. The broker has already told the manager."""


class Arrivals(NamedTuple):
    """Attempts that were sent together, and are decided together."""

    entry: bytes
    attempts: list[str]


class Stops(NamedTuple):
    """Attempts that the manager has called off, as one entry of the stream `stops` or `withdrawn`."""

    stream: HostKey
    entry: bytes
    ends: list[Ended]
    """How each attempt ends if it has not started. If it has, `killed` kills it and anything else lets it be."""


class Delivery(NamedTuple):
    """What one read of the host's streams found."""

    stops: list[Stops]
    arrivals: list[Arrivals]


class HostSession:
    def __init__(self, broker: Broker, host: str) -> None:
        self._broker = broker
        self._host = host
        self._streams = {key.of(host): key for key in (HostKey.STOPS, HostKey.WITHDRAWN, HostKey.INBOX)}
        self._token = ""
        self._turn = 0
        self._held_before = False
        self.confirmed_turn = 0
        """The last that the broker has acknowledged, and so must never forget."""
        self.went_back_to: int | None = None
        """The turn after which the broker has lost writes, if the manager is yet to hear the host's claims."""
        self.is_held = False
        """Whether the host was to start nothing when it attached."""

    def attach(self, identity: str, description: str, running: Mapping[str, str], journalled: int | None = 0) -> None:
        """Take the host's name. `running` has the class of each attempt that really runs: all of those get slots.

        `journalled` is the last turn that the journal knows of, or None if it cannot be read.
        """
        self._token, self._turn = secrets.token_hex(12), 0
        agent = self._host, identity, description, ONLINE_MS, int(self._held_before)
        turns = self.confirmed_turn, "" if journalled is None else journalled
        holders = [part for holder in running.items() for part in holder]
        reply = self._run("attach", *agent, *turns, *holders)
        if reply[0] != b"ok":
            holder = printable((reply[1] or b"an unknown agent").decode(errors="replace"))
            if reply[0] == b"replaced":
                raise Replaced(f"Host {self._host} is now served by {holder}, so this agent stops.")
            raise NameTaken(self._host, holder)
        self._held_before = True
        self._turn = self.confirmed_turn = int(reply[1])
        self.went_back_to, self.is_held = reply[2] and int(reply[2]), bool(reply[2] or reply[3])

    def configure(self, limits: HostLimits) -> Turn:
        return self._take_turn("configure", *(part for name in limits for part in limit_fields(name, limits[name])))

    def admit(self, entries: Sequence[bytes], attempts: Sequence[str]) -> Turn:
        return self._take_turn("admit", b" ".join(entries), *attempts)

    def report(
        self,
        events: Sequence[Event] = (),
        checkpoints: Mapping[HostKey, bytes] = {},
        trouble: str = "",
        warning: str = "",
    ) -> Turn:
        """Publish events and free slots. Each stream of stops is deleted up to its entry in `checkpoints`.

        A `Waiting` gives back the slot of an attempt that could not be started. It goes to the head of its queue.
        While the last report had a `trouble`, no turn grants a slot.
        """
        arguments: list[Argument] = [checkpoints.get(HostKey.STOPS, b""), checkpoints.get(HostKey.WITHDRAWN, b"")]
        arguments += (text.encode(errors="replace") for text in (trouble, warning))
        given_back, ahead = [], list[Turn]()
        for event in events:
            if isinstance(event, Ended) and event.lists:
                # A turn for each piece keeps scripts short. If one is lost, so is the end, and all go again.
                pieces, event = item_lists.split(event)
                ahead += (self.report([piece], {}, trouble, warning) for piece in pieces)
            if isinstance(event, Waiting):
                given_back.append(event.attempt)
            else:
                arguments += msgspec.json.encode(event), event.attempt if isinstance(event, Ended) else ""
        for attempt in reversed(given_back):
            arguments += "", attempt
        last = self._take_turn("report", *arguments)
        for turn in reversed(ahead):
            last.granted[:0], last.refused[:0] = turn.granted, turn.refused
        return last

    def claim(self, runs: list[RunClaims], is_last: bool) -> None:
        self._take_turn("claim", msgspec.json.encode(ClaimsPage(self._token, runs, is_last)))

    def outbox_length(self) -> int:
        return int(self._broker.call("XLEN", HostKey.OUTBOX.of(self._host)))

    def leave(self) -> None:
        self._turn += 1
        self._run("leave")
        self._held_before = False

    def read(self, positions: Mapping[HostKey, bytes], block_ms: int = 0) -> Delivery:
        """What follows these positions in the streams of stops, and the start of the inbox."""
        return self.delivery_from(self._broker.call(*self._reading(positions, block_ms)))

    def begin_read(self, positions: Mapping[HostKey, bytes], block_ms: int) -> PendingCall:
        """`read` without the wait. Pass its reply to `delivery_from`."""
        return PendingCall(self._broker, self._reading(positions, block_ms))

    def delivery_from(self, reply: Any) -> Delivery:
        found = as_entries(reply)
        inbox = found.pop(HostKey.INBOX.of(self._host), [])
        return Delivery(
            [Stops(self._streams[name], entry[0], _ends(entry)) for name in found for entry in found[name]],
            [Arrivals(entry, attempts.decode(errors="replace").split("\n")) for entry, attempts in inbox],
        )

    def phases(self) -> Iterator[dict[str, str]]:
        """The phase of every live attempt, some at a time."""
        for piece in self._broker.scan_hash(HostKey.PHASES.of(self._host)):
            yield {attempt.decode(errors="replace"): _phase(value) for attempt, value in piece.items()}

    def offered_from_groups(self) -> list[str]:
        """The undecided attempts for which this host was chosen from a host group."""
        pieces = self._broker.scan_hash(HostKey.PHASES.of(self._host))
        found = (attempt for piece in pieces for attempt, phase in piece.items() if phase.split(b" ")[2:] == [b"now"])
        return [attempt.decode(errors="replace") for attempt in found]

    def phases_of(self, ids: Sequence[str]) -> dict[str, str]:
        """The phase of each of these attempts. It is empty for one that is not live."""
        found = self._broker.call("HMGET", HostKey.PHASES.of(self._host), *ids) if ids else []
        return {attempt: _phase(value or b"") for attempt, value in zip(ids, found, strict=True)}

    def inbox_is_empty(self) -> bool:
        return not self._broker.call("XLEN", HostKey.INBOX.of(self._host))

    def attempts(self, ids: Sequence[str]) -> list[Attempt]:
        found = self._broker.call("HMGET", HostKey.JOBS.of(self._host), *ids) if ids else []
        return [_ATTEMPT.decode(attempt) for attempt in found if attempt]

    def inherited(self) -> set[str]:
        """The attempts that got their slots under another state folder, or before a reboot."""
        return {attempt.decode() for attempt in self._broker.call("SMEMBERS", HostKey.INHERITED.of(self._host))}

    def retention(self) -> tuple[set[str], int | None]:
        """The runs that have not expired, and the manager's `--keep`."""
        keep = self._broker.call("HGET", HostKey.AGENT.of(self._host), "keep")
        runs = self._broker.call("SMEMBERS", HostKey.RUNS.of(self._host))
        return {run.decode(errors="replace") for run in runs}, int(keep) if keep and keep.isdigit() else None

    def _reading(self, positions: Mapping[HostKey, bytes], block_ms: int) -> Command:
        return reading({name: positions.get(key, b"0") for name, key in self._streams.items()}, 32, block_ms)

    def _take_turn(self, name: str, *arguments: Argument) -> Turn:
        self._turn += 1
        reply = self._run(name, *arguments)
        if reply[0] == b"stale":
            raise Stale
        self.confirmed_turn = self._turn
        return Turn(bool(reply[1]), [*map(_ATTEMPT.decode, reply[2])], [*map(_ENDED.decode, reply[3])])

    def _run(self, name: str, *arguments: Argument) -> Any:
        return self._broker.run(name, host_prefix(self._host), self._token, self._turn, *arguments)


def _phase(stored: bytes) -> str:
    phase = stored.partition(b" ")[0].decode(errors="replace")
    return "sent" if phase == "offered" else phase


def _ends(entry: Entry) -> list[Ended]:
    try:
        return _ENDED_LIST.decode(entry[1])
    except msgspec.DecodeError:
        return []
