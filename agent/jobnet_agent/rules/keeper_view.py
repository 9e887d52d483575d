"""What the agent knows of its keeper's work, from the messages that have passed between them."""

from collections.abc import Callable, Sequence
from itertools import islice

from jobnet.broker.keys import HostKey
from jobnet.log import log
from jobnet.model.messages import Ended, Running
from jobnet_agent.link.messages import Checkpoint, FromKeeper, Hello, LogWarning, Spawn, Status, ToKeeper

_LONGEST_AGO_MS = 10**12  # The manager drops an event that claims more.


class KeeperView:
    """Lasts as long as one keeper, and so holds the keeper's news while the broker is away."""

    def __init__(self, send: Callable[[Sequence[ToKeeper]], None]) -> None:
        self._send = send
        self.is_ready = False
        """True once the keeper has said `Hello`."""
        self.running: dict[str, str] = {}
        """The class of each attempt that has been started and has not ended."""
        self.checkpoints: dict[HostKey, bytes] = {}
        """How far each stream of stops is in the journal, and so may be deleted from the broker."""
        self._unreported: dict[str, Status] = {}
        """The latest status of each attempt."""

    def tell(self, messages: Sequence[ToKeeper]) -> None:
        self.running |= {each.attempt.id: each.attempt.class_name for each in messages if isinstance(each, Spawn)}
        self._send(messages)

    def hear(self, message: FromKeeper) -> None:
        match message:
            case Status(event):
                self._unreported[event.attempt] = message
                if isinstance(event, Ended):
                    self.running.pop(event.attempt, None)
            case Checkpoint(stream, entry):
                self.checkpoints[HostKey(stream)] = entry
            case Hello(running):
                self.running, self.is_ready = running, True
            case LogWarning(text):
                log.warning("%s", text)

    @property
    def has_news(self) -> bool:
        return bool(self._unreported or self.checkpoints)

    def take_news(self, most: int, now_ms: int) -> tuple[list[Running | Ended], dict[HostKey, bytes]]:
        """The oldest unreported events, and the checkpoints. If they get lost, the next attachment recalls them."""
        statuses = [self._unreported.pop(attempt) for attempt in list(islice(self._unreported, most))]
        for status in statuses:
            if isinstance(status.event, Ended):
                status.event.ago_ms = min(max(0, now_ms - status.ended_ms), _LONGEST_AGO_MS)
        checkpoints, self.checkpoints = self.checkpoints, {}
        return [status.event for status in statuses], checkpoints
