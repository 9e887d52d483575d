"""Asking several Redis servers the same thing at once, so that one that is cut off holds nobody up."""

import math
import threading
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, Protocol

from jobnet.broker.transport.address import Address, Endpoint
from jobnet.errors import BrokerAway, BrokerError

Commands = Sequence[Sequence[str]]
Answers = dict[Endpoint, list[Any] | BrokerError]
"""Each server's replies, or why it gave none."""
PANEL_TIMEOUT_S = 2
_SILENT_FOR_S = 5


class Server(Protocol):
    """One Redis, as a `Broker` reaches it."""

    def call_each(self, commands: Commands) -> list[Any]: ...

    def close(self) -> None: ...


class Panel:
    """The sentinels, or the nodes. It is safe to share between threads."""

    def __init__(self, address_of: Callable[[Endpoint], Address], connect: Callable[[Address], Server]) -> None:
        self._address_of, self._connect = address_of, connect
        self._servers: dict[Endpoint, Server] = {}
        self._failed_at: dict[Endpoint, float] = {}
        self._asking: dict[Endpoint, threading.Thread] = {}

    def ask(self, members: Collection[Endpoint], commands: Commands, grace_s: float = 1) -> Answers:
        """Once a majority has answered, the others have `grace_s` more."""
        arrivals = SimpleQueue[tuple[Endpoint, list[Any] | BrokerError]]()
        awaited = {member for member in members if not self._is_stuck(member)}
        for member in awaited:
            thread = threading.Thread(target=self._ask_one, args=(member, commands, arrivals), daemon=True)
            self._asking[member] = thread
            thread.start()
        answers: Answers = {}
        give_up, lacking = time.monotonic() + PANEL_TIMEOUT_S, majority_of(members)
        with suppress(Empty):
            while awaited and (lacking > 0 or not all(map(self._is_silent, awaited)) or not arrivals.empty()):
                member, answers[member] = arrivals.get(timeout=max(0, give_up - time.monotonic()))
                awaited.remove(member)
                if not isinstance(answers[member], BrokerAway) and not (lacking := lacking - 1):
                    give_up = min(give_up, time.monotonic() + grace_s)
        return {member: answers.get(member) or self._no_answer(member) for member in members}

    def close(self) -> None:
        for server in list(self._servers.values()):
            server.close()

    def _is_silent(self, member: Endpoint) -> bool:
        """Whether it has just failed to answer. Nobody waits for such a one once a majority has answered."""
        return time.monotonic() - self._failed_at.get(member, -math.inf) < _SILENT_FOR_S

    def _is_stuck(self, member: Endpoint) -> bool:
        """Asking such a one again would only pile up threads."""
        return self._is_silent(member) and self._asking[member].is_alive()

    def _ask_one(self, member: Endpoint, commands: Commands, arrivals: SimpleQueue[Any]) -> None:
        server = self._servers.get(member) or self._servers.setdefault(member, self._connect(self._address_of(member)))
        answer: list[Any] | BrokerError
        try:
            answer = server.call_each(commands)
        except BrokerError as error:
            answer = error
        if not isinstance(answer, BrokerAway):
            self._failed_at.pop(member, None)
        arrivals.put((member, answer))
        if isinstance(answer, BrokerAway):  # Only now, or the asker might leave without the reason.
            self._failed_at[member] = time.monotonic()

    def _no_answer(self, member: Endpoint) -> BrokerAway:
        return BrokerAway(f"{self._address_of(member).subject} does not answer.")


def majority_of(members: Collection[object]) -> int:
    return len(members) // 2 + 1


def replies_in(answers: Answers) -> dict[Endpoint, list[Any]]:
    """Leaves out the servers that gave none."""
    return {member: answer for member, answer in answers.items() if not isinstance(answer, BrokerError)}
