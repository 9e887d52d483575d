"""What the agent knows of its keeper's work, from the messages that have passed between them."""

from collections.abc import Callable, Sequence

from jobnet.broker.keys import HostKey
from jobnet.log import log
from jobnet.model.messages import Ended, Event, Waiting
from jobnet_agent.link.messages import (
    Checkpoint,
    DiskWarning,
    FromKeeper,
    Hello,
    HostWarning,
    LogWarning,
    Ping,
    Spawn,
    Status,
    ToKeeper,
    Trouble,
    Unstarted,
)

PING_MS = 2000
STUCK_MS = 8000
_MOST_EVENTS = 200
_MOST_OUTPUT_CHARACTERS = 256 * 1024
_LONGEST_AGO_MS = 10**12  # The manager drops an event that claims more.
_STUCK = "Its keeper does not answer. Find out on the host why that process is stopped or hangs."
_NOT_READY = (
    "Its keeper has not started. Find out on the host why that process, or an earlier keeper, is stopped or hangs."
)


class KeeperView:
    """Lasts as long as one keeper, and so holds the keeper's news while the broker is away."""

    def __init__(self, send: Callable[[Sequence[ToKeeper]], None]) -> None:
        self._send = send
        self.is_ready = False
        """True once the keeper has said `Hello`. Until then it is told nothing."""
        self.running: dict[str, str] = {}
        """The class of each attempt that has been started and has not ended."""
        self.checkpoints: dict[HostKey, bytes] = {}
        """How far each stream of stops is in the journal, and so may be deleted from the broker."""
        self._warnings: dict[type, str] = {}
        self._trouble = ""
        self._unreported: dict[str, Status | Unstarted] = {}
        """The latest news of each attempt."""
        self._pinged_ms = 0
        self._owes_answer = False

    def tell(self, messages: Sequence[ToKeeper]) -> None:
        if self.is_ready:
            self.running |= {each.attempt.id: each.attempt.class_name for each in messages if isinstance(each, Spawn)}
            self._send(messages)

    def hear(self, message: FromKeeper) -> None:
        self._owes_answer = False
        match message:
            case Status(event):
                self._unreported[event.attempt] = message
                if isinstance(event, Ended):
                    self.running.pop(event.attempt, None)
            case Unstarted(attempt):
                self._unreported.setdefault(attempt, message)
                self.running.pop(attempt, None)
            case Checkpoint(stream, entry):
                self.checkpoints[HostKey(stream)] = entry
            case Hello(running):
                self.running, self.is_ready = running, True
            case LogWarning(text):
                log.warning("%s", text)
            case Trouble(text):
                self._trouble = text
            case HostWarning(text) | DiskWarning(text):
                self._warnings[type(message)] = text

    @property
    def warning(self) -> str:
        return " ".join(filter(None, self._warnings.values()))

    def ping_if_due(self, now_ms: int) -> None:
        if not self._owes_answer and now_ms >= self._pinged_ms + PING_MS:
            self._pinged_ms, self._owes_answer = now_ms, True
            self.tell([Ping()])

    def trouble(self, now_ms: int) -> str:
        """Why the keeper cannot start jobs, or nothing. One that has said anything since the last ping is only busy."""
        if not self.is_ready:
            return _NOT_READY
        return _STUCK if self._owes_answer and now_ms >= self._pinged_ms + STUCK_MS else self._trouble

    @property
    def has_news(self) -> bool:
        return bool(self._unreported or self.checkpoints)

    def accounts_for(self, attempt: str) -> bool:
        """Whether the attempt runs, or has news on its way to the broker."""
        return attempt in self.running or attempt in self._unreported

    def take_news(self, now_ms: int) -> tuple[list[Event], dict[HostKey, bytes]]:
        """The oldest unreported events, and the checkpoints. If they get lost, the next attachment recalls them.

        A job's outputs are the only part of an event that can be large, so those are what bounds a report in bytes.
        """
        events: list[Event] = []
        characters = 0
        for attempt, news in self._unreported.items():
            events.append(news.event if isinstance(news, Status) else Waiting(attempt))
            if isinstance(news, Status) and isinstance(news.event, Ended):
                news.event.ago_ms = min(max(0, now_ms - news.ended_ms), _LONGEST_AGO_MS)
                characters += sum(map(len, [*news.event.outputs.values(), *news.event.lists.values()]))
            if len(events) == _MOST_EVENTS or characters >= _MOST_OUTPUT_CHARACTERS:
                break
        for event in events:
            del self._unreported[event.attempt]
        checkpoints, self.checkpoints = self.checkpoints, {}
        return events, checkpoints
