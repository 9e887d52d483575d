"""What a plan says of waiting for earlier dates of its own jobnet, which `lineup` must let pass."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from jobnet.model.plan import Step


class OwnDates:
    def __init__(self, name: str, steps: Sequence[Step]) -> None:
        waits = ((step.wait_jobnet, step.awaited_dates) for step in steps)
        earlier = [(jobnet, dates) for jobnet, dates in waits if dates and (dates.previous or dates.first < 0)]
        self._awaited = {dates for jobnet, dates in earlier if jobnet == name}
        self.may_be_awaited = any(jobnet == name or "${" in jobnet for jobnet, _ in earlier)
        """Whether a run may come to wait for one. A variable in the awaited name may turn out to be its own."""

    def needed_by(self, run_date: str) -> Iterator[tuple[str, str]]:
        """The first and last of each stretch of earlier dates that a run waits for if its jobnet is scheduled then."""
        for awaited in self._awaited:
            days = (-1, -1) if awaited.previous else (awaited.first, min(-1, awaited.last))
            first, last = (date.fromisoformat(run_date) + timedelta(day) for day in days)
            yield first.isoformat(), last.isoformat()
