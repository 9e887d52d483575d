"""What the engine knows of one member of a host group, between two readings of the host."""

from collections import Counter

from jobnet.model.host_groups import Member, crowding
from jobnet.model.placement import NO_CLASS

_FIRST_REST_MS, _LONGEST_REST_MS = 250, 30_000


class TrackedMember:
    """The engine counts what it has sent, so a slot is known to be free as soon as the end of its job is."""

    def __init__(self) -> None:
        self.seen = Member()
        self._own = Counter[str]()
        """By class: the commands that the engine has under way there, whether or not through a group."""
        self._jobs = Counter[str]()
        """Those, and what else the host had when it was read: lost jobs, and those of runs that are set aside."""
        self._rests_until: int | None = None
        self._rest_ms = _FIRST_REST_MS

    def see(self, member: Member, now: int) -> None:
        self.seen = member
        counts = Counter({name: load.running + load.waiting for name, load in member.loads.items()})
        counts[NO_CLASS] -= counts.total() - counts[NO_CLASS]  # The host's own count includes its classes'.
        self._jobs = self._own | counts
        if self._rests_until is not None and self._rests_until <= now:
            self._rests_until = None

    def count(self, class_name: str, change: int) -> None:
        self._own[class_name] += change
        self._jobs[class_name] += change

    def rest(self, now: int) -> None:
        """It has handed a job back. Each rest is twice the last, so a host that takes nothing is seldom asked."""
        if self._rests_until is None:
            self._rests_until, self._rest_ms = now + self._rest_ms, min(2 * self._rest_ms, _LONGEST_REST_MS)

    def end_rest(self) -> None:
        """It has ended a job, so it works and has a slot more."""
        self._rests_until, self._rest_ms = None, _FIRST_REST_MS

    def crowding(self, class_name: str, needs_slot: bool) -> tuple[float, ...] | None:
        """None if it cannot take such a job now. Of those that can, the lowest gets it."""
        if self._rests_until is not None or not self.seen.serves(class_name):
            return None
        return crowding(self.seen.loads, self._jobs, class_name) or (None if needs_slot else (1.0,))
