"""Answers the engine's questions about waits for jobnets, from what is stored."""

import time

from jobnet.broker.stores.awaited import StoredFacts, outside_changes
from jobnet.broker.transport.connection import Broker
from jobnet.model.awaiting import Wait
from jobnet_manager.engine import Engine

_MOST_S = 0.05
"""For one cycle. A deploy or a failover may raise thousands of questions at once."""


class Verdicts:
    """Call its methods only while all that the engine has decided is stored, as the verdicts rest on that."""

    def __init__(self, broker: Broker, engine: Engine) -> None:
        self._broker, self._engine = broker, engine
        self._changes = outside_changes(broker)
        self._questions: dict[Wait, None] = {}
        self._unsettled: set[Wait] = set()
        """The few waits that the mere passing of time can end: a run expires, or a fault is mended."""

    @property
    def is_behind(self) -> bool:
        return bool(self._questions)

    def answer(self, questions: list[Wait]) -> None:
        """Oldest question first. Those that there is no time for are answered by the next calls."""
        self._questions |= dict.fromkeys(questions)
        if not self._questions:
            return
        facts, until = StoredFacts(self._broker), time.monotonic() + _MOST_S
        for wait in list(self._questions):
            del self._questions[wait]
            self._engine.tell(wait, verdict := facts.judge(wait))
            if verdict.trouble or verdict.turns_on_expiry:
                self._unsettled.add(wait)
            if time.monotonic() > until:
                return

    def look_for_changes(self) -> None:
        """Two reads, however many waits there are, unless something has changed."""
        before, self._changes = self._changes, outside_changes(self._broker)
        unsettled, self._unsettled = self._unsettled, set()
        if unsettled or before != self._changes:
            self.answer([wait for wait in self._engine.waits if before != self._changes or wait in unsettled])
