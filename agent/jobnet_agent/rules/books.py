"""Comparing the broker's account of a host with the agent's own, so that no lost message holds a job for ever."""

from collections.abc import Iterator

from jobnet.broker.agent.session import Arrivals, HostSession, Stale
from jobnet_agent.rules.keeper_view import KeeperView

COMPARE_MS = 5000


class Books:
    """Each comparison takes the next page of the live attempts, so its cost does not grow with the queues."""

    def __init__(self) -> None:
        self._due_ms: int | None = None
        self._pages: Iterator[dict[str, str]] = iter(())
        self._differences: set[str] = set()

    def are_due(self, now_ms: int) -> bool:
        """True once in each period. The first begins with the attachment, which has just compared everything."""
        is_due = self._due_ms is not None and now_ms >= self._due_ms
        if is_due or self._due_ms is None:
            self._due_ms = now_ms + COMPARE_MS
        return is_due

    def compare(self, session: HostSession, keeper: KeeperView) -> list[Arrivals]:
        """Returns what was sent and has no entry in the inbox. Raises `Stale` if the slots are wrong.

        A message to or from the keeper may be on its way, so a difference counts only when it is found twice.
        """
        if (page := next(self._pages, None)) is None:
            self._pages = session.phases()
            page = next(self._pages)
        phases = page | session.phases_of([*self._differences, *keeper.running])
        differences = {
            attempt
            for attempt, phase in phases.items()
            if (not keeper.accounts_for(attempt) if phase == "running" else attempt in keeper.running)
        }
        if differences & self._differences:
            raise Stale
        self._differences = differences
        # An attempt and its entry arrive in one step, so an inbox that is empty after the page was read has lost it.
        sent = [attempt for attempt, phase in page.items() if phase == "sent"]
        return [Arrivals(b"", sent)] if sent and session.inbox_is_empty() else []
